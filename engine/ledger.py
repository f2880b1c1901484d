"""The ledger of known defects: reading it, and matching its entries to problems."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ..reference.bounds.precision import FORMATS
from .case import Case
from .errors import UsageError, naming, unknown
from .features import satisfies, word
from .operator import Features
from .outputs import is_forward
from .reading import LARGEST_TOML, lower_keys, lowered, parse_toml, read_text
from .results import BackendInfo, Problem
from .specs import backend_names
from .stored import load_case
from .vocabulary import Check, Kind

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


@dataclass(frozen=True, eq=False)
class Entry:
    id: str
    ops: tuple[str, ...]
    backend: str
    versions: SpecifierSet
    devices: tuple[str, ...]
    check: Check
    kinds: tuple[Kind, ...]
    category: Literal["bug", "precision", "convention"]
    when: tuple[Mapping[str, tuple[str, ...]], ...]
    """The entry matches a case that meets all the conditions of any one of these."""
    precision: str | None
    """The format in which a `precision` defect is still judged."""
    reason: str
    right: str
    report: str | None
    case: Case
    output: str | None = None
    """The one output or gradient that it spoils, if the others are still to be judged."""

    def concerns(self, op: str, backend: BackendInfo) -> bool:
        return (
            self.is_about(op, backend)
            and backend.name.partition(":")[0] == self.backend
            and backend.device.partition(":")[0] in self.devices
        )

    def lends_to(self, op: str, backend: BackendInfo) -> bool:
        """A graph mode or a device may share the faulty code. The entry's own case can tell."""
        plain = backend.name == framework_of(backend.name)
        return self.is_about(op, backend) and not plain and not self.concerns(op, backend)

    def is_about(self, op: str, backend: BackendInfo) -> bool:
        return (
            op in self.ops
            and framework_of(backend.name) == framework_of(self.backend)
            and self.versions.contains(backend.version.partition("+")[0], prereleases=True)
        )

    def matches(self, problem: Problem, case: Features) -> bool:
        """A forward defect spoils the later checks too, but not the other way round."""
        in_reach = {
            "forward": "broken" not in case,
            "gradient": not is_forward(problem.output),
            "layout": case.get("strided") == "true",
            "special": "special" in case,
            "invalid": "broken" in case,
        }
        if self.output not in (None, problem.output):
            return False
        return in_reach[self.check] and problem.kind in self.kinds and self.covers(case)

    def hangs_on(self, case: Features) -> bool:
        return "hang" in self.kinds and "crash" not in self.kinds and self.covers(case)

    def check_covers(self, own: Features) -> None:
        """A misspelt condition would never match, so an entry must cover its own case."""
        if not self.covers(own):
            name = next(n for n, values in self.when[0].items() if not satisfies(own, {n: values}))
            hint = f"it has {name} = {own[name]}" if name in own else unknown("feature", name, own)
            raise UsageError(f"`when` does not cover the entry's own case: {hint}")

    def covers(self, case: Features) -> bool:
        return any(satisfies(case, conditions) for conditions in self.when)


def framework_of(backend: str) -> str:
    return backend.partition(":")[0].partition("+")[0]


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


def strictest_first(entries: Iterable[Entry]) -> list[Entry]:
    """A `precision` entry still judges the case, so it is the better explanation if it fits."""
    return sorted(entries, key=lambda entry: entry.precision is None)
