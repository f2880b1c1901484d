"""Bounds and gradients of products. Each output, and each gradient, is a sum of products."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from operator import methodcaller
from typing import Any

import numpy as np

from .. import products as reference
from ..arguments import Array, is_complex, is_inexact, real_or_complex
from ..products import as_blocks, interleaved, on_pairs, read_cross
from .conv import with_bias
from .expected import ANY_SPECIAL, Expected, Gradients
from .precision import TF32, Precision
from .rules import (
    Estimate,
    expect_exact,
    finite_part,
    in_plane,
    may_overflow,
    modulus,
    sum_of_products,
    summed_to,
)

Product = Callable[[Array, Array], Array]
Bound = Callable[..., Expected]

RULE = "2u·|ref| + (K + 2)·v·Σ|a·b|, for a sum of K products a·b. Complex ones have 4v."


def then_summed_to(product: Product, shape: tuple[int, ...]) -> Product:
    return lambda a, b: summed_to(product(a, b), shape)


def sum_of_triples(product: Product, a: Array, b: Array, c: Array, p: Precision) -> Estimate:
    """Estimate `product(a * b, c)`. A kernel may start with any two of the three factors."""
    if is_complex(a, b, c):
        real = sum_of_triples(product, modulus(a), modulus(b), modulus(c), replace(p, random=False))
        return in_plane(real, product(finite_part(a) * finite_part(b), finite_part(c)))
    pairs = np.where((a == 0) | (b == 0), 0, a * b)
    out = sum_of_products(product, pairs, c, p.without_tf32)
    # A partial product can be larger than the whole, and a later factor magnifies its underflow.
    sizes = [np.maximum(abs(finite_part(x)), 1) for x in (a, b, c)]
    max_intermediate = product(sizes[0] * sizes[1], sizes[2])
    not_finite = product(~(np.isfinite(a) & np.isfinite(b)) * 1.0, np.ones(c.shape))
    not_finite = not_finite + product(np.ones(pairs.shape), ~np.isfinite(c) * 1.0)
    some = product(((a != 0) & (b != 0)) * 1.0, (c != 0) * 1.0) > 0
    largest_term = prod(size.max(initial=1) for size in sizes)
    overflows = may_overflow(2 * max_intermediate, 2 * largest_term, p)
    special = out.special | ANY_SPECIAL * ((not_finite > 0) | overflows)
    if p.tf32:
        # A matrix product may cut the factors or a partial product, and three tensors take two.
        cut = replace(out, extra_error=(2 if b.ndim == 0 else 4) * TF32.unit * out.size)
        cut = cut.cut_to_tf32() if b.ndim == 0 else cut
        lost = 4 * TF32.subnormal * max_intermediate * some
        out = replace(cut, extra_error=out.extra_error + cut.extra_error + lost)
    extra_error = np.where(np.isfinite(max_intermediate), out.extra_error, np.inf)
    roundings = out.roundings + 3 * some
    return replace(
        out,
        extra_error=extra_error,
        roundings=roundings,
        max_intermediate=max_intermediate,
        special=special,
        outside_sum=out.outside_sum + 3,
    )


def scaled_sum(product: Product, factor: float, a: Array, b: Array, p: Precision) -> Estimate:
    if factor == 1:
        return sum_of_products(product, a, b, p)
    return sum_of_triples(product, a, np.asarray(float(factor)), b, p)


def exact_for_integers(
    function: Callable[..., Array],
) -> Callable[[Callable[..., Estimate]], Bound]:
    """Make the bound of the reference `function` from an estimate that takes float64 tensors."""

    def decorate(estimate: Callable[..., Estimate]) -> Bound:
        def bound(p: Precision, **args: Any) -> Expected:
            if not is_inexact(next(iter(args.values()))):
                return expect_exact(function(**args), p)
            return estimate(p, **in_float64(args)).rounded(p)

        bound.__doc__ = f"{RULE} {estimate.__doc__ or ''} Integers are exact."
        return bound

    return decorate


def of_each_tensor(estimates: Callable[..., dict[str, Estimate]]) -> Callable[..., Gradients]:
    """Make a gradient's bound from estimates that take float64 tensors, and may have any shape."""

    def gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
        found = estimates(p, upstream, **conjugated(in_float64(args)))
        return {
            n: x.rounded(p).map(methodcaller("reshape", args[n].shape)) for n, x in found.items()
        }

    gradient.__doc__ = f"{RULE} {estimates.__doc__ or ''}"
    return gradient


def in_float64(args: dict[str, Any]) -> dict[str, Any]:
    return {n: real_or_complex(n, x) if isinstance(x, np.ndarray) else x for n, x in args.items()}


def conjugated(args: dict[str, Any]) -> dict[str, Any]:
    """Conjugate the complex tensors, as the gradient of a product does to the other factors."""
    return {name: np.asarray(x.conj()) if is_complex(x) else x for name, x in args.items()}


