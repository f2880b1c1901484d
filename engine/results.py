"""What a run found, as plain data. `results.json` is exactly this; docs/formats.md describes it."""

import cmath
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from .outputs import is_forward
from .vocabulary import CheckName, Kind, Status

SCHEMA = 1
MOST_SHARDS = 1000
NOT_CHOSEN = "not of a chosen dtype and check"
"""The reason for leaving out a call that the user did not ask about."""


class Record(Struct, frozen=True):
    pass


class Element(Record, frozen=True):
    output: str
    index: tuple[int, ...]


class Answer(Record, frozen=True):
    """One right answer. The value is text, since JSON has no NaN and its integers are not safe."""

    value: str
    bound: float
    signed: bool = False
    """Whether it is a negative zero that must keep its sign."""

    @staticmethod
    def of(value: Any, bound: Any, keeps_sign: bool = False) -> "Answer":
        number = value.item() if hasattr(value, "item") else value
        signed = keeps_sign and not bound and repr(number) == "-0.0"
        width = min(float(bound), 1e308) if cmath.isfinite(number) else 0.0
        return Answer(
            "0.0" if repr(number) == "-0.0" and not signed else repr(number), width, signed
        )

    @property
    def number(self) -> complex:
        return number_in(self.value)

    def in_words(self) -> str:
        if not self.bound:
            return self.value
        digits = math.log10(min(abs(self.number) / self.bound, 1e17) + 1)
        return f"{self.number:.{min(math.ceil(digits) + 2, 17)}g} ± {self.bound:.1g}"


def number_in(text: str) -> complex:
    """Read an element of any dtype. The result is a float unless the element is complex."""
    if "j" in text:
        return complex(text)
    return float(text == "True") if text in ("True", "False") else float(text)


class Deviation(Record, frozen=True):
    """How the wrong elements of an output differ from the right ones."""

    gives: tuple[str, ...] = ()
    """Which of "0", "nan", "inf" and "-inf" are among them."""
    absolute: float | None = None
    relative: float | None = None
    """The largest errors of the other wrong elements. None stands for infinite."""

    def joined(self, other: "Deviation") -> "Deviation":
        pairs = (self.absolute, other.absolute), (self.relative, other.relative)
        absolute, relative = (None if a is None or b is None else max(a, b) for a, b in pairs)
        return Deviation(tuple(sorted({*self.gives, *other.gives})), absolute, relative)


def joined_deviations(*parts: Mapping[str, Deviation]) -> dict[str, Deviation]:
    whole: dict[str, Deviation] = {}
    for output, each in (item for part in parts for item in part.items()):
        whole[output] = whole.get(output, each).joined(each)
    return whole


class ResidualSource(Record, frozen=True):
    """The difference of the two sides of an equation that a call's outputs must satisfy."""

    formula: str
    function: str
    parameters: tuple[str, ...]
    source: str
    """Python source that defines `function`."""


class Problem(Record, frozen=True):
    """One way in which a call went wrong."""

    kind: Kind
    output: str
    """A name as in `outputs`, the argument that was changed, or "backward"."""
    message: str
    elements: tuple[Element, ...] = ()
    """For a wrong value: the element, or the elements whose sum is wrong."""
    answers: tuple[Answer, ...] = ()
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    finite: bool = True
    """For a wrong value: whether it is a number at all."""
    right_in: str | None = None
    """For a wrong value: a narrower arithmetic in which it would be right, if there is one."""
    deviation: Deviation | None = None
    residual: ResidualSource | None = None
    """Set if `elements` and `answers` are those of a residual, and not of the output."""


class Worst(Record, frozen=True):
    """The element whose error took the largest share of its bound. None stands for infinite."""

    error: float | None
    bound: float | None
    share: float | None

    @staticmethod
    def of(*numbers: Any) -> "Worst":
        return Worst(*(float(x) if math.isfinite(x) else None for x in numbers))

    @property
    def rank(self) -> tuple[float, float]:
        return (math.inf if self.share is None else self.share, self.bound or 0)


