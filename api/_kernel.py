"""Checking the options of `opdiff.check`, and starting a backend for the user's function."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from typing import Any

from ._described import description_of, device_in, tensors_in
from ._parameters import entry_point, in_own_words, in_snake_case, passing_for
from ._reference import Functions
from .adapters.hosted import Parameters, parameters_of, switch
from .adapters.native import FLOAT8S, INEXACT
from .adapters.registry import DIALECTS
from .adapters.writes import declared_ways
from .cases import catalogue
from .cases.added import SpecBuilder
from .cases.interface import Operator
from .engine.backends.backend import Backend
from .engine.backends.kernels import Kernel, open_kernel, prepare_worker
from .engine.backends.signatures import Passing, optional_parameters, overwritten
from .engine.backends.specs import require
from .engine.described.description import Description
from .engine.described.domain import DescribedDomain
from .engine.described.given_call import GivenCall
from .engine.domain import Domain
from .engine.errors import UsageError
from .engine.options import Scope
from .engine.selection import Selection
from .engine.spec import OpSpec
from .engine.traced.domain import ProgramDomain
from .engine.traced.spec import ProgramSpec
from .engine.vocabulary import CHECKS, DTYPES, USUAL_CHECKS, CheckName, chosen
from .reference.bounds.precision import ACCUMULATORS

Where = Callable[[dict[str, Any]], object]
Definition = str | Operator | Callable[..., Any]


@contextmanager
def prepared(
    op: Definition,
    fn: Callable[..., Any],
    *,
    args: Sequence[Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    dims: Mapping[str, Any] | None = None,
    tensors: str | None = None,
    reference_tensors: str | None = None,
    dtypes: Iterable[Any] | None = None,
    checks: Iterable[str] | None = None,
    examples: int | None = None,
    seed: int = 0,
    where: Where | None = None,
    vjp: Callable[..., Any] | None = None,
    accumulate: str | None = None,
    flush_subnormals: bool = False,
    fast_math: bool = False,
    mutates: Iterable[str | int] | None = None,
    isolate: bool = True,
    device: str | None = None,
) -> Iterator[tuple[Domain, Backend, Selection]]:
    for name, function in {"fn": fn, "where": where, "vjp": vjp}.items():
        if not callable(function) and (name == "fn" or function is not None):
            raise TypeError(f"{name} must be callable, not {type(function).__name__}")
    if examples is not None and examples < (least := 1 if args is None else 0):
        raise UsageError(f"examples must be at least {least}, not {examples}")
    if tensors is None:
        # Without `args`, a kernel is taken to want what its reference function does.
        like_reference = callable(op) and args is None
        tensors = (reference_tensors or "torch") if like_reference else tensors_in(args)
    (framework,) = chosen("kind of tensors", [tensors], list(DIALECTS))
    if framework != "numpy":
        require(framework)
    device = device_in(args, framework) if device is None else str(device).strip()
    if device != "cpu" and not isolate:
        raise UsageError("a device needs isolate=True: one failed assertion would spoil it here")
    if isolate:
        prepare_worker(framework, device)
    asked = None if dtypes is None else chosen("dtype", dtypes, DTYPES)
    named = USUAL_CHECKS if checks is None else chosen("check", checks, CHECKS)
    parameters = parameters_of(entry_point(fn))
    operator: OpSpec
    description: Description | None
    if callable(op):
        functions = Functions.of(op, reference_tensors, fn, framework, vjp is None, device)
        description = functions.description(args, inputs, dims, asked)
        operator = description.op
    else:
        operator = operator_of(op, reference_tensors)
        operator = replace(operator, writes=tuple(declared_ways(parameters) or declared_ways(None)))
        usual = set(operator.kernel_dtypes) - set(FLOAT8S)
        types = tuple(dtype for dtype in operator.dtypes if dtype in (asked or usual))
        if asked and not types:
            defined = ", ".join(operator.dtypes)
            raise UsageError(f"{operator.name} is defined for {defined}, not {asked[0]}")
        description = description_of(operator, args, inputs, dims, asked and types)
    if description is not None:
        types, examples = description.dtypes, description.count(examples)
        named = description.checks if checks is None else named
    if description is not None and "promotion" in named:
        raise UsageError(
            "`args` and `inputs` fix each tensor's type, so promotion cannot be checked"
        )
    if framework == "jax":
        description, named = without_views(description, named, checks is not None)
    demanded = {*(() if dtypes is None else types), *(() if checks is None else named)}
    needed = isinstance(description, GivenCall) and description.wrt and framework != "numpy"
    if (vjp is not None or needed) and operator.differentiable and set(types) & set(INEXACT):
        demanded |= {"gradient"} & set(named)
    arithmetic = None if accumulate is None else chosen("format", [accumulate], ACCUMULATORS)[0]

    if description is None:
        domain, passing = usual_domain(operator, parameters, where, types), None
    elif isinstance(operator, ProgramSpec):
        passing = passing_for(operator, parameters, in_order=args is not None)
        domain = domain_of(ProgramDomain, description, passing, in_own_words(operator, where))
    else:
        way = Passing.in_order if args is not None else Passing.as_torch
        passing = way(description.op, description.names, parameters)
        domain = domain_of(DescribedDomain, description, passing, where)
    kernel = Kernel(
        fn,
        vjp,
        framework,
        parameters,
        arithmetic,
        device,
        passing=passing,
        flush_subnormals=switch("flush_subnormals", flush_subnormals),
        fast_math=switch("fast_math", fast_math),
        mutates=overwritten(mutates, domain.op, passing, parameters),
    )
    backend = open_kernel(kernel, isolate)
    try:
        yield domain, backend, Selection(types, named, examples, seed, True, frozenset(demanded))
    finally:
        backend.worker.close()


def operator_of(op: object, reference_tensors: str | None) -> OpSpec:
    if reference_tensors is not None:
        raise UsageError("`reference_tensors` goes only with a function as the reference")
    if isinstance(op, Operator):
        name = in_snake_case(getattr(op.reference, "__name__", "operator"))
        return SpecBuilder(name, "the caller", op).spec()
    if not isinstance(op, str):
        kinds = "an operator's name, an opdiff.Operator, a function or a module"
        raise UsageError(f"the reference must be {kinds}, not a {type(op).__name__}")
    return catalogue.load(op)


def without_views(
    description: Description | None, checks: Sequence[CheckName], asked: bool
) -> tuple[Description | None, tuple[CheckName, ...]]:
    """Leave out the strides of `args`, and the layout check, since JAX has no views."""
    if asked and "layout" in checks:
        raise UsageError("JAX has no views, so there is no layout check for its arrays")
    if isinstance(description, GivenCall):
        dense = {name: replace(x, strides=None) for name, x in description.metas.items()}
        description = replace(description, metas=dense)
    return description, tuple(check for check in checks if check != "layout")


def usual_domain(
    op: OpSpec, parameters: Parameters | None, where: Where | None, dtypes: Sequence[str]
) -> Domain:
    """Return the operator's own calls, as far as a function with these parameters takes them."""
    optional = optional_parameters(op, parameters, "fn")
    # A function gets float8 as the value of an option only if the user has named that type.
    unasked = frozenset(product(op.options.values, set(FLOAT8S) - set(dtypes)))
    scope = Scope(frozenset(op.defaults.keys() - optional), extensions=False, banned=unasked)
    if not any(op.options.allows(row, dtypes[0], scope) for row in op.options.rows):
        raise UsageError(f"fn declares too few of {op.name}'s parameters for any call to be valid")
    return Domain(op, scope, where).screened(dtypes)


def domain_of(
    kind: type[DescribedDomain], description: Description, passing: Passing, where: Where | None
) -> Domain:
    given = description if isinstance(description, GivenCall) else None
    domain = kind.of(description, passing.by_position + passing.by_name, where)
    if given and not domain.is_defined(given.case):
        raise UsageError(
            f"{domain.op.name} is not defined for {given.case.dtype} with these `args`"
        )
    if given and not domain.holds(given.finished(given.case, given.args)):
        raise UsageError("`where` does not take the call in `args`")
    return domain
