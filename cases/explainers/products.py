"""Explaining products, distances and attention."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import prod

import numpy as np

from ...engine.explainer import (
    Args,
    Explainer,
    Index,
    Mistake,
    number,
    numbers,
    other_values,
    place,
    table,
)
from ...engine.results import Trace
from ...reference.arguments import Array
from ...reference.attention import read_attention, weights_of
from ...reference.distances import length, read_cdist, read_cosine
from ...reference.products import quiet, read_cross
from ..common import axes
from ..common.misreadings import stored_as

Term = tuple[float, dict[str, Index]]
"""A coefficient, and the element of each tensor that it multiplies, before broadcasting."""


def own(x: Array, index: Index) -> Index:
    """The element that broadcasting puts at `index`."""
    return tuple(i % n for i, n in zip(index[len(index) - x.ndim :], x.shape, strict=True))


def matrix_terms(first: str, second: str, args: Args, index: Index) -> Iterator[Term]:
    a, b, batch = args[first], args[second], list(index)
    column = [batch.pop()] if b.ndim > 1 else []
    row = [batch.pop()] if a.ndim > 1 else []
    for k in range(a.shape[-1]):
        yield args.get("alpha", 1), {first: (*batch, *row, k), second: (*batch, k, *column)}


def addmm_terms(args: Args, index: Index) -> Iterator[Term]:
    if args["beta"]:
        yield args["beta"], {"input": index}
    yield from matrix_terms("mat1", "mat2", args, index)


def linear_terms(args: Args, index: Index) -> Iterator[Term]:
    if args["bias"] is not None:
        yield 1, {"bias": index}
    rows = args["input"].ndim - 1
    for k in range(args["input"].shape[-1]):
        yield 1, {"input": (*index[:rows], k), "weight": (*index[rows:], k)}


def bilinear_terms(args: Args, index: Index) -> Iterator[Term]:
    *batch, o = index
    if args["bias"] is not None:
        yield 1, {"bias": (0, o)}
    for i, j in np.ndindex(args["weight"].shape[1:]):
        yield 1, {"input1": (*batch, i), "weight": (o, i, j), "input2": (*batch, j)}


def kron_terms(args: Args, index: Index) -> Iterator[Term]:
    block = (1,) * (len(index) - args["other"].ndim) + args["other"].shape
    yield 1, {"input": tuple(i // n for i, n in zip(index, block, strict=True)), "other": index}


def cross_terms(args: Args, index: Index) -> Iterator[Term]:
    axis = read_cross(**args)[2]
    ahead, behind = ((*index[:axis], index[axis] + i, *index[axis + 1 :]) for i in (1, 2))
    yield 1, {"input": ahead, "other": behind}
    yield -1, {"input": behind, "other": ahead}


def trace_sum(terms: Callable[[Args, Index], Iterable[Term]], args: Args, index: Index) -> Trace:
    def row(coefficient: float, factors: dict[str, Index]) -> tuple[str, str, str]:
        places = {name: own(args[name], at) for name, at in factors.items()}
        given = [args[name][at].item() for name, at in places.items()]
        lead = [number(coefficient)] * (coefficient != 1)
        names = lead + [place(name, at) for name, at in places.items()]
        value = coefficient * prod(given)
        return " · ".join(names), " · ".join(lead + list(map(number, given))), number(value)

    rows = table(("term", "factors", "product"), (row(*term) for term in terms(args, index)))
    says = "is the sum of these terms" if rows else "has no terms, and is 0"
    return Trace((f"{place('out', index)} {says}",), rows)


def product_mistakes(args: Args) -> Iterator[Mistake]:
    for name, x in args.items():
        if isinstance(x, np.ndarray) and x.ndim > 1 and min(x.shape[-2:]) > 1:
            turned = stored_as(x.shape, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))
            yield Mistake(f"{name} is read as its transpose", moves={name: turned})
    if args.get("bias") is not None:
        yield Mistake("the bias is left out", {"bias": None})
    if "alpha" in args:
        yield Mistake("alpha and beta are swapped", {"alpha": args["beta"], "beta": args["alpha"]})
        yield from other_values(args, "alpha", [1])
        yield from other_values(args, "beta", [1])


def operand_mistakes(args: Args) -> Iterator[Mistake]:
    yield Mistake("the operands are swapped", {"input": args["other"], "other": args["input"]})
    if "dim" in args:
        yield from other_values(args, "dim", (None, -1))


@quiet
def trace_cdist(args: Args, index: Index) -> Trace:
    a, b, order = read_cdist(**args)
    first, second = (x[own(np.empty(x.shape[:-1], bool), index)] for x in (a, b))
    return Trace(
        (
            f"{place('out', index)} compares {numbers(first)} with {numbers(second)}",
            f"it is the {order:g}-norm of their difference, {numbers(first - second)}",
        )
    )


@quiet
def trace_cosine(args: Args, index: Index) -> Trace:
    a, b, axis, eps = read_cosine(**args)
    first, second = (np.moveaxis(x, axis, -1)[index] for x in (a, b))
    norms = " and ".join(number(length(x, 2, 0)) for x in (first, second))
    return Trace(
        (
            f"{place('out', index)} compares {numbers(first)} with {numbers(second)}",
            f"their dot product is {number(first @ second)}",
            f"it is divided by their norms, {norms}, each raised to eps = {eps:g} if below it",
        )
    )


@quiet
def trace_attention(args: Args, index: Index) -> Trace:
    call = read_attention(**args)
    *batch, row, column = index
    scores = call.scores()[*batch, row]
    values = np.broadcast_to(call.value, call.mask.shape[:-2] + call.value.shape[-2:])
    steps = (
        f"query {row} times each key, times {number(call.scale)}, plus the mask: {numbers(scores)}",
        f"{place('out', index)} weights column {column} of the values with their softmax",
    )
    rows = zip(range(len(scores)), weights_of(scores), values[tuple(batch)][:, column], strict=True)
    return Trace(steps, table(("key", "weight", "value"), rows))


def attention_mistakes(args: Args) -> Iterator[Mistake]:
    mask, (queries, width), keys = (
        args["attn_mask"],
        args["query"].shape[-2:],
        args["key"].shape[-2],
    )
    if args["scale"] is not None:
        yield Mistake("scale is ignored", {"scale": None})
    yield Mistake("the scores are not scaled", {"scale": 1.0})
    yield Mistake("the scores are divided by E, and not by its root", {"scale": 1 / max(width, 1)})
    if args["is_causal"]:
        yield Mistake("is_causal is ignored", {"is_causal": False})
        corner = {"is_causal": False, "attn_mask": np.tri(queries, keys, keys - queries, bool)}
        yield Mistake("the causal mask is aligned with the last key, and not the first", corner)
    if mask is not None:
        yield Mistake("attn_mask is ignored", {"attn_mask": None})
    if mask is not None and mask.dtype == bool:
        yield Mistake("True in attn_mask hides a key", {"attn_mask": ~mask})


PHRASES = axes.PHRASES | {
    "first": "a {} on the left",
    "second": "a {} on the right",
    "shallower": "{} operand of fewer batch axes, and fewer matrices",
    "shallower=first": "a first operand of fewer batch axes, and fewer matrices",
    "shallower=second": "a second operand of fewer batch axes, and fewer matrices",
    "deeper_is_stretched": "broadcasting of the operand that has more batch axes",
    "long_integers": "integer sums past 2^24",
    "no_terms": "sums of no terms",
    "one_row": "a result of one row",
    "one_column": "a result of one column",
    "added": "a {} addend",
    "alpha": "{} as alpha",
    "beta": "{} as beta",
    "long_factor": "a factor that float32 does not hold",
    "weights": "a {} of weights",
    "bias": "a {} bias",
    "bias=no": "no bias",
    "first_rank": "{} axes in input",
    "second_rank": "{} axes in other",
    "dim_given": "a given dim",
    "p": "p {}",
    "batched": "a batch axis",
    "many_points": "over 25 points",
    "by_matmul": "distances from a matrix product",
    "near_points": "two points that are equal or nearly so",
    "nan_difference": "a difference that is NaN",
    "small_power": "a distance whose power p − 1 is below 1e-5",
    "empty_points": "no points, or no coordinates",
    "eps": "a {} eps",
    "dim_shifts": "a dim that names another axis before broadcasting, or none",
    "norm_below_eps": "a norm below eps",
    "product_below_eps": "norms whose product is below eps",
    "square_overflows": "a norm whose square overflows",
    "product_overflows": "squared norms whose product overflows",
    "product_far_from_1": "norms whose product is very large or very small",
    "product_underflows": "squared norms whose product underflows",
    "mask": "a {} mask",
    "mask=no": "no mask",
    "scale": "a {} scale",
    "scale=none": "the default scale",
    "shared_keys": "keys that are broadcast",
    "other_width": "values of another width than the keys",
    "flat_mask": "a mask of fewer than two axes",
    "blind_query": "a query that sees no key",
    "wild_score": "a score that is NaN, or that overflows",
    "hidden_key_leads": "a hidden key whose score is over 9000 ahead",
    "eight_keys": "eight keys or more",
    "faint_keys": "a key that is hidden, or whose score is over 64 behind",
    "faint_keys_matter": "a hidden or faint key whose value is far the largest",
}
TERMS: dict[str, Callable[[Args, Index], Iterable[Term]]] = {
    "matmul": partial(matrix_terms, "input", "other"),
    "bmm": partial(matrix_terms, "input", "mat2"),
    "addmm": addmm_terms,
    "linear": linear_terms,
    "bilinear": bilinear_terms,
    "outer": lambda args, index: [(1, {"input": index[:1], "vec2": index[1:]})],
    "kron": kron_terms,
    "cross": cross_terms,
}
PRODUCTS = {
    name: Explainer(
        partial(trace_sum, terms),
        operand_mistakes if name in ("kron", "cross") else product_mistakes,
        phrases=PHRASES,
    )
    for name, terms in TERMS.items()
}
CDIST = Explainer(trace_cdist, lambda args: other_values(args, "p", (2, 1)), phrases=PHRASES)
COSINE_SIMILARITY = Explainer(
    trace_cosine,
    lambda args: [*other_values(args, "dim", (1, -1)), *other_values(args, "eps", (1e-8, 0.0))],
    phrases=PHRASES,
)
ATTENTION = Explainer(trace_attention, attention_mistakes, phrases=PHRASES)
