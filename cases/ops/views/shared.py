"""What the specs of this family share."""

from collections.abc import Callable, Mapping
from typing import Any

from ....engine.spec import Args, ErrorInput, OpSpec, Result
from ....reference.shape import integer_list
from ...common import axes
from ...common.literals import floats
from ...common.moving import moving

X = floats([[1, 2, 3], [4, 5, 6]])


def spec(reference: Callable[..., Result], phrases: Mapping[str, str] = {}, **rest: Any) -> OpSpec:
    return moving(reference, phrases={**axes.PHRASES, **phrases}, **rest)


def edited(name: str, change: Callable[[list[int]], list[int] | None]) -> ErrorInput:
    """Change a list of integers. `change` returns None for a list that does not suit it."""

    def changes(args: Args) -> Args | None:
        new = change(integer_list(name, args[name]))
        return None if new is None else {name: new}

    return changes


def zero_dimensional(args: Args) -> Args:
    return {"input": args["input"].ravel()[:1].reshape(()), "dim": 0}
