"""index_select, index_add and index_fill, which read or write whole slices along one axis."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....adapters.native import EVERY_TYPE
from ....engine.draw import Draw
from ....engine.explainer import Explainer, number, other_values, place
from ....engine.options import SWITCH, Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import selection as reference
from ....reference.bounds import selection as bounds
from ...common.along_dim import other_dims
from ...common.indices import INDEX_DTYPES, index_leniencies, length_along, terms_table
from ...common.slices import (
    ERRORS,
    ERRORS_WITH_SOURCE,
    INDEX,
    MEMORY,
    OPTIONS,
    features,
    index_errors,
    sample_inputs,
    sample_with_source,
    valid,
)
from . import shared
from .shared import PHRASES, X, moving_spec


def sample_index_add(d: Draw) -> Args:
    args = sample_with_source(d)
    whole = d.choice([2, 3] if d.dtype == "uint8" else [2, -1, -3])
    alphas = {"one": 1, "whole": whole, "zero": 0, "fraction": d.choice([0.1, -0.5, 1 / 3, 2.7])}
    return args | {"alpha": alphas[d["scaled"]]}


def index_add_features(args: Mapping[str, Any]) -> dict[str, Any]:
    alpha = args["alpha"]
    scaled = {1: "one", 0: "zero"}.get(alpha, "fraction" if alpha % 1 else "whole")
    return features(args) | {"scaled": scaled}


def trace_index_add(args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    x = args["input"]
    flat = np.ravel_multi_index(index, x.shape) if index else 0
    hits = np.flatnonzero(reference.targets(x, args["dim"], args["index"]) == flat)
    step = (
        f"{place('out', index)} is {place('input', index)} = {number(x[index])}, plus "
        f"{number(args['alpha'])} times the sum of {hits.size} of the values of source"
    )
    return Trace((step,), terms_table("source", args["source"], hits))


COLUMNS = {"input": X, "dim": 1, "index": np.array([2, 0, 2])}

SPECS = [
    moving_spec(
        reference.index_select,
        params={"input": Data(), "index": INDEX},
        options=Options(OPTIONS | INDEX_DTYPES, valid),
        sample_inputs=sample_inputs,
        error_inputs=ERRORS | index_errors("index", length_along),
        features=features,
        mistakes=other_dims,
        leniencies=index_leniencies,
        memory=MEMORY,
        known_values=[KnownValue("columns", COLUMNS, [[3, 1, 3], [6, 4, 6]])],
    ),
    OpSpec(
        reference.index_add,
        bound=bounds.index_add,
        gradient=bounds.index_add_gradient,
        dtypes=EVERY_TYPE,
        params={"input": Data(), "source": Data(), "index": INDEX},
        options=Options(
            OPTIONS | INDEX_DTYPES | {"scaled": ("one", "whole", "zero", "fraction")},
            valid,
            floating=lambda row: row["scaled"] == "fraction",
            no_bool=lambda row: row["scaled"] != "one",
        ),
        sample_inputs=sample_index_add,
        error_inputs=ERRORS_WITH_SOURCE,
        features=index_add_features,
        explainer=Explainer(
            trace_index_add,
            lambda a: [*other_values(a, "alpha", (1,)), *other_dims(a)],
            index_leniencies,
            phrases=PHRASES,
        ),
        examples=16,
        memory=MEMORY,
        known_values=[
            KnownValue("repeats", COLUMNS | {"source": X, "alpha": 2}, [[5, 2, 11], [14, 5, 26]])
        ],
    ),
    moving_spec(
        reference.index_fill,
        params={"input": Data(), "value": Data(), "index": INDEX},
        masked=("input",),
        options=Options(OPTIONS | {"negative_index": SWITCH, "fill": shared.FILLS}, valid),
        sample_inputs=lambda d: sample_inputs(d) | shared.draw_fill(d),
        error_inputs=ERRORS
        | index_errors("index", length_along, from_end=True)
        | shared.VALUE_ERRORS,
        features=lambda args: features(args) | shared.fill_features(args),
        mistakes=other_dims,
        leniencies=index_leniencies,
        memory=MEMORY,
        known_values=[KnownValue("columns", COLUMNS | {"value": 9}, [[9, 2, 9], [9, 5, 9]])],
    ),
]
