"""Intercept the calls that a torch model makes. Only `opdiff.record` imports this."""

import inspect
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, resolve_name

from ..call_meta import Signatures, TensorMeta
from ..execute import resolve
from ..recorder import Recorder, Recording
from .readers import call_readers

REDISPATCH: Any = getattr(torch.overrides, "redispatch_function", None)
"""Runs a function's own code under a mode. An older torch lacks it."""
COMPOSITE = ("torch.nn.functional.multi_head_attention_forward",)
"""These are recorded together with the calls inside them, which a replay judges at any size."""


def meta_of(x: Any) -> TensorMeta | None:
    if not isinstance(x, torch.Tensor) or x.layout != torch.strided or x.is_nested:
        return None
    return TensorMeta.of(x.dtype, x.shape, x.stride(), x.requires_grad and torch.is_grad_enabled())


def recorder_for(recording: Recording, signatures: Signatures) -> Recorder:
    readers, autocast_enabled = call_readers(signatures), torch._C._is_any_autocast_enabled
    return Recorder(recording, readers, meta_of, torch.is_tensor, autocast_enabled)


class Hook(TorchFunctionMode):  # type: ignore[misc]
    """torch switches a mode off inside its handler, so the calls inside a call are not heard."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder
        self.paths = {resolve(path): path for path in recorder.readers}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        path = self.paths.get(func) or name_of(func)

        def heard_inside(*args: Any, **kwargs: Any) -> Any:
            with self:
                return REDISPATCH(func, types, args, kwargs)

        if not runs_other_calls(path, func):
            return self.recorder.call(path, func, args, kwargs)
        # Under autocast, the calls inside a composite do not all compute in one type.
        if path not in self.recorder.readers or (
            path in COMPOSITE and self.recorder.autocast_enabled()
        ):
            return heard_inside(*args, **kwargs)
        return self.recorder.call(path, heard_inside if path in COMPOSITE else func, args, kwargs)


def name_of(func: Any) -> str:
    name = getattr(func, "__name__", str(func))
    home = "torch" if name in vars(torch) else getattr(func, "__module__", None) or "torch"
    return str(resolve_name(func) or f"{home}.{name}")


def runs_other_calls(path: str, func: Any) -> bool:
    """Return whether to record the calls inside a function, in place of its own name."""
    inside = path.startswith(("torch.nn.functional.", "torch.autograd.", "torch.Tensor.backward"))
    return inside and inspect.isfunction(func) and REDISPATCH is not None


intercept = Hook
"""Each framework's hook has a context manager of this name, which takes a `Recorder`."""
