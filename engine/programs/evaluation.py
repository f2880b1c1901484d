"""A program's exact results and gradients, and the answers that a kernel may give for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ...adapters.program import DETACH, REREAD, Program, Read, Step, Value
from ...adapters.tracing import Untraceable
from ...reference.arguments import Array, in_double, is_floating
from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import FORMATS, Precision
from ..judge import is_numeric, judge_values
from ..spec import OpSpec
from .errors import Dice
from .runs import Arithmetic, Backward, Forward, OtherShapes, Values, ancestors
from .spread import STRESS, Spread
from .statistics import ROUNDS, is_tiny
from .tape import Tape, Tensor, filled

Run = Callable[[Dice], Mapping[str, Array]]
FIRST_ROUNDS = 2
QUICK = 2**14
"""Where no tensor has more elements, all rounds cost too little to be worth saving."""
COSTLY = 2**18
GROSS = 1 / 32
"""If so many of an output's elements are far off, no further run can explain that."""
LENIENT = 2**20
"""The numbers of the lenient runs start here, so that their noise is their own."""


class Evaluation:
    """One call of a program."""

    keeps_nan = False
    """A fused kernel may have a number where its reference has NaN, as in a row that is masked."""

    @np.errstate(all="ignore")
    def __init__(
        self, program: Program, tensors: Mapping[str, Array], load: Callable[[str], OpSpec]
    ) -> None:
        self.tape = Tape(load)
        self.tensors: dict[Value, Tensor] = {}
        for value, x in program.constants.items():
            self.tensors[value] = Tensor(self.tape, np.asarray(x), value.dtype, stored=True)
        for name, value in program.inputs.items():
            x, data = tensors[name], None
            if is_floating(x):
                x, data = in_double(x), "bfloat16" if is_tiny(FORMATS[value.dtype]) else value.dtype
            self.tensors[value] = Tensor(self.tape, x, value.dtype, data, stored=True)
        for step in program.steps:
            self.evaluate(step)
        self.inputs = {name: self.tensors[value] for name, value in program.inputs.items()}
        self.outputs = {name: self.tensors[value] for name, value in program.outputs.items()}
        self.results = {name: x.value for name, x in self.outputs.items()}
        self.reads = [x for read in program.reads for x in self.followed(read)]
        self.passes: dict[tuple[Arithmetic, bool], Forward] = {}
        self.answers: dict[Precision, dict[str, Expected]] = {}

    def evaluate(self, step: Step) -> None:
        values = [*step.results, *(x for _, x in step.operands)]
        self.tape.dtype = next((x.dtype for x in values if x.dtype in FORMATS), "float32")
        args = filled(step.args, Value, self.tensors.__getitem__)
        try:
            own = {DETACH: Tensor.detach, REREAD: Tensor.rounded_again}.get(step.op)
            found = (own(args["input"]),) if own else self.tape.call(step.op, **args)
        except (ValueError, IndexError) as error:
            raise type(error)(f"{step.op} in {step.source}: {error}") from None
        # A framework may return only the first results, as Paddle's `max` does.
        for value, x in zip(step.results, found, strict=False):
            if x.shape != value.shape:
                raise Untraceable(
                    f"{step.op} in {step.source} gave the shape {value.shape}, but in exact "
                    f"arithmetic it has {x.shape}; write the reference with a mask in its place"
                )
            x.stored, self.tensors[value] = True, x

    def followed(self, read: Read) -> list[Tensor]:
        """Return a tensor that Python has read, if the runs must check that it stays the same."""
        x = self.tensors[read.value]
        if x.floating and not x.data:
            return []
        if not np.array_equal(x.value, in_double(read.got).reshape(x.shape), equal_nan=True):
            raise Untraceable(
                f"{read.call} in {read.source} takes a rounded result out of the computation; "
                "keep it in a tensor"
            )
        return [] if x.floating else [x]

    @cached_property
    def largest(self) -> int:
        tensors = [
            x for node in self.tape.nodes for x in (*node.results, *dict(node.operands).values())
        ]
        return max((x.value.size for x in tensors), default=1)

    def forward(self, arithmetic: Arithmetic, values_only: bool) -> Forward:
        if (key := (arithmetic, values_only)) not in self.passes:
            nodes = ancestors(self.tape.nodes, [*self.outputs.values(), *self.reads], values_only)
            self.passes[key] = Forward(self.tape, nodes, self.reads, arithmetic, values_only)
        return self.passes[key]

    @cached_property
    def upcast_from(self) -> str | None:
        """The narrowest type of data on which the reference computes in a wider one."""
        results = (x for node in self.tape.nodes if node.rule.rounds for x in node.results)
        types = [
            x.data for x in results if x.data and FORMATS[x.data].digits < FORMATS[x.dtype].digits
        ]
        return min(types, key=lambda dtype: FORMATS[dtype].digits, default=None)

    @cached_property
    def positions(self) -> set[Tensor]:
        """The integer tensors that come of a choice."""
        found: set[Tensor] = set()
        for node in self.tape.nodes:
            if node.rule.chooses or any(x in found for _, x in node.operands):
                found.update(x for x in node.results if not x.floating)
        return found

    def expected(self, p: Precision) -> dict[str, Expected]:
        """Return the allowed answers of the forward pass, by output."""

        def run(arithmetic: Arithmetic, dice: Dice) -> dict[str, Array]:
            values = self.forward(arithmetic, True).run(dice)
            return {name: values.get(x, x.value) for name, x in self.outputs.items()}

        if p not in self.answers:
            outputs = self.outputs.items()
            spreads = {
                n: Spread(x.value, x.dtype, x in self.positions, keeps_nan=self.keeps_nan)
                for n, x in outputs
            }
            sampler = self.sampler(spreads, partial(run, Arithmetic(p)), p)
            if data := self.upcast_from:
                sampler.lenient = {n: Spread(x.value, data) for n, x in outputs if x.floating}
                sampler.lenient_run = partial(run, Arithmetic(p, lenient=True))
            self.answers[p] = sampler.answers()
        return self.answers[p]

    @np.errstate(all="ignore")
    def gradients(
        self, p: Precision, upstreams: Mapping[str, Array], wrt: Sequence[str]
    ) -> dict[str, Expected]:
        """Return those of the backward pass. No cast binds it, as the reference does not say it."""
        arithmetic, inputs = Arithmetic(p, bool(self.upcast_from)), {n: self.inputs[n] for n in wrt}
        given = [(self.outputs[name], in_double(x)) for name, x in upstreams.items()]
        nodes = ancestors(self.tape.nodes, [x for x, _ in given], values_only=False)
        backward = Backward(nodes, arithmetic, given, list(inputs.values()))

        def run(dice: Dice) -> dict[str, Array]:
            found: Values = backward.run(self.forward(arithmetic, False).run(dice), dice)
            return {name: found[x] for name, x in inputs.items()}

        spreads = {
            name: Spread(backward.exact[x], x.dtype, rounded=True) for name, x in inputs.items()
        }
        return self.sampler(spreads, run, p).answers()

    def sampler(self, spreads: dict[str, Spread], run: Run, p: Precision) -> "Sampler":
        nodes = ancestors(self.tape.nodes, list(self.outputs.values()), values_only=False)
        may_stop = self.largest > QUICK and not any(node.may_jump for node in nodes)
        return Sampler(spreads, run, self.largest, p.random, may_stop)


