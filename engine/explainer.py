"""What a family supplies to explain its failures, and helpers that format traces."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from ..reference.arguments import Array
from .results import Arrows, TextTable, Trace

Args = Mapping[str, Any]
"""A call's complete arguments."""
Index = tuple[int, ...]
Move = Callable[[Array], Array]
"""Rearranges or repeats the elements of an array, whatever they hold."""

MOST_TERMS, MOST_LISTED = 16, 27
PICTURED = 12
"""The longest side of a picture, in elements."""


@dataclass(frozen=True)
class Mistake:
    """A common mistake, described as the other call that a kernel with it really computes."""

    says: str
    changes: Args = field(default_factory=dict)
    moves: Mapping[str, Move] = field(default_factory=dict)
    """How the kernel reorders the arguments that it reads, or "out" as it writes it."""


@dataclass(frozen=True)
class Explainer:
    trace: Callable[[Args, Index], Trace] | None = None
    """Shows how the reference computes one element of the output."""
    mistakes: Callable[[Args], Iterable[Mistake]] = lambda args: ()
    """Lists the mistakes that a kernel could make in a call, the likeliest first."""
    leniencies: Callable[[Args], Iterable[Mistake]] = lambda args: ()
    """Lists the valid calls that a kernel may have computed in place of an invalid one."""
    arrows: Callable[[Args, Index], Arrows | None] = lambda args, index: None
    phrases: Mapping[str, str] = field(default_factory=dict)
    """Features in words that can follow "with". `{}` stands for the values of an option.

    A key such as "stride=equal|unequal", with its values sorted, is for just those values.
    """
    trace_of: Callable[[str, Args, Index], Trace] | None = None
    """Takes the place of `trace` for a named output, where each of a tuple has its own sources."""
    reader: Callable[[str, Index], Index | None] = lambda argument, index: None
    """Returns an output that reads this element of an argument, whatever the data are."""


def other_values(args: Args, name: str, values: Iterable[Any]) -> Iterable[Mistake]:
    given = args[name]
    for value in values:
        if value != given and (value or given):
            yield Mistake(f"{name}={value!r} in place of {given!r}", {name: value})


def number(value: Any, digits: int = 7) -> str:
    item = np.asarray(value).item()
    return f"{item:.{digits}g}" if isinstance(item, float | complex) else str(item)


def numbers(values: Iterable[Any]) -> str:
    texts = [number(value) for value in islice(values, MOST_LISTED + 1)]
    return f"[{', '.join(texts[:MOST_LISTED] + ['…'] * (len(texts) > MOST_LISTED))}]"


def place(name: str, index: Iterable[Any]) -> str:
    inside = ",".join(map(str, index))
    return f"{name}[{inside}]" if inside else name


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> TextTable:
    """Return the headings and the first few rows, with numbers as text."""
    kept = [
        tuple(cell if isinstance(cell, str) else number(cell) for cell in row)
        for row in islice(rows, MOST_TERMS + 1)
    ]
    if len(kept) > MOST_TERMS:
        kept[-1] = ("…",) * len(headings)
    return (tuple(headings), *kept) if kept else ()


def around(centre: int, length: int) -> slice:
    """Return the part of an axis that a picture shows."""
    start = max(min(centre - PICTURED // 2, length - PICTURED), 0)
    return slice(start, min(start + PICTURED, length))


def as_rows(plane: Array) -> TextTable:
    return tuple(tuple(number(value, 3) for value in row) for row in plane)
