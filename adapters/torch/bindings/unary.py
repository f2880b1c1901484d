from ...binding import same_names
from . import FORWARD_IN_FLOAT32

WIDENING = """
    reciprocal sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh erf erfinv lgamma digamma sinc i0
"""

BINDINGS = {
    **same_names("torch.", WIDENING, half=FORWARD_IN_FLOAT32),
    **same_names("torch.", "abs neg sign floor ceil round trunc frac square logit nan_to_num"),
}
