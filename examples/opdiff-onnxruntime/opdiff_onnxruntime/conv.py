"""Sliding windows: Conv, Col2Im, and for unfold the gathers that stand in for an Im2Col."""

from collections.abc import Callable

import numpy as np

from .graph import Array, Ints, Node, ints, node, per_axis
from .session import run

AUTO_PAD = {"valid": "VALID", "same": "SAME_UPPER"}


def conv2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    pads = {"auto_pad": AUTO_PAD[padding]} if isinstance(padding, str) else both_ends(padding)
    attributes = pads | steps(stride, dilation) | {"group": groups}
    return run(batched(input, 4, lambda x: node("Conv", x, weight, bias, **attributes)))


def fold(
    input: Array,
    output_size: Ints,
    kernel_size: Ints,
    dilation: Ints = 1,
    padding: Ints = 0,
    stride: Ints = 1,
) -> Array:
    image, block = ints(*per_axis(output_size, 2)), ints(*per_axis(kernel_size, 2))
    attributes = both_ends(padding) | steps(stride, dilation)
    return run(batched(input, 3, lambda x: node("Col2Im", x, image, block, **attributes)))


def unfold(
    input: Array, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Array:
    settings = [per_axis(value, 2) for value in (kernel_size, dilation, padding, stride)]
    rows, columns = (taps(*axis) for axis in zip(input.shape[-2:], *settings, strict=True))
    shape = ints(0, input.shape[-3] * len(rows) * len(columns), rows.shape[1] * columns.shape[1])

    def im2col(x: Node | Array) -> Node:
        padded = node("Pad", x, ints(*per_axis(padding, 2) * 2), None, ints(2, 3))
        windows = node("Gather", node("Gather", padded, rows, axis=2), columns, axis=4)
        return node("Reshape", node("Transpose", windows, perm=[0, 1, 2, 4, 3, 5]), shape)

    return run(batched(input, 4, im2col))


def taps(side: int, kernel: int, dilation: int, padding: int, stride: int) -> Array:
    """The place on a padded side that each tap reads in each window: (taps, windows)."""
    room = side + 2 * padding - dilation * (kernel - 1)
    # No node sees the window, so no node can refuse it.
    if min(kernel, dilation, stride, room) < 1 or padding < 0:
        raise ValueError("kernel_size, dilation, padding and stride describe no window")
    return dilation * np.arange(kernel)[:, None] + np.arange(0, room, stride)


def both_ends(padding: Ints) -> dict[str, object]:
    return {"pads": per_axis(padding, 2) * 2}


def steps(stride: Ints, dilation: Ints) -> dict[str, object]:
    return {"strides": per_axis(stride, 2), "dilations": per_axis(dilation, 2)}


def batched(input: Array, rank: int, operator: Callable[[Node | Array], Node]) -> Node:
    """ONNX needs a batch, so an input without one gets a batch of one."""
    if input.ndim != rank - 1:
        return operator(input)
    return node("Squeeze", operator(node("Unsqueeze", input, ints(0))), ints(0))
