"""Models of the defects in the decompositions, least squares and the norms of matrices."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference import spectra
from ...reference.arguments import Array, in_double
from ...reference.bounds.expected import Expected
from ...reference.bounds.matrix_balls import largest, within
from ...reference.bounds.pseudoinverse import RankCutoff
from ...reference.bounds.spectrum import Seen, frobenius, lengths, overlaps
from ...reference.least_squares import Truncated, default_rtol, read_fit, read_truncated
from ...reference.linalg import hermitian_transpose as adjoint
from ...reference.matrix_norms import read_matrix_norm
from .modelling import ROUNDOFFS, anything_in, model


def exact_rank_gradient(a: Array, x: Array, g: Array) -> Array:
    """Return the gradient of x = pinv(a), by the formula for a matrix that has the rank of x."""
    m, n = a.shape[-2:]
    k = adjoint(g) @ x
    if m <= n:
        kept = k @ adjoint(x)
        rest = kept - a @ (x @ kept) + adjoint(x) @ x @ (adjoint(g) - k @ a)
        return np.asarray(rest - adjoint(x @ k))
    k = x @ adjoint(g)
    kept = adjoint(x) @ k
    rest = (adjoint(g) - a @ k) @ x @ adjoint(x) + kept - kept @ (x @ a)
    return np.asarray(rest - adjoint(k @ x))


@model("linalg_pinv")
def as_if_of_exact_rank(call: Pass) -> Outputs:
    cut = RankCutoff.of(call.p, read_truncated(**call.args))
    _, error = cut.pull_back(call.upstream, frobenius(call.upstream))
    # Where A differs from the matrix that was inverted, A·X may be far above a projection.
    error = 2 * error * (1 + frobenius(call["A"] - cut.matrix.a) * cut.inverse)
    return {"A": within(exact_rank_gradient(call["A"], cut.matrix.inverse, call.upstream), error)}


@model("linalg_lstsq")
def with_default_rank(call: Pass) -> Outputs:
    """Only the matrices whose rank depends on the threshold are affected."""
    matrix = read_fit(**call.args).matrix
    default = RankCutoff.of(call.p, Truncated(matrix.a, 0, default_rtol(call.args["A"])))
    differs = largest(1 * ((matrix.kept != default.surely_kept) | ~default.is_clear)) > 0
    right = call.expect()
    return {
        "A": anything_in(right["A"], differs),
        "B": anything_in(right["B"], differs.any()),
    }


def phase_slopes(call: Pass, seen: Seen) -> tuple[Array, Array, Array, Array, Array]:
    """Return a kernel's U, S and Vh, and what the loss gains from the phases of U and of V."""
    u, s, vh = (in_double(seen[name]) for name in ("out", "out_1", "out_2"))
    k = s.shape[-1]
    u, vh, g_u, g_vh = u[..., :k], vh[..., :k, :], call.upstream[0], call.upstream[2]
    of_v = overlaps(adjoint(vh), adjoint(g_vh)[..., :k]).imag
    return u, s[..., None, :], vh, overlaps(u, g_u[..., :k]).imag, of_v


@model("linalg_svd")
def phase_term_times_values(call: Pass) -> Outputs:
    right = call.expect()["A"]

    def chosen(seen: Seen) -> Expected:
        u, s, vh, of_u, of_v = phase_slopes(call, seen)
        size = sum(lengths(g)[..., : s.shape[-1]] for g in (call.upstream[0], call.upstream[2].mT))
        term = 2 * s * (abs(of_u + of_v) + ROUNDOFFS * call.p.unit * size)
        found = right.given(seen)
        return within(found.value, found.error + (abs(u) * term) @ abs(vh))

    return {"A": replace(right, chosen=chosen)}


@model("linalg_svd")
def phase_terms_added_up(call: Pass) -> Outputs:
    right = call.expect()["A"]

    def chosen(seen: Seen) -> Expected:
        u, s, vh, of_u, of_v = phase_slopes(call, seen)
        term = (of_u / s).sum(-1, keepdims=True) - (of_u - of_v) / (2 * s)
        found = right.given(seen)
        return within(found.value + 1j * (u * term) @ vh, found.error + 2 * largest(found.error))

    return {"A": replace(right, chosen=chosen)}


@model("linalg_qr")
def last_phase_left_in_r(call: Pass) -> Outputs:
    if call.backward:
        return {"A": anything_in(call.expect()["A"], True)}
    right, last = call.expect(), np.arange(m := call["A"].shape[-2]) == m - 1

    def without_last(name: str, where: Array) -> Expected:
        found = right[name]
        return replace(found, chosen=lambda seen: anything_in(found.given(seen), where))

    return {"out": without_last("out", last), "out_1": without_last("out_1", last[:, None])}


@model("linalg_eigh linalg_eig")
def first_upstream_for_all(call: Pass) -> Outputs:
    g = call.upstream[0]
    first = np.broadcast_to(g.reshape(-1, g.shape[-1])[0], g.shape)
    return call.expect(upstream=(first, call.upstream[1]))


@model("linalg_eigvalsh")
def upstream_tiled_over_rows(call: Pass) -> Outputs:
    _, v = spectra.linalg_eigh(**call.args)
    weights = np.resize(call.upstream, v.shape)
    # The bound grows with the steps between the weights, so alternating signs cover any.
    signs = np.resize([1, -1], v.shape[-1]) * np.ones(v.shape[:-1])
    error = call.expect(upstream=abs(call.upstream).max() * signs)["A"].error
    return {"A": within((v * weights) @ adjoint(v), error)}


@model("linalg_matrix_norm")
def norm_plus_epsilon(call: Pass) -> Outputs:
    norm = read_matrix_norm(**call.args)
    size = frobenius(norm.a)[..., 0, 0] if norm.order == "fro" else np.ones(norm.a.shape[:-2])
    return call.expect(
        upstream=call.upstream * norm.as_output(size / (size + float(np.float32(1e-12))))
    )
