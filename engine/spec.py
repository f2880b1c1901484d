"""The one description of an operator, from which everything else about it is derived."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, ClassVar, Literal

import numpy as np

from ..adapters.messages import Returned
from ..adapters.native import (
    COMPLEX,
    FLOATS,
    HALF_FLOATS,
    INEXACT,
    UPDATED,
    ResultForm,
    first_result,
    items_of,
    named_results,
    part_type,
)
from ..adapters.registry import ADAPTERS
from ..reference.arguments import Array, is_floating, is_inexact
from ..reference.bounds.expected import Expected
from ..reference.bounds.precision import Precision
from .case import UPSTREAM, Case
from .draw import Draw
from .explainer import Explainer
from .large.split import BUDGET, LargeCall, Split
from .layer import Layer
from .memory_estimates import LIKE_INPUTS, PER_ELEMENT, MemoryEstimate
from .models import Model
from .options import Options, Scope
from .params import Data, Held, Role, Shape
from .randomness import shuffled
from .results import OperatorInfo
from .values import rounded

Args = dict[str, Any]
ErrorInput = Callable[[Args], Args | None]
"""Takes a valid call's complete arguments, and returns the changes that make it invalid.

It returns None for a call that cannot be made invalid in this way.
"""
Features = dict[str, str]
"""A case in words: its options, and facts about it. Coverage, triggers and the ledger use them."""
Result = Array | tuple[Array, ...]
Promotes = Literal["common", "input", "either"]
"""Whether data of mixed types give their common type, that of the first tensor, or either."""
Expectation = Expected | tuple[Expected, ...]

REFUSALS = (ValueError, TypeError, IndexError)
FEW_ELEMENTS = 2**10
"""A call whose tensors have fewer elements than this is never taken for a large one."""


@dataclass(frozen=True)
class KnownValue:
    """A call whose result is known without the reference: published, or worked out by formula."""

    name: str
    args: Args
    right: Any
    """The result as a flat or nested list, or a tuple of such lists.

    In a tuple, None stands for an output that has no single right value.
    """


@dataclass(frozen=True, eq=False)
class OpSpec:
    reference: Callable[..., Result]
    """The definition. The operator has its name and its signature."""
    _: KW_ONLY
    bound: Callable[..., Expectation]
    """`bound(precision, **args)` returns what a kernel may give.

    The first paragraph of its docstring states the bound for the report.
    """
    gradient: Callable[..., dict[str, Expected]] | None = None
    """`gradient(precision, upstream, **args)` does the same for the gradient of each tensor.

    `upstream` is a tuple if the operator has several floating outputs.
    """
    fit_upstream: Callable[[Mapping[str, Any], tuple[Array, ...]], tuple[Array, ...]] | None = None
    """Turns random upstream gradients into those of a loss that the call's outputs allow."""
    dtypes: tuple[str, ...] = FLOATS
    params: Mapping[str, Role]
    """The role of each parameter that may be a tensor."""
    options: Options = field(default_factory=lambda: Options({}))
    sample_inputs: Callable[[Draw], Args]
    """Draws a valid call that has the options of the `Draw`."""
    error_inputs: Mapping[str, ErrorInput] = field(default_factory=dict)
    features: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda args: {}
    """Returns a valid call's options, and facts about it, from its complete arguments."""
    known_values: Sequence[KnownValue] = ()
    explainer: Explainer = field(default_factory=Explainer)
    examples: int = 24
    """The cases for each floating dtype and check in a default run."""
    memory: MemoryEstimate = LIKE_INPUTS
    result_dtype: Callable[[Mapping[str, Any], str], str] | None = None
    """Returns the type of "out" for a call and its dtype, where `dtype_for` would be wrong."""
    other_dtypes: tuple[str, ...] = ()
    """Types that only Paddle takes. They are judged when a file has them, and never generated."""
    elementwise: bool = False
    """Whether each output depends only on the elements that broadcast to its place."""
    random: Callable[[Mapping[str, Any]], bool] = lambda args: False
    """Says whether a call draws random numbers. The reference then gives only one right result."""
    random_options: tuple[str, ...] = ()
    """Probabilities whose draws a result does not show. A replay sets them to 0, and says so."""
    family: str = ""
    models: Callable[[], Mapping[str, Model]] = dict
    """Loads the models of defects that a ledger entry may name. The catalogue sets these two."""
    split: Callable[[Mapping[str, Any]], Split | None] | None = None
    """Returns the axes along which a call splits. The catalogue sets this too."""
    definition: Callable[..., Any] | None = None
    """Evaluates a call inside a program more quickly than the bounds can. The catalogue sets it."""
    layers: Callable[[], Iterable[Layer]] = tuple
    """Yields the ranges of calls that have a suggested tolerance. The catalogue sets it."""
    promotion: Promotes = "either"
    """The catalogue sets it."""
    writes: tuple[str, ...] = ()
    """The forms "inplace" and "out", as far as some framework has them. The catalogue sets it."""
    calls: Mapping[str, str] | None = None
    """For another package's operator, its function in each framework: `module:function`."""
    not_run: tuple[str, ...] = ()
    """What no gradient case can show, in words."""
    stops_early: bool = False
    """Whether judging is so dear that what would only repeat a failure is left out.

    That is the gradients of a wrong result, and the rest of a cell in which some cases have failed.
    """
    traced: ClassVar[bool] = False
    """Whether it is a user's function, of which nothing is known but what a trace shows."""
    composed: ClassVar[bool] = False
    """Whether each of its cases is a generated program of other operators. It is `traced` too."""

    @property
    def name(self) -> str:
        return self.reference.__name__

    @property
    def built_in(self) -> bool:
        return self.calls is None

    @property
    def info(self) -> OperatorInfo:
        passes = {"forward": self.bound, "gradient": self.gradient}
        formula = tuple(f"{name}: {summary(rule)}" for name, rule in passes.items() if rule)
        return OperatorInfo(self.name, self.family, formula)

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.reference).parameters

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {n: p.default for n, p in self.parameters.items() if p.default is not p.empty}

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name in self.parameters if name not in self.defaults)

    @cached_property
    def data(self) -> dict[str, Data]:
        return {name: role for name, role in self.params.items() if isinstance(role, Data)}

    @cached_property
    def differentiable(self) -> tuple[str, ...]:
        roles: dict[str, Data | Held] = {**self.data, **self.held}
        return tuple(name for name, role in roles.items() if self.gradient and role.gradient)

    @cached_property
    def held(self) -> dict[str, Held]:
        return {name: role for name, role in self.params.items() if isinstance(role, Held)}

    @cached_property
    def updates(self) -> tuple[str, ...]:
        return tuple(name for name, role in self.data.items() if role.updated)

    @cached_property
    def dense(self) -> tuple[str, ...]:
        return tuple(name for name, role in self.data.items() if role.dense)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        return {name: role for name, role in self.params.items() if isinstance(role, Shape)}

    @cached_property
    def extensions(self) -> tuple[str, ...]:
        """The parameters that torch does not have."""
        extra = (name for adapter in ADAPTERS.values() for name in adapter.extra_parameters)
        return tuple(name for name in extra if name in self.parameters and self.built_in)

    @property
    def takes_tensors(self) -> bool:
        """Whether its calls have a tensor. If not, the dtype under test is that of the result."""
        return bool(self.params)

    @property
    def usual_dtype(self) -> str:
        return "float32" if "float32" in self.dtypes else self.dtypes[0]

    @property
    def kernel_dtypes(self) -> tuple[str, ...]:
        """The types that a kernel gets unasked: complex ones only if one is listed first."""
        about_them = self.dtypes[0] in COMPLEX
        return tuple(dtype for dtype in self.dtypes if about_them or dtype not in COMPLEX)

    @property
    def portable(self) -> Scope:
        """The calls that torch's signature can express."""
        return Scope(frozenset(self.extensions), extensions=False)

    def has_gradient(self, dtype: str) -> bool:
        return self.gradient is not None and dtype in INEXACT

    def complete(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return every argument, with the defaults filled in."""
        return {name: args.get(name, self.defaults.get(name)) for name in self.parameters}

    def trimmed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments in the signature's order, without those at their defaults."""

        def at_default(name: str) -> bool:
            value, default = args[name], self.defaults.get(name, inspect.Parameter.empty)
            return type(value) is type(default) and value == default

        return {
            name: args[name] for name in self.parameters if name in args and not at_default(name)
        }

    def estimate(self, args: Mapping[str, Any]) -> int:
        """Return the most bytes that judging a call whole can take, from its complete arguments."""
        inputs = sum(x.size for _, x in items_of(args) if isinstance(x, np.ndarray))
        # In float64, so that reading the arguments does not convert them.
        zeros = {
            n: np.broadcast_to(0.0, x.shape)
            for n, x in args.items()
            if n in self.data and isinstance(x, np.ndarray)
        }
        return PER_ELEMENT * inputs + self.memory({**args, **zeros})

    def large(self, args: Mapping[str, Any]) -> LargeCall | None:
        """Return how a call splits, if it is too large to judge whole. Only shapes are read."""
        elements = sum(x.size for _, x in items_of(args) if isinstance(x, np.ndarray))
        if self.split is None or (self.takes_tensors and elements < FEW_ELEMENTS):
            return None
        args = self.complete(args)
        try:
            if self.estimate(args) <= BUDGET:
                return None
            call = (split := self.split(args)) and LargeCall(split, args, self.estimate)
            return call if call and call.lengths else None
        except (*REFUSALS, ArithmeticError, AttributeError):
            # The call is invalid, and the reference says why.
            return None

    def results(self, args: Mapping[str, Any]) -> Result:
        """Return what has the shapes and types of the reference's result, or raise as it does.

        For a large call the values mean nothing, since only a tiny part of it is computed.
        """
        with np.errstate(all="ignore"):
            if (call := self.large(args)) is None:
                return self.reference(**args)
            cut = call.probe([n for n, role in self.params.items() if getattr(role, "fill", None)])
            result = self.reference(**call.cut_args(cut))
        blanks = tuple(
            np.broadcast_to(np.zeros((), x.dtype), call.whole_shape(name, x.shape, cut))
            for name, x in named_results(result).items()
        )
        return blanks if isinstance(result, tuple) else blanks[0]

    def out(self, args: Mapping[str, Any]) -> Array:
        """Return the reference's result, or the first element if it is a tuple."""
        with np.errstate(all="ignore"):
            return first_result(self.reference(**args))

    def expected(self, p: Precision, args: Mapping[str, Any]) -> dict[str, Expected]:
        """Return the allowed answers of the forward pass, by output."""
        return self.answers(p, self.complete(args))[0]

    def answers(
        self, p: Precision, args: Mapping[str, Any]
    ) -> tuple[dict[str, Expected], int | None]:
        """Return the same for complete arguments, and the length of the tuple if there is one."""
        expectation = self.bound(p, **args)
        return by_output(expectation), len(expectation) if isinstance(expectation, tuple) else None

    def form(self, case: Case) -> ResultForm | None:
        """Return how to read a kernel's result, if it may be more than a tensor or a flat tuple."""
        return None

    def updated(self, case: Case) -> list[str]:
        """Name the tensors that a call may write to."""
        return [*case.tensors_of(self.updates), *case.written]

    def needs_gradient(self, tensor: str) -> bool:
        """Return whether None as a kernel's gradient counts as zeros. If not, it is not judged."""
        return True

    def why_missing(self, case: Case, gradient: str, reply: Returned) -> str:
        """Explain a wrong gradient by what autograd left out, if that is known."""
        return ""

    def calls_in(self, case: Case) -> Iterator[tuple["OpSpec", Case]]:
        """Yield each call of a `composed` operator's case, as a case of its own."""
        yield from ()

    def call_count(self, case: Case) -> int:
        return 1

    def smaller(self, case: Case) -> Iterator[Case]:
        """Yield a `composed` operator's case with fewer calls, and then with smaller shapes."""
        yield from ()

    def is_random(self, case: Case) -> bool:
        """Return whether the expected-error test applies."""
        return case.is_random

    def shuffled(self, case: Case, rng: np.random.Generator) -> Case:
        """Return the case with its data in another order, which gives other roundings."""
        names = case.data_of([*self.data, UPSTREAM])
        return case.with_tensors({name: shuffled(case.tensors[name], rng) for name in names})

    def dtype_of(self, args: Mapping[str, Any]) -> str:
        """Return the dtype of the first data tensor or, for a call without tensors, the result."""
        if not self.takes_tensors:
            assert self.result_dtype is not None
            return self.result_dtype(self.complete(args), "none")
        groups = {name: args.get(name) for name in self.data}, args
        arrays = (x for group in groups for _, x in items_of(group) if isinstance(x, np.ndarray))
        return next((x.dtype.name for x in arrays), "none")

    def may_be_float32(self, dtype: str) -> list[str]:
        """Return the data parameters that may be float32 in a call of another `dtype`."""
        return [
            n for n, role in self.data.items() if role.float32_for_half and dtype in HALF_FLOATS
        ]

    def dtypes_allowed(self, argument: str, dtype: str) -> tuple[str, ...]:
        """Return the types that a data argument may have in a call of `dtype`."""
        if argument in self.data and self.data[argument].may_be_real:
            return dtype, part_type(dtype)
        return (dtype, "float32") if argument in self.may_be_float32(dtype) else (dtype,)

    def float32_tensors(self, case: Case) -> list[str]:
        """Return the names of a case's tensors that are float32 beside half data."""
        names = case.tensors_of(self.may_be_float32(case.dtype))
        return [name for name in names if case.tensors[name].dtype == np.float32]

    def dtype_for(self, case: Case, output: str, value: Array) -> str:
        """Return the type that an output must have, if the reference gives `value` for it."""
        if value.dtype.kind == "c":
            return "complex128" if part_type(case.working_dtype) == "float64" else "complex64"
        if self.result_dtype is not None and output == "out":
            return self.result_dtype(self.complete(case.args), case.dtype)
        if not is_floating(value):
            return value.dtype.name
        return part_type(case.working_dtype) if case.working_dtype in INEXACT else "float32"

    def differentiable_outputs(self, args: Mapping[str, Any]) -> dict[str, Array]:
        """Return the floating `results` that come before any others."""
        results = named_results(self.results(args))
        return dict(takewhile(lambda item: is_inexact(item[1]), results.items()))

    def with_upstream(self, case: Case, make: Callable[[tuple[int, ...], str], Array]) -> Case:
        """Give each floating output the upstream gradient `make(shape, dtype)`."""
        outputs = self.differentiable_outputs(case.args).items()
        made = tuple(make(x.shape, self.dtype_for(case, name, x)) for name, x in outputs)
        if not made:
            return case.forward_only()
        if self.fit_upstream:
            with np.errstate(all="ignore"):
                pairs = zip(self.fit_upstream(self.complete(case.args), made), made, strict=True)
                made = tuple(rounded(new, old.dtype.name) for new, old in pairs)
        return replace(case, upstream=made if len(made) > 1 else made[0])

    def refusal(self, args: Mapping[str, Any]) -> str | None:
        """Return why the reference refuses these arguments, or None if it takes them."""
        try:
            self.results(args)
        except REFUSALS as error:
            return str(error)
        return None


def summary(rule: Callable[..., Any]) -> str:
    """Return the first paragraph of a function's docstring, on one line."""
    while isinstance(rule, partial) and "__doc__" not in vars(rule):
        rule = rule.func
    return " ".join((inspect.getdoc(rule) or "").partition("\n\n")[0].split())


def by_output(expectation: Expectation) -> dict[str, Expected]:
    # A tuple may be empty, as that of unbind along an empty axis is.
    updates = first_result(expectation).updates if expectation else {}
    return named_results(expectation) | {UPDATED + name: updates[name] for name in updates}
