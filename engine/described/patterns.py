"""Reading `inputs` and `dims` into patterns: arguments that have names in place of lengths."""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, get_origin

import numpy as np

from ...adapters.call_meta import TensorMeta
from ..errors import UsageError, naming, unknown
from ..params import Data, Index, Mask
from ..spec import OpSpec
from ..vocabulary import DTYPES, chosen

Lengths = dict[str, int]


@dataclass(frozen=True)
class Input:
    """A tensor in the `inputs` of `opdiff.check`.

    Attributes:
        shape: Lengths and names of dimensions, such as "B 4 T 64". "" is a tensor without axes.
        dtype: By default the one under test, or int64 for indices and bool for a mask.
        low: No value is less than this.
        high: Every value is less than this. It may name a dimension, for indices from 0.
    """

    shape: str | Sequence[int | str]
    dtype: Any = None
    low: float | None = None
    high: float | str | None = None


@dataclass(frozen=True)
class TensorPattern:
    """An `Input` that has been read. A `dtype` of None is the one under test."""

    axes: tuple[int | str, ...]
    dtype: str | None
    low: float | None
    high: float | str | None

    def limits(self, lengths: Mapping[str, int]) -> tuple[float | None, float | None]:
        return self.low, lengths[self.high] if isinstance(self.high, str) else self.high


@dataclass(frozen=True)
class Length:
    """Stands for the length of a dimension in a plain value, such as `normalized_shape`."""

    name: str


def plain(value: Any) -> Any:
    """Return an argument that is no tensor as Python data, with a dtype as its name."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or value is ... or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, slice):
        parts = value.start, value.stop, value.step
        try:
            return slice(*(None if part is None else operator.index(part) for part in parts))
        except TypeError:
            raise UsageError(f"a slice must hold integers or None, not {value!r:.60}") from None
    try:
        return chosen("dtype", [value], DTYPES)[0]
    except UsageError:
        kind = type(value).__name__
        raise UsageError(f"a {kind} is no tensor, number, text, dtype or list of them") from None


def axes_of(shape: Any) -> tuple[int | str, ...]:
    if not isinstance(shape, str | list | tuple):
        raise UsageError(f'a shape is text such as "B 4 T 64", not {shape!r:.40}')
    words = shape.replace(",", " ").split() if isinstance(shape, str) else list(map(str, shape))
    for word in words:
        if not (word.isidentifier() or re.fullmatch(r"[0-9]{1,18}", word)):
            raise UsageError(f"{word!r} is neither a length nor the name of a dimension")
    return tuple(word if word.isidentifier() else int(word) for word in words)


def tensor_pattern(given: Input, role: object) -> TensorPattern:
    low, high = given.low, given.high
    for name, x in {"low": low, "high": None if isinstance(high, str) else high}.items():
        if x is not None and not (isinstance(x, Real) and x == x):
            raise UsageError(f"{name} must be a number, not {x!r:.40}")
    indices = isinstance(high, str) or (isinstance(role, Index) and not role.floating)
    dtype = "bool" if isinstance(role, Mask) else "int64" if indices else None
    dtype = dtype if given.dtype is None else chosen("dtype", [given.dtype], DTYPES)[0]
    low = 0 if low is None and indices and high is not None else low
    low, high = None if low == -np.inf else low, None if high == np.inf else high
    return TensorPattern(axes_of(given.shape), dtype, plain(low), plain(high))


def leaves(pattern: Any) -> Iterator[Any]:
    if isinstance(pattern, list | tuple):
        for item in pattern:
            yield from leaves(item)
    else:
        yield pattern


def dims_in(patterns: Any) -> list[str]:
    """Return the names of the dimensions that some patterns use, in order."""
    names: list[int | str | float | None] = []
    for leaf in leaves(patterns):
        names += [*leaf.axes, leaf.high] if isinstance(leaf, TensorPattern) else []
        names += [leaf.name] if isinstance(leaf, Length) else []
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def read_inputs(op: OpSpec, inputs: Any, dims: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the patterns to choose from for each parameter, in the order of the signature."""
    if not isinstance(inputs, Mapping):
        raise UsageError(f"inputs must be a dict by parameter name, not {type(inputs).__name__}")
    for name in (name for name in inputs if name not in op.parameters):
        raise unknown(f"parameter of {op.name} in `inputs`", name, op.parameters)
    if missing := [name for name in op.required if name not in (*inputs, *op.held)]:
        raise UsageError(f"`inputs` lacks {', '.join(missing)}, which {op.name} requires")
    found: dict[str, list[Any]] = {}
    # The tensors come first, since they declare the dimensions that plain values may name.
    for name in sorted(inputs, key=lambda name: not takes_tensor(op, name, inputs[name])):
        with naming(f"inputs[{name!r}]"):
            found[name] = choices_for(op, name, inputs[name], {*dims, *shape_dims(found)})
    declared = [*shape_dims(found), *dims]
    for name in (name for name in dims_in(list(found.values())) if name not in declared):
        raise unknown("dimension in `high`", name, declared)
    for name in (name for name in dims if name not in dims_in(list(found.values()))):
        raise unknown("dimension in `dims`", name, dims_in(list(found.values())))
    return {name: found[name] for name in op.parameters if name in found}


