"""Whether a call's data are random enough for the expected-error test, and reordering them."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from ..reference.arguments import Array, is_floating

LEAST = 64
"""The fewest elements in which the test can be sharper than the worst case."""
SAMPLED = 512
LEAST_DENSITY = 1 / 4
COMMONEST = 1 / 8
"""The largest share of the nonzero elements that may have one and the same size."""
LEAST_SPREAD = 1 / 16
WIDEST = 64
"""The most that the largest element may be, as a multiple of the median."""
RANGE = 2.0**40
LONG = 64
"""An axis that is longer than this may have a tail, which kernels treat apart."""


def looks_random(tensors: Iterable[Array]) -> bool:
    """Say whether the first or the largest floating tensor is random. Another may be a mask.

    The rules for sums allow for repeated and for tiny terms too, whichever tensor they come from.
    """
    floating = list(filter(is_floating, tensors))
    if not floating or not (is_random(floating[0]) or is_random(max(floating, key=np.size))):
        return False
    tops = (sizes[sizes < np.inf].max(initial=0) for sizes in map(sampled_sizes, floating))
    return all(top == 0 or 1 / RANGE < top < RANGE for top in tops)


def sampled_sizes(x: Array) -> Array:
    return np.asarray(abs(x.flat[:: x.size // SAMPLED | 1].astype(np.float64)))


def is_random(x: Array) -> bool:
    """Say whether a tensor is dense and finite, and varied but not wide."""
    if x.size < LEAST:
        return False
    sample = sampled_sizes(x)
    sizes = np.sort(sample[sample != 0])
    if sizes.size < LEAST_DENSITY * sample.size or not np.isfinite(sizes[-1]):
        return False
    _, counts = np.unique(sizes, return_counts=True)
    return bool(
        counts.max() <= COMMONEST * sizes.size
        and sizes.std() >= LEAST_SPREAD * sizes.mean()
        and sizes[-1] <= WIDEST * sizes[sizes.size // 2]
    )


def shuffled(x: Array, rng: np.random.Generator) -> Array:
    """Return the elements in a random order. Along an axis on which `x` repeats, it still does.

    The elements at the end of a long axis only swap with each other, since a fault may sit there.
    """
    lines = (np.moveaxis(x, axis, 0) for axis in range(x.ndim))
    own = np.array(x[tuple(slice(1 if (each[:1] == each[1:]).all() else None) for each in lines)])
    cuts = ([slice(-1), slice(-1, None)] if n > LONG else [slice(None)] for n in own.shape)
    for cut in product(*cuts):
        own[cut] = rng.permutation(np.ravel(own[cut])).reshape(np.shape(own[cut]))
    return np.broadcast_to(own, x.shape).copy()
