"""What a power or the exponential of a matrix may be. Both are judged in the 2-norm, ‖·‖.

A product of two matrices of side N adds an error of at most N·(N + 1)·v·‖X‖·‖Y‖, and magnifies
the error of each factor by the norm of the other.
"""

from dataclasses import replace

import numpy as np

from ..arguments import Array
from ..linalg import hermitian_transpose, matrices
from ..matrix_functions import column_norm, squarings
from ..spectra import linalg_svdvals
from .expected import Expected, Gradients
from .matrix_balls import MatrixBall, Rounding, following_nan, largest, within
from .precision import Precision
from .rules import expect_exact
from .solve import NOT_FINITE, Solver

LARGEST_PADE, LARGEST_TAYLOR = 5.4, 3.2
"""The largest norms that the usual approximants take: Padé's of degree 13, and 18 terms."""
COEFFICIENTS = 16
"""The roundings of an approximant's coefficients and sums, and its distance from the series."""


def norm(x: Array) -> Array:
    """Return ‖x‖ for each matrix, shaped to broadcast with them, or NaN if it is not finite."""
    return largest(linalg_svdvals(x)[..., None])


def with_direction(x: Array, g: Array) -> Array:
    """Return [[x, g], [0, x]]. A function of it has its derivative along g in the place of g."""
    return np.block([[x, g], [np.zeros_like(x), x]])


def corner(x: Array) -> Array:
    side = x.shape[-1] // 2
    return x[..., :side, side:]


def power(x: MatrixBall, n: int, g: MatrixBall | None = None) -> MatrixBall:
    """Return xⁿ for n ≥ 1 with the products grouped in any way, or its derivative along g.

    The derivative is a sum of n products, each with g in the place of one factor.
    """
    r, side, radius = x.r, x.value.shape[-1], norm(x.radius)
    step = (side + 2) * r.unit + r.p.tf32_loss
    most = norm(x.value) + radius
    inherited = np.where(most > 0, radius / most, 0)
    if g is None:
        value, size = (np.linalg.matrix_power(each, n) for each in (x.value, x.size))
        whole, weight = most**n, np.ones(())
    else:
        pairs = (x.value, g.value), (x.size, g.size)
        value, size = (corner(np.linalg.matrix_power(with_direction(*pair), n)) for pair in pairs)
        whole = n * most ** (n - 1) * norm(g.value + 0 * g.radius)
        weight = n * np.maximum(norm(g.size), 1)
    in_norm = np.expm1(n * (side * step + inherited)) * whole
    by_element = np.where(largest(x.radius) == 0, np.expm1(n * step) * size, np.nan)
    reach = side * weight * np.maximum(most, 1) ** n
    error = np.fmin(in_norm, by_element) + n * (side + 2) * r.floor * reach
    return MatrixBall(value, r.in_range(reach, error), r)


def linalg_matrix_power(p: Precision, input: Array, n: int) -> Expected:
    """For a side of N, the smaller of n·(N + 2)·v·|A|ⁿ and n·N·(N + 2)·v·‖A‖ⁿ. A negative power
    starts from the inverse, with its error. The powers 0 and 1 are exact.
    """
    a, n = matrices("input", input), int(n)
    if n in (0, 1):
        return expect_exact(np.array(np.linalg.matrix_power(a, n)), p)
    if n > 0:
        return following_nan(lambda x: power(MatrixBall.of(x, Rounding.of(p, x)), n).rounded(), a)
    solver = Solver.of(a, p)
    found = following_nan(lambda x: power(solver.for_matrix(x).inverted(), -n).rounded(), a)
    return replace(found, may_raise=solver.may_raise)


def linalg_matrix_power_gradient(p: Precision, upstream: Array, input: Array, n: int) -> Gradients:
    """The same bound, for the sum of the n products (Aᴴ)ᵏ·G·(Aᴴ)ⁿ⁻¹⁻ᵏ. A negative power passes that
    on through the gradient of the inverse.
    """
    a, n = matrices("input", input), int(n)
    if n == 0:
        return {"input": within(np.zeros_like(a), 0 * abs(upstream))}
    x = (Solver.of(a, p).inverted() if n < 0 else MatrixBall.of(a, Rounding.of(p, a))).adjoint
    g = power(x, abs(n), MatrixBall.of(upstream, x.r))
    return {"input": (-x @ g @ x if n < 0 else g).entangled().rounded()}


def exponential(a: Array, r: Rounding) -> MatrixBall:
    """Follow the error through the squarings, from any scale at which a kernel may start.

    At the norm b, term k of a series has k products, which makes b·eᵇ over all terms. A rational
    approximant cancels as much relative to its result, and its solve costs three more products.
    """
    side, known = a.shape[-1], column_norm(a) * r.unit < 1
    a = np.where(known, a, 0)
    spread, step = norm(abs(a)), (side + 2) * r.unit + r.p.tf32_loss
    # A kernel may choose its scale by the norm of the rows, or by that of the columns.
    least = np.minimum(column_norm(a), column_norm(a.mT))
    error = top = reach = last = squares = np.zeros(least.shape)
    for h, x in squarings(a):
        squared = error * (2 * top + error) + step * squares + side**2 * r.floor
        top, b = norm(x), h * spread
        squares = (abs(x) ** 2).sum((-2, -1), keepdims=True)
        terms = np.maximum(np.exp(b) * top, np.exp(np.minimum(b, LARGEST_TAYLOR)))
        fresh = (step * (b + 3) + COEFFICIENTS * r.unit) * terms
        fresh = np.where(h * least <= LARGEST_PADE, fresh, 0)
        error = np.where(h > last, np.maximum(squared, fresh), error)
        last, reach = h, np.maximum(reach, side * (top + error))
    error = r.in_range(reach, np.where(known, error, np.nan))
    return MatrixBall(x, np.broadcast_to(error, x.shape), r)


def linalg_matrix_exp(p: Precision, input: Array) -> Expected:
    """The running error in norm of scaling and squaring. For a side of N, the approximant at a norm
    b of up to 5.4 is within ((N + 2)·(b + 3) + 16)·v·eᵇ of its result, and each squaring about
    doubles that.
    """
    a = matrices("input", input)
    found = following_nan(lambda x: exponential(x, Rounding.of(p, x)).rounded(), a)
    return replace(found, may_raise=None if np.isfinite(a).all() else NOT_FINITE)


def exponential_slope(a: Array, g: Array, r: Rounding) -> MatrixBall:
    return exponential(with_direction(hermitian_transpose(a), g), r).map(corner)


def linalg_matrix_exp_gradient(p: Precision, upstream: Array, input: Array) -> Gradients:
    """The corner of the exponential of [[Aᴴ, G], [0, Aᴴ]], with the same bound. The gradient is
    linear in G, so G is scaled to a norm of 1 first: its size must not cost digits.
    """
    a = matrices("input", input)
    r, size = Rounding.of(p, a), column_norm(upstream)
    slope = exponential_slope(a, upstream / np.where(size > 0, size, 1), r)
    # On its way back through the squarings, a gradient is halved and may underflow.
    lost = a.shape[-1] * r.floor / r.unit * slope.radius * np.maximum(column_norm(a), 1)
    reach = a.shape[-1] * size * np.maximum(largest(slope.radius) / r.unit, 1)
    return {"input": within(slope.value * size, r.in_range(reach, slope.radius * size + lost))}
