"""Cases for the softmaxes, local_response_norm and normalize. The other norms have a module."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.bounds import normalization as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.normalization import p_norm, read_softmax, read_vectors
from ..common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis, shape_of
from ..define import Args, Definition, operators
from ..explainers import normalization as explainers
from .scan import CONVERSIONS, conversion, describe_conversion, dim_errors_where, logits
from .standardising import COST, DEFINITIONS, LAYOUT, describe_image, image, is_inexact

ORDERS = (2.0, 1, 3, 0.5, np.inf, -np.inf, -1, 0)
RESPONSE = {"alpha": (1e-4, 0.5), "beta": (0.75, 0.5, 1.1), "k": (1.0, 2.0, 2.0**-6)}


def softmax_fits(row: Row) -> bool:
    return not row["negative_dim"] if row["axis"] == "implicit" else has_axis(row)


def softmax_arguments(d: Draw) -> Args:
    dim = None if d["axis"] == "implicit" else axis_and_dim(d, d["rank"])[1]
    return {"input": logits(d, shape_of(d, d["rank"], cost=3)), "dim": dim} | conversion(d)


def describe_softmax(args: Mapping[str, Any]) -> dict[str, Any]:
    x, axes = read_softmax(**args)
    found = describe_axis(x.ndim, args["dim"] or 0) | describe_conversion(args)
    with np.errstate(all="ignore"):
        gaps = x.max(axes, keepdims=True, initial=-np.inf) - x
    return found | {
        "axis": "implicit" if args["dim"] is None else found["axis"],
        "gap_over_64": (gaps > 64).any(),
        "undefined_slice": np.isnan(gaps).any(),
        "slices_of_8": prod(x.shape[axis] for axis in axes) >= 8,
        "along_last_axis": axes in ((), (x.ndim - 1,)),
        "adjacent_slices": all(prod(x.shape[axis + 1 :]) == 1 for axis in axes),
    }


def softmax(name: str) -> Definition:
    axes = {"axis": ("first", "last", "middle", "implicit"), "conversion": CONVERSIONS}
    return Definition(
        name,
        bounds,
        FLOATS,
        data=("input",),
        options=Options(AXIS_OPTIONS | axes, softmax_fits, usual={"rank": 2, "axis": "last"}),
        arguments=softmax_arguments,
        describe=describe_softmax,
        breaks={**dim_errors(), "dtype of integers": lambda a: {"dtype": "int64"}},
        explainer=explainers.softmax(name),
        examples=14,
    )


def response_arguments(d: Draw) -> Args:
    shape = list(shape_of(d, d["rank"], cost=2 * COST))
    size = {"one": 1, "odd": 2 * d.integer(1, 4) + 1, "even": 2 * d.integer(1, 4)}[d["window"]]
    return image(d, shape) | {"size": size} | {name: d[name] for name in RESPONSE}


def describe_response(args: Mapping[str, Any]) -> dict[str, Any]:
    window = "one" if args["size"] == 1 else "odd" if args["size"] % 2 else "even"
    scalars = {name: args[name] for name in RESPONSE}
    inexact = is_inexact(*scalars.values())
    facts = {"inexact_scalar": inexact, "size_power_of_2": not is_inexact(1 / args["size"])}
    return describe_image(args) | scalars | {"window": window} | facts


def normalize_fits(row: Row) -> bool:
    # Of a lone element, every norm but the 0-norm is the same.
    if row["rank"] == 0 and row["p"] not in (2, np.inf, 0):
        return False
    return row["rank"] > 1 if row["axis"] == "several" else has_axis(row)


def normalize_arguments(d: Draw) -> Args:
    rank, dim = d["rank"], None
    if d["axis"] == "several":
        axes = [int(axis) for axis in d.rng.permutation(rank)[: d.integer(2, rank)]]
        dim = d.sequence([axes[0] - rank * d["negative_dim"], *axes[1:]])
    x = d.data(*shape_of(d, rank, cost=2 * COST))
    return {"input": x, "p": d["p"], "dim": dim or axis_and_dim(d, rank)[1], "eps": d["eps"]}


def describe_normalize(args: Mapping[str, Any]) -> dict[str, Any]:
    (x, axes), p, dim = read_vectors(args["input"], args["dim"]), args["p"], args["dim"]
    several = not isinstance(dim, int)
    found = describe_axis(x.ndim, min(dim or [0]) if several else dim)
    own = FORMATS[args["input"].dtype.name]
    wide = FORMATS["float32"] if own.digits < 24 else own
    with np.errstate(all="ignore"):
        norm, tame = p_norm(x, p, axes), np.where(np.isfinite(x), abs(x), 0)
        powers = np.sum(tame ** (p if np.isfinite(p) else 0), axes, where=tame > 0)
        overflows = (powers > wide.largest).any() or (2 * p_norm(tame, p, axes) > own.largest).any()
        # With a negative p, an infinite element leaves the norm finite.
        overflows |= (np.isfinite(norm) & (2 * norm > own.largest)).any()
        counts = 0 < abs(p) < np.inf and (args["eps"] > own.unit * norm ** (p - 1)).any()
    return found | {
        "axis": "several" if several else found["axis"],
        "p": float(p) if p == 2 else p,
        "eps": args["eps"],
        "norm_overflows": overflows,
        "norm_below_eps": (norm < args["eps"]).any(),
        "eps_counts": counts,
        "norm_tied": np.isinf(p) and (np.sum(abs(x) == norm, axes) > 1).any(),
        "inexact_scalar": is_inexact(p, 1 / (p or 1)),
        "empty_vectors": any(x.shape[axis] == 0 for axis in axes),
    }


OPERATORS = operators(
    softmax("softmax"),
    softmax("log_softmax"),
    *DEFINITIONS,
    Definition(
        "local_response_norm",
        bounds,
        FLOATS,
        data=("input",),
        options=Options(
            {"rank": (3, 4, 5), "window": ("odd", "even", "one"), **RESPONSE, **LAYOUT},
            usual={"rank": 4},
        ),
        arguments=response_arguments,
        describe=describe_response,
        breaks={
            "size of 0": lambda a: {"size": 0},
            "size of -1": lambda a: {"size": -1},
            "input with two axes": lambda a: {
                "input": a["input"].reshape(len(a["input"]), -1),
                "data_format": None,
            },
        },
        explainer=explainers.RESPONSE,
        examples=10,
    ),
    Definition(
        "normalize",
        bounds,
        FLOATS,
        data=("input",),
        options=Options(
            AXIS_OPTIONS
            | {"rank": (1, 2, 3, 4, 0), "axis": ("first", "last", "middle", "several")}
            | {"p": ORDERS, "eps": (1e-12, 2.0**-10, 2.0)},
            normalize_fits,
            usual={"rank": 2, "axis": "last"},
        ),
        arguments=normalize_arguments,
        describe=describe_normalize,
        breaks={
            **dim_errors_where(lambda a: a["input"].ndim > 0),
            "dim that a 0-d tensor lacks": lambda a: {
                "input": a["input"].ravel()[:1].reshape(()),
                "dim": 1,
            },
            "dim named twice": lambda a: {"dim": (0, 0)},
        },
        explainer=explainers.NORMALIZE,
        examples=28,
    ),
)
