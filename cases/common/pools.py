"""The images and windows of a pooling: drawing, describing and breaking them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ...engine.draw import Draw, Sizes
from ...engine.options import Options, Row
from ...reference.arguments import DATA_FORMATS, Array
from ...reference.cells import Pooling, Slide, read_pooling
from ..define import Args, ErrorInput, emptied

Lengths = tuple[int, ...]

KERNELS = ("equal", "one", "unequal")
STRIDES = ("default", "one", "equal", "unequal")
PADDINGS = ("none", "equal", "unequal")


def forms(rank: int, values: tuple[str, ...]) -> tuple[str, ...]:
    return values if rank > 1 else values[:-1]


def window_options(rank: int, **more: tuple[Any, ...]) -> Options:
    def valid(row: Row) -> bool:
        widened = row.get("padding", "none") != "none" or row.get("dilation", "one") != "one"
        indexed = row.get("return_indices") and row.get("data_format", "").endswith("C")
        return not (indexed or (widened and row["kernel"] == "one"))

    return Options(
        {"kernel": forms(rank, KERNELS), "stride": forms(rank, STRIDES), **more}, valid=valid
    )


def lengths(d: Draw, form: str, least: int, most: Sequence[int]) -> Lengths:
    """One for each axis: all `least`, equal and larger, or unequal."""
    if form in ("one", "none"):
        return (least,) * len(most)
    if form == "equal":
        return (d.integer(least + 1, min(most)),) * len(most)
    drawn = [d.integer(least, high) for high in most]
    if len(set(drawn)) == 1:
        axis = d.choice([axis for axis, high in enumerate(most) if high > least])
        drawn[axis] += 1 if drawn[axis] == least else -1
    return tuple(drawn)


def form_of(values: Sequence[int], least: int, word: str = "one") -> str:
    return "unequal" if len(set(values)) > 1 else word if values[0] == least else "equal"


def spelt(d: Draw, values: Sequence[Any], default: int | None = None) -> Any:
    """A default stays a scalar, so that the call suits a kernel without the parameter."""
    alike = len(set(values)) == 1 and values[0] is not None
    return values[0] if alike and (values[0] == default or not d.one_in(4)) else d.sequence(values)


def draw_slides(d: Draw, rank: int, odd: int = 0) -> list[Slide]:
    """Over sides of 1. With `odd`, the padding is less than half of the kernel."""
    longest = {1: (3, 9, 40, 300), 2: (3, 5, 8, 18), 3: (3, 3, 4, 7)}[rank]
    most = d.choice((3, 4, 5) if d["sizes"] == "small" else longest)
    padded = d.row.get("padding", "none")
    shortest = 1 if padded == "none" else 2 + odd
    if d["kernel"] == "equal":
        kernel = (d.integer(max(shortest, 2), most),) * rank
    else:
        kernel = lengths(d, d["kernel"], shortest, [max(most, shortest + 1)] * rank)
    farthest = d.choice([2, 3, 5, max(*kernel, 2)])
    stride = kernel if d["stride"] == "default" else lengths(d, d["stride"], 1, [farthest] * rank)
    padding = lengths(d, padded, 0, [(k - odd) // 2 for k in kernel])
    dilation = (1,) * rank
    if d.row.get("dilation", "one") != "one":
        dilation = lengths(d, d.choice(forms(rank, KERNELS)[::2]), 1, [d.choice([2, 3, 4])] * rank)
    axes = zip(kernel, stride, padding, dilation, strict=True)
    return [Slide(1, k, s, p, step, d.row.get("ceil_mode", False)) for k, s, p, step in axes]


def draw_sizes(
    d: Draw, names: Mapping[str, int], cost: Callable[[Sizes], float]
) -> tuple[Lengths, Sizes]:
    """The batch and the channels, and a length for each name. `cost` is that of one plane."""
    # Only Paddle takes data_format, and it takes no single image.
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


def draw_windows(d: Draw, rank: int, odd: int = 0) -> tuple[Lengths, list[Slide]]:
    """Windows that fit their image, if only just."""
    bare = draw_slides(d, rank, odd)
    # With ceil_mode the only window may hang over the end.
    short = [d.integer(0, s.stride - 1) if s.ceil_mode and d.one_in(5) else 0 for s in bare]

    def slides(n: Sizes) -> list[Slide]:
        return [
            replace(s, side=max(s.span - 2 * s.padding - short[axis], 1) + n[f"room_{axis}"] - 1)
            for axis, s in enumerate(bare)
        ]

    def cost(n: Sizes) -> float:
        both = slides(n)
        return 2 * max(prod(s.side for s in both), prod(s.count * s.kernel for s in both))

    leading, n = draw_sizes(d, {f"room_{axis}": 9 - 2 * rank for axis in range(rank)}, cost)
    return leading, slides(n)


def image_arguments(d: Draw, leading: Lengths, sides: Sequence[int]) -> Args:
    format = d.row.get("data_format")
    if format == DATA_FORMATS[len(sides)][1]:
        return {"input": d.data(leading[0], *sides, leading[1]), "data_format": format}
    return {"input": d.data(*leading, *sides)}


def step_arguments(d: Draw, slides: Sequence[Slide]) -> Args:
    """Those that the operator lacks are at their defaults, and are dropped."""
    return {
        "kernel_size": spelt(d, [s.kernel for s in slides]),
        "stride": None if d["stride"] == "default" else spelt(d, [s.stride for s in slides]),
        "padding": spelt(d, [s.padding for s in slides], 0),
        "dilation": spelt(d, [s.dilation for s in slides], 1),
        "ceil_mode": slides[0].ceil_mode,
    }


def describe_steps(args: Mapping[str, Any], steps: Sequence[Sequence[int]]) -> dict[str, Any]:
    kernel, stride, padding = steps
    return {
        "kernel": form_of(kernel, 1),
        "stride": "default" if args["stride"] is None else form_of(stride, 1),
        "padding": form_of(padding, 0, "none"),
    }


def describe_cells(call: Pooling, args: Mapping[str, Any]) -> dict[str, Any]:
    switches = ("ceil_mode", "count_include_pad", "return_indices", "data_format")
    facts = {name: args[name] for name in switches if name in args} | {
        "spatial": len(call.sides),
        "batched": call.input.ndim == len(call.sides) + 2,
        "channels_last": call.channels_last,
        "input_side_1": 1 in call.sides,
        "output_side_1": 1 in call.counts,
    }
    if not (slides := call.slides):
        return facts
    steps = zip(*((s.kernel, s.stride, s.padding) for s in slides), strict=True)
    return (
        facts
        | describe_steps(args, list(steps))
        | {
            "overlapping": any(s.stride < s.span and s.count > 1 for s in slides),
            "dropped_window": any(s.count < s.places for s in slides),
            "overhang": any(s.pixels()[-1, -1] >= s.side + s.padding for s in slides),
            "kernel_over_side": any(s.kernel > s.side for s in slides),
            "window_all_padding": (call.members < 0).all(1).any(),
        }
    )


def first_side(x: Array, rank: int, args: Args) -> int:
    """The axis of the first spatial side."""
    return x.ndim - rank - int(args.get("data_format", "").endswith("C"))


def image_errors(rank: int, formats: bool) -> dict[str, ErrorInput]:
    breaks: dict[str, ErrorInput] = {
        "input rank one more": lambda a: {"input": np.array(a["input"], ndmin=rank + 3)},
        "input rank one less": lambda a: {"input": a["input"][(0,) * (a["input"].ndim - rank)]},
        "input side of 0": lambda a: {
            "input": emptied(a["input"], first_side(a["input"], rank, a))
        },
    }
    return breaks | ({"unknown data_format": lambda a: {"data_format": "NHCW"}} if formats else {})


def window_errors(rank: int, padded: bool) -> dict[str, ErrorInput]:
    def kernel_too_long(args: Args) -> Args:
        first, *rest = read_pooling(rank, **args).slides
        room = first.side + 2 * first.padding + (first.stride - 1) * first.ceil_mode
        return {
            "kernel_size": ((room - 1) // first.dilation + 2, *(s.kernel for s in rest)),
            "stride": (first.stride, *(s.stride for s in rest)),
        }

    def padding_too_wide(args: Args) -> Args:
        *rest, last = read_pooling(rank, **args).slides
        return {"padding": (*(s.padding for s in rest), last.kernel // 2 + 1)}

    breaks: dict[str, ErrorInput] = {
        "kernel side of 0": lambda a: {"kernel_size": (1,) * (rank - 1) + (0,)},
        "kernel longer than the input": kernel_too_long,
        "kernel_size one value more": lambda a: {"kernel_size": (1,) * (rank + 1)},
        "stride of 0": lambda a: {"stride": (1,) * (rank - 1) + (0,)},
        "stride of -1": lambda a: {"stride": -1},
    }
    if padded:
        breaks["padding of -1"] = lambda a: {"padding": (0,) * (rank - 1) + (-1,)}
        breaks["padding over half of the kernel"] = padding_too_wide
    return breaks
