"""Pooling one axis after another, from simpler torch operators; and unpooling in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, floor, inf, prod
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Gradients, Kernel


@dataclass(frozen=True)
class Pool:
    """A kernel. Each `fault` is tested for where it acts."""

    op: str
    fault: str = ""

    def rows(self, axis: int, side: int, args: dict[str, Any]) -> tuple[Array, Array]:
        """Each output's pixels along a spatial axis, and how many lie within the padding."""

        def of(name: str, default: Any) -> Any:
            value = args.get(name)
            value = value[axis] if isinstance(value, list | tuple) else value
            return default if value is None else value

        if "output_size" in args:
            count = of("output_size", side)
            starts = np.arange(count) * side // max(count, 1)
            stops = (np.arange(1, count + 1) * side + count - 1) // max(count, 1)
            if self.fault == "cells_never_overlap":
                stops = np.maximum(np.append(starts[1:], side)[:count], starts + 1)
            pixels = starts[:, None] + np.arange((stops - starts).max(initial=1))
            return np.where(pixels < stops[:, None], pixels, side), stops - starts
        kernel, pad, step = of("kernel_size", 1), of("padding", 0), of("dilation", 1)
        stride, rounded = of("stride", kernel), ceil if args.get("ceil_mode") else floor
        count = rounded((side + 2 * pad - step * (kernel - 1) - 1) / stride) + 1
        count -= (count - 1) * stride >= side + pad and self.fault != "window_past_the_end"
        pixels = np.add.outer(np.arange(count) * stride - pad, np.arange(kernel) * step)
        return pixels, ((pixels < side + pad) | (self.fault == "overhang_counts")).sum(1)

    def along(self, x: Any, args: dict[str, Any]) -> Any:
        """For each axis, the last first: its place, pixels, which are inside, and padded sizes."""
        import torch

        rank = int(self.op[-2])
        for axis in reversed(range(rank)):
            dim = x.ndim - rank + axis
            pixels, padded = self.rows(axis, x.shape[dim], args)
            inside = (pixels >= 0) & (pixels < x.shape[dim])
            yield dim, *map(torch.tensor, (pixels.clip(0, x.shape[dim] - 1), inside, padded))

    def largest(self, x: Any, args: dict[str, Any]) -> Any:
        import torch

        lowest = -inf if x.is_floating_point() else torch.iinfo(x.dtype).min
        sides = x.shape[-int(self.op[-2]) :]
        index = torch.arange(prod(sides)).reshape(sides)
        if self.fault == "column_major_indices":
            index = index.reshape(sides[::-1]).permute(*reversed(range(len(sides))))
        index = index.expand(x.shape)
        if self.fault == "nan_loses":
            x = x.masked_fill(x.isnan(), lowest)
        # amax shares the gradient among ties, and spoils that of a whole row for one NaN.
        shares = not (args.get("return_indices") or x.isnan().any())
        for dim, pixels, inside, _ in self.along(x, args):
            fill = 0 if self.fault == "padding_is_zero" else lowest
            taps = x.movedim(dim, -1)[..., pixels].where(inside, fill)
            x, at = (taps.amax(-1), taps.argmax(-1)) if shares else taps.max(-1)
            if shares and taps.requires_grad and self.fault != "each_tie_gets_all":
                # It also multiplies by its mask, so an infinite gradient would reach the losers.
                taps.register_hook(partial(torch.where, taps == x[..., None], other=0))
            # Where the padding wins, it ties with every pixel.
            at = at.where(x != lowest, inside.int().argmax(1))
            if self.fault == "each_tie_gets_all":
                ties = taps.where(taps == x[..., None], 0).sum(-1)
                x = x.detach() + (ties - ties.detach()).nan_to_num()
            index = index.movedim(dim, -1)[..., pixels].gather(-1, at[..., None])[..., 0]
            x, index = x.movedim(-1, dim), index.movedim(-1, dim)
        return (x, index) if args.get("return_indices") else x

    def summed(self, x: Any, args: dict[str, Any], divide: bool) -> Any:
        with_padding = args.get("count_include_pad", True)
        for dim, pixels, inside, padded in self.along(x, args):
            x = x.movedim(dim, -1)[..., pixels].where(inside, 0).sum(-1)
            x = (x / (padded if with_padding else inside.sum(1)) if divide else x).movedim(-1, dim)
        return x

    def average(self, x: Any, args: dict[str, Any]) -> Any:
        divisor = args.get("divisor_override")
        work = x.float() if self.fault == "in_float32" else x
        out = self.summed(work, args, divide=divisor is None)
        if self.fault == "unsigned_divisor" and divisor:
            divisor = abs(divisor)
        return (out if divisor is None else out / divisor).to(x.dtype)

    def norm(self, x: Any, args: dict[str, Any]) -> Any:
        p = args["norm_type"]
        if abs(p) == inf:
            return self.largest(x.abs(), args) if p > 0 else -self.largest(-x.abs(), args)
        total = self.summed((x.abs() if self.fault == "drops_signs" else x) ** p, args, False)
        if p < 0 or self.fault == "nan_at_zero":
            return total ** (1 / p)
        return (total.where(total != 0, 1) ** (1 / p)).where(total != 0, 0)

    def fn(self) -> Callable[..., Any]:
        define = getattr(reference, self.op)
        required = ["output_size"] if "adaptive" in self.op else ["kernel_size"]
        required[:0] = ["norm_type"] * self.op.startswith("lp")
        body = self.largest if "max" in self.op else self.average if "avg" in self.op else self.norm

        def fn(input: Any, *leading: Any, **options: Any) -> Any:
            args = dict(zip(required, leading, strict=False)) | options
            define(np.zeros(input.shape), **args)
            return body(input, args)

        return fn


