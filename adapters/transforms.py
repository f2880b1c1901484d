"""Rules that rewrite the arguments of a call between the common signature and a framework's.

One rule serves both ways: a run uses it to make the native call, and a replay uses it to read a
native call that was recorded.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Edit = Callable[[dict[str, Any]], object]
"""Changes a call's arguments in place.

The arguments have their common names, and those at their defaults may be absent. A tensor is an
array on the way to the framework, and a `TensorMeta` on the way back.
"""


@dataclass(frozen=True)
class Transform:
    """A rule needs only one direction if its result is valid in both signatures."""

    to_native: Edit = lambda args: None
    from_native: Edit = lambda args: None


def converted(
    name: str,
    to_native: Callable[[Any], Any] = lambda value: value,
    from_native: Callable[[Any], Any] = lambda value: value,
    native_name: str | None = None,
) -> Transform:
    """Convert the value of one argument, which may have another name in the framework."""

    def edit(source: str, target: str, convert: Callable[[Any], Any]) -> Edit:
        def apply(args: dict[str, Any]) -> None:
            if source in args:
                args[target] = convert(args[source] if source == target else args.pop(source))

        return apply

    other = native_name or name
    return Transform(edit(name, other, to_native), edit(other, name, from_native))


def mapped(name: str, values: Mapping[Any, Any], native_name: str | None = None) -> Transform:
    """Map an argument's common values to native ones. A value that is not listed stays."""
    return converted(
        name,
        lambda value: next((b for a, b in values.items() if a == value), value),
        lambda value: next((a for a, b in values.items() if b == value), value),
        native_name,
    )


def ignored(name: str, when: Callable[[dict[str, Any]], object] = lambda args: True) -> Transform:
    """Read a call without a native option, where that option cannot change the result."""
    return Transform(from_native=lambda args: name in args and when(args) and args.pop(name))
