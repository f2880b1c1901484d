"""What was read from files of calls."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ...adapters.call_meta import CallMeta
from ..errors import UsageError
from ..results import LeftOut

LONGEST_LINE = 10_000


@dataclass(eq=False)
class Line:
    """One distinct call."""

    file: str
    numbers: list[int]
    """Each line that holds it."""
    sketch: CallMeta
    count: int = 1
    """How often it was made."""

    def left_out(self, reason: str) -> LeftOut:
        numbers = tuple(sorted(self.numbers))
        return LeftOut(self.file, reason, numbers, self.count - len(numbers))


@dataclass
class Sheet:
    lines: list[Line] = field(default_factory=list)
    unusable: defaultdict[tuple[str, str], list[int]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """Line numbers, by file and reason."""
    refused: list[LeftOut] = field(default_factory=list)
    """Calls that were read, and cannot be run."""
    missing: Counter[str] = field(default_factory=Counter)
    """The calls of a recorded model that the catalogue lacked."""
    errors: list[UsageError] = field(default_factory=list)
    """Damage, as against a sound line that is of no use."""

    @property
    def left_out(self) -> list[LeftOut]:
        unread = (LeftOut(*key, tuple(sorted(numbers))) for key, numbers in self.unusable.items())
        return [*unread, *self.refused]