def unpool(op: str, fault: str = "") -> Kernel:
    def places(input: Array, indices: Array, *rest: Any, **options: Any) -> tuple[Array, Any]:
        """Each value's flat position in the whole output, and the output's shape."""
        checked = np.maximum(indices, 0) if fault == "negative_index_wraps" else indices
        shape = getattr(reference, op)(input, checked, *rest, **options).shape
        leading, plane = shape[: -int(op[-2])], prod(shape[-int(op[-2]) :])
        first = np.arange(prod(leading)).reshape(*leading, *[1] * int(op[-2])) * plane
        return (first + indices % plane).ravel(), shape

    def fn(input: Array, indices: Array, kernel_size: Any, **options: Any) -> Array:
        at, shape = places(input, indices, kernel_size, **options)
        out = np.zeros(prod(shape), input.dtype)
        if fault == "repeats_add_up":
            np.add.at(out, at, input.ravel())
        else:
            out[at] = input.ravel()
        return out.reshape(shape)

    def vjp(upstream: Array, input: Array, *rest: Any, **options: Any) -> Gradients:
        at, _ = places(input, *rest, **options)
        stored = np.zeros(upstream.size, int)
        stored[at] = np.arange(at.size)
        kept = (stored[at] == np.arange(at.size)) | (fault == "each_repeat_gets_all")
        sent = np.where(kept, upstream.ravel()[at], np.zeros((), upstream.dtype))
        return {"input": sent.reshape(input.shape)}

    return Kernel(f"{op}/flat", op, fn, vjp=vjp)


def kernel(op: str, fault: str = "") -> Kernel:
    if "unpool" in op:
        return unpool(op, fault)
    # Autograd adds up the gradients of a repeated index in the data's own type.
    return Kernel(f"{op}/separable", op, Pool(op, fault).fn(), "torch", accumulate="own")


FAULTS = {
    "max_pool1d": ("padding_is_zero", "mode"),
    "max_pool2d": ("window_past_the_end", "size"),
    "max_pool3d": ("column_major_indices", "contract"),
    "avg_pool1d": ("overhang_counts", "mode"),
    "avg_pool2d": ("unsigned_divisor", "mode"),
    "avg_pool3d": ("in_float32", "precision"),
    "adaptive_avg_pool1d": ("cells_never_overlap", "size"),
    "adaptive_avg_pool2d": ("in_float32", "precision"),
    "adaptive_avg_pool3d": ("cells_never_overlap", "size"),
    "adaptive_max_pool1d": ("each_tie_gets_all", "gradient"),
    "adaptive_max_pool2d": ("nan_loses", "special"),
    "adaptive_max_pool3d": ("cells_never_overlap", "size"),
    "lp_pool1d": ("nan_at_zero", "gradient"),
    "lp_pool2d": ("drops_signs", "mode"),
    "max_unpool1d": ("repeats_add_up", "mode"),
    "max_unpool2d": ("negative_index_wraps", "invalid"),
    "max_unpool3d": ("each_repeat_gets_all", "gradient"),
}
CORRECT = [kernel(op) for op in FAULTS]
FAULTY = [
    replace(kernel(op, fault), name=f"{op}/{fault}", kind=kind, base=kernel(op).name)
    for op, (fault, kind) in FAULTS.items()
]
