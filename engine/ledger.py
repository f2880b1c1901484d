"""An entry of the ledger of known defects, and the problems that it applies to."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Final, Literal

from packaging.specifiers import SpecifierSet

from ..adapters.native import UPDATED
from ..adapters.processor import level
from ..adapters.spelling import spelling
from ..reference.arguments import Array
from .case import Case
from .checks import CHECK
from .features import meets
from .outputs import BACKWARD, EVERY_OUT, is_forward
from .problems import Problem
from .results import BackendInfo
from .severity import Severity, usual_severity
from .spec import Features
from .vocabulary import CheckName, Kind

ANYTHING: Final = "anything"
LARGEST: Final = "largest"
Value = float | Literal["anything", "largest"]
"""A number, or "largest" for the type's largest finite number with either sign."""


@dataclass(frozen=True)
class Effect:
    """What a defect does to an element. Whatever fits none of these is judged as usual."""

    gives: tuple[Value, ...] = ()
    instead_of: tuple[Value, ...] = (ANYTHING,)
    """The right values of the elements that `gives` is about."""
    absolute: float = 0
    relative: float = 0
    """The most that it adds to an element's error, as a number and as a share of the element."""
    model: str | None = None
    """The name of a function that works out the wrong values."""
    precision: str | None = None
    """The format in which the result is still right."""


