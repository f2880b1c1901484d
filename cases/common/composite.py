"""The bound and the gradient of an operator that is written in the calls of `reference/steps.py`.

Its reference is run once on balls, which gives the running error of its outputs. The steps are then
walked backwards by the chain rule, which gives that of its gradients.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ...adapters.native import items_of, named_results, with_items
from ...engine.case import Upstream
from ...engine.params import Data, Role
from ...engine.spec import Expectation, OpSpec
from ...reference.arguments import in_double, is_inexact, view_as_real
from ...reference.bounds.balls import RUNNING, Ball, is_representable
from ...reference.bounds.expected import ANY_SPECIAL, Expected, Gradients
from ...reference.bounds.precision import FLOAT32, Precision
from ...reference.bounds.steps import RULES, Backward
from ...reference.bounds.terms import PendingSum
from ...reference.steps import Follower


@dataclass(eq=False)
class Value(Follower):
    tape: "Tape"
    terms: PendingSum
    shape: tuple[int, ...]
    is_setting: bool = False
    """Whether it comes of Python numbers alone."""
    gradients: list[PendingSum] = field(default_factory=list)
    """What each step that reads it sends back."""

    def follow(self, op: str, /, *args: Any, **options: Any) -> Any:
        return self.tape.call(op, args[0] if isinstance(args[0], list) else args, options)

    def becomes(self, new: "Value") -> None:
        self.tape.updates[self] = new

    def kept(self) -> Any:
        return self.follow("kept", self)

    def __bool__(self) -> bool:
        return bool(self.terms.total.value)

    def ball(self, p: Precision) -> Ball:
        """Return it as an operand. A setting may be rounded again, as the tensors are."""
        x = self.terms.total
        if not self.is_setting or x.p == p:
            return x
        rounds = bool(x.radius) or not is_representable(float(x.value), p)
        return replace(x, p=p).step(x.value, x.radius, x.may_be_nonfinite, rounds, rounds, True)

    def gradient(self) -> PendingSum:
        if not self.gradients:
            return PendingSum.of(Ball.of(np.zeros(self.shape), self.tape.p))
        terms = reduce(add, self.gradients)
        # That of a bias is a row.
        if terms.matrices and self.ndim == 1:
            return PendingSum.of(terms.total[0])
        return terms


@dataclass
class Tape:
    p: Precision
    tensors: dict[str, Value] = field(default_factory=dict)
    """What stands for each floating tensor of the call."""
    steps: list[tuple[list[Any], list[Value], Backward | None]] = field(default_factory=list)
    updates: dict[Value, Value] = field(default_factory=dict)

    @property
    def for_settings(self) -> Precision:
        """A kernel takes a setting such as beta, and works out 1 − beta, in float32 at least."""
        return Precision.of("float64" if self.p.working.digits > FLOAT32.digits else "float32")

    def value(self, x: PendingSum | Ball, is_setting: bool = False) -> Value:
        if isinstance(x, Ball):
            return Value(self, PendingSum.of(x), x.shape, is_setting)
        a, b = x.matrices[0]
        return Value(self, x, (*a.shape[:-1], b.shape[-1]))

    def call(self, op: str, args: Any, options: Mapping[str, Any]) -> Value | list[Value]:
        values = [x for x in args if isinstance(x, Value)]
        settings = all(x.is_setting for x in values)
        p = self.for_settings if settings else self.p
        result: PendingSum | Ball | list[Ball]
        backward: Backward | None
        if op == "add" and len(values) == 2 and all(x.terms.matrices for x in values):
            result, backward = args[0].terms + args[1].terms, lambda up: [up.total] * 2
        else:
            balls = (
                x.ball(p) if isinstance(x, Value) else Ball.of(x, p) for x in args if x is not None
            )
            options = {n: x.ball(p) if isinstance(x, Value) else x for n, x in options.items()}
            result, backward = RULES[op](*balls, **options)
        made = [self.value(x, settings) for x in (result if isinstance(result, list) else [result])]
        self.steps.append((args, made, backward))
        return made if isinstance(result, list) else made[0]

    def run(
        self, reference: Callable[..., Any], args: Mapping[str, Any], settings: Collection[str] = ()
    ) -> Any:
        """Return what the reference does, with a `Value` for each tensor."""
        for name, x in items_of(args):
            if isinstance(x, np.ndarray) and is_inexact(x):
                self.tensors[name] = self.value(Ball.of(view_as_real(in_double(x)), self.p))
        p = self.for_settings
        numbers = {name: self.value(Ball.of(float(args[name]), p), True) for name in settings}
        return reference(**with_items(args, self.tensors | numbers))

    def gradients(self, result: Any, upstream: Upstream, wanted: Mapping[str, Any]) -> Gradients:
        """Return the gradients of the floating tensors among the arguments `wanted`."""
        upstreams = named_results(upstream)
        for name, out in named_results(result).items():
            out.gradients.append(PendingSum.of(Ball.of(upstreams[name], self.p)))
        self.walk_back()
        names = (name for name, _ in items_of(wanted) if name in self.tensors)
        return {name: self.tensors[name].gradient().total.rounded() for name in names}

    def walk_back(self) -> None:
        while self.steps:
            operands, results, backward = self.steps.pop()
            if any(x.gradients for x in results):
                assert backward is not None, "this step has no gradient"
                found = backward(*(x.gradient() for x in results))
                for x, gradient in zip(operands, found, strict=False):
                    if isinstance(x, Value):
                        x.gradients.append(
                            PendingSum.of(gradient) if isinstance(gradient, Ball) else gradient
                        )
            for x in results:
                x.gradients.clear()


def as_complex(parts: Expected) -> Expected:
    """Join the parts. A complex product with a real number may pass NaN from one to the other."""
    value = np.ascontiguousarray(parts.value).view(np.complex128)[..., 0]
    special = ANY_SPECIAL * (parts.special.any(-1) | ~np.isfinite(value))
    error = np.hypot.reduce(parts.error, -1)
    return Expected(value, np.asarray(error), np.asarray(special), parts.scale)


def composite(
    reference: Callable[..., Any],
    algorithm: str,
    *,
    params: Mapping[str, Role],
    settings: Collection[str] = (),
    **fields: Any,
) -> OpSpec:
    """Return the spec of an operator whose bound and gradient follow from its reference.

    `algorithm` names its steps for the report. `settings` are the numbers that it computes with.
    It gets a complex tensor as a real one, with the two parts along one more axis.
    """
    data = {name: role for name, role in params.items() if isinstance(role, Data)}
    differentiable = [name for name, role in data.items() if role.gradient]

    def bound(p: Precision, **args: Any) -> Expectation:
        # A step that has no gradient is an optimiser's, in which no long sum averages out.
        p = p if differentiable else replace(p, random=False)
        in_parts = any(np.iscomplexobj(x) for _, x in items_of(args))

        def allowed(x: Value) -> Expected:
            return as_complex(x.ball(p).rounded()) if in_parts else x.ball(p).rounded()

        result = (tape := Tape(p)).run(reference, args, settings)
        first, *others = map(allowed, named_results(result).values())
        # State that this call leaves alone, such as a buffer without momentum, must stay as it is.
        state = dict(items_of({name: args[name] for name, role in data.items() if role.updated}))
        after = {n: allowed(tape.updates.get(x, x)) for n, x in tape.tensors.items() if n in state}
        first = replace(first, updates=after)
        return (first, *others) if isinstance(result, tuple) else first

    def gradient(p: Precision, upstream: Upstream, **args: Any) -> Gradients:
        result = (tape := Tape(p)).run(reference, args, settings)
        return tape.gradients(result, upstream, {name: args[name] for name in differentiable})

    bound.__doc__ = f"{RUNNING} {algorithm}"
    gradient.__doc__ = (
        f"{RUNNING} the chain rule through the same steps. What several steps send back to one "
        "tensor may be added in any order, and a slope may come from the saved activation."
    )
    return OpSpec(
        reference,
        bound=bound,
        gradient=gradient if differentiable else None,
        params=params,
        **fields,
    )
