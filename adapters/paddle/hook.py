"""Hearing the calls that a Paddle model makes. Only `opdiff.record` imports this.

Paddle has no hook for it, so its functions are wrapped for a while, wherever a module names them.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from typing import Any

from ..call_meta import Signatures, TensorMeta
from ..execute import resolve
from ..listening import Listener, Notes
from .inverse import FUNCTION_OF, inverse_reader
from .readers import READERS

paddle: Any = import_module("paddle")

ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
OPERATORS = {
    *(f"__{side}{name}__" for name in ARITHMETIC for side in ("", "r")),
    *(f"__{name}__" for name in ("neg", "abs", "getitem", "lt", "le", "gt", "ge", "eq", "ne")),
}
CALL_BACK = ("apply", "apply_", "backward", "grad", "register_hook", "summary")
"""These take tensors, and run the user's own code."""

current: ContextVar[Listener | None] = ContextVar("listener", default=None)
"""None inside a call, so that only the outermost is heard."""


def is_tensor(x: Any) -> bool:
    return isinstance(x, paddle.Tensor)


def blank(x: Any) -> TensorMeta | None:
    if not is_tensor(x) or not x.is_dense():
        return None
    return TensorMeta.of(
        x.dtype, x.shape, x.strides, not x.stop_gradient and paddle.is_grad_enabled()
    )


def casts() -> bool:
    return bool(paddle.base.framework._dygraph_tracer()._amp_level != paddle.base.core.AmpLevel.O0)


def listener(notes: Notes, signatures: Signatures) -> Listener:
    readers = {path: inverse_reader(path, signatures) for path in FUNCTION_OF} | READERS
    return Listener(notes, readers, blank, is_tensor, casts)


def wrapped(path: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        listener = current.get()
        if listener is None or not listener.holds_tensor([*args, *kwargs.values()]):
            return function(*args, **kwargs)
        token = current.set(None)
        try:
            return listener.heard(path, args, kwargs, lambda: function(*args, **kwargs))
        finally:
            current.reset(token)

    return wrapper


def public(home: Any) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(home).items()):
        is_function = inspect.isroutine(value) and not isinstance(value, staticmethod | classmethod)
        if is_function and name not in CALL_BACK and (name[0] != "_" or name in OPERATORS):
            yield name, value


@contextmanager
def listening(notes: Notes, signatures: Signatures) -> Iterator[None]:
    hearing = listener(notes, signatures)
    homes = {
        "paddle._C_ops": paddle._C_ops,
        "paddle": paddle,
        "paddle.nn.functional": paddle.nn.functional,
    }
    found = {id(f): (f"{path}.{n}", f) for path, home in homes.items() for n, f in public(home)}
    # A function with several names goes by the one that has a reader.
    found |= {
        id(resolve(p)): (p, resolve(p))
        for p in hearing.readers
        if not p.startswith("paddle.Tensor.")
    }
    wrappers = {key: wrapped(*item) for key, item in found.items()}
    with ExitStack() as undo:

        def swap(owner: Any, name: str, old: Any, new: Any) -> None:
            setattr(owner, name, new)
            undo.callback(setattr, owner, name, old)

        for name, method in public(paddle.Tensor):
            swap(paddle.Tensor, name, method, wrapped(f"paddle.Tensor.{name}", method))
        for module in filter(inspect.ismodule, list(sys.modules.values())):
            for name, value in list(vars(module).items()):
                if id(value) in wrappers:
                    swap(module, name, value, wrappers[id(value)])
        undo.callback(current.reset, current.set(hearing))
        yield
