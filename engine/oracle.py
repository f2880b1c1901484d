"""The reference's answers for one case, in the arithmetic that a kernel is declared to use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from math import prod

from ..adapters.native import UPDATED, Arithmetic, named_results
from ..reference.arguments import in_double
from ..reference.bounds.expected import Expected
from ..reference.bounds.precision import OWN, Precision
from .case import Case, Upstream, map_upstream
from .features import features
from .flushing import allowing_flushes
from .forms import FORMS
from .large.split import LargeCall
from .spec import Args, Features, OpSpec

Rule = Callable[[Precision, Upstream | None, Args], dict[str, Expected]]
"""Returns the allowed answers of the forward pass or, given upstream gradients, the backward."""


def precisions(
    case: Case, arithmetic: Arithmetic, random: bool | None = None
) -> tuple[Precision, ...]:
    """Return the precision of the forward pass, and that of the backward pass."""
    random = case.is_random if random is None else random
    return _precisions(case.dtype, case.working_dtype, bool(case.moved), arithmetic, random)


@cache
def _precisions(
    dtype: str, working: str, derivative: bool, arithmetic: Arithmetic, random: bool
) -> tuple[Precision, ...]:
    forward, backward = (
        Precision.of(working, sums, arithmetic.coordinate) for sums in arithmetic.sums
    )
    # With a `dtype` argument, a gradient passes through both types.
    own = Precision.of(dtype, OWN if arithmetic.accumulate in (OWN, dtype) else None)
    backward = own if own.output.digits < backward.output.digits else backward
    passes = backward if derivative else forward, backward
    tf32, flushes, fast = arithmetic.tf32, arithmetic.flush_subnormals, arithmetic.fast_math
    return tuple(
        replace(p, tf32=tf32, flush_subnormals=flushes, fast_math=fast, random=random)
        for p in passes
    )


@dataclass
class Oracle:
    """The reference's answers for one case, computed once and shared by all backends."""

    op: OpSpec
    case: Case
    compares: bool = True
    """If False, the values are not judged, but only whether the call returns."""
    _forward: dict[Precision, dict[str, Expected]] = field(default_factory=dict)
    _backward: dict[Precision, dict[str, Expected]] = field(default_factory=dict)
    length: int | None = None
    """The length of the tuple that the call returns, if it does. `forward` sets it."""
    dtypes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a call with a form, the types that each output may have. `forward` sets it too."""

    @cached_property
    def features(self) -> Features:
        return features(self.op, self.case)

    @cached_property
    def plain(self) -> "Oracle":
        """The oracle of the nearest call without a form."""
        op, case = self.op, self.case
        return Oracle(op, FORMS[case.form].plain(op, case), self.compares) if case.form else self

    @property
    def is_random_call(self) -> bool:
        return self.case.broken is None and self.op.random(self.op.complete(self.case.args))

    @cached_property
    def large(self) -> LargeCall | None:
        return None if self.case.broken or self.case.form else self.op.large(self.case.args)

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The right shape of each output and gradient."""
        own = {name: x.shape for name, x in self.case.tensors.items()}
        shapes = {
            name: x.shape for name, x in named_results(self.op.results(self.case.args)).items()
        }
        updated = {UPDATED + name: own[name] for name in self.op.updates if name in own}
        return shapes | updated | {name: own[name] for name in self.case.wrt}

    def evaluated(self, rule: Rule, p: Precision, backward: bool) -> dict[str, Expected]:
        """Apply the operator's own bounds, or the model of a defect, to one pass."""
        given = self.case.upstream if backward else None
        upstream = None if given is None else map_upstream(in_double, given)
        return rule(p, upstream, self.op.complete(self.case.args))

    def bounds(self, p: Precision, upstream: Upstream | None, args: Args) -> dict[str, Expected]:
        if upstream is not None:
            assert self.op.gradient is not None
            return self.op.gradient(p, upstream, **args)
        outputs, self.length = self.op.answers(p, args)
        return outputs

    def forward(self, p: Precision) -> dict[str, Expected]:
        if p not in self._forward and self.case.form:
            found = FORMS[self.case.form].answers(self.op, self.case, p)
            self._forward[p], self.dtypes, self.length = found.outputs, found.dtypes, found.length
        elif p not in self._forward:
            self._forward[p] = self.evaluated(self.bounds, p, backward=False)
        return self._forward[p]

    def largest_output(self, declared: Arithmetic) -> int:
        """Return how many elements the largest right output has. An invalid call has none."""
        if self.case.broken is not None:
            return 0
        if self.case.form:
            return self.plain.largest_output(declared)
        if self.large:
            return max(map(prod, self.shapes.values()))
        outputs = self.forward(precisions(self.case, declared)[0])
        return max((each.value.size for each in outputs.values()), default=0)

    def backward(self, p: Precision) -> dict[str, Expected]:
        if p not in self._backward:
            assert self.case.upstream is not None
            self._backward[p] = self.evaluated(self.bounds, p, backward=True)
        return self._backward[p]

    def work_out(self, forward: Precision, backward: Precision | None) -> None:
        """Compute the answers that a verdict is about to need."""
        # A form may well be refused, and a large call has bounds only for its blocks.
        if self.case.form or self.case.broken or self.large:
            return
        self.forward(forward)
        if backward and self.case.upstream is not None and self.compares:
            self.backward(backward)

    def allowed(
        self, answers: Callable[["Oracle", Precision], dict[str, Expected]], p: Precision
    ) -> dict[str, Expected]:
        """Return the `answers` of a pass, with those that flushing subnormal numbers adds."""
        if not p.flush_subnormals:
            return answers(self, p)
        op, case = self.op, self.case
        return allowing_flushes(op, case, answers(self, p), lambda x: answers(self.of_case(x), p))

    def of_case(self, case: Case) -> "Oracle":
        """Return the oracle of the same call with other values."""
        return replace(self, case=case, _forward={}, _backward={})
