"""conv2d, unfold and fold, each with one fault."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from opdiff.reference.conv import Convolution
from opdiff.reference.windows import Windows

from . import faults as f
from . import slips
from .arithmetic import Arithmetic, quiet, rounded
from .faults import Args, fault, noise
from .kernel import Array

DIRECT, IM2COL = "conv2d/own-direct", "conv2d/own-im2col"
SINGLE, DOUBLE = "conv2d/float32-split", "conv2d/float64"


def conv(
    image: tuple[int, ...] = (2, 4, 6, 7),
    kernel: tuple[int, ...] = (4, 4, 3, 3),
    dtype: Any = np.float64,
    **args: Any,
) -> Any:
    return lambda: {
        "input": noise(*image, dtype=dtype),
        "weight": noise(*kernel, dtype=dtype),
        **args,
    }


def unfolding(shape: tuple[int, ...] = (2, 2, 5, 6), **args: Any) -> Any:
    return lambda: {"input": noise(*shape), "kernel_size": 2, **args}


def folding(shape: tuple[int, ...] = (2, 8, 12), **args: Any) -> Any:
    return lambda: {"input": noise(*shape), "output_size": (4, 5), "kernel_size": 2, **args}


def odd_pixel_first(right: Any, *args: Any, **options: Any) -> Convolution:
    call = right(*args, **options)
    return replace(
        call, windows=replace(call.windows, padding=tuple(p[::-1] for p in call.windows.padding))
    )


def interleaved_groups(a: Args) -> dict[str, Array]:
    channels = a.input.shape[axis := -1 if a.data_format == "NHWC" else -3]
    return {"input": a.input.take(np.arange(channels).reshape(-1, a.groups).T.ravel(), axis)}


def pointwise_ignores_stride(right: Any, w: Windows, axis: int) -> Array:
    line = right(w, axis)
    plain = w.kernel == (1, 1) and not any(map(any, w.padding))
    return line // w.stride[axis] if plain else line


def depth_tail_dropped(right: Any, a: Array, b: Array) -> Array:
    return right(slips.without_tail(a, -1, 64), b)


def with_addresses(edit: Any) -> f.Change:
    return f.step("addresses", lambda right, w: edit(*right(w), w))


def rows_wrap(address: Array, inside: Array, w: Windows) -> tuple[Array, Array]:
    return address, (address >= 0) & (address < prod(w.sides))


def int16_addresses(address: Array, inside: Array, w: Windows) -> tuple[Array, Array]:
    return slips.narrow(address, np.int16), inside


def first_pixel_as_padding(address: Array, inside: Array, w: Windows) -> tuple[Array, Array]:
    return address, inside & (address > 0) if any(map(any, w.padding)) else inside


def height_dilation_for_both(right: Any, w: Windows, axis: int) -> Array:
    return right(w, axis) + np.arange(w.kernel[axis])[:, None] * (w.dilation[0] - w.dilation[axis])


@quiet
def padding_times_zero(right: Any, x: Array, w: Windows) -> Array:
    out, inside = right(x, w), right(np.ones(w.sides, bool), w)
    return np.where(inside, out, x[..., :1, :1] * np.zeros((), x.dtype))


def overlap_unseen(right: Any, columns: Array, w: Windows) -> Array:
    """Stores if stride >= kernel, though dilated windows overlap even then."""
    if any(stride < taps for stride, taps in zip(w.stride, w.kernel, strict=True)):
        return right(columns, w)
    address, inside = right.__self__.addresses(w)
    out = np.zeros((*columns.shape[:-2], prod(w.sides)), columns.dtype)
    out[..., address[inside]] = columns[..., inside]
    return out.reshape(columns.shape[:-2] + w.sides)


def column_major_taps(right: Any, w: Windows) -> tuple[Array, ...]:
    return tuple(x.reshape(*w.kernel, -1).swapaxes(0, 1).reshape(x.shape) for x in right(w))


# fmt: off
FAULTY = [
    fault("mode", "same-pads-odd-pixel-first", DOUBLE,
          f.only(lambda a: isinstance(a.padding, str), f.step("read", odd_pixel_first)),
          conv(kernel=(2, 4, 2, 2), padding="same")),
    fault("mode", "groups-interleaved", IM2COL,
          f.only(lambda a: a.groups > 1, f.forward_arguments(interleaved_groups)),
          conv(kernel=(4, 2, 3, 3), groups=2)),
    fault("mode", "pointwise-path-ignores-stride", DOUBLE, f.step("line", pointwise_ignores_stride),
          conv(kernel=(2, 4, 1, 1), stride=2)),
    fault("mode", "depthwise-multiplier-drops-bias", DIRECT,
          f.only(lambda a: a.weight.shape[1] == 1 and 1 < a.groups < len(a.weight),
                 f.forward_arguments(lambda a: {"bias": None})),
          conv(kernel=(8, 1, 3, 3), groups=4, bias=noise(8))),
    fault("layout", "weight-assumed-contiguous", DIRECT, f.misreads("weight", slips.as_contiguous),
          conv(weight=noise(2, 3, 3, 4).transpose(0, 3, 1, 2))),
    fault("layout", "bias-stride-ignored", DOUBLE, f.misreads("bias", slips.unit_inner_stride),
          conv(bias=noise(8)[::2])),
    fault("size", "reduction-tail-dropped", DOUBLE, f.step("matmul", depth_tail_dropped),
          conv((1, 8, 4, 4), (2, 8, 3, 3))),
    fault("size", "output-channel-tail-gets-no-bias", SINGLE,
          f.only(lambda a: a.bias is not None,
                 f.forward_arguments(lambda a: {"bias": slips.without_tail(a.bias, 0, 16)})),
          conv(kernel=(18, 4, 3, 3), dtype=np.float32, bias=noise(18, dtype=np.float32))),
    fault("size", "weight-gradient-drops-batch-tail", DOUBLE,
          f.only(lambda a: a.input.ndim == 4,
                 f.gradient("weight", lambda right, up, a: right(slips.without_tail(up, 0, 16)))),
          conv((17, 4, 3, 3), upstream=noise(17, 4, 1, 1))),
    fault("gradient", "strided-input-gradient-flips-kernel", DOUBLE,
          f.only(lambda a: np.max(a.stride) > 1,
                 f.gradient("input", lambda right, up, a:
                            right(up, weight=a.weight[..., ::-1, ::-1]))),
          conv(stride=2)),
    fault("gradient", "bias-gradient-averages-batch", DIRECT,
          f.only(lambda a: a.input.ndim == 4,
                 f.gradient("bias", lambda right, up, a: right(up / max(len(up), 1)))),
          conv(bias=noise(4))),
    fault("precision", "undeclared-tf32-on-many-channels", SINGLE,
          f.only(lambda a: a.input.dtype == np.float32 and a.weight.shape[1] >= 8,
                 f.setting(arithmetic=Arithmetic("tf32", "split"))),
          conv((1, 8, 4, 4), (2, 8, 3, 3), np.float32)),
    fault("precision", "half-accumulator", SINGLE, f.setting(arithmetic=Arithmetic("own", "split")),
          conv((1, 64, 6, 6), (4, 64, 3, 3), np.float16)),
    fault("precision", "bias-via-float32", DOUBLE, f.misreads("bias", slips.via_float32),
          conv(bias=noise(4))),
    fault("precision", "weights-keep-sixteen-bits", SINGLE,
          f.misreads("weight", lambda weight: rounded(weight, 16)), conv(dtype=np.float32)),
    fault("special", "nan-clamped-away", IM2COL,
          f.result(lambda out, a: np.fmax(out, np.array(-np.inf, out.dtype))),
          conv(input=np.full((1, 4, 3, 3), np.nan))),
    fault("invalid", "long-bias-accepted", DOUBLE,
          f.lenient(lambda a: {"bias": None if a.bias is None else a.bias[: len(a.weight)]}),
          conv(bias=noise(5))),
    fault("contract", "unbatched-input-gains-a-batch", DIRECT,
          f.result(lambda out, a: out if out.ndim == 4 else out[None]), conv((4, 5, 5))),

    fault("mode", "side-padding-wraps-to-next-row", "unfold/float64", with_addresses(rows_wrap),
          unfolding(padding=1)),
    fault("mode", "height-dilation-for-both", "unfold/float64",
          f.step("line", height_dilation_for_both), unfolding(dilation=(1, 2))),
    fault("size", "int16-addresses", "unfold/float64", with_addresses(int16_addresses),
          unfolding((1, 1, 190, 190), stride=9)),
    fault("layout", "width-stride-ignored", "unfold/own-slices",
          f.misreads("input", slips.unit_inner_stride),
          unfolding(input=noise(1, 2, 4, 8)[..., ::2])),
    fault("gradient", "backward-misses-dilated-overlap", "unfold/float64",
          f.step("col2im", overlap_unseen), unfolding(stride=2, dilation=2)),
    fault("special", "padding-is-a-pixel-times-zero", "unfold/own-slices",
          f.step("im2col", padding_times_zero),
          unfolding(input=np.full((1, 1, 2, 2), np.inf), padding=1)),
    fault("special", "negative-zero-lost", "unfold/own-slices",
          f.result(lambda out, a: slips.plus_zero(out)), unfolding(input=-np.zeros((1, 1, 2, 2)))),
    fault("invalid", "zero-dilation-accepted", "unfold/float64",
          f.lenient(lambda a: {"dilation": np.where(np.equal(a.dilation, 0), 1, a.dilation)}),
          unfolding(dilation=0)),

    fault("mode", "padded-image-skips-first-pixel", "fold/float64",
          with_addresses(first_pixel_as_padding), folding((1, 4, 30), padding=1)),
    fault("mode", "misses-dilated-overlap", "fold/own-pairwise", f.step("col2im", overlap_unseen),
          folding((1, 4, 4), output_size=5, stride=2, dilation=2)),
    fault("size", "one-launch-of-65536", "fold/float64",
          f.result(lambda out, a: slips.first_only(out, 65536)),
          folding((1, 4, 16900), output_size=260, stride=2)),
    fault("layout", "upstream-offset-ignored", "fold/own-pairwise",
          f.upstream(slips.without_offset), folding(upstream=noise(3, 2, 4, 5)[1:])),
    fault("gradient", "backward-walks-taps-by-column", "fold/float64",
          f.in_backward(f.step("addresses", column_major_taps)), folding()),
    fault("precision", "half-accumulator", "fold/float32-slices",
          f.setting(arithmetic=Arithmetic("own", "split")),
          folding(input=noise(1, 49, 64, dtype=np.float16), output_size=14, kernel_size=7)),
    fault("precision", "six-mantissa-bits-lost", "fold/own-pairwise",
          f.misreads("input", lambda x: slips.truncated(x, 6)),
          folding(input=noise(2, 8, 12, dtype=np.float32))),
    fault("invalid", "surplus-column-ignored", "fold/float64",
          f.lenient(lambda a: {"input": a.input[..., :-1]}), folding((2, 8, 13))),
]
# fmt: on
