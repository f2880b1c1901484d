"""The engine behind the `conformance` fixture."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ._job import make_job
from .engine.assemble import Part, assemble
from .engine.case import Case
from .engine.errors import UsageError
from .engine.examine import Selection
from .engine.frameworks import on_every_device, open_backends
from .engine.job import Job
from .engine.run import examine_operator
from .engine.specs import Spec
from .engine.trial import trial
from .engine.verdict import Oracle
from .engine.vocabulary import DTYPES, Check
from .reference.arguments import Array
from .reports import terminal
from .reports.files import Folder
from .reports.text import described


@dataclass(frozen=True)
class Conformance:
    job: Job
    out: Path
    outbox: list[str] = field(default_factory=list)
    """Outcomes as JSON, until the plugin attaches them to their test's report."""

    @staticmethod
    def configured(config: pytest.Config) -> "Conformance":
        option = config.option
        try:
            job = make_job(
                backends=option.opdiff_backend,
                examples=option.opdiff_examples,
                seed=option.opdiff_seed,
                known=list(map(Path, option.opdiff_known)),
                no_known=option.opdiff_no_known,
            )
            specs = on_every_device(job.specs) if job.every_device else job.specs
        except UsageError as error:
            message = f"opdiff: {error}"
        else:
            return Conformance(
                replace(job, specs=specs, every_device=False), Path(option.opdiff_out)
            )
        pytest.fail(message, pytrace=False)

    def specs(self) -> Sequence[Spec]:
        return self.job.specs

    def on(self, spec: Any) -> "Conformance":
        return replace(self, job=replace(self.job, specs=[spec]))

    def verify(self, op: str, check: Check, dtypes: Sequence[str] = DTYPES) -> None:
        """Fail on a new finding, and skip if nothing could be judged."""
        selection = replace(self.job.selection, checks=(check,), dtypes=tuple(dtypes))
        (backend,), outcome = examine_operator(replace(self.job, selection=selection), op)
        self.outbox.append(msgspec.json.encode(([backend], outcome)).decode())
        if new := [finding for finding in outcome.findings if not finding.known]:
            texts = (f"{described(f, backend.version)}\n  python {self.out / f.repro}" for f in new)
            pytest.fail("\n\n".join(texts), pytrace=False)
        if not any(cell.cases for cell in outcome.cells):
            reasons = {
                reason for cell in outcome.cells for reason in cell.unsupported | cell.skipped
            }
            pytest.skip(f"{backend.name}: {'; '.join(sorted(reasons))}")

    def result(self, case: Case) -> Array:
        """What the backend returns for one call, once the judge has passed it."""
        op = self.job.load(case.op)
        (backend,) = open_backends(self.job.specs)
        try:
            ledger = [entry for entry in self.job.ledger if entry.concerns(op.name, backend.info)]
            verdict = trial(Oracle(op, replace(case, args=op.trimmed(case.args))), backend, ledger)
        finally:
            backend.runner.close()
        if verdict.problems:
            pytest.fail(verdict.problems[0].message, pytrace=False)
        if not verdict.judged:
            pytest.skip(f"{backend.name}: {verdict.unsupported or verdict.skipped}")
        if defects := [entry.id for problem, entry in verdict.known if problem.kind != "dtype"]:
            pytest.xfail(f"known defect: {defects[0]}")
        return verdict.arrays["out"]

    def refuses(self, case: Case) -> bool:
        """Whether the backend raises on an invalid call."""
        op = self.job.load(case.op)
        (backend,) = open_backends(self.job.specs)
        try:
            verdict = trial(Oracle(op, case), backend)
        finally:
            backend.runner.close()
        if not verdict.judged:
            pytest.skip(f"{backend.name}: {verdict.unsupported}")
        return verdict.clean


def write_report(
    parts: Sequence[str], config: pytest.Config, seconds: float, complete: bool, out: Path
) -> list[str]:
    """Returns the lines of the summary."""
    selection = Selection(examples=config.option.opdiff_examples, seed=config.option.opdiff_seed)
    decoded: list[Part] = [msgspec.json.decode(part, type=Part) for part in parts]
    results = assemble(decoded, selection, seconds, complete)
    try:
        Folder(out).write(results)
    except UsageError as error:
        return [f"opdiff: {error}"]
    return list(terminal.totals(results, out))
