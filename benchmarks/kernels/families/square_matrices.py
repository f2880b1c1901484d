"""Substitution, factorisations and functions of matrices, by other methods than the reference's."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from opdiff import reference
from opdiff.adapters.native import COMPLEX, WIDE_FLOATS
from opdiff.reference import triangular
from opdiff.reference.elimination import row_order

from ..kernel import Array, Gradients, Kernel
from .linalg import eliminate, substitute, summed_to

Divide = Callable[[Array, Array], Array]


def adjoint(x: Array) -> Array:
    return np.asarray(x.mT.conj())


def eye_like(a: Array) -> Array:
    return np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape).copy()


def kernel(
    name: str, fn: Callable[..., Any], vjp: Callable[..., Gradients] | None = None
) -> Kernel:
    return Kernel(name, name.partition("/")[0], fn, vjp=vjp, dtypes=(*WIDE_FLOATS, *COMPLEX))


def divide(t: Array, b: Array) -> Array:
    """Solve with a triangle or a permutation, by columns and in the data's own type."""
    b = np.broadcast_to(b, np.broadcast_shapes(t.shape[:-2], b.shape[:-2]) + b.shape[-2:])
    if not np.tril(t, -1).any():
        return substitute(t, b)
    if not np.triu(t, 1).any():
        return substitute(t[..., ::-1, ::-1], b[..., ::-1, :])[..., ::-1, :]
    return np.take_along_axis(b, np.broadcast_to(t.real.argmax(-2)[..., None], b.shape), -2)


def times_inverse(t: Array, b: Array) -> Array:
    return np.asarray(divide(t, eye_like(t)) @ b)


def solved(call: triangular.Factored, dtype: Any, by: Divide = divide) -> Array:
    if not call.left:
        return solved(call.transposed, dtype, by).mT
    return reduce(lambda x, f: by(f.astype(dtype), x), call.factors, call.b.astype(dtype))


def triangular_solver(by: Divide = divide, honours_unit: bool = True) -> Callable[..., Array]:
    def solve(
        input: Array, B: Array, upper: bool, left: bool = True, unitriangular: bool = False
    ) -> Array:
        unit = unitriangular and honours_unit
        return solved(triangular.triangular_system(input, B, upper, left, unit), B.dtype, by)

    return solve


def triangular_vjp(
    upstream: Array,
    input: Array,
    B: Array,
    upper: bool,
    left: bool = True,
    unitriangular: bool = False,
) -> Gradients:
    x = triangular_solver()(input, B, upper, left, unitriangular)
    y = triangular_solver()(adjoint(input), upstream, not upper, left, unitriangular)
    whole = -y @ adjoint(x) if left else -adjoint(x) @ y
    part = np.triu(whole, unitriangular) if upper else np.tril(whole, -unitriangular)
    return {"input": summed_to(part, input.shape), "B": summed_to(y, B.shape)}


def cholesky_solve(input: Array, input2: Array, upper: bool = False) -> Array:
    return solved(triangular.cholesky_system(input, input2, upper), input.dtype)


def cholesky_inverse(input: Array, upper: bool = False) -> Array:
    reference.linalg.square("input", input)
    return cholesky_solve(eye_like(input), input, upper)


def inverse_of_product(input: Array, upper: bool = False) -> Array:
    lower = triangular.lower_factor("input", input, upper).astype(input.dtype)
    return inverse(lower @ adjoint(lower))


def lu_solver(order: Callable[[Array], Array] = np.asarray) -> Callable[..., Array]:
    def solve(
        LU: Array, pivots: Array, B: Array, left: bool = True, adjoint: bool = False
    ) -> Array:
        return solved(triangular.lu_system(LU, order(pivots), B, left, adjoint), B.dtype)

    return solve


def inverse(A: Array) -> Array:
    """Solve by rows, which leaves X·A − I small, and not A·X − I."""
    reference.linalg.square("A", A)
    return eliminate(A.mT, eye_like(A)).mT


def inverse_vjp(upstream: Array, A: Array, move: Callable[..., Array] = adjoint) -> Gradients:
    return {"A": -move(inverse(A)) @ upstream @ move(inverse(A))}


def cholesky(input: Array, upper: bool = False, jitter: float = 0, clears: bool = True) -> Array:
    """Take each column off the rest of the matrix as soon as it is known."""
    reference.linalg.square("input", input)
    a = input + jitter * eye_like(input)
    for k in range(a.shape[-1]):
        if not (a[..., k, k].real > 0).all():
            raise ValueError("the matrix is not positive definite")
        a[..., k, k] = root = np.sqrt(a[..., k, k].real)
        a[..., k + 1 :, k] /= root[..., None]
        a[..., k + 1 :, k + 1 :] -= a[..., k + 1 :, k, None] * a[..., None, k + 1 :, k].conj()
    lower = np.tril(a) if clears else a
    return adjoint(lower) if upper else lower


