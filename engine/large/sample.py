"""Which elements of a large output are judged."""

import zlib

import numpy as np

from .split import BLOCK, Args, Counts, Cut, LargeCall

TILES = (64, 16, 128, 32, 8, 256, 4, 512, 1024)
"""The sizes in which kernels commonly work through an axis."""


def indices(length: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Choose both ends of an axis, both sides of the start of each last tile, and random others."""
    starts = [(length - 1) // tile * tile for tile in TILES if tile < length]
    edges = list(dict.fromkeys([length - 1, 0, *starts, *(start - 1 for start in starts)]))
    edges = edges[: min(count, max(2, 3 * count // 4))]
    others = rng.choice(length, count, replace=False)
    return np.sort(np.append(edges, others[~np.isin(others, edges)])[:count])


def generator(call: LargeCall) -> np.random.Generator:
    """Seed the choice with the data, so that it differs between cases and repeats for each."""
    some = (x.flat[:: x.size // 256 + 1].tobytes() for x in call.tensors.values())
    return np.random.default_rng(zlib.crc32(b"".join(some)))


def typical_args(call: LargeCall) -> Args:
    """Return a block that has the call's options, and at least two indices of each label."""
    labels = [n for n in call.lengths if n in call.labels("out") + call.split.summed]
    counts = call.halved({}, labels, BLOCK, 2)
    return call.cut_args(sample(call, counts), adapted=False)


def sample(call: LargeCall, counts: Counts) -> Cut:
    rng = generator(call)
    return {label: indices(call.lengths[label], count, rng) for label, count in counts.items()}
