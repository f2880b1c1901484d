"""What the judging process and a worker say to each other."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .hosted import HostedModule
from .native import NativeCall
from .wire import Tensor, Unread, message

DYNAMIC = "dynamic "
"""Starts the key of a call that is to be compiled for any lengths."""


@message
@dataclass
class Setup:
    """The first message to a new worker."""

    device: str
    runtime: str = "numpy"
    mode: str = ""
    memory: int = 0
    """Bytes to allow beyond what a generated case needs."""
    path: list[str] | None = None
    """The caller's `sys.path`, unless the worker runs in another environment."""
    module: str | None = None
    """The module of another package's backend."""
    functions: bytes | None = None
    """A user's kernel and its vjp, pickled."""
    directory: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    """The caller's environment variables, for a user's kernel."""
    state: bytes | None = None
    """The pickled variables that the caller has changed since their modules were imported."""
    slots: list[str] = field(default_factory=list)
    """The variables whose fingerprints the worker is to return."""
    wants_libraries: bool = True
    """Whether to name the device's libraries, which takes the time to load them."""
    turn: int | None = None
    """The number of the judging process, by which several cards share the work."""


@message
@dataclass
class WorkerInfo:
    """A worker's answer to its `Setup`."""

    version: str
    devices: list[str]
    device: str = "cpu"
    switches: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    hosted: HostedModule | None = None
    fingerprints: dict[str, str] = field(default_factory=dict)


@message
@dataclass(frozen=True)
class Request:
    """One call to make, and perhaps its backward pass."""

    call: NativeCall
    tensors: dict[str, Tensor]
    upstreams: dict[str, Tensor]
    """An upstream gradient for each leading output that is to be differentiated."""
    wrt: list[str]
    gradient_order: list[str]
    """The order in which a user's vjp may list its gradients."""
    updates: list[str]
    threads: int | None
    dirty: bool
    older: bool
    """Whether the framework is older than its adapter, and so may lack the call."""
    most_elements: int
    """A larger output is not read."""
    shared: dict[str, str] = field(default_factory=dict)
    """Each tensor that lies in the storage of another, with the other's name."""
    dynamic: bool = False

    @property
    def key(self) -> str:
        """The same text for two calls that differ only in their tensors' values."""
        forms = {n: (x.dtype, x.shape, x.strides, x.offset) for n, x in self.tensors.items()}
        return DYNAMIC * self.dynamic + repr([self.call, forms, self.wrt, self.threads])


@message
@dataclass(frozen=True)
class Forecast:
    """The requests that are about to come, which a compiler can put into one graph."""

    requests: list[Request]


@message
@dataclass
class Returned:
    """The reply for a pass that returned."""

    outputs: dict[str, Tensor | Unread | None]
    mutated: list[str]
    length: int | None = None
    """The length of the tuple that a forward pass returned, or None for one tensor."""
    more: bool = False
    """Whether a reply for the backward pass follows."""
    attached: bool | None = None
    """For a backward pass by autograd, whether the result was attached to it."""
    detached: tuple[str, ...] = ()
    """For the same, the outputs that were not, although they have an upstream gradient."""
    needs_restart: bool = False


@message
@dataclass
class NoResult:
    """The reply for a pass that did not return, or was not made."""

    kind: Literal["error", "crash", "hang", "unsupported", "skipped"]
    text: str = ""
    no_kernel: bool = False
    """Whether it is unsupported because the framework has no kernel for the dtype."""
    needs_restart: bool = False


Reply = Returned | NoResult


def is_kind(reply: Any, *kinds: str) -> bool:
    return isinstance(reply, NoResult) and reply.kind in kinds
