"""Turning calls that share and overwrite memory into steps whose values never change.

The calls are evaluated on the way, with each result rounded to its type. That gives the shapes and
the types, and each call as a case of its own operator.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...adapters.native import COMPLEX, FLOAT8S, UPDATED, named_results, with_items
from ...adapters.program import REREAD, Program, Step, Value
from ...adapters.promotion import common_type
from ...reference.arguments import Array, is_floating
from ..case import Case, numpy_dtype
from ..layouts import layout_like
from ..spec import OpSpec
from .graph import FIXED, Graph
from .text import Call

MOST_BYTES = 2**28
"""What judging one call may take."""


@dataclass(frozen=True)
class Operators:
    """What the operators do with memory. A result that is neither kind may share its operands'."""

    load: Callable[[str], OpSpec]
    views: Collection[str]
    """Those whose results are always views."""
    reshapes: Collection[str]
    """Those whose result is a view if the input is contiguous."""
    copies: Callable[[OpSpec], bool]
    """Says whether the results always have memory of their own."""
    forgets_result: Collection[str]
    """Those whose backward pass does not need their result, which may therefore be overwritten."""
    plainest: Mapping[str, Sequence[str]]
    """Those that shrinking puts in place of others, the plainest first, with their parameters."""
    zero_tests: Collection[str]
    """Those that only ask whether each element is zero."""


@dataclass(frozen=True)
class Variable:
    memory: str
    """The variable that owns its memory."""
    contiguous: bool
    """Whether it is sure to be."""
    parent: str | None = None
    view: tuple[Call, int] | None = None
    """The call that takes it out of its parent, and its place among the results."""


