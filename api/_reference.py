"""Reading a reference function or module, with the `args` or `inputs` that go with it."""

import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Any

from . import _record
from ._described import check_one_description, copied, described, device_in, library_of
from ._parameters import (
    POSITIONAL,
    Function,
    declared_by,
    dimensions_in,
    free_names,
    in_snake_case,
    is_dtype,
    is_tensor,
    may_be_floating,
    passing_order,
)
from .adapters.call_meta import TensorMeta, metas_in
from .adapters.native import FLOATS, UPDATED, items_of
from .adapters.parameters import counterparts, reachable_tensors
from .adapters.registry import ADAPTERS
from .adapters.tracing import framework_of, held_tensors
from .cases import catalogue
from .engine.backends.specs import require
from .engine.case import Case
from .engine.causes.prose import joined
from .engine.described.patterns import leaves, read_dims, read_inputs
from .engine.errors import UsageError, naming
from .engine.files.stored import MOST_ELEMENTS
from .engine.params import Data, Held, Role
from .engine.traced.given import GivenProgram
from .engine.traced.reference import Reference, TracedCall, too_large
from .engine.traced.shapes import ProgramShapes
from .engine.traced.spec import ProgramSpec
from .engine.vocabulary import DTYPES, chosen


@dataclass(frozen=True, eq=False)
class Functions:
    """A user's reference, and the kernel that is to be held to it."""

    reference: Function
    framework: str
    kernel: Function | None
    """None if its parameters cannot be followed: it is of another library, or has a `vjp`."""
    device: str | None = None
    """Where the reference runs, if no tensor tells."""

    @staticmethod
    def of(
        reference: Function,
        tensors: str | None,
        fn: Function,
        framework: str,
        autograd: bool,
        device: str,
    ) -> "Functions":
        usual = framework if framework in ADAPTERS else "torch"
        (own,) = chosen("kind of `reference_tensors`", [tensors or usual], list(ADAPTERS))
        require(own)
        return Functions(
            reference,
            own,
            fn if autograd and own == framework else None,
            device if own == framework else None,
        )

    def description(
        self, args: Any, inputs: Any, dims: Any, dtypes: Sequence[str] | None
    ) -> GivenProgram | ProgramShapes:
        check_one_description(args, inputs, dims)
        if args is None and inputs is None:
            raise UsageError(
                "a reference function needs `args` or `inputs`, which say how to call it"
            )
        if args is not None:
            return given_program(self, args, dtypes)
        return program_shapes(self, inputs, dims, dtypes)

    @property
    def name(self) -> str:
        function = self.reference
        while isinstance(function, partial):
            function = function.func
        owner = getattr(function, "__self__", None) if inspect.ismethod(function) else None
        name = type(owner).__name__ if owner else getattr(function, "__name__", None)
        return in_snake_case(str(name or type(function).__name__))

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return declared_by(self.reference)

    @cached_property
    def tensors(self) -> dict[str, Any]:
        return reachable_tensors(self.framework, self.reference)

    @cached_property
    def theirs(self) -> dict[str, Any]:
        return reachable_tensors(self.framework, self.kernel) if self.kernel else {}

    def names_of(self, count: int) -> list[str]:
        """Name the first arguments. Those of `*args` are `args0`, `args1`, and so on."""
        names = [each.name for each in self.parameters if each.kind in POSITIONAL][:count]
        rest = next((p.name for p in self.parameters if p.kind == p.VAR_POSITIONAL), "arg")
        return names + [f"{rest}{i}" for i in range(count - len(names))]

    def definition(self, given: Mapping[str, Any], by_name: Collection[str] = ()) -> Reference:
        """Return the reference with its own tensors as constants. `given` has the user's names."""
        names = dict(zip(free_names(given), given, strict=True))
        tensors = [x for x in leaves([*given.values(), *self.tensors.values()]) if library_of(x)]
        device = device_in(tensors, self.framework) if tensors else self.device or "cpu"
        return Reference(
            self.reference,
            self.framework,
            device,
            catalogue.load,
            _record.parameters_of,
            names,
            tuple(name for name, own in names.items() if own in by_name),
            tuple(name for name, own in names.items() if any(map(is_dtype, leaves(given[own])))),
        )

    def holdings(self, definition: Reference, args: Mapping[str, Any]) -> "Holdings":
        """Find out from one call which of its own tensors the reference uses, or writes to."""
        if not self.tensors:
            return Holdings(definition)
        paths = dict(zip(free_names(self.tensors, definition.names), self.tensors, strict=True))
        every = {name: self.tensors[path] for name, path in paths.items()}
        program = definition.traced(args, every).program
        used = {x for step in program.steps for _, x in step.operands} | {*program.outputs.values()}
        learnt = set(map(id, held_tensors(self.framework, self.reference).values()))
        own = [
            name
            for name, x in every.items()
            if (id(x) in learnt and program.inputs.get(name) in used)
            or UPDATED + name in program.outputs
        ]
        pairs = counterparts(self.framework, self.tensors, self.theirs)
        needs_gradient = framework_of(self.framework).needs_gradient
        roles = {
            name: Held(twin, needs_gradient(every[name]) and needs_gradient(self.theirs[twin]))
            for name in own
            if (twin := pairs.get(paths[name])) is not None
        }
        unmatched = [paths[name] for name in own if name not in roles]
        # The kernel may have worked out its other tensors from these, when it was built.
        others = (x for path, x in self.theirs.items() if path not in pairs.values())
        follows = not unmatched and not any("float" in str(x.dtype) for x in others)
        held = {name: every[name] for name in roles}
        return Holdings(replace(definition, held=held), roles, tuple(unmatched), follows)


