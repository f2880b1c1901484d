"""Show whether a change to the code changed what opdiff does.

    python benchmarks/digests.py before.json --write    # on the old code
    python benchmarks/digests.py before.json pooling    # on the new code

For each operator it takes digests of some cases, and of all that follows from each. The last bits
of NumPy's functions depend on the processor, so both runs must be on one machine.
"""

import argparse
import dataclasses
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from opdiff._job import make_job
from opdiff.adapters.call_meta import TensorMeta
from opdiff.adapters.native import Arithmetic
from opdiff.engine.calls.inputs import InputFactory, memory_needed, with_sizes
from opdiff.engine.domain import Domain
from opdiff.engine.op_runner import OpRunner
from opdiff.engine.oracle import Oracle, precisions

SEED, FLOATING_CASES, OTHER_CASES = 13, 5, 2
ARITHMETICS = Arithmetic(), Arithmetic("float32"), Arithmetic("own")


def flattened(value) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        # A NaN's sign and payload mean nothing.
        plain = np.where(value != value, np.nan, value) if value.dtype == np.float64 else value
        yield from (f"{value.dtype}{value.shape}".encode(), plain.tobytes())
    elif isinstance(value, Mapping):
        yield from flattened(sorted(value.items()))
    elif isinstance(value, list | tuple):
        yield from (part for item in value for part in (*flattened(item), b","))
    elif dataclasses.is_dataclass(value):
        yield from flattened([getattr(value, field.name) for field in dataclasses.fields(value)])
    else:
        yield repr(value).encode()


def digest(value) -> str:
    return hashlib.sha256(b"".join(flattened(value))).hexdigest()[:8]


def expectations(oracle, arithmetic):
    """Return what each output may be, once any choice between answers has been made."""
    forward, backward = precisions(oracle.case, arithmetic)
    found = oracle.forward(forward) | (oracle.backward(backward) if oracle.case.wrt else {})
    values = {name: each.value for name, each in found.items()}
    return {name: each.given(values) for name, each in found.items()}


def explanation(op, case):
    args = op.complete(case.args)
    if case.broken:
        return [(each.says, each.changes) for each in op.explainer.leniencies(args)]
    out = op.out(case.args)
    trace = out.size and op.explainer.trace(args, np.unravel_index(out.size // 2, out.shape))
    return trace, [(each.says, each.changes) for each in op.explainer.mistakes(args)]


def replayed(op, case):
    """Return the call that a replay makes of the case's shapes alone."""

    def blank(x):
        if isinstance(x, list | tuple):
            return type(x)(map(blank, x))
        return TensorMeta(x.dtype.name, x.shape) if isinstance(x, np.ndarray) else x

    args = with_sizes(op, {name: blank(x) for name, x in case.args.items()})
    memory = memory_needed(op, args)
    return memory, InputFactory(np.random.default_rng(SEED), 1).filled(op, args)


def or_error(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error).__name__


def aspects(op, case, runners):
    oracle = Oracle(op, case)
    yield "cases", (case.args, case.tensors, case.wrt, case.layouts, case.threads, case.dirty)
    yield "features", {name: value for name, value in oracle.features.items() if value != "false"}
    if case.elements < 2000:
        yield "explanations", or_error(explanation, op, case)
    if case.check == "forward":
        yield "replays", or_error(replayed, op, case)
    for arithmetic in () if case.broken else ARITHMETICS[: 3 if "float16" in case.dtype else 1]:
        found = expectations(oracle, arithmetic)
        yield "values", {name: each.value for name, each in found.items()}
        yield (
            "bounds",
            {
                name: (e.error, e.special, float(e.scale), e.others, e.keeps_sign, e.total)
                for name, e in found.items()
            },
        )
    for runner in runners:
        verdict = runner.verdict(oracle)
        problems = [(problem.kind, problem.output) for problem in verdict.problems]
        yield "verdicts", (problems, bool(verdict.known), verdict.judged)


def digests_of(job, name, backends):
    op, found = job.load(name), defaultdict(lambda: defaultdict(str))
    runners = [OpRunner(Domain(op), backend, job.ledger, job.load) for backend in backends]
    for check, dtype in job.selection.cells(op):
        count = FLOATING_CASES if "float" in dtype else OTHER_CASES
        for recipe, case in Domain(op).cases(check, dtype, SEED, count):
            for aspect, value in aspects(op, case, runners):
                found[aspect][recipe.seed] += digest(value)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("ops", nargs="*")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--verdicts", action="store_true", help="also run the frameworks")
    given = parser.parse_args()
    job = make_job(given.ops)
    before = {} if given.write else json.loads(given.file.read_text())
    after, differences = {}, 0
    with job.opened() if given.verdicts else nullcontext([]) as backends:
        for name in job.ops:
            after[name] = digests_of(job, name, backends)
            for aspect, new in after[name].items() if name in before else ():
                old = before[name][aspect]
                if changed := sorted(s for s in old.keys() | new if old.get(s) != new.get(s)):
                    differences += 1
                    print(f"{name}: {aspect} differ in {len(changed)} of {len(old)}: {changed[:2]}")
    if given.write:
        given.file.write_text(json.dumps(after))
    else:
        print(f"{len(before.keys() & after)} operators compared, {differences} differences")
    return bool(differences)


if __name__ == "__main__":
    with np.errstate(all="ignore"), threadpool_limits(1):
        raise SystemExit(main())
