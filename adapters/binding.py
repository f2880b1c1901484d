"""An operator's counterpart in a framework: the table row that turns a case into a native call."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from .native import Args, Arithmetic, NativeCall, NoKernel, Unsupported
from .transforms import Transform

Lacks = Mapping[str, Callable[[Args], bool]]
"""Names each thing that a framework does not offer, with a test for the calls that need it."""
CPU_DTYPES = "cpu_dtypes.json"
"""The snapshot beside a framework's bindings. scripts/snapshot.py writes it."""


@dataclass(frozen=True)
class Binding:
    path: str
    dtypes: tuple[str, ...] | None = None
    """The types that have a CPU kernel. Leave it out, and it is taken from the snapshot.

    On other devices, the framework itself reports which kernels it lacks.
    """
    rename: Mapping[str, str] = field(default_factory=dict)
    """Maps the common name of a parameter to the native one."""
    defaults: Args = field(default_factory=dict)
    """Native arguments to pass unless the call has them, because the native default differs.

    A function computes the value from the call's tensors, or returns None to pass nothing.
    """
    lacks: Lacks = field(default_factory=dict)
    cpu_lacks: Lacks = field(default_factory=dict)
    device_lacks: Lacks = field(default_factory=dict)
    """What only the CPU kernel offers, where no error of a device says that a kernel is missing."""
    transforms: tuple[Transform, ...] = ()
    positional: int = 1
    """How many leading arguments are passed by position."""
    layer: bool = False
    """Whether `path` is a layer class, which takes the options first and the tensors later."""
    wrapper: str = ""
    """For a layer that holds its own weights: source that ends in a function of all the tensors.

    The function only hands them to the layer. The worker and a finding's script run the same text.
    """
    eager_only: bool = False
    """Whether the wrapper makes a layer or an optimiser in each call, which no graph can hold."""
    half: Arithmetic = field(default_factory=Arithmetic)
    """How the CPU kernel computes float16 and bfloat16."""
    overload: tuple[str, ...] = ()
    """Parameters that belong to another overload, and so cannot be passed at their defaults."""
    first_only: bool = False
    """Whether it returns just the first element where the common signature has a tuple."""
    variants: Mapping[str, tuple[Callable[[Args], bool], "Binding"]] = field(default_factory=dict)
    """Describes each kind of call that needs another binding, with a test and that binding."""
    also_read: tuple["Binding", ...] = ()
    """Other Paddle functions whose calls are read as this operator. A run never calls them."""
    note: str = ""
    """Tells a reader of the porting guide about transforms, computed defaults and the like."""

    @property
    def is_function(self) -> bool:
        """Whether `path` takes the whole call, so that a call of it can be read back."""
        return not (self.layer or self.wrapper)

    def has(self, dtype: str) -> bool:
        """Return whether any call of this type has a CPU kernel."""
        others = (other.has(dtype) for _, other in self.variants.values())
        return self.dtypes is None or dtype in self.dtypes or any(others)

    def translate(self, args: Args, dtype: str, cpu: bool) -> NativeCall:
        """Return the native form of a common call, or raise `Unsupported`."""
        for applies, other in self.variants.values():
            if applies(args):
                return other.translate(args, dtype, cpu)
        if cpu and self.dtypes is not None and dtype not in self.dtypes:
            raise NoKernel(f"no {dtype} kernel")
        lacks = {**self.lacks, **(self.cpu_lacks if cpu else self.device_lacks)}
        for what, needed in lacks.items():
            if needed(args):
                raise Unsupported(f"no {what}")
        given = dict(args)
        for transform in self.transforms:
            transform.to_native(given)
        named = [(self.rename.get(name, name), value) for name, value in given.items()]
        leading = tuple(value for _, value in named[: self.positional])
        kwargs = dict(named[self.positional :])
        kwargs |= {name: x for name, x in self.defaults_for(args).items() if name not in kwargs}
        return NativeCall(
            self.path, leading, kwargs, self.layer, first_only=self.first_only, wrapper=self.wrapper
        )

    def defaults_for(self, args: Args) -> dict[str, Any]:
        values = {name: x(args) if callable(x) else x for name, x in self.defaults.items()}
        return {name: x for name, x in values.items() if x is not None}


def same_names(prefix: str, names: str, **fields: Any) -> dict[str, Binding]:
    """Bind each of the operators in `names` to the function of its own name under `prefix`."""
    return {name: Binding(prefix + name, **fields) for name in names.split()}


def bindings_in(package: str) -> dict[str, Binding]:
    """Collect the `BINDINGS` of a package's modules, and give each its types from the snapshot."""
    (folder,) = import_module(package).__path__
    dtypes = json.loads(Path(folder, CPU_DTYPES).read_bytes())
    tables = (import_module(f"{package}.{each.name}").BINDINGS for each in iter_modules([folder]))
    return {
        op: replace(row, dtypes=tuple(dtypes[op])) if row.dtypes is None and op in dtypes else row
        for table in tables
        for op, row in table.items()
    }


def without(name: str) -> Lacks:
    """Declare that a framework lacks a parameter of the common signature."""
    return {name: lambda args: name in args}


def has_four_values(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 4
