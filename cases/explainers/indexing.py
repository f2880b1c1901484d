"""Explaining gather, the scatters and one_hot."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...engine.explainer import Args, Explainer, Index, Mistake, number, other_values, place, table
from ...engine.results import Trace
from ...reference.indexing import COMBINE, Scattering, positions, read_scatter


def trace_gather(args: Args, index: Index) -> Trace:
    x = args["input"]
    source = np.unravel_index(positions(x, args["dim"], args["index"])[index], x.shape)
    step = (
        f"{place('index', index)} = {args['index'][index]} along dim {args['dim']}, so "
        f"{place('out', index)} copies {place('input', source)} = {number(x[source])}"
    )
    return Trace((step,))


def scattering(args: Args) -> Scattering:
    return read_scatter(args["input"], args["dim"], args["index"], args["src"], scalar=True)


def trace_scatter(result: Callable[[Args], str], args: Args, index: Index) -> Trace:
    call = scattering(args)
    own = f"{place('input', index)} = {number(call.input[index])}"
    flat = np.ravel_multi_index(index, call.input.shape) if index else 0
    if not (hits := np.flatnonzero(call.target == flat)).size:
        return Trace((f"no index names {place('out', index)}, so it keeps {own}",))
    rows = (
        (
            place("src", np.unravel_index(call.origin[k], call.src.shape)),
            f"{place('index', np.unravel_index(k, args['index'].shape))} = {args['index'].flat[k]}",
            call.src.flat[call.origin[k]],
        )
        for k in hits
    )
    count = f"{len(hits)} value{'s' * (len(hits) > 1)}"
    steps = (f"{place('out', index)} is sent {count} along dim {args['dim']}", result(args) + own)
    return Trace(steps, table(("source", "sent by", "value"), rows))


def reduction(args: Args) -> str:
    return f"it is their {args['reduce']}, {'with' if args['include_self'] else 'without'} "


def index_mistakes(args: Args) -> Iterator[Mistake]:
    rank = args["input"].ndim
    for dim in (dim for dim in range(rank) if dim != args["dim"] % rank):
        yield Mistake(f"dim={dim} in place of {args['dim']}", {"dim": dim})


def scatter_mistakes(args: Args) -> Iterator[Mistake]:
    yield from index_mistakes(args)
    yield Mistake(
        "it starts from zeros, and not from input", {"input": np.zeros_like(args["input"])}
    )
    shape = args["index"].shape
    if np.ndim(args["src"]) and args["src"].shape != shape:
        says = "src is read as if it had the shape of index"
        yield Mistake(says, moves={"src": lambda x: np.resize(x, shape)})


def scatter_add_mistakes(args: Args) -> Iterator[Mistake]:
    if args.get("reduce", "sum") == "sum":
        call = scattering(args)
        last = np.zeros(call.target.size, bool)
        last[call.target.size - 1 - np.unique(call.target[::-1], return_index=True)[1]] = True
        src = np.where(call.as_src(last), args["src"], np.zeros_like(args["src"]))
        yield Mistake(
            "of the values for one place only the last counts, as in `a[i] += b`", {"src": src}
        )
    yield from scatter_mistakes(args)


def scatter_reduce_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "include_self", (True, False))
    yield from other_values(args, "reduce", COMBINE)
    yield from scatter_add_mistakes(args)


def index_leniencies(args: Args) -> Iterator[Mistake]:
    index, size = args["index"], np.atleast_1d(args["input"]).shape[args["dim"]]
    if index.dtype.kind in "iu":
        counted = np.where(index < 0, index + size, index)
        yield Mistake("a negative index counts from the end", {"index": counted})
        yield Mistake("the index is clamped", {"index": index.clip(0, size - 1)})
        yield Mistake("the index wraps around", {"index": index % max(size, 1)})


def trace_one_hot(args: Args, index: Index) -> Trace:
    *at, position = index
    label = args["tensor"][*at]
    step = (
        f"{place('tensor', at)} = {label}, which is {'' if label == position else 'not '}"
        f"{position}, so {place('out', index)} is {int(label == position)}"
    )
    return Trace((step,))


def one_hot_leniencies(args: Args) -> Iterator[Mistake]:
    labels = args["tensor"]
    classes = args["num_classes"] if args["num_classes"] > 0 else labels.max(initial=0) + 1
    counted = np.where(labels < 0, labels + classes, labels)
    yield Mistake(
        "a negative label counts from the end", {"tensor": counted, "num_classes": classes}
    )


PHRASES = {
    "rank": "rank {}",
    "axis": "dim as the {} axis",
    "src": "a {} src",
    "src=larger": "a src larger than index",
    "src=same": "a src in the shape of index",
    "src=larger|same": "a tensor as src",
    "index_dtype": "an {} index",
    "num_classes": "num_classes {}",
    "negative_dim": "a negative dim",
    "index_smaller": "an index smaller than input along another axis",
    "repeats": "repeated indices",
    "repeats_over_126": "an index repeated over 126 times",
    "zero_operand": "a zero among the operands",
    "src_equals_input": "a value of src equal to the one in its place",
}
indexing = partial(Explainer, leniencies=index_leniencies, phrases=PHRASES)
GATHER = indexing(trace_gather, index_mistakes)
SCATTER = indexing(
    partial(trace_scatter, lambda args: "any one of them may replace "), scatter_mistakes
)
SCATTER_ADD = indexing(
    partial(trace_scatter, lambda args: "they are added to "), scatter_add_mistakes
)
SCATTER_REDUCE = indexing(partial(trace_scatter, reduction), scatter_reduce_mistakes)
ONE_HOT = Explainer(trace_one_hot, leniencies=one_hot_leniencies, phrases=PHRASES)
