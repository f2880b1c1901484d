"""What a device needs beyond the CPU: its switches, and reading its errors."""

import re
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from .adapter import Switches
from .messages import NoResult
from .runtime import Runtime

OUT_OF_MEMORY = re.compile(r"out of memory|OutOfMemory|STATUS_ALLOC_FAILED", re.IGNORECASE)
STRAY_ACCESS = re.compile(r"illegal memory access|misaligned address|illegal instruction")
"""What a segmentation fault is on the CPU."""
NO_ROOM = "the device ran out of memory"


def select(runtime: Runtime, wanted: str, turn: int | None = None) -> str:
    """Return the device as its framework spells it.

    With a `turn`, the cards of a kind are taken in turn, unless `wanted` names one.
    """
    present = runtime.describe().devices
    found = [n for n in present if wanted.lower() in (n.lower(), n.lower().partition(":")[0])]
    if not found:
        raise LookupError(f"there is no device {wanted!r} here, only {', '.join(present)}")
    device = str(found[0][: len(wanted)])
    runtime.select(device if turn is None or len(found) == 1 else found[turn % len(found)])
    if device != "cpu":
        probe(runtime)
    return device


def set_attributes(switches: Switches) -> dict[str, str]:
    """Set the framework's switches, and return every switch as text for the results."""
    state = dict(switches.environment)
    for path, value in switches.attributes.items():
        owner, _, name = path.rpartition(".")
        # It is not read back: torch refuses that once its newer switches for TF32 have been used.
        setattr(resolve_name(owner), name, value)
        state[".".join(path.split(".")[-2:])] = str(value)
    return state


def probe(runtime: Runtime) -> None:
    """Raises if the device takes no more work."""
    tensor = runtime.load(np.ones(1, np.float32), "float32")
    runtime.synchronize()
    runtime.read(tensor)


def settled(runtime: Runtime, reply: NoResult) -> NoResult:
    """Wait for the device after a call has raised, and return what that makes of the reply.

    A call may start a kernel that fails, and then raise for another reason.
    """
    late = ""
    try:
        probe(runtime)
    except Exception as error:
        late = str(error) or type(error).__name__
    for line in filter(STRAY_ACCESS.search, f"{reply.text}\n{late}".splitlines()):
        return NoResult("crash", line.strip()[:200], needs_restart=True)
    if OUT_OF_MEMORY.search(reply.text):
        # The card is shared, so this says nothing of the call.
        return NoResult("skipped", NO_ROOM, needs_restart=True)
    # After a device-side assertion, every call in the process fails.
    return replace(reply, needs_restart=reply.needs_restart or bool(late))
