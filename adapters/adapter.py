"""All that is known of a framework without importing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .binding import Binding
from .writes import Ways


@dataclass(frozen=True)
class Dialect:
    """The format strings with which a script makes, differentiates and reads a tensor."""

    imports: tuple[str, ...]
    tensor: str
    cast: str
    """Converts a `tensor` to a `dtype` that NumPy lacks."""
    from_bits: str
    """Reads a `tensor` of bytes as a `dtype` of 8 bits."""
    to_float32: str
    view: str
    track: str
    gradients: str
    to_numpy: str
    is_tensor: str
    threads: str = ""
    writable: str = "{tensor}"
    """Does what `Runtime.writable` does."""
    is_attached: str = ""
    """Says whether a gradient can flow back from a tensor."""
    tracked_call: str = ""
    """Sets `out` in a library without a tape, so that `gradients` can follow."""
    device: str = ""
    synchronize: str = ""
    """Waits for the device, so that a kernel's error is raised."""
    dirty_device: str = ""
    """Leaves junk in the memory that the framework will hand out next on the device."""
    derivatives: Mapping[str, str] = field(default_factory=dict)
    """The source of each function that further derivatives are composed of. See `derivatives`."""


@dataclass(frozen=True)
class Mode:
    """A way to run a call as a graph. The framework's `graphs` module has it by the same name."""

    script: str
    """Source that sets `out`, from the `source` of a call and the names of its `inputs`."""
    gradients: str = ""
    """Source that replaces `Dialect.gradients`, if the mode needs its own."""
    strided: bool = True
    """Whether a view reaches the graph as a view."""
    lacks: tuple[str, ...] = ()
    """The dtypes that cannot be fed to a graph, or fetched from it."""
    repeats_forward: bool = False
    """Whether the gradients come from a second forward pass, which draws other random numbers."""
    no_kernel: str = ""
    """A pattern for the errors which say that the mode lacks a type that eager mode has."""
    slow: bool = False
    """Whether each new shape costs seconds."""


@dataclass(frozen=True)
class Switches:
    """The settings for one kind of device. A worker and a finding's script both apply them."""

    environment: Mapping[str, str] = field(default_factory=dict)
    """Variables to set before the framework is imported."""
    attributes: Mapping[str, bool] = field(default_factory=dict)
    """Flags of the framework to set, by their dotted paths."""
    imports_before_fork: bool = False
    """Whether importing the framework leaves the device untouched, so that a fork can use it."""


CPU = Switches(imports_before_fork=True)


@dataclass(frozen=True)
class Adapter:
    name: str
    """The backend's name, which is also the module to import."""
    requirement: str
    """What to give `pip install`."""
    described: str
    """The version that the bindings describe. An older one reports what it lacks itself."""
    bindings: Mapping[str, Binding]
    writes: Mapping[str, Ways]
    """The in-place and `out=` forms of each operator."""
    dialect: Dialect
    modes: Mapping[str, Mode]
    devices: Mapping[str, Switches]
    """The switches for each kind of device. "*" stands for any other kind except the CPU."""
    extra_parameters: tuple[str, ...] = ()
    """The parameters of the common signature that come from this framework, and not from torch."""
    promotes: bool = False
    """Whether an elementwise call takes tensors of any two types, by the rules of `promotion`."""
    shares_memory: bool = False
    """Whether, in every mode, a write shows in each view of that memory and in an input."""

    def switches(self, device: str) -> Switches:
        kind = device.partition(":")[0].lower()
        return CPU if kind == "cpu" else self.devices.get(kind, self.devices["*"])
