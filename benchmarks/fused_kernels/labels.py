"""Checking without opdiff that each sound kernel is right, and each faulty one is wrong."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from .common import BF16, F16, F32, Fused

NARROW = (F32, F16, BF16)
AGREEMENT, WORSE = 1e-10, 3
HARDER: dict[str, Callable[[Tensor], Tensor]] = {
    "its own data": lambda x: x,
    "40 times its data": lambda x: 40 * x,
    "400 times its data": lambda x: 400 * x,
    "its data plus 100": lambda x: x + 100,
}


def passes(fn: Callable[..., Any], args: tuple[Any, ...]) -> list[Tensor]:
    """Return the outputs and the gradients of a call on copies, with a fixed upstream gradient."""
    leaves = [x.detach().requires_grad_(x.requires_grad) if torch.is_tensor(x) else x for x in args]
    out = fn(*(x.clone() if torch.is_tensor(x) else x for x in leaves))
    outputs = list(out) if isinstance(out, tuple) else [out]
    results = [y.detach().clone() for y in outputs]
    if wrt := [x for x in leaves if torch.is_tensor(x) and x.requires_grad]:
        attached, rng = [y for y in outputs if y.requires_grad], torch.Generator().manual_seed(1)
        # Each type holds these sixteenths, so every type gets the same upstream gradient.
        upstreams = [(torch.randint(-32, 32, y.shape, generator=rng) + 0.5) / 16 for y in attached]
        upstreams = [x.to(y.dtype) for x, y in zip(upstreams, attached, strict=True)]
        results += torch.autograd.grad(attached, wrt, upstreams)
    return results


class Widening(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        wide = {"dtype": torch.float64} if (kwargs or {}).get("dtype") in NARROW else {}
        return function(*args, **(kwargs or {}) | wide)


@contextmanager
def float64_throughout() -> Iterator[None]:
    """Turn every cast to float32 or to a half type into one to float64."""
    torch.set_default_dtype(torch.float64)
    try:
        with Widening():
            yield
    finally:
        torch.set_default_dtype(F32)


def in_float64(fn: Callable[..., Any], args: tuple[Any, ...]) -> list[Tensor]:
    wide = tuple(x.double() if torch.is_tensor(x) and x.dtype in NARROW else x for x in args)
    with float64_throughout():
        return passes(fn, wide)


def errors(got: list[Tensor], right: list[Tensor]) -> Tensor:
    """Return the rms error and the bias of each result, as shares of its size."""
    rows = []
    for x, y in zip(got, right, strict=True):
        error, y = x.double() - y.double(), y.double()
        rows.append([error.norm() / y.norm(), (error * y.sign()).sum().abs() / y.abs().sum()])
    return torch.tensor(rows).nan_to_num(torch.inf)


def formula_error(kernel: Fused, dtype: torch.dtype) -> float:
    args = kernel.problem.args(dtype)
    found = errors(in_float64(kernel.fn, args), in_float64(kernel.problem.reference, args))
    return float(found.max())


def lost_precision(kernel: Fused, kernels: list[Fused]) -> str | None:
    """Name data on which some result is several times as far off as in every sound kernel."""
    problem = kernel.problem
    sound = [problem.reference, *(k.fn for k in kernels if k.sound and k.problem is problem)]
    first, *rest = problem.args(kernel.dtype)
    for name, change in HARDER.items():
        args = change(first), *rest
        right = in_float64(problem.reference, args)
        usual = torch.stack([errors(passes(fn, args), right) for fn in sound]).amax(0)
        # A bias that is small beside the rms error may be chance.
        usual[:, 1] = torch.maximum(usual[:, 1], usual[:, 0] / 10)
        if (errors(passes(kernel.fn, args), right) > WORSE * usual + AGREEMENT).any():
            return name
    return None


def evidence(kernel: Fused, kernels: list[Fused]) -> str | None:
    """Say what shows that a kernel's label is true, or return None if nothing does."""
    if kernel.sound:
        # Unrounded data have no ties, which sound kernels may break in either way.
        error = formula_error(kernel, torch.float64)
        return f"right in float64, to {error:.0e}" if error < AGREEMENT else None
    if (error := formula_error(kernel, kernel.dtype)) > AGREEMENT:
        return f"wrong in float64, by {error:.0e}"
    data = lost_precision(kernel, kernels)
    return data and f"over {WORSE} times a sound kernel's error on {data}"
