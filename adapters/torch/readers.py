"""Read a torch call as a catalogue call. This imports torch."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from ..binding import Binding
from ..call_meta import (
    Args,
    CallMeta,
    CallReader,
    Signatures,
    Unusable,
    as_tensor_source,
    is_default,
)
from ..execute import resolve
from ..synonyms import PROPERTIES, SEQUENCES, VARIADIC, Synonyms, writes_in_place
from . import ADAPTER
from .bindings import F
from .optimizer_readers import fused_readers
from .synonyms import OTHER_NAMES, SYNONYMS

ALIASES = {
    "axis": "dim",
    "axis0": "dim0",
    "axis1": "dim1",
    "keepdims": "keepdim",
    "x": "input",
    "self": "input",
    "value": "src",
    "input": "tensor",
    "tensor": "other",
    "src": "other",
    "split_size": "split_size_or_sections",
    "sections": "indices_or_sections",
    "indices": "indices_or_sections",
    "shape": "size",
    "size": "shape",
}
ALSO_IN_TORCH = (
    *("relu", "sigmoid", "softmax", "log_softmax", "selu", "celu", "prelu"),
    *("hardshrink", "rms_norm", "layer_norm", "group_norm", "threshold", "pairwise_distance"),
)
"""For the rest of `torch.nn.functional`, `torch.<name>` has another signature, or is absent."""
ALSO_IN_ATEN = (
    *("gelu", "silu", "mish", "relu6", "elu", "leaky_relu", "softplus"),
    *(
        "hardtanh",
        "hardsigmoid",
        "hardswish",
        "softshrink",
        "glu",
        "linear",
        "scaled_dot_product_attention",
    ),
    *("conv1d", "conv2d", "conv3d", "pad", "one_hot"),
)


def call_readers(signatures: Signatures) -> dict[str, CallReader]:
    """Return a reader for each function, method and property that is read, by its path.

    `resolve(path)` is what torch hands to a `TorchFunctionMode`.
    """
    readers: dict[str, CallReader] = {}

    def add(reader: CallReader, *paths: str) -> None:
        for path in filter(exists, (each + end for each in paths for end in ("", "_"))):
            own = replace(reader, in_place=writes_in_place(path), foreach="_foreach_" in path)
            overloads: Any = getattr(resolve(path), "overloads", tuple)()
            readers.update(dict.fromkeys([path, *(f"{path}.{each}" for each in overloads)], own))

    for op, binding in ADAPTER.bindings.items():
        # A layer is recorded as the function that it calls.
        if binding.is_function:
            reader = partial(operator_reader, op, binding, signatures(op))
            if op in ALSO_IN_TORCH or not binding.path.startswith(F):
                add(reader(None), *paths_of(op))
            for name in OTHER_NAMES.get(op, "").split():
                add(reader(f"torch.{name}"), *paths_of(name))
            add(reader(None), binding.path, *[f"torch.ops.aten.{op}"] * (op in ALSO_IN_ATEN))
            # Only this one may be written in Python, and have parameters such as `inplace`.
            if binding.path in readers:
                own = reader(binding.path)
                readers[binding.path] = replace(own, in_place=writes_in_place(binding.path))
    synonyms = Synonyms(signatures, default_float, ALIASES)
    for name, synonym in SYNONYMS.items():
        add(synonyms.reader(synonym, name in VARIADIC), *paths_of(name))
    return readers | {path: x for path, x in fused_readers(signatures).items() if exists(path)}


def default_float() -> str:
    return str(torch.get_default_dtype()).removeprefix("torch.")


def exists(path: str) -> bool:
    try:
        return callable(resolve(path))
    except AttributeError:
        return False


def paths_of(name: str) -> Iterator[str]:
    """Yield the places where a function of this name may be, with one signature in all."""
    if name in PROPERTIES:
        yield f"torch.Tensor.{name}.__get__"
    elif name.startswith("__"):
        yield f"torch.Tensor.{name}"
    elif name.startswith(("Tensor.", "ops.", "nn.", "_foreach_")):
        yield f"torch.{name}"
    else:
        yield from (f"torch.{name}", f"torch.ops.aten.{name.replace('.', '_')}")
        if name in ("real", "imag"):
            yield f"torch.Tensor.{name}.__get__"
        elif "." not in name:
            yield from (f"torch.Tensor.{name}", f"torch._foreach_{name}")


def operator_reader(
    op: str, binding: Binding, common: Mapping[str, inspect.Parameter], path: str | None
) -> CallReader:
    function: Any = resolve(path) if path and exists(path) else None
    own = inspect.signature(function).parameters if has_signature(function) else common
    # The builtin norms end in a flag for cuDNN.
    flag = ["cudnn_enable"] * (op in ("layer_norm", "group_norm"))
    return CallReader(
        tuple(dict.fromkeys([*own, *flag, *common, *["reduce"] * (op == "scatter")])),
        partial(to_common, op, binding, common),
        ALIASES | {native: name for name, native in binding.rename.items()},
        positional=len(flag) + sum(each.kind != each.KEYWORD_ONLY for each in own.values()),
        variadic=next((n for n in own if n in SEQUENCES), None) if op in VARIADIC else None,
    )


def has_signature(function: Any) -> bool:
    """Return whether a function is written in Python, and is no wrapper that takes `*args`."""
    names = inspect.signature(function).parameters if inspect.isfunction(function) else ()
    return any(first in names for first in ("input", "input1", "anchor"))


def to_common(
    op: str, binding: Binding, common: Mapping[str, inspect.Parameter], args: Args
) -> CallMeta:
    if op == "scatter" and (reduce := args.get("reduce")):
        as_tensor_source(args)
        args["reduce"] = {"add": "sum", "multiply": "prod"}.get(reduce, reduce)
        return CallMeta("scatter_reduce", args)
    for transform in binding.transforms:
        transform.from_native(args)
    for name in (name for name, x in args.items() if name not in common and x is not None):
        raise Unusable(f"with {name}")
    for name in (n for n, each in common.items() if each.default is each.empty and n not in args):
        raise Unusable(f"invalid call: it lacks {name}")
    kept = {n: x for n, x in args.items() if n in common and not is_default(x, common[n])}
    return CallMeta(op, kept)
