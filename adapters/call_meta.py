"""A call whose tensors have shapes and no values, as a recording or a call line gives it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Parameter
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .native import items_of

Args = dict[str, Any]
Signatures = Callable[[str], Mapping[str, Parameter]]
"""Returns an operator's parameters in the common signature."""
WITHOUT_EFFECT = frozenset(
    [
        *("copy", "device", "inplace", "layout", "memory_format", "name", "non_blocking", "out"),
        *("blocking", "pin_memory", "requires_grad", "sparse_grad", "_stacklevel"),
        *("cudnn_enable", "cudnn_enabled", "implicit", "place", "stop_gradient"),
    ]
)
"""These arguments say where a result goes or how it is stored, and never change its values."""
TENSOR_LISTS = ("tensors", "operands")


class Unusable(Exception):
    """A call cannot be replayed. The message says why."""


class NoCounterpart(Exception):
    """An operator cannot express a native call. The message names the argument at fault."""


@dataclass(frozen=True)
class TensorMeta:
    """A tensor without its values."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    """The strides in elements, or None if the tensor is contiguous."""
    repeats: tuple[int, ...] = ()
    """The axes along which it was broadcast."""
    gradient: bool = False
    """Whether the model needed its gradient."""
    origin: "CallMeta | NDArray[Any] | None" = field(
        default=None, compare=False, repr=False, kw_only=True
    )
    """Set only on a tensor that a reader made, and that the native call did not have.

    It is the catalogue call that gives the tensor, such as the transpose of Paddle's weight in
    `linear`, or its values, for a list that was used as an index.
    """

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @staticmethod
    def of(
        dtype: object, shape: Sequence[int], strides: Sequence[int], gradient: bool
    ) -> "TensorMeta":
        axes = list(enumerate(zip(shape, strides, strict=True)))
        dense = 0 in shape or all(n == 1 or step == prod(shape[a + 1 :]) for a, (n, step) in axes)
        name = str(dtype).rpartition(".")[2]
        return TensorMeta(name, tuple(shape), None if dense else tuple(strides), gradient=gradient)

    def broadcast(self, name: str, shape: Sequence[int]) -> "TensorMeta":
        """Describe a contiguous copy that is broadcast to `shape`, as Paddle makes one."""
        own = (1,) * (len(shape) - self.ndim) + self.shape
        if len(own) > len(shape) or any(n not in (1, m) for n, m in zip(own, shape, strict=False)):
            raise Unusable(f"invalid call: {name} cannot be broadcast")
        if own == self.shape == tuple(shape):
            return self
        repeats = tuple(axis for axis, n in enumerate(own) if n < shape[axis])
        origin = CallMeta("expand", {"input": self, "size": tuple(shape)})
        return TensorMeta(self.dtype, tuple(shape), None, repeats, self.gradient, origin=origin)

    def result_of(self, op: str, args: Args, shape: Sequence[int]) -> "TensorMeta":
        """Describe the result of a call that has this tensor's dtype."""
        origin = CallMeta(op, args)
        return TensorMeta(self.dtype, tuple(shape), gradient=self.gradient, origin=origin)

    def reshaped(self, shape: Sequence[int]) -> "TensorMeta":
        args = {"input": self, "shape": tuple(shape)}
        return self if tuple(shape) == self.shape else self.result_of("reshape", args, shape)

    def moved(self, source: int, destination: int) -> "TensorMeta":
        """Describe a contiguous copy in which one axis has another place."""
        dims = list(range(self.ndim))
        dims.insert(destination % self.ndim, dims.pop(source))
        if dims == sorted(dims):
            return self
        shape = [self.shape[axis] for axis in dims]
        return self.result_of("permute", {"input": self, "dims": tuple(dims)}, shape)


@dataclass(frozen=True)
class WrittenCall:
    """A call line's own call, as a function of the tensors of the catalogue call."""

    path: str
    source: str
    tensors: tuple[str, ...]
    has_own_binding: bool
    """Whether what the operator's binding lacks is lacking in this function too."""
    first_only: bool
    forward_only: bool
    """Whether the function defines another gradient than the operator does."""


@dataclass(frozen=True)
class CallMeta:
    op: str
    args: Args
    """The arguments in the common signature, with a `TensorMeta` for each tensor."""
    written: WrittenCall | None = field(default=None, compare=False, repr=False)

    @property
    def essential(self) -> "CallMeta":
        """The call to replay. That is the inner one, if a reader only rearranges its result."""
        inner = getattr(self.args.get("input"), "origin", None)
        rearranges = self.op in ("reshape", "transpose", "flip") and isinstance(inner, CallMeta)
        return inner if rearranges and inner else self


