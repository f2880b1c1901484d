"""Reductions, normalisations and losses, as the steps of their usual algorithms.

So an operator has the tolerance of a reference that spells it out, and an error that a row shares,
such as that of its mean, is shared in the runs too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import WIDE_FLOATS
from ...engine.programs.errors import Error
from ...engine.programs.rules import Arrays, Formula, Sum, sum_vjp
from ...engine.programs.tape import Tape, Tensor
from ...engine.spec import Args, OpSpec
from ...reference.arguments import Array
from ...reference.bounds.precision import FORMATS, Precision
from ...reference.normalization import read_softmax
from ...reference.reducing import Reduction
from ...reference.reduction import degrees_of_freedom
from .elementwise import Results

Gradients = dict[str, Callable[[], Array]]


def total(tape: Tape, op: OpSpec, /, input: Tensor, **options: Any) -> Results:
    if not input.floating or options["dtype"]:
        return None
    return tape.apply(Sum(op, sum_vjp, rounds_gradients=False), input=input, **options)


def mean(tape: Tape, op: OpSpec, /, input: Tensor, dim: Any, keepdim: bool, dtype: Any) -> Results:
    if not input.floating or dtype:
        return None
    return input.then("sum", dim, keepdim) / Reduction.over(input.value, dim).terms


def extreme(tape: Tape, op: OpSpec, /, input: Tensor, **options: Any) -> Results:
    """Equal extremes share the gradient."""

    def vjp(g: Array, out: Array, input: Array, dim: Any, keepdim: bool) -> Gradients:
        wins = input == op.reference(input, dim, True)
        count = wins.sum(Reduction.over(input, dim).axes, keepdims=True)
        return {"input": lambda: g.reshape(count.shape) / count * wins}

    rule = Formula(op, vjp, smooth=False, rounds=False)
    return tape.apply(rule, input=input, **options) if input.floating else None


def root(x: Tensor) -> Tensor | None:
    """Leave a zero to the operator's bounds. A root has no slope there, and a length has 0."""
    return x.then("sqrt") if x.value.all() else None


def centred(x: Tensor, dim: Any) -> Tensor:
    return x - x.then("mean", dim, True)


def variance(
    tape: Tape, op: OpSpec, /, input: Tensor, dim: Any, correction: Any, keepdim: bool
) -> Results:
    if not input.floating:
        return None
    freedom = degrees_of_freedom(Reduction.over(input.value, dim).terms, correction)
    out = centred(input, dim).then("square").then("sum", dim, keepdim) / freedom
    return out if op.name == "var" else root(out)


def norm(
    tape: Tape,
    op: OpSpec,
    /,
    input: Tensor,
    normalized_shape: Sequence[int] | int,
    weight: Tensor | None,
    eps: float | None,
    bias: Tensor | None = None,
) -> Results:
    axes = tuple(range(-np.size(normalized_shape), 0))
    x = centred(input, axes) if op.name == "layer_norm" else input
    eps = (
        float(np.finfo(float if input.dtype == "float64" else np.float32).eps)
        if eps is None
        else eps
    )
    x = x * (x.then("square").then("mean", axes, True) + eps).then("rsqrt")
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def vector_norm(
    tape: Tape, op: OpSpec, /, input: Tensor, ord: float, dim: Any, keepdim: bool, dtype: Any
) -> Results:
    if ord != 2 or dtype or not input.floating:
        return None
    return root(input.then("square").then("sum", dim, keepdim))


def normalize(tape: Tape, op: OpSpec, /, input: Tensor, p: float, dim: Any, eps: float) -> Results:
    return (
        input / input.then("linalg_vector_norm", p, dim, True).then("maximum", eps)
        if p == 2
        else None
    )


def maximum(x: Tensor, axes: Any) -> Tensor:
    """Return the maximum to subtract.

    Its gradient cancels, but autograd may compute it. What is left of it then lands on whichever
    element is the largest after rounding.
    """

    def vjp(g: Array, out: Array, **args: Any) -> Gradients:
        least = top.value - 4 * FORMATS[x.dtype].unit * abs(top.value)
        return {"input": lambda: g * (x.value >= least)}

    rule = Formula(x.tape.load("amax"), vjp, rounds=False)
    top = x.through(rule, dim=axes, keepdim=True)
    return top


