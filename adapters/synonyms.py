"""Other ways to write a catalogue operator that mean the same in torch and in Paddle.

A synonym is a function with the native parameters, under torch's names, that returns the catalogue
call. So Python itself refuses an argument that the synonym does not know.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .call_meta import (
    Args,
    CallMeta,
    CallReader,
    Signatures,
    TensorMeta,
    Unusable,
    is_default,
    literal,
)

Call = tuple[str, tuple[Any, ...], Args]
Synonym = Callable[..., Call]
WHOLE = slice(None)
PROPERTIES = ("T", "mT")


def call(op: str, /, *args: Any, **kwargs: Any) -> Call:
    return op, args, kwargs


@dataclass(frozen=True)
class Synonyms:
    """Makes the readers of one framework's synonyms."""

    signatures: Signatures
    default_float: Callable[[], str]
    aliases: Mapping[str, str]
    trailing: tuple[str, ...] = ()
    """Parameters without effect that may follow the others by position."""

    def reader(self, synonym: Synonym, variadic: bool) -> CallReader:
        own = inspect.signature(synonym).parameters
        positional = [name for name, each in own.items() if each.kind != each.KEYWORD_ONLY]
        positional += self.trailing
        sequence = next((name for name in positional if name in SEQUENCES), None)
        return CallReader(
            tuple(dict.fromkeys([*positional, *own])),
            lambda native: self.common(synonym(**native)),
            self.aliases,
            len(positional),
            sequence if variadic else None,
        )

    def common(self, found: Call) -> CallMeta:
        op, args, kwargs = found
        common = self.signatures(op)
        named = dict(zip(common, args, strict=False)) | kwargs
        if op in CREATORS and named.get("dtype") is None:
            named["dtype"] = self.inferred_dtype(op, args)
        return CallMeta(op, {n: x for n, x in named.items() if not is_default(x, common[n])})

    def inferred_dtype(self, op: str, args: tuple[Any, ...]) -> str:
        if op == "full" and isinstance(args[1], bool):
            return "bool"
        numbers = {"full": args[1:2], "arange": args[:3]}.get(op, [0.0])
        return "int64" if all(isinstance(x, int) for x in numbers) else self.default_float()


CREATORS = ("full", "arange", "linspace", "eye")
SEQUENCES = ("size", "shape", "sizes", "dims", "repeats", "repeat_times", "tensors", "operands")
VARIADIC = (
    *("view", "reshape", "permute", "expand", "repeat", "tile", "flip"),
    *("zeros", "ones", "new_zeros", "new_ones", "broadcast_tensors", "einsum"),
    *("block_diag", "meshgrid"),
)
"""These also take the items of their sequence one by one."""


def flat_indices(indices: Any) -> tuple[Any, ...]:
    # Old code writes a tuple as a list, and the frameworks do not agree on when it is one.
    if isinstance(indices, list) and not all(isinstance(item, int) for item in indices):
        raise Unusable("with a list of more than numbers as the whole index")
    items = indices if isinstance(indices, tuple) else (indices,)
    return tuple(literal(x) if isinstance(x, bool | list | tuple) else x for x in items)


def along(input: TensorMeta, dim: int, index: Any) -> Call:
    return call("getitem", input, (*[WHOLE] * range(input.ndim)[dim], index))


def view(input: TensorMeta, size: Any) -> Call:
    if any(isinstance(side, str) for side in size):
        raise Unusable("with a dtype")
    return call("reshape", input, size)


def reverse_axes(input: TensorMeta) -> Call:
    return call("permute", input, tuple(range(input.ndim))[::-1])


def to(
    input: TensorMeta, target: Any = None, second: Any = None, third: Any = None,
    fourth: Any = None, *, dtype: str | None = None, other: Any = None,
) -> Call:  # fmt: skip
    """Take a dtype, a device, both, or a tensor. The flags that may follow change no value."""
    for each in (dtype, other, target, second):
        if isinstance(each, TensorMeta):
            return call("to", input, each.dtype)
        if isinstance(each, str) and any(kind in each for kind in DTYPE_KINDS):
            return call("to", input, each)
    return call("to", input, input.dtype)


def arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: str | None = None) -> Call:
    return call("arange", *((0, start) if end is None else (start, end)), step, dtype=dtype)


def fill(input: TensorMeta, value: Any) -> Call:
    if isinstance(value, TensorMeta):
        return call("setitem", input, (...,), value)
    return call("full_like", input, value)


def scalar(data: Any, dtype: str | None = None) -> Call:
    if isinstance(data, TensorMeta):
        raise Unusable("of another tensor")
    if data in ([], ()):
        return call("full", (0,), 0 if dtype else 0.0, dtype=dtype)
    if not isinstance(data, int | float):
        raise Unusable("of a list or an array")
    return call("full", (), data, dtype=dtype)


def widened(x: TensorMeta, ndim: int) -> TensorMeta:
    """Give a tensor `ndim` axes, as `atleast_2d` and its kin do."""
    shape = (1,) * (min(ndim, 2) - x.ndim) + x.shape
    return x.reshaped(shape + (1,) * (ndim - len(shape)))


def joined(dim: int, ndim: int) -> Synonym:
    return lambda tensors: call(
        "cat", [widened(x, ndim) for x in tensors], 0 if ndim == 1 and tensors[0].ndim < 2 else dim
    )


