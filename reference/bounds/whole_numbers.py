"""Results that are whole numbers. A relative bound would admit their neighbours in a half type."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array
from .expected import Expected
from .precision import Precision


def are_whole(p: Precision, *values: Any) -> Array:
    """Say where all the values are whole numbers that the type holds, with their neighbours."""
    most, found = 2.0 ** min(p.output.digits, p.working.digits), np.asarray(True)
    for x in values:
        found = found & (abs(x) <= most) & (x == np.rint(x))
    return np.asarray(found)


def exact_if_whole(expected: Expected, p: Precision, where: Any = True) -> Expected:
    """Allow no error in a whole result. `where` says where only its last step can round.

    No rounding changes a number that the type holds, not even one that truncates.
    """
    exact = are_whole(p, expected.value) & where
    return replace(expected, error=np.where(exact, 0, expected.error)) if exact.any() else expected
