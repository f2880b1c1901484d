"""The old way to give values to a recorded call. It goes once every family has its specs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...engine.memory_estimates import PER_ELEMENT
from ...engine.params import Fill as Filler

__all__ = ["PER_ELEMENT", "Args", "Filler", "Filling", "Shape"]
Args = Mapping[str, Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Filling:
    work: Callable[[Args], int]
    """Bytes beyond those for the inputs. It gets arrays that take no memory, and checks them."""
    tensors: Mapping[str, Filler] = field(default_factory=dict)
    """For each tensor that is not plain data: from the call, a shape, and the fill's number."""
    shapes: Mapping[str, Callable[[Args, int], list[Any]]] = field(default_factory=dict)
    """For each argument that may be a tensor which spells a shape: that many plausible values."""
    numbers: tuple[str, ...] = ()
    """Those of `tensors` that may be plain numbers too."""
