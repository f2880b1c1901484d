from ...binding import Binding
from ...native import FLOATS, INTEGERS, WIDE, WIDE_FLOATS

X = {"input": "x"}
# Integers are converted to float32 on the way in.
CONVERTED = (*WIDE_FLOATS, *INTEGERS)
DTYPES = {
    "abs round": WIDE,
    "neg floor ceil": (*FLOATS, *INTEGERS),
    "sign": CONVERTED,
    "frac sinc nan_to_num": WIDE_FLOATS,
    "exp expm1": (*WIDE, "float16"),
    "log log2 log10 log1p": (*FLOATS, "int64", "int32"),
    "erf": (*CONVERTED, "float16"),
    "reciprocal sqrt rsqrt sin cos tan asin acos atan sinh cosh tanh": CONVERTED,
    "asinh acosh atanh erfinv lgamma digamma i0": CONVERTED,
}

BINDINGS = {
    **{
        name: Binding(f"paddle.{name}", dtypes, X)
        for names, dtypes in DTYPES.items()
        for name in names.split()
    },
    "trunc": Binding("paddle.trunc", WIDE),
    "logit": Binding(
        "paddle.logit",
        CONVERTED,
        X,
        lacks={"clamping with an eps of 0": lambda args: args.get("eps") == 0},
    ),
}
