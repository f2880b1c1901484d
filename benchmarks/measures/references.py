"""The reference's speed on calls of a real model's size."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from opdiff import reference

from .figures import Figure, on_one_thread, quickest

Call = tuple[str, tuple[Any, ...], dict[str, Any]]
IMAGE = (1, 64, 256, 256)


def resnet_50() -> Iterator[tuple[int, int, int, int, int]]:
    """Each convolution's channels, side, filters, kernel side and stride, on a 224-pixel image."""
    yield 3, 224, 64, 7, 2
    channels, side = 64, 56
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            if block == 0:
                yield channels, side, 4 * width, 1, stride
            yield channels, side, width, 1, 1
            yield width, side, width, 3, stride
            channels, side = 4 * width, side // stride
            yield width, side, channels, 1, 1


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape)


def convolution(channels: int, side: int, filters: int, taps: int, stride: int) -> Call:
    tensors = normal(1, channels, side, side), normal(filters, channels, taps, taps)
    return "conv2d", tensors, {"stride": stride, "padding": taps // 2}


def sampling(mode: str, shape: tuple[int, ...] = IMAGE) -> Call:
    """At the points of a slight turn, as a spatial transformer has them."""
    grid = reference.affine_grid([[[1, 0.1, 0], [-0.1, 1, 0]]], shape).copy()
    return "grid_sample", (normal(*shape), grid), {"mode": mode, "align_corners": False}


def resizing(mode: str, scale: float, shape: tuple[int, ...] = IMAGE) -> Call:
    return "interpolate", (normal(*shape),), {"mode": mode, "scale_factor": scale}


def both_times(call: Call) -> list[float]:
    import torch

    op, arrays, options = call
    ours = partial(getattr(reference, op), *arrays, **options)
    theirs = partial(getattr(torch.nn.functional, op), *map(torch.from_numpy, arrays), **options)
    np.testing.assert_allclose(ours(), theirs().numpy(), atol=1e-9)
    return quickest(ours, theirs)


def ratio(what: str, ours: float, theirs: float, most: float) -> Figure:
    return Figure(what, ours / theirs, "×", f"{ours * 1e3:.1f} ms; {theirs * 1e3:.1f}", most=most)


def against_torch() -> Iterator[Figure]:
    """The reference's time against torch's, in float64 on one thread"""
    with on_one_thread():
        times = {layer: both_times(convolution(*layer)) for layer in dict.fromkeys(resnet_50())}
        whole = np.sum([times[layer] for layer in resnet_50()], axis=0)
        yield ratio("conv2d, all layers of ResNet-50", *whole, most=1.5)
        worst = max(times, key=lambda layer: times[layer][0] / times[layer][1])
        yield ratio(f"conv2d, its worst layer {worst}", *times[worst], most=1.5)
        for mode in ("nearest", "bilinear", "bicubic"):
            yield ratio(f"grid_sample, {mode}", *both_times(sampling(mode)), most=5)
        for mode in ("nearest", "bilinear", "bicubic"):
            for scale in (0.5, 2):
                times_of_call = both_times(resizing(mode, scale))
                yield ratio(f"interpolate, {mode} by {scale}", *times_of_call, most=5)
