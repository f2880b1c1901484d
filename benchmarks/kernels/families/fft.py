"""Real Fourier transforms by three algorithms, each in the data's own precision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.fft

from opdiff import reference

from ..kernel import Array, Gradients, Kernel

Roots = Callable[[Array, int, Any], Array]


def exact_roots(powers: Array, n: int, dtype: Any) -> Array:
    """Return exp(−2πi·powers/n), rounded once."""
    return np.exp(-2j * np.pi * (powers % n) / n).astype(dtype)


def direct(z: Array, roots: Roots) -> Array:
    n = z.shape[-1]
    return z @ roots(np.outer(np.arange(n), np.arange(n)), n, z.dtype)


def radix_2(z: Array, roots: Roots) -> Array:
    """Each pass joins pairs of transforms, which are the columns, into ones twice as long."""
    spectra = z[..., None, :]
    while spectra.shape[-1] > 1:
        (even, odd), length = np.split(spectra, 2, -1), spectra.shape[-2]
        odd = odd * roots(np.arange(length), 2 * length, z.dtype)[:, None]
        spectra = np.concatenate([even + odd, even - odd], -2)
    return spectra[..., 0]


def bluestein(z: Array, roots: Roots) -> Array:
    if (n := z.shape[-1]).bit_count() == 1:
        return radix_2(z, roots)
    m, chirp = 1 << (2 * n - 2).bit_length(), roots(np.arange(n) ** 2, 2 * n, z.dtype)
    taps = np.concatenate([chirp, np.zeros(m - 2 * n + 1, z.dtype), chirp[:0:-1]]).conj()
    product = radix_2(first_points(z * chirp, m), roots) * radix_2(taps, roots)
    return radix_2(product.conj(), roots).conj()[..., :n] / m * chirp


def first_points(x: Array, n: int) -> Array:
    out = np.zeros((*x.shape[:-1], n), x.dtype)
    out[..., : x.shape[-1]] = x[..., :n]
    return out


def scale_of(norm: str | None, n: int, length: int) -> float:
    return {"forward": 1 / n, "ortho": n**-0.5}.get(norm or "", 1)


@dataclass(frozen=True)
class Fft:
    algorithm: Callable[[Array, Roots], Array] = bluestein
    roots: Roots = exact_roots
    resize: Callable[[Array, int], Array] = first_points
    scale: Callable[[str | None, int, int], float] = scale_of

    def rfft(
        self, input: Array, n: int | None = None, dim: int = -1, norm: str | None = None
    ) -> Array:
        reference.fft_rfft(input, n, dim, norm)
        x = np.moveaxis(input, dim, -1).astype("D" if input.dtype == "float64" else "F")
        n = n or x.shape[-1]
        spectrum = self.algorithm(self.resize(x, n), self.roots)[..., : n // 2 + 1]
        return np.moveaxis(spectrum * self.scale(norm, n, x.shape[-1]), -1, dim)

    def vjp(
        self,
        upstream: Array,
        input: Array,
        n: int | None = None,
        dim: int = -1,
        norm: str | None = None,
    ) -> Gradients:
        length = input.shape[dim]
        n = n or length
        spectrum = first_points(np.moveaxis(upstream, dim, -1).conj(), n)
        signal = self.algorithm(spectrum, self.roots).real * self.scale(norm, n, length)
        return {"input": np.moveaxis(first_points(signal, length), -1, dim)}


def scipy_rfft(input: Array, n: int | None = None, dim: int = -1, norm: str | None = None) -> Array:
    reference.fft_rfft(input, n, dim, norm)
    return scipy.fft.rfft(input if input.dtype.kind == "f" else input.astype("f"), n, dim, norm)


def is_short(args: dict[str, Any]) -> bool:
    return max((args.get("n") or 0, *args["input"].shape)) <= 600


def unreduced_roots(powers: Array, n: int, dtype: Any) -> Array:
    """The angle is rounded before whole turns are taken off it."""
    return np.exp((-2j * np.pi * powers / n).astype(dtype))


def masked(x: Array, n: int) -> Array:
    """Points past n are multiplied by zero and added, so a NaN among them gets in."""
    return first_points(x, n) + (0 * x[..., n:]).sum(-1, keepdims=True)


def without_nyquist(z: Array, roots: Roots) -> Array:
    n = z.shape[-1]
    return np.where(2 * np.arange(n) == n, 0, bluestein(z, roots))


def zero_as_default(
    input: Array, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Array:
    return RIGHT.rfft(input, n or None, dim, norm)


def unconjugated(upstream: Array, input: Array, **options: Any) -> Gradients:
    return RIGHT.vjp(upstream.conj(), input, **options)


def by_inverse(upstream: Array, input: Array, **options: Any) -> Gradients:
    """irfft counts each inner frequency twice, once for its conjugate."""
    dim = options.get("dim", -1)
    twice = np.moveaxis(upstream, dim, -1).copy()
    twice[..., 1 : ((options.get("n") or input.shape[dim]) + 1) // 2] *= 2
    return RIGHT.vjp(np.moveaxis(twice, -1, dim), input, **options)


RIGHT, DIRECT = Fft(), Fft(direct)
FAST = Kernel("fft_rfft/radix-2-and-bluestein", "fft_rfft", RIGHT.rfft, vjp=RIGHT.vjp)
SLOW = Kernel("fft_rfft/direct", "fft_rfft", DIRECT.rfft, vjp=DIRECT.vjp, where=is_short)


def changed(**parts: Any) -> Callable[..., Array]:
    return replace(RIGHT, **parts).rfft


CORRECT = [
    FAST,
    SLOW,
    Kernel("fft_rfft/scipy", "fft_rfft", scipy_rfft),
]
FAULTY = [
    FAST.with_fault("wrong-sign", "mode", fn=changed(roots=lambda *a: exact_roots(*a).conj())),
    FAST.with_fault("no-nyquist", "size", fn=changed(algorithm=without_nyquist)),
    FAST.with_fault(
        "keeps-last-points", "mode", fn=changed(resize=lambda x, n: first_points(x[..., -n:], n))
    ),
    FAST.with_fault(
        "scaled-by-input-length",
        "mode",
        fn=changed(scale=lambda norm, n, length: scale_of(norm, length or n, length)),
    ),
    FAST.with_fault(
        "roots-in-float32",
        "precision",
        fn=changed(roots=lambda powers, n, dtype: exact_roots(powers, n, "F").astype(dtype)),
    ),
    SLOW.with_fault("angles-not-reduced", "precision", fn=Fft(direct, unreduced_roots).rfft),
    FAST.with_fault("cuts-by-a-mask", "special", fn=changed(resize=masked)),
    FAST.with_fault("n-of-0-as-default", "invalid", fn=zero_as_default),
    FAST.with_fault("gradient-not-conjugated", "gradient", vjp=unconjugated),
    FAST.with_fault("gradient-by-irfft", "gradient", vjp=by_inverse),
]
