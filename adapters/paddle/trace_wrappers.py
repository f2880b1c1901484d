"""Put wrappers in the place of Paddle's functions while one function is traced.

This is what the recorder's hook does, but a trace is made for each case, so the places are found
once, and only filled each time.
"""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial, wraps
from importlib import import_module
from typing import Any

from ..execute import resolve
from ..tracing.framework import Rule
from ..tracing.rules import free
from ..tracing.tracer import Tracer

paddle: Any = import_module("paddle")

HOMES = ("_C_ops", "linalg", "nn.functional", "")
"""The modules whose public functions are wrapped. A function goes by the name in its last one."""

current: ContextVar[Tracer | None] = ContextVar("tracer", default=None)
"""This is None inside a wrapped call, so that only the outermost call is traced."""


@contextmanager
def tracing(tracer: Tracer) -> Iterator[None]:
    token = current.set(tracer)
    try:
        yield
    finally:
        current.reset(token)


def short(path: str) -> str:
    return path.removeprefix("paddle.").removeprefix("Tensor.")


def is_traced(x: Any, rule: Rule | None) -> bool:
    return inspect.isroutine(x) and rule is not free


def wrapped(path: str, function: Callable[..., Any]) -> Callable[..., Any]:
    name = short(path)

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        tracer = current.get()
        if tracer is None:
            return function(*args, **kwargs)
        token = current.set(None)
        try:
            return tracer.call(path, name, function, args, kwargs)
        finally:
            current.reset(token)

    return wrapper


class Wrappers:
    def __init__(self, readers: Iterable[str], rules: Mapping[str, Rule]) -> None:
        known = dict.fromkeys([*(f"paddle.{name}" for name in rules), *readers])
        homes = (f"paddle.{home}".rstrip(".") for home in HOMES)
        public = [f"{home}.{n}" for home in homes for n in dir(resolve_module(home)) if n[0] != "_"]
        self.functions: dict[int, Any] = {}
        """Each wrapper, by the identity of its function."""
        # A function with several names goes by one that has a reader or a rule.
        for path in (path for path in [*public, *known] if not path.startswith("paddle.Tensor.")):
            with suppress(AttributeError):
                if is_traced(f := resolve(path), rules.get(short(path))):
                    self.functions[id(f)] = wrapped(path, f)
        self.methods: dict[str, Any] = {}
        for name, member in vars(paddle.Tensor).items():
            path = f"paddle.Tensor.{name}"
            listed = path in known or name in rules
            if listed and hasattr(member, "__set__"):
                getter = wrapped(path, member.__get__)
                self.methods[name] = property(getter, wrapped(f"{path}.__set__", member.__set__))
            elif (listed or name[0] != "_") and is_traced(member, rules.get(name)):
                self.methods[name] = wrapped(path, member)
        self.places: dict[str, tuple[int, list[str]]] = {}
        """For each module, its size when it was searched, and its names for Paddle's functions."""

    def of(self, x: Any) -> Any:
        """Return what must stand in the place of an object that a function holds."""
        if type(x) is partial and id(x.func) in self.functions:
            return partial(self.of(x.func), *x.args, **x.keywords)
        if type(x) is tuple and any(id(item) in self.functions for item in x):
            return tuple(map(self.of, x))
        if inspect.ismethoddescriptor(x) and getattr(x, "__objclass__", None) is paddle.Tensor:
            return self.methods.get(x.__name__, x)
        return self.functions.get(id(x), x)

    def in_modules(self) -> Iterator[tuple[dict[str, Any], list[str]]]:
        for name, module in list(sys.modules.items()):
            table = getattr(module, "__dict__", {})
            size, keys = self.places.get(name, (-1, []))
            if size != len(table) or name == "__main__":
                keys = [key for key, x in list(table.items()) if id(x) in self.functions]
                self.places[name] = len(table), keys
            if keys:
                yield table, keys

    def swap_held(self, x: Any, undo: ExitStack) -> None:
        """Wrap the functions that an object has kept, as in `self.act = F.gelu`."""
        places: list[tuple[Callable[[Any], None], Any]] = []
        if inspect.isfunction(x):
            places.append((partial(setattr, x, "__defaults__"), x.__defaults__))
            for cell in x.__closure__ or ():
                with suppress(ValueError):
                    places.append((partial(setattr, cell, "cell_contents"), cell.cell_contents))
            x = {name: x.__globals__.get(name) for name in x.__code__.co_names}, x.__globals__
            places += [(partial(x[1].__setitem__, name), old) for name, old in x[0].items()]
        else:
            table = x if isinstance(x, dict | list) else getattr(x, "__dict__", None)
            if isinstance(table, dict | list) and not inspect.ismodule(x):
                items = table.items() if isinstance(table, dict) else enumerate(table)
                places += [(partial(table.__setitem__, k), f) for k, f in items if callable(f)]
        for put, old in places:
            if (new := self.of(old)) is not old:
                put(new)
                undo.callback(put, old)

    @contextmanager
    def installed(self, held: Iterable[Any]) -> Iterator[None]:
        with ExitStack() as undo:
            for table, keys in self.in_modules():
                olds = {key: x for key in keys if id(x := table.get(key)) in self.functions}
                undo.callback(table.update, olds)
                table.update({key: self.functions[id(x)] for key, x in olds.items()})
            for x in held:
                self.swap_held(x, undo)
            own = vars(paddle.Tensor)
            undo.callback(set_methods, {name: own[name] for name in self.methods})
            set_methods(self.methods)
            yield


def resolve_module(path: str) -> Any:
    return paddle if path == "paddle" else resolve(path)


def set_methods(methods: Mapping[str, Any]) -> None:
    for name, method in methods.items():
        setattr(paddle.Tensor, name, method)
