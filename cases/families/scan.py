"""Cases for the scans and diff."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, FLOATS, WIDE_FLOATS
from ...engine import values
from ...engine.draw import Draw
from ...engine.options import Options
from ...reference.arguments import Array
from ...reference.bounds import scan as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.reducing import operands
from ...reference.scan import lines_of
from ..common.axes import (
    AXIS_OPTIONS,
    RANKS,
    axis_and_dim,
    describe_axis,
    dim_errors,
    has_axis,
    shape_of,
)
from ..define import Args, Definition, ErrorInput, operators, resized
from ..explainers import scan as explainers

CONVERSIONS = ("none", "same", "other")
"""What the `dtype` argument names."""
Filler = Callable[[Draw, tuple[int, ...], int], Array]
"""Draws a tensor of a shape, to be scanned along an axis."""


def conversion(d: Draw, targets: tuple[str, ...] = WIDE_FLOATS) -> Args:
    if d["conversion"] == "other":
        return {"dtype": d.choice([name for name in targets if name != d.dtype])}
    return {"dtype": d.dtype if d["conversion"] == "same" else None}


def describe_conversion(args: Mapping[str, Any]) -> dict[str, Any]:
    own, asked = args["input"].dtype.name, args["dtype"]
    kind = "none" if asked is None else "same" if asked == own else "other"
    return {"conversion": kind, "computed_in": asked or own}


def logits(d: Draw, shape: tuple[int, ...], axis: int = 0) -> Array:
    """Sometimes spread over the range in which exp overflows or underflows in some format."""
    if not d.one_in(3):
        return d.data(*shape)
    return values.rounded(d.rng.uniform(-1, 1, shape) * d.choice([12, 60, 100, 800]), d.dtype)


def plain(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    return d.data(*shape)


def factors(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    """A long product of most data leaves the range, so half are near ±1, some with a few zeros."""
    if d.one_in(2):
        return d.data(*shape)
    length = max(shape[axis] if shape else 1, 1)
    if "float" not in d.dtype:
        x = np.where(d.rng.random(shape) < 8 / length, d.rng.integers(1, 4, shape), 1)
        return np.asarray(x * (values.signs(d.rng, shape) if d.dtype[0] == "i" else 1), d.dtype)
    x = values.signs(d.rng, shape) * np.exp(d.rng.standard_normal(shape) / np.sqrt(length))
    return values.rounded(x * (d.rng.random(shape) >= d.choice([0, 0, 1.5]) / length), d.dtype)


def trending(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    """Random data soon stop setting records, so some are sorted."""
    x = d.data(*shape)
    if not shape or not d.one_in(4):
        return x
    order = np.argsort(x.astype(np.float64), axis)
    return np.take_along_axis(x, np.flip(order, axis) if d.one_in(2) else order, axis)


def scan_arguments(fill: Filler) -> Callable[[Draw], Args]:
    def arguments(d: Draw) -> Args:
        axis, dim = axis_and_dim(d, d["rank"])
        shape = shape_of(d, d["rank"], cost=3)
        args = {"input": fill(d, shape, axis), "dim": dim}
        targets = WIDE_FLOATS if "float" in d.dtype else ("int64", "int32", *WIDE_FLOATS)
        return args | (conversion(d, targets) if "conversion" in d.row else {})

    return arguments


def describe_scan(args: Mapping[str, Any]) -> dict[str, Any]:
    found = describe_axis(args["input"].ndim, args["dim"])
    return found | (describe_conversion(args) if "dtype" in args else {})


def describe_products(args: Mapping[str, Any]) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        vanishes = (operands(args["input"], args["dtype"]) == 0) & (args["input"] != 0)
    x = np.atleast_1d(args["input"])
    triples = x.size * x.shape[args["dim"]] ** 2
    return describe_scan(args) | {
        "converted_to_zero": vanishes.any(),
        "many_triples": triples > 2e8,
    }


def describe_log_sums(args: Mapping[str, Any]) -> dict[str, Any]:
    x = lines_of(args["input"], args["dim"]).astype(np.float64)
    finite, own = np.isfinite(x), FORMATS[args["input"].dtype.name]
    top = np.max(x, -1, keepdims=True, initial=-np.inf, where=finite)
    with np.errstate(all="ignore"):
        # Times a small upstream gradient, such a share is subnormal.
        faint = finite & (x - top < np.log(own.normal) + 28)
    return describe_scan(args) | {
        "starts_at_minus_infinity": (x[..., :1] == -np.inf).any(),
        "infinity_twice": (np.sum(x == np.inf, -1) > 1).any(),
        "faint_term": faint.any(),
    }


def diff_arguments(d: Draw) -> Args:
    rank = d["rank"]
    (axis, dim), shape = axis_and_dim(d, rank), list(shape_of(d, rank, cost=3))
    # Usually something is left. Otherwise the last round may leave nothing, or have nothing.
    shape[axis] += d["n"] * (shape[axis] > 0 and not d.one_in(5))
    args = {"input": d.data(*shape), "n": d["n"], "dim": dim}
    for name in (name for name in ("prepend", "append") if d[name]):
        shape[axis] = d.choice([1, 1, 2, 3] + [0] * (d.row.get("special") == "empty"))
        args[name] = d.data(*shape)
    return args


def describe_diff(args: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: args[name] is not None for name in ("prepend", "append")}
    length = sum(args[n].shape[args["dim"]] for n in ("input", *given) if args[n] is not None)
    return describe_scan(args) | given | {"n": args["n"], "nothing_left": args["n"] >= length}


def dim_errors_where(holds: Callable[[Args], bool]) -> dict[str, ErrorInput]:
    """For operators whose other calls take another path, and so get a break of their own."""

    def limited(broken: ErrorInput) -> ErrorInput:
        return lambda args: broken(args) if holds(args) else None

    return {name: limited(broken) for name, broken in dim_errors().items()}


def misfit(name: str) -> ErrorInput:
    def wider(args: Args) -> Args | None:
        x = args["input"]
        return {name: resized(x, (args["dim"] + 1) % x.ndim, 1), "n": 1} if x.ndim > 1 else None

    return wider


def scan(name: str, dtypes: tuple[str, ...], fill: Filler, converts: bool = False) -> Definition:
    options = AXIS_OPTIONS | ({"conversion": CONVERSIONS} if converts else {})
    return Definition(
        name,
        bounds,
        dtypes,
        data=("input",),
        options=Options(options, has_axis, no_bool=lambda row: row.get("conversion") == "same"),
        arguments=scan_arguments(fill),
        describe={"cumprod": describe_products, "logcumsumexp": describe_log_sums}.get(
            name, describe_scan
        ),
        breaks=dim_errors(),
        explainer=explainers.EXPLAINERS[name],
        examples=12 if converts else 10,
    )


OPERATORS = operators(
    scan("cumsum", EVERY_TYPE, plain, converts=True),
    scan("cumprod", EVERY_TYPE, factors, converts=True),
    scan("cummax", EVERY_TYPE, trending),
    scan("cummin", EVERY_TYPE, trending),
    scan("logcumsumexp", FLOATS, logits),
    Definition(
        "diff",
        bounds,
        EVERY_TYPE,
        data=("input", "prepend", "append"),
        options=Options(
            AXIS_OPTIONS
            | {"rank": RANKS[:4], "n": (1, 2, 3, 0)}
            | dict.fromkeys(("prepend", "append"), (False, True)),
            has_axis,
        ),
        arguments=diff_arguments,
        describe=describe_diff,
        breaks={
            **dim_errors_where(lambda a: a["n"] > 0),
            "dim past the end with n of 0": lambda a: {"dim": a["input"].ndim, "n": 0},
            "n of -1": lambda a: {"n": -1},
            "input without an axis": lambda a: {
                "input": a["input"].ravel()[:1].reshape(()),
                "dim": -1,
                "prepend": None,
                "append": None,
            },
            "prepend one wider than input": misfit("prepend"),
            "append one wider than input": misfit("append"),
            "append rank one more": lambda a: {"append": a["input"][None], "n": 1},
        },
        explainer=explainers.EXPLAINERS["diff"],
        examples=12,
    ),
)
