"""Read a module that another package offers as a backend. Only a worker imports that module."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from .wire import message

Parameters = list[tuple[str, str, bool]]
"""Lists each parameter's name, its kind, and whether it has a default."""


def parameters_of(function: Callable[..., Any]) -> Parameters | None:
    """Return None for a builtin that has no signature."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [(p.name, p.kind.name, p.default is not p.empty) for p in found]


@message
@dataclass(frozen=True)
class HostedModule:
    version: str | None
    tensors: str
    accumulate: dict[str, str]
    functions: dict[str, Parameters | None]
    flush_subnormals: bool
    fast_math: bool


def read_module(name: str) -> HostedModule:
    module = import_module(name)
    public = {key: getattr(module, key) for key in dir(module) if not key.startswith("_")}
    return HostedModule(
        str(public["VERSION"]) if "VERSION" in public else None,
        str(public.get("TENSORS", "numpy")).strip().lower(),
        {str(k): str(v) for k, v in dict(public.get("ACCUMULATE", {})).items()},
        {key: parameters_of(item) for key, item in public.items() if callable(item)},
        switch("FLUSH_SUBNORMALS", public.get("FLUSH_SUBNORMALS", False)),
        switch("FAST_MATH", public.get("FAST_MATH", False)),
    )


def switch(name: str, value: object) -> bool:
    """Refuse what only looks like a declaration: the text "false" would switch it on."""
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value