@dataclass(eq=False)
class Denominator(Sum):
    """A softmax's sum, which a kernel may keep as a log-sum-exp for its backward pass.

    That rounds as the maximum does. And the scores are then computed again, so the error of the
    largest one no longer cancels. In float32 that can be the largest error of all.
    """

    exact_top: Array = field(kw_only=True)
    most_shift: float = field(kw_only=True)

    def forward(self, args: Args) -> Arrays:
        shift = np.nan_to_num(args.pop("top", self.exact_top) - self.exact_top)
        return (super().forward(args)[0] * np.exp(shift.clip(-self.most_shift, self.most_shift)),)

    def errors(self, p: Precision, args: Args) -> Sequence[Error]:
        (total,) = self.forward(args)
        (own,) = super().errors(p, args)
        more = np.nan_to_num(2 * p.sums.unit * abs(self.exact_top) * total, posinf=0)
        return [replace(own, sigma=own.sigma + more)]


def softmax(tape: Tape, op: OpSpec, /, input: Tensor, dim: int | None, dtype: Any) -> Results:
    if dtype or not input.value.size:
        return None
    axes = read_softmax(input.value, dim, None)[1]
    shifted = input - (top := maximum(input, axes))
    rule = Denominator(
        tape.load("sum"),
        sum_vjp,
        rounds_gradients=False,
        exact_top=top.value,
        most_shift=2.0**-7 * (input.data in WIDE_FLOATS),
    )
    own = shifted if op.name == "softmax" else shifted.detach()
    terms = own.then("exp")
    total = terms.through(rule, dim=axes, keepdim=True, dtype=None, top=top.detach())
    if op.name == "softmax":
        return terms / total
    # A backward pass takes the probabilities from the stored result, with its rounding.
    probabilities = (out := own - total.then("log")).then("exp")
    return out.with_gradient_of(lambda: shifted - (probabilities * shifted).then("sum", axes, True))


def logsumexp(tape: Tape, op: OpSpec, /, input: Tensor, dim: Any, keepdim: bool) -> Results:
    if not (input.floating and input.value.size):
        return None
    if not np.isfinite((top := maximum(x := input.detach(), dim)).value).all():
        return None
    out = top + (x - top).then("exp").then("sum", dim, True).then("log")
    probabilities = (x - out).then("exp")
    out = out.with_gradient_of(lambda: (probabilities * input).then("sum", dim, True))
    return out.reshape(*Reduction.over(input.value, dim, keepdim).out_shape)


def reduced(losses: Tensor, reduction: str, divisor: Any = None) -> Tensor:
    if reduction == "none":
        return losses
    total = losses.then("sum")
    return (
        total
        if reduction == "sum"
        else total / (prod(losses.shape) if divisor is None else divisor)
    )


def class_loss(
    tape: Tape,
    op: OpSpec,
    /,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    label_smoothing: float = 0,
) -> Results:
    if not input.value.size or target.floating:
        return None
    axis, classes = min(input.ndim - 1, 1), input.shape[min(input.ndim - 1, 1)]
    logs = input.then("log_softmax", axis) if op.name == "cross_entropy" else input
    if weight is not None:
        logs = logs * weight.reshape(classes, *[1] * (input.ndim - axis - 1))
    kept = target.then("ne", ignore_index)
    labels = kept.then("where", target, 0)
    column = labels.reshape(*input.shape[:axis], 1, *input.shape[axis + 1 :])
    picked = logs.then("take_along_dim", column, axis).reshape(*target.shape)
    if label_smoothing:
        picked = picked * (1 - label_smoothing) + logs.then("sum", axis) * (
            label_smoothing / classes
        )
    weights = kept.then("where", 1.0 if weight is None else weight.then("take", labels), 0.0)
    return reduced(kept.then("where", -picked, 0.0), reduction, weights.then("sum"))


def distance_loss(
    tape: Tape, op: OpSpec, /, input: Tensor, target: Tensor, reduction: str, weight: Any
) -> Results:
    if weight is not None:
        return None
    return reduced((input - target).then("square" if op.name == "mse_loss" else "abs"), reduction)


DEFINITIONS: dict[str, Callable[..., Results]] = {
    **{each.__name__: each for each in (mean, normalize, logsumexp)},
    **dict.fromkeys(("amax", "amin"), extreme),
    **dict.fromkeys(("var", "std"), variance),
    **dict.fromkeys(("layer_norm", "rms_norm"), norm),
    **dict.fromkeys(("softmax", "log_softmax"), softmax),
    **dict.fromkeys(("cross_entropy", "nll_loss"), class_loss),
    **dict.fromkeys(("mse_loss", "l1_loss"), distance_loss),
    "sum": total,
    "linalg_vector_norm": vector_norm,
}
