"""What a run found, as plain data. `results.json` is exactly this; docs/formats.md describes it."""

from collections.abc import Sized
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from ..adapters.native import ResultForm
from .outputs import is_forward
from .problems import Deviation, Problem, Worst
from .severity import SEVERITIES, Severity, usual_severity
from .vocabulary import CheckName, Kind, Status

SCHEMA = 1
MOST_SHARDS = 1000
SWITCHED_OFF = "run with {} at 0, since the random draws cannot be seen"
NOT_CHOSEN = "not of a chosen dtype and check"
"""The reason for leaving out a call that the user did not ask about."""


class Tolerance(Struct, frozen=True):
    """What `assert_close` needs for a range of calls on standard normal data."""

    scope: str
    """The range, in words."""
    rtol: float
    atol: float
    equal_nan: bool = False
    """Whether some right results are NaN."""
    note: str = ""
    used: float | None = 0
    """The backend's largest error in one such call, as a share of it. None stands for infinite."""

    @property
    def holds(self) -> bool:
        return self.used is not None and self.used <= 1


class SizeBucket(Struct, frozen=True, omit_defaults=True):
    """The cases whose longest axis is up to `side`, and over a quarter of that."""

    side: int
    cases: Annotated[int, Meta(ge=1)]
    bits: Annotated[float, Meta(ge=0)]
    """The sum of log2(1 + e), where e is a case's worst error in ULP of its largest output."""
    squares: float
    tolerance: dict[str, Any] | None = None
    """What results of an earlier release hold here. No report uses it."""

    @property
    def typical(self) -> float:
        """The worst error of a typical case, in ULP."""
        return float(2 ** min(self.bits / self.cases, 64) - 1)


class Profile(Struct, frozen=True):
    """The errors of the cases that passed."""

    ulp: tuple[int, ...]
    share: tuple[int, ...]
    """Histograms of the elements, with the bins of `profile.py`."""
    steps: tuple[SizeBucket, ...]


def status_of(cases: int, failed: int, known: int, unsupported: Sized, skipped: Sized) -> Status:
    if cases:
        return "fail" if failed else "known" if known else "pass"
    return "unsupported" if len(unsupported) and not len(skipped) else "skipped"


class Cell(Struct, frozen=True):
    op: str
    backend: str
    dtype: str
    check: CheckName
    cases: int
    """The number of calls that were judged."""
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
    """How many of `cases` were added because most others were known or unsupported."""
    resolution: float | None = None
    """The smallest relative error that would have been caught, in the worst class of size."""
    unsampled: int = 0
    """Further elements, of large calls, that lay outside the sample. They are not in `elements`."""
    tolerances: tuple[Tolerance, ...] = ()
    defects: tuple[str, ...] = ()
    """The ids of the ledger entries that explain its `known` cases."""

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.op, self.backend, self.dtype, self.check

    @property
    def test_name(self) -> tuple[str, str]:
        """Its class and its name in `junit.xml`."""
        return f"{self.backend}.{self.op}", f"{self.check}[{self.dtype}]"

    @property
    def not_run(self) -> dict[str, int]:
        return self.unsupported | self.skipped


class CallSource(Struct, frozen=True):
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
    """The length of the tuple that it returns, or 0 for one tensor."""
    mutates: tuple[str, ...] = ()
    """The tensors that a user's kernel may overwrite."""
    form: ResultForm | None = None
    held: dict[str, str] = field(default_factory=dict)
    """The tensors that are no arguments, each with the name under which the kernel holds it."""
    random: bool = False
    """Whether it draws random numbers."""

    @property
    def is_kernel(self) -> bool:
        """Whether it calls a user's own function."""
        return self.source.startswith("kernel(") or ": kernel(" in self.source

    @property
    def device_kind(self) -> str:
        return self.device.partition(":")[0]


TextTable = tuple[tuple[str, ...], ...]
"""Rows of cells. Numbers are text, since JSON has no NaN."""


class Trace(Struct, frozen=True):
    """How the reference computes one element."""

    steps: tuple[str, ...]
    table: TextTable = ()
    """The terms that make up the element, under a row of headings."""
    then: "Trace | None" = None
    """For a gradient: how the output with its largest term is computed."""


class Heatmaps(Struct, frozen=True):
    """A plane of an output, around one element."""

    caption: str
    corner: tuple[int, int]
    """The row and column at which the maps begin."""
    focus: tuple[int, int]
    expected: TextTable
    observed: TextTable
    error: TextTable
    wrong: tuple[tuple[bool, ...], ...]


