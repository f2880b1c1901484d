"""What the tracer needs of a framework."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from types import FrameType
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from ..call_meta import CallReader, Signatures
from .aliases import Layout

if TYPE_CHECKING:
    from .call import Call
    from .tracer import Tracer

Rule = Callable[["Call"], Any]
"""Traces a call that no reader covers, and returns its result."""


class Framework(Protocol):
    module: type[Any]
    """The base class of its layers."""
    parameter: type[Any]
    rules: Mapping[str, Rule]
    """By the name of a call. A rule that returns `NotImplemented` leaves the call to a reader."""
    running_correction: int
    """The correction of the variance that a batch normalisation adds to its running one."""

    def readers(self, signatures: Signatures) -> Mapping[str, CallReader]: ...

    def is_tensor(self, x: Any) -> bool: ...

    def needs_gradient(self, x: Any) -> bool: ...

    def layout(self, x: Any) -> Layout:
        """Return where a tensor's elements are, or raise `Unusable` if it is no plain tensor."""

    def values(self, x: Any) -> NDArray[Any]:
        """Return a copy of a tensor's values. Floating ones are float64."""

    def argument(self, x: Any) -> Any:
        """Return another tensor on the same memory, which autograd knows nothing of."""

    def has_hooks(self, x: Any) -> bool: ...

    def saved(self, x: Any) -> Callable[[], None]:
        """Return a function that makes a tensor again what it is now."""

    def fill(self, x: Any, value: float) -> None: ...

    def grad_enabled(self) -> bool: ...

    def autocast_enabled(self) -> bool: ...

    def no_grad(self) -> AbstractContextManager[Any]: ...

    def custom_function(self, frames: list[FrameType]) -> str | None:
        """Return the name of a function with its own backward pass, if one of these runs it."""

    def intercept(self, tracer: "Tracer") -> AbstractContextManager[Any]:
        """Hand each outermost call to the tracer, and restore the random state afterwards."""

    def entry(self, tracer: "Tracer", function: Callable[..., Any]) -> Callable[..., Any]:
        """Return what to call, so that a function of the framework's own is intercepted too."""

    def resumed(self, tracer: "Tracer") -> AbstractContextManager[Any]:
        """Intercept calls again, while one is being handled."""

    def body(self, call: "Call") -> Callable[[], Any] | None:
        """Return what runs the Python code of a call without intercepting the call itself."""