def cholesky_with(**fault: Any) -> Callable[..., Array]:
    return lambda input, upper=False: cholesky(input, upper, **fault)


def cholesky_vjp(
    upstream: Array, input: Array, upper: bool = False, half: float = 0.5
) -> Gradients:
    """Return a gradient that is not Hermitian, and is right along every Hermitian direction."""
    lower = cholesky(input)
    inner = np.tril(adjoint(lower) @ (adjoint(upstream) if upper else upstream))
    inner = inner - (1 - half) * inner * eye_like(inner)
    return {"input": adjoint(divide(adjoint(lower), adjoint(divide(adjoint(lower), inner))))}


def factorised(
    a: Array, pivot: bool = True, key: Callable[..., Array] = abs
) -> tuple[Array, Array]:
    """Eliminate with the last of the candidates that have the largest `key`."""
    reference.linalg.matrices("A", a)
    lu, m = a.copy(), a.shape[-2]
    swaps = np.zeros((*a.shape[:-2], min(a.shape[-2:])), np.int32)
    for k in range(swaps.shape[-1]):
        swaps[..., k] = m - 1 - key(lu[..., k:, k])[..., ::-1].argmax(-1) if pivot else k
        row = np.take_along_axis(lu, swaps[..., k, None, None], -2)
        np.put_along_axis(lu, swaps[..., k, None, None], lu[..., k : k + 1, :].copy(), -2)
        lu[..., k : k + 1, :] = row
        divisor = np.where(row[..., k] == 0, 1, row[..., k])
        # In extended precision, so that a subnormal complex pivot has a reciprocal.
        lu[..., k + 1 :, k] /= divisor.astype(np.result_type(divisor, np.longdouble))
        lu[..., k + 1 :, k + 1 :] -= lu[..., k + 1 :, k, None] * row[..., k + 1 :]
    return lu, swaps + 1


def lu_factor(A: Array, pivot: bool = True) -> tuple[Array, Array]:
    return factorised(A, pivot)


def pivots_as_order(A: Array, pivot: bool = True) -> tuple[Array, Array]:
    lu, swaps = factorised(A, pivot)
    return lu, row_order(swaps - 1, A.shape[-2])[..., : swaps.shape[-1]].astype(np.int32) + 1


def pivots_of(A: Array, signed: bool = True) -> Array:
    reference.linalg.square("A", A)
    lu, swaps = factorised(A.mT)
    diagonal = lu.diagonal(0, -2, -1)
    return np.where(signed & (swaps != np.arange(A.shape[-1]) + 1), -diagonal, diagonal)


def det(A: Array) -> Array:
    return np.asarray(pivots_of(A).prod(-1))


def det_vjp(upstream: Array, A: Array) -> Gradients:
    """Take the cofactors from the singular value decomposition, in the data's own type."""
    u, s, vh = np.linalg.svd(np.nan_to_num(A, posinf=0, neginf=0))
    others = np.where(np.eye(s.shape[-1]), 1, s[..., None, :]).prod(-1)
    factor = upstream * np.sign(det(u) * det(vh)).conj()
    return {"A": factor[..., None, None] * (u * others[..., None, :]) @ vh}


def zero_if_singular(upstream: Array, A: Array) -> Gradients:
    return det_vjp(np.where(det(A) == 0, 0, upstream), A)


def slogdet(A: Array) -> tuple[Array, Array]:
    pivots = pivots_of(A)
    return np.asarray(np.sign(pivots).prod(-1)), np.asarray(np.log(abs(pivots)).sum(-1))


def log_of_det(A: Array) -> tuple[Array, Array]:
    return slogdet(A)[0], np.asarray(np.log(abs(det(A))))


def power(input: Array, n: int, bits: int = 63) -> Array:
    """Multiply by one factor at a time. The exponent is kept in so many bits."""
    reference.linalg.square("input", input)
    factors = [inverse(input) if n < 0 else input] * (abs(n) % 2**bits)
    return np.array(reduce(np.matmul, factors)) if factors else eye_like(input)