def shape_dims(found: Mapping[str, Any]) -> list[str]:
    tensors = (x for x in leaves(list(found.values())) if isinstance(x, TensorPattern))
    return list(dict.fromkeys(axis for x in tensors for axis in x.axes if isinstance(axis, str)))


def takes_tensor(op: OpSpec, name: str, given: Any) -> bool:
    """Return whether text for this parameter is the shape of a tensor."""
    if isinstance(op.params.get(name), Data | Index):
        return True
    if op.traced:
        return False
    # Another package's operator names only its data, and not its other tensors.
    return not op.built_in and name not in op.options.values and isinstance(given, str | Input)


def choices_for(op: OpSpec, name: str, given: Any, dims: set[str]) -> list[Any]:
    tensor, role = takes_tensor(op, name, given), op.params.get(name)

    def pattern(value: Any) -> Any:
        if isinstance(value, Input) or (tensor and isinstance(value, str)):
            if not tensor and op.built_in:
                raise UsageError("it takes no tensor; give a list of plain values")
            return tensor_pattern(value if isinstance(value, Input) else Input(value), role)
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(pattern, value))
        if hasattr(value, "shape") and not isinstance(value, np.generic | type | np.dtype):
            raise UsageError("give a tensor's shape here, or pass the tensor itself in `args`")
        return Length(value) if isinstance(value, str) and value in dims else plain(value)

    if isinstance(given, str) and not tensor and set(given.split()) & dims:
        axes = axes_of(given)
        for axis in (axis for axis in axes if isinstance(axis, str) and axis not in dims):
            raise unknown("dimension", axis, sorted(dims))
        return [pattern(axes)]
    takes_list = get_origin(op.parameters[name].annotation) in (Sequence, tuple)
    shapes = isinstance(given, list) and all(isinstance(each, str | Input) for each in given)
    if isinstance(role, Data) and takes_list and given and shapes:
        return [pattern(given)]
    if isinstance(given, tuple) and not (tensor and given):
        raise UsageError(f"write [{given!r:.40}] for this one value, or a list of values to try")
    if isinstance(given, range) and len(given[:4097]) > 4096:
        raise UsageError("a range may have 4,096 values at most")
    if not (choices := list(given) if isinstance(given, list | range) else [given]):
        raise UsageError("there is no value to choose from")
    return list(map(pattern, choices))


def read_dims(dims: Any) -> dict[str, Sequence[int]]:
    """Return each dimension's lengths in increasing order. A range stays one, however long."""
    if not isinstance(dims, Mapping):
        raise UsageError(f"dims must be a dict by dimension name, not {type(dims).__name__}")
    found: dict[str, Sequence[int]] = {}
    for name, given in dims.items():
        if isinstance(given, range):
            found[name] = given if given.step > 0 else given[::-1]
        else:
            listed = list(given) if isinstance(given, list | tuple | set | np.ndarray) else [given]
            if not all(isinstance(n, Integral) and not isinstance(n, bool) for n in listed):
                raise UsageError(f"dims[{name!r}] must be a list or a range of whole numbers")
            found[name] = sorted(set(map(int, listed)))
        if not found[name] or found[name][0] < 0 or found[name][-1] >= 2**62:
            raise UsageError(f"dims[{name!r}] needs at least one length, each from 0 to 2**62")
    return found


def resolved(pattern: Any, lengths: Mapping[str, int], dtype: str) -> Any:
    """Return the argument that a pattern gives, with a `TensorMeta` for each tensor."""
    if isinstance(pattern, list | tuple):
        return type(pattern)(resolved(item, lengths, dtype) for item in pattern)
    if isinstance(pattern, TensorPattern):
        shape = tuple(lengths[axis] if isinstance(axis, str) else axis for axis in pattern.axes)
        return TensorMeta(pattern.dtype or dtype, shape)
    return lengths[pattern.name] if isinstance(pattern, Length) else pattern


def lengths_in(pattern: Any, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the lengths that an argument has where a pattern names a dimension."""
    if isinstance(pattern, list | tuple) and isinstance(value, list | tuple):
        for pair in zip(pattern, value, strict=False):
            yield from lengths_in(*pair)
    elif isinstance(pattern, TensorPattern) and isinstance(value, TensorMeta):
        pairs = zip(pattern.axes, value.shape, strict=False)
        yield from ((axis, n) for axis, n in pairs if isinstance(axis, str))
    elif isinstance(pattern, Length) and type(value) is int:
        yield pattern.name, value
