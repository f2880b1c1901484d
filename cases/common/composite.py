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
from ...reference.arguments import in_double, is_floating
from ...reference.bounds.balls import RUNNING, Ball, is_representable
from ...reference.bounds.expected import Gradients
from ...reference.bounds.precision import FLOAT32, Precision
from ...reference.bounds.steps import RULES, Backward
from ...reference.bounds.terms import Terms
from ...reference.steps import Follower


@dataclass(eq=False)
class Value(Follower):
    tape: "Tape"
    terms: Terms
    shape: tuple[int, ...]
    is_setting: bool = False
    """Whether it comes of Python numbers alone."""
    gradients: list[Terms] = field(default_factory=list)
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

    def gradient(self) -> Terms:
        if not self.gradients:
            return Terms.of(Ball.of(np.zeros(self.shape), self.tape.p))
        terms = reduce(add, self.gradients)
        # That of a bias is a row.
        if terms.matrices and self.ndim == 1:
            return Terms.of(terms.total[0])
        return terms


@dataclass
class Tape:
    p: Precision
    steps: list[tuple[list[Any], list[Value], Backward | None]] = field(default_factory=list)
    updates: dict[Value, Value] = field(default_factory=dict)

    @property
    def for_settings(self) -> Precision:
        """A kernel takes a setting such as beta, and works out 1 − beta, in float32 at least."""
        return Precision.of("float64" if self.p.working.digits > FLOAT32.digits else "float32")

    def value(self, x: Terms | Ball, is_setting: bool = False) -> Value:
        if isinstance(x, Ball):
            return Value(self, Terms.of(x), x.shape, is_setting)
        a, b = x.matrices[0]
        return Value(self, x, (*a.shape[:-1], b.shape[-1]))

    def call(self, op: str, args: Any, options: Mapping[str, Any]) -> Value | list[Value]:
        values = [x for x in args if isinstance(x, Value)]
        settings = all(x.is_setting for x in values)
        p = self.for_settings if settings else self.p
        result: Terms | Ball | list[Ball]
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
        self, reference: Callable[..., Any], args: Mapping[str, Any], settings: Collection[str]
    ) -> tuple[dict[str, Value], Any]:
        """Return what stands for each floating tensor, by name, and what the reference returns."""
        tensors = {
            name: self.value(Ball.of(in_double(x), self.p))
            for name, x in items_of(args)
            if isinstance(x, np.ndarray) and is_floating(x)
        }
        numbers = {
            n: self.value(Ball.of(float(args[n]), self.for_settings), True) for n in settings
        }
        return tensors, reference(**with_items(args, tensors | numbers))

    def walk_back(self) -> None:
        while self.steps:
            operands, results, backward = self.steps.pop()
            if any(x.gradients for x in results):
                assert backward is not None, "this step has no gradient"
                found = backward(*(x.gradient() for x in results))
                for x, gradient in zip(operands, found, strict=False):
                    if isinstance(x, Value):
                        x.gradients.append(
                            Terms.of(gradient) if isinstance(gradient, Ball) else gradient
                        )
            for x in results:
                x.gradients.clear()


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
    """
    differentiable = [n for n, role in params.items() if isinstance(role, Data) and role.gradient]

    def bound(p: Precision, **args: Any) -> Expectation:
        tape = Tape(p)
        tensors, result = tape.run(reference, args, settings)
        # State that this call leaves alone, such as a buffer without momentum, must stay as it is.
        state = items_of(
            {n: args[n] for n, role in params.items() if getattr(role, "updated", False)}
        )
        after = {n: tape.updates.get(tensors[n], tensors[n]) for n, _ in state if n in tensors}
        first, *others = (x.ball(p).rounded() for x in named_results(result).values())
        first = replace(first, updates={name: x.ball(p).rounded() for name, x in after.items()})
        return (first, *others) if isinstance(result, tuple) else first

    def gradient(p: Precision, upstream: Upstream, **args: Any) -> Gradients:
        tape = Tape(p)
        tensors, result = tape.run(reference, args, settings)
        for out, up in zip(
            named_results(result).values(), named_results(upstream).values(), strict=True
        ):
            out.gradients.append(Terms.of(Ball.of(up, p)))
        tape.walk_back()
        wanted = (n for n, _ in items_of({n: args[n] for n in differentiable}) if n in tensors)
        return {name: tensors[name].gradient().total.rounded() for name in wanted}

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
