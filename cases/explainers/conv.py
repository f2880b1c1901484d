"""Explaining conv2d, unfold and fold."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

import numpy as np

from ...engine.explainer import Args, Explainer, Index, Mixup, Move, number, numbers, place, table
from ...engine.results import Trace
from ...reference.conv import Windows, read_conv2d, read_fold, read_unfold


def covered(windows: Windows, at: Sequence[int]) -> list[range]:
    """The rows and the columns of one window. Those outside the image are padding."""
    axes = zip(at, windows.stride, windows.padding, windows.spans, windows.dilation, strict=True)
    return [
        range(i * stride - pad[0], i * stride - pad[0] + span, dilation)
        for i, stride, pad, span, dilation in axes
    ]


def is_inside(windows: Windows, pixel: Sequence[int]) -> bool:
    return all(0 <= i < side for i, side in zip(pixel, windows.sides, strict=True))


def trace_conv2d(args: Args, index: Index) -> Trace:
    call = read_conv2d(**args)
    batch, *rest = index if call.batched else (0, *index)
    filter, *at = [rest[2], *rest[:2]] if call.channels_last else rest
    depth = call.kernel.shape[1]
    first = filter // (len(call.kernel) // call.groups) * depth
    channels, (rows, columns) = range(first, first + depth), covered(call.windows, at)
    weights, terms = call.kernel[filter].ravel(), []
    for weight, (channel, *pixel) in zip(weights, product(channels, rows, columns), strict=True):
        given = (*pixel, channel) if call.channels_last else (channel, *pixel)
        if is_inside(call.windows, pixel):
            name = place("input", (batch,) * call.batched + given)
            terms.append((name, weight, call.image[batch, channel, *pixel]))
        else:
            terms.append(("padding", weight, 0.0))
    bias = "" if call.bias is None else f", plus bias[{filter}] = {number(call.bias[filter])}"
    steps = (
        f"{place('out', index)} has the window of rows {numbers(rows)} and columns "
        f"{numbers(columns)}, in channels {numbers(channels)}",
        f"its im2col row is {numbers(value for _, _, value in terms)}",
        f"times weight[{filter}] flattened, {numbers(weights)}{bias}",
    )
    return Trace(steps, table(("tap", "weight", "value"), terms))


def window_mixups(args: Args, windows: Windows) -> Iterator[Mixup]:
    if max(windows.dilation) > 1:
        yield Mixup("dilation is ignored", {"dilation": 1})
    if max(windows.stride) > 1:
        yield Mixup("stride is ignored", {"stride": 1})
    for name in ("stride", "padding", "dilation", "kernel_size"):
        if np.shape(pair := args.get(name, ())) == (2,) and pair[0] != pair[1]:
            yield Mixup(f"height and width are swapped in {name}", {name: pair[::-1]})
            yield Mixup(f"the height's {name} is used for the width too", {name: pair[0]})


def stored_as(shape: Sequence[int], order: Sequence[int]) -> Move:
    """Reads an array as if its axes, of these lengths, lay in memory in another order."""
    lengths = [shape[axis] for axis in order]
    return lambda x: x.reshape(lengths).transpose(np.argsort(order)).reshape(x.shape)


def written_as(shape: Sequence[int], order: Sequence[int]) -> Move:
    """The inverse of `stored_as`."""
    return lambda x: x.reshape(shape).transpose(order).reshape(x.shape)


def conv2d_mixups(args: Args) -> Iterator[Mixup]:
    call = read_conv2d(**args)
    shape, groups = call.kernel.shape, call.groups
    matrices = (groups, shape[0] // groups, prod(shape[1:]))
    misreadings: dict[str, Move] = {
        "the kernel is wrongly reshaped: weight.reshape(-1, out_channels) in place of "
        "weight.reshape(out_channels, -1).T": stored_as(matrices, (0, 2, 1)),
        "the kernel is flipped, as in a true convolution": lambda w: w[..., ::-1, ::-1],
        "the kernel's height and width are swapped": stored_as(shape, (0, 1, 3, 2)),
        "the window is flattened as (kH, kW, C), and the kernel as (C, kH, kW)": stored_as(
            shape, (0, 2, 3, 1)
        ),
        "the kernel is flattened as (kH, kW, C), and the window as (C, kH, kW)": written_as(
            shape, (0, 2, 3, 1)
        ),
        "the kernel's input and output channels are swapped": stored_as(shape, (1, 0, 2, 3)),
        "the kernel's rows are flipped": lambda w: w[..., ::-1, :],
        "the kernel's columns are flipped": lambda w: w[..., ::-1],
    }
    yield from (Mixup(says, moves={"weight": move}) for says, move in misreadings.items())
    if call.bias is not None:
        yield Mixup("the bias is left out", {"bias": None})
    yield from window_mixups(args, call.windows)
    (top, bottom), (left, right) = call.windows.padding
    if (top, left) != (bottom, right):
        says = "the padding before and after the image is swapped"
        yield Mixup(says, {"padding": (bottom, top, right, left)})
    if not call.channels_last:
        out = (len(call.image), shape[0], prod(call.windows.counts))
        says = "the product's rows, one for each window, are reshaped without being transposed"
        yield Mixup(says, moves={"out": written_as(out, (0, 2, 1))})


def trace_unfold(args: Args, index: Index) -> Trace:
    x, windows = read_unfold(**args)
    *batch, row, column = index
    channel, *tap = map(int, np.unravel_index(row, (x.shape[-3], *windows.kernel)))
    rows, columns = covered(windows, [int(i) for i in np.unravel_index(column, windows.counts)])
    pixel = rows[tap[0]], columns[tap[1]]
    source = (*batch, channel, *pixel)
    steps = (
        f"column {column} is the window of rows {numbers(rows)} and columns {numbers(columns)}",
        f"row {row} is its tap {numbers(tap)} in channel {channel}",
        f"so {place('out', index)} copies {place('input', source)} = {number(x[source])}"
        if is_inside(windows, pixel)
        else f"that is padding, so {place('out', index)} is 0",
    )
    return Trace(steps)


def trace_fold(args: Args, index: Index) -> Trace:
    columns, windows = read_fold(**args)
    *batch, channel, y, x = index
    taps = windows.taps()
    hits = np.flatnonzero((taps.index == np.ravel_multi_index((y, x), windows.sides)) * taps.weight)
    rows = []
    for tap, column in zip(*np.divmod(hits, prod(windows.counts)), strict=True):
        source = (*batch, channel * prod(windows.kernel) + tap, column)
        window = numbers(np.unravel_index(column, windows.counts))
        in_kernel = numbers(np.unravel_index(tap, windows.kernel))
        rows.append((place("input", source), window, in_kernel, columns[source]))
    step = f"{place('out', index)} adds up the taps that fall on it: {len(rows) or 'none'}"
    return Trace((step,), table(("source", "window", "tap", "value"), rows))


ROW_ORDERS = {
    "the rows are ordered as (kH, kW, C), and not as (C, kH, kW)": (0, 2, 3, 1, 4, 5),
    "the taps of a window run column by column": (0, 1, 3, 2, 4, 5),
    "the windows run column by column": (0, 1, 2, 3, 5, 4),
}


def unfold_mixups(args: Args) -> Iterator[Mixup]:
    x, windows = read_unfold(**args)
    shape = (prod(x.shape[:-3]), x.shape[-3], *windows.kernel, *windows.counts)
    for says, order in ROW_ORDERS.items():
        yield Mixup(says, moves={"out": written_as(shape, order)})
    yield from window_mixups(args, windows)


def fold_mixups(args: Args) -> Iterator[Mixup]:
    columns, windows = read_fold(**args)
    channels = columns.shape[-2] // prod(windows.kernel)
    shape = (prod(columns.shape[:-2]), channels, *windows.kernel, *windows.counts)
    for says, order in ROW_ORDERS.items():
        yield Mixup(says, moves={"input": stored_as(shape, order)})
    yield from window_mixups(args, windows)


PHRASES = {
    "batched": "a batch axis",
    "bias": "a bias",
    "kernel": "a {} kernel",
    "kernel=3x3|oblong|square": "a kernel larger than 1x1",
    "stride": "{} strides",
    "stride=one": "stride=1",
    "stride=equal|unequal": "a stride above 1",
    "dilation": "{} dilations",
    "dilation=one": "dilation=1",
    "dilation=equal|unequal": "a dilation above 1",
    "padding": "{} padding",
    "padding=none": "no padding",
    "padding=same": 'padding="same"',
    "groups": "{} groups",
    "groups=one": "groups=1",
    "groups=depthwise|several": "groups above 1",
    "dilated_kernel": "a dilated kernel",
    "window_all_padding": "padding at least as wide as the window",
    "image_never_read": "windows that all miss the image",
    "uneven_padding": "unequal padding on opposite sides",
    "input_side_1": "an image side of 1",
    "output_side_1": "a single window along an axis",
    "several_filters": "several output channels in a group",
}
CONV2D = Explainer(trace_conv2d, conv2d_mixups, phrases=PHRASES)
UNFOLD = Explainer(trace_unfold, unfold_mixups, phrases=PHRASES)
FOLD = Explainer(trace_fold, fold_mixups, phrases=PHRASES)
