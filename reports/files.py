"""Writing a run's folder."""

import os
import tempfile
from pathlib import Path

import msgspec

from ..engine.errors import UsageError
from ..engine.results import Results
from .html import html
from .junit import junit
from .script import script


def prepare(out: Path) -> None:
    """Find out before a run, and not after it, that its results cannot be written."""
    try:
        (out / "repro").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}") from None


def write(results: Results, out: Path) -> None:
    prepare(out)
    stale = earlier_files(out)
    versions = {backend.name: backend.version for backend in results.backends}
    contents = {}
    for finding in results.findings:
        contents[finding.repro] = script(finding, versions[finding.backend])
        contents[finding.case] = as_json(finding.stored)
    contents |= {"junit.xml": junit(results), "report.html": html(results)}
    contents["results.json"] = as_json(results)
    try:
        for name, text in contents.items():
            write_whole(out / name, text)
        for name in stale - contents.keys():
            (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}") from None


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


class Listed(msgspec.Struct):
    repro: str
    case: str


class Listing(msgspec.Struct):
    findings: list[Listed]


def earlier_files(out: Path) -> set[str]:
    """What the last run put under `repro/`. Any other file there is the user's, and stays."""
    try:
        listing = msgspec.json.decode((out / "results.json").read_bytes(), type=Listing)
    except (OSError, msgspec.DecodeError, RecursionError):
        return set()
    names = {name for finding in listing.findings for name in (finding.repro, finding.case)}
    return {name for name in names if Path(name).parent == Path("repro") and (out / name).is_file()}
