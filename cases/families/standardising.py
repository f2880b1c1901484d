"""Cases for the layer, RMS, group, instance and batch norms."""

from collections.abc import Callable, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ... import reference
from ...adapters.native import FLOATS
from ...engine import values
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference import standardising
from ...reference.arguments import Array
from ...reference.bounds import standardising as bounds
from ...reference.bounds.precision import FORMATS
from ..common.axes import shape_of
from ..define import Args, Definition, ErrorInput, Meaning, resized
from ..explainers import normalization as explainers

READERS: dict[str, bounds.Reader] = {
    "layer_norm": standardising.of_layers,
    "rms_norm": standardising.of_rms,
    "group_norm": standardising.of_groups,
    "instance_norm": standardising.of_instances,
    "batch_norm": standardising.of_batches,
}
RUNNING = ("running_mean", "running_var")
SWITCH = (False, True)
AFFINE = {"weight": SWITCH, "bias": SWITCH}
# But for the default, every format holds these exactly.
EPSILONS = (1e-5, 2.0**-10, 0.25, 0.0)
MOMENTA = (0.1, 0.0, 0.75, 1.0)
LAYOUT = {"data_format": ("channels_first", "channels_last")}
COST = 4


def samples(d: Draw, *shape: int) -> Array:
    """Often with a large mean, and above all for views, which get a variance of their own."""
    if not d.one_in(2 if "layout" in d.row else 4):
        return d.data(*shape)
    noise = d.rng.standard_normal(shape) * d.choice([1, 0.1])
    return values.rounded(d.choice([1000, -30]) + noise, d.dtype)


def affine(d: Draw, *shape: int) -> Args:
    return {name: d.data(*shape) for name in AFFINE if d.row.get(name)} | {"eps": d["eps"]}


def layer_arguments(d: Draw) -> Args:
    normalized = d.integer(2, 3) if d["several_axes"] else 1
    shape = shape_of(d, d["leading_axes"] + normalized, cost=COST)
    tail = shape[d["leading_axes"] :]
    return {"input": samples(d, *shape), "normalized_shape": d.sequence(tail)} | affine(d, *tail)


def image(d: Draw, shape: list[int]) -> Args:
    """From a shape with the channels first."""
    if d.row.get("data_format") != "channels_last":
        return {"input": samples(d, *shape)}
    name = standardising.FORMATS[len(shape)][1]
    return {"input": samples(d, shape[0], *shape[2:], shape[1]), "data_format": name}


def describe_image(args: Mapping[str, Any]) -> dict[str, Any]:
    rank = args["input"].ndim
    last = standardising.channel_axis(args.get("data_format"), rank) == -1
    return {"rank": rank} | (
        {"data_format": LAYOUT["data_format"][last]} if "data_format" in args else {}
    )


def group_arguments(d: Draw) -> Args:
    # Drawn with two axes for the channels: the groups, and those of one group.
    batch, groups, members, *sides = shape_of(d, d["rank"] + 1, [0, *range(3, d["rank"] + 1)], COST)
    groups, members = {
        "one": (1, groups * members),
        "some": (max(groups, 2), max(members, 2)),
        "channels": (max(groups * members, 2), 1),
    }[d["grouping"]]
    args = image(d, [batch, groups * members, *sides]) | {"num_groups": groups}
    return args | affine(d, groups * members)


def channel_arguments(switch: str, d: Draw) -> Args:
    shape = list(shape_of(d, d["rank"], [0, *range(2, d["rank"])], COST))
    if d[switch] and prod(shape[2:]) * (shape[0] if switch == "training" else 1) == 1:
        shape[-1 if len(shape) > 2 else 0] = 2
    args = image(d, shape) | affine(d, shape[1]) | dict.fromkeys(RUNNING)
    if d["running"]:
        args |= {"running_mean": d.data(shape[1]), "running_var": abs(d.data(shape[1]))}
    return args | {switch: d[switch], "momentum": d["momentum"]}


