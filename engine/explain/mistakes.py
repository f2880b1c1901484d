"""Finding the common mistake that gives exactly the result that a backend returned."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...adapters.native import named_results
from ...reference.arguments import Array, in_double
from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import Precision
from ..case import UPSTREAM, Case, Upstream, map_upstream
from ..explainer import Args, Mistake, Move
from ..judge import judge_output
from ..layouts import as_tensor, laid_out
from ..outputs import is_forward
from ..spec import REFUSALS, OpSpec

PAIRED_UP_TO = 500
"""Two mistakes at once are tried only on a case with no more elements than this."""


@dataclass(frozen=True)
class MistakenCall:
    """The call that a kernel with some mistakes really computes."""

    args: Args
    upstream: Upstream | None
    says: tuple[str, ...] = ()
    sources: Mapping[str, Array | None] = field(default_factory=dict)
    """For a rearranged argument, each element's original flat position. None if it was replaced."""
    out: tuple[Move, ...] = ()

    def after(self, mistake: Mistake) -> "MistakenCall":
        args, sources = {**self.args, **mistake.changes}, dict(self.sources)
        upstream = args.pop(UPSTREAM, self.upstream)
        sources |= dict.fromkeys(mistake.changes)
        for name in mistake.moves.keys() - {"out"}:
            x, move = args[name], mistake.moves[name]
            source = sources.get(name, np.arange(x.size).reshape(x.shape))
            args[name], sources[name] = move(x), None if source is None else move(source)
        out = (*self.out, mistake.moves["out"]) if "out" in mistake.moves else self.out
        return MistakenCall(args, upstream, (*self.says, mistake.says), sources, out)

    def written(self, x: Array) -> Array:
        for move in self.out:
            x = move(x)
        return x


@dataclass(frozen=True)
class Observation:
    """One output of a backend, for one case."""

    op: OpSpec
    case: Case
    output: str
    got: Array
    precision: Precision
    choices: Mapping[str, Array] = field(default_factory=dict)
    """The outputs that have no single right value, which a gradient must follow."""

    @cached_property
    def right(self) -> MistakenCall:
        return MistakenCall(self.op.complete(self.case.args), self.case.upstream)

    def mistakes(self, call: MistakenCall) -> Iterator[Mistake]:
        explainer, case = self.op.explainer, self.case
        # A family's own functions may raise on a call that is invalid or has a mistake in it.
        with contextlib.suppress(*REFUSALS):
            if case.broken is not None:
                yield from () if call.says else explainer.leniencies(call.args)
                return
            if not call.says:
                yield from general_mistakes(case, self.output)
            yield from explainer.mistakes(call.args)

    def calls(self, count: int) -> Iterator[MistakenCall]:
        if count == 0:
            yield self.right
            return
        for call in self.calls(count - 1):
            for mistake in self.mistakes(call):
                with contextlib.suppress(*REFUSALS):
                    yield call.after(mistake)

    def call(self, says: Sequence[str]) -> MistakenCall | None:
        """Return the call with the named mistakes, or None if they cannot be made in it."""
        call = self.right
        for words in says:
            mistake = next((m for m in self.mistakes(call) if m.says == words), None)
            if mistake is None:
                return None
            call = call.after(mistake)
        return call

    def expected(self, call: MistakenCall, p: Precision) -> Expected:
        shape = self.op.out(call.args).shape
        if is_forward(self.output):
            if self.output == "out" and np.prod(shape) != self.got.size:
                raise ValueError("another size")
            if (output := self.op.expected(p, call.args).get(self.output)) is None:
                raise ValueError("no such output")
            return output.map(call.written)
        assert call.upstream is not None and self.op.gradient is not None
        source = call.written(np.arange(np.prod(shape, dtype=int)).reshape(shape))
        upstream = map_upstream(in_double, call.upstream)
        if not isinstance(upstream, tuple):
            if source.shape != upstream.shape:
                raise ValueError("another shape")
            upstream = sent_back(upstream, source, shape) if call.out else upstream
        gradients = self.op.gradient(p, upstream, **call.args)
        if self.output not in gradients:
            raise ValueError("the argument was dropped")
        if self.output not in call.sources:
            found = gradients[self.output]
            return found.given(self.choices) if self.choices else found
        if (moved := call.sources[self.output]) is None:
            raise ValueError("the argument was replaced")
        found, shape = gradients[self.output], self.right.args[self.output].shape
        value, size, error, count = (
            sent_back(x, moved, shape)
            for x in (found.value, abs(found.value), found.error, np.ones(moved.shape))
        )
        return Expected(
            value, error + p.chain(count, 1) * size, np.zeros(shape, np.uint8), found.scale
        )

    def rules_out(self, p: Precision) -> bool:
        """Return whether the output is wrong even for arithmetic of this precision."""
        expected = self.expected(self.right, p)
        return bool(judge_output(self.output, self.got, self.got.dtype.name, expected)[0])

    def fits(self, call: MistakenCall) -> bool:
        try:
            expected = self.expected(call, self.precision)
        except REFUSALS:
            return False
        problems, accuracy = judge_output(self.output, self.got, self.got.dtype.name, expected)
        # A NaN that is merely allowed is no evidence: some element must have the predicted value.
        predicts = accuracy.worst is not None
        return not problems and predicts and accuracy.judged > accuracy.not_judged


