"""trace, trapezoid and cumulative_trapezoid."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, NUMBERS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, numbers, place, table
from ....engine.memory_estimates import BROADCAST
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import integrals as reference
from ....reference import tensor_products
from ....reference.arguments import Array
from ....reference.bounds import integrals as bounds
from ....reference.bounds import tensor_products as product_bounds
from ...common import axes
from ...common.along_dim import other_dims
from ...common.elementwise import known
from ...common.invalid import resized

SPACINGS = ("none", "dx", "vector", "whole", "broadcast")


def trace_inputs(d: Draw) -> Args:
    rows, columns = d.shape(2)
    if d["square"]:
        return {"input": d.data(*[min(rows, 300) * (columns > 0)] * 2)}
    return {"input": d.data(rows, columns + (rows == columns))}


def valid(row: Row) -> bool:
    return axes.has_axis(row) and (row["rank"] > 1 or row["spacing"] in SPACINGS[:3])


def sample_inputs(d: Draw) -> Args:
    (axis, dim), kind = axes.axis_and_dim(d, d["rank"]), d["spacing"]
    shape = list(axes.shape_of(d, d["rank"], cost=4))
    if shape[axis] == 1 and not d.one_in(4):
        shape[axis] = 2
    own = list(shape)
    if kind == "broadcast":
        other = d.choice([each for each in range(len(shape)) if each != axis])
        shape[other] += shape[other] == 1
        own = list(shape)
        d.choice([own, own, shape])[other] = 1
    args = {"y": d.data(*shape), "dim": dim}
    if kind in ("none", "dx"):
        return args | {"dx": d.choice([0.5, 0.1, 3, -2.0]) if kind == "dx" else None}
    x = d.data(shape[axis]) if kind == "vector" else d.data(*own)
    if d.one_in(2):
        return args | {"x": x}
    along = 0 if kind == "vector" else axis
    return args | {"x": np.take_along_axis(x, x.real.astype(np.float64).argsort(along), along)}


def leaves_the_type(args: Mapping[str, Any]) -> bool:
    """Say whether a step of the rule may leave the range of the integers' own type."""
    call, limits = reference.read_samples(**args), np.iinfo(args["y"].dtype)
    steps = [call.y[..., :-1] + call.y[..., 1:], call.y[..., :1] + call.y[..., -1:]]
    steps += [] if call.x is None else [np.diff(call.x), 2 * call.areas]
    outside = any(((step < limits.min) | (step >= limits.max)).any() for step in steps)
    return bool(outside or (4 * abs(call.areas).sum(-1) >= 2.0**63 * min(abs(call.dx), 1)).any())


def features(args: Mapping[str, Any]) -> Args:
    y, x = args["y"], args["x"]
    if x is None:
        kind = "none" if args["dx"] is None else "dx"
    else:
        kind = "vector" if x.ndim == 1 else "whole" if x.shape == y.shape else "broadcast"
    points = y.shape[args["dim"]]
    return axes.describe_axis(y.ndim, args["dim"]) | {
        "spacing": kind,
        "points": points if points < 2 else "several",
        "integers_wrap": y.dtype.kind in "iu" and leaves_the_type(args),
    }


@np.errstate(all="ignore")
def trace(running: bool, args: Mapping[str, Any], index: Index) -> Trace:
    call, at = reference.read_samples(**args), list(index)
    count = at.pop(call.axis) + 1 if running else None
    y, x = np.broadcast_arrays(
        call.y, np.arange(call.y.shape[-1]) * call.dx if call.x is None else call.x
    )
    ends = (each[*at][side] for each in (x, y) for side in (slice(-1), slice(1, None)))
    rows = list(zip(*ends, call.areas[*at], strict=True))[:count]
    step = f"{place('out', index)} adds the areas of {len(rows)} trapezoids"
    return Trace((step,), table(("from", "to", "first value", "second value", "area"), rows))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    if args["x"] is not None or args["dx"] is not None:
        yield Mistake("every width is 1", {"x": None, "dx": None})
    yield from other_dims({"input": args["y"], "dim": args["dim"]})


def longer_x(args: Args) -> Args | None:
    x, y = args["x"], args["y"]
    if x is None or y.shape[args["dim"]] < 2:
        return None
    return {"x": resized(x, 0 if x.ndim == 1 else args["dim"], 1)}


PHRASES = axes.PHRASES | {
    "spacing": "a {} x",
    "spacing=none": "neither x nor dx",
    "spacing=dx": "a dx",
    "spacing=dx|none": "no x",
    "spacing=vector": "a 1-D x",
    "spacing=whole": "an x of the shape of y",
    "points": "{} points along dim",
    "points=1": "one point along dim",
    "integers_wrap": "integers whose sums, differences or products leave their type",
    "square": "a square matrix",
}


def integral(function: Callable[..., Array], *known_values: KnownValue, **fields: Any) -> OpSpec:
    running = function is reference.cumulative_trapezoid
    return OpSpec(
        function,
        dtypes=NUMBERS + COMPLEX,
        params={"y": Data(), "x": Data()},
        options=Options(
            axes.AXIS_OPTIONS | {"rank": (1, 2, 3, 4), "spacing": SPACINGS},
            valid,
            usual={"axis": "last", "negative_dim": True},
        ),
        sample_inputs=sample_inputs,
        features=features,
        error_inputs={
            **axes.dim_errors(rank=lambda a: a["y"].ndim),
            "x one longer": longer_x,
            "both x and dx": lambda a: None if a["x"] is None else {"dx": 2.0},
        },
        explainer=Explainer(partial(trace, running), mistakes, phrases=PHRASES),
        known_values=known_values,
        examples=12,
        memory=BROADCAST,
        **fields,
    )


SPECS = [
    OpSpec(
        tensor_products.trace,
        bound=product_bounds.trace,
        gradient=product_bounds.trace_gradient,
        dtypes=NUMBERS + COMPLEX,
        params={"input": Data()},
        options=Options({"square": (True, False)}),
        sample_inputs=trace_inputs,
        features=lambda a: {"square": len(set(a["input"].shape)) == 1},
        error_inputs={
            "input of one axis": lambda a: {"input": np.ravel(a["input"])},
            "input of 3 axes": lambda a: {"input": a["input"][..., None]},
        },
        explainer=Explainer(
            lambda a, index: Trace((f"out adds the diagonal, {numbers(a['input'].diagonal())}",)),
            phrases=PHRASES,
        ),
        examples=12,
        known_values=[known("wide", [6], input=[[1, 2, 3], [4, 5, 6]])],
    ),
    integral(
        reference.trapezoid,
        known("points", [28.5], y=[1, 5, 10], x=[1, 3, 6]),
        known("columns", [2, 3], y=[[1, 2], [7, 10]], dx=0.5, dim=0),
        bound=bounds.trapezoid,
        gradient=bounds.trapezoid_gradient,
    ),
    integral(
        reference.cumulative_trapezoid,
        known("points", [6, 28.5], y=[1, 5, 10], x=[1, 3, 6]),
        bound=bounds.cumulative_trapezoid,
        gradient=bounds.cumulative_trapezoid_gradient,
    ),
]