def channel_options(switch: str, own: Mapping[str, Any], **usual: Any) -> Options:
    def valid(row: Row) -> bool:
        updates = row[switch] and row["running"]
        return bool(
            (row[switch] or row["running"])
            and (updates or row["momentum"] == MOMENTA[0])
            and has_sides(row)
        )

    common = {"running": SWITCH, "momentum": MOMENTA, "eps": (*EPSILONS[:3], 2.0**-40)}
    return Options({**own, **common, **AFFINE}, valid, usual=dict.fromkeys(AFFINE, True) | usual)


def has_sides(row: Row) -> bool:
    return bool(row["rank"] > 2 or row.get("data_format") != "channels_last")


def is_inexact(*scalars: float) -> bool:
    return any(float(np.float32(each)) != each for each in scalars)


def hides_standardised(call: standardising.Standardising, dtype: str) -> bool:
    """Whether (out − bias) / weight fails to give back the standardised input."""
    if not call.input.size or (call.weight is None and call.bias is None):
        return False
    weight = 1 if call.weight is None else abs(call.weight)
    bias = 0 if call.bias is None else abs(call.bias)
    variance, own = call.statistics(call.x)[1], FORMATS[dtype]
    typical = weight * np.sqrt(variance / (variance + call.eps))
    fits = weight * call.count + bias < own.largest
    return not np.all(fits & (4 * typical > bias + own.normal))


def describe(read: bounds.Reader, args: Mapping[str, Any]) -> dict[str, Any]:
    call, x = read(**args), args["input"]
    found: dict[str, Any] = {name: args[name] is not None for name in AFFINE if name in args}
    found |= {n: args[n] for n in ("eps", "momentum", "training", "use_input_stats") if n in args}
    if "normalized_shape" in args:
        normalized = np.size(args["normalized_shape"])
        found |= {"leading_axes": x.ndim - normalized, "several_axes": normalized > 1}
    else:
        found |= describe_image(args)
    if "num_groups" in args:
        groups, members = call.shape[1:3]
        found["grouping"] = "one" if groups == 1 else "channels" if members == 1 else "some"
        found["lone_value"] = call.shape[0] * call.count == 1
    if "momentum" in args:
        found["running"] = call.running is not None
        found["running_moves"] = found["running"] and call.measures and call.momentum != 0
        # An instance norm is a batch norm of one sample, whose channels are all the samples'.
        folds = "use_input_stats" in args and call.shape[1] == 1
        found |= {"empty_batch": len(x) == 0, "batch_of_one": len(x) == 1 or folds}
    with np.errstate(all="ignore"):
        if "num_groups" in args:
            found["affine_hides_input"] = hides_standardised(call, x.dtype.name)
        mean, variance = call.statistics(call.x)
        squares = np.sum(np.where(np.isfinite(call.x), call.x, 0) ** 2, call.axes)
        largest = FORMATS["float64" if x.dtype == np.float64 else "float32"].largest
        return found | {
            "inexact_scalar": is_inexact(call.eps, 1 - call.momentum * call.measures),
            "squares_overflow": call.measures and (squares > largest).any(),
            "large_mean": call.measures and (mean**2 > 16 * (variance + call.eps)).any(),
        }


def longer(name: str, like: Callable[[Args], Any], change: int = 1) -> ErrorInput:
    """A vector that is off by one. `like` gives one of the right shape."""

    def broken(args: Args) -> Args | None:
        right = like(args)
        return {name: resized(right, -1, change)} if right.shape[-1] + change else None

    return broken


def per_channel(args: Args) -> Any:
    x = args["input"]
    return np.ones(x.shape[standardising.channel_axis(args.get("data_format"), x.ndim)], x.dtype)


def per_element(args: Args) -> Any:
    return np.ones(args["normalized_shape"], args["input"].dtype)


def lone_values(switch: str, args: Args) -> Args:
    x = per_channel(args)
    return {"input": x[None, :, None], switch: True} | (
        {"data_format": None} if "data_format" in args else {}
    )


def without_channels(args: Args) -> Args:
    return {"input": per_channel(args)} | ({"data_format": None} if "data_format" in args else {})


