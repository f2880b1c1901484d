"""What a pass is worth: the smallest relative error that would have been caught."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median_low

from ..adapters.native import EVERY_FLOAT, FLOATS
from ..engine.digits import rounded_up
from ..engine.results import Cell
from ..engine.vocabulary import CHECKS, DTYPES

MEANING = "the smallest relative error that would have been caught"


def by_dtype(cells: Iterable[Cell], checks: Sequence[str] = CHECKS) -> dict[str, float]:
    """Return one operator's resolution in the first of these checks that has one.

    Of several backends, the coarsest counts.
    """
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    for cell in cells:
        if cell.resolution is not None:
            found[cell.dtype, cell.check].append(cell.resolution)
    firsts = {d: next((found[d, c] for c in checks if (d, c) in found), None) for d in DTYPES}
    return {dtype: max(first) for dtype, first in firsts.items() if first}


def shown(resolution: float | None) -> str:
    """Format a resolution. It is rounded up, so that it never claims too much."""
    if not resolution:
        return "" if resolution is None else "exact"
    if resolution > 100:
        return "10,000% or more"
    up = rounded_up(resolution)
    return f"{up:.1e}" if up < 1e-3 else f"{100 * up:,.0f}%" if up >= 1 else f"{100 * up:.2g}%"


def listed(resolutions: Mapping[str, float]) -> str:
    return ", ".join(f"{d} {shown(x)}" for d, x in resolutions.items() if d in EVERY_FLOAT)


def summary(cells: Iterable[Cell]) -> Iterator[str]:
    """Yield the resolution of a run of one operator, or the typical and the worst of several."""
    own: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        own[cell.op].append(cell)
    ops = {op: by_dtype(each) for op, each in own.items()}
    parts = []
    for dtype in FLOATS:
        if found := {op: each[dtype] for op, each in ops.items() if dtype in each}:
            typical, worst = median_low(found.values()), max(found, key=found.__getitem__)
            coarser = f" (up to {shown(found[worst])}, in {worst})" * (found[worst] > typical)
            parts.append(f"{dtype} {shown(typical)}{coarser}")
    if parts:
        where = " in a typical operator" * (len(ops) > 1)
        yield f"Resolution, {MEANING}{where}: {', '.join(parts)}."
