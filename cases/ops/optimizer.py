"""sgd, adam and adamw."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ...adapters.native import COMPLEX, FLOATS
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, other_values, place
from ...engine.options import SWITCH, Options
from ...engine.params import Data, State
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...reference import optimizer as reference
from ...reference.arguments import Array, in_double, view_as_real, with_parts
from ..common.composite import composite
from ..common.invalid import resized
from ..common.literals import floats

KERNELS = {"kernel": ("default", "plain", "foreach", "fused")}
STEPS = {"first": (0,), "early": (1, 2, 9), "late": (999, 100, 100_000)}
"""How many steps came before."""
LAST_EARLY = 99
Shapes = list[tuple[int, ...]]


def draw_shapes(d: Draw) -> Shapes:
    """Draw one shape of any size, and perhaps a few small ones, as a layer's parameters have."""
    shapes = [d.shape(d.choice([1, 2, 2, 4]))]
    shapes += [(d.integer(1, 20),) * d.integer(0, 2) for _ in range(d.choice([0, 1, 1, 3]))]
    return shapes[::-1] if d.one_in(3) else shapes


def tensors(d: Draw, shapes: Shapes) -> list[Array]:
    return [d.data(*shape) for shape in shapes]


def common_inputs(d: Draw, shapes: Shapes) -> Args:
    kernels = {"plain": {"foreach": False}, "foreach": {"foreach": True}, "fused": {"fused": True}}
    return {
        "params": tensors(d, shapes),
        # A half type loses a step of the usual size in the rounding of its parameter.
        "lr": d.choice([0.5, 0.1, 0.3, 1e-3]),
        "weight_decay": d.choice([0.1, 0.01, 0.5]) * d["decay"],
        "maximize": d["maximize"],
        **kernels.get(d["kernel"], {}),
    }


def common_features(args: Mapping[str, Any]) -> dict[str, Any]:
    kernel = {None: "default", False: "plain", True: "foreach"}[args["foreach"]]
    return {
        "kernel": "fused" if args["fused"] else kernel,
        "decay": args["weight_decay"] != 0,
        "maximize": args["maximize"],
        "eight_elements": any(x.size >= 8 for x in args["params"]),
    }


def sgd_inputs(d: Draw) -> Args:
    shapes = draw_shapes(d)
    return common_inputs(d, shapes) | {
        "d_p_list": tensors(d, shapes),
        "momentum_buffer_list": tensors(d, shapes) if d["buffers"] == "old" else None,
        "momentum": d.choice([0.9, 0.5, 0.99]) * (d["buffers"] != "no"),
        "dampening": d.choice([0.1, 0.5, 0.9]) * d["dampened"],
        "nesterov": d["nesterov"],
    }


def sgd_features(args: Mapping[str, Any]) -> dict[str, Any]:
    buffers = "new" if args["momentum_buffer_list"] is None else "old"
    return common_features(args) | {
        "buffers": buffers if args["momentum"] else "no",
        "dampened": args["dampening"] != 0,
        "nesterov": args["nesterov"],
    }


def adam_inputs(d: Draw) -> Args:
    def state(change: Callable[[Array], Array]) -> list[Array]:
        drawn = (np.asarray(in_double(x) * (d["step"] != "first")) for x in tensors(d, shapes))
        return [values.rounded(with_parts(x, change(view_as_real(x))), d.dtype) for x in drawn]

    shapes, alike = draw_shapes(d), not d.one_in(4)
    steps = [d.choice(STEPS[d["step"]]) for _ in shapes]
    args = common_inputs(d, shapes) | {
        "grads": tensors(d, shapes),
        "exp_avgs": state(np.asarray),
        "exp_avg_sqs": state(np.square),
        "max_exp_avg_sqs": state(np.square) if d["amsgrad"] else None,
        # A parameter that had no gradient for a while has had fewer steps than the others.
        "state_steps": steps[:1] * len(steps) if alike else steps,
        "beta1": d.choice([0.9, 0.9, 0.3, 0.0]),
        "beta2": d.choice([0.999, 0.95, 0.5]),
        "eps": d.choice([1e-8, 1e-3, 0.25]),
        "amsgrad": d["amsgrad"],
    }
    return args | {name: d[name] for name in ["decoupled_weight_decay"] if name in d.row}


def adam_features(args: Mapping[str, Any]) -> dict[str, Any]:
    most = max(args["state_steps"])
    return common_features(args) | {
        "step": "late" if most > LAST_EARLY else "early" if most else "first",
        **{name: args[name] for name in ("amsgrad", "decoupled_weight_decay") if name in args},
    }


def squares(args: Mapping[str, Any], shape: tuple[int, ...], rng: Generator, _: int) -> Array:
    return np.asarray(rng.uniform(0.01, 2, shape))


def one_longer(name: str) -> ErrorInput:
    """Lengthen a tensor. That is safe even for a kernel that checks nothing, and reads it flat."""

    def changes(args: Args) -> Args | None:
        first, *rest = args[name] or [np.zeros(())]
        return {name: [resized(first, -1, 1), *rest]} if first.ndim else None

    return changes


