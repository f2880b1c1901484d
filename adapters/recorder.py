"""What a framework's hook does with each call that it intercepts."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from .call_meta import CallMeta, CallReader, TensorMeta, Unusable, metas_in, with_metas
from .call_sites import CallSites
from .native import FLOATS
from .synonyms import writes_in_place

SIZE_PARAMETERS = (
    *("size", "out_shape", "scale_factor", "output_size", "output_sizes", "num_classes", "dim"),
    *("axis", "kernel_size", "kernel_sizes", "stride", "strides", "padding", "paddings"),
    *("dilation", "dilations", "groups", "pad", "k", "repeat_times", "shifts"),
    *("shape", "sizes", "dims", "split_size_or_sections", "num_or_sections", "length"),
)
"""A tensor in these only gives sizes, so its values are recorded. No other tensor's are."""
BOOKKEEPING = frozenset(["__get__", "cpu", "cuda", "detach", "detach_", "requires_grad_"])
"""These compute nothing, so they are not reported as missing from the catalogue."""
MOST_SOURCES, MOST_LOOKS = 3, 16
LONGEST = 2**16
"""The most values that are copied from a NumPy array, which may be a whole batch."""
COMPUTING = re.compile(r".*\.(equal|allclose|(m?H|real|imag)\.__get__)")
"""These do compute, though they return no tensor or are properties."""
CAST_TOGETHER = re.compile(
    r"conv\w+|linear|matmul|bmm|addmm|baddbmm|einsum|scaled_dot_product_attention|grid_sample|"
    r"\w+_loss|\w*cross_entropy\w*"
)
"""The operators whose tensors mixed precision converts to one type, in both frameworks."""


@dataclass
class Recording:
    calls: dict[str, CallMeta] = field(default_factory=dict)
    """Each distinct call, under the same key as its count."""
    counts: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    """Counts the calls that the catalogue lacks, by the name of their function."""
    sources: dict[str, list[str]] = field(default_factory=dict)
    """The first few places that made each call, under the same key or name."""
    sites: CallSites = field(default_factory=CallSites)

    def add_missing(self, name: str) -> None:
        self.missing[name] += 1
        self.add_source(name, self.missing[name])

    def add_source(self, key: str, count: int) -> None:
        known = self.sources.setdefault(key, [])
        # A loop must not pay for a look at the stack in every step.
        wanted = len(known) < MOST_SOURCES and count <= MOST_LOOKS
        if wanted and (source := self.sites.current()) not in known:
            known.append(source)

    def add(self, call: CallMeta) -> None:
        args = {name: tuple(x) if isinstance(x, list) else x for name, x in call.args.items()}
        key = repr((call.op, sorted(args.items())))
        self.calls.setdefault(key, call)
        self.counts[key] += 1
        self.add_source(key, self.counts[key])


@dataclass(frozen=True)
class Recorder:
    recording: Recording
    readers: Mapping[str, CallReader]
    meta_of: Callable[[Any], TensorMeta | None]
    """Describes a dense tensor of the framework, and returns None for anything else."""
    is_tensor: Callable[[Any], bool]
    autocast_enabled: Callable[[], bool]

    def holds_tensor(self, values: Sequence[Any]) -> bool:
        return any(
            self.is_tensor(v) or (isinstance(v, list | tuple) and any(map(self.is_tensor, v)))
            for v in values
        )

    def call(self, path: str, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Make a call, and record it unless it raises."""
        calls, name = [], path
        if path in self.readers:
            # The arguments are read first, since the call may change them in place.
            try:
                calls = self.read_all(self.readers[path], args, kwargs)
            except Unusable as reason:
                name = f"{path} ({reason})"
        out = function(*args, **kwargs)
        for call in (each.essential for each in calls):
            self.recording.add(
                as_cast(call, self.meta_of(out)) if self.autocast_enabled() else call
            )
        if not calls and self.computes(path, args, kwargs, out):
            self.recording.add_missing(name)
        return out

    def computes(self, path: str, args: Sequence[Any], kwargs: Mapping[str, Any], out: Any) -> bool:
        """Return whether a call gave or changed a tensor, and did not only ask about one."""
        if COMPUTING.fullmatch(path):
            return True
        if path.rpartition(".")[2] in BOOKKEEPING:
            return False
        in_place = writes_in_place(path) and self.holds_tensor([*args, *kwargs.values()])
        return in_place or self.holds_tensor([out])

    def read_all(
        self, reader: CallReader, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> list[CallMeta]:
        return reader.read_all(args, kwargs, self.plain)

    def plain(self, name: str, value: Any) -> Any:
        """Return an argument as a reader takes it, with a `TensorMeta` for each tensor of data."""
        if name in SIZE_PARAMETERS or not self.holds_tensor([value]):
            return as_python(value)
        if not self.is_tensor(value):
            return like(value, [self.plain(name, item) for item in value])
        if (meta := self.meta_of(value)) is None:
            raise Unusable("with a tensor that is not dense")
        return meta


def like(sequence: Any, items: list[Any]) -> Any:
    """Keep a tuple apart from a list, since `x[0, 1]` is not `x[[0, 1]]`."""
    return tuple(items) if isinstance(sequence, tuple) else items


def as_python(value: Any) -> Any:
    """Convert an option to plain numbers, strings, slices and sequences."""
    if value is None or value is ... or isinstance(value, bool | str):
        return value
    if isinstance(value, slice):
        return slice(*map(as_python, (value.start, value.stop, value.step)))
    if isinstance(value, np.dtype) or (isinstance(value, type) and np.dtype(value).kind != "O"):
        return np.dtype(value).name
    if isinstance(value, np.ndarray) and value.size > LONGEST:
        raise Unusable(f"with an array of more than {LONGEST:,} values")
    if hasattr(value, "tolist") and not isinstance(value, type):
        return as_python(value.tolist())
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    kind = type(value).__name__
    if kind in ("dtype", "DataType", "VarType"):
        return str(value).rpartition(".")[2].lower()
    if kind.lower() == "device" or kind.endswith("Place"):
        return "device"
    if not hasattr(value, "__iter__") or isinstance(value, type):
        raise Unusable(f"with an argument of type {kind}")
    # Paddle takes a list of tensors with one element each.
    items = [x.item() if list(getattr(x, "shape", ())) == [1] else x for x in value]
    return like(value, [as_python(item) for item in items])


def as_cast(call: CallMeta, out: TensorMeta | None) -> CallMeta:
    """Give a call the types that its kernel got under automatic mixed precision."""
    if out is None or out.dtype not in FLOATS or call.args.get("dtype"):
        return call
    given = {x.dtype for x in metas_in(call.args).values() if x.dtype in FLOATS}
    if len(given) > 1 and not CAST_TOGETHER.fullmatch(call.op):
        # Its kernel may have got the types as they are, and have promoted them itself.
        return call

    def cast(name: str, x: TensorMeta) -> TensorMeta:
        return replace(x, dtype=out.dtype) if x.dtype in FLOATS else x

    return CallMeta(call.op, with_metas(call.args, cast))
