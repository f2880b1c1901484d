"""The operator: its reference, its errors in roundoffs, and the calls to try."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import opdiff

Array = NDArray[np.float64]

ROUNDINGS = 3
"""One for the slope itself, and one for each of two products."""


def leaky_glu(gate: Array, value: Array, slope: float = 0.25) -> Array:
    if gate.shape != value.shape:
        raise ValueError(f"gate is {gate.shape}, but value is {value.shape}")
    return np.where(gate > 0, 1, slope) * gate * value


def error(gate: Array, value: Array, slope: float) -> Array:
    return ROUNDINGS * abs(leaky_glu(gate, value, slope))


def vjp(upstream: Array, gate: Array, value: Array, slope: float) -> dict[str, Array]:
    scaled = upstream * np.where(gate > 0, 1, slope)
    return {"gate": scaled * value, "value": scaled * gate}


def vjp_error(upstream: Array, gate: Array, value: Array, slope: float) -> dict[str, Array]:
    errors = {name: ROUNDINGS * abs(x) for name, x in vjp(upstream, gate, value, slope).items()}
    # There is no derivative at the kink, or at a NaN, so those elements are not judged.
    return errors | {"gate": np.where(abs(gate) > 0, errors["gate"], np.inf)}


def arguments(draw: opdiff.Draw) -> dict[str, Any]:
    shape = draw.shape(draw.integer(1, 3))
    return {"gate": draw.tensor(shape), "value": draw.tensor(shape)}


LEAKY_GLU = opdiff.Operator(
    leaky_glu,
    arguments=arguments,
    error=error,
    data=["gate", "value"],
    options={"slope": [0.3, 0.5]},
    invalid={"value of another rank": lambda args: {"value": args["value"][None]}},
    vjp=vjp,
    vjp_error=vjp_error,
    calls={"torch": "opdiff_leaky_glu.kernel:leaky_glu"},
)
