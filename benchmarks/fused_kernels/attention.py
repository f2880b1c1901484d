"""Masked softmax, and flash attention that is causal, windowed or grouped."""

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
    tiled_sum,
    tiles,
)

SCALE, WINDOW, BLOCK = 0.125, 24, 32


def masked_softmax(scores, keep):
    return (scores * SCALE).masked_fill(~keep, float("-inf")).softmax(dim=-1)


def masked_softmax_in_float32(scores, keep):
    scaled = torch.where(keep, scores.float() * SCALE, float("-inf"))
    return F.softmax(scaled, dim=-1).to(scores.dtype)


def masked_softmax_eager(scores, keep):
    scaled = (scores * SCALE).masked_fill(~keep, float("-inf"))
    grown = (scaled - scaled.amax(-1, keepdim=True).detach()).exp()
    return grown / grown.sum(-1, keepdim=True)


@dataclass(frozen=True)
class Softmax(Handwritten):
    online: bool = False
    exp2: bool = False
    recomputes: bool = False

    def exp(self, x):
        return torch.exp2(x * LOG2_E) if self.exp2 else x.exp()

    def statistics(self, x, dtype):
        """Return each row's largest value, and its sum of exponentials below that."""
        if self.online:
            top, total = x[..., :1], 0
            for part in (x[..., tile] for tile in tiles(x.shape[-1], 64)):
                new = torch.maximum(top, part.amax(-1, keepdim=True))
                factor = 1 if self.fault == "sum not rescaled" else self.exp(top - new)
                top, total = new, total * factor + self.exp(part - new).sum(-1, keepdim=True)
            return top, total
        if self.fault == "padding loaded as zero":
            x = F.pad(x, (0, -x.shape[-1] % 64))
        top = x.amax(-1, keepdim=True)
        if self.fault.startswith("no maximum"):
            return torch.zeros_like(top), x.exp().to(dtype).float().sum(-1, keepdim=True)
        if self.fault == "sum in the half type":
            return top, running_sum(self.exp(x - top), -1, dtype)
        return top, tiled_sum(self.exp(x - top), -1, 64)

    def forward(self, scores, keep):
        if self.fault == "one padded key is seen":
            keep = keep | F.pad(keep, (1, -1))
        x = (scores.float() * SCALE).masked_fill(~keep, -math.inf)
        unmasked = self.fault == "masked after the softmax"
        top, total = self.statistics(scores.float() * SCALE if unmasked else x, scores.dtype)
        out = (self.exp(x - top) * total.reciprocal()).to(scores.dtype)
        return out, (x, top + total.log()) if self.recomputes else (out,)

    def backward(self, saved, d_out):
        p = self.exp(saved[0] - saved[1]) if self.recomputes else saved[0].float()
        dot = tiled_sum(p * d_out.float(), -1, 64, self.fault == "backward sum misses the tail")
        scale = 1 if self.fault == "gradient lacks the scale" else SCALE
        return ((p * (d_out.float() - dot) * scale).to(d_out.dtype),)


def causal_attention(q, k, v):
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    future = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
    scores = scores.masked_fill(future, float("-inf"))
    return F.softmax(scores, dim=-1, dtype=torch.float32).to(q.dtype) @ v


def windowed_attention(q, k, v):
    places = torch.arange(q.shape[-2])
    distance = places[:, None] - places[None, :]
    scores = torch.einsum("bhqd,bhkd->bhqk", q.float(), k.float()) * q.shape[-1] ** -0.5
    scores = scores.masked_fill((distance < 0) | (distance >= WINDOW), float("-inf"))
    return torch.einsum("bhqk,bhkd->bhqd", scores.softmax(-1), v.float()).to(q.dtype)


def grouped_attention(q, k, v):
    k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], dim=1) for x in (k, v))
    return F.scaled_dot_product_attention(q, k, v)


