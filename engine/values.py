"""The numbers in a tensor: ordinary data of several hard kinds, and special values."""

from collections.abc import Callable
from math import prod

import ml_dtypes
import numpy as np
from numpy.random import Generator

from ..adapters.native import COMPLEX_PARTS, INEXACT
from ..reference.arguments import Array, is_floating, view_as_real
from ..reference.blocks import blocks
from .case import numpy_dtype

Shape = tuple[int, ...]
Filler = Callable[[Generator, Shape, int], Array]
"""Takes the exponent of the largest scale at which products of two numbers are still safe."""
SAFE_EXPONENTS = {"float16": 4, "float8_e5m2": 4, "float8_e4m3fn": 2}
"""That exponent, for the types with a short range."""
MANY = 2**21
"""More elements than this are drawn in blocks, so that they are never all held in float64."""


def signs(rng: Generator, shape: Shape) -> Array:
    return np.asarray(rng.integers(0, 2, shape) * 2 - 1)


def sparse(rng: Generator, shape: Shape, top: int) -> Array:
    """Return mostly zeros. Adding zeros is exact, so even a long sum of these has a tight bound."""
    size = max(prod(shape), 1)
    density = max(rng.choice([0.5, 0.1, 0.02]), min(4 / size, 0.7))
    return np.where(rng.random(shape) < density, rng.standard_normal(shape), 0)


FLOAT_KINDS: dict[str, Filler] = {
    "normal": lambda rng, shape, top: rng.standard_normal(shape),
    # Few distinct values: ties, duplicates and exact zeros.
    "whole": lambda rng, shape, top: rng.integers(-3, 4, shape) * 1.0,
    "sparse": sparse,
    "positive": lambda rng, shape, top: rng.uniform(0.5, 1.5, shape),
    "tiny": lambda rng, shape, top: rng.standard_normal(shape) * 2.0 ** -(top + 2),
    "huge": lambda rng, shape, top: rng.standard_normal(shape) * 2.0**top,
    "wide": lambda rng, shape, top: signs(rng, shape) * 2 ** rng.uniform(-top, top, shape),
    "cancelling": lambda rng, shape, top: signs(rng, shape) * (8 + rng.random(shape) / 16),
    "offset": lambda rng, shape, top: 2.0 ** min(top, 10) + rng.standard_normal(shape),
}
# A kind that is listed twice comes twice as often.
FLOAT_ROUND = (*FLOAT_KINDS, "normal", "normal", "sparse", "sparse")
SAME_SIGNED: dict[str, Filler] = {
    "hundreds": lambda rng, shape, top: rng.uniform(100, 1100, shape),
    "tens": lambda rng, shape, top: rng.uniform(8, 120, shape),
    "near_one": lambda rng, shape, top: rng.uniform(1, 1.0625, shape),
    "near_underflow": lambda rng, shape, top: rng.uniform(1, 2.5, shape) * 2.0**-14,
}
"""Kinds for the cases whose sums leave the range of float16. They are not part of the round."""
INTEGER_ROUND = ("small", "large", "small", "far", "any")

LONE_SPECIALS = ("nan", "infinity", "negative_zero", "subnormal", "extreme")
FLOAT_SPECIALS = (*LONE_SPECIALS, "empty", "nan", "mixed", "mixed")
INTEGER_SPECIALS = ("extreme", "extreme", "extreme", "empty")


def kinds(dtype: str) -> tuple[str, ...]:
    return FLOAT_ROUND if dtype in INEXACT else INTEGER_ROUND


def special_kinds(dtype: str) -> tuple[str, ...]:
    if dtype == "bool":
        return ("empty",)
    return FLOAT_SPECIALS if dtype in INEXACT else INTEGER_SPECIALS


