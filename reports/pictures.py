"""The colours and the geometry of a finding's pictures. `pictures.html.jinja` draws them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..engine.problems import number_in
from ..engine.results import Arrows, Heatmaps, TextTable

MARGIN = 1.5
"""Pixels of room around the image, for points outside it."""
PIXEL = 44
"""A pixel's side on the page."""


def height(text: str) -> float:
    """Return half of a number, so that no difference overflows. A complex one gives its size."""
    half = number_in(text) / 2
    return abs(half) if isinstance(half, complex) else half


def shades(*planes: TextTable, from_zero: bool = False) -> list[list[list[int]]]:
    """Shade the planes from 0 to 100 on one scale. A value that is not finite gets 100."""
    values = [height(text) for plane in planes for row in plane for text in row]
    finite = [value for value in values if math.isfinite(value)]
    low, high = 0 if from_zero else min(finite, default=0), max(finite, default=0)

    def shade(text: str) -> int:
        value = height(text)
        return round(100 * ((value - low) / (high - low or 1))) if math.isfinite(value) else 100

    return [[list(map(shade, row)) for row in plane] for plane in planes]


def planes(maps: Heatmaps) -> Iterator[tuple[str, TextTable, list[list[int]]]]:
    values = maps.expected, maps.observed
    yield from zip(("expected", "observed"), values, shades(*values), strict=True)
    # Only errors beyond their bounds are shaded.
    wrong = tuple(
        tuple(text if is_wrong else "0" for text, is_wrong in zip(*row, strict=True))
        for row in zip(maps.error, maps.wrong, strict=True)
    )
    yield "error", maps.error, shades(wrong, from_zero=True)[0]


@dataclass(frozen=True)
class Arrow:
    """An arrow in the units of the page."""

    start: tuple[float, float]
    end: tuple[float, float]
    cut: bool
    """Whether its point lies beyond the picture."""

    @property
    def head(self) -> str:
        (x0, y0), (x, y) = self.start, self.end
        if math.dist(self.start, self.end) < 4:
            return ""
        angle = math.atan2(y - y0, x - x0)
        barbs = [(x - 9 * math.cos(angle + a), y - 9 * math.sin(angle + a)) for a in (-0.4, 0.4)]
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in (barbs[0], self.end, barbs[1]))


@dataclass(frozen=True)
class Canvas:
    picture: Arrows

    @property
    def size(self) -> tuple[float, float]:
        rows = self.picture.pixels
        return (len(rows[0]) + 2 * MARGIN) * PIXEL, (len(rows) + 2 * MARGIN) * PIXEL

    def at(self, x: float, y: float) -> tuple[float, float]:
        """Convert image coordinates, in which a pixel's centre is whole, to the page's."""
        row, column = self.picture.corner
        return (x - column + MARGIN + 0.5) * PIXEL, (y - row + MARGIN + 0.5) * PIXEL

    def pixels(self) -> Iterator[tuple[float, float, str, int]]:
        (row, column), rows = self.picture.corner, self.picture.pixels
        for i, (texts, tones) in enumerate(zip(rows, shades(rows)[0], strict=True)):
            for j, (text, tone) in enumerate(zip(texts, tones, strict=True)):
                yield *self.at(column + j - 0.5, row + i - 0.5), text, tone

    def kept_inside(self, point: tuple[float, float]) -> tuple[float, float]:
        x, y = (
            round(min(max(c, 6), most - 6), 1) for c, most in zip(point, self.size, strict=True)
        )
        return x, y

    def arrows(self) -> Iterator[Arrow]:
        for x0, y0, x, y in self.picture.arrows:
            end = self.kept_inside(self.at(x, y))
            yield Arrow(self.kept_inside(self.at(x0, y0)), end, math.dist(end, self.at(x, y)) > 1)
