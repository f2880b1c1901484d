"""Eigenvalues, QR, least squares and norms, by other methods or with other signs and orders."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from opdiff import reference

from ..kernel import Array, Gradients, Kernel


def adjoint(x: Array) -> Array:
    return np.asarray(x.conj().mT)


def finite(a: Array) -> Array:
    if not np.isfinite(a).all():
        raise ValueError("the matrix is not finite")
    return a


def svdvals(A: Array) -> Array:
    return np.asarray(np.linalg.svdvals(finite(A).mT[..., ::-1, :]))


def svdvals_from_gram(A: Array) -> Array:
    gram = adjoint(A) @ A if A.shape[-2] > A.shape[-1] else A @ adjoint(A)
    return np.sqrt(np.maximum(np.linalg.eigvalsh(finite(gram))[..., ::-1], 0))


def svdvals_vjp(upstream: Array, A: Array) -> Gradients:
    u, _, vh = np.linalg.svd(A, full_matrices=False)
    return {"A": (u * upstream[..., None, :]) @ vh}


def eigh(A: Array, UPLO: str = "L") -> tuple[Array, Array]:
    """Decompose the matrix with its rows and columns reversed, and flip every other vector."""
    whole = finite(reference.spectra.read_hermitian(A, UPLO)).astype(A.dtype)
    w, v = np.linalg.eigh(whole[..., ::-1, ::-1])
    v[..., ::2] *= -1
    return w, v[..., ::-1, :]


def eigh_vjp(sign: int = 1) -> Callable[..., Gradients]:
    """Return a backward pass that leaves a skew part in the gradient."""

    def vjp(upstream: tuple[Array, Array], A: Array, UPLO: str = "L") -> Gradients:
        (w, v), diagonal = eigh(A, UPLO), np.eye(A.shape[-1], dtype=bool)
        turning = sign * (adjoint(v) @ upstream[1]) / (w[..., None, :] - w[..., None])
        return {"A": v @ np.where(diagonal, upstream[0][..., None], turning) @ adjoint(v)}

    return vjp


def by_magnitude(A: Array, UPLO: str = "L") -> Array:
    w = eigh(A, UPLO)[0]
    return np.take_along_axis(w, abs(w).argsort(-1), -1)


def eig(A: Array) -> tuple[Array, Array]:
    """Use the QZ method, which does not balance. Reverse the order, and turn each phase."""
    a, dtype = finite(reference.linalg.square("A", A)), np.result_type(A, np.complex64)
    w, v = np.zeros(a.shape[:-1], dtype), np.zeros(a.shape, dtype)
    for matrix in np.ndindex(a.shape[:-2]) if a.size else ():
        values, vectors = scipy.linalg.eig(a[matrix], np.eye(a.shape[-1]), check_finite=False)
        w[matrix], v[matrix] = values, vectors / np.linalg.norm(vectors, axis=0)
    return w[..., ::-1], v[..., ::-1] * -1j


def left_vectors(A: Array) -> tuple[Array, Array]:
    return eig(A.mT)


def eigvals_vjp(inverse: Callable[[Array], Array] = np.linalg.pinv) -> Callable[..., Gradients]:
    def vjp(upstream: Array, A: Array) -> Gradients:
        v = eig(A)[1]
        gradient = adjoint(inverse(v)) @ (upstream[..., None] * adjoint(v))
        return {"A": gradient if A.dtype.kind == "c" else gradient.real}

    return vjp


def roots_of_polynomial(A: Array) -> Array:
    w = eig(A)[0]
    for matrix in np.ndindex(w.shape[:-1]):
        w[matrix] = np.roots(np.poly(w[matrix]).astype(w.dtype))
    return w


def qr(A: Array, mode: str = "reduced") -> tuple[Array, Array]:
    """Make the diagonal of R positive."""
    reference.linalg_qr(A, mode)
    q, r = np.linalg.qr(finite(A), "complete" if mode == "complete" else "reduced")
    signs = np.ones(r.shape[:-1], r.dtype)
    signs[..., : min(A.shape[-2:])] = np.where(r.diagonal(0, -2, -1).real < 0, -1, 1)
    return np.zeros(0, r.dtype) if mode == "r" else q * signs[..., None, :], r * signs[..., None]


def gram_schmidt(A: Array, mode: str = "reduced") -> tuple[Array, Array]:
    q, r = qr(A, mode)
    for j in range(min(A.shape[-2:]) * (mode != "r")):
        rest = A[..., j, None] - q[..., :j] @ (adjoint(q[..., :j]) @ A[..., j, None])
        length = np.linalg.norm(rest, axis=-2, keepdims=True)
        q[..., j, None] = np.where(length > 0, rest / length, q[..., j, None])
    return q, r


def householder(order: int = 1) -> Callable[..., Array]:
    def product(A: Array, tau: Array) -> Array:
        """Multiply from left to right, with the whole square product."""
        reference.reflections.read_reflections(A, tau)
        m, n = A.shape[-2:]
        q = np.broadcast_to(np.eye(m, dtype=A.dtype), (*A.shape[:-2], m, m))
        columns = np.tril(A, -1) + np.eye(m, n, dtype=A.dtype)
        for i in range(tau.shape[-1])[::order]:
            v = columns[..., i, None]
            q = q - (q @ v) * (tau[..., i, None, None] * adjoint(v))
        return q[..., :n].copy()

    return product


def pinv(A: Array, *, atol: Any = None, rtol: Any = None, hermitian: bool = False) -> Array:
    """Invert the adjoint, from its own decomposition."""
    matrix = reference.least_squares.read_truncated(A, atol, rtol, hermitian)
    v, s, uh = np.linalg.svd(adjoint(finite(matrix.a).astype(A.dtype)), full_matrices=False)
    kept = s > np.maximum(matrix.atol, matrix.rtol * s[..., :1])
    return np.asarray((v * (1 / np.where(kept, s, np.inf))[..., None, :]) @ uh)


def fixed_default(
    A: Array, *, atol: Any = None, rtol: Any = None, hermitian: bool = False
) -> Array:
    return pinv(A, atol=atol, rtol=rtol or (None if atol else 1e-15), hermitian=hermitian)


def ranking(relative: bool = True) -> Callable[..., Array]:
    def rank(A: Array, *, atol: Any = None, rtol: Any = None, hermitian: bool = False) -> Array:
        matrix = reference.least_squares.read_truncated(A, atol, rtol, hermitian)
        s = svdvals(matrix.a.astype(A.dtype))
        threshold = np.maximum(matrix.atol, matrix.rtol * (s[..., :1] if relative else 1))
        return np.asarray((s > threshold).sum(-1))

    return rank


def fitting(normal_equations: bool = False) -> Callable[..., tuple[Array, ...]]:
    def lstsq(A: Array, B: Array, rcond: Any = None, *, driver: Any = None) -> tuple[Array, ...]:
        """Apply the factors of the decomposition to B in turn, and measure the residuals."""
        fit = reference.least_squares.read_fit(finite(A), B, rcond, driver)
        (u, s, vh), b = np.linalg.svd(A, full_matrices=False), fit.as_columns(B)
        kept = s > fit.matrix.rtol * s[..., :1]
        divisor = np.where(kept, s, np.inf)[..., None]
        y = vh @ (adjoint(A) @ b) / divisor if normal_equations else adjoint(u) @ b
        x, none = adjoint(vh) @ (y / divisor), np.zeros(0, s.dtype)
        return (
            fit.as_given(x),
            (abs(A @ x - b) ** 2).sum(-2) if fit.has_residuals else none,
            np.zeros(0, np.int64) if driver == "gels" else np.asarray(kept.sum(-1)),
            s if driver in ("gelsd", "gelss") else none,
        )

    return lstsq


def norms(rows_for_columns: bool = False) -> Callable[..., Array]:
    def matrix_norm(
        A: Array, ord: Any = "fro", dim: Any = (-2, -1), keepdim: bool = False, *, dtype: Any = None
    ) -> Array:
        call = reference.matrix_norms.read_matrix_norm(A, ord, dim, keepdim, dtype)
        a = A.astype(dtype or A.dtype)
        wide = call.as_matrices(a).astype(np.promote_types(a.dtype, np.float32))
        wide = finite(wide) if ord in ("nuc", 2, -2) else wide
        if wide.size == 0:
            found = reference.matrix_norms.norm(wide, ord)
        elif ord == "fro":
            found = np.sqrt((abs(wide) ** 2).sum((-2, -1)))
        else:
            found = np.linalg.matrix_norm(wide.mT if rows_for_columns else wide, ord=ord)
        return call.as_output(np.asarray(found).astype(abs(a).dtype))

    return matrix_norm


def cond(A: Array, p: Any = None) -> Array:
    a, order = reference.matrix_norms.read_cond(finite(A), p)
    if a.size == 0:
        return np.zeros(a.shape[:-2], A.real.dtype)
    return np.asarray(np.linalg.cond(A, order)).astype(A.real.dtype)


def cond_from_eigenvalues(A: Array, p: Any = None) -> Array:
    """That ratio is the condition number only of a normal matrix."""
    if p not in (None, 2) or A.size == 0 or A.shape[-2] != A.shape[-1]:
        return cond(A, p)
    sizes = abs(eig(A)[0])
    return np.asarray(sizes.max(-1) / sizes.min(-1))


SVDVALS = Kernel("linalg_svdvals/transposed", "linalg_svdvals", svdvals, vjp=svdvals_vjp)
EIGH = Kernel("linalg_eigh/reversed", "linalg_eigh", eigh, vjp=eigh_vjp())
EIGVALSH = Kernel(
    "linalg_eigvalsh/reversed", "linalg_eigvalsh", lambda A, UPLO="L": eigh(A, UPLO)[0]
)
EIG = Kernel("linalg_eig/reordered", "linalg_eig", eig)
EIGVALS = Kernel(
    "linalg_eigvals/reordered", "linalg_eigvals", lambda A: eig(A)[0], vjp=eigvals_vjp()
)
QR = Kernel("linalg_qr/positive", "linalg_qr", qr)
PRODUCT = Kernel("linalg_householder_product/forwards", "linalg_householder_product", householder())
PINV = Kernel("linalg_pinv/adjoint", "linalg_pinv", pinv)
RANK = Kernel("linalg_matrix_rank/transposed", "linalg_matrix_rank", ranking())
LSTSQ = Kernel("linalg_lstsq/factors", "linalg_lstsq", fitting())
NORM = Kernel("linalg_matrix_norm/numpy", "linalg_matrix_norm", norms())
COND = Kernel("linalg_cond/numpy", "linalg_cond", cond)

CORRECT = [SVDVALS, EIGH, EIGVALSH, EIG, EIGVALS, QR, PRODUCT, PINV, RANK, LSTSQ, NORM, COND]
FAULTY = [
    SVDVALS.with_fault("from-gram", "precision", fn=svdvals_from_gram),
    SVDVALS.with_fault(
        "gradient-in-ascending-order",
        "gradient",
        vjp=lambda upstream, A: svdvals_vjp(upstream[..., ::-1], A),
    ),
    EIGH.with_fault("always-lower", "mode", fn=lambda A, UPLO="L": eigh(A)),
    EIGH.with_fault("gradient-with-gaps-negated", "gradient", vjp=eigh_vjp(-1)),
    EIGVALSH.with_fault("sorted-by-magnitude", "contract", fn=by_magnitude),
    EIG.with_fault("left-vectors", "contract", fn=left_vectors),
    EIGVALS.with_fault("roots-of-polynomial", "precision", fn=roots_of_polynomial),
    EIGVALS.with_fault("gradient-of-a-normal-matrix", "gradient", vjp=eigvals_vjp(adjoint)),
    QR.with_fault("gram-schmidt", "precision", fn=gram_schmidt),
    PRODUCT.with_fault("in-reverse-order", "contract", fn=householder(-1)),
    PINV.with_fault("fixed-default-threshold", "mode", fn=fixed_default),
    RANK.with_fault("threshold-not-relative", "mode", fn=ranking(relative=False)),
    LSTSQ.with_fault("normal-equations", "precision", fn=fitting(normal_equations=True)),
    NORM.with_fault("rows-for-columns", "mode", fn=norms(rows_for_columns=True)),
    COND.with_fault("from-eigenvalues", "mode", fn=cond_from_eigenvalues),
]
