"""unique and unique_consecutive."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, numbers, other_values, place
from ...engine.options import SWITCH, Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, KnownValue, OpSpec
from ...reference import sets as reference
from ...reference.bounds import sets as bounds
from ..common import axes, indices
from ..common.literals import floats

OPTIONS = indices.OPTIONAL_AXIS_OPTIONS | {"return_inverse": SWITCH, "return_counts": SWITCH}
PHRASES = axes.PHRASES | {
    "axis=none": "no dim",
    "repeats": "equal elements or slices",
    "many_distinct": "over 16,384 distinct values",
    "past_second_axis": "an axis after the second",
    "starts_with_nan": "NaN as the first element",
}


def sample_inputs(d: Draw) -> Args:
    """Draw runs of a few items. Slices may differ in only one element, which a kernel must see."""
    axis, dim = (None, None) if d["axis"] == "none" else axes.axis_and_dim(d, d["rank"])
    shape = axes.shape_of(d, d["rank"], None if axis is None else [axis])
    x = d.data(*shape)
    rows = reference.as_rows(x, axis)
    if len(rows) > 1 and not d.one_in(5):
        pool = rows[: d.choice([3, max(len(rows) // 2, 1), 1, len(rows)])].copy()
        if axis is not None and d.one_in(2):
            pool = np.where(d.rng.random(pool.shape) < 1.5 / pool.shape[1], pool, pool[0])
        # Special values that are put in later seldom meet an equal one.
        if (kind := d.row.get("special", "empty")) != "empty":
            pool = values.sprinkled(d.rng, pool, kind)
        runs = (d.rng.random(len(rows)) < d.choice([0.5, 1, 0.1])).cumsum()
        rows = pool[d.rng.integers(0, len(pool), len(rows) + 1)[runs]]
        x = reference.grouped(x, dim, sort=False).as_output(rows).reshape(shape).copy()
    flags = ("sorted", "return_inverse", "return_counts")
    return {"input": x, "dim": dim} | {name: d[name] for name in flags if name in d.row}


def grouping(args: Mapping[str, Any]) -> reference.Grouping:
    return reference.grouped(args["input"], args["dim"], sort="sorted" in args)


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    call = grouping(args)
    found = indices.describe_optional_axis(args["input"].ndim, args["dim"])
    found |= {name: x for name, x in args.items() if isinstance(x, bool)}
    return found | {
        "repeats": len(call.distinct) < len(call.group),
        "many_distinct": len(call.distinct) > 2**14,
        "past_second_axis": (call.axis or 0) > 1,
        "starts_with_nan": np.isnan(call.input.ravel()[:1]).any(),
    }


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = grouping(args)
    members = np.flatnonzero(call.group == index[call.axis or 0])
    items = "elements of the flattened input" if call.axis is None else "slices along dim"
    return Trace((f"{place('out', index)} stands for the {items} at {numbers(members)}",))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "dim", (None, *range(args["input"].ndim)))


def spec(define: Callable[..., Any], options: Mapping[str, Any], **fields: Any) -> OpSpec:
    return OpSpec(
        define,
        dtypes=EVERY_TYPE,
        params={"input": Data()},
        options=Options(options, indices.has_optional_axis, usual={"return_counts": True}),
        sample_inputs=sample_inputs,
        error_inputs=axes.dim_errors(),
        features=features,
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        **fields,
    )


LINE, ROWS = floats([3, 1, 1, 3, 2]), floats([[2, 1], [2, 1], [1, 5], [2, 0]])
COUNTED = {"input": LINE, "return_inverse": True, "return_counts": True}

SPECS = [
    spec(
        reference.unique,
        OPTIONS | {"sorted": (True, False)},
        bound=bounds.unique,
        known_values=[
            KnownValue("elements", COUNTED, ([1, 2, 3], [2, 0, 0, 2, 1], [2, 1, 2])),
            KnownValue("rows", {"input": ROWS, "dim": 0}, [[1, 5], [2, 0], [2, 1]]),
        ],
    ),
    spec(
        reference.unique_consecutive,
        OPTIONS,
        bound=bounds.unique_consecutive,
        known_values=[
            KnownValue("runs", COUNTED, ([3, 1, 3, 2], [0, 1, 1, 2, 3], [1, 2, 1, 1])),
            KnownValue("rows", {"input": ROWS, "dim": 0}, [[2, 1], [1, 5], [2, 0]]),
        ],
    ),
]
