"""Do the suggested tolerances hold at the shapes of real layers, on fresh normal data?

    python benchmarks/tolerances.py RESULTS [--calls N] [--seed S] [OPERATOR…]

RESULTS are those of a run on torch. A line that its report calls too tight for torch is only
counted. Each call is compared with torch's own float64 result, rounded to the type. A float64 call
is compared with opdiff's reference. The target is that 999 of 1,000 calls pass, and that each
tolerance is within 30 times the largest error.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from opdiff.adapters.native import FLOATS
from opdiff.cases import catalogue
from opdiff.engine.files.resultfiles import read_results
from opdiff.engine.layer import Labels, Normal
from opdiff.engine.results import Results, Tolerance
from opdiff.engine.tolerances import share_used

LOOSEST = 30
Shape = tuple[str, int | str, dict[str, Any]]
"""An operator; the length that drives its error, or how its range begins; and the call."""


def x(*shape: int) -> Normal:
    return Normal(shape)


def shapes() -> Iterator[Shape]:
    """Yield layers of BERT, GPT-2, Llama, ViT, ResNet and a diffusion U-Net, with few rows."""
    for m, k, n in (
        (128, 64, 128),
        (32, 768, 768),
        (16, 3072, 256),
        (1, 4096, 512),
        (8, 11008, 64),
    ):
        yield "matmul", k, {"input": x(m, k), "other": x(k, n)}
        yield "linear", k, {"input": x(m, k), "weight": x(n, k), "bias": x(n)}
    # The narrow products of a router or a low-rank adapter take other kernels.
    for m, k, n in ((4, 4096, 8), (4, 14336, 8)):
        yield "matmul", k, {"input": x(m, k), "other": x(k, n)}
        yield "linear", k, {"input": x(m, k), "weight": x(n, k)}
    yield "bmm", 64, {"input": x(12, 64, 64), "mat2": x(12, 64, 64)}
    yield "addmm", 768, {"input": x(256), "mat1": x(32, 768), "mat2": x(768, 256)}
    layers = ((3, 32, 56, 7, 2), (64, 32, 28, 3, 1), (64, 6, 10, 7, 1), (256, 64, 14, 1, 1))
    for c, filters, side, k, stride in (*layers, (512, 16, 7, 3, 1), (1280, 8, 8, 3, 1)):
        call = {"input": x(1, c, side, side), "weight": x(filters, c, k, k), "bias": x(filters)}
        yield "conv2d", c * k * k, call | {"stride": stride, "padding": k // 2}
    call = {"input": x(1, 96, 28, 28), "weight": x(96, 1, 3, 3), "padding": 1, "groups": 96}
    yield "conv2d", 9, call
    yield "conv1d", 240, {"input": x(1, 80, 300), "weight": x(32, 80, 3), "bias": x(32)}
    yield "conv3d", 432, {"input": x(1, 16, 8, 8, 8), "weight": x(16, 16, 3, 3, 3)}
    yield "conv_transpose2d", 576, {"input": x(1, 64, 14, 14), "weight": x(64, 16, 3, 3)}
    for rows, n in ((512, 64), (256, 197), (32, 2048), (2, 50257), (1, 128256)):
        for name in ("softmax", "log_softmax", "logsumexp"):
            yield name, n, {"input": x(rows, n), "dim": -1}
        yield "cross_entropy", n, {"input": x(rows, n), "target": Labels((rows,), n)}
    for rows, n in ((512, 96), (128, 768), (32, 4096), (8, 12288)):
        call = {"input": x(rows, n), "normalized_shape": (n,), "weight": x(n)}
        yield "layer_norm", n, call | {"bias": x(n)}
        yield "rms_norm", n, call
        for name in ("sum", "mean", "var", "std"):
            yield name, n, {"input": x(rows, n), "dim": -1}
    call = {"input": x(1, 320, 16, 16), "num_groups": 32, "weight": x(320), "bias": x(320)}
    yield "group_norm", 2560, call
    heads = (("a mask", 128, 128, 64), ("a mask", 256, 256, 128), ("128", 197, 197, 64))
    for start, queries, keys, width in (*heads, ("1,024", 64, 1500, 64), ("1,024", 16, 4096, 128)):
        call = {"query": x(1, 2, queries, width), "is_causal": start == "a mask"}
        call |= dict.fromkeys(("key", "value"), x(1, 2, keys, width))
        yield "scaled_dot_product_attention", start, call
    for op in map(catalogue.load, catalogue.FAMILY_OF):
        if op.elementwise:
            yield op.name, "any", dict.fromkeys(op.required, x(8, 3072))


def tolerance_for(lines: Sequence[Tolerance], length: int | str) -> Tolerance | None:
    """Pick a line as a reader would, by its words."""
    for tolerance in lines:
        limits = [int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", tolerance.scope)]
        if tolerance.scope.startswith(length) if isinstance(length, str) else length <= limits[-1]:
            return tolerance
    return None


def share_of_one_call(name: str, call: dict[str, Any], dtype: str, tolerance: Tolerance) -> float:
    def drawn(value: Any) -> Any:
        if isinstance(value, Normal):
            return torch.randn(value.shape, dtype=torch.float64 if wide else None).to(kind)
        return torch.randint(value.classes, value.shape) if isinstance(value, Labels) else value

    def result(args: dict[str, Any]) -> Any:
        homes = (torch.nn.functional, torch, torch.special)
        function = next(
            getattr(h, n) for h in homes if hasattr(h, n := name.removeprefix("special_"))
        )
        required = [args[each] for each in op.required]
        return function(*required, **{k: v for k, v in args.items() if k not in op.required})

    op, kind, wide = catalogue.load(name), getattr(torch, dtype), dtype == "float64"
    args = {key: drawn(value) for key, value in call.items()}
    if wide:
        want = op.out({k: v.numpy() if torch.is_tensor(v) else v for k, v in args.items()})
    else:
        floating = [k for k, v in args.items() if torch.is_tensor(v) and v.is_floating_point()]
        want = result(args | {k: args[k].double() for k in floating}).to(kind).double().numpy()
    return share_used(tolerance, result(args).double().numpy(), want)


@dataclass
class Count:
    calls: int = 0
    failed: int = 0
    used: float = 0


@np.errstate(all="ignore")
def measured(results: Results, names: list[str], calls: int) -> dict[tuple[str, str, str], Count]:
    counts: dict[tuple[str, str, str], Count] = defaultdict(Count)
    own = (cell for cell in results.cells if (cell.backend, cell.check) == ("torch", "forward"))
    lines = {(cell.op, cell.dtype): cell.tolerances for cell in own}
    for name, length, call in (shape for shape in shapes() if not names or shape[0] in names):
        for dtype in FLOATS:
            if (tolerance := tolerance_for(lines.get((name, dtype), ()), length)) is None:
                continue
            if not tolerance.holds:
                print(f"{name}, {dtype}: the report says that the line is too tight for torch")
                continue
            repeats = range(max(calls // 8, 1) if length == "any" else calls)
            shares = [share_of_one_call(name, call, dtype, tolerance) for _ in repeats]
            count = counts[name, dtype, tolerance.scope]
            count.calls += len(shares)
            count.failed += sum(share > 1 for share in shares)
            count.used = max(count.used, *shares)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--calls", type=int, default=200, help="for each shape and type")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_intermixed_args()
    torch.manual_seed(options.seed)
    counts = measured(read_results(options.results), options.names, options.calls)
    groups = defaultdict(list)
    for (name, dtype, scope), count in counts.items():
        if count.failed or 0 < count.used < 1 / LOOSEST:
            print(f"{name}, {dtype}, {scope}: {count.failed} failed, {count.used:.2g} used")
        groups["elementwise" if catalogue.load(name).elementwise else name].append(count)
    print(
        "| Operator | Lines | Calls | Failed | Tolerance ÷ largest error |\n|---|---|---|---|---|"
    )
    for name, own in groups.items():
        ratios = [1 / count.used for count in own if count.used]
        totals = f"{sum(c.calls for c in own):,} | {sum(c.failed for c in own)}"
        print(f"| {name} | {len(own)} | {totals} | {min(ratios):.2g} to {max(ratios):.3g} |")


if __name__ == "__main__":
    main()
