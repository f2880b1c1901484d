"""The softmaxes and the norms in NumPy, in the data's own type or in float32 for half types."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..arithmetic import accumulated
from ..kernel import Array, Gradients, Kernel
from ..signed import signed, signed_vjp

Axes = tuple[int, ...]
Moments = Callable[[Array, Axes], tuple[Array, Array]]
WIDE, HALF = ("float64", "float32"), ("float16", "bfloat16")


def widened(x: Any) -> Any:
    return x.astype(np.float32) if x is not None and x.itemsize == 2 else x


def softmax_axes(x: Array, dim: int | None) -> Axes:
    return () if x.ndim == 0 else (int(x.ndim not in (1, 3)) if dim is None else dim,)


def softmax(
    input: Array, dim: Any, dtype: Any, finish: Callable[..., Array], shifts: bool = True
) -> Array:
    x, axes = input.astype(dtype or input.dtype), softmax_axes(input, dim)
    top = x.max(axes, keepdims=True, initial=-np.inf) if shifts else np.zeros((), x.dtype)
    return np.asarray(finish(x, top, accumulated(np.exp(x - top), axes, True)), x.dtype)


def shares(x: Array, top: Array, total: Array) -> Any:
    return np.exp(x - top) * np.reciprocal(total)


def logs(x: Array, top: Array, total: Array) -> Any:
    return x - top - np.log(total)


def softmax_back(up: Array, input: Array, dim: Any, dtype: Any, log: bool) -> Gradients:
    y, axes = softmax(input, dim, dtype, logs if log else shares), softmax_axes(input, dim)
    total = accumulated(up if log else up * y, axes, True)
    return {"input": np.asarray(up - np.exp(y) * total if log else y * (up - total), input.dtype)}


def mean(x: Array, axes: Axes) -> Any:
    return x.sum(axes, keepdims=True) / prod(x.shape[axis] for axis in axes)


def two_passes(x: Array, axes: Axes) -> tuple[Array, Array]:
    return mean(x, axes), mean((x - mean(x, axes)) ** 2, axes)


def one_pass(x: Array, axes: Axes) -> tuple[Array, Array]:
    return mean(x, axes), np.maximum(mean(x * x, axes) - mean(x, axes) ** 2, 0)


def welford(x: Array, axes: Axes) -> tuple[Array, Array]:
    """Along the last axis."""
    centre, squares = np.zeros((2, *x.shape[:-1], 1), x.dtype)
    for k in range(x.shape[-1]):
        step = x[..., k, None] - centre
        centre = centre + step / (k + 1)
        squares = squares + step * (x[..., k, None] - centre)
    return centre, squares / x.shape[-1]


def uncentred(x: Array, axes: Axes) -> tuple[Array, Array]:
    return np.zeros((), x.dtype), mean(x * x, axes)


def scale_of(x: Array, axes: Axes) -> Any:
    """A power of two that keeps the squares in range. Ordinary data are left as they are."""
    largest = np.max(abs(x), axes, keepdims=True, initial=0, where=np.isfinite(x))
    return np.where(largest > 2.0**36, np.ldexp(x.dtype.type(0.5), np.frexp(largest)[1]), 1)


def standardised(x: Array, axes: Axes, eps: float, moments: Moments) -> tuple[Array, Array]:
    """And the reciprocal of the spread."""
    scale = scale_of(x, axes)
    centre, variance = moments(x / scale, axes)
    deviations = x / scale - centre
    # Scaled down, eps may vanish, and then equal values would give 0/0.
    scale = np.where(variance == 0, 1, scale)
    r = 1 / np.sqrt(variance + eps / scale / scale)
    return deviations * r, r / scale


def affine(y: Array, weight: Any, bias: Any, shape: tuple[int, ...]) -> Array:
    y = y if weight is None else y * widened(weight).reshape(shape)
    return y if bias is None else y + widened(bias).reshape(shape)


def rows(x: Array, tail: Any) -> Any:
    return widened(x).reshape(prod(x.shape[: -len(tail)]), prod(tail))


def layers(
    input: Array, normalized_shape: Any, weight: Any, eps: Any, moments: Moments, bias: Any = None
) -> Array:
    x = rows(input, normalized_shape)
    y, _ = standardised(x, (1,), float(np.finfo(x.dtype).eps) if eps is None else eps, moments)
    return affine(y, weight, bias, x.shape[1:]).reshape(input.shape).astype(input.dtype)


def layers_back(
    up: Array,
    input: Array,
    normalized_shape: Any,
    weight: Any,
    bias: Any,
    eps: float,
    slip: int = 0,
) -> Gradients:
    x, up = rows(input, normalized_shape), rows(up, normalized_shape)
    (y, r), g = standardised(x, (1,), eps, two_passes), affine(up, weight, None, x.shape[1:])
    through_variance = y * (g * y).sum(1, keepdims=True) / (x.shape[1] - slip)
    found = {"input": r * (g - mean(g, (1,)) - through_variance)}
    found |= {"weight": (up * y).sum(0), "bias": up.sum(0)}
    given = {"input": input, "weight": weight, "bias": bias}
    return {n: found[n].reshape(a.shape).astype(a.dtype) for n, a in given.items() if a is not None}


def by_channel(body: Callable[..., Array]) -> Callable[..., Array]:
    """`body` sees (batch, channel, position)."""

    def fn(input: Array, data_format: str | None = None, **args: Any) -> Array:
        axis = -1 if data_format and data_format[1] != "C" else 1
        x = np.moveaxis(widened(input), axis, 1)
        y = body(x.reshape(*x.shape[:2], prod(x.shape[2:])), **args)
        return np.moveaxis(y.reshape(x.shape), 1, axis).astype(input.dtype)

    return fn


@by_channel
def groups(
    x: Array, num_groups: int, weight: Any, bias: Any, eps: float, moments: Moments = two_passes
) -> Array:
    grouped = x.reshape(len(x), num_groups, prod(x.shape[1:]) // num_groups)
    y = standardised(grouped, (2,), eps, moments)[0].reshape(x.shape)
    return affine(y, weight, bias, (x.shape[1], 1))


@by_channel
def tracking(x: Array, axes: Axes, correction: int = 1, pools: bool = False, **a: Any) -> Array:
    old_mean, old_var, share = a["running_mean"], a["running_var"], a["momentum"]
    if not a.get("training", a.get("use_input_stats")):
        y = (x - old_mean[:, None]) / np.sqrt(widened(old_var)[:, None] + a["eps"])
        return affine(y, a["weight"], a["bias"], (x.shape[1], 1))
    if old_mean is not None and x.size:
        over = (0, 2) if pools else axes
        centre, variance = two_passes(x, over)
        count = prod(x.shape[axis] for axis in over)
        for old, new in ((old_mean, centre), (old_var, variance * (count / (count - correction)))):
            old[...] = (1 - share) * widened(old) + share * mean(new, (0,)).ravel()
    y, _ = standardised(x, axes, a["eps"], two_passes)
    return affine(y, a["weight"], a["bias"], (x.shape[1], 1))


@by_channel
def responses(x: Array, size: int, alpha: float, beta: float, k: float, lean: int = 1) -> Any:
    squares = np.pad(x * x, [(0, 0), (size // 2, (size - 1) // 2)[::lean], (0, 0)])
    total = sum(squares[:, start : start + x.shape[1]] for start in range(size))
    return x * np.power(k + alpha / size * total, -beta)


def unit_vectors(input: Array, p: float, dim: Any, eps: float, guard: Any = np.maximum) -> Array:
    x, axes = widened(input), tuple(np.atleast_1d(dim)) if input.ndim else ()
    scale = scale_of(x, axes) if 0 < p < np.inf else np.ones((), x.dtype)
    sizes = abs(x / scale)
    if np.isinf(p):
        extreme = np.max if p > 0 else np.min
        norm = extreme(sizes, axes, keepdims=True, initial=0 if p > 0 else np.inf)
    elif p == 0:
        norm = np.sum(sizes != 0, axes, x.dtype, keepdims=True)
    else:
        norm = np.sum(sizes**p, axes, keepdims=True) ** (1 / p)
    return np.asarray(x / scale / guard(norm, eps / scale), input.dtype)


def norm(op: str, way: str, body: Callable[..., Array], **settings: Any) -> Kernel:
    return Kernel(f"{op}/{way}", op, signed(op, body, **settings), dtypes=WIDE)


def softmaxes(op: str, finish: Callable[..., Array]) -> Kernel:
    vjp = signed_vjp(op, softmax_back, log=finish is logs)
    return Kernel(f"{op}/shifted", op, signed(op, softmax, finish=finish), vjp=vjp)


def twin(base: Kernel, fault: str, kind: str, body: Callable[..., Array], **more: Any) -> Kernel:
    return base.with_fault(fault, kind, fn=signed(base.op, body, **more))


SOFTMAX, LOG_SOFTMAX = softmaxes("softmax", shares), softmaxes("log_softmax", logs)
LAYER = replace(
    norm("layer_norm", "two-passes", layers, moments=two_passes),
    vjp=signed_vjp("layer_norm", layers_back),
)
RMS = norm("rms_norm", "mean-square", layers, moments=uncentred)
GROUP = norm("group_norm", "two-passes", groups)
INSTANCE = norm("instance_norm", "two-passes", tracking, axes=(2,))
BATCH = norm("batch_norm", "two-passes", tracking, axes=(0, 2))
RESPONSE = norm("local_response_norm", "shifted-sums", responses)
UNIT = norm("normalize", "powers", unit_vectors)

CORRECT = [
    *(SOFTMAX, LOG_SOFTMAX, LAYER, RMS, GROUP, INSTANCE, BATCH, RESPONSE, UNIT),
    norm("layer_norm", "welford", layers, moments=welford),
    *(
        replace(each, name=f"{each.op}/half-in-float32", dtypes=HALF, accumulate="float32")
        for each in (LAYER, BATCH, UNIT)
    ),
]
FAULTY = [
    twin(SOFTMAX, "unshifted", "special", softmax, finish=shares, shifts=False),
    twin(
        LOG_SOFTMAX,
        "adds-the-maximum-first",
        "precision",
        softmax,
        finish=lambda x, top, total: x - (top + np.log(total)),
    ),
    twin(LOG_SOFTMAX, "log-of-softmax", "special", softmax, finish=lambda *a: np.log(shares(*a))),
    twin(LAYER, "mean-of-squares", "precision", layers, moments=one_pass),
    LAYER.with_fault(
        "unbiased-backward", "gradient", vjp=signed_vjp("layer_norm", layers_back, slip=1)
    ),
    twin(
        RMS,
        "squares-in-float32",
        "precision",
        layers,
        moments=lambda x, axes: uncentred(x.astype(np.float32), axes),
    ),
    twin(GROUP, "mean-of-squares", "precision", groups, moments=one_pass),
    twin(INSTANCE, "tracks-pooled-variance", "mode", tracking, axes=(2,), pools=True),
    twin(BATCH, "tracks-biased-variance", "contract", tracking, axes=(0, 2), correction=0),
    twin(RESPONSE, "even-window-leans-forward", "mode", responses, lean=-1),
    twin(UNIT, "adds-eps", "mode", unit_vectors, guard=np.add),
]
