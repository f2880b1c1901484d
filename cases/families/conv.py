"""Cases for conv2d, unfold and fold."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from ...engine.options import Options, Row
from ...reference.bounds import conv as bounds
from ...reference.conv import Windows, read_conv2d, read_fold, read_unfold
from ..define import Args, Break, Definition, emptied, operators, resized
from ..draws import Draw, Sizes
from ..explainers import conv as explainers

STEPS = ("one", "equal", "unequal")
KERNELS = ("1x1", "square", "oblong")
WINDOW_OPTIONS: dict[str, tuple[Any, ...]] = {
    "batched": (True, False),
    "kernel": (*KERNELS, "3x3"),
    "stride": STEPS,
    "dilation": STEPS,
}
PADDINGS = ("none", "equal", "unequal", "four-sided")


def two(d: Draw, form: str, least: int, most: int) -> tuple[int, int]:
    """Height and width: both `least`, equal and larger, or unequal."""
    if form in ("one", "none", "1x1", "valid", "same"):
        return least, least
    larger = d.integer(least + 1, most)
    if form in ("equal", "square"):
        return larger, larger
    smaller = d.integer(least, larger - 1)
    return (larger, smaller) if d.one_in(2) else (smaller, larger)


def spelt(d: Draw, pair: tuple[int, ...], default: int | None = None) -> Any:
    """A default stays a scalar, so that the call suits a kernel without the parameter."""
    alone = pair[0] == pair[1] and (pair[0] == default or not d.one_in(4))
    return pair[0] if alone else d.sequence(pair)


def draw_windows(d: Draw, channels: Mapping[str, int], cost: Any) -> tuple[Windows, Sizes]:
    """Windows that fit their image, if only just. `cost` weighs one window."""
    most = d.choice([3, 3, 4, 5, 7] if d["sizes"] == "small" else [3, 3, 5, 7, 11, 18])
    kernel = (3, 3) if d["kernel"] == "3x3" else two(d, d["kernel"], 1, most)
    kernel = (2, 2) if kernel == (3, 3) and d["kernel"] == "square" else kernel
    stride = two(d, d["stride"], 1, d.choice([2, 3, 3, 5, 9]))
    dilation = two(d, d["dilation"], 1, d.choice([2, 3, 3, 8]) if max(kernel) < 6 else 2)
    if d["padding"] in ("four-sided", "pairs"):
        top, bottom = two(d, "unequal", 0, 3)
        padding = ((top, bottom), (d.integer(0, 3), d.integer(0, 3)))[:: d.choice([1, -1])]
    else:
        padding = tuple((pad, pad) for pad in two(d, d["padding"], 0, d.choice([2, 3, 3, 9])))

    def windows(n: Sizes) -> Windows:
        free = Windows((n["height"], n["width"]), kernel, stride, padding, dilation)
        if d["padding"] == "same":
            return free
        # A side is drawn as the room that the kernel has to move in.
        sides = (
            max(span - sum(pad), 1) + side - 1
            for side, span, pad in zip(free.sides, free.spans, padding, strict=True)
        )
        return Windows(tuple(sides), kernel, stride, padding, dilation)

    def total(n: Sizes) -> float:
        sides = windows(n).padded
        return float(n["batch"] * prod(sides) * cost(n, prod(kernel) / prod(stride)))

    small = {"batch": 3 if d["batched"] else 1, "height": 7, "width": 7, **channels}
    limits = {name: 1 for name, high in small.items() if high == 1}
    n = d.sizes(
        small,
        total,
        limits,
        emptiable=["batch"] if d["batched"] else [],
        blocks=[("height", "width"), list(channels)[-2:]],
    )
    return windows(n), n


def window_arguments(d: Draw, windows: Windows) -> Args:
    (top, bottom), (left, right) = windows.padding
    return {
        "stride": spelt(d, windows.stride, 1),
        "dilation": spelt(d, windows.dilation, 1),
        "padding": spelt(d, (top, left), 0),
    } | ({"padding": [top, left, bottom, right]} if d["padding"] == "four-sided" else {})


def conv2d_arguments(d: Draw) -> Args:
    form = d["groups"]
    channels = {
        "groups": 1 if form == "one" else 3,
        "inputs": 1 if form == "depthwise" else 3 if form == "several" else 4,
        "outputs": 2 if form == "depthwise" else 4,
    }

    def counts(n: Sizes) -> tuple[int, int, int]:
        return n["groups"] + (form != "one"), n["inputs"] + (form == "several"), n["outputs"]

    def cost(n: Sizes, overlap: float) -> float:
        groups, inputs, outputs = counts(n)
        return groups * max(inputs * max(overlap / 3, 1), outputs, inputs * outputs * overlap / 48)

    windows, n = draw_windows(d, channels, cost)
    groups, inputs, outputs = counts(n)
    last = d["data_format"] == "NHWC"
    image = (*windows.sides, groups * inputs) if last else (groups * inputs, *windows.sides)
    (top, bottom), (left, right) = windows.padding
    pairs = [[0, 0], [top, bottom], [left, right]]
    pairs.insert(3 if last else 1, [0, 0])
    paddings = {
        "valid": "valid",
        "same": "same",
        "four-sided": [top, bottom, left, right],
        "pairs": pairs,
    }
    args = window_arguments(d, windows)
    return args | {
        "input": d.data(*[n["batch"]] * d["batched"], *image),
        "weight": d.data(groups * outputs, inputs, *windows.kernel),
        "bias": d.data(groups * outputs) if d["bias"] else None,
        "padding": paddings.get(d["padding"], args["padding"]),
        "groups": groups,
        "data_format": d["data_format"],
    }


def columns_arguments(d: Draw) -> tuple[Args, Windows, tuple[int, ...]]:
    windows, n = draw_windows(
        d, {"channels": 3}, lambda n, overlap: n["channels"] * max(overlap / 3, 1)
    )
    args = window_arguments(d, windows)
    args["kernel_size"] = spelt(d, windows.kernel)
    return args, windows, (*[n["batch"]] * d["batched"], n["channels"])


def unfold_arguments(d: Draw) -> Args:
    args, windows, leading = columns_arguments(d)
    return args | {"input": d.data(*leading, *windows.sides)}


def fold_arguments(d: Draw) -> Args:
    args, windows, (*batch, channels) = columns_arguments(d)
    return args | {
        "input": d.data(*batch, channels * prod(windows.kernel), prod(windows.counts)),
        "output_size": spelt(d, windows.sides),
    }


def reads_image(windows: Windows, axis: int) -> bool:
    starts = np.arange(windows.counts[axis]) * windows.stride[axis] - windows.padding[axis][0]
    taps = starts[:, None] + np.arange(windows.kernel[axis]) * windows.dilation[axis]
    return bool(((taps >= 0) & (taps < windows.sides[axis])).any())


def describe_windows(windows: Windows, padding: Any, batched: bool) -> dict[str, Any]:
    def form(pair: tuple[int, ...], least: int, words: tuple[str, ...]) -> str:
        return words[2] if pair[0] != pair[1] else words[pair[0] > least]

    if isinstance(padding, str):
        padded = padding.lower()
    elif np.size(padding) >= 4:
        padded = "four-sided" if np.ndim(padding) == 1 else "pairs"
    else:
        padded = form(tuple(before for before, _ in windows.padding), 0, PADDINGS)
    axes = list(zip(windows.kernel, windows.dilation, windows.spans, windows.padding, strict=True))
    return {
        "batched": batched,
        "kernel": "3x3" if windows.kernel == (3, 3) else form(windows.kernel, 1, KERNELS),
        "stride": form(windows.stride, 1, STEPS),
        "dilation": form(windows.dilation, 1, STEPS),
        "padding": padded,
        "dilated_kernel": any(k > 1 and step > 1 for k, step, _, _ in axes),
        "window_all_padding": any(max(pad) >= span for _, _, span, pad in axes),
        "image_never_read": not (reads_image(windows, 0) and reads_image(windows, 1)),
        "uneven_padding": any(before != after for before, after in windows.padding),
        "input_side_1": 1 in windows.sides,
        "output_side_1": 1 in windows.counts,
    }


def describe_conv2d(args: Mapping[str, Any]) -> Mapping[str, Any]:
    call = read_conv2d(**args)
    grouped = "several" if call.kernel.shape[1] > 1 else "depthwise"
    return describe_windows(call.windows, args["padding"], call.batched) | {
        "bias": args["bias"] is not None,
        "groups": grouped if call.groups > 1 else "one",
        "data_format": args["data_format"],
        "several_filters": len(call.kernel) > call.groups,
    }


def describe_unfold(args: Mapping[str, Any]) -> Mapping[str, Any]:
    return describe_windows(read_unfold(**args)[1], args["padding"], args["input"].ndim == 4)


def describe_fold(args: Mapping[str, Any]) -> Mapping[str, Any]:
    return describe_windows(read_fold(**args)[1], args["padding"], args["input"].ndim == 3)


def one_too_tall(windows: Windows) -> tuple[int, int]:
    return (windows.padded[0] - 1) // windows.dilation[0] + 2, windows.kernel[1]


def kernel_too_tall(args: Args) -> Args | None:
    if args["padding"] == "same":
        return None
    height, _ = one_too_tall(read_conv2d(**args).windows)
    return {"weight": resized(args["weight"], 2, height - args["weight"].shape[2])}


def channel_axis(args: Args) -> int:
    return -1 if args["data_format"] == "NHWC" else -3


WINDOW_BREAKS: dict[str, Break] = {
    "stride of 0": lambda a: {"stride": (1, 0)},
    "stride of -1": lambda a: {"stride": -1},
    "dilation of 0": lambda a: {"dilation": (0, 1)},
    "padding of -1": lambda a: {"padding": (0, -1)},
    "stride of three values": lambda a: {"stride": (1, 1, 1)},
    "input rank one more": lambda a: {"input": a["input"][None]} if is_batched(a) else None,
}


def is_batched(args: Args) -> bool:
    return bool(args["input"].ndim == (3 if "output_size" in args else 4))


def paddle_padding(row: Row) -> bool:
    strided_same = row["padding"] == "same" and row["stride"] != "one"
    return strided_same or row["padding"] in ("four-sided", "pairs")


COLUMN_OPTIONS = Options(
    {**WINDOW_OPTIONS, "padding": PADDINGS},
    valid=lambda row: row["batched"] or not paddle_padding(row),
    extension=paddle_padding,
)

OPERATORS = operators(
    Definition(
        "conv2d",
        bounds,
        FLOATS,
        data=("input", "weight", "bias"),
        options=Options(
            {
                **WINDOW_OPTIONS,
                "padding": ("none", "equal", "unequal", "valid", "same", "four-sided", "pairs"),
                "bias": (False, True),
                "groups": ("one", "several", "depthwise"),
                "data_format": ("NCHW", "NHWC"),
            },
            # No framework takes an unbatched input together with Paddle's options.
            valid=lambda row: (
                row["batched"] or not (paddle_padding(row) or row["data_format"] == "NHWC")
            ),
            extension=paddle_padding,
            usual={"kernel": "3x3", "padding": "equal"},
        ),
        arguments=conv2d_arguments,
        describe=describe_conv2d,
        explainer=explainers.CONV2D,
        examples=48,
        breaks=WINDOW_BREAKS
        | {
            "kernel taller than the input": kernel_too_tall,
            "input one channel more": lambda a: {"input": resized(a["input"], channel_axis(a), 1)},
            "weight one channel more": lambda a: {"weight": resized(a["weight"], 1, 1)},
            "weight rank one less": lambda a: {"weight": a["weight"][..., 0]},
            "kernel side of 0": lambda a: {"weight": emptied(a["weight"], 3)},
            "bias one value more": lambda a: (
                None if a["bias"] is None else {"bias": resized(a["bias"], 0, 1)}
            ),
            "groups of 0": lambda a: {"groups": 0},
            "groups that do not divide the filters": lambda a: (
                {"weight": resized(a["weight"], 0, 1), "bias": None} if a["groups"] > 1 else None
            ),
            "unknown padding": lambda a: {"padding": "full"},
            "unknown data_format": lambda a: {"data_format": "NHCW"},
        },
    ),
    Definition(
        "unfold",
        bounds,
        FLOATS,
        data=("input",),
        options=COLUMN_OPTIONS,
        arguments=unfold_arguments,
        describe=describe_unfold,
        explainer=explainers.UNFOLD,
        breaks=WINDOW_BREAKS
        | {
            "kernel side of 0": lambda a: {"kernel_size": (1, 0)},
            "kernel taller than the input": lambda a: {
                "kernel_size": one_too_tall(read_unfold(**a)[1])
            },
        },
    ),
    Definition(
        "fold",
        bounds,
        FLOATS,
        data=("input",),
        options=COLUMN_OPTIONS,
        arguments=fold_arguments,
        describe=describe_fold,
        explainer=explainers.FOLD,
        breaks=WINDOW_BREAKS
        | {
            "kernel side of 0": lambda a: {"kernel_size": (1, 0)},
            "input one column more": lambda a: {"input": resized(a["input"], -1, 1)},
            "input one column less": lambda a: {"input": resized(a["input"], -1, -1)},
            "input one row more": lambda a: (
                {"input": resized(a["input"], -2, 1)} if np.prod(a["kernel_size"]) > 1 else None
            ),
            "output_size of -1": lambda a: {"output_size": (-1, 1)},
        },
    ),
)
