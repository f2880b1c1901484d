"""One step of a recurrent network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .activation import sigmoid
from .arguments import Array, real


@dataclass(frozen=True)
class Cell:
    """A call, with its two products and its biases joined into the one product `x @ weight.T`."""

    x: Array
    """The input, the hidden state, and a column of ones for each bias, side by side."""
    weight: Array
    """w_ih, w_hh and each bias as a column, side by side."""
    c: Array


def shaped(name: str, value: ArrayLike, *shape: int) -> Array:
    if (array := real(name, value, len(shape))).shape != shape:
        raise ValueError(f"{name} must have shape {shape}, but has shape {array.shape}")
    return array


def read_lstm_cell(
    input: ArrayLike,
    hx: Sequence[ArrayLike],
    w_ih: ArrayLike,
    w_hh: ArrayLike,
    b_ih: ArrayLike | None,
    b_hh: ArrayLike | None,
) -> Cell:
    if not isinstance(hx, list | tuple) or len(hx) != 2:
        raise ValueError("hx must be a pair of tensors: the hidden state and the cell state")
    x = real("input", input, 2)
    (batch, width), hidden = x.shape, real("w_hh", w_hh, 2).shape[1]
    h, c = (shaped(f"hx[{i}]", state, batch, hidden) for i, state in enumerate(hx))
    weights = shaped("w_ih", w_ih, 4 * hidden, width), shaped("w_hh", w_hh, 4 * hidden, hidden)
    given = {"b_ih": b_ih, "b_hh": b_hh}.items()
    biases = [shaped(name, b, 4 * hidden)[:, None] for name, b in given if b is not None]
    return Cell(np.hstack([x, h, np.ones((batch, len(biases)))]), np.hstack([*weights, *biases]), c)


def lstm_cell(
    input: ArrayLike,
    hx: Sequence[ArrayLike],
    w_ih: ArrayLike,
    w_hh: ArrayLike,
    b_ih: ArrayLike | None = None,
    b_hh: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Return the next hidden state and cell state, from the present pair `hx = (h, c)`.

    input·w_ihᵀ + b_ih + h·w_hhᵀ + b_hh holds four gates side by side: input, forget, cell, output.
    """
    cell = read_lstm_cell(input, hx, w_ih, w_hh, b_ih, b_hh)
    i, f, g, o = np.split(cell.x @ cell.weight.T, 4, axis=1)
    c = sigmoid(f) * cell.c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c
