"""Solvers with other methods than the reference's, and a decomposition with other signs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Gradients, Kernel

Factors = tuple[Array, Array, Array]


def substitute(upper: Array, y: Array) -> Array:
    if (upper.diagonal(0, -2, -1) == 0).any():
        raise ValueError("the matrix is singular")
    x = y.copy()
    for k in reversed(range(x.shape[-2])):
        x[..., k, :] /= upper[..., k, k, None]
        x[..., :k, :] -= upper[..., :k, k, None] * x[..., None, k, :]
    return x


def eliminate(a: Array, b: Array, key: Callable[[Array], Array] = abs) -> Array:
    """Gaussian elimination on [a | b]. The pivot is the candidate with the largest `key`."""
    n, rows = a.shape[-1], np.concatenate([a, b], -1)
    for k in range(n - 1):
        pivot = k + key(rows[..., k:, k]).argmax(-1)[..., None, None]
        chosen = np.take_along_axis(rows, pivot, -2)
        np.put_along_axis(rows, pivot, rows[..., k : k + 1, :].copy(), -2)
        rows[..., k : k + 1, :] = chosen
        divisor = np.where(chosen[..., k] == 0, 1, chosen[..., k])
        rows[..., k + 1 :, k:] -= (rows[..., k + 1 :, k] / divisor)[..., None] * chosen[..., k:]
    return substitute(rows[..., :n], rows[..., n:])


def by_qr(a: Array, b: Array) -> Array:
    if (a == 0).all(-2).any():
        raise ValueError("the matrix is singular")
    q, r = np.linalg.qr(a)
    return substitute(r, q.mT.conj() @ b)


def by_inverse(a: Array, b: Array) -> Array:
    identity = np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape)
    return np.asarray(eliminate(a, identity) @ b)


def narrowed(x: Array) -> Array:
    return x.astype(np.complex64 if x.dtype.kind == "c" else np.float32)


def summed_to(x: Array, shape: tuple[int, ...]) -> Array:
    x = x.sum(tuple(range(x.ndim - len(shape))))
    return np.asarray(x.sum(tuple(i for i, n in enumerate(shape) if n == 1), keepdims=True))


@dataclass(frozen=True)
class Solver:
    method: Callable[[Array, Array], Array] = eliminate
    transposes_in_backward: bool = True

    def broadcast(self, a: Array, b: Array) -> Array:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return self.method(*(np.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b)))

    def solve(self, A: Array, B: Array, left: bool = True) -> Array:
        reference.linalg.read_system(A, B, left)
        if B.ndim == 1 or B.shape == A.shape[:-1]:
            return self.broadcast(A, B[..., None])[..., 0]
        return self.broadcast(A, B) if left else self.broadcast(A.mT, B.mT).mT

    def vjp(self, upstream: Array, A: Array, B: Array, left: bool = True) -> Gradients:
        x = self.solve(A, B, left).conj()
        matrix = A.mT.conj() if self.transposes_in_backward else A
        if B.ndim == 1 or B.shape == A.shape[:-1]:
            y = self.broadcast(matrix, upstream[..., None])[..., 0]
            of_a = -y[..., None] * x[..., None, :]
        elif left:
            y = self.broadcast(matrix, upstream)
            of_a = -y @ x.mT
        else:
            y = self.broadcast(matrix.mT, upstream.mT).mT
            of_a = -x.mT @ y
        return {"A": summed_to(of_a, A.shape), "B": summed_to(y, B.shape)}


def by_transpose(A: Array, full_matrices: bool = True) -> Factors:
    """Decompose aᵀ with its rows reversed, and flip every other pair of vectors."""
    if not np.isfinite(A).all():
        raise ValueError("the matrix is not finite")
    v, s, uh = np.linalg.svd(A.mT[..., ::-1, :], full_matrices)
    u, vh = uh.mT.copy(), v[..., ::-1, :].mT.copy()
    u[..., ::2] *= -1
    vh[..., ::2, :] *= -1
    return u, s, vh


def changed(change: Callable[..., Factors]) -> Callable[..., Factors]:
    def svd(A: Array, full_matrices: bool = True) -> Factors:
        return change(A, *by_transpose(A, full_matrices))

    return svd


def values_from_gram(a: Array, u: Array, s: Array, vh: Array) -> Factors:
    squares = np.linalg.eigvalsh(a.conj().mT @ a)[..., ::-1][..., : s.shape[-1]]
    return u, np.sqrt(np.maximum(squares, 0)), vh


def null_vectors_zero(a: Array, u: Array, s: Array, vh: Array) -> Factors:
    """As when u is a·v/s, with a guard against dividing by zero."""
    u[..., : s.shape[-1]] *= (s > 8 * np.finfo(s.dtype).eps * s[..., :1])[..., None, :]
    return u, s, vh


def extra_vectors_zero(a: Array, u: Array, s: Array, vh: Array) -> Factors:
    vh[..., s.shape[-1] :, :] = 0
    return u, s, vh


def svd_vjp(svd: Callable[..., Any] = by_transpose, leaves_span: bool = True) -> Callable[..., Any]:
    def vjp(upstream: Factors, A: Array, full_matrices: bool = True) -> Gradients:
        u, s, vh = svd(A, full_matrices)
        k, row = s.shape[-1], s[..., None, :]
        u, vh, g_u, g_vh = u[..., :k], vh[..., :k, :], upstream[0][..., :k], upstream[2][..., :k, :]
        left, right, identity = u.conj().mT @ g_u, vh @ g_vh.conj().mT, np.eye(k, dtype=s.dtype)
        inner = (left - left.conj().mT) * row + row.mT * (right - right.conj().mT)
        diagonal = upstream[1][..., None, :] + (left - left.conj()) / (2 * row)
        inner = np.where(identity > 0, diagonal, inner / (row**2 - row.mT**2 + identity))
        gradient = u @ inner @ vh
        if leaves_span and A.shape[-2] > k:
            gradient += (g_u - u @ left) / row @ vh
        if leaves_span and A.shape[-1] > k:
            gradient += u / row @ (g_vh - right.conj().mT @ vh)
        return {"A": gradient}

    return vjp


def only_through_values(upstream: Factors, A: Array, full_matrices: bool = True) -> Gradients:
    return dict(svd_vjp()((0 * upstream[0], upstream[1], 0 * upstream[2]), A, full_matrices))


SOLVE = Kernel("linalg_solve/elimination", "linalg_solve", Solver().solve, vjp=Solver().vjp)
QR = Kernel("linalg_solve/qr", "linalg_solve", Solver(by_qr).solve, vjp=Solver(by_qr).vjp)
SVD = Kernel("linalg_svd/transposed", "linalg_svd", by_transpose, vjp=svd_vjp())
SOLVER_FAULTS = {
    "no-pivoting": lambda a, b: eliminate(a, b, np.zeros_like),
    "pivot-without-abs": lambda a, b: eliminate(a, b, np.positive),
    "times-the-inverse": by_inverse,
    "normal-equations": lambda a, b: eliminate(a.mT.conj() @ a, a.mT.conj() @ b),
    "in-float32": lambda a, b: eliminate(narrowed(a), narrowed(b)).astype(a.dtype),
}

CORRECT = [SOLVE, QR, SVD]
FAULTY = [
    *(SOLVE.with_fault(name, "precision", fn=Solver(f).solve) for name, f in SOLVER_FAULTS.items()),
    SOLVE.with_fault("transposed", "mode", fn=Solver(lambda a, b: eliminate(a.mT, b)).solve),
    SOLVE.with_fault(
        "nan-in-b-dropped",
        "special",
        fn=Solver(lambda a, b: eliminate(a, np.where(np.isfinite(b), b, 0))).solve,
    ),
    SOLVE.with_fault("gradient-not-transposed", "gradient", vjp=Solver(eliminate, False).vjp),
    SVD.with_fault("values-from-gram", "precision", fn=changed(values_from_gram)),
    SVD.with_fault("null-vectors-zero", "contract", fn=changed(null_vectors_zero)),
    SVD.with_fault("extra-vectors-zero", "mode", fn=changed(extra_vectors_zero)),
    SVD.with_fault("signs-unpaired", "contract", fn=changed(lambda a, u, s, vh: (-u, s, vh))),
    SVD.with_fault("gradient-of-values-only", "gradient", vjp=only_through_values),
    SVD.with_fault("gradient-stays-in-span", "gradient", vjp=svd_vjp(leaves_span=False)),
    SVD.with_fault("gradient-with-other-signs", "gradient", vjp=svd_vjp(np.linalg.svd)),
]
