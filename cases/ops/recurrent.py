"""lstm_cell."""

from collections.abc import Iterator, Mapping
from math import log, sqrt, tanh
from typing import Any

import numpy as np
from numpy.random import Generator

from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, numbers, place
from ...engine.memory_estimates import elements
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...reference import recurrent as reference
from ...reference.activation import sigmoid
from ...reference.arguments import Array, in_double
from ...reference.bounds import recurrent as bounds
from ..common.invalid import resized
from ..common.literals import floats

BIASES = ("b_ih", "b_hh")
PARAMETERS = ("w_ih", "w_hh", *BIASES)


def scaled_down(weight: Array, share: Array) -> Array:
    """Scale a parameter so that its `share` of the gates' sums is about 1, as after training."""
    typical = np.sqrt(np.square(share).sum() / max(np.count_nonzero(share), 1))
    return values.rounded(in_double(weight) / max(typical, 1), weight.dtype.name)


def sample_inputs(d: Draw) -> Args:
    batch, width, hidden = d.sizes(
        {"batch": 4, "width": 6, "hidden": 5},
        lambda n: (n["batch"] + 4 * n["hidden"]) * (n["width"] + 4 * n["hidden"]) / 2,
        limits={"hidden": 130},
        emptiable=("batch", "width", "hidden"),
        blocks=[("width", "hidden"), ("batch", "width", "hidden")],
    ).values()
    x, h, c = d.data(batch, width), d.data(batch, hidden), d.data(batch, hidden)
    parameters = {"w_ih": d.data(4 * hidden, width), "w_hh": d.data(4 * hidden, hidden)}
    parameters |= {name: d.data(4 * hidden) for name in BIASES if d[name]}
    # A saturated gate hides most mistakes, so most cases keep the gates' sums small.
    if not d.one_in(4):
        for (name, w), factor in zip(parameters.items(), (x, h, None, None), strict=False):
            share = in_double(w) if factor is None else in_double(factor) @ in_double(w).T
            parameters[name] = scaled_down(w, share)
    return {"input": x, "hx": d.sequence([h, c]), **parameters}


def initial_weights(args: Mapping[str, Any], shape: tuple[int, ...], rng: Generator, _: int) -> Any:
    return rng.standard_normal(shape) / sqrt(max((1, *shape[-1:])))


def with_state(which: int, axis: int, one: bool = False) -> ErrorInput:
    """Give a state one element more along an axis, or else just one, which could be broadcast."""

    def changes(args: Args) -> Args | None:
        hx = list(args["hx"])
        if (length := hx[which].shape[axis]) == 1:
            return None
        hx[which] = resized(hx[which], axis, 1 - length if one else 1)
        return {"hx": hx}

    return changes


ERRORS: dict[str, ErrorInput] = {
    "input one column too wide": lambda a: {"input": resized(a["input"], 1, 1)},
    "hidden state one column too wide": with_state(0, 1),
    "cell state one column too wide": with_state(1, 1),
    "hidden state with one row more": with_state(0, 0),
    "cell state with one row more": with_state(1, 0),
    "one hidden state for a whole batch": with_state(0, 0, one=True),
    "one cell state for a whole batch": with_state(1, 0, one=True),
    "three states": lambda a: {"hx": [*a["hx"], a["hx"][0]]},
    "w_ih with one row more": lambda a: {"w_ih": resized(a["w_ih"], 0, 1)},
    "b_hh one too long": lambda a: {"b_hh": np.resize(a["w_hh"], len(a["w_hh"]) + 1)},
}


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    cell, (row, unit) = reference.read_lstm_cell(**args), index
    rows = unit + cell.c.shape[1] * np.arange(4)
    sums = cell.weight[rows] @ cell.x[row]
    (i, f, _, o), g = sigmoid(sums), np.tanh(sums[2])
    c = f * cell.c[index] + i * g
    steps = (
        f"rows {numbers(rows)} of the weights give the gates' sums {numbers(sums)}",
        f"after sigmoid, or tanh for g, the gates i, f, g and o are {numbers([i, f, g, o])}",
        f"{place('out_1', index)} = f·{number(cell.c[index])} + i·g = {number(c)}",
        f"{place('out', index)} = o·tanh({number(c)}) = {number(o * np.tanh(c))}",
    )
    return Trace(steps)


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    given = [name for name in PARAMETERS if args[name] is not None]
    # ONNX, TensorFlow's first LSTM cell and Caffe each have one of these orders.
    for order in ("iofg", "igfo", "ifog"):
        blocks = [order.index(gate) for gate in "ifgo"]

        def reordered(x: Array, blocks: list[int] = blocks) -> Array:
            return np.concatenate([np.split(x, 4)[block] for block in blocks])

        says = f"the gates are read in the order {', '.join(order)}, and not i, f, g, o"
        yield Mistake(says, moves=dict.fromkeys(given, reordered))
    yield from (Mistake(f"{name} is ignored", {name: None}) for name in given[2:])
    yield Mistake("the two states change places", {"hx": args["hx"][::-1]})


# With these, sigmoid gives i = 1/2, f = 3/4 and o = 1/4, and tanh gives g = 3/5.
SUMS = floats([0, log(3), log(2), -log(3)])
STATE, NO_WEIGHT = (floats([[2]]), floats([[4]])), floats([[0]] * 4)
NEXT_STATE = [tanh(3.3) / 4], [3.3]
CALL = {"input": floats([[1]]), "hx": STATE, "w_ih": NO_WEIGHT, "w_hh": NO_WEIGHT}

SPECS = [
    OpSpec(
        reference.lstm_cell,
        bound=bounds.lstm_cell,
        gradient=bounds.lstm_cell_gradient,
        params={"input": Data(), "hx": Data()} | dict.fromkeys(PARAMETERS, Data(initial_weights)),
        options=Options(dict.fromkeys(BIASES, (False, True)), usual=dict.fromkeys(BIASES, True)),
        sample_inputs=sample_inputs,
        error_inputs=ERRORS,
        features=lambda args: {name: args[name] is not None for name in BIASES},
        explainer=Explainer(trace, mistakes, phrases={name: name for name in BIASES}),
        examples=10,
        memory=elements(lambda args: len(args["input"]) * len(args["w_hh"])),
        known_values=[
            KnownValue("zero_weights", CALL, ([tanh(2) / 2], [2])),
            KnownValue("input_weights", CALL | {"w_ih": SUMS[:, None]}, NEXT_STATE),
            KnownValue("hidden_weights", CALL | {"w_hh": SUMS[:, None] / 2}, NEXT_STATE),
            KnownValue("biases", CALL | {"b_ih": 3 * SUMS, "b_hh": -2 * SUMS}, NEXT_STATE),
        ],
    )
]
