"""The operators on a number's digits, in NumPy and in the data's own type."""

from dataclasses import replace
from math import log, pi
from typing import Any

import numpy as np

from opdiff import reference

from ..curves import DTYPES, Formula, correct, faulty
from ..kernel import Array, Gradients, Kernel
from .binary import backward, folded
from .logic import forward


def in_own_type(op: str, formula: Formula) -> Formula:
    """The formula gets the tensors as they are, and its result takes the type of the input."""

    def fn(input: Array, other: Array) -> Array:
        getattr(reference, op)(input, other)
        with np.errstate(all="ignore"):
            return np.asarray(formula(input, other)).astype(input.dtype)

    return fn


def ldexp(x: Array, e: Array) -> Any:
    """The fraction of the exponent scales the input towards 1, so that it stays within range."""
    x, e = x.astype(np.float64), e.astype(np.float64)
    whole = np.where(abs(x) > 1, np.ceil(e), np.floor(e))
    lifted = np.where(abs(x) > 1, 0, 64)
    steps = np.nan_to_num(whole - lifted).clip(-9999, 9999).astype(np.int32)
    return np.where(
        np.isinf(e), x * np.exp2(e), np.ldexp(x * np.exp2(lifted) * np.exp2(e - whole), steps)
    )


def ldexp_vjp(upstream: Array, input: Array, other: Array) -> Gradients:
    with np.errstate(all="ignore"):
        terms = ldexp(upstream, other), upstream * ldexp(input, other) * log(2)
        return {
            name: folded(np.asarray(term, np.float64), x.shape).astype(input.dtype)
            for name, x, term in zip(("input", "other"), (input, other), terms, strict=True)
            if x.dtype.kind == "f"
        }


def frexp(input: Array) -> tuple[Array, Array]:
    mantissa, exponent = np.frexp(input)
    return np.asarray(mantissa), np.asarray(exponent, np.int32)


def frexp_from_the_bits(input: Array) -> tuple[Array, Array]:
    """It reads the exponent's bits, which are all zero in a subnormal number."""
    exponent = np.maximum(frexp(input)[1], np.int32(np.finfo(input.dtype).minexp + 1))
    return np.asarray(np.ldexp(input, -exponent)), np.asarray(exponent)


def frexp_vjp(upstream: Array, input: Array) -> Gradients:
    with np.errstate(all="ignore"):
        return {"input": np.asarray(np.ldexp(upstream, -frexp(input)[1]))}


def nextafter(a: Array, b: Array, through_zero: bool = True) -> Any:
    """The bits of a floating number count its distance from zero."""
    a, b = np.broadcast_arrays(a, b)
    start = np.where((a == 0) & through_zero, np.copysign(a, b), a)
    step = np.where((a == 0) | ((b > a) == (a > 0)), 1, -1).astype(f"i{a.itemsize}")
    moved = np.asarray(start.view(step.dtype) + step).view(a.dtype)
    return np.where(np.isnan(a) | np.isnan(b), np.nan, np.where(a == b, b, moved)).astype(a.dtype)


def euclid(a: Array, b: Array, keeps_signs: bool = False) -> Any:
    x, y = np.broadcast_arrays(a, b)
    while y.any():
        safe = np.where((y == 0) | (y == -1), np.ones_like(y), y)
        x, y = np.where(y == 0, x, y), np.fmod(x, safe)
    return x.copy() if keeps_signs else abs(x)


def nonzero(x: Array) -> Array:
    return np.where(x == 0, np.ones_like(x), x)


def left_shift(a: Array, b: Array) -> Any:
    width = 8 * a.itemsize
    return np.where(b < width, a * (np.ones_like(b) << (b % width)), np.zeros_like(a))


def right_shift(a: Array, b: Array) -> Any:
    half = b.clip(0, 8 * a.itemsize) // 2
    return a >> half >> (b.clip(0, 8 * a.itemsize) - half)


