"""Norms of differences, and renorm, which limits the norms of a tensor's slices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    axis_of,
    common_shape,
    in_double,
    not_negative,
    number,
    quiet,
    real,
    real_or_complex,
    with_axes,
)
from .distances import vector_length
from .reducing import Reduction


@dataclass(frozen=True)
class Gaps:
    """Each output is a norm of a − b + eps, over the axes that `reduction` names."""

    a: Array
    b: Array
    reduction: Reduction
    order: float
    eps: float = 0

    @staticmethod
    def of(dim: int | None, keepdim: Any, p: float, eps: float, **operands: ArrayLike) -> "Gaps":
        arrays = {name: in_double(real_or_complex(name, x)) for name, x in operands.items()}
        common_shape(**{name: x.shape for name, x in arrays.items()})
        a, b = np.broadcast_arrays(*arrays.values())
        reduction, order = Reduction.over(a, dim, keepdim), float(number("p", p))
        if np.isnan(order):
            raise ValueError("p must be a number, not nan")
        if not reduction.terms and not 0 <= order < np.inf:
            raise ValueError(f"empty vectors have no norm of order {p}")
        return Gaps(a, b, reduction, order, number("eps", eps))

    @property
    def rows(self) -> Array:
        return self.reduction.rows(np.asarray(self.a - self.b + self.eps))

    def norms(self) -> Array:
        return self.reduction.as_output(vector_length(abs(self.rows), self.order))


def read_dist(input: ArrayLike, other: ArrayLike, p: float) -> Gaps:
    return Gaps.of(None, False, p, 0, input=input, other=other)


def read_pairwise(x1: ArrayLike, x2: ArrayLike, p: float, eps: float, keepdim: bool) -> Gaps:
    return Gaps.of(-1, keepdim, p, eps, x1=x1, x2=x2)


def read_pdist(input: ArrayLike, p: float) -> Gaps:
    x = real("input", input, 2)
    first, second = np.triu_indices(len(x), 1)
    a, b = x[first], x[second]
    return Gaps(a, b, Reduction.over(a, 1), not_negative("p", p))


@quiet
def dist(input: ArrayLike, other: ArrayLike, p: float = 2) -> Array:
    """The p-norm of all of input − other, after broadcasting."""
    return read_dist(input, other, p).norms()


@quiet
def pairwise_distance(
    x1: ArrayLike, x2: ArrayLike, p: float = 2.0, eps: float = 1e-06, keepdim: bool = False
) -> Array:
    """The p-norm of x1 − x2 + eps along the last axis, after broadcasting."""
    return read_pairwise(x1, x2, p, eps, keepdim).norms()


@quiet
def pdist(input: ArrayLike, p: float = 2) -> Array:
    """The p-norm distance of each pair of rows, in the order (0, 1), (0, 2), …, (1, 2), …."""
    call = read_pdist(input, p)
    return call.norms() if call.a.size else np.zeros(len(call.a))


def read_renorm(input: ArrayLike, p: float, dim: int, maxnorm: float) -> tuple[Reduction, Array]:
    """Return how the slices lie, and a row for each of them."""
    x = in_double(real_or_complex("input", input))
    axis = axis_of("dim", dim, with_axes("input", x.real, 2).ndim)
    if not number("p", p) > 0:
        raise ValueError(f"p must be positive, not {p}")
    not_negative("maxnorm", maxnorm)
    r = Reduction.over(x, [each for each in range(x.ndim) if each != axis])
    return r, r.rows(x)


@quiet
def renorm(input: ArrayLike, p: float, dim: int, maxnorm: float) -> Array:
    """Scale each slice along `dim` whose p-norm is above `maxnorm`, so that it has that norm."""
    r, rows = read_renorm(input, p, dim, maxnorm)
    norms = vector_length(abs(rows), p)[:, None]
    return r.as_input(np.where(norms > maxnorm, rows / norms * maxnorm, rows))
