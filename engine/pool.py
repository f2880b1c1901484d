"""The pool of judging processes. They and their workers end when the parent does."""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from .errors import UsageError
from .job import Job

T = TypeVar("T")
INTERRUPTIONS = (signal.SIGINT, signal.SIGHUP)


@dataclass(frozen=True)
class Pool:
    executor: ProcessPoolExecutor
    counter: Any

    def submit(self, task: Callable[..., T], *args: Any) -> Future[T]:
        """Call `task(job, *args)` in a judging process."""
        # A process that starts here inherits the mask, so Ctrl-C cannot interrupt its imports.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTIONS)
        try:
            return self.executor.submit(_perform, task, *args)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    @property
    def ticks(self) -> int:
        return int(self.counter.value)


@contextmanager
def judging_pool(job: Job, workers: int) -> Iterator[Pool]:
    """Yield a pool. Any task that is still running at the end is killed."""
    context = multiprocessing.get_context("spawn")
    counter = context.Value("q", 0)
    others = multiprocessing.active_children()
    # Through a pipe, each process would have to finish its imports before the next could start.
    shared: Any = context.RawArray("c", len(pickled := pickle.dumps(job)))
    shared.raw = pickled
    executor = ProcessPoolExecutor(workers, context, _join, (shared, counter))
    try:
        yield Pool(executor, counter)
    except BrokenProcessPool:
        raise UsageError(
            "a judging process was killed; if memory ran out, try a lower -n"
        ) from None
    finally:
        # A process's workers end with it, as soon as their socket closes.
        for process in multiprocessing.active_children():
            if process not in others:
                process.kill()
        # Waiting would never end if a process was killed while it sent its result.
        executor.shutdown(wait=False, cancel_futures=True)


_job: Job
_counter: Any = None


def tick(cases: int) -> None:
    """Tell the parent, if there is one, that some cases are done."""
    if _counter is not None:
        with _counter.get_lock():
            _counter.value += cases


def _join(shared: Any, counter: Any) -> None:
    global _job, _counter
    _job, _counter = pickle.loads(shared.raw), counter
    for interruption in INTERRUPTIONS:
        signal.signal(interruption, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTIONS)
    # The reference's small products gain nothing from threads, and the workers need the cores.
    threadpool_limits(1)
    # The ledger lives to the end, so the collector need not go through it again and again.
    gc.freeze()

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _perform(task: Callable[..., T], *args: Any) -> T:
    return task(_job, *args)
