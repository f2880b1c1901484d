"""Kernels that carry state: writes to a paged cache, an AdamW step, and a gated scan."""

import math
from dataclasses import dataclass

import torch

from .common import BF16, F16, F32, Handwritten, Problem, normal, tiles, truncated

PAGE = 16
RATE, BETA1, BETA2, EPS, DECAY = 1e-3, 0.9, 0.999, 1e-8, 0.1


def write_cache(key, cache, slots):
    """A slot of -1 marks a padded token."""
    real = slots >= 0
    cache = cache.clone()
    cache[slots[real] // PAGE, slots[real] % PAGE] = key[real]
    return cache


def write_scaled_cache(key, cache, slots, scale):
    flat = cache.view(-1, *key.shape[1:])
    flat[slots] = (key.float() / scale).to(cache.dtype)
    return cache


@dataclass(frozen=True)
class WriteCache:
    fault: str = ""

    @torch.no_grad()
    def __call__(self, key, cache, slots, scale=None):
        fault = self.fault
        if scale is not None:
            key = key.float() * (scale if fault == "multiplies by the scale" else 1 / scale)
        width = key.shape[-1] // 32 * 32 if fault == "end of each head not written" else None
        for token, slot in enumerate(slots.tolist()):
            first = {"padding is written": -1, "slot 0 taken for padding": 1}.get(fault, 0)
            if slot >= first:
                place = (token if fault == "place from the token's number" else slot) % PAGE
                cache[slot // PAGE, place, :, :width] = key[token, :, :width]
        return cache


def adamw(param, grad, mean, square, step):
    mean = BETA1 * mean + (1 - BETA1) * grad.float()
    square = BETA2 * square + (1 - BETA2) * grad.float() ** 2
    update = (mean / (1 - BETA1**step)) / ((square / (1 - BETA2**step)).sqrt() + EPS)
    return (param.float() * (1 - RATE * DECAY) - RATE * update).to(param.dtype), mean, square


@dataclass(frozen=True)
class AdamW:
    fault: str = ""
    folded: bool = False
    """Whether the corrections are folded into the rate and eps, and the moments use lerp."""

    @torch.no_grad()
    def __call__(self, param, grad, mean, square, step):
        fault, step = self.fault, step + (self.fault == "step off by one")
        first, second = 1 - BETA1**step, math.sqrt(1 - BETA2**step)
        for tile in tiles(len(param), 1024, fault == "last elements not updated"):
            p, g, m, v = param[tile].float(), grad[tile].float(), mean[tile], square[tile]
            if fault == "decay added to the gradient":
                g = g + DECAY * p
            else:
                p = p - RATE * DECAY * p
            if self.folded:
                m.lerp_(g, 1 - BETA1), v.lerp_(g * g, 1 - BETA2)
                eps = EPS if fault == "eps before the correction" else EPS * second
                p = p - (RATE * second / first) * m * (v.sqrt() + eps).reciprocal()
            else:
                (
                    m.mul_(BETA1).add_(g, alpha=1 - BETA1),
                    v.mul_(BETA2).addcmul_(g, g, value=1 - BETA2),
                )
                inside = fault == "eps inside the root"
                root = (v / second**2 + EPS).sqrt() if inside else v.sqrt() / second + EPS
                p = p.addcdiv(m, root, value=-RATE / first)
            param[tile] = truncated(p, param.dtype) if fault == "store truncates" else p
        return param, mean, square


def gated_scan(gate, x):
    decay, state, states = torch.sigmoid(gate.float()), torch.zeros_like(x[:, 0]).float(), []
    for t in range(x.shape[1]):
        state = decay[:, t] * state + x[:, t].float()
        states.append(state)
    return torch.stack(states, dim=1).to(x.dtype)


@dataclass(frozen=True)
class Scan(Handwritten):
    chunk: int = 1
    saves_output: bool = False

    def scanned(self, a, b, dtype):
        """Solve h[t] = a[t] h[t - 1] + b[t]: by doubling in a chunk, and in turn across chunks."""
        state, parts = 0, []
        for tile in tiles(b.shape[1], self.chunk):
            factor, total, step = a[:, tile].clone(), b[:, tile].clone(), 1
            while step < total.shape[1]:
                total[:, step:] += factor[:, step:] * total[:, :-step]
                factor[:, step:] = factor[:, step:] * factor[:, :-step]
                step *= 2
            parts.append(total + factor * state)
            state = {"state lost between chunks": total}.get(self.fault, parts[-1])[:, -1:]
            state = state.to(dtype).float() if self.fault == "state in the half type" else state
        return torch.cat(parts, 1)

    def forward(self, gate, x):
        decay = torch.sigmoid(gate.float())
        states = self.scanned(decay, x.float(), x.dtype)
        out = states.to(x.dtype)
        return out, (decay, out if self.saves_output else states)

    def backward(self, saved, d_out):
        decay, states = saved
        later = decay if self.fault == "backward decay off by one" else decay.roll(-1, 1)
        dx = self.scanned(later.flip(1), d_out.float().flip(1), d_out.dtype).flip(1)
        before = states.float().roll(1, 1)
        if self.fault != "first step reads the last state":
            before[:, 0] = 0
        return (dx * before * decay * (1 - decay)).to(d_out.dtype), dx.to(d_out.dtype)


def cache_args(dtype):
    key, cache = normal(dtype, 40, 4, 80, gradient=False), normal(dtype, 12, PAGE, 4, 80)
    slots = torch.cat([torch.arange(0, 21), torch.arange(100, 116), torch.full((3,), -1)])
    return key, cache.detach(), slots


def scaled_cache_args(dtype):
    key, cache, slots = cache_args(dtype)
    return key[:-3], cache.float().to(torch.float8_e4m3fn), slots[:-3], 0.3


def adam_args(dtype):
    param, grad = (normal(dtype, 20000, std=std, gradient=False) for std in (0.02, 0.01))
    mean, spread = (normal(F32, 20000, std=std, gradient=False) for std in (0.003, 0.001))
    return param, grad, mean, spread**2, 10


CACHE, SCALED = Problem(write_cache, cache_args), Problem(write_scaled_cache, scaled_cache_args)
ADAM, STATE = Problem(adamw, adam_args), ["param", "mean", "square"]
SCAN = Problem(
    gated_scan, lambda dtype: (normal(dtype, 2, 72, 128, mean=4), normal(dtype, 2, 72, 128))
)

KERNELS = [
    *CACHE.sound("token by token", WriteCache(), BF16, mutates=["cache"]),
    *CACHE.faulty(
        WriteCache(),
        {
            "padding is written": BF16,
            "slot 0 taken for padding": F16,
            "place from the token's number": F32,
            "end of each head not written": BF16,
        },
        mutates=["cache"],
    ),
    *SCALED.sound("reciprocal", WriteCache(), F16, mutates=["cache"]),
    *SCALED.faulty(WriteCache(), {"multiplies by the scale": BF16}, mutates=["cache"]),
    *ADAM.sound("in place", AdamW(), F32, BF16, mutates=STATE),
    *ADAM.sound("folded corrections", AdamW(folded=True), F32, mutates=STATE),
    *ADAM.faulty(
        AdamW(),
        {
            "eps inside the root": F32,
            "step off by one": F32,
            "decay added to the gradient": F16,
            "last elements not updated": BF16,
            "store truncates": BF16,
        },
        mutates=STATE,
    ),
    *ADAM.faulty(AdamW(folded=True), {"eps before the correction": F32}, mutates=STATE),
    *SCAN.sound("step by step", Scan(), BF16),
    *SCAN.sound("doubling in chunks", Scan(chunk=16), F32),
    *SCAN.sound("doubling, from the saved output", Scan(chunk=128, saves_output=True), F16),
    *SCAN.faulty(Scan(), {"state in the half type": BF16, "backward decay off by one": F16}),
    *SCAN.faulty(
        Scan(chunk=16), {"state lost between chunks": F32, "first step reads the last state": BF16}
    ),
]
