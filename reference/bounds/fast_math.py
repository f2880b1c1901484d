"""What approximate functions add to the error of a library's, in a kernel that declares them.

The figures are those of the CUDA Programming Guide's table of intrinsic functions. One ULP is two
roundoffs. A half kernel may round x·log₂e to its own type, but takes float32's division and roots.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import activation, unary
from ..arguments import Array
from ..loss import softplus_of
from .precision import FLOAT32, Precision
from .rules import finite_part

EXP_SLOPE = 1.173
"""`__expf(x)` is within 2 + 1.173·|x| ULP. A library's exp is allowed the first 2 already."""
LOG_NEAR_ONE = 2**-21.41
"""The absolute error of `__logf` from ½ to 2. Elsewhere it is as good as a library's."""
TANH = 2**-11
"""The relative error of `__tanhf`, which does not exist in float64."""
ROOT_ULPS = 2
"""A square root may be x·rsqrt(x), and rsqrt is within 2 ULP."""
DIVISION_ULPS = 1.5
"""`__fdividef` is within 2 ULP, and any division is allowed half of one at least."""

LOGARITHMS = {np.log: 1.0, np.log2: 1 / np.log(2), np.log10: 1 / np.log(10)}


def exp_error(x: Any, p: Precision) -> Any:
    """Return the relative error that exp(x) gains from the rounding of x·log₂e."""
    return 2 * EXP_SLOPE * p.unit * abs(finite_part(x)) if p.fast_math else 0.0


def log_error(p: Precision) -> float:
    """Return the absolute error that log(x) gains for x from ½ to 2."""
    return p.fast_math * LOG_NEAR_ONE * min(p.unit / FLOAT32.unit, 1)


def function_error(
    function: Callable[[Array], Array], x: Array, radius: Array, size: Array, p: Precision
) -> Any:
    """Return the error that a function gains on x ± radius, where it is at most `size`."""
    if function is np.exp:
        return size * exp_error(x, p)
    if function is activation.sigmoid:
        # The exponential's share of 1 + exp(−x) is sigmoid(−x).
        return size * exp_error(x, p) * finite_part(activation.sigmoid(-x))
    if function is softplus_of:
        # The exponential is that of −|x|, and adds no more than its own size to the result.
        return np.minimum(size, np.exp(-abs(finite_part(x)))) * exp_error(x, p)
    if function in LOGARITHMS:
        return LOGARITHMS[function] * log_error(p) * ((x + radius >= 0.5) & (x - radius <= 2))
    if function is np.tanh and p.working.digits <= FLOAT32.digits:
        return size * TANH
    if function in (np.sqrt, unary.rsqrt):
        return size * 2 * ROOT_ULPS * p.sums.unit
    return 0.0


def division_error(quotient: Array, divisor: Array, p: Precision) -> Array:
    """Return the error that a quotient gains. It is 0 if the divisor's reciprocal is subnormal."""
    vanishes = abs(divisor) * p.sums.normal > 1
    return np.asarray(
        abs(finite_part(quotient)) * np.where(vanishes, 1, 2 * DIVISION_ULPS * p.sums.unit)
    )
