"""The forms of a native call that write their result into a tensor of the caller's."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any

from .native import NativeCall, Unsupported

WRITES = "writes.json"
"""The snapshot beside a framework's bindings. scripts/snapshot.py writes it."""
IN_PLACE, OUT = "inplace", "out"
NO_WRITES = "no in-place or out= form"
Ways = Mapping[str, str]
"""For each of the two forms that an operator has, its keyword, or the path of its function."""


def writes_in(package: str) -> dict[str, Ways]:
    return dict(json.loads(files(package).joinpath(WRITES).read_bytes()))


def possible_ways(path: str) -> Iterator[tuple[str, str]]:
    """Yield each way in which the frameworks usually spell these forms of a function."""
    framework, name = path.partition(".")[0], path.rpartition(".")[2]
    yield from ((IN_PLACE, way) for way in (f"{path}_", f"{framework}.Tensor.{name}_", IN_PLACE))
    yield OUT, OUT


def declared_ways(parameters: Sequence[Sequence[Any]] | None) -> Ways:
    """Return the forms of a user's function. One without a signature may take either keyword."""
    named = {name for name, *_ in parameters or ()}
    return {form: form for form in (IN_PLACE, OUT) if parameters is None or form in named}


def writing(call: NativeCall, ways: Ways, form: str, written: Mapping[str, Any]) -> NativeCall:
    """Return the form of a call that writes to these tensors, or raise `Unsupported`."""
    tensors = tuple(written.values())
    if form not in ways or call.wrapper or call.layer or (call.first_only and len(tensors) > 1):
        raise Unsupported(f"no {'in-place' if form == IN_PLACE else 'out='} form")
    call = replace(call, mutates=(*call.mutates, *written), rereads=True)
    if form == OUT:
        return replace(call, kwargs={**call.kwargs, OUT: tensors if tensors[1:] else tensors[0]})
    if ways[form] == IN_PLACE:
        return replace(call, kwargs={**call.kwargs, IN_PLACE: True})
    return replace(call, path=ways[form])
