"""How many regressions that are planted in a framework does a default run with the ledger catch?

    python benchmarks/regressions.py [--faults N] [--seed S] [--keep FILE]

Half of the faults lie in the very cases that a ledger entry covers. The others lie in one mode,
output, layout, form or range of sizes of any operator. With --keep, the faults are read from FILE,
or written to it if it is absent, so that two versions of opdiff can be given the same ones.
"""

import argparse
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, repeat
from pathlib import Path

import msgspec
from planted import BESIDE, KINDS, Fault, faults, is_caught

TARGET = 0.95


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="FILE")
    args = parser.parse_args()
    counts = {BESIDE: args.faults // 2, **dict.fromkeys(KINDS, args.faults // 2 // len(KINDS))}
    total, caught = Counter[str](), Counter[str]()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        if args.keep and args.keep.exists():
            planted = msgspec.json.decode(args.keep.read_bytes(), type=list[Fault])
        else:
            planted = list(chain(*pool.map(faults, counts, counts.values(), repeat(args.seed))))
            if args.keep:
                args.keep.write_bytes(msgspec.json.encode(planted))
        for fault, found in zip(planted, pool.map(is_caught, planted, repeat(False)), strict=True):
            print(f"{'caught' if found else 'MISSED'}  {fault}", flush=True)
            for kind in (fault.kind, "all"):
                total[kind] += 1
                caught[kind] += found
    print(f"\n{'fault':16} {'planted':>8} {'caught':>8}")
    for kind in (*counts, "all"):
        print(f"{kind:16} {total[kind]:8} {caught[kind]:8}")
    raise SystemExit(0 if caught["all"] >= TARGET * total["all"] > 0 else 1)


if __name__ == "__main__":
    main()
