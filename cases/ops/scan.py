"""cumsum, cumprod, cummax, cummin, logcumsumexp and diff."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import log
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, FLOATS, first_result
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, KnownValue, OpSpec, Result
from ...reference import scan as reference
from ...reference.arguments import Array
from ...reference.bounds import complex_reductions
from ...reference.bounds import scan as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.reducing import operands
from ..common import along_dim
from ..common.along_dim import clamped_dim, dim_features, other_dims, slice_through
from ..common.axes import AXIS_OPTIONS, RANKS, axis_and_dim, dim_errors, has_axis, shape_of
from ..common.complex_specs import extended, linear, turned, with_angles, with_complex
from ..common.invalid import resized
from ..common.literals import floats

Terms = Callable[[Draw, tuple[int, ...], int], Array]
"""Draws a tensor of a shape, to be scanned along an axis."""
ENDS = ("prepend", "append")
PHRASES = along_dim.PHRASES | {
    "starts_at_minus_infinity": "a line that starts with −inf",
    "converted_to_zero": "a factor that dtype rounds to zero",
    "many_triples": "over 2·10^8 triples of factors that share a line",
    "infinity_twice": "+inf twice in a line",
    "faint_term": "a term whose share of its line is near underflow",
    "nothing_left": "as many rounds as elements, or more",
}


def factors(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    """Draw factors. Half of the tensors stay near ±1, so that a long product stays in range."""
    if d.one_in(2):
        return d.data(*shape)
    length = max(shape[axis] if shape else 1, 1)
    if "float" not in d.dtype:
        x = np.where(d.rng.random(shape) < 8 / length, d.rng.integers(1, 4, shape), 1)
        return np.asarray(x * (values.signs(d.rng, shape) if d.dtype[0] == "i" else 1), d.dtype)
    x = values.signs(d.rng, shape) * np.exp(d.rng.standard_normal(shape) / np.sqrt(length))
    return values.rounded(x * (d.rng.random(shape) >= d.choice([0, 0, 1.5]) / length), d.dtype)


def sometimes_sorted(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    """Draw data and sort some, since the running extreme of random data soon stops changing."""
    x = d.data(*shape)
    if not shape or not d.one_in(4):
        return x
    order = np.argsort(x.astype(np.float64), axis)
    return np.take_along_axis(x, np.flip(order, axis) if d.one_in(2) else order, axis)


def scan_inputs(terms: Terms, d: Draw) -> Args:
    axis, dim = axis_and_dim(d, d["rank"])
    args = {"input": terms(d, shape_of(d, d["rank"], cost=3), axis), "dim": dim}
    return args | ({"dtype": along_dim.draw_dtype(d)} if "conversion" in d.row else {})


def cumprod_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x = np.atleast_1d(args["input"])
    return dim_features(args) | {
        "converted_to_zero": ((operands(x, args["dtype"]) == 0) & (x != 0)).any(),
        "many_triples": x.size * x.shape[args["dim"]] ** 2 > 2e8,
    }


def logcumsumexp_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x = reference.lines_of(args["input"], args["dim"]).astype(np.float64)
    finite, own = np.isfinite(x), FORMATS[args["input"].dtype.name]
    top = np.max(x, -1, keepdims=True, initial=-np.inf, where=finite)
    return dim_features(args) | {
        "starts_at_minus_infinity": (x[..., :1] == -np.inf).any(),
        "infinity_twice": (np.sum(x == np.inf, -1) > 1).any(),
        # Multiplied by a small upstream gradient, such a share is subnormal.
        "faint_term": (finite & (x - top < np.log(own.normal) + 28)).any(),
    }


def scan_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_dims(args)
    if args["input"].ndim:
        flip = partial(np.flip, axis=args["dim"])
        yield Mistake("it scans from the end", moves={"input": flip, "out": flip})


def scan(
    function: Callable[..., Result],
    result: str,
    terms: Terms,
    takes_dtype: bool = False,
    dtypes: tuple[str, ...] = EVERY_TYPE,
    features: Callable[[Mapping[str, Any]], Args] = dim_features,
    **fields: Any,
) -> OpSpec:
    """Return a scan's spec. `result` says in words what it makes of the elements so far."""

    def trace(args: Mapping[str, Any], index: Index) -> Trace:
        dim = args["dim"]
        line = slice_through(args["input"], (dim,), index)[: (index or (0,))[dim] + 1]
        value = first_result(function(**{**args, "input": line, "dim": 0}))[-1]
        steps = (
            f"along dim {dim}, the elements up to {place('input', index)} are {numbers(line)}",
            f"{place('out', index)} is their {result}, {number(value)}",
        )
        return Trace(steps)

    options = AXIS_OPTIONS | ({"conversion": along_dim.CONVERSIONS} if takes_dtype else {})
    return OpSpec(
        function,
        params={"input": Data()},
        options=Options(options, has_axis, no_bool=lambda row: row.get("conversion") == "same"),
        sample_inputs=partial(scan_inputs, terms),
        error_inputs=dim_errors(),
        explainer=Explainer(trace, scan_mistakes, clamped_dim, phrases=PHRASES),
        examples=12 if takes_dtype else 10,
        dtypes=dtypes,
        features=features,
        **fields,
    )


def diff_inputs(d: Draw) -> Args:
    (axis, dim), shape = axis_and_dim(d, d["rank"]), list(shape_of(d, d["rank"], cost=3))
    # Most calls leave some elements. In the others the axis may run out before the last round.
    shape[axis] += d["n"] * (shape[axis] > 0 and not d.one_in(5))
    args = {"input": d.data(*shape), "n": d["n"], "dim": dim}
    for name in (name for name in ENDS if d[name]):
        shape[axis] = d.choice([1, 1, 2, 3] + [0] * (d.row.get("special") == "empty"))
        args[name] = d.data(*shape)
    return args


