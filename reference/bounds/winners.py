"""Bounds of a maximum over windows that may overlap: its value, its index and its gradient."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from ..arguments import Array, is_floating
from ..pool_windows import Pooling
from .expected import ANY_SPECIAL, NAN, Alternatives, Expected, Total
from .moves import sent_back
from .precision import Precision
from .rules import expect_exact, finite_part


@dataclass(frozen=True)
class Winners:
    """The pixels of the planes `x` that hold the maximum of each window."""

    call: Pooling
    x: Array
    p: Precision

    @cached_property
    def maxima(self) -> tuple[Array, Array]:
        top, wins = self.call.maxima(self.x)
        if self.p.narrows and is_floating(top):
            values = self.call.gathered(self.x, np.nan)
            wins |= np.isclose(values, top[..., None], rtol=2 * self.p.unit, atol=self.p.floor)
        return top, wins

    def value(self) -> Expected:
        return expect_exact(self.call.as_output(self.maxima[0]), self.p)

    def index(self) -> Expected:
        """Allow the index of any winner. That of a window of only padding is not judged."""
        wins = self.maxima[1]
        first = self.call.first(wins)
        plane, window, tap = np.nonzero(wins & (wins.sum(-1, keepdims=True) > 1))
        tied = Alternatives(
            plane * first.shape[1] + window, self.call.pixels[window, tap], 0.0 * tap
        )
        error = np.where(first < 0, np.inf, 0)
        return replace(expect_exact(first, self.p), error=error, others=(tied,)).map(
            self.call.as_output
        )

    def gradient(self, up: Array, slope: Array | None = None) -> Expected:
        """Each window's winners share its upstream gradient, in any way that adds up to it.

        `slope` is the result's derivative by a winner: ±1, or 0 at the kink of an absolute value.
        """
        call, p, (top, wins) = self.call, self.p, self.maxima
        # NaN has no derivative, and at minus infinity the padding ties with the pixels.
        undefined = ~(top > -np.inf)
        wins = wins | (undefined[..., None] & (call.pixels >= 0))
        plane, window, tap = np.nonzero(wins)
        pixel = plane * self.x.shape[1] + call.pixels[window, tap]
        factor = np.ones(pixel.shape) if slope is None else slope.ravel()[pixel]
        sent, kink = up[plane, window] * factor, factor == 0
        is_first = tap == wins.argmax(-1)[plane, window]
        expected = sent_back(sent[is_first], pixel[is_first], self.x.shape, p)
        total = None
        if (free := (undefined | (wins.sum(-1) > 1))[plane, window] | kink).any():
            reach = abs(finite_part(up[plane, window]))
            low = np.where(kink, -reach, np.where(free, np.minimum(sent, 0), sent))
            high = np.where(kink, reach, np.where(free, np.maximum(sent, 0), sent))
            span, rounding = self.span(pixel, low, high)
            expected = expected.or_else(span, self.per_pixel(pixel, free) > 0)
            tie = np.cumsum(is_first) - 1
            unsure = undefined[plane, window] | kink | (factor != factor[is_first][tie])
            doubt = self.per_pixel(pixel, unsure) + span.special
            group = self.linked(pixel[free], tie[free], doubt > 0)
            sums = (
                np.bincount(group.ravel() + 1, x.ravel())[1:] for x in (expected.value, rounding)
            )
            total = Total({"input": call.as_input(group)}, *sums)
        # A kernel may multiply by a mask, so that a loser gets 0·inf.
        may_be_nan = call.taps.T.apply((np.isnan(top) | ~np.isfinite(up)) * 1.0, 1) > 0
        return replace(expected.allowing(NAN * may_be_nan).map(call.as_input), total=total)

    def per_pixel(self, pixel: Array, terms: Array) -> Array:
        return np.bincount(pixel, terms, self.x.size).reshape(self.x.shape)

    def span(self, pixel: Array, low: Array, high: Array) -> tuple[Expected, Array]:
        """Return the range of each pixel's sum of terms from `low` to `high`, and its rounding."""
        p = self.p
        least, most = (self.per_pixel(pixel, finite_part(end)) for end in (low, high))
        size = self.per_pixel(pixel, np.maximum(abs(finite_part(low)), abs(finite_part(high))))
        # A share is a quotient, which costs two roundings before the sum.
        terms = self.per_pixel(pixel, (low != 0) | (high != 0))
        rounding = (p.chain(terms + 2, 3) + 2 * p.output.unit) * size
        rounding += terms * (p.floor + p.output.subnormal)
        may_be_nonfinite = self.per_pixel(pixel, ~(np.isfinite(low) & np.isfinite(high))) > 0
        may_be_nonfinite |= size + rounding > min(p.output.largest, p.working.largest)
        radius = np.where(np.isfinite(size), most / 2 - least / 2 + rounding, np.inf)
        return Expected(least / 2 + most / 2, radius, ANY_SPECIAL * may_be_nonfinite, 0), rounding

    def linked(self, pixel: Array, tie: Array, unsure: Array) -> Array:
        """Group the pixels that ties link, or give -1. No sharing changes a group's total."""
        from scipy.sparse.csgraph import connected_components

        size = self.x.size
        nodes = size + int(tie[-1]) + 1
        links = coo_array((np.ones(pixel.size), (pixel, size + tie)), (nodes, nodes))
        group = connected_components(links, directed=False)[1][:size]
        certain = np.bincount(group, unsure.ravel())[group] == 0
        tied = np.bincount(pixel, minlength=size) > 0
        return np.where(certain & tied, group, -1).reshape(self.x.shape)

    def following(self, gradient: Expected, up: Array) -> Expected:
        """Where a kernel returns indices, and they are right, its gradient must follow them."""

        def chosen(seen: Mapping[str, Array]) -> Expected:
            top, wins = self.maxima
            if "out_1" not in seen or not (top > -np.inf).all():
                return gradient
            index = self.call.planes(seen["out_1"]).astype(np.int64)
            if not (wins & (self.call.pixels == index[..., None])).any(-1).all():
                return gradient
            pixel = index + self.x.shape[1] * np.arange(len(index))[:, None]
            exact = sent_back(up, pixel, self.x.shape, self.p).map(self.call.as_input)
            return exact.allowing(gradient.special & NAN)

        return replace(gradient, chosen=chosen)
