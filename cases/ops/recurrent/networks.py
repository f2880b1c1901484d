"""gru and lstm."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import tanh
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw, Sizes
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import FILLED, Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import recurrent as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds.precision import FLOAT64, FORMATS
from ...common.batches import longer
from ...common.composite import composite
from ...common.invalid import emptied, resized
from ...common.literals import floats
from . import shared
from .shared import GRU_SUMS, HIDDEN_SUMS, LSTM_SUMS, divided, scaled_down

MOST_STEPS = 34
"""The most steps of all cells together. Each takes about as long to judge as a small call."""
FEW_STEPS = 4
"""Up to this depth, errors that grow with each step still leave a narrow bound."""
STEP_ELEMENTS = 400
"""What the bookkeeping of one step costs, in elements."""


def states_of(args: Mapping[str, Any]) -> list[Any]:
    return list(args["hx"]) if isinstance(args["hx"], list | tuple) else [args["hx"]]


def damped(weight: Array) -> Array:
    """Scale a weight so that it magnifies no error in a state, whatever the errors' signs."""
    return divided(weight, abs(in_double(weight)).sum(-1).max(initial=0))


def sample_inputs(gates: str, d: Draw) -> Args:
    ways, projects = 1 + d["bidirectional"], d.row.get("projection", False)
    layers = 1 + d["stacked"] * (1 + d.one_in(4))

    def cost(n: Sizes) -> float:
        rows = n["steps"] * n["batch"] + 4 * n["hidden"]
        return float(layers * ways * rows * (n["width"] + 4 * n["hidden"]) * (1 + n["steps"] / 4))

    steps, batch, width, hidden = d.sizes(
        {"steps": 3, "batch": 3, "width": 5, "hidden": 4},
        cost,
        limits={"steps": MOST_STEPS // (layers * ways), "hidden": 70},
        emptiable=("batch",),
        blocks=[("width", "hidden"), ("batch", "width", "hidden")],
    ).values()
    size = d.integer(1, (hidden := max(hidden, 2)) - 1) if projects else hidden
    x = d.data(*((batch, steps) if d["batch_first"] else (steps, batch)), width)
    h, c = (d.data(layers * ways, batch, n) for n in (size, hidden))
    shapes = reference.parameter_shapes(
        len(gates), width, size, hidden, d["has_biases"], layers, ways
    )
    params = [d.data(*shape) for cell in shapes for shape in cell]
    # A saturated gate hides most mistakes, so most cases keep the states and the sums small.
    if not d.one_in(6):
        h, c = scaled_down(h), scaled_down(c)
        for i, w in enumerate(params):
            cell, which = divmod(i, len(shapes[0]))
            if which == 0 and cell < ways:
                params[i] = scaled_down(w, x)
            elif w.ndim == 2 and steps * layers > FEW_STEPS:
                params[i] = damped(w)
            else:
                params[i] = divided(scaled_down(w), w.shape[-1] ** 0.5 if w.ndim == 2 else 1)
    return {
        "input": x,
        "hx": d.sequence([h, c]) if gates == "ifgo" else h,
        "params": params,
        "num_layers": layers,
        # Dropout is off outside training, whatever its probability.
        "dropout": 0.5 if layers > 1 and not d["train"] and d.one_in(2) else 0.0,
        **{name: d[name] for name in FLAGS},
    }


def fill_parameter(
    args: Mapping[str, Any], shape: tuple[int, ...], rng: Generator, number: int
) -> Any:
    """Draw a parameter for a recorded call. That may be long, so all but the first are damped."""
    weight = shared.initial_weights(args, shape, rng, number)
    return weight if args["params"][0] is args[FILLED] or len(shape) < 2 else damped(weight)


def has_closed_reset_gate(args: Mapping[str, Any]) -> bool:
    """Return whether some reset gate of a GRU underflows, or nearly."""
    sums = []

    def watched(w_ih: Array, w_hh: Array, *biases: Array) -> reference.Cell:
        cell = reference.gru_step(w_ih, w_hh, *biases)

        def step(x: Array, h: Array) -> reference.States:
            sums.append((x @ w_ih.T + h @ w_hh.T + sum(biases))[:, : h.shape[1]])
            return cell(x, h)

        return step

    input, hx, *rest = args.values()
    reference.network(watched, 3, input, {"hx": hx}, *rest)
    least = np.log(FORMATS.get(input.dtype.name, FLOAT64).normal)
    return any((x < least).any() for x in sums)


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    states = states_of(args)
    return {
        **{name: args[name] for name in FLAGS},
        "stacked": args["num_layers"] > 1,
        "projection": states[0].shape != states[-1].shape,
        "closed_reset_gate": len(states) == 1 and has_closed_reset_gate(args),
    }


def with_states(axis: int, one: bool = False) -> ErrorInput:
    """Give each state one element more along an axis, or else just one."""

    def changes(args: Args) -> Args | None:
        if one and states_of(args)[0].shape[axis] == 1:
            return None
        new = [resized(x, axis, 1 - x.shape[axis] if one else 1) for x in states_of(args)]
        return {"hx": new if len(new) > 1 else new[0]}

    return changes


ERRORS: dict[str, ErrorInput] = {
    "input one column too wide": longer("input", 2),
    "no time step": lambda a: {"input": emptied(a["input"], int(a["batch_first"]))},
    "states for one cell more": with_states(0),
    "states with one row more": with_states(1),
    "one state for a whole batch": with_states(1, one=True),
    "one parameter too few": lambda a: {"params": a["params"][:-1]},
}


def trace(
    function: Callable[..., Any], output: str, args: Mapping[str, Any], index: Index
) -> Trace:
    results, ways = function(**args), 1 + args["bidirectional"]
    out = results[0].swapaxes(0, 1) if args["batch_first"] else results[0]
    size, last = out.shape[2] // ways, args["num_layers"] - 1
    if output != "out":
        (layer, way), which = divmod(index[0], ways), int(output[-1])
        state = f"{('hidden', 'cell')[which - 1]} state of layer {layer}"
        said = f"{place(output, index)} = {number(results[which][index])} is the {state}"
        return Trace((f"{said} after time step {0 if way else len(out) - 1}",))
    t, row = index[1::-1] if args["batch_first"] else index[:2]
    way, unit = divmod(index[2], size)
    start = states_of(args)[0][last * ways + way, row, unit]
    line = out[t:][::-1] if way else out[: t + 1]
    steps = (
        f"{place('out', index)} is unit {unit} of layer {last}, for sample {row} at time step {t}",
        f"it goes {('forwards', 'backwards')[way]} from {number(start)} through "
        + numbers(line[:, row, index[2]]),
    )
    return Trace(steps)


def mistakes(gates: str, args: Mapping[str, Any]) -> Iterator[Mistake]:
    params, states = args["params"], states_of(args)
    each = len(params) // len(states[0])
    for says, move in shared.other_orders(gates):
        gated = 4 if args["has_biases"] else 2
        moved = [move(w) if i % each < gated else w for i, w in enumerate(params)]
        yield Mistake(says, {"params": moved})
    zeros = [np.zeros_like(x) for x in states]
    yield Mistake("hx is ignored", {"hx": zeros if len(zeros) > 1 else zeros[0]})
    if args["has_biases"]:
        without = [np.zeros_like(w) if i % each == 3 else w for i, w in enumerate(params)]
        yield Mistake("b_hh is ignored", {"params": without})


def memory(args: Mapping[str, Any]) -> int:
    cells, batch, hidden = states_of(args)[-1].shape
    steps = args["input"].shape[bool(args["batch_first"])]
    return int(cells * steps * (4 * batch * hidden + STEP_ELEMENTS))


FLAGS = {
    "has_biases": (True, False),
    "train": (True, False),
    "bidirectional": (False, True),
    "batch_first": (False, True),
}
PHRASES = {
    "closed_reset_gate": "a reset gate that underflows",
    "stacked": "several layers",
    "projection": "a projection",
    "has_biases": "biases",
}


def network(function: Callable[..., Any], gates: str, cell: str, *known: KnownValue) -> OpSpec:
    more = ("stacked", "projection") if gates == "ifgo" else ("stacked",)
    return composite(
        function,
        f"each time step in turn: {cell}",
        params={"input": Data(), "hx": Data(), "params": Data(fill_parameter)},
        options=Options(FLAGS | dict.fromkeys(more, (False, True))),
        sample_inputs=partial(sample_inputs, gates),
        features=features,
        error_inputs=ERRORS,
        explainer=Explainer(
            partial(trace, function, "out"),
            partial(mistakes, gates),
            phrases=PHRASES,
            trace_of=partial(trace, function),
        ),
        examples=6,
        memory=elements(memory),
        random_options=("dropout",),
        known_values=known,
    )


def two_steps(hx: Any, *cells: list[Array], **options: Any) -> Args:
    """Return a call of one unit, whose gates come of the biases alone."""
    none = np.zeros_like(cells[0][0])[:, None]
    params = [x for cell in cells for x in (none, none, *cell)]
    return {"input": floats([[[1]], [[5]]]), "hx": hx, "params": params, **options}


# Each step of this GRU takes h to 0.15 + 3h/4, and each of this LSTM takes c to 0.3 + 3c/4.
GRU, LSTM = [GRU_SUMS, HIDDEN_SUMS], [3 * LSTM_SUMS, -2 * LSTM_SUMS]
HIDDEN = [tanh(3.3) / 4, tanh(2.775) / 4]

SPECS = [
    network(
        reference.gru,
        "rzn",
        shared.GRU_STEPS,
        KnownValue("two_steps", two_steps(floats([[[2]]]), GRU), ([1.65, 1.3875], [1.3875])),
        KnownValue(
            "both_directions",
            two_steps(floats([[[2]], [[1]]]), GRU, GRU, bidirectional=True),
            ([1.65, 0.825, 1.3875, 0.9], [1.3875, 0.825]),
        ),
    ),
    network(
        reference.lstm,
        "ifgo",
        shared.LSTM_STEPS,
        KnownValue(
            "two_steps",
            two_steps((floats([[[2]]]), floats([[[4]]])), LSTM),
            (HIDDEN, HIDDEN[1:], [2.775]),
        ),
    ),
]
