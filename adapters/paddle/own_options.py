"""Calls with an option that torch's function lacks, but that another catalogue call expresses.

Each rule gets the arguments that were given, by Paddle's names. It returns that other call, or
else None, and the operator's binding then reads the arguments, which the rule may have rewritten.
"""

from collections.abc import Callable
from math import prod

from ..call_meta import Args, CallMeta, TensorMeta
from ..synonyms import Call, call
from .index_synonyms import setitem, slices

Rule = Callable[[Args], Call | None]


def unsqueeze(args: Args) -> Call | None:
    """Several axes are inserted one after another."""
    if not isinstance(axes := args.get("axis"), list | tuple):
        return None
    shape = list(args["x"].shape)
    for axis in axes:
        shape.insert(range(len(shape) + 1)[axis], 1)
    return call("reshape", args["x"], shape)


def pad(args: Args) -> None:
    """A pair for every axis starts at the first one by default, and in torch at the last.

    Only the constant mode reads `value`.
    """
    if args.get("mode", "constant") != "constant":
        args.pop("value", None)
    sides = args.get("pad")
    every_axis = isinstance(sides, list | tuple) and len(sides) == 2 * args["x"].ndim
    if every_axis and args.get("mode", "constant") == "constant":
        pairs = list(zip(args["pad"][::2], args["pad"][1::2], strict=True))
        pairs = pairs[::-1] if args.get("pad_from_left_axis", True) else pairs
        args |= {"pad": [n for pair in pairs for n in pair], "pad_from_left_axis": False}
        args.pop("data_format", None)


def merged_axes(args: Args) -> None:
    """Merge the axes of a reduction into one, for an operator that takes only one in torch."""
    if not isinstance(given := args.get("axis"), list | tuple):
        return
    x = args["x"]
    axes = sorted({range(x.ndim)[axis] for axis in given})
    if len(axes) < 2:
        args["axis"] = given[0] if given else None
        return
    lengths = [1 if a in axes else n for a, n in enumerate(x.shape)]
    lengths[axes[0]] = prod(x.shape[axis] for axis in axes)
    shape = [n for a, n in enumerate(lengths) if args.get("keepdim") or a not in axes[1:]]
    for place, axis in enumerate(axes, axes[0]):
        x = x.moved(axis, place)
    args |= {"x": x.reshaped(shape), "axis": axes[0]}


def middle(op: str) -> Rule:
    """By default Paddle averages the middle two, which is the quantile at one half."""

    def read(args: Args) -> Call | None:
        if args.get("mode", "avg") != "avg" or "float" not in args["x"].dtype:
            return None
        merged_axes(args)
        return call(op, args["x"], 0.5, args.get("axis"), args.get("keepdim", False))

    return read


def dropout(args: Args) -> Call | None:
    """Outside training an axis has no effect, and one mode scales the input down."""
    if args.get("training", True):
        return None
    args.pop("axis", None)
    if args.get("mode") != "downscale_in_infer":
        return None
    return call("mul", args["x"], 1.0 - args.get("p", 0.5))


def slice_scatter(args: Args) -> Call | None:
    """Along several axes, or with a value that broadcasts, it writes through a subscript."""
    x, value = args["x"], args["value"]
    items = slices(x, *(args[name] for name in ("axes", "starts", "ends", "strides")))
    shape = tuple(len(range(n)[item]) for n, item in zip(x.shape, items, strict=True))
    is_torchs = len(args["axes"]) == 1 and value.shape == shape and args["strides"][0] > 0
    return None if is_torchs else setitem(x, items, value)


def count_nonzero(args: Args) -> Call | None:
    if not args.pop("keepdim", False):
        return None
    x, given = args["x"], args.get("axis")
    named = range(x.ndim) if given is None else [given] if isinstance(given, int) else given
    axes = {range(x.ndim)[axis] for axis in named}
    left = tuple(n for a, n in enumerate(x.shape) if a not in axes)
    counts = TensorMeta("int64", left, origin=CallMeta("count_nonzero", {"input": x, "dim": given}))
    return call("reshape", counts, [1 if a in axes else n for a, n in enumerate(x.shape)])


def nonzero_where(args: Args) -> Call | None:
    if args.get("x") is None and args.get("y") is None:
        return call("nonzero", args["condition"], as_tuple=True)
    return None


def square_by_default(args: Args) -> None:
    if args.get("col") is None and "row" in args:
        args["col"] = args["row"]


def flipped_axes(args: Args) -> None:
    if isinstance(args.get("axis"), int):
        args["axis"] = [args["axis"]]


RULES: dict[str, Rule] = {
    "unsqueeze": unsqueeze,
    "nn.functional.pad": pad,
    "median": middle("quantile"),
    "nanmedian": middle("nanquantile"),
    "nn.functional.dropout": dropout,
    "slice_scatter": slice_scatter,
    **dict.fromkeys(("prod", "quantile", "nanquantile"), merged_axes),
    "count_nonzero": count_nonzero,
    "where": nonzero_where,
    "tril_indices": square_by_default,
    "triu_indices": square_by_default,
    "flip": flipped_axes,
}
