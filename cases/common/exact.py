"""Data and specs for the elementwise functions whose results are exact."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer
from ...engine.params import Data
from ...engine.spec import Args, KnownValue, OpSpec
from ...reference.arguments import Array, is_floating
from ...reference.bounds import logic as bounds
from . import unary
from .axes import Shape, shape_of
from .binary import independent
from .elementwise import described

Reference = Callable[..., Array]
PHRASES = {
    "nearly_equal": "two numbers that differ, by about 1e-15 at most",
    "fractional_scalar": "a fraction beside integers",
    "just_outside": "a difference that passes the tolerance by about 1e-15 at most",
    "tolerances": "{} tolerances",
    "tests": "{} test elements",
    "scalar": "a scalar as {}",
    "scalar=none": "tensors as operands",
    "rank": "{} axes",
    "repeats": "a value twice in one tensor",
    "past_float32": "an integer that float32 does not hold",
}


def neighbours(d: Draw, x: Array) -> Array:
    """Return `x`, in which some elements have become the next number of their type."""
    if x.dtype == bool:
        return x
    bits = x.view(f"u{x.itemsize}")
    # The neighbour of a floating zero would be subnormal.
    return np.asarray(bits ^ ((d.rng.random(x.shape) < 0.5) & (x != 0))).view(x.dtype)


def close_together(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw operands of which many are equal or next to each other, however they are broadcast."""
    a, b = independent(d, first, second)
    if first == second and not d.one_in(3):
        return a, np.where(d.rng.random(first) < 0.5, neighbours(d, a), b)
    pool = independent(d, (2,), ())[0]
    a, b = (
        np.where(d.rng.random(x.shape) < 0.5, neighbours(d, np.resize(pool, x.shape)), x)
        for x in (a, b)
    )
    return a, b


def with_zeros(d: Draw, x: Array) -> Array:
    """Add zeros, and numbers that a narrower type would take for zero."""
    if "int" in d.dtype and d.one_in(3):
        x = np.asarray(x << x.dtype.type(4 * x.itemsize))
    return np.where(d.rng.random(x.shape) < 0.4, np.zeros_like(x), x)


def any_bits(d: Draw, x: Array) -> Array:
    """In half of the calls, replace integers by ones from the type's whole range."""
    if d.dtype == "bool" or not d.one_in(2):
        return x
    limits = np.iinfo(x.dtype)
    return np.asarray(d.rng.integers(limits.min, limits.max, x.shape, x.dtype, endpoint=True))


def bit_patterns(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    a, b = independent(d, first, second)
    return any_bits(d, a), any_bits(d, b)


def as_floats(args: Args) -> Args:
    return {name: x.astype(np.float32) for name, x in args.items() if isinstance(x, np.ndarray)}


def with_specials(
    d: Draw, x: Array, kinds: Sequence[str] = ("extreme", "infinity", "nan")
) -> Array:
    """Add special values to most floating inputs, for an operator that looks for them."""
    for kind in kinds if is_floating(x) else ():
        x = x if d.one_in(4) else values.sprinkled(d.rng, x, kind, lone=x.size > 8)
    return x


def of_one(
    function: Reference,
    table: KnownValue,
    adjust: Callable[[Draw, Array], Array],
    dtypes: tuple[str, ...] = EVERY_TYPE,
    **fields: Any,
) -> OpSpec:
    """Return the spec of a function of one tensor, which is ordinary data after `adjust`."""
    return OpSpec(
        function,
        bound=described("Exact.", bounds.exact, function),
        dtypes=dtypes,
        params={"input": Data()},
        sample_inputs=lambda d: {"input": adjust(d, d.data(*shape_of(d, d.choice(unary.RANKS))))},
        features=lambda args: {"rank": args["input"].ndim},
        known_values=[table],
        explainer=Explainer(partial(unary.trace, function), phrases=PHRASES),
        examples=6,
        elementwise=True,
        **fields,
    )


NOT_FLOATS = {"floating data": as_floats}
