"""The bounds of linalg_vector_norm."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, dtype_of
from ..distances import read_norm, vector_length
from .ball_rules import rounded_too, stored, unknown, widened
from .balls import Ball
from .choosing import zero_gradient
from .distances import centred, gradient_terms, times_up_to
from .expected import NAN, Expected, Gradients
from .normalization import norm_of, shares
from .precision import Precision
from .reduction import as_gradient
from .rules import largest_finite
from .whole_numbers import exact_if_whole


def norms_of_rows(rows: Array, order: float, p: Precision) -> Ball:
    true = vector_length(rows, order)[:, None]
    return centred(norm_of(Ball.of(rows, p), order, (1,)), true)


def linalg_vector_norm(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of (Σ|x|^ord)^(1/ord). A count or an extreme is exact."""
    r, rows, order = read_norm(**args)
    expected = norms_of_rows(rows, order, p).rounded()
    if order == 0:
        expected = exact_if_whole(
            expected, p, ~Ball.of(rows, p).may_be_zero().any(1, keepdims=True)
        )
    return expected.map(r.as_output)


def linalg_vector_norm_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """2u·|ref| + the running error of upstream·sign(x)·(|x| / out)^(ord − 1). At a kink, anything
    between the one-sided derivatives. Terms that tie for an extreme may share in any way.
    """
    r, rows, order = read_norm(**args)
    x, norm = Ball.of(rows, p), norms_of_rows(rows, order, p)
    up = Ball.of(upstream.reshape(-1, 1), p)
    tied = (abs(rows) == norm.value) & np.isinf(order)
    ties = tied.sum(1, keepdims=True)
    if order == 0:
        ball = zero_gradient(up.map(lambda part: np.broadcast_to(part, rows.shape)))
    elif np.isinf(order):
        even = up * Ball.of(np.sign(rows) * tied, p) / np.maximum(ties, 1)
        ball = times_up_to(up, 1).where(rows == 0, even).where(tied, zero_gradient(up))
        # Even of an infinity, a share may be zero.
        ball = unknown(ball, (ties > 1) & tied & ~np.isfinite(up.value))
    else:
        ball = gradient_terms(up, x, stored(norm), order)
    if args["dtype"] is not None and dtype_of("dtype", args["dtype"]) != args["input"].dtype:
        # The gradient is rounded once more, into the input's type.
        ball = rounded_too(ball, ball.size)
    undefined = ~np.isfinite(norm.value) | norm.may_have_overflowed
    undefined |= (norm.value == 0) & (order < 0)
    # These two slopes do not depend on the norm, but the general formula passes through it.
    ball = widened(ball, 0, undefined) if order in (0, 1) else unknown(ball, undefined)
    expected = unknown(ball, np.isnan(rows)).rounded(largest_finite(upstream))
    # As for abs itself, the sign of an infinity may be computed as x/|x|.
    expected = expected.allowing(NAN * np.isinf(rows))
    even_shares = as_gradient(expected, r)["input"]
    shared = tied & (ties > 1) & (rows != 0) & ~undefined & np.isfinite(up.value)

    def chosen(seen: Mapping[str, Array]) -> Expected:
        got, pull = {"input": r.rows(seen["input"])}, -up.value * np.sign(rows)
        return shares(expected, np.zeros(rows.shape), pull, shared, (1,), got).map(r.as_input)

    return {"input": replace(even_shares, chosen=chosen if shared.any() else None)}
