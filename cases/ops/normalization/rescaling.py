"""local_response_norm and normalize, which divide by a norm and subtract nothing."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ....engine.memory_estimates import elements
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import normalization as reference
from ....reference.arguments import integer
from ....reference.bounds import normalization as bounds
from ....reference.bounds.precision import FLOAT32, FORMATS
from ....reference.bounds.rules import finite_part
from ....reference.normalization import p_norm, read_channels, read_vectors
from ...common.along_dim import clamped_dim, dim_errors_where, other_dims, slice_through
from ...common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, has_axis, shape_of
from ...common.literals import floats
from . import shared
from .shared import COST, LAYOUT, draw_image, image_features, inexact_in_float32

SCALARS = {"alpha": (1e-4, 0.5), "beta": (0.75, 0.5, 1.1), "k": (1.0, 2.0, 2.0**-6)}
PHRASES = shared.PHRASES | {
    "window": "a window of {} size",
    "window=one": "a window of one channel",
    "size_power_of_2": "a size that is a power of two",
    "axis=several": "several dims",
    "norm_overflows": "a norm, or a sum of powers, that overflows",
    "norm_tied": "elements that tie for an infinity norm",
    "norm_below_eps": "a norm below eps",
    "eps_counts": "an eps that is not negligible beside norm^(p − 1)",
    "empty_vectors": "vectors without elements",
}


def response_inputs(d: Draw) -> Args:
    shape = list(shape_of(d, d["rank"], cost=2 * COST))
    size = {"one": 1, "odd": 2 * d.integer(1, 4) + 1, "even": 2 * d.integer(1, 4)}[d["window"]]
    return draw_image(d, shape) | {"size": size} | {name: d[name] for name in SCALARS}


def response_features(args: Mapping[str, Any]) -> dict[str, Any]:
    size, scalars = args["size"], {name: args[name] for name in SCALARS}
    return {
        **image_features(args),
        **scalars,
        "window": "one" if size == 1 else "odd" if size % 2 else "even",
        "inexact_scalar": inexact_in_float32(*scalars.values()),
        "size_power_of_2": not inexact_in_float32(1 / size),
    }


def response_trace(args: Mapping[str, Any], index: Index) -> Trace:
    size = args["size"]
    x, axis = read_channels(args["input"], size, args["data_format"])
    start, stop = max(index[axis] - size // 2, 0), index[axis] + (size + 1) // 2
    window = slice_through(x, (axis,), index)[start:stop]
    base = args["k"] + args["alpha"] / size * (window**2).sum()
    steps = (
        f"from channel {start} on, the window of {place('input', index)} is {numbers(window)}",
        f"k + alpha / {size} · Σx² = {number(base)}",
        f"{place('out', index)} = {number(x[index])} / {number(base)}^{args['beta']}",
    )
    return Trace(steps)


def response_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield Mistake("alpha is not divided by size", {"alpha": args["alpha"] * args["size"]})
    axis = read_channels(args["input"], args["size"], args["data_format"])[1]
    if args["size"] % 2 == 0:
        flip = partial(np.flip, axis=axis)
        says = "an even window has its extra channel after its own, as in ONNX"
        yield Mistake(says, moves={"input": flip, "out": flip})


def normalize_is_valid(row: Row) -> bool:
    # For a single element, all norms but the 0-norm are the same.
    if row["rank"] == 0 and row["p"] not in (2, np.inf, 0):
        return False
    return row["rank"] > 1 if row["axis"] == "several" else has_axis(row)


def normalize_inputs(d: Draw) -> Args:
    rank, dim = d["rank"], None
    if d["axis"] == "several":
        axes = [int(axis) for axis in d.rng.permutation(rank)[: d.integer(2, rank)]]
        dim = d.sequence([axes[0] - rank * d["negative_dim"], *axes[1:]])
    x = d.data(*shape_of(d, rank, cost=2 * COST))
    return {"input": x, "p": d["p"], "dim": dim or axis_and_dim(d, rank)[1], "eps": d["eps"]}


def normalize_features(args: Mapping[str, Any]) -> dict[str, Any]:
    (x, axes), p, dim = read_vectors(args["input"], args["dim"]), args["p"], args["dim"]
    several = not isinstance(dim, int)
    found = describe_axis(x.ndim, min(dim or [0]) if several else dim)
    own = FORMATS[args["input"].dtype.name]
    wide = FLOAT32 if own.digits < FLOAT32.digits else own
    norm, finite = p_norm(x, p, axes), abs(finite_part(x))
    powers = np.sum(finite ** (p if np.isfinite(p) else 0), axes, where=finite > 0)
    overflows = (powers > wide.largest).any() or (2 * p_norm(finite, p, axes) > own.largest).any()
    # With a negative p, an infinite element leaves the norm finite.
    overflows |= (np.isfinite(norm) & (2 * norm > own.largest)).any()
    return found | {
        "axis": "several" if several else found["axis"],
        "p": float(p) if p == 2 else p,
        "eps": args["eps"],
        "norm_overflows": overflows,
        "norm_below_eps": (norm < args["eps"]).any(),
        "eps_counts": 0 < abs(p) < np.inf and (args["eps"] > own.unit * norm ** (p - 1)).any(),
        "norm_tied": np.isinf(p) and (np.sum(abs(x) == norm, axes) > 1).any(),
        "inexact_scalar": inexact_in_float32(p, 1 / (p or 1)),
        "empty_vectors": any(x.shape[axis] == 0 for axis in axes),
    }


def normalize_trace(args: Mapping[str, Any], index: Index) -> Trace:
    x, axes = read_vectors(args["input"], args["dim"])
    vector = slice_through(x, axes, index)
    norm = number(p_norm(vector, args["p"], (0,)))
    steps = (
        f"{place('input', index)} lies in {numbers(vector)}, whose {args['p']}-norm is {norm}",
        f"{place('out', index)} = {number(x[index])} / max({norm}, {args['eps']})",
    )
    return Trace(steps)


def normalize_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "p", (2, 1))
    yield from other_values(args, "eps", (1e-12,))
    yield from other_dims(args)


EVEN_WINDOW = {"input": floats([[[3], [4]]]), "size": 2, "alpha": 2.0, "beta": 0.5, "k": 0.0}

SPECS = [
    OpSpec(
        reference.local_response_norm,
        bound=bounds.local_response_norm,
        gradient=bounds.local_response_norm_gradient,
        params={"input": Data()},
        options=Options(
            {"rank": (3, 4, 5), "window": ("odd", "even", "one"), **SCALARS, **LAYOUT},
            usual={"rank": 4},
        ),
        sample_inputs=response_inputs,
        error_inputs={
            "size of 0": lambda a: {"size": 0},
            "size of -1": lambda a: {"size": -1},
            "input with two axes": lambda a: {
                "input": a["input"].reshape(len(a["input"]), -1),
                "data_format": None,
            },
        },
        features=response_features,
        explainer=Explainer(response_trace, response_mistakes, phrases=PHRASES),
        known_values=[KnownValue("even_window_looks_back", EVEN_WINDOW, [1, 0.8])],
        examples=10,
        memory=elements(lambda a: a["input"].size * integer("size", a["size"]) // 4),
    ),
    OpSpec(
        reference.normalize,
        bound=bounds.normalize,
        gradient=bounds.normalize_gradient,
        params={"input": Data()},
        options=Options(
            AXIS_OPTIONS
            | {"rank": (1, 2, 3, 4, 0), "axis": ("first", "last", "middle", "several")}
            | {"p": (2.0, 1, 3, 0.5, np.inf, -np.inf, -1, 0), "eps": (1e-12, 2.0**-10, 2.0)},
            normalize_is_valid,
            usual={"rank": 2, "axis": "last"},
        ),
        sample_inputs=normalize_inputs,
        error_inputs={
            **dim_errors_where(lambda a: a["input"].ndim > 0),
            "dim that a 0-d tensor lacks": lambda a: {"input": np.resize(a["input"], ()), "dim": 1},
            "dim named twice": lambda a: {"dim": (0, 0)},
        },
        features=normalize_features,
        explainer=Explainer(normalize_trace, normalize_mistakes, clamped_dim, phrases=PHRASES),
        known_values=[
            KnownValue("3_4_5", {"input": floats([[3, -4], [0, 0]])}, [0.6, -0.8, 0, 0]),
            KnownValue("shares", {"input": floats([[1, -3]]), "p": 1}, [0.25, -0.75]),
        ],
        examples=28,
    ),
]
