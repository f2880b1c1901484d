"""Intercept the calls that a Paddle model makes. Only `opdiff.record` imports this.

Paddle has no hook for this, so its functions are wrapped in every module that refers to them.
"""

import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from typing import Any

from ..call_meta import Signatures, TensorMeta
from ..execute import resolve
from ..recorder import Recorder, Recording
from ..synonyms import OPERATORS, PROPERTIES
from .readers import call_readers

paddle: Any = import_module("paddle")

CALL_BACK = ("apply", "apply_", "backward", "grad", "register_hook", "summary")
"""These run the user's own code, whose calls must be recorded, so they are not wrapped."""

current: ContextVar[Recorder | None] = ContextVar("recorder", default=None)
"""This is None inside a wrapped call, so that only the outermost call is recorded."""


def is_tensor(x: Any) -> bool:
    return isinstance(x, paddle.Tensor)


def meta_of(x: Any) -> TensorMeta | None:
    if not is_tensor(x) or not x.is_dense():
        return None
    return TensorMeta.of(
        x.dtype, x.shape, x.strides, not x.stop_gradient and paddle.is_grad_enabled()
    )


def autocast_enabled() -> bool:
    return bool(paddle.base.framework._dygraph_tracer()._amp_level != paddle.base.core.AmpLevel.O0)


def recorder_for(recording: Recording, signatures: Signatures) -> Recorder:
    return Recorder(recording, call_readers(signatures), meta_of, is_tensor, autocast_enabled)


def wrapped(path: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        recorder = current.get()
        if recorder is None:
            return function(*args, **kwargs)
        token = current.set(None)
        try:
            return recorder.call(path, function, args, kwargs)
        finally:
            current.reset(token)

    return wrapper


def public_functions(home: Any) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(home).items()):
        is_function = inspect.isroutine(value) and not isinstance(value, staticmethod | classmethod)
        if is_function and name not in CALL_BACK and (name[0] != "_" or name in OPERATORS):
            yield name, value


@contextmanager
def intercept(recorder: Recorder) -> Iterator[None]:
    homes = {
        "paddle._C_ops": paddle._C_ops,
        "paddle": paddle,
        "paddle.nn.functional": paddle.nn.functional,
    }
    found = {
        id(f): (f"{path}.{n}", f) for path, home in homes.items() for n, f in public_functions(home)
    }
    # A function with several names goes by the one that has a reader.
    for path in (path for path in recorder.readers if not path.startswith("paddle.Tensor.")):
        # An older Paddle lacks some of them.
        with suppress(AttributeError):
            if inspect.isroutine(function := resolve(path)):
                found[id(function)] = path, function
    wrappers = {key: wrapped(*item) for key, item in found.items()}
    with ExitStack() as undo:

        def swap(owner: Any, name: str, old: Any, new: Any) -> None:
            setattr(owner, name, new)
            undo.callback(setattr, owner, name, old)

        for name, method in public_functions(paddle.Tensor):
            swap(paddle.Tensor, name, method, wrapped(f"paddle.Tensor.{name}", method))
        for name in PROPERTIES:
            old = vars(paddle.Tensor)[name]
            swap(paddle.Tensor, name, old, property(wrapped(f"paddle.Tensor.{name}", old.fget)))
        # A layer may have stored a function, as in `self.act = F.relu`.
        layers = [each for each in gc.get_objects() if issubclass(type(each), paddle.nn.Layer)]
        for owner in [*filter(inspect.ismodule, list(sys.modules.values())), *layers]:
            for name, value in list(vars(owner).items()):
                if id(value) in wrappers:
                    swap(owner, name, value, wrappers[id(value)])
        undo.callback(current.reset, current.set(recorder))
        yield
