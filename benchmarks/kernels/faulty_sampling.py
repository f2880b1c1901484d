"""grid_sample and affine_grid, each with one fault."""

from dataclasses import replace
from typing import Any

import numpy as np

from . import faults as f
from . import slips
from .arithmetic import Arithmetic, rounded
from .faults import Args, fault, noise
from .interpolation import Taps
from .kernel import Array

OWN, SINGLE, DOUBLE = "grid_sample/own-product", "grid_sample/float32-nested", "grid_sample/float64"


def sampling(reach: float = 1, dtype: Any = np.float64, **args: Any) -> Any:
    return lambda: {
        "input": noise(2, 3, 4, 5, dtype=dtype),
        "grid": (noise(2, 5, 7, 2) * reach).astype(dtype),
        **args,
    }


def at(x: float, y: float, **args: Any) -> Any:
    return lambda: {"input": noise(1, 1, 5, 5), "grid": np.array([[[[x, y]]]], float), **args}


def affine(size: tuple[int, ...] = (2, 1, 4, 5), dtype: Any = np.float64, **args: Any) -> Any:
    rank = len(size) - 2
    return lambda: {"theta": noise(size[0], rank, rank + 1, dtype=dtype), "size": size, **args}


def one_bounce(right: Any, c: Array, size: int, aligned: bool) -> Any:
    return right(np.clip(c, -size, 2 * size - 1).astype(c.dtype), size, aligned)


def truncating_cell(right: Any, c: Array, low: int, high: int) -> tuple[Array, Array]:
    first, t = right(c, low, high)
    below = (first < 0) & (t > 0)
    return first + below, t - below


def clamps_point(right: Any, c: Array, size: int, mode: str, padding: str, aligned: bool) -> Any:
    return right(
        np.clip(c, 0, size - 1) if padding == "border" else c, size, mode, padding, aligned
    )


def scalar_tail_unaligned(right: Any, a: Args) -> Array:
    out = right().copy()
    flat, other = (
        x.reshape(*x.shape[:2], np.prod(x.shape[2:])) for x in (out, right(align_corners=False))
    )
    whole = flat.shape[-1] // 16 * 16 or flat.shape[-1]
    flat[..., whole:] = other[..., whole:]
    return out


def fixed_point(right: Any, *args: Any) -> tuple[Array, Array]:
    first, t = right(*args)
    return first, np.rint(t * 256) / 256


def multiplied_by_mask(right: Any, rows: Array, address: Array, live: Array) -> Array:
    return rows[address] * live[..., None]


def int32_pixel(right: Any, c: Array, low: int, high: int) -> Any:
    return right(np.where(abs(c) >= 2.0**31, -(2.0**31), c), low, high)


def unmasked_taps(right: Any, *args: Any) -> Taps:
    taps = right(*args)
    return replace(taps, index=np.where(taps.index == taps.size, taps.size - 1, taps.index))


def lone_pixel_at_corner(right: Any, size: int, aligned: bool, dtype: Any) -> Array:
    return right(size, aligned, dtype) - int(size == 1 and aligned)


def stepwise(right: Any, size: int, aligned: bool, dtype: Any) -> Array:
    steps = np.full(size, 2 / max(size - aligned, 1), dtype)
    steps[0] = right(size, aligned, dtype)[0]
    return np.add.accumulate(steps)


def depth_unaligned(right: Any, theta: Array, size: Any, align: Any) -> Array:
    points = right(theta, size, align)
    points[..., 2] = right(theta, size, False)[..., 2]
    return points


