"""A case as JSON or TOML, with its concrete arrays. docs/formats.md describes the format."""

import base64
import binascii
import math
import re
import zlib
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ...adapters.native import COMPLEX_PARTS, items_of
from ...adapters.spelling import spelling
from ...adapters.wire import AS_BITS
from ...reference.arguments import Array, is_floating, view_as_real
from ..backends.source import index_text
from ..case import TANGENT, Case, numpy_dtype
from ..errors import UsageError, unknown
from ..features import spelling_of
from ..forms import FORMS
from ..layouts import LAYOUTS, OVERLAPS, apart, exact_strides, extent
from ..spec import OpSpec
from ..vocabulary import DTYPES, CheckName
from .reading import lower_keys, lowered, spelt_keys

SCHEMA = 1
LISTED = 128
"""An array with more elements than this is stored compressed."""
MOST_ELEMENTS = 2**26
DEEPEST = 4
MOST_THREADS = 256


class StoredCase(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    op: str
    dtype: str
    check: CheckName
    args: dict[str, Any]
    upstream: Any = None
    wrt: tuple[str, ...] = ()
    layouts: dict[str, str] = msgspec.field(default_factory=dict)
    threads: Annotated[int, msgspec.Meta(ge=1, le=MOST_THREADS)] = 1
    broken: str | None = None
    dirty: bool = False
    form: str | None = None
    extras: dict[str, Any] = msgspec.field(default_factory=dict)
    overlap: tuple[str, str] | None = None
    dynamic: bool = False


class StoredArray(msgspec.Struct, forbid_unknown_fields=True):
    dtype: str
    shape: tuple[int, ...]
    values: list[bool | int | float | str] | None = None
    zlib: str | None = None


def dump_case(case: Case) -> dict[str, Any]:
    args = {name: dump_value(value) for name, value in case.args.items()}
    rest = dump_value(case.upstream), case.wrt, dict(case.layouts), case.threads, case.broken
    form = case.form, {name: dump_array(x) for name, x in case.extras.items()}, case.overlap
    stored = StoredCase(
        case.op, case.dtype, case.check, args, *rest, case.dirty, *form, case.dynamic
    )
    return {"schema": SCHEMA, **msgspec.json.decode(msgspec.json.encode(stored))}


def load_case(document: Any, load: Callable[[str], OpSpec] | None = None) -> Case:
    """Build a case from parsed JSON or TOML. Raise `UsageError` with the cause.

    A user's file needs `load`, to give its names the operator's spelling. What opdiff itself wrote
    has that spelling already, and opens without the operator.
    """
    if not isinstance(document, dict):
        raise UsageError("a stored case must be an object")
    fields = lower_keys(document)
    if str(schema := fields.pop("schema", SCHEMA)).strip() != str(SCHEMA):
        raise UsageError(f"the case has format version {schema!r}, but this opdiff reads {SCHEMA}")
    for key in fields.keys() - set(StoredCase.__struct_fields__):
        raise unknown("key", key, StoredCase.__struct_fields__)
    fields |= {
        key: lowered(fields[key]) for key in ("op", "dtype", "check", "form") if key in fields
    }
    try:
        stored = msgspec.convert(fields, StoredCase)
        spell = spelling_of(load(stored.op)) if load else str.strip
        layouts = {
            name: " ".join(layout.lower().split())
            for name, layout in spelt_keys(stored.layouts, spell).items()
        }
        args = {name: load_argument(name, x) for name, x in spelt_keys(stored.args, spell).items()}
        upstream = load_argument("upstream", stored.upstream)
        spell_extra = spelling(TANGENT + name for name, _ in items_of(args))
        extras = {
            name: load_argument(name, x)
            for name, x in spelt_keys(lower_keys(stored.extras), spell_extra).items()
        }
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None
    if stored.dtype not in DTYPES:
        raise unknown("dtype", stored.dtype, DTYPES)
    upstream = tuple(upstream) if isinstance(upstream, list) else upstream
    rest = upstream, tuple(map(spell, stored.wrt)), layouts, stored.threads, stored.broken
    overlap = stored.overlap and (spell(stored.overlap[0]), lowered(stored.overlap[1]))
    form = stored.form, extras, overlap
    case = Case(
        stored.op, stored.dtype, stored.check, args, *rest, stored.dirty, *form, stored.dynamic
    )
    if stored.form is not None and stored.form not in FORMS:
        raise unknown("form", stored.form, FORMS)
    if overlap and overlap[1] not in OVERLAPS:
        raise unknown("overlap", overlap[1], OVERLAPS)
    if not all(isinstance(x, np.ndarray) for x in extras.values()):
        raise UsageError("each of `extras` must be an array")
    if not all(isinstance(x, np.ndarray) for x in case.upstreams.values()):
        raise UsageError("upstream must be an array, or a list with one for each floating output")
    for name, layout in layouts.items():
        check_layout(layout, getattr(case.tensors.get(name), "shape", ()))
    return case


def check_layout(layout: str, shape: tuple[int, ...]) -> None:
    if (strides := exact_strides(layout)) is None:
        if layout not in LAYOUTS:
            raise unknown("layout", layout, LAYOUTS)
    elif not apart(shape, strides) or extent(shape, strides) > MOST_ELEMENTS:
        raise UsageError(f"the layout {layout!r} does not suit the shape {shape}")


def dump_value(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return dump_array(value)
    if isinstance(value, list | tuple):
        items = [dump_value(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, slice) or value is ...:
        return {"index": index_text(value)}
    return (
        {"float": repr(value)} if isinstance(value, float) and not math.isfinite(value) else value
    )


def load_argument(name: str, value: Any) -> Any:
    try:
        return load_value(value)
    except (UsageError, msgspec.ValidationError) as error:
        raise UsageError(f"{name}: {error}") from None


def load_value(value: Any, depth: int = 0) -> Any:
    if depth > DEEPEST:
        raise UsageError(f"an argument is nested more than {DEEPEST} deep")
    if isinstance(value, list):
        return [load_value(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    value = {
        key: lowered(v) if key in ("dtype", "float") else v for key, v in lower_keys(value).items()
    }
    if value.keys() == {"tuple"} and isinstance(value["tuple"], list):
        return tuple(load_value(value["tuple"], depth))
    if value.keys() == {"float"} and value["float"] in ("nan", "inf", "-inf"):
        return float(value["float"])
    if value.keys() == {"index"}:
        return load_index(value["index"])
    return load_array(msgspec.convert(value, StoredArray))


def load_index(text: Any) -> Any:
    """Read a slice, an ellipsis or None, as it is written in a subscript. TOML has no null."""
    if (word := "".join(str(text).lower().split())) in ("...", "none") and isinstance(text, str):
        return ... if word == "..." else None
    if not re.fullmatch(r"(-?[0-9]{1,19})?(:(-?[0-9]{1,19})?){1,2}", word):
        raise UsageError(f'an index is a slice such as "1:5:2", "..." or "None", not {text!r:.40}')
    return slice(*(int(part) if part else None for part in word.split(":")))


def plain_numbers(x: Array) -> list[Any]:
    """Return the elements in row-major order, each with the fewest digits that restore it."""
    if x.dtype.kind == "c":
        return [complex(*plain_numbers(parts)) for parts in view_as_real(x).reshape(-1, 2)]
    if not is_floating(x):
        return list(x.ravel().tolist())
    if x.dtype.name in AS_BITS:
        return [float(f"{number:.4g}") for number in x.astype(np.float64).ravel()]
    return [float(str(number)) for number in x.ravel()]


def dump_array(x: Array) -> dict[str, Any]:
    head, x = {"dtype": x.dtype.name, "shape": list(x.shape)}, view_as_real(x)
    if x.size > LISTED:
        return head | {"zlib": packed(x)}
    return head | {"values": [n if math.isfinite(n) else repr(n) for n in plain_numbers(x)]}


def packed(x: Array) -> str:
    little_endian = np.ascontiguousarray(x).view(f"u{x.itemsize}").astype(f"<u{x.itemsize}")
    return base64.b64encode(zlib.compress(little_endian.tobytes())).decode()


def load_array(stored: StoredArray) -> Array:
    if stored.dtype in COMPLEX_PARTS:
        parts = replace(stored, dtype=COMPLEX_PARTS[stored.dtype], shape=(*stored.shape, 2))
        return load_array(parts).view(stored.dtype)[..., 0]
    if stored.dtype not in DTYPES:
        raise unknown("dtype", stored.dtype, DTYPES)
    dtype, size = numpy_dtype(stored.dtype), math.prod(stored.shape)
    elements = extent(stored.shape[:9], None)
    if min(stored.shape, default=0) < 0 or len(stored.shape) > 8 or elements > MOST_ELEMENTS:
        raise UsageError(
            f"shape {stored.shape} is past the limit of 8 axes, {MOST_ELEMENTS} elements"
        )
    try:
        if stored.zlib is None:
            numbers = [float(n) if isinstance(n, str) else n for n in stored.values or []]
            flat = np.array(numbers, np.float64 if "float" in stored.dtype else dtype).astype(dtype)
            if "float" not in stored.dtype and flat.tolist() != numbers:
                raise ValueError("it has a value that the type cannot hold")
        else:
            stream = zlib.decompressobj()
            raw = stream.decompress(base64.b64decode(stored.zlib), (size + 1) * dtype.itemsize)
            if not stream.eof:
                raise ValueError("the compressed data are cut off, or too long")
            bits = np.frombuffer(raw, f"<u{dtype.itemsize}").astype(f"u{dtype.itemsize}")
            flat = bits.view(dtype)
    except (ValueError, OverflowError, binascii.Error, zlib.error) as error:
        raise UsageError(f"an array of {stored.dtype} is damaged: {error}") from None
    if flat.size != size:
        raise UsageError(f"an array of shape {stored.shape} has {flat.size} values")
    return flat.reshape(stored.shape)
