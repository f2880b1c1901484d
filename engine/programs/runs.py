"""Running a tape again, with a random error of the right size after each step."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce

import numpy as np

from ...reference.arguments import Array
from ...reference.bounds.precision import FLOAT32, FORMATS, Format, Precision
from ..spec import REFUSALS, Args
from .errors import Dice, Error, Range
from .moves import Substitute
from .rules import with_ties_broken
from .tape import Node, Tape, Tensor

Values = dict[Tensor, Array]
"""The tensors of one run that differ from their exact values."""
CANCELLED = 64
"""A sum that is this many times smaller than a term depends on the order in which it is added."""


class OtherShapes(Exception):
    """Within its error, a choice changes a tensor's shape or what Python does next."""


@dataclass(frozen=True)
class Arithmetic:
    """Gives each step its precision: that of its type in the reference, or less if declared."""

    case: Precision
    lenient: bool = False
    """Whether a step may be as coarse as the inputs that it depends on, despite a cast."""

    def dtype(self, dtype: str, data: str | None) -> str:
        narrows = self.lenient and data and FORMATS[data].digits < FORMATS[dtype].digits
        return data if data and narrows else dtype

    def of(self, dtype: str, data: str | None) -> Precision:
        return precision_of(self.dtype(dtype, data), self.case)


@cache
def precision_of(dtype: str, case: Precision) -> Precision:
    own, declared = Precision.of(dtype), case.sums
    if declared.digits < max(case.output.digits, FLOAT32.digits):
        own = replace(own, working=coarser(own.working, declared), sums=coarser(own.sums, declared))
    return replace(
        case, output=own.output, working=own.working, sums=own.sums, coordinate=own.working
    )


def coarser(a: Format, b: Format) -> Format:
    return a if a.digits <= b.digits else b


@dataclass
class Perturbation:
    """What happens to one tensor in each run."""

    error: Error
    range: Range | None = None
    rounds: bool = True

    def applied_to(self, x: Array, dice: Dice) -> Array:
        # Noise must not push a number over the end of the range, since a rounding cannot.
        x = self.range.applied_to(x, dice, self.rounds) if self.range else x
        return self.error.added_to(x, dice)


def ancestors(nodes: Sequence[Node], wanted: Collection[Tensor], values_only: bool) -> list[Node]:
    """Return the steps that some tensors need, with or without those for their gradients."""
    needed, found = set(wanted), []
    for node in reversed(nodes):
        if not needed.isdisjoint(node.results):
            found.append(node)
            operands = [x for _, x in node.operands]
            needed.update(
                operands[:1] if values_only and isinstance(node.rule, Substitute) else operands
            )
    return found[::-1]


