"""The one operation behind the layer, RMS, group, instance and batch norms.

Each views its input in a shape of its own, and standardises along some axes of that view.
"""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import (
    Array,
    as_array,
    data,
    flag,
    integer,
    is_floating,
    not_negative,
    number,
    one_of,
)

FORMATS = {2: ("NC",), 3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}
"""By rank: channels first, and channels last."""


@dataclass(frozen=True)
class Standardising:
    input: Array
    channels: int
    """The axis that the view takes as its second."""
    shape: tuple[int, ...]
    """Of the view."""
    axes: tuple[int, ...]
    weight: Array | None
    """Like `bias` and `running`, it broadcasts against the view."""
    bias: Array | None
    eps: float
    centred: bool = True
    running: tuple[Array, Array] | None = None
    """A mean and a variance from earlier batches."""
    measures: bool = True
    """Whether it uses the input's own statistics and updates `running`, or else uses `running`."""
    momentum: float = 0

    @property
    def count(self) -> int:
        return prod(self.shape[axis] for axis in self.axes)

    @property
    def x(self) -> Array:
        return self.viewed(self.input)

    def viewed(self, like_input: Array) -> Array:
        moved = np.moveaxis(like_input, -1, 1) if self.channels == -1 else like_input
        return moved.reshape(self.shape)

    def restored(self, like_view: Array) -> Array:
        if self.channels != -1:
            return like_view.reshape(self.input.shape)
        return np.moveaxis(like_view.reshape(np.moveaxis(self.input, -1, 1).shape), 1, -1)

    def statistics(self, x: Array) -> tuple[Array, Array]:
        """The mean, or zero if it does not centre, and the mean square about that."""
        total = x.sum(self.axes, keepdims=True)
        mean = total / self.count if self.centred else np.zeros(total.shape)
        return mean, ((x - mean) ** 2).sum(self.axes, keepdims=True) / self.count

    def out(self) -> Array:
        with np.errstate(all="ignore"):
            if self.running is not None and not self.measures:
                y = (self.x - self.running[0]) / np.sqrt(self.running[1] + self.eps)
            else:
                unit = np.maximum(power_of_two(self.x, self.axes), 1)
                mean, variance = self.statistics(self.x / unit)
                spread = np.hypot(np.sqrt(variance), np.sqrt(self.eps) / unit)
                y = (self.x / unit - mean) / spread
            y = y if self.weight is None else y * self.weight
            return self.restored(y if self.bias is None else y + self.bias)


def power_of_two(x: Array, axes: tuple[int, ...]) -> Array:
    """Near the largest magnitude. Dividing by it is exact, and keeps squares from overflowing."""
    largest = np.max(abs(x), axes, keepdims=True, initial=0, where=np.isfinite(x))
    return np.asarray(np.ldexp(0.5, np.frexp(largest)[1]))


def floating(name: str, value: ArrayLike, least_rank: int = 0) -> Array:
    array = data(name, value).astype(np.float64, copy=False)
    if array.ndim < least_rank:
        raise ValueError(f"{name} must have at least {least_rank} axes, not shape {array.shape}")
    return array


def channel_axis(data_format: str | None, rank: int) -> int:
    if data_format is not None:
        one_of("data_format", data_format, FORMATS.get(rank, ()))
    return 1 if data_format is None or data_format[1] == "C" else -1


def parameter(name: str, value: Any, shape: tuple[int, ...], view: tuple[int, ...]) -> Any:
    if value is None:
        return None
    array = floating(name, value)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array.reshape(view)


def of_layers(
    input: ArrayLike, normalized_shape: Any, weight: Any, bias: Any, eps: Any, centred: bool = True
) -> Standardising:
    """The view is (the leading axes, the normalised axes)."""
    x = floating("input", input)
    given = normalized_shape if np.ndim(normalized_shape) else [normalized_shape]
    tail = tuple(integer("normalized_shape", n) for n in given)
    if not tail or x.shape[-len(tail) :] != tail:
        raise ValueError(f"normalized_shape {tail} must be the end of input's shape {x.shape}")
    shape = prod(x.shape[: -len(tail)]), prod(tail)
    weight, bias = (
        parameter(name, value, tail, (1, shape[1]))
        for name, value in (("weight", weight), ("bias", bias))
    )
    return Standardising(x, 1, shape, (1,), weight, bias, not_negative("eps", eps), centred)


def of_rms(input: ArrayLike, normalized_shape: Any, weight: Any, eps: Any) -> Standardising:
    if eps is None:
        array = as_array("input", input)
        eps = np.finfo(np.float32 if is_floating(array) and array.itemsize < 8 else np.float64).eps
    return of_layers(input, normalized_shape, weight, None, eps, centred=False)


def split(x: Array, channels: int) -> tuple[int, int, int]:
    """The lengths of the batch, the channels, and all the rest."""
    return x.shape[0], x.shape[channels], prod(np.moveaxis(x, channels, 1).shape[2:])


def of_groups(
    input: ArrayLike, num_groups: Any, weight: Any, bias: Any, eps: Any, data_format: str | None
) -> Standardising:
    """The view is (batch, group, channel of the group, position)."""
    x, groups = floating("input", input, 2), integer("num_groups", num_groups, 1)
    axis = channel_axis(data_format, x.ndim)
    batch, channels, positions = split(x, axis)
    if channels % groups:
        raise ValueError(f"num_groups must divide the {channels} channels, but is {groups}")
    shape = batch, groups, channels // groups, positions
    weight, bias = (
        parameter(name, value, (channels,), (1, *shape[1:3], 1))
        for name, value in (("weight", weight), ("bias", bias))
    )
    return Standardising(x, axis, shape, (2, 3), weight, bias, not_negative("eps", eps))


def of_channels(
    axes: tuple[int, ...],
    input: ArrayLike,
    measures: bool,
    momentum: Any,
    eps: Any,
    data_format: str | None = None,
    **vectors: Any,
) -> Standardising:
    """The view is (batch, channel, position)."""
    x = floating("input", input, 2)
    axis = channel_axis(data_format, x.ndim)
    shape = split(x, axis)
    mean, variance, weight, bias = (
        parameter(name, vectors[name], shape[1:2], (1, shape[1], 1))
        for name in ("running_mean", "running_var", "weight", "bias")
    )
    if (mean is None) != (variance is None):
        raise ValueError("running_mean and running_var must be given together")
    if mean is None and not measures:
        raise ValueError("running_mean and running_var are needed, unless input gives statistics")
    if measures and prod(shape[each] for each in axes) == 1:
        raise ValueError(f"input of shape {x.shape} has only one value for each variance")
    running = None if mean is None else (mean, variance)
    eps, momentum = not_negative("eps", eps), number("momentum", momentum)
    return Standardising(x, axis, shape, axes, weight, bias, eps, True, running, measures, momentum)


def of_instances(use_input_stats: Any, **args: Any) -> Standardising:
    return of_channels((2,), measures=flag("use_input_stats", use_input_stats), **args)


def of_batches(training: Any, **args: Any) -> Standardising:
    return of_channels((0, 2), measures=flag("training", training), **args)
