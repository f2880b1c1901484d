"""Calls with an option that torch's function lacks, but that another catalogue call expresses.

Each rule gets the arguments that were given, by Paddle's names. It returns that other call, or
else None, and the operator's binding then reads the arguments, which the rule may have rewritten.
"""

from collections.abc import Callable

from ..call_meta import Args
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
    """A pair for every axis starts at the first one by default, and in torch at the last."""
    sides = args.get("pad")
    every_axis = isinstance(sides, list | tuple) and len(sides) == 2 * args["x"].ndim
    if every_axis and args.get("mode", "constant") == "constant":
        pairs = list(zip(args["pad"][::2], args["pad"][1::2], strict=True))
        pairs = pairs[::-1] if args.get("pad_from_left_axis", True) else pairs
        args |= {"pad": [n for pair in pairs for n in pair], "pad_from_left_axis": False}
        args.pop("data_format", None)


def middle(op: str) -> Rule:
    """By default Paddle averages the middle two, which is the quantile at one half."""

    def read(args: Args) -> Call | None:
        x, axis = args["x"], args.get("axis")
        if args.get("mode", "avg") != "avg" or "float" not in x.dtype:
            return None
        if isinstance(axis, list | tuple):
            return None
        return call(op, x, 0.5, axis, args.get("keepdim", False))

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
    "where": nonzero_where,
    "tril_indices": square_by_default,
    "triu_indices": square_by_default,
    "flip": flipped_axes,
}
