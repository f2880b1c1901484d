"""The `OpSpec` whose cases are generated programs."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np

from ...adapters.native import EVERY_TYPE, FLOATS, HALF_FLOATS, items_of
from ...adapters.program import Program, Step
from ...reference.arguments import Array, is_floating
from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import Precision
from .. import values
from ..case import Case, Upstream
from ..draw import Draw
from ..explainer import Explainer
from ..params import Data, Index
from ..programs.spec import StepsSpec
from ..spec import REFUSALS, Args, OpSpec
from ..traced.reference import digest
from .answers import Answers
from .graph import DATA, FIXED, Graph
from .lowering import Lowering, Operators
from .shrinking import smaller_graphs
from .text import parsed

KEPT = 64
"""So many programs stay evaluated, since each step of a verdict asks for its program again."""
CALLS = "calls_"
"""Starts the feature for each operator in a program."""
PHRASES = {
    "writes": "a write in place",
    "writes_shared": "a write to a view, to the base of one, or to an input",
    "returns_operand": "an output that a later call reads",
    "repeats_operand": "a call that gets one tensor twice",
    "promotes": "operands of different types",
    "truncates": "a cast of floating data to integers or bools",
    "half": "a float16 or bfloat16 tensor",
    "integers": "an integer tensor",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphSpec(StepsSpec):
    ops: Operators
    kept: OrderedDict[bytes, Answers] = field(default_factory=OrderedDict)
    composed = True

    @staticmethod
    def of(
        ops: Operators, names: Sequence[str], sample_inputs: Callable[[Draw], Args]
    ) -> "GraphSpec":
        def program(
            calls: Sequence[str], x: Sequence[Array] = (), fixed: Sequence[Array] = ()
        ) -> tuple[Array, ...]:
            found = spec.answers_for({"calls": calls, DATA: x, FIXED: fixed})
            return tuple(map(found.lowering.array, found.graph.returned))

        def bound(p: Precision, /, **args: Any) -> tuple[Expected, ...]:
            """The spread of the program's own result, when each of its steps rounds at random."""
            outputs, length = spec.answers(p, args)
            return tuple(outputs.values())[:length]

        def gradient(p: Precision, upstream: Upstream, /, **args: Any) -> dict[str, Expected]:
            """The same, with the steps of the chain rule."""
            wrt = [name for name, x in items_of({DATA: args[DATA]}) if is_floating(x)]
            return spec.answers_for(args).gradients(p, spec.upstreams(upstream, args), wrt)

        spec = GraphSpec(
            program,
            bound=bound,
            gradient=gradient,
            dtypes=EVERY_TYPE,
            # Which calls give views depends on the inputs being contiguous.
            params={DATA: Data(dense=True), FIXED: Index(lambda args, shape, *_: np.zeros(shape))},
            sample_inputs=sample_inputs,
            features=lambda args: features_of(spec.answers_for(args)),
            explainer=Explainer(phrases=PHRASES | {CALLS + n: f"a call of {n}" for n in names}),
            examples=60,
            family="programs",
            stops_early=True,
            ops=ops,
        )
        return spec

    def answers_for(self, args: Mapping[str, Any]) -> Answers:
        """Raises one of `REFUSALS` if the program is not valid."""
        args = {
            name: value for name, value in args.items() if not isinstance(value, tuple) or value
        }
        if (key := digest(args)) not in self.kept:
            inputs = dict(items_of({name: args.get(name, ()) for name in (DATA, FIXED)}))
            if not all(isinstance(x, np.ndarray) and "_" in name for name, x in inputs.items()):
                raise ValueError(f"`{DATA}` and `{FIXED}` must be lists of arrays")
            calls, returned = parsed(args["calls"], self.ops.load)
            graph = Graph(inputs, tuple(calls), returned)
            lowering = Lowering.of(graph, self.ops)
            self.kept[key] = Answers(graph, lowering, lowering.program(returned))
            if len(self.kept) > KEPT:
                self.kept.popitem(last=False)
        return self.kept[key]

    def program(self, args: Mapping[str, Any]) -> Program:
        return self.answers_for(args).program

    def answers(
        self, p: Precision, args: Mapping[str, Any]
    ) -> tuple[dict[str, Expected], int | None]:
        found = self.answers_for(args)
        return found.outputs(p), found.program.length

    def dtype_of(self, args: Mapping[str, Any]) -> str:
        """Return the first floating type among the data, or else the first type."""
        dtypes = [str(x.dtype) for x in args.get(DATA, ())] or ["float32"]
        return next((dtype for dtype in dtypes if dtype in FLOATS), dtypes[0])

    def differentiable_outputs(self, args: Mapping[str, Any]) -> dict[str, Array]:
        """Return the leading outputs that a gradient can flow back from."""
        found, outputs = self.answers_for(args), super().differentiable_outputs(args)
        reached = {x for name, x in found.program.inputs.items() if name.startswith(DATA)}
        reached = {x for x in reached if x.dtype in FLOATS and found.lowering.differentiable}
        for step in found.program.steps:
            if any(x in reached for _, x in step.operands):
                reached.update(x for x in step.results if x.dtype in FLOATS)
        attached = takewhile(lambda name: found.program.outputs[name] in reached, outputs)
        return {name: outputs[name] for name in attached}

    def is_random(self, case: Case) -> bool:
        """A shared result's errors are not independent, so there are no tests of many elements."""
        return False

    def calls_in(self, case: Case) -> Iterator[tuple[OpSpec, Case]]:
        def upstream(shape: tuple[int, ...], dtype: str) -> Array:
            return values.ordinary(np.random.default_rng(0), shape, dtype, "normal")

        for call in self.answers_for(case.args).lowering.cases:
            op = self.ops.load(call.op)
            call = replace(call, check="special", threads=case.threads, dynamic=case.dynamic)
            tracked = case.wrt and op.has_gradient(call.dtype)
            every = tuple(call.data_of(op.differentiable) if tracked else ())
            # A defect may need a gradient of one operand alone.
            for wrt in dict.fromkeys([every, *((name,) for name in every)]):
                own = op.with_upstream(replace(call, wrt=wrt), upstream) if wrt else call
                yield op, own.reclassified()

    def call_count(self, case: Case) -> int:
        return len(case.args["calls"]) - 1

    def smaller(self, case: Case) -> Iterator[Case]:
        found = self.answers_for(case.args)
        for graph in smaller_graphs(found.graph, found.lowering):
            try:
                self.answers_for(args := graph.as_args())
            except REFUSALS:
                continue
            floats = (name for name, x in items_of({DATA: args.get(DATA, ())}) if is_floating(x))
            wrt = tuple(floats) if case.wrt else ()
            yield replace(case, dtype=self.dtype_of(args), args=args, wrt=wrt)


def truncates(step: Step) -> bool:
    floating = step.op == "to" and step.args["input"].dtype in FLOATS
    return floating and step.results[0].dtype not in FLOATS


def features_of(found: Answers) -> dict[str, Any]:
    lowering = found.lowering
    read = {name for call in lowering.calls for name in call.operands.values()}
    dtypes = {x.dtype for x in lowering.arrays if x not in lowering.constants}
    return {CALLS + call.op: True for call in lowering.calls} | {
        "writes": any(call.target for call in lowering.calls),
        "writes_shared": lowering.writes_shared,
        "returns_operand": not read.isdisjoint(found.graph.returned),
        "repeats_operand": any(
            len({*x.operands.values()}) < len(x.operands) for x in lowering.calls
        ),
        "promotes": lowering.promotes,
        "truncates": any(map(truncates, found.program.steps)),
        "half": not dtypes.isdisjoint(HALF_FLOATS),
        "integers": any("int" in dtype for dtype in dtypes),
    }
