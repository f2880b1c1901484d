"""A model's calls, judged forward and backward. Each is measured in a process of its own."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from opdiff import assert_conforms

from .figures import Figure, on_one_thread

TIMES_TORCH, LEAST_SECONDS, GIGABYTES = 10, 2, 2
STEM, HEADS = (32, 64, 112, 112), (1, 12, 2048, 64)
ATTENTION = "scaled_dot_product_attention"
CALLS: dict[str, tuple[Any, ...]] = {
    # A tuple is the shape of a tensor.
    "embedding, 30,522 × 768": ("embedding", (8, 512), (30522, 768)),
    "conv2d, 3 × 3 on 32×64×56×56": ("conv2d", (32, 64, 56, 56), (64, 64, 3, 3), None, 1, 1),
    "conv2d, 7 × 7 on 32×3×224×224": ("conv2d", (32, 3, 224, 224), (64, 3, 7, 7), None, 2, 3),
    "batch_norm of its result": ("batch_norm", STEM, None, None, (64,), (64,), True),
    "relu of the same": ("relu", STEM),
    "max_pool2d of the same": ("max_pool2d", STEM, 3, 2, 1),
    "attention, 1×12×2048×64": (ATTENTION, HEADS, HEADS, HEADS),
    "the same, causal": (ATTENTION, HEADS, HEADS, HEADS, None, 0.0, True),
}


def cpu_seconds(function: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = function()
    return time.process_time() - started, result


def measured(op: str, *given: Any) -> tuple[float, float, float, float]:
    """Return opdiff's seconds, its peak in GB, the share that it judged, and torch's seconds."""
    import torch

    def both_passes(args: list[Any]) -> None:
        out = function(*args)
        out.backward(out.detach())

    def in_float64(x: Any) -> Any:
        return x.double().requires_grad_() if torch.is_tensor(x) and x.is_floating_point() else x

    torch.manual_seed(0)
    function = getattr(torch.nn.functional, op)
    args = [torch.randn(x) if isinstance(x, tuple) else x for x in given]
    if op == "embedding":
        args[0] = torch.randint(len(args[1]), given[0])
    # The kernel runs in this process, so its own time and memory count too.
    check = partial(assert_conforms, op, checks=["gradient"], examples=0, isolate=False)
    with on_one_thread():
        ours, result = cpu_seconds(lambda: check(function, args=args))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        theirs, _ = cpu_seconds(partial(both_passes, list(map(in_float64, args))))
    return ours, peak, result.sampled or 1, theirs


def against_torch() -> Iterator[Figure]:
    """Large calls: the processor's time for one gradient case, and the process's peak memory"""
    for name, call in CALLS.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            ours, peak, share, theirs = pool.submit(measured, *call).result()
        basis = f"torch in float64 {theirs:.2f} s; {share:.0%} of the elements judged"
        yield Figure(
            name, ours, " s", basis, most=round(max(TIMES_TORCH * theirs, LEAST_SECONDS), 1)
        )
        yield Figure("", peak, " GB", most=GIGABYTES)
