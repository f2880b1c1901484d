"""Finding the variables of modules on which a user's function depends.

A worker imports a function's module afresh, and so would miss what the caller has changed since.
"""

import dis
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...adapters.state import DEEPEST, SCALARS, parts
from .functions import is_importable

LIBRARIES = frozenset(["jax", "ml_dtypes", "numpy", "opdiff", "paddle", "scipy", "torch", "triton"])
"""Their code is not searched. One of their variables counts only if it holds the user's code."""
MOST_VISITED = 20_000
METHODS = (FunctionType, staticmethod, classmethod, property)
CALLED = frozenset(["__call__", "forward", "backward", "setup_context"])
FILLING = ("setdefault", "append")


def package_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return name.partition(".")[0] if isinstance(name, str) else ""


def is_library(package: str) -> bool:
    return package in LIBRARIES or (package in sys.stdlib_module_names and package != "__main__")


def is_installed(package: str) -> bool:
    return "-packages" in str(getattr(sys.modules.get(package), "__file__", ""))


@dataclass
class Dependencies:
    """What some functions may use: each name in their code, in each namespace that they reach."""

    home: set[str]
    """The packages of the functions themselves, which are the user's even if they are installed."""
    slots: dict[str, object] = field(default_factory=dict)
    """The variables that were found, by `module:name`."""
    caches: set[str] = field(default_factory=set)
    """The names that the code may fill in by itself as it runs."""
    names: set[str] = field(default_factory=set)
    namespaces: dict[str, Any] = field(default_factory=dict)
    """The modules and classes that were reached, by a prefix such as "kernels:Config."."""
    met: set[str] = field(default_factory=set)
    visited: dict[int, object] = field(default_factory=dict)

    @staticmethod
    def of(functions: Sequence[object]) -> "Dependencies":
        reach = Dependencies({package_of(function) for function in functions})
        pending = list(functions)
        while pending and len(reach.visited) < MOST_VISITED:
            for value in pending:
                reach.visit(value)
            pending = list(reach.new_values())
        return reach

    def is_own(self, package: str) -> bool:
        return not is_library(package) and (package in self.home or not is_installed(package))

    def visit(self, value: Any, depth: int = 0) -> None:
        if isinstance(value, SCALARS) or id(value) in self.visited or depth > 2 * DEEPEST:
            return
        self.visited[id(value)] = value
        inner = list(parts(value)) if not hasattr(type(value), "tolist") else []
        if isinstance(value, ModuleType):
            self.open(value.__name__)
        elif isinstance(value, CodeType):
            self.read(value)
        elif isinstance(value, type):
            inner = self.open_class(value)
        elif not isinstance(value, FunctionType):
            inner.append(type(value))
        elif is_library(str(value.__globals__.get("__name__")).partition(".")[0]):
            inner = [part for part in inner if part is not value.__code__]
        else:
            # A function that travels as a copy takes its variables along, but not their modules.
            scope = value.__globals__
            self.names.add(value.__name__)
            self.open(str(scope.get("__name__")))
            inner += (scope[name] for name in names_in(value.__code__) if name in scope)
        for part in inner:
            self.visit(part, depth + 1)

    def read(self, code: CodeType) -> None:
        self.names |= names_in(code)
        steps = list(dis.get_instructions(code))
        self.caches |= {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        if any(step.opname == "STORE_SUBSCR" or step.argval in FILLING for step in steps):
            self.caches |= set(code.co_names)
        for module in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
            self.open(module)

    def open(self, module: str) -> None:
        if module.partition(".")[0] not in sys.stdlib_module_names and is_importable(module):
            self.namespaces[f"{module}:"] = sys.modules[module]

    def open_class(self, kind: type) -> list[object]:
        """Return its bases and its methods, which a framework may call without naming them."""
        if is_library(package_of(kind)):
            return []
        methods = {name: x for name, x in vars(kind).items() if isinstance(x, METHODS)}
        if is_importable(kind.__module__) and "<" not in kind.__qualname__:
            self.namespaces[f"{kind.__module__}:{kind.__qualname__}."] = kind
            self.names |= methods.keys() & CALLED
        return [*kind.__bases__, *methods.values()]

    def new_values(self) -> Iterator[object]:
        """Yield the values of newly reached variables, and keep the relevant ones in `slots`."""
        for start, namespace in list(self.namespaces.items()):
            package = start.partition(":")[0].partition(".")[0]
            for name, value in list(vars(namespace).items()):
                if name not in self.names or (slot := start + name) in self.met:
                    continue
                self.met.add(slot)
                is_setting = isinstance(value, SCALARS) and not is_library(package)
                is_patch = isinstance(value, FunctionType) and self.is_own(package_of(value))
                if (self.is_own(package) or is_setting or is_patch) and not is_bookkeeping(
                    name, value
                ):
                    self.slots[slot] = value
                if slot in self.slots or isinstance(value, ModuleType) or not is_library(package):
                    yield value


def is_bookkeeping(name: str, value: object) -> bool:
    """Return whether a variable is Python's own, such as `__file__`, or is a submodule."""
    is_submodule = isinstance(value, ModuleType) and value.__name__.endswith(f".{name}")
    return is_submodule or (name.startswith("__") and name not in CALLED)


def names_in(code: CodeType) -> set[str]:
    """Return the names and the strings in some code, since `getattr` takes a string."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return {*code.co_names, *(x for x in code.co_consts if isinstance(x, str))}.union(*inner)
