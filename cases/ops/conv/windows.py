"""Sliding windows of any rank: their sample inputs, features and error inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw, Sizes
from ....engine.options import Row
from ....engine.spec import Args, ErrorInput
from ....reference.windows import Padding, Windows
from ...common.spatial import SIDES, form_of, int_or_sequence

STEPS = ("one", "equal", "unequal")
KERNELS = ("1x1", "square", "oblong")
PADDINGS = ("none", "equal", "unequal", "four-sided")
WINDOW_OPTIONS: dict[str, tuple[Any, ...]] = {
    "batched": (True, False),
    "kernel": (*KERNELS, "3x3"),
    "stride": STEPS,
    "dilation": STEPS,
}

LEAST = ("one", "none", "pointwise", "1x1", "valid", "same")
"""These values of an option give every axis the least number that it may have."""
LARGER = ("more", "some", "other")
"""These values of an option leave it to chance whether all axes get the same number."""
PER_SIDE = ("four-sided", "pairs", "per-side")


@dataclass(frozen=True)
class Limits:
    """The largest values that a call may have. Each call chooses one from each tuple."""

    kernel: tuple[int, ...] = (3, 3, 4, 5, 7)
    long_kernel: tuple[int, ...] = (3, 3, 5, 7, 11, 18)
    stride: tuple[int, ...] = (2, 3, 3, 5, 9)
    dilation: tuple[int, ...] = (2, 3, 3, 8)
    padding: tuple[int, ...] = (2, 3, 3, 9)
    side: int = 7


LIMITS = {
    1: Limits(long_kernel=(3, 5, 7, 11, 18, 40), side=12),
    2: Limits(),
    3: Limits((2, 3, 3, 4), (3, 3, 5), (2, 2, 3, 4), (2, 2, 3), (1, 2, 3), side=3),
}


def draw_per_axis(d: Draw, rank: int, form: str, least: int, most: int) -> tuple[int, ...]:
    """Draw a number for each axis. As `form` asks, all are `least`, all are equal, or not."""
    if form in LEAST:
        return (least,) * rank
    larger = d.integer(least + 1, most)
    if rank == 1 or form in ("equal", "square") or (form in LARGER and not d.one_in(2)):
        return (larger,) * rank
    smaller = d.integer(least, larger - 1)
    values = [larger, smaller] if d.one_in(2) else [smaller, larger]
    if rank == 3:
        values.insert(d.integer(0, 2), d.integer(least, most))
    return tuple(values)


def draw_padding(d: Draw, rank: int) -> Padding:
    if d["padding"] not in PER_SIDE:
        pads = draw_per_axis(d, rank, d["padding"], 0, d.choice(LIMITS[rank].padding))
        return tuple((pad, pad) for pad in pads)
    before, after = draw_per_axis(d, 2, "unequal", 0, 3)
    pairs = [(before, after), *((d.integer(0, 3), d.integer(0, 3)) for _ in range(rank - 1))]
    turn = d.integer(0, rank - 1)
    return tuple(pairs[turn:] + pairs[:turn])


def draw_geometry(d: Draw, rank: int) -> Windows:
    """Draw the kernel, stride, padding and dilation. The image's sides are left empty."""
    limits, threes = LIMITS[rank], (3,) * rank
    most = d.choice(limits.kernel if d["sizes"] == "small" else limits.long_kernel)
    if d["kernel"] in ("3x3", "3-wide"):
        kernel = threes
    elif (kernel := draw_per_axis(d, rank, d["kernel"], 1, most)) == threes:
        kernel = (2,) * rank
    stride = draw_per_axis(d, rank, d["stride"], 1, d.choice(limits.stride))
    most = d.choice(limits.dilation) if max(kernel) < 6 else 2
    dilation = draw_per_axis(d, rank, d["dilation"], 1, most)
    return Windows((), kernel, stride, draw_padding(d, rank), dilation)


def fit_to_input(geometry: Windows, room: tuple[int, ...]) -> Windows:
    """Return the windows over an image in which the kernel has `room` positions on each axis."""
    axes = zip(room, geometry.spans, geometry.padding, strict=True)
    return geometry.over(tuple(max(span - sum(pad), 1) + n - 1 for n, span, pad in axes))