@dataclass(frozen=True, eq=False)
class Entry:
    id: str
    ops: tuple[str, ...]
    backend: str
    versions: SpecifierSet
    devices: tuple[str, ...]
    check: CheckName
    kinds: tuple[Kind, ...]
    category: Literal["bug", "precision", "convention"]
    when: tuple[Mapping[str, tuple[str, ...]], ...]
    """The entry matches a case that meets all the conditions of any one of these."""
    effect: Effect | None
    """None if it excuses any wrong value."""
    reason: str
    right: str
    """The right result of its case, in words."""
    report: str | None
    case: Case
    right_values: Mapping[str, Array] = field(default_factory=dict)
    """The same by output, as a flat array or one number for all elements, if the file has them."""
    outputs: tuple[str, ...] = ()
    """The outputs and gradients that are wrong. With none, it applies to all."""
    own: bool = False
    """Whether it comes from a ledger that the user named."""
    intermittent: bool = False
    """Whether its case may pass by chance, as one of a race between threads may."""
    instructions: str | None = None
    """The vector instructions without which the defect may not show."""
    rated: Severity | None = None
    """The severity that the file gives."""
    accepted: bool = False
    """Whether it was written to cover a run's failures, so that no more are to be looked for."""
    trigger_versions: tuple[SpecifierSet, ...] = ()
    """The versions in which each part of `when` applies, if some part has its own."""
    lapsed: bool = False
    """Whether its case no longer shows the defect. It then covers no call like that case."""
    other_triggers: tuple[Mapping[str, tuple[str, ...]], ...] = ()
    """For a lapsed entry, the parts of `when` that its case does not meet."""

    @property
    def severity(self) -> Severity:
        invalid, special = self.check == "invalid", any(self.case.specials())
        return self.rated or usual_severity(
            self.kinds, invalid=invalid, special=special, category=self.category
        )

    @property
    def crowds_out(self) -> bool:
        """Whether other cases are to be drawn in place of those that it explains."""
        return self.category != "precision" and not self.accepted

    def concerns(self, op: str, backend: BackendInfo) -> bool:
        return self.is_about(op, backend) and self.is_for(backend)

    def is_for(self, backend: BackendInfo) -> bool:
        device = backend.device.partition(":")[0]
        return backend.name.partition(":")[0] == self.backend and device in self.devices

    def is_retired(self, op: str, backend: BackendInfo) -> bool:
        """Return whether its case is for this operator, and its versions end before this one."""
        ends = SpecifierSet(",".join(str(s) for s in self.versions if s.operator in ("<", "<=")))
        own = self.case.op == op and self.is_for(backend) and not self.intermittent
        return own and not ends.contains(release(backend), prereleases=True)

    def may_be_absent(self, backend: BackendInfo) -> bool:
        """Return whether the processor, and not a fix, may be why its case passes.

        That is always so in the version in which it was found, since processors with one set of
        instructions still differ in the kernels that they get.
        """
        if self.instructions is None:
            return False
        usable = level(backend.versions.get("instructions", ""))
        first = (SpecifierSet(f"=={s.version}") for s in self.versions if s.operator == ">=")
        return usable < level(self.instructions) or any(release(backend) in s for s in first)

    def lends_to(self, op: str, backend: BackendInfo) -> bool:
        """A graph mode or a device may share the faulty code. The entry's own case can tell."""
        plain = backend.name == framework_of(backend.name)
        return self.is_about(op, backend) and not plain and not self.concerns(op, backend)

    def is_about(self, op: str, backend: BackendInfo) -> bool:
        return (
            op in self.ops
            and framework_of(backend.name) == framework_of(self.backend)
            and self.versions.contains(release(backend), prereleases=True)
        )

    def matches(self, problem: Problem, features: Features, case: Case) -> bool:
        # A race or a stray write may spare the plain call, and then show in another form of it.
        by_chance = self.intermittent or problem.kind == "crash"
        return (
            self.affects(problem.output)
            and (problem.form in (CHECK[self.check].affected_forms or [""]) or by_chance)
            and CHECK[self.check].includes(features, problem.output)
            and problem.kind in self.kinds
            and self.covers(features, case)
        )

    def affects(self, output: str) -> bool:
        """The name of a list of tensors stands for the gradient, or the update, of each."""
        is_own = is_forward(output) and not output.startswith(UPDATED)
        argument = output if is_own else re.sub(r"_\d+$", "", output)
        named = set(map(spelling([output, argument]), self.outputs))
        of_tuple = EVERY_OUT in named and output.partition("_")[0] == "out"
        return not named or output in named or argument in named or of_tuple

    def hangs_on(self, features: Features, case: Case) -> bool:
        only_hangs = "hang" in self.kinds and "crash" not in self.kinds
        return only_hangs and not self.lapsed and self.covers(features, case)

    def excuses_hang(self, features: Features, case: Case) -> bool:
        """Return whether it would explain a hang in any pass of the call."""
        stages = ["out"] + [BACKWARD] * (case.upstream is not None)
        hangs = (Problem("hang", stage, "", form=case.form or "") for stage in stages)
        return self.category != "precision" and all(self.matches(x, features, case) for x in hangs)

    def covers(self, features: Features, case: Case) -> bool:
        if (forms := CHECK[self.check].affected_forms) and case.form not in forms:
            return False
        like_own = self.lapsed and (case.op, case.dtype) == (self.case.op, self.case.dtype)
        triggers = self.other_triggers if like_own else self.when
        return any(meets(features, case, conditions) for conditions in triggers)

    def in_version(self, backend: BackendInfo) -> "Entry":
        """Return the entry with only those parts of `when` that apply to the backend's version."""
        if not self.trigger_versions:
            return self
        pairs = zip(self.when, self.trigger_versions, strict=True)
        when = (each for each, own in pairs if own.contains(release(backend), prereleases=True))
        return replace(self, when=tuple(when), trigger_versions=())

    def lapse(self, own: Features) -> "Entry":
        """Return what is left of the entry if its case, with these features, does not show it."""
        others = tuple(each for each in self.when if not meets(own, self.case, each))
        return replace(self, lapsed=True, other_triggers=others)


def release(backend: BackendInfo) -> str:
    return backend.version.partition("+")[0]


def framework_of(backend: str) -> str:
    return backend.partition(":")[0].partition("+")[0]


def without_mode(backend: str) -> str:
    """Return the name of the same framework and device in eager mode."""
    return re.sub(r"\+\w+", "", backend)


def ledger_digest(ledger: Collection[Entry]) -> str:
    entries: list[object] = [
        (e.id, e.ops, e.kinds, str(e.versions), e.when, e.effect, e.outputs) for e in ledger
    ]
    entries += [tuple(map(str, e.trigger_versions)) for e in ledger if e.trigger_versions]
    return hashlib.sha256(repr(entries).encode()).hexdigest()[:12]


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Put first those that a replay does not fail on: lost precision, then the user's own."""
    return sorted(entries, key=lambda entry: (entry.category != "precision", not entry.own))
