"""The report, as one self-contained page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..engine.problems import Worst, worst_of
from ..engine.results import Cell, Coverage, OperatorInfo, Results
from ..engine.run_status import has_failed, shortfall
from ..engine.vocabulary import CHECKS, DTYPES, Status
from . import calls, resolution, sampling
from .accuracy import figure, summary
from .pages import template
from .terminal import budget_notes, caveat, verdict

WORST_FIRST: tuple[Status, ...] = ("fail", "known", "pass", "skipped", "unsupported")
MARKS = {"fail": "✗", "known": "!", "pass": "✓", "skipped": "…", "unsupported": "–"}


@dataclass(frozen=True)
class GridCell:
    """One square of the grid: an operator, backend and dtype, over all checks."""

    cells: Sequence[Cell]

    @property
    def status(self) -> Status:
        return min((cell.status for cell in self.cells), key=WORST_FIRST.index)

    @property
    def shares(self) -> tuple[str, str]:
        """The worst error of all cases, and that of the passing cases if it differs."""
        worst = worst_of(cell.worst for cell in self.cells)
        passing = worst_of(cell.worst_passing for cell in self.cells)
        return share(worst), share(passing) if passing != worst else ""

    @property
    def by_check(self) -> str:
        """What the page's script shows when one check is chosen."""
        parts = ((c.check, c.status, *GridCell([c]).shares, str(c.cases)) for c in self.cells)
        return " ".join(map(",".join, parts))


@dataclass
class OperatorSection:
    """The section about one operator."""

    info: OperatorInfo
    cells: dict[tuple[str, str, str], Cell]
    """By backend, dtype and check."""
    coverage: dict[str, Coverage]

    @property
    def places(self) -> list[tuple[str, str]]:
        """The pairs of dtype and check that have a cell."""
        found = {key[1:] for key in self.cells}
        return [(d, check) for d in DTYPES for check in CHECKS if (d, check) in found]

    def square(self, backend: str, dtype: str) -> GridCell | None:
        cells = [cell for check in CHECKS if (cell := self.cells.get((backend, dtype, check)))]
        return GridCell(cells) if cells else None


def share(worst: Worst | None) -> str:
    """Format the worst error as a multiple of its bound."""
    if worst is None:
        return ""
    if worst.share is None:
        return "∞"
    if worst.share == 0:
        return "exact"
    if 0.01 <= worst.share < 100:
        return f"{worst.share:.2f}"
    return np.format_float_scientific(worst.share, 0, trim="-", exp_digits=1).replace("+", "")


def chapters(results: Results) -> list[OperatorSection]:
    infos = {info.name: info for info in results.asked.operators}
    cells: dict[str, dict[tuple[str, str, str], Cell]] = defaultdict(dict)
    coverage: dict[str, dict[str, Coverage]] = defaultdict(dict)
    for cell in results.cells:
        cells[cell.op][cell.backend, cell.dtype, cell.check] = cell
    for each in results.coverage:
        coverage[each.op][each.backend] = each
    return [
        OperatorSection(infos.get(op, OperatorInfo(op, "", ())), cells[op], coverage[op])
        for op in cells
    ]


def html(results: Results) -> str:
    every = chapters(results)
    run = {chapter.info.name for chapter in every}
    dtypes, checks = ({getattr(cell, key) for cell in results.cells} for key in ("dtype", "check"))
    filters = {
        "op": [chapter.info.name for chapter in every],
        "family": list(dict.fromkeys(filter(None, (chapter.info.family for chapter in every)))),
        "backend": [backend.name for backend in results.backends],
        "dtype": [dtype for dtype in DTYPES if dtype in dtypes],
        "check": [check for check in CHECKS if check in checks],
        "status": list(MARKS),
    }
    return template("report").render(
        results=results,
        verdict=verdict(results),
        caveat=caveat(results),
        failed=has_failed(results),
        shortfall=shortfall(results),
        notes=budget_notes(results),
        chapters=every,
        not_run=[info.name for info in results.asked.operators if info.name not in run],
        filters=filters,
        marks=MARKS,
        calls=calls,
        share=share,
        resolution=resolution,
        sampling=sampling,
        figure=figure,
        summary=summary,
    )
