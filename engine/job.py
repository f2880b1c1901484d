"""What a command was asked to do."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from .assemble import Part, assemble
from .backends.backend import Backend
from .backends.frameworks import begin_imports, on_every_device, open_backends, worker_for
from .backends.hosted import Hosted
from .backends.specs import BackendSpec
from .calls.replay_call import ReplayCall
from .case import Case
from .domain import Domain
from .errors import UsageError
from .large.limits import kernel_memory
from .ledger import Entry, ledger_digest
from .op_runner import OpRunner, ReplayCache
from .results import LeftOut, Outcome, Requested, Results, Shard
from .selection import Selection
from .shards import share_of
from .spec import OpSpec


@dataclass(frozen=True)
class ReplayInputs:
    """The stored cases and recorded calls that were read from a user's files."""

    cases: Sequence[Case] = ()
    calls: Sequence[ReplayCall] = ()
    left_out: Sequence[LeftOut] = ()
    missing: Mapping[str, int] = field(default_factory=dict)
    missing_sources: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Job:
    ops: Sequence[str]
    load: Callable[[str], OpSpec]
    specs: Sequence[BackendSpec]
    every_device: bool
    selection: Selection
    ledger: Sequence[Entry]
    given: ReplayInputs | None = None
    """What to judge, if it is not to be generated."""
    shard: Shard | None = None
    replays: ReplayCache = field(default_factory=dict)
    """Copies of the job share this, so that a pytest process replays each entry only once."""

    def sizes(self) -> dict[str, int]:
        """Return the number of cases of each operator that this shard judges."""
        return self.planned() if self.shard is None else share_of(self.shard, self.planned())

    def planned(self) -> dict[str, int]:
        """Return the same for all shards together. Raise `UsageError` if there are no cases."""
        if (given := self.given) is not None:
            calls = (call.op for call in given.calls for _ in call.cases(self.selection))
            return dict(Counter(case.op for case in given.cases) + Counter(calls))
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
        asked = Requested(operators, chosen.dtypes, chosen.checks, ledger_digest(self.ledger))
        shard = self.shard if self.shard and self.shard.count > 1 else None
        if self.given is None:
            return replace(assemble(parts, chosen, asked, seconds, complete), shard=shard)
        unread: Part = [], Outcome(left_out=list(self.given.left_out))
        results = assemble([*parts, unread], chosen, asked, seconds, complete)
        missing, sources = dict(self.given.missing), dict(self.given.missing_sources)
        return replace(
            results, command="replay", shard=shard, missing=missing, missing_sources=sources
        )

    def placed(self) -> Sequence[BackendSpec]:
        return on_every_device(self.specs) if self.every_device else self.specs

    def open(self) -> list[Backend]:
        calls = self.given.calls if self.given else ()
        stored = self.given.cases if self.given else ()
        large = (kernel_memory(self.load(case.op), dict(case.args)) for case in stored)
        memory = max([0, *large, *(call.memory for call in calls)])
        tangents = not self.given and bool({"tangent", "second_order"} & {*self.selection.checks})
        if self.every_device:
            # Looking for the devices takes each framework's imports too.
            begin_imports([worker_for(spec, memory, tangents=tangents) for spec in self.specs])
        backends = open_backends(self.placed(), memory, tangents)
        for backend in (each for each in backends if isinstance(each.target, Hosted)):
            backend.unasked = frozenset() if self.given else self.selection.unasked
        for backend in backends:
            backend.ledger = self.ledger
        return backends

    def runners(self, op: str, backends: Sequence[Backend]) -> list[OpRunner]:
        domain = Domain(self.load(op))
        return [OpRunner(domain, each, self.ledger, self.load, self.replays) for each in backends]

    @contextmanager
    def opened(self) -> Iterator[list[Backend]]:
        backends = self.open()
        try:
            yield backends
        finally:
            for backend in backends:
                backend.worker.close()
