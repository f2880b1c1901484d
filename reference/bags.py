"""embedding_bag, which looks up rows of a table and reduces each bag of them to one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, data, flag, indices, integer, one_of, real, with_rank
from .indexing import combined
from .selection import embedding

MODES = ("mean", "sum", "max")


def embedding_bag(
    input: ArrayLike,
    weight: ArrayLike,
    offsets: ArrayLike | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: ArrayLike | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Array:
    """The mean, sum or maximum of `embedding(input, weight)` over each bag.

    A bag is a row of a 2-D input, or runs from one offset to the next. The row `padding_idx` is
    left out of every bag, and a bag without rows gives zeros.
    """
    one_of("mode", mode, MODES)
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ValueError("mode 'max' takes neither scale_grad_by_freq nor sparse")
    if mode != "sum" and per_sample_weights is not None:
        raise ValueError(f"per_sample_weights need mode 'sum', not {mode!r}")
    table = real("weight", weight, 2)
    rows = embedding(input, table, padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
    bags = read_bags(input, table, offsets, per_sample_weights, include_last_offset, padding_idx)
    with np.errstate(all="ignore"):
        terms = rows.reshape(np.size(input), table.shape[1])[bags.position] * bags.factor[:, None]
    return bags.reduced(terms, mode)


@dataclass(frozen=True)
class Bags:
    """The look-ups that count. Look-up `k` puts `factor[k] * weight[row[k]]` into `bag[k]`."""

    position: Array
    """The flat position of each one in `input`."""
    row: Array
    factor: Array
    bag: Array
    sizes: Array
    """How many look-ups each bag has."""

    def filled(self, terms: Array) -> tuple[Array, Array]:
        """Return the bag of each row of `terms`, and the rows, with zeros for each empty bag."""
        empty = np.flatnonzero(self.sizes == 0)
        return np.append(self.bag, empty), np.pad(terms, ((0, len(empty)), (0, 0)))

    def reduced(self, terms: Array, mode: str) -> Array:
        combine = np.maximum if mode == "max" else np.add
        out = combined(combine, *self.filled(terms), len(self.sizes))
        return np.asarray(out / np.maximum(self.sizes, 1)[:, None]) if mode == "mean" else out


def read_bags(
    input: ArrayLike,
    weight: Array,
    offsets: ArrayLike | None,
    per_sample_weights: ArrayLike | None,
    include_last_offset: bool,
    padding_idx: int | None,
    **unused: Any,
) -> Bags:
    index = with_rank("input", indices("input", input), 1, 2)
    edges = edges_of(index, offsets, flag("include_last_offset", include_last_offset))
    factor = np.ones(index.shape)
    if per_sample_weights is not None:
        factor = data("per_sample_weights", per_sample_weights)
    if factor.shape != index.shape:
        raise ValueError(f"per_sample_weights must have shape {index.shape}, not {factor.shape}")
    padding = -1 if padding_idx is None else integer("padding_idx", padding_idx) % len(weight)
    at = np.flatnonzero(index != padding)
    bag = np.searchsorted(edges, at, "right") - 1
    sizes = np.bincount(bag, minlength=len(edges) - 1)
    return Bags(at, index.ravel()[at], factor.ravel()[at], bag, sizes)


def edges_of(index: Array, offsets: ArrayLike | None, has_last: bool) -> Array:
    """Return the flat position at which each bag starts, and then the end of the last."""
    if (offsets is None) != (index.ndim == 2):
        raise ValueError("a 1-D input needs offsets, and a 2-D input takes none")
    if offsets is None:
        return np.asarray(np.arange(len(index) + 1) * index.shape[1])
    edges = with_rank("offsets", indices("offsets", offsets), 1)
    edges = edges if has_last else np.append(edges, index.size)
    if edges[:1].tolist() != [0] or edges[-1] != index.size or (np.diff(edges) < 0).any():
        raise ValueError(f"the bags must follow one another from 0 to {index.size}")
    return edges
