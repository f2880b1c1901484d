from math import inf, log, nan, pi

import numpy as np

from . import Example, floats

SIGNS = {"input": floats([7, -7, 7, -7]), "other": floats([2, 2, -2, -2])}
WHOLE = {name: x.astype(np.int64) for name, x in SIGNS.items()}
GRID = {"input": floats([[1], [4]]), "other": floats([2, 3])}
NANS = {"input": floats([1, nan, 5]), "other": floats([2, 3, nan])}
RAMP = floats([-2, 0.5, 3])

EXAMPLES = [
    Example("add", "broadcast", GRID, [[3, 4], [6, 7]]),
    Example("add", "alpha", GRID | {"alpha": 10}, [[21, 31], [24, 34]]),
    Example("sub", "alpha", GRID | {"alpha": 2}, [[-3, -5], [0, -2]]),
    Example("mul", "broadcast", GRID, [[2, 3], [8, 12]]),
    Example("div", "integers", WHOLE, [3.5, -3.5, -3.5, 3.5]),
    Example("div", "trunc", SIGNS | {"rounding_mode": "trunc"}, [3, -3, -3, 3]),
    Example("div", "floor", WHOLE | {"rounding_mode": "floor"}, [3, -4, -4, 3]),
    Example("floor_divide", "signs", SIGNS, [3, -4, -4, 3]),
    Example("remainder", "sign_of_the_divisor", SIGNS, [1, 1, -1, -1]),
    Example(
        "pow",
        "roots_and_signs",
        {"input": floats([9, -2, 0, 2]), "exponent": floats([0.5, 3, 0, -2])},
        [3, -8, 1, 0.25],
    ),
    Example("maximum", "nan_wins", NANS, [2, nan, nan]),
    Example("minimum", "nan_wins", NANS, [1, nan, nan]),
    Example("fmax", "nan_loses", NANS, [2, 3, 5]),
    Example("fmin", "nan_loses", NANS, [1, 3, 5]),
    Example(
        "atan2",
        "quadrants",
        {"input": floats([1, 1, -1, 0, -0.0]), "other": floats([1, -1, 0, -1, -1])},
        [pi / 4, 3 * pi / 4, -pi / 2, pi, -pi],
    ),
    Example("hypot", "triples", {"input": floats([3, -5]), "other": floats([4, 12])}, [5, 13]),
    Example(
        "logaddexp",
        "without_overflow",
        {"input": floats([0, 1000, -inf]), "other": floats([0, 1000, 2])},
        [log(2), 1000 + log(2), 2],
    ),
    Example("copysign", "zeros", {"input": RAMP, "other": floats([0, -0.0, -1])}, [2, -0.5, -3]),
    Example("heaviside", "step", {"input": floats([-2, 0, 3]), "values": RAMP}, [0, 0.5, 1]),
    Example(
        "lerp",
        "beyond_the_ends",
        {"input": floats([10]), "end": floats([20]), "weight": RAMP},
        [-10, 15, 40],
    ),
    Example("clamp", "both_limits", {"input": RAMP, "min": -1, "max": 1}, [-1, 0.5, 1]),
    Example("clamp", "crossed_limits", {"input": RAMP, "min": 2, "max": 1}, [1, 1, 1]),
]
