from ...binding import Binding
from ...native import WIDE, WIDE_FLOATS, Args


def pair(path: str, dtypes: tuple[str, ...], second: str) -> Binding:
    return Binding(path, dtypes, rename={"input": "x", second: "y"}, positional=2)


def shares_heads(args: Args) -> bool:
    return not args.get("enable_gqa") and args["query"].shape[-3] != args["key"].shape[-3]


BINDINGS = {
    "matmul": pair("paddle.matmul", WIDE, "other"),
    "bmm": pair("paddle.bmm", WIDE_FLOATS, "mat2"),
    "addmm": Binding(
        "paddle.addmm",
        WIDE_FLOATS,
        rename={"mat1": "x", "mat2": "y"},
        lacks={"0-d input": lambda args: args["input"].ndim == 0},
        positional=3,
    ),
    "linear": Binding(
        "paddle.compat.nn.functional.linear",
        WIDE,
        positional=2,
        note="`paddle.nn.functional.linear` takes the transposed weight, (in, out).",
    ),
    "bilinear": Binding(
        "paddle.nn.functional.bilinear",
        WIDE_FLOATS,
        rename={"input1": "x1", "input2": "x2"},
        lacks={
            "inputs of other than two axes": lambda args: args["input1"].ndim != 2,
            "1-D bias": lambda args: "bias" in args and args["bias"].ndim == 1,
        },
        positional=3,
        note="The bias is a row, (1, out).",
    ),
    "outer": pair("paddle.outer", (*WIDE, "bfloat16", "bool"), "vec2"),
    "kron": pair("paddle.kron", (*WIDE, "float16"), "other"),
    "cross": Binding(
        "paddle.cross",
        WIDE,
        rename={"input": "x", "other": "y", "dim": "axis"},
        lacks={"broadcasting": lambda args: args["input"].shape != args["other"].shape},
        positional=2,
    ),
    "cdist": Binding("paddle.cdist", WIDE_FLOATS, rename={"x1": "x", "x2": "y"}, positional=2),
    "cosine_similarity": Binding(
        "paddle.nn.functional.cosine_similarity", WIDE_FLOATS, rename={"dim": "axis"}, positional=2
    ),
    "scaled_dot_product_attention": Binding(
        "paddle.compat.nn.functional.scaled_dot_product_attention",
        WIDE_FLOATS,
        lacks={
            "query of other than 3 or 4 axes": lambda args: args["query"].ndim not in (3, 4),
            "broadcasting of heads": shares_heads,
        },
        positional=3,
        note="`paddle.nn.functional.scaled_dot_product_attention` has the heads after the length.",
    ),
}
