"""Running totals along one axis, and differences, which undo a running sum."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, axis_of, data, integer, is_complex, real_or_complex
from .complex_functions import extended, logaddexp, running
from .order import same
from .reducing import operands


def lines_of(x: Array, dim: int) -> Array:
    """Move `dim` to the end. A 0-d tensor is a line of one element."""
    return np.moveaxis(np.atleast_1d(x), axis_of("dim", dim, x.ndim), -1)


def put_back(lines: Array, dim: int, shape: tuple[int, ...]) -> Array:
    return np.moveaxis(lines, -1, dim).reshape(shape)


@np.errstate(all="ignore")
def scanned(combine: np.ufunc, x: Array, dim: int) -> Array:
    return put_back(combine.accumulate(lines_of(x, dim), -1, x.dtype), dim, x.shape)


def cumsum(input: ArrayLike, dim: int, *, dtype: Any = None) -> Array:
    """out[k] = x[0] + … + x[k]."""
    return scanned(np.add, operands(input, dtype), dim)


def cumprod(input: ArrayLike, dim: int, *, dtype: Any = None) -> Array:
    """out[k] = x[0] · … · x[k]."""
    if is_complex(x := operands(input, dtype)):
        return extended(lambda z: scanned(np.multiply, z, dim), x)
    return scanned(np.multiply, x, dim)


def logcumsumexp(input: ArrayLike, dim: int) -> Array:
    """out[k] = log(exp(x[0]) + … + exp(x[k])). For complex terms, it may be any logarithm."""
    if is_complex(z := real_or_complex("input", input)):
        return put_back(extended(partial(running, logaddexp), lines_of(z, dim)), dim, z.shape)
    return scanned(np.logaddexp, data("input", input).astype(np.float64), dim)


def _running_extreme(extreme: np.ufunc, input: ArrayLike, dim: int) -> tuple[Array, Array]:
    x = data("input", input)
    values = scanned(extreme, x, dim)
    holds = lines_of(same(x, values), dim)
    places = np.where(holds, np.arange(holds.shape[-1], dtype=np.int64), 0)
    return values, put_back(np.maximum.accumulate(places, -1), dim, x.shape)


def cummax(input: ArrayLike, dim: int) -> tuple[Array, Array]:
    """The largest element so far, and its last index. NaN counts as the largest."""
    return _running_extreme(np.maximum, input, dim)


def cummin(input: ArrayLike, dim: int) -> tuple[Array, Array]:
    """The smallest element so far, and its last index. NaN counts as the smallest."""
    return _running_extreme(np.minimum, input, dim)


def read_diff(
    input: ArrayLike, n: int, dim: int, prepend: ArrayLike | None, append: ArrayLike | None
) -> tuple[dict[str, Array], int]:
    """Return the given tensors in the order in which they are joined, and the axis."""
    x = real_or_complex("input", input)
    if x.ndim == 0:
        raise ValueError("input must have at least one axis")
    integer("n", n, 0)
    axis = axis_of("dim", dim, x.ndim)
    given = {"prepend": prepend, "input": x, "append": append}
    parts = {name: real_or_complex(name, part) for name, part in given.items() if part is not None}
    for name, part in parts.items():
        if part.ndim != x.ndim or any(np.delete(part.shape, axis) != np.delete(x.shape, axis)):
            raise ValueError(f"{name} of shape {part.shape} must be {x.shape} but along dim")
    return parts, axis


@np.errstate(all="ignore")
def diff(
    input: ArrayLike,
    n: int = 1,
    dim: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """out[k] = x[k + 1] − x[k], `n` times over, once `prepend` and `append` are joined on.

    Booleans use xor. With n = 0 the result is the input, and nothing is joined on.
    """
    parts, axis = read_diff(input, n, dim, prepend, append)
    return np.diff(np.concatenate(list(parts.values()) if n else [parts["input"]], axis), n, axis)
