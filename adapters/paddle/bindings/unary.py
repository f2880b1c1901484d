from ...binding import Binding, same_names

PLAIN = """
    abs neg sign floor ceil round trunc frac nan_to_num reciprocal sqrt rsqrt exp expm1 log log2
    log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfinv lgamma
    digamma sinc i0 square
"""

BINDINGS = {
    **same_names("paddle.", PLAIN),
    "logit": Binding(
        "paddle.logit", lacks={"clamping with an eps of 0": lambda args: args.get("eps") == 0}
    ),
}