def logical_right_shift(a: Array, b: Array) -> Any:
    unsigned = f"u{a.itemsize}"
    return (a.astype(unsigned) >> b.astype(unsigned)).astype(a.dtype)


def threshold(x: Array, threshold: float, value: float) -> Any:
    return np.where(x > threshold, x, value)


def with_parameters(formula: Formula) -> Formula:
    """The required parameters come by position."""

    def fn(input: Array, threshold: float, value: float) -> Array:
        reference.threshold(input, threshold, value)
        return np.asarray(formula(input, threshold, value)).astype(input.dtype)

    return fn


def threshold_vjp(upstream: Array, input: Array, threshold: float, value: float) -> Gradients:
    return {"input": np.where(input > threshold, upstream, np.zeros_like(upstream))}


ANGLES = correct({
    "deg2rad": (lambda x: x / (180 / pi), lambda x: pi / 180),
    "rad2deg": (lambda x: np.degrees(x), lambda x: 180 / pi),
})  # fmt: skip
EXACT: dict[str, Formula] = {
    "fmod": lambda a, b: np.copysign(abs(a) % abs(b), a),
    "nextafter": nextafter,
    "gcd": euclid,
    "lcm": lambda a, b: abs(a // nonzero(euclid(a, b)) * b),
    "signbit": lambda x: np.copysign(1, x.astype(np.float64)) < 0,
    "bitwise_left_shift": left_shift,
    "bitwise_right_shift": right_shift,
}
WRONG: list[tuple[str, str, str, Formula]] = [
    ("fmod", "by-its-formula", "precision", lambda a, b: a - np.trunc(a / b) * b),
    ("nextafter", "ignores-direction-at-zero", "mode", lambda a, b: nextafter(a, b, False)),
    ("gcd", "keeps-a-sign", "mode", lambda a, b: euclid(a, b, True)),
    ("lcm", "multiplies-first", "precision", lambda a, b: abs(a * b) // nonzero(euclid(a, b))),
    ("signbit", "compares-with-zero", "special", lambda x: x < 0),
    ("bitwise_left_shift", "masks-its-count", "mode", lambda a, b: a << (b % (8 * a.itemsize))),
    ("bitwise_right_shift", "fills-with-zeros", "mode", logical_right_shift),
]
SLOPES: dict[str, Formula] = {
    "fmod": lambda g, a, b: (g, -g * np.trunc(a / b)),
    "nextafter": lambda g, a, b: (g, np.zeros_like(g)),
}

BASES = {op: Kernel(f"{op}/numpy", op, forward(op, formula)) for op, formula in EXACT.items()}
BASES |= {op: replace(BASES[op], vjp=backward(op, SLOPES[op]), dtypes=DTYPES) for op in SLOPES}
BASES |= {
    op: Kernel(f"{op}/numpy", op, fn, vjp=vjp, dtypes=DTYPES)
    for op, fn, vjp in (
        ("ldexp", in_own_type("ldexp", ldexp), ldexp_vjp),
        ("frexp", frexp, frexp_vjp),
        ("threshold", with_parameters(threshold), threshold_vjp),
    )
}
CORRECT = [*BASES.values(), *ANGLES.values()]
FAULTY = [
    *(BASES[op].with_fault(name, kind, fn=forward(op, f)) for op, name, kind, f in WRONG),
    BASES["ldexp"].with_fault(
        "power-first",
        "precision",
        fn=in_own_type("ldexp", lambda x, e: x * np.exp2(e.astype(x.dtype))),
    ),
    BASES["frexp"].with_fault("subnormals-unscaled", "special", fn=frexp_from_the_bits),
    BASES["threshold"].with_fault(
        "keeps-the-threshold", "mode", fn=with_parameters(lambda x, t, v: np.where(x < t, v, x))
    ),
    *faulty(ANGLES, [
        ("deg2rad", "times_pi_overflows", "special", lambda x: x * pi / 180),
        ("rad2deg", "short_constant", "precision", lambda x: x * 57.29578),
    ]),
]  # fmt: skip
