"""A fused residual add and RMSNorm in Triton, checked against its definition in plain torch.

Run it on a GPU. Without one, set TRITON_INTERPRET=1, and Triton's interpreter runs it on the CPU.
"""

import os

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import opdiff


def reference(x, residual, weight):
    total = x + residual
    return F.rms_norm(total, weight.shape, weight, eps=1e-6), total


@triton.jit
def row_kernel(out, total, x, residual, weight, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + places, inside, 0.0).to(tl.float32)
    row += tl.load(residual + places, inside, 0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row, 0) / width + 1e-6)
    tl.store(total + places, row, inside)
    tl.store(out + places, row * scale * tl.load(weight + columns, inside), inside)


def add_rms_norm(x, residual, weight):
    out, total, (rows, width) = torch.empty_like(x), torch.empty_like(x), x.shape
    row_kernel[(rows,)](out, total, x, residual, weight, width, triton.next_power_of_2(width))
    return out, total


if __name__ == "__main__":
    # The interpreter has no proper bfloat16.
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    device, half = ("cpu", "float16") if interpreted else ("cuda", "bfloat16")
    args = tuple(torch.randn(shape, device=device) for shape in [(4, 1000), (4, 1000), (1000,)])
    result = opdiff.check(reference, add_rms_norm, args=args, dtypes=["float32", half])
    print(result)
    raise SystemExit(not result.ok)
