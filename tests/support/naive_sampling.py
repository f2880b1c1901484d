"""grid_sample and affine_grid, one element at a time, sharing no code with the reference."""

from fractions import Fraction
from itertools import product
from math import floor, prod

import numpy as np

HALF = Fraction(1, 2)


def ends(size, align_corners):
    """The pixel coordinates that -1 and 1 stand for."""
    return (0, size - 1) if align_corners else (-HALF, size - HALF)


def padded(c, size, padding_mode, align_corners):
    if padding_mode == "zeros":
        return c
    low, high = ends(size, align_corners)
    while padding_mode == "reflection" and low < high and not low <= c <= high:
        c = 2 * low - c if c < low else 2 * high - c
    return min(max(c, 0), size - 1)


def cubic_weights(t, a=Fraction(-3, 4)):
    """Cubic convolution as a polynomial in t for each of the pixels -1, 0, 1 and 2."""
    return [
        a * t**3 - 2 * a * t**2 + a * t,
        (a + 2) * t**3 - (a + 3) * t**2 + 1,
        -(a + 2) * t**3 + (2 * a + 3) * t**2 - a * t,
        -a * t**3 + a * t**2,
    ]


def neighbours(g, size, mode, padding_mode, align_corners):
    """The (pixel, weight) pairs along one axis. Pixels outside the image are left out."""
    low, high = ends(size, align_corners)
    c = low + (Fraction(g) + 1) / 2 * (high - low)
    if mode == "bicubic":
        pixels = (
            int(padded(floor(c) + k, size, padding_mode, align_corners)) for k in range(-1, 3)
        )
        pairs = zip(pixels, cubic_weights(c % 1), strict=True)
    else:
        c = padded(c, size, padding_mode, align_corners)
        linear = [(floor(c), 1 - c % 1), (floor(c) + 1, c % 1)]
        pairs = [(round(c), 1)] if mode == "nearest" else linear
    return [(pixel, float(weight)) for pixel, weight in pairs if 0 <= pixel < size]


def grid_sample(image, grid, mode="bilinear", padding_mode="zeros", align_corners=False):
    out = np.zeros(image.shape[:2] + grid.shape[1:-1])
    for n, *place in np.ndindex(grid.shape[:-1]):
        axes = [
            neighbours(g, image.shape[-1 - k], mode, padding_mode, align_corners)
            for k, g in enumerate(grid[n, *place])
        ]
        for corner in product(*reversed(axes)):
            pixel, weights = zip(*corner, strict=True)
            out[n, :, *place] += prod(weights) * image[n, :, *pixel]
    return out


def affine_grid(theta, size, align_corners=False):
    def normalized(pixel, side):
        low, high = ends(side, align_corners)
        return float(2 * (pixel - low) / (high - low) - 1) if low < high else 0

    batch, _, *sides = size
    out = np.zeros((batch, *sides, len(sides)))
    for n, *place, row in np.ndindex(out.shape):
        point = [*map(normalized, place[::-1], sides[::-1]), 1]
        out[n, *place, row] = sum(t * p for t, p in zip(theta[n, row], point, strict=True))
    return out
