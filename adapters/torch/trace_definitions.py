"""Common torch functions that the catalogue lacks, written in calls that it has.

Each takes the arguments of the function that it defines. One that returns `NotImplemented` leaves
the call to the catalogue's own operator.
"""

from collections.abc import Callable
from math import log
from typing import Any

import torch

Tensor = Any


def with_mean(spread: Callable[..., Tensor]) -> Callable[..., tuple[Tensor, Tensor]]:
    def both(
        input: Tensor,
        dim: Any = None,
        unbiased: Any = None,
        keepdim: bool = False,
        *,
        correction: Any = None,
    ) -> Any:
        dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
        correction = next(x for x in (correction, unbiased, 1) if x is not None) * 1
        return spread(input, dim, correction=correction, keepdim=keepdim), input.mean(dim, keepdim)

    return both


def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> Any:
    dims = () if dim is None else dim
    return input.amin(dims, keepdim), input.amax(dims, keepdim)


def fill_diagonal(input: Tensor, fill_value: Any) -> Tensor:
    result = input.clone()
    result[(torch.arange(min(input.shape), device=input.device),) * input.ndim] = fill_value
    return result


def scaled_sum(input: Tensor, product: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """With a `beta` of 0 the input is not read, so its NaNs do not spread."""
    beta, alpha = (beta, alpha) if input.is_floating_point() else (int(beta), int(alpha))
    product = product if alpha == 1 else alpha * product
    return product if beta == 0 else product.add(input, alpha=beta)


def weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    others = [axis for axis in range(v.ndim) if axis != dim]
    return v * (g / (torch.linalg.vector_norm(v, 2, others, True) if others else v.abs()))


def grouped_mm(
    input: Tensor, mat2: Tensor, offs: Any = None, bias: Any = None, out_dtype: Any = None
) -> Any:
    """Multiply each group of rows by its own matrix, as a mixture of experts does."""
    if (input.ndim, mat2.ndim) != (2, 3) or bias is not None:
        return NotImplemented
    ends = offs.tolist()
    *groups, rest = input.tensor_split(ends)
    return torch.cat([*map(torch.matmul, groups, mat2), rest.new_empty(len(rest), mat2.shape[2])])


def scaled_mm(
    input: Tensor,
    mat2: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> Any:
    """Multiply float8 matrices that have one scale each, or one for each row and each column."""
    if scale_result is not None or scale_a.numel() > len(input) or scale_a.dtype != torch.float32:
        return NotImplemented
    product = input.float() @ mat2.float() * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    return product if bias is None else product + bias


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "_scaled_mm": scaled_mm,
    "logaddexp2": lambda input, other: torch.logaddexp(input * log(2), other * log(2)) / log(2),
    "_grouped_mm": grouped_mm,
    "special.ndtr": lambda input: (input * -(0.5**0.5)).erfc() / 2,
    "var_mean": with_mean(torch.var),
    "std_mean": with_mean(torch.std),
    "aminmax": aminmax,
    "_weight_norm": weight_norm,
    "addr": lambda input, vec1, vec2, **scales: scaled_sum(input, vec1.outer(vec2), **scales),
    "addmv": lambda input, mat, vec, **scales: scaled_sum(input, mat @ vec, **scales),
    "addbmm": lambda input, batch1, batch2, **scales: scaled_sum(
        input, torch.einsum("bij,bjk->ik", batch1, batch2), **scales
    ),
    "vdot": lambda input, other: input @ other,
    "fill_diagonal": fill_diagonal,
}


REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "equal": lambda input, other: input.shape == other.shape and bool((input == other).all()),
    "allclose": lambda *args, **kwargs: bool(torch.isclose(*args, **kwargs).all()),
}
"""These run in place of the call, since it returns Python data."""
