"""How small a fault is caught at a model's sizes, by opdiff and by two fixed tolerances?

    python benchmarks/sharpness.py [--seed S] [OP…]

Each tool gets one call with standard normal data. opdiff gets it as `args`, with its default
settings. The others compare the result with the reference's, rounded to its type:
`torch.testing.assert_close` with its defaults, and with 1e-2 as both tolerances.
"""

import argparse
import multiprocessing
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any

import numpy as np
from kernels.tiled import SOUND, Tiled
from long_calls import ATTENTION, MODEL_SIZES, RANDOM, arguments
from subjects import first_failing
from threadpoolctl import threadpool_limits

import opdiff
from opdiff.reports.resolution import shown

TARGETS = {"float32": 1e-4, "float16": 0.005, "bfloat16": 0.03}
TOOLS = ("opdiff", "assert_close", "1e-2")
BY_TILE = "sum in a half type, by tile"
"""This fault may be as small as the rounding of a sound half kernel, so it has no target."""
SOUND_KERNEL = "sound kernel (false alarms)"
SOUND_EXAMPLES = 2
"""Some of the sound kernels are slow, and `false_alarms.py` gives them many more cases."""


def faults(op: str, dtype: str) -> Iterator[tuple[str, Tiled]]:
    for sign in (1, -1):
        yield f"uniform error in {dtype}", Tiled(factor=1 + sign * TARGETS[dtype])
    yield "dropped tail tile", Tiled(tail=False)
    yield BY_TILE, Tiled(narrow_sums=True)
    yield "sum in a half type, by term", Tiled("sequential", narrow_sums=True)
    if op in ("matmul", "conv2d", ATTENTION) and dtype == "float32":
        yield "undeclared TF32", Tiled(tf32=True)


def is_far(got: np.ndarray, right: np.ndarray, **tolerances: float) -> bool:
    import torch

    dtype = getattr(torch, got.dtype.name)
    pair = (torch.tensor(np.asarray(x, np.float64)).to(dtype) for x in (got, right))
    try:
        torch.testing.assert_close(*pair, **tolerances)
    except AssertionError:
        return True
    return False


def measure(op: str, dtype: str, seed: int) -> tuple[float, list[tuple[str, tuple[bool, ...]]]]:
    """Return the resolution that opdiff states, and which tools object to each kernel."""
    rng = np.random.default_rng(seed)
    args = arguments(op, MODEL_SIZES[op], dtype, rng, lambda: RANDOM["normal"])
    settings: dict[str, Any] = {"args": args, "seed": seed, "isolate": False}
    right, rows = getattr(opdiff.reference, op)(*args), []
    with threadpool_limits(1), np.errstate(all="ignore"):
        for kind, kernel in [*faults(op, dtype), *((SOUND_KERNEL, k) for k in SOUND.values())]:
            fn = getattr(kernel, op)
            few = {"examples": SOUND_EXAMPLES} if kind == SOUND_KERNEL else {}
            ours, got = first_failing(op, fn, **settings, **few) is not None, fn(*args)
            rows.append(
                (kind, (ours, is_far(got, right), is_far(got, right, rtol=1e-2, atol=1e-2)))
            )
        return opdiff.check(op, getattr(Tiled(), op), checks=["forward"], **settings).resolution[
            dtype
        ], rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("ops", nargs="*", default=list(MODEL_SIZES), metavar="OP")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tasks = list(product(args.ops, TARGETS, [args.seed]))
    counts, wrong = defaultdict[str, Counter[str]](Counter), 0
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        results = pool.map(measure, *zip(*tasks, strict=True))
        for (op, dtype, _), (resolution, rows) in zip(tasks, results, strict=True):
            errors = [kind for kind, (ours, *_) in rows if ours == (kind == SOUND_KERNEL)]
            wrong += len(set(errors) - {BY_TILE})
            print(
                f"{op:30} {dtype:9} resolution {shown(resolution):8}", *errors, sep="  ", flush=True
            )
            for kind, verdicts in rows:
                counts[kind].update({"kernels": 1, **dict(zip(TOOLS, verdicts, strict=True))})
    columns = ("kernels", *TOOLS)
    print(f"\n{'':30}", *(f"{name:>12}" for name in columns))
    for kind, count in sorted(counts.items()):
        print(f"{kind:30}", *(f"{count[name]:12}" for name in columns))
    raise SystemExit(1 if wrong else 0)


if __name__ == "__main__":
    main()
