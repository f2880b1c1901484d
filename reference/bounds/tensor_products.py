"""The bounds of the products that are one einsum each, and of the trace."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, is_complex, real_or_complex
from ..tensor_products import Einsum, read_vecdot
from . import contraction, reduction
from .complex_rules import by_parts
from .expected import Expected, Gradients
from .precision import Precision
from .rules import expect_exact


def product(read: Callable[..., Einsum], p: Precision, **args: Any) -> Expected:
    """2u·|ref| + (K + 2)·v·Σ|a·b|, for a sum of K products a·b. With more factors, or a summed axis
    that is broadcast, the bound of einsum. Integers are exact.
    """
    return contraction.einsum(p, *read(**args))


def product_gradient(
    read: Callable[..., Einsum], p: Precision, upstream: Array, **args: Any
) -> Gradients:
    """The same bound, for the product of upstream and the other factors."""
    equation, operands = read(**args)
    names = [f"tensors_{i}" for i in range(len(operands))] if "tensors" in args else list(args)
    found = contraction.einsum_gradient(p, upstream, equation, operands)
    return dict(zip(names, found.values(), strict=False))


def linalg_vecdot_gradient(
    p: Precision, upstream: Array, x: Array, y: Array, dim: int
) -> Gradients:
    """The same bound, for the product of upstream and the other vector."""
    found = product_gradient(read_vecdot, p, upstream, x=x, y=y, dim=dim)
    return found | {"x": replace(found["x"], value=np.asarray(found["x"].value.conj()))}


def trace(p: Precision, input: Array) -> Expected:
    """2u·|ref| + (K − 1)·v·Σ|x|, for K terms x. Integers are exact."""
    if is_complex(input):
        return by_parts(trace, ["input"], p, input=input)  # type: ignore[no-any-return]
    return reduction.sum(p, input.diagonal(), None, False, None)


def trace_gradient(p: Precision, upstream: Array, input: Array) -> Gradients:
    """Exact."""
    on_diagonal = np.eye(len(input), input.shape[1], dtype=bool)
    return {
        "input": expect_exact(np.where(on_diagonal, real_or_complex("upstream", upstream), 0), p)
    }
