"""Weights of a useful size, and what the cells and the networks have in common."""

from collections.abc import Iterator, Mapping, Sequence
from math import log, sqrt, tanh
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine import values
from ....engine.explainer import Move
from ....reference.arguments import Array, in_double
from ...common.literals import floats

GRU_STEPS = (
    "the gates' sums in any order, their activations, the new state n = tanh(x + r·h), and "
    "(1 − z)·n + z·h. Each of these may be stored in the data's type."
)
LSTM_STEPS = (
    "the gates' sums in any order, their activations, the new state s = f·c + i·g, and o·tanh s. "
    "Each of these may be stored in the data's type."
)
# ONNX, Keras, TensorFlow's first LSTM cell and Caffe each have one of these other orders.
ORDERS = {"rzn": ("zrn",), "ifgo": ("iofg", "igfo", "ifog")}

# With these, sigmoid gives i = 1/2, f = 3/4 and o = 1/4, and tanh gives g = 3/5.
LSTM_SUMS = floats([0, log(3), log(2), -log(3)])
NEXT_STATE = [tanh(3.3) / 4], [3.3]
"""What those gates make of a cell state of 4."""
# With these, r = 1/4 and z = 3/4. A hidden product of 4·log 2 then gives n = 3/5.
GRU_SUMS, HIDDEN_SUMS = floats([-log(3), log(3), 0]), floats([0, 0, 4 * log(2)])


def scaled_down(weight: Array, factor: Array | None = None) -> Array:
    """Scale a parameter so that its share of a layer's sums is about 1, as after training."""
    share = in_double(weight) if factor is None else in_double(factor) @ in_double(weight).T
    typical = np.sqrt(np.square(share).sum() / max(np.count_nonzero(share), 1))
    return divided(weight, typical)


def divided(x: Array, divisor: float) -> Array:
    return values.rounded(in_double(x) / max(divisor, 1), x.dtype.name)


def initial_weights(args: Mapping[str, Any], shape: tuple[int, ...], rng: Generator, _: int) -> Any:
    return rng.standard_normal(shape) / sqrt(max((1, *shape[-1:])))


def other_orders(gates: str) -> Iterator[tuple[str, Move]]:
    """Yield each usual mistake in the gates' order: in words, and as a move of a weight's rows."""
    for order in ORDERS.get(gates, ()):

        def reordered(x: Array, blocks: Sequence[int] = tuple(map(order.index, gates))) -> Array:
            return np.concatenate([np.split(x, len(gates))[block] for block in blocks])

        says = f"the gates are read in the order {', '.join(order)}, and not {', '.join(gates)}"
        yield says, reordered
