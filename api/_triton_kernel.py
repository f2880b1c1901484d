"""The Triton kernel of `opdiff qualify`: a softmax of rows, which has a mask, a sum and an exp."""

import sys
import traceback
from typing import Any

import torch
import triton
import triton.language as tl

from ._check import check


# Triton reads the annotations of a kernel as its own types.
def row_softmax(out, x, width, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + places, inside, float("-inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + places, powers / tl.sum(powers, 0), inside)


KERNEL = triton.jit(row_softmax)


def softmax(x: Any) -> Any:
    out, (rows, width) = torch.empty_like(x), x.shape
    KERNEL[(rows,)](out, x, width, triton.next_power_of_2(width))
    return out


def reference(x: Any) -> Any:
    return torch.softmax(x, -1)


def main(device: str, out: str) -> int:
    # The interpreter has no proper bfloat16. A GPU's exponential is approximate, and flushes.
    dtypes = ["float32", "float16", *["bfloat16"] * (device != "cpu")]
    args = (torch.randn(8, 1000, generator=torch.Generator().manual_seed(0)).to(device),)
    result = check(
        reference, softmax, args=args, dtypes=dtypes, fast_math=True, flush_subnormals=True, out=out
    )
    print(f"A softmax in Triton, on {device}{' (interpreted)' * (device == 'cpu')}:\n{result}")
    return 0 if result.ok else 1 if result.findings else 2


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except Exception:
        # Python's own status for this would be 1, which means a finding.
        traceback.print_exc()
        sys.exit(2)
