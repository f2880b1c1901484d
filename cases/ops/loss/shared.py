"""What the losses share. Each is a formula for one element or sample, and then a reduction."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import (
    Explainer,
    Index,
    Mistake,
    number,
    numbers,
    other_values,
    place,
    table,
)
from ....engine.options import Options
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec, summary
from ....engine.values import rounded
from ....reference.arguments import Array, Call
from ....reference.loss import REDUCTIONS
from ...common import axes
from ...common.elementwise import described, known
from ...common.invalid import resized, with_last

COST = 3
"""The cost of one element. A loss has several tensors, and its bound has many steps."""
ELEMENTWISE: dict[str, Sequence[Any]] = {"rank": (1, 2, 3, 4, 0), "reduction": REDUCTIONS}
"""The options of every loss that compares tensors element by element."""
SUMMED = " The terms are then summed in any order, and 0·inf may be 0 or NaN."
UPSTREAM = " Here g is the upstream gradient of one term."


def shape_for(d: Draw) -> axes.Shape:
    return axes.shape_of(d, d["rank"], cost=COST)


def pair(d: Draw) -> tuple[Array, Array]:
    """Draw two operands, which sometimes agree in many places."""
    x, y = (d.data(*shape) for shape in axes.operand_shapes(d, shape_for(d)))
    if x.shape == y.shape and d.one_in(4):
        y = np.where(d.rng.random(x.shape) < 0.5, x, y)
    return x, y


def logits(d: Draw, shape: axes.Shape) -> Array:
    """Draw ordinary data, or a confident model's logits, up to where exp overflows in any type."""
    x = d.data(*shape)
    if d["values"] not in ("normal", "whole", "sparse", "cancelling") or not d.one_in(2):
        return x
    return rounded(x.astype(np.float64) * d.choice([8, 40, 400]), d.dtype)


def weights(d: Draw, shape: axes.Shape) -> Array:
    return np.asarray(abs(d.data(*shape))) if d.one_in(2) else uniform(d, shape, 0.1, 3)


def uniform(d: Draw, shape: axes.Shape, low: float, high: float) -> Array:
    return rounded(np.asarray(d.rng.uniform(low, high, shape)), d.dtype)


def with_one(d: Draw, x: Array, value: float) -> Array:
    """Return `x` with `value` in one random place, unless it is empty."""
    out = x.flatten()
    out[d.rng.integers(0, out.size, 1) if out.size else []] = value
    return out.reshape(x.shape)


def set_last(name: str, value: Any) -> ErrorInput:
    """Set an argument's last element to `value`, which may be a function of the arguments."""

    def changes(args: Args) -> Args | None:
        if not np.size(args[name]):
            return None
        changed = with_last(np.asarray(args[name]), value(args) if callable(value) else value)
        return {name: changed if isinstance(args[name], np.ndarray) else tuple(changed.tolist())}

    return changes


def one_longer(name: str, than: str | None = None) -> ErrorInput:
    """Lengthen an argument's last axis, unless it or that of `than` has length 1 and broadcasts."""

    def changes(args: Args) -> Args | None:
        shapes = [np.shape(args[each]) for each in (name, than or name)]
        fixed = all(shape and shape[-1] > 1 for shape in shapes)
        return {name: resized(args[name], -1, 1)} if fixed else None

    return changes


TARGET_ERRORS = {"target one longer": one_longer("target", "input")}
WEIGHT_ERRORS = TARGET_ERRORS | {"weight one longer": one_longer("weight")}
unreduced = partial(known, reduction="none")


def operands(tensors: Call, shape: Index, index: Index) -> Iterator[str]:
    """Yield the element of each tensor that one loss reads, or its vector along the last axis."""
    for name, x in tensors.items():
        if isinstance(x, np.ndarray) and x.ndim > len(shape):
            yield f"{name} = {numbers(np.broadcast_to(x, (*shape, x.shape[-1]))[index])}"
        elif isinstance(x, np.ndarray):
            yield f"{name} = {number(np.broadcast_to(x, shape)[index])}"


def loss_spec(
    reference: Callable[..., Array],
    bound: Callable[..., Any],
    gradient: Callable[..., Any],
    formula: str,
    *known_values: KnownValue,
    options: Options,
    sample_inputs: Callable[[Draw], Args],
    features: Callable[[Call], Args],
    error_inputs: Mapping[str, ErrorInput],
    phrases: Mapping[str, str] = axes.PHRASES,
    shown: Callable[[Call], Call] = dict,
    divisor: Callable[[Call, int], str] = lambda args, count: str(count),
    more_mistakes: Callable[[Call], Iterable[Mistake]] = lambda args: (),
    examples: int = 8,
    **fields: Any,
) -> OpSpec:
    """Return the spec of a loss. `fields` go to `OpSpec` as they are.

    An option that starts with a parameter's default holds values of that parameter. It becomes an
    argument and a feature without the help of `sample_inputs` and `features`. An explanation
    quotes the `formula`, the tensors that `shown` returns, and the mean's `divisor` in words.
    """
    parameters = signature(reference).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    passed = [n for n, values in options.values.items() if (n, values[0]) in defaults.items()]

    def trace(args: Call, index: Index) -> Trace:
        losses = reference(**{**args, "reduction": "none"})
        steps = [f"each loss is {formula}{', with its weight' * (args.get('weight') is not None)}"]
        if args["reduction"] == "none":
            made_of = ", ".join(operands(shown(args), losses.shape, index))
            result = f"{place('out', index)} = {number(losses[index])}"
            return Trace((*steps, f"{made_of}, so {result}" if made_of else result))
        steps.append(f"the losses add up to {number(losses.sum())}")
        if args["reduction"] != "sum":
            steps.append(f"they are divided by {divisor(args, losses.size)}")
        rows = ((place("loss", at), losses[at]) for at in np.ndindex(losses.shape))
        return Trace(tuple(steps), table(("term", "value"), rows))

    def mistakes(args: Call) -> Iterator[Mistake]:
        if args["reduction"] != "none":
            kinds = (kind for kind in options.values["reduction"] if kind != "none")
            yield from other_values(args, "reduction", kinds)
        for name, default in defaults.items():
            changed = args[name] is not None if default is None else args[name] != default
            if changed and name != "reduction":
                yield Mistake(f"{name} is left at {default!r}", {name: default})
        yield from more_mistakes(args)

    return OpSpec(
        reference,
        bound=described(summary(bound) + SUMMED, bound),
        gradient=described(summary(gradient) + UPSTREAM, gradient),
        options=options,
        sample_inputs=lambda d: {name: d[name] for name in passed} | sample_inputs(d),
        features=lambda args: {name: args[name] for name in passed} | features(args),
        error_inputs={"unknown reduction": lambda a: {"reduction": "max"}, **error_inputs},
        known_values=known_values,
        explainer=Explainer(trace, mistakes, phrases={**axes.PHRASES, **phrases}),
        examples=examples,
        **fields,
    )
