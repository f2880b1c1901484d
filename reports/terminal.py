"""The summary that ends a run."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from ..engine.results import Results
from ..engine.run_status import failing_calls, has_failed, shortfall
from ..engine.selection import SLOW_OTHER, SLOW_USUAL
from ..engine.severity import NAMES
from ..engine.shards import missing
from . import resolution, sampling
from .accepting import Accepted
from .calls import call_lines
from .overview import counts_in_words, faults, fixed_lines
from .text import counted, described, headline

MOST_SHOWN, MOST_KNOWN = 10, 5


def verdict(results: Results) -> str:
    if results.new_findings:
        return counted(len(results.new_findings), "new finding")
    if failing := len(failing_calls(results)):
        return f"{counted(failing, 'call')} will not work"
    if has_failed(results):
        return "Cases failed"
    if not results.complete:
        return "Incomplete run"
    if shortfall(results):
        return "Too little was tested" if results.cases else "Nothing was tested"
    if results.shard:
        return "Nothing new in this part"
    return "Nothing new"


def caveat(results: Results) -> str | None:
    """Say why these are not the results of a whole run, or return None if they are."""
    if not results.complete:
        return f"This {results.command} is incomplete: it was interrupted, or is still going."
    if (shard := results.shard) is None:
        return None
    if len(shard.indices) > 1:
        return f"This report is incomplete: {missing(shard)}."
    return (
        f"This is only shard {shard.indices[0]}/{shard.count}; `opdiff report` merges the shards."
    )


def budget_notes(results: Results) -> list[str]:
    if results.examples is not None or results.command != "run":
        return []
    return [
        f"{backend.name} compiles each call, so it had a smaller budget: for each check, "
        f"{SLOW_USUAL} cases in float32 and {SLOW_OTHER} in each other type. --examples sets more."
        for backend in results.backends
        if backend.slow
    ]


def summary(results: Results, out: Path, kept: Collection[str] = ()) -> Iterator[str]:
    # Whoever replays a case wants to see how it fails, known or not.
    stored = results.command == "replay" and not results.calls
    listed = results.findings if stored else results.new_findings
    for finding in listed[:MOST_SHOWN]:
        yield described(finding, results.backend(finding.backend).version)
        if finding.defect:
            yield f"  Known as {finding.defect}."
        yield f"  python {shlex.quote(str(out / finding.repro))}\n"
    if rest := listed[MOST_SHOWN:]:
        yield f"… and {len(rest)} more in the report:"
        yield "".join(f"  {headline(finding)}\n" for finding in rest)
    yield from call_lines(results) if results.command == "replay" else worst_known(results)
    if kept:
        names = ", ".join(sorted(kept)[:MOST_SHOWN] + ["…"] * (len(kept) > MOST_SHOWN))
        yield f"Not written, since a file of yours or one that you changed has the name: {names}"
    yield from totals(results, out)
    if any(finding.bug_report for finding in results.new_findings):
        yield f"Bug reports, stored cases and ledger entries: {out / 'repro'}"


def worst_known(results: Results) -> Iterator[str]:
    """Yield each backend's known defects that are wrong on ordinary input, as far as they fit."""
    for backend in results.backends:
        known = [fault for fault in faults(results, backend.name) if fault.first.known]
        if worst := [fault for fault in known if fault.severity == "ordinary"]:
            yield f"Known to be {NAMES['ordinary']}, on {backend.name} {backend.version}:"
            yield from (f"  {fault.ops}: {fault.words}" for fault in worst[:MOST_KNOWN])
            yield from [f"  … and {len(worst) - MOST_KNOWN} more in the report"] * (
                len(worst) > MOST_KNOWN
            )


def totals(results: Results, out: Path) -> Iterator[str]:
    yield from (f"fixed: {line}; update the ledger" for line in fixed_lines(results))
    for name, version in ((backend.name, backend.version) for backend in results.backends):
        cells = [cell for cell in results.cells if cell.backend == name]
        statuses = Counter[str](cell.status for cell in cells)
        order = ("pass", "fail", "known", "unsupported", "skipped")
        tally = ", ".join(f"{statuses[status]} {status}" for status in order if statuses[status])
        yield f"{name} {version}: {counted(sum(c.cases for c in cells), 'case')}; cells: {tally}"
        if known := counts_in_words(faults(results, name)):
            yield f"  Known defects: {known}."
    yield from resolution.summary(results.cells)
    yield from sampling.summary(results.cells)
    yield from budget_notes(results)
    defects = {finding.defect for finding in results.findings if finding.known}
    operators = counted(len({cell.op for cell in results.cells}), "operator")
    yield (
        f"{verdict(results)}; {counted(len(defects), 'known defect')}. "
        f"{operators}, seed {results.seed}, {results.seconds:.0f} s."
    )
    yield from filter(None, [caveat(results)])
    yield f"Report: {out / 'report.html'}"


def acceptance(results: Results, accepted: Accepted, ledger: Path) -> Iterator[str]:
    """Yield what `opdiff accept` did, and what will still fail the next run."""
    for finding in results.new_findings:
        yield f"  {headline(finding)} ({NAMES[results.severity_of(finding)]})"
    added = f"{len(accepted.added)} {'entry' if len(accepted.added) == 1 else 'entries'}"
    before = f"; {accepted.present} were there already" * bool(accepted.present)
    findings = counted(len(results.new_findings), "new finding")
    yield f"Added {added} for {findings} to {ledger}{before}."
    if accepted.added:
        yield f"Read them, and then run with --known {shlex.quote(str(ledger))} and the same seed."
    if results.fixed:
        yield "Some entries are fixed, so --strict will still fail."
    if any(
        each.fails and each.status != "fail" for c in results.calls for each in c.backends.values()
    ):
        yield "A replay will still fail on calls that are refused or meet a built-in entry."
    yield from filter(None, [caveat(results)])