def norm(
    input: TensorMeta, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Call:
    """Read `linalg.norm`, which over two axes is a norm of matrices."""
    axes = input.ndim if dim is None else 1 if isinstance(dim, int) else len(dim)
    if ord not in (None, "fro") and (axes == 2 or ord == "nuc"):
        return call("linalg_matrix_norm", input, ord, dim or (-2, -1), keepdim, dtype=dtype)
    order = 2 if ord in (None, "fro") else ord
    return call("linalg_vector_norm", input, order, dim, keepdim, dtype=dtype)


def max_or_min(op: str, of_two: str) -> Synonym:
    def read(
        input: TensorMeta, other: Any = None, keepdim: bool = False, *, dim: Any = None
    ) -> Call:
        if isinstance(other, TensorMeta):
            return call(of_two, input, other)
        return call(op, input, dim if other is None else other, keepdim)

    return read


def binary(op: str) -> Synonym:
    return lambda input, other: call(op, input, other)


def reflected(op: str) -> Synonym:
    return lambda input, other: call(op, other, input)


def unary(op: str) -> Synonym:
    return lambda input: call(op, input)


def cast(dtype: str) -> Synonym:
    return lambda input: call("to", input, dtype)


def constants(name: str, value: float) -> dict[str, Synonym]:
    return {
        name: lambda size, dtype=None: call(
            "full", size, value if dtype else float(value), dtype=dtype
        ),
        f"{name}_like": lambda input, dtype=None: call("full_like", input, value, dtype=dtype),
        f"new_{name}": lambda input, size, dtype=None: call(
            "full", size, value, dtype=dtype or input.dtype
        ),
    }


DTYPE_KINDS = ("float", "int", "bool", "complex")
CASTS = {
    "double": "float64",
    "float": "float32",
    "half": "float16",
    "bfloat16": "bfloat16",
    "long": "int64",
    "int": "int32",
    "short": "int16",
    "char": "int8",
    "byte": "uint8",
    "bool": "bool",
}
COMMUTING = {"add": "add", "mul": "mul"}
ORDERED = {
    **{name: name for name in ("sub", "pow", "matmul", "div")},
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
    "truediv": "div",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
    "floordiv": "floor_divide",
    "mod": "remainder",
}
OPERATORS: dict[str, Synonym] = {
    **{
        f"__{side}{n}__": binary(op)
        for n, op in (COMMUTING | ORDERED).items()
        for side in ("", "i")
    },
    **{f"__r{name}__": binary(op) for name, op in COMMUTING.items()},
    **{f"__r{name}__": reflected(op) for name, op in ORDERED.items()},
    **{f"__{op}__": binary(op) for op in ("eq", "ne", "lt", "le", "gt", "ge")},
    "__pos__": lambda input: to(input),
    "__neg__": unary("neg"),
    "__abs__": unary("abs"),
    "__invert__": unary("bitwise_not"),
    "__getitem__": lambda input, indices: call("getitem", input, flat_indices(indices)),
    "__setitem__": lambda input, indices, value: call(
        "setitem", input, flat_indices(indices), as_value(value)
    ),
}
SHARED: dict[str, Synonym] = {
    **OPERATORS,
    "view": view,
    **dict.fromkeys(("view_as", "reshape_as"), lambda input, other: view(input, other.shape)),
    "ravel": lambda input: call("flatten", input),
    "expand_as": lambda input, other: call("expand", input, other.shape),
    "broadcast_to": lambda input, size: call("expand", input, size),
    "t": reverse_axes,
    "T": reverse_axes,
    "mT": lambda input: call("transpose", input, -2, -1),
    "split_with_sizes": lambda input, split_sizes, dim=0: call("split", input, split_sizes, dim),
    "broadcast_tensors": lambda tensors: call("broadcast_tensors", tensors),
    "block_diag": lambda tensors: call("block_diag", tensors),
    "meshgrid": lambda tensors, *, indexing=None: call("meshgrid", tensors, indexing=indexing),
    "hstack": joined(1, 1),
    **dict.fromkeys(("vstack", "row_stack"), joined(0, 2)),
    "dstack": joined(2, 3),
    "to": to,
    "type_as": lambda input, other: to(input, other),
    **dict.fromkeys(("clone", "contiguous", "positive"), lambda input: to(input)),
    **{name: cast(dtype) for name, dtype in CASTS.items()},
    **constants("zeros", 0),
    **constants("ones", 1),
    "full": lambda size, fill_value, dtype=None: call("full", size, fill_value, dtype=dtype),
    "new_full": lambda input, size, fill_value, dtype=None: call(
        "full", size, fill_value, dtype=dtype or input.dtype
    ),
    **dict.fromkeys(("tensor", "as_tensor"), scalar),
    "arange": arange,
    "linspace": lambda start, end, steps, dtype=None: call(
        "linspace", start, end, steps, dtype=dtype
    ),
    "eye": lambda n, m=None, dtype=None: call("eye", n, m, dtype=dtype),
    "fill": fill,
    "zero": lambda input: fill(input, 0),
    "copy": lambda input, other, blocking=None: fill(input, other),
    "mm": lambda input, mat2: call("matmul", input, mat2),
    "true_divide": binary("div"),
    "linalg.norm": norm,
    "isposinf": lambda input: call("eq", input, math.inf),
    "isneginf": lambda input: call("eq", input, -math.inf),
}
"""The synonyms by name. Each may be a function, a method and an in-place form."""


def as_value(value: Any) -> Any:
    if not isinstance(value, TensorMeta | int | float):
        raise Unusable("with a value that is neither a tensor nor a number")
    return value


def writes_in_place(path: str) -> bool:
    name = path.rpartition(".")[2]
    if name.endswith("__"):
        return name == "__setitem__" or (name[2] == "i" and name[3:-2] in COMMUTING | ORDERED)
    return name.endswith("_")
