"""Common torch functions that the catalogue lacks, written in calls that it has.

Each takes the arguments of the function that it defines. One that returns `NotImplemented` leaves
the call to the catalogue's own operator.
"""

from collections.abc import Callable
from functools import reduce
from math import log, pi, prod
from typing import Any

import torch
import torch.nn.functional as F

Tensor = Any


def like(x: Any, other: Any) -> Tensor:
    """Return a number as a tensor of the type in which it is combined with `other`."""
    if torch.is_tensor(x):
        return x
    return torch.full((), x, dtype=torch.result_type(other, x), device=other.device)


def xlogy(input: Any, other: Any) -> Tensor:
    x, y = like(input, other), like(other, input)
    # Where x is 0 and y is positive, the product itself gives the value and both gradients.
    return x * torch.where((x == 0) & ((y <= 0) | y.isinf()), 1, y).log()


def fmod(input: Tensor, other: Any) -> Tensor:
    size = abs(other)
    return torch.where(input < 0, -(-input % size), input % size)


def power_of_two(input: Any, other: Any) -> Any:
    return 2 ** like(other, input).to(torch.result_type(input, other))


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


def tensordot(a: Tensor, b: Tensor, dims: Any = 2, out: None = None) -> Tensor:
    dims = dims.tolist() if torch.is_tensor(dims) else dims
    left, right = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    a = a.movedim(tuple(left), tuple(range(-len(left), 0)))
    b = b.movedim(tuple(right), tuple(range(len(right))))
    rows, columns = a.shape[: a.ndim - len(left)], b.shape[len(right) :]
    length = prod(b.shape[: len(right)])
    product = a.reshape(prod(rows), length) @ b.reshape(length, prod(columns))
    return product.reshape((*rows, *columns))


def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    result = input.clone()
    result[(*[slice(None)] * (dim % input.ndim), index)] = source
    return result


def into_view(view: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def scatter(input: Tensor, src: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        view(result := input.clone(), *args, **kwargs).copy_(src)
        return result

    return scatter


def sliced(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    return x[(*[slice(None)] * (dim % x.ndim), slice(start, end, step))]


def fill_diagonal(input: Tensor, fill_value: Any) -> Tensor:
    result = input.clone()
    result[(torch.arange(min(input.shape), device=input.device),) * input.ndim] = fill_value
    return result


def meshgrid(*tensors: Any, indexing: str | None = None) -> Any:
    lines = tensors[0] if isinstance(tensors[0], list | tuple) else tensors
    axes = list(range(len(lines)))
    axes[:2] = axes[:2][::-1] if indexing == "xy" else axes[:2]
    shapes = ([-1 if axis == own else 1 for axis in range(len(axes))] for own in axes)
    return torch.broadcast_tensors(*map(torch.reshape, lines, shapes))


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Any = None
) -> Any:
    if weight is not None:
        return NotImplemented
    return delta * F.smooth_l1_loss(input, target, reduction=reduction, beta=delta)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    return torch.linalg.vector_norm(x1 - x2 + eps, p, -1, keepdim)


def scaled_sum(input: Tensor, product: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """With a `beta` of 0 the input is not read, so its NaNs do not spread."""
    beta, alpha = (beta, alpha) if input.is_floating_point() else (int(beta), int(alpha))
    product = product if alpha == 1 else alpha * product
    return product if beta == 0 else product.add(input, alpha=beta)


def weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    others = [axis for axis in range(v.ndim) if axis != dim]
    return v * (g / (torch.linalg.vector_norm(v, 2, others, True) if others else v.abs()))


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    return input.masked_fill(input <= threshold, value)


def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Any:
    if min == max:
        return NotImplemented
    x = input.detach().flatten()
    places = ((x - min) * bins / (max - min)).long().clamp(0, bins - 1)
    inside = ((x >= min) & (x <= max)).long()
    return torch.zeros(bins, dtype=inside.dtype, device=x.device).index_add(0, places, inside)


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


def frexp(input: Tensor) -> Any:
    """In float64, the logarithm of a narrower number is never rounded up to a whole number."""
    if input.dtype == torch.float64:
        return NotImplemented
    size = input.detach().double().abs()
    exponent = torch.where((size > 0) & size.isfinite(), size.log2().floor() + 1, 0)
    return input.double() / 2**exponent, exponent


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "_scaled_mm": scaled_mm,
    "frexp": frexp,
    "logaddexp2": lambda input, other: torch.logaddexp(input * log(2), other * log(2)) / log(2),
    "histc": histc,
    "_grouped_mm": grouped_mm,
    "erfc special.erfc": lambda input: 1 - input.erf(),
    "special.ndtr": lambda input: (1 + (input * 0.5**0.5).erf()) / 2,
    "xlogy special.xlogy": xlogy,
    "fmod": fmod,
    "ldexp": lambda input, other: input * 2.0 ** other.to(torch.result_type(input, 1.0)),
    "deg2rad": lambda input: input * (pi / 180),
    "rad2deg": lambda input: input * (180 / pi),
    "sgn": lambda input: input.sign(),
    "signbit": lambda input: torch.ones_like(input).copysign(input) < 0,
    "bitwise_left_shift __lshift__": lambda input, other: input * power_of_two(input, other),
    "bitwise_right_shift __rshift__": lambda input, other: input // power_of_two(input, other),
    "threshold nn.functional.threshold nn.functional._threshold": threshold,
    "var_mean": with_mean(torch.var),
    "std_mean": with_mean(torch.std),
    "aminmax": aminmax,
    "trace": lambda input: input.diagonal().sum(),
    "dist": lambda input, other, p=2: torch.linalg.vector_norm(input - other, p),
    "pairwise_distance nn.functional.pairwise_distance": pairwise_distance,
    "nn.functional.huber_loss": huber_loss,
    "_weight_norm": weight_norm,
    "addr": lambda input, vec1, vec2, **scales: scaled_sum(input, vec1.outer(vec2), **scales),
    "addmv": lambda input, mat, vec, **scales: scaled_sum(input, mat @ vec, **scales),
    "addbmm": lambda input, batch1, batch2, **scales: scaled_sum(
        input, torch.einsum("bij,bjk->ik", batch1, batch2), **scales
    ),
    "vdot": lambda input, other: input @ other,
    "tensordot functional.tensordot": tensordot,
    "inner": lambda input, other: (
        tensordot(input, other, ([-1], [-1])) if input.ndim and other.ndim > 2 else NotImplemented
    ),
    "linalg.vecdot": lambda x, y, dim=-1: (x * y).sum(dim),
    "linalg.multi_dot": lambda tensors: reduce(torch.matmul, tensors),
    "index_copy": index_copy,
    "slice_scatter": into_view(sliced),
    "select_scatter": into_view(torch.select),
    "diagonal_scatter": into_view(torch.diagonal),
    "fill_diagonal": fill_diagonal,
    "meshgrid functional.meshgrid": meshgrid,
    "diagflat": lambda input, offset=0: input.flatten().diag_embed(offset),
}


REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "equal": lambda input, other: input.shape == other.shape and bool((input == other).all()),
    "allclose": lambda *args, **kwargs: bool(torch.isclose(*args, **kwargs).all()),
}
"""These run in place of the call, since it returns Python data."""
