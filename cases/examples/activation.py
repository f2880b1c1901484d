from math import log

from . import Example, floats

LN2, LN3 = log(2), log(3)
# Inputs and values. sigmoid(ln 3) = 3/4, and tanh(ln 2) = 3/5.
VALUES: dict[str, tuple[list[float], list[float]]] = {
    "relu": ([-1, 0, 7], [0, 0, 7]),
    "relu6": ([-1, 2, 7], [0, 2, 6]),
    "leaky_relu": ([-2, 3], [-0.02, 3]),
    "elu": ([-LN2, 3], [-0.5, 3]),
    "selu": ([-LN2, 1], [-1.7580993 / 2, 1.050701]),
    "celu": ([-LN2, 3], [-0.5, 3]),
    # Φ(1), from the table of the normal distribution.
    "gelu": ([0, 1, -1], [0, 0.8413447, 0.8413447 - 1]),
    "silu": ([LN3, -LN3], [0.75 * LN3, -0.25 * LN3]),
    "mish": ([0, LN2], [0, 0.8 * LN2]),
    "softplus": ([0, LN3, 30], [LN2, 2 * LN2, 30]),
    "softsign": ([-3, 1], [-0.75, 0.5]),
    "sigmoid": ([0, LN3, -LN3], [0.5, 0.75, 0.25]),
    "logsigmoid": ([0, -LN3], [-LN2, -2 * LN2]),
    "hardsigmoid": ([-4, 0, 1.5, 4], [0, 0.5, 0.75, 1]),
    "hardswish": ([-4, -1.5, 1.5, 4], [0, -0.375, 1.125, 4]),
    "hardtanh": ([-2, 0.5, 2], [-1, 0.5, 1]),
    "hardshrink": ([-1, 0.25, 2], [-1, 0, 2]),
    "softshrink": ([-1, 0.25, 2], [-0.5, 0, 1.5]),
    "tanhshrink": ([0, LN2], [0, LN2 - 0.6]),
    "glu": ([4, 8, 0, LN3], [2, 6]),
}

EXAMPLES = [
    *(Example(op, "table", {"input": floats(x)}, y) for op, (x, y) in VALUES.items()),
    Example("celu", "alpha", {"input": floats([-2 * LN2]), "alpha": 2.0}, [-1]),
    Example("gelu", "tanh", {"input": floats([1]), "approximate": "tanh"}, [0.841192]),
    Example(
        "softplus",
        "linear_above_the_threshold_only",
        {"input": floats([0.5, 0.75]), "beta": 2.0, "threshold": 1.0},
        [0.6566308, 0.75],
    ),
    Example(
        "prelu",
        "per_channel",
        {"input": floats([[-1, -1], [2, -4]]), "weight": floats([0.5, 3])},
        [[-0.5, -3], [2, -12]],
    ),
]
