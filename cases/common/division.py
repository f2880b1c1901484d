"""What the operators that divide share."""

from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.spec import Args
from ...engine.values import rounded, signs
from ...reference.arguments import Array, Call, data
from ...reference.bounds.precision import FORMATS
from .axes import Shape
from .binary import at_any_scale, dtype_of, first_two
from .elementwise import ordinary
from .literals import floats

DIVISION_PHRASES = {
    "zero_divisor": "a divisor of zero",
    "quotient_overflows": "a quotient that overflows",
}


def without_zeros(divisor: Array) -> Array:
    return np.where(divisor == 0, np.asarray(3).astype(divisor.dtype), divisor)


def long_quotients(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw operands whose whole quotients need about as many digits as the type has."""
    digits, rng = FORMATS[d.dtype].digits, d.rng
    a = signs(rng, first) * 2 ** rng.uniform(digits, digits + 2.5, first)
    b = signs(rng, second) * rng.uniform(2.5, 7.5, second)
    # The largest of these dividends would be extreme in float16.
    scale = 1 / 8 if d.dtype == "float16" else 1
    return ordinary(a * scale, d.dtype), ordinary(d.choice([np.rint(b), b]) * scale, d.dtype)


def dividing(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Draw few zero divisors, and some quotients that are whole, nearly whole, or long."""
    whole = d.row.get("rounding_mode", "floor") is not None
    a, b = at_any_scale(d, first, second)
    if "float" not in d.dtype and d.dtype != "bool" and d.one_in(2):
        b = np.asarray(d.rng.integers(0 if d.dtype == "uint8" else -4, 5, second), d.dtype)
    has_infinity = "float" in d.dtype or not whole
    if not (has_infinity and d.one_in(4)):
        b = without_zeros(b)
    if "float" in d.dtype and first == np.broadcast_shapes(first, second) and d.one_in(3):
        a = rounded(d.rng.integers(-20, 21, first) * data("other", b), d.dtype)
    elif "float" in d.dtype and whole and d["values"] != "normal":
        pairs = zip((a, b), long_quotients(d, first, second), strict=True)
        a, b = (np.where(d.rng.random(x.shape) < 0.3, x, long) for x, long in pairs)
    return a, b


def division_features(args: Call) -> dict[str, Any]:
    (a, b), dtype = first_two(args), dtype_of(args)
    if dtype.name in FORMATS:
        overflows = (abs(a / b) > FORMATS[dtype.name].largest / 2) & np.isfinite(a) & (b != 0)
    else:
        overflows = (b == -1) & (a == (np.iinfo(dtype).min if dtype.kind == "i" else np.nan))
    found = {"zero_divisor": (b == 0).any(), "quotient_overflows": overflows.any()}
    found["floors"] = args.get("rounding_mode", "floor") == "floor"
    return found | {name: args[name] for name in ("rounding_mode",) if name in args}


def zero_divisor(args: Args) -> Args | None:
    if dtype_of(args).kind not in "iu" or args.get("rounding_mode", "floor") is None:
        return None
    if not isinstance(args["other"], np.ndarray):
        return {"other": 0}
    other = args["other"].copy()
    other.flat[-1] = 0
    return {"other": other}


SIGNS = {"input": floats([7, -7, 7, -7]), "other": floats([2, 2, -2, -2])}
WHOLE = {name: x.astype(np.int64) for name, x in SIGNS.items()}
BY_ZERO = {"integer division by zero": zero_divisor}
