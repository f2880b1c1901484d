"""Cases for the convolutions. unfold and fold are in `columns`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...adapters.native import FLOATS
from ...engine.draw import Draw, Sizes
from ...engine.options import Options, Row
from ...reference.arguments import DATA_FORMATS, per_axis
from ...reference.bounds import conv as bounds
from ...reference.conv import read_call
from ...reference.windows import Windows
from ..common.windows import (
    SIDED,
    WINDOW_OPTIONS,
    describe_windows,
    draw_geometry,
    draw_windows,
    fitted,
    one_too_tall,
    paddle_padding,
    spelt,
    window_arguments,
    window_errors,
)
from ..define import Args, Definition, ErrorInput, emptied, operators, resized
from ..explainers import conv as explainers
from .columns import DEFINITIONS

# conv2d's options, at every rank and with output_padding, would make too many rows.
COARSE_OPTIONS: dict[str, tuple[Any, ...]] = {
    "batched": (True, False),
    "kernel": ("pointwise", "other", "3-wide"),
    "stride": ("one", "more"),
    "dilation": ("one", "more"),
}
COARSER = {
    "kernel": {"1x1": "pointwise", "square": "other", "oblong": "other", "3x3": "3-wide"},
    "stride": {"equal": "more", "unequal": "more"},
    "dilation": {"equal": "more", "unequal": "more"},
    "padding": {"equal": "some", "unequal": "some", "four-sided": "per-side", "pairs": "per-side"},
}
OUTPUT_PADDINGS = ("none", "below the stride", "past the stride")


def draw_output_padding(d: Draw, geometry: Windows) -> tuple[Windows, tuple[int, ...]]:
    """Only a dilation that is larger than the stride leaves room past it."""
    stride, dilation = list(geometry.stride), list(geometry.dilation)
    if d["output_padding"] == "none":
        return geometry, (0,) * len(stride)
    extra = [d.integer(0, step - 1) for step in stride]
    if d["output_padding"] == "below the stride":
        axis = d.choice([axis for axis, step in enumerate(stride) if step > 1])
        extra[axis] = max(extra[axis], 1)
    else:
        axis = d.integer(0, len(stride) - 1)
        dilation[axis] = max(dilation[axis], stride[axis] + 1)
        extra[axis] = d.integer(stride[axis], dilation[axis] - 1)
    return replace(geometry, dilation=tuple(dilation)), tuple(extra)


def spread_over(extra: tuple[int, ...], geometry: Windows, room: tuple[int, ...]) -> Windows:
    """Over a transposed call's output, with the fewest windows that outlast the padding or more."""
    padding = tuple((pad[0], pad[1] - e) for pad, e in zip(geometry.padding, extra, strict=True))
    sides = []
    for n, span, stride, pad in zip(room, geometry.spans, geometry.stride, padding, strict=True):
        lone = span - sum(pad)
        sides.append((lone if lone > 0 else (lone - 1) % stride + 1) + (n - 1) * stride)
    return replace(geometry, sides=tuple(sides), padding=padding)


def padding_argument(d: Draw, geometry: Windows, plain: Any, last: bool) -> Any:
    form = d.choice(SIDED[:2]) if d["padding"] == "per-side" else d["padding"]
    if form == "pairs":
        pairs = [list(pair) for pair in geometry.padding]
        return [[0, 0], *pairs, [0, 0]] if last else [[0, 0], [0, 0], *pairs]
    ends = [end for pair in geometry.padding for end in pair]
    return {"valid": "valid", "same": "same", "four-sided": ends}.get(form, plain)


def conv_arguments(rank: int, d: Draw) -> Args:
    form, transposed = d["groups"], "output_padding" in d.row
    channels = {
        "groups": 1 if form == "one" else 3,
        "inputs": 1 if form == "depthwise" else 3 if form == "several" else 4,
        "outputs": 2 if form == "depthwise" else 4,
    }

    def counts(n: Sizes) -> tuple[int, int, int]:
        return n["groups"] + (form != "one"), n["inputs"] + (form == "several"), n["outputs"]

    def cost(n: Sizes, overlap: float) -> float:
        groups, inputs, outputs = counts(n)
        inputs, outputs = (outputs, inputs) if transposed else (inputs, outputs)
        return groups * max(inputs * max(overlap / 3, 1), outputs, inputs * outputs * overlap / 48)

    geometry, extra = draw_geometry(d, rank), None
    if transposed:
        geometry, extra = draw_output_padding(d, geometry)
    fit = fitted if extra is None else partial(spread_over, extra)
    windows, n = draw_windows(d, geometry, channels, cost, fit)
    groups, inputs, outputs = counts(n)
    sides, last = windows.counts if transposed else windows.sides, is_last(d.row)
    image = (*sides, groups * inputs) if last else (groups * inputs, *sides)
    filters = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    args = window_arguments(d, geometry)
    if extra is not None:
        args["output_padding"] = spelt(d, extra, 0)
    return args | {
        "input": d.data(*[n["batch"]] * d["batched"], *image),
        "weight": d.data(*filters, *windows.kernel),
        "bias": d.data(groups * outputs) if d["bias"] else None,
        "padding": padding_argument(d, geometry, args["padding"], last),
        "groups": groups,
        "data_format": d["data_format"],
    }


