"""The engine behind the `conformance` fixture."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ._job import job_for
from ._xdist import settings_for, unpacked
from .cases import catalogue
from .engine.assemble import Part, assemble
from .engine.backends.specs import BackendSpec
from .engine.case import Case
from .engine.errors import UsageError
from .engine.files.writing import as_json
from .engine.job import Job
from .engine.oracle import Oracle
from .engine.results import Requested
from .engine.run import run_operator
from .engine.run_case import run_case
from .engine.selection import Selection
from .engine.spec import Result
from .engine.vocabulary import CHECKS, DTYPES, CheckName
from .reports import terminal
from .reports.files import ResultFiles
from .reports.text import described


@dataclass(frozen=True)
class Conformance:
    job: Job
    out: Path
    outbox: list[str] = field(default_factory=list)
    """Outcomes as JSON, until the plugin attaches them to their test's report."""

    @staticmethod
    def configured(config: pytest.Config) -> "Conformance":
        try:
            with unpacked(config) as settings:
                job = job_for(settings)
            specs = job.placed()
        except UsageError as error:
            message = f"opdiff: {error}"
        else:
            return Conformance(replace(job, specs=specs, every_device=False), Path(settings.out))
        pytest.fail(message, pytrace=False)

    def specs(self) -> Sequence[BackendSpec]:
        return self.job.specs

    def on(self, spec: Any) -> "Conformance":
        return replace(self, job=replace(self.job, specs=[spec]))

    def verify(self, op: str, check: CheckName, dtypes: Sequence[str] = DTYPES) -> None:
        """Fail on a new finding, and skip if nothing could be judged."""
        selection = replace(self.job.selection, checks=(check,), dtypes=tuple(dtypes))
        (backend,), outcome = run_operator(replace(self.job, selection=selection), op)
        self.outbox.append(as_json(([backend], outcome), indent=0))
        if new := [finding for finding in outcome.findings if not finding.known]:
            texts = (f"{described(f, backend.version)}\n  python {self.out / f.repro}" for f in new)
            pytest.fail("\n\n".join(texts), pytrace=False)
        if not any(cell.cases for cell in outcome.cells):
            reasons = {
                reason for cell in outcome.cells for reason in cell.unsupported | cell.skipped
            }
            pytest.skip(f"{backend.name}: {'; '.join(sorted(reasons))}")

    def result(self, case: Case) -> Result:
        """What the backend returns for one call, once the judge has passed it."""
        op = self.job.load(case.op)
        with self.job.opened() as (backend,):
            about = op.name, backend.info
            ledger = [e for e in self.job.ledger if e.concerns(*about) or e.lends_to(*about)]
            verdict = run_case(
                Oracle(op, replace(case, args=op.trimmed(case.args))), backend, ledger
            )
        if verdict.problems:
            pytest.fail(verdict.problems[0].message, pytrace=False)
        if not verdict.judged:
            pytest.skip(f"{backend.name}: {verdict.unsupported or verdict.skipped}")
        if defects := [entry.id for problem, entry in verdict.known if problem.kind != "dtype"]:
            pytest.xfail(f"known defect: {defects[0]}")
        results = tuple(x for name, x in verdict.arrays.items() if name.startswith("out"))
        return results if len(results) > 1 else results[0]

    def refuses(self, case: Case) -> bool:
        """Whether the backend raises on an invalid call."""
        op = self.job.load(case.op)
        with self.job.opened() as (backend,):
            verdict = run_case(Oracle(op, case), backend)
        if not verdict.judged:
            pytest.skip(f"{backend.name}: {verdict.unsupported}")
        return verdict.clean


def write_report(
    parts: Sequence[str], config: pytest.Config, files: ResultFiles, seconds: float, complete: bool
) -> tuple[list[str], bool]:
    """Returns the lines of the summary, and whether pytest must fail though its tests passed."""
    settings = settings_for(config)
    decoded: list[Part] = [msgspec.json.decode(part, type=Part) for part in parts]
    # Whichever worker finished first, the report has one order.
    names = list(catalogue.families())
    decoded.sort(
        key=lambda part: [
            (names.index(c.op), CHECKS.index(c.check), DTYPES.index(c.dtype))
            for c in part[1].cells[:1]
        ]
    )
    ops = dict.fromkeys(cell.op for _, outcome in decoded for cell in outcome.cells)
    asked = Requested(tuple(catalogue.load(name).info for name in ops))
    selection = Selection(examples=settings.examples, seed=settings.seed)
    results = assemble(decoded, selection, asked, seconds, complete)
    try:
        files.write(results)
    except UsageError as error:
        return [f"opdiff: {error}"], True
    return list(terminal.totals(results, files.out)), settings.strict and bool(results.fixed)
