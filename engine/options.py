"""An operator's options: their values, which combinations are valid, and an order to try them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, combinations, cycle, product
from random import Random
from typing import Any

from ..adapters.native import COMPLEX, INEXACT

Row = Mapping[str, Any]
"""One value for each option."""
Pair = tuple[tuple[str, Any], tuple[str, Any]]

SWITCH = (False, True)
"""The values of an option that is off by default."""
CANDIDATES = 6
USUAL = 4
"""In a row near the usual one, a usual value is this many times as likely as any other."""


@dataclass(frozen=True, eq=False)
class Options:
    values: Mapping[str, Sequence[Any]]
    """Each option's values, simplest first. A parameter's option starts with its default."""
    valid: Callable[[Row], bool] = lambda row: True
    extension: Callable[[Row], bool] = lambda row: False
    """Whether a row gives one of torch's parameters a value that only Paddle takes."""
    floating: Callable[[Row], bool] = lambda row: False
    """Whether a row is defined for floating types only."""
    no_bool: Callable[[Row], bool] = lambda row: False
    no_complex: Callable[[Row], bool] = lambda row: False
    usual: Row = field(default_factory=dict)
    """The value that real calls have most often, where that is not the first."""
    _covers: dict[Any, "Cover"] = field(default_factory=dict, repr=False)

    @cached_property
    def rows(self) -> list[Row]:
        every = (dict(zip(self.values, row, strict=True)) for row in product(*self.values.values()))
        return [row for row in every if self.valid(row)]

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(dict.fromkeys(pair for row in self.rows for pair in pairs_of(row)))

    def defined(self, row: Row, dtype: str) -> bool:
        if dtype in INEXACT:
            return not (dtype in COMPLEX and self.no_complex(row))
        return not self.floating(row) and not (dtype == "bool" and self.no_bool(row))

    def allows(self, row: Row, dtype: str, scope: "Scope") -> bool:
        return (
            self.valid(row)
            and self.defined(row, dtype)
            and (scope.extensions or not self.extension(row))
            and scope.banned.isdisjoint(row.items())
            and all(
                row[name] == self.values[name][0] for name in scope.pinned if name in self.values
            )
        )

    def cover(self, dtype: str, scope: "Scope", portable: "Scope") -> "Cover":
        """Return the rows within `scope`, preferring those in `portable`: more can run them."""
        key = (dtype in INEXACT, dtype in COMPLEX, dtype == "bool", scope, portable)
        if key not in self._covers:
            rows = [row for row in self.rows if self.allows(row, dtype, scope)]
            preferred = [row for row in rows if self.allows(row, dtype, portable)]
            self._covers[key] = Cover(
                rows, preferred, {**{n: v[0] for n, v in self.values.items()}, **self.usual}
            )
        return self._covers[key]


@dataclass(frozen=True)
class Scope:
    """The part of an operator's domain to draw from."""

    pinned: frozenset[str] = frozenset()
    """Parameters that keep their defaults."""
    extensions: bool = True
    banned: frozenset[tuple[str, Any]] = frozenset()
    """Values of options that are left out."""


def pairs_of(row: Row) -> list[Pair]:
    items = list(row.items())
    return list(combinations(items, 2)) or [(item, item) for item in items]


class Cover:
    """Orders rows so that every valid pair of values comes early, and keeps coming."""

    def __init__(self, rows: Sequence[Row], preferred: Collection[Row], usual: Row) -> None:
        self.rows = rows
        self.usual = list(accumulate(USUAL ** len(row.items() & usual.items()) for row in rows))
        self.most_usual = max(rows, key=lambda row: len(row.items() & usual.items()), default={})
        self.holders: dict[Pair, list[Row]] = {}
        for tier in (preferred, rows):
            found = defaultdict(list)
            for row in tier:
                for pair in pairs_of(row):
                    found[pair].append(row)
            self.holders = found | self.holders

    def schedule(self, rng: Random) -> Iterator[Row]:
        """Yield rows without end. Every fourth is near the usual one, which has fast paths."""
        for number, row in enumerate(self.covering(rng), 1):
            yield row
            if number % 3 == 0:
                yield from rng.choices(self.rows, cum_weights=self.usual)

    def covering(self, rng: Random) -> Iterator[Row]:
        """Yield rows without end. Each has a least covered pair, and many other rare pairs."""
        seen: Counter[Pair] = Counter()
        order = list(self.holders)
        if not order:
            yield from cycle(self.rows)
        while order:
            rng.shuffle(order)
            least = min(seen[pair] for pair in order)
            for rare in order:
                if seen[rare] == least:
                    candidates = rng.choices(self.holders[rare], k=CANDIDATES)
                    row = max(
                        candidates, key=lambda c: sum(2.0 ** (least - seen[p]) for p in pairs_of(c))
                    )
                    seen.update(pairs_of(row))
                    yield row


def cycled(values: Sequence[Any], rng: Random) -> Iterator[Any]:
    """Yield the values without end, shuffled again for each round."""
    if not values:
        raise ValueError("there is no value to choose from")
    while True:
        yield from rng.sample(values, len(values))
