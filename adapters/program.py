"""A straight line of catalogue calls, as plain data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from .native import items_of

DETACH = "detach"
"""A step that is no operator. It copies `input`, and no gradient passes through it."""
REREAD = "reread"
"""The other such step. It gives `input` with a rounding of its own."""


@dataclass(frozen=True)
class Value:
    """A tensor of a program. It is given or computed once, and never changes."""

    number: int
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """One call of a catalogue operator.

    Its data tensors all have one dtype, since a promotion is a step of `to`.
    """

    op: str
    args: Mapping[str, Any]
    """The arguments in the common signature, with a `Value` for each tensor."""
    results: tuple[Value, ...]
    source: str = ""
    """The line of the user's code that made the call, such as "model.py, line 12"."""

    @property
    def operands(self) -> Iterator[tuple[str, Value]]:
        """The tensors by name. Those in a list are `name_0`, `name_1`, and so on."""
        return ((name, x) for name, x in items_of(self.args) if isinstance(x, Value))


@dataclass(frozen=True, eq=False)
class Read:
    """A tensor whose values Python took, as `x.item()` and `if x.any()` do."""

    value: Value
    got: NDArray[Any]
    """What Python got. The rest of the program holds only for these values."""
    call: str
    source: str


@dataclass(frozen=True, eq=False)
class Program:
    inputs: Mapping[str, Value]
    """The arguments and the parameters, by name."""
    constants: Mapping[Value, NDArray[Any]]
    """The other tensors that the function used, such as buffers. Floating ones are float64."""
    steps: tuple[Step, ...]
    outputs: Mapping[str, Value]
    """`out`, `out_1`, …, and then `after_<input>` for each input that was written to."""
    length: int | None = None
    """The length of the tuple that the function returned, or None for one tensor."""
    reads: tuple[Read, ...] = ()
