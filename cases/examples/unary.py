from math import e, inf, log, nan, pi, sqrt

from . import Example, floats

EULER = 0.5772156649
HALVES = [-2.5, -0.75, 0.5, 1.5]
# Inputs and values. The hyperbolic ones follow from exp(ln 2) = 2.
VALUES: dict[str, tuple[list[float], list[float]]] = {
    "abs": ([-2, 0, 3], [2, 0, 3]),
    "neg": ([-2, 3], [2, -3]),
    "sign": ([-2, 0, 0.25], [-1, 0, 1]),
    "floor": (HALVES, [-3, -1, 0, 1]),
    "ceil": (HALVES, [-2, 0, 1, 2]),
    "round": (HALVES, [-2, -1, 0, 2]),
    "trunc": (HALVES, [-2, 0, 0, 1]),
    "frac": (HALVES, [-0.5, -0.75, 0.5, 0.5]),
    "reciprocal": ([4, -0.5, 0], [0.25, -2, inf]),
    "sqrt": ([0, 2.25, -1], [0, 1.5, nan]),
    "rsqrt": ([4, 0], [0.5, inf]),
    "exp": ([0, 1, -1], [1, e, 1 / e]),
    "expm1": ([0, log(3)], [0, 2]),
    "log": ([1, e, 0], [0, 1, -inf]),
    "log2": ([8, 0.25], [3, -2]),
    "log10": ([1000, 0.1], [3, -1]),
    "log1p": ([0, e - 1, -1], [0, 1, -inf]),
    "sin": ([0, pi / 6, -pi / 2], [0, 0.5, -1]),
    "cos": ([0, pi / 3, pi], [1, 0.5, -1]),
    "tan": ([0, pi / 4], [0, 1]),
    "asin": ([0.5, -1], [pi / 6, -pi / 2]),
    "acos": ([0.5, -1], [pi / 3, pi]),
    "atan": ([1, -inf], [pi / 4, -pi / 2]),
    "sinh": ([log(2)], [0.75]),
    "cosh": ([log(2)], [1.25]),
    "tanh": ([log(2), -inf], [0.6, -1]),
    "asinh": ([0.75], [log(2)]),
    "acosh": ([1.25, 1], [log(2), 0]),
    "atanh": ([0.6, 1], [log(2), inf]),
    # 68.27% of a normal distribution lies within one standard deviation.
    "erf": ([sqrt(0.5), -inf], [0.6826895, -1]),
    "erfinv": ([0.6826895, -1], [sqrt(0.5), -inf]),
    "lgamma": ([1, 5, 0.5, -0.5], [0, log(24), log(sqrt(pi)), log(2 * sqrt(pi))]),
    "digamma": ([1, 2, 0.5], [-EULER, 1 - EULER, -EULER - log(4)]),
    "logit": ([0.5, 0.75, 0], [0, log(3), -inf]),
    "sinc": ([0, 0.5, 1, -1.5], [1, 2 / pi, 0, -2 / (3 * pi)]),
    # I₀(2) is the sum of 1/k!².
    "i0": ([0, -2], [1, 2.2795853]),
    "nan_to_num": ([nan, 2, inf], [0, 2, 3.4028235e38]),
}

EXAMPLES = [
    *(Example(op, "table", {"input": floats(x)}, y) for op, (x, y) in VALUES.items()),
    Example("round", "tenths", {"input": floats([0.25, 0.75]), "decimals": 1}, [0.2, 0.8]),
    Example("round", "tens", {"input": floats([15, 25, 26]), "decimals": -1}, [20, 20, 30]),
    Example("logit", "clamped", {"input": floats([-1, 1]), "eps": 0.25}, [-log(3), log(3)]),
    Example(
        "nan_to_num",
        "given",
        {"input": floats([nan, inf, -inf]), "nan": 1.0, "posinf": 2.0, "neginf": 3.0},
        [1, 2, 3],
    ),
]