def worst_of(found: Iterable[Worst | None]) -> Worst | None:
    return max(filter(None, found), key=lambda worst: worst.rank, default=None)


class Tolerance(Record, frozen=True):
    """What the cases with data of order 1 need, beside a relative tolerance of 2 roundoffs."""

    side: int
    elements: int
    magnitude: float
    """The longest axis, the most input elements and the largest input among those cases."""
    atol: float
    """By their bounds."""
    seen: float
    """By the errors that they really had."""
    exact: bool


class SizeBucket(Record, frozen=True):
    """The cases whose longest axis is up to `side`, and over a quarter of that."""

    side: int
    cases: Annotated[int, Meta(ge=1)]
    bits: Annotated[float, Meta(ge=0)]
    """The sum of log2(1 + e), where e is a case's worst error in ULP of its largest output."""
    squares: float
    tolerance: Tolerance | None = None

    @property
    def typical(self) -> float:
        """The worst error of a typical case, in ULP."""
        return float(2 ** min(self.bits / self.cases, 64) - 1)


class Profile(Record, frozen=True):
    """The errors of the cases that passed."""

    ulp: tuple[int, ...]
    share: tuple[int, ...]
    """Histograms of the elements, with the bins of `profile.py`."""
    steps: tuple[SizeBucket, ...]


def status_of(cases: int, failed: int, known: int, unsupported: Sized, skipped: Sized) -> Status:
    if cases:
        return "fail" if failed else "known" if known else "pass"
    return "unsupported" if len(unsupported) and not len(skipped) else "skipped"


class Cell(Record, frozen=True):
    op: str
    backend: str
    dtype: str
    check: CheckName
    cases: int
    """The calls that were judged."""
    status: Status
    failed: int = 0
    known: int = 0
    unsupported: dict[str, int] = field(default_factory=dict)
    """The calls that the backend declined, by reason."""
    skipped: dict[str, int] = field(default_factory=dict)
    elements: int = 0
    not_judged: int = 0
    """Elements whose bound was too wide to tell anything."""
    worst: Worst | None = None
    worst_passing: Worst | None = None
    accumulate: str | None = None
    profile: Profile | None = None
    extra: int = 0
    """Those of `cases` that were drawn on top, since most others were known or unsupported."""

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.op, self.backend, self.dtype, self.check


class CallSource(Record, frozen=True):
    """A native call, with its arguments as source text that names the case's tensors."""

    framework: str
    device: str
    source: str
    preamble: str = ""
    """Source that defines a user's `kernel`, and its `vjp` if it has one."""
    vjp_source: str = ""
    differentiable: tuple[str, ...] = ()
    """The order in which a `vjp` may list its gradients."""
    mode: str = ""
    length: int = 0
    """Of the tuple that it returns. 0 for one tensor."""

    @property
    def device_kind(self) -> str:
        return self.device.partition(":")[0]


TextTable = tuple[tuple[str, ...], ...]
"""Numbers are text here too."""


class Trace(Record, frozen=True):
    """One element's way through the reference."""

    steps: tuple[str, ...]
    table: TextTable = ()
    """The terms that make up the element, under a row of headings."""


class Heatmaps(Record, frozen=True):
    """A plane of an output, around one element."""

    caption: str
    corner: tuple[int, int]
    """The row and column at which the maps begin."""
    focus: tuple[int, int]
    expected: TextTable
    observed: TextTable
    error: TextTable
    wrong: tuple[tuple[bool, ...], ...]


class Arrows(Record, frozen=True):
    """Where outputs sample an image, in its pixels."""

    caption: str
    corner: tuple[int, int]
    pixels: TextTable
    arrows: tuple[tuple[float, float, float, float], ...]
    """From x, y of each output's own place to x, y of its point. The traced one comes last."""


class Slope(Record, frozen=True):
    """What differences of a backend's own forward pass say about one of its gradients."""

    value: str
    contradicts: bool


