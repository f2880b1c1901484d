"""Models of the defects in resizing."""

from dataclasses import dataclass, replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.resize import resized, resized_gradient
from ...reference.resize import Axis, read_interpolate
from .modelling import map_outputs, model


@dataclass(frozen=True)
class Unaligned(Axis):
    """An axis with the step of aligned corners, but the origin of unaligned ones."""

    def coordinate(self) -> Array:
        return (np.arange(self.out) + 0.5) * self.step - 0.5


@dataclass(frozen=True)
class AtStart(Axis):
    @property
    def ratio(self) -> tuple[float, float]:
        return 0, 1


def axes_of(call: Pass) -> list[Axis]:
    axes = read_interpolate(**call.args)[1]
    return [Unaligned(**vars(a)) if a.antialias and a.align_corners else a for a in axes]


def along(call: Pass, axes: list[Axis]) -> Outputs:
    if call.upstream is not None:
        return resized_gradient(call.upstream, tuple(axes), call.p)
    return {"out": resized(read_interpolate(**call.args)[0], tuple(axes), call.p)}


@model("interpolate")
def first_row_repeated(call: Pass) -> Outputs:
    return map_outputs(call.expect(), lambda x: x.map(lambda part: part[:, :, [0] * part.shape[2]]))


@model("interpolate upsampling_nearest2d")
def torch_resize(call: Pass) -> Outputs:
    """A side that keeps its length is copied. In nearest mode, a doubled side has a step of ½."""

    def shortcut(axis: Axis) -> Axis:
        whole = axis.out == axis.size or (axis.mode == "nearest" and axis.out == 2 * axis.size)
        return replace(axis, scale=None) if whole else axis

    return along(call, list(map(shortcut, axes_of(call))))


@model("interpolate upsampling_nearest2d")
def paddle_resize(call: Pass) -> Outputs:
    """An image that keeps its size is copied, and a side of one pixel has a step of zero."""
    axes = axes_of(call)
    if all(axis.out == axis.size for axis in axes):
        return along(call, [replace(axis, scale=None) for axis in axes])
    return along(call, [AtStart(**vars(a)) if a.out == 1 and not a.antialias else a for a in axes])


@model("interpolate upsampling_nearest2d")
def unchanged_side_is_copied(call: Pass) -> Outputs:
    return along(call, [replace(a, scale=None) if a.out == a.size else a for a in axes_of(call)])


@model("interpolate")
def data_format_ignored(call: Pass) -> Outputs:
    return call.expect(data_format=None)
