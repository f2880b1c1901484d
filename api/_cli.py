"""The `opdiff` command. Whatever is slow to import is imported by the subcommand that needs it."""

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from .adapters.registry import ADAPTERS
from .cases import catalogue
from .engine.errors import UsageError

NOTHING_NEW, SOMETHING_NEW, COULD_NOT_RUN = 0, 1, 2

app = typer.Typer(
    help="Conformance and differential tests for tensor operators, against a NumPy reference.",
    epilog="Exit status: 0 nothing new; 1 a new finding; 2 wrong usage, or it could not run.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"opdiff {version('opdiff')}")
        raise typer.Exit


@app.callback()
def common(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    ops: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OP]...", help="Names, families or globs. Default: all."),
    ] = None,
    backend: Annotated[
        list[str] | None,
        typer.Option(
            metavar="B",
            help="torch, paddle, torch:cuda, paddle:gpu:1. Default: every installed framework, "
            "on every device.",
        ),
    ] = None,
    dtype: Annotated[list[str] | None, typer.Option(metavar="D", help="Default: all.")] = None,
    check: Annotated[
        list[str] | None,
        typer.Option(
            metavar="C", help="forward, gradient, layout, special, invalid. Default: all."
        ),
    ] = None,
    examples: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Cases for each operator, dtype and check. Default: 20 to 100, by operator.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed gives the same cases.")] = 0,
    workers: Annotated[
        str, typer.Option("-n", "--workers", metavar="WORKERS", help="Operators to judge at once.")
    ] = "auto",
    known: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A ledger of your own, beside the built-in one."),
    ] = None,
    no_known: Annotated[
        bool, typer.Option("--no-known", help="Report known defects as new.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if a known defect is fixed.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path(
        "opdiff-report"
    ),
) -> None:
    """Judge operators on backends, and write report.html, results.json and junit.xml."""
    from ._job import make_job
    from .engine import run as engine
    from .reports import files, terminal

    job = make_job(
        ops or (), backend or (), dtype or (), check or (), examples, seed, known, no_known
    )
    count = worker_count(workers)
    files.prepare(out)
    with terminal.progress_bar() as progress:
        results = engine.run(job, count, progress)
    files.write(results, out)
    terminal.print_summary(results, out)
    if not results.complete:
        raise UsageError("interrupted: the report holds only the operators that were finished")
    if not results.cases:
        raise UsageError("nothing was tested: the backends support none of the chosen cases")
    raise typer.Exit(
        SOMETHING_NEW if results.new_findings or (strict and results.fixed) else NOTHING_NEW
    )


def worker_count(text: str) -> int:
    if text.strip().lower() == "auto":
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if not text.strip().isdecimal() or int(text) < 1:
        raise UsageError(f"-n takes a number from 1 up, or auto, not {text!r}")
    return int(text)


@app.command("list")
def list_operators(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the operators, with their families and each framework's counterpart."""
    paths = {
        name: {a.name: a.bindings[name].path for a in ADAPTERS.values() if name in a.bindings}
        for name in catalogue.FAMILY_OF
    }
    if as_json:
        listed = [
            {"name": n, "family": f, "backends": paths[n]} for n, f in catalogue.FAMILY_OF.items()
        ]
        print(json.dumps(listed, indent=2))
        return
    rows = [["operator", "family", *ADAPTERS]]
    rows += [
        [n, f, *(paths[n].get(a, "-") for a in ADAPTERS)] for n, f in catalogue.FAMILY_OF.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def main() -> None:
    try:
        app(prog_name="opdiff")
    except UsageError as error:
        print(f"opdiff: {error}", file=sys.stderr)
        sys.exit(COULD_NOT_RUN)
    except Exception:
        # Python's own status for this would be 1, which here means a finding.
        traceback.print_exc()
        sys.exit(COULD_NOT_RUN)