class Explanation(Record, frozen=True):
    trace: Trace | None = None
    mixups: tuple[str, ...] = ()
    """The usual mistakes that give the very result that was observed."""
    nature: Literal["precision", "formula"] | None = None
    right_in: str | None = None
    """For lost precision: the widest arithmetic in which the result would be right."""
    unjudged_in: str | None = None
    """A narrower arithmetic that may explain the result, and whose bound would admit anything."""
    slope: Slope | None = None
    maps: Heatmaps | None = None
    arrows: Arrows | None = None

    @property
    def narrower(self) -> str | None:
        """The narrower arithmetic that does or may explain the result."""
        return self.right_in or self.unjudged_in


class FindingRecord(Record, frozen=True):
    id: str
    op: str
    backend: str
    dtype: str
    dtypes: tuple[str, ...]
    check: CheckName
    kind: Kind
    known: bool
    message: str
    repro: str
    case: str
    problem: Problem
    call: CallSource
    stored: dict[str, Any]
    """The case, as the file at `case` holds it."""
    failures: int = 1
    trigger: dict[str, tuple[str, ...]] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)
    """What each other backend makes of the same case."""
    defect: str | None = None
    """The id of the ledger entry that explains it."""
    explanation: Explanation = field(default_factory=Explanation)
    conditions: tuple[dict[str, tuple[str, ...]], ...] = ()
    """The classes of case that it stands for: triggers, or else all that is not plain in a case."""
    also: tuple[str, ...] = ()
    """Other operators that seem to have the same fault."""
    confirmed: bool = True
    """False if it passed in a fresh worker, or if a hunt ended before it could be tried there."""
    only: str | None = None
    """The trigger in words. Empty if nothing that was varied matters; None if none was learnt."""
    bug_report: str | None = None
    ledger_entry: str | None = None
    features: dict[str, str] = field(default_factory=dict)
    """Of its case."""
    deviations: dict[str, Deviation] = field(default_factory=dict)
    """For a wrong value: each output that is wrong in any of its failures, and how."""
    intermittent: bool = False
    """Whether its case ended in different ways when it was run several times."""

    @property
    def backward(self) -> bool:
        return not is_forward(self.problem.output) and self.kind != "mutated"

    @property
    def files(self) -> list[str]:
        return [
            name for name in (self.repro, self.case, self.bug_report, self.ledger_entry) if name
        ]


class Defect(Record, frozen=True):
    """A ledger entry that applied to the run, and how its stored case fared."""

    id: str
    op: str
    backend: str
    category: Literal["bug", "precision", "convention"] = field(name="class")
    reason: str
    right: str
    state: Literal["present", "fixed", "not run"]
    report: str | None = None
    kinds: tuple[Kind, ...] = ()


class Coverage(Record, frozen=True):
    """Which of an operator's options were really judged on one backend."""

    op: str
    backend: str
    values: dict[str, dict[str, int]]
    """The judged calls for each value of each option."""
    pairs: dict[str, int]
    """The same for each valid pair of values."""
    unsupported: tuple[str, ...]
    """The pairs without a judged call that came up only in calls which the backend declined."""

    @property
    def missed(self) -> list[str]:
        return [
            pair for pair, count in self.pairs.items() if not count and pair not in self.unsupported
        ]


class BackendInfo(Record, frozen=True):
    name: str
    version: str
    device: str
    switches: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    """Of Python and NumPy where it ran, and on a GPU its card, driver and libraries."""
    slow: bool = False
    """Whether it has the smaller default budget of a mode that compiles each call."""


class OperatorInfo(Record, frozen=True):
    name: str
    family: str
    formula: tuple[str, ...]
    """Its bound, in a few lines."""


class Requested(Record, frozen=True):
    """What the whole run was to judge, be this only a part of it."""

    operators: tuple[OperatorInfo, ...] = ()
    dtypes: tuple[str, ...] = ()
    checks: tuple[CheckName, ...] = ()
    ledger: str = ""
    """A digest."""


class Shard(Record, frozen=True):
    indices: tuple[int, ...]
    """From 1. There are several if some shards were merged, but not all."""
    count: Annotated[int, Meta(ge=1, le=MOST_SHARDS)]