@dataclass(eq=False)
class Lowering:
    ops: Operators
    inputs: dict[str, Value] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    """Each call, with the values that it gets, after any promotion."""
    steps: list[Step] = field(default_factory=list)
    constants: dict[Value, Array] = field(default_factory=dict)
    arrays: dict[Value, Array] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    latest: dict[str, Value] = field(default_factory=dict)
    """What each variable holds. A view's entry is dropped when its memory is written to."""
    read_only: set[str] = field(default_factory=set)
    """The memory that may be shared in a way that depends on the framework."""
    saved: set[str] = field(default_factory=set)
    """The memory that autograd may hold on to, and refuses to have overwritten."""
    differentiable: bool = True
    promotes: bool = False
    writes_shared: bool = False
    """Whether a write can be seen through another variable, or by the caller."""

    @staticmethod
    def of(graph: Graph, ops: Operators) -> "Lowering":
        """Raises one of `REFUSALS` if the program is not valid."""
        found = Lowering(ops)
        for name, x in graph.inputs.items():
            found.add_input(name, x)
        for call in graph.calls:
            found.add(call)
        return found

    def value_of(self, x: Array) -> Value:
        if x.dtype.name in (*COMPLEX, *FLOAT8S):
            raise ValueError(f"a program takes no {x.dtype.name}")
        self.arrays[value := Value(len(self.arrays), x.dtype.name, x.shape)] = x
        return value

    def add_input(self, name: str, x: Array) -> None:
        self.inputs[name] = self.latest[name] = self.value_of(x)
        self.variables[name] = Variable(name, True)
        self.saved.add(name)

    def read(self, name: str) -> Value:
        if name not in self.variables:
            raise ValueError(f"the program has no variable {name} at that point")
        if name not in self.latest:
            self.latest[name] = self.viewed(name, self.read(str(self.variables[name].parent)))
        return self.latest[name]

    def array(self, name: str) -> Array:
        return self.arrays[self.read(name)]

    def case_of(self, op: OpSpec, args: Mapping[str, Any]) -> Case:
        values = Step(op.name, args, ()).operands
        args = with_items(args, {name: self.arrays[value].view() for name, value in values})
        return Case(op.name, op.dtype_of(args), "forward", args)

    @np.errstate(all="ignore")
    def step(self, name: str, /, **args: Any) -> Any:
        """Evaluate an operator on values, and return one value or a tuple."""
        case = self.case_of(op := self.ops.load(name), args)
        try:
            if op.estimate(op.complete(case.args)) > MOST_BYTES:
                raise ValueError("it is too large for a program")
            found = op.reference(**case.args)
        except (ArithmeticError, AttributeError, KeyError) as error:
            raise ValueError(f"{name} cannot take these arguments ({error})") from None
        results = tuple(
            self.value_of(np.asarray(x).astype(numpy_dtype(op.dtype_for(case, output, x))))
            for output, x in named_results(found).items()
        )
        self.steps.append(Step(name, args, results))
        return results if isinstance(found, tuple) else results[0]

    def promoted(self, op: OpSpec, call: Call) -> dict[str, Any]:
        """Return a call's arguments as values, with its data converted to their common type."""
        values = {name: self.read(variable) for name, variable in call.operands.items()}
        case = self.case_of(op, with_items(call.args, values))
        data = {name: values[name] for name in case.tensors_of(op.data)}
        if op.promotion == "common" and data:
            numbers = [
                x for n, x in call.args.items() if n in op.data and isinstance(x, int | float)
            ]
            common = common_type([(x.dtype, bool(x.shape)) for x in data.values()], numbers)
            for name, x in data.items():
                if x.dtype != common and not (x.shape and call.results and x.dtype in op.dtypes):
                    raise ValueError(f"{op.name} cannot convert `{name}` to {common} here")
                if x.dtype != common:
                    values[name], self.promotes = self.step("to", input=x, dtype=common), True
        elif len({x.dtype for n, x in data.items() if not call.operands[n].startswith(FIXED)}) > 1:
            raise ValueError(f"the data of {op.name} must have one type")
        return with_items(call.args, values)

    def add(self, call: Call) -> None:
        """Append a call, or raise one of `REFUSALS`. After that the lowering is of no more use."""
        op = self.ops.load(call.op)
        case = self.case_of(op, args := self.promoted(op, call))
        if case.dtype not in op.dtypes:
            raise ValueError(f"{op.name} is not defined for {case.dtype}")
        found = self.step(op.name, **args)
        if op.random(op.complete(case.args)) or op.updated(case):
            raise ValueError(f"this call of {op.name} is random, or updates an argument")
        results = found if isinstance(found, tuple) else (found,)
        if isinstance(found, tuple) != call.unpacks or len(results) != max(len(call.results), 1):
            raise ValueError(f"{op.name} has {len(results)} results here")
        layouts = {name: self.layout(variable) for name, variable in call.operands.items()}
        self.cases.append(replace(case, layouts={n: x for n, x in layouts.items() if x}))
        self.calls.append(call)
        if any("float" in x.dtype for x in results):
            floats = (name for name, x in case.tensors.items() if is_floating(x))
            self.differentiable &= all(case.argument_of(n) in op.differentiable for n in floats)
        if call.target is None:
            self.define(op, call, results)
        else:
            self.write(call, found)

    def define(self, op: OpSpec, call: Call, results: tuple[Value, ...]) -> None:
        if len({*call.results} - self.variables.keys()) < len(results):
            raise ValueError("each result needs a new name")
        self.latest |= zip(call.results, results, strict=True)
        operands = [self.variables[name] for name in call.operands.values()]
        memories, contiguous = {x.memory for x in operands}, all(x.contiguous for x in operands)
        reshapes = op.name in self.ops.reshapes and contiguous
        if (reshapes or op.name in self.ops.views) and [*call.operands] == ["input"]:
            for place, name in enumerate(call.results):
                parent = call.operands["input"]
                self.variables[name] = Variable(operands[0].memory, reshapes, parent, (call, place))
            # Autograd refuses a write to memory of which one call has returned several views.
            self.saved |= memories if call.unpacks else set()
            return
        self.variables |= {
            name: Variable(name, contiguous and op.elementwise) for name in call.results
        }
        self.saved |= memories | (set() if op.name in self.ops.forgets_result else {*call.results})
        converts = "dtype" in call.args and results[0].dtype != self.cases[-1].dtype
        if not (converts or self.ops.copies(op)):
            self.read_only |= memories | {*call.results}

    def viewed(self, name: str, parent: Value | Array) -> Any:
        """Take a view out of a new value of its parent, or out of an array of that shape."""
        view = self.variables[name].view
        assert view is not None
        op, args = self.ops.load(view[0].op), {**view[0].args, "input": parent}
        found = self.step(op.name, **args) if isinstance(parent, Value) else op.reference(**args)
        return found[view[1]] if view[0].unpacks else found

    def places(self, name: str) -> Array:
        """Return where each element of a variable lies in its memory."""
        variable = self.variables[name]
        if variable.parent is None:
            return np.arange((x := self.array(name)).size).reshape(x.shape)
        return np.asarray(self.viewed(name, self.places(variable.parent)))

    def layout(self, name: str) -> str | None:
        """Name the layout that is most like that of a view."""
        if self.variables[name].parent is None or not (places := self.places(name)).size:
            return None
        if (np.diff(places.ravel()) == 1).all():
            return "offset" if places.flat[0] else None
        steps = [np.diff(places, axis=axis).max(initial=0) for axis in range(places.ndim)]
        return layout_like(places, list(map(int, steps)))

    def is_shared(self, name: str) -> bool:
        memory = self.variables[name].memory
        return memory in self.inputs or sum(x.memory == memory for x in self.variables.values()) > 1

    def write(self, call: Call, new: Value) -> None:
        if next(iter(call.operands), None) != next(iter(call.args)):
            raise ValueError(f"the first argument of {call.op} must be a tensor")
        name, *others = call.operands.values()
        old, memory = self.read(name), self.variables[name].memory
        read = {self.variables[other].memory for other in others}
        if memory in self.read_only | read or (new.dtype, new.shape) != (old.dtype, old.shape):
            raise ValueError(f"{call.op} cannot write to {name}")
        self.differentiable &= memory not in self.saved
        self.writes_shared |= self.is_shared(name)
        self.saved |= read | (set() if call.op in self.ops.forgets_result else {memory})
        if name != memory:
            whole, index = self.read(memory), self.value_of(self.places(name).ravel())
            self.constants[index] = self.arrays[index]
            flat, source = (self.step("reshape", input=x, shape=(-1,)) for x in (whole, new))
            flat = self.step("index_copy", input=flat, dim=0, index=index, source=source)
            new = self.step("reshape", input=flat, shape=whole.shape)
        kept = (item for item in self.latest.items() if self.variables[item[0]].memory != memory)
        self.latest = {**dict(kept), memory: new}

    def program(self, returned: Collection[str]) -> Program:
        outputs: dict[str, Value] = named_results([self.read(name) for name in returned])
        written = {n: self.read(n) for n, x in self.inputs.items() if self.read(n) is not x}
        outputs |= {UPDATED + name: value for name, value in written.items()}
        steps = self.with_rereads(outputs)
        return Program(self.inputs, self.constants, steps, outputs, len(returned))

    def with_rereads(self, outputs: Mapping[str, Value]) -> tuple[Step, ...]:
        """Let each user of a shared result see its own rounding of it.

        A compiler may keep the result in a wider type for one, and store it for another.
        """
        uses = Counter([*outputs.values(), *(x for step in self.steps for _, x in step.operands)])
        steps, rounded = [], set[Value]()
        for step in self.steps:
            own = {}
            for name, x in step.operands:
                if x in rounded and uses[x] > 1:
                    own[name] = self.value_of(self.arrays[x])
                    steps.append(Step(REREAD, {"input": x}, (own[name],)))
            steps.append(replace(step, args=with_items(step.args, own)))
            moves = step.op in self.ops.views or step.op in self.ops.reshapes
            if not moves or any(x in rounded for _, x in step.operands):
                rounded.update(x for x in step.results if "float" in x.dtype)
        return tuple(steps)

    def copy(self) -> "Lowering":
        """Return a copy, to try a call on that may be refused."""
        return Lowering(**{name: copy(value) for name, value in vars(self).items()})
