"""The options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .engine.errors import UsageError

OUT = Path("opdiff-report")

Ops = Annotated[
    list[str] | None, Argument(metavar="[OP]...", help="Names, families or globs. Default: all.")
]
Backends = Annotated[
    list[str] | None,
    Option(
        "--backend",
        metavar="B",
        help="torch, paddle, torch:cuda, paddle:gpu:1. Default: every installed framework, "
        "on every device.",
    ),
]
Dtypes = Annotated[list[str] | None, Option("--dtype", metavar="D", help="Default: all.")]
Checks = Annotated[
    list[str] | None,
    Option(
        "--check", metavar="C", help="forward, gradient, layout, special, invalid. Default: all."
    ),
]
Workers = Annotated[
    str, Option("-n", "--workers", metavar="WORKERS", help="Processes that judge at once.")
]
Known = Annotated[
    list[Path] | None,
    Option("--known", metavar="FILE", help="A ledger of your own, beside the built-in one."),
]
NoKnown = Annotated[bool, Option("--no-known", help="Report known defects as new.")]
Strict = Annotated[bool, Option("--strict", help="Fail if a known defect is fixed.")]
Out = Annotated[Path, Option("--out", metavar="DIR", help="Where to write.")]


def worker_count(text: str) -> int:
    if text.strip().lower() == "auto":
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not text.strip().isdecimal() or int(text) < 1:
        raise UsageError(f"-n takes a number from 1 up, or auto, not {text!r}")
    return int(text)