class BackendStatus(Record, frozen=True):
    status: Status
    note: str = ""
    """The first problem and the ledger's entries, or what was not run and why."""
    excused: bool = False
    """Whether every known defect is one of precision, or is in a ledger of the user's own."""
    refused: bool = False
    """Whether the framework has no kernel for the call's dtype."""

    @property
    def fails(self) -> bool:
        """Whether the call would not work on this backend."""
        return (
            self.status == "fail" or self.refused or (self.status == "known" and not self.excused)
        )


class ReplayedCall(Record, frozen=True):
    """One distinct call of a recording, or of Paddle call lines."""

    file: str
    lines: Annotated[tuple[int, ...], Meta(min_length=1)]
    op: str
    call: str
    count: int
    """How often it was made."""
    backends: dict[str, BackendStatus]


class LeftOut(Record, frozen=True):
    """Lines of such a file that were not run."""

    file: str
    reason: str
    lines: Annotated[tuple[int, ...], Meta(min_length=1)]
    repeats: int = 0
    """How many more calls they stand for than there are lines."""

    @property
    def count(self) -> int:
        return len(self.lines) + self.repeats


def by_reason(parts: Iterable[LeftOut]) -> list[LeftOut]:
    """One for each file and reason, the most lines first."""
    lines: dict[tuple[str, str], set[int]] = {}
    repeats = Counter[tuple[str, str]]()
    for part in dict.fromkeys(parts):
        lines.setdefault((part.file, part.reason), set()).update(part.lines)
        repeats[part.file, part.reason] += part.repeats
    joined = (LeftOut(*key, tuple(sorted(found)), repeats[key]) for key, found in lines.items())
    return sorted(joined, key=lambda part: (part.file, -len(part.lines), part.lines))


def by_line(calls: Iterable[ReplayedCall]) -> list[ReplayedCall]:
    """One for each call, with what every backend said."""
    whole: dict[tuple[str, tuple[int, ...]], ReplayedCall] = {}
    for call in calls:
        said = whole.get((call.file, call.lines), call).backends | call.backends
        whole[call.file, call.lines] = replace(call, backends=said)
    return [whole[key] for key in sorted(whole)]


class Outcome(Struct):
    """What some part of a run adds to the results."""

    cells: list[Cell] = field(default_factory=list)
    findings: list[FindingRecord] = field(default_factory=list)
    defects: list[Defect] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    calls: list[ReplayedCall] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    """What `opdiff.check` was asked to show, and did not."""

    def extend(self, other: "Outcome") -> None:
        self.cells += other.cells
        self.findings += other.findings
        self.defects += other.defects
        self.coverage += other.coverage
        self.calls += other.calls
        self.left_out += other.left_out


class Results(Record, frozen=True):
    schema: int
    created: str
    seed: int
    examples: int | None
    seconds: float
    complete: bool
    versions: dict[str, str]
    backends: list[BackendInfo]
    cells: list[Cell]
    findings: list[FindingRecord]
    defects: list[Defect]
    coverage: list[Coverage]
    command: Literal["run", "hunt", "replay"] = "run"
    asked: Requested = field(default_factory=Requested)
    shard: Shard | None = None
    calls: list[ReplayedCall] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    missing: dict[str, int] = field(default_factory=dict)
    """How often a recorded model made each call that the catalogue lacked."""

    @property
    def cases(self) -> int:
        return sum(cell.cases for cell in self.cells)

    def backend(self, name: str) -> BackendInfo:
        return next(backend for backend in self.backends if backend.name == name)

    def defect_of(self, finding: FindingRecord) -> Defect | None:
        return next((defect for defect in self.defects if defect.id == finding.defect), None)

    @property
    def new_findings(self) -> list[FindingRecord]:
        """What goes wrong with a valid call comes first, and what is not confirmed last."""
        new = (finding for finding in self.findings if not finding.known)
        return sorted(new, key=lambda finding: (not finding.confirmed, finding.check == "invalid"))

    @property
    def fixed(self) -> list[Defect]:
        return [defect for defect in self.defects if defect.state == "fixed"]
