"""The strategy for programs.

A call comes from its operator's own strategy. A variable then takes the place of its first tensor,
and the other tensors follow that shape. The call is kept only if the reference takes it, so every
program is valid, and an operator needs no code here.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import FLOATS, INTEGERS, WIDE, Unsupported, holds_tensor, with_items
from ...adapters.registry import ADAPTERS
from ...adapters.wire import Ref
from ...engine import values
from ...engine.backends.frameworks import Framework
from ...engine.case import Case, resized
from ...engine.draw import Draw
from ...engine.graphs.graph import DATA, FIXED, Graph
from ...engine.graphs.lowering import Lowering, Operators
from ...engine.graphs.native import native_call
from ...engine.graphs.text import Call
from ...engine.spec import REFUSALS, Args, OpSpec
from ...reference.arguments import Array, in_double, is_floating
from .operators import GROUPS, PARTS, PROMOTING, WRITES

LENGTHS = {"small": (1, 2, 2, 3, 3, 4, 5, 8), "long": (8, 9, 16, 17, 24, 32, 33, 64, 67, 130)}
"""Compiled loops change at the width of a vector, and at a multiple of it."""
MOST_ELEMENTS = {"medium": 6_000, "large": 40_000}
USUAL_ELEMENTS, GROWTH = 1_500, 4
CASTS = (*FLOATS, *FLOATS[1:], *INTEGERS, "bool")
KINDS = (*GROUPS, "arithmetic", "arithmetic", "views", "reductions", "any", "any")
NAMES = {**GROUPS, "writes": WRITES, "part": PARTS}
FEWEST, MOST, TRIES = 2, 15, 8


@dataclass
class Builder:
    d: Draw
    lowering: Lowering
    names: Sequence[str]
    """Every operator that a program may call."""
    free: dict[str, Array]
    """The inputs that may hold any ordinary values."""
    most_elements: int
    promotes: bool
    writes_anywhere: bool
    """Whether to write even where that rules out a gradient."""
    portable: bool
    """Whether to keep to the calls that every framework has on the CPU."""

    def source(self, dtype: str, row: Any = ()) -> Draw:
        """Return a `Draw` whose data are the same in each refill of the case."""
        plain = "normal" if dtype in FLOATS else "small"
        return Draw(self.d.pick, dtype, {**dict(row), "sizes": "small", "values": plain})

    def variable(self, among: Sequence[str] = ()) -> str:
        """Choose a variable: mostly the latest, so that chains form, and else one to share."""
        names = among or [name for name in self.lowering.variables if not name.startswith(FIXED)]
        return self.d.choice(names) if self.d.one_in(3) else names[-1]

    def sample(self, op: OpSpec, dtype: str) -> Case | None:
        rows = op.options.cover(dtype, op.portable, op.portable).rows if dtype in op.dtypes else []
        if not rows:
            return None
        args = op.trimmed(op.sample_inputs(self.source(dtype, self.d.choice(rows))))
        args.pop("sorted", None)
        unusual = any(holds_tensor(args.get(name)) for name in op.shapes)
        return None if unusual else Case(op.name, dtype, "forward", args)

    def add(self, op: OpSpec, case: Case | None, first: str | None, writes: bool = False) -> bool:
        """Try a sampled call, with the variable `first` in place of its first data tensor."""
        if case is None or (first and not case.tensors_of(op.data)):
            return False
        trial, free = self.lowering.copy(), dict(self.free)
        with suppress(*REFUSALS):
            case = self.fitted(op, case, trial.array(first)) if first else case
            refs: dict[str, Ref] = {}
            for name, x in case.tensors.items():
                # The classes of a loss and the mask of attention are no data.
                is_data = name in case.data_of(op.data)
                if first and name == case.tensors_of(op.data)[0]:
                    refs[name] = Ref(first)
                elif shared := self.alike(op, x, is_data, writes):
                    refs[name] = Ref(shared)
                else:
                    refs[name] = Ref(f"{DATA if is_data else FIXED} {len(trial.inputs)}")
                    trial.add_input(refs[name].name, x)
                    if is_data and op.data[case.argument_of(name)].fill is None:
                        free[refs[name].name] = x
            call = Call(op.name, with_items(case.args, refs))
            trial.add(call if writes else self.with_results(op, case, call))
            if self.is_useful(trial) and (not self.portable or is_portable(op, trial)):
                self.lowering, self.free = trial, free
                return True
        return False

    def with_results(self, op: OpSpec, case: Case, call: Call) -> Call:
        result, start = op.reference(**case.args), len(self.lowering.variables)
        length = len(result) if isinstance(result, tuple) else 1
        if not 0 < length <= 4:
            raise ValueError("it has too many results")
        names = tuple(f"v{start + place}" for place in range(length))
        return replace(call, results=names, unpacks=isinstance(result, tuple))

    def is_useful(self, trial: Lowering) -> bool:
        """Refuse what would leave little to judge: no elements, too many, or mostly NaN."""
        call = trial.calls[-1]
        results = [trial.array(name) for name in call.results or [str(call.target)]]
        sound = (
            np.isfinite(in_double(x)).mean() > 0.7 for x in results if x.size and is_floating(x)
        )
        least = int(self.d.row.get("special") != "empty")
        keeps = trial.differentiable or self.writes_anywhere or not self.lowering.differentiable
        fits = all(least <= x.size <= GROWTH * self.most_elements and x.ndim < 6 for x in results)
        return fits and all(sound) and (keeps or self.d.dtype not in FLOATS)

    def alike(self, op: OpSpec, x: Array, is_data: bool, writes: bool) -> str | None:
        """Often return a variable that can stand for a tensor, so that results are shared."""
        if not (is_data or x.dtype == bool) or self.d.one_in(3):
            return None
        mixes = self.promotes and is_data and op.name in PROMOTING.split() and not writes

        def suits(y: Array) -> bool:
            lengths = zip(x.shape[::-1], y.shape[::-1], strict=False)
            broadcasts = op.elementwise and all(1 in (m, n) or m == n for m, n in lengths)
            return (mixes or y.dtype == x.dtype) and (y.shape == x.shape or broadcasts)

        names = [name for name in self.lowering.variables if not name.startswith(FIXED)]
        found = [name for name in names if suits(self.lowering.array(name))]
        return self.d.choice(found) if found else None

    def fitted(self, op: OpSpec, case: Case, first: Array) -> Case:
        """Give the call's first data tensor another value, and its other arguments that shape."""
        name = case.tensors_of(op.data)[0]
        old, new, tensors = case.tensors[name].shape, first.shape, {name: first}
        if len(old) != len(new) and len(case.tensors) > 1 and not op.elementwise:
            raise ValueError("the other tensors are made for another rank")
        lengths = dict(zip(old, new, strict=False))
        for other, x in case.tensors.items():
            if op.elementwise:
                shape = tuple(1 if self.d.one_in(5) else n for n in new)
                shape = shape[self.d.integer(0, len(new)) :] if self.d.one_in(4) else shape
            else:
                own = zip(
                    x.shape[::-1], [*old[::-1], *x.shape], [*new[::-1], *x.shape], strict=False
                )
                shape = tuple(to if n == was else lengths.get(n, n) for n, was, to in own)[::-1]
            if other != name and prod(shape) <= GROWTH * self.most_elements:
                tensors[other] = self.filled(x, shape, other in case.tensors_of(op.data))
        args = {key: self.shaped(op, key, value, old, new) for key, value in case.args.items()}
        return replace(case, args=args).with_tensors(tensors)

    def filled(self, x: Array, shape: tuple[int, ...], is_data: bool) -> Array:
        if shape == x.shape:
            return x
        if is_data or x.dtype == bool:
            return self.source(x.dtype.name).data(*shape)
        return resized(x.ravel(), shape, x.dtype.name)

    def shaped(
        self, op: OpSpec, name: str, value: Any, old: tuple[int, ...], new: tuple[int, ...]
    ) -> Any:
        """Fit an argument that spells out lengths to the new shape."""
        if (op.name, name) == ("reshape", "shape"):
            total = prod(new)
            cut = self.d.choice([n for n in range(1, min(total, 64) + 1) if total % n == 0])
            return self.d.choice([(-1,), (cut, -1), (-1, cut), new[::-1], (*new[:1], -1)])
        if (op.name, name) == ("expand", "size"):
            longer = [self.d.integer(2, 9) if n == 1 else -1 for n in new]
            return (*[self.d.integer(2, 3)] * (1 not in new), *longer)
        if name == "normalized_shape":
            return new[-len(value) :]
        return value

    def cast(self, name: str) -> bool:
        op, x = self.lowering.ops.load("to"), self.lowering.array(name)
        args = {
            "input": x,
            "dtype": self.d.choice([each for each in CASTS if each != x.dtype.name]),
        }
        # A negative number has no defined value in an unsigned type.
        defined = args["dtype"] != "uint8" or not is_floating(x) or in_double(x).min(initial=0) >= 0
        return defined and self.add(op, Case("to", x.dtype.name, "forward", args), name)

    def extend(self, kind: str) -> None:
        """Add a call of a kind, if one of a few tries fits."""
        if kind == "writes" and self.d.one_in(2):
            self.extend("part")
        for _ in range(2):
            name = self.variable(self.targets() if kind in ("writes", "part") else ())
            if kind == "casts":
                if self.cast(name):
                    return
                continue
            names = self.names if kind == "any" else NAMES[kind].split()
            op, dtype = self.lowering.ops.load(self.d.choice(names)), self.lowering.read(name).dtype
            for _ in range(TRIES):
                if self.add(op, self.sample(op, dtype), name, kind == "writes"):
                    return

    def targets(self) -> list[str]:
        found = self.lowering
        return [
            name
            for name, variable in found.variables.items()
            if not name.startswith(FIXED)
            and variable.memory not in found.read_only
            and (self.writes_anywhere or variable.memory not in found.saved)
        ]

    def start(self, shape: Sequence[int]) -> str:
        self.free[name := f"{DATA} first"] = self.source(self.d.dtype).data(*shape)
        self.lowering.add_input(name, self.free[name])
        return name

    def start_around(self, op: OpSpec) -> None:
        """Start with a call at its own shapes, which few variables would have, as a pool needs."""
        if (case := self.sample(op, self.d.dtype)) is None:
            return
        if not (names := case.tensors_of(op.data)) or self.d.one_in(3):
            self.add(op, case, None)
            return
        first = self.start((x := case.tensors[names[0]]).shape)
        for _ in range(self.d.integer(1, 2)):
            self.extend(self.d.choice(["arithmetic", "functions"]))
        arrays = {name: self.lowering.array(name) for name in self.lowering.variables}
        fitting = [n for n, y in arrays.items() if (y.shape, y.dtype) == (x.shape, x.dtype)]
        self.add(op, case, [first, *(name for name in fitting if name.startswith("v"))][-1])

    def returned(self) -> tuple[str, ...]:
        """Return what no call has read, and now and then a result that one has."""
        found = self.lowering
        read = {name for call in found.calls if call.results for name in call.operands.values()}
        written = {found.variables[call.target].memory for call in found.calls if call.target}
        results = [name for call in found.calls for name in call.results]
        names = [n for n in results if n not in read or n in written or self.d.one_in(8)]
        return tuple(sorted(names, key=lambda name: not is_floating(found.array(name))))


