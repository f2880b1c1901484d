"""pairwise_distance and pdist."""

from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, NUMBERS
from ....engine.draw import Draw
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.spec import Args
from ....reference import vector_norms as reference
from ....reference.bounds import vector_norms as bounds
from ...common import axes
from ...common.batches import clashing
from ...common.elementwise import known
from ...common.norms import ORDERS, POSITIVE_ORDERS, distance_spec, operand_pair


def pairwise_inputs(d: Draw) -> Args:
    x1, x2 = operand_pair(d, slice(-1, None))
    return {"x1": x1, "x2": x2} | {name: d[name] for name in ("p", "eps", "keepdim")}


def pairwise_features(args: Mapping[str, Any]) -> Args:
    found = axes.describe_broadcast(args["x1"].shape, args["x2"].shape)
    return found | {name: args[name] for name in ("eps", "keepdim")}


def pdist_inputs(d: Draw) -> Args:
    small = {"points": 6, "width": 6}
    n = d.sizes(
        small, lambda n: n["points"] ** 2 * n["width"], {"points": 300}, small, [list(small)]
    )
    x = d.data(n["points"] + (n["points"] == 1 and not d.one_in(4)), n["width"])
    if len(x) > 1 and d.one_in(4):
        x[-1] = x[d.integer(0, len(x) - 2)]
    return {"input": x, "p": d["p"]}


POINTS = [[0, 0], [3, 4], [1, 1]]

SPECS = [
    distance_spec(
        reference.pairwise_distance,
        reference.read_pairwise,
        pairwise_features,
        dtypes=NUMBERS + COMPLEX,
        params={"x1": Data(), "x2": Data()},
        options=Options(
            {
                "rank": (2, 1, 3, 0),
                "broadcast": axes.BROADCASTS,
                "p": ORDERS,
                "eps": (1e-6, 0.0, 0.25),
                "keepdim": (False, True),
            },
            axes.can_broadcast,
        ),
        sample_inputs=pairwise_inputs,
        error_inputs={"shapes that do not broadcast": clashing("x1", "x2", -1)},
        known_values=[
            known("euclidean", [0, 5, 2**0.5], x1=POINTS, x2=[0, 0], eps=0.0),
            known("eps_is_added_to_each", [1, 8, 3], x1=POINTS, x2=[0, 0], p=1, eps=0.5),
        ],
    ),
    distance_spec(
        reference.pdist,
        reference.read_pdist,
        gradient=bounds.pdist_gradient,
        params={"input": Data()},
        options=Options({"p": (*POSITIVE_ORDERS, 0)}),
        sample_inputs=pdist_inputs,
        error_inputs={
            "input of one axis": lambda a: {"input": np.ravel(a["input"])},
            "input of 3 axes": lambda a: {"input": a["input"][None]},
            "p below 0": lambda a: {"p": -1.0},
        },
        examples=16,
        memory=elements(lambda a: a["input"].size * len(a["input"])),
        known_values=[
            known("euclidean", [5, 2**0.5, 13**0.5], input=POINTS),
            known("largest", [4, 1, 3], input=POINTS, p=inf),
        ],
    ),
]
