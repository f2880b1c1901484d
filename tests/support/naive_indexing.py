"""gather and the scatters, one element at a time, sharing no code with the reference."""

from collections import defaultdict
from math import prod

import numpy as np


def mean(values):
    return sum(values) // len(values) if isinstance(values[0], int) else sum(values) / len(values)


REDUCTIONS = {"sum": sum, "prod": prod, "mean": mean, "amax": max, "amin": min}


def moves(dim, index):
    """Each place in `index`, with the place in the input that it names."""
    for place in np.ndindex(index.shape):
        named = list(place)
        named[dim] = index.item(place)
        yield place, tuple(named)


def gather(x, dim, index):
    out = np.zeros(index.shape, x.dtype)
    for place, named in moves(dim, index):
        out[place] = x[named]
    return out


def scatter(x, dim, index, src):
    out = x.copy()
    for place, named in moves(dim, index):
        out[named] = src[place]
    return out


def scatter_reduce(x, dim, index, src, reduce, include_self=True):
    """Reduces Python numbers, so that integers are exact at any size."""
    arrivals = defaultdict(list)
    for place, named in moves(dim, index):
        arrivals[named].append(src.item(place))
    out = x.copy()
    for named, values in arrivals.items():
        out[named] = REDUCTIONS[reduce]([x.item(named), *values] if include_self else values)
    return out
