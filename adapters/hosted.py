"""Reading a module that another package offers as a backend. Only a worker imports that module."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

Parameters = list[tuple[str, str, bool]]
"""Each one's name, its kind, and whether it has a default."""


def parameters_of(function: Callable[..., Any]) -> Parameters | None:
    """None for a builtin that has no signature."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [(p.name, p.kind.name, p.default is not p.empty) for p in found]


def survey(name: str) -> dict[str, Any]:
    module = import_module(name)
    public = {key: getattr(module, key) for key in dir(module) if not key.startswith("_")}
    return {
        "version": str(public["VERSION"]) if "VERSION" in public else None,
        "tensors": str(public.get("TENSORS", "numpy")).strip().lower(),
        "accumulate": {str(k): str(v) for k, v in dict(public.get("ACCUMULATE", {})).items()},
        "functions": {key: parameters_of(item) for key, item in public.items() if callable(item)},
    }
