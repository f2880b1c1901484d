"""Adding the new findings of a run to a user's ledger, whose own text stays as it is."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from ..engine.errors import UsageError, naming
from ..engine.files import ledgers
from ..engine.files.reading import LARGEST_TOML, lower_keys, parse_toml, read_text
from ..engine.files.writing import append_whole, encoded
from ..engine.results import Results
from .entry import entries

HEADING = f"""\
# Defects that opdiff is to report as known. Each entry excuses only the failures that were seen.
schema = {ledgers.SCHEMA}
"""


@dataclass(frozen=True)
class Accepted:
    added: list[str]
    """The ids of the new entries."""
    present: int
    """How many of the entries the file had already."""


def accept(results: Results, path: Path) -> Accepted:
    """Append entries for the new findings. A bad file raises `UsageError`, and stays as it is."""
    largest = LARGEST_TOML if results.shortfalls is None else ledgers.LARGEST_FOR_A_KERNEL
    wanted = [
        entry
        for finding in results.new_findings
        for entry in entries(finding, results.backend(finding.backend), accepted=True)
    ]
    with naming(path):
        before = read_text(path, largest, "a ledger") if path.exists() else ""
        # A file that was only started may have nothing but comments.
        document = parse_toml(before)
        heading = "" if document else HEADING
        added = missing_entries(wanted, tables_in(before) if document else [])
        key = next((name for name in document if name.lower() == "defect"), "defect")
        more = heading + "".join("\n" + tomlkit.dumps({key: [entry]}) for entry in added)
        more = "\n" * bool(more and before and not before.endswith("\n")) + more
        if len(encoded(before + more)) > largest:
            raise UsageError(f"it would pass {largest // 2**20} MiB; name another file")
        tables_in(before + more)
    if more:
        append_whole(path, more)
    return Accepted([entry["id"] for entry in added], len(wanted) - len(added))


def tables_in(text: str) -> list[dict[str, Any]]:
    """Return the entries of a ledger as they are written, once they are found to be valid."""
    document = lower_keys(parse_toml(text))
    ledgers.entries_of(document, None, any_backend=True)
    return list(map(lower_keys, document.get("defect", [])))


def missing_entries(
    wanted: list[dict[str, Any]], earlier: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Return the entries that the file lacks, each under an id that is free."""

    def content(table: dict[str, Any]) -> str:
        # As text, a NaN equals itself. The user may have rewritten the words.
        kept = {key: x for key, x in table.items() if key not in ("id", "reason", "right")}
        return repr(sorted(kept.items()))

    ids, contents, added = {table["id"] for table in earlier}, set(map(content, earlier)), []
    for entry in wanted:
        if content(parse_toml(tomlkit.dumps({"defect": [entry]}))["defect"][0]) not in contents:
            names = (entry["id"] + f".{number}" * (number > 1) for number in count(1))
            ids.add(name := next(name for name in names if name not in ids))
            added.append(entry | {"id": name})
    return added
