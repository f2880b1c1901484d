"""How many faulty fused kernels does `opdiff.check` catch, and how many sound ones does it fail?

    python benchmarks/fused.py [--seed S] [--workers N] [--labels] [NAME…]

Each tool gets the user's reference function and one call with ordinary data. opdiff gets that call
as `args`, and only what is true of the kernel besides. The others compare the outputs and the
gradients with those of the eager reference: `torch.testing.assert_close` with its defaults, and
with 1e-2 as both tolerances. If opdiff refuses a kernel or judges too little, that is a miss or a
false alarm. NAME is a part of a kernel's name, or a pattern.

`--labels` runs no tool. It shows in float64 that each kernel is sound or faulty as it claims.
"""

import argparse
import multiprocessing
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import repeat
from statistics import median
from textwrap import indent

import torch
from fused_kernels import KERNELS
from fused_kernels.common import Fused
from fused_kernels.labels import evidence, passes

import opdiff

BY_NAME = {kernel.name: kernel for kernel in KERNELS}
TOLERANCES = {"assert_close": {}, "1e-2": {"atol": 1e-2, "rtol": 1e-2}}
TOOLS = ("opdiff", *TOLERANCES)


@dataclass(frozen=True)
class Trial:
    name: str
    right: dict[str, bool]
    """By tool, whether it passed a sound kernel or found a fault in a faulty one."""
    seconds: float
    message: str


def is_close(got: torch.Tensor, right: torch.Tensor, tolerances: dict[str, float]) -> bool:
    if tolerances and got.dtype == right.dtype == torch.float8_e4m3fn:
        # torch compares float8 only bit by bit.
        got, right = got.float(), right.float()
    try:
        torch.testing.assert_close(got, right, **tolerances)
    except AssertionError:
        return False
    return True


def trial(name: str, seed: int) -> Trial:
    kernel = BY_NAME[name]
    reference, args = kernel.problem.reference, kernel.problem.args(kernel.dtype, seed)
    pairs = list(zip(passes(kernel.fn, args), passes(reference, args), strict=True))
    right = {
        tool: all(is_close(*pair, tolerances) for pair in pairs) == kernel.sound
        for tool, tolerances in TOLERANCES.items()
    }
    started = time.monotonic()
    try:
        result = opdiff.check(reference, kernel.fn, args=args, seed=seed, **kernel.declared)
        right["opdiff"], message = result.ok if kernel.sound else bool(result.findings), str(result)
    except Exception as error:
        right["opdiff"], message = False, f"refused: {type(error).__name__}: {error}"
    return Trial(name, right, time.monotonic() - started, message)


def show(each: Trial) -> None:
    good, bad = ("passed", "FALSE ALARM") if BY_NAME[each.name].sound else ("caught", "MISSED")
    verdicts = ", ".join(f"{tool} {good if each.right[tool] else bad}" for tool in TOOLS)
    print(f"{each.seconds:5.1f} s  {each.name}: {verdicts}", flush=True)
    if not each.right["opdiff"]:
        print(indent(each.message, " " * 9), flush=True)


def table(trials: list[Trial]) -> Iterable[str]:
    yield f"| | Kernels | {' | '.join(TOOLS)} |\n|---|---|{'---|' * len(TOOLS)}"
    for sound, what in ((False, "Faults caught"), (True, "False alarms")):
        for dtype in ("float32", "bfloat16", "float16", ""):
            own = [t for t in trials if BY_NAME[t.name].sound == sound]
            own = [t for t in own if dtype in ("", t.name.split("/")[1])]
            counts = (str(sum(t.right[tool] != sound for t in own)) for tool in TOOLS)
            yield f"| {what}, {dtype or 'in all'} | {len(own)} | {' | '.join(counts)} |"
    for sound, what in ((True, "a sound"), (False, "a faulty")):
        if seconds := [t.seconds for t in trials if BY_NAME[t.name].sound == sound]:
            yield f"\nOn {what} kernel: median {median(seconds):.1f} s, most {max(seconds):.1f} s."


def check_labels(kernels: list[Fused]) -> int:
    found = {kernel.name: evidence(kernel, KERNELS) for kernel in kernels}
    for name, why in found.items():
        print(f"{name}: {why or 'NOT SHOWN'}")
    return 0 if all(found.values()) else 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=None)
    parser.add_argument("--labels", action="store_true")
    given = parser.parse_args()
    names = [name for name in BY_NAME if any(fnmatch(name, f"*{p}*") for p in given.names)]
    if not names:
        parser.error("no kernel has such a name")
    if given.labels:
        sys.exit(check_labels([BY_NAME[name] for name in names]))
    trials, context = [], multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(given.workers, context, torch.set_num_threads, (1,)) as pool:
        for each in pool.map(trial, names, repeat(given.seed)):
            show(each)
            trials.append(each)
    print("", *table(trials), sep="\n")


if __name__ == "__main__":
    main()
