"""Checking that a ledger entry names only what its operators have.

A misspelt name would be absent from every case, and so would match all of them or none.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from ..adapters.native import UPDATED, Arithmetic
from ..adapters.spelling import spelling
from .case import DESTINATION, UPSTREAM
from .domain import Domain
from .errors import UsageError, unknown
from .features import declared_features, features, meets
from .generate import recipes
from .judge import judge_values
from .ledger import Entry
from .oracle import Oracle, precisions
from .outputs import EVERY_OUT
from .ranges import is_range, parse_range
from .spec import Features, OpSpec
from .validation import validate

DRAWS = 100
"""Cases for each dtype and check, in which to look for a feature that only some calls have."""


def check_entry(entry: Entry, ops: Sequence[OpSpec]) -> None:
    """Raises `UsageError` with the cause."""
    op = next(op for op in ops if op.name == entry.case.op)
    validate(op, entry.case)
    own = features(op, entry.case)
    named = {name for conditions in entry.when for name in conditions}
    check_features({name for name in named if not is_range(name)}, own, ops)
    arguments = [UPSTREAM, *(name for each in ops for name in each.parameters)]
    for argument in (parse_range(name).argument for name in named if is_range(name)):
        if argument not in arguments:
            raise unknown("argument", argument, arguments)
    if not entry.covers(own, entry.case):
        name = next(
            n for n, values in entry.when[0].items() if not meets(own, entry.case, {n: values})
        )
        hint = f"it fails {name}" if is_range(name) else f"it has {name} = {own.get(name, 'false')}"
        raise UsageError(f"`when` does not cover the entry's own case: {hint}")
    check_outputs(entry, ops)
    check_right_values(entry, op)
    for each in ops if entry.effect and (model := entry.effect.model) else ():
        if model not in each.models():
            raise unknown(f"model for {each.name}", model, each.models() or ["(there is none)"])


def check_features(named: set[str], own: Features, ops: Sequence[OpSpec]) -> None:
    known = set(own)
    for found in chain(map(declared_features, ops), *map(drawn_features, ops)):
        if known.issuperset(map(spelling(known), named)):
            return
        known.update(found)
    for name in sorted(set(map(spelling(known), named)) - known):
        raise unknown("feature", name, sorted(known), "docs/ledger.md lists the features")


def drawn_features(op: OpSpec) -> Iterator[Features]:
    domain = Domain(op)
    for dtype in () if op.traced else op.dtypes:
        for check in ("forward", "special"):
            offered = islice(recipes(op, check, dtype, 0, domain.scope), DRAWS)
            yield from (features(op, case) for _, case in domain.drawn(offered))


def check_outputs(entry: Entry, ops: Sequence[OpSpec]) -> None:
    known = [
        "out",
        "backward",
        "upstream",
        DESTINATION,
        *(name for op in ops for name in op.parameters),
    ]
    for output in entry.outputs:
        if output != EVERY_OUT and re.sub(rf"^{UPDATED}|_\d+$", "", output) not in known:
            raise unknown("output", output, list(dict.fromkeys(known)))


@np.errstate(all="ignore")
def check_right_values(entry: Entry, op: OpSpec) -> None:
    """An entry whose author and the reference disagree on the right value is no defect yet."""
    if not entry.right_values:
        return
    if entry.case.broken is not None:
        raise UsageError("an invalid call has no right values")
    oracle, (forward, backward) = Oracle(op, entry.case), precisions(entry.case, Arithmetic())
    outputs = oracle.forward(forward) | (oracle.backward(backward) if entry.case.wrt else {})
    for name, right in entry.right_values.items():
        if name not in outputs:
            raise unknown("output in `right`", name, outputs)
        value = outputs[name].value
        if right.ndim and right.size != value.size:
            raise UsageError(f"right.{name} has {right.size} values, and needs {value.size}")
        stated = np.resize(right, value.shape).astype(value.dtype)
        if problem := judge_values(
            name, stated, outputs[name].given({name: stated}) if op.traced else outputs[name]
        )[0]:
            raise UsageError(f"the reference disagrees with `right`, which has {problem.message}")