def diff_features(args: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: args[name] is not None for name in ENDS}
    length = sum(args[n].shape[args["dim"]] for n in ("input", *ENDS) if args[n] is not None)
    return dim_features(args) | given | {"n": args["n"], "nothing_left": args["n"] >= length}


def one_wider(name: str, args: Args) -> Args | None:
    x = args["input"]
    return {name: resized(x, (args["dim"] + 1) % x.ndim, 1), "n": 1} if x.ndim > 1 else None


def diff_trace(args: Mapping[str, Any], index: Index) -> Trace:
    parts, axis = reference.read_diff(**args)
    joined = np.concatenate(list(parts.values()), axis) if args["n"] else parts["input"]
    terms = slice_through(joined, (axis,), index)[index[axis] :][: args["n"] + 1]
    steps = [f"along dim {args['dim']}, {place('out', index)} comes from {numbers(terms)}"]
    steps += [f"round {n} leaves {numbers(np.diff(terms, n))}" for n in range(1, args["n"] + 1)]
    return Trace(tuple(steps))


def diff_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    if args["prepend"] is not None or args["append"] is not None:
        swapped = {"prepend": args["append"], "append": args["prepend"]}
        yield Mistake("prepend and append are swapped", swapped)
    yield from other_values(args, "n", [1])


DIGITS = {"input": floats([3, 1, 4, 1.5, 5, 0.5]), "dim": 0}
ROWS = floats([[1, 2, 3], [4, 5, 6]])
JOINED = {"input": floats([1, 3]), "prepend": floats([0]), "append": floats([10])}

REAL = [
    scan(
        reference.cumsum,
        "sum",
        lambda d, shape, axis: d.data(*shape),
        takes_dtype=True,
        bound=bounds.cumsum,
        gradient=bounds.cumsum_gradient,
        known_values=[
            KnownValue("columns", {"input": ROWS, "dim": 0}, [[1, 2, 3], [5, 7, 9]]),
            KnownValue("widens_bytes", {"input": np.full(2, 100, np.int8), "dim": 0}, [100, 200]),
        ],
    ),
    scan(
        reference.cumprod,
        "product",
        factors,
        takes_dtype=True,
        bound=bounds.cumprod,
        gradient=bounds.cumprod_gradient,
        features=cumprod_features,
        known_values=[
            KnownValue("factorials", {"input": ROWS.ravel(), "dim": 0}, [1, 2, 6, 24, 120, 720])
        ],
    ),
    scan(
        reference.cummax,
        "largest",
        sometimes_sorted,
        bound=partial(bounds.extremes, reference.cummax),
        gradient=partial(bounds.extremes_gradient, reference.cummax),
        known_values=[KnownValue("records", DIGITS, ([3, 3, 4, 4, 5, 5], [0, 0, 2, 2, 4, 4]))],
    ),
    scan(
        reference.cummin,
        "smallest",
        sometimes_sorted,
        bound=partial(bounds.extremes, reference.cummin),
        gradient=partial(bounds.extremes_gradient, reference.cummin),
        known_values=[KnownValue("records", DIGITS, ([3, 1, 1, 1, 1, 0.5], [0, 1, 1, 1, 1, 5]))],
    ),
    scan(
        reference.logcumsumexp,
        "log of the summed exponentials",
        lambda d, shape, axis: along_dim.logits(d, shape),
        bound=bounds.logcumsumexp,
        gradient=bounds.logcumsumexp_gradient,
        dtypes=FLOATS,
        features=logcumsumexp_features,
        known_values=[
            KnownValue(
                "past_the_range_of_exp",
                {"input": floats([200, 200, 200]), "dim": 0},
                [200, 200 + log(2), 200 + log(3)],
            )
        ],
    ),
    OpSpec(
        reference.diff,
        bound=bounds.diff,
        gradient=bounds.diff_gradient,
        dtypes=EVERY_TYPE,
        params={"input": Data(), "prepend": Data(), "append": Data()},
        options=Options(
            AXIS_OPTIONS
            | {"rank": RANKS[:4], "n": (1, 2, 3, 0)}
            | dict.fromkeys(ENDS, (False, True)),
            has_axis,
        ),
        sample_inputs=diff_inputs,
        error_inputs={
            **along_dim.dim_errors_where(lambda a: a["n"] > 0),
            "dim past the end with n of 0": lambda a: {"dim": a["input"].ndim, "n": 0},
            "n of -1": lambda a: {"n": -1},
            "input without an axis": lambda a: (
                {"input": np.resize(a["input"], ()), "dim": -1} | dict.fromkeys(ENDS)
            ),
            "prepend one wider than input": partial(one_wider, "prepend"),
            "append one wider than input": partial(one_wider, "append"),
            "append rank one more": lambda a: {"append": a["input"][None], "n": 1},
        },
        features=diff_features,
        explainer=Explainer(diff_trace, diff_mistakes, clamped_dim, phrases=PHRASES),
        known_values=[
            KnownValue("squares", {"input": floats([0, 1, 4, 9, 16]), "n": 2}, [2, 2, 2]),
            KnownValue("joined", JOINED, [1, 2, 7]),
        ],
        examples=12,
    ),
]
SPECS = extended(
    REAL,
    {
        "cumsum diff": linear,
        "cumprod": partial(
            with_complex,
            bound=complex_reductions.cumprod,
            gradient=complex_reductions.cumprod_gradient,
            lift=turned,
        ),
        "logcumsumexp": partial(
            with_complex,
            bound=complex_reductions.logcumsumexp,
            gradient=complex_reductions.logcumsumexp_gradient,
            lift=with_angles,
        ),
    },
)
