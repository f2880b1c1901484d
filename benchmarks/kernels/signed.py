"""Kernels that take an operator's whole signature, and leave refusals to the reference."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from opdiff import reference


def signed(op: str, body: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """`body` gets its `settings` and every argument, by keyword."""
    parameters = inspect.signature(getattr(reference, op)).parameters.values()
    signature = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    def fn(*args: Any, **kwargs: Any) -> Any:
        getattr(reference, op)(*args, **kwargs)
        return call(*args, **kwargs)

    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        with np.errstate(all="ignore"):
            return body(**settings, **bound.arguments)

    fn.__signature__ = signature  # type: ignore[attr-defined]
    return fn


def signed_vjp(op: str, body: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """`body` gets the upstream gradient too, as `up`."""

    def vjp(up: Any, *args: Any, **kwargs: Any) -> Any:
        return signed(op, body, up=up, **settings)(*args, **kwargs)

    return vjp
