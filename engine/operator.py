"""All that the engine knows of an operator."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from ..adapters.native import FLOATS, UPDATED, first_result, items_of, named_results
from ..reference.arguments import Array, is_floating
from ..reference.bounds.expected import Expected
from ..reference.bounds.precision import Precision
from .case import Case
from .errors import UsageError, unknown
from .explainer import Explainer
from .models import Model
from .options import Options, Row, Scope
from .results import OperatorInfo
from .vocabulary import CHECKS, Check

Features = dict[str, str]
"""A case in words: its options, and facts about it. Coverage, triggers and the ledger use them."""

Pick = Callable[[int], int]
"""Draws an integer from 0 up to its argument. Every choice of a strategy is one of these."""

Result = Array | tuple[Array, ...]
Expectation = Expected | tuple[Expected, ...]

REFUSALS = (ValueError, TypeError, IndexError)


Data = Callable[[tuple[int, ...], str], Array]
"""Draws ordinary data of a shape and a dtype."""


class Sketching(Protocol):
    """How a call that has blanks for its tensors becomes a case."""

    def knows(self, name: str) -> bool:
        """Whether it has values of a special kind for this argument."""

    def settle(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """With values for the tensors that spell a shape. Raises as the reference would."""

    def footprint(self, op: "Operator", args: Mapping[str, Any]) -> int:
        """The most bytes that judging it can take. This allocates nothing, and raises likewise."""

    def fill(
        self, op: "Operator", args: Mapping[str, Any], rng: Generator, number: int
    ) -> tuple[dict[str, Any], Data]:
        """With valid values, of a kind that `number` chooses; and a source of more such data."""


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    family: str
    dtypes: tuple[str, ...]
    reference: Callable[..., Result]
    expect: Callable[..., Expectation]
    expect_gradient: Callable[..., dict[str, Expected]] | None
    data: tuple[str, ...]
    """The arguments that have the dtype under test."""
    differentiable: tuple[str, ...]
    extensions: tuple[str, ...]
    """The parameters that torch does not have."""
    options: Options
    variations: Callable[[Check, str], Mapping[str, Sequence[Any]]]
    """For a check and dtype, what else to vary. A value listed twice comes twice as often."""
    draw: Callable[[Pick, Check, str, Row], Case | None]
    """The body of the strategy for a check, a dtype, and a row of options and variations."""
    describe: Callable[[Mapping[str, Any]], Mapping[str, Any]]
    """A valid call's options and facts, from its complete arguments."""
    examples: int
    """The cases for each floating dtype and check in a default run."""
    explainer: Explainer
    formula: tuple[str, ...]
    """The bound, in a few lines."""
    result_dtype: Callable[[Mapping[str, Any], str], str] | None = None
    """From a call and its dtype: the type of "out", where that is an exception to the rule."""
    updates: tuple[str, ...] = ()
    """The arguments that some calls update in place."""
    shapes: tuple[str, ...] = ()
    """The arguments that may be tensors, and yet only spell numbers or a shape."""
    other_dtypes: tuple[str, ...] = ()
    """Those that only Paddle takes. They are judged when a file has them, and never generated."""
    sketching: Sketching | None = None
    breakable: bool = True
    """Whether it knows of invalid calls."""
    calls: Mapping[str, str] = field(default_factory=dict)
    """For another package's operator, its function in each framework: `module:function`."""
    whole_domain: bool = True
    """Whether every call that the reference takes is to be tested, and not only those drawn."""
    elementwise: bool = False
    """Whether each output depends only on the elements that broadcast to its place."""
    models: Callable[[], Mapping[str, Model]] = dict
    """Loads the models of defects that a ledger entry may name."""

    @property
    def info(self) -> OperatorInfo:
        return OperatorInfo(self.name, self.family, self.formula)

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.reference).parameters

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {n: p.default for n, p in self.parameters.items() if p.default is not p.empty}

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name in self.parameters if name not in self.defaults)

    @property
    def usual_dtype(self) -> str:
        return "float32" if "float32" in self.dtypes else self.dtypes[0]

    @property
    def portable(self) -> Scope:
        """The calls that torch's signature can express."""
        return Scope(frozenset(self.extensions), extensions=False)

    def checks(self, dtype: str) -> tuple[Check, ...]:
        has_gradient = self.expect_gradient is not None and "float" in dtype
        applies = {"gradient": has_gradient, "invalid": self.breakable}
        return tuple(check for check in CHECKS if applies.get(check, True))

    def complete(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter, with the defaults filled in."""
        return {name: args.get(name, self.defaults.get(name)) for name in self.parameters}

    def trimmed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """In the signature's order, without what is at its default."""

        def at_default(name: str) -> bool:
            value, default = args[name], self.defaults.get(name, inspect.Parameter.empty)
            return type(value) is type(default) and value == default

        return {
            name: args[name] for name in self.parameters if name in args and not at_default(name)
        }

    def out(self, args: Mapping[str, Any]) -> Array:
        """The reference's result, or the first of its tuple."""
        with np.errstate(all="ignore"):
            return first_result(self.reference(**args))

    def expected(self, p: Precision, args: Mapping[str, Any]) -> dict[str, Expected]:
        """Of the forward pass, by output."""
        return by_output(self.expect(p, **self.complete(args)))

    def dtype_of(self, args: Mapping[str, Any]) -> str:
        """That of a call's data."""
        groups = {name: args.get(name) for name in self.data}, args
        arrays = (x for group in groups for _, x in items_of(group) if isinstance(x, np.ndarray))
        return next((x.dtype.name for x in arrays), "none")

    def dtype_for(self, case: Case, output: str, value: Array) -> str:
        """What type an output of the forward pass must have, if the reference gives `value`."""
        if self.result_dtype is not None and output == "out":
            return self.result_dtype(self.complete(case.args), case.dtype)
        if not is_floating(value):
            return value.dtype.name
        return case.working_dtype if case.working_dtype in FLOATS else "float32"

    def validate(self, case: Case) -> None:
        """Raises `UsageError` unless a case from a file is a proper case of this operator."""
        for name in case.args.keys() - self.parameters.keys():
            raise unknown(f"parameter of {self.name}", name, self.parameters)
        if missing := [name for name in self.required if name not in case.args]:
            raise UsageError(f"the case lacks the argument {missing[0]}")
        if case.dtype not in (*self.dtypes, *self.other_dtypes):
            raise UsageError(f"{self.name} is not defined for {case.dtype}")
        if (case.check == "invalid") != (case.broken is not None):
            raise UsageError('`broken` goes with check = "invalid", and only with it')
        tensors, first = case.data_of(self.differentiable), next(iter(self.parameters))
        leading = case.tensors_of([first]) or isinstance(case.args[first], int | float)
        typed = all(case.tensors[n].dtype.name == case.dtype for n in tensors)
        if not (typed and (case.broken or (leading and case.tensors))):
            raise UsageError(f"the case's data must be arrays of {case.dtype}")
        if odd := [n for n, v in case.args.items() if overflows(v)]:
            raise UsageError(f"{odd[0]} holds an integer past 64 bits")
        if set(case.wrt) - set(tensors) or case.layouts.keys() - case.tensors.keys():
            raise UsageError("`wrt` or `layouts` names what is no tensor of the case")
        refusal = self.refusal(case.args)
        if (refusal is None) != (case.broken is None):
            raise UsageError(
                f"the case is invalid: {refusal}" if refusal else "the case is not invalid"
            )
        if (case.upstream is None) == bool(case.wrt) or (case.check == "gradient" and not case.wrt):
            raise UsageError("a gradient needs both `upstream` and `wrt`")
        if case.upstream is not None and refusal is None:
            out = self.out(case.args)
            dtype = self.dtype_for(case, "out", out)
            if (case.upstream.shape, case.upstream.dtype.name) != (out.shape, dtype):
                raise UsageError(f"upstream must be {dtype} of the output's shape, {out.shape}")

    def refusal(self, args: Mapping[str, Any]) -> str | None:
        """Why the reference refuses these arguments, if it does."""
        try:
            with np.errstate(all="ignore"):
                self.reference(**args)
        except REFUSALS as error:
            return str(error)
        return None


def by_output(expectation: Expectation) -> dict[str, Expected]:
    updates = first_result(expectation).updates
    return named_results(expectation) | {UPDATED + name: updates[name] for name in updates}


def overflows(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(overflows, value))
    return isinstance(value, int) and not -(2**63) <= value < 2**63
