"""SwiGLU, GeGLU, and bias + GELU."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from .common import (
    BF16,
    F16,
    F32,
    LOG2_E,
    Handwritten,
    Problem,
    normal,
    running_sum,
    stored,
    tiled_sum,
)


def swiglu(gate, up):
    return F.silu(gate) * up


def swiglu_in_float32(gate, up):
    return (F.silu(gate.float()) * up.float()).to(gate.dtype)


def swiglu_eager(gate, up):
    return gate * torch.sigmoid(gate) * up


@dataclass(frozen=True)
class Gated(Handwritten):
    """`activation` returns the value and the slope of the gate's function."""

    rounds_activation: bool = False
    reuses_inputs: bool = False

    def forward(self, gate, up):
        a, b = (up, gate) if self.fault == "gate and up swapped" else (gate, up)
        value, _ = self.activation(a.float(), gate.dtype)
        value = value.to(gate.dtype).float() if self.rounds_activation else value
        return stored(value * b.float(), gate.dtype, self.fault), (gate, up)

    def backward(self, saved, d_out):
        gate, up = saved
        value, slope = self.activation(gate.float(), gate.dtype)
        d_up = (d_out.float() * value).to(up.dtype)
        up_now = d_up if self.fault == "d_gate reads the overwritten up" else up
        d_gate = (d_out.float() * slope * up_now.float()).to(gate.dtype)
        if self.reuses_inputs:
            return gate.data.copy_(d_gate), up.data.copy_(d_up)
        return d_gate, d_up


@dataclass(frozen=True)
class SwiGlu(Gated):
    exp2: bool = False

    def activation(self, x, dtype):
        if self.fault == "exp(x) / (1 + exp(x)) in the half type":
            grown = x.to(dtype).exp()
            sigmoid = (grown / (1 + grown)).float()
        elif self.fault == "sigmoid in float16":
            sigmoid = torch.sigmoid(x.half()).float()
        else:
            sigmoid = (1 + torch.exp2(-LOG2_E * x)).reciprocal() if self.exp2 else torch.sigmoid(x)
        rest = 0 if self.fault == "slope lacks a term" else x * (1 - sigmoid)
        return x * sigmoid, sigmoid * (1 + rest)


def geglu(gate, up):
    return F.gelu(gate, approximate="tanh") * up


def geglu_by_hand(gate, up):
    inner = math.sqrt(2 / math.pi) * (gate + 0.044715 * torch.pow(gate, 3))
    return 0.5 * gate * (1 + torch.tanh(inner)) * up


def exact_gelu(x, erfc=False):
    below = 0.5 * (torch.erfc(-x * math.sqrt(0.5)) if erfc else 1 + torch.erf(x * math.sqrt(0.5)))
    return x * below, below + x * torch.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def tanh_gelu(x, fault="", by_sigmoid=False):
    root = 0.7978 if fault == "constant cut to four digits" else math.sqrt(2 / math.pi)
    cubic = 0.04715 if fault == "a digit of 0.044715 lost" else 0.044715
    inner = root * x * (1 + cubic * x * x)
    half = torch.sigmoid(2 * inner) if by_sigmoid else 0.5 * (1 + torch.tanh(inner))
    power = 1 if fault == "slope of the cube lacks its 3" else 3
    return x * half, half + 2 * x * half * (1 - half) * root * (1 + power * cubic * x * x)


@dataclass(frozen=True)
class GeGlu(Gated):
    by_sigmoid: bool = False

    def activation(self, x, dtype):
        exact = self.fault == "erf for tanh"
        return exact_gelu(x) if exact else tanh_gelu(x, self.fault, self.by_sigmoid)


def bias_gelu(x, bias):
    return F.gelu(x + bias)


@dataclass(frozen=True)
class BiasGelu(Handwritten):
    erfc: bool = False
    saves_sum: bool = False

    def forward(self, x, bias):
        total = x.float() + bias.float()
        value, _ = (
            tanh_gelu(total) if self.fault == "tanh for erf" else exact_gelu(total, self.erfc)
        )
        if self.fault == "x * sigmoid(1.702 x)":
            value = total * torch.sigmoid(1.702 * total)
        saved = (total.to(x.dtype), torch.zeros_like(bias)) if self.saves_sum else (x, bias)
        return stored(value, x.dtype, self.fault), saved

    def backward(self, saved, d_out):
        x, bias = saved
        total = x.float() + (0 if self.fault == "slope without the bias" else bias.float())
        dx = d_out.float() * exact_gelu(total, self.erfc)[1]
        if self.fault == "db summed in the half type":
            db = running_sum(dx, 0, x.dtype)
        else:
            db = tiled_sum(d_out.float() if self.fault == "db from the upstream" else dx, 0, 32)
        return dx.to(x.dtype), db[0].to(x.dtype)


def gated_args(dtype):
    return normal(dtype, 32, 1376), normal(dtype, 32, 1376)


SWIGLU, WIDE = Problem(swiglu, gated_args), Problem(swiglu_in_float32, gated_args)
GEGLU, BY_HAND = Problem(geglu, gated_args), Problem(geglu_by_hand, gated_args)
BIAS = Problem(bias_gelu, lambda dtype: (normal(dtype, 200, 400), normal(dtype, 400, std=0.1)))

KERNELS = [
    *SWIGLU.sound("float32 inside", SwiGlu(), BF16),
    *SWIGLU.sound("exp2 and a reciprocal", SwiGlu(exp2=True), F32, fast_math=True),
    *SWIGLU.sound("eager in the half type", swiglu_eager, F16),
    *SWIGLU.sound(
        "gradients overwrite the inputs",
        SwiGlu(rounds_activation=True, reuses_inputs=True),
        BF16,
        mutates=["gate", "up"],
    ),
    *WIDE.sound("slope by hand", SwiGlu(), F32, F16),
    *SWIGLU.faulty(
        SwiGlu(),
        {
            "gate and up swapped": BF16,
            "tail not stored": F16,
            "slope lacks a term": BF16,
            "d_gate reads the overwritten up": F32,
            "exp(x) / (1 + exp(x)) in the half type": F16,
        },
    ),
    *WIDE.faulty(SwiGlu(), {"store truncates": BF16, "sigmoid in float16": F32}),
    *GEGLU.sound("float32 inside", GeGlu(), F32, BF16),
    *GEGLU.sound("tanh as a sigmoid", GeGlu(by_sigmoid=True), F32),
    *GEGLU.sound("eager in the half type", geglu_by_hand, BF16),
    *BY_HAND.sound("rounds the activation", GeGlu(rounds_activation=True), F16),
    *GEGLU.faulty(GeGlu(), {"erf for tanh": F32, "slope of the cube lacks its 3": BF16}),
    *BY_HAND.faulty(GeGlu(), {"constant cut to four digits": F32, "a digit of 0.044715 lost": F16}),
    *BIAS.sound("float32 inside", BiasGelu(), F16),
    *BIAS.sound("erfc", BiasGelu(erfc=True), F32),
    *BIAS.sound("saves the rounded sum", BiasGelu(saves_sum=True), BF16),
    *BIAS.faulty(
        BiasGelu(),
        {
            "tanh for erf": F32,
            "x * sigmoid(1.702 x)": BF16,
            "slope without the bias": F16,
            "db from the upstream": F32,
            "db summed in the half type": F16,
        },
    ),
]
