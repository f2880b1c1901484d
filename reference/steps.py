"""The catalogue calls in which a composite operator is written.

On arrays each is just that operator's reference. So a composite's reference is plain NumPy. Given a
`Follower` in place of its tensors, the same function tells that object of each of its steps, and
from those follow the bound and the gradient: see `cases/common/composite.py`.

Pass tensors by position and options by name. A tensor has no attribute but `shape` and `ndim`.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from . import activation, binary, normalization, products, reduction, shape, unary, views
from .arguments import data, not_negative, with_rank

Tensor = Any
"""An array of float64, a setting such as a learning rate, or a `Follower` in place of either."""


class Follower:
    """Stands for a tensor, and notes the steps that are taken with it."""

    shape: tuple[int, ...]
    # An array on the left of an operator must leave the work to the follower.
    __array_ufunc__ = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def follow(self, op: str, /, *args: Any, **options: Any) -> Any:
        """Return the result of a catalogue call that has this among its arguments."""
        raise NotImplementedError

    def becomes(self, new: Tensor) -> None:
        """Note that the call leaves `new` in this argument."""

    def kept(self) -> Tensor:
        """Return the same values, as a kernel has them that keeps them in the data's type."""
        return self

    def __add__(self, other: Tensor) -> Tensor:
        return self.follow("add", self, other)

    def __mul__(self, other: Tensor) -> Tensor:
        return self.follow("mul", self, other)

    def __truediv__(self, other: Tensor) -> Tensor:
        return self.follow("div", self, other)

    def __pow__(self, exponent: int) -> Tensor:
        return self.follow("pow", self, exponent=exponent)

    def __neg__(self) -> Tensor:
        return self.follow("neg", self)

    def __sub__(self, other: Tensor) -> Tensor:
        return self + -other

    def __rsub__(self, other: Tensor) -> Tensor:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


def step(reference: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(reference)
    def call(*args: Any, **options: Any) -> Any:
        for x in args[0] if isinstance(args[0], list) else args:
            if isinstance(x, Follower):
                return x.follow(reference.__name__, *args, **options)
        return reference(*args, **options)

    return call


def steps(*references: Callable[..., Any]) -> list[Callable[..., Any]]:
    return list(map(step, references))


sigmoid, tanh, sqrt = steps(activation.sigmoid, unary.tanh, unary.sqrt)
lerp, maximum = steps(binary.lerp, binary.maximum)
addcmul, addcdiv = steps(binary.addcmul, binary.addcdiv)
linear, bmm, baddbmm = steps(products.linear, products.bmm, products.baddbmm)
softmax, mean = steps(normalization.softmax, reduction.mean)
cat, stack, split, unbind = steps(shape.cat, shape.stack, views.split, views.unbind)
reshape, transpose, expand = steps(views.reshape, views.transpose, views.expand)


def blocks(x: Tensor, *lengths: int, dim: int = 0) -> Any:
    return split(x, split_size_or_sections=lengths, dim=dim)


def kept(x: Tensor) -> Tensor:
    """Mark a state that goes from one time step to the next, perhaps through a tensor."""
    return x.kept() if isinstance(x, Follower) else x


def updated(argument: Tensor, new: Tensor) -> Tensor:
    """Return `new`, which a kernel writes into `argument`. A reference does not write."""
    if isinstance(argument, Follower):
        argument.becomes(new)
    return copied(new)


def copied(x: Tensor) -> Tensor:
    return x if isinstance(x, Follower) else np.array(x)


def tensor(name: str, value: Any, *lengths: int | None) -> Tensor:
    """Read a tensor of real numbers that has these lengths. None stands for any length."""
    x = with_rank(name, of_any_shape(name, value), len(lengths))
    wanted = tuple(m if n is None else n for n, m in zip(lengths, x.shape, strict=True))
    if x.shape != wanted:
        raise ValueError(f"{name} must have shape {wanted}, but has shape {x.shape}")
    return x


def of_any_shape(name: str, value: Any) -> Tensor:
    return value if isinstance(value, Follower) else data(name, value).astype(float, copy=False)


def optional(name: str, value: Any, *lengths: int | None) -> Tensor | None:
    return None if value is None else tensor(name, value, *lengths)


def listed(name: str, value: Any, count: int | None = None) -> list[Any]:
    if not isinstance(value, list | tuple) or count not in (None, len(value)):
        raise ValueError(f"{name} must be a list" + f" of {count} items" * (count is not None))
    return list(value)


def setting(name: str, value: Any, below: float = np.inf) -> Tensor:
    """Read a number that a kernel may round, and that lies from 0 up to `below`."""
    if not isinstance(value, Follower) and not (value := not_negative(name, value)) < below:
        raise ValueError(f"{name} must be less than {below}, not {value}")
    return value
