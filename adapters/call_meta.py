"""A call whose tensors have shapes and no values, as a recording or a call line gives it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import Parameter
from math import prod
from typing import Any

from .native import items_of

Args = dict[str, Any]
Signatures = Callable[[str], Mapping[str, Parameter]]
"""Returns an operator's parameters in the common signature."""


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
        return replace(self, shape=tuple(shape), strides=None, repeats=repeats)


@dataclass(frozen=True)
class CallMeta:
    op: str
    args: Args
    """The arguments in the common signature, with a `TensorMeta` for each tensor."""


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

    def read(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> CallMeta:
        """Return the catalogue call that has the same meaning, or raise `Unusable`."""
        if len(args) > (most := self.positional or len(self.parameters)):
            raise Unusable(f"invalid call: it takes {most} arguments at most")
        native = dict(zip(self.parameters, args, strict=False))
        for keyword, value in kwargs.items():
            name = keyword if keyword in self.parameters else self.aliases.get(keyword, keyword)
            if name in native or name not in self.parameters:
                fault = "is given twice" if name in native else "is no parameter of it"
                raise Unusable(f"invalid call: {keyword} {fault}")
            native[name] = value
        return self.to_common(native)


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
        scalar = TensorMeta(tensor(args, "input").dtype, ())
        args["src"] = scalar.broadcast("src", tensor(args, "index").shape)
