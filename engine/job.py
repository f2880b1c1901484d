"""What a command was asked to do."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .backend import Backend
from .case import Case
from .errors import UsageError
from .examine import Selection
from .frameworks import on_every_device, open_backends
from .ledger import Entry
from .operator import Operator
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

    def sizes(self) -> dict[str, int]:
        """The cases of each operator that has any. Raises `UsageError` if none has."""
        if self.stored is not None:
            return dict(Counter(case.op for case in self.stored))
        counts = {
            op.name: sum(self.selection.count(op, *cell) for cell in self.selection.cells(op))
            for op in map(self.load, self.ops)
        }
        if not any(counts.values()):
            raise UsageError("nothing to test: no chosen operator has a chosen dtype and check")
        return {name: count for name, count in counts.items() if count}

    def open(self) -> dict[Spec, Backend]:
        specs = on_every_device(self.specs) if self.every_device else self.specs
        return dict(zip(specs, open_backends(specs), strict=True))
