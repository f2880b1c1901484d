"""Intercept the calls of a torch function for the tracer. Only `adapters.tracing` imports this."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, lru_cache, partial
from types import FrameType
from typing import Any
from unittest.mock import patch

import torch
import torch.utils.checkpoint
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode, resolve_name
from torch.utils._python_dispatch import TorchDispatchMode

from ..call_meta import CallReader, Signatures, Unusable
from ..execute import resolve
from ..tracing.aliases import Layout
from ..tracing.call import Call
from ..tracing.refusal import REWRITE
from ..tracing.tracer import Tracer
from .readers import call_readers
from .trace_complex import with_complex
from .trace_rules import RULES

APPLY = torch.autograd.Function.apply.__code__
readers_for = lru_cache(maxsize=4)(call_readers)


@lru_cache(maxsize=4)
def paths_for(signatures: Signatures) -> dict[Any, str]:
    return {resolve(path): path for path in readers_for(signatures)}


@cache
def path_of(function: Any) -> str:
    path = resolve_name(function) or f"torch.{getattr(function, '__name__', function)}"
    return f"torch.ops.{path}" if hasattr(function, "_schema") or hasattr(function, "op") else path


class Calls(TorchFunctionMode):  # type: ignore[misc]
    """torch switches a mode off inside its handler, so this gets only the outermost calls."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self.tracer, self.paths = tracer, paths_for(tracer.builder.signatures)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        path = self.paths.get(func) or path_of(func)
        name = path.removeprefix("torch.").removeprefix("Tensor.").removesuffix(".__get__")
        with torch._C._DisableTorchDispatch():
            return self.tracer.call(path, name, func, args, kwargs or {})


class Kernels(TorchDispatchMode):  # type: ignore[misc]
    """Gets the kernels that run without a Python call, such as those of TorchScript."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self.tracer = tracer

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise the first kernel would import the compiler, which takes seconds.
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            if func is torch.ops.aten.lift_fresh.default:
                # This is torch.from_numpy, or torch.Tensor of a list.
                self.tracer.locate("torch.from_numpy")
                self.tracer.constant(args[0])
            elif func is not torch.ops.aten.detach.default:
                self.tracer.locate(str(func))
                self.tracer.refuse(
                    f"it is run by compiled code, such as TorchScript or an extension. {REWRITE}"
                )
            return func(*args, **(kwargs or {}))


def unchecked(function: Callable[..., Any], preserve_rng_state: bool, *args: Any) -> Any:
    """A checkpoint only saves memory, so its function is traced as if it were called directly."""
    return function(*args)


class Torch:
    module = torch.nn.Module
    parameter = torch.nn.Parameter
    rules = with_complex(RULES)
    running_correction = 1

    def readers(self, signatures: Signatures) -> Mapping[str, CallReader]:
        return readers_for(signatures)

    def is_tensor(self, x: Any) -> bool:
        return isinstance(x, torch.Tensor)

    def needs_gradient(self, x: Any) -> bool:
        return bool(x.requires_grad and x.is_floating_point())

    def layout(self, x: Any) -> Layout:
        if x.layout != torch.strided or x.is_nested or x.is_meta:
            raise Unusable("a sparse, nested or meta tensor")
        if torch._C._functorch.is_functorch_wrapped_tensor(x):
            raise Unusable("a tensor inside vmap or another transform of torch.func")
        if type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise Unusable(f"a tensor of the class {type(x).__name__}")
        dtype = str(x.dtype).removeprefix("torch.")
        memory = x.untyped_storage()._cdata
        return Layout(memory, dtype, tuple(x.shape), x.stride(), x.storage_offset())

    def values(self, x: Any) -> NDArray[Any]:
        dtype = torch.float64 if x.is_floating_point() else x.dtype
        return x.detach().cpu().to(dtype, copy=True).numpy()  # type: ignore[no-any-return]

    def argument(self, x: Any) -> Any:
        return x.detach()

    def has_hooks(self, x: Any) -> bool:
        return bool(x._backward_hooks)

    def saved(self, x: Any) -> Callable[[], None]:
        data, values = x.data, x.data.clone()
        # Autograd would take a changed version for a write, in a graph that the user still holds.
        tracks = not x.is_inference()
        version = torch.autograd._unsafe_preserve_version_counter(x) if tracks else ExitStack()

        def restore() -> None:
            with version, torch.inference_mode(not tracks):
                own = tuple(slice(None if step else 1) for step in data.stride())
                data[own] = values[own]
                x.data = data

        return restore

    def fill(self, x: Any, value: float) -> None:
        x.detach().fill_(value)

    def grad_enabled(self) -> bool:
        return bool(torch.is_grad_enabled())

    def autocast_enabled(self) -> bool:
        return bool(torch._C._is_any_autocast_enabled())

    def no_grad(self) -> AbstractContextManager[Any]:
        return torch.no_grad()  # type: ignore[no-any-return]

    def custom_function(self, frames: list[FrameType]) -> str | None:
        found = (frame.f_locals["cls"] for frame in frames if frame.f_code is APPLY)
        return next((f"the autograd.Function {cls.__name__}" for cls in found), None)

    @contextmanager
    def intercept(self, tracer: Tracer) -> Iterator[None]:
        with ExitStack() as stack:
            cards = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
            stack.enter_context(torch.random.fork_rng(list(cards)))
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
            # Autocast would keep the casts of the user's weights that were made without autograd.
            stack.callback(torch.clear_autocast_cache)
            checkpoint = torch.utils.checkpoint.CheckpointFunction
            stack.enter_context(patch.object(checkpoint, "apply", unchecked))
            if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            with Kernels(tracer), Calls(tracer):
                yield

    def entry(self, tracer: Tracer, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def resumed(self, tracer: Tracer) -> AbstractContextManager[Any]:
        return Calls(tracer)

    def body(self, call: Call) -> Callable[[], Any] | None:
        # An older torch cannot run a function's own code under a mode.
        redispatch = getattr(torch.overrides, "redispatch_function", None)
        if redispatch is None or not inspect.isfunction(call.function):
            return None
        return partial(redispatch, call.function, (), tuple(call.args), dict(call.kwargs))


FRAMEWORK = Torch()
