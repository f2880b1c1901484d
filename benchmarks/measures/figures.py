"""Timing rivals fairly, and holding a figure against its target."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    basis: str = ""
    """The measurements behind it."""
    least: float = -inf
    most: float = inf

    @property
    def missed(self) -> bool:
        return not self.least <= self.value <= self.most

    def __str__(self) -> str:
        ends = {"≥": self.least, "≤": self.most}
        target = " ".join(f"{sign} {end:g}" for sign, end in ends.items() if abs(end) < inf)
        verdict = "MISSED" if self.missed else "met" if target else ""
        value = f"{self.value:.3g}{self.unit}"
        return f"{self.what:46}{value:>8}  {target:7}{verdict:7}{self.basis}".rstrip()


def quickest(*rivals: Callable[[], object], rounds: int = 5) -> list[float]:
    """The least seconds of each. They take turns, so that a busy moment cannot favour one."""
    best = [inf] * len(rivals)
    for _ in range(rounds):
        for number, rival in enumerate(rivals):
            started = time.perf_counter()
            rival()
            best[number] = min(best[number], time.perf_counter() - started)
    return best


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """This thread, and every process that it starts meanwhile."""
    before = os.sched_getaffinity(0)
    if len(before) < count:
        raise SystemExit(f"this measure needs {count} cores")
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def on_one_thread() -> Iterator[None]:
    import torch

    torch.set_num_threads(1)
    with on_cores(1), threadpool_limits(1):
        yield
