"""softmax and log_softmax."""

from collections.abc import Callable, Mapping
from functools import partial
from math import log, prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, number, numbers, place
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import normalization as reference
from ....reference.arguments import Array
from ....reference.bounds import normalization as bounds
from ...common import along_dim
from ...common.axes import AXIS_OPTIONS, axis_and_dim, dim_errors, has_axis, shape_of
from ...common.literals import floats

OPTIONS = {"axis": ("first", "last", "middle", "implicit"), "conversion": along_dim.CONVERSIONS}
PHRASES = along_dim.PHRASES | {
    "axis=implicit": "no dim",
    "gap_over_64": "an element more than 64 below its slice's largest",
    "undefined_slice": "a slice that holds NaN or +inf, or only −inf",
    "slices_of_8": "slices of 8 elements or more",
    "adjacent_slices": "slices whose elements lie next to each other",
    "along_last_axis": "slices along the last axis",
}


def is_valid(row: Row) -> bool:
    return not row["negative_dim"] if row["axis"] == "implicit" else has_axis(row)


def sample_inputs(d: Draw) -> Args:
    dim = None if d["axis"] == "implicit" else axis_and_dim(d, d["rank"])[1]
    x = along_dim.logits(d, shape_of(d, d["rank"], cost=3))
    return {"input": x, "dim": dim, "dtype": along_dim.draw_dtype(d)}


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    (x, axes), found = reference.read_softmax(**args), along_dim.dim_features(args)
    gaps = x.max(axes, keepdims=True, initial=-np.inf) - x
    return found | {
        "axis": "implicit" if args["dim"] is None else found["axis"],
        "gap_over_64": (gaps > 64).any(),
        "undefined_slice": np.isnan(gaps).any(),
        "slices_of_8": prod(x.shape[axis] for axis in axes) >= 8,
        "along_last_axis": axes in ((), (x.ndim - 1,)),
        "adjacent_slices": all(prod(x.shape[axis + 1 :]) == 1 for axis in axes),
    }


def explainer(function: Callable[..., Array], formula: str) -> Explainer:
    def trace(args: Mapping[str, Any], index: Index) -> Trace:
        x, axes = reference.read_softmax(**args)
        line = along_dim.slice_through(x, axes, index)
        top, total = line.max(), number(np.exp(line - line.max()).sum())
        last_step = formula.format(number(x[index] - top), total)
        steps = (
            f"{place('input', index)} = {number(x[index])} lies in the slice {numbers(line)}",
            f"less their largest, {number(top)}, their exponentials sum to {total}",
            f"{place('out', index)} = {last_step} = {number(function(**args)[index])}",
        )
        return Trace(steps)

    return Explainer(trace, along_dim.other_dims, along_dim.clamped_dim, phrases=PHRASES)


ODDS = {"input": floats([[0, log(3)]]), "dim": 1}
spec = partial(
    OpSpec,
    params={"input": Data()},
    options=Options(AXIS_OPTIONS | OPTIONS, is_valid, usual={"rank": 2, "axis": "last"}),
    sample_inputs=sample_inputs,
    error_inputs={**dim_errors(), "dtype of integers": lambda a: {"dtype": "int64"}},
    features=features,
    examples=14,
)

SPECS = [
    spec(
        reference.softmax,
        bound=bounds.softmax,
        gradient=bounds.softmax_gradient,
        explainer=explainer(reference.softmax, "exp({}) / {}"),
        known_values=[
            KnownValue("odds_of_1_to_3", ODDS, [0.25, 0.75]),
            KnownValue("past_the_range_of_exp", {"input": floats([500, 500]), "dim": 0}, [0.5] * 2),
        ],
    ),
    spec(
        reference.log_softmax,
        bound=bounds.log_softmax,
        gradient=bounds.log_softmax_gradient,
        explainer=explainer(reference.log_softmax, "{} − log({})"),
        known_values=[KnownValue("odds_of_1_to_3", ODDS, [log(0.25), log(0.75)])],
    ),
]
