"""What the worker needs from a tensor library, and the plain NumPy form of it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .messages import WorkerInfo
from .wire import AS_BITS, Tensor

Backward = Callable[[Sequence[Any]], Sequence[Any] | None]
"""Takes an upstream gradient for each leading output, and returns a gradient or None for each
input that was asked for. It returns None if no output is attached to autograd."""
Vjp = Callable[[Callable[..., Any], Sequence[Any], Sequence[int], str], tuple[Any, Backward]]
"""Calls a function on tensors, and returns its result and its backward pass.

The third argument lists the positions of the tensors that need a gradient. The fourth is the same
text for two calls that differ only in their tensors' values, so a compiler can reuse its work.
A graph mode raises `NotRun` where its framework would fall back to eager.
"""


class SharedCall(NamedTuple):
    """The arguments of a `Vjp`, for a graph mode that has the method `share`."""

    function: Callable[..., Any]
    tensors: Callable[[], Sequence[Any]]
    wrt: Sequence[int]
    key: str


class Runtime(Protocol):
    """Arrays cross this interface as `Tensor`s, with the types of `AS_BITS` as their bits."""

    def describe(self) -> WorkerInfo:
        """Return the library's version, and the devices that are present."""

    def select(self, device: str) -> None: ...

    def synchronize(self) -> None:
        """Wait for the device, so that a kernel's error is raised in its own pass."""

    def libraries(self) -> dict[str, str]:
        """Return the versions of the libraries in use, and on a GPU its name and its driver."""

    def dirty_device(self) -> None:
        """Leave junk in the memory that the next tensors on the device will get."""

    def set_threads(self, count: int) -> None: ...

    def load(self, data: NDArray[Any], dtype: str) -> Any:
        """Return a tensor with its own copy of `data`."""

    def view(self, storage: Any, layout: Tensor) -> Any:
        """Return a strided view of `storage`, or raise `Unsupported`. Never return a copy."""

    def writable(self, tensor: Any) -> Any:
        """Return a tensor in the same memory, which may be overwritten if it needs a gradient.

        A leaf of autograd may not be. The gradient of the new tensor flows on to the old one.
        """

    def calling(self, x64: bool) -> AbstractContextManager[object]:
        """Return the context of one call. With `x64`, it has 64-bit inputs or results."""

    def fetch(self, value: Any) -> Any:
        """Return the value, or a copy on the host that is whole once the device is waited for.

        Workers take turns on a card, so each wait is dear, and one can serve many copies.
        """

    def read(self, value: Any) -> Tensor | None:
        """Return a tensor's values, or None if `value` is not a tensor of this library."""

    def vjp(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
    ) -> tuple[Any, Backward]:
        """The `Vjp` of eager mode."""

    def lacks_kernel(self, error: Exception) -> bool:
        """Return whether `error` says that the device has no kernel for this type."""


class NumpyRuntime:
    def describe(self) -> WorkerInfo:
        return WorkerInfo(np.__version__, ["cpu"])

    def select(self, device: str) -> None:
        """NumPy has one device."""

    def synchronize(self) -> None:
        """Its calls are done when they return."""

    def libraries(self) -> dict[str, str]:
        return {}

    def dirty_device(self) -> None:
        """NumPy takes its memory from the C library."""

    def set_threads(self, count: int) -> None:
        """A NumPy kernel manages its own threads."""

    def load(self, data: NDArray[Any], dtype: str) -> Any:
        if dtype in AS_BITS:
            return data.copy().view(getattr(import_module("ml_dtypes"), dtype))
        return data.copy()

    def view(self, storage: Any, layout: Tensor) -> Any:
        strides = [stride * storage.itemsize for stride in layout.strides or ()]
        # `as_strided` fails on float8_e5m2, whose type code NumPy cannot read back.
        offset = layout.offset * storage.itemsize
        return np.ndarray(layout.shape, storage.dtype, storage, offset, strides)

    def writable(self, tensor: Any) -> Any:
        return tensor

    def calling(self, x64: bool) -> AbstractContextManager[object]:
        return nullcontext()

    def fetch(self, value: Any) -> Any:
        return value

    def read(self, value: Any) -> Tensor | None:
        """Read any array, such as one of JAX, except a masked one, which would lose its mask."""
        if not hasattr(value, "__array__") or np.ma.is_masked(value):
            return None
        array = np.asarray(value)
        return None if array.dtype.hasobject else Tensor.of(array)

    def vjp(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
    ) -> tuple[Any, Backward]:
        return function(*tensors), lambda upstreams: None

    def lacks_kernel(self, error: Exception) -> bool:
        return False


def load_runtime(name: str) -> Runtime:
    """Imports the framework."""
    if name == "numpy":
        return NumpyRuntime()
    runtime: Runtime = import_module(f".{name}.runtime", __package__).RUNTIME
    return runtime
