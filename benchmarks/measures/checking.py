"""The time of `opdiff.check`, as the author of a kernel waits for it."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import opdiff
from opdiff.adapters.process import close_idle_servers

from .figures import Figure, on_cores


def first_and_later(check: Callable[[], opdiff.CheckResult]) -> tuple[float, str]:
    """Time a check whose worker must import torch, and then one whose worker has it already."""
    close_idle_servers()
    seconds = []
    for _ in range(2):
        started, cases = time.perf_counter(), check().cases
        seconds.append(time.perf_counter() - started)
    return seconds[0], f"{cases:,} cases; {seconds[1]:.1f} s for a later check"


def two_checks() -> Iterator[Figure]:
    """Checks with the default options, on two cores, after the caller has imported torch"""
    import torch
    import torch.nn.functional as F

    def softmax(input: Any, dim: Any = None) -> Any:
        return F.softmax(input, dim)

    def add_rms_norm(x: Any, residual: Any, weight: Any) -> Any:
        total = x + residual
        return F.rms_norm(total, weight.shape, weight, eps=1e-6), total

    def fused(x: Any, residual: Any, weight: Any) -> Any:
        total = x.float() + residual.float()
        out = total * torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6) * weight
        return out.to(x.dtype), total.to(x.dtype)

    args = tuple(torch.randn(shape).bfloat16() for shape in [(64, 4096), (64, 4096), (4096,)])
    conforms = opdiff.assert_conforms
    with on_cores(2):
        seconds, basis = first_and_later(lambda: conforms(add_rms_norm, fused, args=args))
        yield Figure("add and RMSNorm of 64 × 4,096", seconds, " s", basis, most=3)
        seconds, basis = first_and_later(lambda: conforms("softmax", softmax, tensors="torch"))
        yield Figure("softmax", seconds, " s", basis, most=10)
