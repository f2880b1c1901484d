"""Reading a ledger. docs/ledger.md describes the format."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from ...adapters.processor import INSTRUCTIONS
from ...adapters.spelling import Spelling
from ...reference.arguments import Array
from ...reference.bounds.precision import ACCUMULATORS
from ..backends.specs import backend_names
from ..errors import UsageError, naming, unknown
from ..explainer import number, numbers
from ..features import spelling_of, word
from ..ledger import ANYTHING, LARGEST, Effect, Entry, Value
from ..outputs import label
from ..severity import Severity
from ..spec import OpSpec
from ..vocabulary import CheckName, Kind
from .reading import LARGEST_TOML, lower_keys, lowered, parse_toml, read_text, spelt_keys
from .stored import load_case, load_value

SCHEMA = 1
LARGEST_FOR_A_KERNEL = 2**29
"""The case of a kernel's entry may be a call of the user's own, at a model's sizes."""
Word = str | bool | int | float
Conditions = dict[str, Word | list[Word]]


class Written(msgspec.Struct, forbid_unknown_fields=True):
    """An entry as the file has it."""

    id: str
    op: str | list[str]
    backend: str
    check: CheckName
    kind: Kind | list[Kind]
    category: Literal["bug", "precision", "convention"] = msgspec.field(name="class")
    when: Conditions | list[Conditions]
    reason: str
    right: str | dict[str, Any]
    case: dict[str, Any]
    versions: str = ""
    devices: str | list[str] = "cpu"
    precision: str | None = None
    report: str | None = None
    output: str | list[str] = []
    gives: float | str | list[float | str] = []
    instead_of: float | str | list[float | str] = []
    max_error: dict[str, Annotated[float, msgspec.Meta(gt=0, le=sys.float_info.max)]] = {}
    model: str | None = None
    intermittent: bool = False
    instructions: str | None = None
    severity: Severity | None = None
    accepted: bool = False


def read_ledger(path: Path, load: Callable[[str], OpSpec] | None = None) -> list[Entry]:
    """Read a ledger. Raise `UsageError` with the file, the entry and the cause.

    A user's ledger needs `load`, to give its names the spelling of their operators.
    """
    with naming(path):
        return entries_of(parse_toml(read_text(path, LARGEST_TOML, "a ledger")), load)


def read_kernel_ledger(path: Path, op: OpSpec) -> list[Entry]:
    """Read the entries whose cases are for `op`, whichever backend and versions they name.

    The operator need not be in the catalogue, and nor need those of the other entries.
    """
    with naming(path):
        document = parse_toml(read_text(path, LARGEST_FOR_A_KERNEL, "a ledger"))
        entries = entries_of(document, lambda name: op, op.name, any_backend=True)
    unversioned: dict[str, Any] = {"versions": SpecifierSet(), "trigger_versions": ()}
    return [
        replace(e, ops=(op.name,), case=replace(e.case, op=op.name), **unversioned) for e in entries
    ]


def case_operator(table: dict[str, Any]) -> Any:
    """Return the operator that an entry's case is for, as far as a damaged entry tells."""
    case = lower_keys(table["case"]) if isinstance(table.get("case"), dict) else {}
    return lowered(case.get("op", next(iter(each(table.get("op"))), None)))


def entries_of(
    document: dict[str, Any],
    load: Callable[[str], OpSpec] | None,
    kernel_op: str | None = None,
    any_backend: bool = False,
) -> list[Entry]:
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
    for place, table in enumerate(map(lower_keys, tables), 1):
        if kernel_op and case_operator(table) not in (lowered(kernel_op), None):
            continue
        try:
            entry = entry_of(table, load, any_backend)
            if entries.setdefault(entry.id, entry) is not entry:
                raise UsageError("an earlier entry has the same id")
        except (UsageError, msgspec.ValidationError, InvalidSpecifier) as error:
            raise UsageError(f"entry {place} ({table.get('id', 'no id')}): {error}") from None
    return list(entries.values())


