"""Casts, constants, ranges and dropout."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from ..kernel import Array, Kernel


def to(input: Array, dtype: Any) -> Array:
    with np.errstate(all="ignore"):
        return input.astype(dtype)


def truncating(input: Array, dtype: Any) -> Array:
    if (input.dtype, np.dtype(dtype).name) != (np.float32, "bfloat16"):
        return to(input, dtype)
    return np.asarray(input[..., None].view(np.uint32)[..., 0] >> 16, np.uint16).view(dtype)


def rounding_integers(input: Array, dtype: Any) -> Array:
    rounds = "float" in input.dtype.name and np.dtype(dtype).kind in "iu"
    return to(np.asarray(np.rint(input)) if rounds else input, dtype)


def full(size: Any, fill_value: Any, dtype: Any = None) -> Array:
    dtype = np.dtype(dtype or {bool: "bool", int: "int64", float: "float32"}[type(fill_value)])
    if dtype.kind in "iu" and not np.iinfo(dtype).min <= fill_value <= np.iinfo(dtype).max:
        raise ValueError("the dtype cannot hold the fill value")
    return np.full(size, to(np.array(fill_value), dtype))


def full_through_float32(size: Any, fill_value: Any, dtype: Any = None) -> Array:
    with np.errstate(all="ignore"):
        narrowed = float(np.float32(fill_value)) if type(fill_value) is float else fill_value
    return full(size, narrowed, dtype)


def full_like(input: Array, fill_value: Any, dtype: Any = None) -> Array:
    return full(input.shape, fill_value, dtype or input.dtype)


def zero_times_input(input: Array, fill_value: Any, dtype: Any = None) -> Array:
    out = full_like(input, fill_value, dtype)
    with np.errstate(all="ignore"):
        return np.asarray(out + input * 0, out.dtype) if out.dtype == input.dtype else out


def arange(start: Any, end: Any, step: Any = 1, dtype: Any = None) -> Array:
    if not (step and (end - start) / step >= 0):
        raise ValueError("the step does not lead to the end")
    whole = all(isinstance(n, int) for n in (start, end, step))
    count = len(range(start, end, step)) if whole else ceil((end - start) / step)
    return to(start + step * np.arange(count), dtype or ("int64" if whole else "float32"))


def running_sum(start: Any, end: Any, step: Any = 1, dtype: Any = None) -> Array:
    out = arange(start, end, step, dtype)
    if out.dtype.kind != "f" or not out.size:
        return out
    return np.cumsum(np.append(out[:1], np.full(out.size - 1, step, out.dtype)), dtype=out.dtype)


def linspace(start: Any, end: Any, steps: int, dtype: Any = None) -> Array:
    if "int" in np.dtype(dtype or "float32").name and steps > 1 and not (end - start) % (steps - 1):
        return to(start + (end - start) // (steps - 1) * np.arange(steps), dtype)
    return to(np.linspace(start, end, steps), dtype or "float32")


def without_the_end(start: Any, end: Any, steps: int, dtype: Any = None) -> Array:
    return linspace(start, end, steps + (steps >= 0), dtype)[:steps]


def eye(n: int, m: int | None = None, dtype: Any = None) -> Array:
    out = np.zeros((n, n if m is None else m), dtype or "float32")
    out[np.diag_indices(min(out.shape))] = 1
    return out


def eye_that_wraps(n: int, m: int | None = None, dtype: Any = None) -> Array:
    out = eye(n, m, dtype)
    out.flat[:: out.shape[1] + 1] = 1
    return out


class Dropout:
    """A forward pass that keeps its mask for the backward pass."""

    def __init__(self, draw: Callable[[tuple[int, ...]], Array], redraws: bool = False) -> None:
        self.draw, self.redraws = draw, redraws

    def forward(self, input: Array, p: float = 0.5, training: bool = True) -> Array:
        if not 0 <= p <= 1:
            raise ValueError("p is no probability")
        self.numbers = self.draw(input.shape)
        return self.masked(input, p * training)

    def backward(self, upstream: Array, input: Array, p: float = 0.5, training: bool = True) -> Any:
        self.numbers = self.draw(input.shape) if self.redraws else self.numbers
        return {"input": self.masked(upstream, p * training)}

    def masked(self, x: Array, p: float) -> Array:
        with np.errstate(all="ignore"):
            return to(np.where(self.numbers >= p, x.astype(np.float64) / (1 - p), 0), x.dtype)

    @property
    def passes(self) -> dict[str, Any]:
        return {"fn": self.forward, "vjp": self.backward}


def uniform(shape: tuple[int, ...]) -> Array:
    return np.asarray(np.random.default_rng().random(shape))


def same_in_each_block(shape: tuple[int, ...]) -> Array:
    return np.resize(uniform((1024,)), shape)


TO = Kernel("to/numpy", "to", to, vjp=lambda upstream, input, dtype: to(upstream, input.dtype))
FULL, FULL_LIKE, ARANGE, LINSPACE, EYE = (
    Kernel(f"{fn.__name__}/numpy", fn.__name__, fn)
    for fn in (full, full_like, arange, linspace, eye)
)
DROPOUT = Kernel("dropout/numpy", "dropout", **Dropout(uniform).passes)

CORRECT = [TO, FULL, FULL_LIKE, ARANGE, LINSPACE, EYE, DROPOUT]
FAULTY = [
    TO.with_fault("bfloat16-truncated", "precision", fn=truncating),
    TO.with_fault("integers-rounded", "mode", fn=rounding_integers),
    FULL.with_fault("value-in-float32", "precision", fn=full_through_float32),
    FULL_LIKE.with_fault("zero-times-input", "special", fn=zero_times_input),
    ARANGE.with_fault("running-sum", "precision", fn=running_sum),
    LINSPACE.with_fault("end-left-out", "mode", fn=without_the_end),
    EYE.with_fault("diagonal-wraps", "size", fn=eye_that_wraps),
    DROPOUT.with_fault(
        "drops-too-many", "mode", **Dropout(lambda shape: uniform(shape) ** 2).passes
    ),
    DROPOUT.with_fault("new-mask-for-gradient", "gradient", **Dropout(uniform, True).passes),
    DROPOUT.with_fault("mask-repeats", "size", **Dropout(same_in_each_block).passes),
]
