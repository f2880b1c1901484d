"""What a framework's hook does with each call that it sees."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

from .call_meta import CallMeta, Reader, TensorMeta, Unusable, metas_in, with_metas
from .native import FLOATS

SPELT = (
    *("size", "out_shape", "scale_factor", "output_size", "output_sizes", "num_classes", "dim"),
    *("axis", "kernel_size", "kernel_sizes", "stride", "strides", "padding", "paddings"),
    *("dilation", "dilations", "groups", "pad", "k", "repeat_times", "shifts"),
)
"""Here a tensor only spells numbers. Of any other, a recording keeps no value."""
BOOKKEEPING = frozenset(
    ["__get__", "clone", "contiguous", "cpu", "cuda", "detach", "requires_grad_", "to"]
)
CAST_TOGETHER = re.compile(
    r"conv\w+|linear|matmul|bmm|addmm|scaled_dot_product_attention|grid_sample|\w+_loss|"
    r"\w*cross_entropy\w*"
)
"""The operators whose tensors mixed precision converts to one type, in both frameworks."""


@dataclass
class Notes:
    calls: dict[str, CallMeta] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)

    def add(self, sketch: CallMeta) -> None:
        key = repr((sketch.op, sorted(sketch.args.items())))
        self.calls.setdefault(key, sketch)
        self.counts[key] += 1


@dataclass(frozen=True)
class Listener:
    notes: Notes
    readers: Mapping[str, Reader]
    blank: Callable[[Any], TensorMeta | None]
    """Of one of the framework's tensors."""
    is_tensor: Callable[[Any], bool]
    casts: Callable[[], bool]
    """Whether automatic mixed precision is on."""

    def holds_tensor(self, values: Sequence[Any]) -> bool:
        return any(
            self.is_tensor(v) or (isinstance(v, list | tuple) and any(map(self.is_tensor, v)))
            for v in values
        )

    def heard(self, path: str, args: Sequence[Any], kwargs: Mapping[str, Any], run: Any) -> Any:
        """Makes the call with `run`. One that raises is not noted."""
        sketch, name = None, path
        if path in self.readers:
            # Before the call, which may be in place.
            try:
                sketch = self.sketch(self.readers[path], args, kwargs)
            except Unusable as reason:
                name = f"{path} ({reason})"
        out = run()
        if sketch is not None:
            self.notes.add(as_computed(sketch, self.blank(out)) if self.casts() else sketch)
        elif path.rpartition(".")[2] not in BOOKKEEPING and self.holds_tensor([out]):
            self.notes.missing[name] += 1
        return out

    def sketch(self, reader: Reader, args: Sequence[Any], kwargs: Mapping[str, Any]) -> CallMeta:
        def plain(name: str, value: Any) -> Any:
            if name in SPELT or not self.holds_tensor([value]):
                return numbers(value)
            if not self.is_tensor(value):
                return [plain(name, item) for item in value]
            if (blank := self.blank(value)) is None:
                raise Unusable("with a tensor that is not dense")
            return blank

        names = [*reader.parameters, *[""] * len(args)]
        leading = [plain(name, value) for name, value in zip(names, args, strict=False)]
        return reader.read(leading, {name: plain(name, value) for name, value in kwargs.items()})


def numbers(value: Any) -> Any:
    if value is None or isinstance(value, bool | str):
        return value
    if hasattr(value, "tolist"):
        return numbers(value.tolist())
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if type(value).__name__ in ("dtype", "DataType", "VarType"):
        return str(value).rpartition(".")[2].lower()
    if not hasattr(value, "__iter__"):
        raise Unusable(f"with an argument of type {type(value).__name__}")
    items = [numbers(item) for item in value]
    # Paddle takes a list of tensors with one element each.
    return [item[0] if isinstance(item, list) and len(item) == 1 else item for item in items]


def as_computed(sketch: CallMeta, out: TensorMeta | None) -> CallMeta:
    """Under mixed precision, the kernel may get other types than the caller gave."""
    if out is None or out.dtype not in FLOATS or sketch.args.get("dtype"):
        return sketch
    given = {x.dtype for x in metas_in(sketch.args).values() if x.dtype in FLOATS}
    if len(given) > 1 and not CAST_TOGETHER.fullmatch(sketch.op):
        # Its kernel may have got the types as they are, and have promoted them itself.
        return sketch

    def cast(name: str, x: TensorMeta) -> TensorMeta:
        return replace(x, dtype=out.dtype) if x.dtype in FLOATS else x

    return CallMeta(sketch.op, with_metas(sketch.args, cast))