def is_portable(op: OpSpec, lowering: Lowering) -> bool:
    """Say whether every framework has a program's latest call."""
    try:
        for name in ADAPTERS:
            native_call(Framework(name, "cpu"), op, lowering.calls[-1], lowering.cases[-1])
    except Unsupported:
        return False
    return not (lowering.promotes or lowering.writes_shared)


def first_shape(d: Draw, most: int) -> list[int]:
    shape = [d.choice(LENGTHS["small"]) for _ in range(d.choice([2, 2, 1, 3, 3, 4]))]
    for axis in [-1, *d.some(range(len(shape)))] if d["sizes"] != "small" or d.one_in(2) else ():
        shape[axis] = d.choice(LENGTHS["long"]) * (4 if d["sizes"] == "large" else 1)
    while prod(shape) > most:
        shape[shape.index(max(shape))] //= 2
    if d.row.get("special") == "empty":
        shape[d.integer(0, len(shape) - 1)] = 0
    return shape


def draw_program(ops: Operators, names: Sequence[str], d: Draw) -> Args:
    most = MOST_ELEMENTS.get(d["sizes"], USUAL_ELEMENTS)
    portable = d.dtype in WIDE and d.one_in(2)
    builder = Builder(d, Lowering(ops), names, {}, most, d.one_in(3), d.one_in(3), portable)
    kinds = KINDS + ("writes",) * d.choice([0, 2, 5]) + ("casts",) * d.choice([0, 0, 0, 2])
    length = d.integer(FEWEST, d.choice([6, 10, MOST]))
    if d.one_in(4) and d.row.get("special") != "empty":
        builder.start_around(ops.load(d.choice(names)))
    if all(name.startswith(FIXED) for name in builder.lowering.inputs):
        builder.start(first_shape(d, most))
    while len(calls := builder.lowering.calls) < length or not any(x.results for x in calls):
        builder.extend(d.choice(kinds))
    found = builder.lowering
    inputs = {name: found.arrays[value] for name, value in found.inputs.items()}
    graph = Graph(inputs, tuple(found.calls), builder.returned())
    # The calls were chosen on plain data. The case has its own, if they are valid too.
    own = {name: own_data(d, x) for name, x in builder.free.items()}
    with suppress(*REFUSALS):
        Lowering.of(other := replace(graph, inputs=inputs | own), ops)
        return other.as_args()
    return graph.as_args()


def own_data(d: Draw, like: Array) -> Array:
    kinds = values.kinds(dtype := like.dtype.name)
    return values.ordinary(
        d.rng, like.shape, dtype, d["values"] if d["values"] in kinds else kinds[0]
    )
