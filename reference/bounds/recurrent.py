"""The bounds of an LSTM cell and its gradients: its formulas, evaluated on balls."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array
from ..recurrent import Cell, read_lstm_cell
from .activation import logistic, logistic_slope
from .ball_rules import matmul, product, stored, unknown
from .balls import Ball
from .expected import NAN, Expected
from .precision import Precision
from .rules import sum_of_products
from .unary import tanh_slope

OUTSIDE_SUM = 4
"""A term may be rounded to the data's type as a product, in its matrix product, and in two sums."""


@dataclass(frozen=True)
class Step:
    """What the forward pass computes, and the backward pass reads."""

    sums: list[Ball]
    gates: list[Ball]
    """The input, forget, cell and output gate: the `sums` after their activations."""
    c: Ball
    tanh_c: Ball


def forward(cell: Cell, p: Precision) -> Step:
    products = sum_of_products(np.matmul, cell.x, cell.weight.T, p)
    total = replace(products, outside_sum=OUTSIDE_SUM).rounded(p)
    may_be_nan = (total.special > 0) & ~np.isnan(total.value)
    joined = Ball(total.value, total.error, may_be_nan, np.zeros_like(may_be_nan), p)
    # An activation turns a sum that overflowed into a finite number, which may be any.
    joined = unknown(joined, total.special > NAN)
    sums = [joined[:, columns] for columns in np.split(np.arange(len(cell.weight)), 4)]
    i, f, g, o = logistic(sums[0]), logistic(sums[1]), sums[2].apply(np.tanh), logistic(sums[3])
    c = stored(f) * cell.c + stored(i) * stored(g)
    # An infinite state under a gate near zero gives NaN or an infinity, whose tanh is finite.
    tanh_c = unknown(stored(c).apply(np.tanh), c.may_be_nonfinite & np.isnan(c.value))
    return Step(sums, [stored(gate) for gate in (i, f, g, o)], c, stored(tanh_c))


def lstm_cell(p: Precision, **args: Any) -> tuple[Expected, Expected]:
    """2u·|ref| + the running error of the gates' sums in any order, their activations,
    the new state s = f·c + i·g, and o·tanh s. Each of these may be stored in the data's type.
    """
    step = forward(read_lstm_cell(**args), p)
    return (step.gates[3] * step.tanh_c).rounded(), step.c.rounded()


def side_by_side(parts: list[Ball]) -> Ball:
    fields = zip(*(x.parts for x in parts), strict=True)
    value, radius, may_be_nonfinite, may_overflow = map(np.hstack, fields)
    return Ball(value, radius, may_be_nonfinite, may_overflow, parts[0].p)


def lstm_cell_gradient(
    p: Precision, upstream: tuple[Array, Array], **args: Any
) -> dict[str, Expected]:
    """2u·|ref| + the running error of the chain rule from both outputs. A slope may come from the
    saved activation y, as y·(1 − y) or 1 − y².
    """
    cell = read_lstm_cell(**args)
    step, (of_h, of_c) = forward(cell, p), (Ball.of(each, p) for each in upstream)
    sums, (i, f, g, o) = step.sums, step.gates
    of_c = stored(of_c + product(of_h, o, tanh_slope(stored(step.c), step.tanh_c)))
    of_gates = [
        product(of_c, g, logistic_slope(sums[0], i)),
        product(of_c, Ball.of(cell.c, p), logistic_slope(sums[1], f)),
        product(of_c, i, tanh_slope(sums[2], g)),
        product(of_h, step.tanh_c, logistic_slope(sums[3], o)),
    ]
    of_sums = stored(side_by_side(of_gates))
    of_x = matmul(of_sums, Ball.of(cell.weight, p))
    of_weight = matmul(of_sums.transposed, Ball.of(cell.x, p))
    width, hidden = np.shape(args["input"])[1], cell.c.shape[1]
    inputs, states = slice(width), slice(width, width + hidden)
    biases = [name for name in ("b_ih", "b_hh") if args[name] is not None]
    gradients = {
        "input": of_x[:, inputs],
        "hx_0": of_x[:, states],
        "hx_1": of_c * f,
        "w_ih": of_weight[:, inputs],
        "w_hh": of_weight[:, states],
        **dict.fromkeys(biases, of_sums.sum(0)),
    }
    return {name: gradient.rounded() for name, gradient in gradients.items()}
