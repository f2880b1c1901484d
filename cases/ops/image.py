"""pad, pixel_shuffle, pixel_unshuffle and channel_shuffle."""

from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from math import prod
from typing import Any

from ...engine.draw import Draw
from ...engine.explainer import Mistake, other_values
from ...engine.memory_estimates import elements
from ...engine.options import Options, Row
from ...engine.params import Data
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...reference import image as reference
from ...reference.arguments import DATA_FORMATS, Array, integer
from ...reference.image import PAD_MODES, cropped_length, read_amounts
from ..common.axes import shape_of
from ..common.complex_specs import linear
from ..common.invalid import emptied, resized
from ..common.literals import floats, image
from ..common.moving import draw_scalar, moving

PHRASES = {
    "rank": "{} axes",
    "padded_axes": "a pad for {} axes",
    "spatial_pad": "a pad for just the spatial axes",
    "cropping": "a negative pad",
    "emptied": "a side that is cropped away",
    "value": "a value",
    "wide_value": "an integer value that float64 does not hold",
    "no_channels": "no channels",
    "factor": "a factor of {}",
    "factor=larger": "a factor above 2",
    "data_format=channels first": "channels first",
    "data_format=channels last": "channels last",
}


def valid_pad(row: Row) -> bool:
    rank, axes = row["rank"], row["padded_axes"]
    spatial = axes in DATA_FORMATS and rank - axes in (1, 2)
    if row["data_format"] == "channels last" and not (spatial and rank == axes + 2):
        return False
    if row["mode"] != "constant":
        return spatial and not row["value"]
    return bool(axes <= rank and (axes > 0 or not row["cropping"]))


def draw_amounts(d: Draw, side: int, crop: bool) -> list[int]:
    """Draw the padding before and after one axis. It is often as wide as the mode allows."""
    mode = d["mode"]
    cut = -d.integer(1, side - (mode != "constant")) if crop else 0
    widest = {"reflect": side - 1, "circular": side + cut}.get(mode, d.choice([3, 3, side + 2]))

    def amount() -> int:
        return widest if d.one_in(4) else d.integer(0, min(widest, 9))

    both = [cut if crop else amount(), amount()]
    if crop and side + cut > 1 and d.one_in(3):
        both[1] = -d.integer(1, side + cut - 1)
    return both[:: d.choice([1, -1])]


def sample_pad(d: Draw) -> Args:
    rank, count, last = d["rank"], d["padded_axes"], d["data_format"] == "channels last"
    # In every mode but "constant", only the batch axis may be empty.
    emptiable = None if d["mode"] == "constant" else [0] * (rank == count + 2)
    shape = list(shape_of(d, rank, emptiable, cost=2**count))
    axes = [rank - 1 - last - i for i in range(count)]
    cropped = d.some(axes) if d["cropping"] else []
    for axis in cropped:
        shape[axis] = max(shape[axis], 2)
    pad = [amount for axis in axes for amount in draw_amounts(d, shape[axis], axis in cropped)]
    return {
        "input": d.data(*shape),
        "pad": d.sequence(pad),
        "mode": d["mode"],
        "value": draw_scalar(d) if d["value"] else None,
        "data_format": DATA_FORMATS[count][1] if last else None,
    }


def pad_features(args: Mapping[str, Any]) -> dict[str, Any]:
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
        "emptied": any(cropped_length(x.shape[a], *pairs[a]) == 0 < x.shape[a] for a in pairs),
        "wide_value": isinstance(value, int) and float(value) != value,
    }


def last_padded(args: Args) -> int:
    return -1 if args["data_format"] is None else -2


def with_first_pair(pair: Callable[[int], tuple[int, int]], *modes: str) -> ErrorInput:
    """Replace the first two amounts of `pad` by `pair(side)`, in calls with one of `modes`."""

    def changes(args: Args) -> Args | None:
        if args["mode"] not in modes or not args["pad"]:
            return None
        return {"pad": (*pair(args["input"].shape[last_padded(args)]), *args["pad"][2:])}

    return changes


def side_of_0(args: Args) -> Args | None:
    if args["mode"] == "constant":
        return None
    return {"input": emptied(args["input"], last_padded(args)), "pad": (1, 1, *args["pad"][2:])}


def pad_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "mode", PAD_MODES)
    pairs = list(zip(args["pad"][::2], args["pad"][1::2], strict=True))
    backwards = [amount for pair in reversed(pairs) for amount in pair]
    yield Mistake("pad is read from the first of its axes", {"pad": backwards})
    yield Mistake("before and after are swapped in pad", {"pad": backwards[::-1]})
    if args["value"]:
        yield Mistake("value is ignored", {"value": None})


def padded_size(args: Mapping[str, Any]) -> int:
    """Return at least the size of the output, even for a call that has not been validated."""
    sides, amounts = args["input"].shape, [max(integer("pad", n), 0) for n in args["pad"]]
    added = [before + after for before, after in zip(amounts[::2], amounts[1::2], strict=False)]
    last = str(args["data_format"]).endswith("C")
    pairs = zip_longest(sides[::-1], [0] * last + added, fillvalue=0)
    return prod(max(side + more, 1) for side, more in pairs)


