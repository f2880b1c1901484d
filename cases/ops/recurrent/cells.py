"""rnn_tanh_cell, gru_cell and lstm_cell."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import log, tanh
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import recurrent as reference
from ....reference.activation import sigmoid
from ....reference.arguments import Array, in_double
from ...common.batches import longer
from ...common.composite import composite
from ...common.invalid import resized
from ...common.literals import floats
from . import shared
from .shared import GRU_SUMS, HIDDEN_SUMS, LSTM_SUMS, NEXT_STATE, scaled_down

BIASES = ("b_ih", "b_hh")
PARAMETERS = ("w_ih", "w_hh", *BIASES)


def sample_inputs(gates: str, d: Draw) -> Args:
    batch, width, hidden = d.sizes(
        {"batch": 4, "width": 6, "hidden": 5},
        lambda n: (n["batch"] + 4 * n["hidden"]) * (n["width"] + 4 * n["hidden"]) / 2,
        limits={"hidden": 130},
        emptiable=("batch", "width", "hidden"),
        blocks=[("width", "hidden"), ("batch", "width", "hidden")],
    ).values()
    x, h, c = d.data(batch, width), d.data(batch, hidden), d.data(batch, hidden)
    rows = len(gates) * hidden
    parameters = {"w_ih": d.data(rows, width), "w_hh": d.data(rows, hidden)}
    parameters |= {name: d.data(rows) for name in BIASES if d[name]}
    # A saturated gate hides most mistakes, so most cases keep the gates' sums small.
    if not d.one_in(4):
        factors = {"w_ih": x, "w_hh": h}
        parameters = {name: scaled_down(w, factors.get(name)) for name, w in parameters.items()}
    return {"input": x, "hx": d.sequence([h, c]) if gates == "ifgo" else h, **parameters}


def with_state(which: int, axis: int, one: bool = False) -> ErrorInput:
    """Give a state one element more along an axis, or else just one, which could be broadcast."""

    def changes(args: Args) -> Args | None:
        lone = isinstance(args["hx"], np.ndarray)
        hx = [args["hx"]] if lone else list(args["hx"])
        if (length := hx[which].shape[axis]) == 1:
            return None
        hx[which] = resized(hx[which], axis, 1 - length if one else 1)
        return {"hx": hx[0] if lone else hx}

    return changes


ERRORS: dict[str, ErrorInput] = {
    "input one column too wide": longer("input", 1),
    "hidden state one column too wide": with_state(0, 1),
    "hidden state with one row more": with_state(0, 0),
    "one hidden state for a whole batch": with_state(0, 0, one=True),
    "w_ih with one row more": longer("w_ih", 0),
    "b_hh one too long": lambda a: {"b_hh": np.resize(a["w_hh"], len(a["w_hh"]) + 1)},
}
LSTM_ERRORS: dict[str, ErrorInput] = {
    "cell state one column too wide": with_state(1, 1),
    "cell state with one row more": with_state(1, 0),
    "one cell state for a whole batch": with_state(1, 0, one=True),
    "three states": lambda a: {"hx": [*a["hx"], a["hx"][0]]},
}


def sums_of(args: Mapping[str, Any], h: Array, index: Index) -> tuple[Array, Array, Array]:
    """Return one unit's rows of the weights, and its sums from the input and the hidden state."""
    (row, unit), found = index, []
    rows = np.arange(unit, len(args["w_hh"]), h.shape[1])
    for side, x in (("ih", args["input"]), ("hh", h)):
        bias = 0 if args[f"b_{side}"] is None else in_double(args[f"b_{side}"][rows])
        found.append(in_double(args[f"w_{side}"][rows]) @ in_double(x[row]) + bias)
    return rows, found[0], found[1]


def tanh_trace(args: Mapping[str, Any], index: Index) -> Trace:
    (row,), (x,), (h,) = sums_of(args, args["hx"], index)
    steps = (
        f"row {row} of the weights gives {number(x)} from the input and {number(h)} from hx",
        f"{place('out', index)} = tanh({number(x + h)}) = {number(np.tanh(x + h))}",
    )
    return Trace(steps)


def gru_trace(args: Mapping[str, Any], index: Index) -> Trace:
    (rows, x, h), old = sums_of(args, args["hx"], index), in_double(args["hx"])[index]
    r, z, _ = sigmoid(x + h)
    n = np.tanh(x[2] + r * h[2])
    steps = (
        f"rows {numbers(rows)} give {numbers(x)} from the input, and {numbers(h)} from hx",
        f"the sigmoids of the first two sums are the gates r and z, {numbers([r, z])}",
        f"n = tanh({number(x[2])} + r·{number(h[2])}) = {number(n)}",
        f"{place('out', index)} = (1 − z)·n + z·{number(old)} = {number(n + z * (old - n))}",
    )
    return Trace(steps)