def is_whole(x: Array, digits: int) -> bool:
    first = x.flat[:: x.size // 16 | 1]
    return all((each == np.rint(each)).all() for each in (first, x)) and (
        abs(x[np.isfinite(x)]).max(initial=0) <= 2.0**digits
    )


class Forward:
    """The errors of a forward pass. They are measured once, on the exact values."""

    def __init__(
        self,
        tape: Tape,
        nodes: Sequence[Node],
        reads: Collection[Tensor],
        arithmetic: Arithmetic,
        values_only: bool,
    ) -> None:
        nodes = [node for node in nodes if node not in tape.unused]
        self.nodes, self.reads, self.arithmetic = nodes, reads, arithmetic
        self.perturbations: dict[Tensor, Perturbation] = {}
        self.inexact: set[Tensor] = set()
        self.loaded: dict[Node, dict[Tensor, Error]] = {}
        """The exact operands that a step may round, as a kernel that is backward stable does."""
        self.feeding: set[Tensor] = set()
        """The tensors that a later step, or the backward pass, computes with."""
        for node in reversed(nodes):
            self.feeding.update(() if values_only else node.results)
            computes = node.rule.rounds or not node.rule.smooth or not node.results[0].floating
            recast = any(x.floating and x.dtype != node.dtype for _, x in node.operands)
            if computes or recast or not self.feeding.isdisjoint(node.results):
                self.feeding.update(x for _, x in node.operands)
        computed = {x for node in tape.nodes for x in node.results}
        operands = dict.fromkeys(x for node in nodes for _, x in node.operands)
        self.leaves = [x for x in operands if x.floating and x not in computed]
        for x in self.leaves:
            self.measure_leaf(x, tape.numbers.get(x))
        for node in nodes:
            self.measure(node)

    def measure_leaf(self, x: Tensor, divisor: bool | None) -> None:
        p, error = self.arithmetic.of(x.dtype, None), Error()
        if divisor is not None:
            lost = (lost_by_rounding(c, p.working) for c in (x.value, 1 / x.value)[: 1 + divisor])
            # A little more, so that a comparison with the rounded number itself can change.
            error = Error(shared=1.01 * max(lost))
        elif p.narrows:
            error = error.and_rounding(p, x.value)
        ends = Range.of(x.value, p.working, p.flushes, p.narrows)
        if error.shared or ends:
            self.perturbations[x] = Perturbation(error, ends, p.narrows)
        if error.shared:
            self.inexact.add(x)

    def measure(self, node: Node) -> None:
        operands = [x for _, x in node.operands]
        if not (exact := self.inexact.isdisjoint(operands)):
            self.inexact.update(node.results)
        results = [x for x in node.results if x.floating]
        if not (results and node.rule.rounds):
            return
        p = self.arithmetic.of(node.dtype, results[0].data)
        floating = (x.value for x in [*results, *operands] if x.floating)
        whole = exact and all(is_whole(x, p.working.digits) for x in floating)
        if whole and node.rule.keeps_whole(node.call()):
            return
        own = dict(zip(node.results, node.rule.errors(p, node.call()), strict=False))
        for x in results:
            error = own.get(x, Error())
            if x not in self.feeding and FORMATS[x.dtype].digits < FLOAT32.digits and not p.narrows:
                # The last rounding needs no sampling. `spread` adds it, and is sharper so.
                self.perturbations[x] = Perturbation(error)
                continue
            overflows = (x.stored and p.output == FORMATS[x.dtype]) or p.narrows
            ends = Range.of(x.value, p.working, p.flushes, overflows)
            self.perturbations[x] = Perturbation(error.and_rounding(p, x.value), ends)
        if node.rule.cancels and p.working.digits >= FLOAT32.digits:
            given = (x for x in operands if x.data and x not in self.inexact)
            self.loaded[node] = dict.fromkeys(given, Error().and_rounding(p))
        self.inexact.update(node.results)

    def run(self, dice: Dice) -> Values:
        values: Values = {}

        def note(x: Tensor, value: Array) -> None:
            if value.shape != x.shape or (x in self.reads and not np.array_equal(value, x.value)):
                raise OtherShapes
            if x in self.perturbations:
                value = np.asarray(self.perturbations[x].applied_to(value, dice))
            if value is not x.value and (x.floating or not np.array_equal(value, x.value)):
                values[x] = value

        for x in self.leaves:
            note(x, x.value)
        for node in self.nodes:
            for x, value in zip(node.results, self.results(node, values, dice), strict=True):
                note(x, np.asarray(value))
        return values

    def results(self, node: Node, values: Values, dice: Dice) -> Sequence[Array]:
        operands = {x: values[x] for _, x in node.operands if x in values}
        for x, error in self.loaded.get(node, {}).items():
            operands[x] = with_shared_error(operands.get(x, x.value), error, dice)
        otherwise = node.may_jump and dice.happens()
        if operands or otherwise:
            args = node.call(lambda x: operands.get(x, x.value))
            inexact = any(x.floating and x in self.inexact and x.data for _, x in node.operands)
            unit = inexact * self.arithmetic.of(node.dtype, None).unit
            try:
                if otherwise:
                    return node.rule.forward_otherwise(args, dice, unit)
                return node.rule.forward(args)
            except REFUSALS:
                # The error took an operand out of the operator's domain, which no kernel's does.
                pass
        return [x.value for x in node.results]


def lost_by_rounding(number: Array, format: Format) -> float:
    """Return the relative error of a number in a format, or 0 if it does not fit in at all."""
    if not 0 < (size := float(abs(number))) <= format.largest:
        return 0
    spacing = format.spacing(number)
    return float(abs(np.round(size / spacing) * spacing - size) / size)


def with_shared_error(x: Array, error: Error, dice: Dice) -> Array:
    """Add an error that is the same wherever the tensor is broadcast."""
    own = x[tuple(slice(None if step else 1) for step in x.strides)]
    return np.broadcast_to(error.added_to(np.asarray(own), dice), x.shape)


def of_cancelling(terms: Sequence[Array], total: Array, p: Precision) -> Error | None:
    """Return what a small sum of three or more terms loses if a large one is added early."""
    if len(terms) < 3:
        return None
    excess = reduce(np.maximum, map(abs, terms)) - CANCELLED * abs(total)
    cancels = np.isfinite(excess) & (excess > 0)
    return Error(sigma=np.where(cancels, excess * p.unit / 2, 0)) if cancels.any() else None


@dataclass
class Backward:
    """A backward pass by the chain rule. Its first run is exact, and measures the errors."""

    nodes: Sequence[Node]
    arithmetic: Arithmetic
    upstreams: Sequence[tuple[Tensor, Array]]
    wrt: Collection[Tensor]
    perturbations: dict[Hashable, Perturbation] = field(default_factory=dict)
    kept: dict[Node, Array] = field(default_factory=dict)
    """The exact upstream gradients of the steps that have an operand `apart`."""

    def __post_init__(self) -> None:
        self.reached = set(self.wrt)
        for node in self.nodes:
            if node.rule.differentiable and any(x in self.reached for _, x in node.operands):
                self.reached.update(x for x in node.results if x.floating)
        self.exact = self.run({}, None)

    def run(self, values: Values, dice: Dice | None) -> Values:
        """Return the gradient of each tensor in `wrt`."""
        gradients: Values = {}
        terms: defaultdict[Tensor, list[Array]] = defaultdict(list)

        def add(
            key: Hashable, x: Tensor, gradient: Array, rounds: bool, error: Error | None
        ) -> None:
            gradient = self.perturbed((key, 0), x, gradient, rounds, error, dice)
            terms[x] += [] if dice else [gradient]
            if x in gradients:
                total = np.asarray(gradients[x] + gradient)
                lost = of_cancelling(terms[x], total, self.arithmetic.of(x.dtype, x.data))
                gradient = self.perturbed((key, 1), x, total, True, lost, dice)
            gradients[x] = gradient

        for number, (x, upstream) in enumerate(self.upstreams):
            add(number, x, upstream, False, None)
        for node in reversed(self.nodes):
            results = [x for x in node.results if x in self.reached]
            if not any(x in gradients for x in results):
                continue
            for x in results:
                terms.pop(x, None)
            upstreams = tuple(
                gradients.pop(x) if x in gradients else np.zeros(x.shape) for x in results
            )
            wanted = {name: x for name, x in node.operands if x in self.reached}
            found = self.of_node(node, values, upstreams, wanted, dice)
            if (apart := node.rule.apart) in wanted and dice is None:
                self.kept[node] = upstreams[0]
            elif apart in wanted and dice and dice.number % 2:
                mirrored = (2 * self.kept[node] - upstreams[0],)
                found |= self.of_node(node, values, mirrored, {apart: wanted[apart]}, dice)
            p = self.arithmetic.of(node.dtype, results[0].data)
            errors = {} if dice else node.rule.gradient_errors(p, node.call(), upstreams, wanted)
            for name, gradient in found.items():
                add(
                    (node, name),
                    wanted[name],
                    gradient,
                    node.rule.rounds_gradients,
                    errors.get(name),
                )
        return {x: gradients.get(x, np.zeros(x.shape)) for x in self.wrt}

    def of_node(
        self,
        node: Node,
        values: Values,
        upstreams: tuple[Array, ...],
        wanted: Mapping[str, Tensor],
        dice: Dice | None,
    ) -> dict[str, Array]:
        results = tuple(values.get(x, x.value) for x in node.results)
        if dice and dice.number % 2 and node.rule.recomputed:
            results = tuple(2 * x.value - y for x, y in zip(node.results, results, strict=True))
        args: Args = node.call(lambda x: values.get(x, x.value))
        if dice and dice.eventful and not node.rule.smooth:
            args = with_ties_broken(args, dice)
        try:
            return node.rule.backward(args, results, upstreams, wanted)
        except REFUSALS:
            return node.rule.backward(node.call(), results, upstreams, wanted)

    def perturbed(
        self,
        key: Hashable,
        x: Tensor,
        gradient: Array,
        rounds: bool,
        error: Error | None,
        dice: Dice | None,
    ) -> Array:
        if dice is None and (rounds or error):
            p, error = self.arithmetic.of(x.dtype, x.data), error or Error()
            ends = Range.of(
                gradient, p.working, p.flushes, x.stored and p.output == FORMATS[x.dtype]
            )
            error = error.and_rounding(p, gradient) if rounds else error
            self.perturbations[key] = Perturbation(error, ends)
        if dice is None or key not in self.perturbations:
            return gradient
        return self.perturbations[key].applied_to(gradient, dice)
