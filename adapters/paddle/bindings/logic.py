from ...binding import Binding, same_names
from ...native import COMPLEX, EVERY_TYPE, INTEGERS
from ...transforms import converted
from .binary import tensor_only, with_number

COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less_than",
    "le": "less_equal",
    "gt": "greater_than",
    "ge": "greater_equal",
}

BINDINGS = {
    **{
        op: Binding(
            f"paddle.{name}",
            variants=with_number("other", op, EVERY_TYPE + COMPLEX * (op in ("eq", "ne"))),
            positional=2,
        )
        for op, name in COMPARISONS.items()
    },
    **same_names("paddle.", "isnan isinf isfinite logical_not bitwise_not"),
    **same_names("paddle.", "logical_and logical_or logical_xor", positional=2),
    **{
        f"bitwise_{name}": Binding(
            f"paddle.bitwise_{name}",
            lacks=tensor_only("other"),
            variants=with_number("input", f"r{name}", (*INTEGERS, "bool")),
            positional=2,
        )
        for name in ("and", "or", "xor")
    },
    "isclose": Binding(
        "paddle.isclose",
        lacks={"broadcasting": lambda args: args["input"].shape != args["other"].shape},
        transforms=(converted("rtol", float), converted("atol", float)),
        positional=2,
        note="Write a whole tolerance as a float: 0.0, and not 0.",
    ),
    "isin": Binding(
        "paddle.isin",
        rename={"elements": "x", "test_elements": "test_x"},
        lacks={**tensor_only("elements"), **tensor_only("test_elements")},
        positional=2,
    ),
}
