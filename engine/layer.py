"""An operator as a model's layer calls it, on standard normal data, and the error to expect."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from ..reference.bounds.precision import FORMATS
from .values import rounded


@dataclass(frozen=True)
class Normal:
    """A tensor of normal data."""

    shape: tuple[int, ...]
    spread: float = 1


@dataclass(frozen=True)
class Labels:
    shape: tuple[int, ...]
    classes: int


@dataclass(frozen=True)
class Roundoffs:
    """An error, as a number of roundoffs in each of two formats."""

    computed: float = 0
    """In that of the arithmetic, which for a half type is float32."""
    stored: float = 0
    """In that of the tensors."""

    def of(self, dtype: str) -> float:
        unit = FORMATS[dtype].unit
        return self.computed * min(unit, FORMATS["float32"].unit) + self.stored * unit


@dataclass(frozen=True)
class Layer:
    """A range of calls that share a tolerance."""

    scope: str
    """The range, in words."""
    call: Mapping[str, Any]
    """The call that is tried. It is long in what drives the error, and otherwise small."""
    absolute: Roundoffs
    relative: Roundoffs = Roundoffs(stored=4)
    """By default, enough to round the result twice, and the expected value once."""
    note: str = ""
    """What a reader needs to know to choose among the ranges."""


def filled(call: Mapping[str, Any], dtype: str, rng: Generator) -> dict[str, Any]:
    def drawn(x: Any) -> Any:
        if isinstance(x, Normal):
            return rounded(x.spread * rng.standard_normal(x.shape), dtype)
        return rng.integers(0, x.classes, x.shape) if isinstance(x, Labels) else x

    return {name: drawn(x) for name, x in call.items()}
