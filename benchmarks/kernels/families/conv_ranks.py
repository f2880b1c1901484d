"""Convolutions of one and three axes and the transposed ones, tap by tap; the bilinear layer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opdiff.reference.conv import Convolution, read_conv
from opdiff.reference.resize import read_image

from ..arithmetic import Arithmetic, quiet
from ..kernel import Array, Gradients, Kernel
from ..resize import Interpolate


@dataclass(frozen=True)
class Shifted:
    """Each tap is one matrix product with a shifted slice of the padded image."""

    rank: int
    transposed: bool = False
    fault: str = ""

    def taps(self, call: Convolution, counts: tuple[int, ...]) -> Iterator[tuple[Any, Any]]:
        w = call.windows
        dilation = (1, *w.dilation[1:]) if self.fault == "depth-not-dilated" else w.dilation
        for tap in np.ndindex(w.kernel):
            axes = zip(tap, dilation, w.stride, counts, strict=True)
            shift = (slice(i * d, i * d + (n - 1) * s + 1, s) for i, d, s, n in axes)
            mirrored = tuple(-1 - i for i in tap)
            yield (..., *(mirrored if self.fault == "kernel-flipped" else tap)), (..., *shift)

    def canvas(self, call: Convolution, like: Array, channels: int) -> tuple[Array, Any]:
        """Zeros for the padded image, by group, and the part of them that is the image."""
        pads = call.windows.padding
        if self.fault == "output-padding-first":
            pads = tuple((max(min(pad), 0), max(pad)) for pad in pads)
        inner = [slice(p[0], p[0] + n) for p, n in zip(pads, call.windows.sides, strict=True)]
        sides = [max(part.stop, n) for part, n in zip(inner, call.windows.padded, strict=True)]
        shape = len(like), call.groups, channels // call.groups, *sides
        return np.zeros(shape, like.dtype), (..., *inner)

    def slide(self, call: Convolution, x: Array, weight: Array, adjoint: bool) -> Array:
        weight, counts = grouped(weight, call.groups, 0), call.windows.counts
        canvas, inner = self.canvas(call, x, weight.shape[2] * call.groups)
        x = grouped(x, call.groups, 1)
        if adjoint:
            for tap, shift in self.taps(call, counts):
                part = np.einsum("gfc,ngf...->ngc...", weight[tap], x)
                canvas[shift] = part + (
                    0 if self.fault == "overlaps-overwritten" else canvas[shift]
                )
            return ungrouped(canvas[inner])
        canvas[inner] = x
        parts = (
            np.einsum("gfc,ngc...->ngf...", weight[tap], canvas[shift])
            for tap, shift in self.taps(call, counts)
        )
        return ungrouped(sum(parts, np.zeros((), x.dtype)))

    @quiet
    def run(self, input: Array, weight: Array, bias: Array | None, **options: Any) -> Array:
        call = read_conv(self.rank, input, weight, bias, **options, transposed=self.transposed)
        out = self.slide(call, inward(call, input), weight, self.transposed)
        return call.as_given(out if bias is None else out + bias.reshape(-1, *[1] * self.rank))

    def conv(
        self,
        input: Array,
        weight: Array,
        bias: Array | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        *,
        data_format: str | None = None,
    ) -> Array:
        steps = {"stride": stride, "padding": padding, "dilation": dilation}
        return self.run(input, weight, bias, groups=groups, data_format=data_format, **steps)

    def conv_transpose(
        self,
        input: Array,
        weight: Array,
        bias: Array | None = None,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: Any = 1,
    ) -> Array:
        steps = {"stride": stride, "padding": padding, "dilation": dilation}
        return self.run(input, weight, bias, groups=groups, output_padding=output_padding, **steps)

    @quiet
    def backward(
        self,
        upstream: Array,
        input: Array,
        weight: Array,
        bias: Array | None = None,
        **options: Any,
    ) -> Gradients:
        call = read_conv(self.rank, input, weight, bias, **options, transposed=self.transposed)
        up, x = inward(call, upstream), inward(call, input)
        responses, image = (x, up) if self.transposed else (up, x)
        canvas, inner = self.canvas(call, image, image.shape[1])
        canvas[inner] = grouped(image, call.groups, 1)
        to_weight = np.zeros_like(grouped(weight, call.groups, 0))
        formula = "ngf{0},ngc{0}->gfc".format("xyz"[: self.rank])
        for tap, shift in self.taps(call, call.windows.counts):
            to_weight[tap] = np.einsum(formula, grouped(responses, call.groups, 1), canvas[shift])
        found = {
            "input": call.as_given(self.slide(call, up, weight, not self.transposed)),
            "weight": to_weight.reshape(weight.shape),
        }
        counted = up[:1] if self.fault == "bias-gradient-of-one-image" else up
        return found if bias is None else found | {"bias": counted.sum((0, *range(2, up.ndim)))}

    def parts(self) -> dict[str, Any]:
        return {"fn": self.conv_transpose if self.transposed else self.conv, "vjp": self.backward}


def inward(call: Convolution, x: Array) -> Array:
    x = x if call.batched else x[None]
    return np.moveaxis(x, -1, 1) if call.channels_last else x


def grouped(x: Array, groups: int, axis: int) -> Array:
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def ungrouped(x: Array) -> Array:
    return x.reshape(len(x), x.shape[1] * x.shape[2], *x.shape[3:])


def bilinear_layer(aligned: bool) -> Callable[..., Array]:
    def layer(
        input: Array, size: Any = None, scale_factor: Any = None, *, data_format: str = "NCHW"
    ) -> Array:
        read_image(input)
        options = size, scale_factor, "bilinear", aligned
        return Interpolate(Arithmetic()).forward(input, *options, data_format=data_format)

    return layer


RECIPES = {
    "conv1d": (Shifted(1), "bias-gradient-of-one-image", "gradient"),
    "conv3d": (Shifted(3), "depth-not-dilated", "mode"),
    "conv_transpose1d": (Shifted(1, True), "output-padding-first", "mode"),
    "conv_transpose2d": (Shifted(2, True), "overlaps-overwritten", "size"),
    "conv_transpose3d": (Shifted(3, True), "kernel-flipped", "mode"),
}
TAP_BY_TAP = {
    op: Kernel(
        f"{op}/own-shifts",
        op,
        dtypes=("float64", "float32", "float16"),
        accumulate="own",
        **recipe.parts(),
    )
    for op, (recipe, _, _) in RECIPES.items()
}
LAYER = Kernel("upsampling_bilinear2d/own", "upsampling_bilinear2d", bilinear_layer(True))

CORRECT = [*TAP_BY_TAP.values(), LAYER]
FAULTY = [
    *(
        TAP_BY_TAP[op].with_fault(fault, kind, **replace(recipe, fault=fault).parts())
        for op, (recipe, fault, kind) in RECIPES.items()
    ),
    LAYER.with_fault("corners-not-aligned", "mode", fn=bilinear_layer(False)),
]