def exponential(input: Array, terms: int = 30, largest: float = 2) -> Array:
    """Scale to a norm of at most `largest`, sum the series from its start, and square."""
    reference.linalg.square("input", input)
    norm = abs(input).sum(-1, keepdims=True).max(-2, keepdims=True, initial=0)
    halvings = np.clip(np.nan_to_num(np.ceil(np.log2(norm / largest))), 0, 64)
    x = term = eye_like(input)
    for k in range(1, terms):
        term = term @ (input / 2**halvings) / k
        x = x + term
    for done in range(int(halvings.max(initial=0))):
        x = np.where(done < halvings, x @ x, x)
    return x


def exponential_vjp(upstream: Array, input: Array, scales: bool = True) -> Gradients:
    size, n = abs(upstream).sum((-2, -1), keepdims=True), input.shape[-1]
    size = np.where(scales & (size > 1), size, 1)
    block = np.block([[adjoint(input), upstream / size], [np.zeros_like(input), adjoint(input)]])
    return {"input": exponential(block)[..., :n, n:] * size}


TRIANGULAR = kernel("linalg_solve_triangular/by-columns", triangular_solver(), triangular_vjp)
CHOLESKY_SOLVE = kernel("cholesky_solve/by-columns", cholesky_solve)
CHOLESKY_INVERSE = kernel("cholesky_inverse/two-solves", cholesky_inverse)
LU_SOLVE = kernel("linalg_lu_solve/by-columns", lu_solver())
INVERSE = kernel("linalg_inv/by-rows", inverse, inverse_vjp)
CHOLESKY = kernel("linalg_cholesky/outer-products", cholesky_with(), cholesky_vjp)
LU = kernel("linalg_lu_factor/last-of-ties", lu_factor)
DET = kernel("linalg_det/transposed", det, det_vjp)
SLOGDET = kernel("linalg_slogdet/transposed", slogdet)
POWER = kernel("linalg_matrix_power/one-at-a-time", lambda input, n: power(input, n))
EXP = kernel("linalg_matrix_exp/series", lambda input: exponential(input), exponential_vjp)

CORRECT = [TRIANGULAR, CHOLESKY_SOLVE, CHOLESKY_INVERSE, LU_SOLVE, INVERSE, CHOLESKY]
CORRECT += [LU, DET, SLOGDET, POWER, EXP]
FAULTY = [
    TRIANGULAR.with_fault("times-the-inverse", "precision", fn=triangular_solver(times_inverse)),
    TRIANGULAR.with_fault("diagonal-read", "mode", fn=triangular_solver(honours_unit=False)),
    CHOLESKY_SOLVE.with_fault(
        "upper-not-conjugated",
        "mode",
        fn=lambda input, input2, upper=False: cholesky_solve(input, input2.mT if upper else input2),
    ),
    CHOLESKY_INVERSE.with_fault("product-inverted", "precision", fn=inverse_of_product),
    LU_SOLVE.with_fault("pivots-reversed", "contract", fn=lu_solver(partial(np.flip, axis=-1))),
    INVERSE.with_fault(
        "no-pivoting", "precision", fn=lambda A: eliminate(A, eye_like(A), np.zeros_like)
    ),
    INVERSE.with_fault(
        "gradient-not-conjugated", "gradient", vjp=partial(inverse_vjp, move=np.matrix_transpose)
    ),
    CHOLESKY.with_fault("jitter", "precision", fn=cholesky_with(jitter=1e-10)),
    CHOLESKY.with_fault("triangle-not-cleared", "contract", fn=cholesky_with(clears=False)),
    CHOLESKY.with_fault("diagonal-not-halved", "gradient", vjp=partial(cholesky_vjp, half=1)),
    LU.with_fault(
        "pivot-without-abs", "precision", fn=lambda A, pivot=True: factorised(A, pivot, np.real)
    ),
    LU.with_fault("pivots-as-permutation", "contract", fn=pivots_as_order),
    DET.with_fault("swaps-ignored", "mode", fn=lambda A: np.asarray(pivots_of(A, False).prod(-1))),
    DET.with_fault("gradient-zero-if-singular", "gradient", vjp=zero_if_singular),
    SLOGDET.with_fault("log-of-det", "precision", fn=log_of_det),
    POWER.with_fault("exponent-in-four-bits", "size", fn=lambda input, n: power(input, n, 4)),
    EXP.with_fault("series-too-short", "precision", fn=lambda input: exponential(input, 14)),
    EXP.with_fault("not-scaled", "precision", fn=lambda input: exponential(input, 30, np.inf)),
    EXP.with_fault("upstream-not-scaled", "gradient", vjp=partial(exponential_vjp, scales=False)),
]
