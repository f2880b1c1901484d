"""The bounds of a condition number: a ratio of singular values, or a product of two norms."""

from dataclasses import replace

import numpy as np

from .. import matrix_norms as reference
from ..arguments import Array
from ..matrix_norms import Order, is_least, read_cond
from .expected import Expected, Gradients
from .matrix_balls import MatrixBall, Rounding, within
from .matrix_norms import MatrixNorms
from .precision import Precision
from .rules import finite_part
from .solve import NEARLY_SINGULAR, Solver
from .spectrum import Seen, Spectrum, range_error
from .svd import values_gradient


def both_sides(solver: Solver, order: Order) -> tuple[MatrixNorms, MatrixNorms]:
    """Return the norms of a square matrix and of its inverse, which has a solver's error."""
    p, a, inverse = solver.r.p, solver.a, solver.inverted()
    exact = MatrixNorms(p, a, order, np.zeros(a.shape))
    return exact, MatrixNorms(p, inverse.value, order, inverse.radius)


def ratio_error(spectrum: Spectrum, value: Array, order: Order) -> tuple[Array, Array]:
    """Return the error of a ratio of singular values, and the least that σ₁/σₖ can come out as."""
    high, low, moved = spectrum.largest, spectrum.s[..., -1:], spectrum.absolute
    divisor = low if order == 2 else high
    error = np.where(divisor > 2 * moved, moved * (1 + value) / (divisor - moved), np.nan)
    return error, (high - moved) / (low + moved)


def product_error(spectrum: Spectrum, a: Array, order: Order) -> tuple[Array, Array]:
    """Return the same for ‖A‖·‖A⁻¹‖."""
    p, n, high = spectrum.p, a.shape[-1], spectrum.largest
    solver = Solver.of(a, p)
    first, second = (side.norm for side in both_sides(solver, order))
    product = first * second
    known = np.isfinite(product.value + second.radius) & ~product.may_have_overflowed
    # A kernel inverts a matrix near A, and no norm is below the largest singular value over √n.
    low = spectrum.s[..., -1:] + spectrum.absolute + n * solver.change
    # The squares in a norm may underflow, and then anything up to the right value may come out.
    in_range = range_error(p, 1, high**2, 1 / high**2) < p.unit
    return np.where(known, product.radius, np.nan), np.where(in_range, high / low / (2 * n), 0)


def linalg_cond(precision: Precision, A: Array, p: Order | None) -> Expected:
    """The errors of the two norms. The inverse has the bound of linalg_solve, and a singular value
    is within ε·σ₁. Of a matrix that is singular within rounding, the result need only be large.
    """
    (a, order), value = read_cond(A, p), reference.linalg_cond(A, p)
    if a.size == 0:
        return within(value, np.zeros(value.shape))
    spectrum, is_ratio = Spectrum.of(precision, a), order in (2, -2)
    rule, given = (ratio_error, value[..., None, None]) if is_ratio else (product_error, a)
    error, least = (x[..., 0, 0] for x in rule(spectrum, given, order))
    found = spectrum.may_raise(within(value, error + 4 * precision.unit * value + precision.floor))
    unknown = np.isinf(found.error)
    if unknown.any() and not is_ratio:
        found = replace(found, may_raise=NEARLY_SINGULAR)

    def not_too_small(seen: Seen) -> Expected:
        small = unknown & (seen["out"] < least)
        error = np.where(small, finite_part(value - least), found.error)
        return replace(found, value=np.where(small, value, found.value), error=error)

    return replace(found, chosen=None if is_least(order) else not_too_small)


def ratio_gradient(p: Precision, g: Array, a: Array, order: Order) -> Expected:
    spectrum = Spectrum.of(p, a)
    place = np.arange(k := spectrum.s.shape[-1])
    above, below = (0, k - 1) if order == 2 else (k - 1, 0)
    x, y = spectrum.s[..., above, None], spectrum.s[..., below, None]
    found = values_gradient(p, a, g / y * ((place == above) - x / y * (place == below)))
    # The weights of the two singular values have the errors of x and y.
    moved = np.where(y > 8 * spectrum.absolute, spectrum.absolute / y, np.nan)
    error = 4 * moved * abs(g) / y * (1 + x / y) + range_error(p, k, abs(g), x, 1 / y, 1 / y)
    return within(found.value, found.error + error)


def product_gradient(p: Precision, g: Array, a: Array, order: Order) -> Expected:
    rounding, (first, second) = Rounding.of(p, a), both_sides(Solver.of(a, p), order)

    def through(side: MatrixNorms, other: MatrixNorms) -> MatrixBall:
        """Return the gradient of one side, with the other one's norm held fixed."""
        weight = MatrixBall(other.norm.value, other.norm.radius, rounding)
        slope = MatrixBall(*side.gradient(np.ones(g.shape)), rounding)
        return MatrixBall.of(g, rounding) * weight * slope

    inverse = MatrixBall(second.a, second.off, rounding).adjoint
    return (through(first, second) - inverse @ through(second, first) @ inverse).rounded()


def linalg_cond_gradient(
    precision: Precision, upstream: Array, A: Array, p: Order | None
) -> Gradients:
    """The product rule on the gradients of the two norms, with the errors of all its factors. A
    matrix near a lower rank, or near a tie for an extreme, is not judged.
    """
    a, order = read_cond(A, p)
    if a.size == 0:
        return {"A": within(np.zeros_like(a), np.zeros(a.shape))}
    rule = ratio_gradient if order in (2, -2) else product_gradient
    return {"A": rule(precision, upstream[..., None, None], a, order)}
