"""What a command was asked to do."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from .assemble import Part, assemble
from .backend import Backend
from .case import Case
from .errors import UsageError
from .examine import Selection
from .frameworks import on_every_device, open_backends
from .ledger import Entry
from .operator import Operator
from .results import Asked, Results, Shard
from .shards import share_of
from .specs import Spec


@dataclass(frozen=True, eq=False)
class Job:
    ops: Sequence[str]
    load: Callable[[str], Operator]
    specs: Sequence[Spec]
    every_device: bool
    selection: Selection
    ledger: Sequence[Entry]
    stored: Sequence[Case] | None = None
    """The cases to judge, if they are not to be generated."""
    shard: Shard | None = None

    def sizes(self) -> dict[str, int]:
        """The cases of each operator that this job judges."""
        return self.planned() if self.shard is None else share_of(self.shard, self.planned())

    def planned(self) -> dict[str, int]:
        """The same for all shards together. Raises `UsageError` if there are none."""
        if self.stored is not None:
            return dict(Counter(case.op for case in self.stored))
        chosen, slow = self.selection, all(spec.slow for spec in self.specs)
        counts = {
            op.name: sum(chosen.count_on(slow, op, *cell) for cell in chosen.cells(op))
            for op in map(self.load, self.ops)
        }
        if not any(counts.values()):
            raise UsageError("nothing to test: no chosen operator has a chosen dtype and check")
        return {name: count for name, count in counts.items() if count}

    def results(self, parts: Iterable[Part], seconds: float, complete: bool) -> Results:
        planned, chosen = self.planned(), self.selection
        operators = tuple(self.load(name).info for name in self.ops if name in planned)
        entries = [
            (e.id, e.ops, e.kinds, str(e.versions), e.when, e.precision) for e in self.ledger
        ]
        digest = hashlib.sha256(repr(entries).encode()).hexdigest()[:12]
        asked = Asked(operators, chosen.dtypes, chosen.checks, digest)
        shard = self.shard if self.shard and self.shard.count > 1 else None
        results = assemble(parts, chosen, asked, seconds, complete)
        return replace(results, command="run" if self.stored is None else "replay", shard=shard)

    def placed(self) -> Sequence[Spec]:
        return on_every_device(self.specs) if self.every_device else self.specs

    def open(self) -> list[Backend]:
        return open_backends(self.placed())

    @contextmanager
    def opened(self) -> Iterator[list[Backend]]:
        backends = self.open()
        try:
            yield backends
        finally:
            for backend in backends:
                backend.runner.close()