def in_stored_parts(total: Estimate, p: Precision) -> Estimate:
    """Let a gradient's sum be made of parts that are tensors, and so may overflow by themselves."""
    return replace(
        total, special=total.special | ANY_SPECIAL * (2 * total.size > p.working.largest)
    )


def addend_gradient(up: Array, shape: tuple[int, ...], p: Precision, factor: float = 1) -> Estimate:
    """Estimate the gradient of a term that was broadcast and added."""
    return scaled_sum(then_summed_to(np.multiply, shape), factor, up, np.ones(()), p.without_tf32)


def matmul_gradients(
    up: Array, a: Array, b: Array, p: Precision, factor: float = 1
) -> tuple[Estimate, Estimate]:
    """Estimate the gradients of `a @ b`. A vector counts as a matrix of one row or column."""
    up, b = (up[..., None], b[:, None]) if b.ndim == 1 else (up, b)
    up, a = (up[..., None, :], a[None]) if a.ndim == 1 else (up, a)

    def gradient(x: Array, left: Array, right: Array) -> Estimate:
        total = scaled_sum(then_summed_to(np.matmul, x.shape), factor, left, right, p)
        broadcast = prod(x.shape[:-2]) < prod(up.shape[:-2])
        return in_stored_parts(total, p) if broadcast else total

    return gradient(a, up, b.swapaxes(-1, -2)), gradient(b, a.swapaxes(-1, -2), up)


def multiply_gradients(up: Array, a: Array, b: Array, p: Precision) -> tuple[Estimate, Estimate]:
    return (
        sum_of_products(then_summed_to(np.multiply, a.shape), up, b, p),
        sum_of_products(then_summed_to(np.multiply, b.shape), up, a, p),
    )


@exact_for_integers(reference.matmul)
def matmul(p: Precision, input: Array, other: Array) -> Estimate:
    return sum_of_products(np.matmul, input, other, p)


@of_each_tensor
def matmul_gradient(p: Precision, up: Array, input: Array, other: Array) -> dict[str, Estimate]:
    return dict(zip(("input", "other"), matmul_gradients(up, input, other, p), strict=True))


@exact_for_integers(reference.bmm)
def bmm(p: Precision, input: Array, mat2: Array) -> Estimate:
    return sum_of_products(np.matmul, input, mat2, p)


@of_each_tensor
def bmm_gradient(p: Precision, up: Array, input: Array, mat2: Array) -> dict[str, Estimate]:
    return dict(zip(("input", "mat2"), matmul_gradients(up, input, mat2, p), strict=True))


@exact_for_integers(reference.addmm)
def addmm(
    p: Precision, input: Array, mat1: Array, mat2: Array, beta: float, alpha: float
) -> Estimate:
    """The added term adds one rounding and u·|ref − term|. A third factor adds three roundings."""
    return with_addend(scaled_sum(np.matmul, alpha, mat1, mat2, p), input, beta, p)


@exact_for_integers(reference.baddbmm)
def baddbmm(
    p: Precision, input: Array, batch1: Array, batch2: Array, beta: float, alpha: float
) -> Estimate:
    """The added term adds one rounding and u·|ref − term|. A third factor adds three roundings."""
    return with_addend(scaled_sum(np.matmul, alpha, batch1, batch2, p), input, beta, p)


def with_addend(out: Estimate, input: Array, beta: float, p: Precision) -> Estimate:
    if beta == 0:
        return out
    term = beta * input
    out = with_bias(out, term, p)
    if beta == 1:
        return out
    # Where float64 itself overflowed, the reference knows nothing.
    extra_error = np.where(np.isfinite(input) & ~np.isfinite(term), np.inf, out.extra_error)
    special = out.special | ANY_SPECIAL * (abs(finite_part(term)) > p.output.largest)
    rounding = p.output.unit * abs(finite_part(term)) + abs(beta) * p.floor
    return replace(
        out, extra_error=extra_error + rounding, roundings=out.roundings + 2, special=special
    )


@of_each_tensor
def addmm_gradient(
    p: Precision, up: Array, input: Array, mat1: Array, mat2: Array, beta: float, alpha: float
) -> dict[str, Estimate]:
    """A third factor adds three roundings."""
    first, second = matmul_gradients(up, mat1, mat2, p, alpha)
    return {"input": addend_gradient(up, input.shape, p, beta), "mat1": first, "mat2": second}


@of_each_tensor
def baddbmm_gradient(
    p: Precision, up: Array, input: Array, batch1: Array, batch2: Array, beta: float, alpha: float
) -> dict[str, Estimate]:
    """A third factor adds three roundings."""
    first, second = matmul_gradients(up, batch1, batch2, p, alpha)
    return {"input": addend_gradient(up, input.shape, p, beta), "batch1": first, "batch2": second}


