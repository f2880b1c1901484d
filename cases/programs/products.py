"""Matrix products, and the operators that are made of them."""

from collections.abc import Callable, Sequence
from math import prod, sqrt
from typing import Any

import numpy as np

from ...engine.programs.moves import View
from ...engine.programs.rules import Product
from ...engine.programs.tape import Tape, Tensor
from ...engine.spec import OpSpec
from ...reference.arguments import Array
from ...reference.attention import causal_mask
from ...reference.contraction import Move, explicit_labels, read_einsum
from .elementwise import Results


def product_vjp(g: Array, out: Array, input: Array, other: Array) -> dict[str, Callable[[], Array]]:
    return {"input": lambda: g @ other.mT, "other": lambda: input.mT @ g}


def matmul(tape: Tape, op: OpSpec, /, input: Tensor, other: Tensor) -> Results:
    if not input.floating:
        return None
    rows, columns = input.shape[-2:-1], other.shape[-1:] * (other.ndim > 1)
    a = input.reshape(1, *input.shape) if input.ndim == 1 else input
    b = other.reshape(*other.shape, 1) if other.ndim == 1 else other
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if b.ndim == 2:
        # The gradient of a weight is then one product, and no sum of many.
        a = a.reshape(prod(a.shape[:-1]), a.shape[-1])
    else:
        a, b = (x.expand(*batch, *x.shape[-2:]) for x in (a, b))
    (out,) = tape.apply(Product(op, product_vjp), input=a, other=b)
    return out.reshape(*batch, *rows, *columns)


def plain_product(tape: Tape, op: OpSpec, /, **factors: Tensor) -> Results:
    a, b = factors.values()
    return a @ b if a.floating else None


def linear(
    tape: Tape, op: OpSpec, /, input: Tensor, weight: Tensor, bias: Tensor | None
) -> Results:
    if not input.floating:
        return None
    out = input @ (weight.transposed if weight.ndim == 2 else weight)
    return out if bias is None else out + bias


def added_product(
    tape: Tape, op: OpSpec, /, input: Tensor, beta: float, alpha: float, **factors: Tensor
) -> Results:
    a, b = factors.values()
    if not a.floating:
        return None
    # A kernel may scale the terms, whose roundings then remain where the sum cancels.
    out = a @ b if alpha == 1 else (a * alpha) @ b
    return out.then("add", input, alpha=beta) if beta else out


def outer(tape: Tape, op: OpSpec, /, input: Tensor, vec2: Tensor) -> Results:
    return input.reshape(*input.shape, 1) * vec2 if input.floating else None


def moved(x: Tensor, move: Move) -> Tensor:
    shape = x.shape
    return x.through(View(move, lambda g: move.undo(g).reshape(shape)))


def einsum(tape: Tape, op: OpSpec, /, equation: str, operands: Sequence[Tensor]) -> Results:
    terms, _ = explicit_labels(equation, [x.ndim for x in operands])
    if not operands[0].floating or any(len(set(term)) < len(term) for term in terms):
        return None
    contraction, factors = read_einsum(equation, [x.value for x in operands])
    made = {}
    for i, (x, factor) in enumerate(zip(operands, factors, strict=True)):
        x, axes = x.reshape(*factor.shape), contraction.own_axes(i)
        made[frozenset([i])] = x.then("sum", axes) if axes else x
    for a, b in contraction.path:
        left, right, back = contraction.as_matrices(a, b)
        made[a | b] = moved(moved(made.pop(a), left) @ moved(made.pop(b), right), back)
    held = contraction.needed(contraction.everything)
    axes_out = [label * (label in held) for label in contraction.out]
    return moved(made[contraction.everything], contraction.move(held, axes_out))


def attention(
    tape: Tape,
    op: OpSpec,
    /,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
    **unused: Any,
) -> Results:
    if enable_gqa:
        key, value = (
            x.then("repeat_interleave", query.shape[-3] // x.shape[-3], -3) for x in (key, value)
        )
    scores = (
        query @ key.transposed * (1 / sqrt(max(query.shape[-1], 1)) if scale is None else scale)
    )
    if is_causal:
        scores = tape.constant(causal_mask(*scores.shape[-2:]) == 0).then("where", scores, -np.inf)
    if attn_mask is None:
        return scores.then("softmax", -1) @ value
    seen = attn_mask.then("ne", -np.inf) if attn_mask.floating else attn_mask
    scores = scores + attn_mask if attn_mask.floating else seen.then("where", scores, -np.inf)
    # A query that sees no key gives zeros.
    some = seen.then("any", -1, True)
    return some.then("where", some.then("where", scores, 0.0).then("softmax", -1), 0.0) @ value


DEFINITIONS: dict[str, Callable[..., Results]] = {
    **{each.__name__: each for each in (matmul, linear, outer, einsum)},
    **dict.fromkeys(("bmm", "dot", "mv"), plain_product),
    **dict.fromkeys(("addmm", "baddbmm"), added_product),
    "scaled_dot_product_attention": attention,
}
