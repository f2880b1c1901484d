"""The files that a run, a hunt or a replay writes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from ..engine.files.folder import Folder, opened_folder
from ..engine.files.resultfiles import NAME, OWN_FILE, origin_of
from ..engine.files.writing import as_json, set_aside, writing
from ..engine.results import FindingRecord, Results
from .bug import bug_report
from .entry import ledger_entry
from .html import html
from .job_summary import job_summary
from .junit import junit
from .script import script

MAIN_FILES: dict[str, Callable[[Results], str]] = {
    NAME: as_json,
    "junit.xml": junit,
    "report.html": html,
}
SUMMARY = "summary.md"
"""A name as common as this may be taken by a file of the user's, which must not stop a run."""


class ResultFiles:
    """The files of one command, which writes them again as its results grow."""

    def __init__(self, folder: Folder, names: list[str]) -> None:
        self.folder, self.names, self.out = folder, names, folder.out
        self.earlier = set(folder.manifest.files)
        self.findings: dict[str, FindingRecord] | None = None
        """The findings as they were when their files were last written, by id."""
        self.kept: set[str] = set()
        """The lesser files that were not written, since the user has changed them."""

    def write(self, results: Results, parts: Iterable[str] = ()) -> None:
        """Write all the files. `parts` are the subfolders that the results were merged from."""
        folder, before = self.folder, self.findings or {}
        with writing(self.out):
            if self.findings is None and NAME in self.names:
                self.keep_hunt(results)
            changed = (f for f in results.findings if not is_same(f, before.get(f.id)))
            texts = {name: text for f in changed for name, text in files_of(f, results)}
            summary = {SUMMARY: job_summary(results)}
            summary = summary if folder.is_free(SUMMARY, summary[SUMMARY]) else {}
            self.kept |= {SUMMARY} - summary.keys()
            self.kept |= {name for name, text in texts.items() if not folder.is_free(name, text)}
        self.findings = {finding.id: finding for finding in results.findings}
        texts = {name: text for name, text in texts.items() if name not in self.kept}
        folder.write(texts, lasting=results.command != "run")
        folder.write({name: MAIN_FILES[name](results) for name in self.names} | summary)
        folder.manifest.outdated, folder.manifest.parts = False, list(parts)
        folder.remove(self.stale(results))

    def stale(self, results: Results) -> Iterator[str]:
        """Yield the files that a run replaces, and this command's own that it no longer needs."""
        current = {name for finding in results.findings for name in finding.files}
        for name, written in self.folder.manifest.files.items():
            replaced = results.command == "run" and not written.lasting
            unused = OWN_FILE.fullmatch(name) and name not in current
            if unused and (replaced or name not in self.earlier):
                yield name

    def keep_hunt(self, results: Results) -> None:
        """Rename an earlier hunt's report and results, since a hunt cannot be repeated."""
        earlier = origin_of(self.out / NAME)
        is_this_one = (earlier.created, earlier.seed) == (results.created, results.seed)
        if earlier.command == "hunt" and not is_this_one:
            set_aside([self.out / NAME, self.out / "report.html"], f"hunt-{earlier.seed}")


@contextmanager
def result_files(out: Path, inputs: Iterable[Path] = ()) -> Iterator[ResultFiles]:
    """Open the output folder, and raise before the run if its results could not be written.

    `inputs` are the files that the command reads, which it must leave as they are.
    """
    given = {path.resolve() for path in inputs}
    with opened_folder(out) as folder:
        names = [name for name in MAIN_FILES if (out / name).resolve() not in given]
        folder.reserve(names)
        folder.hand_over(given - {(out / NAME).resolve()})
        with writing(out):
            (out / "repro").mkdir(exist_ok=True)
        yield ResultFiles(folder, names)


def is_same(finding: FindingRecord, earlier: FindingRecord | None) -> bool:
    """Compare two findings, apart from the count of failures, which none of their files shows."""
    return earlier is not None and finding == replace(earlier, failures=finding.failures)


def files_of(finding: FindingRecord, results: Results) -> Iterator[tuple[str, str]]:
    backend = results.backend(finding.backend)
    yield finding.case, as_json(finding.stored)
    yield finding.repro, script(finding, backend.version)
    if finding.bug_report:
        yield finding.bug_report, bug_report(finding, results)
    if finding.ledger_entry:
        yield finding.ledger_entry, ledger_entry(finding, backend)
