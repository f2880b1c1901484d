"""Reading the results that an earlier command wrote."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...adapters.registry import ADAPTERS, DIALECTS
from ..errors import UsageError, naming
from ..profile import SHARE_EDGES, ULP_EDGES
from ..results import SCHEMA, Results, Shard
from ..vocabulary import DTYPES
from .folder import manifest_of
from .reading import read_text
from .stored import load_case

LARGEST_FILE = 256 * 2**20
NAME = "results.json"
OWN_FILE = re.compile(r"repro/[\w.-]{1,200}\.(py|json|md|toml)", re.ASCII)


class Heading(msgspec.Struct):
    schema: object = None
    cells: msgspec.Raw = msgspec.Raw()


class Origin(msgspec.Struct):
    """Which command some results are from."""

    created: str = ""
    seed: int = 0
    command: str = "run"
    shard: Shard | None = None


def origin_of(path: Path) -> Origin:
    try:
        return msgspec.json.decode(read_text(path, LARGEST_FILE, "a results file"), type=Origin)
    except (UsageError, msgspec.DecodeError, RecursionError):
        return Origin()


def results_files(paths: Iterable[Path]) -> list[Path]:
    return [file for path in paths for file in (in_folder(path) if path.is_dir() else [path])]


def in_folder(folder: Path) -> list[Path]:
    """Return a folder's own results file, unless those of its subfolders are more recent.

    They are more recent if its own was merged from them, or if a shard among them was run later.
    """
    own, inner = folder / NAME, sorted(folder.glob(f"*/{NAME}"))
    if not own.exists():
        return inner or [own]
    merged = [folder / part / NAME for part in manifest_of(folder).parts]
    merged, created = [path for path in merged if path.parent.exists()], origin_of(own).created
    shards = {path: origin for path in inner if (origin := origin_of(path)).shard}
    newer = any(
        origin.created >= created or manifest_of(path.parent).outdated
        for path, origin in shards.items()
    )
    return sorted({*shards, *merged}) if newer or merged else [own]


def read_results(path: Path) -> Results:
    """Read and check results. Raise `UsageError` with the file and the cause."""
    path = path / NAME if path.is_dir() else path
    with naming(path):
        if path.name == NAME and path.exists() and manifest_of(path.parent).outdated:
            raise UsageError(
                "these results are stale: a later command in their folder has not written its own; "
                "run it again, or copy this file elsewhere to read it all the same"
            )
        return consistent(decoded(read_text(path, LARGEST_FILE, "a results file")))


def decoded(text: str) -> Results:
    foreign = UsageError("these are not opdiff's results, which are written to results.json")
    if not text.strip():
        raise UsageError("the file is empty")
    if not text.lstrip().startswith("{"):
        raise foreign
    try:
        heading = msgspec.json.decode(text, type=Heading)
        if type(heading.schema) is int and heading.schema > SCHEMA:
            raise UsageError(
                f"format version {heading.schema} is newer than this opdiff, which reads {SCHEMA}; "
                "upgrade opdiff"
            )
        if heading.schema != SCHEMA or not heading.cells:
            raise foreign
        return msgspec.json.decode(text, type=Results)
    except msgspec.ValidationError as error:
        raise UsageError(f"the results are damaged: {error}") from None
    except msgspec.DecodeError as error:
        cause = "the file is cut off" if "truncated" in str(error) else f"not valid JSON: {error}"
        raise UsageError(cause) from None
    except RecursionError:
        raise UsageError("nested too deeply") from None


def consistent(results: Results) -> Results:
    """Check what the reports rely on. Above all, they write files under the names in a finding."""

    def require(holds: object, cause: str) -> None:
        if not holds:
            raise UsageError(f"the results are damaged: {cause}")

    backends = {backend.name for backend in results.backends}
    for name in (each.backend for part in (results.cells, results.findings) for each in part):
        require(name in backends, f"the backend {name!r} is not among `backends`")
    for cell in results.cells:
        require(cell.dtype in DTYPES, f"{cell.dtype!r} is no dtype")
        if found := cell.profile:
            bins = len(found.ulp) - 1, len(found.share) - 1
            require(bins == (len(ULP_EDGES), len(SHARE_EDGES)), "a histogram has other bins")
            require("float" in cell.dtype and found.steps, "a profile makes no sense")
    for finding in results.findings:
        require(finding.call.framework in DIALECTS, f"{finding.call.framework!r} is no framework")
        adapter, mode = ADAPTERS.get(finding.call.framework), finding.call.mode
        require(not mode or (adapter and mode in adapter.modes), f"{mode!r} is no mode")
        for name in finding.files:
            require(OWN_FILE.fullmatch(name), f"{name!r} is no name of a file in repro/")
        try:
            load_case(finding.stored)
        except UsageError as error:
            require(False, f"the case of {finding.id}: {error}")
    if shard := results.shard:
        require(all(1 <= index <= shard.count for index in shard.indices), "no such shard")
    return results
