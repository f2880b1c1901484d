"""Choosing the lengths of named dimensions. Both ends are reached, and most cases are quick."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..draw import UNLIMITED, Draw
from ..options import Row
from .patterns import Lengths

SMALL = 6
"""A dimension of a small case has one of its first few lengths."""
SHORT_LIST = 12
"""The lengths of a dimension that has no more than this many are each taken in turn."""
QUICK = 2**20
"""The most elements of a drawn case, unless the allowed lengths leave no such case."""
LONG = 4099
"""A long length that is no multiple of any tile."""
SMALLEST = "with the smallest lengths"


@dataclass(frozen=True, eq=False)
class Dimensions:
    listed: Mapping[str, Sequence[int]]
    """The allowed lengths, in increasing order."""
    free: Lengths
    """The least length of each dimension that gets the usual ladder."""
    work: Callable[[Lengths], float]
    """Estimates the elements of a call."""
    too_large: Callable[[Lengths], object]

    @cached_property
    def allowed(self) -> dict[str, Sequence[int]]:
        return {**self.listed, **{n: range(low, UNLIMITED + 1) for n, low in self.free.items()}}

    @cached_property
    def smallest(self) -> Lengths:
        return {name: lengths[0] for name, lengths in self.allowed.items()}

    @cached_property
    def varied(self) -> list[str]:
        return [name for name, lengths in self.listed.items() if len(lengths) > 1]

    def longest(self, names: Sequence[str]) -> Lengths:
        return self.smallest | {name: self.listed[name][-1] for name in names}

    def corners(self, most: float) -> list[Row]:
        """Return the rows that reach each end. All are largest at once if that is below `most`."""
        groups = [[name] for name in self.varied]
        if groups and self.within(self.longest(self.varied), most):
            groups = [self.varied]
        rows: list[Row] = [fixed(self.smallest, SMALLEST)]
        for names in groups:
            goal = "with " + " and ".join(f"{n} = {self.listed[n][-1]:,}" for n in names)
            rows.append(fixed(self.longest(names), goal))
        return rows

    @cached_property
    def long_rows(self) -> list[Row]:
        """A row for each free dimension in which it is long, and has a tail."""
        rows: list[Row] = []
        for name, least in self.free.items():
            lengths, most = self.smallest | {name: max(LONG, least)}, self.most_work(4 * QUICK)
            while lengths[name] > max(least, 1) and not self.within(lengths, most):
                lengths[name] = max(lengths[name] // 2 | 1, least)
            rows.append(fixed(lengths))
        return rows

    def within(self, lengths: Lengths, most: float) -> bool:
        work = self.work(lengths)
        return work <= most and (work <= QUICK or not self.too_large(lengths))

    def most_work(self, usual: int) -> float:
        return max(usual, 4 * self.work(self.smallest))

    def drawn(self, d: Draw) -> Lengths:
        """Draw lengths of the row's size. One listed dimension keeps its length at any cost."""
        if "lengths" in d.row:
            return dict(d["lengths"])
        number = d.row["number"] if "number" in d.row else d.integer(0, 2**16)
        turn, place = divmod(number, len(self.varied) or 1)
        kept = self.varied[place] if self.varied else None
        lengths = self.smallest | {name: self.pick(d, name, name == kept) for name in self.varied}
        if kept and len(options := self.listed[kept]) <= SHORT_LIST:
            lengths[kept] = options[turn % len(options)]
        lengths |= self.ladder(d)
        while not self.within(lengths, self.most_work(QUICK)) and (
            rest := [n for n in lengths if n != kept and lengths[n] > self.smallest[n]]
        ):
            name = max(rest, key=lambda n: lengths[n] / max(self.smallest[n], 1))
            lengths[name] = self.allowed[name][bisect_left(self.allowed[name], lengths[name]) // 2]
        return lengths

    def pick(self, d: Draw, name: str, long: bool) -> int:
        options = self.listed[name]
        if d["sizes"] == "small" or (d["sizes"] == "long" and not long and d.one_in(2)):
            return d.choice(options[:SMALL])
        if d.one_in(2):
            return d.choice(options)
        return options[min(bisect_left(options, d.rung(options[-1])), len(options) - 1)]

    def ladder(self, d: Draw) -> Lengths:
        def raised(sizes: Lengths) -> Lengths:
            return {
                n: x + self.free[n] - 1 if x < self.free[n] + SMALL else x for n, x in sizes.items()
            }

        def cost(sizes: Lengths) -> float:
            return self.work(self.smallest | raised(sizes)) / base

        base, small = self.work(self.smallest), dict.fromkeys(self.free, SMALL)
        return raised(d.sizes(small, cost, blocks=[list(small)[-2:]])) if small else {}

    def shorter(self, lengths: Lengths) -> list[Lengths]:
        """Return allowed lengths that are less than these, the least first."""
        longer = [name for name in lengths if lengths[name] > self.smallest[name]]
        found = [self.smallest] if len(longer) > 1 else []
        found += [self.smallest | {name: lengths[name]} for name in longer if len(longer) > 2]
        for share in (0, 1 / 8, 1 / 2, 7 / 8, 1):
            for name in longer:
                at = bisect_left(self.allowed[name], lengths[name])
                # Going down by a power of two keeps the remainder that a tile leaves.
                places = [
                    min(int(at * share), at - 1),
                    *[at - (1 << at.bit_length() - 1)] * (not share),
                ]
                found += [lengths | {name: self.allowed[name][place]} for place in places]
        return list({tuple(each.items()): each for each in found}.values())


def fixed(lengths: Lengths, goal: str | None = None) -> Row:
    """Return a row that has these lengths. With a `goal`, it is a shortfall not to judge it."""
    return {"lengths": tuple(lengths.items()), "goal": goal}


def least_lengths(names: Sequence[str], valid: Callable[[Lengths], bool]) -> Lengths | None:
    """Find the least lengths that give a valid call, such as an image that holds its kernel."""
    ones = dict.fromkeys(names, 1)
    groups = [*([name] for name in names), names]
    tried = (ones | dict.fromkeys(group, 2**k) for k in range(1, 13) for group in groups)
    if (found := ones if valid(ones) else next(filter(valid, tried), None)) is None:
        return None
    for name in names:
        below = range(1, found[name])
        found[name] = 1 + bisect_left(below, True, key=lambda n: valid(found | {name: n}))
    return found