@dataclass(frozen=True)
class Holdings:
    """The parameters of a reference, and their counterparts in the kernel."""

    definition: Reference
    roles: Mapping[str, Held] | None = None
    unmatched: tuple[str, ...] = ()
    follows: bool = True
    """Whether the kernel is sure to follow the reference if these get other values."""

    def spec(
        self, name: str, roles: Mapping[str, Role], asked: tuple[str, ...] = ()
    ) -> ProgramSpec:
        return ProgramSpec.of(name, self.definition, {**roles, **(self.roles or {})}, asked)

    def check_conversion(self, own: str, dtypes: Sequence[str] | None) -> None:
        if (self.roles or self.unmatched) and not self.follows and set(dtypes or ()) - {own}:
            raise UsageError(
                f"the parameters of the reference are {own}, and cannot be converted together with "
                "those of `fn`. Convert both yourself, and call `check` once for each dtype"
            )

    @property
    def not_run(self) -> list[str]:
        if not self.unmatched:
            return []
        names = [
            *self.unmatched[:4],
            *[f"{len(self.unmatched) - 4} more"] * (len(self.unmatched) > 4),
        ]
        return [f"no gradient of {joined(names, 'and')}: `fn` holds no parameter that matches"]


def given_program(functions: Functions, args: Any, dtypes: Sequence[str] | None) -> GivenProgram:
    if not isinstance(args, tuple | list):
        raise UsageError(f"args must be a tuple, such as (x,), and not a {type(args).__name__}")
    given = dict(zip(functions.names_of(len(args)), args, strict=True))
    definition = functions.definition(given)
    given, metas = {name: given[own] for name, own in definition.names.items()}, {}
    for name, value in given.items():
        with naming(f"{definition.names[name]} in `args`"):
            metas[name] = described(value)
    found = checked(metas_in(metas))
    definition = replace(definition, strides={n: x.strides for n, x in found.items() if x.strides})
    copies = {name: copied(x) for name, x in items_of(given) if name in found}
    call = dict(Case("", "", "forward", metas).with_tensors(copies).args)
    try:
        holdings = functions.holdings(definition, call)
        held = holdings.definition.held
        found |= checked({name: described(x) for name, x in held.items()})
        call |= {name: copied(x) for name, x in held.items()}
        first = holdings.definition.call(call)
    except UsageError:
        raise
    except ValueError as error:
        raise UsageError(f"with these `args`, {error}") from None
    if why := too_large(sum(first.sizes)):
        raise UsageError(f"the call in `args` is {why}")
    roles = {
        name: Data(gradient=any(x.dtype in FLOATS for x in tensors.values()))
        for name in given
        if (tensors := metas_in({name: metas[name]}))
    }
    asked = tuple(n for n, x in found.items() if x.gradient and x.dtype in FLOATS and n not in held)
    op = with_gradient(holdings.spec(functions.name, roles, asked), [first], holdings)
    holdings.check_conversion(op.dtype_of(call), dtypes)
    return GivenProgram(op, call, found, dtypes, renews_held=holdings.follows)


