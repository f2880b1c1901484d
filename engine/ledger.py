"""An entry of the ledger of known defects, and the problems that it applies to."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal

from packaging.specifiers import SpecifierSet

from ..adapters.spelling import spelling
from ..reference.arguments import Array
from .case import Case
from .checks import CHECK
from .features import meets
from .outputs import EVERY_OUT, is_forward
from .problems import Problem
from .results import BackendInfo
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

    def concerns(self, op: str, backend: BackendInfo) -> bool:
        return (
            self.is_about(op, backend)
            and backend.name.partition(":")[0] == self.backend
            and backend.device.partition(":")[0] in self.devices
        )

    def lends_to(self, op: str, backend: BackendInfo) -> bool:
        """A graph mode or a device may share the faulty code. The entry's own case can tell."""
        plain = backend.name == framework_of(backend.name)
        return self.is_about(op, backend) and not plain and not self.concerns(op, backend)

    def is_about(self, op: str, backend: BackendInfo) -> bool:
        return (
            op in self.ops
            and framework_of(backend.name) == framework_of(self.backend)
            and self.versions.contains(backend.version.partition("+")[0], prereleases=True)
        )

    def matches(self, problem: Problem, features: Features, case: Case) -> bool:
        return (
            self.affects(problem.output)
            and CHECK[self.check].includes(features, problem.output)
            and problem.kind in self.kinds
            and self.covers(features, case)
        )

    def affects(self, output: str) -> bool:
        """The name of a list of tensors stands for the gradient of each."""
        argument = output if is_forward(output) else re.sub(r"_\d+$", "", output)
        named = set(map(spelling([output, argument]), self.outputs))
        of_tuple = EVERY_OUT in named and output.partition("_")[0] == "out"
        return not named or output in named or argument in named or of_tuple

    def hangs_on(self, features: Features, case: Case) -> bool:
        return "hang" in self.kinds and "crash" not in self.kinds and self.covers(features, case)

    def covers(self, features: Features, case: Case) -> bool:
        return any(meets(features, case, conditions) for conditions in self.when)


def framework_of(backend: str) -> str:
    return backend.partition(":")[0].partition("+")[0]


def ledger_digest(ledger: Iterable[Entry]) -> str:
    entries = [(e.id, e.ops, e.kinds, str(e.versions), e.when, e.effect, e.outputs) for e in ledger]
    return hashlib.sha256(repr(entries).encode()).hexdigest()[:12]


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Put first those that a replay does not fail on: lost precision, then the user's own."""
    return sorted(entries, key=lambda entry: (entry.category != "precision", not entry.own))
