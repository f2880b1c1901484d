"""Kernels for complex data. Each computes in the data's own type."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..kernel import Array, Gradients, Kernel

COMPLEX = ("complex128", "complex64")


def from_parts(real: Array, imag: Array) -> Array:
    out = np.empty(np.broadcast(real, imag).shape, np.result_type(real, np.complex64))
    out.real, out.imag = real, imag
    return out


def of_tensors(args: dict[str, object]) -> bool:
    operands = (x for name, x in args.items() if name in ("input", "other"))
    return all(isinstance(x, np.ndarray) for x in operands) and args.get("alpha", 1) == 1


def summed_to(x: Array, like: Array) -> Array:
    padded = (1,) * (x.ndim - like.ndim) + like.shape
    axes = tuple(axis for axis, n in enumerate(padded) if n != x.shape[axis])
    return np.asarray(x.sum(axes)).reshape(like.shape)


def add(input: Array, other: Array) -> Array:
    return np.asarray(input + other)


def add_times_one(input: Array, other: Array) -> Array:
    return np.asarray(input + other * other.dtype.type(1))


def mul(input: Array, other: Array) -> Array:
    return np.asarray(input * other)


def mul_vjp(
    conj: Callable[[Array], Array], upstream: Array, input: Array, other: Array
) -> Gradients:
    return {
        "input": summed_to(upstream * conj(other), input),
        "other": summed_to(upstream * conj(input), other),
    }


def dot(input: Array, tensor: Array) -> Array:
    if input.ndim != 1 or input.shape != tensor.shape:
        raise ValueError("dot takes two vectors of one length")
    # Gauss's way, with three real sums of products.
    first, second = input.real @ tensor.real, input.imag @ tensor.imag
    both = (input.real / 2 + input.imag / 2) @ (tensor.real / 2 + tensor.imag / 2) * 4
    return from_parts(first - second, both - first - second)


def dot_with_conjugate(input: Array, tensor: Array) -> Array:
    return dot(input.conj(), tensor)


def reciprocal(input: Array) -> Array:
    """Scale by a power of two, so that the squared modulus stays in range."""
    exponent = np.frexp(np.maximum(abs(input.real), abs(input.imag)))[1]
    x, y = np.ldexp(input.real, -exponent), np.ldexp(input.imag, -exponent)
    square = x * x + y * y
    return from_parts(np.ldexp(x / square, -exponent), np.ldexp(-y / square, -exponent))


def reciprocal_unscaled(input: Array) -> Array:
    square = input.real * input.real + input.imag * input.imag
    return from_parts(input.real / square, -input.imag / square)


def div(input: Array, other: Array) -> Array:
    return np.asarray(input.astype(np.clongdouble) / other).astype(input.dtype)


def div_unscaled(input: Array, other: Array) -> Array:
    top, square = input * other.conj(), other.real * other.real + other.imag * other.imag
    return from_parts(top.real / square, top.imag / square)


def modulus(input: Array) -> Array:
    return np.asarray(np.hypot(input.real, input.imag))


def modulus_from_squares(input: Array) -> Array:
    return np.asarray(np.sqrt(input.real * input.real + input.imag * input.imag))


def sqrt(input: Array) -> Array:
    return np.asarray(np.sqrt(input))


def sqrt_from_above(input: Array) -> Array:
    return sqrt(from_parts(input.real, input.imag + 0))


def log(input: Array) -> Array:
    return np.asarray(np.log(input))


def log_of_modulus(input: Array) -> Array:
    return from_parts(np.log(modulus(input)), np.arctan2(input.imag, input.real))


def tanh(input: Array) -> Array:
    return np.asarray(np.tanh(input))


def tanh_as_quotient(input: Array) -> Array:
    return np.asarray(np.sinh(input) / np.cosh(input))


def acosh(input: Array) -> Array:
    return np.asarray(np.arccosh(input))


def acosh_of_one_root(input: Array) -> Array:
    return np.where(input.real < 0, -acosh(input), acosh(input))


def kernel(
    op: str, fn: Callable[..., Array], vjp: Callable[..., Gradients] | None = None
) -> Kernel:
    return Kernel(f"{op}/complex", op, fn, vjp=vjp, dtypes=COMPLEX, where=of_tensors)


ADD, DIV, DOT = kernel("add", add), kernel("div", div), kernel("dot", dot)
MUL = kernel("mul", mul, partial(mul_vjp, np.conj))
RECIPROCAL, ABS = kernel("reciprocal", reciprocal), kernel("abs", modulus)
SQRT, LOG = kernel("sqrt", sqrt), kernel("log", log)
TANH, ACOSH = kernel("tanh", tanh), kernel("acosh", acosh)

CORRECT = [ADD, MUL, DIV, DOT, RECIPROCAL, ABS, SQRT, LOG, TANH, ACOSH]
FAULTY = [
    ADD.with_fault("complex-alpha", "special", fn=add_times_one),
    MUL.with_fault("gradient-without-conjugate", "gradient", vjp=partial(mul_vjp, np.asarray)),
    DIV.with_fault("squared-modulus", "special", fn=div_unscaled),
    DOT.with_fault("first-operand-conjugated", "mode", fn=dot_with_conjugate),
    RECIPROCAL.with_fault("squared-modulus", "special", fn=reciprocal_unscaled),
    ABS.with_fault("squared-parts", "special", fn=modulus_from_squares),
    SQRT.with_fault("upper-side-of-the-cut", "special", fn=sqrt_from_above),
    LOG.with_fault("rounded-modulus", "precision", fn=log_of_modulus),
    TANH.with_fault("sinh-over-cosh", "special", fn=tanh_as_quotient),
    ACOSH.with_fault("other-branch-on-the-left", "mode", fn=acosh_of_one_root),
]
