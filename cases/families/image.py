"""Cases for pad and the shuffles."""

from collections.abc import Callable, Mapping
from typing import Any

from ...adapters.native import EVERY_TYPE
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference import image
from ...reference.arguments import DATA_FORMATS
from ...reference.bounds.moves import COPIES, REPEATS, Movement
from ...reference.image import PAD_MODES, kept, read_amounts
from ..common.axes import shape_of
from ..define import Args, Definition, ErrorInput, Meaning, emptied, operators, resized
from ..explainers import image as explainers

FACTORS = ("two", "one", "larger")


def can_pad(row: Row) -> bool:
    rank, axes = row["rank"], row["padded_axes"]
    spatial = axes in DATA_FORMATS and rank - axes in (1, 2)
    if row["data_format"] == "channels last" and not (spatial and rank == axes + 2):
        return False
    if row["mode"] != "constant":
        return spatial and not row["value"]
    return bool(axes <= rank and (axes > 0 or not row["cropping"]))


def amounts(d: Draw, side: int, crop: bool) -> list[int]:
    """Before and after, often as wide as the mode allows."""
    mode = d["mode"]
    cut = -d.integer(1, side - (mode != "constant")) if crop else 0
    widest = {"reflect": side - 1, "circular": side + cut}.get(mode, d.choice([3, 3, side + 2]))

    def amount() -> int:
        return widest if d.one_in(4) else d.integer(0, min(widest, 9))

    both = [cut if crop else amount(), amount()]
    if crop and side + cut > 1 and d.one_in(3):
        both[1] = -d.integer(1, side + cut - 1)
    return both[:: d.choice([1, -1])]


def pad_arguments(d: Draw) -> Args:
    rank, count, last = d["rank"], d["padded_axes"], d["data_format"] == "channels last"
    # Apart from the constant, the modes take no empty axis but a batch.
    emptiable = None if d["mode"] == "constant" else [0] * (rank == count + 2)
    shape = list(shape_of(d, rank, emptiable, cost=2**count))
    axes = [rank - 1 - last - i for i in range(count)]
    cropped = d.some(axes) if d["cropping"] else []
    for axis in cropped:
        shape[axis] = max(shape[axis], 2)
    pad = [amount for axis in axes for amount in amounts(d, shape[axis], axis in cropped)]
    args = {"input": d.data(*shape), "pad": d.sequence(pad), "mode": d["mode"]}
    if d["value"]:
        # A Python float has digits that the tensor's type may lack.
        inexact = "float" in d.dtype and d.one_in(2)
        args["value"] = float(d.rng.standard_normal()) if inexact else d.data().item()
    return args | {"data_format": DATA_FORMATS[count][1] if last else None}


def describe_pad(args: Mapping[str, Any]) -> dict[str, Any]:
    x, value, format = args["input"], args["value"], args["data_format"] or ""
    pairs = read_amounts(x, args["pad"], args["mode"], args["data_format"])
    return {
        "rank": x.ndim,
        "padded_axes": len(pairs),
        "mode": args["mode"],
        "cropping": min(args["pad"], default=0) < 0,
        "value": value is not None,
        "data_format": "channels last" if format.endswith("C") else "channels first",
        "spatial_pad": len(pairs) == x.ndim - 2,
        "emptied": any(kept(x.shape[a], *pair) == 0 < x.shape[a] for a, pair in pairs.items()),
        "wide_value": isinstance(value, int) and float(value) != value,
    }


def last_padded(args: Args) -> int:
    return -1 if args["data_format"] is None else -2


def repadded(first: Callable[[int], tuple[int, int]], *modes: str) -> ErrorInput:
    """Another pair for the first axis that `pad` names, from its side."""

    def changes(args: Args) -> Args | None:
        if args["mode"] not in modes or not args["pad"]:
            return None
        return {"pad": (*first(args["input"].shape[last_padded(args)]), *args["pad"][2:])}

    return changes


def pad_side_of_0(args: Args) -> Args | None:
    if args["mode"] == "constant":
        return None
    return {"input": emptied(args["input"], last_padded(args)), "pad": (1, 1, *args["pad"][2:])}


PAD_ERRORS: dict[str, ErrorInput] = {
    "pad of odd length": lambda a: {"pad": (*a["pad"], 1)},
    "pad for one axis more": lambda a: {"pad": (0, 1) * (a["input"].ndim + 1)},
    "reflection as wide as the side": repadded(lambda side: (0, side), "reflect"),
    "wrapping wider than the side": repadded(lambda side: (side + 1, 0), "circular"),
    "cropping more than the side": repadded(lambda side: (-side, -1), *PAD_MODES),
    "input side of 0": pad_side_of_0,
    "value with another mode": lambda a: None if a["mode"] == "constant" else {"value": 1.0},
    "unknown mode": lambda a: {"mode": "symmetric"},
}