# fmt: off
FAULTY = [
    fault("mode", "nearest-rounds-half-up", OWN,
          f.step("nearest", lambda right, c: np.floor(c.astype(np.float64) + 0.5)),
          at(0.25, 0, mode="nearest", align_corners=True)),
    fault("mode", "reflects-about-centres", DOUBLE,
          f.step("reflect", lambda right, c, size, aligned: right(c, size, True)),
          sampling(2, padding_mode="reflection")),
    fault("mode", "reflects-only-once", DOUBLE, f.step("reflect", one_bounce),
          at(3.7, 0, padding_mode="reflection")),
    fault("mode", "truncates-negative-coordinates", DOUBLE, f.step("cell", truncating_cell),
          at(-0.95, 0.1)),
    fault("mode", "bicubic-border-clamps-the-point", DOUBLE, f.step("axis", clamps_point),
          at(-0.95, 0.1, mode="bicubic", padding_mode="border")),
    fault("mode", "far-edge-repeats-under-zeros", OWN, f.step("linear_taps", unmasked_taps),
          at(0.95, 0.1)),
    fault("mode", "volume-nearest-reflects-as-border", OWN,
          f.only(lambda a: (a.input.ndim, a.mode, a.padding_mode) == (5, "nearest", "reflection"),
                 f.arguments(lambda a: {"padding_mode": "border"})),
          sampling(input=noise(1, 1, 3, 4, 5), grid=3 * noise(1, 2, 2, 2, 3), mode="nearest",
                   padding_mode="reflection")),
    fault("layout", "grid-pairs-assumed-adjacent", SINGLE,
          f.misreads("grid", slips.unit_inner_stride),
          sampling(dtype=np.float32, grid=noise(2, 2, 3, 3, dtype="f").transpose(0, 2, 3, 1))),
    fault("layout", "expanded-grid-read-as-dense", OWN,
          f.misreads("grid", slips.zero_stride_as_dense),
          sampling(grid=np.broadcast_to(noise(2, 3, 3, 2)[:1], (2, 3, 3, 2)))),
    fault("layout", "upstream-assumed-contiguous", DOUBLE, f.upstream(slips.as_contiguous),
          sampling(upstream=noise(7, 5, 3, 2).T)),
    fault("size", "scalar-tail-ignores-align-corners", OWN, f.around(scalar_tail_unaligned),
          sampling(align_corners=True)),
    fault("size", "int16-pixel-offset", DOUBLE,
          f.step("address", lambda right, axes: slips.narrow(right(axes), np.int16)),
          at(0.9, 0.9, input=noise(1, 1, 200, 200))),
    fault("size", "grid-gradient-drops-channel-tail", DOUBLE,
          f.gradient("grid", lambda right, up, a: right(slips.without_tail(up, 1, 8))),
          at(0.1, 0.1, input=noise(1, 9, 4, 4), upstream=noise(1, 9, 1, 1))),
    fault("gradient", "reflection-keeps-its-sign", DOUBLE,
          f.step("reflect", lambda right, c, *rest: (right(c, *rest)[0], np.zeros(c.shape, bool))),
          sampling(2, padding_mode="reflection")),
    fault("gradient", "clamped-point-still-moves", OWN,
          f.step("moving", lambda right, c, size: c.astype(np.float64) < size - 1),
          sampling(2, padding_mode="border")),
    fault("gradient", "aligned-rate-uses-full-side", SINGLE,
          f.step("rate", lambda right, size, aligned: right(size, False)),
          sampling(dtype=np.float32, align_corners=True)),
    fault("gradient", "bicubic-slope-of-other-cubic", DOUBLE,
          f.step("cubic_slope", lambda right, d, a: right(d, -0.5)), sampling(mode="bicubic")),
    fault("precision", "coordinates-via-float32", DOUBLE,
          f.step("pixel", lambda right, *args: rounded(right(*args), 24)), sampling()),
    fault("precision", "eight-bit-texture-weights", SINGLE, f.step("cell", fixed_point),
          sampling(dtype=np.float32)),
    fault("precision", "half-coordinates-despite-float32", SINGLE,
          f.only(lambda a: a.grid.dtype == np.float16,
                 f.step("pixel", lambda right, *args: rounded(right(*args), 11))),
          sampling(dtype=np.float16, input=noise(2, 1, 90, 90, dtype=np.float16))),
    fault("special", "padding-by-multiplying-a-mask", OWN, f.step("fetch", multiplied_by_mask),
          at(3, 3, input=np.full((1, 1, 5, 5), np.inf))),
    fault("special", "huge-coordinate-overflows-int32", DOUBLE, f.step("cell", int32_pixel),
          at(1e12, 0, padding_mode="border")),
    fault("special", "infinite-coordinate-gives-nan", DOUBLE,
          f.misreads("grid", lambda g: np.where(np.isinf(g), g - g, g)), at(np.inf, 0)),
    fault("invalid", "extra-coordinates-ignored", OWN,
          f.lenient(lambda a: {"grid": a.grid[..., : a.input.ndim - 2]}),
          sampling(grid=noise(2, 3, 3, 3))),
    fault("contract", "clamps-grid-in-place", OWN,
          f.only(lambda a: a.padding_mode == "border",
                 f.overwrites("grid", lambda out, a: np.clip(a.grid, -1, 1))),
          sampling(2, padding_mode="border")),

    fault("mode", "depth-ignores-align-corners", "affine_grid/float64",
          f.step("points", depth_unaligned), affine((1, 1, 3, 4, 5), align_corners=True)),
    fault("size", "lone-pixel-at-the-corner", "affine_grid/float64",
          f.step("centres", lone_pixel_at_corner), affine((1, 1, 1, 5), align_corners=True)),
    fault("layout", "theta-assumed-contiguous", "affine_grid/own-linspace",
          f.misreads("theta", slips.as_contiguous), affine(theta=noise(2, 3, 3)[:, :2])),
    fault("gradient", "backward-always-aligned", "affine_grid/own-linspace",
          f.backward_arguments(lambda a: {"align_corners": True}), affine()),
    fault("precision", "base-grid-in-float32", "affine_grid/float64",
          f.step("centres", lambda right, *args: slips.via_float32(right(*args))), affine()),
    fault("precision", "centres-by-repeated-addition", "affine_grid/float32",
          f.step("centres", stepwise), affine((1, 1, 2, 3000), np.float32)),
    fault("precision", "tf32-product", "affine_grid/float32",
          f.only(lambda a: a.theta.dtype == np.float32,
                 f.setting(arithmetic=Arithmetic("tf32", "split"))),
          affine(dtype=np.float32)),
    fault("invalid", "batch-of-size-unchecked", "affine_grid/float64",
          f.lenient(lambda a: {"size": [len(a.theta), *a.size[1:]]}), affine(theta=noise(3, 2, 3))),
    fault("contract", "half-gives-float32", "affine_grid/float32",
          f.result(lambda out, a: out.astype(np.float32)), affine(dtype=np.float16)),
]
# fmt: on
