"""A native call as data: its types, its arguments and its results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .wire import message

Args = Mapping[str, Any]
T = TypeVar("T")

UPDATED = "after_"
"""Starts the name of an output that is an input after a call has written to it."""
NO_OPERATOR = "no such operator"

WIDE_FLOATS = ("float64", "float32")
HALF_FLOATS = ("float16", "bfloat16")
FLOATS = WIDE_FLOATS + HALF_FLOATS
FLOAT8S = ("float8_e4m3fn", "float8_e5m2")
"""No operator computes in these. They occur in casts, and as a kernel's inputs and outputs."""
EVERY_FLOAT = FLOATS + FLOAT8S
COMPLEX_PARTS = {"complex128": "float64", "complex64": "float32"}
"""The complex types, and the type of each one's parts."""
COMPLEX = tuple(COMPLEX_PARTS)
INEXACT = EVERY_FLOAT + COMPLEX
INTEGERS = ("int64", "int32", "int16", "int8", "uint8")
NUMBERS = FLOATS + INTEGERS
EVERY_TYPE = (*NUMBERS, "bool")
WIDE = (*WIDE_FLOATS, "int64", "int32")


def part_type(dtype: str) -> str:
    """Return the type of a complex type's parts, and any other type as it is."""
    return COMPLEX_PARTS.get(dtype, dtype)


class Unsupported(Exception):
    """The backend declares that it cannot make this call. The message says what it lacks."""


class NoKernel(Unsupported):
    """The framework itself refuses the call, since it has no kernel for the dtype."""


class NotRun(Exception):
    """The call could be made, but not in the way that was asked for. The message says why."""


@message
@dataclass(frozen=True)
class ResultForm:
    """How to read the result of a kernel whose reference is a function: flat, without Nones."""

    keys: tuple[str, ...] = ()
    """The order of the keys, if the reference returns a dict."""
    differentiated: tuple[int, ...] = ()
    """The places of the outputs that get an upstream gradient."""

    @property
    def is_plain(self) -> bool:
        """Whether the result is one tensor, or a tuple that starts with the differentiated ones."""
        return not self.keys and self.differentiated == tuple(range(len(self.differentiated)))

    def order(self, length: int) -> list[int]:
        return sorted(range(length), key=lambda place: place not in self.differentiated)

    def arranged(self, result: Any) -> Any:
        """Return one tensor, or a tuple that starts with the differentiated outputs."""
        if isinstance(result, Mapping) and sorted(map(str, result)) == sorted(self.keys):
            result = [result[key] for key in sorted(result, key=lambda k: self.keys.index(str(k)))]
        if result is not None and not isinstance(result, tuple | list | Mapping):
            return result
        flat = flat_results(result)
        return tuple(flat[place] for place in self.order(len(flat)))

    def named(self, arranged: Any) -> dict[str, Any]:
        names, results = list(named_results(arranged)), list(named_results(arranged).values())
        return {names[place]: x for place, x in zip(self.order(len(names)), results, strict=True)}


@message
@dataclass(frozen=True)
class Driver:
    """A function that takes further derivatives of a call. See `derivatives`."""

    source: str
    name: str
    inputs: tuple[str, ...]
    """The tensors to differentiate by."""
    cotangents: tuple[str, ...]

    @property
    def tensors(self) -> list[list[str]]:
        """The names of the tensors that it gets after the call: inputs, tangents, cotangents."""
        return [[*self.inputs], [f"tangent_{name}" for name in self.inputs], [*self.cotangents]]


