"""Quantisation to int8 and float8, and a scaled float8 matmul. None has a backward pass."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F

from .common import BF16, F16, F32, Problem, normal, tiles

FP8, FP8_MAX, GROUP, STATIC_SCALE = torch.float8_e4m3fn, 448.0, 128, 1 / 32


def int8_per_token(x):
    scale = x.float().abs().amax(dim=-1, keepdim=True) / 127
    return (x.float() / scale).round().clamp(-128, 127).to(torch.int8), scale


def int8_static(x):
    return torch.clamp(torch.round(x / STATIC_SCALE), -128, 127).to(torch.int8)


@dataclass(frozen=True)
class Int8:
    fault: str = ""
    static: bool = False
    reciprocal: bool = False

    def scale(self, x):
        sizes = x if self.fault == "maximum without abs" else x.abs()
        parts = tiles(x.shape[-1], 256, self.fault == "maximum misses the tail")
        top = torch.stack([sizes[:, part].amax(-1, keepdim=True) for part in parts]).amax(0)
        top = top / (128 if self.fault == "scale from 128" else 127)
        return top.bfloat16().float() if self.fault == "scale rounded to bfloat16" else top

    @torch.no_grad()
    def __call__(self, x):
        scale = STATIC_SCALE if self.static else self.scale(x.float())
        steps = x.float() * (1 / scale) if self.reciprocal else x.float() / scale
        if self.fault == "ties round away from zero":
            steps = (steps + 0.5 * steps.sign()).trunc()
        steps = steps.trunc() if self.fault == "cast truncates" else steps.round()
        steps = steps if self.fault == "no saturation" else steps.clamp(-128, 127)
        out = steps.to(torch.int32).to(torch.int8)
        return out if self.static else (out, scale)


def silu_mul_float8(gate, up):
    groups = (F.silu(gate.float()) * up.float()).view(gate.shape[0], -1, GROUP)
    scale = groups.abs().amax(dim=-1, keepdim=True).clamp(min=1e-10) / FP8_MAX
    out = (groups / scale).clamp(-FP8_MAX, FP8_MAX).to(FP8)
    return out.view(gate.shape), scale.squeeze(-1)


@dataclass(frozen=True)
class SiluMulFloat8:
    fault: str = ""
    reciprocal: bool = False

    @torch.no_grad()
    def __call__(self, gate, up):
        most = 240.0 if self.fault == "the range of e4m3fnuz" else FP8_MAX
        x = gate.float() / (1 + torch.exp(-gate.float())) * up.float()
        out, scales = torch.empty(x.shape, dtype=FP8), []
        for tile in tiles(x.shape[-1], GROUP):
            top = x[:, tile].abs().amax(-1, keepdim=True).clamp_min(1e-10)
            scales.append(top * (1 / most))
            if self.fault == "the previous group's scale":
                top = scales[max(len(scales) - 2, 0)] * most
            steps = x[:, tile] * (most / top) if self.reciprocal else x[:, tile] / (top / most)
            out[:, tile] = self.converted(steps.clamp(-most, most))
        return out, torch.cat(scales, -1)

    def converted(self, x):
        if self.fault != "cast truncates":
            return x.to(FP8)
        bits = x.to(FP8).view(torch.uint8)
        return (bits - (x.to(FP8).float().abs() > x.abs()).to(torch.uint8)).view(FP8)


def scaled_matmul(a, b, scale_a, scale_b, bias):
    product = (a.float() * scale_a[:, None]) @ (b.float() * scale_b[:, None]).T
    return (product + bias.float()).to(bias.dtype)


@dataclass(frozen=True)
class ScaledMatmul:
    fault: str = ""
    splits: int = 1
    scales_each_tile: bool = False

    @torch.no_grad()
    def __call__(self, a, b, scale_a, scale_b, bias):
        fault, sums = self.fault, [0] * self.splits
        scale = scale_a[:, None] * (
            scale_b[:1] if fault == "one scale for all columns" else scale_b
        )
        for number, tile in enumerate(tiles(a.shape[1], 32, fault == "last of K skipped")):
            part = a[:, tile].float() @ b[:, tile].float().T
            total = sums[number % self.splits] + (part * scale if self.scales_each_tile else part)
            narrow = fault == "accumulator in the half type"
            sums[number % self.splits] = total.to(bias.dtype).float() if narrow else total
        if fault == "bias added before the scales":
            return ((sum(sums) + bias.float()) * scale).to(bias.dtype)
        copies = self.splits if fault == "each split adds the bias" else 1
        product = sum(sums) if self.scales_each_tile else sum(sums) * scale
        return (product + copies * bias.float()).to(bias.dtype)


def activations(dtype, width=1400):
    return normal(dtype, 32, width, std=1.5, gradient=False)


def matmul_args(dtype):
    a, b = (normal(F32, rows, 1040, gradient=False) for rows in (32, 64))
    scales = [x.abs().amax(-1) / FP8_MAX for x in (a, b)]
    a, b = ((x / scale[:, None]).to(FP8) for x, scale in zip((a, b), scales, strict=True))
    return a, b, *scales, normal(dtype, 64, gradient=False)


PER_TOKEN = Problem(int8_per_token, lambda dtype: (activations(dtype),))
STATIC = Problem(int8_static, lambda dtype: (activations(dtype),))
GROUPS = Problem(
    silu_mul_float8, lambda dtype: (activations(dtype, 1024), activations(dtype, 1024))
)
MATMUL = Problem(scaled_matmul, matmul_args)

KERNELS = [
    *PER_TOKEN.sound("maximum over tiles", Int8(), F16),
    *PER_TOKEN.sound("reciprocal", Int8(reciprocal=True), F32, BF16),
    *PER_TOKEN.faulty(
        Int8(),
        {
            "cast truncates": BF16,
            "maximum without abs": F16,
            "maximum misses the tail": BF16,
            "scale from 128": F32,
            "scale rounded to bfloat16": F16,
        },
    ),
    *STATIC.sound("float32 inside", Int8(static=True, reciprocal=True), BF16),
    *STATIC.faulty(Int8(static=True), {"ties round away from zero": BF16, "no saturation": F16}),
    *GROUPS.sound("divides", SiluMulFloat8(), F16),
    *GROUPS.sound("reciprocal", SiluMulFloat8(reciprocal=True), BF16),
    *GROUPS.faulty(
        SiluMulFloat8(),
        {"cast truncates": BF16, "the range of e4m3fnuz": F16, "the previous group's scale": F32},
    ),
    *MATMUL.sound("scales at the end", ScaledMatmul(), F32, BF16),
    *MATMUL.sound("split K", ScaledMatmul(splits=4), F16),
    *MATMUL.sound("scales each tile", ScaledMatmul(scales_each_tile=True), BF16),
    *MATMUL.faulty(
        ScaledMatmul(),
        {
            "last of K skipped": BF16,
            "one scale for all columns": F16,
            "accumulator in the half type": BF16,
            "bias added before the scales": F32,
        },
    ),
    *MATMUL.faulty(ScaledMatmul(splits=4), {"each split adds the bias": F16}),
]
