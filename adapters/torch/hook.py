"""Hearing the calls that a torch model makes. Only `opdiff.record` imports this."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, resolve_name

from ..call_meta import Signatures, TensorMeta
from ..execute import resolve
from ..listening import Listener, Notes
from .readers import READERS, derived_readers


def blank(x: Any) -> TensorMeta | None:
    if not isinstance(x, torch.Tensor) or x.layout != torch.strided or x.is_nested:
        return None
    return TensorMeta.of(x.dtype, x.shape, x.stride(), x.requires_grad and torch.is_grad_enabled())


def listener(notes: Notes, signatures: Signatures) -> Listener:
    readers = READERS | dict(derived_readers(signatures))
    return Listener(notes, readers, blank, torch.is_tensor, torch._C._is_any_autocast_enabled)


class Hook(TorchFunctionMode):  # type: ignore[misc]
    """torch switches a mode off inside its handler, so this hears the outermost call alone."""

    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self.listener = listener
        self.paths = {resolve(path): path for path in listener.readers}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not self.listener.holds_tensor([*args, *kwargs.values()]):
            return func(*args, **kwargs)
        path = self.paths.get(func) or resolve_name(func) or getattr(func, "__name__", str(func))
        return self.listener.heard(path, args, kwargs, lambda: func(*args, **kwargs))


@contextmanager
def listening(notes: Notes, signatures: Signatures) -> Iterator[None]:
    with Hook(listener(notes, signatures)):
        yield
