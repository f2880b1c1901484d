"""What all reductions share: their `dim`s, features, error inputs and explanations."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import signature
from itertools import groupby
from typing import Any

import numpy as np

from ...adapters.native import FLOATS, first_result
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, other_values, place
from ...engine.options import Options, Row
from ...engine.params import Data, Role
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec, Result
from ...reference import reduction as reference
from ...reference.arguments import Array, converted, is_floating, real_or_complex
from ...reference.reducing import Reduction
from .along_dim import dim_errors_where, other_dims
from .axes import describe_axis, dim_errors, shape_of
from .indices import terms_table
from .invalid import emptied
from .literals import floats

# Paddle has a kernel for each rank up to 6, and another code path for higher ranks.
RANKS = {"1": (1,), "2": (2,), "3 or more": (3, 3, 3, 4, 4, 5, 6, 7), "0": (0,)}
ONE_DIM = ("none", "first", "last", "middle")
ANY_DIMS = (*ONE_DIM, "several", "every", "empty")
LEAST_RANK = {"last": 2, "every": 2, "middle": 3, "several": 3}
CAST = {"cast": ("none", "float64", "other")}
PLAIN_OPTIONS = ("keepdim", "correction", "interpolation", "ord")
"""The options whose value is the argument itself."""
INTEGER_DTYPE: dict[str, ErrorInput] = {"an integer dtype": lambda a: {"dtype": "int64"}}
TABLE = floats([[4, -1, 0, 5], [2, 7, 7, -4]])


def rows_of_table(right: Any) -> KnownValue:
    return KnownValue("rows", {"input": TABLE, "dim": 1}, right)


def is_valid(row: Row) -> bool:
    if row["dims"] == "empty" and row.get("cast", "none") != "none":
        return False
    named = row["dims"] not in ("none", "empty")
    enough_axes = RANKS[row["rank"]][0] >= LEAST_RANK.get(row["dims"], 0)
    return enough_axes and (named or not row["negative_dim"])


def draw_dim(d: Draw, rank: int, takes_list: bool) -> Any:
    kind = d["dims"]
    if kind in ("none", "empty"):
        return None if kind == "none" else d.sequence([])
    if kind in ONE_DIM:
        axis = {"first": 0, "last": rank - 1, "middle": d.integer(1, rank - 2)}[kind]
        dim = axis - max(rank, 1) * d["negative_dim"]
        return d.sequence([dim]) if takes_list and d.one_in(4) else dim
    axes = list(range(rank))
    for _ in range(0 if kind == "every" else d.integer(1, rank - 2)):
        axes.remove(d.choice(axes))
    if d.one_in(2):
        axes = axes[::-1] if d.one_in(2) else axes[1:] + axes[:1]
    negative = d.some(axes) if d["negative_dim"] else []
    return d.sequence([axis - rank * (axis in negative) for axis in axes])


def draw_dtype(d: Draw) -> str | None:
    """Draw `dtype`. Floats never become integers, since that is undefined out of range."""
    if d["cast"] != "other":
        return None if d["cast"] == "none" else "float64"
    if "ord" in d.row:
        # A norm's dtype may not be narrower than its input.
        return "float64" if d.dtype == "float64" else "float32"
    if d.dtype in FLOATS:
        return "bfloat16" if d.dtype == "float32" else "float32"
    return d.choice(["int32", "float32"])


def one_of_each_row(d: Draw, rows: Array) -> Array:
    """Draw a mask. It favours both ends of a row, which a vectorised loop handles separately."""
    count, terms = rows.shape
    margin = terms // 4
    place = d.rng.integers(-margin, terms + margin, (count, 1)).clip(0, terms - 1)
    return np.asarray(np.arange(terms) == place)


def some_rows(d: Draw, rows: Array, share: float) -> Array:
    return d.rng.random((len(rows), 1)) < share


def with_nans(d: Draw, rows: Array) -> Array:
    """Put NaN in random places, and sometimes throughout a row."""
    if not is_floating(rows):
        return rows
    gaps = d.rng.random(rows.shape) < d.choice([0, 0.1, 0.3, 0.3, 0.7])
    gaps |= some_rows(d, rows, 0.3 * d.one_in(5))
    return np.where(gaps, np.array(np.nan, rows.dtype), rows)


def as_list(dim: Any) -> list[int]:
    return [] if dim is None else list(dim) if isinstance(dim, list | tuple) else [dim]


def kind_of_dim(dim: Any, rank: int) -> str:
    dims = as_list(dim)
    if len(dims) == 1:
        return str(describe_axis(rank, dims[0])["axis"])
    if dims:
        return "every" if len(dims) == rank else "several"
    return "none" if dim is None else "empty"


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    x, r = args["input"], Reduction.over(args["input"], args["dim"])
    rows = r.rows(converted("input", x, args.get("dtype")))
    reduced = [axis in r.axes for axis, n in enumerate(x.shape) if n > 1]
    found = {name: args[name] for name in PLAIN_OPTIONS if name in args}
    found |= {
        "rank": x.ndim if x.ndim < 3 else "3 or more",
        "exact_rank": x.ndim,
        "dims": kind_of_dim(args["dim"], x.ndim),
        "negative_dim": min(as_list(args["dim"]), default=0) < 0,
        "axes_apart": sum(is_reduced for is_reduced, _ in groupby(reduced)) > 1,
        "terms": r.terms if r.terms < 2 else "several",
        "several_long_axes": sum(reduced) > 1,
        "threaded_size": x.size >= 2**15,
        "many_pairs": x.size * r.terms > 10**8,
        "one_output": len(rows) == 1,
        "zero_term": (rows == 0).any(),
        "equal_terms": r.terms > 0 and (rows == rows[:, :1]).all(1).any(),
    }
    if "dtype" in args:
        dtype = args["dtype"] or "none"
        found["cast"] = dtype if dtype in CAST["cast"] else "other"
        found["works_in"] = args["dtype"] or x.dtype.name
    return found


def empty_axis(args: Args) -> Args | None:
    x, dims = args["input"], as_list(args["dim"])
    return {"input": emptied(x, dims[0])} if dims and x.ndim else None


def repeated_dim(args: Args, from_end: bool = False) -> Args | None:
    rank = args["input"].ndim
    axes = [dim % rank for dim in as_list(args["dim"]) or [0]] if rank else []
    return {"dim": (*axes, axes[0] - rank * from_end)} if axes else None


def trace(
    function: Callable[..., Result], result: str, args: Mapping[str, Any], index: Index
) -> Trace:
    x = real_or_complex("input", args["input"])
    is_logical = function in (reference.all, reference.any)
    read = reference.logical_reduction if is_logical else Reduction.over
    r = read(x, args["dim"], args.get("keepdim"))
    own = index[np.ndim(args.get("q", 0)) :]
    row = np.ravel_multi_index(own, r.out_shape) if own else 0
    sources = r.rows(np.arange(x.size).reshape(x.shape))[row]
    steps = [f"{place('out', index)} reduces {r.terms} of input's values, over axes {list(r.axes)}"]
    if args.get("dtype") is not None:
        steps.append(f"they are first converted to {args['dtype']}")
    if "q" in args:
        level = np.asarray(args["q"], np.float64)[index[: np.ndim(args["q"])]]
        at = number(level * (r.terms - 1))
        steps.append(f"q = {number(level)} lies at position {at} once they are sorted")
    value = first_result(function(**args))[index]
    steps.append(f"it is {result.format(terms=r.terms, **args)}: {number(value)}")
    return Trace(tuple(steps), terms_table("input", x, sources))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    x = args["input"]
    usual = {"correction": (0, 1), "interpolation": reference.INTERPOLATIONS, "ord": (2, 1, np.inf)}
    for name, values in usual.items():
        if name in args:
            yield from other_values(args, name, values)
    if "keepdim" in args:
        yield from other_values(args, "keepdim", (False, True))
    if args.get("dtype") is not None:
        yield Mistake("dtype is ignored", {"dtype": None})
    if np.isnan(real_or_complex("input", x)).any():
        yield Mistake("NaN counts as zero", {"input": np.where(x == x, x, np.zeros((), x.dtype))})
    if args["dim"] is not None:
        yield Mistake("every axis is reduced", {"dim": None})
    if isinstance(args["dim"], int):
        yield from other_dims(args)


def leniencies(args: Mapping[str, Any]) -> Iterator[Mistake]:
    given, rank = args["dim"], max(args["input"].ndim, 1)
    if isinstance(given, int) and not -rank <= given < rank:
        yield Mistake("dim wraps around", {"dim": given % rank})
    if isinstance(given, tuple) and len(once := {dim % rank for dim in given}) < len(given):
        yield Mistake("a repeated dim counts once", {"dim": tuple(once)})
        yield Mistake("every axis is reduced", {"dim": None})


PHRASES = {
    "rank": "{} axes",
    "dims": "dim as the {} axis",
    "dims=none": "no dim",
    "dims=empty": "an empty list as dim",
    "dims=several": "several dims",
    "dims=every": "a dim that lists every axis",
    "dims=every|several": "more than one dim",
    "negative_dim": "a negative dim",
    "exact_rank": "{} axes",
    "axes_apart": "a kept axis between two that are reduced",
    "infinite_maximum": "an output whose largest term is infinite",
    "vanishing_term": "a term whose exponential underflows beside the sum",
    "terms": "{} terms to an output",
    "terms=1": "one term to an output",
    "several_long_axes": "several reduced axes that are longer than 1",
    "one_output": "a single output",
    "threaded_size": "32768 elements or more",
    "many_pairs": "over 10^8 pairs of terms that share a row",
    "zero_term": "a zero among the terms",
    "equal_terms": "an output whose terms are all equal",
    "cast": "a dtype argument of {}",
    "cast=none": "no dtype argument",
    "cast=other": "a dtype argument other than float64",
    "cast=float64|other": "a dtype argument",
    "works_in": "terms that are or become {}",
    "ord": "an ord of {}",
    "tied_extremes": "terms that tie for the largest or the smallest size",
    "powers_out_of_range": "powers of the terms that leave the type's range",
    "inexact_order": "an ord or a 1/ord that float32 does not hold",
    "small_divisor": "a norm^(ord − 1) beside which 1e-12 does not vanish",
    "levels": "a {} as q",
    "one_level": "a single q",
    "on_a_term": "a q that falls exactly on a term",
}


def reduction(
    function: Callable[..., Result],
    result: str,
    *,
    dims: tuple[str, ...] = ANY_DIMS,
    options: Mapping[str, tuple[Any, ...]] = {},
    terms: Callable[[Draw, Array], Array] = lambda d, rows: rows,
    needs_terms: bool = False,
    keepdim_needs_dim: bool = False,
    scalar_apart: bool = False,
    cost: float = 1,
    error_inputs: Mapping[str, ErrorInput] = {},
    params: Mapping[str, Role] = {"input": Data()},
    features: Callable[[Mapping[str, Any]], Args] = features,
    examples: int = 12,
    **fields: Any,
) -> OpSpec:
    """Return a reduction's spec, with `options` and `error_inputs` added to the shared ones.

    `result` says in words what it makes of the terms of one output. `terms` turns rows of ordinary
    data into rows that are hard for it. With `needs_terms`, a reduced axis cannot be empty.
    With `scalar_apart`, the wrong `dim` of a 0-d tensor is an error input of its own.
    """
    takes_list = "several" in dims

    def sample_inputs(d: Draw) -> Args:
        rank = d.choice(RANKS[d["rank"]])
        dim = draw_dim(d, rank, takes_list)
        kept = Reduction.over(np.empty((1,) * rank), dim).kept
        picks = needs_terms or not 0 <= d.row.get("ord", 0) < np.inf
        x = d.data(*shape_of(d, rank, kept if picks else None, cost))
        r = Reduction.over(x, dim)
        args = {"input": r.as_input(terms(d, r.rows(x))) if x.size else x, "dim": dim}
        args |= {name: d[name] for name in PLAIN_OPTIONS if name in d.row}
        return args | ({"dtype": draw_dtype(d)} if "cast" in d.row else {})

    def torch_lacks(row: Row) -> bool:
        lone_keepdim = keepdim_needs_dim and row["dims"] == "none" and row["keepdim"]
        return bool(lone_keepdim or row["dims"] == "empty")

    values = {"rank": tuple(RANKS), "dims": dims, "negative_dim": (False, True)}
    if "keepdim" in signature(function).parameters:
        values["keepdim"] = (False, True)
    errors = dict(dim_errors())
    if scalar_apart:
        errors = dim_errors_where(lambda args: args["input"].ndim > 0)
        errors["dim that a 0-d tensor lacks"] = lambda a: None if a["input"].ndim else {"dim": 1}
    if takes_list:
        errors["a dim twice"] = repeated_dim
        errors["a dim twice, once from the end"] = partial(repeated_dim, from_end=True)
    usual = {"rank": "3 or more", "dims": "last"}
    return OpSpec(
        function,
        options=Options({**values, **options}, is_valid, torch_lacks, usual=usual),
        sample_inputs=sample_inputs,
        error_inputs={**errors, **error_inputs}
        | ({"an empty axis": empty_axis} if needs_terms else {}),
        explainer=Explainer(
            partial(trace, function, result), mistakes, leniencies, phrases=PHRASES
        ),
        params=params,
        features=features,
        examples=examples,
        **fields,
    )
