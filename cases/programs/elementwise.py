"""Arithmetic, casts, comparisons and functions of one number, with their derivatives."""

from collections.abc import Callable
from functools import partial
from math import frexp, log, pi, sqrt
from typing import Any

import numpy as np

from ...engine.programs.errors import Range
from ...engine.programs.moves import View
from ...engine.programs.rules import Bounded, Comparison, Curve, Formula, Rule, Vjp
from ...engine.programs.tape import Tape, Tensor
from ...engine.spec import OpSpec
from ...reference.activation import GELU_CUBIC, sigmoid
from ...reference.arguments import Array
from ...reference.bounds.precision import FORMATS

Results = tuple[Tensor, ...] | Tensor | None


def applied(tape: Tape, rule: Rule, **args: Any) -> tuple[Tensor, ...]:
    """Broadcast the tensors first, so that a gradient is summed in a step of its own."""
    tensors = {name: x for name, x in args.items() if isinstance(x, Tensor)}
    shape = np.broadcast_shapes(*(x.shape for x in tensors.values()))
    return tape.apply(rule, **args | {name: x.expand(*shape) for name, x in tensors.items()})


def is_real(*operands: Any) -> bool:
    return any(x.floating if isinstance(x, Tensor) else isinstance(x, float) for x in operands)


def real(tape: Tape, x: Any, divisor: bool = False) -> Tensor:
    """Return an operand as a floating tensor."""
    if not isinstance(x, Tensor):
        return tape.number(x, divisor)
    return x if x.floating else x.through(View(partial(np.asarray, dtype=float), rounds=True))


def to(tape: Tape, op: OpSpec, /, input: Tensor, dtype: str) -> Results:
    """A cast between floating types keeps the exact value. Its rounding is its error."""
    if dtype not in FORMATS:
        return None
    if not input.floating:
        return real(tape, input)
    old, new = FORMATS[input.dtype], FORMATS[dtype]
    loses = [a.digits < b.digits or a.normal > b.normal for a, b in ((new, old), (old, new))]
    return input.through(View(rounds=loses[0], rounds_gradients=loses[1]))


def add(tape: Tape, op: OpSpec, /, input: Any, other: Any, alpha: float) -> Results:
    if not is_real(input, other):
        return None

    def vjp(g: Array, out: Array, **args: Any) -> dict[str, Callable[[], Array]]:
        return {"input": lambda: g, "other": lambda: g if op.name == "add" else -g}

    first, second = real(tape, input), real(tape, other)
    # Subtracting a row's mean or maximum would cancel any error that the row's gradients share.
    centres = op.name == "sub" and second.value.size < first.value.size
    rule = Formula(
        op, vjp, rounds_gradients=False, cancels=True, apart="other" if centres else None
    )
    return applied(tape, rule, input=first, other=second if alpha == 1 else second * alpha)


def scales_exactly(x: Any, factor: Any) -> bool:
    """Say whether a factor is a power of two that keeps a tensor within its type's range."""
    if not (isinstance(x, Tensor) and x.floating) or isinstance(factor, Tensor):
        return False
    is_power = abs(frexp(factor)[0]) == 1 / 2
    return is_power and not Range.of(x.value * factor, FORMATS[x.dtype], False, True)


def mul(tape: Tape, op: OpSpec, /, input: Any, other: Any) -> Results:
    def vjp(g: Array, out: Array, input: Array, other: Array) -> dict[str, Callable[[], Array]]:
        return {"input": lambda: g * other, "other": lambda: g * input}

    if not is_real(input, other):
        return None
    rule = Formula(op, vjp, rounds=not scales_exactly(input, other))
    return applied(tape, rule, input=real(tape, input), other=real(tape, other))


def div(tape: Tape, op: OpSpec, /, input: Any, other: Any, rounding_mode: str | None) -> Results:
    """A kernel may multiply by the reciprocal, whose rounding all quotients then share."""
    if rounding_mode is not None:
        return None
    if isinstance(other, int | float) and other and scales_exactly(input, 1 / other):
        return tape.call("mul", input, 1 / other)

    def vjp(g: Array, out: Array, input: Array, other: Array) -> dict[str, Callable[[], Array]]:
        return {"input": lambda: g / other, "other": lambda: -g * out / other}

    divisor = real(tape, other, divisor=True)
    divisor = divisor.rounded_again() if isinstance(other, Tensor) else divisor
    return applied(tape, Formula(op, vjp, apart="other"), input=real(tape, input), other=divisor)


def power(tape: Tape, op: OpSpec, /, input: Any, exponent: Any) -> Results:
    if not (isinstance(input, Tensor) and input.floating) or isinstance(exponent, Tensor):
        return None
    if exponent == 2:
        return input.then("square")
    vjp = of_slope(lambda x, y, exponent: exponent * x ** (exponent - 1))
    return tape.apply(Curve(op, vjp), input=input, exponent=exponent) if exponent else None


def where(tape: Tape, op: OpSpec, /, condition: Tensor, input: Any, other: Any) -> Results:
    def vjp(
        g: Array, out: Array, condition: Array, **data: Array
    ) -> dict[str, Callable[[], Array]]:
        return {
            "input": lambda: np.where(condition, g, 0),
            "other": lambda: np.where(condition, 0, g),
        }

    if not is_real(input, other):
        return None
    rule = Formula(op, vjp, rounds=False, rounds_gradients=False)
    return applied(
        tape, rule, condition=condition, input=real(tape, input), other=real(tape, other)
    )


def masked_fill(tape: Tape, op: OpSpec, /, input: Tensor, mask: Tensor, value: Any) -> Results:
    return mask.then("where", value, input) if input.floating else None


