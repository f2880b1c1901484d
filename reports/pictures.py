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


Point = tuple[float, float]


@dataclass(frozen=True)
class Arrow:
    """An arrow in the units of the page. The frame cuts off what lies outside it."""

    start: Point
    end: Point
    style: str = ""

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
    def rows(self) -> range:
        return range(top := self.picture.corner[0], top + len(self.picture.pixels))

    @property
    def columns(self) -> range:
        return range(left := self.picture.corner[1], left + len(self.picture.pixels[0]))

    @property
    def size(self) -> Point:
        return (len(self.columns) + 2 * MARGIN) * PIXEL, (len(self.rows) + 2 * MARGIN) * PIXEL

    def at(self, x: float, y: float) -> Point:
        """Convert image coordinates, in which a pixel's centre is whole, to the page's."""
        row, column = self.picture.corner
        across, down = (round((c + MARGIN + 0.5) * PIXEL, 1) for c in (x - column, y - row))
        return across, down

    def shows(self, x: float, y: float) -> bool:
        return all(0 <= c <= most for c, most in zip(self.at(x, y), self.size, strict=True))

    def pixels(self) -> Iterator[tuple[float, float, str, int]]:
        texts = self.picture.pixels
        for row, words, tones in zip(self.rows, texts, shades(texts)[0], strict=True):
            for column, text, tone in zip(self.columns, words, tones, strict=True):
                yield *self.at(column - 0.5, row - 0.5), text, tone

    def arrows(self) -> Iterator[Arrow]:
        """Yield the traced arrow last, and before it the others that lie wholly in the frame."""
        *others, (x0, y0, x, y) = self.picture.arrows
        for other in (each for each in others if self.shows(*each[:2]) and self.shows(*each[2:])):
            yield Arrow(self.at(*other[:2]), self.at(*other[2:]))
        given = self.at(*(self.picture.unpadded or (x, y)))
        yield Arrow(self.at(x0, y0), given, "traced")
        if self.picture.unpadded:
            yield Arrow(given, self.at(x, y), "traced padded")

    def notes(self) -> Iterator[str]:
        picture, (x0, y0, x, y) = self.picture, self.picture.arrows[-1]
        given = picture.unpadded or (x, y)

        def point(x: float, y: float) -> str:
            return f"x = {x:g}, y = {y:g}{' (off the picture)' * (not self.shows(x, y))}"

        if picture.sides and picture.sides != (len(self.rows), len(self.columns)):
            yield (
                f"These are rows {self.rows[0]} to {self.rows[-1]} and columns {self.columns[0]} "
                f"to {self.columns[-1]} of {picture.sides[0]:,} × {picture.sides[1]:,} pixels."
            )
        yield (
            f"The thick arrow runs from {point(x0, y0)}, where an identity grid would sample, "
            f"to the grid's point, {point(*given)}."
        )
        if picture.unpadded:
            yield f"The dashed one shows the padding moving that to {point(x, y)}."
        if picture.neighbours:
            yield "The pixels that it reads have a frame."
        if any(not arrow.style for arrow in self.arrows()):
            yield "Thin arrows end where nearby outputs sample, after any padding."
