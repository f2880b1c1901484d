"""The time and memory of the command."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from opdiff.engine.files.resultfiles import read_results

from .figures import Figure, on_cores, quickest

OPDIFF = (sys.executable, "-m", "opdiff")


def kibibytes(pid: int) -> int:
    """The proportional set size of a process and all its descendants."""
    with suppress(OSError, StopIteration):
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        own = next(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        files = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(kibibytes(int(c)) for file in files for c in file.read_text().split())
    return 0


def watched(*arguments: str, quiet: bool = False) -> list[int]:
    """Run the command, and return its memory in KiB, once a second."""
    samples = []
    with subprocess.Popen([*OPDIFF, *arguments], stdout=subprocess.DEVNULL if quiet else None) as p:
        while p.returncode is None:
            samples.append(kibibytes(p.pid))
            with suppress(subprocess.TimeoutExpired):
                p.wait(1)
    if p.returncode not in (0, 1):
        raise SystemExit(p.returncode)
    return samples


def timed_run(cores: int) -> tuple[float, float, int]:
    """Seconds, the peak in GB, and the cases."""
    with tempfile.TemporaryDirectory() as out, on_cores(cores):
        started = time.perf_counter()
        samples = watched("run", "-n", str(cores), "--out", out, quiet=True)
        seconds = time.perf_counter() - started
        return seconds, max(samples) * 1024 / 1e9, read_results(Path(out)).cases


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


def whole_run() -> Iterator[Figure]:
    """`opdiff run`: the whole catalogue on both frameworks"""
    two, peak, cases = timed_run(2)
    yield Figure("time on two cores", two, " s", f"{cases:,} cases", most=300)
    yield Figure("memory of all its processes", peak, " GB", most=2.5)
    one, _, _ = timed_run(1)
    yield Figure("two cores against one", one / two, "×", f"{two:.0f} s; {one:.0f}", least=1.7)
