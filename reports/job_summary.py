"""A run in a few lines of Markdown, for the page of a CI job."""

from ..engine.results import Results
from ..engine.run_status import shortfall
from ..engine.severity import NAMES
from . import calls, markdown
from .overview import counts_in_words, environment, faults, fixed_lines, gist, not_judged
from .terminal import caveat, verdict
from .text import counted

MOST_ROWS, LONGEST = 20, 300


def job_summary(results: Results) -> str:
    parts = [f"## opdiff: {verdict(results)}"]
    parts += (f"> {markdown.text(x)}" for x in (caveat(results), shortfall(results)) if x)
    new = [
        (NAMES[results.severity_of(f)], ", ".join(f.ops), f.backend, f.dtype, gist(f)[:LONGEST])
        for f in results.new_findings
    ]
    if new:
        headings = "severity", "operator", "backend", "dtype", "what"
        parts.append(markdown.table(headings, new[:MOST_ROWS]))
    if new[MOST_ROWS:]:
        parts.append(f"… and {len(new) - MOST_ROWS} more in report.html.")
    failing = [
        (call.call[:LONGEST], (*call.sources, calls.place(call, 3))[0], name, each.note[:LONGEST])
        for call in calls.worst_first(results)
        for name, each in call.backends.items()
        if each.fails
    ]
    if failing:
        parts.append(markdown.table(("call", "made by", "backend", "what"), failing[:MOST_ROWS]))
    lines = [f"Fixed: {line}." for line in fixed_lines(results)][:MOST_ROWS]
    lines += calls.tally(results) if results.calls else ()
    for backend in results.backends:
        cases = counted(sum(c.cases for c in results.cells if c.backend == backend.name), "case")
        known, unjudged = (
            counts_in_words(faults(results, backend.name)),
            not_judged(results, backend),
        )
        lines.append(
            f"{backend.name} {backend.version} ({environment(backend)}): {cases} judged."
            + f" Known defects: {known}." * bool(known)
            + f" Not judged: {unjudged}." * bool(unjudged)
        )
    return "\n\n".join([*parts, markdown.bullets(lines)]) + "\n"
