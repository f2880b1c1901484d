"""Models of the defects in the functions of two inputs."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.expected import Expected
from ...reference.bounds.rules import summed_to
from .modelling import exactly, map_outputs, model, upstream_size, with_extra_error, with_value


def squares(call: Pass) -> tuple[Array, Array]:
    """Return x² + y² as the data's type has it, and as a fraction of the exact value."""
    x, y = np.broadcast_arrays(call.args["input"], call.args["other"])
    computed = np.asarray(x * x + y * y).astype(np.float64)
    return computed, np.asarray((np.sqrt(computed) / np.hypot(call["input"], call["other"])) ** 2)


@model("atan2")
def atan2_of_squares(call: Pass) -> Outputs:
    computed, ratio = squares(call)
    return call.expect(upstream=np.where(computed > 0, call.upstream / ratio, 0))


@model("hypot")
def root_of_squares(call: Pass) -> Outputs:
    computed, ratio = squares(call)
    if call.upstream is not None:
        return call.expect(upstream=np.where(computed > 0, call.upstream / np.sqrt(ratio), 0))
    return {"out": with_value(call, call.expect()["out"], np.sqrt(computed))}


@model("logaddexp")
def logaddexp_has_a_floor(call: Pass) -> Outputs:
    def raised(right: Expected) -> Expected:
        factor = np.maximum(upstream_size(call), 1)
        factor = summed_to(factor, right.value.shape) if call.backward else factor
        return with_extra_error(right, call.p.output.normal * factor)

    return map_outputs(call.expect(), raised)


@model("pow")
def exponent_in_float32(call: Pass) -> Outputs:
    return call.expect(exponent=int(np.float32(call["exponent"])))


@model("pow")
def power_in_float64(call: Pass) -> Outputs:
    """A power that does not fit becomes the least integer, whose last bits a narrow type keeps."""
    (right,) = call.expect().values()
    value, dtype = np.float_power(call["input"], call["exponent"]), right.value.dtype
    wrapped = [value.astype(through).astype(dtype) for through in (np.int64, np.int32)]
    rounded = exactly(right, wrapped[0] * 1.0)
    near = with_extra_error(rounded, abs(rounded.value) * 2.0**-51)
    return {"out": near.or_else(exactly(right, wrapped[1] * 1.0), np.ones(value.shape, bool))}


@model("fmax fmin")
def integers_as_floats(call: Pass) -> Outputs:
    (right,) = call.expect().values()
    through: type[np.floating] = np.float32 if right.value.dtype == np.int32 else np.float64
    value, limits = right.value.astype(through), np.iinfo(right.value.dtype)
    wrapped = np.where(value >= -float(limits.min), limits.min, value.astype(right.value.dtype))
    return {"out": exactly(right, wrapped)}


@model("fmax fmin")
def nan_gets_the_gradient_too(call: Pass) -> Outputs:
    nan = np.isnan(call["input"]) | np.isnan(call["other"])
    passed = np.where(nan, call.upstream, 0)

    def with_passed(right: Expected) -> Expected:
        extra, size, count = (
            summed_to(x, right.value.shape) for x in (passed, abs(passed), nan * 1.0)
        )
        slack = (count + 1) * call.p.output.unit * (size + abs(right.value))
        others = tuple(replace(o, value=o.value + extra.ravel()[o.position]) for o in right.others)
        moved = replace(right, value=right.value + extra, others=others, total=None)
        return with_extra_error(moved, np.nan_to_num(slack * (count > 0), nan=0, posinf=np.inf))

    return map_outputs(call.expect(upstream=np.where(nan, 0, call.upstream)), with_passed)


@model("copysign")
def sign_in_integers(call: Pass) -> Outputs:
    (right,), x = call.expect().values(), call.args["input"]
    magnitude = abs(x.astype(np.float64))
    value = np.where(np.signbit(right.value), -magnitude, magnitude)
    value = value.astype(np.int64).astype(x.dtype)
    return {"out": exactly(right, value)}


@model("addcdiv")
def divides_by_the_square(call: Pass) -> Outputs:
    b = call.args["tensor2"]
    ratio = (np.sqrt(np.asarray(b * b).astype(np.float64)) / call["tensor2"]) ** 2
    return call.expect(upstream=np.where(ratio > 0, call.upstream / ratio, 0))


@model("add sub mul")
def number_through_float64(call: Pass) -> Outputs:
    numbers = {name: x for name, x in call.args.items() if type(x) is int and name != "alpha"}
    return call.expect(**{n: int(np.array(float(x)).astype(np.int64)) for n, x in numbers.items()})
