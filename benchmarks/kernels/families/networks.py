"""The other recurrent operators and attention, with every step rounded to the data's type."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Kernel
from .recurrent import RIGHT, matmul, sigmoid, tanh_by_exponentials, wide


def linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    return matmul(x, weight.T) if bias is None else matmul(x, weight.T) + bias


def kernel_of(op: str, compute: Callable[..., Any]) -> Callable[..., Any]:
    """Give a computation the operator's signature, and let the reference refuse invalid calls."""
    define = getattr(reference, op)

    @wraps(define)
    def kernel(*args: Any, **options: Any) -> Any:
        define(*args, **options)
        return compute(**inspect.signature(define).bind(*args, **options).arguments)

    return kernel


def tanh_cell(tanh: Callable[[Array], Array]) -> Callable[..., Array]:
    def cell(
        input: Array, hx: Array, w_ih: Array, w_hh: Array, b_ih: Any = None, b_hh: Any = None
    ) -> Array:
        return tanh(linear(input, w_ih, b_ih) + linear(hx, w_hh, b_hh))

    return kernel_of("rnn_tanh_cell", cell)


@dataclass(frozen=True)
class Network:
    order: str = "rz"
    resets_bias: bool = True
    turns_back: bool = True
    """Whether the outputs of the backward direction are put back in the order of time."""

    def gru_cell(
        self, input: Array, hx: Array, w_ih: Array, w_hh: Array, b_ih: Any = None, b_hh: Any = None
    ) -> Array:
        x, h = np.split(linear(input, w_ih, b_ih), 3, 1), np.split(linear(hx, w_hh, b_hh), 3, 1)
        r, z = (sigmoid(x[i] + h[i]) for i in map(self.order.index, "rz"))
        outside = np.zeros_like(r) if self.resets_bias or b_hh is None else np.split(b_hh, 3)[2]
        new = np.tanh(x[2] + outside + r * (h[2] - outside))
        return (np.ones_like(z) - z) * new + z * hx

    def step(self, x: Array, states: list[Array], own: Sequence[Array]) -> list[Array]:
        if len(states) == 1:
            return [self.gru_cell(x, *states, *own)]
        *_, o, c = RIGHT.step(x, states, *own[: len(own) // 2 * 2])
        return [linear(o * np.tanh(c), own[-1]) if len(own) % 2 else o * np.tanh(c), c]

    def run(
        self,
        input: Array,
        hx: Any,
        params: Sequence[Array],
        bidirectional: bool = False,
        batch_first: bool = False,
        **implied: Any,
    ) -> tuple[Array, ...]:
        first = list(hx) if isinstance(hx, list | tuple) else [hx]
        x, ends, sides = input.swapaxes(0, int(batch_first)), [], []
        each = len(params) // len(first[0])
        for cell in range(len(first[0])):
            states, outputs = [s[cell] for s in first], []
            backwards = bidirectional and cell % 2 == 1
            for now in x[::-1] if backwards else x:
                states = self.step(now, states, params[cell * each :][:each])
                outputs.append(states[0])
            sides.append(np.stack(outputs[::-1] if backwards and self.turns_back else outputs))
            ends.append(states)
            if backwards or not bidirectional:
                x, sides = np.concatenate(sides, 2), []
        return x.swapaxes(0, int(batch_first)), *map(np.stack, zip(*ends, strict=True))


def attention(scaled_by_head: bool = True, pads: bool = True) -> Callable[..., Any]:
    def compute(query: Array, key: Array, value: Array, **given: Any) -> tuple[Array, ...]:
        get, heads, embed = given.get, given["num_heads"], query.shape[-1]
        inputs = [x if query.ndim == 3 else x[:, None] for x in (query, key, value)]
        batch, width, dtype = inputs[0].shape[1], embed // heads, query.dtype
        separate = [get(f"{name}_proj_weight") for name in "qkv"]
        weights = (
            separate if get("use_separate_proj_weight") else np.split(given["in_proj_weight"], 3)
        )
        biases = [None] * 3 if get("in_proj_bias") is None else np.split(given["in_proj_bias"], 3)

        def in_heads(x: Array) -> Array:
            return x.reshape(len(x), batch, heads, width).transpose(1, 2, 0, 3)

        def extended(x: Array, name: str) -> Array:
            x = x if get(f"static_{name}") is None else given[f"static_{name}"].reshape(x.shape)
            more = [get(f"bias_{name}"), np.zeros(embed, dtype) if given["add_zero_attn"] else None]
            rows = (np.broadcast_to(row, (1, batch, embed)) for row in more if row is not None)
            return np.concatenate([x, *map(in_heads, rows)], 2)

        q, k, v = map(in_heads, map(linear, inputs, weights, biases))
        k, v = extended(k, "k"), extended(v, "v")
        scale = np.asarray((width if scaled_by_head else embed) ** -0.5, dtype)
        scores, keys = matmul(q * scale, k.swapaxes(2, 3)), len(key)
        for name, shape in (("attn_mask", (heads, len(query))), ("key_padding_mask", (1, 1))):
            if (mask := get(name)) is not None and (pads or name == "attn_mask"):
                mask = np.where(mask, -np.inf, 0).astype(dtype) if mask.dtype == bool else mask
                whole = name == "key_padding_mask" or mask.ndim == 3
                scores[..., :keys] += mask.reshape(batch, *shape, keys) if whole else mask
        terms = np.exp(wide(scores) - wide(scores).max(3, keepdims=True, initial=-np.inf))
        shares = (terms / terms.sum(3, keepdims=True)).astype(dtype)
        joined = matmul(shares, v).transpose(2, 0, 1, 3).reshape(query.shape)
        out = linear(joined, given["out_proj_weight"], given["out_proj_bias"])
        if get("average_attn_weights", True):
            shares = wide(shares).mean(1).astype(dtype)
        return (out, shares if query.ndim == 3 else shares[0])[: 1 + get("need_weights", True)]

    return kernel_of(ATTENTION, compute)


def step_by_step(op: str, fn: Callable[..., Any]) -> Kernel:
    return Kernel(f"{op}/step-by-step", op, fn)


ATTENTION, SOUND = "multi_head_attention_forward", Network()
CORRECT = TANH_CELL, GRU_CELL, GRU, LSTM, HEADS = [
    step_by_step("rnn_tanh_cell", tanh_cell(np.tanh)),
    step_by_step("gru_cell", kernel_of("gru_cell", SOUND.gru_cell)),
    step_by_step("gru", kernel_of("gru", SOUND.run)),
    step_by_step("lstm", kernel_of("lstm", SOUND.run)),
    step_by_step(ATTENTION, attention()),
]
FAULTY = [
    TANH_CELL.with_fault("tanh-overflows", "special", fn=tanh_cell(tanh_by_exponentials)),
    GRU_CELL.with_fault(
        "bias-outside-the-reset",
        "mode",
        fn=kernel_of("gru_cell", Network(resets_bias=False).gru_cell),
    ),
    GRU.with_fault("gates-in-onnx-order", "mode", fn=kernel_of("gru", Network(order="zr").run)),
    LSTM.with_fault(
        "backward-outputs-reversed", "mode", fn=kernel_of("lstm", Network(turns_back=False).run)
    ),
    HEADS.with_fault("scaled-by-the-whole-width", "mode", fn=attention(scaled_by_head=False)),
    HEADS.with_fault("padding-ignored", "mode", fn=attention(pads=False)),
]
