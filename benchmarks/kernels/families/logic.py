"""Comparisons and logic in NumPy, each by another route than the reference's."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np

from opdiff import reference

from ..arithmetic import is_floating
from ..kernel import Array, Kernel

Formula = Callable[..., Any]
OPTIONS = ("rtol", "atol", "equal_nan", "assume_unique", "invert")


def forward(op: str, formula: Formula) -> Formula:
    """The formula gets all arguments in order, with a Python number as an array."""
    define = getattr(reference, op)

    @wraps(define, assigned=("__name__",))
    def fn(*args: Any, **kwargs: Any) -> Array:
        define(*args, **kwargs)
        call = signature(define).bind(*args, **kwargs)
        call.apply_defaults()
        tensor = next(x for x in call.arguments.values() if isinstance(x, np.ndarray))

        def operand(x: Any) -> Any:
            own = is_floating(tensor) or not isinstance(x, float)
            return np.asarray(x).astype(tensor.dtype, copy=False) if own else np.asarray(x)

        given = (x if name in OPTIONS else operand(x) for name, x in call.arguments.items())
        with np.errstate(all="ignore"):
            return np.asarray(formula(*given))

    return fn


def is_close(a: Array, b: Array, rtol: float, atol: float, equal_nan: bool) -> Any:
    same = (a == b) | (equal_nan & (a != a) & (b != b))
    a, b = (x if is_floating(x) else x.astype(np.float64) for x in (a, b))
    gap, (rtol_, atol_) = abs(a - b), np.array([rtol, atol]).astype(a.dtype)
    return same | (np.isfinite(gap) & (gap <= atol_ + rtol_ * abs(b)))


def searched(x: Array, tests: Array, assume_unique: bool, invert: bool) -> Any:
    if is_floating(x):
        x, tests = x.astype(np.float64), tests.astype(np.float64)
    ordered = np.sort(tests, None)
    count = np.searchsorted(ordered, x, "right") - np.searchsorted(ordered, x, "left")
    return ((count > 0) & (x == x)) != invert


def narrow(x: Array) -> Array:
    return x.astype(np.float32)


def without_the_tail(x: Array) -> Array:
    out = np.array(x)
    out.ravel()[max(out.size // 32 * 32, 32) :] = 0
    return out


RIGHT: dict[str, Formula] = {
    "eq": lambda a, b: (a <= b) & (a >= b),
    "ne": lambda a, b: ~(a == b),
    "lt": lambda a, b: b > a,
    "le": lambda a, b: (a < b) | (a == b),
    "gt": lambda a, b: b < a,
    "ge": lambda a, b: (a > b) | (a == b),
    "isclose": is_close,
    "isin": searched,
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == np.inf,
    "isfinite": lambda x: x - x == 0 if is_floating(x) else x == x,
    "logical_and": lambda a, b: (a != 0) & (b != 0),
    "logical_or": lambda a, b: (a != 0) | (b != 0),
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "logical_not": lambda x: x == 0,
    "bitwise_and": lambda a, b: ~(~a | ~b),
    "bitwise_or": lambda a, b: ~(~a & ~b),
    "bitwise_xor": lambda a, b: (a | b) & ~(a & b),
    "bitwise_not": lambda x: x ^ np.array(-1).astype(x.dtype),
}
WRONG: list[tuple[str, str, str, Formula]] = [
    ("eq", "in-float32", "precision", lambda a, b: narrow(a) == narrow(b)),
    ("ne", "nan-is-not-different", "special", lambda a, b: (a < b) | (a > b)),
    ("lt", "negated-ge", "special", lambda a, b: ~(a >= b)),
    ("le", "strict", "mode", lambda a, b: a < b),
    ("gt", "fraction-truncated", "mode", lambda a, b: a > b.astype(a.dtype)),
    ("ge", "tail-left-out", "size", lambda a, b: without_the_tail(a >= b)),
    ("isclose", "relative-to-input", "mode", lambda a, b, *options: is_close(b, a, *options)),
    ("isin", "first-64-only", "size", lambda x, t, *flags: searched(x, t.ravel()[:64], *flags)),
    ("isnan", "by-subtraction", "special", lambda x: ~RIGHT["isfinite"](x)),
    ("isinf", "only-positive", "special", lambda x: x == np.inf),
    ("isfinite", "in-float32", "special", lambda x: np.isfinite(narrow(x))),
    ("logical_and", "by-a-product", "precision", lambda a, b: a * b != 0),
    ("logical_or", "by-a-sum", "mode", lambda a, b: a + b != 0),
    ("logical_xor", "compares-values", "mode", lambda a, b: a != b),
    ("logical_not", "negative-is-false", "mode", lambda x: ~(x > 0)),
    ("bitwise_and", "in-32-bits", "precision", lambda a, b: (a & b).astype("i4").astype(a.dtype)),
    ("bitwise_or", "adds", "mode", lambda a, b: a + b),
    ("bitwise_xor", "tail-left-out", "size", lambda a, b: without_the_tail(a ^ b)),
    ("bitwise_not", "bool-as-a-byte", "mode", lambda x: (~x.astype("i8")).astype(x.dtype)),
]

BASES = {op: Kernel(f"{op}/numpy", op, forward(op, formula)) for op, formula in RIGHT.items()}
CORRECT = list(BASES.values())
FAULTY = [BASES[op].with_fault(name, kind, fn=forward(op, f)) for op, name, kind, f in WRONG]
