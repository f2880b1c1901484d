"""How another package describes an operator. These two classes are public."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from math import prod
from typing import TYPE_CHECKING, Any, TypeVar

from ..adapters.native import FLOATS

if TYPE_CHECKING:
    from .drawing import draws

T = TypeVar("T")


class Draw:
    """What `Operator.arguments` draws with. A choice shrinks only if it comes from here."""

    def __init__(self, draw: "draws.Draw") -> None:
        self._draw = draw

    def option(self, name: str) -> Any:
        """The value that one of the operator's `options` has in this call."""
        return self._draw[name]

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return self._draw.integer(low, high)

    def choice(self, choices: Sequence[T]) -> T:
        return self._draw.choice(choices)

    def shape(self, rank: int) -> tuple[int, ...]:
        """Lengths that are mostly small, sometimes long or large, and now and then zero."""
        names = list(map(str, range(rank)))
        sizes = self._draw.sizes(
            dict.fromkeys(names, 6),
            lambda n: prod(n.values()),
            emptiable=names,
            blocks=[names[-2:]],
        )
        return tuple(sizes.values())

    def tensor(self, shape: Sequence[int]) -> Any:
        """An array of the dtype under test."""
        return self._draw.data(*shape)

    def indices(self, shape: Sequence[int], below: int) -> Any:
        """An int64 array of numbers from 0 to `below` − 1."""
        return self._draw.rng.integers(0, max(below, 1), tuple(shape))


@dataclass(frozen=True)
class Operator:
    """An operator of your own, for the entry point group `opdiff.operators`.

    Attributes:
        reference: The definition, whose signature is the operator's. It gets floating arrays as
            float64, returns one array, and raises `ValueError` for an invalid call.
        arguments: Gets a `Draw`, and returns a valid call's arguments by name.
        error: Takes the reference's arguments, and returns the most that each output can be off,
            in roundoffs of the arithmetic. None if the result is exact.
        data: The parameters that have the dtype under test. By default, the first.
        dtypes: The types that it is defined for.
        options: For some optional parameters, the values to try. Every pair of them is reached.
        invalid: Named ways to break a call. Each gets a valid call's arguments, and returns those
            to change, or None if it does not apply.
        vjp: `vjp(upstream, **arguments)` returns a dict of the gradients of `data`.
        vjp_error: Is to `vjp` what `error` is to `reference`.
        calls: For "torch" and "paddle", the function to judge, as "module:function".
    """

    reference: Callable[..., Any]
    _: KW_ONLY
    arguments: Callable[[Draw], Mapping[str, Any]]
    error: Callable[..., Any] | None
    data: Sequence[str] = ()
    dtypes: Sequence[str] = FLOATS
    options: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    invalid: Mapping[str, Callable[[dict[str, Any]], Mapping[str, Any] | None]] = field(
        default_factory=dict
    )
    vjp: Callable[..., Mapping[str, Any]] | None = None
    vjp_error: Callable[..., Mapping[str, Any]] | None = None
    calls: Mapping[str, str] = field(default_factory=dict)
