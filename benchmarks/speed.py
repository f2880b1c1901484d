"""How fast is opdiff? Each measure is taken beside its peer, and held against its target.

    python benchmarks/speed.py [MEASURE…]

It needs Linux, two idle cores and both frameworks. It exits with 1 if a target is missed.
"""

import argparse
import warnings

from measures import checking, command, large_calls, references, scaling, throughput

MEASURES = {
    "cases": throughput.cases_a_second,
    "check": checking.two_checks,
    "references": references.against_torch,
    "elements": scaling.more_elements,
    "memory": scaling.reference_memory,
    "large": large_calls.against_torch,
    "examples": scaling.more_cases,
    "calls": command.more_calls,
    "start": command.start_up,
    "release": command.against_release,
    "run": command.whole_run,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    names = parser.parse_args().names or list(MEASURES)
    if unknown := [name for name in names if name not in MEASURES]:
        parser.error(f"there is no measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    # torch warns of valid calls, such as an even kernel with padding="same".
    warnings.simplefilter("ignore")
    missed = 0
    for name in names:
        print(f"\n{MEASURES[name].__doc__}", flush=True)
        for figure in MEASURES[name]():
            print(f"  {figure}", flush=True)
            missed += figure.missed
    raise SystemExit(1 if missed else 0)


if __name__ == "__main__":
    main()
