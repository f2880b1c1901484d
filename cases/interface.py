"""The public way to describe an operator, from which `added.py` builds an `OpSpec`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ..adapters.native import FLOATS
from ..engine.draw import Draw


@dataclass(frozen=True)
class Operator:
    """An operator of your own, for the entry point group `opdiff.operators`.

    Attributes:
        reference: The definition, whose signature is the operator's. It gets floating arrays as
            float64, returns one real or complex array, and raises `ValueError` for an invalid call.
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
