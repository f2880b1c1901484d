"""The type in which operands of different types are combined. The rules are torch's."""

from collections.abc import Iterable, Sequence
from functools import reduce

from .native import COMPLEX, part_type

INTEGER_BITS = {"bool": 1, "uint8": 8, "int8": 8, "int16": 16, "int32": 32, "int64": 64}
NUMBER_TYPES = {bool: "bool", int: "int64", float: "float32"}


def kind(dtype: str) -> int:
    """Rank the kinds of types: bool, integer, floating and complex."""
    return 3 if dtype in COMPLEX else 2 if "float" in dtype else int(dtype != "bool")


def promoted(a: str, b: str) -> str:
    """Return the type in which two tensors that both have axes are combined."""
    if a == b or (kind(a) != kind(b) and min(kind(a), kind(b)) < kind("float32")):
        return max(a, b, key=kind)
    if a in INTEGER_BITS:
        return "int16" if {a, b} == {"int8", "uint8"} else max(a, b, key=INTEGER_BITS.__getitem__)
    double = "float64" in (part_type(a), part_type(b))
    if a in COMPLEX or b in COMPLEX:
        return "complex128" if double else "complex64"
    return "float64" if double else "float32"


def common_type(tensors: Sequence[tuple[str, bool]], numbers: Iterable[float] = ()) -> str:
    """Return the type for tensors, each a dtype and whether it has axes, and Python numbers.

    A tensor without axes counts only if it is of a higher kind than those with axes, and a number
    only if it is of a higher kind than every tensor.
    """
    groups = (
        [dtype for dtype, has_axes in tensors if has_axes],
        [dtype for dtype, has_axes in tensors if not has_axes],
        [NUMBER_TYPES[type(number)] for number in numbers],
    )

    def combined(first: str, later: str) -> str:
        if later in COMPLEX and kind(first) == kind("float32"):
            return promoted(first, "complex64")
        return max(first, later, key=kind)

    return reduce(combined, (reduce(promoted, group) for group in groups if group))