def draw_windows(
    d: Draw,
    geometry: Windows,
    channels: Mapping[str, int],
    cost: Callable[[Sizes, float], float],
    fit: Callable[[Windows, tuple[int, ...]], Windows] = fit_to_input,
) -> tuple[Windows, Sizes]:
    """Draw an image that the windows fit, and its other sizes. `cost` is that of one pixel."""
    rank = len(geometry.kernel)
    sides = SIDES[-rank:]

    def windows(n: Sizes) -> Windows:
        room = tuple(n[side] for side in sides)
        return geometry.over(room) if d["padding"] == "same" else fit(geometry, room)

    def total(n: Sizes) -> float:
        overlap = prod(geometry.kernel) / prod(geometry.stride)
        return float(n["batch"] * prod(windows(n).padded) * cost(n, overlap))

    small = {"batch": 3 if d["batched"] else 1, **dict.fromkeys(sides, LIMITS[rank].side)}
    small |= channels
    limits = {name: 1 for name, high in small.items() if high == 1}
    n = d.sizes(
        small,
        total,
        limits,
        emptiable=["batch"] if d["batched"] else [],
        blocks=[sides, list(channels)[-2:]],
    )
    return windows(n), n


def window_arguments(d: Draw, windows: Windows) -> Args:
    return {
        "stride": int_or_sequence(d, windows.stride, 1),
        "dilation": int_or_sequence(d, windows.dilation, 1),
        "padding": int_or_sequence(d, tuple(before for before, _ in windows.padding), 0),
    }


def reads_image(windows: Windows, axis: int) -> bool:
    if windows.padding[axis][0] == 0:
        return True
    pixels = windows.pixels(axis)
    return bool(((pixels >= 0) & (pixels < windows.sides[axis])).any())


def window_features(windows: Windows, padding: Any, batched: bool) -> dict[str, Any]:
    rank = len(windows.sides)
    if isinstance(padding, str):
        padded = padding.lower()
    elif np.size(padding) >= 2 * rank:
        padded = "four-sided" if np.ndim(padding) == 1 else "pairs"
    else:
        padded = form_of(tuple(before for before, _ in windows.padding), 0, PADDINGS)
    axes = list(zip(windows.kernel, windows.dilation, windows.spans, windows.padding, strict=True))
    return {
        "batched": batched,
        "kernel": "3x3" if set(windows.kernel) == {3} else form_of(windows.kernel, 1, KERNELS),
        "stride": form_of(windows.stride, 1, STEPS),
        "dilation": form_of(windows.dilation, 1, STEPS),
        "padding": padded,
        "dilated_kernel": any(k > 1 and step > 1 for k, step, _, _ in axes),
        "window_all_padding": any(max(pad) >= span for _, _, span, pad in axes),
        "image_never_read": not all(reads_image(windows, axis) for axis in range(rank)),
        "uneven_padding": any(before != after for before, after in windows.padding),
        "input_side_1": 1 in windows.sides,
        "output_side_1": 1 in windows.counts,
    }


def one_too_tall(windows: Windows) -> tuple[int, ...]:
    """Return the smallest kernel that is too tall for the padded image."""
    return (windows.padded[0] - 1) // windows.dilation[0] + 2, *windows.kernel[1:]


def window_errors(rank: int, batched_rank: int) -> dict[str, ErrorInput]:
    ones, surplus = (1,) * (rank - 1), ("two", "three", "four")[rank - 1]
    return {
        "stride of 0": lambda a: {"stride": (*ones, 0)},
        "stride of -1": lambda a: {"stride": -1},
        "dilation of 0": lambda a: {"dilation": (0, *ones)},
        "padding of -1": lambda a: {"padding": (0,) * (rank - 1) + (-1,)},
        f"stride of {surplus} values": lambda a: {"stride": (1,) * (rank + 1)},
        "input rank one more": lambda a: (
            {"input": a["input"][None]} if a["input"].ndim == batched_rank else None
        ),
    }


def is_paddle_padding(row: Row) -> bool:
    strided_same = row["padding"] == "same" and row["stride"] != "one"
    transposed_valid = row["padding"] == "valid" and "output_padding" in row
    return strided_same or transposed_valid or row["padding"] in PER_SIDE


def column_elements(windows: Windows, planes: int) -> int:
    """Count the elements of the im2col matrix and the padded image, for a memory estimate."""
    return planes * (prod(windows.kernel) * prod(windows.counts) + prod(windows.padded))
