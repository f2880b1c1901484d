"""The roles of an operator's tensor parameters. Generation, replay and shrinking all read them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from ..reference.arguments import Array

Fill = Callable[[Mapping[str, Any], tuple[int, ...], Generator, int], Array]
"""Draws valid values for a tensor of a recorded call.

It gets the call, with a `TensorMeta` for each tensor; the shape; a generator; and a number that
counts the cases of this call, by which it may vary the kind of values.
"""
FILLED = "filled"
"""In the call that a `Fill` gets for a list of tensors, this key holds the one that is drawn."""


@dataclass(frozen=True)
class Data:
    """A tensor of the dtype under test, a list of such tensors, or a number in place of one."""

    fill: Fill | None = None
    """Draws the values for a replay, if ordinary data would lie outside the parameter's domain."""
    gradient: bool = True
    updated: bool = False
    """Whether some calls write to it."""
    float32_for_half: bool = False
    """Whether it may be float32 where the other data are float16 or bfloat16."""
    hermitian: bool | str = False
    """Whether it is a Hermitian matrix, of which the operator reads one triangle.

    A string names the argument that says so.
    """
    may_be_real: bool = False
    """Whether it may have the type of the parts where the other data are complex."""
    may_be_integer: bool = False
    """Whether it may hold integers beside data of any type, as an exponent does."""
    dense: bool = False
    """Whether the result depends on its place in memory, so that it is never given as a view."""

    def is_hermitian(self, args: Mapping[str, Any]) -> bool:
        return bool(args.get(self.hermitian) if isinstance(self.hermitian, str) else self.hermitian)


@dataclass(frozen=True)
class State(Data):
    """Data that a call updates in place, and that have no gradient, such as a running mean."""

    gradient: bool = False
    updated: bool = True


@dataclass(frozen=True)
class Index:
    """A tensor of indices, labels or counts, whose values must suit the call."""

    fill: Fill
    or_number: bool = False
    """Whether plain numbers may stand in its place."""
    floating: bool = False
    """Whether it usually has the dtype of the data."""


@dataclass(frozen=True)
class Mask(Index):
    """A tensor of booleans."""

    fill: Fill = lambda args, shape, rng, number: rng.integers(0, 2, shape)


@dataclass(frozen=True)
class Shape:
    """A few sizes or factors, which a call may give as tensors."""

    plausible: Callable[[Mapping[str, Any], int], list[Any]]
    """Returns that many values for a recorded call, whose own are not known."""


@dataclass(frozen=True)
class Held:
    """A tensor that a user's kernel holds itself, as a module holds its parameters."""

    path: str
    """The kernel's name for it."""
    gradient: bool


Role = Data | Index | Shape | Held
