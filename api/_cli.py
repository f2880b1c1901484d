"""The `opdiff` command. Each subcommand imports its own slow modules, so that startup is fast."""

import json
import secrets
import sys
import time
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec.structs import replace
from typer import Argument, Option

from ._options import (
    Backends,
    Checks,
    Dtypes,
    Known,
    NoKnown,
    Ops,
    Out,
    Shard,
    Strict,
    Workers,
)
from ._settings import Settings, project_settings
from ._status import COULD_NOT_RUN
from .adapters.registry import ADAPTERS
from .cases import catalogue
from .engine.errors import UsageError
from .reports.console import aligned, print_lines

INTERRUPTED = 130
"""The status with which typer ends after Ctrl-C."""

app = typer.Typer(
    help="Conformance and differential tests for tensor operators, against a NumPy reference.",
    epilog="Exit status: 0 nothing new; 1 a new finding or a regression; "
    "2 wrong usage, or it could not run.",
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


def settings(context: typer.Context, **instead: Any) -> Settings:
    """Return the project's settings, overridden by `instead` and then by the command's options."""
    options = {k: v for k, v in context.params.items() if k in Settings.__struct_fields__}
    return replace(project_settings(Path.cwd()), **instead).overridden(**options)


@app.command()
def run(
    context: typer.Context,
    ops: Ops = None,
    backend: Backends = None,
    dtype: Dtypes = None,
    check: Checks = None,
    examples: Annotated[
        int | None,
        Option(metavar="N", help="Cases for each operator, dtype and check. Default: 6 to 100."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Names the cases. Default: 0.")] = None,
    workers: Workers = None,
    shard: Shard = None,
    known: Known = None,
    no_known: NoKnown = False,
    strict: Strict = None,
    out: Out = None,
) -> None:
    """Judge operators on backends, and write a report."""
    from . import _commands

    raise typer.Exit(_commands.run(settings(context), shard))


@app.command()
def hunt(
    context: typer.Context,
    ops: Ops = None,
    seconds: Annotated[float | None, Option(metavar="N", help="How long. Default: 60.")] = None,
    backend: Backends = None,
    dtype: Dtypes = None,
    check: Checks = None,
    examples: Annotated[
        int | None, Option(metavar="N", help="The most cases for each operator, dtype and check.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Default: a fresh one.")] = None,
    workers: Workers = None,
    shard: Shard = None,
    known: Known = None,
    no_known: NoKnown = False,
    strict: Strict = None,
    out: Out = None,
) -> None:
    """Look for new faults until the time is up, and write a bug report for each."""
    started = time.monotonic()
    from . import _commands

    chosen = settings(context, examples=None, seed=secrets.randbelow(10**9))
    raise typer.Exit(_commands.hunt(chosen, shard, started))


@app.command()
def qualify(
    context: typer.Context,
    backend: Backends = None,
    workers: Workers = None,
    known: Known = None,
    out: Out = None,
) -> None:
    """Try a GPU in a few minutes: every family, each floating type, and a Triton kernel."""
    from . import _qualify

    raise typer.Exit(_qualify.qualify(settings(context, backend=())))


@app.command()
def replay(
    context: typer.Context,
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...", help="Stored cases or their folder, recordings, Paddle call lines."
        ),
    ],
    backend: Backends = None,
    dtype: Dtypes = None,
    check: Checks = None,
    examples: Annotated[
        int | None, Option(metavar="N", help="Cases for each call without data. Default: 2.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Names their data. Default: 0.")] = None,
    memory: Annotated[
        int | None, Option(metavar="MIB", help="Skip a call that may need more. Default: 2048.")
    ] = None,
    workers: Workers = None,
    shard: Shard = None,
    known: Known = None,
    no_known: NoKnown = False,
    strict: Strict = None,
    out: Out = None,
) -> None:
    """Judge stored cases, or a model's calls, on any backend, and write a report."""
    from . import _commands

    chosen = settings(context, ops=(), dtype=(), check=(), examples=None)
    raise typer.Exit(_commands.replay(chosen, shard, files))


@app.command()
def explain(
    context: typer.Context,
    file: Annotated[Path, Argument(metavar="FILE", help="A stored case.")],
    backend: Backends = None,
    known: Known = None,
    no_known: NoKnown = False,
    out: Out = None,
) -> None:
    """Trace a stored case through the reference, and name the mistake."""
    from . import _commands

    raise typer.Exit(_commands.explain(settings(context, ops=(), dtype=(), check=()), file))


@app.command()
def compare(
    context: typer.Context,
    old: Annotated[Path, Argument(metavar="OLD", help="A results.json, or its folder.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The same, of the later run.")],
    out: Out = None,
) -> None:
    """List what broke, what was fixed and what got less accurate between two runs."""
    from . import _review

    raise typer.Exit(_review.compare(settings(context), old, new))


@app.command()
def report(
    context: typer.Context,
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="Each a results.json, or a folder.")
    ],
    strict: Strict = None,
    out: Out = None,
) -> None:
    """Merge shards, or draw a report again."""
    from . import _review

    raise typer.Exit(_review.report(settings(context), results))


@app.command()
def accept(
    context: typer.Context,
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="Each a results.json, or a folder.")
    ],
    known: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="Your ledger, which is made if need be. Default: the project's."
        ),
    ] = None,
) -> None:
    """Add the new findings of a run to your ledger, so that the next run fails only on others."""
    from . import _review

    raise typer.Exit(_review.accept(settings(context), results))


@app.command("list")
def list_operators(
    ops: Annotated[list[str] | None, typer.Argument(help="Names, families or globs.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the operators, with their families and each framework's counterpart."""
    paths = {
        name: {a.name: a.bindings[name].path for a in ADAPTERS.values() if name in a.bindings}
        for name in catalogue.FAMILY_OF
    }
    paths |= {name: dict(catalogue.load(name).calls or {}) for name in catalogue.added()}
    paths[catalogue.PROGRAM] = dict.fromkeys(ADAPTERS, "several calls")
    every = catalogue.families() | {catalogue.PROGRAM: catalogue.PROGRAMS}
    families = {name: every[name] for name in catalogue.select(ops or ())}
    if as_json:
        listed = [{"name": n, "family": f, "backends": paths[n]} for n, f in families.items()]
        print_lines([json.dumps(listed, indent=2)])
        return
    rows = [["operator", "family", *ADAPTERS]]
    rows += [[n, f, *(paths[n].get(a, "-") for a in ADAPTERS)] for n, f in families.items()]
    print_lines(aligned(rows))


def main() -> None:
    try:
        app(prog_name="opdiff")
    except SystemExit as stop:
        if stop.code != INTERRUPTED:
            raise
        print("opdiff: interrupted", file=sys.stderr)
        sys.exit(COULD_NOT_RUN)
    except UsageError as error:
        print(f"opdiff: {error}", file=sys.stderr)
        sys.exit(COULD_NOT_RUN)
    except Exception:
        # Python's own status for this would be 1, which here means a finding.
        traceback.print_exc()
        sys.exit(COULD_NOT_RUN)
