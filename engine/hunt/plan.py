"""Choosing a hunt's next batch of cases, from the cell that it has explored least."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Any

from .. import generate
from ..checks import CHECK, variations
from ..generate import Recipe
from ..job import Job
from ..options import Scope
from ..spec import OpSpec
from ..vocabulary import CheckName

FIRST_BATCH, BATCH = 16, 96
"""A cell's first batch is small, so that even a brief hunt reaches every cell."""
SLOW_BATCH, SLOW_PROGRAMS = 12, 6
"""A batch for a backend that compiles is about one graph."""
CANDIDATES = 2
LEAST_SHARE = 0.05
"""The share of its cases that a cell still gets if the backends decline all of them."""

OptionPair = tuple[str, Any, str, Any]
"""A kind of size, layout or special value, together with the value of one option."""


@dataclass(eq=False)
class CellProgress:
    """How far the hunt has explored one operator, check and dtype."""

    op: str
    check: CheckName
    dtype: str
    share: int
    """Its number of cases in a default run, which reflects how much there is to explore."""
    composed: bool = False
    batches: int = 0
    tried: int = 0
    judged: int = 0
    pairs: Counter[OptionPair] = field(default_factory=Counter)
    busy: int = 0
    """The cases that are running at the moment."""

    @property
    def explored(self) -> float:
        usable = max(self.judged / self.tried, LEAST_SHARE) if self.tried else 1
        return (self.tried + self.busy) / (self.share * usable)


@dataclass(frozen=True)
class Batch:
    op: str
    check: CheckName
    dtype: str
    seed: str
    count: int
    pairs: Counter[OptionPair]

    def recipes(self, op: OpSpec) -> Iterator[Recipe]:
        """Yield recipes. Each is the one of two candidates whose option pairs are least covered."""
        varied = variations(op, self.check, self.dtype)
        shares = {
            (name, value): count / len(values)
            for name, values in varied.items()
            for value, count in Counter(values).items()
        }
        seen = self.pairs.copy()

        def covered(recipe: Recipe) -> float:
            pairs = option_pairs(op, recipe)
            # A value of an option with many values comes up less often, and must not be favoured
            # for that.
            weights = (len(op.options.values[pair[2]]) / shares[pair[:2]] for pair in pairs)
            return sum(seen[pair] * weight for pair, weight in zip(pairs, weights, strict=True))

        offered = generate.recipes(op, self.check, self.dtype, self.seed, Scope())
        for _ in range(self.count):
            recipe = min(islice(offered, CANDIDATES), key=covered)
            seen.update(option_pairs(op, recipe))
            yield recipe


def option_pairs(op: OpSpec, recipe: Recipe) -> list[OptionPair]:
    row, options = recipe.row, op.options.values
    kinds = (name for name in row if name not in options and name != "values")
    return [(kind, row[kind], option, row[option]) for kind in kinds for option in options]


class Plan:
    def __init__(self, job: Job) -> None:
        self.seed, self.limit = job.selection.seed, job.selection.examples
        self.slow = any(spec.slow for spec in job.specs)
        self.cells = [
            CellProgress(op.name, check, dtype, job.selection.count(op, check, dtype), op.composed)
            for op in map(job.load, job.sizes())
            for check, dtype in job.selection.cells(op)
        ]
        Random(self.seed).shuffle(self.cells)
        self.cells.sort(key=lambda c: (c.dtype != "float32", CHECK[c.check].hunt_order))

    def left(self, cell: CellProgress) -> int:
        size = BATCH if cell.batches and not cell.composed else FIRST_BATCH
        if self.slow:
            size = SLOW_PROGRAMS if cell.composed else SLOW_BATCH
        return size if self.limit is None else min(size, self.limit - cell.tried - cell.busy)

    def next(self) -> tuple[CellProgress, Batch] | None:
        """Return the next batch, or None once every cell has had the cases that were asked for."""
        cell = min(filter(self.left, self.cells), key=lambda c: c.explored, default=None)
        if cell is None:
            return None
        count, seed = self.left(cell), f"{self.seed}/{cell.batches}"
        cell.batches += 1
        cell.busy += count
        return cell, Batch(cell.op, cell.check, cell.dtype, seed, count, cell.pairs.copy())

    def note(
        self, cell: CellProgress, batch: Batch, judged: int, pairs: Counter[OptionPair]
    ) -> None:
        cell.busy -= batch.count
        cell.tried += batch.count
        cell.judged += judged
        cell.pairs += pairs
