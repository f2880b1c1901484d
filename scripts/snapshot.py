"""Write Paddle's signatures, and each framework's CPU types and its in-place and out= forms.

    python scripts/snapshot.py mish    # after adding a binding
    python scripts/snapshot.py            # after pinning another version; it takes a minute

All are read from the installed frameworks. Review the diff before you commit it.
"""

import inspect
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from opdiff.adapters.binding import CPU_DTYPES, Binding
from opdiff.adapters.execute import resolve
from opdiff.adapters.messages import NoResult, Reply, Returned
from opdiff.adapters.native import Unsupported
from opdiff.adapters.paddle.signatures import REQUIRED, SIGNATURES, SNAPSHOT, with_usual_names
from opdiff.adapters.registry import ADAPTERS
from opdiff.adapters.writes import WRITES, Ways, possible_ways
from opdiff.cases import catalogue
from opdiff.engine.backends.backend import Backend
from opdiff.engine.backends.frameworks import Framework, open_backends
from opdiff.engine.backends.specs import BackendSpec
from opdiff.engine.domain import Domain
from opdiff.engine.forms.writes import Write
from opdiff.engine.generate import recipes
from opdiff.engine.oracle import Oracle
from opdiff.engine.spec import OpSpec

ADAPTERS_FOLDER = Path(__file__).resolve().parents[1] / "adapters"
PROBES, MOST_DRAWS = 8, 200
VERSION = "__version__"


def paddle_signatures() -> dict[str, dict[str, Any]]:
    def defaults(path: str) -> dict[str, Any]:
        parameters = inspect.signature(resolve(path)).parameters.items()
        found = {name: REQUIRED if p.default is p.empty else p.default for name, p in parameters}
        return dict(json.loads(json.dumps(found, default=str)))

    rows = (row for own in ADAPTERS["paddle"].bindings.values() for row in (own, *own.also_read))
    return {row.path: defaults(row.path) for row in rows if row.is_function}


@dataclass(frozen=True)
class EveryType(Framework):
    """Passes calls of every type to the framework, whatever the old snapshot says."""

    tried: Ways = field(default_factory=dict)

    def ways(self, op: OpSpec) -> Ways:
        return self.tried

    def binding(self, op: OpSpec) -> Binding:
        row = self.adapter.bindings[op.name]
        # A variant lists its own types, so its calls are declined.
        variants = {key: (test, Binding("", ())) for key, (test, _) in row.variants.items()}
        row = replace(row, dtypes=None, variants=variants)
        return with_usual_names(row) if self.framework == "paddle" else row


def probes(backend: Backend, op: OpSpec, dtype: str, form: str | None = None) -> Iterator[Reply]:
    """Make small valid calls of one type, and yield the replies."""
    domain = Domain(op)
    offered = islice(recipes(op, "forward", dtype, 0, domain.scope), MOST_DRAWS)
    for _, case in domain.drawn(replace(r, row={**r.row, "sizes": "small"}) for r in offered):
        sizes = [x.size for x in case.tensors.values()] or [op.out(case.args).size]
        own_type = "dtype" not in case.args or "dtype" in op.required or not op.takes_tensors
        # A call on one element or none may need no kernel, and `dtype=` picks another type's.
        if min(sizes) > 0 and max(sizes) > 1 and own_type:
            made = Write().fitted(op, replace(case, form=form)) if form else case
            with suppress(Unsupported):
                yield from backend.run(Oracle(op, made))[1][:1] if made else ()


def has_kernel(backend: Backend, op: OpSpec, dtype: str) -> bool:
    """Return whether some call returns, and none is refused for lack of a kernel.

    One call that returns is not enough: `rot90` by a full turn returns for every type.
    """
    returned = False
    for reply in islice(probes(backend, op, dtype), PROBES):
        if isinstance(reply, NoResult) and reply.no_kernel:
            return False
        returned |= isinstance(reply, Returned)
    return returned


def ways_to_write(backend: Backend, op: OpSpec, dtypes: list[str]) -> Ways:
    """Return for each form the first spelling with which some call returns."""
    found: dict[str, str] = {}
    dtype = op.usual_dtype if op.usual_dtype in dtypes else next(iter(dtypes), None)
    framework = backend.target.framework
    binding = ADAPTERS[framework].bindings[op.name]
    for form, way in possible_ways(binding.path) if binding.is_function and dtype else ():
        backend.target = EveryType(framework, "cpu", tried={form: way})
        replies = islice(probes(backend, op, str(dtype), form), PROBES)
        if form not in found and any(isinstance(reply, Returned) for reply in replies):
            found[form] = way
    return found


def probed(framework: str, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Return the lines of each snapshot for these operators."""
    (backend,) = open_backends([BackendSpec(framework)])
    # The worker of an older framework tells a missing kernel from other errors.
    backend.target, backend.older = EveryType(framework, "cpu"), True
    try:
        ops = list(map(catalogue.load, names))
        dtypes = {
            op.name: [t for t in (*op.dtypes, *op.other_dtypes) if has_kernel(backend, op, t)]
            for op in ops
        }
        ways = {op.name: ways_to_write(backend, op, dtypes[op.name]) for op in ops}
        return {CPU_DTYPES: dtypes, WRITES: ways}
    finally:
        backend.worker.close()


def installed_version(framework: str) -> str:
    return str(import_module(framework).__version__).partition("+")[0]


def write(path: Path, table: Mapping[str, Any]) -> None:
    """Write one line for each entry, so that a diff is easy to read."""
    lines = (f"  {json.dumps(key)}: {json.dumps(table[key])}" for key in sorted(table))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if not SNAPSHOT.resolve().is_relative_to(ADAPTERS_FOLDER):
        raise SystemExit("the installed opdiff is not this clone; run: pip install -e .")
    write(SNAPSHOT, signatures := paddle_signatures())
    # The probes of a new operator need its signature, for the names of its parameters.
    SIGNATURES.update(signatures)
    for name, adapter in ADAPTERS.items():
        chosen = [op for op in adapter.bindings if op in sys.argv[1:] or not sys.argv[1:]]
        # Only a run for all operators vouches for a new version.
        version = {} if sys.argv[1:] else {VERSION: installed_version(name)}
        for file, lines in probed(name, chosen).items():
            path = ADAPTERS_FOLDER / name / "bindings" / file
            old = json.loads(path.read_bytes())
            kept = {op: old[op] for op in old if op in adapter.bindings or op == VERSION}
            write(path, kept | lines | version)
