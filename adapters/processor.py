"""The processor, and the vector instructions that a framework's libraries may use on it."""

import os
import platform
from contextlib import suppress
from pathlib import Path

INSTRUCTIONS = ("avx", "avx2", "avx512")
"""The sets of x86 that a ledger entry may name. Each includes the earlier ones."""
FLAGS = {"avx": "avx", "avx2": "avx2", "avx512": "avx512bw"}
LIMITS = ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS")
"""The environment variables that hold a library to an older set."""
NO_LIMIT = ("", "all", "default")


def about_processor() -> dict[str, str]:
    """Return Linux's description of the first core, or nothing on another system."""
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
        pairs = (line.partition(":") for line in lines)
        return {key.strip(): value.strip() for key, _, value in pairs}
    return {}


def processor() -> str:
    """Name the CPU and its widest vector instructions."""
    about = about_processor()
    widest = [
        name.upper() for name in ("avx512f", "avx2") if name in about.get("flags", "").split()
    ]
    return ", ".join([about.get("model name") or platform.machine(), *widest[:1]])


def limits() -> dict[str, str]:
    return {name: os.environ[name] for name in LIMITS if name in os.environ}


def instructions(own: str | None = None) -> str:
    """Return the widest set that every library may use. `own` is the framework's own."""
    flags = about_processor().get("flags", "").split()
    caps = [level(limit) for limit in limits().values() if limit.lower() not in NO_LIMIT]
    offered = sum(FLAGS[name] in flags for name in INSTRUCTIONS)
    usable = min([offered, *caps, *([] if own is None else [level(own)])])
    return ("baseline", *INSTRUCTIONS)[usable]


def level(name: str) -> int:
    """Count the sets that a name such as `AVX512_CORE_BF16` includes."""
    word = name.lower().replace("avx10", "avx512")
    return max((n for n, each in enumerate(INSTRUCTIONS, 1) if word.startswith(each)), default=0)
