"""The command's exit statuses."""

from typing import TYPE_CHECKING

from .engine.errors import UsageError

if TYPE_CHECKING:
    from .engine.results import Results

NOTHING_NEW, SOMETHING_NEW, COULD_NOT_RUN = 0, 1, 2


def status(results: "Results", strict: bool) -> int:
    from .engine.run_status import has_failed, shortfall

    if has_failed(results) or (strict and results.fixed):
        return SOMETHING_NEW
    if (missing := shortfall(results)) is not None:
        raise UsageError(missing)
    return NOTHING_NEW