def shuffle(
    function: Callable[..., Array],
    factor: str,
    channel_axis: int,
    powers: tuple[int, int],
    **fields: Any,
) -> OpSpec:
    """Return the spec of a shuffle by the parameter named `factor`.

    With a factor r, the channels must be a multiple of `r ** powers[0]`, and the height and the
    width of `r ** powers[1]`. `channel_axis` is for the format NCHW.
    """

    def sample_inputs(d: Draw) -> Args:
        r = {"one": 1, "two": 2}.get(d["factor"]) or d.choice([3, 3, 4, 5, 8])
        multiples = [1] * (d["rank"] - 2) + [r ** powers[1]] * 2
        multiples[channel_axis] = r ** powers[0]
        lengths = shape_of(d, d["rank"], cost=prod(multiples))
        shape = [n * multiple for n, multiple in zip(lengths, multiples, strict=True)]
        if d["data_format"] == "NHWC":
            shape.append(shape.pop(1))
        return {"input": d.data(*shape), "data_format": d["data_format"], factor: r}

    def channels_and_width(args: Mapping[str, Any]) -> tuple[int, int]:
        return (-1, -2) if args["data_format"] == "NHWC" else (channel_axis, -1)

    def features(args: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "rank": args["input"].ndim,
            "factor": {1: "one", 2: "two"}.get(args[factor], "larger"),
            "data_format": args["data_format"],
            "no_channels": args["input"].shape[channels_and_width(args)[0]] == 0,
        }

    def indivisible(args: Args) -> Args | None:
        channels, width = channels_and_width(args)
        longer = resized(args["input"], channels if powers[0] else width, 1)
        return {"input": longer} if args[factor] > 1 else None

    def negative_without_pixels(args: Args) -> Args:
        width = channels_and_width(args)[1]
        return {factor: -1, "input": emptied(emptied(args["input"], width), width - 1)}

    return moving(
        function,
        options=Options(
            {"rank": (4, 3, 5), "factor": ("two", "one", "larger"), "data_format": DATA_FORMATS[2]},
            valid=lambda row: row["rank"] == 4 or row["data_format"] == "NCHW",
        ),
        sample_inputs=sample_inputs,
        error_inputs={
            "factor of 0": lambda a: {factor: 0},
            "factor of -1": lambda a: {factor: -1},
            "factor of -1 for no pixels": negative_without_pixels,
            "length that the factor does not divide": indivisible,
            "input of two axes": lambda a: {"input": a["input"][(0,) * (a["input"].ndim - 2)]},
            "unknown data_format": lambda a: {"data_format": "NHCW"},
        },
        features=features,
        phrases=PHRASES,
        examples=8,
        **fields,
    )


def channel_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    size = args["input"].shape[-1 if args["data_format"] == "NHWC" else 1] // args["groups"]
    yield Mistake("groups is taken for the size of a group", {"groups": size})


ROW = {"input": floats([[[1, 2, 3]]]), "pad": (2, 1)}
CORNER = {"input": floats([[1, 2]]), "pad": (1, 0, 0, 1), "value": 9.0}
CHANNELS = {"input": floats(range(8)).reshape(1, 4, 1, 2), "upscale_factor": 2}
BLOCKS = {"input": image([[0, 1, 2, 3], [4, 5, 6, 7]]), "downscale_factor": 2}
GROUPS = {"input": floats(range(6)).reshape(1, 6, 1, 1), "groups": 2}

REAL = [
    moving(
        reference.pad,
        params={"input": Data(), "value": Data(gradient=False)},
        options=Options(
            {
                "rank": (4, 3, 5, 2, 1, 0),
                "padded_axes": (2, 1, 3, 4, 0),
                "mode": PAD_MODES,
                "cropping": (False, True),
                "value": (False, True),
                "data_format": ("channels first", "channels last"),
            },
            valid_pad,
        ),
        sample_inputs=sample_pad,
        error_inputs={
            "pad of odd length": lambda a: {"pad": (*a["pad"], 1)},
            "pad for one axis more": lambda a: {"pad": (0, 1) * (a["input"].ndim + 1)},
            "reflection as wide as the side": with_first_pair(lambda n: (0, n), "reflect"),
            "wrapping wider than the side": with_first_pair(lambda n: (n + 1, 0), "circular"),
            "cropping more than the side": with_first_pair(lambda n: (-n, -1), *PAD_MODES),
            "input side of 0": side_of_0,
            "value with another mode": lambda a: (
                None if a["mode"] == "constant" else {"value": 1.0}
            ),
            "unknown mode": lambda a: {"mode": "symmetric"},
        },
        features=pad_features,
        mistakes=pad_mistakes,
        phrases=PHRASES,
        examples=24,
        memory=elements(padded_size),
        known_values=[
            KnownValue("constant", ROW | {"mode": "constant"}, [0, 0, 1, 2, 3, 0]),
            KnownValue("reflect", ROW | {"mode": "reflect"}, [3, 2, 1, 2, 3, 2]),
            KnownValue("replicate", ROW | {"mode": "replicate"}, [1, 1, 1, 2, 3, 3]),
            KnownValue("circular", ROW | {"mode": "circular"}, [2, 3, 1, 2, 3, 1]),
            KnownValue("last_axis_first", CORNER, [[9, 1, 2], [9, 9, 9]]),
        ],
    ),
    shuffle(
        reference.pixel_shuffle,
        "upscale_factor",
        channel_axis=-3,
        powers=(2, 0),
        known_values=[
            KnownValue("channels_fill_a_block", CHANNELS, [[[[0, 2, 1, 3], [4, 6, 5, 7]]]])
        ],
    ),
    shuffle(
        reference.pixel_unshuffle,
        "downscale_factor",
        channel_axis=-3,
        powers=(0, 1),
        known_values=[
            KnownValue(
                "a_block_becomes_channels", BLOCKS, [[[[0, 2]], [[1, 3]], [[4, 6]], [[5, 7]]]]
            )
        ],
    ),
    shuffle(
        reference.channel_shuffle,
        "groups",
        channel_axis=1,
        powers=(1, 0),
        mistakes=channel_mistakes,
        known_values=[KnownValue("two_groups_of_three", GROUPS, [0, 3, 1, 4, 2, 5])],
    ),
]
SPECS = list(map(linear, REAL))
