"""interpolate, one element at a time, sharing no code with the reference."""

from fractions import Fraction
from itertools import product
from math import ceil, floor, pi, prod, sin

import numpy as np

HALF = Fraction(1, 2)


def triangle(x):
    return max(1 - abs(x), 0)


def cubic(x, a):
    x = abs(x)
    if x < 1:
        return (a + 2) * x**3 - (a + 3) * x**2 + 1
    return a * (x**3 - 5 * x**2 + 8 * x - 4) if x < 2 else 0


def lanczos(x):
    if x == 0:
        return 1
    return 3 * sin(pi * x) * sin(pi * x / 3) / (pi * x) ** 2 if abs(x) < 3 else 0


PILLOW = {"bilinear": triangle, "bicubic": lambda x: cubic(x, -HALF), "lanczos": lanczos}


def sources(i, side, out, scale, mode, align_corners=False, antialias=False, align_mode=0):
    """The (pixel, weight) pairs of output `i` along one axis, at an exact coordinate."""
    step = Fraction(side, out) if scale is None else 1 / Fraction(scale)
    if mode == "nearest":
        return [(floor(i * step), 1)]
    if mode == "nearest-exact":
        return [(floor((i + HALF) * step), 1)]
    if mode == "area":
        cell = range(floor(Fraction(i * side, out)), ceil(Fraction((i + 1) * side, out)))
        return [(pixel, 1 / len(cell)) for pixel in cell]

    if align_corners:
        step = Fraction(side - 1, out - 1) if out > 1 else 0
    c = i * step if align_corners or align_mode == 1 else (i + HALF) * step - HALF
    if antialias:
        weights = [PILLOW[mode]((pixel - c) / max(step, 1)) for pixel in range(side)]
        return [(pixel, w / sum(weights)) for pixel, w in enumerate(weights) if w]
    if mode == "bicubic":
        near = range(floor(c) - 1, floor(c) + 3)
        return [(min(max(p, 0), side - 1), cubic(p - c, Fraction(-3, 4))) for p in near]
    left, t = divmod(max(c, 0), 1)
    return [(left, 1 - t), (min(left + 1, side - 1), t)]


def interpolate(image, size=None, scale_factor=None, mode="nearest", **options):
    """Channels first, with one size or scale for each axis."""
    sides = image.shape[2:]
    scales = scale_factor or [None] * len(sides)
    size = size or [floor(side * scale) for side, scale in zip(sides, scales, strict=True)]
    axes = [
        [sources(i, side, count, scale, mode, **options) for i in range(count)]
        for side, count, scale in zip(sides, size, scales, strict=True)
    ]
    out = np.zeros((*image.shape[:2], *size))
    for place in np.ndindex(*size):
        for corner in product(*(axis[i] for axis, i in zip(axes, place, strict=True))):
            pixel, weights = zip(*corner, strict=True)
            out[..., *place] += prod(map(float, weights)) * image[..., *pixel]
    return out
