"""layer_norm, group_norm, instance_norm, batch_norm and rms_norm."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....engine.case import numpy_dtype
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, other_values, place
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, State
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import normalization as reference
from ....reference.arguments import Array
from ....reference.bounds import standardising as bounds
from ....reference.bounds.precision import FORMATS
from ....reference.bounds.rules import finite_part
from ....reference.standardising import NormCall, channel_axis, read_norm
from ...common.axes import shape_of
from ...common.elementwise import uniform
from ...common.invalid import resized
from ...common.literals import floats
from . import shared
from .shared import COST, LAYOUT, draw_image, draw_input, image_features, inexact_in_float32

AFFINE = {"weight": SWITCH, "bias": SWITCH}
USUAL = dict.fromkeys(AFFINE, True)
LAYERS = {"leading_axes": (1, 0, 2), "several_axes": SWITCH}
# Apart from the default, every format holds these exactly.
EPSILONS = (1e-5, 2.0**-10, 0.25, 0.0)
MOMENTA = (0.1, 0.0, 0.75, 1.0)
RUNNING = {"running_mean": State(), "running_var": State(uniform(1, 4))}
PHRASES = shared.PHRASES | {
    "leading_axes": "{} leading axes",
    "several_axes": "several normalised axes",
    "grouping": "{} as the groups",
    "grouping=one": "one group",
    "grouping=some": "several groups of several channels",
    "grouping=channels": "a group for each channel",
    "lone_value": "one sample with one value in each group",
    "running": "running statistics",
    "running_moves": "running statistics that are updated",
    "batch_of_one": "a batch of one, or one that can be viewed so",
    "empty_batch": "an empty batch",
    "affine_hides_input": "a weight or bias that cannot be undone accurately",
    "squares_overflow": "squares whose sum overflows",
    "large_mean": "a mean over 4 times the spread",
}


def draw_affine(d: Draw, *shape: int) -> Args:
    return {name: d.data(*shape) for name in AFFINE if d.row.get(name)} | {"eps": d["eps"]}


def layer_inputs(d: Draw) -> Args:
    normalized = d.integer(2, 3) if d["several_axes"] else 1
    shape = shape_of(d, d["leading_axes"] + normalized, cost=COST)
    tail = shape[d["leading_axes"] :]
    args = {"input": draw_input(d, *shape), "normalized_shape": d.sequence(tail)}
    return args | draw_affine(d, *tail)


def group_inputs(d: Draw) -> Args:
    # The channels are drawn as two axes: the groups, and the channels of one group.
    batch, groups, members, *sides = shape_of(d, d["rank"] + 1, [0, *range(3, d["rank"] + 1)], COST)
    groups, members = {
        "one": (1, groups * members),
        "some": (max(groups, 2), max(members, 2)),
        "channels": (max(groups * members, 2), 1),
    }[d["grouping"]]
    args = draw_image(d, [batch, groups * members, *sides]) | {"num_groups": groups}
    return args | draw_affine(d, groups * members)


def has_sides(row: Row) -> bool:
    return bool(row["rank"] > 2 or row.get("data_format") != "channels_last")


def output_hides_input(call: NormCall, dtype: str) -> bool:
    """Say whether (out − bias) / weight fails to give back the standardised input."""
    if not call.input.size or (call.weight is None and call.bias is None):
        return False
    weight = 1 if call.weight is None else abs(call.weight)
    bias = 0 if call.bias is None else abs(call.bias)
    variance, own = call.statistics(call.x)[1], FORMATS[dtype]
    typical = weight * np.sqrt(variance / (variance + call.eps))
    fits = weight * call.count + bias < own.largest
    return not np.all(fits & (4 * typical > bias + own.normal))


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    call, x = read_norm(args), args["input"]
    found: dict[str, Any] = {name: args[name] is not None for name in AFFINE if name in args}
    found |= {n: args[n] for n in ("eps", "momentum", "training", "use_input_stats") if n in args}
    if "normalized_shape" in args:
        normalized = np.size(args["normalized_shape"])
        found |= {"leading_axes": x.ndim - normalized, "several_axes": normalized > 1}
    else:
        found |= image_features(args)
    if "num_groups" in args:
        groups, members = call.shape[1:3]
        found["grouping"] = "one" if groups == 1 else "channels" if members == 1 else "some"
        found["lone_value"] = call.shape[0] * call.count == 1
        found["affine_hides_input"] = output_hides_input(call, x.dtype.name)
    if "momentum" in args:
        found["running"] = call.running is not None
        found["running_moves"] = found["running"] and call.training and call.momentum != 0
        # An instance norm is a batch norm of one sample that has the channels of all samples.
        folds = "use_input_stats" in args and call.shape[1] == 1
        found |= {"empty_batch": len(x) == 0, "batch_of_one": len(x) == 1 or folds}
    mean, variance = call.statistics(call.x)
    squares = np.sum(finite_part(call.x) ** 2, call.axes)
    largest = FORMATS["float64" if x.dtype == np.float64 else "float32"].largest
    return found | {
        "inexact_scalar": inexact_in_float32(call.eps, 1 - call.momentum * call.training),
        "squares_overflow": call.training and (squares > largest).any(),
        "large_mean": call.training and (mean**2 > 16 * (variance + call.eps)).any(),
    }


def ones_like_weight(args: Args) -> Array:
    x = args["input"]
    if "normalized_shape" in args:
        return np.ones(args["normalized_shape"], x.dtype)
    return np.ones(x.shape[channel_axis(args.get("data_format"), x.ndim)], x.dtype)


def wrong_length(name: str, change: int, args: Args) -> Args | None:
    right = ones_like_weight(args)
    return {name: resized(right, -1, change)} if right.shape[-1] + change else None


def with_channels_first(args: Args, x: Array) -> Args:
    return {"input": x} | ({"data_format": None} if "data_format" in args else {})


LONGER_WEIGHT: dict[str, ErrorInput] = {"weight one longer": partial(wrong_length, "weight", 1)}
LONGER_BIAS: dict[str, ErrorInput] = {"bias one longer": partial(wrong_length, "bias", 1)}
LAYER_ERRORS: dict[str, ErrorInput] = {
    "normalized_shape one longer": lambda a: {
        "normalized_shape": [*a["normalized_shape"][:-1], a["normalized_shape"][-1] + 1]
    },
    "normalized_shape with an axis too many": lambda a: {
        "normalized_shape": [1, *a["input"].shape]
    },
    "normalized_shape empty": lambda a: {"normalized_shape": []},
    **LONGER_WEIGHT,
    "weight one shorter": partial(wrong_length, "weight", -1),
}
CHANNEL_ERRORS: dict[str, ErrorInput] = {
    **LONGER_WEIGHT,
    **LONGER_BIAS,
    "input without channels": lambda a: with_channels_first(a, ones_like_weight(a)),
}


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = read_norm(args)

    def here(part: Array) -> str:
        return number(call.restored(part)[index])

    mean, variance = call.statistics(call.x) if call.training or not call.running else call.running
    source = f"its {call.count} values have" if call.training else "the running statistics give"
    spread = "variance" if call.centred else "mean square"
    centre = f"mean {here(mean)} and " if call.centred else ""
    formula = f"({here(call.x)} − {here(mean)})" if call.centred else here(call.x)
    formula += f" / √({here(variance)} + {number(call.eps)})"
    formula += "" if call.weight is None else f" · {here(call.weight)}"
    formula += "" if call.bias is None else f" + {here(call.bias)}"
    steps = (
        f"for the slice of {place('input', index)}, {source} {centre}{spread} {here(variance)}",
        f"{place('out', index)} = {formula} = {number(call.out()[index])}",
    )
    return Trace(steps)


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    for name in (name for name in AFFINE if args.get(name) is not None):
        yield Mistake(f"{name} is left out", {name: None})
    yield from other_values(args, "eps", (1e-5, 1e-6, 0.0))
    for name in (name for name in ("training", "use_input_stats") if name in args):
        yield from other_values(args, name, SWITCH)
    if "num_groups" in args:
        groups, members = read_norm(args).shape[1:3]
        yield from other_values(args, "num_groups", dict.fromkeys((1, members, groups * members)))


norm = partial(
    OpSpec,
    bound=bounds.norm,
    gradient=bounds.norm_gradient,
    params={"input": Data(), "weight": Data(), "bias": Data()},
    features=features,
    explainer=Explainer(trace, mistakes, phrases=PHRASES),
)


def running_norm(
    function: Callable[..., Array],
    switch: str,
    options: Mapping[str, Any],
    usual: Row,
    known_values: list[KnownValue],
) -> OpSpec:
    """Return the spec of a norm with running statistics. With `switch` on, it uses the input's."""

    def is_valid(row: Row) -> bool:
        updates = row[switch] and row["running"]
        has_statistics = row[switch] or row["running"]
        return has_statistics and (updates or row["momentum"] == MOMENTA[0]) and has_sides(row)

    def sample_inputs(d: Draw) -> Args:
        shape = list(shape_of(d, d["rank"], [0, *range(2, d["rank"])], COST))
        if d[switch] and prod(shape[2:]) * (shape[0] if switch == "training" else 1) == 1:
            shape[-1 if len(shape) > 2 else 0] = 2
        args = draw_image(d, shape) | draw_affine(d, shape[1]) | dict.fromkeys(RUNNING)
        if d["running"]:
            args |= {"running_mean": d.data(shape[1]), "running_var": abs(d.data(shape[1]))}
        return args | {switch: d[switch], "momentum": d["momentum"]}

    def longer(name: str, args: Args) -> Args:
        return {each: resized(ones_like_weight(args), 0, int(each == name)) for each in RUNNING}

    common = {"running": SWITCH, "momentum": MOMENTA, "eps": (*EPSILONS[:3], 2.0**-40)}
    return norm(
        function,
        params={"input": Data(), **RUNNING, "weight": Data(), "bias": Data()},
        options=Options({**options, **common, **AFFINE}, is_valid, usual={**USUAL, **usual}),
        sample_inputs=sample_inputs,
        error_inputs={
            **CHANNEL_ERRORS,
            "running_mean one longer": partial(longer, "running_mean"),
            "running_var one longer": partial(longer, "running_var"),
            "no statistics to use": lambda a: dict.fromkeys(RUNNING) | {switch: False},
            "one value for each variance": lambda a: (
                with_channels_first(a, ones_like_weight(a)[None, :, None]) | {switch: True}
            ),
        },
        known_values=known_values,
    )