@message
@dataclass(frozen=True)
class NativeCall:
    """`path(*args, **kwargs)`, or for a layer class `path(**kwargs)(*args)`.

    A framework's own path has only dots. Another package's path is `module:function`.
    """

    path: str
    args: tuple[Any, ...]
    kwargs: Args
    layer: bool = False
    vjp: str | None = None
    """The path of a backward pass that takes the place of autograd."""
    first_only: bool = False
    wrapper: str = ""
    """Source that defines the function to call in place of `path`. See `Binding.wrapper`."""
    mutates: tuple[str, ...] = ()
    """The tensors that a user's kernel may overwrite."""
    x64: bool = False
    """Whether JAX needs its 64-bit mode for the call."""
    form: ResultForm | None = None
    held: Mapping[str, str] = field(default_factory=dict)
    """The tensors that are no arguments, each with the name under which the kernel holds it."""
    driver: Driver | None = None
    rereads: bool = False
    """Whether a view that the call writes to is read afterwards from its memory."""

    @property
    def wrapper_name(self) -> str:
        return self.wrapper.rpartition("def ")[2].partition("(")[0]

    @property
    def of_another_package(self) -> bool:
        return ":" in self.path


@dataclass(frozen=True)
class Arithmetic:
    """The formats that a kernel is declared to compute in.

    By default any step may round to the data's type, and sums are kept in float32 at least.
    """

    accumulate: str | None = None
    """The format of every step."""
    coordinate: str | None = None
    """The format in which an image's coordinates are computed."""
    forward_only: bool = False
    """Whether the backward pass is left at the default."""
    tf32: bool = False
    """Whether the operands of matrix products and convolutions are cut to 10 bits."""
    flush_subnormals: bool = False
    fast_math: bool = False

    @staticmethod
    def declared(
        dtype: str, accumulate: str | None, flush_subnormals: bool = False, fast_math: bool = False
    ) -> "Arithmetic":
        """Return what a user's declarations mean for data of `dtype`.

        "tf32" narrows only operands. All else is float32, or the default for a half type.
        """
        if tf32 := accumulate == "tf32":
            accumulate = None if dtype in HALF_FLOATS else "float32"
        return Arithmetic(
            accumulate, tf32=tf32, flush_subnormals=flush_subnormals, fast_math=fast_math
        )

    def narrowed(self, format: str) -> "Arithmetic":
        """Return this arithmetic with every step of both passes in `format`, even if it is tf32."""
        return replace(self, accumulate=format, coordinate=None, forward_only=False)

    @property
    def sums(self) -> tuple[str | None, str | None]:
        """The formats of the sums in the forward and in the backward pass."""
        return self.accumulate, None if self.forward_only else self.accumulate


def named_results(result: T | tuple[T, ...] | list[T]) -> dict[str, T]:
    if not isinstance(result, tuple | list):
        return {"out": result}
    return {f"out_{i}" if i else "out": each for i, each in enumerate(result)}


def flat_results(result: Any) -> list[Any]:
    """Return what is inside nested tuples, lists and dicts, in order, without the Nones."""
    if not isinstance(result, tuple | list | Mapping):
        return [] if result is None else [result]
    items = result.values() if isinstance(result, Mapping) else result
    return [x for item in items for x in flat_results(item)]


def first_result(result: T | tuple[T, ...] | list[T]) -> T:
    return result[0] if isinstance(result, tuple | list) else result


def leading_results(result: T | tuple[T, ...] | list[T], count: int) -> list[T]:
    return list(named_results(result).values())[:count]


def items_of(args: Args) -> Iterator[tuple[str, Any]]:
    """Yield each argument, and each item of a list as `name_0`, `name_1`, and so on."""
    for name, value in args.items():
        if isinstance(value, list | tuple):
            yield from ((f"{name}_{i}", item) for i, item in enumerate(value))
        else:
            yield name, value


def with_items(args: Args, items: Args) -> dict[str, Any]:
    """Replace some arguments, and some items of lists by the names that `items_of` gives them."""
    return {
        name: type(value)(items.get(f"{name}_{i}", item) for i, item in enumerate(value))
        if isinstance(value, list | tuple) and name not in items
        else items.get(name, value)
        for name, value in args.items()
    }


def is_tensor(value: Any) -> bool:
    return hasattr(value, "shape")


def holds_tensor(value: Any) -> bool:
    return is_tensor(value) or (isinstance(value, list | tuple) and any(map(is_tensor, value)))
