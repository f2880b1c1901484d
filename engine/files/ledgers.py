"""Reading a ledger. docs/ledger.md describes the format."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ...reference.bounds.precision import FORMATS
from ..backends.specs import backend_names
from ..errors import UsageError, naming, unknown
from ..features import word
from ..ledger import Entry
from ..vocabulary import Check, Kind
from .reading import LARGEST_TOML, lower_keys, lowered, parse_toml, read_text
from .stored import load_case

SCHEMA = 1
Value = str | bool | int
Conditions = dict[str, Value | list[Value]]


class Written(msgspec.Struct, forbid_unknown_fields=True):
    """An entry as the file has it."""

    id: str
    op: str | list[str]
    backend: str
    check: Check
    kind: Kind | list[Kind]
    category: Literal["bug", "precision", "convention"] = msgspec.field(name="class")
    when: Conditions | list[Conditions]
    reason: str
    right: str
    case: dict[str, Any]
    versions: str = ""
    devices: str | list[str] = "cpu"
    precision: str | None = None
    report: str | None = None
    output: str | None = None


def read_ledger(path: Path) -> list[Entry]:
    """Raises `UsageError` with the file, the entry and the cause."""
    with naming(path):
        return entries_of(parse_toml(read_text(path, LARGEST_TOML, "a ledger")))


def entries_of(document: dict[str, Any]) -> list[Entry]:
    document = lower_keys(document)
    for key in document.keys() - {"schema", "defect"}:
        raise unknown("key", key, ["schema", "defect"])
    if "schema" not in document:
        raise UsageError(f"a ledger starts with the line `schema = {SCHEMA}`")
    if str(document["schema"]).strip() != str(SCHEMA):
        raise UsageError(f"format version {document['schema']!r}, but this opdiff reads {SCHEMA}")
    tables = document.get("defect", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UsageError("each entry starts with the line `[[defect]]`")
    entries: dict[str, Entry] = {}
    for number, table in enumerate(map(lower_keys, tables), 1):
        try:
            entry = entry_of(table)
            if entries.setdefault(entry.id, entry) is not entry:
                raise UsageError("an earlier entry has the same id")
        except (UsageError, msgspec.ValidationError, InvalidSpecifier) as error:
            raise UsageError(f"entry {number} ({table.get('id', 'no id')}): {error}") from None
    return list(entries.values())


def entry_of(table: dict[str, Any]) -> Entry:
    keys = [field.encode_name for field in msgspec.structs.fields(Written)]
    for key in table.keys() - set(keys):
        raise unknown("key", key, keys)
    words = ("op", "backend", "check", "kind", "class", "devices", "precision")
    written = msgspec.convert(table | {k: lowered(table[k]) for k in words if k in table}, Written)
    if (written.category == "precision") != (written.precision is not None):
        raise UsageError('`precision` goes with class = "precision", and only with it')
    if written.precision is not None and written.precision not in FORMATS:
        raise unknown("precision", written.precision, FORMATS)
    when = tuple(
        {name: tuple(word(lowered(v)) for v in each(values)) for name, values in conditions.items()}
        for conditions in map(lower_keys, each(written.when))
    )
    if not when or not all(when):
        raise UsageError("`when` needs a condition: an entry must not cover a whole operator")
    if written.backend not in backend_names():
        raise unknown("backend", written.backend, backend_names())
    ops = each(written.op)
    case = load_case(
        {"op": next(iter(ops), ""), "check": written.check, **lower_keys(written.case)}
    )
    if case.op not in ops:
        raise UsageError(f"its case is for {case.op!r}, which `op` does not name")
    return Entry(
        id=written.id,
        ops=ops,
        backend=written.backend,
        versions=SpecifierSet(written.versions),
        devices=each(written.devices),
        check=written.check,
        kinds=each(written.kind),
        category=written.category,
        when=when,
        precision=written.precision,
        reason=" ".join(written.reason.split()),
        right=" ".join(written.right.split()),
        report=written.report,
        case=case,
        output=written.output,
    )


def each(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list) else (value,)