def sent_back(values: Array, source: Array, shape: tuple[int, ...]) -> Array:
    """Return the gradient of a rearrangement: add each value at the position that it came from."""
    total = np.zeros(int(np.prod(shape)), in_double(values).dtype)
    np.add.at(total, source.ravel(), in_double(values).ravel())
    return total.reshape(shape)


def general_mistakes(case: Case, output: str) -> Iterator[Mistake]:
    """Yield the mistakes that a kernel of any operator can make."""
    for name, layout in case.layouts.items():
        if name not in (*case.args, UPSTREAM):
            continue
        x = case.tensors[name]
        dense = laid_out(x, layout)[0][as_tensor(x, layout).offset :][: x.size]
        if dense.size == x.size:
            says = f"the strides of {name} are ignored, and its memory is read in order"
            yield Mistake(says, {name: dense.reshape(x.shape)})
    if not is_forward(output) and case.upstream is not None:
        yield Mistake(
            "the upstream gradient is taken to be all ones",
            {UPSTREAM: map_upstream(np.ones_like, case.upstream)},
        )
        yield Mistake(
            "the gradient has the wrong sign", {UPSTREAM: map_upstream(np.negative, case.upstream)}
        )
        if isinstance(upstream := case.upstream, tuple):
            by_output: dict[str, Array] = named_results(upstream)
            for name, dropped in by_output.items():
                kept = tuple(np.zeros_like(x) if x is dropped else x for x in upstream)
                yield Mistake(f"the upstream gradient of {name} is ignored", {UPSTREAM: kept})
        elif upstream.dtype.kind == "c":
            yield Mistake("the upstream gradient is conjugated", {UPSTREAM: upstream.conj()})


def fitting(
    seen: Observation, refills: Sequence[Observation], related: Sequence[Observation]
) -> tuple[str, ...]:
    """Return the mistakes that fit the observed output best.

    Many mistakes fit a small case by chance. So a mistake must also fit `refills`, which are the
    same call on other data, and most of the `related` failures in which it can be made.
    """

    def verdicts(says: Sequence[str], others: Sequence[Observation]) -> Iterator[bool]:
        for other in others:
            if (call := other.call(says)) is not None:
                yield other.fits(call)

    if seen.case.broken is None and seen.fits(seen.right):
        # Each element is allowed on its own, so a mistake that changes nothing would fit.
        return ()
    for count in (1, 2) if seen.case.elements <= PAIRED_UP_TO else (1,):
        scores: dict[frozenset[str], tuple[int, str]] = {}
        for call in filter(seen.fits, seen.calls(count)):
            if frozenset(call.says) not in scores and all(verdicts(call.says, refills)):
                found = list(verdicts(call.says, related))
                if 2 * sum(found) >= len(found):
                    scores[frozenset(call.says)] = sum(found), "; and ".join(call.says)
        if scores:
            best = max(score for score, _ in scores.values())
            return tuple(says for score, says in scores.values() if score == best)
    return ()
