"""A native call as data, and the tables that produce one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

Args = Mapping[str, Any]
T = TypeVar("T")

UPDATED = "after_"
NO_OPERATOR = "no such operator"

WIDE_FLOATS = ("float64", "float32")
HALF_FLOATS = ("float16", "bfloat16")
FLOATS = WIDE_FLOATS + HALF_FLOATS
INTEGERS = ("int64", "int32", "int16", "int8", "uint8")


class Unsupported(Exception):
    """The backend declares that it cannot make this call. The message says what it lacks."""


class NotRun(Exception):
    """The call could be made, but not in the way that was asked for. The message says why."""


@dataclass(frozen=True)
class NativeCall:
    """`path(*args, **kwargs)`, or for a layer class `path(**kwargs)(*args)`.

    A framework's own path has dots alone. That of another package is `module:function`.
    """

    path: str
    args: tuple[Any, ...]
    kwargs: Args
    layer: bool = False
    vjp: str | None = None
    """The path of a backward pass that takes the place of autograd."""
    first_only: bool = False


@dataclass(frozen=True)
class Arithmetic:
    """The formats that a kernel is declared to compute in. None is the data's own."""

    accumulate: str | None = None
    coordinate: str | None = None
    backward: str | None = None
    """What the backward pass accumulates in, if not the same. "own" is the data's format."""

    @property
    def sums(self) -> tuple[str | None, str | None]:
        """Forward and backward."""
        return self.accumulate, None if self.backward == "own" else self.backward or self.accumulate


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
    respell: Callable[[dict[str, Any]], None] | None = None
    """Rewrites arguments that the framework spells in another way."""
    positional: int = 1
    """How many leading arguments go by position."""
    layer: bool = False
    half: Arithmetic = Arithmetic()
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
            raise Unsupported(f"no {dtype} kernel")
        for what, needed in {**self.lacks, **(self.cpu_lacks if cpu else {})}.items():
            if needed(args):
                raise Unsupported(f"no {what}")
        return self.spelt(args)

    def spelt(self, args: Args) -> NativeCall:
        given = dict(args)
        if self.respell is not None:
            self.respell(given)
        named = [(self.rename.get(name, name), value) for name, value in given.items()]
        kwargs = dict(named[self.positional :])
        kwargs |= {name: value for name, value in self.defaults.items() if name not in kwargs}
        leading = tuple(value for _, value in named[: self.positional])
        return NativeCall(self.path, leading, kwargs, self.layer, first_only=self.first_only)


@dataclass(frozen=True)
class Dialect:
    """How a script makes, differentiates and reads one framework's tensors: format strings."""

    imports: tuple[str, ...]
    tensor: str
    to_bfloat16: str
    from_bfloat16: str
    view: str
    track: str
    gradients: str
    to_numpy: str
    threads: str = ""
    device: str = ""


@dataclass(frozen=True)
class Mode:
    """A way to run a call as a graph. The framework's `graphs` module has it by the same name."""

    script: str
    """Source that sets `out`, from the `source` of a call and the names of its `inputs`."""
    gradients: str = ""
    """In place of the dialect's."""
    strided: bool = True
    """Whether a view reaches the graph as a view."""
    slow: bool = False
    """Whether each new shape costs seconds."""


@dataclass(frozen=True)
class Switches:
    """What is set on purpose for one kind of device, in a worker and in a script alike."""

    environment: Mapping[str, str] = field(default_factory=dict)
    """Before the framework is imported."""
    attributes: Mapping[str, bool] = field(default_factory=dict)
    """By their paths."""


@dataclass(frozen=True)
class Adapter:
    name: str
    """The backend's name, which is also the module to import."""
    requirement: str
    """What to give `pip install`."""
    described: str
    """The version that the bindings describe. An older one says for itself what it lacks."""
    bindings: Mapping[str, Binding]
    dialect: Dialect
    modes: Mapping[str, Mode]
    devices: Mapping[str, Switches]
    """By kind of device. "*" is any other but the CPU."""

    def switches(self, device: str) -> Switches:
        kind = device.partition(":")[0].lower()
        return self.devices.get(kind, Switches() if kind == "cpu" else self.devices["*"])


def bindings_in(package: str) -> dict[str, Binding]:
    modules = iter_modules(import_module(package).__path__)
    tables = (import_module(f"{package}.{module.name}").BINDINGS for module in modules)
    return {name: binding for table in tables for name, binding in table.items()}


def named_results(result: T | tuple[T, ...] | list[T]) -> dict[str, T]:
    if not isinstance(result, tuple | list):
        return {"out": result}
    return {f"out_{i}" if i else "out": each for i, each in enumerate(result)}


def first_result(result: T | tuple[T, ...] | list[T]) -> T:
    """The one that has a gradient."""
    return result[0] if isinstance(result, tuple | list) else result


def items_of(args: Args) -> Iterator[tuple[str, Any]]:
    """With a list taken apart into `name_0`, `name_1`, …"""
    for name, value in args.items():
        if isinstance(value, list | tuple):
            yield from ((f"{name}_{i}", item) for i, item in enumerate(value))
        else:
            yield name, value


def is_tensor(value: Any) -> bool:
    return hasattr(value, "shape")


def holds_tensor(value: Any) -> bool:
    return is_tensor(value) or (isinstance(value, list | tuple) and any(map(is_tensor, value)))


def has_four_values(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 4
