"""mode, nanmedian and nanquantile."""

from collections.abc import Mapping
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np

from ....adapters.native import EVERY_TYPE, NUMBERS
from ....engine.draw import Draw
from ....engine.explainer import Index, number, numbers, place
from ....engine.results import Trace
from ....engine.spec import Args
from ....reference import statistics as reference
from ....reference.arguments import Array, data
from ....reference.bounds import statistics as bounds
from ....reference.reducing import Reduction
from ...common import quantiles, reductions
from ...common.elementwise import known
from ...common.quantiles import QUANTILE
from ...common.reductions import with_nans


def with_repeats(d: Draw, rows: Array) -> Array:
    """Draw from a few of the values, since any of distinct terms is a mode."""
    if d.one_in(8):
        return rows
    few = d.choice([3, 2, 1 + rows.shape[1] // 3])
    return np.take_along_axis(rows, d.rng.integers(0, min(few, rows.shape[1]), rows.shape), 1)


def nanquantile_inputs(d: Draw) -> Args:
    args = QUANTILE.sample_inputs(d)
    r = Reduction.over(x := args["input"], args["dim"])
    return args | {"input": r.as_input(with_nans(d, r.rows(x))) if x.size else x}


def nanquantile_features(args: Mapping[str, Any]) -> Args:
    x, q = args["input"], args["q"]
    counts = (~np.isnan(Reduction.over(x, args["dim"]).rows(x))).sum(1)
    at = np.asarray(q, x.dtype)[..., None] * (counts - 1).astype(x.dtype)
    return quantiles.features(args) | {"on_a_term": (at == np.rint(at)).any()}


def nanquantile_trace(args: Mapping[str, Any], index: Index) -> Trace:
    x, q = data("input", args["input"]), np.asarray(args["q"], np.float64)
    r, own = Reduction.over(x, args["dim"], args["keepdim"]), index[q.ndim :]
    row = r.rows(x)[np.ravel_multi_index(own, r.out_shape) if own else 0]
    terms, level = np.sort(row[row == row]), q[index[: q.ndim]]
    if not terms.size:
        return Trace((f"{place('out', index)} is NaN, since all its terms are",))
    return Trace(
        (
            f"without NaN and in order, the terms of {place('out', index)} are {numbers(terms)}",
            f"q = {number(level)} lies at position {number(level * (len(terms) - 1))}",
            f"it is what interpolation={args['interpolation']!r} gives there",
        )
    )


GAPS = [[4, nan, 1, 3, 2], [nan, nan, 7, nan, 5]]

SPECS = [
    reductions.reduction(
        reference.mode,
        "the most frequent of them",
        bound=bounds.mode,
        gradient=bounds.mode_gradient,
        dtypes=EVERY_TYPE,
        dims=("last", "first", "middle"),
        terms=with_repeats,
        needs_terms=True,
        cost=2,
        known_values=[known("rows", ([2, 5], None), input=[[2, 9, 2, 1], [7, 5, 5, 5]])],
    ),
    reductions.reduction(
        reference.nanmedian,
        "the middle of those that are not NaN, or the lower of two",
        bound=bounds.nanmedian,
        gradient=bounds.nanmedian_gradient,
        dtypes=NUMBERS,
        dims=reductions.ONE_DIM,
        terms=with_nans,
        needs_terms=True,
        keepdim_needs_dim=True,
        known_values=[
            known("rows", ([2, 5], [4, 4]), input=GAPS, dim=1),
            known("all", [3], input=GAPS),
        ],
    ),
    replace(
        QUANTILE,
        reference=reference.nanquantile,
        bound=bounds.nanquantile,
        gradient=bounds.nanquantile_gradient,
        sample_inputs=nanquantile_inputs,
        features=nanquantile_features,
        explainer=replace(QUANTILE.explainer, trace=nanquantile_trace),
        known_values=[known("rows", [1.75, 5.5], input=GAPS, q=0.25, dim=1)],
        examples=20,
    ),
]