# Each pair has a variance so large that eps does not show in six digits.
PAIRS = {"input": floats([[[-10, 30], [100, 0]]])}
WEIGHTED = PAIRS | {"weight": floats([2, 3]), "bias": floats([1, -1])}
TRACKED = PAIRS | {"running_mean": floats([10, 20]), "running_var": floats([400, 1600])}
# The bias cancels all of the weight but the digits that bfloat16 lacks.
MIXED = {
    "input": np.array([[-1, 1]], numpy_dtype("bfloat16")),
    "normalized_shape": [2],
    "weight": floats([1 + 2**-10, 1 + 2**-9]),
    "bias": floats([1, -1]),
    "eps": 0.0,
}

SPECS = [
    norm(
        reference.layer_norm,
        params={"input": Data()} | dict.fromkeys(AFFINE, Data(float32_for_half=True)),
        options=Options({**LAYERS, **AFFINE, "eps": EPSILONS}, usual=USUAL),
        sample_inputs=layer_inputs,
        error_inputs=LAYER_ERRORS | LONGER_BIAS,
        known_values=[
            KnownValue("pairs", WEIGHTED | {"normalized_shape": [2]}, [-1, 2, 3, -4]),
            KnownValue("float32_weights", MIXED, [-(2**-10), 2**-9]),
        ],
    ),
    norm(
        reference.group_norm,
        options=Options(
            {"rank": (3, 4, 2, 5), "grouping": ("one", "some", "channels"), "eps": EPSILONS}
            | AFFINE
            | LAYOUT,
            has_sides,
            usual=USUAL | {"rank": 4, "grouping": "some"},
        ),
        sample_inputs=group_inputs,
        error_inputs={
            **CHANNEL_ERRORS,
            "num_groups of 0": lambda a: {"num_groups": 0},
            "num_groups one more than the channels": lambda a: {
                "num_groups": len(ones_like_weight(a)) + 1
            },
            "num_groups leaves a channel over": lambda a: (
                {"num_groups": n - 1} if (n := len(ones_like_weight(a))) > 2 else None
            ),
        },
        known_values=[KnownValue("pairs", WEIGHTED | {"num_groups": 2}, [-1, 3, 2, -4])],
    ),
    running_norm(
        reference.instance_norm,
        "use_input_stats",
        options={"rank": (3, 4, 5), "use_input_stats": (True, False)},
        usual={"rank": 4},
        known_values=[KnownValue("pairs", WEIGHTED, [-1, 3, 2, -4])],
    ),
    running_norm(
        reference.batch_norm,
        "training",
        options={"rank": (2, 3, 4, 5), "training": SWITCH, **LAYOUT},
        usual={"rank": 4, "running": True},
        known_values=[
            KnownValue("inference", TRACKED, [-1, 1, 2, -0.5]),
            KnownValue("training", TRACKED | {"training": True, "momentum": 0.0}, [-1, 1, 1, -1]),
        ],
    ),
    norm(
        reference.rms_norm,
        params={"input": Data(), "weight": Data()},
        options=Options({**LAYERS, "weight": SWITCH, "eps": (None, 1e-5, 0.25, 0.0)}, usual=USUAL),
        sample_inputs=layer_inputs,
        error_inputs=LAYER_ERRORS,
        known_values=[
            KnownValue("rms_of_5", {"input": floats([1, 7]), "normalized_shape": [2]}, [0.2, 1.4])
        ],
        examples=10,
    ),
]
