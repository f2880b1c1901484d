"""Trace a call through its reader."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..call_meta import CallMeta, CallReader, TensorMeta, Unusable
from .call import Call
from .promotion import COMPARISONS, DATA, INDICES
from .refusal import DROPOUT, REWRITE

WITHOUT_EFFECT = ("device", "place", "layout", "memory_format", "pin_memory", "requires_grad")
CREATIONS = ("full", "arange", "linspace", "eye")


@dataclass(frozen=True)
class Operand(TensorMeta):
    """A tensor on its way through a reader."""

    # A reader that edits a copy has changed the tensor's meaning, and the copy has no origin.
    origin: list[Any] = field(default_factory=list, init=False, compare=False, repr=False)

    @staticmethod
    def standing_for(x: Any, dtype: str, shape: Sequence[int]) -> "Operand":
        operand = Operand(dtype, tuple(shape))
        operand.origin.append(x)
        return operand

    def broadcast(self, name: str, shape: Sequence[int]) -> TensorMeta:
        wide = super().broadcast(name, shape)
        return Operand.standing_for(self.origin[0], self.dtype, wide.shape) if self.origin else wide


def plain(call: Call, x: Any, sizes: bool = False) -> Any:
    """Convert an argument for a reader. With `sizes`, a lone integer in a tensor is a number."""
    if x is None or x is Ellipsis or type(x) in (bool, int, float, str):
        return x
    if call.tracer.framework.is_tensor(x):
        value = call.value(x)
        if sizes and value.shape in ((), (1,)) and "int" in value.dtype:
            return int(np.ravel(call.read(x))[0])
        return Operand.standing_for(x, value.dtype, value.shape)
    if isinstance(x, np.ndarray | np.generic):
        return x.tolist()
    if isinstance(x, Real):
        return int(x) if isinstance(x, Integral) else float(x)
    if isinstance(x, list | tuple | range):
        return tuple(plain(call, item, sizes) for item in x)
    if type(x).__name__ in ("dtype", "DataType", "VarType"):
        return str(x).rpartition(".")[2].lower()
    raise Unusable(f"with an argument of type {type(x).__name__}")


def meta_of(call: Call, reader: CallReader) -> CallMeta:
    def read(sizes: bool) -> CallMeta:
        kwargs = {n: x for n, x in call.kwargs.items() if n not in WITHOUT_EFFECT}
        # The first tensor is the data, unless the call makes a tensor of numbers.
        args = [plain(call, x, sizes and i > 0) for i, x in enumerate(call.args)]
        return reader.read(args, {n: plain(call, x, sizes) for n, x in kwargs.items()})

    try:
        return read(sizes=False)
    except (Unusable, TypeError):
        return read(sizes=True)


def resolved(call: Call, x: Any, as_numbers: bool) -> Any:
    """Replace each tensor in an argument by its value, or by the numbers that it holds."""
    if isinstance(x, list | tuple):
        items = [resolved(call, item, as_numbers) for item in x]
        lone = (isinstance(each, TensorMeta) and each.shape == (1,) for each in x)
        return tuple(i[0] if as_numbers and one else i for i, one in zip(items, lone, strict=True))
    if not isinstance(x, TensorMeta):
        return x
    if not isinstance(x, Operand) or not x.origin:
        raise Unusable("in a form whose tensors the catalogue takes differently")
    if as_numbers:
        return call.read(x.origin[0])
    return call.tracer.builder.expand(call.value(x.origin[0]), x.shape)


def by_reader(call: Call, reader: CallReader) -> Any:
    """Trace a call, or raise `Unusable` before making it."""
    meta = meta_of(call, reader)
    tensors = () if meta.op in CREATIONS else DATA | INDICES
    args = {name: resolved(call, x, name not in tensors) for name, x in meta.args.items()}
    return as_operator(call, meta.op, args)


def as_operator(call: Call, op: str, args: dict[str, Any]) -> Any:
    """Trace a call as one catalogue call, whose tensors are values."""
    builder, parameters = call.tracer.builder, call.tracer.builder.signatures(op)
    given = {name: each.default for name, each in parameters.items()} | args
    if given.get("dropout_p") or (op == "dropout" and given["training"] and given["p"]):
        call.refuse(DROPOUT)
    if op == "embedding" and given["max_norm"] is not None:
        call.refuse(f"with max_norm it rescales its own weight. {REWRITE}")
    results = [(layout.dtype, layout.shape) for layout in call.layouts]
    if op in ("dropout", "to"):
        return call.gives(args["input"])
    if op == "full_like":
        op, args = "full", {"size": results[0][1], "fill_value": args["fill_value"]}
    if op in CREATIONS:
        return call.gives(*builder.step(op, args | {"dtype": results[0][0]}, results))
    if call.targets and (op in COMPARISONS or op.startswith("logical_")):
        results = [("bool", results[0][1])]
    autocast = not call.targets and call.tracer.framework.autocast_enabled()
    return call.gives(*builder.call(op, args, results, autocast))