def entry_of(
    table: dict[str, Any], load: Callable[[str], OpSpec] | None, any_backend: bool = False
) -> Entry:
    keys = [field.encode_name for field in msgspec.structs.fields(Written)]
    for key in table.keys() - set(keys):
        raise unknown("key", key, keys)
    words: tuple[str, ...] = (
        "op",
        "backend",
        "check",
        "kind",
        "class",
        "devices",
        "precision",
        "model",
    )
    words += ("instructions", "severity")
    written = msgspec.convert(table | {k: lowered(table[k]) for k in words if k in table}, Written)
    if not written.when or not all(each(written.when)):
        raise UsageError("`when` needs a condition: an entry must not cover a whole operator")
    if not any_backend and written.backend not in backend_names():
        raise unknown("backend", written.backend, backend_names())
    instructions = written.instructions and written.instructions.replace("-", "")
    if instructions not in (None, *INSTRUCTIONS):
        raise unknown("set of instructions", written.instructions, INSTRUCTIONS)
    ops = each(written.op)
    case = load_case(
        {"op": next(iter(ops), ""), "check": written.check, **lower_keys(written.case)}, load
    )
    if case.op not in ops:
        raise UsageError(f"its case is for {case.op!r}, which `op` does not name")
    # Where its operators spell a name differently, the entry follows the operator of its case.
    spell = spelling_of(*map(load, (*ops, case.op))) if load else str.strip
    triggers = [spelt_keys(given, spell) for given in each(written.when)]
    versions = [SpecifierSet(str(trigger.pop("versions", ""))) for trigger in triggers]
    if not all(triggers):
        raise UsageError("`when` needs a condition beside `versions`")
    when = tuple(
        {name: tuple(word(lowered(v)) for v in each(values)) for name, values in trigger.items()}
        for trigger in triggers
    )
    right, note = right_of(written.right, spell)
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
        effect=effect_of(written),
        reason=" ".join(written.reason.split()),
        right=right_in_words(right, note),
        right_values=right,
        report=written.report,
        case=case,
        intermittent=written.intermittent,
        instructions=instructions,
        rated=written.severity,
        accepted=written.accepted,
        trigger_versions=tuple(versions) if any(map(len, versions)) else (),
        outputs=tuple(map(spell, each(written.output))),
    )


def right_of(given: str | dict[str, Any], spell: Spelling) -> tuple[dict[str, Array], str]:
    """Return the right values of an entry's case by output, and the words that go with them."""
    table = {"note": given} if isinstance(given, str) else spelt_keys(given, spell)
    note = " ".join(str(table.pop("note", "")).split())
    values = {}
    for name, value in table.items():
        with naming(f"right.{name}"):
            plain = isinstance(value, dict) or all(isinstance(x, int | float) for x in each(value))
            if not plain:
                raise UsageError("it must be a number, a flat list of numbers, or a stored array")
            values[name] = np.asarray(load_value(value))
    return values, note


def right_in_words(values: Mapping[str, Array], note: str) -> str:
    sentences = [
        f"{label(name)} = {numbers(x.flat) if x.ndim else number(x)}." for name, x in values.items()
    ]
    return " ".join([*sentences, note]).strip()


def effect_of(written: Written) -> Effect | None:
    precision, cap = written.precision, lower_keys(written.max_error)
    gives, instead_of = (tuple(map(value_of, each(x))) for x in (written.gives, written.instead_of))
    if precision is not None and written.category != "precision":
        raise UsageError('`precision` goes only with class = "precision"')
    if written.category == "precision" and (gives or not (precision or cap or written.model)):
        raise UsageError(
            'class = "precision" needs `precision`, `max_error` or `model`, and takes no `gives`'
        )
    if precision is not None and precision not in ACCUMULATORS:
        raise unknown("precision", precision, ACCUMULATORS)
    for key in cap.keys() - {"absolute", "relative"}:
        raise unknown("key of max_error", key, ["absolute", "relative"])
    if instead_of and not gives:
        raise UsageError("`instead_of` needs `gives`")
    if not (gives or cap or written.model):
        return None if precision is None else Effect(precision=precision)
    if precision is not None:
        raise UsageError("`precision` does not go with `gives`, `max_error` or `model`")
    if "value" not in each(written.kind):
        raise UsageError('`gives`, `max_error` and `model` go with kind = "value"')
    return Effect(gives, instead_of or (ANYTHING,), **cap, model=written.model)


def value_of(given: float | str) -> Value:
    if (word := lowered(given)) in (ANYTHING, LARGEST):
        return ANYTHING if word == ANYTHING else LARGEST
    try:
        return float(word)
    except ValueError:
        raise unknown("value", given, ["nan", "inf", "-inf", LARGEST, ANYTHING]) from None


def each(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list) else (value,)
