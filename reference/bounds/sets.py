"""What unique may return. Nothing is rounded, but the order and equal zeros leave choices."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arguments import Array, is_floating
from ..order import same
from ..sets import Grouping, as_rows, ascending, grouped
from .expected import Expected
from .moves import each_of
from .order import Seen, given_outputs
from .precision import Precision
from .rules import expect_exact

Expectation = Expected | tuple[Expected, ...]


def unique(
    p: Precision,
    input: Array,
    sorted: bool,
    return_inverse: bool,
    return_counts: bool,
    dim: int | None,
) -> Expectation:
    """Exact. Either of two equal zeros may stand for both, and the inverse may give the NaNs their
    places in any order, each place once. Unless `sorted`, the values may come in any order.
    """
    call = with_positive_zeros(grouped(input, dim, sort=True))
    leaves_choices = not sorted or (return_inverse and np.isnan(call.distinct).any())

    def expect(output: int, seen: Seen) -> Expected:
        places = np.arange(len(call.distinct))
        if not sorted and "out" in seen:
            places = ascending(as_rows(seen["out"].astype(call.input.dtype), call.axis))
        if return_inverse and "out_1" in seen and leaves_choices:
            places = with_exchanged_nans(call, places, seen["out_1"].ravel())
        chosen = replace(call, distinct=call.distinct[places.argsort()], group=places[call.group])
        value = each_of(chosen.results(return_inverse, return_counts))[output]
        return expect_exact(np.array(value, order="C"), p, keeps_sign=True)

    count = 1 + bool(return_inverse) + bool(return_counts)
    parts = tuple(given_outputs(partial(expect, output)) for output in range(count))
    return parts if count > 1 else parts[0]


def with_positive_zeros(call: Grouping) -> Grouping:
    """Keep a zero negative only if it is so in its whole group. A positive zero allows both."""
    if not is_floating(call.input):
        return call
    rows, distinct = as_rows(call.input, call.axis), call.distinct.copy()
    item, column = np.nonzero((rows == 0) & ~np.signbit(rows))
    distinct[call.group[item], column] = 0.0
    return replace(call, distinct=distinct)


def with_exchanged_nans(call: Grouping, places: Array, inverse: Array) -> Array:
    """Give groups that differ only because they hold NaN their places in the kernel's order."""
    differs = ~same(call.distinct[:-1], call.distinct[1:]).all(1)
    alike, named = np.append(0, differs.cumsum())[: len(places)], np.zeros_like(places)
    named[call.group] = inverse
    exchanged = np.zeros_like(places)
    exchanged[np.lexsort((named, alike))] = places[np.lexsort((places, alike))]
    return exchanged


def unique_consecutive(p: Precision, **args: Any) -> Expectation:
    """Exact. Either of two equal zeros may stand for both."""
    call = with_positive_zeros(grouped(args["input"], args["dim"], sort=False))
    found = call.results(args["return_inverse"], args["return_counts"])
    parts = tuple(expect_exact(np.array(x, order="C"), p, keeps_sign=True) for x in each_of(found))
    return parts if isinstance(found, tuple) else parts[0]
