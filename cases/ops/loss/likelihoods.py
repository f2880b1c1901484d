"""gaussian_nll_loss and poisson_nll_loss."""

from functools import partial
from math import e, log, pi

import numpy as np

from ....engine.draw import Draw
from ....engine.memory_estimates import BROADCAST
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data
from ....engine.spec import Args
from ....engine.values import rounded
from ....reference import regression_loss as reference
from ....reference.arguments import Call
from ....reference.bounds import regression_loss as bounds
from ...common.axes import can_broadcast, describe_broadcast, operand_shapes
from ...common.elementwise import POSITIVE, known
from . import shared
from .shared import ELEMENTWISE, shape_for, uniform, unreduced, with_one

PAIRS = ELEMENTWISE | {"broadcast": ("none", "second"), "full": SWITCH}
VARIANCES = ("whole", "shared", "shorter", "number")
"""`var` has the input's shape, or an axis of length 1, or no last axis, or it is a number."""


def valid_gaussian(row: Row) -> bool:
    fits = row["rank"] > 0 or row["variances"] in ("whole", "number")
    return can_broadcast(row) and fits


def gaussian_inputs(d: Draw) -> Args:
    shape, kind = list(shape_for(d)), d["variances"]
    axis = d.choice([-1, d.integer(0, len(shape) - 1)])
    if kind == "shared" and shape[axis] == 1:
        shape[axis] = 2
    x, y = (d.data(*each) for each in operand_shapes(d, tuple(shape)))
    if kind == "shared":
        shape[axis] = 1
    var = shared.weights(d, tuple(shape[:-1] if kind == "shorter" else shape))
    var = rounded(var.astype(np.float64) + 2 * d["eps"], d.dtype)
    low = d["eps"] * d.choice([0.0, 0.25])
    if kind == "number":
        return {"input": x, "target": y, "var": low if d["clamped"] else d.choice([1.0, 0.3, 40.0])}
    return {"input": x, "target": y, "var": with_one(d, var, low) if d["clamped"] else var}


def gaussian_features(args: Call) -> Args:
    x, var = args["input"], args["var"]
    kind = (
        "whole" if np.shape(var) == x.shape else "shared" if np.ndim(var) == x.ndim else "shorter"
    )
    clamped = (np.asarray(var, np.float64) < args["eps"]).any()
    return describe_broadcast(x.shape, args["target"].shape) | {
        "variances": kind if isinstance(var, np.ndarray) else "number",
        "clamped": clamped,
        "altered_gradient": clamped,
    }


def poisson_inputs(d: Draw) -> Args:
    first, second = operand_shapes(d, shape_for(d))
    x = d.data(*first)
    if d["log_input"] and d["values"] in ("huge", "wide", "offset"):
        # The exponential of such data is hardly ever finite.
        x = uniform(d, first, -12, 9)
    counts = d.rng.poisson(d.choice([1, 4, 200]), second)
    y = rounded(np.asarray(counts, float), d.dtype) if d["counts"] else uniform(d, second, 0.1, 3)
    return {"input": x if d["log_input"] else np.asarray(abs(x)), "target": y}


def poisson_features(args: Call) -> Args:
    y = args["target"].astype(np.float64)
    return describe_broadcast(args["input"].shape, y.shape) | {"counts": (y == np.rint(y)).all()}


PHRASES = {
    "variances=whole": "a variance for each element",
    "variances=shared": "a var with an axis of length 1",
    "variances=shorter": "a var without the last axis",
    "variances=number": "a number as var",
    "variances": "a {} var",
    "clamped": "a variance below eps",
    "altered_gradient": "a gradient that ignores the clamp",
    "counts": "whole numbers as targets",
}
spec = partial(shared.loss_spec, phrases=PHRASES, memory=BROADCAST, examples=20)

SPECS = [
    spec(
        reference.gaussian_nll_loss,
        bounds.gaussian_nll_loss,
        bounds.gaussian_nll_loss_gradient,
        "(log v + (input − target)²/v)/2 for v = max(var, eps), and with full log(2π)/2 more",
        unreduced("clamped", [log(2) + 0.5, 2], input=[3, 3], target=[1, 1], var=[4, 0], eps=1.0),
        known("density", [log(2 * pi) / 2], input=[0], target=[0], var=1.0, full=True),
        params={"input": Data(), "target": Data(), "var": Data(POSITIVE)},
        options=Options(
            PAIRS | {"variances": VARIANCES, "eps": (1e-6, 0.01), "clamped": SWITCH}, valid_gaussian
        ),
        sample_inputs=gaussian_inputs,
        features=gaussian_features,
        error_inputs={
            **shared.TARGET_ERRORS,
            "var one longer": shared.one_longer("var"),
            "var below 0": lambda a: {"var": np.full_like(a["input"], -0.25)},
        },
        shown=lambda a: {**a, "var": reference.variances(a["var"], a["input"].shape)},
    ),
    spec(
        reference.poisson_nll_loss,
        bounds.poisson_nll_loss,
        bounds.poisson_nll_loss_gradient,
        "rate − target·log rate, and with full Stirling's log(target!) more",
        unreduced("logarithms", [1, e - 2], input=[0, 1], target=[3, 2]),
        unreduced(
            "stirling",
            [1, log(4 * pi) / 2],
            input=[1, 2],
            target=[1, 2],
            log_input=False,
            full=True,
            eps=0.0,
        ),
        params={"input": Data(POSITIVE), "target": Data(POSITIVE)},
        options=Options(
            PAIRS | {"log_input": (True, False), "eps": (1e-8, 0.25), "counts": (True, False)},
            can_broadcast,
        ),
        sample_inputs=poisson_inputs,
        features=poisson_features,
        error_inputs=shared.TARGET_ERRORS,
    ),
]
