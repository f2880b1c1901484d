"""The time and memory of the command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import opdiff
from opdiff.engine.files.resultfiles import read_results

from .figures import Figure, on_cores, quickest

ROOT = Path(__file__).parents[2]
OPDIFF = (sys.executable, "-m", "opdiff")
RELEASE = "7a88745"
"""The commit whose rate a run is to double."""
SHARED = (
    "--check=forward,gradient,layout,special,invalid",
    "--dtype=float64,float32,float16,bfloat16,int64,int32,int16,int8,uint8,bool",
)
"""The checks and types that this commit has too."""
EVERY = 8


def kibibytes(pid: int) -> int:
    """The proportional set size of a process and all its descendants."""
    with suppress(OSError, StopIteration):
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        own = next(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        files = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(kibibytes(int(c)) for file in files for c in file.read_text().split())
    return 0


def watched(*arguments: str, quiet: bool = False, env: dict[str, str] | None = None) -> list[int]:
    """Run the command, and return its memory in KiB, once a second."""
    samples, stdout = [], subprocess.DEVNULL if quiet else None
    with subprocess.Popen([*OPDIFF, *arguments], stdout=stdout, env=env) as p:
        while p.returncode is None:
            samples.append(kibibytes(p.pid))
            with suppress(subprocess.TimeoutExpired):
                p.wait(1)
    if p.returncode not in (0, 1):
        raise SystemExit(p.returncode)
    return samples


def start_up() -> Iterator[Figure]:
    """Commands that judge nothing"""
    for argument in ("--help", "list"):
        run = partial(subprocess.run, capture_output=True, text=True, check=True)
        ours, bare = quickest(
            partial(run, [*OPDIFF, argument]), partial(run, [OPDIFF[0], "-c", ""])
        )
        yield Figure(f"opdiff {argument}", ours, " s", f"Python alone: {bare:.2f} s", most=0.5)
        lines = run([OPDIFF[0], "-X", "importtime", *OPDIFF[1:], argument]).stderr.splitlines()
        imported = {line.rpartition("|")[2].strip() for line in lines}
        yield Figure(
            "  frameworks that it imports", len(imported & {"torch", "paddle"}), "", most=0
        )


def timed_run(
    cores: int, *arguments: str, env: dict[str, str] | None = None
) -> tuple[float, float, int]:
    """Return the seconds, the peak in GB, and the cases."""
    with tempfile.TemporaryDirectory() as out, on_cores(cores):
        started = time.perf_counter()
        samples = watched("run", *arguments, "-n", str(cores), "--out", out, quiet=True, env=env)
        seconds = time.perf_counter() - started
        return seconds, max(samples) * 1024 / 1e9, read_results(Path(out)).cases


def whole_run() -> Iterator[Figure]:
    """`opdiff run`: the whole catalogue on both frameworks"""
    seconds, peak, cases = timed_run(2)
    yield Figure("time on two cores", seconds, " s", f"{cases:,} cases", most=480)
    yield Figure("memory of all its processes", peak, " GB", most=2.5)


def against_release() -> Iterator[Figure]:
    """`opdiff run` of every eighth operator that the release has, with its checks and types"""
    run = partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        archive, installed = Path(folder, "release.tar"), Path(folder, "installed")
        run(["git", "archive", "--prefix=opdiff/", "-o", archive, RELEASE], cwd=ROOT)
        run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", installed, archive])
        env = {**os.environ, "PYTHONPATH": str(installed)}
        listed = json.loads(run([*OPDIFF, "list", "--json"], env=env).stdout)
        arguments = *(each["name"] for each in listed[EVERY // 2 :: EVERY]), *SHARED
        before, _, fewer = timed_run(2, *arguments, env=env)
    (two, _, cases), (one, _, _) = timed_run(2, *arguments), timed_run(1, *arguments)
    rates = cases / two, fewer / before
    basis = f"{cases:,} cases at {rates[0]:.0f}/s; {fewer:,} at {rates[1]:.0f}/s"
    yield Figure("cases a second, against the release", rates[0] / rates[1], "×", basis, least=2)
    yield Figure("two cores against one", one / two, "×", f"{two:.0f} s; {one:.0f}", least=1.8)


def more_calls() -> Iterator[Figure]:
    """`opdiff replay` of ten times the distinct calls"""
    import torch

    taken = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (300, 3000):
            with opdiff.record(file := Path(folder, f"{count}.jsonl")):
                for number in range(count):
                    torch.nn.functional.leaky_relu(torch.ones(8, 64), number / count)
            started = time.perf_counter()
            samples = watched(
                "replay", str(file), "--backend=torch", "--out", f"{file}-out", quiet=True
            )
            taken.append((time.perf_counter() - started, max(samples) / 1024))
    for what, unit, few, many in zip(("time", "memory"), ("s", "MiB"), *taken, strict=True):
        yield Figure(what, many / few, "×", f"{many:.0f} {unit}; {few:.0f}", most=10)
