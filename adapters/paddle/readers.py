"""The Paddle calls that are catalogue calls, each with the meaning that Paddle gives it."""

from dataclasses import replace
from typing import Any

from ..binding import has_four_values
from ..call_meta import Args, Reader, Unusable, as_tensor_source, tensor
from .bindings.conv import WINDOW_NAMES
from .bindings.indexing import NAMES

X = {"input": "x"}
ALIGNED = {"align_corners": True}
WINDOW = ("kernel_sizes", "strides", "paddings", "dilations", "name")
RESIZE = ("x", "size", "scale_factor", "mode", "align_corners", "align_mode", "data_format")
REDUCTIONS = {"add": "sum", "mul": "prod", "multiply": "prod"}


def plain_words(args: Args) -> None:
    """In the common letter case, and without a format that only says "channels first"."""
    for name in ("mode", "padding_mode", "padding", "reduce"):
        if isinstance(args.get(name), str):
            args[name] = args[name].strip().lower()
    if isinstance(format := args.get("data_format"), str):
        args["data_format"] = format.strip().upper()
        first = {3: "NCW", 4: "NCHW", 5: "NCDHW"}.get(tensor(args, "input").ndim)
        if args["data_format"] == first:
            del args["data_format"]


def sides(args: Args) -> list[Any]:
    return list(args["padding"]) if has_four_values(args.get("padding")) else []


def convolution(args: Args) -> None:
    """Four sides that are alike in pairs are a padding that every framework has."""
    plain_words(args)
    four = sides(args)
    if four and all(isinstance(pair, list | tuple) for pair in four):
        channels = four.pop(3 if "data_format" in args else 1)
        four = [] if any([*channels, *four[0]]) else [*four[1], *four[2]]
    if len(four) == 4 and four[::2] == four[1::2]:
        args["padding"] = four[::2]


def layer_convolution(args: Args) -> str:
    if (algorithm := args.pop("padding_algorithm", None)) in ("SAME", "VALID"):
        args["padding"] = algorithm
    for name in ("channel_dim", "op_type", "use_cudnn"):
        args.pop(name, None)
    convolution(args)
    return "conv3d" if tensor(args, "input").ndim == 5 else "conv2d"


def transposed_weight(args: Args) -> None:
    weight = tensor(args, "weight")
    args["weight"] = replace(weight, shape=weight.shape[::-1], strides=None)


def window(args: Args) -> None:
    if (four := sides(args)) and four[:2] == four[2:]:
        args["padding"] = four[:2]


def resize(args: Args) -> None:
    plain_words(args)
    if args.get("mode", "nearest") in ("nearest", "area") and not args["align_corners"]:
        del args["align_corners"]


def axis_of(args: Args) -> int:
    rank, axis = tensor(args, "input").ndim, args.get("dim")
    if tensor(args, "index").ndim != rank:
        raise Unusable("invalid call: the index must have the input's rank")
    if type(axis) is not int or not -rank <= axis < rank:
        raise Unusable("invalid call: axis must be one of the input's")
    return axis % rank


def take(args: Args) -> None:
    """With `broadcast`, the index and the input are stretched to each other, off the axis."""
    axis, x, index = axis_of(args), args["input"], args["index"]
    if args.pop("broadcast"):
        shared = [max(n, m) if n and m else 0 for n, m in zip(x.shape, index.shape, strict=True)]
        for name in ("input", "index"):
            shared[axis] = args[name].shape[axis]
            args[name] = args[name].broadcast(name, shared)


def put(args: Args) -> str:
    """With `broadcast`, the index is stretched to the input, unless it is longer on any axis."""
    plain_words(args)
    axis, x, index = axis_of(args), args["input"], args["index"]
    if args.pop("broadcast"):
        if all(n >= m for n, m in zip(x.shape, index.shape, strict=True)):
            shape = (*x.shape[:axis], index.shape[axis], *x.shape[axis + 1 :])
            args["index"] = index.broadcast("index", shape)
        if not isinstance(args.get("src"), int | float):
            args["src"] = tensor(args, "src").broadcast("values", args["index"].shape)
    reduce, include_self = str(args.pop("reduce", "assign")), args.pop("include_self", True)
    if reduce == "assign":
        return "scatter"
    as_tensor_source(args)
    if reduce == "add" and include_self:
        return "scatter_add"
    args |= {"reduce": REDUCTIONS.get(reduce, reduce), "include_self": include_self}
    return "scatter_reduce"


CONVOLUTION = ("x", "weight", "bias", "stride", "padding")
INTERPOLATE = Reader(
    "interpolate",
    (*RESIZE, "recompute_scale_factor", "antialias", "name"),
    X,
    {"align_corners": False},
    X,
    resize,
)
FUNCTIONAL = {
    "grid_sample": Reader(
        "grid_sample",
        ("x", "grid", "mode", "padding_mode", "align_corners", "name"),
        X,
        ALIGNED,
        X,
        plain_words,
    ),
    "affine_grid": Reader(
        "affine_grid",
        ("theta", "out_shape", "align_corners", "name"),
        {"size": "out_shape"},
        ALIGNED,
        {"size": "out_shape"},
    ),
    "conv2d": Reader(
        "conv2d",
        (*CONVOLUTION, "dilation", "groups", "data_format", "name"),
        X,
        aliases=X,
        reread=convolution,
    ),
    # What the convolution layers call.
    "conv._conv_nd": Reader(
        "conv2d",
        (
            *(*CONVOLUTION, "padding_algorithm", "dilation", "groups", "data_format"),
            *("channel_dim", "op_type", "use_cudnn", "name"),
        ),
        X,
        reread=layer_convolution,
    ),
    "unfold": Reader("unfold", ("x", *WINDOW), WINDOW_NAMES, {}, WINDOW_NAMES, window),
    "fold": Reader("fold", ("x", "output_sizes", *WINDOW), WINDOW_NAMES, {}, WINDOW_NAMES, window),
    "interpolate": INTERPOLATE,
    "upsample": replace(INTERPOLATE, parameters=(*RESIZE, "name")),
    "linear": Reader("linear", ("x", "weight", "bias", "name"), X, reread=transposed_weight),
    "one_hot": Reader("one_hot", ("x", "num_classes", "name"), {"tensor": "x"}, aliases=X),
}

BROADCAST = {"broadcast": True}
PUT = Reader(
    "scatter",
    ("arr", "indices", "values", "axis", "reduce", "include_self", "broadcast"),
    NAMES,
    BROADCAST,
    reread=put,
)
SCATTER_ADD = Reader("scatter_add", ("input", "dim", "index", "src"))
METHODS = {
    "take_along_axis": Reader(
        "gather",
        ("arr", "indices", "axis", "broadcast", "out"),
        NAMES,
        BROADCAST,
        {"input": "arr", "dim": "axis"},
        take,
    ),
    "put_along_axis": PUT,
    "scatter_add": SCATTER_ADD,
    "scatter_reduce": Reader("scatter_reduce", (*SCATTER_ADD.parameters, "reduce", "include_self")),
}

READERS = {
    **{f"paddle.nn.functional.{name}": reader for name, reader in FUNCTIONAL.items()},
    **{f"{home}.{n}": r for home in ("paddle", "paddle.Tensor") for n, r in METHODS.items()},
    "paddle.Tensor.put_along_axis_": PUT,
    "paddle.Tensor.scatter_add_": SCATTER_ADD,
}