def ordinary(rng: Generator, shape: Shape, dtype: str, kind: str) -> Array:
    if dtype in COMPLEX_PARTS:
        return ordinary(rng, (*shape, 2), COMPLEX_PARTS[dtype], kind).view(dtype)[..., 0]
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if "float" in dtype and (size := prod(shape)) > MANY:
        out = np.empty(size, numpy_dtype(dtype))
        for part in blocks(size, 1):
            out[part] = ordinary(rng, out[part].shape, dtype, kind)
        return out.reshape(shape)
    if "float" in dtype:
        fill = FLOAT_KINDS.get(kind) or SAME_SIGNED[kind]
        return rounded(fill(rng, shape, SAFE_EXPONENTS.get(dtype, 30)), dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if kind == "any":
        return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))
    if kind == "far":
        # They lie close together, and so on one side of zero, which a kernel may start from.
        middle = rng.choice([min(high // 2, 1000), high // 2, high - 12]) * (
            signs(rng, ()) if low else 1
        )
        return np.asarray(middle + rng.integers(-9, 10, shape), dtype)
    # Large integers do not fit float32, and sums of a few of them fit float64 and their own type.
    top = 9 if kind == "small" else min(np.iinfo(dtype).max // 4, 2**48)
    return np.asarray(rng.integers(0 if dtype == "uint8" else -top, top + 1, shape), dtype)


def rounded(x: Array, dtype: str) -> Array:
    """Convert to `dtype`, without negative zeros, which are left to the special check."""
    out = np.asarray(x).astype(numpy_dtype(dtype))
    if dtype in COMPLEX_PARTS:
        return rounded(view_as_real(out), COMPLEX_PARTS[dtype]).view(dtype)[..., 0]
    if is_floating(out):
        # A half type is compared much more quickly by its bits.
        bits = out.view(f"u{out.itemsize}")
        bits[bits == 1 << (8 * out.itemsize - 1)] = 0
    return out


def special_values(dtype: str, kind: str) -> Array:
    if dtype in COMPLEX_PARTS:
        return special_values(COMPLEX_PARTS[dtype], kind)
    if "float" not in dtype:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        past_float64 = [2**53 + 1, -(2**53) - 1, 2**60 + 3] if dtype == "int64" else []
        return np.array([high, high - 1, low, low + 1, *past_float64], dtype)
    limits = ml_dtypes.finfo(numpy_dtype(dtype))
    most, normal, least = map(
        float, (limits.max, limits.smallest_normal, limits.smallest_subnormal)
    )
    table = {
        "nan": [np.nan],
        "infinity": [np.inf, -np.inf],
        "negative_zero": [-0.0, -0.0, 0.0],
        "subnormal": [least, -least, 3 * least, normal / 2, -normal * 0.75, normal],
        "extreme": [most, -most, most / 2, -most / 3, most / 8],
    }
    values = table.get(kind) or [value for listed in table.values() for value in listed]
    return np.array(values).astype(numpy_dtype(dtype))


def sprinkled(rng: Generator, x: Array, kind: str, lone: bool = False) -> Array:
    """Return `x` with special values in one place, in a few, or in nearly all."""
    if x.dtype.kind == "c":
        return sprinkled(rng, view_as_real(x), kind, lone).view(x.dtype)[..., 0]
    if kind == "mixed":
        for each in rng.permutation(LONE_SPECIALS):
            x = sprinkled(rng, x, each, lone=True)
        return x
    out, pool = x.flatten(), special_values(x.dtype.name, kind)
    # Lone subnormals vanish next to ordinary data, and lone zeros say little.
    shares = [0.3, 1, 4] if kind in ("subnormal", "negative_zero") else [0, 0, 0.05, 0.3, 2]
    if out.size:
        at = rng.integers(0, out.size, 1 + int((0.02 if lone else rng.choice(shares)) * out.size))
        # Sometimes one value throughout, such as a tensor of nothing but minus infinity.
        out[at] = pool[rng.integers(0, len(pool), len(at) if rng.random() < 0.7 else 1)]
    return out.reshape(x.shape)
