"""The command's exit statuses."""

from typing import TYPE_CHECKING

from .engine.errors import UsageError

if TYPE_CHECKING:
    from .engine.results import Results

NOTHING_NEW, SOMETHING_NEW, COULD_NOT_RUN = 0, 1, 2


def status(results: "Results", strict: bool) -> int:
    # With more shards than operators some have nothing to do, and `report` judges the whole.
    if not results.cases and results.shard is None:
        reasons = dict.fromkeys(reason for cell in results.cells for reason in cell.unsupported)
        why = f" ({'; '.join(list(reasons)[:3])})" if reasons else ""
        raise UsageError(f"nothing was tested: the backends support none of the chosen cases{why}")
    return SOMETHING_NEW if results.new_findings or (strict and results.fixed) else NOTHING_NEW
