"""The points of the plane at which complex functions go wrong.

The cuts of all the elementary functions lie on the axes, and end at 0, ±1 or ±j. So one set of
points serves them all.
"""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.random import Generator

from ...adapters.native import COMPLEX_PARTS
from ...engine.draw import Draw
from ...engine.values import signs
from ...reference.arguments import Array, from_parts
from ...reference.bounds.precision import FORMATS, Format
from .axes import shape_of
from .complex_specs import independent, turned
from .elementwise import ordinary
from .unary import HALF_WIDTHS, LEAST_EVERYWHERE, RANKS, around, everywhere

Region = Callable[[Generator, int, Format], tuple[Array, Array]]
"""Draws so many real and imaginary parts."""

CENTRES = (0, 0, 1, -1, 1j, -1j, np.pi / 2, -np.pi, np.pi / 2 * 1j, np.pi * 1j, -2j * np.pi)
"""Branch points, poles and zeros."""
TABLE = (0.0, -0.0, 1.0, -1.0, 2.0, -4.0, np.inf, -np.inf, np.nan)
"""Every pair of these is a row of a table of special values in C's Annex G."""
COST = 8


def beside_zero(rng: Generator, size: int, format: Format) -> Array:
    """Draw zeros of both signs, and numbers of both signs that are lost beside 1."""
    tiny = 2 ** rng.uniform(np.log2(format.normal), -format.digits / 2, size)
    return np.asarray(signs(rng, (size,)) * np.where(rng.random(size) < 0.5, 0.0, tiny))


def along_cuts(rng: Generator, size: int, format: Format) -> tuple[Array, Array]:
    ends = around(rng, rng.choice([1.0, -1.0], size), format)
    along = np.where(
        rng.random(size) < 0.2, ends, signs(rng, (size,)) * 2 ** rng.uniform(-4, 6, size)
    )
    across, upright = beside_zero(rng, size, format), rng.random(size) < 0.5
    return np.where(upright, across, along), np.where(upright, along, across)


def in_a_square(rng: Generator, size: int, format: Format) -> tuple[Array, Array]:
    x, y = rng.uniform(-1, 1, (2, size)) * rng.choice(HALF_WIDTHS[:4], size)
    return x, y


def near_centres(rng: Generator, size: int, format: Format) -> tuple[Array, Array]:
    centres = rng.choice(CENTRES, size)
    return around(rng, centres.real, format), around(rng, centres.imag, format)


def on_circles(rng: Generator, size: int, format: Format) -> tuple[Array, Array]:
    """Draw parts of like size: at any scale, and on the unit circle, where log |z| cancels."""
    exponents = rng.uniform(np.log2(format.normal), np.log2(format.largest), size)
    radius, angle = 2 ** (exponents * (rng.random(size) < 0.8)), rng.uniform(-np.pi, np.pi, size)
    return radius * np.cos(angle), radius * np.sin(angle)


def at_limits(rng: Generator, size: int, format: Format) -> tuple[Array, Array]:
    """Draw each part by itself, often where its exponential or its square leaves the range."""
    x, y = (everywhere(rng, size, [0, 1, -1], (), format) for _ in range(2))
    return x, y


REGIONS: tuple[Region, ...] = (along_cuts, in_a_square, near_centres, on_circles, at_limits)


def draw_points(d: Draw) -> Array:
    """Draw the input of a function of one number. Most have points of every region."""
    shape, special = shape_of(d, d.choice(RANKS), cost=COST), d.row.get("special")
    if d.one_in(6) or 0 in shape:
        return d.data(*shape)
    shape = (*shape[:-1], shape[-1] * -(-LEAST_EVERYWHERE // prod(shape))) if shape else ()
    part, rng, size = COMPLEX_PARTS[d.dtype], d.rng, prod(shape)
    format, regions = FORMATS[part], [d.choice(REGIONS)] if d.one_in(6) else REGIONS
    drawn = np.array([region(rng, size, format) for region in regions])
    wide = np.choose(rng.integers(0, len(regions), size), drawn)
    narrow = ordinary(wide, part)
    # A zero that was drawn as one keeps its sign.
    parts = np.copysign(narrow, np.where(wide == 0, wide, narrow))
    if special is not None:
        top = signs(rng, (2, size)) * format.largest * 2 ** -rng.uniform(0, 3, (2, size))
        bottom = signs(rng, (2, size)) * format.normal * 2 ** -rng.uniform(0, 12, (2, size))
        table = rng.choice(TABLE, (2, size))
        parts = np.choose(rng.choice(4, size, p=[0.4, 0.4, 0.1, 0.1]), [parts, table, top, bottom])
    return from_parts(*parts).astype(d.dtype).reshape(shape)


def on_real_axis(d: Draw, x: Array) -> Array:
    """Put the numbers on the real axis or just beside it, where the negative ones meet a cut."""
    across = beside_zero(d.rng, x.size, FORMATS[x.dtype.name])
    return from_parts(x, across.reshape(x.shape).astype(x.dtype))


def anywhere(d: Draw, x: Array) -> Array:
    return d.choice([turned, turned, independent, on_real_axis])(d, x)