def trace_element(
    function: Callable[..., Any], output: str, args: Mapping[str, Any], index: Index
) -> Trace:
    """Trace the element of a parameter that an output or an update belongs to."""
    which = int(last) % len(args["params"]) if (last := output.rpartition("_")[2]).isdigit() else 0
    lists = {name: x[which] for name, x in args.items() if isinstance(x, list | tuple) and x}
    own = {name: [in_double(x)[index] if name != "state_steps" else x] for name, x in lists.items()}
    given = ", ".join(f"{name} {number(x)}" for name, (x,) in own.items())
    new, old = function(**{**args, **own})[0], own["params"][0]
    steps = (
        f"{place(f'params_{which}', index)} is updated from its own values alone: {given}",
        f"with lr = {args['lr']}, it moves by {number(new - old)} to {number(new)}",
    )
    return Trace(steps)


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    for name in ("weight_decay", "dampening"):
        if args.get(name):
            yield Mistake(f"{name} is ignored", {name: 0.0})
    for name in ("maximize", "nesterov", "amsgrad"):
        if args.get(name):
            yield Mistake(f"{name} is ignored", {name: False})
    if "decoupled_weight_decay" in args:
        yield from other_values(args, "decoupled_weight_decay", SWITCH)
    if steps := args.get("state_steps"):
        yield Mistake(
            "the means are not corrected for their bias", {"state_steps": [2**40] * len(steps)}
        )
        yield Mistake("the step is counted twice", {"state_steps": [n + 1 for n in steps]})
        if min(steps):
            yield Mistake("this step is not counted", {"state_steps": [n - 1 for n in steps]})


PHRASES = {
    "kernel": "the {} kernel",
    "decay": "weight decay",
    "eight_elements": "a parameter of eight elements or more",
    "dampened": "dampening",
    "buffers": "{} momentum buffers",
    "step": "the {} step",
    "step=early": "an early step",
    "step=late": "a late step",
}


def optimizer(function: Callable[..., Any], algorithm: str, **fields: Any) -> OpSpec:
    trace = partial(trace_element, function)
    explainer = Explainer(partial(trace, "out"), mistakes, phrases=PHRASES, trace_of=trace)
    settings = " A setting may be rounded to float32 before it is used, as beta is in 1 − beta."
    return composite(
        function,
        algorithm + settings,
        dtypes=FLOATS + COMPLEX,
        explainer=explainer,
        examples=32,
        **fields,
    )


def adam(function: Callable[..., Any], *known: KnownValue, **options: Any) -> OpSpec:
    flags = dict.fromkeys(("decay", "maximize", "amsgrad"), SWITCH)
    return optimizer(
        function,
        "both running means, their corrections, the root and the quotient.",
        params={
            "params": State(),
            "grads": Data(gradient=False),
            "exp_avgs": State(),
            **dict.fromkeys(("exp_avg_sqs", "max_exp_avg_sqs"), State(squares)),
        },
        settings=("lr", "beta1", "beta2", "eps", "weight_decay"),
        options=Options(
            {**KERNELS, "step": tuple(STEPS), **flags, **options},
            valid=lambda row: row["decay"] or not row.get("decoupled_weight_decay"),
        ),
        sample_inputs=adam_inputs,
        features=adam_features,
        error_inputs={
            "a gradient that is too long": one_longer("grads"),
            "a running mean that is too long": one_longer("exp_avgs"),
        },
        known_values=known,
    )


def lists(**values: float) -> Args:
    return {name: [floats([x])] for name, x in values.items()}


SGD = lists(params=10, d_p_list=2, momentum_buffer_list=4) | {"lr": 0.5, "momentum": 0.25}
FIRST = lists(params=10, grads=-3, exp_avgs=0, exp_avg_sqs=0)
FIRST |= {"max_exp_avg_sqs": None, "state_steps": [0], "lr": 0.5, "eps": 1.0}
# The means become 3 and 12, and both corrections are 3/4.
SECOND = FIRST | lists(grads=4, exp_avgs=2, exp_avg_sqs=8) | {"beta1": 0.5, "beta2": 0.5}
SECOND |= {"state_steps": [1]}

SPECS = [
    optimizer(
        reference.sgd,
        "each sum and product of its formula.",
        params={
            "params": State(),
            "d_p_list": Data(gradient=False),
            "momentum_buffer_list": State(),
        },
        settings=("lr", "momentum", "dampening", "weight_decay"),
        options=Options(
            KERNELS
            | {"buffers": ("no", "old", "new")}
            | dict.fromkeys(("decay", "maximize", "dampened", "nesterov"), SWITCH),
            valid=lambda row: not (row["nesterov"] and (row["dampened"] or row["buffers"] == "no")),
        ),
        sample_inputs=sgd_inputs,
        features=sgd_features,
        error_inputs={
            "a gradient that is too long": one_longer("d_p_list"),
            "a buffer that is too long": one_longer("momentum_buffer_list"),
        },
        known_values=[
            KnownValue("momentum", SGD, ([8.5],)),
            KnownValue("dampening", SGD | {"dampening": 0.5}, ([9],)),
            KnownValue("nesterov", SGD | {"nesterov": True}, ([8.625],)),
            KnownValue(
                "first_step", SGD | {"momentum_buffer_list": None, "dampening": 0.5}, ([9], [2])
            ),
            KnownValue("decay_uphill", SGD | {"weight_decay": 0.5, "maximize": True}, ([8],)),
        ],
    ),
    adam(
        reference.adam,
        KnownValue("first_step", FIRST, ([10.375],)),
        KnownValue("second_step", SECOND, ([9.6],)),
        KnownValue("decay", FIRST | {"weight_decay": 0.4}, ([9.75],)),
        KnownValue("amsgrad", SECOND | lists(max_exp_avg_sqs=36.75) | {"amsgrad": True}, ([9.75],)),
        decoupled_weight_decay=SWITCH,
    ),
    adam(reference.adamw, KnownValue("decay", SECOND | {"weight_decay": 0.4}, ([7.6],))),
]
