"""Regressions planted in a framework: one operator goes wrong in one class of calls."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from itertools import islice
from random import Random
from typing import Any
from unittest.mock import patch

import numpy as np

from opdiff._job import built_in_ledger, make_job
from opdiff.adapters.registry import ADAPTERS
from opdiff.adapters.wire import Tensor
from opdiff.cases import catalogue
from opdiff.engine.backends.backend import Backend, as_array
from opdiff.engine.case import Case
from opdiff.engine.checks import CHECK, checks_of
from opdiff.engine.domain import Domain
from opdiff.engine.features import features, meets, word
from opdiff.engine.generate import recipes
from opdiff.engine.job import Job
from opdiff.engine.layouts import LAYOUTS
from opdiff.engine.oracle import Oracle
from opdiff.engine.run import run_operator
from opdiff.engine.run_case import run_case
from opdiff.engine.spec import OpSpec
from opdiff.engine.tally import Tally
from opdiff.reference.arguments import in_double

FRAMEWORKS = ("torch", "paddle")
FACTORS = (2.0, 1.25, -1.0)
SIZES = ("side_over_32", "side_over_64", "side_over_256", "tensor_over_1024")
KINDS = ("mode", "output", "layout", "size", "form")
BESIDE = "beside an entry"
DRAWS = 60
"""For each dtype and check, in the search for a call that a fault changes."""


class Caught(Exception):
    """A case has failed, and the ledger does not explain it."""


@dataclass(frozen=True)
class Fault:
    kind: str
    op: str
    backend: str
    when: list[dict[str, list[str]]]
    """It acts on a case that meets all the conditions of any one of these."""
    output: str
    factor: float
    """A floating output is multiplied by it. An integer one gains 1, and a bool is inverted."""
    entry: str = ""

    def __str__(self) -> str:
        where = self.entry or " or ".join(map(str, self.when))
        return f"{self.backend} {self.op}: {self.output} × {self.factor:g}, {self.kind}: {where}"

    def acts_on(self, op: OpSpec, case: Case) -> bool:
        if op.name != self.op or case.broken is not None:
            return False
        return any(meets(features(op, case), case, conditions) for conditions in self.when)

    def made_wrong(self, x: Any) -> Any:
        with np.errstate(all="ignore"):
            changed = ~x if x.dtype == bool else x + 1 if x.dtype.kind in "iu" else x * self.factor
            return np.asarray(changed).astype(x.dtype)

    def plant(self, backend: Backend) -> None:
        """Spoil the framework's results on their way back, as a wrapper around it would."""
        sound: Callable[..., Any] = backend.run

        def run(oracle: Oracle, *rest: Any) -> Any:
            op, case, (call, replies) = oracle.op, oracle.case, sound(oracle, *rest)
            for outputs in (getattr(reply, "outputs", {}) for reply in replies):
                if isinstance(got := outputs.get(self.output), Tensor) and self.acts_on(op, case):
                    outputs[self.output] = Tensor.of(self.made_wrong(as_array(got)))
            return call, replies

        vars(backend)["run"] = run


@dataclass(frozen=True, eq=False)
class PlantedJob(Job):
    fault: Fault | None = None

    def open(self) -> list[Backend]:
        (backend,) = super().open()
        assert self.fault is not None
        self.fault.plant(backend)
        return [backend]


def is_caught(fault: Fault, whole: bool = True) -> bool:
    """Whether a default run with the ledger has a new finding, and so exits 1.

    Unless it is `whole`, the run ends at the first failure that the ledger does not explain.
    """
    job = make_job([fault.op], [fault.backend])
    planted = PlantedJob(**{f.name: getattr(job, f.name) for f in fields(job)}, fault=fault)
    try:
        with nullcontext() if whole else patch.object(Tally, "add_failure", side_effect=Caught):
            _, outcome = run_operator(planted, fault.op)
    except Caught:
        return True
    return any(not finding.known for finding in outcome.findings)


def is_real(fault: Fault) -> bool:
    """Whether it changes some number, on other cases than those of the run."""
    job, op = make_job([fault.op], [fault.backend]), catalogue.load(fault.op)
    domain = Domain(op)
    cells = [(check, dtype) for check, dtype in job.selection.cells(op) if check != "invalid"]
    with job.opened() as (backend,):
        unsafe = [e for e in job.ledger if e.concerns(op.name, backend.info) and "hang" in e.kinds]
        for check, dtype in (cell for cell in cells if not backend.target.lacks(op, cell[1])):
            for _, case in domain.drawn(
                islice(recipes(op, check, dtype, "real", domain.scope), DRAWS)
            ):
                oracle = Oracle(op, case)
                if not fault.acts_on(op, case) or any(
                    e.covers(oracle.features, oracle.case) for e in unsafe
                ):
                    continue
                got = run_case(oracle, backend).arrays.get(fault.output, np.zeros(0))
                got = got[np.isfinite(in_double(got))]
                if (abs(in_double(fault.made_wrong(got)) - in_double(got)) > 1e-3).any():
                    return True
    return False


def beside_entries(rng: Random) -> Iterator[Fault]:
    """Each acts on the very cases that a ledger entry about values covers."""
    entries = [
        entry
        for entry in built_in_ledger()
        if "value" in entry.kinds and entry.backend in FRAMEWORKS and "cpu" in entry.devices
        if entry.versions.contains(ADAPTERS[entry.backend].described)
    ]
    for entry in rng.sample(entries, len(entries)):
        op = catalogue.load(rng.choice(entry.ops))
        outputs = [*["out"] * (entry.check != "gradient"), *op.differentiable] or ["out"]
        when = [{name: list(values) for name, values in each.items()} for each in entry.when]
        output, factor = rng.choice(outputs), rng.choice(FACTORS)
        yield Fault(BESIDE, op.name, entry.backend, when, output, factor, entry.id)


def elsewhere(kind: str, rng: Random) -> Iterator[Fault]:
    for op in map(catalogue.load, rng.sample(list(catalogue.FAMILY_OF), len(catalogue.FAMILY_OF))):
        fault = Fault(kind, op.name, rng.choice(FRAMEWORKS), [{}], "out", rng.choice(FACTORS))
        if kind == "mode" and op.options.values:
            name, values = rng.choice(list(op.options.values.items()))
            yield replace(fault, when=[{name: [word(rng.choice(values))]}])
        elif kind == "output" and op.differentiable:
            yield replace(fault, output=rng.choice(op.differentiable))
        elif kind == "layout":
            feature = f"layout_of_{next(iter(op.parameters))}"
            yield replace(fault, when=[{feature: [rng.choice(list(LAYOUTS))]}])
        elif kind == "form":
            forms = (x for c in checks_of(op, op.usual_dtype) for x in CHECK[c].forms)
            if chosen := list(dict.fromkeys(forms)):
                yield replace(fault, when=[{"form": [rng.choice(chosen)]}])
        elif kind == "size":
            yield replace(fault, when=[{rng.choice(SIZES): ["true"]}])


def faults(kind: str, count: int, seed: int) -> list[Fault]:
    """Draw faults of one kind. No verdict of opdiff's has a part in choosing them."""
    rng = Random(f"{seed}/{kind}")
    offered = beside_entries(rng) if kind == BESIDE else elsewhere(kind, rng)
    return list(islice(filter(is_real, offered), count))
