"""Upstream gradients of a loss that does not depend on the phase of a complex vector.

Only such a loss has a gradient, and torch raises for any other. The phase that a kernel will choose
is not known, so each function removes what would count under any phase.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....reference import spectra as reference
from ....reference.arguments import Array
from ....reference.bounds.rules import finite_part
from ....reference.bounds.spectrum import overlaps
from ....reference.linalg import hermitian_transpose

Upstreams = tuple[Array, ...]


def for_svd(args: Mapping[str, Any], upstreams: Upstreams) -> Upstreams:
    """A left and a right vector share their phase, so only their common overlap must go."""
    if args["A"].dtype.kind != "c":
        return upstreams
    u, s, vh = map(finite_part, reference.linalg_svd(args["A"], full_matrices=False))
    v, k = hermitian_transpose(vh), s.shape[-1]
    g_u, g_v = (x.astype(u.dtype) for x in (upstreams[0], hermitian_transpose(upstreams[2])))
    common = (overlaps(u, g_u[..., :k]) + overlaps(v, g_v[..., :k])) / 2
    g_u[..., :k] -= u * common
    g_v[..., :k] -= v * common
    return g_u, upstreams[1], hermitian_transpose(g_v)


def without_phases(vectors: Array, upstreams: Upstreams) -> Upstreams:
    """Make each column orthogonal to its vector. A real vector keeps the real part."""
    v = finite_part(vectors)
    along, is_real = overlaps(v, upstreams[1]), (v.imag == 0).all(-2, keepdims=True)
    return upstreams[0], upstreams[1] - v * (along - np.where(is_real, along.real, 0))


def for_eigh(args: Mapping[str, Any], upstreams: Upstreams) -> Upstreams:
    return without_phases(reference.linalg_eigh(**args)[1], upstreams)


def for_eig(args: Mapping[str, Any], upstreams: Upstreams) -> Upstreams:
    """This fits a kernel that has the reference's order, or whose vectors are all real."""
    return without_phases(reference.linalg_eig(**args)[1], upstreams)
