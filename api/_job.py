"""The job and the output folder for a user's options. The command and the plugin share this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ._settings import Settings
from .cases import catalogue
from .engine import plugins
from .engine.backends.specs import installed, parse_specs
from .engine.entry_checks import check_entry
from .engine.errors import UsageError, naming
from .engine.files.ledgers import read_ledger
from .engine.job import Job
from .engine.ledger import Entry
from .engine.selection import Selection
from .engine.shards import parse_shard
from .engine.vocabulary import CHECKS, DTYPES, chosen
from .reports.files import ResultFiles, result_files


def make_job(
    ops: Sequence[str] = (),
    backends: Sequence[str] = (),
    dtypes: Sequence[str] = (),
    checks: Sequence[str] = (),
    examples: int | None = None,
    seed: int = 0,
    known: Sequence[Path] = (),
    no_known: bool = False,
) -> Job:
    names = catalogue.select(ops)
    if examples is not None and examples < 1:
        raise UsageError(f"--examples must be at least 1, not {examples}")
    selection = Selection(
        chosen("dtype", dtypes or DTYPES, DTYPES),
        chosen("check", checks or CHECKS, CHECKS),
        examples,
        seed,
    )
    named = {*(selection.dtypes if dtypes else ()), *(selection.checks if checks else ())}
    selection = replace(selection, named=frozenset(named))
    if known and no_known:
        raise UsageError("--known and --no-known contradict each other")
    specs = parse_specs(backends) if backends else installed()
    added = [plugins.backends().get(spec.framework) for spec in specs]
    added += map(catalogue.added().get, names)
    entries: list[Entry] = []
    if not no_known:
        entries += chain(built_in_ledger(), *map(checked_ledger, plugins.ledgers(added)))
        entries += (replace(entry, own=True) for path in known for entry in checked_ledger(path))
    # A user's entry takes the place of a built-in one with the same id.
    ledger = list({entry.id: entry for entry in entries}.values())
    return Job(names, catalogue.load, specs, not backends, selection, ledger)


def job_for(settings: Settings, shard: str | None = None) -> Job:
    s, known = settings, list(map(Path, settings.known))
    job = make_job(s.ops, s.backend, s.dtype, s.check, s.examples, s.seed, known, s.no_known)
    return job if shard is None else replace(job, shard=parse_shard(shard))


@contextmanager
def report_files(
    settings: Settings, inputs: Sequence[Path] = (), folder: Path = Path()
) -> Iterator[ResultFiles]:
    """Open the output folder for new results. Paths in the settings are relative to `folder`."""
    ledgers = [folder / path for path in settings.known]
    with result_files(folder / settings.out, [*ledgers, *inputs]) as files:
        files.folder.mark_outdated()
        yield files


def built_in_ledger() -> list[Entry]:
    """Read the entries without checking them, which would load every family. Tests check them."""
    return [entry for path in catalogue.LEDGERS for entry in read_ledger(path)]


def checked_ledger(path: Path) -> list[Entry]:
    """Read a ledger, and check each entry against the operators that it names."""
    entries = read_ledger(path, catalogue.load)
    for entry in entries:
        with naming(f"{path}: entry {entry.id}"):
            check_entry(entry, [catalogue.load(name) for name in entry.ops])
    return entries
