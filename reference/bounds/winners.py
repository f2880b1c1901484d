"""Bounds of a maximum over cells that may overlap: its value, its index and its gradient."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from ..arguments import Array, is_floating
from ..cells import Pooling
from .expected import ANY_SPECIAL, NAN, Expected, Others, Total
from .moves import sent_back
from .precision import Precision
from .rules import finite_part, moved


@dataclass(frozen=True)
class Contest:
    """Which pixels of the planes `x` hold the maximum of each cell."""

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
        return moved(self.call.as_output(self.maxima[0]), self.p)

    def index(self) -> Expected:
        """That of any winner. A cell that is all padding has none, so its index is not judged."""
        wins = self.maxima[1]
        first = self.call.first(wins)
        plane, cell, tap = np.nonzero(wins & (wins.sum(-1, keepdims=True) > 1))
        tied = Others(plane * first.shape[1] + cell, self.call.members[cell, tap], 0.0 * tap)
        error = np.where(first < 0, np.inf, 0)
        return replace(moved(first, self.p), error=error, others=(tied,)).map(self.call.as_output)

    def gradient(self, up: Array, slope: Array | None = None) -> Expected:
        """Each cell's winners share its upstream gradient, in any way that adds up to it.

        `slope` is the result's derivative by a winner: ±1, or 0 at the kink of an absolute value.
        """
        call, p, (top, wins) = self.call, self.p, self.maxima
        # NaN has no derivative, and at minus infinity the padding ties with the pixels.
        vague = ~(top > -np.inf)
        wins = wins | (vague[..., None] & (call.members >= 0))
        plane, cell, tap = np.nonzero(wins)
        pixel = plane * self.x.shape[1] + call.members[cell, tap]
        factor = np.ones(pixel.shape) if slope is None else slope.ravel()[pixel]
        sent, kink = up[plane, cell] * factor, factor == 0
        leads = tap == wins.argmax(-1)[plane, cell]
        expected = sent_back(sent[leads], pixel[leads], self.x.shape, p)
        total = None
        if (free := (vague | (wins.sum(-1) > 1))[plane, cell] | kink).any():
            reach = abs(finite_part(up[plane, cell]))
            low = np.where(kink, -reach, np.where(free, np.minimum(sent, 0), sent))
            high = np.where(kink, reach, np.where(free, np.maximum(sent, 0), sent))
            span, rounding = self.span(pixel, low, high)
            expected = expected.or_else(span, self.per_pixel(pixel, free) > 0)
            contest = np.cumsum(leads) - 1
            unsure = vague[plane, cell] | kink | (factor != factor[leads][contest])
            doubt = self.per_pixel(pixel, unsure) + span.special
            group = self.linked(pixel[free], contest[free], doubt > 0)
            sums = (
                np.bincount(group.ravel() + 1, x.ravel())[1:] for x in (expected.value, rounding)
            )
            total = Total({"input": call.as_input(group)}, *sums)
        # A kernel may multiply by a mask, so that a loser gets 0·inf.
        spoilt = call.taps.T.apply((np.isnan(top) | ~np.isfinite(up)) * 1.0, 1) > 0
        return replace(expected.allowing(NAN * spoilt).map(call.as_input), total=total)

    def per_pixel(self, pixel: Array, terms: Array) -> Array:
        return np.bincount(pixel, terms, self.x.size).reshape(self.x.shape)

    def span(self, pixel: Array, low: Array, high: Array) -> tuple[Expected, Array]:
        """Each pixel's sums of terms from `low` to `high`, and the error of rounding one."""
        p = self.p
        least, most = (self.per_pixel(pixel, finite_part(end)) for end in (low, high))
        size = self.per_pixel(pixel, np.maximum(abs(finite_part(low)), abs(finite_part(high))))
        # A share is a quotient, which costs two roundings before the sum.
        terms = self.per_pixel(pixel, (low != 0) | (high != 0))
        rounding = (p.chain(terms + 2, 3) + 2 * p.output.unit) * size
        rounding += terms * (p.floor + p.output.subnormal)
        wild = self.per_pixel(pixel, ~(np.isfinite(low) & np.isfinite(high))) > 0
        wild |= size + rounding > min(p.output.largest, p.working.largest)
        radius = np.where(np.isfinite(size), most / 2 - least / 2 + rounding, np.inf)
        return Expected(least / 2 + most / 2, radius, ANY_SPECIAL * wild, 0), rounding

    def linked(self, pixel: Array, contest: Array, doubtful: Array) -> Array:
        """Ties link pixels into groups, whose totals no sharing changes. -1 is in no group."""
        from scipy.sparse.csgraph import connected_components

        size = self.x.size
        nodes = size + int(contest[-1]) + 1
        links = coo_array((np.ones(pixel.size), (pixel, size + contest)), (nodes, nodes))
        group = connected_components(links, directed=False)[1][:size]
        sound = np.bincount(group, doubtful.ravel())[group] == 0
        tied = np.bincount(pixel, minlength=size) > 0
        return np.where(sound & tied, group, -1).reshape(self.x.shape)

    def following(self, gradient: Expected, up: Array) -> Expected:
        """Where a kernel returns indices, and they are right, its gradient must follow them."""

        def chosen(seen: Mapping[str, Array]) -> Expected:
            top, wins = self.maxima
            if "out_1" not in seen or not (top > -np.inf).all():
                return gradient
            index = self.call.planes(seen["out_1"]).astype(np.int64)
            if not (wins & (self.call.members == index[..., None])).any(-1).all():
                return gradient
            pixel = index + self.x.shape[1] * np.arange(len(index))[:, None]
            exact = sent_back(up, pixel, self.x.shape, self.p).map(self.call.as_input)
            return exact.allowing(gradient.special & NAN)

        return replace(gradient, chosen=chosen)
