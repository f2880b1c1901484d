"""The precision that a kernel works in, and the order in which it adds."""

from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np

from .kernel import Array

LANES = 4
MOST_TERMS = 1 << 22
"""How many products a matrix product holds in memory at once."""
LONGEST_FLOAT16_SIDE = 8192
"""Coordinates reach a few times the side, and must stay finite."""

quiet = np.errstate(all="ignore")


def is_floating(x: Array) -> bool:
    return x.dtype.kind not in "biu"


def rounded(x: Array, bits: int) -> Array:
    """Round to `bits` significant bits, keeping the type. What would overflow stays as it is."""
    mantissa, exponent = np.frexp(x.astype(np.float64))
    short = np.ldexp(np.rint(np.ldexp(mantissa, bits)), exponent - bits).astype(x.dtype)
    return np.where(np.isfinite(short), short, x)


def masked(keep: Array, x: Array) -> Array:
    """A true zero wherever `keep` is false, which multiplying by a mask does not give."""
    return np.where(keep, x, np.zeros((), x.dtype))


def divided(x: Array, divisor: Array) -> Array:
    """A quotient rounded once, even if the type of `x` cannot hold the divisor."""
    return np.asarray(x.astype(np.float64) / divisor.astype(np.float64)).astype(x.dtype)


def accumulated(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    """A sum that stays in float32 for a half type, so that a later step can scale it down."""
    wide = np.float32 if x.dtype.itemsize == 2 and is_floating(x) else None
    return np.sum(x, axis, wide, keepdims=keepdims)


def wide_sum(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    """A sum that is rounded to a half type once, at its end."""
    return accumulated(x, axis, keepdims).astype(x.dtype)


def identity(combine: np.ufunc, dtype: np.dtype[Any]) -> Array:
    """The value that changes nothing. For a floating sum that is -0.0."""
    if combine in (np.add, np.multiply):
        return np.array(-0.0 if combine is np.add else 1.0).astype(dtype)
    low, high = (False, True) if dtype.kind == "b" else (-np.inf, np.inf)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array(low if combine is np.maximum else high, dtype)


def merged_pairwise(combine: np.ufunc, index: Array, values: Array) -> tuple[Array, Array]:
    """Combine neighbours that share an index, round after round, until no index repeats."""
    order = np.argsort(index, kind="stable")
    index, values = index[order], values[order]
    while True:
        place = np.arange(len(index))
        starts = np.maximum.accumulate(np.where(np.diff(index, prepend=-1) != 0, place, 0))
        odd = (place - starts) % 2 == 1
        if not odd.any():
            return index, values
        partner = place[odd] - 1
        values[partner] = combine(values[partner], values[odd])
        index, values = index[~odd], values[~odd]


@dataclass(frozen=True)
class Arithmetic:
    """Every step is rounded to the working type: the input's own, or `precision` if wider."""

    precision: Literal["own", "float32", "float64", "tf32"] = "own"
    order: Literal["sequential", "reversed", "pairwise", "split", "library"] = "sequential"

    def working_type(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        if self.precision in ("own", "tf32") or dtype.kind in "biu" or dtype == np.float64:
            return dtype
        return np.dtype(self.precision)

    def coordinate_type(self, dtype: np.dtype[Any], side: int) -> np.dtype[Any]:
        work = self.working_type(dtype)
        return np.dtype(np.float32) if work == np.float16 and side > LONGEST_FLOAT16_SIDE else work

    def load(self, x: Array) -> Array:
        """A fresh, contiguous copy in the working type."""
        return np.array(x, self.working_type(x.dtype), order="C")

    def total(self, terms: Array) -> Array:
        """The sum along the first axis."""
        if len(terms) == 0:
            return np.zeros(terms.shape[1:], terms.dtype)
        if self.order == "library" and len(terms) > 1:
            return np.asarray(terms.sum(axis=0))
        if self.order == "pairwise":
            while len(terms) > 1:
                even = len(terms) // 2 * 2
                terms = np.concatenate([terms[0:even:2] + terms[1:even:2], terms[even:]])
        if self.order == "split" and len(terms) > LANES:
            terms = np.stack([running_total(terms[lane::LANES]) for lane in range(LANES)])
        return running_total(terms[::-1] if self.order == "reversed" else terms)

    def matmul(self, a: Array, b: Array) -> Array:
        if self.precision == "tf32":
            a, b = rounded(a, 11), rounded(b, 11)
        if self.order == "library":
            return np.asarray(a @ b, a.dtype)
        rows = prod(np.broadcast_shapes(a.shape[:-2], b.shape[:-2])) * a.shape[-2]
        width = max(MOST_TERMS // max(rows * a.shape[-1], 1), 1)
        blocks = (b[..., None, :, j : j + width] for j in range(0, max(b.shape[-1], 1), width))
        sums = [self.total(np.moveaxis(a[..., None] * block, -2, 0)) for block in blocks]
        return np.concatenate(sums, axis=-1)

    def combine_at(self, combine: np.ufunc, out: Array, index: Array, values: Array) -> None:
        """`out[index[k]] = combine(out[index[k]], values[k])` for every k. All are 1-D."""
        if self.order == "pairwise":
            index, values = merged_pairwise(combine, index, values)
            out[index] = combine(out[index], values)
        elif self.order == "split":
            for lane in range(LANES):
                part = np.full_like(out, identity(combine, out.dtype))
                combine.at(part, index[lane::LANES], values[lane::LANES])
                combine(out, part, out=out)
        else:
            step = -1 if self.order == "reversed" else 1
            combine.at(out, index[::step], values[::step])

    def spread(self, size: int, index: Array, rows: Array) -> Array:
        """`size` rows of zeros, with `rows[k]` added to row `index[k]`."""
        width = rows.shape[1]
        out = np.zeros(size * width, rows.dtype)
        flat = index[:, None] * width + np.arange(width)
        self.combine_at(np.add, out, flat.ravel(), rows.ravel())
        return out.reshape(size, width)


def running_total(terms: Array) -> Array:
    """Left to right. `sum` would not do: it adds pairwise, and float16 in float32."""
    if len(terms) > terms[0].size:
        return np.asarray(np.add.accumulate(terms, axis=0)[-1])
    out: Array = terms[0]
    for term in terms[1:]:
        out = out + term
    return out
