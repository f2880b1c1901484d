"""cdist and cosine_similarity."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....engine import values
from ....engine.draw import Draw, Sizes
from ....engine.explainer import Explainer, Index, number, numbers, other_values, place
from ....engine.memory_estimates import BROADCAST, elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import distances as reference
from ....reference.arguments import quiet
from ....reference.bounds import distances as bounds
from ....reference.bounds.precision import FLOAT32, FLOAT64, FORMATS
from ....reference.distances import FEW_POINTS, by_matmul, length, read_cdist, read_cosine
from ...common import axes, batches
from ...common.batches import (
    batch_features,
    batch_pair,
    clashing,
    draw_batch,
    longer,
    product_size,
    source_index,
)
from ...common.literals import floats

ORDERS: dict[str, list[float]] = {
    "2": [2.0, 2],
    "1": [1.0, 1],
    "0": [0.0],
    "inf": [np.inf],
    "below 1": [0.5, 0.75],
    "between 1 and 2": [1.5, 1.7],
    "above 2": [3.0, 2.5, 4, 7.0],
}

EPSILONS = {"default": 1e-8, "large": 0.5, "zero": 0.0}


def cdist_inputs(d: Draw) -> Args:
    def cost(n: Sizes) -> float:
        return 2 * max(n["first"], d["many_points"] * FEW_POINTS) * n["second"] * n["width"]

    rank = d.integer(1 + (d["broadcast"] == "both"), 2) if d["batched"] else 0
    batch, n = draw_batch(d, rank, {"first": 5, "second": 5, "width": 6}, cost)
    counts = [n["first"], n["second"]]
    if d["many_points"]:
        counts[0] = max(counts[0], FEW_POINTS + 1) if counts[0] else 0
        counts = counts[:: d.choice([1, -1])]
    else:
        counts = [min(count, FEW_POINTS) for count in counts]
    x1, x2 = (
        d.data(*lead, count, n["width"])
        for lead, count in zip(batch_pair(d, batch), counts, strict=True)
    )
    if x1.size and x2.size and d.one_in(3):
        # Put one point in both sets, or nearly so, as when a set is compared with itself.
        moved = x1.reshape(-1, n["width"])[0].astype(np.float64) * d.choice([1, 1, 1 + 2**-7])
        x2[..., d.integer(0, counts[1] - 1), :] = values.rounded(moved, d.dtype)
    return {"x1": x1, "x2": x2, "p": d.choice(ORDERS[d["p"]]), "compute_mode": d["compute_mode"]}


@quiet
def cdist_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    a, b, order = read_cdist(**args)
    x1, x2, gap = args["x1"], args["x2"], a - b
    format, distance = FORMATS.get(x1.dtype.name, FLOAT64), length(gap, order, -1)
    # `size` is what ‖a‖² + ‖b‖² − 2a·b adds up, and `lost` is its largest rounding error.
    size = ((abs(a) + abs(b)) ** 2).sum(-1)
    lost = (2 * a.shape[-1] + 4) * (format.unit * size + format.subnormal)
    between = "below 1" if order < 1 else "between 1 and 2" if order < 2 else "above 2"
    return batch_features(x1.shape[:-2], x2.shape[:-2]) | {
        "p": f"{order:g}" if order in (0, 1, 2, np.inf) else between,
        "compute_mode": args["compute_mode"],
        "batched": max(x1.ndim, x2.ndim) > 2,
        "many_points": max(x1.shape[-2], x2.shape[-2]) > FEW_POINTS,
        "by_matmul": by_matmul(x1, x2, order, args["compute_mode"]),
        "near_points": bool((distance**2 <= lost).any()),
        "empty_points": 0 in gap.shape[-3:],
        "nan_difference": bool(np.isnan(gap).any()),
        "square_overflows": bool((size > format.largest).any()),
        "small_power": bool(((distance > 0) & (distance ** (order - 1) < 1e-5)).any()),
    }


@quiet
def trace_cdist(args: Mapping[str, Any], index: Index) -> Trace:
    a, b, order = read_cdist(**args)
    first, second = (x[source_index(np.empty(x.shape[:-1], bool), index)] for x in (a, b))
    return Trace(
        (
            f"{place('out', index)} compares {numbers(first)} with {numbers(second)}",
            f"it is the {order:g}-norm of their difference, {numbers(first - second)}",
        )
    )


def cosine_inputs(d: Draw) -> Args:
    shapes = batch_pair(d, axes.shape_of(d, d["rank"], cost=2))
    x1, x2 = (d.data(*shape) for shape in shapes)
    if x1.shape == x2.shape and d.one_in(5):
        # For parallel vectors, the two terms of the gradient cancel.
        x2 = values.rounded(x1.astype(np.float64) * d.choice([1, -2]), d.dtype)
    return {
        "x1": x1,
        "x2": x2,
        "dim": axes.axis_and_dim(d, d["rank"])[1],
        "eps": EPSILONS[d["eps"]],
    }


@quiet
def cosine_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    a, b, axis, eps = read_cosine(**args)
    x1, x2, dim = args["x1"], args["x2"], args["dim"]
    first, second = length(a, 2, axis), length(b, 2, axis)
    format, (lower, rank) = FORMATS.get(x1.dtype.name, FLOAT64), sorted((x1.ndim, x2.ndim))
    # Squares of a half type are summed in float32.
    most = min(format.largest, max(format.largest, FLOAT32.largest) ** 0.5) / 2
    larger, exponent = np.fmax(first, second), abs(np.frexp(first * second)[1])
    found = axes.describe_broadcast(x1.shape, x2.shape) | axes.describe_axis(rank, dim)
    return found | {
        "eps": "zero" if eps == 0 else "default" if eps <= EPSILONS["default"] else "large",
        "dim_shifts": -dim > lower if dim < 0 else lower < max(rank, 1),
        "norm_below_eps": bool((np.fmin(first, second) < eps).any()),
        "product_below_eps": bool((first * second < eps).any()),
        "square_overflows": bool(((larger > most) & np.isfinite(a * 0 + b * 0).all(axis)).any()),
        "product_overflows": bool((np.fmax(first * second, larger) > most).any()),
        "product_far_from_1": bool((2 * exponent > np.log2(format.largest) - 40).any()),
        "product_underflows": bool(
            ((first * second < 2 * format.normal**0.5) & (larger > 0)).any()
        ),
    }


@quiet
def trace_cosine(args: Mapping[str, Any], index: Index) -> Trace:
    a, b, axis, eps = read_cosine(**args)
    first, second = (np.moveaxis(x, axis, -1)[index] for x in (a, b))
    norms = " and ".join(number(length(x, 2, 0)) for x in (first, second))
    return Trace(
        (
            f"{place('out', index)} compares {numbers(first)} with {numbers(second)}",
            f"their dot product is {number(first @ second)}",
            f"it is divided by their norms, {norms}, each raised to eps = {eps:g} if below it",
        )
    )


PHRASES = batches.PHRASES | {
    "p": "p {}",
    "batched": "a batch axis",
    "many_points": "over 25 points",
    "by_matmul": "distances from a matrix product",
    "near_points": "two points that are equal or nearly so",
    "nan_difference": "a difference that is NaN",
    "small_power": "a distance whose power p − 1 is below 1e-5",
    "empty_points": "no points, or no coordinates",
    "eps": "a {} eps",
    "dim_shifts": "a dim that names another axis before broadcasting, or none",
    "norm_below_eps": "a norm below eps",
    "product_below_eps": "norms whose product is below eps",
    "square_overflows": "a norm whose square overflows",
    "product_overflows": "squared norms whose product overflows",
    "product_far_from_1": "norms whose product is very large or very small",
    "product_underflows": "squared norms whose product underflows",
}
POINTS = {"x1": floats([[0, 0], [1, 1]]), "x2": floats([[3, 4]])}

SPECS = [
    OpSpec(
        reference.cdist,
        bound=bounds.cdist,
        gradient=bounds.cdist_gradient,
        params={"x1": Data(), "x2": Data()},
        options=Options(
            {
                "p": tuple(ORDERS),
                "compute_mode": reference.COMPUTE_MODES,
                "many_points": (False, True),
                "batched": (False, True),
                "broadcast": axes.BROADCASTS,
            },
            valid=lambda row: row["batched"] or row["broadcast"] == "none",
        ),
        sample_inputs=cdist_inputs,
        features=cdist_features,
        error_inputs={
            "x1 one feature more": longer("x1", -1),
            "x2 of one axis": lambda a: {"x2": a["x2"].reshape(-1, a["x2"].shape[-1])[0]},
            "batches that do not broadcast": clashing("x1", "x2"),
            "p below 0": lambda a: {"p": -1.0},
            "unknown compute_mode": lambda a: {"compute_mode": "use_mm"},
        },
        explainer=Explainer(trace_cdist, lambda a: other_values(a, "p", (2, 1)), phrases=PHRASES),
        examples=20,
        memory=elements(
            lambda a: product_size(a["x1"].shape, a["x2"].mT.shape) * (a["x1"].shape[-1] + 1)
        ),
        known_values=[
            KnownValue("euclidean", POINTS, [[5], [13**0.5]]),
            KnownValue("manhattan", POINTS | {"p": 1.0}, [[7], [5]]),
            KnownValue("largest", POINTS | {"p": np.inf}, [[4], [3]]),
        ],
    ),
    OpSpec(
        reference.cosine_similarity,
        bound=bounds.cosine_similarity,
        gradient=bounds.cosine_similarity_gradient,
        params={"x1": Data(), "x2": Data()},
        options=Options(
            axes.AXIS_OPTIONS
            | {"rank": (2, 1, 3, 4, 0), "eps": tuple(EPSILONS), "broadcast": axes.BROADCASTS},
            valid=lambda row: axes.has_axis(row) and axes.can_broadcast(row),
            usual={"axis": "last"},
        ),
        sample_inputs=cosine_inputs,
        features=cosine_features,
        error_inputs={
            **axes.dim_errors(rank=lambda a: max(a["x1"].ndim, a["x2"].ndim)),
            "shapes that do not broadcast": clashing("x1", "x2", -1),
            "eps below 0": lambda a: {"eps": -1e-8},
        },
        explainer=Explainer(
            trace_cosine,
            lambda a: [*other_values(a, "dim", (1, -1)), *other_values(a, "eps", (1e-8, 0.0))],
            phrases=PHRASES,
        ),
        examples=14,
        memory=BROADCAST,
        known_values=[
            KnownValue(
                "an_angle_and_a_zero",
                {"x1": floats([[3, 4], [0, 0]]), "x2": floats([[4, 3], [1, 1]])},
                [24 / 25, 0],
            )
        ],
    ),
]
