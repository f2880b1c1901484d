"""Rotary position embeddings, from tables or from positions."""

import math
from dataclasses import dataclass

import torch

from .common import BF16, F16, F32, Handwritten, Problem, normal, tiles

THETA, LENGTH, WIDTH = 10000.0, 70, 64


def rotate_half(x):
    first, second = x.chunk(2, dim=-1)
    return torch.cat((-second, first), dim=-1)


def rope(q, k, cos, sin):
    cos, sin = torch.cat((cos, cos), dim=-1), torch.cat((sin, sin), dim=-1)
    return q * cos + rotate_half(q) * sin, k * cos + rotate_half(k) * sin


def rope_complex(q, k, cos, sin):
    turn = torch.complex(cos.float(), sin.float())
    turned = (torch.complex(*x.float().chunk(2, dim=-1)) * turn for x in (q, k))
    return tuple(torch.cat((z.real, z.imag), dim=-1).to(q.dtype) for z in turned)


@dataclass(frozen=True)
class Rope(Handwritten):
    in_place: bool = False

    def rotated(self, x, cos, sin):
        out, half = x.clone(), x.shape[-1] // 2
        low, high = slice(None, half), slice(half, None)
        if self.fault == "interleaved pairs":
            low, high = slice(0, None, 2), slice(1, None, 2)
        for rows in tiles(x.shape[-2], 16, self.fault == "last positions not rotated"):
            a, b = x[..., rows, low].float(), x[..., rows, high].float()
            c, s = cos[rows].float(), sin[rows].float()
            out[..., rows, low] = first = a * c - b * s
            a = first if self.fault == "reads the half that it overwrote" else a
            out[..., rows, high] = b * c + a * s
        return x.data.copy_(out) if self.in_place else out

    def forward(self, q, k, cos, sin):
        if self.fault == "tables in bfloat16":
            cos, sin = cos.bfloat16(), sin.bfloat16()
        return (self.rotated(q, cos, sin), self.rotated(k, cos, sin)), (cos, sin)

    def backward(self, saved, dq, dk):
        cos, sin = saved
        back = sin if self.fault == "dk turns the wrong way" else -sin
        return self.rotated(dq.contiguous(), cos, -sin), self.rotated(dk.contiguous(), cos, back)


def rope_at_positions(q, k, positions):
    frequencies = 1.0 / THETA ** (torch.arange(0, q.shape[-1], 2).float() / q.shape[-1])
    angles = positions[:, None].float() * frequencies[None, :]
    return rope(q, k, angles.cos().to(q.dtype), angles.sin().to(q.dtype))


@dataclass(frozen=True)
class RopeAtPositions(Rope):
    exp2: bool = False

    def forward(self, q, k, positions):
        width = q.shape[-1] - 2 * (self.fault == "exponents run up to 1")
        steps = torch.arange(0, q.shape[-1], 2).float() / width
        frequencies = torch.exp2(-steps * math.log2(THETA)) if self.exp2 else THETA**-steps
        positions = positions + (self.fault == "positions off by one")
        dtype = q.dtype if self.fault == "angles in the half type" else F32
        angles = (positions[:, None].to(dtype) * frequencies.to(dtype)).float()
        return super().forward(q, k, angles.cos(), angles.sin())


def position_args(dtype):
    q, k = normal(dtype, 2, 4, LENGTH, WIDTH), normal(dtype, 2, 2, LENGTH, WIDTH)
    return q, k, torch.arange(300, 300 + LENGTH)


def table_args(dtype):
    q, k, positions = position_args(dtype)
    angles = positions[:, None] * THETA ** (-torch.arange(0, WIDTH, 2).double() / WIDTH)
    return q, k, angles.cos().to(dtype), angles.sin().to(dtype)


TABLES, POSITIONS = Problem(rope, table_args), Problem(rope_at_positions, position_args)

KERNELS = [
    *TABLES.sound("float32 inside", Rope(), BF16),
    *TABLES.sound("complex numbers", rope_complex, F32),
    *TABLES.sound("in place", Rope(in_place=True), F16, mutates=["q", "k", "upstream"]),
    *POSITIONS.sound("tables stay float32", RopeAtPositions(), F32, F16),
    *POSITIONS.sound("frequencies by exp2", RopeAtPositions(exp2=True), BF16),
    *TABLES.faulty(
        Rope(),
        {
            "interleaved pairs": BF16,
            "last positions not rotated": F16,
            "reads the half that it overwrote": BF16,
            "tables in bfloat16": F32,
            "dk turns the wrong way": F32,
        },
    ),
    *POSITIONS.faulty(
        RopeAtPositions(),
        {
            "positions off by one": BF16,
            "angles in the half type": F16,
            "exponents run up to 1": F32,
        },
    ),
]
