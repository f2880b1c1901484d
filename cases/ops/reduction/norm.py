"""linalg_vector_norm."""

from collections.abc import Mapping
from math import inf, sqrt
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.spec import Args, KnownValue
from ....reference import distances as reference
from ....reference.arguments import Array
from ....reference.bounds import norms as bounds
from ....reference.bounds.precision import FLOAT32, FORMATS
from ...common import reductions
from ...common.norms import power_features
from ...common.reductions import TABLE, one_of_each_row, reduction, some_rows

ORDERS = (2, 1, inf, -inf, 0, 3, 0.5, -2.5)


def hard_vectors(d: Draw, rows: Array) -> Array:
    """Sometimes repeat both extremes with the other sign, or make some rows zero."""
    for extreme in (np.max, np.min) if d.one_in(3) else ():
        rows = np.where(one_of_each_row(d, rows), -extreme(abs(rows), 1, keepdims=True), rows)
    return np.where(some_rows(d, rows, 0.3 * d.one_in(8)), np.zeros_like(rows), rows)


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    _, rows, order = reference.read_norm(**args)
    format = FORMATS.get(args["dtype"] or args["input"].dtype.name, FLOAT32)
    norms = reference.vector_length(rows, order)
    tied = (abs(rows) == norms[:, None]).sum(1) > 1
    return reductions.features(args) | {
        "ord": next((each for each in ORDERS if each == order), order),
        "tied_extremes": np.isinf(order) and tied.any(),
        **power_features(abs(rows), norms, order, format),
    }


def nothing_to_pick(args: Args) -> Args | None:
    return None if 0 <= args["ord"] < inf else reductions.empty_axis(args)


def known(order: float, right: list[float]) -> KnownValue:
    return KnownValue(f"order_{order}", {"input": TABLE, "ord": order, "dim": 1}, right)


SPECS = [
    reduction(
        reference.linalg_vector_norm,
        "their norm of order {ord}",
        bound=bounds.linalg_vector_norm,
        gradient=bounds.linalg_vector_norm_gradient,
        options={"ord": ORDERS, **reductions.CAST},
        terms=hard_vectors,
        scalar_apart=True,
        cost=2,
        features=features,
        error_inputs={**reductions.INTEGER_DTYPE, "an empty axis": nothing_to_pick},
        known_values=[
            known(2, [sqrt(42), sqrt(118)]),
            known(0, [3, 4]),
            known(inf, [5, 7]),
            known(-1, [0, 28 / 29]),
        ],
        examples=48,
    )
]
