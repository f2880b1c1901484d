"""Turning the formulas of an elementwise function into kernels in the data's own type."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

import numpy as np

from opdiff import reference

from .kernel import Array, Gradients, Kernel

Formula = Callable[..., Any]
DTYPES = ("float64", "float32", "float16")


def forward(op: str, formula: Formula, checks: bool = True) -> Formula:
    @wraps(formula)
    def fn(x: Array, **parameters: Any) -> Array:
        if checks and parameters:
            getattr(reference, op)(0.0, **parameters)
        with np.errstate(all="ignore"):
            return np.asarray(formula(x, **parameters)).astype(x.dtype)

    return fn


def backward(slope: Formula) -> Callable[..., Gradients]:
    def vjp(upstream: Array, x: Array, **parameters: Any) -> Gradients:
        with np.errstate(all="ignore"):
            return {"input": np.asarray(upstream * slope(x, **parameters)).astype(x.dtype)}

    return vjp


def correct(table: Mapping[str, tuple[Formula, Formula]]) -> dict[str, Kernel]:
    """From each operator's value and slope."""
    return {
        op: Kernel(f"{op}/numpy", op, forward(op, value), vjp=backward(slope), dtypes=DTYPES)
        for op, (value, slope) in table.items()
    }


def faulty(
    bases: Mapping[str, Kernel], faults: Iterable[tuple[str, str, str, Formula]]
) -> list[Kernel]:
    """From an operator, a fault's name, its kind, and the wrong value or, for a gradient, slope."""
    return [
        bases[op].with_fault(fault, kind, vjp=backward(formula))
        if kind == "gradient"
        else bases[op].with_fault(fault, kind, fn=forward(op, formula, checks=kind != "invalid"))
        for op, fault, kind, formula in faults
    ]


def in_float32(function: Formula) -> Formula:
    return lambda x: function(x.astype(np.float32))


def whole_vectors(function: Formula, width: int = 16) -> Formula:
    """A loop over vectors that forgets what is left over."""

    def formula(x: Array) -> Array:
        out = np.array(function(x.ravel()))
        if out.size > width:
            out[out.size // width * width :] = 0
        return out.reshape(x.shape)

    return formula


def memory_order(function: Formula) -> Formula:
    """A kernel that takes every tensor for a dense one."""
    return lambda x: function(x.ravel("K")).reshape(x.shape)