def extreme(tape: Tape, op: OpSpec, /, input: Any, other: Any) -> Results:
    """At a tie each operand gets half of the gradient."""

    def vjp(g: Array, out: Array, input: Array, other: Array) -> dict[str, Callable[[], Array]]:
        first = (1 + np.sign(input - other if op.name == "maximum" else other - input)) / 2
        first = np.where(input == other, 0.5, first)
        return {"input": lambda: g * first, "other": lambda: g * (1 - first)}

    if not is_real(input, other):
        return None
    rule = Formula(op, vjp, smooth=False, rounds=False, rounds_gradients=False)
    return applied(tape, rule, input=real(tape, input), other=real(tape, other))


def clamp(tape: Tape, op: OpSpec, /, input: Tensor, min: Any, max: Any) -> Results:
    if not input.floating:
        return None
    input = input if min is None else input.then("maximum", min)
    return input if max is None else input.then("minimum", max)


def compare(tape: Tape, op: OpSpec, /, input: Any, other: Any) -> Results:
    if not is_real(input, other):
        return None
    return tape.apply(Comparison(op), input=real(tape, input), other=real(tape, other))


def nan_to_num(tape: Tape, op: OpSpec, /, input: Tensor, **fills: float | None) -> Results:
    """The defaults are those of the tensor's type in the reference, and not of float64."""
    largest = FORMATS[tape.dtype].largest
    usual = {"nan": 0.0, "posinf": largest, "neginf": -largest}
    given = {name: x for name, x in fills.items() if x is not None}
    return tape.apply(Bounded(op), input=input, **usual | given)


def of_slope(slope: Callable[..., Any]) -> Vjp:
    return lambda g, out, input, **options: {"input": lambda: g * slope(input, out, **options)}


def gelu(tape: Tape, op: OpSpec, /, input: Tensor, approximate: str) -> Results:
    if approximate == "none":
        curve = (input * sqrt(1 / 2)).then("erf")
    else:
        curve = ((input + input.then("square") * input * GELU_CUBIC) * sqrt(2 / pi)).then("tanh")
    return input * (curve + 1) * 0.5


CURVES: dict[str, Callable[..., Any]] = {
    "exp": lambda x, y: y,
    "expm1": lambda x, y: np.exp(x),
    "log": lambda x, y: 1 / x,
    "log1p": lambda x, y: 1 / (1 + x),
    "log2": lambda x, y: 1 / (x * log(2)),
    "sqrt": lambda x, y: 0.5 / y,
    "rsqrt": lambda x, y: -0.5 * y**3,
    "reciprocal": lambda x, y: -y * y,
    "sin": lambda x, y: np.cos(x),
    "cos": lambda x, y: -np.sin(x),
    "tanh": lambda x, y: (1 - y) * (1 + y),
    "erf": lambda x, y: 2 / sqrt(pi) * np.exp(-x * x),
    "sigmoid": lambda x, y: y * (1 - y),
    "logsigmoid": lambda x, y: sigmoid(-x),
    "silu": lambda x, y: sigmoid(x) * (1 + x * sigmoid(-x)),
}
"""The slope of each function, from its argument and its value. A run has that value rounded."""
IN_FLOAT32 = {
    **dict.fromkeys(CURVES.keys() - {"sigmoid", "logsigmoid", "silu"}, ("forward",)),
    **dict.fromkeys(("exp", "log", "tanh"), ("forward", "backward")),
    "sigmoid": ("backward",),
}
"""The passes that are one call of a library. A half kernel may compose the others step by step."""
STEPS = ("floor", "ceil", "trunc", "sign")
EXACT: dict[str, Callable[..., Any]] = {
    "abs": lambda x, y: np.sign(x),
    "relu": lambda x, y: x > 0,
    **dict.fromkeys(STEPS, lambda x, y: 0.0),
}
"""The same for functions that have a kink or a jump, and do not round."""
RULES: dict[str, Callable[[OpSpec], Rule]] = {
    **{
        name: partial(
            Curve,
            vjp=of_slope(slope),
            in_float32=IN_FLOAT32.get(name, ()),
            recomputed=name == "exp",
        )
        for name, slope in CURVES.items()
    },
    **{
        name: partial(
            Formula, vjp=of_slope(slope), smooth=False, rounds=False, rounds_gradients=False
        )
        for name, slope in EXACT.items()
    },
    "neg": partial(Formula, vjp=of_slope(lambda x, y: -1), rounds=False, rounds_gradients=False),
    "square": partial(Formula, vjp=of_slope(lambda x, y: 2 * x)),
}


def unary(tape: Tape, op: OpSpec, /, input: Tensor, **options: Any) -> Results:
    return tape.apply(RULES[op.name](op), input=input, **options) if input.floating else None


def rounded(tape: Tape, op: OpSpec, /, input: Tensor, decimals: int) -> Results:
    if decimals or not input.floating:
        return None
    return tape.apply(RULES["floor"](op), input=input)


def add_scaled(
    tape: Tape, op: OpSpec, /, input: Any, tensor1: Any, tensor2: Any, value: float
) -> Results:
    if not is_real(input, tensor1, tensor2):
        return None
    term = tape.call("mul" if op.name == "addcmul" else "div", tensor1, tensor2)[0]
    return tape.call("add", input, term, alpha=value)


DEFINITIONS: dict[str, Callable[..., Results]] = {
    **dict.fromkeys(RULES, unary),
    **dict.fromkeys(("add", "sub"), add),
    **dict.fromkeys(("maximum", "minimum"), extreme),
    **dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge"), compare),
    **dict.fromkeys(("addcmul", "addcdiv"), add_scaled),
    **{each.__name__: each for each in (to, mul, div, where, masked_fill, clamp, nan_to_num, gelu)},
    "pow": power,
    "round": rounded,
}
