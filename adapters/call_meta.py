"""A call without its data, and reading one from a native call: a binding, backwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import Parameter
from math import prod
from typing import Any

from .native import items_of

Args = dict[str, Any]
Signatures = Callable[[str], Mapping[str, Parameter]]
"""Gives an operator's parameters in the common signature."""


class Unusable(Exception):
    """A call has no counterpart in the catalogue. The message says why."""


@dataclass(frozen=True)
class TensorMeta:
    """A tensor without its values."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    """In elements. None if it is contiguous."""
    repeats: tuple[int, ...] = ()
    """The axes along which it was broadcast."""
    gradient: bool = False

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
        """A dense copy, as Paddle makes."""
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
    """Of the common signature, with a `Blank` for each tensor."""


@dataclass(frozen=True)
class Reader:
    """One native function."""

    op: str
    parameters: tuple[str, ...]
    """In the native order, keyword-only ones too."""
    rename: Mapping[str, str] = field(default_factory=dict)
    """From the common name to the native one, as in a binding."""
    defaults: Args = field(default_factory=dict)
    """The native defaults that are not the common ones."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other keywords for native parameters."""
    reread: Callable[[Args], str | None] = lambda args: None
    """Rewrites what means something else natively. It may name another operator."""
    positional: int | None = None
    """How many can go by position, if not all."""

    def read(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> CallMeta:
        """Raises `Unusable`."""
        if len(args) > (most := self.positional or len(self.parameters)):
            raise Unusable(f"invalid call: it takes {most} arguments at most")
        native = dict(zip(self.parameters, args, strict=False))
        for keyword, value in kwargs.items():
            name = self.aliases.get(keyword, keyword)
            if name in native or name not in self.parameters:
                fault = "is given twice" if name in native else "is no parameter of it"
                raise Unusable(f"invalid call: {keyword} {fault}")
            native[name] = value
        common = {native_name: name for name, native_name in self.rename.items()}
        given = {
            common.get(name, name): value
            for name, value in (native | self.defaults | native).items()
            if name not in ("name", "out", "sparse_grad")
        }
        return CallMeta(self.reread(given) or self.op, given)


def is_default(value: Any, parameter: Parameter) -> bool:
    return type(value) is type(parameter.default) and bool(value == parameter.default)


def metas_in(args: Mapping[str, Any]) -> dict[str, TensorMeta]:
    """Those in a list are named as a case names them."""
    return {name: x for name, x in items_of(args) if isinstance(x, TensorMeta)}


def with_metas(args: Mapping[str, Any], change: Callable[[str, TensorMeta], Any]) -> Args:
    """`change` gets the argument's name, and each blank in it."""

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
    """Only a plain scatter takes a scalar. For a reduction it stands for a constant tensor."""
    if isinstance(args.get("src"), int | float):
        scalar = TensorMeta(tensor(args, "input").dtype, ())
        args["src"] = scalar.broadcast("src", tensor(args, "index").shape)
