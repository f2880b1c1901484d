"""Intercept the calls of a Paddle function for the tracer. Only `adapters.tracing` imports this."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache, partial
from importlib import import_module
from types import FrameType
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from ..call_meta import CallReader, Signatures, Unusable
from ..tracing.aliases import Layout
from ..tracing.call import Call
from ..tracing.refusal import OWN_BACKWARD
from ..tracing.tracer import Tracer
from .hook import autocast_enabled
from .readers import call_readers
from .trace_rules import RULES
from .trace_wrappers import Wrappers, current, tracing

paddle: Any = import_module("paddle")
readers_for = lru_cache(maxsize=4)(call_readers)
REAL_APPLY = inspect.getattr_static(paddle.autograd.PyLayer, "apply")


@lru_cache(maxsize=4)
def wrappers_for(signatures: Signatures) -> Wrappers:
    return Wrappers(readers_for(signatures), RULES)


def apply(cls: type, *args: Any, **kwargs: Any) -> Any:
    """Refuse a PyLayer even if its forward pass makes no call."""
    if (tracer := current.get()) is not None:
        tracer.locate(f"the PyLayer {cls.__name__}")
        tracer.refuse(OWN_BACKWARD)
    return REAL_APPLY.__get__(None, cls)(*args, **kwargs)


class Paddle:
    module = paddle.nn.Layer
    parameter = paddle.base.framework.EagerParamBase
    rules = RULES
    running_correction = 0

    def readers(self, signatures: Signatures) -> Mapping[str, CallReader]:
        return readers_for(signatures)

    def is_tensor(self, x: Any) -> bool:
        return isinstance(x, paddle.Tensor)

    def needs_gradient(self, x: Any) -> bool:
        return bool(not x.stop_gradient and x.is_floating_point())

    def layout(self, x: Any) -> Layout:
        if not x.is_dense():
            raise Unusable("a sparse or distributed tensor")
        dtype, shape = str(x.dtype).removeprefix("paddle."), tuple(x.shape)
        if 0 in shape:
            return Layout(("empty", id(x)), dtype, shape, (0,) * len(shape), 0)
        if not x._is_initialized():
            raise Unusable("a tensor that has no values yet")
        offset = x._offset()
        memory = x.data_ptr() - offset
        return Layout(memory, dtype, shape, tuple(x.strides), offset // x.element_size())

    def values(self, x: Any) -> NDArray[Any]:
        x = x.detach().contiguous()
        if "float8" in str(x.dtype) or x.dtype == paddle.bfloat16:
            x = x.astype("float32")
        return np.array(x.numpy(), np.float64 if "float" in str(x.dtype) else None)

    def argument(self, x: Any) -> Any:
        # A detached tensor would follow `x` if that got another shape or other memory.
        return x.detach()._new_shared_tensor()

    def has_hooks(self, x: Any) -> bool:
        """Paddle does not tell. A hook that is registered during the call is refused there."""
        return False

    def saved(self, x: Any) -> Callable[[], None]:
        data, layout = self.argument(x), self.layout(x)
        values = data.clone()

        def restore() -> None:
            paddle.assign(values, data)
            if self.layout(x) != layout:
                data._share_underline_tensor_to(x)

        return restore

    def fill(self, x: Any, value: float) -> None:
        paddle.assign(paddle.full(x.shape, value, x.dtype), x.detach())

    def grad_enabled(self) -> bool:
        return bool(paddle.is_grad_enabled())

    def autocast_enabled(self) -> bool:
        return autocast_enabled()

    def no_grad(self) -> AbstractContextManager[Any]:
        return paddle.no_grad()  # type: ignore[no-any-return]

    def custom_function(self, frames: list[FrameType]) -> str | None:
        """Find a PyLayer whose `apply` was looked up before the trace began."""
        for frame in frames:
            code = frame.f_code
            if code.co_name == "forward" and code.co_argcount and code.co_varnames[0] != "self":
                first = frame.f_locals.get(code.co_varnames[0])
                if isinstance(first, paddle.autograd.PyLayerContext):
                    return f"the PyLayer {code.co_qualname.split('.')[-2]}"
        return None

    @contextmanager
    def intercept(self, tracer: Tracer) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(paddle.set_rng_state, paddle.get_rng_state())
            stack.enter_context(paddle.enable_grad())
            translator = paddle.jit.dy2static.program_translator.ProgramTranslator()
            stack.enter_context(patch.object(translator, "enable_to_static", False))
            stack.enter_context(patch.object(paddle.autograd.PyLayer, "apply", classmethod(apply)))
            with wrappers_for(tracer.builder.signatures).installed(tracer.held), tracing(tracer):
                yield

    def entry(self, tracer: Tracer, function: Callable[..., Any]) -> Callable[..., Any]:
        return wrappers_for(tracer.builder.signatures).of(function)  # type: ignore[no-any-return]

    def resumed(self, tracer: Tracer) -> AbstractContextManager[Any]:
        return tracing(tracer)

    def body(self, call: Call) -> Callable[[], Any] | None:
        written_in_python = inspect.isfunction(call.function)
        return partial(call.function, *call.args, **call.kwargs) if written_in_python else None


FRAMEWORK = Paddle()
