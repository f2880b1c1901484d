"""Rearranging an image: padding it, and trading channels for pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    DATA_FORMATS,
    Array,
    integer,
    is_channels_last,
    is_inexact,
    number,
    one_of,
    real_or_complex,
    with_axes,
)

PAD_MODES = ("constant", "reflect", "replicate", "circular")


def pad(
    input: ArrayLike,
    pad: Sequence[int],
    mode: str = "constant",
    value: float | None = None,
    *,
    data_format: str | None = None,
) -> Array:
    """`pad` holds (before, after) for the last axis, then for the one before it, and so on.

    A negative amount crops. Paddle's channels-last formats pad just the spatial axes.
    """
    x = real_or_complex("input", input)
    one_of("mode", mode, PAD_MODES)
    fill = read_fill(value, mode, x)
    for axis, (before, after) in read_amounts(x, pad, mode, data_format).items():
        side = x.shape[axis]
        x = np.insert(x, side, fill, axis) if mode == "constant" else x
        x = x.take(sources(side, before, after, mode), axis)
    return x.copy()


def sources(side: int, before: int, after: int, mode: str) -> Array:
    """Return the pixel that each output copies along one axis. `side` stands for the constant."""
    i = np.arange(-before, side + after)
    if mode == "constant":
        return np.where((i >= 0) & (i < side), i, side)
    if mode == "reflect":
        return np.asarray(side - 1 - abs(side - 1 - abs(i)))
    if mode == "replicate":
        return i.clip(0, side - 1)
    # Only what is left after cropping wraps around.
    start = max(-before, 0)
    return start + (i - start) % max(cropped_length(side, before, after), 1)


def cropped_length(side: int, before: int, after: int) -> int:
    return side + min(before, 0) + min(after, 0)


def read_fill(value: Any, mode: str, x: Array) -> Any:
    fill = 0 if value is None else number("value", value)
    if fill != 0 and mode != "constant":
        raise ValueError(f"value is for the mode 'constant', and not for {mode!r}")
    if is_inexact(x) or x.dtype == bool:
        return fill
    if not np.iinfo(x.dtype).min <= fill <= np.iinfo(x.dtype).max:
        raise ValueError(f"value {value} does not fit {x.dtype}")
    return int(fill)


def read_amounts(
    x: Array, pad: Any, mode: str, data_format: str | None
) -> dict[int, tuple[int, int]]:
    """Return (before, after) for each axis that `pad` names."""
    if np.ndim(pad) != 1 or len(pad) % 2 or len(pad) > 2 * x.ndim:
        raise ValueError(f"pad must hold at most {x.ndim} pairs, one after another, not {pad!r}")
    amounts, count = [integer("pad", amount) for amount in pad], len(pad) // 2
    if mode != "constant" and not (count in DATA_FORMATS and x.ndim - count in (1, 2)):
        raise ValueError(f"with mode {mode!r}, pad must cover the spatial axes of {x.shape}")
    if data_format is not None and not (count in DATA_FORMATS and x.ndim == count + 2):
        raise ValueError("data_format needs a batch of images, and a pad for each spatial axis")
    last = x.ndim - 1 - (data_format is not None and is_channels_last(data_format, count))
    pairs = {last - i: (amounts[2 * i], amounts[2 * i + 1]) for i in range(count)}
    for axis, pair in pairs.items():
        side, left = x.shape[axis], cropped_length(x.shape[axis], *pair)
        if side == 0 and mode != "constant":
            raise ValueError(f"with mode {mode!r}, input must have no empty side: {x.shape}")
        if left < 0:
            raise ValueError(f"pad {pair} crops more than a side of {side}")
        if max(pair) > {"reflect": side - 1, "circular": left}.get(mode, np.inf):
            raise ValueError(f"pad {pair} is too wide for mode {mode!r} on a side of {side}")
    return pairs


def pixel_shuffle(input: ArrayLike, upscale_factor: int, *, data_format: str = "NCHW") -> Array:
    """(*, C·r², H, W) to (*, C, H·r, W·r): r² neighbouring channels fill one r×r block."""
    x, r = channels_first(input, data_format), integer("upscale_factor", upscale_factor, least=1)
    *batch, channels, height, width = x.shape
    if channels % r**2:
        raise ValueError(f"the square of upscale_factor={r} must divide the {channels} channels")
    blocks = x.reshape(*batch, channels // r**2, r, r, height, width)
    out = np.einsum("...ijhw->...hiwj", blocks)
    return in_format(out.reshape(*batch, channels // r**2, height * r, width * r), data_format)


def pixel_unshuffle(input: ArrayLike, downscale_factor: int, *, data_format: str = "NCHW") -> Array:
    """Undo pixel_shuffle: each r×r block becomes r² neighbouring channels."""
    x = channels_first(input, data_format)
    r = integer("downscale_factor", downscale_factor, least=1)
    *batch, channels, height, width = x.shape
    if height % r or width % r:
        raise ValueError(f"downscale_factor={r} must divide the sides {(height, width)}")
    blocks = x.reshape(*batch, channels, height // r, r, width // r, r)
    out = np.einsum("...hiwj->...ijhw", blocks)
    return in_format(out.reshape(*batch, channels * r**2, height // r, width // r), data_format)


def channel_shuffle(input: ArrayLike, groups: int, *, data_format: str = "NCHW") -> Array:
    """Reorder (N, C, *): the first channel of each group, then the second of each, and so on."""
    x, groups = with_axes("input", input, 3), integer("groups", groups, least=1)
    axis = -1 if is_channels_last(data_format, 2) else 1
    if x.shape[axis] % groups:
        raise ValueError(f"groups={groups} must divide the {x.shape[axis]} channels")
    return x.take(np.arange(x.shape[axis]).reshape(groups, -1).T.ravel(), axis)


def channels_first(input: ArrayLike, data_format: str) -> Array:
    x = with_axes("input", input, 3)
    return np.moveaxis(x, -1, -3) if is_channels_last(data_format, 2) else x


def in_format(x: Array, data_format: str) -> Array:
    return (np.moveaxis(x, -3, -1) if is_channels_last(data_format, 2) else x).copy()
