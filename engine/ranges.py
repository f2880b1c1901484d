"""Numeric conditions of the ledger, such as `0 < |input| < 0.25`."""

import operator
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..reference.arguments import in_double
from .case import UPSTREAM, Case
from .errors import UsageError

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBER, SIGN = r"[-+]?(?:inf|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", "[<>]=?"
RANGE = re.compile(rf"(?:({NUMBER})({SIGN}))?(\|?)([A-Za-z_]\w*)\3(?:({SIGN})({NUMBER}))?")


@dataclass(frozen=True)
class Range:
    """A condition that holds if some element of an argument meets both comparisons."""

    argument: str
    absolute: bool
    left: tuple[float, str] | None
    right: tuple[str, float] | None

    def holds(self, case: Case) -> bool:
        value = {**case.args, UPSTREAM: case.upstream}.get(self.argument)
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, np.ndarray | int | float):
                x = in_double(np.asarray(item))
                x = abs(x) if self.absolute or x.dtype.kind == "c" else x
                inside = SIGNS[self.left[1]](self.left[0], x) if self.left else True
                if np.any(
                    inside & (SIGNS[self.right[0]](x, self.right[1]) if self.right else True)
                ):
                    return True
        return False


def is_range(name: str) -> bool:
    return "<" in name or ">" in name


@cache
def parse_range(text: str) -> Range:
    if (found := RANGE.fullmatch("".join(text.split()))) is None:
        raise UsageError(f'{text!r} is no numeric condition, such as "0 < |input| < 0.25"')
    low, before, bars, argument, after, high = found.groups()
    left, right = (float(low), before) if low else None, (after, float(high)) if high else None
    return Range(argument, bool(bars), left, right)
