"""Explaining the softmaxes and the norms."""

from collections.abc import Iterator
from functools import partial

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
)
from ...engine.results import Trace
from ...reference.bounds.standardising import Reader
from ...reference.normalization import p_norm, read_neighbourhood, read_softmax, read_vectors
from . import scan

PHRASES = scan.PHRASES | {
    "axis=implicit": "no dim",
    "axis=several": "several dims",
    "gap_over_64": "an element more than 64 below its slice's largest",
    "undefined_slice": "a slice that holds NaN or +inf, or only −inf",
    "slices_of_8": "slices of 8 elements or more",
    "size_power_of_2": "a size that is a power of two",
    "adjacent_slices": "slices whose elements lie next to each other",
    "along_last_axis": "slices along the last axis",
    "leading_axes": "{} leading axes",
    "several_axes": "several normalised axes",
    "grouping": "{} as the groups",
    "grouping=one": "one group",
    "grouping=some": "several groups of several channels",
    "grouping=channels": "a group for each channel",
    "lone_value": "one sample with one value in each group",
    "running": "running statistics",
    "running_moves": "running statistics that are updated",
    "batch_of_one": "a batch of one, or one that can be viewed so",
    "empty_batch": "an empty batch",
    "inexact_scalar": "a scalar that float32 does not hold",
    "affine_hides_input": "a weight or bias that cannot be undone accurately",
    "squares_overflow": "squares whose sum overflows",
    "large_mean": "a mean over 4 times the spread",
    "window": "a window of {} size",
    "window=one": "a window of one channel",
    "norm_overflows": "a norm, or a sum of powers, that overflows",
    "norm_tied": "elements that tie for an infinity norm",
    "norm_below_eps": "a norm below eps",
    "eps_counts": "an eps that is not negligible beside norm^(p − 1)",
    "empty_vectors": "vectors without elements",
}


def along(axes: tuple[int, ...], index: Index) -> tuple[int | slice, ...]:
    return tuple(slice(None) if axis in axes else at for axis, at in enumerate(index))


def trace_softmax(name: str, args: Args, index: Index) -> Trace:
    x, axes = read_softmax(**args)
    line = np.ravel(x[along(axes, index)])
    shifted, total = x[index] - line.max(), np.exp(line - line.max()).sum()
    formula = "exp({}) / {}" if name == "softmax" else "{} − log({})"
    value = np.exp(shifted) / total if name == "softmax" else shifted - np.log(total)
    return Trace(
        (
            f"{place('input', index)} = {number(x[index])} lies in the slice {numbers(line)}",
            f"less their largest, {number(line.max())}, their exponentials sum to {number(total)}",
            f"{place('out', index)} = {formula.format(number(shifted), number(total))}"
            f" = {number(value)}",
        )
    )


def softmax(name: str) -> Explainer:
    trace = partial(trace_softmax, name)
    return Explainer(trace, scan.other_dims, scan.clamped_dim, phrases=PHRASES)


def trace_standardising(read: Reader, args: Args, index: Index) -> Trace:
    call = read(**args)

    def here(part: object) -> str:
        return number(call.restored(np.broadcast_to(np.asarray(part), call.shape))[index])

    mean, variance = call.statistics(call.x) if call.measures or not call.running else call.running
    source = f"its {call.count} values have" if call.measures else "the running statistics give"
    spread = "variance" if call.centred else "mean square"
    centre = f"mean {here(mean)} and " if call.centred else ""
    formula = f"({here(call.x)} − {here(mean)})" if call.centred else here(call.x)
    formula += f" / √({here(variance)} + {number(call.eps)})"
    formula += "" if call.weight is None else f" · {here(call.weight)}"
    formula += "" if call.bias is None else f" + {here(call.bias)}"
    return Trace(
        (
            f"for the slice of {place('input', index)}, {source} {centre}{spread} {here(variance)}",
            f"{place('out', index)} = {formula} = {number(call.out()[index])}",
        )
    )


def standardising_mistakes(read: Reader, args: Args) -> Iterator[Mistake]:
    for name in (name for name in ("weight", "bias") if args.get(name) is not None):
        yield Mistake(f"{name} is left out", {name: None})
    yield from other_values(args, "eps", (1e-5, 1e-6, 0.0))
    for name in (name for name in ("training", "use_input_stats") if name in args):
        yield from other_values(args, name, (False, True))
    if "num_groups" in args:
        groups, members = read(**args).shape[1:3]
        yield from other_values(args, "num_groups", dict.fromkeys((1, members, groups * members)))


def standardising(read: Reader) -> Explainer:
    mistakes = partial(standardising_mistakes, read)
    return Explainer(partial(trace_standardising, read), mistakes, phrases=PHRASES)


def trace_response(args: Args, index: Index) -> Trace:
    size = args["size"]
    x, axis = read_neighbourhood(args["input"], size, args["data_format"])
    start, stop = max(index[axis] - size // 2, 0), index[axis] + (size + 1) // 2
    window = scan.line_through(x, axis, index)[start:stop]
    base = args["k"] + args["alpha"] / size * (window**2).sum()
    return Trace(
        (
            f"from channel {start} on, the window of {place('input', index)} is {numbers(window)}",
            f"k + alpha / {size} · Σx² = {number(base)}",
            f"{place('out', index)} = {number(x[index])} / {number(base)}^{args['beta']}",
        )
    )


def response_mistakes(args: Args) -> Iterator[Mistake]:
    yield Mistake("alpha is not divided by size", {"alpha": args["alpha"] * args["size"]})
    axis = read_neighbourhood(args["input"], args["size"], args["data_format"])[1]
    if args["size"] % 2 == 0:
        flip = partial(np.flip, axis=axis)
        says = "an even window has its extra channel after its own, as in ONNX"
        yield Mistake(says, moves={"input": flip, "out": flip})


def trace_normalize(args: Args, index: Index) -> Trace:
    x, axes = read_vectors(args["input"], args["dim"])
    vector = np.ravel(x[along(axes, index)])
    norm = number(p_norm(vector, args["p"], (0,)))
    return Trace(
        (
            f"{place('input', index)} lies in {numbers(vector)}, whose {args['p']}-norm is {norm}",
            f"{place('out', index)} = {number(x[index])} / max({norm}, {args['eps']})",
        )
    )


def normalize_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "p", (2, 1))
    yield from other_values(args, "eps", (1e-12,))
    yield from scan.other_dims(args)


RESPONSE = Explainer(trace_response, response_mistakes, phrases=PHRASES)
NORMALIZE = Explainer(trace_normalize, normalize_mistakes, scan.clamped_dim, phrases=PHRASES)
