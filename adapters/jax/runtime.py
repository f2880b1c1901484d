"""JAX's arrays. Importing this starts no thread, so a fork server may do it."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..messages import WorkerInfo
from ..native import Unsupported, named_results
from ..runtime import Backward, NumpyRuntime
from ..wire import Tensor
from . import X64_VARIABLE

jax: Any = import_module("jax")

NO_RULE = re.compile(r"do not support JVP|cannot be differentiated|Differentiation rule for")
"""What JAX says of a callback, a foreign function or a primitive that has no derivative."""


class JaxRuntime(NumpyRuntime):
    def describe(self) -> WorkerInfo:
        others = (x for x in jax.local_devices() if x.platform != "cpu")
        names = (f"{x.platform}:{i}" for i, x in enumerate(others))
        return WorkerInfo(jax.__version__, ["cpu", *names])

    def select(self, device: str) -> None:
        platform, _, index = device.partition(":")
        jax.config.update("jax_default_device", jax.devices(platform)[int(index or 0)])
        # The fork server imported JAX before it had the caller's environment.
        jax.config.update("jax_enable_x64", os.environ.get(X64_VARIABLE) == "1")

    def calling(self, x64: bool) -> AbstractContextManager[object]:
        return jax.enable_x64(True) if x64 else nullcontext()

    def load(self, data: NDArray[Any], dtype: str) -> Any:
        return jax.numpy.array(super().load(data, dtype))

    def view(self, storage: Any, layout: Tensor) -> Any:
        raise Unsupported("JAX has no views")

    def read(self, value: Any) -> Tensor | None:
        if not isinstance(value, jax.Array) or value.is_deleted():
            return None
        return Tensor.of(np.array(value))

    def vjp(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
    ) -> tuple[Any, Backward]:
        if not wrt:
            return jax.block_until_ready(function(*tensors)), lambda upstreams: None

        def of_inputs(*inputs: Any) -> tuple[list[Any], Any]:
            given = dict(zip(wrt, inputs, strict=True))
            out = function(*(given.get(place, x) for place, x in enumerate(tensors)))
            return list(filter(is_inexact, named_results(out).values())), out

        try:
            outputs, pull_back, out = jax.vjp(of_inputs, *(tensors[i] for i in wrt), has_aux=True)
        except Exception as error:
            # If the plain call goes through, only the backward pass is at fault.
            return jax.block_until_ready(function(*tensors)), failed_backward(error)

        def backward(upstreams: Sequence[Any]) -> Sequence[Any]:
            # A complex gradient in JAX is the conjugate of torch's.
            given = [x.conj() for x in upstreams]
            given += map(jax.numpy.zeros_like, outputs[len(given) :])
            return [x.conj() for x in jax.block_until_ready(pull_back(given))]

        return jax.block_until_ready(out), backward


def is_inexact(value: Any) -> bool:
    return isinstance(value, jax.Array) and jax.numpy.issubdtype(value.dtype, np.inexact)


def failed_backward(error: Exception) -> Backward:
    """A function that leaves JAX has no gradient, like a result that is detached from autograd."""

    def backward(upstreams: Sequence[Any]) -> None:
        if not (
            isinstance(error, jax.errors.TracerArrayConversionError) or NO_RULE.search(str(error))
        ):
            raise error

    return backward


RUNTIME = JaxRuntime()
