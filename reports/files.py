"""Writing a run's folder."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec

from ..engine.errors import UsageError
from ..engine.results import Finding, Results
from .bug import bug_report
from .entry import ledger_entry
from .html import html
from .junit import junit
from .script import script


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}") from None


class Folder:
    """A run or a hunt writes to it again and again."""

    def __init__(self, out: Path) -> None:
        """Finds out before a run, and not after it, that its results cannot be written."""
        self.out = out
        self.own: dict[str, Finding] | None = None
        """The files under `repro/` that this has written, with the finding as it then was."""
        with writing(out):
            (out / "repro").mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out).close()
            self.found = {f"repro/{path.name}" for path in (out / "repro").iterdir()}

    def write(self, results: Results) -> None:
        out, before = self.out, self.own or {}
        with writing(out):
            stale = self.cleared(results) if self.own is None else before.keys() - self.found
            self.own = {name: finding for finding in results.findings for name in finding.files}
            for finding in results.findings:
                if not is_same(finding, before.get(finding.repro)):
                    for name, text in files_of(finding, results):
                        write_whole(out / name, text)
            write_whole(out / "results.json", as_json(results))
            write_whole(out / "junit.xml", junit(results))
            write_whole(out / "report.html", html(results))
            for name in stale - self.own.keys():
                (out / name).unlink(missing_ok=True)

    def cleared(self, results: Results) -> set[str]:
        """The files that a run takes the place of. A hunt cannot be repeated, so it is kept."""
        try:
            earlier = msgspec.json.decode((self.out / "results.json").read_bytes(), type=Listing)
        except (OSError, msgspec.DecodeError, RecursionError):
            return set()
        if earlier.command == "hunt" and (earlier.created, earlier.seed) != (
            results.created,
            results.seed,
        ):
            stems = (f"hunt-{earlier.seed}{f'-{n}' * (n > 1)}" for n in count(1))
            stem = next(stem for stem in stems if not (self.out / f"{stem}.json").exists())
            for name in ("report.html", "results.json"):
                if (path := self.out / name).exists():
                    path.rename(path.with_stem(stem))
        if not earlier.command == results.command == "run":
            return set()
        # Any other file there is the user's, or a hunt's.
        return self.found & {name for f in earlier.findings for name in msgspec.structs.astuple(f)}


class Listed(msgspec.Struct):
    repro: str
    case: str
    bug_report: str | None = None
    ledger_entry: str | None = None


class Listing(msgspec.Struct):
    findings: list[Listed]
    seed: int = 0
    created: str = ""
    command: str = "run"


def is_same(finding: Finding, earlier: Finding | None) -> bool:
    """Its count of failures is in none of its own files."""
    return earlier is not None and finding == msgspec.structs.replace(
        earlier, failures=finding.failures
    )


def files_of(finding: Finding, results: Results) -> Iterator[tuple[str, str]]:
    backend = results.backend(finding.backend)
    yield finding.case, as_json(finding.stored)
    yield finding.repro, script(finding, backend.version)
    if finding.bug_report:
        yield finding.bug_report, bug_report(finding, results)
    if finding.ledger_entry:
        yield finding.ledger_entry, ledger_entry(finding, backend)


def as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=1).decode() + "\n"


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
