from typing import Any

from ...binding import Binding, same_names
from ...call_meta import TensorMeta
from ...native import Args
from ...transforms import Transform, converted
from . import F

EINSUM = """\
def einsum(equation, operands):
    return paddle.einsum(equation, *operands)"""


def transposed(weight: TensorMeta) -> TensorMeta:
    return weight.moved(-1, -2) if weight.ndim > 1 else weight


def transposes(args: dict[str, Any]) -> None:
    for name, flag in (("input", "transpose_x"), ("other", "transpose_y")):
        if args.pop(flag, False):
            args[name] = transposed(args[name])


def sums_an_ellipsis(args: Args) -> bool:
    left, arrow, right = args["equation"].replace(" ", "").partition("->")
    return bool(arrow) and "..." in left and "..." not in right


def depends_on_case(args: Args) -> bool:
    """Say whether small letters would join two labels, or reorder an output that is left out."""
    labels = sorted(set(filter(str.isalpha, args["equation"])))
    small = [label.lower() for label in labels]
    return len(set(small)) < len(small) or ("->" not in args["equation"] and small != sorted(small))


def shares_heads(args: Args) -> bool:
    return not args.get("enable_gqa") and args["query"].shape[-3] != args["key"].shape[-3]


def as_two_lists(axes: Any) -> Any:
    """Paddle fills up the shorter list of axes from the longer one, which may be the only one."""
    if not isinstance(axes, list | tuple):
        return axes
    if not axes or isinstance(axes[0], int):
        return [list(axes), list(axes)]
    if not all(isinstance(each, list | tuple) for each in axes):
        return axes
    first, second = axes[0], axes[1] if len(axes) > 1 else []
    return [[*first, *second[len(first) :]], [*second, *first[len(second) :]]]


BINDINGS = {
    "matmul": Binding(
        "paddle.matmul", transforms=(Transform(from_native=transposes),), positional=2
    ),
    "bmm": Binding("paddle.bmm", rename={"mat2": "y"}, positional=2),
    "dot": Binding("paddle.dot", rename={"tensor": "y"}, positional=2),
    "outer": Binding("paddle.outer", rename={"vec2": "y"}, positional=2),
    "addmm": Binding(
        "paddle.addmm",
        rename={"mat1": "x", "mat2": "y"},
        lacks={"0-d input": lambda args: args["input"].ndim == 0},
        positional=3,
    ),
    "baddbmm": Binding(
        "paddle.baddbmm",
        rename={"batch1": "x", "batch2": "y"},
        lacks={"input of other than 3 axes": lambda args: args["input"].ndim != 3},
        positional=3,
        note="The first axis of a 2-D `input` is the batch, where torch has the rows.",
    ),
    "einsum": Binding(
        "paddle.einsum",
        lacks={"sum over an ellipsis": sums_an_ellipsis, "case in labels": depends_on_case},
        positional=2,
        wrapper=EINSUM,
        note="The operands are passed one by one. Capital labels are read as small ones.",
    ),
    "linear": Binding(
        "paddle.compat.nn.functional.linear",
        positional=2,
        also_read=(
            Binding(F + "linear", transforms=(converted("weight", from_native=transposed),)),
        ),
        note="`paddle.nn.functional.linear` takes the transposed weight, (in, out).",
    ),
    "bilinear": Binding(
        F + "bilinear",
        rename={"input1": "x1", "input2": "x2"},
        lacks={
            "inputs of other than two axes": lambda args: args["input1"].ndim != 2,
            "1-D bias": lambda args: "bias" in args and args["bias"].ndim == 1,
        },
        positional=3,
        note="The bias is a row, (1, out).",
    ),
    "cross": Binding(
        "paddle.cross",
        lacks={"broadcasting": lambda args: args["input"].shape != args["other"].shape},
        positional=2,
    ),
    "cdist": Binding("paddle.cdist", rename={"x1": "x", "x2": "y"}, positional=2),
    "cosine_similarity": Binding(F + "cosine_similarity", positional=2),
    "scaled_dot_product_attention": Binding(
        "paddle.compat.nn.functional.scaled_dot_product_attention",
        lacks={
            "query of other than 3 or 4 axes": lambda args: args["query"].ndim not in (3, 4),
            "broadcasting of heads": shares_heads,
        },
        positional=3,
        note="`paddle.nn.functional.scaled_dot_product_attention` has the heads after the length.",
    ),
    "tensordot": Binding(
        "paddle.tensordot",
        rename={"a": "x", "b": "y", "dims": "axes"},
        transforms=(converted("dims", from_native=as_two_lists),),
        positional=2,
    ),
    **same_names("paddle.", "kron inner mv", positional=2),
    "linalg_multi_dot": Binding("paddle.linalg.multi_dot"),
    "linalg_vecdot": Binding("paddle.linalg.vecdot", positional=2),
    "pairwise_distance": Binding(
        F + "pairwise_distance", rename={"x1": "x", "x2": "y"}, positional=2
    ),
    "pdist": Binding("paddle.pdist"),
}
