"""conv2d, unfold and fold, one element at a time, sharing no code with the reference.

Stride and dilation are (height, width). Padding goes by name, since its order varies by operator.
"""

from itertools import product

import numpy as np


def window_starts(side, taps, stride, dilation, before, after):
    """Slide the kernel along one axis for as long as its last tap is in the padded image."""
    starts, start = [], -before
    while start + (taps - 1) * dilation < side + after:
        starts.append(start)
        start += stride
    return starts


def slide(sides, kernel, stride=(1, 1), dilation=(1, 1), top=0, bottom=0, left=0, right=0):
    """The number of windows along each axis, and each (window, tap, pixel) inside the image."""
    ys = window_starts(sides[0], kernel[0], stride[0], dilation[0], top, bottom)
    xs = window_starts(sides[1], kernel[1], stride[1], dilation[1], left, right)
    reads = []
    for i, j, u, v in np.ndindex(len(ys), len(xs), *kernel):
        y, x = ys[i] + u * dilation[0], xs[j] + v * dilation[1]
        if 0 <= y < sides[0] and 0 <= x < sides[1]:
            reads.append(((i, j), (u, v), (y, x)))
    return (len(ys), len(xs)), reads


def conv2d(image, weight, bias=None, groups=1, **geometry):
    counts, reads = slide(image.shape[2:], weight.shape[2:], **geometry)
    filters, depth = weight.shape[:2]
    out = np.zeros((len(image), filters, *counts))
    for o in range(filters):
        group = o // (filters // groups)
        for c, (window, tap, pixel) in product(range(depth), reads):
            out[:, o, *window] += weight[o, c, *tap] * image[:, group * depth + c, *pixel]
        if bias is not None:
            out[:, o] += bias[o]
    return out


def unfold(image, kernel, **geometry):
    (down, across), reads = slide(image.shape[2:], kernel, **geometry)
    out = np.zeros((len(image), image.shape[1] * kernel[0] * kernel[1], down * across))
    for c, ((i, j), (u, v), pixel) in product(range(image.shape[1]), reads):
        out[:, (c * kernel[0] + u) * kernel[1] + v, i * across + j] = image[:, c, *pixel]
    return out


def fold(columns, sides, kernel, **geometry):
    (_, across), reads = slide(sides, kernel, **geometry)
    out = np.zeros((len(columns), columns.shape[1] // (kernel[0] * kernel[1]), *sides))
    for c, ((i, j), (u, v), pixel) in product(range(out.shape[1]), reads):
        out[:, c, *pixel] += columns[:, (c * kernel[0] + u) * kernel[1] + v, i * across + j]
    return out