def factor(d: Draw) -> int:
    return {"one": 1, "two": 2}.get(d["factor"]) or d.choice([3, 3, 4, 5, 8])


def images(d: Draw, channels: int, sides: int, channel_axis: int = -3) -> Args:
    """With a multiple of `channels`, and of `sides` in height and width."""
    rank = d["rank"]
    shape = list(shape_of(d, rank, cost=channels * sides**2))
    scales = [1] * (rank - 2) + [sides, sides]
    scales[channel_axis] = channels
    shape = [n * scale for n, scale in zip(shape, scales, strict=True)]
    if d["data_format"] == "NHWC":
        shape.append(shape.pop(1))
    return {"input": d.data(*shape), "data_format": d["data_format"]}


def pixel_shuffle_arguments(d: Draw) -> Args:
    r = factor(d)
    return images(d, r * r, 1) | {"upscale_factor": r}


def pixel_unshuffle_arguments(d: Draw) -> Args:
    r = factor(d)
    return images(d, 1, r) | {"downscale_factor": r}


def channel_shuffle_arguments(d: Draw) -> Args:
    groups = factor(d)
    return images(d, groups, 1, channel_axis=1) | {"groups": groups}


def shuffle(
    name: str, parameter: str, arguments: Callable[[Draw], Args], axes: tuple[int, int]
) -> Definition:
    """`axes` has one that the factor must divide, with channels first and with channels last."""

    def describe(args: Mapping[str, Any]) -> dict[str, Any]:
        x, last = args["input"], args["data_format"] == "NHWC"
        return {
            "rank": x.ndim,
            "factor": {1: "one", 2: "two"}.get(args[parameter], "larger"),
            "data_format": args["data_format"],
            "no_channels": x.shape[-1 if last else 1 if parameter == "groups" else -3] == 0,
        }

    def indivisible(args: Args) -> Args | None:
        longer = resized(args["input"], axes[args["data_format"] == "NHWC"], 1)
        return {"input": longer} if args[parameter] > 1 else None

    def negative(args: Args) -> Args:
        width = -2 if args["data_format"] == "NHWC" else -1
        return {parameter: -1, "input": emptied(emptied(args["input"], width), width - 1)}

    movement = Movement(getattr(image, name))
    mistakes = [explainers.channel_mistakes] * (parameter == "groups")
    return Definition(
        name,
        Meaning("image", movement.reference, movement.expect, movement.expect_gradient, COPIES),
        EVERY_TYPE,
        data=("input",),
        options=Options(
            {"rank": (4, 3, 5), "factor": FACTORS, "data_format": DATA_FORMATS[2]},
            valid=lambda row: row["rank"] == 4 or row["data_format"] == "NCHW",
        ),
        arguments=arguments,
        describe=describe,
        explainer=explainers.explainer(movement, *mistakes),
        examples=8,
        breaks={
            "factor of 0": lambda a: {parameter: 0},
            "factor of -1": lambda a: {parameter: -1},
            "factor of -1 for no pixels": negative,
            "length that the factor does not divide": indivisible,
            "input of two axes": lambda a: {"input": a["input"][(0,) * (a["input"].ndim - 2)]},
            "unknown data_format": lambda a: {"data_format": "NHCW"},
        },
    )


PAD = Movement(image.pad, ("input", "value"))

OPERATORS = operators(
    Definition(
        "pad",
        Meaning("image", image.pad, PAD.expect, PAD.expect_gradient, REPEATS),
        EVERY_TYPE,
        data=PAD.data,
        constant=("value",),
        options=Options(
            {
                "rank": (4, 3, 5, 2, 1, 0),
                "padded_axes": (2, 1, 3, 4, 0),
                "mode": PAD_MODES,
                "cropping": (False, True),
                "value": (False, True),
                "data_format": ("channels first", "channels last"),
            },
            valid=can_pad,
        ),
        arguments=pad_arguments,
        describe=describe_pad,
        explainer=explainers.explainer(PAD, explainers.pad_mistakes),
        examples=24,
        breaks=PAD_ERRORS,
    ),
    shuffle("pixel_shuffle", "upscale_factor", pixel_shuffle_arguments, (-3, -1)),
    shuffle("pixel_unshuffle", "downscale_factor", pixel_unshuffle_arguments, (-1, -2)),
    shuffle("channel_shuffle", "groups", channel_shuffle_arguments, (1, -1)),
)
