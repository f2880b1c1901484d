from typing import Any

from ...binding import Binding, Lacks, same_names
from ...native import Args, is_tensor
from ...transforms import Transform, converted

# A tensor of a static graph has another class, and so another `__getitem__`.
GETITEM = """\
def getitem(input, indices):
    return input[indices]"""
SETITEM = """\
def setitem(input, indices, value):
    out = input.clone()
    if not paddle.in_dynamic_mode():
        return paddle.static.setitem(out, indices, value)
    out[indices] = value
    return out"""
TRANSPOSE = """\
def transpose(x, dim0, dim1):
    return paddle.transpose(x, dim0, dim1)"""


def length_along(args: Args) -> int:
    """Return the length of the axis that is cut, or 0 if the call names no axis of its input."""
    shape, dim = args["input"].shape, args.get("dim", 0)
    return shape[dim] if isinstance(dim, int) and -len(shape) <= dim < len(shape) else 0


def read_zeros(args: dict[str, Any]) -> None:
    """In Paddle, a length of 0 copies the input's, unless the input is empty."""
    own, shape = args["input"].shape, args["shape"]
    if isinstance(shape, list | tuple) and 0 not in own:
        args["shape"] = [own[axis] if n == 0 else n for axis, n in enumerate(shape)]


def to_count(args: dict[str, Any]) -> None:
    """Paddle's number counts the parts, where torch's is their length."""
    size, n = args["split_size_or_sections"], length_along(args)
    if isinstance(size, int) and size > 0:
        sections = [size] * (n // size) + [n % size] if n % size or not n else n // size
        args["split_size_or_sections"] = sections


def from_count(args: dict[str, Any]) -> None:
    given, n = args["split_size_or_sections"], length_along(args)
    if isinstance(given, int):
        if n % given:
            raise TypeError(f"an axis of {n} has no {given} equal parts")
        args["split_size_or_sections"] = n // given or [0] * given
    elif not is_tensor(given) and -1 in given:
        args["split_size_or_sections"] = [n - sum(given) - 1 if k == -1 else k for k in given]


def no_axis_of_a_scalar(name: str) -> Lacks:
    def needed(args: Args) -> bool:
        return not args["input"].shape and args[name] in (0, -1, (0,), (-1,), [0], [-1])

    return {"axis of a 0-d tensor": needed}


BINDINGS = {
    **same_names("paddle.", "unsqueeze unbind narrow"),
    "reshape": Binding(
        "paddle.reshape",
        transforms=(Transform(from_native=read_zeros),),
        note="A length of 0 copies the input's length, unless the input is empty.",
    ),
    "flatten": Binding(
        "paddle.flatten", rename={"start_dim": "start_axis", "end_dim": "stop_axis"}
    ),
    "unflatten": Binding("paddle.unflatten", rename={"sizes": "shape"}),
    "squeeze": Binding(
        "paddle.squeeze",
        transforms=(converted("dim", from_native=lambda dim: None if dim in ([], ()) else dim),),
        lacks={"empty list of axes": lambda args: args.get("dim") in ([], ())},
        note="An empty list of axes stands for all of them.",
    ),
    "transpose": Binding(
        "paddle.transpose", positional=3, wrapper=TRANSPOSE, lacks=no_axis_of_a_scalar("dim0")
    ),
    "permute": Binding("paddle.transpose", rename={"dims": "perm"}),
    "movedim": Binding("paddle.moveaxis", lacks=no_axis_of_a_scalar("source")),
    "expand": Binding(
        "paddle.expand",
        rename={"size": "shape"},
        also_read=(Binding("paddle.broadcast_to", rename={"size": "shape"}),),
    ),
    "repeat": Binding("paddle.Tensor.repeat", positional=2),
    "broadcast_tensors": Binding("paddle.broadcast_tensors", rename={"tensors": "input"}),
    "split": Binding(
        "paddle.split",
        rename={"split_size_or_sections": "num_or_sections"},
        transforms=(Transform(to_count, from_count),),
        note="A number counts the parts, and is not their length.",
    ),
    "chunk": Binding(
        "paddle.chunk",
        lacks={"unequal chunks": lambda args: length_along(args) % max(args["chunks"], 1) > 0},
    ),
    "tensor_split": Binding(
        "paddle.tensor_split", rename={"indices_or_sections": "num_or_indices"}
    ),
    "getitem": Binding("paddle.Tensor.__getitem__", positional=2, wrapper=GETITEM),
    "setitem": Binding("paddle.Tensor.__setitem__", positional=3, wrapper=SETITEM),
    "index_put": Binding("paddle.index_put", rename={"values": "value"}),
}
