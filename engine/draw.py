"""What a strategy draws with. Hypothesis picks parameters and a seed; NumPy fills the arrays."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import prod
from typing import Any, TypeVar

import numpy as np

from ..reference.arguments import Array
from . import values
from .options import Row

T = TypeVar("T")
Sizes = dict[str, int]
Pick = Callable[[int], int]
"""Draws an integer from 0 up to its argument. Every choice of a strategy is one of these."""

# Kernels change their path with size: at the vector width, a tile, a narrow index, a second thread.
SIZE_ROUND = ("small",) * 12 + ("long",) * 7 + ("block",) * 2 + ("medium",) * 2 + ("large",)
RUNGS = (8, 16, 32, 64, 128, 256, 256, 512, 1024, 2048, 4096)
TOTALS = {"medium": (1_000, 8_000), "large": (40_000, 160_000)}
LONG_TOTAL, BLOCK_TOTAL = 6_000, 100_000
UNLIMITED = 2**17
STRETCHED_COST = 6
"""What a stretched call should cost for each element of its long dimension."""


class Draw:
    """The source of one case's random choices. A choice shrinks only if it comes from here."""

    def __init__(self, pick: Pick, dtype: str, row: Row) -> None:
        self.pick, self.dtype, self.row = pick, dtype, row
        self.rng = np.random.default_rng(self.integer(0, 2**32 - 1) + 2**32 * row.get("refill", 0))

    def __getitem__(self, option: str) -> Any:
        return self.row[option]

    def option(self, name: str) -> Any:
        """Return the value that one of the operator's options has in this call."""
        return self.row[name]

    def integer(self, low: int, high: int) -> int:
        """Return an integer from `low` to `high`, inclusive. It shrinks towards `low`."""
        return low + self.pick(high - low) if high > low else low

    def choice(self, choices: Sequence[T]) -> T:
        """Return one of the choices. It shrinks towards the first."""
        return choices[self.integer(0, len(choices) - 1)]

    def one_in(self, n: int) -> bool:
        """Return True with a probability of 1 / n. It shrinks towards False."""
        return self.integer(1, n) == n

    def some(self, choices: Sequence[T]) -> list[T]:
        """Return one of the choices, or less often any subset that is not empty."""
        first = self.choice(choices)
        more = self.one_in(3)
        return [item for item in choices if item == first or (more and self.one_in(2))]

    def data(self, *shape: int) -> Array:
        return values.ordinary(self.rng, shape, self.dtype, self.row["values"])

    def tensor(self, shape: Sequence[int]) -> Array:
        """Return an array of the dtype under test."""
        return self.data(*shape)

    def indices(self, shape: Sequence[int], below: int) -> Array:
        """Return an int64 array of numbers from 0 to `below` − 1."""
        return self.rng.integers(0, max(below, 1), tuple(shape))

    def shape(self, rank: int) -> tuple[int, ...]:
        """Return lengths that are mostly small, sometimes long or large, and now and then zero."""
        names = list(map(str, range(rank)))
        small = dict.fromkeys(names, 6)
        sizes = self.sizes(small, lambda n: prod(n.values()), emptiable=names, blocks=[names[-2:]])
        return tuple(sizes.values())

    def sequence(self, items: Sequence[T]) -> Sequence[T]:
        """Return the items as a tuple or as a list, since users pass both."""
        return list(items) if self.one_in(3) else tuple(items)

    def sizes(
        self,
        small: Mapping[str, int],
        cost: Callable[[Sizes], float],
        limits: Mapping[str, int] | None = None,
        emptiable: Collection[str] = (),
        blocks: Sequence[Sequence[str]] = (),
    ) -> Sizes:
        """Return a length for each named dimension, from 1 to `small` in a small case.

        In other cases some dimensions are longer. `cost` estimates a call's elements, and no length
        passes its entry in `limits`. Each of `blocks` names dimensions that are long together in
        real calls, such as height and width. The dimensions of the first block are also chosen to
        be long on their own twice as often as the rest.
        """
        most = {name: (limits or {}).get(name, UNLIMITED) for name in small}
        sizes = {name: self.integer(1, high) for name, high in small.items()}
        growing = [name for name in small if most[name] > small[name]]
        blocks = [kept for block in blocks if (kept := [name for name in block if name in growing])]
        if growing and "long_length" in self.row and self.row["sizes"] != "small":
            self.stretch(sizes, growing, most, cost)
        elif blocks and self.row["sizes"] == "block":
            self.widen(sizes, self.choice(blocks), cost)
        elif growing and self.row["sizes"] in ("long", "block"):
            self.lengthen(sizes, growing + (blocks[0] if blocks else []), most, cost)
        elif growing and self.row["sizes"] != "small":
            self.enlarge(sizes, growing, most, cost)
        if emptiable and self.row.get("special") == "empty":
            sizes[self.choice(list(emptiable))] = 0
        return sizes

    def rung(self, highest: int) -> int:
        """Return a length at or near a power of two, where kernels tend to change their path."""
        rung = self.choice([rung for rung in RUNGS if rung <= highest] or RUNGS[:1])
        return min(rung + self.choice([0, 1, -1, *[self.integer(2, rung - 1)] * 3]), highest)

    def lengthen(
        self, sizes: Sizes, growing: list[str], most: Sizes, cost: Callable[[Sizes], float]
    ) -> None:
        """Make one or two dimensions long, and shorten the others if the call gets too large."""
        long = [self.choice(growing)]
        sizes[long[0]] = self.rung(most[long[0]])
        if self.one_in(2) and (second := self.choice(growing)) not in long:
            sizes[second] = self.rung(min(most[second], max(LONG_TOTAL // sizes[long[0]], 8), 600))
            long.append(second)
        while cost(sizes) > LONG_TOTAL and (
            rest := [n for n in sizes if n not in long and sizes[n] > 2]
        ):
            name = max(rest, key=sizes.__getitem__)
            sizes[name] = (sizes[name] + 1) // 2
        while cost(sizes) > 6 * LONG_TOTAL and max(sizes.values()) > 8:
            sizes[max(sizes, key=sizes.__getitem__)] //= 2

    def stretch(
        self, sizes: Sizes, growing: list[str], most: Sizes, cost: Callable[[Sizes], float]
    ) -> None:
        """Give the row's long dimension the row's length, and make the others as short as fits."""
        long = growing[self.row["long_dimension"] % len(growing)]
        sizes |= dict.fromkeys(growing, 2) | {long: min(self.row["long_length"], most[long])}
        for name in sizes:
            if name != long and cost(sizes) > STRETCHED_COST * sizes[long]:
                sizes[name] = 1
        while cost(sizes) > STRETCHED_COST * UNLIMITED and sizes[long] > 1:
            sizes[long] //= 2

    def widen(self, sizes: Sizes, block: list[str], cost: Callable[[Sizes], float]) -> None:
        """Make a block of dimensions about equally long, and all the others short."""
        sizes |= {name: min(length, 2) for name, length in sizes.items()}
        rung, alike = self.choice(RUNGS[1:7]), self.one_in(2)
        extra = {name: 0 if alike else self.integer(0, 16) for name in block}
        while True:
            sizes |= {name: rung + rung * extra[name] // 32 for name in block}
            if cost(sizes) > BLOCK_TOTAL:
                sizes |= {name: 1 for name in sizes if name not in block}
            if cost(sizes) <= BLOCK_TOTAL or rung <= 4:
                return
            rung //= 2

    def enlarge(
        self, sizes: Sizes, growing: list[str], most: Sizes, cost: Callable[[Sizes], float]
    ) -> None:
        """Grow some or all dimensions together until the call has about a chosen total size."""
        total = self.integer(*TOTALS[self.row["sizes"]])
        chosen = self.some(growing) if self.one_in(2) else growing
        rates = {name: 1 + self.integer(1, 3) / 16 for name in chosen}
        exact = {name: float(sizes[name]) for name in chosen}
        while cost(sizes) < total and any(sizes[name] < most[name] for name in chosen):
            for name in chosen:
                exact[name] *= rates[name]
                sizes[name] = min(int(exact[name]), most[name])
        # Fast paths often want whole vectors.
        if self.one_in(2):
            sizes |= {name: sizes[name] // 8 * 8 for name in chosen if sizes[name] > 8}
