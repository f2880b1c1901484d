"""What the specs of the elementwise functions and of the losses share."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...engine.params import Fill
from ...engine.spec import KnownValue
from .literals import floats


def uniform(low: float, high: float) -> Fill:
    return lambda args, shape, rng, number: rng.uniform(low, high, shape)


POSITIVE, PROBABILITIES = uniform(1, 4), uniform(0.02, 0.98)


def described(text: str, bound: Callable[..., Any], *args: Any) -> Callable[..., Any]:
    """Return `partial(bound, *args)`, with the text that the report shows for it."""
    made = partial(bound, *args)
    made.__doc__ = text
    return made


def known(name: str, right: Any, **args: Any) -> KnownValue:
    """Return a known value, in whose arguments a list stands for a float32 tensor."""
    tensors = {key: floats(x) for key, x in args.items() if isinstance(x, list)}
    return KnownValue(name, args | tensors, right)
