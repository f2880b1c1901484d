"""Arguments with a value for each spatial axis of an image, such as a kernel size or a stride."""

from collections.abc import Sequence
from typing import Any

from ...engine.draw import Draw

SIDES = ("depth", "height", "width")


def int_or_sequence(d: Draw, values: Sequence[Any], default: int | None = None) -> Any:
    """Write equal values mostly as one number, and any others as a sequence.

    A default stays one number, so that the call suits a kernel that lacks the parameter.
    """
    alike = len(set(values)) == 1 and values[0] is not None
    return values[0] if alike and (values[0] == default or not d.one_in(4)) else d.sequence(values)


def form_of(values: Sequence[int], least: int, words: Sequence[str]) -> str:
    """Return the first word if all values are `least`, the second if equal, and else the third."""
    return words[2] if len(set(values)) > 1 else words[values[0] > least]
