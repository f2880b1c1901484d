"""Write and read a recording as JSON Lines. docs/formats.md describes the format."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from ...adapters.call_meta import CallMeta, TensorMeta
from ...adapters.recorder import Recording
from ..errors import UsageError, unknown
from ..files.folder import digest
from ..files.reading import lowered, parse_json
from ..files.stored import DEEPEST, dump_value, load_value
from ..results import LeftOut
from .parsed import LONGEST_LINE, Line, ParsedCalls

SCHEMA = 1
FORMAT = "opdiff recording"
Count = Annotated[int, msgspec.Meta(ge=1)]


class StoredTensorMeta(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    repeats: tuple[int, ...] = ()
    gradient: bool = False


class StoredCall(msgspec.Struct, forbid_unknown_fields=True):
    op: str
    args: dict[str, Any]
    count: Count = 1
    sources: tuple[str, ...] = ()


class StoredMissing(msgspec.Struct, forbid_unknown_fields=True):
    missing: str
    count: Count = 1
    sources: tuple[str, ...] = ()


def recording_text(recording: Recording, versions: Mapping[str, str]) -> str:
    def dumped(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [dumped(item) for item in value]
        if not isinstance(value, TensorMeta):
            return dump_value(value)
        return msgspec.convert(value, StoredTensorMeta, from_attributes=True)

    rows: list[Any] = []
    missing = recording.missing.copy()
    for key, call in recording.calls.items():
        args = {name: dumped(value) for name, value in call.args.items()}
        row = StoredCall(call.op, args, recording.counts[key], tuple(recording.sources[key]))
        if len(line_of(row)) > LONGEST_LINE:
            row.sources = ()
        if len(line_of(row)) <= LONGEST_LINE:
            rows.append(row)
        else:
            missing[f"{call.op} (with more arguments than a line holds)"] += row.count
    for name, count in missing.most_common():
        rows.append(StoredMissing(name, count, tuple(recording.sources.get(name, ()))))
    body = "".join(map(line_of, rows))
    heading = {"schema": SCHEMA, "format": FORMAT, "frameworks": dict(versions)}
    return json.dumps(heading | {"digest": digest(body.encode())}) + "\n" + body


def line_of(row: StoredCall | StoredMissing) -> str:
    return json.dumps(msgspec.to_builtins(row)) + "\n"


def is_unchanged(text: str) -> bool:
    """Return whether a recording's lines are those that `opdiff.record` wrote."""
    heading, _, body = text.partition("\n")
    return digest(body.encode()) in heading


def is_recording(text: str) -> bool:
    first = text.lstrip()[:LONGEST_LINE].partition("\n")[0]
    return first.startswith("{") and FORMAT in " ".join(first.lower().split())


def read_recording(file: str, text: str, parsed: ParsedCalls) -> None:
    """Add a recording to `parsed`, without its damaged lines. Raise if none of it can be read."""
    if not is_recording(text):
        heading = json.dumps({"schema": SCHEMA, "format": FORMAT})
        raise UsageError(f"a recording starts with the line {heading}")
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = parse_row(line)
            if "format" not in row:
                read_row(row, file, number, parsed)
        except (UsageError, msgspec.ValidationError) as error:
            parsed.errors.append(UsageError(f"{file}: line {number}: {error}"))
            parsed.left_out.append(LeftOut(file, f"damaged: {error}", (number,)))
            continue
        # Recordings that were joined have a heading each.
        if "format" in row and str(schema := row.get("schema")).strip() != str(SCHEMA):
            raise UsageError(f"format version {schema!r}, but this opdiff reads {SCHEMA}")


def parse_row(line: str) -> dict[str, Any]:
    if len(line) > LONGEST_LINE:
        raise UsageError(f"a line may have {LONGEST_LINE:,} characters at most")
    if not isinstance(row := parse_json(line), dict):
        raise UsageError("a line must be an object")
    return row


def read_row(row: dict[str, Any], file: str, number: int, parsed: ParsedCalls) -> None:
    if "missing" in row:
        lacking = converted(row, StoredMissing)
        parsed.missing[lacking.missing.strip()] += lacking.count
        parsed.missing_sources.setdefault(lacking.missing.strip(), lacking.sources)
        return
    call = converted(row, StoredCall)
    args = {name: loaded(name, value) for name, value in call.args.items()}
    meta = CallMeta(lowered(call.op), args)
    parsed.lines.append(Line(file, [number], meta, call.count, call.sources))


def converted(row: dict[str, Any], kind: type[Any]) -> Any:
    for key in row.keys() - set(kind.__struct_fields__):
        raise unknown("key", key, kind.__struct_fields__)
    return msgspec.convert(row, kind, strict=False)


def loaded(name: str, value: Any, depth: int = 0) -> Any:
    if depth > DEEPEST:
        raise UsageError(f"{name} is nested more than {DEEPEST} deep")
    if isinstance(value, list):
        return tuple(loaded(name, item, depth + 1) for item in value)
    if isinstance(value, str):
        if name == "equation":
            return value
        return value.strip().upper() if name == "data_format" else lowered(value)
    if not isinstance(value, dict) or value.keys() in ({"float"}, {"index"}):
        return load_value(value)
    stored = converted(value, StoredTensorMeta)
    return TensorMeta(**msgspec.structs.asdict(stored) | {"dtype": lowered(stored.dtype)})