class Arrows(Struct, frozen=True):
    """Where outputs sample an image, in its pixels."""

    caption: str
    corner: tuple[int, int]
    pixels: TextTable
    arrows: tuple[tuple[float, float, float, float], ...]
    """From x, y of each output's own place to x, y of its point. The traced one comes last."""
    sides: tuple[int, int] | None = None
    """The height and the width of the whole image."""
    unpadded: tuple[float, float] | None = None
    """The traced point as the grid gives it, if the padding moves it."""
    neighbours: tuple[tuple[int, int], ...] = ()
    """The rows and columns of the pixels that the traced point reads."""
    deeper: "Arrows | None" = None
    """In a volume: the next slice that the traced point reads."""


class Slope(Struct, frozen=True):
    """What differences of a backend's own forward pass say about one of its gradients."""

    value: str
    contradicts: bool


class Explanation(Struct, frozen=True):
    trace: Trace | None = None
    mixups: tuple[str, ...] = ()
    """The common mistakes that give exactly the observed result."""
    nature: Literal["precision", "formula"] | None = None
    right_in: str | None = None
    """For lost precision: the widest arithmetic in which the result would be right."""
    unjudged_in: str | None = None
    """A narrower arithmetic that may explain the result, and whose bound would admit anything."""
    slope: Slope | None = None
    maps: Heatmaps | None = None
    arrows: Arrows | None = None
    declarations: tuple[str, ...] = ()
    """Those of "tf32", "fast_math" and "flush_subnormals" that together make the result right."""
    how_to_declare: str | None = None
    overflow: bool = False
    """Whether the result is an infinity or NaN that only sums kept in float16 would give."""

    @property
    def narrower(self) -> str | None:
        """The narrower arithmetic that does or may explain the result."""
        return self.right_in or self.unjudged_in


class FindingRecord(Struct, frozen=True):
    """A finding as `results.json` stores it. `opdiff.Finding` is the public view of one."""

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
    """What each other backend returns for the same case."""
    defect: str | None = None
    """The id of the ledger entry that explains it."""
    explanation: Explanation = field(default_factory=Explanation)
    conditions: tuple[dict[str, tuple[str, ...]], ...] = ()
    """The cases that it stands for: its triggers, or else every unusual feature of its case."""
    also: tuple[str, ...] = ()
    """Other operators that seem to have the same fault."""
    confirmed: bool = True
    """False if it passed in a fresh worker, or if a hunt ended before it could be tried there."""
    only: str | None = None
    """The trigger in words. Empty if nothing that was varied matters; None if none was learnt."""
    bug_report: str | None = None
    ledger_entry: str | None = None
    features: dict[str, str] = field(default_factory=dict)
    """The features of its case."""
    deviations: dict[str, Deviation] = field(default_factory=dict)
    """For a wrong value: each output that is wrong in any of its failures, and how."""
    intermittent: bool = False
    """Whether its case ended in different ways when it was run several times."""
    origin: str = ""
    """For a user's reference: the call in which it was first seen, and the smallest shapes."""
    outputs: tuple[str, ...] = ()
    """The outputs in which any of its failures has a problem of its kind."""
    strays: tuple[dict[str, tuple[str, ...]], ...] = ()
    """The classes of those of its failures that lie outside `conditions`."""
    parts: tuple["FindingRecord", ...] = ()
    """The findings that were merged into this one, each as it was but for its explanation."""
    far_from_one: bool = False
    """Whether some floating tensor of its case is huge, or tiny throughout."""

    def severity(self, category: str | None = None) -> Severity:
        """Rate it by its symptoms, and by the class of its ledger entry if it has one."""
        return usual_severity(
            [self.problem.kind],
            invalid=self.check == "invalid",
            special="special" in self.features or self.far_from_one,
            category=category or ("precision" if self.explanation.narrower else "bug"),
        )

    @property
    def classes(self) -> list[dict[str, tuple[str, ...]]]:
        """Its conditions, together with what its check says of its cases."""
        implied = {"layout": "strided", "special": "special"}.get(self.check)
        extra = {implied: ("true",)} if implied and self.features.get(implied) == "true" else {}
        # What triggers a hang is not learnt.
        return [each | extra for each in self.conditions if each or self.kind != "hang"]

    @property
    def ops(self) -> tuple[str, ...]:
        return self.op, *self.also

    @property
    def backward(self) -> bool:
        return not is_forward(self.problem.output) and self.kind != "mutated"

    @property
    def files(self) -> list[str]:
        return [
            name for name in (self.repro, self.case, self.bug_report, self.ledger_entry) if name
        ]


class Defect(Struct, frozen=True):
    """A ledger entry that applied to the run, and whether its stored case still fails."""

    id: str
    op: str
    backend: str
    category: Literal["bug", "precision", "convention"] = field(name="class")
    reason: str
    right: str
    state: Literal["present", "fixed", "not run"]
    report: str | None = None
    kinds: tuple[Kind, ...] = ()
    severity: Severity | None = None
    dtype: str = ""
    """The dtype of its stored case, which is all that `state` speaks of."""
    remains: tuple[str, ...] = ()
    """If its case does not show it: the dtypes in which other cases of the run did."""
    instructions: str | None = None
    """The vector instructions that it depends on."""
    note: str = ""
    """Why the state is "not run"."""


