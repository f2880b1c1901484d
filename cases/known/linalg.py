"""Models of the defects in solving, in determinants, and in functions of matrices."""

from dataclasses import replace
from math import comb, perm

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds import triangular
from ...reference.bounds.determinants import Determinant
from ...reference.bounds.matrix_balls import MatrixBall, Rounding, or_infinite
from ...reference.bounds.matrix_functions import corner, exponential_slope, norm, with_direction
from ...reference.bounds.solve import Solver
from ...reference.elimination import eliminate
from ...reference.linalg import hermitian_transpose, solution
from ...reference.matrix_functions import column_norm
from ...reference.triangular import cholesky_system, lower_factor, lu_system, triangular_system
from .modelling import anything_in, map_outputs, model, with_extra_error


@model("cholesky_solve cholesky_inverse")
def gradient_of_whole_factor(call: Pass) -> Outputs:
    """The gradient of the matrix is right, and is multiplied by both triangles of the factor."""
    name, upper = "input2" if "input2" in call.args else "input", call["upper"]
    r = Rounding.of(call.p, call[name])
    whole = hermitian_transpose(call[name]) if upper else call[name]
    if name == "input":
        x = triangular.inverse_from(lower_factor(name, call[name], upper), r)
        g = triangular.whole_inverse_gradient(x, call.upstream, whole)
    else:
        system = cholesky_system(call["input"], call[name], upper)
        of_a, _ = triangular.system_gradients(r, call.upstream, system)
        g = ((of_a + of_a.adjoint) @ MatrixBall.of(whole, r)).summed_to(whole.shape)
    return call.expect() | {name: (g.adjoint if upper else g).rounded()}


@model("cholesky_inverse")
def inverse_of_product(call: Pass) -> Outputs:
    """The whole factor is multiplied by its plain transpose, and that is inverted."""
    x = MatrixBall.of(call["input"], Rounding.of(call.p, call["input"]))
    x = x.transposed if call["upper"] else x
    product = x @ x.transposed
    inverse = Solver.of(product.value, call.p).inverted()
    inverse = replace(inverse, radius=inverse.radius + inverse.size @ product.radius @ inverse.size)
    if not call.backward:
        return {"out": inverse.rounded()}
    of_a = -inverse.adjoint @ MatrixBall.of(call.upstream, x.r) @ inverse.adjoint
    g = (of_a + of_a.transposed) @ x.map(np.conj)
    return {"input": (g.transposed if call["upper"] else g).rounded()}


@model("linalg_solve_triangular")
def mask_two_diagonals_too_high(call: Pass) -> Outputs:
    of_t, _ = triangular.gradients(call.p, call.upstream, triangular_system(**call.args))
    return call.expect() | {"input": of_t.map(lambda part: np.tril(part, 1)).rounded()}


@model("linalg_lu_solve")
def divided_from_the_left(call: Pass) -> Outputs:
    """The gradient of LU for the adjoint, with its two solves on the wrong side."""
    r = Rounding.of(call.p, call["LU"])
    factors = lu_system(**{**call.args, "adjoint": False}).factors
    order, lower, upper = (MatrixBall.of(f.conj(), r) for f in factors)
    x = triangular.solution(lu_system(**{**call.args, "LU": call["LU"].conj()}), r)
    of_l = lower.solve(-order.transposed @ x @ MatrixBall.of(call.upstream, r).adjoint @ order)
    of_u = upper.solve(lower.transposed @ of_l)
    of_lu = of_l.triangle(upper=False, diagonal=0) + of_u.triangle(upper=True)
    return call.expect() | {"LU": of_lu.summed_to(call["LU"].shape).rounded()}


@model("linalg_lu_solve linalg_matrix_power")
def not_conjugated(call: Pass) -> Outputs:
    name = "LU" if "LU" in call.args else "input"
    return map_outputs(call.expect(**{name: call[name].conj()}), lambda x: replace(x, chosen=None))


@model("linalg_lu_factor linalg_det linalg_slogdet")
def subnormal_pivot_inverted(call: Pass) -> Outputs:
    """The factors of a matrix with a subnormal pivot may be anything. Other results are NaN."""
    right = call.expect()
    if "pivot" not in call.args or call.backward:
        return right
    pivots = abs(eliminate(call["A"])[0].diagonal(0, -2, -1))
    affected = np.asarray(((pivots > 0) & (pivots < 2 * call.p.output.normal)).any(-1))
    if not affected.any():
        return right
    return right | {"out": anything_in(right["out"], affected[..., None, None])}


@model("linalg_det")
def determinant_times_inverse(call: Pass) -> Outputs:
    """The two factors come from different eliminations, so their errors do not cancel."""
    det, right = Determinant.of(call["A"], call.p), call.expect()["A"]
    g = call.upstream * det.expected().value.conj()
    inverse, relative = det.solver.inverted().adjoint, det.relative[..., None, None]
    error = abs(g)[..., None, None] * (relative * inverse.size + inverse.radius)
    return {"A": with_extra_error(right, or_infinite(error))}


@model("linalg_slogdet")
def sign_is_constant(call: Pass) -> Outputs:
    of_sign, of_logarithm = call.upstream
    return call.expect(upstream=(np.zeros_like(of_sign), of_logarithm))


def exponent_of(call: Pass) -> Array:
    """Return the matrix whose exponential holds the result of the pass."""
    a = call["input"]
    return with_direction(hermitian_transpose(a), call.upstream) if call.backward else a


@model("linalg_matrix_exp")
def upstream_not_scaled(call: Pass) -> Outputs:
    r = Rounding.of(call.p, call["input"])
    return {"input": exponential_slope(call["input"], call.upstream, r).rounded()}


@model("linalg_matrix_exp")
def wrong_fifth_term(call: Pass) -> Outputs:
    """The term of degree 5 is off by 8.1·10⁻⁴ of the power, and later ones add less than half."""
    m = exponent_of(call)
    low, high = (3.3e-4, 0.05) if call.p.output.digits > 24 else (0.05, 0.59)
    chosen = (low < column_norm(m)) & (column_norm(m) < high)
    error = 1.2e-3 * chosen * norm(m) ** 5
    return map_outputs(call.expect(), lambda right: with_extra_error(right, error))


@model("linalg_matrix_exp")
def one_squaring_too_few(call: Pass) -> Outputs:
    degree, limit = (13, 5.371920351148152) if call.p.output.digits > 24 else (7, 3.92572478313866)
    halvings = np.floor(np.log2(np.maximum(column_norm(call["input"]) / limit, 1)))
    b = exponent_of(call) / 2**halvings
    weights = [comb(degree, k) / perm(2 * degree, k) for k in range(degree + 1)]
    above, below = (
        np.sum([c * np.linalg.matrix_power(side * b, k) for k, c in enumerate(weights)], 0)
        for side in (1, -1)
    )
    x = solution(below, above)
    for done in range(int(np.nan_to_num(halvings, posinf=0).max(initial=0))):
        x = np.where(done < halvings, x @ x, x)
    # Both polynomials cancel by up to e to the power of the norm, which is now twice the limit.
    loss = np.exp(np.maximum(column_norm(call["input"]) / 2**halvings - limit, 0))
    value = corner(x) if call.backward else x
    return map_outputs(
        call.expect(), lambda right: replace(right, value=value, error=right.error * loss)
    )
