"""Making kernels of short NumPy functions that move data, and giving them faulty twins."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opdiff import reference

from .kernel import Array, Gradients, Kernel

Body = Callable[..., Any]
"""Takes every parameter of the operator by name. A backward one takes `upstream` too."""


def with_signature(op: str, body: Body, refuses: bool = True) -> Body:
    define = getattr(reference, op)
    signature = inspect.signature(define)

    def fn(*args: Any, **options: Any) -> Any:
        call = signature.bind(*args, **options)
        call.apply_defaults()
        with np.errstate(all="ignore"):
            if refuses:
                define(**call.arguments)
            out = body(**call.arguments)
        return out if isinstance(out, tuple | dict) else np.asarray(out)

    fn.__signature__ = signature  # type: ignore[attr-defined]
    return fn


def as_vjp(op: str, backward: Body) -> Body:
    def vjp(upstream: Array, *args: Any, **options: Any) -> Any:
        def body(**given: Any) -> Any:
            return backward(upstream=upstream, **given)

        return with_signature(op, body, refuses=False)(*args, **options)

    return vjp


def added(shape: tuple[int, ...], at: Array, values: Array) -> Array:
    """One value after another, in their own precision."""
    total = np.zeros(int(np.prod(shape)), values.dtype)
    np.add.at(total, at, values)
    return total.reshape(shape)


def assigned(shape: tuple[int, ...], at: Array, values: Array) -> Array:
    """In place of `added`, this loses all but the last of the values that meet."""
    total = np.zeros(int(np.prod(shape)), values.dtype)
    total[at] = values
    return total.reshape(shape)


def adjoint(body: Body, *names: str, gather: Body = added) -> Body:
    """The backward pass of a body that only moves the tensors `names`."""

    def backward(upstream: Array, **args: Any) -> Gradients:
        gradients = {}
        for name in (name for name in names if isinstance(args[name], np.ndarray)):
            x, blanks = args[name], {other: np.zeros(np.shape(args[other])) for other in names}
            numbers = np.arange(1.0, x.size + 1).reshape(x.shape)
            at = np.asarray(body(**args | blanks | {name: numbers})).astype(np.int64).ravel() - 1
            gradients[name] = gather(x.shape, at[at >= 0], upstream.ravel()[at >= 0])
        return gradients

    return backward


@dataclass(frozen=True)
class Plain:
    """A correct kernel, and its parts."""

    op: str
    body: Body
    backward: Body | None = None

    @property
    def kernel(self) -> Kernel:
        vjp = self.backward and as_vjp(self.op, self.backward)
        return Kernel(
            f"{self.op}/addressed",
            self.op,
            with_signature(self.op, self.body),
            vjp=vjp,
            accumulate="own",
        )

    def running(self, fault: str, kind: str, body: Body) -> Kernel:
        """With another body. An `invalid` fault leaves the refusals to that body."""
        fn = with_signature(self.op, body, refuses=kind != "invalid")
        return self.kernel.with_fault(fault, kind, fn=fn)

    def misreading(self, fault: str, kind: str, **changes: Callable[[Any], Any]) -> Kernel:
        def body(**args: Any) -> Any:
            return self.body(**args | {name: read(args[name]) for name, read in changes.items()})

        return self.running(fault, kind, body)

    def with_backward(self, fault: str, backward: Body) -> Kernel:
        return self.kernel.with_fault(fault, "gradient", vjp=as_vjp(self.op, backward))


def mover(op: str, body: Body, *names: str) -> Plain:
    return Plain(op, body, adjoint(body, *(names or ["input"])))
