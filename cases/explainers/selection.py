"""Explaining selection by an index or a mask, searches and counts."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ...engine.explainer import Args, Explainer, Index, Mistake, number, other_values, place, table
from ...engine.results import Trace
from ...reference.arguments import Array, data
from ...reference.bounds.selection import MOVEMENTS, targets
from ...reference.searching import in_order
from ...reference.selection import row_norms
from ..common import axes
from .indexing import index_leniencies, index_mistakes
from .moves import trace_move


def terms(name: str, x: Array, at: Array) -> Any:
    """A table of the elements of `x` at the flat positions `at`."""
    rows = ((place(name, np.unravel_index(k, x.shape)), x.flat[k]) for k in at)
    return table(("term", "value"), rows)


def trace_index_add(args: Args, index: Index) -> Trace:
    x = args["input"]
    flat = np.ravel_multi_index(index, x.shape) if index else 0
    hits = np.flatnonzero(targets(x, args["dim"], args["index"]) == flat)
    step = (
        f"{place('out', index)} is {place('input', index)} = {number(x[index])}, plus "
        f"{number(args['alpha'])} times the sum of {hits.size} of the values of source"
    )
    return Trace((step,), terms("source", args["source"], hits))


def trace_embedding(args: Args, index: Index) -> Trace:
    row, weight = args["input"][index[:-1]], data("weight", args["weight"])
    steps = [
        f"{place('input', index[:-1])} = {row}, so {place('out', index)} is read from "
        f"{place('weight', (row, index[-1]))} = {number(weight[row, index[-1]])}"
    ]
    if (limit := args["max_norm"]) is not None:
        norm = row_norms(weight[row], args["norm_type"]).item()
        fate = f"scaled down to {number(limit)}" if norm > limit else "left as it is"
        steps.append(f"that row has the norm {number(norm)}, so it is {fate}")
    return Trace(tuple(steps))


def trace_search(name: str, row: Array, args: Args, index: Index) -> Trace:
    value = data(name, args[name])[index]
    sought = f"{place(name, index)} = {number(value)}"
    if np.isnan(value):
        return Trace((f"{sought} has no place in an order, and is put after all {len(row)}",))
    below, equal = int((row < value).sum()), int((row == value).sum())
    right = args["right"] or args.get("side") == "right"
    return Trace(
        (
            f"of the {len(row)} sorted values, {below} are below {sought} and {equal} equal to it",
            f"it is put {'after' if right else 'before'} its equals, at {below + equal * right}",
        )
    )


def trace_searchsorted(args: Args, index: Index) -> Trace:
    rows = in_order(args["sorted_sequence"], args["sorter"])
    return trace_search("values", rows[index[: rows.ndim - 1]], args, index)


def trace_bucketize(args: Args, index: Index) -> Trace:
    return trace_search("input", data("boundaries", args["boundaries"]), args, index)


def trace_nonzero(args: Args, index: Index) -> Trace:
    x = data("input", args["input"])
    at = tuple(np.argwhere(x)[index[0]])
    found = f"{place('input', at)} = {number(x[at])}"
    return Trace((f"of the elements that are not zero, number {index[0]} is {found}",))


def trace_bincount(args: Args, index: Index) -> Trace:
    hits = np.flatnonzero(args["input"] == np.int64(index[0]))
    step = f"{hits.size} of the elements of input equal {index[0]}"
    if args["weights"] is None:
        return Trace((step,))
    step += f", and {place('out', index)} is the sum of their weights"
    return Trace((step,), terms("weights", args["weights"], hits))


def index_add_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "alpha", (1,))
    yield from index_mistakes(args)


def mask_mistakes(name: str, args: Args) -> Iterator[Mistake]:
    yield Mistake(f"{name} is inverted", {name: np.asarray(~args[name])})


def embedding_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "scale_grad_by_freq", (False,))
    yield from other_values(args, "norm_type", (2.0,))
    for name in (name for name in ("padding_idx", "max_norm") if args[name] is not None):
        yield Mistake(f"{name} is ignored", {name: None})


def side_mistakes(args: Args) -> Iterator[Mistake]:
    right = args["right"] or args.get("side") == "right"
    changes = {"right": not right} | ({"side": None} if "side" in args else {})
    yield Mistake("a value is put on the other side of its equals", changes)


PHRASES = axes.PHRASES | {
    "axis=none": "no dim",
    "index_rank": "an index of {} axes",
    "index_dtype": "an {} index",
    "repeats": "repeated indices",
    "negative_index": "a negative index",
    "scaled": "a {} alpha",
    "scaled=one": "an alpha of 1",
    "scaled=fraction": "a fractional alpha",
    "fill": "a {} as value",
    "chosen": "{} of the elements chosen",
    "spare": "more elements in source than the mask takes",
    "scalars": "a scalar as {}",
    "scalars=neither": "two tensors to choose from",
    "scalars=both": "two scalars to choose from",
    "padding": "a padding_idx counted from the {}",
    "padding=none": "no padding_idx",
    "padding_read": "a look-up of the padding row",
    "renorm": "a max_norm",
    "max_norm_of_0": "a max_norm of 0",
    "altered_gradient": "an option that alters the gradient",
    "scalar": "a scalar to search for",
    "batched": "a sequence for each row of values",
    "with_sorter": "a sorter",
    "least_bins": "a minlength of {}",
    "least_bins=none": "no minlength",
    "least_bins=within": "a minlength that adds no bin",
    "least_bins=more": "a minlength that adds bins",
    "weighted": "weights",
}
MISTAKES: dict[str, Callable[[Args], Iterable[Mistake]]] = {
    "index_select": index_mistakes,
    "index_add": index_add_mistakes,
    "index_fill": index_mistakes,
    "masked_fill": partial(mask_mistakes, "mask"),
    "masked_select": partial(mask_mistakes, "mask"),
    "where": partial(mask_mistakes, "condition"),
    "embedding": embedding_mistakes,
    "searchsorted": side_mistakes,
    "bucketize": side_mistakes,
}
TRACES: dict[str, Callable[[Args, Index], Trace]] = {
    **{name: partial(trace_move, move) for name, move in MOVEMENTS.items()},
    "index_add": trace_index_add,
    "embedding": trace_embedding,
    "searchsorted": trace_searchsorted,
    "bucketize": trace_bucketize,
    "nonzero": trace_nonzero,
    "bincount": trace_bincount,
}
EXPLAINERS = {
    name: Explainer(
        trace,
        MISTAKES.get(name, lambda args: ()),
        index_leniencies if name.startswith("index_") else lambda args: (),
        phrases=PHRASES,
    )
    for name, trace in TRACES.items()
}
