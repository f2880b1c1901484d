"""Limit this process's memory, fill it with junk, and make it quick. This only works on Linux."""

import ctypes
import platform
import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

MADV_COLLAPSE, HUGE = 25, 2**21
ALLOCATED = re.compile(r"^(\w+)-(\w+) rw-p \w+ 00:00 0 *(?:\[heap\])?$", re.MULTILINE)
LARGEST_KEPT = 31 * 2**20
STATM, MAPS = Path("/proc/self/statm"), Path("/proc/self/maps")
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
    with STATM.open("rb", buffering=0) as sizes:
        return int(sizes.read(256).split()[5]) * resource.getpagesize()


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


def use_huge_pages() -> None:
    """Move what this process has allocated into huge pages, where Linux can.

    A fork copies an entry for each page, and the child's end frees them all again.
    """
    if (library := glibc()) is None or not MAPS.exists():
        return
    for first, last in ALLOCATED.findall(MAPS.read_text(errors="replace")):
        for page in range(-(-int(first, 16) // HUGE), int(last, 16) // HUGE):
            library.madvise(ctypes.c_void_p(page * HUGE), ctypes.c_size_t(HUGE), MADV_COLLAPSE)


def keep_freed_memory() -> None:
    """Free one large block, after which glibc keeps twice as much for reuse.

    Otherwise each temporary array of a bound comes from the system again, page by page.
    """
    np.empty(LARGEST_KEPT, np.uint8)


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
