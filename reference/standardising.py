"""The one operation behind the layer, RMS, group, instance and batch norms.

Each views its input in a shape of its own, and standardises along some axes of that view.
"""

from collections.abc import Iterator, Mapping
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

DATA_FORMATS = {2: ("NC",), 3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}
"""For each rank, the name for channels first and the name for channels last."""


@dataclass(frozen=True)
class NormCall:
    """A call of any of the five norms, in terms of its view."""

    input: Array
    channels: int
    """The input's axis that becomes the view's second: 1 or -1."""
    shape: tuple[int, ...]
    """The shape of the view."""
    axes: tuple[int, ...]
    weight: Array | None
    """Like `bias` and `running`, it broadcasts against the view."""
    bias: Array | None
    eps: float
    centred: bool = True
    running: tuple[Array, Array] | None = None
    """A mean and a variance from earlier batches."""
    training: bool = True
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
        """Return an array that broadcasts against the view in the shape of the input."""
        if like_view.shape != self.shape:
            like_view = np.broadcast_to(like_view, self.shape)
        if self.channels != -1:
            return like_view.reshape(self.input.shape)
        return np.moveaxis(like_view.reshape(np.moveaxis(self.input, -1, 1).shape), 1, -1)

    def statistics(self, x: Array) -> tuple[Array, Array]:
        """Return the mean and the variance. Without centring, the mean counts as zero."""
        total = x.sum(self.axes, keepdims=True)
        mean = total / self.count if self.centred else np.zeros(total.shape)
        return mean, ((x - mean) ** 2).sum(self.axes, keepdims=True) / self.count

    def out(self) -> Array:
        x = self.x
        with np.errstate(all="ignore"):
            if self.running is not None and not self.training:
                y = (x - self.running[0]) / np.sqrt(self.running[1] + self.eps)
            else:
                unit = np.maximum(power_of_two(x, self.axes), 1)
                mean, variance = self.statistics(scaled := x / unit)
                spread = np.hypot(np.sqrt(variance), np.sqrt(self.eps) / unit)
                y = (scaled - mean) / spread
            y = y if self.weight is None else y * self.weight
            return self.restored(y if self.bias is None else y + self.bias)


def power_of_two(x: Array, axes: tuple[int, ...]) -> Array:
    """Return a power of two near the largest |x|, an exact divisor that keeps squares finite."""
    largest = np.max(abs(x), axes, keepdims=True, initial=0, where=np.isfinite(x))
    return np.asarray(np.ldexp(0.5, np.frexp(largest)[1]))


def floating(name: str, value: ArrayLike, least_rank: int = 0) -> Array:
    array = data(name, value).astype(np.float64, copy=False)
    if array.ndim < least_rank:
        raise ValueError(f"{name} must have at least {least_rank} axes, not shape {array.shape}")
    return array


def channel_axis(data_format: str | None, rank: int) -> int:
    if data_format is not None:
        one_of("data_format", data_format, DATA_FORMATS.get(rank, ()))
    return 1 if data_format is None or data_format[1] == "C" else -1


def parameters(shape: tuple[int, ...], view: tuple[int, ...], **given: Any) -> Iterator[Any]:
    """Yield each optional tensor, which must have `shape`, reshaped to `view`."""
    for name, value in given.items():
        array = None if value is None else floating(name, value)
        if array is not None and array.shape != shape:
            raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
        yield None if array is None else array.reshape(view)


def read_layer_norm(
    input: ArrayLike, normalized_shape: Any, weight: Any, bias: Any, eps: Any, centred: bool = True
) -> NormCall:
    """The view is (the leading axes, the normalised axes)."""
    x = floating("input", input)
    given = normalized_shape if np.ndim(normalized_shape) else [normalized_shape]
    tail = tuple(integer("normalized_shape", n) for n in given)
    if not tail or x.shape[-len(tail) :] != tail:
        raise ValueError(f"normalized_shape {tail} must be the end of input's shape {x.shape}")
    shape = prod(x.shape[: -len(tail)]), prod(tail)
    weight, bias = parameters(tail, (1, shape[1]), weight=weight, bias=bias)
    return NormCall(x, 1, shape, (1,), weight, bias, not_negative("eps", eps), centred)


def read_rms_norm(input: ArrayLike, normalized_shape: Any, weight: Any, eps: Any) -> NormCall:
    if eps is None:
        array = as_array("input", input)
        eps = np.finfo(np.float32 if is_floating(array) and array.itemsize < 8 else np.float64).eps
    return read_layer_norm(input, normalized_shape, weight, None, eps, centred=False)


def lengths(x: Array, channels: int) -> tuple[int, int, int]:
    """Return the number of samples, of channels, and of positions in a channel."""
    return x.shape[0], x.shape[channels], prod(np.moveaxis(x, channels, 1).shape[2:])


def read_group_norm(
    input: ArrayLike, num_groups: Any, weight: Any, bias: Any, eps: Any, data_format: str | None
) -> NormCall:
    """The view is (batch, group, channel of the group, position)."""
    x, groups = floating("input", input, 2), integer("num_groups", num_groups, 1)
    axis = channel_axis(data_format, x.ndim)
    batch, channels, positions = lengths(x, axis)
    if channels % groups:
        raise ValueError(f"num_groups must divide the {channels} channels, but is {groups}")
    shape = batch, groups, channels // groups, positions
    weight, bias = parameters((channels,), (1, *shape[1:3], 1), weight=weight, bias=bias)
    return NormCall(x, axis, shape, (2, 3), weight, bias, not_negative("eps", eps))


def read_running_norm(args: Mapping[str, Any]) -> NormCall:
    """The view is (batch, channel, position). Only a batch norm includes the batch in a slice."""
    switch, axes = ("training", (0, 2)) if "training" in args else ("use_input_stats", (2,))
    training, x = flag(switch, args[switch]), floating("input", args["input"], 2)
    axis = channel_axis(args.get("data_format"), x.ndim)
    shape = lengths(x, axis)
    vectors = {name: args[name] for name in ("running_mean", "running_var", "weight", "bias")}
    mean, variance, weight, bias = parameters(shape[1:2], (1, shape[1], 1), **vectors)
    if (mean is None) != (variance is None):
        raise ValueError("running_mean and running_var must be given together")
    if mean is None and not training:
        raise ValueError("running_mean and running_var are needed, unless input gives statistics")
    if training and prod(shape[each] for each in axes) == 1:
        raise ValueError(f"input of shape {x.shape} has only one value for each variance")
    running = None if mean is None else (mean, variance)
    eps, momentum = not_negative("eps", args["eps"]), number("momentum", args["momentum"])
    return NormCall(x, axis, shape, axes, weight, bias, eps, True, running, training, momentum)


def read_norm(args: Mapping[str, Any]) -> NormCall:
    """Read the complete arguments of any of the five norms, which their names tell apart."""
    if "normalized_shape" in args:
        return read_layer_norm(**args) if "bias" in args else read_rms_norm(**args)
    return read_group_norm(**args) if "num_groups" in args else read_running_norm(args)
