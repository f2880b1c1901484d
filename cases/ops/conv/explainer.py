"""How sliding windows and convolutions arrive at one output, and the usual mistakes of kernels."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from math import prod

import numpy as np

from ....engine.explainer import (
    Args,
    Explainer,
    Index,
    Mistake,
    Move,
    number,
    numbers,
    place,
    table,
)
from ....engine.results import Trace
from ....reference.conv import Convolution, read_call
from ....reference.windows import Windows
from ...common.misreadings import stored_as, transposed, written_as

LINES = {1: ("positions",), 2: ("rows", "columns"), 3: ("slices", "rows", "columns")}
TAPS = {1: "kL", 2: "kH, kW", 3: "kD, kH, kW"}


def pixels_of(windows: Windows, window: Sequence[int]) -> list[list[int]]:
    """Return the pixels of one window along each axis. Those outside the image are padding."""
    return [windows.pixels(axis)[i].tolist() for axis, i in enumerate(window)]


def is_inside(windows: Windows, pixel: Sequence[int]) -> bool:
    return all(0 <= i < side for i, side in zip(pixel, windows.sides, strict=True))


def taps_reaching(windows: Windows, pixel: Sequence[int]) -> Iterator[tuple[Index, Index]]:
    """Yield each tap of the kernel that reaches the pixel, with the window in which it does."""
    taps = windows.taps()
    hits = np.flatnonzero((taps.index == np.ravel_multi_index(pixel, windows.sides)) * taps.weight)
    for hit in hits:
        both = tuple(map(int, np.unravel_index(hit, windows.kernel + windows.counts)))
        yield both[: len(pixel)], both[len(pixel) :]


def window_mistakes(args: Args, windows: Windows) -> Iterator[Mistake]:
    if max(windows.dilation) > 1:
        yield Mistake("dilation is ignored", {"dilation": 1})
    if max(windows.stride) > 1:
        yield Mistake("stride is ignored", {"stride": 1})
    rank = len(windows.sides)
    first = "depth" if rank == 3 else "height"
    for name in ("stride", "padding", "dilation", "kernel_size", "output_padding"):
        if np.shape(given := args.get(name, ())) == (rank,) and given[0] != given[-1]:
            yield Mistake(f"{first} and width are swapped in {name}", {name: given[::-1]})
            yield Mistake(f"the {first}'s {name} is used for the width too", {name: given[0]})


def locate(call: Convolution, index: Index) -> tuple[int, int, list[int]]:
    """Return the batch, the channel and the pixel of an output."""
    batch, *rest = index if call.batched else (0, *index)
    return batch, rest.pop(-1 if call.channels_last else 0), rest


def input_name(call: Convolution, batch: int, channel: int, pixel: Sequence[int]) -> str:
    given = (*pixel, channel) if call.channels_last else (channel, *pixel)
    return place("input", (batch,) * call.batched + given)


def plus_bias(call: Convolution, channel: int) -> str:
    return "" if call.bias is None else f", plus bias[{channel}] = {number(call.bias[channel])}"


def trace_conv(args: Args, index: Index) -> Trace:
    call = read_call(args)
    batch, filter, at = locate(call, index)
    depth = call.kernel.shape[1]
    first = filter // (len(call.kernel) // call.groups) * depth
    channels, lines = range(first, first + depth), pixels_of(call.windows, at)
    weights, terms = call.kernel[filter].ravel(), []
    for weight, (channel, *pixel) in zip(weights, product(channels, *lines), strict=True):
        if is_inside(call.windows, pixel):
            name = input_name(call, batch, channel, pixel)
            terms.append((name, weight, call.image[batch, channel, *pixel]))
        else:
            terms.append(("padding", weight, 0.0))
    window = " and ".join(f"{n} {numbers(x)}" for n, x in zip(LINES[len(at)], lines, strict=True))
    steps = (
        f"{place('out', index)} has the window of {window}, in channels {numbers(channels)}",
        f"its im2col row is {numbers(value for _, _, value in terms)}",
        f"times weight[{filter}] flattened, {numbers(weights)}{plus_bias(call, filter)}",
    )
    return Trace(steps, table(("tap", "weight", "value"), terms))


def trace_transposed(args: Args, index: Index) -> Trace:
    call = read_call(args)
    batch, output, at = locate(call, index)
    group, within = divmod(output, call.kernel.shape[1])
    depth, windows = len(call.kernel) // call.groups, call.windows
    channels, hits = range(group * depth, (group + 1) * depth), list(taps_reaching(windows, at))
    terms = (
        (
            input_name(call, batch, c, pixel),
            call.kernel[c, within, *tap],
            call.image[batch, c, *pixel],
        )
        for c, (tap, pixel) in product(channels, hits)
    )
    steps = (
        "input pixel i reaches output i · stride + tap · dilation − padding",
        f"{place('out', index)} adds up the taps that fall on it, {len(hits) or 'none'} in each "
        f"of the channels {numbers(channels)}{plus_bias(call, output)}",
    )
    return Trace(steps, table(("source", "weight", "value"), terms))


def kernel_misreadings(call: Convolution) -> dict[str, Move | None]:
    """Return the ways to misread the kernel. Those that need two axes are None in 1-D."""
    shape, groups = call.kernel.shape, call.groups
    matrices, sides = (groups, shape[0] // groups, prod(shape[1:])), tuple(range(2, len(shape)))
    taps, planar, channels_last = TAPS[len(sides)], len(sides) > 1, (shape, (0, *sides, 1))
    return {
        "the kernel is wrongly reshaped: weight.reshape(-1, out_channels) in place of "
        "weight.reshape(out_channels, -1).T": transposed(matrices),
        "the kernel is flipped, as in a true convolution": partial(np.flip, axis=sides),
        "the kernel's height and width are swapped": transposed(shape) if planar else None,
        f"the window is flattened as ({taps}, C), and the kernel as (C, {taps})": stored_as(
            *channels_last
        ),
        f"the kernel is flattened as ({taps}, C), and the window as (C, {taps})": written_as(
            *channels_last
        ),
        "the kernel's input and output channels are swapped": stored_as(shape, (1, 0, *sides)),
        "the kernel's rows are flipped": partial(np.flip, axis=-2) if planar else None,
        "the kernel's columns are flipped": partial(np.flip, axis=-1) if planar else None,
    }


def conv_mistakes(args: Args) -> Iterator[Mistake]:
    call = read_call(args)
    for says, move in kernel_misreadings(call).items():
        if move is not None:
            yield Mistake(says, moves={"weight": move})
    if call.bias is not None:
        yield Mistake("the bias is left out", {"bias": None})
    yield from window_mistakes(args, call.windows)
    if call.transposed:
        if np.any(args["output_padding"]):
            yield Mistake("output_padding is ignored", {"output_padding": 0})
        return
    if any(before != after for before, after in call.windows.padding):
        swapped = tuple(n for pad in call.windows.padding for n in pad[::-1])
        yield Mistake("the padding before and after the image is swapped", {"padding": swapped})
    if not call.channels_last:
        out = (len(call.image), len(call.kernel), prod(call.windows.counts))
        says = "the product's rows, one for each window, are reshaped without being transposed"
        yield Mistake(says, moves={"out": written_as(out, (0, 2, 1))})


PHRASES = {
    "batched": "a batch axis",
    "bias": "a bias",
    "kernel": "a {} kernel",
    "kernel=3x3|oblong|square": "a kernel larger than 1x1",
    "kernel=other": "a kernel that is neither pointwise nor 3-wide",
    "kernel=3-wide|other": "a kernel of several taps",
    "stride": "{} strides",
    "stride=more": "a stride above 1",
    "dilation=more": "a dilation above 1",
    "output_padding": "output_padding {}",
    "output_padding=none": "no output_padding",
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
    "even_row": "an even number of windows in a row",
    "even_depth": "filters of an even number of channels",
    "kernel_deeper_than_one_slice": "a depth of one under a deeper kernel",
    "padded_depth": "padding along the depth",
    "stride_past_row": "a padded row that is shorter than the stride",
    "filters": "an {} number of filters in a group",
    "several_filters": "several output channels in a group",
}
CONVOLUTION = Explainer(trace_conv, conv_mistakes, phrases=PHRASES)
TRANSPOSED = Explainer(
    trace_transposed, conv_mistakes, phrases=PHRASES | {"output_side_1": "an output side of 1"}
)
