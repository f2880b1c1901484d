"""Explaining the reductions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...engine.explainer import Args, Explainer, Index, Mistake, number, other_values, place, table
from ...engine.results import Trace
from ...reference import reduction
from ...reference.arguments import data
from ...reference.reducing import Reduction

RESULTS = {
    "sum": "their sum",
    "nansum": "the sum of those that are not NaN",
    "mean": "their mean",
    "nanmean": "the mean of those that are not NaN",
    "prod": "their product",
    "amax": "the largest",
    "amin": "the smallest",
    "argmax": "the first place of the largest",
    "argmin": "the first place of the smallest",
    "var": "Σ(x − mean)² / max({terms} − {correction}, 0)",
    "std": "the root of Σ(x − mean)² / max({terms} − {correction}, 0)",
    "logsumexp": "log Σexp(x)",
    "median": "the middle one, or the lower of two",
    "quantile": "what interpolation={interpolation!r} gives there",
    "all": "whether none is zero",
    "any": "whether any is not zero",
    "count_nonzero": "how many are not zero",
}


def trace(name: str, args: Args, index: Index) -> Trace:
    x, out = data("input", args["input"]), getattr(reduction, name)(**args)
    read = reduction.truth_reduction if name in ("all", "any") else Reduction.over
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
    value = (out[0] if isinstance(out, tuple) else out)[index]
    steps.append(f"it is {RESULTS[name].format(terms=r.terms, **args)}: {number(value)}")
    rows = ((place("input", np.unravel_index(at, x.shape)), x.flat[at]) for at in sources)
    return Trace(tuple(steps), table(("term", "value"), rows))


def mistakes(args: Args) -> Iterator[Mistake]:
    x, given = args["input"], args["dim"]
    for name, values in (("correction", (0, 1)), ("interpolation", reduction.INTERPOLATIONS)):
        if name in args:
            yield from other_values(args, name, values)
    if "keepdim" in args:
        yield from other_values(args, "keepdim", (False, True))
    if args.get("dtype") is not None:
        yield Mistake("dtype is ignored", {"dtype": None})
    if np.isnan(data("input", x)).any():
        yield Mistake("NaN counts as zero", {"input": np.where(x == x, x, np.zeros((), x.dtype))})
    if given is not None:
        yield Mistake("every axis is reduced", {"dim": None})
    if isinstance(given, int):
        for dim in (dim for dim in range(x.ndim) if dim != given % x.ndim):
            yield Mistake(f"dim={dim} in place of {given}", {"dim": dim})


def leniencies(args: Args) -> Iterator[Mistake]:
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
    "levels": "a {} as q",
    "one_level": "a single q",
    "on_a_term": "a q that falls exactly on a term",
}
EXPLAINERS = {
    name: Explainer(partial(trace, name), mistakes, leniencies, phrases=PHRASES) for name in RESULTS
}
