"""Merging findings that were investigated separately, and turn out to have one cause."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from ..features import ABSENT, satisfies
from ..graphs.spec import CALLS
from ..ledger import without_mode
from ..results import FindingRecord
from ..spec import OpSpec
from .findings import absorbed
from .prose import in_prose
from .symptoms import error_pattern

GIST = 120
NUMBERS = re.compile(r"[(\[][-\d, ]*[)\]]|-?\d+")


@dataclass(frozen=True)
class Candidate:
    """A finding that may be a duplicate of another."""

    finding: FindingRecord
    op: OpSpec

    def is_like(self, other: "Candidate") -> bool:
        a, b = self.finding, other.finding
        same = (a.backend, a.kind, self.op.family) == (b.backend, b.kind, other.op.family)
        same &= (a.problem.form and a.check) == (b.problem.form and b.check)
        if not (same and a.confirmed and b.confirmed):
            return False
        if a.backward != b.backward:
            # A gradient that agrees with a wrong forward pass is no separate fault.
            slope = a.explanation.slope
            follows = a.op == b.op and bool(slope and not slope.contradicts)
            alike = b.features.items() - {("backward", ABSENT)} <= a.features.items()
            return follows and (other.covers(self) or (b.only is None and alike))
        if a.op != b.op:
            named_alike = a.explanation.mixups[:1] == b.explanation.mixups[:1]
            return named_alike and (self.shares_kernel(other) or other.shares_kernel(self))
        if self.op.composed:
            own, theirs = ({name for name in x.features if name.startswith(CALLS)} for x in (a, b))
            # A wrong call may be refused by any later one.
            alike = bool(own & theirs) if a.kind == "error" else own == theirs
            return alike and error_gist(a) == error_gist(b)
        in_graph = a.backend != without_mode(a.backend)
        if in_graph and a.kind in ("error", "dtype") and a.only is None and b.only is None:
            # A graph mode was too slow for a trigger to be learnt, so little tells the two apart.
            return a.kind == "dtype" or error_gist(a) == error_gist(b)
        if a.kind in ("error", "accepted"):
            # The same input check of the backend is wrong, or is missing.
            alike = NUMBERS.sub("#", a.message) == NUMBERS.sub("#", b.message)
            return alike and a.explanation.mixups == b.explanation.mixups
        if a.explanation.overflow and b.explanation.overflow:
            return True
        lower = a.explanation.narrower
        if lower is not None and (lower, a.dtype) == (b.explanation.narrower, b.dtype):
            return True
        return self.overlaps(other) or other.overlaps(self)

    def shares_kernel(self, other: "Candidate") -> bool:
        """Guess whether two operators run the same code, as is common if their options nest."""
        own, theirs = self.op.options.values.keys(), other.op.options.values.keys()
        wider = self.finding.trigger.items() <= other.finding.trigger.items()
        return (
            (own <= theirs or theirs <= own)
            and self.covers(other)
            and (wider or other.covers(self))
        )

    def overlaps(self, other: "Candidate") -> bool:
        """Return whether both triggers need the same facts, and some options satisfy both."""
        own, theirs = self.finding.trigger, other.finding.trigger
        facts = own.keys() & self.op.explainer.phrases.keys() - self.op.options.values.keys()
        return (
            any(own[name] == ("true",) for name in facts)
            and (theirs.keys() - own.keys()) <= self.op.options.values.keys()
            and all(set(values) & set(theirs.get(name, ())) for name, values in own.items())
        )

    def covers(self, other: "Candidate") -> bool:
        """Return whether this trigger covers the other's case, ignoring options that it lacks."""
        lacking = self.op.options.values.keys() - other.finding.features.keys()
        trigger = {n: values for n, values in self.finding.trigger.items() if n not in lacking}
        specific = (ABSENT not in trigger[name] for name in trigger.keys() - {"dtype", "backward"})
        return any(specific) and satisfies(other.finding.features, trigger)


def error_gist(finding: FindingRecord) -> str:
    """Return how an error starts. A compiler goes on to list the call's shapes and addresses."""
    return error_pattern(finding.problem)[:GIST]


def one_for_each_cause(
    findings: Iterable[FindingRecord], load: Callable[[str], OpSpec]
) -> list[FindingRecord]:
    """Keep one finding of each group, with the operators and conditions of the others added."""
    groups: list[list[Candidate]] = []
    for finding in findings:
        candidate = Candidate(finding, load(finding.op))
        if group := next((group for group in groups if any(map(candidate.is_like, group))), None):
            group.append(candidate)
        else:
            groups.append([candidate])
    return [joined(group) for group in groups]


def joined(group: list[Candidate]) -> FindingRecord:
    # A case that shows lost precision says more than one that only may.
    first, *rest = sorted(group, key=lambda each: each.finding.explanation.unjudged_in is not None)
    whole = first.finding
    for other in (candidate.finding for candidate in rest):
        whole = absorbed(whole, other)
        if other.op not in whole.ops:
            whole = replace(whole, also=(*whole.also, other.op))
        more = [each for each in other.conditions if each not in whole.conditions]
        whole = replace(whole, conditions=(*whole.conditions, *more))
    peers = [s.finding for s in group if s.op is first.op and s.finding.backward == whole.backward]
    triggers = [finding.trigger for finding in peers if finding.only is not None]
    if len(triggers) < 2:
        return whole
    if all(trigger.keys() == {"broken"} for trigger in triggers):
        triggers = [{"broken": tuple(name for each in triggers for name in each["broken"])}]
    return replace(whole, only="; or ".join(dict.fromkeys(in_prose(first.op, t) for t in triggers)))
