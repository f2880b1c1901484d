"""LSTM cells: one that rounds every step to the data's type, and one fused in float32."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Gradients, Kernel


def wide(x: Array) -> Array:
    return x if x.dtype == "float64" else x.astype(np.float32)


def matmul(a: Array, b: Array) -> Array:
    return (wide(a) @ wide(b)).astype(a.dtype)


def sigmoid(x: Array) -> Array:
    return (1 / (1 + np.exp(-wide(x)))).astype(x.dtype)


def tanh_by_exponentials(x: Array) -> Array:
    """Right to a few roundings, until the exponential overflows."""
    grown = np.expm1(2 * wide(x))
    return (grown / (grown + 2)).astype(x.dtype)


@dataclass(frozen=True)
class Lstm:
    load: Callable[[Array], Array] = np.asarray
    order: str = "ifgo"
    tanh: Callable[[Array], Array] = np.tanh
    biases: Callable[[list[Any]], list[Array]] = lambda both: [b for b in both if b is not None]
    clip: float = np.inf
    in_place: bool = False

    def step(
        self, x: Array, hx: Sequence[Array], w_ih: Array, w_hh: Array, *biases: Array | None
    ) -> list[Array]:
        """Return the four gates and the new cell state."""
        x, h, c, w_ih, w_hh = map(self.load, (x, *hx, w_ih, w_hh))
        sums = matmul(h, w_hh.T)
        for term in (*map(self.load, self.biases(list(biases))), matmul(x, w_ih.T)):
            sums = sums + term
        gate = dict(zip(self.order, np.split(sums, 4, 1), strict=True))
        i, f, g, o = (self.tanh(gate[n]) if n == "g" else sigmoid(gate[n]) for n in "ifgo")
        return [i, f, g, o, (i * g + f * c).clip(-self.clip, self.clip).astype(c.dtype)]

    def cell(
        self,
        input: Array,
        hx: Sequence[Array],
        w_ih: Array,
        w_hh: Array,
        b_ih: Array | None = None,
        b_hh: Array | None = None,
    ) -> tuple[Array, Array]:
        reference.lstm_cell(input, hx, w_ih, w_hh, b_ih, b_hh)
        *_, o, c = self.step(input, hx, w_ih, w_hh, b_ih, b_hh)
        if self.in_place:
            hx[1][...] = c
        return (o * self.tanh(c)).astype(input.dtype), c.astype(input.dtype)

    def vjp(
        self,
        upstream: Sequence[Array],
        input: Array,
        hx: Sequence[Array],
        w_ih: Array,
        w_hh: Array,
        b_ih: Array | None = None,
        b_hh: Array | None = None,
    ) -> Gradients:
        i, f, g, o, c = self.step(input, hx, w_ih, w_hh, b_ih, b_hh)
        of_h, of_c, x, h, old_c = map(self.load, (*upstream, input, *hx))
        t, one = np.tanh(c), np.ones_like(c)
        of_c = of_h * (o * (one - t * t)) + of_c
        slopes = g * i * (one - i), old_c * f * (one - f), i * (one - g * g)
        of_sums = np.hstack([*(of_c * slope for slope in slopes), of_h * t * o * (one - o)])
        gradients = {
            "input": matmul(of_sums, w_ih),
            "hx_0": matmul(of_sums, w_hh),
            "hx_1": of_c * f,
            "w_ih": matmul(of_sums.T, x),
            "w_hh": matmul(of_sums.T, h),
        }
        given = (name for name, b in (("b_ih", b_ih), ("b_hh", b_hh)) if b is not None)
        gradients |= dict.fromkeys(given, wide(of_sums).sum(0))
        return {name: gradient.astype(input.dtype) for name, gradient in gradients.items()}


def from_one_output(which: int) -> Callable[..., Gradients]:
    def vjp(upstream: Sequence[Array], *args: Any, **options: Any) -> Gradients:
        kept = [x if i == which else np.zeros_like(x) for i, x in enumerate(upstream)]
        return RIGHT.vjp(kept, *args, **options)

    return vjp


def in_float16(x: Array) -> Array:
    """Drop the digits that float16 lacks, but keep the range."""
    fraction, exponent = np.frexp(wide(x))
    return np.ldexp(wide(fraction.astype(np.float16)), exponent).astype(x.dtype)


RIGHT, FUSED = Lstm(), Lstm(wide)
STEPS = Kernel("lstm_cell/step-by-step", "lstm_cell", RIGHT.cell, vjp=RIGHT.vjp)

CORRECT = [
    STEPS,
    Kernel(
        "lstm_cell/fused",
        "lstm_cell",
        FUSED.cell,
        vjp=FUSED.vjp,
        accumulate="float32",
        dtypes=("float32", "float16", "bfloat16"),
    ),
]
FAULTY = [
    STEPS.with_fault("gates-in-onnx-order", "mode", fn=Lstm(order="iofg").cell),
    STEPS.with_fault(
        "biases-only-together",
        "mode",
        fn=Lstm(biases=lambda both: [] if any(b is None for b in both) else both).cell,
    ),
    STEPS.with_fault("state-clipped-at-50", "mode", fn=Lstm(clip=50).cell),
    STEPS.with_fault("tanh-overflows", "special", fn=Lstm(tanh=tanh_by_exponentials).cell),
    STEPS.with_fault("operands-in-float16", "precision", fn=Lstm(in_float16).cell),
    STEPS.with_fault("overwrites-its-state", "contract", fn=Lstm(in_place=True).cell),
    STEPS.with_fault("gradient-of-h-alone", "gradient", vjp=from_one_output(0)),
    STEPS.with_fault("gradient-of-c-alone", "gradient", vjp=from_one_output(1)),
]
