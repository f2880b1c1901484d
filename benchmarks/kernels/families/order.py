"""Sorting kernels that make other choices among equal keys than the reference does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Gradients, Kernel


def ranks(x: Array) -> Array:
    """Integers that are ordered as `x` is, with every NaN on top."""
    wide = x.astype(np.float64) if "float" in x.dtype.name else x
    return np.unique(wide, return_inverse=True)[1].reshape(x.shape)


def arranged(keys: Array, dim: int, descending: bool, stable: bool) -> Array:
    """Unless it must be stable, the last of equal keys comes first."""
    positions = np.indices(keys.shape)[dim]
    return np.lexsort((positions if stable else -positions, -keys if descending else keys), dim)


def picked(x: Array, indices: Array, dim: int) -> tuple[Array, Array]:
    values = np.take_along_axis(np.atleast_1d(x), indices, dim)
    return (values, indices) if x.ndim else (values.reshape(()), indices.reshape(()))


@dataclass(frozen=True)
class Sorter:
    keys: Callable[[Array], Array] = ranks
    arrange: Callable[[Array, int, bool, bool], Array] = arranged

    def order(self, x: Array, dim: int, descending: bool, stable: bool = False) -> Array:
        return self.arrange(self.keys(np.atleast_1d(x)), dim, descending, stable)

    def sort(
        self, input: Array, dim: int = -1, descending: bool = False, stable: bool = False
    ) -> tuple[Array, Array]:
        reference.sort(input, dim)
        return picked(input, self.order(input, dim, descending, stable), dim)

    def argsort(
        self, input: Array, dim: int = -1, descending: bool = False, stable: bool = False
    ) -> Array:
        return self.sort(input, dim, descending, stable)[1]

    def topk(
        self, input: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
    ) -> tuple[Array, Array]:
        reference.topk(input, k, dim)
        indices = self.order(input, dim, largest).take(np.arange(k), dim)
        return picked(input, indices if sorted else np.sort(indices, dim), dim)

    def kthvalue(
        self, input: Array, k: int, dim: int = -1, keepdim: bool = False
    ) -> tuple[Array, Array]:
        reference.kthvalue(input, k, dim)
        values, indices = picked(input, self.order(input, dim, False).take([k - 1], dim), dim)
        if keepdim or input.ndim == 0:
            return values, indices
        return values.squeeze(dim), indices.squeeze(dim)


def sent_back(fn: Callable[..., tuple[Array, Array]]) -> Callable[..., Gradients]:
    def vjp(upstream: Array, input: Array, *args: Any, dim: int, **options: Any) -> Gradients:
        gradient = np.zeros_like(np.atleast_1d(input), order="C")
        indices = np.atleast_1d(fn(input, *args, dim=dim, **options)[1])
        shape = list(gradient.shape)
        shape[dim] = indices.shape[dim] if fn.__name__ != "kthvalue" else 1
        np.put_along_axis(gradient, indices.reshape(shape), upstream.reshape(shape), dim)
        return {"input": gradient.reshape(input.shape)}

    return vjp


def reversed_ascending(keys: Array, dim: int, descending: bool, stable: bool) -> Array:
    order = arranged(keys, dim, False, stable)
    return np.flip(order, dim) if descending else order


def first_of_equals(keys: Array, dim: int, descending: bool, stable: bool) -> Array:
    """Finds each index by its value, and so names one of several equal keys for them all."""
    order = arranged(keys, dim, descending, True)
    ordered = np.take_along_axis(keys, order, dim)
    opens = np.diff(ordered, axis=dim, prepend=-1) != 0
    starts = np.maximum.accumulate(opens * np.indices(keys.shape)[dim], dim)
    return np.take_along_axis(order, starts, dim)


RIGHT = Sorter()
STABLE = Sorter(arrange=lambda keys, dim, descending, _: arranged(keys, dim, descending, True))
SORT = Kernel("sort/last-first", "sort", RIGHT.sort, vjp=sent_back(RIGHT.sort))
ARGSORT = Kernel("argsort/last-first", "argsort", RIGHT.argsort)
TOPK = Kernel("topk/last-first", "topk", RIGHT.topk, vjp=sent_back(RIGHT.topk))
KTHVALUE = Kernel("kthvalue/last-first", "kthvalue", RIGHT.kthvalue, vjp=sent_back(RIGHT.kthvalue))

CORRECT = [SORT, ARGSORT, TOPK, KTHVALUE]
FAULTY = [
    SORT.with_fault("gradient-sorts-again", "gradient", vjp=sent_back(STABLE.sort)),
    ARGSORT.with_fault(
        "descending-by-reversal", "mode", fn=Sorter(arrange=reversed_ascending).argsort
    ),
    ARGSORT.with_fault(
        "keys-in-float32", "precision", fn=Sorter(lambda x: ranks(x.astype(np.float32))).argsort
    ),
    TOPK.with_fault("index-repeats", "contract", fn=Sorter(arrange=first_of_equals).topk),
    KTHVALUE.with_fault(
        "nan-as-zero", "special", fn=Sorter(lambda x: ranks(np.where(x != x, 0, x))).kthvalue
    ),
]
