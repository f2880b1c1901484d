"""The bounds of the reductions and scans of complex numbers that are not linear."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import indexing as scattering
from .. import reduction as reducing
from .. import scan as scanning
from ..arguments import Array, Call, in_double, is_complex
from ..complex_functions import extended, logaddexp, running
from ..reducing import Reduction, operands
from . import indexing, moments, reduction, scan
from .complex_discs import HYPOT, LIBRARY, Disc, product
from .complex_rules import (
    SIDES,
    by_parts,
    joined_parts,
    like_moduli,
    moduli_of,
    parts_of,
    scaled_as_complex,
    up_to_turns,
)
from .expected import ANY_SPECIAL, Expected, Gradients, unjudged
from .precision import Precision
from .rules import finite_part, largest_finite, modulus


def phase(z: Array) -> Array:
    """Return z/|z|, or 1 where that is not defined."""
    return extended(lambda z: np.where(np.isfinite(z) & (z != 0), z / abs(z), 1), z)


def after_cast(args: Call) -> dict[str, Any]:
    return {**args, "input": operands(args["input"], args["dtype"]), "dtype": None}


def turned_gradients(real: Gradients, sent: Gradients, args: Call, p: Precision) -> Gradients:
    """Bound the gradients of products, from those of their moduli.

    `sent` gives each factor the phase of upstream·conj(out), from which its own is taken out.
    """
    return {
        name: like_moduli(x, x.value * sent[name].value * phase(args[name]), p)
        for name, x in real.items()
    }


def with_phases(args: Call) -> dict[str, Any]:
    return {name: phase(x) if is_complex(x) else x for name, x in args.items()}


def prod(p: Precision, **args: Any) -> Expected:
    """four times the bound of the moduli."""
    args = after_cast(args)
    return like_moduli(reduction.prod(p, **moduli_of(args)), reducing.prod(**args), p)


def prod_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """four times the bound of the moduli."""
    args = after_cast(args)
    turn = phase(upstream) * reducing.prod(**with_phases(args)).conj()
    sent = by_parts(reduction.sum_gradient, ["input"], p, turn, **args)
    real = reduction.prod_gradient(p, modulus(upstream), **moduli_of(args))
    return turned_gradients(real, sent, args, p)


def scatter_reduce(p: Precision, **args: Any) -> Expected:
    """the same for each part, but for prod four times the bound of the moduli."""
    if args["reduce"] == "prod":
        real = indexing.scatter_reduce(p, **moduli_of(args))
        return like_moduli(real, scattering.scatter_reduce(**args), p)
    found: Expected = by_parts(indexing.scatter_reduce, ["input", "src"], p, **args)
    return found if args["reduce"] == "sum" else scaled_as_complex(found)


def scatter_reduce_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """the same for each part, but for prod four times the bound of the moduli."""
    rule, data = indexing.scatter_reduce_gradient, ["input", "src"]
    if args["reduce"] == "prod":
        turn = phase(upstream) * scattering.scatter_reduce(**with_phases(args)).conj()
        sent = by_parts(rule, data, p, turn, **args | {"reduce": "sum"})
        return turned_gradients(rule(p, modulus(upstream), **moduli_of(args)), sent, args, p)
    found: Gradients = by_parts(rule, data, p, upstream, **args)
    return found if args["reduce"] == "sum" else {n: scaled_as_complex(found[n]) for n in found}


def cumprod(p: Precision, **args: Any) -> Expected:
    """four times the bound of the moduli."""
    args = after_cast(args)
    return like_moduli(scan.cumprod(p, **moduli_of(args)), scanning.cumprod(**args), p)


def cumprod_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """four times the bound of the moduli."""
    args = after_cast(args)

    def slopes(z: Array, g: Array) -> Array:
        # The first zero gets the sums that a 1 in its place would give.
        first_zero = (z == 0) & (scan.so_far(z == 0) == 1)
        plain, other = (scan.from_here(g * np.cumprod(x, -1)) for x in (z, z + first_zero))
        return np.where(first_zero, other, plain / np.where(z == 0, 1, z))

    lines = (scanning.lines_of(x, args["dim"]) for x in (args["input"].conj(), upstream))
    value = scanning.put_back(extended(slopes, *lines), args["dim"], upstream.shape)
    real = scan.cumprod_gradient(p, modulus(upstream), **moduli_of(args))["input"]
    return {"input": like_moduli(real, value, p)}


def of_both_parts(
    rule: Callable[..., Expected], join: np.ufunc, power: int, p: Precision, args: Call
) -> Expected:
    """Join the spreads of the two parts. The result to this `power` is their summed variance."""
    real, imag = (rule(p, **parts_of(args, ["input"], side)) for side in SIDES)
    value, error = np.asarray(join(real.value, imag.value)), join(real.error, imag.error)
    value = np.where(np.isnan(real.value) | np.isnan(imag.value), np.nan, value)
    # A kernel may square each deviation's modulus, which comes from hypot.
    error = np.asarray(error + (2 * HYPOT + 2) * p.unit * finite_part(value))
    terms = max(Reduction.over(args["input"], args["dim"]).terms, 1)
    past = ~(2 * terms * (value + error) ** power <= p.sums.largest)
    special = np.asarray(ANY_SPECIAL * (((real.special | imag.special) > 0) | past))
    return Expected(value, error, special, max(real.scale, imag.scale))


def var(p: Precision, **args: Any) -> Expected:
    """the sum of the bounds of the two parts, and 18v·|ref|."""
    return of_both_parts(moments.var, np.add, 1, p, args)


def std(p: Precision, **args: Any) -> Expected:
    """the hypot of the bounds of the two parts, and 18v·|ref|."""
    return of_both_parts(moments.std, np.hypot, 2, p, args)


def var_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """the same for each part."""
    parts = (moments.var_gradient(p, upstream, **parts_of(args, ["input"], s)) for s in SIDES)
    return {"input": scaled_as_complex(joined_parts(*(part["input"] for part in parts)))}


def std_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """that of var, for upstream/(2·out), with the error of out."""
    out = std(p, **args | {"keepdim": True})
    # Equal terms are a kink, which is not judged.
    factor = upstream.reshape(out.value.shape) / np.where(out.value == 0, np.inf, 2 * out.value)
    found = var_gradient(p, factor, **args)["input"]
    off = 2 * out.error / out.value + 2 * p.unit
    error = found.error + off * (modulus(finite_part(found.value)) + found.error)
    in_range = (factor == 0) | ((abs(factor) > p.working.normal) & (abs(factor) < p.sums.largest))
    unknown = ~(off < 1) | (out.special > 0) | ~in_range
    return {"input": unjudged(replace(found, error=error), np.broadcast_to(unknown, error.shape))}


def log_of_sums(z: Array, value: Array, sizes: Array, roundings: Array, p: Precision) -> Disc:
    """Bound logarithms of sums of exponentials. `sizes` is the same of the real parts alone.

    The `roundings` are relative to the sum of the terms' moduli, so cancellation magnifies them.
    """
    relative = np.expm1(roundings * p.unit) * np.exp(sizes - value.real)
    error = np.where(relative < 1, -np.log1p(-relative), np.inf)
    out = Disc.of(value, p).step(value, error, False, 2)
    # C says nothing about such sums of infinities. A term of −∞ is just left out.
    odd = ~np.isfinite(z.imag) | ~(z.real < np.inf)
    return out.unknown(odd.any(-1, keepdims=True) | ~np.isfinite(value))


def step_roundings(z: Array, terms: Any) -> Array:
    """Count those of an exponential and a logarithm, and of shifting by any of the terms."""
    angle = abs(finite_part(z.imag)).max(-1, keepdims=True, initial=0)
    return np.asarray(2 * LIBRARY + 2 * (angle + np.pi) + np.log(terms + 1))


def sums_of_rows(z: Array, p: Precision) -> Disc:
    """Each term adds a rounding to the sum, and less than one by that of its shifted real part."""
    value, sizes = (reducing.logsumexp(x, -1, True) for x in (z, z.real))
    return log_of_sums(z, value, sizes, 2 * z.shape[-1] + step_roundings(z, z.shape[-1]), p)


def log_sum_gradient(z: Array, up: Array, p: Precision) -> Disc:
    """Bound upstream·conj(exp(z − out)), for sums along the last axis."""
    weights = (Disc.of(z, p) - sums_of_rows(z, p)).exp()
    return product(Disc.of(up, p), weights.conj())


def logsumexp(p: Precision, input: Array, dim: Any, keepdim: bool) -> Expected:
    """2v·|ref| + v·(2K + ln K + 2·max|Im z| + 43)·Σ|exp z|/|Σ exp z|, on any branch."""
    r = Reduction.over(input, dim, keepdim)
    return up_to_turns(sums_of_rows(r.rows(in_double(input)), p).rounded(1).map(r.as_output))


def logsumexp_gradient(
    p: Precision, upstream: Array, input: Array, dim: Any, keepdim: bool
) -> Gradients:
    """the running error of upstream·conj(exp(z − out))."""
    r = Reduction.over(input, dim, keepdim)
    found = log_sum_gradient(r.rows(in_double(input)), upstream.reshape(-1, 1), p)
    return {"input": found.rounded(largest_finite(upstream)).map(r.as_input)}


def running_sums(z: Array, p: Precision) -> Disc:
    value = extended(lambda z: running(logaddexp, z), z)
    steps, sizes = np.arange(1, z.shape[-1] + 1), np.logaddexp.accumulate(z.real, -1)
    # Each step rounds a logarithm, whose imaginary part it may move by a quarter turn.
    each = step_roundings(z, steps) + abs(finite_part(sizes)) + np.pi / 2 * steps
    return log_of_sums(z, value, sizes, steps * each, p)


def logcumsumexp(p: Precision, input: Array, dim: int) -> Expected:
    """K·v·(|ref| + 2·max|Im z| + 2K + 43)·Σ|exp z|/|Σ exp z|, on any branch of the logarithm."""
    found = running_sums(scanning.lines_of(in_double(input), dim), p).rounded(1)
    return up_to_turns(found.map(lambda x: scanning.put_back(x, dim, input.shape)))


def logcumsumexp_gradient(p: Precision, upstream: Array, input: Array, dim: int) -> Gradients:
    """the same rule for the logarithm of Σg·conj(exp(−out)), to which conj(z) is added."""
    z, g = (scanning.lines_of(in_double(x), dim) for x in (input, upstream))
    out, length = running_sums(z, p), z.shape[-1]
    logs = extended(lambda g: np.log(g) - out.value.conj(), g)

    def from_here(combine: Callable[[Array, Array], Array], x: Array) -> Array:
        return running(combine, x[..., ::-1])[..., ::-1]

    value = extended(lambda x, z: np.exp(from_here(logaddexp, x) + z.conj()), logs, z)
    size = np.exp(from_here(np.logaddexp, logs.real) + z.real)
    widest = (abs(finite_part(logs)) + abs(z)).max(-1, keepdims=True, initial=0)
    each = p.unit * (3 * LIBRARY + 3 * widest + 2 * np.pi * length)
    error = size * np.expm1(out.radius.max(-1, keepdims=True, initial=0) + (length + 2) * each)
    found = Disc.of(value, p).step(value, error, size > p.working.largest, 0)
    found = found.unknown((~np.isfinite(z) | ~np.isfinite(g)).any(-1, keepdims=True))
    whole = found.rounded(largest_finite(size))
    return {"input": whole.map(lambda x: scanning.put_back(x, dim, input.shape))}
