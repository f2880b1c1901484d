"""The `opdiff` command. Whatever is slow to import is imported by the subcommand that needs it."""

import json
import secrets
import sys
import time
import traceback
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ._options import (
    OUT,
    Backends,
    Checks,
    Dtypes,
    Known,
    NoKnown,
    Ops,
    Out,
    Strict,
    Workers,
    worker_count,
)
from ._status import COULD_NOT_RUN
from .adapters.registry import ADAPTERS
from .cases import catalogue
from .engine.errors import UsageError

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
        bool, Option("--version", callback=show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    ops: Ops = None,
    backends: Backends = None,
    dtypes: Dtypes = None,
    checks: Checks = None,
    examples: Annotated[
        int | None,
        Option(metavar="N", help="Cases for each operator, dtype and check. Default: 20 to 100."),
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed gives the same cases.")] = 0,
    workers: Workers = "auto",
    known: Known = None,
    no_known: NoKnown = False,
    strict: Strict = False,
    out: Out = OUT,
) -> None:
    """Judge operators on backends, and write a report."""
    from . import _commands
    from ._job import make_job

    job = make_job(ops, backends, dtypes, checks, examples, seed, known, no_known)
    raise typer.Exit(_commands.run(job, worker_count(workers), strict, out))


@app.command()
def hunt(
    ops: Ops = None,
    seconds: Annotated[float, Option(metavar="N", help="How long to hunt.")] = 60,
    backends: Backends = None,
    dtypes: Dtypes = None,
    checks: Checks = None,
    examples: Annotated[
        int | None, Option(metavar="N", help="The most cases for each operator, dtype and check.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Default: a fresh one.")] = None,
    workers: Workers = "auto",
    known: Known = None,
    no_known: NoKnown = False,
    strict: Strict = False,
    out: Out = OUT,
) -> None:
    """Look for new faults until the time is up, and write a bug report for each."""
    started = time.monotonic()
    from . import _commands
    from ._job import make_job

    seed = secrets.randbelow(10**9) if seed is None else seed
    job = make_job(ops, backends, dtypes, checks, examples, seed, known, no_known)
    raise typer.Exit(_commands.hunt(job, worker_count(workers), strict, out, seconds, started))


@app.command()
def replay(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Stored cases, or their folder.")
    ],
    backends: Backends = None,
    dtypes: Dtypes = None,
    checks: Checks = None,
    examples: Annotated[int | None, Option(metavar="N", help="No effect on stored cases.")] = None,
    seed: Annotated[int, Option(metavar="S", help="No effect on stored cases.")] = 0,
    workers: Workers = "auto",
    known: Known = None,
    no_known: NoKnown = False,
    strict: Strict = False,
    out: Out = OUT,
) -> None:
    """Judge stored cases on any backend, and write a report."""
    from . import _commands
    from ._job import make_job

    job = make_job(None, backends, dtypes, checks, examples, seed, known, no_known)
    raise typer.Exit(_commands.replay(job, worker_count(workers), strict, out, files))


@app.command()
def explain(
    file: Annotated[Path, Argument(metavar="FILE", help="A stored case.")],
    backends: Backends = None,
    known: Known = None,
    no_known: NoKnown = False,
    out: Out = OUT,
) -> None:
    """Trace a stored case through the reference, and name the mistake."""
    from . import _commands
    from ._job import make_job

    job = make_job(backends=backends, known=known, no_known=no_known)
    raise typer.Exit(_commands.explain(job, out, file))


@app.command("list")
def list_operators(
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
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
