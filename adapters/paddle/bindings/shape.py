from ...binding import Binding, Lacks, same_names
from ...native import Args, is_tensor


def has_placeholder(args: Args) -> bool:
    shapes = {tuple(x.shape) for x in args["tensors"]}
    return (0,) in shapes and max(map(len, shapes)) > 1


def only_int32(name: str) -> Lacks:
    return {f"{name} past 32 bits": lambda args: not -(2**31) <= args.get(name, 0) < 2**31}


BINDINGS = {
    **same_names("paddle.", "stack roll diag_embed"),
    **same_names("paddle.", "tril triu", lacks=only_int32("diagonal")),
    "cat": Binding(
        "paddle.concat", lacks={"tensor of shape (0,) among others of more axes": has_placeholder}
    ),
    "flip": Binding(
        "paddle.flip",
        lacks={"axis of a 0-d tensor": lambda args: not args["input"].shape and bool(args["dims"])},
    ),
    "tile": Binding("paddle.tile", rename={"dims": "repeat_times"}),
    "repeat_interleave": Binding(
        "paddle.repeat_interleave",
        lacks={
            "empty tensor of repeats": lambda args: 0 in getattr(args["repeats"], "shape", ()),
            "0 as a number of repeats": lambda args: (
                not is_tensor(args["repeats"]) and args["repeats"] == 0
            ),
        },
    ),
    "diagonal": Binding(
        "paddle.diagonal", rename={"dim1": "axis1", "dim2": "axis2"}, lacks=only_int32("offset")
    ),
    "rot90": Binding("paddle.rot90", rename={"dims": "axes"}),
}
