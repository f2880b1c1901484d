"""One operator's counterpart in a framework: the table row that turns a case into a native call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from .native import Args, Arithmetic, NativeCall, NoKernel, Unsupported


@dataclass(frozen=True)
class Binding:
    """One operator's counterpart in one framework."""

    path: str
    dtypes: tuple[str, ...]
    """The types that have a CPU kernel. On other devices the framework says what it lacks."""
    rename: Mapping[str, str] = field(default_factory=dict)
    """From the common name of a parameter to the native one."""
    defaults: Args = field(default_factory=dict)
    """Native arguments to pass unless the call has them, where the native default differs."""
    lacks: Mapping[str, Callable[[Args], bool]] = field(default_factory=dict)
    """What the framework does not offer, and how to tell that a call needs it."""
    cpu_lacks: Mapping[str, Callable[[Args], bool]] = field(default_factory=dict)
    to_native: Callable[[dict[str, Any]], None] | None = None
    """Rewrites arguments that the framework spells in another way."""
    positional: int = 1
    """How many leading arguments go by position."""
    layer: bool = False
    wrapper: str = ""
    """For a layer that holds its own weights: source that ends in a function of all the tensors.

    The function only hands them to the layer. The worker and a finding's script run the same text.
    """
    half: Arithmetic = field(default_factory=Arithmetic)
    """How the CPU kernel computes float16 and bfloat16."""
    overload: tuple[str, ...] = ()
    """Parameters that belong to another overload, and so cannot be passed at their defaults."""
    first_only: bool = False
    """Whether it returns just the first element where the common signature has a tuple."""
    variants: Mapping[str, tuple[Callable[[Args], bool], "Binding"]] = field(default_factory=dict)
    """Calls that go to another function: in words, how to tell them, and its binding."""
    note: str = ""
    """For the porting guide: what `respell` does, and whatever else a porter must know."""

    def has(self, dtype: str) -> bool:
        return dtype in self.dtypes or any(other.has(dtype) for _, other in self.variants.values())

    def translate(self, args: Args, dtype: str, cpu: bool) -> NativeCall:
        for applies, other in self.variants.values():
            if applies(args):
                return other.translate(args, dtype, cpu)
        if cpu and dtype not in self.dtypes:
            raise NoKernel(f"no {dtype} kernel")
        for what, needed in {**self.lacks, **(self.cpu_lacks if cpu else {})}.items():
            if needed(args):
                raise Unsupported(f"no {what}")
        return self.spelt(args)

    def spelt(self, args: Args) -> NativeCall:
        given = dict(args)
        if self.to_native is not None:
            self.to_native(given)
        named = [(self.rename.get(name, name), value) for name, value in given.items()]
        kwargs = dict(named[self.positional :])
        kwargs |= {name: value for name, value in self.defaults.items() if name not in kwargs}
        leading = tuple(value for _, value in named[: self.positional])
        return NativeCall(
            self.path, leading, kwargs, self.layer, first_only=self.first_only, wrapper=self.wrapper
        )


def bindings_in(package: str) -> dict[str, Binding]:
    modules = iter_modules(import_module(package).__path__)
    tables = (import_module(f"{package}.{module.name}").BINDINGS for module in modules)
    return {name: binding for table in tables for name, binding in table.items()}


def has_four_values(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 4