def checked(metas: dict[str, TensorMeta]) -> dict[str, TensorMeta]:
    """Refuse the tensors that a case cannot hold, before they are copied."""
    for name, x in metas.items():
        if x.dtype not in DTYPES:
            raise UsageError(f"{name} is {x.dtype}, and a reference can take only real types")
        if x.ndim > 8 or prod(x.shape) > MOST_ELEMENTS:
            raise UsageError(
                f"{name} is too large: it may have 8 axes and {MOST_ELEMENTS:,} elements"
            )
    return metas


def with_gradient(op: ProgramSpec, calls: Iterable[TracedCall], holdings: Holdings) -> ProgramSpec:
    """Leave out the gradient check if the reference has no gradient, as under `no_grad`."""
    for call in calls:
        outputs = op.differentiable_outputs(call.args).keys()
        if any(outputs & call.depending_on(name) for name in op.wrt(call.args)):
            return replace(op, not_run=tuple(holdings.not_run))
    return replace(op, gradient=None, not_run=("the reference has no gradient",) * bool(op.asked))


def program_shapes(
    functions: Functions, inputs: Any, dims: Any, dtypes: Sequence[str] | None
) -> ProgramShapes:
    if not isinstance(inputs, Mapping):
        raise UsageError(f"inputs must be a dict by parameter name, not {type(inputs).__name__}")
    listed, declared = read_dims({} if dims is None else dims), functions.parameters
    order, by_name = passing_order(declared, list(inputs))
    definition = functions.definition({name: inputs[name] for name in order}, by_name)
    given = {name: inputs[own] for name, own in definition.names.items()}
    about = {each.name: each for each in declared}
    words = {word for x in given.values() for word in dimensions_in(x)} | listed.keys()
    roles = {
        name: Data(gradient=any(map(may_be_floating, leaves(x))))
        for name, x in given.items()
        if is_tensor(x, about.get(definition.names[name]), words)
    }

    def shapes_of(holdings: Holdings, asked: Sequence[str] | None) -> ProgramShapes:
        op = holdings.spec(functions.name, roles)
        held = {name: copied(x) for name, x in holdings.definition.held.items()}
        choices = read_inputs(op, given, listed)
        shapes = ProgramShapes(op, choices, listed, asked, held=held, renews_held=holdings.follows)
        usual = [own] if own else [shapes.fixed_dtype] if shapes.fixed_dtype else FLOATS
        return replace(shapes, op=replace(op, dtypes=tuple(asked or usual)))

    parameters = map(described, held_tensors(functions.framework, functions.reference).values())
    own = next((x.dtype for x in parameters if x.dtype in FLOATS), None)
    holdings = Holdings(definition)
    if functions.tensors:
        plain_shapes = shapes_of(holdings, None if own else dtypes)
        holdings = functions.holdings(definition, plain_shapes.smallest_calls[0].args)
        holdings.check_conversion(str(own), dtypes)
    shapes = shapes_of(holdings, dtypes)
    return replace(shapes, op=with_gradient(shapes.op, shapes.smallest_calls, holdings))
