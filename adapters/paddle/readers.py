"""Read a Paddle call as a catalogue call, by running the operator's binding backwards."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from inspect import Parameter
from typing import Any

from ..binding import Binding
from ..call_meta import (
    WITHOUT_EFFECT,
    Args,
    CallMeta,
    CallReader,
    NoCounterpart,
    Signatures,
    Unusable,
    is_default,
)
from ..synonyms import SEQUENCES, VARIADIC, Synonyms, writes_in_place
from . import ADAPTER
from .own_options import RULES, Rule
from .signatures import REQUIRED, SIGNATURES, with_usual_names
from .synonyms import ALIASES, OTHER_NAMES, SYNONYMS

DTYPE_NAMES = {
    "int": "int64",
    "long": "int64",
    "float": "float64",
    "double": "float64",
    "single": "float32",
    "half": "float16",
    "bool_": "bool",
    "uint16": "bfloat16",
}
"""Paddle reads a type's name as NumPy does, and keeps bfloat16 in NumPy's uint16."""


def call_readers(signatures: Signatures) -> dict[str, CallReader]:
    """Return a reader for each function, method and property that is read, by its path.

    Paddle need not be installed, so some of the paths may name nothing.
    """
    readers: dict[str, CallReader] = {}
    synonyms = Synonyms(signatures, default_float, ALIASES, trailing=("name",))

    def add(reader: CallReader, name: str) -> None:
        homes = ("paddle", "paddle.Tensor") if "." not in name else ("paddle",)
        # `where_` writes to its second argument.
        for end in ("",) if name.endswith("__") or name == "where" else ("", "_"):
            own = replace(reader, in_place=writes_in_place(name + end))
            readers.update({f"{home}.{name}{end}": own for home in homes})

    candidates: dict[str, list[tuple[str, Binding]]] = {}
    for op, own in ADAPTER.bindings.items():
        for binding in (own, *map(with_usual_names, own.also_read)):
            if binding.path in SIGNATURES and binding.is_function:
                candidates.setdefault(binding.path, []).append((op, binding))
    for path, rows in candidates.items():
        name, own_names = path.removeprefix("paddle."), SIGNATURES[path]
        spread = name.rpartition(".")[2] in VARIADIC
        reader = CallReader(
            tuple(dict.fromkeys([*own_names, "name", "out"])),
            partial(reading, RULES.get(name), synonyms, rows),
            # Paddle takes many of torch's keywords too.
            aliases={a: b for _, binding in rows for a, b in binding.rename.items()},
            variadic=next((n for n in own_names if n in SEQUENCES), None) if spread else None,
        )
        for each in (name, *OTHER_NAMES.get(name, "").split()):
            add(reader, each)
    for name, synonym in SYNONYMS.items():
        add(synonyms.reader(synonym, name in VARIADIC), name)
    return readers


def default_float() -> str:
    paddle = sys.modules.get("paddle")
    return str(paddle.get_default_dtype()) if paddle else "float32"


def reading(
    rule: Rule | None, synonyms: Synonyms, rows: Sequence[tuple[str, Binding]], native: Args
) -> CallMeta:
    """Read a call as the first operator that can express it. Several may share one function."""
    if rule and (other := rule(native)):
        return synonyms.common(other)
    for op, binding in rows:
        try:
            return CallMeta(op, common_arguments(binding, synonyms.signatures(op), native))
        except NoCounterpart as option:
            reason = f"its {option} has no counterpart in torch's {op}"
    raise Unusable(reason)


def common_arguments(binding: Binding, common: Mapping[str, Parameter], given: Args) -> Args:
    """Undo `Binding.translate`. An option that only Paddle has is never dropped in silence."""
    signature = SIGNATURES[binding.path]
    native = {n: in_usual_case(n, x) for n, x in (signature | given).items()}
    for name in (n for n in signature if signature[n] == REQUIRED and n not in given):
        raise Unusable(f"invalid call: it lacks {name}")
    common_name = {binding.rename.get(name, name): name for name in common}
    args = {common_name.get(n, n): x for n, x in native.items() if n not in WITHOUT_EFFECT}
    # These values are what Paddle gets if the common call leaves an argument out.
    for native_name, default in (signature | binding.defaults_for(args)).items():
        name = common_name.get(native_name, native_name)
        optional = name not in common or common[name].default is not Parameter.empty
        if optional and name in args and as_list(args[name]) == as_list(default):
            del args[name]
    for transform in binding.transforms:
        transform.from_native(args)
    for name in (name for name in args if name not in common):
        raise NoCounterpart(name)
    return {name: x for name, x in args.items() if not is_default(x, common[name])}


def in_usual_case(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if name in ("data_format", "trans", "UPLO"):
        return value.strip().upper()
    word = value.strip().lower()
    return DTYPE_NAMES.get(word, word) if name == "dtype" else word


def as_list(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
