"""What the specs of the elementwise functions and of the losses share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...engine import values
from ...engine.draw import Draw
from ...engine.params import Fill
from ...engine.spec import KnownValue
from ...reference.arguments import Array
from ...reference.bounds.precision import FORMATS
from .axes import Shape
from .literals import floats


def uniform(low: float, high: float) -> Fill:
    return lambda args, shape, rng, number: rng.uniform(low, high, shape)


POSITIVE, PROBABILITIES = uniform(1, 4), uniform(0.02, 0.98)


def ordinary(x: Array, dtype: str) -> Array:
    """Round to `dtype`, without subnormal and extreme numbers, which have a check of their own."""
    format = FORMATS[dtype]
    x = np.clip(x, -format.largest / 32, format.largest / 32)
    return values.rounded(np.where(abs(x) < format.normal, 0, x), dtype)


def away_from_zero(d: Draw, shape: Shape) -> Array:
    """Draw integers of every length that float64 holds, often of one sign, and never zero."""
    if d.dtype == "bool":
        return d.data(*shape)
    most = min(np.iinfo(d.dtype).max - 2, 2**52)
    # Half of the draws are short, since exp and its like overflow from about 89 on.
    bits = np.log2(d.choice([min(most, 128), most]))
    sign = 1 if d.dtype == "uint8" else d.choice([1, -1, values.signs(d.rng, shape)])
    return np.asarray(sign * np.exp2(bits * np.sqrt(d.rng.random(shape)))).astype(d.dtype)


def described(text: str, bound: Callable[..., Any], *args: Any) -> Callable[..., Any]:
    """Return `partial(bound, *args)`, with the text that the report shows for it."""
    made = partial(bound, *args)
    made.__doc__ = text
    return made


def known(name: str, right: Any, **args: Any) -> KnownValue:
    """Return a known value, in whose arguments a list stands for a float32 tensor."""
    tensors = {key: floats(x) for key, x in args.items() if isinstance(x, list)}
    return KnownValue(name, args | tensors, right)
