"""What was read from recordings and from files of call lines."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ...adapters.call_meta import CallMeta, Unusable
from ..errors import UsageError
from ..results import LeftOut

LONGEST_LINE = 10_000


@dataclass(eq=False)
class Line:
    """One distinct call, and where it stands in a file."""

    file: str
    numbers: list[int]
    """The number of each line that holds it."""
    call: CallMeta
    count: int = 1
    """How often it was made."""
    sources: tuple[str, ...] = ()
    """The layers and source lines that made it."""
    is_call_line: bool = False
    """Whether it is a call line of Paddle, and no line of a recording."""

    def left_out(self, reason: str) -> LeftOut:
        numbers = tuple(sorted(self.numbers))
        return LeftOut(self.file, reason, numbers, self.count - len(numbers), self.sources)


@dataclass
class ParsedCalls:
    lines: list[Line] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    """The lines that could not be read, or whose calls cannot be run."""
    missing: Counter[str] = field(default_factory=Counter)
    """The calls of a recorded model that the catalogue lacked."""
    missing_sources: dict[str, tuple[str, ...]] = field(default_factory=dict)
    errors: list[UsageError] = field(default_factory=list)
    """Damaged files and lines. An intact line that is of no use is only left out."""


def read_call_lines(
    file: str, text: str, parse: Callable[[str], CallMeta], parsed: ParsedCalls
) -> None:
    """Read a file that has one call on each line. `parse` may raise `Unusable`."""
    distinct: dict[str, list[int]] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            distinct.setdefault(line, []).append(number)
    for line, numbers in distinct.items():
        try:
            if len(line) > LONGEST_LINE:
                raise Unusable(f"longer than {LONGEST_LINE:,} characters")
            parsed.lines.append(Line(file, numbers, parse(line), len(numbers), (), True))
        except Unusable as reason:
            parsed.left_out.append(LeftOut(file, str(reason), tuple(numbers)))
