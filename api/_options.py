"""The options that several commands share. Their defaults come from the project's settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .engine.vocabulary import CHECKS

Ops = Annotated[
    list[str] | None, Argument(metavar="[OP]...", help="Names, families or globs. Default: all.")
]
Backends = Annotated[
    list[str] | None,
    Option(
        "--backend",
        metavar="B",
        help="NAME[+MODE][:DEVICE][@PYTHON]: torch, paddle+jit, torch+compile:cuda, paddle:gpu:1, "
        "paddle@old-venv/bin/python. Default: every installed one, eager, on every device.",
    ),
]
Dtypes = Annotated[list[str] | None, Option("--dtype", metavar="D", help="Default: all.")]
Checks = Annotated[
    list[str] | None,
    Option(
        "--check",
        metavar="C",
        help=f"{', '.join(CHECKS)}. Default: all, or for another package's backend the first five.",
    ),
]
Workers = Annotated[
    str | None,
    Option("-n", "--workers", metavar="WORKERS", help="Judging processes. Default: one a core."),
]
Shard = Annotated[
    str | None,
    Option("--shard", metavar="I/N", help="Only part I of N, from 1. `report` merges the parts."),
]
Known = Annotated[
    list[Path] | None,
    Option("--known", metavar="FILE", help="A ledger of your own, beside the built-in one."),
]
NoKnown = Annotated[bool, Option("--no-known", help="Report known defects as new.")]
Strict = Annotated[
    bool | None, Option("--strict/--no-strict", help="Fail if a known defect is fixed.")
]
Out = Annotated[
    str | None, Option("--out", metavar="DIR", help="Where to write. Default: opdiff-report.")
]