def sdpa_causal(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


@dataclass(frozen=True)
class Flash(Handwritten):
    causal: bool = False
    window: int | None = None
    rounds_weights: bool = True
    """Whether probabilities are rounded to the data's type for a product, as tensor cores need."""
    exp2: bool = False

    def exp(self, x):
        return torch.exp2(x * LOG2_E) if self.exp2 else x.exp()

    def dot(self, a, b, dtype):
        if self.fault == "operands rounded to 11 bits":
            return a.half().float() @ b.half().float()
        return (a.to(dtype) if self.rounds_weights else a).float() @ b.float()

    def heads(self, q, k):
        own, shared = torch.arange(q.shape[1]), k.shape[1]
        return own % shared if self.fault == "heads shared in turn" else own // (len(own) // shared)

    def scores(self, q, k, keys):
        distance = torch.arange(q.shape[-2])[:, None] - torch.arange(keys.start, keys.stop)
        hidden = (distance < -(self.fault == "one future key is seen")) & self.causal
        if self.window:
            hidden |= distance >= self.window + (self.fault == "window one too wide")
        scores = self.dot(q, k[..., keys, :].mT, q.dtype) * q.shape[-1] ** -0.5
        if self.fault == "only whole blocks are masked":
            hidden &= distance + torch.arange(distance.shape[1]) < 0
        return scores.masked_fill(hidden, -math.inf)

    def forward(self, q, k, v):
        fault, heads = self.fault, self.heads(q, k)
        keys, values = k[:, heads], v[:, heads]
        if fault == "padded keys not masked":
            keys, values = (F.pad(x, (0, 0, 0, -k.shape[-2] % BLOCK)) for x in (keys, values))
        top, total, out = torch.full((*q.shape[:-1], 1), -1e30), 0, 0
        for tile in tiles(keys.shape[-2], BLOCK, fault == "last keys skipped"):
            scores = self.scores(q, keys, tile)
            new = torch.maximum(top, scores.amax(-1, keepdim=True))
            p, factor = self.exp(scores - new), self.exp(top - new)
            top, total = new, total * factor + p.sum(-1, keepdim=True)
            out = out if fault == "output not rescaled" else out * factor
            out = out + self.dot(p, values[..., tile, :], q.dtype)
        out, lse = (out / total).to(q.dtype), top + total.log()
        lse = lse.bfloat16().float() if fault == "log-sum-exp saved in bfloat16" else lse
        return out, (q, k, v, out, lse)

    def backward(self, saved, d_out):
        (q, k, v, out, lse), fault = saved, self.fault
        heads, scale = self.heads(q, k), q.shape[-1] ** -0.5
        keys, values = k[:, heads], v[:, heads]
        delta = (d_out.float() * out.float()).sum(-1, keepdim=True)
        dq, dk, dv = 0, torch.zeros(keys.shape), torch.zeros(keys.shape)
        for tile in tiles(k.shape[-2], BLOCK):
            p = self.exp(self.scores(q, keys, tile) - lse)
            dp = self.dot(d_out, values[..., tile, :].mT, q.dtype)
            ds = p * (dp if fault == "backward lacks the row sums" else dp - delta)
            dq = dq + self.dot(ds, keys[..., tile, :], q.dtype)
            dk[..., tile, :] = self.dot(ds.mT, q, q.dtype)
            dv[..., tile, :] = self.dot(p.mT, d_out, q.dtype)
        dk = dk if fault == "dk lacks the scale" else dk * scale
        merge = torch.index_copy if fault == "a group's gradients overwrite" else torch.index_add
        dk, dv = (merge(torch.zeros(k.shape), 1, heads, x) for x in (dk, dv))
        return (dq * scale).to(q.dtype), dk.to(q.dtype), dv.to(q.dtype)


def softmax_args(dtype):
    keep = torch.arange(300) < torch.tensor([300, 211])[:, None, None, None]
    return normal(dtype, 2, 4, 30, 300, std=8), keep


def attention_args(dtype, shared=4):
    return tuple(normal(dtype, 1, heads, 100, 64) for heads in (4, shared, shared))


SOFTMAX = Problem(masked_softmax, softmax_args)
WIDE_SOFTMAX = Problem(masked_softmax_in_float32, softmax_args)
CAUSAL, WINDOWED = (
    Problem(each, attention_args) for each in (causal_attention, windowed_attention)
)
GROUPED = Problem(grouped_attention, lambda dtype: attention_args(dtype, shared=2))

KERNELS = [
    *SOFTMAX.sound("saves the output", Softmax(), F32, BF16),
    *SOFTMAX.sound("online", Softmax(online=True), F32),
    *SOFTMAX.sound("eager in the half type", masked_softmax_eager, BF16),
    *WIDE_SOFTMAX.sound("online with exp2", Softmax(online=True, exp2=True), F16, fast_math=True),
    *WIDE_SOFTMAX.sound("saves the log-sum-exp", Softmax(recomputes=True), F32, BF16),
    *SOFTMAX.faulty(
        Softmax(),
        {
            "no maximum subtracted": F32,
            "one padded key is seen": BF16,
            "padding loaded as zero": F16,
            "gradient lacks the scale": BF16,
        },
    ),
    *WIDE_SOFTMAX.faulty(
        Softmax(),
        {
            "no maximum, and exp in the half type": F16,
            "sum in the half type": BF16,
            "masked after the softmax": F32,
            "backward sum misses the tail": F16,
        },
    ),
    *SOFTMAX.faulty(Softmax(online=True), {"sum not rescaled": BF16}),
    *CAUSAL.sound("flash", Flash(causal=True), F32, BF16),
    *CAUSAL.sound("flash with exp2", Flash(causal=True, exp2=True), F16, fast_math=True),
    *CAUSAL.sound("torch's own", sdpa_causal, BF16),
    *CAUSAL.faulty(
        Flash(causal=True),
        {
            "one future key is seen": BF16,
            "only whole blocks are masked": F16,
            "output not rescaled": F32,
            "operands rounded to 11 bits": F32,
            "dk lacks the scale": F16,
            "backward lacks the row sums": BF16,
        },
    ),
    *WINDOWED.sound("flash", Flash(causal=True, window=WINDOW), F32, BF16),
    *WINDOWED.sound(
        "float32 weights", Flash(causal=True, window=WINDOW, rounds_weights=False), F16
    ),
    *WINDOWED.faulty(
        Flash(causal=True, window=WINDOW),
        {"window one too wide": BF16, "log-sum-exp saved in bfloat16": F16},
    ),
    *GROUPED.sound("flash", Flash(), F16),
    *GROUPED.sound("flash with exp2", Flash(exp2=True), F32, BF16, fast_math=True),
    *GROUPED.faulty(
        Flash(),
        {
            "heads shared in turn": BF16,
            "last keys skipped": F16,
            "padded keys not masked": BF16,
            "a group's gradients overwrite": F32,
        },
    ),
]
