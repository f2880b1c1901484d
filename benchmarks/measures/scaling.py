"""How time and memory grow with the work."""

import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np

from opdiff import reference
from opdiff.adapters.native import named_results
from opdiff.cases import catalogue
from opdiff.engine import draw as draws
from opdiff.engine import generate
from opdiff.engine.options import Scope
from opdiff.reference.blocks import BLOCK

from .figures import Figure, on_one_thread, quickest
from .references import Call, convolution, normal, resizing, sampling
from .throughput import checked

LINEAR = 12.5
"""Ten times, and a quarter more for the larger call's poorer use of the processor's caches."""
SCRATCH = 8 * 8 * BLOCK
"""Bytes for the arrays of one block, which a call may take however small it is."""
SIDES = 200, 632
"""The second image has ten times the pixels."""


def gathering(side: int) -> Call:
    index = np.random.default_rng(0).integers(0, side, (16, side, side))
    return "gather", (normal(16, side, side), 2, index), {}


CALLS: dict[str, Callable[[int], Call]] = {
    "conv2d": lambda side: convolution(16, side, 16, 3, 1),
    "conv_transpose2d": lambda side: ("conv_transpose2d", *convolution(16, side, 16, 3, 1)[1:]),
    "grid_sample": lambda side: sampling("bicubic", (1, 16, side, side)),
    "grid_sample, one channel": lambda side: sampling("bicubic", (1, 1, 2 * side, 2 * side)),
    "interpolate": lambda side: resizing("bicubic", 2, (1, 16, side, side)),
    "gather": gathering,
    "max_pool2d": lambda side: ("max_pool2d", (normal(1, 16, side, side), 3, 1), {}),
    "avg_pool2d": lambda side: ("avg_pool2d", (normal(1, 16, side, side), 3, 1), {}),
    "scaled_dot_product_attention": lambda side: (
        "scaled_dot_product_attention",
        (normal(2, 4 * side, 32),) * 3,
        {},
    ),
}


def bound(call: Call) -> Callable[[], np.ndarray]:
    op, args, options = call
    return partial(getattr(reference, op), *args, **options)


def more_elements() -> Iterator[Figure]:
    """The reference's time for ten times the work"""
    with on_one_thread():
        for name, call in CALLS.items():
            few, many = quickest(*(bound(call(side)) for side in SIDES))
            basis = f"{many * 1e3:.1f} ms; {few * 1e3:.1f}"
            yield Figure(name, many / few, "×", basis, most=LINEAR)


def reference_memory() -> Iterator[Figure]:
    """The most that the reference allocates, against its inputs and outputs"""
    for name, make in CALLS.items():
        call = make(SIDES[1])
        peak, data = allocated(bound(call), call[1])
        yield Figure(name, peak / data, "×", f"{peak / 1e6:.0f} MB; {data / 1e6:.0f}", most=4)
    over = [name for name in catalogue.FAMILY_OF if any(map(is_over, enlarged_calls(name)))]
    yield Figure("operators over 4×, on enlarged cases", len(over), "", ", ".join(over), most=0)


def allocated(function: Callable[[], Any], inputs: Iterable[Any]) -> tuple[int, int]:
    """The peak in bytes, and the bytes of the inputs and outputs."""
    tracemalloc.start()
    with np.errstate(all="ignore"):
        outputs = named_results(function()).values()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak, sum(x.nbytes for x in (*inputs, *outputs) if isinstance(x, np.ndarray))


def enlarged_calls(name: str) -> Iterator[tuple[int, int]]:
    """What three generated cases allocate, each with a dozen times the work of the largest."""
    op = catalogue.load(name)
    for recipe in islice(generate.recipes(op, "forward", op.dtypes[0], 0, Scope()), 3):
        with patch.dict(draws.TOTALS, large=(2_000_000, 2_000_000)):
            case = generate.redraw(op, replace(recipe, row={**recipe.row, "sizes": "large"}))
        yield allocated(partial(op.reference, **case.args), case.tensors.values())


def is_over(allocation: tuple[int, int]) -> bool:
    peak, data = allocation
    return peak > 4 * data + SCRATCH


def more_cases() -> Iterator[Figure]:
    """The time of `opdiff.check` for ten times the cases"""
    from .peers import FUNCTIONS

    with on_one_thread():
        for op, fn in FUNCTIONS.items():
            few, many = quickest(
                *(partial(checked, op, fn, n, True) for n in (500, 5000)), rounds=2
            )
            yield Figure(op, many / few, "×", f"{many:.1f} s; {few:.2f}", most=LINEAR)
