"""An entry of the ledger of known defects, and the problems that it explains."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from packaging.specifiers import SpecifierSet

from .case import Case
from .errors import UsageError, unknown
from .features import satisfies
from .operator import Features
from .outputs import is_forward
from .results import BackendInfo, Problem
from .vocabulary import Check, Kind


@dataclass(frozen=True, eq=False)
class Entry:
    id: str
    ops: tuple[str, ...]
    backend: str
    versions: SpecifierSet
    devices: tuple[str, ...]
    check: Check
    kinds: tuple[Kind, ...]
    category: Literal["bug", "precision", "convention"]
    when: tuple[Mapping[str, tuple[str, ...]], ...]
    """The entry matches a case that meets all the conditions of any one of these."""
    precision: str | None
    """The format in which a `precision` defect is still judged."""
    reason: str
    right: str
    report: str | None
    case: Case
    output: str | None = None
    """The one output or gradient that it spoils, if the others are still to be judged."""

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

    def matches(self, problem: Problem, case: Features) -> bool:
        """A forward defect spoils the later checks too, but not the other way round."""
        in_reach = {
            "forward": "broken" not in case,
            "gradient": not is_forward(problem.output),
            "layout": case.get("strided") == "true",
            "special": "special" in case,
            "invalid": "broken" in case,
        }
        if self.output not in (None, problem.output):
            return False
        return in_reach[self.check] and problem.kind in self.kinds and self.covers(case)

    def hangs_on(self, case: Features) -> bool:
        return "hang" in self.kinds and "crash" not in self.kinds and self.covers(case)

    def check_covers(self, own: Features) -> None:
        """A misspelt condition would never match, so an entry must cover its own case."""
        if not self.covers(own):
            name = next(n for n, values in self.when[0].items() if not satisfies(own, {n: values}))
            hint = f"it has {name} = {own[name]}" if name in own else unknown("feature", name, own)
            raise UsageError(f"`when` does not cover the entry's own case: {hint}")

    def covers(self, case: Features) -> bool:
        return any(satisfies(case, conditions) for conditions in self.when)


def framework_of(backend: str) -> str:
    return backend.partition(":")[0].partition("+")[0]


def strictest_first(entries: Iterable[Entry]) -> list[Entry]:
    """A `precision` entry still judges the case, so it is the better explanation if it fits."""
    return sorted(entries, key=lambda entry: entry.precision is None)
