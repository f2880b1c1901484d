"""Read a Paddle call as a catalogue call, by running the operator's binding backwards."""

from collections.abc import Mapping, Sequence
from functools import partial
from inspect import Parameter
from typing import Any

from ..binding import Binding
from ..call_meta import Args, CallMeta, CallReader, NoCounterpart, Signatures, Unusable, is_default
from . import ADAPTER
from .signatures import REQUIRED, SIGNATURES, with_usual_names

OTHER_METHODS = {
    "paddle.add": ("__add__", "__radd__"),
    "paddle.subtract": ("__sub__",),
    "paddle.multiply": ("__mul__", "__rmul__"),
    "paddle.divide": ("__truediv__",),
    "paddle.floor_divide": ("__floordiv__",),
    "paddle.remainder": ("__mod__",),
    "paddle.pow": ("__pow__",),
    "paddle.matmul": ("__matmul__",),
    "paddle.neg": ("__neg__",),
    "paddle.abs": ("__abs__",),
    "paddle.put_along_axis": ("put_along_axis_",),
    "paddle.scatter_add": ("scatter_add_",),
}
"""The tensor methods that take a function's arguments, besides the method of its own name."""
WITHOUT_EFFECT = ("name", "out", "inplace")


def call_readers(signatures: Signatures) -> dict[str, CallReader]:
    """Return a reader for each function and method that is read, by its path."""
    candidates: dict[str, list[tuple[str, Binding]]] = {}
    for op, own in ADAPTER.bindings.items():
        for binding in (own, *map(with_usual_names, own.also_read)):
            if binding.path in SIGNATURES and binding.is_function:
                candidates.setdefault(binding.path, []).append((op, binding))
    readers = {}
    for path, rows in candidates.items():
        readers[path] = reader = CallReader(
            tuple(dict.fromkeys([*SIGNATURES[path], "name", "out"])),
            partial(first_reading, rows, signatures),
            # Paddle takes many of torch's keywords too.
            aliases={a: b for _, binding in rows for a, b in binding.rename.items()},
        )
        module, _, name = path.rpartition(".")
        for method in (name, *OTHER_METHODS.get(path, ())) if module == "paddle" else ():
            readers[f"paddle.Tensor.{method}"] = reader
    return readers


def first_reading(
    rows: Sequence[tuple[str, Binding]], signatures: Signatures, native: Args
) -> CallMeta:
    """Read a call as the first operator that can express it. Several may share one function."""
    for op, binding in rows:
        try:
            return CallMeta(op, common_arguments(binding, signatures(op), native))
        except NoCounterpart as option:
            reason = f"its {option} has no counterpart in torch's {op}"
        except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
            raise Unusable(f"invalid call: {error}") from None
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
    return value.strip().upper() if name == "data_format" else value.strip().lower()


def as_list(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
