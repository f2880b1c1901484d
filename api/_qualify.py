"""`opdiff qualify`: a short trial of a device, with some operators of every family."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from ._commands import judge
from ._job import job_for
from ._settings import Settings
from ._status import COULD_NOT_RUN, NOTHING_NEW, SOMETHING_NEW
from .adapters.native import FLOATS
from .cases import catalogue
from .engine.backends.specs import BackendSpec
from .engine.errors import UsageError
from .reports.console import print_lines

PER_FAMILY, EXAMPLES = 3, 6
CHECKS = ("forward", "gradient", "layout", "special")
"""Invalid calls are left out, since each device assertion costs a new context."""


def sampled_operators() -> list[str]:
    """Return the first operator of each family, and others that are spread evenly over it."""
    families = catalogue.FAMILIES.values()
    return [name for names in families for name in names[:: -(-len(names) // PER_FAMILY)]]


def qualify(settings: Settings) -> int:
    named = bool(settings.backend)
    ops = tuple(sampled_operators())
    settings = replace(settings, ops=ops, dtype=FLOATS, check=CHECKS, examples=EXAMPLES)
    specs = [spec for spec in job_for(settings).placed() if named or spec.device != "cpu"]
    if not specs:
        raise UsageError("no framework has a device here; to try the CPU, pass --backend torch")
    if not named:
        settings = replace(settings, backend=tuple(spec.name for spec in specs))
    statuses = [judge(job_for(settings), settings)]
    statuses += [triton_status(spec, Path(settings.out)) for spec in specs]
    return SOMETHING_NEW if SOMETHING_NEW in statuses else max(statuses)


def triton_status(spec: BackendSpec, out: Path) -> int:
    """Check a Triton kernel on the device. On the CPU, Triton's interpreter runs it."""
    kind = spec.device.partition(":")[0]
    if spec.framework != "torch" or kind not in ("cpu", "cuda"):
        print_lines([f"No Triton kernel was run for {spec.name}, which Triton does not serve."])
        return NOTHING_NEW
    if spec.python or find_spec("triton") is None:
        print("opdiff: the Triton kernel needs `triton` beside opdiff itself", file=sys.stderr)
        return COULD_NOT_RUN
    folder = out / f"triton-{spec.device.replace(':', '-')}"
    command = [sys.executable, "-m", f"{__package__}._triton_kernel", spec.device, str(folder)]
    interpreted = {"TRITON_INTERPRET": "1"} if kind == "cpu" else {}
    found = subprocess.run(command, env=os.environ | interpreted, check=False).returncode
    return found if found in (NOTHING_NEW, SOMETHING_NEW) else COULD_NOT_RUN
