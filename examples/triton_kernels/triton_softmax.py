"""A Triton softmax over the last axis, with its backward pass, and the call that checks it.

Run it on a GPU. Without one, set TRITON_INTERPRET=1, and Triton's interpreter runs it on the CPU.
"""

import math
import os

import torch
import triton
import triton.language as tl

import opdiff

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"


@triton.jit
def load_row(pointer, length, other, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    place = pointer + tl.program_id(0) * length + columns
    return tl.load(place, columns < length, other).to(tl.float32)


@triton.jit
def store_row(pointer, row, length, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    tl.store(pointer + tl.program_id(0) * length + columns, row, columns < length)


@triton.jit
def forward_kernel(out, x, length, BLOCK: tl.constexpr):
    row = load_row(x, length, -float("inf"), BLOCK)
    weights = tl.exp(row - tl.max(row, 0))
    store_row(out, weights / tl.sum(weights, 0), length, BLOCK)


@triton.jit
def backward_kernel(out, y, upstream, length, BLOCK: tl.constexpr):
    weights, slopes = load_row(y, length, 0.0, BLOCK), load_row(upstream, length, 0.0, BLOCK)
    store_row(out, weights * (slopes - tl.sum(weights * slopes, 0)), length, BLOCK)


def for_each_row(kernel, *tensors):
    tensors = [x.contiguous() for x in tensors]
    out, length = torch.empty_like(tensors[0]), tensors[0].shape[-1]
    if out.numel():
        kernel[(out.numel() // length,)](out, *tensors, length, triton.next_power_of_2(length))
    return out


class Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := for_each_row(forward_kernel, x))
        return y

    @staticmethod
    def backward(ctx, upstream):
        return for_each_row(backward_kernel, *ctx.saved_tensors, upstream)


def softmax(input, dim):
    return Softmax.apply(input)


def is_supported(call):
    shape = call["input"].shape
    if INTERPRETED and math.prod(shape[:-1]) > 16:
        return False  # The interpreter takes milliseconds for each row.
    return len(shape) > 0 and call["dim"] in (-1, len(shape) - 1) and shape[-1] <= 8192


def check(kernel=softmax, **options):
    # The interpreter truncates to bfloat16, where a GPU rounds.
    dtypes = ["float32", "float16"] + ["bfloat16"] * (not INTERPRETED)
    device = "cpu" if INTERPRETED else "cuda"
    usual = {"tensors": "torch", "device": device, "dtypes": dtypes, "where": is_supported}
    return opdiff.check("softmax", kernel, **usual | options)


if __name__ == "__main__":
    print(result := check(examples=10 if INTERPRETED else 40))
    raise SystemExit(not result.ok)
