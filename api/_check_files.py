"""The files of `opdiff.check`: the ledgers in `known`, and the folder `out`."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from .engine.assemble import assemble
from .engine.backends.backend import Backend
from .engine.described.domain import DescribedDomain
from .engine.domain import Domain
from .engine.entry_checks import check_entry
from .engine.errors import UsageError, naming
from .engine.files.ledgers import read_kernel_ledger
from .engine.ledger import Entry, ledger_digest
from .engine.results import Outcome, Requested
from .engine.run_generated import run_generated
from .engine.selection import Selection
from .engine.spec import OpSpec
from .reports.files import ResultFiles, result_files

PathLike = str | os.PathLike[str]


def run_check(
    domain: Domain,
    backend: Backend,
    selection: Selection,
    known: PathLike | Sequence[PathLike] | None,
    out: PathLike | None,
) -> Outcome:
    """Judge the kernel with the ledgers in `known`, and write a run's files to `out`."""
    started = time.monotonic()
    several = known if isinstance(known, list | tuple) else [] if known is None else [known]
    paths = [path_of("known", each) for each in several]
    # The domain's operator has only the dtypes under test, and an entry's case may have another.
    op = domain.description.op if isinstance(domain, DescribedDomain) else domain.op
    if op.stops_early and (paths or out is not None):
        # A draft must cover every failure, and an accepted one must not hide the gradients.
        op = replace(op, stops_early=False)
        domain = replace(domain, op=replace(domain.op, stops_early=False))
    entries = {e.id: e for path in paths for e in kernel_entries(path, op, backend)}
    ledger = [
        entry for entry in entries.values() if domain.scope.pinned.isdisjoint(entry.case.args)
    ]
    with output_files(out, paths) as files:
        outcome = run_generated(
            domain, [backend], selection, ledger, lambda name: op, charted=files is not None
        )
        if files is not None:
            asked = Requested((op.info,), selection.dtypes, selection.checks, ledger_digest(ledger))
            library = f"with {backend.target.framework} {backend.info.version}"
            parts = [([msgspec.structs.replace(backend.info, version=library)], outcome)]
            seconds = time.monotonic() - started
            files.write(assemble(parts, selection, asked, seconds, complete=True))
    return outcome


def path_of(argument: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise UsageError(f"`{argument}` must be a path, not {value!r}")
    return Path(value)


def kernel_entries(path: Path, op: OpSpec, backend: Backend) -> Iterator[Entry]:
    """Yield a ledger's entries for the operator, as entries about this kernel."""
    for entry in read_kernel_ledger(path, op):
        with naming(f"{path}: entry {entry.id}"):
            check_entry(entry, [op])
        yield replace(entry, backend=backend.name.partition(":")[0], own=True)


@contextmanager
def output_files(out: PathLike | None, ledgers: Sequence[Path]) -> Iterator[ResultFiles | None]:
    if out is None:
        yield None
        return
    try:
        with result_files(path_of("out", out), ledgers) as files:
            files.folder.mark_outdated()
            yield files
    except UsageError as error:
        raise UsageError(str(error).replace("another --out", "another `out`")) from None