def lstm_trace(args: Mapping[str, Any], index: Index) -> Trace:
    (rows, x, h), old = sums_of(args, args["hx"][0], index), in_double(args["hx"][1])[index]
    (i, f, _, o), g = sigmoid(x + h), np.tanh(x[2] + h[2])
    c = f * old + i * g
    steps = (
        f"rows {numbers(rows)} of the weights give the gates' sums {numbers(x + h)}",
        f"after sigmoid, or tanh for g, the gates i, f, g and o are {numbers([i, f, g, o])}",
        f"{place('out_1', index)} = f·{number(old)} + i·g = {number(c)}",
        f"{place('out', index)} = o·tanh({number(c)}) = {number(o * np.tanh(c))}",
    )
    return Trace(steps)


def mistakes(gates: str, args: Mapping[str, Any]) -> Iterator[Mistake]:
    given = [name for name in PARAMETERS if args[name] is not None]
    for says, move in shared.other_orders(gates):
        yield Mistake(says, moves=dict.fromkeys(given, move))
    yield from (Mistake(f"{name} is ignored", {name: None}) for name in given[2:])
    if gates == "rzn" and given[2:] == [*BIASES]:
        outside = {"b_ih": in_double(args["b_ih"]) + in_double(args["b_hh"]), "b_hh": None}
        yield Mistake("the reset gate does not multiply b_hh", outside)
    if gates == "ifgo":
        yield Mistake("the two states change places", {"hx": args["hx"][::-1]})


def cell(
    function: Callable[..., Any],
    gates: str,
    algorithm: str,
    trace: Callable[[Mapping[str, Any], Index], Trace],
    *known: tuple[str, Args, Any],
) -> OpSpec:
    """`known` changes a call of one unit that has no weights, the input 1, the states 2 and 4."""
    none, two = floats([[0]] * len(gates)), floats([[2]])
    hx = (two, 2 * two) if gates == "ifgo" else two
    call = {"input": floats([[1]]), "hx": hx, "w_ih": none, "w_hh": none}
    weights = dict.fromkeys(PARAMETERS, Data(shared.initial_weights))
    return composite(
        function,
        algorithm,
        params={"input": Data(), "hx": Data(), **weights},
        options=Options(dict.fromkeys(BIASES, (False, True)), usual=dict.fromkeys(BIASES, True)),
        sample_inputs=partial(sample_inputs, gates),
        error_inputs=ERRORS | (LSTM_ERRORS if gates == "ifgo" else {}),
        features=lambda args: {name: args[name] is not None for name in BIASES},
        explainer=Explainer(trace, partial(mistakes, gates), phrases={n: n for n in BIASES}),
        examples=10,
        memory=elements(lambda args: len(args["input"]) * len(args["w_hh"])),
        known_values=[KnownValue(name, call | changes, right) for name, changes, right in known],
    )


SPECS = [
    cell(
        reference.rnn_tanh_cell,
        "h",
        "one sum of both products and both biases in any order, and its tanh.",
        tanh_trace,
        ("weights", {"w_ih": floats([[-log(2)]]), "w_hh": floats([[log(2)]])}, [0.6]),
        ("biases", {"b_ih": floats([log(6)]), "b_hh": floats([-log(2)])}, [0.8]),
    ),
    cell(
        reference.gru_cell,
        "rzn",
        shared.GRU_STEPS,
        gru_trace,
        ("zero_weights", {}, [1]),
        ("weights", {"w_ih": GRU_SUMS[:, None], "w_hh": HIDDEN_SUMS[:, None] / 2}, [1.65]),
        ("biases", {"b_ih": GRU_SUMS, "b_hh": HIDDEN_SUMS}, [1.65]),
    ),
    cell(
        reference.lstm_cell,
        "ifgo",
        shared.LSTM_STEPS,
        lstm_trace,
        ("zero_weights", {}, ([tanh(2) / 2], [2])),
        ("input_weights", {"w_ih": LSTM_SUMS[:, None]}, NEXT_STATE),
        ("hidden_weights", {"w_hh": LSTM_SUMS[:, None] / 2}, NEXT_STATE),
        ("biases", {"b_ih": 3 * LSTM_SUMS, "b_hh": -2 * LSTM_SUMS}, NEXT_STATE),
    ),
]
