from ...binding import Binding
from ...native import EVERY_TYPE, FLOATS, NUMBERS, Arithmetic

# A kernel widens half types to float32. A backward pass is put together from whole operators.
WIDENED = Arithmetic("float32", forward_only=True)
REAL = """
    reciprocal sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh erf erfinv lgamma digamma sinc i0
"""

BINDINGS = {
    **{name: Binding(f"torch.{name}", EVERY_TYPE, half=WIDENED) for name in REAL.split()},
    **{
        name: Binding(f"torch.{name}", NUMBERS)
        for name in ("abs", "neg", "floor", "ceil", "round", "trunc")
    },
    **{name: Binding(f"torch.{name}", EVERY_TYPE) for name in ("sign", "logit", "nan_to_num")},
    "frac": Binding("torch.frac", FLOATS),
}