def describe_conv(rank: int, args: Mapping[str, Any]) -> Mapping[str, Any]:
    call = read_call(rank, **args)
    inputs, outputs = call.kernel.shape[1], len(call.kernel) // call.groups
    inputs, outputs = (outputs, inputs) if call.transposed else (inputs, outputs)
    found: dict[str, Any] = describe_windows(call.windows, args["padding"], call.batched) | {
        "bias": args["bias"] is not None,
        "groups": "one" if call.groups == 1 else "several" if inputs > 1 else "depthwise",
        "data_format": args["data_format"],
        "several_filters": outputs > 1,
        "even_row": call.windows.counts[-1] % 2 == 0,
        "stride_past_row": call.windows.stride[-1] > call.windows.sides[-1]
        and call.windows.padding[-1][0] > 0,
        "even_depth": inputs % 2 == 0,
        "filters": "odd" if outputs % 2 else "even",
    }
    if rank == 3:
        found["padded_depth"] = any(call.windows.padding[0])
        found["kernel_deeper_than_one_slice"] = call.windows.sides[0] == 1 < call.windows.kernel[0]
    if call.transposed:
        extra = per_axis("output_padding", args["output_padding"], rank, least=0)
        past = any(e >= step for e, step in zip(extra, call.windows.stride, strict=True))
        pads = zip(call.windows.padding, extra, strict=True)
        found |= {
            "output_padding": OUTPUT_PADDINGS[any(extra) + past],
            "uneven_padding": any(before != after + e for (before, after), e in pads),
            "input_side_1": found["output_side_1"],
            "output_side_1": found["input_side_1"],
        }
    if rank != 2 or call.transposed:
        found |= {name: words.get(found[name], found[name]) for name, words in COARSER.items()}
    return found


def conv_errors(rank: int, transposed: bool) -> dict[str, ErrorInput]:
    def kernel_too_tall(a: Args) -> Args | None:
        if a["padding"] == "same":
            return None
        height = one_too_tall(read_call(rank, **a).windows)[0]
        return {"weight": resized(a["weight"], 2, height - a["weight"].shape[2])}

    def padding_too_wide(a: Args) -> Args:
        """Less than nothing, since an output without pixels would be as sensible as an error."""
        whole = read_call(rank, **a | {"padding": 0}).windows.sides[0]
        return {"padding": (whole // 2 + 1,) + (0,) * (rank - 1)}

    def output_padding_too_wide(a: Args) -> Args:
        windows = read_call(rank, **a).windows
        extra = max(windows.stride[-1], windows.dilation[-1])
        return {"output_padding": (0,) * (rank - 1) + (extra,)}

    def more_channels(a: Args) -> Args:
        return {"input": resized(a["input"], -1 if is_last(a) else -rank - 1, 1)}

    own: dict[str, ErrorInput] = {"kernel taller than the input": kernel_too_tall}
    if transposed:
        own = {
            "padding wider than the output": padding_too_wide,
            "output_padding one too wide": output_padding_too_wide,
            "output_padding of -1": lambda a: {"output_padding": -1},
        }
    inputs = 0 if transposed else 1
    return {
        **window_errors(rank, rank + 2),
        **own,
        "input one channel more": more_channels,
        "weight one channel more": lambda a: {"weight": resized(a["weight"], inputs, 1)},
        "weight rank one less": lambda a: {"weight": a["weight"][..., 0]},
        "kernel side of 0": lambda a: {"weight": emptied(a["weight"], rank + 1)},
        "bias one value more": lambda a: (
            None if a["bias"] is None else {"bias": resized(a["bias"], 0, 1)}
        ),
        "groups of 0": lambda a: {"groups": 0},
        "groups that do not divide the filters": lambda a: (
            {"weight": resized(a["weight"], 0, 1), "bias": None}
            | (more_channels(a) if transposed else {})
            if a["groups"] > 1
            else None
        ),
        "unknown padding": lambda a: {"padding": "full"},
        "unknown data_format": lambda a: {"data_format": "NHCW"},
    }


def is_last(row: Row) -> bool:
    return bool(row["data_format"].endswith("C"))


def is_valid(row: Row) -> bool:
    needs = {"below the stride": "stride", "past the stride": "dilation"}
    if (step := needs.get(row.get("output_padding", "none"))) and row[step] == "one":
        return False
    # No framework takes an unbatched input together with Paddle's options.
    return row["batched"] or not (paddle_padding(row) or is_last(row))


def convolution(rank: int, transposed: bool = False) -> Definition:
    paddings = ("none", "some", "valid", "per-side")
    own = COARSE_OPTIONS | {"padding": (*paddings, "same")}
    usual, examples = {"kernel": "3-wide", "padding": "some"}, 16
    if transposed:
        own |= {"padding": paddings, "output_padding": OUTPUT_PADDINGS}
        usual, examples = usual | {"stride": "more"}, 24 if rank == 2 else 20
    elif rank == 2:
        paddings_2d = ("none", "equal", "unequal", "valid", "same", "four-sided", "pairs")
        own = WINDOW_OPTIONS | {"padding": paddings_2d}
        usual, examples = {"kernel": "3x3", "padding": "equal"}, 48
    shared: dict[str, tuple[Any, ...]] = {
        "bias": (False, True),
        "groups": ("one", "several", "depthwise"),
        "data_format": DATA_FORMATS[rank],
    }
    return Definition(
        f"conv{'_transpose' * transposed}{rank}d",
        bounds,
        FLOATS,
        data=("input", "weight", "bias"),
        options=Options(own | shared, valid=is_valid, extension=paddle_padding, usual=usual),
        arguments=partial(conv_arguments, rank),
        describe=partial(describe_conv, rank),
        explainer=explainers.convolution(rank, transposed),
        examples=examples,
        breaks=conv_errors(rank, transposed),
    )


OPERATORS = operators(
    *(convolution(rank, transposed) for transposed in (False, True) for rank in (1, 2, 3)),
    *DEFINITIONS,
)
