"""Does a hunt's memory stay flat, and how many of its findings have a cause in common?

    python benchmarks/hunt.py --seconds N [--no-known] [--out DIR]

Memory is the proportional set size of all the hunt's processes, so this needs Linux. A finding's
cause is the first ledger entry that matches its case.
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np
from measures.command import watched

from opdiff._job import built_in_ledger
from opdiff.engine.files.resultfiles import read_results
from opdiff.engine.files.stored import load_case
from opdiff.engine.results import FindingRecord, Results

PERIODS = 10


def causes(results: Results) -> Counter[str | None]:
    ledger = built_in_ledger()

    def cause(finding: FindingRecord) -> str | None:
        own = (e for e in ledger if e.concerns(finding.op, results.backend(finding.backend)))
        return next(
            (
                entry.id
                for entry in own
                if entry.matches(finding.problem, finding.features, load_case(finding.stored))
            ),
            None,
        )

    return Counter(map(cause, results.new_findings))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=Path("opdiff-report"))
    args, rest = parser.parse_known_args()
    samples = [each // 1024 for each in watched("hunt", "--out", str(args.out), *rest)]
    tenths = [part.tolist() for part in np.array_split(samples, PERIODS) if part.size]
    print("MiB, median of each tenth:", *(round(median(part)) for part in tenths))
    print("MiB, peak:", max(samples))
    results = read_results(args.out)
    found, new = causes(results), results.new_findings
    unexplained = found.pop(None, 0)
    print(
        f"{results.cases:,} cases, {len(new)} new findings: {len(found)} causes in the ledger, "
        f"{found.total() - len(found)} duplicates, {unexplained} that the ledger lacks; "
        f"{sum(not finding.confirmed for finding in new)} not confirmed"
    )


if __name__ == "__main__":
    main()
