"""Recurrent networks: one step of each kind, and whole sequences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag, integer, number
from .steps import (
    Tensor,
    blocks,
    cat,
    kept,
    lerp,
    linear,
    listed,
    optional,
    sigmoid,
    stack,
    tanh,
    tensor,
    unbind,
)

States = tuple[Tensor, ...]
"""The hidden state, which is the output too, and after it an LSTM's cell state."""
Cell = Callable[..., States]
"""Takes an input and the states, and returns the next states."""


def tanh_step(w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor) -> Cell:
    return lambda x, h: (tanh(linear(x, w_ih, b_ih) + linear(h, w_hh, b_hh)),)


def gru_step(w_ih: Tensor, w_hh: Tensor, b_ih: Tensor = None, b_hh: Tensor = None) -> Cell:
    n = w_hh.shape[1]
    cut = [(None, None) if x is None else blocks(x, 2 * n, n) for x in (w_ih, b_ih, w_hh, b_hh)]
    for_gates, for_new = zip(*cut, strict=True)

    def step(x: Tensor, h: Tensor) -> States:
        sums = linear(x, *for_gates[:2]) + linear(h, *for_gates[2:])
        reset, update = blocks(sigmoid(sums), n, n, dim=1)
        new = tanh(linear(x, *for_new[:2]) + reset * linear(h, *for_new[2:]))
        return (lerp(new, h, update),)

    return step


def lstm_step(w_ih: Tensor, w_hh: Tensor, b_ih: Tensor = None, b_hh: Tensor = None) -> Cell:
    def step(x: Tensor, h: Tensor, c: Tensor) -> States:
        sums = linear(x, w_ih, b_ih) + linear(h, w_hh, b_hh)
        i, f, g, o = blocks(sums, *[c.shape[1]] * 4, dim=1)
        c = sigmoid(f) * c + sigmoid(i) * tanh(g)
        return sigmoid(o) * tanh(c), c

    return step


def projected(cell: Cell, w_hr: Tensor) -> Cell:
    def step(x: Tensor, *states: Tensor) -> States:
        h, c = cell(x, *states)
        return linear(h, w_hr), c

    return step


def one_step(
    kind: Callable[..., Cell], gates: int, input: Any, states: dict[str, Any], *parameters: Any
) -> States:
    w_ih, w_hh, b_ih, b_hh = parameters
    x, hidden = tensor("input", input, None, None), tensor("w_hh", w_hh, None, None).shape[1]
    (batch, width), rows = x.shape, gates * hidden
    present = [tensor(name, state, batch, hidden) for name, state in states.items()]
    weights = tensor("w_ih", w_ih, rows, width), tensor("w_hh", w_hh, rows, hidden)
    return kind(*weights, optional("b_ih", b_ih, rows), optional("b_hh", b_hh, rows))(x, *present)


def pair(hx: Any) -> dict[str, Any]:
    if not isinstance(hx, list | tuple) or len(hx) != 2:
        raise ValueError("hx must be a pair of tensors: the hidden state and the cell state")
    return {"hx[0]": hx[0], "hx[1]": hx[1]}


def rnn_tanh_cell(
    input: ArrayLike,
    hx: ArrayLike,
    w_ih: ArrayLike,
    w_hh: ArrayLike,
    b_ih: ArrayLike | None = None,
    b_hh: ArrayLike | None = None,
) -> Array:
    """Return the next hidden state, tanh(input·w_ihᵀ + b_ih + hx·w_hhᵀ + b_hh)."""
    h: Array = one_step(tanh_step, 1, input, {"hx": hx}, w_ih, w_hh, b_ih, b_hh)[0]
    return h


def gru_cell(
    input: ArrayLike,
    hx: ArrayLike,
    w_ih: ArrayLike,
    w_hh: ArrayLike,
    b_ih: ArrayLike | None = None,
    b_hh: ArrayLike | None = None,
) -> Array:
    """Return the next hidden state, (1 − z)·n + z·hx.

    The weights' rows are those of the reset gate r, the update gate z, and the new state n. In n,
    r multiplies the hidden state's product together with its bias.
    """
    h: Array = one_step(gru_step, 3, input, {"hx": hx}, w_ih, w_hh, b_ih, b_hh)[0]
    return h


def lstm_cell(
    input: ArrayLike,
    hx: Sequence[ArrayLike],
    w_ih: ArrayLike,
    w_hh: ArrayLike,
    b_ih: ArrayLike | None = None,
    b_hh: ArrayLike | None = None,
) -> tuple[Array, ...]:
    """Return the next hidden state and cell state, from the present pair `hx = (h, c)`.

    input·w_ihᵀ + b_ih + h·w_hhᵀ + b_hh holds four gates side by side: input, forget, cell, output.
    """
    return one_step(lstm_step, 4, input, pair(hx), w_ih, w_hh, b_ih, b_hh)


