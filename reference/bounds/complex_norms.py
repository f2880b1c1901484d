"""The bounds of the norms of complex vectors, which are those of their moduli."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, Call, converted
from ..distances import vector_length
from ..normalization import read_vectors
from ..reducing import Reduction
from . import norms
from .complex_discs import HYPOT, QUOTIENT, Disc, product
from .complex_reductions import phase
from .complex_rules import moduli_of
from .expected import ANY_SPECIAL, NAN, Expected, Gradients, unjudged
from .precision import Precision
from .rules import expect_exact, finite_part, largest_finite


def norm_terms(args: Call) -> tuple[Array, dict[str, Any], Reduction]:
    z = converted("input", args["input"], args["dtype"], complex_too=True)
    real = moduli_of({**args, "input": z, "dtype": None})
    return z, real, Reduction.over(z, args["dim"], args["keepdim"])


def linalg_vector_norm(p: Precision, **args: Any) -> Expected:
    """the same for the moduli, each of which is within 4 ulp."""
    z, real, r = norm_terms(args)
    found, rows = norms.linalg_vector_norm(p, **real), r.rows(real["input"])
    if args["ord"] == 0:
        return found
    # A norm grows with each term, so the largest moduli give the largest norm.
    most = vector_length(rows + 2 * p.floor * (rows != 0), args["ord"])
    off = finite_part(r.as_output(most) - found.value) + HYPOT * p.unit * finite_part(found.value)
    # Beside an infinity, the other part's NaN may show.
    special = ANY_SPECIAL * (2 * rows > p.working.largest).any(1) | NAN * np.isnan(r.rows(z)).any(1)
    return replace(found, error=found.error + off, noise=None).allowing(
        r.as_output(np.asarray(special))
    )


def linalg_vector_norm_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """that of the moduli, times z/|z|. Near a tie for an extreme it is not judged."""
    (z, real, r), order = norm_terms(args), args["ord"]
    found = norms.linalg_vector_norm_gradient(p, upstream, **real)["input"]
    rows, power = r.rows(real["input"]), abs(order - 1) if np.isfinite(order) else 0
    roundings = HYPOT * (2 * power + 1) + QUOTIENT + 1
    error = found.error + roundings * p.unit * abs(finite_part(found.value)) + 2 * p.floor
    outside = ~(4 * rows < p.working.largest) | ((rows > 0) & (rows < p.working.normal))
    unknown = np.broadcast_to(outside.any(1, keepdims=True), rows.shape)
    if np.isinf(order):
        extreme = vector_length(rows, order)[:, None]
        near = abs(rows - extreme) <= 2 * HYPOT * p.unit * extreme
        unknown = unknown | (near & (near.sum(1, keepdims=True) > 1))
    special = ANY_SPECIAL * ((found.special > 0) | ~np.isfinite(found.value))
    whole = Expected(np.asarray(found.value * phase(z)), error, np.asarray(special), found.scale)
    return {"input": unjudged(whole, r.as_input(unknown))}


def as_disc(expected: Expected, p: Precision) -> Disc:
    out = Disc.of(expected.value, p).widened(expected.error, expected.special > 0)
    return out.unknown(~np.isfinite(expected.error))


def divisor(p: Precision, norm: Disc, eps: float) -> Disc:
    """Return max(norm, eps), which has no more error than the two together."""
    least = Disc.of(eps, p)
    return replace(norm, value=np.where(norm.value.real < eps, eps, norm.value)).widened(
        least.radius
    )


def norm_call(input: Array, order: float, dim: Any) -> dict[str, Any]:
    z, axes = read_vectors(input, dim)
    return {"input": z, "ord": order, "dim": axes or None, "keepdim": True, "dtype": None}


def normalize(precision: Precision, input: Array, p: float, dim: Any, eps: float) -> Expected:
    """the running error of z / max(n, eps), where n has the bound of linalg_vector_norm."""
    call = norm_call(input, p, dim)
    if not input.size:
        return expect_exact(call["input"], precision)
    norm = as_disc(linalg_vector_norm(precision, **call), precision)
    return (Disc.of(input, precision) / divisor(precision, norm, eps)).rounded()


def normalize_gradient(
    precision: Precision, upstream: Array, input: Array, p: float, dim: Any, eps: float
) -> Gradients:
    """the running error of g/n, plus the norm's gradient for an upstream −Re Σ conj(g)·z/n²."""
    call = norm_call(input, p, dim)
    if not input.size:
        return {"input": expect_exact(call["input"], precision)}
    z, g = Disc.of(input, precision), Disc.of(upstream, precision)
    norm = as_disc(linalg_vector_norm(precision, **call), precision)
    inverse = 1 / divisor(precision, norm, eps)
    pull = product(g.conj(), z, inverse, inverse).summed_to(norm.value.shape)
    sent = np.where(norm.value.real < eps, 0, -pull.value.real).astype(np.float64)
    through, slope = (
        as_disc(linalg_vector_norm_gradient(precision, x, **call)["input"], precision)
        for x in (sent, np.ones(sent.shape))
    )
    whole = product(g, inverse) + through.widened(pull.radius * slope.reach, pull.may_be_nonfinite)
    kink = abs(norm.value - eps) <= norm.radius + precision.unit * eps
    return {"input": whole.unknown(kink | ~np.isfinite(sent)).rounded(largest_finite(upstream))}
