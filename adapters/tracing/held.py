"""Find the tensors and modules that a function can reach without being given them."""

import dis
import inspect
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from types import CodeType
from typing import Any

from ..call_sites import LIBRARIES
from .framework import Framework

MOST_ITEMS = 1000
"""A longer container is taken for data, such as a vocabulary, and is not searched."""
MOST_LINKS = 6
"""How far the search goes from the function. The layers of a module do not count."""
CHILDREN = ("_parameters", "_buffers", "_modules", "_sub_layers")
"""The dicts in which a module of either framework keeps what it has registered."""


def reached(function: Callable[..., Any], framework: Framework) -> Iterator[tuple[str, Any]]:
    """Yield each object that the function reaches, once, under its shortest name."""
    queue: deque[tuple[str, Any, int]] = deque([("", function, 0)])
    seen: dict[int, Any] = {}
    while queue:
        name, x, links = queue.popleft()
        if x is None or isinstance(x, str | int | float) or id(x) in seen or links > MOST_LINKS:
            continue
        seen[id(x)] = x
        yield name, x
        if isinstance(x, framework.module):
            queue.append((name, type(x).forward, links + 1))
            for key, item in attributes_of(x):
                # A result that a module has kept from an earlier call is no parameter of it.
                if not framework.is_tensor(item) or item.is_leaf:
                    queue.append((joined(name, key), item, links))
        elif not framework.is_tensor(x):
            queue.extend((key, item, links + 1) for key, item in parts_of(name, x))


def joined(name: str, key: object) -> str:
    return f"{name}.{key}" if name else str(key)


def attributes_of(module: Any) -> Iterator[tuple[str, Any]]:
    for key, item in vars(module).items():
        if key in CHILDREN:
            yield from item.items()
        elif not isinstance(item, dict | set) or item:
            yield key, item


def parts_of(name: str, x: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(x, partial):
        yield name, x.func
        names = [*parameter_names(x.func), *(f"argument_{i}" for i in range(len(x.args)))]
        yield from zip(names, x.args, strict=False)
        yield from x.keywords.items()
    elif inspect.ismethod(x):
        yield from ((name, x.__self__), (name, x.__func__))
    elif inspect.isfunction(x):
        yield from variables_of(x)
    elif isinstance(x, list | tuple | dict):
        items = x.items() if isinstance(x, dict) else enumerate(x)
        yield from ((joined(name, key), item) for key, item in items if len(x) <= MOST_ITEMS)
    elif not inspect.ismodule(x) and (is_users(x) or type(x).__name__ == "SimpleNamespace"):
        yield from ((joined(name, k), item) for k, item in getattr(x, "__dict__", {}).items())
        yield name, inspect.getattr_static(type(x), "__call__", None)


def is_users(x: Any) -> bool:
    owner = x if inspect.isfunction(x) or isinstance(x, type) else type(x)
    return str(owner.__module__).partition(".")[0] not in LIBRARIES


def parameter_names(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def variables_of(function: Any) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    # A decorator of the framework, such as no_grad, has the user's function in its closure.
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            yield name, cell.cell_contents
    if str(function.__globals__.get("__name__")).partition(".")[0] in LIBRARIES:
        return
    positional = code.co_varnames[: code.co_argcount]
    yield from zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False)
    yield from (function.__kwdefaults__ or {}).items()
    for name in globals_of(code):
        yield name, (x := function.__globals__.get(name))
        if inspect.ismodule(x) and x.__name__.partition(".")[0] not in LIBRARIES:
            yield from ((joined(name, key), vars(x).get(key)) for key in code.co_names)


@lru_cache(maxsize=1024)
def globals_of(code: CodeType) -> tuple[str, ...]:
    own = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    inner = (globals_of(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys([*own, *(name for names in inner for name in names)]))


@contextmanager
def modules_restored(objects: list[Any], framework: Framework) -> Iterator[None]:
    """Undo what the block assigns to the modules among these, such as a cache or a new buffer."""
    modules = [vars(x) for x in objects if isinstance(x, framework.module)]
    tables: list[Any] = [*modules, *(own[key] for own in modules for key in CHILDREN if key in own)]
    copies: list[Mapping[str, Any]] = [dict(table) for table in tables]
    try:
        yield
    finally:
        for table, copy in zip(tables, copies, strict=True):
            for key in [key for key in table if key not in copy]:
                del table[key]
            table.update(copy)