@exact_for_integers(reference.linear)
def linear(p: Precision, input: Array, weight: Array, bias: Array | None) -> Estimate:
    """A bias adds one rounding and u·|ref − bias|."""
    out = sum_of_products(np.matmul, input, weight.T, p)
    return out if bias is None else with_bias(out, bias, p)


@of_each_tensor
def linear_gradient(
    p: Precision, up: Array, input: Array, weight: Array, bias: Array | None
) -> dict[str, Estimate]:
    first, second = matmul_gradients(up, input, weight.T, p)
    found = {"input": first, "weight": second.map(np.transpose)}
    return found if bias is None else found | {"bias": addend_gradient(up, bias.shape, p)}


@exact_for_integers(reference.bilinear)
def bilinear(
    p: Precision, input1: Array, input2: Array, weight: Array, bias: Array | None
) -> Estimate:
    """A bias adds one rounding and u·|ref − bias|. A third factor adds three roundings."""
    out = sum_of_triples(on_pairs, input1[..., :, None], input2[..., None, :], weight, p)
    return out if bias is None else with_bias(out, bias.ravel(), p)


@of_each_tensor
def bilinear_gradient(
    p: Precision, up: Array, input1: Array, input2: Array, weight: Array, bias: Array | None
) -> dict[str, Estimate]:
    """A third factor adds three roundings."""
    g, a, b = (x.reshape(prod(x.shape[:-1]), x.shape[-1]) for x in (up, input1, input2))

    def over_batch(pairs: Array, x: Array) -> Array:
        return np.tensordot(pairs, x, (0, 0))

    found = {
        "input1": sum_of_triples(on_pairs, g[..., None], b[:, None], weight.swapaxes(0, 1), p),
        "input2": sum_of_triples(on_pairs, g[..., None], a[:, None], weight.transpose(2, 0, 1), p),
        "weight": sum_of_triples(over_batch, g[..., None], a[:, None], b, p),
    }
    return found if bias is None else found | {"bias": addend_gradient(g, (len(weight),), p)}


@exact_for_integers(reference.outer)
def outer(p: Precision, input: Array, vec2: Array) -> Estimate:
    return sum_of_products(np.multiply, input[:, None], vec2, p)


@of_each_tensor
def outer_gradient(p: Precision, up: Array, input: Array, vec2: Array) -> dict[str, Estimate]:
    found = multiply_gradients(up, input[:, None], vec2, p)
    return dict(zip(("input", "vec2"), found, strict=True))


@exact_for_integers(reference.kron)
def kron(p: Precision, input: Array, other: Array) -> Estimate:
    return sum_of_products(
        lambda a, b: as_blocks(np.asarray(a * b)), *interleaved(input, other), p.without_tf32
    )


@of_each_tensor
def kron_gradient(p: Precision, up: Array, input: Array, other: Array) -> dict[str, Estimate]:
    a, b = interleaved(input, other)
    found = multiply_gradients(
        up.reshape(np.broadcast_shapes(a.shape, b.shape)), a, b, p.without_tf32
    )
    return dict(zip(("input", "other"), found, strict=True))


def crossed(a: Array, b: Array, axis: int, shape: tuple[int, ...], p: Precision) -> Estimate:
    """Estimate a × b as a sum of two products, which is then summed to `shape`."""
    left = np.stack([np.roll(a, -1, axis), -np.roll(a, 1, axis)])
    right = np.stack([np.roll(b, 1, axis), np.roll(b, -1, axis)])
    # The terms' signs are not random: a kernel may sum all that it adds before it subtracts any.
    ordered = replace(p.without_tf32, random=False)
    return sum_of_products(then_summed_to(np.multiply, shape), left, right, ordered)


@exact_for_integers(reference.cross)
def cross(p: Precision, input: Array, other: Array, dim: int | None) -> Estimate:
    a, b, axis = read_cross(input, other, dim)
    return crossed(a, b, axis, np.broadcast_shapes(a.shape, b.shape), p)


@of_each_tensor
def cross_gradient(
    p: Precision, up: Array, input: Array, other: Array, dim: int | None
) -> dict[str, Estimate]:
    a, b, axis = read_cross(input, other, dim)
    found = {"input": crossed(b, up, axis, a.shape, p), "other": crossed(up, a, axis, b.shape, p)}
    return {name: in_stored_parts(total, p) for name, total in found.items()}


def dot(p: Precision, input: Array, tensor: Array) -> Expected:
    """2u·|ref| + (K + 2)·v·Σ|a·b|, for a sum of K products a·b."""
    a, b = real_or_complex("input", input), real_or_complex("tensor", tensor)
    return sum_of_products(np.matmul, a, b, p).rounded(p)


def dot_gradient(p: Precision, upstream: Array, input: Array, tensor: Array) -> Gradients:
    """The same bound, for one product of upstream and the other vector."""
    others = conjugated(in_float64({"input": tensor, "tensor": input}))
    return {n: sum_of_products(np.multiply, upstream, x, p).rounded(p) for n, x in others.items()}