def parameter_shapes(
    gates: int, width: int, size: int, hidden: int, biases: bool, layers: int, directions: int
) -> list[list[tuple[int, ...]]]:
    """Return the shapes of each cell's parameters. A projection takes `hidden` to `size`."""
    rows, widths = gates * hidden, [width, *[directions * size] * (layers - 1)]
    rest = [*[(rows,)] * 2 * biases, *[(size, hidden)] * (size != hidden)]
    return [[(rows, n), (rows, size), *rest] for n in widths for _ in range(directions)]


def through_time(cell: Cell, inputs: Sequence[Tensor], states: States) -> tuple[list[Any], States]:
    outputs = []
    for x in inputs:
        states = cell(x, *map(kept, states))
        outputs.append(states[0])
    return outputs, states


@np.errstate(all="ignore")
def network(
    kind: Callable[..., Cell],
    gates: int,
    input: Any,
    states: dict[str, Any],
    params: Any,
    *options: Any,
) -> tuple[Array, ...]:
    has_biases, num_layers, dropout, train, bidirectional, batch_first = options
    if flag("train", train) and number("dropout", dropout) != 0:
        raise ValueError(f"dropout must be 0 in training, since it is random, but is {dropout}")
    layers, ways = integer("num_layers", num_layers, 1), 1 + flag("bidirectional", bidirectional)
    time, x = int(flag("batch_first", batch_first)), tensor("input", input, None, None, None)
    if x.shape[time] == 0:
        raise ValueError("input must have at least one time step")
    first = [tensor(n, s, layers * ways, x.shape[1 - time], None) for n, s in states.items()]
    size, hidden, biases = first[0].shape[2], first[-1].shape[2], flag("has_biases", has_biases)
    shapes = parameter_shapes(gates, x.shape[2], size, hidden, biases, layers, ways)
    given = enumerate(listed("params", params, sum(map(len, shapes))))
    cells = []
    for own in shapes:
        w = [tensor(f"params[{i}]", p, *shape) for shape, (i, p) in zip(own, given, strict=False)]
        cells.append(kind(*w) if size == hidden else projected(kind(*w[:-1]), w[-1]))

    inputs, last = unbind(x, dim=time), []
    starts = zip(cells, zip(*map(unbind, first), strict=True), strict=True)
    for _ in range(layers):
        sides = []
        for way, (cell, start) in zip((1, -1)[:ways], starts, strict=False):
            outputs, end = through_time(cell, inputs[::way], start)
            sides.append(outputs[::way])
            last.append(end)
        inputs = (
            sides[0] if ways == 1 else [cat([*both], dim=1) for both in zip(*sides, strict=True)]
        )
    return stack(inputs, dim=time), *(stack([*each]) for each in zip(*last, strict=True))


def gru(
    input: ArrayLike,
    hx: ArrayLike,
    params: Sequence[ArrayLike],
    has_biases: bool = True,
    num_layers: int = 1,
    dropout: float = 0.0,
    train: bool = True,
    bidirectional: bool = False,
    batch_first: bool = False,
) -> tuple[Array, ...]:
    """Run `gru_cell` over a sequence. Return the last layer's outputs, and each cell's last state.

    There is a cell for each layer and, within it, for each direction. `hx` stacks their states, and
    `params` lists w_ih, w_hh, b_ih and b_hh for each. A layer's two directions stand side by side
    in its output. The defaults are those of `torch.nn.GRU`.
    """
    options = has_biases, num_layers, dropout, train, bidirectional, batch_first
    return network(gru_step, 3, input, {"hx": hx}, params, *options)


def lstm(
    input: ArrayLike,
    hx: Sequence[ArrayLike],
    params: Sequence[ArrayLike],
    has_biases: bool = True,
    num_layers: int = 1,
    dropout: float = 0.0,
    train: bool = True,
    bidirectional: bool = False,
    batch_first: bool = False,
) -> tuple[Array, ...]:
    """Run `lstm_cell` over a sequence as `gru` does, and return the last cell states too.

    If the hidden state is not as wide as the cell state, it is projected: each cell has one more
    parameter, w_hr, and its hidden state is multiplied by w_hrᵀ.
    """
    options = has_biases, num_layers, dropout, train, bidirectional, batch_first
    return network(lstm_step, 4, input, pair(hx), params, *options)