@dataclass(frozen=True)
class CallReader:
    """Reads the calls of one native function."""

    parameters: tuple[str, ...]
    """The native names in order, with the keyword-only ones."""
    to_common: Callable[[Args], CallMeta]
    """Takes the arguments that were given, by their native names."""
    aliases: Mapping[str, str]
    """Other keywords that stand for native parameters."""
    positional: int | None = None
    """How many arguments can be given by position, if not all."""
    variadic: str | None = None
    """The sequence whose items may be given one by one, as in `x.view(2, 3)`."""
    in_place: bool = False
    """Whether the result is written to the first argument. `out=` and `inplace=` are not seen."""
    foreach: bool = False
    """Whether it takes lists, and stands for one call on each of their items."""

    def read(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> CallMeta:
        """Return the catalogue call that has the same meaning, or raise `Unusable`.

        Each `TensorMeta` in it is one of those given, or has an `origin`.
        """
        calls = self.read_all(args, kwargs)
        if len(calls) != 1:
            raise Unusable("it stands for several calls")
        return calls[0]

    def read_all(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        convert: Callable[[str, Any], Any] = lambda name, value: value,
    ) -> list[CallMeta]:
        """Like `read`, but also for a `foreach` form. `convert` gets each argument and its name."""
        given = self.named(args, kwargs)
        try:
            return [
                self.to_common({name: convert(name, x) for name, x in each.items()})
                for each in (one_by_one(given) if self.foreach else [given])
            ]
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Unusable(f"invalid call: {str(error).rpartition('() ')[2]}") from None

    def is_sequence(self, items: Sequence[Any]) -> bool:
        """Say whether the variadic parameter is given whole. Sizes may come as one vector."""
        is_vector = len(items) == 1 and getattr(items[0], "ndim", 0) == 1
        return isinstance(items[0], list | tuple) or (
            is_vector and self.variadic not in TENSOR_LISTS
        )

    def named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Args:
        first = self.parameters.index(self.variadic) if self.variadic else len(args)
        if first < len(args) and not self.is_sequence(args[first:]):
            args = [*args[:first], tuple(args[first:])]
        if len(args) > (most := self.positional or len(self.parameters)):
            raise Unusable(f"invalid call: it takes {most} arguments at most")
        native = dict(zip(self.parameters, args, strict=False))
        for keyword, value in kwargs.items():
            name = keyword if keyword in self.parameters else self.aliases.get(keyword, keyword)
            if name in native or not (name in self.parameters or keyword in WITHOUT_EFFECT):
                fault = "is given twice" if name in native else "is no parameter of it"
                raise Unusable(f"invalid call: {keyword} {fault}")
            native[name] = value
        return {name: x for name, x in native.items() if name not in WITHOUT_EFFECT}


def one_by_one(args: Args) -> list[Args]:
    lists = {name: x for name, x in args.items() if isinstance(x, list | tuple)}
    rows = zip(*lists.values(), strict=True)
    return [args | dict(zip(lists, items, strict=True)) for items in rows]


def is_default(value: Any, parameter: Parameter) -> bool:
    return type(value) is type(parameter.default) and bool(value == parameter.default)


def metas_in(args: Mapping[str, Any]) -> dict[str, TensorMeta]:
    """Return a call's tensors by name. Those in a list are `name_0`, `name_1`, and so on."""
    return {name: x for name, x in items_of(args) if isinstance(x, TensorMeta)}


def with_metas(args: Mapping[str, Any], change: Callable[[str, TensorMeta], Any]) -> Args:
    """Replace each tensor of a call by `change(name of its argument, tensor)`."""

    def changed(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(changed(name, item) for item in value)
        return change(name, value) if isinstance(value, TensorMeta) else value

    return {name: changed(name, value) for name, value in args.items()}


def tensor(args: Args, name: str) -> TensorMeta:
    if not isinstance(found := args.get(name), TensorMeta):
        raise Unusable(f"invalid call: {name} must be a tensor")
    return found


def as_tensor_source(args: Args) -> None:
    """Turn a scalar `src` into a constant tensor, since only a plain scatter takes a scalar."""
    if isinstance(args.get("src"), int | float):
        dtype = tensor(args, "input").dtype
        origin = CallMeta("full", {"size": (), "fill_value": args["src"], "dtype": dtype})
        scalar = TensorMeta(dtype, (), origin=origin)
        args["src"] = scalar.broadcast("src", tensor(args, "index").shape)


def literal(values: Any) -> TensorMeta:
    """Describe the index tensor that a list of integers or booleans stands for."""
    array = np.array(values, None if np.size(values) else "int64")
    if array.dtype.kind not in "ib":
        raise Unusable("with an index that is no integer")
    return TensorMeta(array.dtype.name, array.shape, origin=array)
