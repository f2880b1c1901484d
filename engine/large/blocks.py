"""The allowed answers for one block of a large call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...reference.arguments import Array, in_double
from ...reference.bounds.expected import Expected
from ...reference.bounds.pieces import added_up, as_term, for_longer_sums, scaled, share_of_mean
from ...reference.bounds.precision import Precision
from ..case import map_upstream
from ..oracle import Oracle, Rule
from ..outputs import is_forward
from ..spec import Features
from .split import GROUP, Counts, Cut, LargeCall, tiles


@dataclass(kw_only=True)
class Block(Oracle):
    """An oracle for some outputs of one cut of a call. Its case is that smaller call."""

    whole: Oracle
    call: LargeCall
    cut: Cut
    outputs: Sequence[str]
    summed: Counts = field(default_factory=dict)
    """If the outputs are added up from pieces, the size of a piece along the other labels."""

    @staticmethod
    def of(whole: Oracle, cut: Cut, outputs: Sequence[str], counts: Counts) -> "Block":
        call, case = whole.large, whole.case
        assert call is not None
        cut = {label: kept for label, kept in cut.items() if len(kept) < call.lengths[label]}
        upstreams = {name: call.cut(name, x, cut) for name, x in case.upstreams.items()}
        case = replace(case, args=whole.op.trimmed(call.cut_args(cut))).with_tensors(upstreams)
        own = {*call.labels(outputs[0]), *call.unused(outputs[0])}
        summed = {label: count for label, count in counts.items() if label not in own}
        return Block(
            whole.op, case, whole=whole, call=call, cut=cut, outputs=outputs, summed=summed
        )

    @cached_property
    def features(self) -> Features:
        return self.whole.features

    @cached_property
    def own(self) -> LargeCall:
        """The block's call, from which the pieces are cut."""
        split = self.call.split
        split = replace(split, groups=len(self.cut[GROUP])) if GROUP in self.cut else split
        return LargeCall(split, self.op.complete(self.case.args), self.call.estimate)

    def evaluated(self, rule: Rule, p: Precision, backward: bool) -> dict[str, Expected]:
        call = self.call
        if all(is_forward(name) == backward for name in self.outputs):
            # Nothing of this pass is compared. The probe gives the names and types of its outputs.
            return {} if backward else rule(p, None, call.cut_args(call.probe(())))
        rest = {label: np.arange(call.lengths[label]) for label in self.summed}
        pieces = list(tiles(rest, self.summed))
        if len(pieces) == 1:
            return self.piece(rule, p, backward, pieces[0])
        longer, factor = for_longer_sums(p, len(pieces))
        found = (self.piece(rule, longer, backward, piece) for piece in pieces)
        terms = [
            {name: as_term(x) for name, x in each.items() if name in self.outputs} for each in found
        ]
        return {name: added_up([each[name] for each in terms], factor, p) for name in terms[0]}

    def piece(self, rule: Rule, p: Precision, backward: bool, cut: Cut) -> dict[str, Expected]:
        """Evaluate one smaller call. That of a mean is scaled to its share of the whole."""
        call, given, divisor = self.own, self.case.upstream, self.call.split.divisor
        args, share, doubt = call.cut_args(cut), 1.0, 0.0
        if divisor and {*cut, *self.cut} & set(call.split.summed):
            share, doubt = share_of_mean(divisor(args), divisor(self.call.args), p)

        def own(x: Array) -> Array:
            return np.asarray(in_double(call.cut("out", x, cut)) * share)

        found = rule(p, map_upstream(own, given) if backward and given is not None else None, args)
        if not doubt:
            return found
        return {name: scaled(x, 1 if backward else share, doubt, p) for name, x in found.items()}