class Coverage(Struct, frozen=True):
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


class BackendInfo(Struct, frozen=True):
    name: str
    version: str
    device: str
    switches: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    """The versions of its Python and NumPy, its libraries, and its processor or card."""
    slow: bool = False
    """Whether it has the smaller default budget of a mode that compiles each call."""


class OperatorInfo(Struct, frozen=True):
    name: str
    family: str
    formula: tuple[str, ...]
    """Its bound, in a few lines."""


class Requested(Struct, frozen=True):
    """What the whole run was to judge, even if these results are only one shard of it."""

    operators: tuple[OperatorInfo, ...] = ()
    dtypes: tuple[str, ...] = ()
    checks: tuple[CheckName, ...] = ()
    ledger: str = ""
    """A digest of the ledger's entries."""


class Shard(Struct, frozen=True):
    indices: tuple[int, ...]
    """The shard's number, from 1. There are several if some shards were merged, but not all."""
    count: Annotated[int, Meta(ge=1, le=MOST_SHARDS)]


class BackendStatus(Struct, frozen=True):
    """The result of one replayed call on one backend."""

    status: Status
    note: str = ""
    """The first problem and the ledger's entries, or what was not run and why."""
    excused: bool = False
    """Whether every known defect is one of precision, or is in a ledger of the user's own."""
    refused: bool = False
    """Whether the framework has no kernel for the call's dtype."""
    defects: tuple[str, ...] = ()
    """The ids of the ledger entries that it met."""
    findings: tuple[str, ...] = ()
    """The ids of the findings, new and known, that stand for its failures."""

    @property
    def fails(self) -> bool:
        """Whether the call would not work on this backend."""
        return (
            self.status == "fail" or self.refused or (self.status == "known" and not self.excused)
        )


class ReplayedCall(Struct, frozen=True):
    """One distinct call of a recording, or of Paddle call lines."""

    file: str
    lines: Annotated[tuple[int, ...], Meta(min_length=1)]
    op: str
    call: str
    count: int
    """How often it was made."""
    backends: dict[str, BackendStatus]
    sources: tuple[str, ...] = ()
    """The first few layers and source lines that made it, if its recording has them."""
    dtype: str = ""
    checks: tuple[CheckName, ...] = ()

    def test_name(self, backend: str) -> tuple[str, str]:
        return f"{backend}.calls", f"{self.file}:{self.lines[0]}"


class LeftOut(Struct, frozen=True):
    """Lines of a recording, or Paddle call lines, that were not run."""

    file: str
    reason: str
    lines: Annotated[tuple[int, ...], Meta(min_length=1)]
    repeats: int = 0
    """How many more calls they stand for than there are lines."""
    sources: tuple[str, ...] = ()
    """Some of the layers and source lines that made them."""

    @property
    def count(self) -> int:
        return len(self.lines) + self.repeats


Time = tuple[str, str, float]
"""The class and the name of a test case in `junit.xml`, and its seconds."""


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
    retired: list[Defect] = field(default_factory=list)
    times: list[Time] = field(default_factory=list)

    def extend(self, other: "Outcome") -> None:
        for name in self.__struct_fields__:
            getattr(self, name).extend(getattr(other, name))


class Results(Struct, frozen=True):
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
    shortfalls: list[str] | None = None
    """For `opdiff.check`, what it was asked to show and did not. None for any other results."""
    retired: list[Defect] = field(default_factory=list)
    """The entries of earlier versions with the state of their stored cases in this one."""
    times: list[Time] = field(default_factory=list)
    missing_sources: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def cases(self) -> int:
        return sum(cell.cases for cell in self.cells)

    def backend(self, name: str) -> BackendInfo:
        return next(backend for backend in self.backends if backend.name == name)

    def defect_of(self, finding: FindingRecord) -> Defect | None:
        if finding.defect is None:
            return None
        return next((defect for defect in self.defects if defect.id == finding.defect), None)

    def severity_of(self, finding: FindingRecord) -> Severity:
        """Return the ledger's rating of a finding, or else the one that its symptoms suggest."""
        if (defect := self.defect_of(finding)) is None:
            return finding.severity()
        return defect.severity or finding.severity(defect.category)

    @property
    def new_findings(self) -> list[FindingRecord]:
        """The findings that no entry explains: valid calls first, then the worst first."""

        def order(f: FindingRecord) -> tuple[bool, bool, int]:
            return not f.confirmed, f.check == "invalid", SEVERITIES.index(self.severity_of(f))

        return sorted((finding for finding in self.findings if not finding.known), key=order)

    @property
    def fixed(self) -> list[Defect]:
        return [defect for defect in self.defects if defect.state == "fixed"]
