"""A limit on what this process may allocate. It works on Linux, and is no limit elsewhere."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def limit_memory(spare: int) -> None:
    """To `spare` bytes more than it has now."""
    with suppress(OSError, ValueError):
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (used + spare, hard))


@contextmanager
def memory_limited(spare: int) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_DATA)
    limit_memory(spare)
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
