"""A native call as Python source."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...adapters.wire import Named, Ref


def source(value: Any) -> str:
    if isinstance(value, Ref):
        return value.name
    if isinstance(value, Named):
        return value.path.replace("numpy.", "np.")
    if isinstance(value, list | tuple):
        items = ", ".join(map(source, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if value is ...:
        return "..."
    if isinstance(value, slice):
        parts = [value.start, value.stop, value.step]
        kept = parts if value.step is not None else parts[value.start is None : 2]
        return f"slice({', '.join(map(repr, kept))})"
    if isinstance(value, float) and not np.isfinite(value):
        return f'float("{value}")'
    return f'"{value}"' if isinstance(value, str) and value.isidentifier() else repr(value)


def index_text(item: Any) -> str:
    """Return an item of a subscript as it is written between the brackets."""
    if not isinstance(item, slice):
        return source(item)
    parts = [item.start, item.stop] + [item.step] * (item.step is not None)
    return ":".join("" if part is None else str(part) for part in parts)


def arguments_source(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> str:
    return ", ".join([*map(source, args), *(f"{k}={source(v)}" for k, v in kwargs.items())])


def imported(path: str) -> tuple[str, str]:
    """Return the extra import that a function's path needs, and the path as source."""
    module, colon, _ = path.partition(":")
    return f"import {module}" if colon else "", path.replace(":", ".")
