"""Models of the defects in the comparisons."""

import numpy as np

from ...engine.models import Outputs, Pass
from .modelling import exactly, model

TOLERANCE = 1.01e-15
"""Paddle's, and a little more for the rounding of a difference."""


@model("eq ne")
def equal_within_a_tolerance(call: Pass) -> Outputs:
    a, b = call["input"], call["other"]
    real, imag = (
        (x == y) | (abs(x - y) < TOLERANCE) for x, y in ((a.real, b.real), (a.imag, b.imag))
    )
    near = real & imag
    return {"out": exactly(call.expect()["out"], near == (call.op.name == "eq"))}


@model("isin")
def found_within_a_tolerance(call: Pass) -> Outputs:
    """With `assume_unique`, an element may also be taken for another element."""
    x, tests = call["elements"], call["test_elements"]
    values = np.unique(np.append(tests, x))
    near = np.diff(values) < TOLERANCE
    confused = np.isin(x, np.append(values[:-1][near], values[1:][near]))
    right = call.expect()["out"]
    return {"out": exactly(right, np.where(confused, not call["invert"], right.value))}


@model("isclose")
def close_within_a_tolerance(call: Pass) -> Outputs:
    a, b, right = call["input"], call["other"], call.expect()["out"]
    within = abs(a - b) <= call["atol"] + call["rtol"] * abs(b) + TOLERANCE
    return {"out": exactly(right, right.value | within)}


@model("isin")
def infinity_is_not_found(call: Pass) -> Outputs:
    right = call.expect()["out"]
    return {
        "out": exactly(right, np.where(np.isinf(call["elements"]), call["invert"], right.value))
    }
