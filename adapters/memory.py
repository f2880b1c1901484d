"""Limit this process's memory, and fill new memory with junk. This only works on Linux."""

import ctypes
import platform
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

M_PERTURB, JUNK = -6, 0x81
"""glibc then fills new memory with 0x7E bytes: huge in every type, and NaN in float16."""
DEVICE_JUNK, DEVICE_BLOCKS = 0x7E, (2**20,) * 8 + (2**27,)
"""A device's allocator reuses freed blocks. torch has a separate pool for those up to 1 MiB."""


def limit_memory(spare: int) -> None:
    """Allow this process `spare` bytes more than it has at present."""
    with suppress(OSError, ValueError):
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (memory_used() + spare, hard))


def memory_used() -> int:
    return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()


def has_less_than(spare: int) -> bool:
    """Return whether fewer than `spare` bytes are left under the limit."""
    limit, _ = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(OSError):
        return limit != resource.RLIM_INFINITY and limit - memory_used() < spare
    return False


@contextmanager
def memory_limited(spare: int) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_DATA)
    limit_memory(spare)
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@cache
def glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@contextmanager
def dirty_memory(wanted: bool) -> Iterator[None]:
    """Fill new memory with junk, since zeros would hide a read of what was never written."""
    if not wanted or (library := glibc()) is None:
        yield
        return
    library.mallopt(M_PERTURB, JUNK)
    try:
        yield
    finally:
        library.mallopt(M_PERTURB, 0)
