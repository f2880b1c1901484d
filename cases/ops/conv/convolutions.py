"""The convolutions and the transposed convolutions, in one to three dimensions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw, Sizes
from ....engine.memory_estimates import PER_ELEMENT
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import conv as reference
from ....reference.arguments import DATA_FORMATS, Array, per_axis
from ....reference.bounds import conv as bounds
from ....reference.conv import read_call
from ....reference.windows import Windows
from ...common.invalid import emptied, resized
from ...common.literals import floats, image, ones
from ...common.spatial import int_or_sequence
from . import explainer
from . import windows as sliding

# Only conv2d has the fine options. At every rank, and with output_padding, they give too many rows.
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

GROUPS = ("one", "several", "depthwise")
OUTPUT_PADDINGS = ("none", "below the stride", "past the stride")


def draw_output_padding(d: Draw, geometry: Windows) -> tuple[Windows, tuple[int, ...]]:
    """Draw `output_padding`. It may reach the stride only if the dilation is larger still."""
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


def fit_to_output(extra: tuple[int, ...], geometry: Windows, room: tuple[int, ...]) -> Windows:
    """Return the windows over a transposed call's output.

    With a `room` of 1, they are the fewest that leave a pixel once the padding is cut off.
    """
    padding = tuple((pad[0], pad[1] - e) for pad, e in zip(geometry.padding, extra, strict=True))
    sides = []
    for n, span, stride, pad in zip(room, geometry.spans, geometry.stride, padding, strict=True):
        lone = span - sum(pad)
        sides.append((lone if lone > 0 else (lone - 1) % stride + 1) + (n - 1) * stride)
    return replace(geometry, sides=tuple(sides), padding=padding)


def padding_argument(d: Draw, geometry: Windows, plain: Any, last: bool) -> Any:
    form = d.choice(sliding.PER_SIDE[:2]) if d["padding"] == "per-side" else d["padding"]
    if form == "pairs":
        pairs = [list(pair) for pair in geometry.padding]
        return [[0, 0], *pairs, [0, 0]] if last else [[0, 0], [0, 0], *pairs]
    ends = [end for pair in geometry.padding for end in pair]
    return {"valid": "valid", "same": "same", "four-sided": ends}.get(form, plain)


def sample_inputs(rank: int, d: Draw) -> Args:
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

    geometry, extra = sliding.draw_geometry(d, rank), None
    if transposed:
        geometry, extra = draw_output_padding(d, geometry)
    fit = sliding.fit_to_input if extra is None else partial(fit_to_output, extra)
    windows, n = sliding.draw_windows(d, geometry, channels, cost, fit)
    groups, inputs, outputs = counts(n)
    sides, last = windows.counts if transposed else windows.sides, has_channels_last(d.row)
    image = (*sides, groups * inputs) if last else (groups * inputs, *sides)
    filters = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    args = sliding.window_arguments(d, geometry)
    if extra is not None:
        args["output_padding"] = int_or_sequence(d, extra, 0)
    return args | {
        "input": d.data(*[n["batch"]] * d["batched"], *image),
        "weight": d.data(*filters, *windows.kernel),
        "bias": d.data(groups * outputs) if d["bias"] else None,
        "padding": padding_argument(d, geometry, args["padding"], last),
        "groups": groups,
        "data_format": d["data_format"],
    }


def features(rank: int, args: Mapping[str, Any]) -> Mapping[str, Any]:
    call = read_call(args)
    inputs, outputs = call.kernel.shape[1], len(call.kernel) // call.groups
    inputs, outputs = (outputs, inputs) if call.transposed else (inputs, outputs)
    found: dict[str, Any] = sliding.window_features(call.windows, args["padding"], call.batched) | {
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


def error_inputs(rank: int, transposed: bool) -> dict[str, ErrorInput]:
    def kernel_too_tall(a: Args) -> Args | None:
        if a["padding"] == "same":
            return None
        height = sliding.one_too_tall(read_call(a).windows)[0]
        return {"weight": resized(a["weight"], 2, height - a["weight"].shape[2])}

    def padding_too_wide(a: Args) -> Args:
        """Leave a negative length, since an empty output would be as sensible as an error."""
        whole = read_call(a | {"padding": 0}).windows.sides[0]
        return {"padding": (whole // 2 + 1,) + (0,) * (rank - 1)}

    def output_padding_too_wide(a: Args) -> Args:
        windows = read_call(a).windows
        extra = max(windows.stride[-1], windows.dilation[-1])
        return {"output_padding": (0,) * (rank - 1) + (extra,)}

    def more_channels(a: Args) -> Args:
        return {"input": resized(a["input"], -1 if has_channels_last(a) else -rank - 1, 1)}

    own: dict[str, ErrorInput] = {"kernel taller than the input": kernel_too_tall}
    if transposed:
        own = {
            "padding wider than the output": padding_too_wide,
            "output_padding one too wide": output_padding_too_wide,
            "output_padding of -1": lambda a: {"output_padding": -1},
        }
    inputs = 0 if transposed else 1
    return {
        **sliding.window_errors(rank, rank + 2),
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


def has_channels_last(row: Row) -> bool:
    return bool(row["data_format"].endswith("C"))


def is_valid(row: Row) -> bool:
    needs = {"below the stride": "stride", "past the stride": "dilation"}
    if (step := needs.get(row.get("output_padding", "none"))) and row[step] == "one":
        return False
    # No framework takes an unbatched input together with Paddle's options.
    return row["batched"] or not (sliding.is_paddle_padding(row) or has_channels_last(row))


def memory(rank: int, transposed: bool, args: Mapping[str, Any]) -> int:
    call = reference.read_conv(rank, **args, transposed=transposed)
    batch, channels = len(call.image), call.kernel.shape[1] * call.groups
    out = (
        channels * prod(call.windows.sides)
        if transposed
        else len(call.kernel) * prod(call.windows.counts)
    )
    # The reference works in blocks, but a kernel may write out all its columns.
    return int(
        PER_ELEMENT * batch * out + 16 * sliding.column_elements(call.windows, batch * channels)
    )


def spec(
    function: Callable[..., Array], rank: int, *known_values: KnownValue, transposed: bool = False
) -> OpSpec:
    paddings = ("none", "some", "valid", "per-side")
    options = COARSE_OPTIONS | {"padding": (*paddings, "same")}
    usual, examples = {"kernel": "3-wide", "padding": "some"}, 16
    if transposed:
        options |= {"padding": paddings, "output_padding": OUTPUT_PADDINGS}
        usual, examples = usual | {"stride": "more"}, 24 if rank == 2 else 20
    elif rank == 2:
        paddings_2d = ("none", "equal", "unequal", "valid", "same", "four-sided", "pairs")
        options = sliding.WINDOW_OPTIONS | {"padding": paddings_2d}
        usual, examples = {"kernel": "3x3", "padding": "equal"}, 48
    options |= {"bias": (False, True), "groups": GROUPS, "data_format": DATA_FORMATS[rank]}
    return OpSpec(
        function,
        bound=bounds.convolution,
        gradient=bounds.convolution_gradient,
        params={"input": Data(), "weight": Data(), "bias": Data()},
        options=Options(options, is_valid, extension=sliding.is_paddle_padding, usual=usual),
        sample_inputs=partial(sample_inputs, rank),
        error_inputs=error_inputs(rank, transposed),
        features=partial(features, rank),
        known_values=known_values,
        explainer=explainer.TRANSPOSED if transposed else explainer.CONVOLUTION,
        examples=examples,
        memory=partial(memory, rank, transposed),
    )


def known(name: str, input: Array, weight: Array, right: Any, **options: Any) -> KnownValue:
    return KnownValue(name, {"input": input, "weight": weight, **options}, right)


def overlaps(height: int, width: int) -> Array:
    """Return how many pixels a 3×3 window covers at each place, with a padding of 1."""
    return np.outer([2, *[3] * (height - 2), 2], [2, *[3] * (width - 2), 2])


FIVE_FILTERS = floats([1, 2, 3, 4, 5]).reshape(5, 1, 1, 1) * ones(5, 3, 3, 3)
ROW, TWO_TAPS = image([[1, 2, 3, 4, 5]]), image([1, 10])

SPECS = [
    spec(
        reference.conv2d,
        2,
        known(
            "padding_keeps_the_size",
            ones(1, 1, 16, 16),
            ones(1, 1, 3, 3),
            [[overlaps(16, 16).tolist()]],
            padding=1,
        ),
        known(
            "five_filters",
            ones(2, 3, 13, 16),
            FIVE_FILTERS,
            [[(3 * k * overlaps(13, 16)).tolist() for k in range(1, 6)]] * 2,
            padding=1,
        ),
        known("kernel_is_not_flipped", ROW, TWO_TAPS[None], [21, 32, 43, 54]),
        known(
            "same_with_dilation", ROW, ones(1, 1, 1, 3), [4, 6, 9, 6, 8], padding="same", dilation=2
        ),
    ),
    spec(
        reference.conv1d,
        1,
        known("stride_and_padding", ROW[0], TWO_TAPS, [[[10, 32, 54]]], stride=2, padding=1),
    ),
    spec(
        reference.conv3d,
        3,
        known(
            "kernel_runs_along_the_depth",
            ROW.reshape(1, 1, 5, 1, 1),
            TWO_TAPS.reshape(1, 1, 2, 1, 1),
            [21, 32, 43, 54],
        ),
    ),
    spec(
        reference.conv_transpose1d,
        1,
        known("is_a_product_of_polynomials", image([1, 2, 3]), TWO_TAPS, [[[1, 12, 23, 30]]]),
        known(
            "output_padding_gives_back_what_padding_cut",
            image([1, 2]),
            image([1, 10, 100]),
            [[[10, 102, 20, 200]]],
            stride=2,
            padding=1,
            output_padding=1,
        ),
        transposed=True,
    ),
    spec(
        reference.conv_transpose2d,
        2,
        known(
            "each_pixel_stamps_the_kernel",
            image([[1, 10]]),
            image([[1, 2], [3, 4]]),
            [[[[1, 2, 10, 20], [3, 4, 30, 40]]]],
            stride=2,
        ),
        transposed=True,
    ),
    spec(
        reference.conv_transpose3d,
        3,
        known(
            "overlaps_add_up",
            ones(1, 1, 2, 1, 2),
            ones(1, 1, 2, 1, 2),
            [[[[[1, 2, 1]], [[2, 4, 2]], [[1, 2, 1]]]]],
        ),
        transposed=True,
    ),
]
