"""Write a call line's own call as a function of the catalogue call's tensors.

A line is read as a catalogue call, which says what is right. Paddle then gets the line's own
function and options, so that `x + y` tests `__add__` and `paddle.gather_nd` tests that kernel.
The source holds nothing of the line's text but a known path, known keywords and plain values.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..call_meta import CallMeta, TensorMeta, WrittenCall, metas_in
from ..native import INEXACT
from ..synonyms import PROPERTIES
from . import ADAPTER

TIES_NOT_SHARED = {("max", "amax"), ("min", "amin"), ("median", "quantile")}
"""These functions document another gradient at ties than the operator that they are read as."""


class Irreversible(Exception):
    """A reader made a tensor from which the native one cannot be got back."""


@dataclass(frozen=True)
class Source:
    """Source text, which stands in a list or a slice without quotes."""

    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Natives:
    """The source of the native arguments that the catalogue call has as tensors."""

    tensors: Mapping[int, str]
    """By the id of their `TensorMeta`."""
    lists: list[tuple[str, str]]
    """For each list of indices that is not yet placed, its values as text and its source."""


def as_written(
    path: str,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    whole: CallMeta,
    *,
    in_place: bool,
    has_own_binding: bool,
) -> WrittenCall | None:
    """Return the native call that was read as `whole`, or None if that cannot be made.

    An array among the arguments stands for a tensor with those values.
    """
    call, name = whole.essential, path.rpartition(".")[2]
    tensors = metas_in(call.args)
    try:
        natives = native_tensors(tensors)
        result = "{}" if call is whole else undone("{}", whole)
    except Irreversible:
        return None
    texts = [repr(shown(x, natives)) for x in args]
    texts += (f"{keyword}={shown(x, natives)!r}" for keyword, x in kwargs.items())
    lines = []
    if not args and (in_place or name in PROPERTIES):
        return None
    if in_place:
        # Nothing may be written to a tensor whose gradient is asked for.
        lines, texts[0] = [f"out = {texts[0]}.clone()"], "out"
    text = f"{texts[0]}.{name}" if name in PROPERTIES else f"{path}({', '.join(texts)})"
    if name == "__setitem__":
        lines, text = [*lines, text], "out"
    body = "".join(f"\n    {line}" for line in (*lines, f"return {result.format(text)}"))
    if "def " in body or natives.lists:
        return None
    binding = ADAPTER.bindings.get(call.op)
    return WrittenCall(
        path,
        f"def as_written({', '.join(tensors)}):{body}",
        tuple(tensors),
        has_own_binding,
        first_only=bool(binding and binding.first_only) and ".compat." not in path,
        forward_only=(name, call.op) in TIES_NOT_SHARED,
    )


def native_tensors(tensors: Mapping[str, TensorMeta]) -> Natives:
    found: dict[int, str] = {}
    columns: dict[int, list[str]] = {}
    lists = []
    for text, x in tensors.items():
        while isinstance(x.origin, CallMeta) and x.origin.op != "getitem":
            text, x = undone(text, x.origin), x.origin.args["input"]
        if isinstance(x.origin, CallMeta):
            columns.setdefault(id(x.origin.args["input"]), []).append(text)
        elif x.origin is not None:
            lists.append((repr(x.origin.tolist()), f"{text}.tolist()"))
        elif id(x) in found:
            raise Irreversible
        else:
            found[id(x)] = text
    found |= {key: f"paddle.stack([{', '.join(each)}], -1)" for key, each in columns.items()}
    return Natives(found, lists)


def undone(text: str, call: CallMeta) -> str:
    """Return source that gives the input of a call, if `text` gives its result."""
    x = call.args.get("input")
    if not isinstance(x, TensorMeta):
        raise Irreversible
    match call.op:
        case "reshape":
            return f"{text}.reshape({list(x.shape)})"
        case "permute":
            return f"{text}.transpose({np.argsort(call.args['dims']).tolist()}).contiguous()"
        case "transpose":
            return f"{text}.swapaxes({call.args['dim0']}, {call.args['dim1']})"
        case "flip" if ADAPTER.bindings["flip"].has(x.dtype):
            return f"{text}.flip({list(call.args['dims'])})"
        # The gradient of the copies would not be that of the tensor that they repeat.
        case "expand" if x.dtype not in INEXACT and 0 not in call.args["size"]:
            own = (1,) * (len(call.args["size"]) - x.ndim) + x.shape
            first = ", ".join(f":{n}" for n in own)
            return f"{text}[{first}].contiguous().reshape({list(x.shape)})"
    raise Irreversible


def shown(value: Any, natives: Natives) -> Any:
    """Return a value whose `repr` is its source."""
    for at, (values, text) in enumerate(natives.lists):
        if values == repr(value):
            del natives.lists[at]
            return Source(text)
    if isinstance(value, list | tuple):
        return type(value)(shown(item, natives) for item in value)
    if isinstance(value, np.ndarray):
        return Source(f"paddle.to_tensor({value.tolist()}, {value.dtype.name!r})")
    if isinstance(value, TensorMeta):
        # Of a tensor that the catalogue call lacks, only the shape and the type matter.
        blank = f"paddle.empty({list(value.shape)}, {value.dtype!r})"
        return Source(natives.tensors.get(id(value), blank))
    if isinstance(value, float) and not math.isfinite(value):
        return Source(f'float("{value}")')
    return value
