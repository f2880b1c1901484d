"""The losses in NumPy, in the data's own precision, and a twin of each with one fault."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from opdiff import reference

from ..arithmetic import accumulated
from ..kernel import Array, Gradients, Kernel

Args = dict[str, Any]
Formula = Callable[..., Any]


def call_of(op: str, formula: Formula) -> Callable[..., Any]:
    """With the operator's signature and refusals. `formula` gets all arguments by name."""
    definition = getattr(reference, op)

    @wraps(definition)
    def fn(*given: Any, **named: Any) -> Array:
        definition(*given, **named)
        bound = inspect.signature(definition).bind(*given, **named)
        bound.apply_defaults()
        with np.errstate(all="ignore"):
            return np.asarray(formula(**bound.arguments), bound.args[0].dtype)

    return fn


def vjp_of(op: str, formula: Formula) -> Callable[..., Gradients]:
    def vjp(upstream: Array, *given: Any, **named: Any) -> Gradients:
        bound = inspect.signature(getattr(reference, op)).bind(*given, **named)
        bound.apply_defaults()
        with np.errstate(all="ignore"):
            found = formula(upstream, **bound.arguments)
            return {name: np.asarray(x, upstream.dtype) for name, x in found.items()}

    return vjp


def finish(losses: Array, reduction: str, divisor: Any = None) -> Any:
    if reduction == "none":
        return losses
    total = accumulated(losses)
    return (
        total if reduction == "sum" else total / (np.size(losses) if divisor is None else divisor)
    )


def scaled(x: Array, weight: Array | None) -> Any:
    return x if weight is None else x * weight


def share_of(share: Array, x: Array) -> Array:
    return np.where(share == 0, np.zeros_like(share), share * x)


def softplus(x: Array) -> Any:
    return np.maximum(x, np.zeros_like(x)) + np.log1p(np.exp(-abs(x)))


def shifted_log_softmax(x: Array, axis: int) -> Any:
    x = x - x.max(axis, keepdims=True)
    return x - np.log(accumulated(np.exp(x), axis, True)).astype(x.dtype)


def regression(error: Callable[[Array], Any], by_weight: bool = True) -> Formula:
    def formula(input: Array, target: Array, reduction: str, weight: Array | None) -> Any:
        divisor = accumulated(weight) if by_weight and weight is not None else None
        return finish(scaled(error(input - target), weight), reduction, divisor)

    return formula


def smooth_l1(input: Array, target: Array, reduction: str, beta: float) -> Any:
    gap = abs(input - target)
    return finish(np.where(gap < beta, gap / beta * gap / 2, gap - beta / 2), reduction)


def huber(beta: float, **args: Any) -> Any:
    return smooth_l1(beta=beta, **args) * (beta or 1)


def binary(least: float = -100) -> Formula:
    def formula(input: Array, target: Array, weight: Array | None, reduction: str) -> Any:
        yes, no = np.maximum(np.log(input), least), np.maximum(np.log1p(-input), least)
        return finish(scaled((target - 1) * no - target * yes, weight), reduction)

    return formula


def with_logits(softplus: Callable[[Array], Any] = softplus) -> Formula:
    def formula(input: Array, target: Array, weight: Any, reduction: str, pos_weight: Any) -> Any:
        yes = share_of(scaled(target, pos_weight), softplus(-input))
        return finish(scaled(yes + share_of(1 - target, softplus(input)), weight), reduction)

    return formula


def divergence(batch_axis: int = 0) -> Formula:
    def formula(input: Array, target: Array, reduction: str, log_target: bool) -> Any:
        share, log = (np.exp(target), target) if log_target else (target, np.log(target))
        batch = np.atleast_1d(input).shape[batch_axis] if reduction == "batchmean" else None
        return finish(share_of(share, log - input), reduction, batch)

    return formula


def ranking(hinge: Formula = np.maximum) -> Formula:
    def formula(input1: Array, input2: Array, target: Array, margin: float, reduction: str) -> Any:
        return finish(hinge((input2 - input1) * target + margin, 0), reduction)

    return formula


def soft_margin(input: Array, target: Array, reduction: str) -> Any:
    return finish(softplus(-target * input), reduction)


def soft_margin_vjp(stable: bool = True) -> Formula:
    def formula(upstream: Array, input: Array, target: Array, reduction: str) -> Gradients:
        e = np.exp(input * target * (1 if stable else -1))
        chance = 1 / (1 + e) if stable else e / (1 + e)
        count = input.size if reduction == "mean" else 1
        return {"input": -target * chance * upstream / np.float64(count)}

    return formula


def nll(ignored_count: bool = False) -> Formula:
    def formula(input: Array, target: Array, weight: Any, ignore_index: int, reduction: str) -> Any:
        axis, kept = min(input.ndim - 1, 1), target != ignore_index
        labels = np.where(kept, target, 0)
        picked = np.take_along_axis(input, np.expand_dims(labels, axis), axis).squeeze(axis)
        votes = np.ones_like(picked) if weight is None else weight[labels]
        zero = np.zeros_like(picked)
        counted = kept | ignored_count
        # In bfloat16 a sum of ones would stop at 256.
        divisor = (
            int(counted.sum()) if weight is None else accumulated(np.where(counted, votes, zero))
        )
        return finish(np.where(kept, -votes * picked, zero), reduction, divisor)

    return formula


def cross_entropy(log_softmax: Formula = shifted_log_softmax) -> Formula:
    def formula(input: Array, label_smoothing: float, **args: Any) -> Any:
        return nll()(log_softmax(input, min(input.ndim - 1, 1)), **args)

    return formula


def by_logsumexp(x: Array, axis: int) -> Any:
    top = x.max(axis, keepdims=True)
    return x - (top + np.log(accumulated(np.exp(x - top), axis, True)).astype(x.dtype))