@dataclass
class Sampler:
    """Makes as many runs of one pass as the verdict on a kernel's results needs.

    Few runs give too small a σ for some elements, and miss a rare jump. So a result that is within
    the tolerance of the first runs has passed, and any other waits for more.
    """

    spreads: dict[str, Spread]
    run: Run
    largest: int
    pooled: bool
    may_stop: bool
    """Whether a gross error ends the runs early, which is safe where nothing can jump."""
    lenient: dict[str, Spread] = field(default_factory=dict)
    lenient_run: Run | None = None
    rounds: int = 0

    def answers(self) -> dict[str, Expected]:
        return {name: self.pending(name) for name in self.spreads}

    def pending(self, name: str) -> Expected:
        """Return the exact value. Its tolerance follows once the kernel's result is there."""
        value = self.spreads[name].value
        error, special = (np.broadcast_to(zero, value.shape) for zero in (0.0, np.uint8(0)))
        return Expected(value, error, special, 0, chosen=partial(self.settled, name))

    @np.errstate(all="ignore")
    def settled(self, name: str, seen: Mapping[str, Array]) -> Expected:
        got = seen[name]
        if not is_numeric(got) or got.dtype.kind == "c":
            return self.pending(name)
        self.run_to(FIRST_ROUNDS)
        while True:
            expected = self.spreads[name].expected(self.lenient.get(name), self.pooled, got)
            if self.rounds >= ROUNDS:
                return expected
            if judge_values(name, got, expected)[0] is None or self.is_gross(got, expected):
                return expected
            self.run_to(2 * self.rounds)

    def is_gross(self, got: Array, expected: Expected) -> bool:
        margin = 1 + (4 / self.rounds) ** 4
        near = abs(in_double(got) - expected.value) <= margin * expected.error
        far = ~near & np.isfinite(expected.value) & (expected.special == 0)
        return self.may_stop and is_floating(got) and got.size > 1 and far.mean() > GROSS

    def run_to(self, rounds: int) -> None:
        numbers, self.rounds = range(self.rounds, rounds), max(rounds, self.rounds)
        try:
            for number in numbers:
                self.run_round(Dice(number, STRESS, self.largest, eventful=True))
            # They only widen the tolerance, so a large call's first verdict does without them.
            if self.lenient_run and (self.rounds > FIRST_ROUNDS or self.largest < COSTLY):
                for spread in list(self.lenient.values())[:1]:
                    for number in range(len(spread.samples), 3 * self.rounds):
                        self.run_once(self.lenient_run, self.lenient, LENIENT + number)
        except OtherShapes:
            for spread in self.spreads.values():
                spread.unknown[...], spread.samples = True, []
            self.lenient, self.rounds = {}, ROUNDS

    def run_round(self, stressed: Dice) -> None:
        pair = self.run(stressed), self.run(replace(stressed, gain=-STRESS, eventful=False))
        for name, spread in self.spreads.items():
            spread.add_pair(pair[0][name], pair[1][name])
        for first in (ROUNDS, 2 * ROUNDS):
            self.run_once(self.run, self.spreads, first + stressed.number)

    def run_once(self, run: Run, spreads: Mapping[str, Spread], number: int) -> None:
        found = run(Dice(number, 1, self.largest))
        for name, spread in spreads.items():
            spread.add(found[name])
