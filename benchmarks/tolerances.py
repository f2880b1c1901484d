"""Do the report's suggested tolerances hold on fresh cases in their range?

    python benchmarks/tolerances.py RESULTS FRESH…

Each argument is the folder of a run. The later ones have other seeds than the first.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from opdiff.engine.comparison import cells_of
from opdiff.engine.files.resultfiles import read_results
from opdiff.engine.results import Results
from opdiff.reports.accuracy import USELESS, suggestions


def trials(first: Results, fresh: Results) -> Iterator[tuple[str, bool]]:
    """For each size class of fresh cases within a suggestion's range, whether it holds."""
    cells = cells_of(fresh)
    for key, cell in cells_of(first).items():
        if not (cell.profile and key in cells and (other := cells[key].profile)):
            continue
        for atol, limit in suggestions(cell.profile).items():
            for met in filter(None, (step.tolerance for step in other.steps)):
                inside = met.side <= limit.side and met.elements <= limit.elements
                if inside and met.magnitude <= limit.magnitude and limit.atol < USELESS:
                    yield " ".join(key), met.seen <= float(atol)


def main() -> None:
    first, *others = (read_results(Path(name)) for name in sys.argv[1:])
    outcomes = Counter(run_case for fresh in others for run_case in trials(first, fresh))
    broken = {name: count for (name, held), count in outcomes.items() if not held}
    print(*(f"{name}: exceeded {count}×" for name, count in broken.items()), sep="\n")
    print(
        f"held in {outcomes.total() - sum(broken.values())} of {outcomes.total()} groups of cases"
    )


if __name__ == "__main__":
    main()
