"""Models of the defects in calls that mix types."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np

from ...adapters.promotion import common_type
from ...engine.case import numpy_dtype
from ...engine.models import Outputs, Pass
from ...reference.arguments import in_double
from ...reference.bounds.precision import FORMATS
from .modelling import anything_in, model, with_extra_error

WRAPPING = """
    div remainder floor_divide fmod clamp bitwise_left_shift bitwise_right_shift
    eq ne lt le gt ge isin searchsorted bucketize
"""


def with_numbers(call: Pass, convert: Callable[[int, np.dtype[Any]], Any]) -> Outputs:
    """Convert each Python integer among the data to the type of the tensors."""
    data = {name: call.args[name] for name in call.op.data}
    dtype = next(x.dtype for x in data.values() if isinstance(x, np.ndarray))
    return call.expect(**{n: int(convert(x, dtype)) for n, x in data.items() if type(x) is int})


@model(WRAPPING)
def number_wraps(call: Pass) -> Outputs:
    return with_numbers(call, lambda x, dtype: np.array(x).astype(dtype))


@model("div floor_divide remainder fmod")
def number_wraps_to_zero(call: Pass) -> Outputs:
    """A GPU may give anything for an integer division by zero."""
    divisor = np.array(call.args["other"]).astype(call.args["input"].dtype)
    return {"out": anything_in(call.expect(other=int(divisor) or 1)["out"], divisor == 0)}


@model("add sub mul pow pad setitem")
def number_becomes_the_least(call: Pass) -> Outputs:
    """That is what x86 gives for a float that an integer type cannot hold."""
    return with_numbers(call, lambda x, dtype: np.iinfo(dtype).min)


def in_one_type(**operands: Any) -> dict[str, Any]:
    types = [(x.dtype.name, x.ndim > 0) for x in operands.values()]
    return {name: x.astype(numpy_dtype(common_type(types))) for name, x in operands.items()}


@model("add sub")
def alpha_in_the_operands_type(call: Pass) -> Outputs:
    other, alpha = call.args["other"], call["alpha"]
    whole = other.dtype.kind in "biu"
    own = np.dtype("float32") if whole and isinstance(alpha, float) else other.dtype
    scaled = np.asarray(other.astype(own) * np.asarray(alpha).astype(own))
    operands = in_one_type(input=call.args["input"], other=scaled)
    right = call.expect(**operands, alpha=1)["out"]
    if scaled.dtype.kind in "biu":
        return {"out": right}
    error = right.error + 2 * float(ml_dtypes.finfo(own).eps) * abs(in_double(scaled))
    return {"out": replace(right, error=error)}


@model("binary_cross_entropy_with_logits")
def logit_in_the_targets_type(call: Pass) -> Outputs:
    """The error of each term is a rounding of its logit to the target's type."""
    size = abs(call["input"]) * abs(1 - call["target"])
    size = size * (1 if call["weight"] is None else abs(call["weight"]))
    total = {"none": size, "sum": size.sum(), "mean": size.sum() / max(size.size, 1)}
    error = 2 * FORMATS[call.args["target"].dtype.name].unit * total[call["reduction"]]
    return {"out": with_extra_error(call.expect()["out"], error)}
