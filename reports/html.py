"""The report: one page that needs nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..engine.results import Cell, Results, Worst
from ..engine.vocabulary import CHECKS, DTYPES, Status
from .pages import template
from .terminal import verdict

GRAVEST_FIRST: tuple[Status, ...] = ("fail", "known", "pass", "skipped", "unsupported")
MARKS = {"fail": "✗", "known": "!", "pass": "✓", "skipped": "…", "unsupported": "–"}


@dataclass(frozen=True)
class Square:
    """One operator, backend and dtype, over all checks."""

    cells: Sequence[Cell]

    @property
    def status(self) -> Status:
        return min((cell.status for cell in self.cells), key=GRAVEST_FIRST.index)

    @property
    def cases(self) -> int:
        return sum(cell.cases for cell in self.cells)

    def worst(self, passing: bool) -> Worst | None:
        found = (cell.worst_passing if passing else cell.worst for cell in self.cells)
        return max(filter(None, found), key=lambda worst: worst.rank, default=None)


def share(worst: Worst | None) -> str:
    """The worst error as a multiple of its bound."""
    if worst is None:
        return ""
    if worst.share is None:
        return "∞"
    if worst.share == 0:
        return "exact"
    if 0.01 <= worst.share < 100:
        return f"{worst.share:.2f}"
    return np.format_float_scientific(worst.share, 0, trim="-", exp_digits=1).replace("+", "")


def figure(number: float | None) -> str:
    return "∞" if number is None else f"{number:.2g}"


def html(results: Results) -> str:
    cells = defaultdict(list)
    for cell in sorted(results.cells, key=lambda c: (DTYPES.index(c.dtype), CHECKS.index(c.check))):
        cells[cell.op, cell.backend, cell.dtype].append(cell)
    return template("report").render(
        results=results,
        verdict=verdict(results),
        ops=list(dict.fromkeys(cell.op for cell in results.cells)),
        dtypes=[dtype for dtype in DTYPES if any(cell.dtype == dtype for cell in results.cells)],
        squares={key: Square(found) for key, found in cells.items()},
        versions={backend.name: backend.version for backend in results.backends},
        marks=MARKS,
        share=share,
        figure=figure,
    )
