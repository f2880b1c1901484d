"""Trace a call through its reader."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..call_meta import CallMeta, CallReader, TensorMeta
from ..program import Value
from ..recorder import SIZE_PARAMETERS, as_python
from ..synonyms import CREATORS
from .call import Call
from .promotion import COMPARISONS, is_floating, takes_tensor
from .refusal import DROPOUT, REWRITE

ONLY_FLOATING = ("conv", "avg_pool", "local_response_norm")
"""torch also computes these in integers, and their references would give fractions."""
RUNNING = ("running_mean", "running_var")


@dataclass(frozen=True)
class Operand(TensorMeta):
    """A tensor of the framework on its way through a reader."""

    tensor: Any = field(default=None, compare=False, repr=False)


def numbers(call: Call, x: Any) -> Any:
    """Return an argument as Python data. The tensors in it are read."""
    for tensor in call.tensors_in(x):
        call.read(tensor)
    return as_python(x)


def plain(call: Call, name: str, x: Any) -> Any:
    if name in ("other", "y") and isinstance(x, np.ndarray) and x.ndim:
        return TensorMeta(x.dtype.name, x.shape, origin=x)
    if name in SIZE_PARAMETERS or not call.tensors_in(x):
        return numbers(call, x)
    if isinstance(x, list | tuple):
        return [plain(call, name, item) for item in x]
    value = call.value(x)
    return Operand(value.dtype, value.shape, tensor=x)


def by_reader(call: Call, reader: CallReader) -> Any:
    """Trace a call, or raise `Unusable` before making it."""
    (meta,) = reader.read_all(call.args, call.kwargs, partial(plain, call))
    args = arguments(call, meta, meta.essential)
    if meta.op in ("batch_norm", "instance_norm"):
        follow_statistics(call, meta, args)
    return as_operator(call, meta.op, args)


def arguments(call: Call, meta: CallMeta, essential: CallMeta) -> dict[str, Any]:
    """Replace each tensor by its value, or by its numbers where the operator takes no tensor."""
    return {
        name: value_of(call, x, essential)
        if takes_tensor(meta.op, name)
        else numbers(call, native(x))
        for name, x in meta.args.items()
    }


def value_of(call: Call, x: Any, essential: CallMeta) -> Any:
    builder = call.tracer.builder
    if isinstance(x, list | tuple):
        return tuple(value_of(call, item, essential) for item in x)
    if isinstance(x, slice):
        return slice(*numbers(call, native((x.start, x.stop, x.step))))
    if isinstance(x, Operand):
        return call.value(x.tensor)
    if not isinstance(x, TensorMeta):
        return x
    if not isinstance(x.origin, CallMeta):
        return builder.constant(np.array(x.origin))
    # The reader has written the call as several, and only the main one is under autocast.
    args, main = arguments(call, x.origin, essential), x.origin is essential
    refuse_unfollowed(call, x.origin.op, args)
    result = call.layouts[0].dtype if main else x.dtype, x.shape
    return builder.call(x.origin.op, args, [result], main and call.under_autocast)[0]


def native(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return tuple(map(native, x))
    return x.tensor if isinstance(x, Operand) else x


def completed(call: Call, op: str, args: dict[str, Any]) -> dict[str, Any]:
    return {name: each.default for name, each in call.tracer.builder.signatures(op).items()} | args


def refuse_unfollowed(call: Call, op: str, args: dict[str, Any]) -> None:
    given = completed(call, op, args)
    if given.get("dropout_p") or (op == "dropout" and given["training"] and given["p"]):
        call.refuse(DROPOUT)
    if op in ("gru", "lstm") and given["train"] and given["dropout"]:
        if given["num_layers"] > 1:
            call.refuse(DROPOUT)
        # It applies only between layers.
        args["dropout"] = 0.0
    if op.startswith(ONLY_FLOATING) and not is_floating(args["input"].dtype):
        call.refuse(f"the catalogue's {op} takes only floating tensors. Cast them first.")
    if op == "embedding" and given["max_norm"] is not None:
        call.refuse(f"with max_norm it rescales its own weight. {REWRITE}")


def follow_statistics(call: Call, meta: CallMeta, args: dict[str, Any]) -> None:
    """Take the update of the running statistics out of a call, and make it steps of its own."""
    tracer, builder, given = call.tracer, call.tracer.builder, completed(call, meta.op, args)
    if not given.get("training", given.get("use_input_stats")) or given["running_mean"] is None:
        return
    x: Value = builder.cast(builder.detach(args["input"]), args["running_mean"].dtype)
    channel = len(x.shape) - 1 if str(given.get("data_format")).endswith("C") else 1
    kept = (channel,) if meta.op == "batch_norm" else (0, channel)
    dims = tuple(axis for axis in range(len(x.shape)) if axis not in kept)
    like, tensors = (x.dtype, tuple(x.shape[axis] for axis in kept)), []
    correction = tracer.framework.running_correction
    new = builder.apply("mean", *like, x, dims), builder.apply("var", *like, x, dims, correction)
    for name in RUNNING:
        tracer.save(tensor := meta.args[name].tensor)
        tensors.append(tensor)
    call.result  # noqa: B018
    for name, tensor, statistic in zip(RUNNING, tensors, new, strict=True):
        old = builder.detach(args[name])
        if len(kept) > 1:
            statistic = builder.apply("mean", old.dtype, old.shape, statistic, 0)
        moved = builder.apply("lerp", old.dtype, old.shape, old, statistic, given["momentum"])
        tracer.write(tensor, tracer.layout(tensor), moved)
        args[name] = None


def as_operator(call: Call, op: str, args: dict[str, Any]) -> Any:
    """Trace a call as one catalogue call, whose tensors are values."""
    builder = call.tracer.builder
    refuse_unfollowed(call, op, args)
    results = [(layout.dtype, layout.shape) for layout in call.layouts]
    if op in ("dropout", "to"):
        return call.gives(args["input"])
    if op == "full_like":
        op, args = "full", {"size": results[0][1], "fill_value": args["fill_value"]}
    if op in CREATORS:
        return call.gives(*builder.step(op, args | {"dtype": results[0][0]}, results))
    if call.targets and (op in COMPARISONS or op.startswith("logical_")):
        results = [("bool", results[0][1])]
    return call.gives(*builder.call(op, args, results, call.under_autocast))
