"""The commands that read results: `report`, `compare` and `accept`. Each returns its status."""

from collections.abc import Sequence
from pathlib import Path

from ._settings import Settings
from ._status import NOTHING_NEW, SOMETHING_NEW, status
from .engine import comparison
from .engine.errors import UsageError
from .engine.files.folder import opened_folder
from .engine.files.resultfiles import read_results, results_files
from .engine.shards import merge, missing
from .reports import accepting, terminal
from .reports.comparison import comparison_lines, comparison_markdown, comparison_page
from .reports.console import print_lines
from .reports.files import result_files


def report(settings: Settings, paths: Sequence[Path]) -> int:
    out, sources = Path(settings.out), results_files(paths)
    results = merge([(path, read_results(path)) for path in sources])
    folders = [path.resolve().parent for path in sources]
    parts = [folder.name for folder in folders if folder.parent == out.resolve()]
    # Results that are only drawn again stay as they are.
    with result_files(out, sources if len(sources) == 1 else ()) as files:
        files.write(results, parts)
    print_lines(terminal.summary(results, out, files.kept))
    if results.shard:
        raise UsageError(f"{missing(results.shard)}, so the report is incomplete")
    if not results.complete:
        raise UsageError(
            "the results are of a run that was interrupted, so the report is incomplete"
        )
    return status(results, settings.strict)


def compare(settings: Settings, old: Path, new: Path) -> int:
    found, out = comparison.compare(read_results(old), read_results(new)), Path(settings.out)
    names = str(old), str(new)
    texts = {
        "compare.md": comparison_markdown(found, names),
        "compare.html": comparison_page(found, names),
    }
    with opened_folder(out) as folder:
        folder.reserve(texts)
        folder.write(texts)
    print_lines([*comparison_lines(found, names), f"Report: {out / 'compare.html'}"])
    if not found.shared:
        raise UsageError("the runs are not comparable: there is no cell that both judged")
    if found.regressed:
        return SOMETHING_NEW
    if not (found.old.complete and found.new.complete):
        raise UsageError("the runs are not comparable: one was interrupted")
    return NOTHING_NEW


def accept(settings: Settings, paths: Sequence[Path]) -> int:
    if len(settings.known) != 1:
        raise UsageError("name the one ledger to add the findings to, with --known FILE")
    results = merge([(path, read_results(path)) for path in results_files(paths)])
    ledger = Path(settings.known[0])
    print_lines(terminal.acceptance(results, accepting.accept(results, ledger), ledger))
    return NOTHING_NEW
