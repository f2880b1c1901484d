"""Kernels for the operators with long sums, as a kernel author would write them for a model.

Each method takes the leading parameters of its operator by position. The fields from `tail` on
plant faults, and all other settings are sound.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arithmetic import rounded, running_total
from .kernel import Array

TILE, SPLITS, FRAGMENT = 64, 8, 16


def tiles(length: int, width: int = TILE) -> list[slice]:
    return [slice(start, start + width) for start in range(0, length, width)]


def pairwise(parts: Array) -> Array:
    while len(parts) > 1:
        even = len(parts) // 2 * 2
        parts = np.concatenate([parts[0:even:2] + parts[1:even:2], parts[even:]])
    return np.asarray(parts[0])


def towards_zero(x: Array, dtype: Any) -> Array:
    near = x.astype(dtype)
    too_large = (abs(near.astype(x.dtype)) > abs(x)) & np.isfinite(near)
    return np.asarray(near.view(f"u{near.itemsize}") - too_large).view(dtype)


@dataclass(frozen=True)
class Tiled:
    order: Literal["sequential", "pairwise", "blocked", "split"] = "blocked"
    one_pass: bool = False
    """Whether softmax is online, and the variance is Welford's."""
    eager: bool = False
    """Whether every intermediate is rounded to the data's type."""
    truncates: bool = False
    """Whether a half result is truncated, and so are the sums of products, as in tensor cores."""
    tail: bool = True
    """False leaves the last tile out of a sum, unless it is full."""
    narrow_sums: bool = False
    """True keeps the running sum in a half type."""
    tf32: bool = False
    factor: float = 1

    def load(self, x: Array) -> Array:
        return x.astype(np.float32) if x.itemsize == 2 else x

    def kept(self, x: Array, like: Array) -> Array:
        if not self.eager:
            return x
        # A sum that is past the range of float16 has to stay in float32.
        return np.where(np.isfinite(short := x.astype(like.dtype).astype(x.dtype)), short, x)

    def stored(self, x: Array, like: Array) -> Array:
        x = np.asarray(x if self.factor == 1 else x.astype(np.float64) * self.factor)
        return towards_zero(x, like.dtype) if self.truncates else x.astype(like.dtype)

    def length(self, full: int) -> int:
        return full if self.tail else full // TILE * TILE

    def added(self, parts: Array, like: Array) -> Array:
        """Add up partial sums, which lie along the first axis."""
        if self.narrow_sums:
            half = like.dtype if like.itemsize == 2 else np.float16
            return running_total(parts.astype(half)).astype(parts.dtype)
        return pairwise(parts) if self.order == "pairwise" else running_total(parts)

    def total(self, x: Array, like: Array) -> Array:
        """Sum along the last axis, and keep it."""
        terms = np.moveaxis(x[..., : self.length(x.shape[-1])], -1, 0)
        if self.order == "blocked":
            terms = np.add.reduceat(terms, range(0, len(terms), TILE))
        elif self.order == "split":
            lanes = range(min(SPLITS, len(terms)))
            terms = np.stack([running_total(terms[lane::SPLITS]) for lane in lanes])
        return self.kept(self.added(terms, like), like)[..., None]

    def dot(self, a: Array, b: Array, like: Array) -> Array:
        a, b = (rounded(x, 11) for x in (a, b)) if self.tf32 else (a, b)
        length = self.length(a.shape[-1])
        widths = {"sequential": 1, "pairwise": FRAGMENT, "split": -(-length // SPLITS)}
        width = FRAGMENT if self.truncates else widths.get(self.order, TILE)
        parts = (
            a[..., :length][..., k] @ b[..., :length, :][..., k, :] for k in tiles(length, width)
        )
        if self.truncates and like.itemsize == 2:
            return reduce(lambda s, part: towards_zero(s.astype(float) + part, s.dtype), parts)
        if self.order == "sequential":
            return reduce(lambda total, part: self.added(np.stack([total, part]), like), parts)
        return self.added(
            np.stack([self.kept(x, like) if self.order == "split" else x for x in parts]), like
        )

    def exponentials(self, x: Array, like: Array) -> tuple[Array, Array]:
        """Return x − max x, and the sum of its exponentials."""
        shifted = self.kept(x - x.max(-1, keepdims=True), like)
        if not self.one_pass:
            return shifted, self.total(self.kept(np.exp(shifted), like), like)
        top, total = x[..., :1], np.zeros_like(x[..., :1])
        for k in tiles(x.shape[-1], 4 if self.order == "sequential" else TILE):
            before, top = top, np.maximum(top, x[..., k].max(-1, keepdims=True))
            total = total * np.exp(before - top) + np.exp(x[..., k] - top).sum(-1, keepdims=True)
        return shifted, self.kept(total, like)

    def weights(self, x: Array, like: Array) -> Array:
        shifted, total = self.exponentials(x, like)
        return self.kept(np.exp(shifted), like) * self.kept(1 / total, like)

    def moments(self, x: Array, like: Array) -> tuple[Array, Array]:
        """Return the mean, and the sum of the squared deviations."""
        if not self.one_pass:
            mean = self.kept(self.total(x, like) / x.shape[-1], like)
            return mean, self.total(self.kept(self.kept(x - mean, like) ** 2, like), like)
        mean = squares = np.zeros_like(x[..., 0])
        for count, term in enumerate(np.moveaxis(x, -1, 0), 1):
            deviation = term - mean
            mean = mean + deviation / count
            squares = squares + deviation * (term - mean)
        return self.kept(mean[..., None], like), self.kept(squares[..., None], like)

    def sum(self, input: Array, dim: int) -> Array:
        return self.stored(self.total(np.moveaxis(self.load(input), dim, -1), input)[..., 0], input)

    def matmul(self, input: Array, other: Array) -> Array:
        return self.stored(self.dot(self.load(input), self.load(other), input), input)

    def conv2d(self, input: Array, weight: Array, bias: Array) -> Array:
        windows = sliding_window_view(self.load(input), weight.shape[2:], (2, 3))
        rows = windows.transpose(0, 2, 3, 1, 4, 5).reshape(-1, weight[0].size)
        out = self.dot(rows, self.load(weight).reshape(len(weight), -1).T, input)
        out = (self.kept(out, input) + self.load(bias)).reshape(len(input), *windows.shape[2:4], -1)
        return self.stored(np.ascontiguousarray(out.transpose(0, 3, 1, 2)), input)

    def softmax(self, input: Array, dim: int) -> Array:
        out = self.weights(np.moveaxis(self.load(input), dim, -1), input)
        return self.stored(np.moveaxis(out, -1, dim), input)

    def cross_entropy(self, input: Array, target: Array) -> Array:
        shifted, total = self.exponentials(self.load(input), input)
        losses = self.kept(np.log(total), input) - np.take_along_axis(shifted, target[:, None], 1)
        return self.stored(self.kept(losses, input).mean(), input)

    def layer_norm(self, input: Array, normalized_shape: Any, weight: Array, bias: Array) -> Array:
        x = self.load(input)
        mean, squares = self.moments(x, input)
        variance = self.kept(self.kept(squares / x.shape[-1], input) + 1e-5, input)
        y = self.kept(self.kept(x - mean, input) * self.kept(variance**-0.5, input), input)
        return self.stored(self.kept(y * self.load(weight), input) + self.load(bias), input)

    def scaled_dot_product_attention(self, query: Array, key: Array, value: Array) -> Array:
        q, k, v = map(self.load, (query, key, value))
        # The faults of a sum are planted along the keys.
        plain = Tiled(self.order, eager=self.eager, truncates=self.truncates, tf32=self.tf32)
        scores = self.kept(plain.dot(q, k.mT, query), query)
        scores = self.kept(scores * q.shape[-1] ** -0.5, query)
        if not self.one_pass:
            weights = self.weights(scores, query).astype(query.dtype)
            return self.stored(self.dot(self.load(weights), v, query), query)
        top, total, out = scores[..., :1], 0, 0
        for keys in tiles(k.shape[-2]):
            before, top = top, np.maximum(top, scores[..., keys].max(-1, keepdims=True))
            weights, rescale = np.exp(scores[..., keys] - top), np.exp(before - top)
            total = total * rescale + weights.sum(-1, keepdims=True)
            out = out * rescale + self.load(weights.astype(query.dtype)) @ v[..., keys, :]
        return self.stored(np.asarray(out / total), query)


SOUND = {
    **{order: Tiled(order) for order in ("sequential", "pairwise", "blocked", "split")},
    "one pass, by element": Tiled("sequential", one_pass=True),
    "one pass, by tile": Tiled(one_pass=True),
    "eager, sequential": Tiled("sequential", eager=True),
    "eager, split": Tiled("split", eager=True),
    "truncating": Tiled(truncates=True),
}
