"""Drawing and describing the images and windows of pooling and unpooling."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

from ....engine.draw import Draw, Sizes
from ....engine.options import Options, Row
from ....engine.spec import Args
from ....reference.pool_windows import SlidingAxis, read_steps
from ...common.spatial import form_of, int_or_sequence

Lengths = tuple[int, ...]

KERNELS = ("equal", "one", "unequal")
STRIDES = ("default", "one", "equal", "unequal")
PADDINGS = ("none", "equal", "unequal")


def forms(rank: int, values: tuple[str, ...]) -> tuple[str, ...]:
    """Drop the last value if there is one axis. That value needs axes that differ."""
    return values if rank > 1 else values[:-1]


def window_options(rank: int, **more: tuple[Any, ...]) -> Options:
    def valid(row: Row) -> bool:
        widened = row.get("padding", "none") != "none" or row.get("dilation", "one") != "one"
        indexed = row.get("return_indices") and row.get("data_format", "").endswith("C")
        return not (indexed or (widened and row["kernel"] == "one"))

    return Options({"kernel": forms(rank, KERNELS), "stride": forms(rank, STRIDES), **more}, valid)


def draw_lengths(d: Draw, form: str, least: int, most: Sequence[int]) -> Lengths:
    """Draw a length for each axis. `form` says whether they are all `least`, equal or unequal."""
    if form in ("one", "none"):
        return (least,) * len(most)
    if form == "equal":
        return (d.integer(least + 1, min(most)),) * len(most)
    drawn = [d.integer(least, high) for high in most]
    if len(set(drawn)) == 1:
        axis = d.choice([axis for axis, high in enumerate(most) if high > least])
        drawn[axis] += 1 if drawn[axis] == least else -1
    return tuple(drawn)


def draw_slides(d: Draw, rank: int, odd: int = 0) -> list[SlidingAxis]:
    """Draw all but the sides, which are 1. `odd=1` keeps the padding below half of the kernel."""
    longest = {1: (3, 9, 40, 300), 2: (3, 5, 8, 18), 3: (3, 3, 4, 7)}[rank]
    most = d.choice((3, 4, 5) if d["sizes"] == "small" else longest)
    padded = d.row.get("padding", "none")
    shortest = 1 if padded == "none" else 2 + odd
    if d["kernel"] == "equal":
        kernel = (d.integer(max(shortest, 2), most),) * rank
    else:
        kernel = draw_lengths(d, d["kernel"], shortest, [max(most, shortest + 1)] * rank)
    farthest = d.choice([2, 3, 5, max(*kernel, 2)])
    stride = (
        kernel if d["stride"] == "default" else draw_lengths(d, d["stride"], 1, [farthest] * rank)
    )
    padding = draw_lengths(d, padded, 0, [(k - odd) // 2 for k in kernel])
    dilation = (1,) * rank
    if d.row.get("dilation", "one") != "one":
        form = d.choice(forms(rank, ("equal", "unequal")))
        dilation = draw_lengths(d, form, 1, [d.choice([2, 3, 4])] * rank)
    axes = zip(kernel, stride, padding, dilation, strict=True)
    return [SlidingAxis(1, k, s, p, step, d.row.get("ceil_mode", False)) for k, s, p, step in axes]


def draw_sizes(
    d: Draw, names: Mapping[str, int], cost: Callable[[Sizes], float]
) -> tuple[Lengths, Sizes]:
    """Draw the batch and channel axes, and a length for each name. `cost` is for one channel."""
    # Only Paddle takes data_format, and it needs a batch axis.
    batched = (
        d.row.get("data_format", "").endswith("C")
        or d.row.get("special") == "empty"
        or not d.one_in(6)
    )
    small = {"batch": 3 if batched else 1, "channels": 3, **names}
    n = d.sizes(
        small,
        lambda n: n["batch"] * n["channels"] * cost(n),
        {name: 1 for name, high in small.items() if high == 1},
        emptiable=["batch"],
        blocks=[("channels", list(names)[-1]), list(names)[-2:]],
    )
    return (n["batch"], n["channels"])[not batched :], n


def draw_windows(d: Draw, rank: int, odd: int = 0) -> tuple[Lengths, list[SlidingAxis]]:
    """Draw the batch and channel axes, and windows that fit their image."""
    unsized = draw_slides(d, rank, odd)
    # With ceil_mode the only window may hang over the end.
    short = [d.integer(0, s.stride - 1) if s.ceil_mode and d.one_in(5) else 0 for s in unsized]

    def sized(n: Sizes) -> list[SlidingAxis]:
        return [
            replace(s, side=max(s.span - 2 * s.padding - short[axis], 1) + n[f"room_{axis}"] - 1)
            for axis, s in enumerate(unsized)
        ]

    def cost(n: Sizes) -> float:
        slides = sized(n)
        return 2 * max(prod(s.side for s in slides), prod(s.count * s.kernel for s in slides))

    leading, n = draw_sizes(d, {f"room_{axis}": 9 - 2 * rank for axis in range(rank)}, cost)
    return leading, sized(n)


def step_arguments(d: Draw, slides: Sequence[SlidingAxis]) -> Args:
    """Return the arguments for the windows. Any that an operator lacks is at its default."""
    return {
        "kernel_size": int_or_sequence(d, [s.kernel for s in slides]),
        "stride": None
        if d["stride"] == "default"
        else int_or_sequence(d, [s.stride for s in slides]),
        "padding": int_or_sequence(d, [s.padding for s in slides], 0),
        "dilation": int_or_sequence(d, [s.dilation for s in slides], 1),
        "ceil_mode": slides[0].ceil_mode,
    }


def step_features(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    (kernel, stride, padding), words = read_steps(rank, **args), ("one", "equal", "unequal")
    return {
        "kernel": form_of(kernel, 1, words),
        "stride": "default" if args["stride"] is None else form_of(stride, 1, words),
        "padding": form_of(padding, 0, PADDINGS),
    }


PHRASES = {
    "spatial": "{} spatial axes",
    "batched": "a batch axis",
    "channels_last": "channels last",
    "kernel": "{} kernel sides",
    "kernel=one": "kernel_size=1",
    "kernel=equal|unequal": "a kernel larger than 1",
    "stride": "{} strides",
    "stride=one": "stride=1",
    "padding": "{} padding",
    "padding=none": "no padding",
    "padding=equal|unequal": "padding",
    "dilation=one": "dilation=1",
    "dilation=larger": "a dilation above 1",
    "divisor_override": "a divisor_override",
    "norm_type": "a norm_type that is {}",
    "output_size": "an output_size that is {}",
    "output_size=sides": "the sides as output_size",
    "output_size=shape": "the whole shape as output_size",
    "index_dtype": "{} indices",
    "repeats": "repeated indices",
    "input_side_1": "an image side of 1",
    "output_side_1": "a single window along an axis",
    "output_side_0": "no window along an axis",
    "overlapping": "windows that overlap",
    "dropped_window": "a last window that would start past the image",
    "overhang": "a last window that hangs over the end",
    "kernel_over_side": "a kernel longer than the image's side",
    "window_all_padding": "a window that holds only padding",
    "maximum_below_float32": "a maximum at or below the lowest float32",
    "plane_over_127": "over 127 pixels in a channel",
    "plane_over_32767": "over 32767 pixels in a channel",
    "minimum": "a norm_type of minus infinity",
    "negative_input": "a negative number in input",
    "zero_window": "a window of zeros",
}
