"""interpolate and upsampling_nearest2d, each with one fault."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from opdiff.reference.resize import Axis

from . import faults as f
from . import slips
from .arithmetic import Arithmetic, rounded
from .faults import Args, fault, noise
from .interpolation import Taps
from .kernel import Array

OWN, SINGLE, DOUBLE = (
    "interpolate/own-separable",
    "interpolate/float32-joint",
    "interpolate/float64",
)
STEP, EXACT = "upsampling_nearest2d/own-step", "upsampling_nearest2d/float64"


def resizing(shape: tuple[int, ...] = (2, 3, 5, 7), dtype: Any = np.float64, **args: Any) -> Any:
    return lambda: {"input": noise(*shape, dtype=dtype), **args}


def step_from_sizes(right: Any, axis: Axis) -> Any:
    return right(replace(axis, scale=None))


def lone_output_at_origin(right: Any, axis: Axis, *rest: Any) -> Array:
    return right(axis, *rest) * (axis.out > 1)


def disjoint_cells(right: Any, axis: Axis) -> tuple[Array, Array]:
    start, _ = right(axis)
    return start, np.maximum(np.append(start[1:], axis.size), start + 1)


def clamped_before_cubic(right: Any, c: Array, size: int) -> Taps:
    return right(np.maximum(c, 0), size)


def capped_window(right: Any, axis: Axis) -> float:
    return min(right(axis), 8)


def padded_divisor(right: Any, index: Array, weight: Array, size: int, total: Array) -> Taps:
    return right(index, weight, size, total + 1e-8)


def eleven_bit_weights(right: Any, *args: Any) -> Taps:
    taps = right(*args)
    return replace(taps, weight=np.rint(taps.weight * 2048) / 2048)


def doubling_shortcut(right: Any, axis: Axis, dtype: Any) -> Array:
    return np.arange(axis.out) // 2 if axis.out == 2 * axis.size else right(axis, dtype)


def sixteen_bit_step(right: Any, axis: Axis, dtype: Any) -> Array:
    step = int(65536 / axis.scale) if axis.scale else (axis.size << 16) // axis.out
    return np.minimum(np.arange(axis.out) * (step + 1) >> 16, axis.size - 1)


def size_rounded_up(right: Any, a: Args) -> Array:
    out = right()
    if a.scale_factor is None:
        return out
    sides = a.input.shape[1:3] if a.data_format == "NHWC" else a.input.shape[2:]
    size = tuple(int(n + 0.5) for n in np.ravel(a.scale_factor) * sides)
    same = size == (out.shape[1:3] if a.data_format == "NHWC" else out.shape[2:])
    return out if same else right(size=size, scale_factor=None)


def refuses_empty(out: Array, a: Args) -> Array:
    return out.reshape(len(out), -1).reshape(out.shape)


# fmt: off
FAULTY = [
    fault("mode", "scale-always-recomputed", DOUBLE, f.step("step", step_from_sizes),
          resizing(scale_factor=1.7, mode="bilinear")),
    fault("mode", "recompute-flag-ignored", OWN,
          f.only(lambda a: a.recompute_scale_factor,
                 f.arguments(lambda a: {"recompute_scale_factor": None})),
          resizing(scale_factor=1.7, mode="bilinear", recompute_scale_factor=True)),
    fault("mode", "antialias-with-sharper-cubic", DOUBLE,
          f.step("cubic", lambda right, d, a: right(d, -0.75)),
          resizing(size=3, mode="bicubic", antialias=True)),
    fault("mode", "area-cells-never-overlap", OWN, f.step("span", disjoint_cells),
          resizing(size=3, mode="area")),
    fault("mode", "bicubic-clamps-negative-coordinate", SINGLE,
          f.step("cubic_taps", clamped_before_cubic),
          resizing(dtype=np.float32, size=12, mode="bicubic")),
    fault("mode", "volume-nearest-exact-is-nearest", DOUBLE,
          f.only(lambda a: a.mode == "nearest-exact" and a.input.ndim == 5,
                 f.arguments(lambda a: {"mode": "nearest"})),
          resizing((1, 1, 4, 5, 7), size=3, mode="nearest-exact")),
    fault("mode", "channels-last-ignores-align-mode", DOUBLE,
          f.only(lambda a: a.data_format in ("NWC", "NHWC", "NDHWC"),
                 f.arguments(lambda a: {"align_mode": 0})),
          resizing(size=4, mode="bilinear", align_mode=1, data_format="NHWC")),
    fault("layout", "permuted-input-taken-as-contiguous", OWN,
          f.misreads("input", slips.dense_as_contiguous),
          resizing(input=noise(1, 4, 5, 3).transpose(0, 3, 1, 2), size=6)),
    fault("size", "lone-output-reads-first-pixel", DOUBLE,
          f.step("coordinate", lone_output_at_origin), resizing(size=(1, 4), mode="bilinear")),
    fault("size", "antialias-window-capped", DOUBLE, f.step("stretch", capped_window),
          resizing((1, 1, 4, 40), size=3, mode="bilinear", antialias=True)),
    fault("size", "large-image-path-ignores-align-corners", SINGLE,
          f.only(lambda a: a.align_corners and prod(a.input.shape[2:]) > 4096,
                 f.arguments(lambda a: {"align_corners": False})),
          resizing((1, 1, 70, 70), np.float32, size=9, mode="bilinear", align_corners=True)),
    fault("gradient", "backward-recomputes-scale", DOUBLE,
          f.in_backward(f.step("step", step_from_sizes)),
          resizing(scale_factor=1.7, mode="bilinear")),
    fault("gradient", "backward-ignores-antialias", OWN,
          f.backward_arguments(lambda a: {"antialias": a.mode == "lanczos"}),
          resizing(size=2, mode="bilinear", antialias=True)),
    fault("precision", "step-in-float32", DOUBLE,
          f.step("step", lambda right, axis: (float(np.float32(np.divide(*right(axis)))), 1)),
          resizing(size=3, mode="bilinear")),
    fault("precision", "epsilon-in-normalisation", DOUBLE, f.step("averaging", padded_divisor),
          resizing(size=3, mode="bilinear", antialias=True)),
    fault("precision", "fixed-point-linear-weights", SINGLE,
          f.step("linear_taps", eleven_bit_weights),
          resizing(dtype=np.float32, size=9, mode="bilinear")),
    fault("precision", "area-sums-in-half", SINGLE,
          f.only(lambda a: a.mode == "area", f.setting(arithmetic=Arithmetic("own", "split"))),
          resizing(input=np.ones((1, 1, 100, 100), np.float16), size=1, mode="area")),
    fault("precision", "backward-weights-via-float32", DOUBLE,
          f.in_backward(f.step("cubic", lambda right, d, a: rounded(right(d, a), 24))),
          resizing(size=9, mode="bicubic", upstream=noise(2, 3, 9, 9))),
    fault("special", "empty-batch-refused", OWN, f.result(refuses_empty),
          resizing((0, 2, 3, 3), size=4)),
    fault("special", "infinity-saturates", SINGLE,
          f.only(lambda a: a.input.dtype == np.float16,
                 f.result(lambda out, a: np.clip(out, -65504, 65504))),
          resizing(input=np.full((1, 1, 3), np.inf, np.float16), size=1, mode="area")),
    fault("invalid", "size-wins-over-scale", DOUBLE,
          f.lenient(lambda a: {"scale_factor": None}), resizing(size=4, scale_factor=2)),
    fault("invalid", "align-corners-allowed-with-nearest", OWN,
          f.lenient(lambda a: {"align_corners": None}), resizing(size=4, align_corners=True)),

    fault("mode", "rounds-to-nearest-centre", EXACT,
          f.step("picks", lambda right, axis, t: right(replace(axis, mode="nearest-exact"), t)),
          resizing(size=3)),
    fault("size", "doubling-shortcut-ignores-scale", EXACT, f.step("picks", doubling_shortcut),
          resizing((1, 1, 3, 3), scale_factor=2.25)),
    fault("size", "uint8-column-table", STEP,
          f.step("picks", lambda right, *args: slips.narrow(right(*args), np.uint8)),
          resizing((1, 1, 1, 300), scale_factor=2)),
    fault("layout", "storage-offset-ignored", STEP, f.misreads("input", slips.without_offset),
          resizing(input=noise(3, 2, 4, 4)[1:], size=5)),
    fault("gradient", "backward-stores-instead-of-adding", EXACT,
          f.step("add_rows", slips.last_write), resizing(scale_factor=2)),
    fault("precision", "fixed-point-step", EXACT, f.step("picks", sixteen_bit_step),
          resizing((1, 1, 1, 700), size=(1, 999))),
    fault("special", "integers-via-float64", STEP, f.misreads("input", slips.via_float64),
          resizing(input=np.full((1, 1, 2, 2), 2**53 + 1), size=3)),
    fault("contract", "output-size-rounded", EXACT, f.around(size_rounded_up),
          resizing(scale_factor=1.5)),
]
# fmt: on
