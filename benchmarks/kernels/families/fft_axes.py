"""The other Fourier transforms, one axis after another in the data's own precision, and shifts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opdiff import reference
from opdiff.adapters.native import COMPLEX, WIDE_FLOATS
from opdiff.reference.fft import FFT, HFFT, IFFT, IHFFT, IRFFT, RFFT, Kind, Transform, read

from ..kernel import Array, Gradients, Kernel
from .fft import bluestein, exact_roots, first_points


def with_conjugates(half: Array, n: int) -> Array:
    own = 2 * np.arange(half.shape[-1]) % n == 0
    half = np.where(own, half.real, half)
    return np.concatenate([half, half[..., 1 : (n + 1) // 2][..., ::-1].conj()], -1)


def along(z: Array, inverse: bool) -> Array:
    return bluestein(z.conj(), exact_roots).conj() if inverse else bluestein(z, exact_roots)


def as_complex(x: Array) -> Array:
    return x.astype("D" if x.dtype in ("float64", "complex128") else "F")


@dataclass(frozen=True)
class Transforms:
    kind: Kind
    extend: Callable[[Array, int], Array] = with_conjugates
    plan: Callable[[Transform, Array], Transform] = lambda call, x: call
    """Lets a fault change the axes, the sizes or the scale."""
    doubles: bool = True
    """Whether the gradient of a half counts the entries that stand for two."""

    def forward(self, input: Array, **options: Any) -> Array:
        call, z = self.plan(read(self.kind, input, **options)[1], input), as_complex(input)
        lengths = call.axes, call.sizes, call.lengths("input"), call.lengths("output")
        for axis, n, used, kept in zip(*lengths, strict=True):
            line = first_points(np.moveaxis(z, axis, -1), used)
            line = self.extend(line, n) if used < n else line
            z = np.moveaxis(along(line, self.kind.inverse)[..., :kept], -1, axis)
        return (z.real if self.kind.half == "input" else z) * call.scale

    def backward(self, upstream: Array, input: Array, **options: Any) -> Gradients:
        call, z = read(self.kind, input, **options)[1], as_complex(upstream)
        for axis, n, used in zip(call.axes, call.sizes, call.lengths("input"), strict=True):
            line = along(first_points(np.moveaxis(z, axis, -1), n), not self.kind.inverse)
            line = line[..., :used] * call.copies.astype("f") if used < n and self.doubles else line
            z = np.moveaxis(first_points(line[..., :used], input.shape[axis]), -1, axis)
        return {"input": (z if input.dtype.kind == "c" else z.real) * call.scale}

    def kernel(self, op: str) -> Kernel:
        """Return the kernel with the signature of `op`."""
        default = (-2, -1) if op.endswith("2") else None

        def one(input: Array, n: Any = None, dim: int = -1, norm: Any = None) -> Array:
            return self.forward(input, n=n, dim=dim, norm=norm)

        def many(input: Array, s: Any = None, dim: Any = default, norm: Any = None) -> Array:
            return self.forward(input, s=s, dim=dim, norm=norm)

        def vjp(upstream: Array, input: Array, **options: Any) -> Gradients:
            usual = {"n": None, "dim": -1} if op.endswith("t") else {"s": None, "dim": default}
            return self.backward(upstream, input, **usual | {"norm": None} | options)

        dtypes = WIDE_FLOATS if self.kind.half == "output" else (*COMPLEX, "float32")
        fn = one if op.endswith("t") else many
        return Kernel(f"{op}/by-axes", op, fn, vjp=vjp, dtypes=dtypes)


def scaled_by_the_input(call: Transform, x: Array) -> Transform:
    """The scale comes from the length before it is cut or padded."""
    if call.scale == 1:
        return call
    power = np.log(call.scale) / np.log(np.prod(call.sizes))
    return replace(call, scale=float(np.prod([x.shape[a] or 1 for a in call.axes]) ** power))


def sorted_axes(call: Transform, x: Array) -> Transform:
    return replace(call, axes=tuple(sorted(call.axes)))


def scaled_by_one_axis(call: Transform, x: Array) -> Transform:
    return replace(call, scale=call.scale ** (1 / len(call.axes)))


def without_conjugating(half: Array, n: int) -> Array:
    return np.concatenate([half, half[..., 1 : (n + 1) // 2][..., ::-1]], -1)


def as_if_even(half: Array, n: int) -> Array:
    """The last entry is taken to be its own conjugate, which it is only for an even n."""
    return with_conjugates(np.concatenate([half[..., :-1], half[..., -1:].real], -1), n)


def shift(op: str, steps: Callable[[int], int]) -> Callable[..., Array]:
    def kernel(input: Array, dim: Any = None) -> Array:
        getattr(reference, op)(input, dim)
        for axis in range(input.ndim) if dim is None else np.ravel(dim):
            input = np.concatenate(np.split(input, [steps(input.shape[axis])], axis)[::-1], axis)
        return input

    return kernel


def upper_half(n: int) -> int:
    return (n + 1) // 2


def lower_half(n: int) -> int:
    return n // 2


KINDS = {"fft": FFT, "ifft": IFFT, "rfft": RFFT, "irfft": IRFFT}
RIGHT = {
    **{f"fft_{name}{end}": Transforms(kind) for name, kind in KINDS.items() for end in ("", *"2n")},
    "fft_hfft": Transforms(HFFT),
    "fft_ihfft": Transforms(IHFFT),
}


def faulty(op: str, fault: str, sort: str = "mode", **changes: Any) -> Kernel:
    wrong = replace(RIGHT[op], **changes).kernel(op)
    return RIGHT[op].kernel(op).with_fault(fault, sort, fn=wrong.fn, vjp=wrong.vjp)


SHIFT = Kernel("fft_fftshift/split", "fft_fftshift", shift("fft_fftshift", upper_half))
UNSHIFT = Kernel("fft_ifftshift/split", "fft_ifftshift", shift("fft_ifftshift", lower_half))

CORRECT = [*(each.kernel(op) for op, each in RIGHT.items()), SHIFT, UNSHIFT]
FAULTY = [
    faulty("fft_fft", "scaled-by-input-length", plan=scaled_by_the_input),
    faulty("fft_ifft", "scaled-by-input-length", plan=scaled_by_the_input),
    faulty("fft_ihfft", "scaled-by-input-length", plan=scaled_by_the_input),
    faulty("fft_irfft", "odd-length-as-even", "size", extend=as_if_even),
    faulty("fft_irfft", "gradient-not-doubled", "gradient", doubles=False),
    faulty("fft_hfft", "mirror-not-conjugated", extend=without_conjugating),
    faulty("fft_fft2", "axes-sorted-without-s", plan=sorted_axes),
    faulty("fft_fftn", "axes-sorted-without-s", plan=sorted_axes),
    faulty("fft_ifft2", "scaled-by-one-axis", plan=scaled_by_one_axis),
    faulty("fft_ifftn", "scaled-by-one-axis", plan=scaled_by_one_axis),
    faulty("fft_rfft2", "halves-the-highest-axis", plan=sorted_axes),
    faulty("fft_rfftn", "halves-the-highest-axis", plan=sorted_axes),
    faulty("fft_irfft2", "odd-length-as-even", "size", extend=as_if_even),
    faulty("fft_irfftn", "gradient-not-doubled", "gradient", doubles=False),
    SHIFT.with_fault("is-its-inverse", "size", fn=shift("fft_fftshift", lower_half)),
    UNSHIFT.with_fault("is-its-inverse", "size", fn=shift("fft_ifftshift", upper_half)),
]
