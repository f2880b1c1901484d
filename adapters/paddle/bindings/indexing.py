from functools import partial
from typing import Any

from ...binding import Binding
from ...call_meta import Unusable, as_tensor_source, tensor
from ...transforms import Transform, ignored, mapped
from . import F


def axis_of(args: dict[str, Any]) -> int:
    rank, axis = tensor(args, "input").ndim, args.get("dim")
    if tensor(args, "index").ndim != rank:
        raise Unusable("invalid call: the index must have the input's rank")
    if type(axis) is not int or not -rank <= axis < rank:
        raise Unusable("invalid call: axis must be one of the input's")
    return axis % rank


def broadcast_for_take(args: dict[str, Any]) -> None:
    """With `broadcast`, the index and the input are broadcast together, except along the axis."""
    axis, x, index = axis_of(args), args["input"], args["index"]
    if args.pop("broadcast", False):
        shared = [max(n, m) if n and m else 0 for n, m in zip(x.shape, index.shape, strict=True)]
        for name in ("input", "index"):
            shared[axis] = args[name].shape[axis]
            args[name] = args[name].broadcast(name, shared)


def broadcast_for_put(args: dict[str, Any]) -> None:
    """With `broadcast`, the index is broadcast to the input, unless it is longer on any axis."""
    axis, x, index = axis_of(args), args["input"], args["index"]
    if args.pop("broadcast", False):
        if all(n >= m for n, m in zip(x.shape, index.shape, strict=True)):
            shape = (*x.shape[:axis], index.shape[axis], *x.shape[axis + 1 :])
            args["index"] = index.broadcast("index", shape)
        if not isinstance(args.get("src"), int | float):
            args["src"] = tensor(args, "src").broadcast("values", args["index"].shape)


TAKE, PUT = Transform(from_native=broadcast_for_take), Transform(from_native=broadcast_for_put)
SCALAR_SOURCE = Transform(from_native=as_tensor_source)
# Paddle has two words for a product, and a run uses the first.
REDUCE = mapped("reduce", {"sum": "add", "prod": "mul"}), mapped("reduce", {"prod": "multiply"})
along_axis = partial(
    Binding,
    rename={"input": "arr", "index": "indices", "src": "values"},
    # By default Paddle broadcasts the index, and so reads or writes rows that it does not name.
    defaults={"broadcast": False},
    lacks={"0-d tensors": lambda args: 0 in (args["input"].ndim, args["index"].ndim)},
)

BINDINGS = {
    "gather": along_axis("paddle.take_along_axis", transforms=(TAKE,)),
    "scatter": along_axis("paddle.put_along_axis", transforms=(PUT, ignored("include_self"))),
    "scatter_add": along_axis(
        "paddle.put_along_axis",
        defaults={"reduce": "add", "broadcast": False},
        transforms=(PUT, SCALAR_SOURCE),
        also_read=(Binding("paddle.scatter_add"),),
    ),
    "scatter_reduce": along_axis(
        "paddle.put_along_axis",
        transforms=(PUT, SCALAR_SOURCE, *REDUCE),
        also_read=(Binding("paddle.scatter_reduce"),),
    ),
    "one_hot": Binding(F + "one_hot", rename={"tensor": "x"}),
}
