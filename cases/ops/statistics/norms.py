"""dist and renorm."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, FLOATS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, OpSpec
from ....reference import vector_norms as reference
from ....reference.bounds import vector_norms as bounds
from ....reference.distances import vector_length
from ...common import axes, norms
from ...common.along_dim import other_dims
from ...common.batches import clashing
from ...common.elementwise import known


def dist_inputs(d: Draw) -> Args:
    x, y = norms.operand_pair(d, slice(None))
    return {"input": x, "other": y, "p": d["p"]}


def renorm_inputs(d: Draw) -> Args:
    axis, dim = axes.axis_and_dim(d, d["rank"])
    x = d.data(*axes.shape_of(d, d["rank"], [axis] if d["p"] == inf else None, 4))
    found = vector_length(abs(reference.read_renorm(x, d["p"], dim, 0)[1]), d["p"])
    # Mostly some slices are too long, and the others are not.
    usual = float(np.float32(min(np.median(found), 1e4))) if found.size else 1.0
    maxnorm = d.choice([0.75 * usual, 0.75 * usual, 1.25 * usual, usual, 1.0, 0.3, 2, 0.0])
    return {"input": x, "p": d["p"], "dim": dim, "maxnorm": maxnorm}


@np.errstate(all="ignore")
def renorm_features(args: Mapping[str, Any]) -> Args:
    x, rows = args["input"], reference.read_renorm(**args)[1]
    return norms.norm_features(rows, args["p"], x.dtype.name) | axes.describe_axis(
        x.ndim, args["dim"]
    )


@np.errstate(all="ignore")
def renorm_trace(args: Mapping[str, Any], index: Index) -> Trace:
    row = reference.read_renorm(**args)[1][index[args["dim"]]]
    (norm,), limit = vector_length(abs(row)[None], args["p"]), args["maxnorm"]
    action = (
        f"is multiplied by {number(limit)} over that norm" if norm > limit else "stays as it is"
    )
    return Trace(
        (
            f"{place('input', index)} lies in the slice {numbers(row)}",
            f"the slice's {args['p']:g}-norm is {number(norm)}, so it {action}",
        )
    )


def renorm_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_dims(args)
    yield from other_values(args, "p", (2, 1))


SPECS = [
    norms.distance_spec(
        reference.dist,
        reference.read_dist,
        lambda a: axes.describe_broadcast(a["input"].shape, a["other"].shape),
        dtypes=FLOATS + COMPLEX,
        params={"input": Data(), "other": Data()},
        options=Options(
            {"rank": (1, 2, 3, 4, 0), "broadcast": axes.BROADCASTS, "p": norms.ORDERS},
            axes.can_broadcast,
        ),
        sample_inputs=dist_inputs,
        error_inputs={"shapes that do not broadcast": clashing("input", "other", -1)},
        known_values=[
            known("broadcast", [5], input=[[4], [5]], other=[1]),
            known("harmonic", [12 / 7], input=[4, 5], other=[1, 1], p=-1),
        ],
    ),
    OpSpec(
        reference.renorm,
        bound=bounds.renorm,
        gradient=bounds.renorm_gradient,
        dtypes=FLOATS + COMPLEX,
        params={"input": Data()},
        options=Options(
            axes.AXIS_OPTIONS | {"rank": (2, 3, 4), "p": norms.POSITIVE_ORDERS}, axes.has_axis
        ),
        sample_inputs=renorm_inputs,
        features=renorm_features,
        error_inputs={
            **axes.dim_errors(),
            "p of 0": lambda a: {"p": 0},
            "maxnorm below 0": lambda a: {"maxnorm": -0.5},
        },
        explainer=Explainer(renorm_trace, renorm_mistakes, phrases=norms.PHRASES),
        examples=16,
        known_values=[
            known("rows", [[1.5, 2], [1, 2]], input=[[3, 4], [1, 2]], p=2, dim=0, maxnorm=2.5)
        ],
    ),
]