def shape_break(change: Callable[[list[int], Args], list[int]]) -> ErrorInput:
    return lambda a: {"normalized_shape": change(list(a["normalized_shape"]), a)}


LAYER_ERRORS = {
    "normalized_shape one longer": shape_break(lambda tail, a: [*tail[:-1], tail[-1] + 1]),
    "normalized_shape with an axis too many": shape_break(lambda tail, a: [1, *a["input"].shape]),
    "normalized_shape empty": shape_break(lambda tail, a: []),
    "weight one longer": longer("weight", per_element),
    "weight one shorter": longer("weight", per_element, -1),
}
CHANNEL_ERRORS = {
    "weight one longer": longer("weight", per_channel),
    "bias one longer": longer("bias", per_channel),
    "input without channels": without_channels,
}


def running_errors(switch: str) -> dict[str, ErrorInput]:
    def running(mean: int, variance: int) -> ErrorInput:
        return lambda a: {
            "running_mean": resized(per_channel(a), 0, mean),
            "running_var": resized(per_channel(a), 0, variance),
        }

    return CHANNEL_ERRORS | {
        "running_mean one longer": running(1, 0),
        "running_var one longer": running(0, 1),
        "no statistics to use": lambda a: dict.fromkeys(RUNNING) | {switch: False},
        "one value for each variance": partial(lone_values, switch),
    }


def definition(
    name: str, options: Options, arguments: Callable[[Draw], Args], breaks: Mapping[str, ErrorInput]
) -> Definition:
    read, tracks = READERS[name], "running" in options.values
    expect, gradient = partial(bounds.expect, read), partial(bounds.expect_gradient, read)
    running = RUNNING if tracks else ()
    return Definition(
        name,
        Meaning("normalization", getattr(reference, name), expect, gradient, bounds.FORMULA),
        FLOATS,
        data=("input", *running, *(each for each in AFFINE if each in options.values)),
        options=options,
        arguments=arguments,
        describe=partial(describe, read),
        breaks=breaks,
        explainer=explainers.standardising(read),
        examples=10 if name == "rms_norm" else 24,
        constant=running,
        updates=running,
    )


LAYERS = {"leading_axes": (1, 0, 2), "several_axes": SWITCH}
USUAL = dict.fromkeys(AFFINE, True)
DEFINITIONS = (
    definition(
        "layer_norm",
        Options({**LAYERS, **AFFINE, "eps": EPSILONS}, usual=USUAL),
        layer_arguments,
        LAYER_ERRORS | {"bias one longer": longer("bias", per_element)},
    ),
    definition(
        "group_norm",
        Options(
            {"rank": (3, 4, 2, 5), "grouping": ("one", "some", "channels"), "eps": EPSILONS}
            | AFFINE
            | LAYOUT,
            has_sides,
            usual=USUAL | {"rank": 4, "grouping": "some"},
        ),
        group_arguments,
        CHANNEL_ERRORS
        | {
            "num_groups of 0": lambda a: {"num_groups": 0},
            "num_groups one more than the channels": lambda a: {
                "num_groups": len(per_channel(a)) + 1
            },
            "num_groups leaves a channel over": lambda a: (
                {"num_groups": len(per_channel(a)) - 1} if len(per_channel(a)) > 2 else None
            ),
        },
    ),
    definition(
        "instance_norm",
        channel_options(
            "use_input_stats", {"rank": (3, 4, 5), "use_input_stats": (True, False)}, rank=4
        ),
        partial(channel_arguments, "use_input_stats"),
        running_errors("use_input_stats"),
    ),
    definition(
        "batch_norm",
        channel_options(
            "training", {"rank": (2, 3, 4, 5), "training": SWITCH, **LAYOUT}, rank=4, running=True
        ),
        partial(channel_arguments, "training"),
        running_errors("training"),
    ),
    definition(
        "rms_norm",
        Options({**LAYERS, "weight": SWITCH, "eps": (None, *EPSILONS[::2], 0.0)}, usual=USUAL),
        layer_arguments,
        LAYER_ERRORS,
    ),
)
