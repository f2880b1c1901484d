"""What the fused kernels share: their records, tiles, sums and the tie to autograd."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

F32, BF16, F16 = torch.float32, torch.bfloat16, torch.float16
LOG2_E = 1.4426950408889634


@dataclass(frozen=True)
class Fused:
    """One kernel in one dtype."""

    label: str
    problem: "Problem"
    fn: Callable[..., Any]
    dtype: torch.dtype
    sound: bool
    declared: Mapping[str, Any] = field(default_factory=dict)
    """What is true of the kernel, as arguments of `opdiff.check`."""

    @property
    def name(self) -> str:
        dtype = str(self.dtype).removeprefix("torch.")
        return f"{self.problem.reference.__name__}/{dtype}/{self.label}"


@dataclass(frozen=True)
class Problem:
    reference: Callable[..., Any]
    make_args: Callable[[torch.dtype], tuple[Any, ...]]

    def args(self, dtype: torch.dtype, seed: int = 0) -> tuple[Any, ...]:
        torch.manual_seed(seed)
        return self.make_args(dtype)

    def sound(
        self, label: str, fn: Callable[..., Any], *dtypes: torch.dtype, **declared: Any
    ) -> list[Fused]:
        return [Fused(label, self, fn, dtype, True, declared) for dtype in dtypes]

    def faulty(self, base: Any, faults: Mapping[str, torch.dtype], **declared: Any) -> list[Fused]:
        """Plant each fault in `base`, a dataclass whose code asks for the fault by its name."""
        return [
            Fused(fault, self, replace(base, fault=fault), dtype, False, declared)
            for fault, dtype in faults.items()
        ]


@dataclass(frozen=True)
class Handwritten:
    """A kernel with a backward pass of its own.

    `forward` returns the result and the tensors to save. `backward` gets those and the upstream
    gradients, and returns the gradients of the leading arguments.
    """

    fault: str = ""

    def __call__(self, *args: Any) -> Any:
        return Apply.apply(self, *args)


class Apply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernel: Any, *args: Any) -> Any:
        out, saved = kernel.forward(*args)
        ctx.kernel = kernel
        ctx.save_for_backward(*saved)
        return out

    @staticmethod
    def backward(ctx: Any, *upstreams: Tensor) -> tuple[Tensor | None, ...]:
        gradients = None, *ctx.kernel.backward(ctx.saved_tensors, *upstreams)
        return gradients + (None,) * (len(ctx.needs_input_grad) - len(gradients))


def normal(
    dtype: torch.dtype, *shape: int, mean: float = 0, std: float = 1, gradient: bool = True
) -> Tensor:
    return (mean + std * torch.randn(shape, dtype=torch.float64)).to(dtype).requires_grad_(gradient)


def tiles(length: int, block: int, without_tail: bool = False) -> Iterator[slice]:
    """Yield the blocks of a loop. `without_tail` rounds their number down, and not up."""
    end = length - length % block if without_tail else length
    return (slice(start, min(start + block, end)) for start in range(0, end, block))


def tiled_sum(x: Tensor, dim: int, block: int, without_tail: bool = False) -> Tensor:
    """Sum each tile, and add the partial sums in turn. The axis is kept."""
    parts = tiles(x.shape[dim], block, without_tail)
    return sum(x.narrow(dim, p.start, p.stop - p.start).sum(dim, keepdim=True) for p in parts)


def running_sum(x: Tensor, dim: int, dtype: torch.dtype, block: int = 1) -> Tensor:
    """Add `block` terms at a time to a total that is kept in `dtype`, as atomic adds do."""
    total = torch.zeros_like(x.narrow(dim, 0, 1), dtype=dtype)
    for part in x.split(block, dim):
        total = total + part.sum(dim, keepdim=True).to(dtype)
    return total.float()


def truncated(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Convert by dropping bits, which rounds towards zero."""
    near = x.to(dtype)
    return torch.where(near.abs() > x.abs(), torch.nextafter(near, torch.zeros_like(near)), near)


def stored(x: Tensor, dtype: torch.dtype, fault: str) -> Tensor:
    """Write a result to memory, with either of two faults that any kernel's store can have."""
    if fault == "store truncates":
        return truncated(x, dtype)
    out = x.to(dtype, copy=True)
    if fault == "tail not stored":
        out[..., x.shape[-1] // 128 * 128 :] = 0
    return out
