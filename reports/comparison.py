"""A comparison of two runs: for the terminal, for a CI job's summary, and as a page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import shorten

from ..engine.comparison import Change, Comparison, other_processors
from ..engine.results import FindingRecord, Results
from ..engine.vocabulary import KINDS
from . import markdown
from .pages import template
from .text import counted, when

MOST_PRINTED, MOST_LISTED = 15, 200
"""The most rows of a section. GitHub refuses a job summary of over 1 MiB."""
HEADINGS = ("operator", "backend", "where", "what")
Row = tuple[str, str, str, str]


@dataclass(frozen=True)
class Section:
    title: str
    tone: str
    """The status whose colours it takes."""
    rows: list[Row]
    findings: Sequence[FindingRecord] = ()
    run: Results | None = None
    """The run that the findings are from. They are the first of the rows."""


def sections(found: Comparison) -> list[Section]:
    def of(
        title: str, tone: str, findings: list[FindingRecord], run: Results, more: Sequence[Row] = ()
    ) -> Section:
        return Section(title, tone, [*map(row, findings), *more], findings, run)

    every = [
        of("New findings", "fail", found.appeared, found.new),
        Section("Newly failing cells", "fail", rows(found.spread)),
        Section("Less accurate, inside the bound", "fail", rows(found.worse)),
        Section("Lost coverage", "fail", rows(found.lost)),
        of("Fixed", "pass", found.fixed, found.old, rows(found.repaired)),
        of("Not fixed: these calls now fail in another way", "known", found.replaced, found.old),
        Section("Less accurate, but on other instructions", "known", rows(found.worse_elsewhere)),
        of("Not seen again, but perhaps not reached", "skipped", found.unseen, found.old),
    ]
    return [section for section in every if section.rows]


def row(finding: FindingRecord) -> Row:
    what = f"{KINDS[finding.kind]} {finding.only or ''}".strip()
    known = f" (known as {finding.defect})" if finding.defect else ""
    ops, where = ", ".join(finding.ops), f"{finding.dtype} {finding.check}"
    return ops, finding.backend, where, f"{what}: {finding.message}{known}"


def rows(changes: list[Change]) -> list[Row]:
    """Return one row for the cells of an operator that changed in the same way."""
    places = defaultdict(list)
    for change in changes:
        places[change.op, change.backend, change.what].append(change.where)
    return [
        (op, backend, ", ".join(where) if len(where) <= 5 else counted(len(where), "cell"), what)
        for (op, backend, what), where in places.items()
    ]


def verdict(found: Comparison) -> str:
    if not found.shared:
        return "Not comparable"
    counts = {
        "new finding": len(found.appeared),
        "newly failing cell": len(found.spread),
        "less accurate cell": len(found.worse),
    }
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    if parts := parts + ["lost coverage"] * bool(found.lost):
        return f"Regression: {', '.join(parts)}"
    return "No regression" if found.old.complete and found.new.complete else "Not comparable"


def notes(found: Comparison, names: Sequence[str]) -> Iterator[str]:
    for which, name, run in zip(("Old", "New"), names, (found.old, found.new), strict=True):
        yield f"{which}: {name}, a {run.command} of {when(run.created)} with seed {run.seed}"
    old, new = ({b.name: b.version for b in run.backends} for run in (found.old, found.new))
    for name in old | new:
        before, after = old.get(name, "not run"), new.get(name, "not run")
        yield f"{name}: {before} in both" if before == after else f"{name}: {before} → {after}"
    for name, (before, after) in other_processors(found.old, found.new).items():
        yield f"{name} ran on other instructions, which changes its kernels: {before} → {after}"
    fixed = len(found.fixed) + len(found.repaired)
    yield (
        f"{counted(found.shared, 'cell')} judged in both; {fixed} fixed; "
        f"{counted(len(found.remaining), 'finding')} as before"
    )


def warning(found: Comparison) -> str:
    if not found.shared:
        return "These runs are not comparable: there is no cell that both judged."
    if not found.caveats:
        return ""
    return (
        f"These runs are not comparable case by case: {'; '.join(found.caveats)}. "
        "A finding may have come or gone for that reason alone."
    )


def comparison_lines(found: Comparison, names: Sequence[str]) -> Iterator[str]:
    for section in sections(found):
        yield f"{section.title} ({len(section.rows)}):"
        for *head, what in section.rows[:MOST_PRINTED]:
            yield f"  {' · '.join(head)}: {shorten(what, 300, placeholder=' …')}"
        yield rest(section, MOST_PRINTED) + "\n" if len(section.rows) > MOST_PRINTED else ""
    yield from notes(found, names)
    yield from filter(None, [warning(found), f"{verdict(found)}."])


def rest(section: Section, shown: int) -> str:
    return f"… and {len(section.rows) - shown} more in compare.html."


def comparison_markdown(found: Comparison, names: Sequence[str]) -> str:
    parts = [f"## opdiff: {verdict(found)}", markdown.bullets(notes(found, names))]
    parts += [f"> {markdown.text(words)}" for words in [warning(found)] if words]
    for section in sections(found):
        listed = [[text[:500] for text in row] for row in section.rows[:MOST_LISTED]]
        parts += [f"### {section.title} ({len(section.rows)})", markdown.table(HEADINGS, listed)]
        parts += [rest(section, MOST_LISTED)] * (len(section.rows) > MOST_LISTED)
    return "\n\n".join(parts) + "\n"


def comparison_page(found: Comparison, names: Sequence[str]) -> str:
    return template("comparison").render(
        found=found,
        verdict=verdict(found),
        notes=list(notes(found, names)),
        warning=warning(found),
        sections=sections(found),
        headings=HEADINGS,
    )
