"""Add + RMSNorm, and LayerNorm."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from .common import (
    BF16,
    F16,
    F32,
    Handwritten,
    Problem,
    normal,
    running_sum,
    stored,
    tiled_sum,
    tiles,
)

BLOCK, ROWS_PER_PROGRAM = 128, 16


def add_rms_norm(x, residual, weight):
    total = x + residual
    hidden = total.float()
    hidden = hidden * torch.rsqrt(hidden.pow(2).mean(-1, keepdim=True) + 1e-6)
    return weight * hidden.to(x.dtype), total


def add_rms_norm_functional(x, residual, weight):
    total = x + residual
    return F.rms_norm(total, weight.shape, weight, 1e-6), total


def add_rms_norm_eager(x, residual, weight):
    total = x + residual
    return total / torch.sqrt((total * total).mean(-1, keepdim=True) + 1e-6) * weight, total


@dataclass(frozen=True)
class AddRmsNorm(Handwritten):
    rounds_total: bool = False
    rounds_before_weight: bool = False
    divides: bool = False
    in_place: bool = False

    def forward(self, x, residual, weight):
        fault, width = self.fault, x.shape[-1]
        total = x.float() + residual.float()
        new_residual = total.to(x.dtype)
        total = new_residual.float() if self.rounds_total else total
        squares = total * total
        if fault == "squares in the half type":
            squares = (new_residual * new_residual).float()
        elif fault == "norm taken before the add":
            squares = x.float() ** 2
        if fault == "sum of squares in the half type":
            sums = running_sum(squares, -1, x.dtype, 4)
        else:
            sums = tiled_sum(squares, -1, BLOCK, fault == "sum misses the tail")
        mean = sums / (
            -(-width // BLOCK) * BLOCK if fault == "mean over the padded width" else width
        )
        eps = 1e-5 if fault == "eps 1e-5 for 1e-6" else 1e-6
        root = mean.sqrt() + eps if fault == "eps outside the root" else (mean + eps).sqrt()
        unit = total / root if self.divides else total * (1 / root)
        unit = unit.to(x.dtype).float() if self.rounds_before_weight else unit
        out = stored(unit * weight.float(), x.dtype, fault)
        if self.in_place:
            new_residual = residual.data.copy_(new_residual)
        return (out, new_residual), (new_residual, weight, 1 / root)

    def backward(self, saved, d_out, d_total):
        (total, weight, inverse), fault = saved, self.fault
        unit, scaled = total.float() * inverse, d_out.float() * weight.float()
        dot = tiled_sum(scaled * unit, -1, BLOCK) / total.shape[-1]
        dx = inverse * (scaled - (0 if fault == "dx takes the norm as constant" else unit * dot))
        if fault != "dx lacks the residual's gradient":
            dx = dx + d_total.float()
        terms = d_out.float() * unit
        if fault == "dw summed in the half type":
            dw = running_sum(terms, 0, total.dtype)
        else:
            dw = tiled_sum(terms, 0, ROWS_PER_PROGRAM, fault == "dw misses the last rows")
        return dx.to(total.dtype), dx.to(total.dtype), dw[0].to(weight.dtype)


def layer_norm(x, weight, bias):
    return F.layer_norm(x, weight.shape, weight, bias, 1e-5)


def layer_norm_by_hand(x, weight, bias):
    mean = x.mean(-1, keepdim=True)
    variance = (x - mean).pow(2).mean(-1, keepdim=True)
    return (x - mean) / torch.sqrt(variance + 1e-5) * weight + bias


@dataclass(frozen=True)
class LayerNorm(Handwritten):
    welford: bool = False
    saves_normalized: bool = False

    def moments(self, x, dtype):
        fault, width = self.fault, x.shape[-1]
        if self.welford:
            count, mean, squares = 0, 0, 0
            for part in (x[:, tile] for tile in tiles(width, BLOCK)):
                n, own = part.shape[-1], part.mean(-1, keepdim=True)
                step = own - mean
                squares = squares + (part - own).square().sum(-1, keepdim=True)
                squares = squares + step * step * (count * n / (count + n))
                mean, count = mean + step * (n / (count + n)), count + n
            return mean, squares / width
        mean = tiled_sum(x, -1, BLOCK, fault == "mean misses the tail") / width
        if fault == "one-pass variance":
            return mean, tiled_sum(x * x, -1, BLOCK) / width - mean * mean
        if fault == "one-pass variance in the half type":
            squares, half = (x * x).mean(-1, keepdim=True).to(dtype), mean.to(dtype)
            return mean, (squares - half * half).float().clamp_min(0)
        if fault == "padding counts in the variance":
            x = F.pad(x, (0, -width % BLOCK))
        count = width - (fault == "unbiased variance")
        return mean, tiled_sum((x - mean).square(), -1, BLOCK) / count

    def forward(self, x, weight, bias):
        mean, variance = self.moments(x.float(), x.dtype)
        outside = self.fault == "eps outside the root"
        inverse = 1 / (variance.sqrt() + 1e-5) if outside else torch.rsqrt(variance + 1e-5)
        unit = (x.float() - mean) * inverse
        out = stored(unit * weight.float() + bias.float(), x.dtype, self.fault)
        if self.fault == "statistics saved in bfloat16":
            mean, inverse = mean.bfloat16().float(), inverse.bfloat16().float()
        return out, (unit.to(x.dtype) if self.saves_normalized else x, weight, mean, inverse)

    def backward(self, saved, d_out):
        (x, weight, mean, inverse), fault = saved, self.fault
        unit = x.float() if self.saves_normalized else (x.float() - mean) * inverse
        scaled = d_out.float() * weight.float()
        centre = 0 if fault == "dx lacks the mean's term" else scaled.mean(-1, keepdim=True)
        dx = (scaled - centre - unit * (scaled * unit).mean(-1, keepdim=True)) * inverse
        factor = x.float() if fault == "dw from the raw input" else unit
        dw = tiled_sum(d_out.float() * factor, 0, ROWS_PER_PROGRAM)
        db = tiled_sum(d_out.float(), 0, ROWS_PER_PROGRAM, fault == "db misses the last rows")
        return dx.to(x.dtype), dw[0].to(x.dtype), db[0].to(x.dtype)


def rms_args(dtype):
    return normal(dtype, 50, 1000), normal(dtype, 50, 1000), normal(dtype, 1000, mean=1, std=0.1)


def layer_args(dtype):
    weight, bias = normal(dtype, 1200, mean=1, std=0.1), normal(dtype, 1200, std=0.1)
    return normal(dtype, 40, 1200), weight, bias


RMS, FUNCTIONAL = Problem(add_rms_norm, rms_args), Problem(add_rms_norm_functional, rms_args)
LAYER, BY_HAND = Problem(layer_norm, layer_args), Problem(layer_norm_by_hand, layer_args)
AS_WRITTEN = AddRmsNorm(rounds_total=True, rounds_before_weight=True)

KERNELS = [
    *RMS.sound("float32 inside", AddRmsNorm(), F32, BF16),
    *RMS.sound("rounds as the reference does", AS_WRITTEN, F16),
    *RMS.sound("in place", AddRmsNorm(in_place=True, divides=True), BF16, mutates=["residual"]),
    *FUNCTIONAL.sound("divides", AddRmsNorm(divides=True, rounds_total=True), F32),
    *FUNCTIONAL.sound("rounds before the weight", AS_WRITTEN, BF16),
    *FUNCTIONAL.sound("eager in the half type", add_rms_norm_eager, BF16),
    *RMS.faulty(
        AddRmsNorm(),
        {
            "eps 1e-5 for 1e-6": F32,
            "eps outside the root": F32,
            "sum misses the tail": BF16,
            "mean over the padded width": BF16,
            "sum of squares in the half type": BF16,
            "squares in the half type": F16,
            "dx lacks the residual's gradient": F16,
            "dw summed in the half type": BF16,
        },
    ),
    *FUNCTIONAL.faulty(
        AddRmsNorm(rounds_total=True),
        {
            "eps 1e-5 for 1e-6": F16,
            "norm taken before the add": F16,
            "store truncates": BF16,
            "dx takes the norm as constant": BF16,
            "dw misses the last rows": F32,
        },
    ),
    *LAYER.sound("two passes", LayerNorm(), F32, BF16),
    *LAYER.sound("Welford over tiles", LayerNorm(welford=True), F32),
    *LAYER.sound("saves the normalized input", LayerNorm(saves_normalized=True), F16),
    *LAYER.sound("eager in the half type", layer_norm_by_hand, BF16),
    *BY_HAND.sound("Welford in float32", LayerNorm(welford=True), F16),
    *BY_HAND.sound("torch's own", layer_norm, F32),
    *LAYER.faulty(
        LayerNorm(),
        {
            "one-pass variance": F32,
            "one-pass variance in the half type": F16,
            "unbiased variance": F32,
            "padding counts in the variance": F16,
            "statistics saved in bfloat16": F32,
            "db misses the last rows": BF16,
        },
    ),
    *BY_HAND.faulty(
        LayerNorm(),
        {
            "eps outside the root": F32,
            "mean misses the tail": BF16,
            "dx lacks the mean's term": F16,
            "dw from the raw input": BF16,
        },
    ),
]