def direction(x: Array) -> Any:
    x = x / abs(x).max(-1, keepdims=True)
    return x / np.sqrt(accumulated(x * x, -1, True))


def cosine(direction: Callable[[Array], Any] = direction) -> Formula:
    def formula(input1: Array, input2: Array, target: Array, margin: float, reduction: str) -> Any:
        cos = accumulated(direction(input1) * direction(input2), -1)
        return finish(np.where(target == 1, 1 - cos, np.maximum(cos - margin, 0)), reduction)

    return formula


def triplet(swapped: Formula = np.minimum) -> Formula:
    def formula(anchor: Array, positive: Array, negative: Array, p: float, **args: Any) -> Any:
        def distance(x: Array, y: Array) -> Any:
            gap = abs(x - y + args["eps"])
            if p == np.inf:
                return gap.max(-1)
            powers = gap.astype(np.promote_types(gap.dtype, np.float32)) ** p
            return (powers.sum(-1) ** (1 / p)).astype(gap.dtype)

        far = distance(anchor, negative)
        far = swapped(far, distance(positive, negative)) if args["swap"] else far
        excess = distance(anchor, positive) + args["margin"] - far
        return finish(np.maximum(excess, 0), args["reduction"])

    return formula


def alignments(frames: Array, labels: Array, blank: int, skips_repeats: bool) -> Any:
    """Keeps two rows: for having ended in the blank after k labels, and in label k itself."""
    never = np.full(1, -np.inf, frames.dtype)
    in_blank, in_label = np.append(0, never.repeat(len(labels))), never.repeat(len(labels))
    in_blank = in_blank.astype(frames.dtype)
    differs = np.diff(labels, prepend=-1) != 0
    for frame in frames:
        before = np.append(never, in_label)
        skipped = np.where(differs | skips_repeats, before[:-1], never)
        in_label = np.logaddexp(np.logaddexp(in_label, in_blank[:-1]), skipped) + frame[labels]
        in_blank = np.logaddexp(in_blank, before) + frame[blank]
    return np.logaddexp(in_blank[-1], np.append(never, in_label)[-1])


def ctc(skips_repeats: bool = False) -> Formula:
    def formula(log_probs: Array, targets: Array, blank: int, reduction: str, **args: Any) -> Any:
        frames, lengths = np.ravel(args["input_lengths"]), np.ravel(args["target_lengths"])
        rows = targets if targets.ndim == 2 else np.split(targets, np.cumsum(lengths)[:-1])
        x = log_probs.reshape(len(log_probs), len(frames), -1)
        losses = -np.array(
            [
                alignments(x[: frames[n], n], rows[n][: lengths[n]], blank, skips_repeats)
                for n in range(len(frames))
            ]
        )
        if args["zero_infinity"]:
            losses[losses == np.inf] = 0
        if reduction == "mean":
            losses /= np.maximum(lengths, 1)
        return finish(losses.reshape(log_probs.shape[1:-1]), reduction)

    return formula


def plain_indices(args: Args) -> bool:
    return bool(args["target"].dtype.kind == "i" and args["label_smoothing"] == 0)


def squared_in_float32(d: Array) -> Any:
    return np.square(d.astype(np.float32)).astype(d.dtype)


def guarded(x: Array) -> Any:
    return x / (np.sqrt((x * x).sum(-1, keepdims=True)) + 1e-8)


TABLE: dict[str, tuple[Formula, str, str, Formula]] = {
    "mse_loss": (
        regression(np.square),
        "squares in float32",
        "precision",
        regression(squared_in_float32),
    ),
    "l1_loss": (regression(abs), "weighted mean by count", "mode", regression(abs, False)),
    "smooth_l1_loss": (smooth_l1, "is the Huber loss", "mode", huber),
    "binary_cross_entropy": (binary(), "clamps at log 1e-12", "special", binary(-27.631)),
    "binary_cross_entropy_with_logits": (
        with_logits(),
        "exp overflows",
        "special",
        with_logits(lambda x: np.log1p(np.exp(x))),
    ),
    "kl_div": (divergence(), "batch is the last axis", "size", divergence(-1)),
    "margin_ranking_loss": (ranking(), "hinge drops NaN", "special", ranking(np.fmax)),
    "nll_loss": (nll(), "mean counts ignored targets", "mode", nll(ignored_count=True)),
    "cross_entropy": (cross_entropy(), "x − logsumexp", "precision", cross_entropy(by_logsumexp)),
    "cosine_embedding_loss": (cosine(), "epsilon in the length", "precision", cosine(guarded)),
    "triplet_margin_loss": (triplet(), "swap always swaps", "mode", triplet(lambda a, b: b)),
    "ctc_loss": (ctc(), "no blank between repeats", "mode", ctc(skips_repeats=True)),
}
DOMAINS = {"cross_entropy": plain_indices}

CORRECT = [
    Kernel(f"{op}/numpy", op, call_of(op, formula), where=DOMAINS.get(op))
    for op, (formula, *_) in TABLE.items()
]
FAULTY = [
    base.with_fault(fault, kind, fn=call_of(base.op, formula))
    for base, (_, fault, kind, formula) in zip(CORRECT, TABLE.values(), strict=True)
]

SOFT = "soft_margin_loss"
CORRECT.append(
    Kernel(f"{SOFT}/numpy", SOFT, call_of(SOFT, soft_margin), vjp=vjp_of(SOFT, soft_margin_vjp()))
)
FAULTY.append(
    CORRECT[-1].with_fault(
        "inf/inf in the gradient", "gradient", vjp=vjp_of(SOFT, soft_margin_vjp(False))
    )
)
