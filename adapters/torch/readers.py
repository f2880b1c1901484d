"""Read a torch call as a catalogue call. Only `opdiff.record` uses this, and it imports torch."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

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
from . import ADAPTER

ALIASES = {"axis": "dim", "keepdims": "keepdim", "value": "src", "input": "tensor"}
OTHER_KEYWORDS = ("inplace", "out", "reduce", "size_average", "sparse_grad", "unbiased")
"""What torch's builtins take, beyond the common signature."""
ALSO_IN_TORCH = ("relu", "sigmoid", "softmax", "log_softmax")
"""For the rest of `torch.nn.functional`, `torch.<name>` has another signature."""


def call_readers(signatures: Signatures) -> dict[str, CallReader]:
    """Return a reader for each function and method that is read, by its path."""
    readers = {}
    for op, binding in ADAPTER.bindings.items():
        common = signatures(op)
        for path in paths_of(op, binding):
            try:
                function = resolve(path)
            except AttributeError:
                continue
            own = inspect.signature(function).parameters if has_signature(function) else common
            readers[path] = CallReader(
                tuple(dict.fromkeys([*own, *common, *OTHER_KEYWORDS])),
                partial(to_common, op, binding, common),
                ALIASES | {native: name for name, native in binding.rename.items()},
                positional=sum(each.kind != each.KEYWORD_ONLY for each in own.values()),
            )
    return readers


def paths_of(op: str, binding: Binding) -> list[str]:
    if not binding.is_function:
        # A layer is recorded as the function that it calls.
        return []
    # `x.where(condition, y)` has its tensors in another order.
    if op != "where" and (binding.path == f"torch.{op}" or op in ALSO_IN_TORCH):
        return [binding.path, f"torch.{op}", f"torch.Tensor.{op}", f"torch.Tensor.{op}_"]
    return [binding.path]


def has_signature(function: Any) -> bool:
    """Return whether a function is written in Python, and is no wrapper that takes `*args`."""
    return inspect.isfunction(function) and "input" in inspect.signature(function).parameters


def to_common(
    op: str, binding: Binding, common: Mapping[str, inspect.Parameter], args: Args
) -> CallMeta:
    if op == "scatter" and (reduce := args.get("reduce")):
        as_tensor_source(args)
        args["reduce"] = {"add": "sum", "multiply": "prod"}.get(reduce, reduce)
        return CallMeta("scatter_reduce", {n: args[n] for n in (*common, "reduce") if n in args})
    if "reduction" in common and (args.get("size_average"), args.get("reduce")) != (None, None):
        raise Unusable("with size_average or reduce")
    for transform in binding.transforms:
        transform.from_native(args)
    kept = {n: x for n, x in args.items() if n in common and not is_default(x, common[n])}
    return CallMeta(op, kept)
