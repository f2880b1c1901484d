"""Cases for the reductions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from types import ModuleType
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, FLOATS, NUMBERS, WIDE_FLOATS
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.arguments import Array, converted
from ...reference.bounds import moments, quantiles
from ...reference.bounds import reduction as bounds
from ...reference.bounds.precision import FLOAT32, FORMATS
from ...reference.reducing import Reduction
from ...reference.reduction import INTERPOLATIONS, logsumexp
from ..common import terms
from ..common.axes import describe_axis, dim_errors, shape_of
from ..define import Args, Definition, ErrorInput, emptied, operators
from ..explainers.reduction import EXPLAINERS

# Paddle has a kernel for each rank up to 6, and another route beyond.
RANKS = {"1": (1,), "2": (2,), "3 or more": (3, 3, 3, 4, 4, 5, 6, 7), "0": (0,)}
ONE_DIM = ("none", "first", "last", "middle")
ANY_DIMS = (*ONE_DIM, "several", "every", "empty")
LEAST_RANK = {"last": 2, "every": 2, "middle": 3, "several": 3}
CAST = {"cast": ("none", "float64", "other")}
CORRECTION = {"correction": (1, 0, 2, 0.5)}
LEVELS = {"levels": ("number", "0-d tensor", "vector"), "interpolation": INTERPOLATIONS}
MANY_PAIRS = 10**8


def fits(row: Row) -> bool:
    if row["dims"] == "empty" and row.get("cast", "none") != "none":
        return False
    named = row["dims"] not in ("none", "empty")
    deep_enough = RANKS[row["rank"]][0] >= LEAST_RANK.get(row["dims"], 0)
    return deep_enough and (named or not row["negative_dim"])


def drawn_dim(d: Draw, rank: int, lists: bool) -> Any:
    kind, count = d["dims"], max(rank, 1)
    if kind in ("none", "empty"):
        return None if kind == "none" else d.sequence([])
    if kind in ONE_DIM:
        axis = {"first": 0, "last": rank - 1, "middle": d.integer(1, rank - 2)}[kind]
        dim = axis - count * d["negative_dim"]
        return d.sequence([dim]) if lists and d.one_in(4) else dim
    axes = list(range(rank))
    for _ in range(0 if kind == "every" else d.integer(1, rank - 2)):
        axes.remove(d.choice(axes))
    if d.one_in(2):
        axes = axes[::-1] if d.one_in(2) else axes[1:] + axes[:1]
    negative = d.some(axes) if d["negative_dim"] else []
    return d.sequence([axis - rank * (axis in negative) for axis in axes])


def drawn_type(d: Draw) -> str | None:
    """Floats never become integers, since that is undefined for those out of range."""
    if d["cast"] != "other":
        return None if d["cast"] == "none" else "float64"
    if d.dtype in FLOATS:
        return "bfloat16" if d.dtype == "float32" else "float32"
    return d.choice(["int32", "float32"])


def drawn_levels(d: Draw, count: int) -> Any:
    def level() -> float:
        rank = d.integer(0, max(count - 1, 0))
        on_a_term, between = (min(at / max(count - 1, 1), 1.0) for at in (rank, rank + 0.5))
        anywhere = d.rng.random(4).tolist()
        return d.choice([0.5, 0.25, 0.0, 1.0, 0.9, on_a_term, between, *anywhere])

    if d["levels"] == "vector":
        return np.array([level() for _ in range(d.integer(1, 5))], d.dtype)
    return level() if d["levels"] == "number" else np.array(level(), d.dtype)


def named(dim: Any) -> list[int]:
    return [] if dim is None else list(dim) if isinstance(dim, list | tuple) else [dim]


def kind_of_dim(dim: Any, rank: int) -> str:
    dims = named(dim)
    if len(dims) == 1:
        return str(describe_axis(rank, dims[0])["axis"])
    if dims:
        return "every" if len(dims) == rank else "several"
    return "none" if dim is None else "empty"


def describe(args: Mapping[str, Any]) -> dict[str, Any]:
    x, r = args["input"], Reduction.over(args["input"], args["dim"])
    rows = r.rows(converted("input", x, args.get("dtype")))
    reduced = [axis in r.axes for axis, n in enumerate(x.shape) if n > 1]
    found = {n: args[n] for n in ("keepdim", "correction", "interpolation") if n in args}
    found |= {
        "rank": x.ndim if x.ndim < 3 else "3 or more",
        "exact_rank": x.ndim,
        "dims": kind_of_dim(args["dim"], x.ndim),
        "negative_dim": min(named(args["dim"]), default=0) < 0,
        "axes_apart": sum(is_reduced for is_reduced, _ in groupby(reduced)) > 1,
        "terms": r.terms if r.terms < 2 else "several",
        "several_long_axes": sum(reduced) > 1,
        "threaded_size": x.size >= 2**15,
        "many_pairs": x.size * r.terms > MANY_PAIRS,
        "one_output": len(rows) == 1,
        "zero_term": (rows == 0).any(),
        "equal_terms": r.terms > 0 and (rows == rows[:, :1]).all(1).any(),
    }
    if "dtype" in args:
        dtype = args["dtype"] or "none"
        found["cast"] = dtype if dtype in CAST["cast"] else "other"
        found["works_in"] = args["dtype"] or x.dtype.name
    return found


def describe_logsumexp(args: Mapping[str, Any]) -> dict[str, Any]:
    x = args["input"]
    rows = Reduction.over(x, args["dim"]).rows(x.astype(np.float64))
    out = logsumexp(rows, 1, keepdim=True)
    least = np.log(FORMATS.get(x.dtype.name, FLOAT32).normal)
    return describe(args) | {
        "infinite_maximum": x.size > 0 and np.isinf(out).any(),
        "vanishing_term": (rows < out + least).any() or (rows == -np.inf).any(),
    }


def describe_quantile(args: Mapping[str, Any]) -> dict[str, Any]:
    x, q = args["input"], args["q"]
    at = np.asarray(q, x.dtype) * x.dtype.type(Reduction.over(x, args["dim"]).terms - 1)
    return describe(args) | {
        "levels": LEVELS["levels"][q.ndim + 1 if isinstance(q, np.ndarray) else 0],
        "one_level": np.size(q) == 1,
        "on_a_term": (at == np.rint(at)).any(),
    }


def emptied_row(args: Args) -> Args | None:
    x, dims = args["input"], named(args["dim"])
    return {"input": emptied(x, dims[0])} if dims and x.ndim else None


def twice(args: Args, spelt_alike: bool) -> Args | None:
    rank = args["input"].ndim
    axes = [dim % rank for dim in named(args["dim"]) or [0]] if rank else []
    return {"dim": (*axes, axes[0] - rank * (not spelt_alike))} if axes else None


def with_level(args: Args, level: float) -> Args:
    q = args["q"]
    return {"q": np.full_like(q, level) if isinstance(q, np.ndarray) else level}


REPEATS: dict[str, ErrorInput] = {
    "a dim twice": lambda a: twice(a, True),
    "a dim twice, once from the end": lambda a: twice(a, False),
}
AVERAGES: dict[str, ErrorInput] = {"an integer dtype": lambda a: {"dtype": "int64"}}
QUANTILE_ERRORS: dict[str, ErrorInput] = {
    "q just over 1": lambda a: with_level(a, 1.001),
    "q just under 0": lambda a: with_level(a, -0.001),
    "q of NaN": lambda a: with_level(a, np.nan),
    "q of 2 axes": lambda a: {"q": np.full((1, 2), 0.5, a["input"].dtype)},
    "unknown interpolation": lambda a: {"interpolation": "cubic"},
}


@dataclass(frozen=True)
class Reducer:
    name: str
    dtypes: tuple[str, ...]
    dims: tuple[str, ...] = ANY_DIMS
    more: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    shaped: Callable[[Draw, Array], Array] = lambda d, rows: rows
    """Turns rows of ordinary data into those that test this operator."""
    picks: bool = False
    """Whether it picks among its terms, so that a row cannot be empty."""
    breaks: Mapping[str, ErrorInput] = field(default_factory=dict)
    bounds: ModuleType = bounds
    describe: Callable[[Mapping[str, Any]], dict[str, Any]] = describe
    cost: float = 1
    examples: int = 12

    def arguments(self, d: Draw) -> Args:
        rank = d.choice(RANKS[d["rank"]])
        dim = drawn_dim(d, rank, "several" in self.dims)
        kept = Reduction.over(np.empty((1,) * rank), dim).kept
        shape = shape_of(d, rank, kept if self.picks else None, self.cost)
        x = d.data(*shape)
        r = Reduction.over(x, dim)
        args = {"input": r.as_input(self.shaped(d, r.rows(x))) if x.size else x, "dim": dim}
        args |= {n: d[n] for n in ("keepdim", "correction", "interpolation") if n in d.row}
        if "cast" in self.more:
            args["dtype"] = drawn_type(d)
        if "levels" in self.more:
            args["q"] = drawn_levels(d, r.terms)
        return args

    def beyond_torch(self, row: Row) -> bool:
        """What torch does not have, or does not document."""
        lone_keepdim = self.name in ("prod", "median") and row["dims"] == "none" and row["keepdim"]
        return bool(lone_keepdim or row["dims"] == "empty")

    def definition(self) -> Definition:
        values = {"rank": tuple(RANKS), "dims": self.dims, "negative_dim": (False, True)}
        keepdim = {} if self.name == "count_nonzero" else {"keepdim": (False, True)}
        breaks = {**dim_errors(), **(REPEATS if "several" in self.dims else {}), **self.breaks}
        return Definition(
            self.name,
            self.bounds,
            self.dtypes,
            data=("input", "q") if "levels" in self.more else ("input",),
            options=Options(
                {**values, **keepdim, **self.more},
                valid=fits,
                extension=self.beyond_torch,
                usual={"rank": "3 or more", "dims": "last"},
            ),
            arguments=self.arguments,
            describe=self.describe,
            breaks=breaks | ({"an empty axis": emptied_row} if self.picks else {}),
            explainer=EXPLAINERS[self.name],
            examples=self.examples,
        )


REDUCERS = (
    Reducer("sum", EVERY_TYPE, more=CAST),
    Reducer("nansum", EVERY_TYPE, more=CAST, shaped=terms.with_gaps),
    Reducer("mean", FLOATS, more=CAST, breaks=AVERAGES, examples=16),
    Reducer("nanmean", FLOATS, more=CAST, shaped=terms.with_gaps, breaks=AVERAGES, examples=24),
    Reducer("prod", EVERY_TYPE, ONE_DIM, CAST, terms.factors),
    Reducer("amax", EVERY_TYPE, shaped=terms.rivals, picks=True),
    Reducer("amin", EVERY_TYPE, shaped=terms.rivals, picks=True),
    Reducer("argmax", NUMBERS, ONE_DIM, shaped=terms.rivals, picks=True),
    Reducer("argmin", NUMBERS, ONE_DIM, shaped=terms.rivals, picks=True),
    Reducer(
        "var", FLOATS, more=CORRECTION, shaped=terms.offset, bounds=moments, cost=2, examples=16
    ),
    Reducer(
        "std", FLOATS, more=CORRECTION, shaped=terms.offset, bounds=moments, cost=2, examples=16
    ),
    Reducer(
        "logsumexp",
        EVERY_TYPE,
        ANY_DIMS[1:],
        shaped=terms.exponents,
        describe=describe_logsumexp,
        cost=2,
    ),
    Reducer("median", NUMBERS, ONE_DIM, picks=True, cost=2),
    Reducer(
        "quantile",
        WIDE_FLOATS,
        ONE_DIM,
        LEVELS,
        picks=True,
        breaks=QUANTILE_ERRORS,
        bounds=quantiles,
        describe=describe_quantile,
        cost=3,
        examples=24,
    ),
    Reducer("all", EVERY_TYPE, shaped=terms.nearly_true, examples=8),
    Reducer("any", EVERY_TYPE, shaped=terms.nearly_false, examples=8),
    Reducer("count_nonzero", EVERY_TYPE, shaped=terms.half_true, examples=8),
)
OPERATORS = operators(*(reducer.definition() for reducer in REDUCERS))
