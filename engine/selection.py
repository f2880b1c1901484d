"""Which cells a run has, and how many cases each gets."""

from dataclasses import dataclass

from ..adapters.native import COMPLEX, FLOAT8S, INEXACT
from .checks import CHECK, checks_of
from .spec import OpSpec
from .vocabulary import CHECKS, DTYPES, USUAL_CHECKS, CheckName

Cells = list[tuple[CheckName, str]]
"""Pairs of a check and a dtype."""
THOROUGH, FEWER, FEWEST = 200, 50, 20
SLOW_USUAL, SLOW_OTHER = 4, 1
"""In a slow mode: the cases for each check in the operator's usual dtype, and in each other."""


@dataclass(frozen=True)
class Selection:
    dtypes: tuple[str, ...] = DTYPES
    checks: tuple[CheckName, ...] = CHECKS
    examples: int | None = None
    """Cases for each operator, dtype and check. By default, what the operator asks for."""
    seed: int = 0
    thorough: bool = False
    """Whether to use the larger default counts of `opdiff.check`, which tests one kernel."""
    named: frozenset[str] = frozenset()
    """The checks and dtypes that the user asked for by name, each of which must be judged."""

    @property
    def is_default(self) -> bool:
        """Whether the numbers of cases are those of a default `opdiff run`."""
        return self.examples is None and not self.thorough

    def count(self, op: OpSpec, check: CheckName, dtype: str) -> int:
        if self.examples is not None:
            return self.examples
        if CHECK[check].forms:
            few = CHECK[check].max_examples or FEWEST
            # An elementwise case is cheap, and there are many pairs of types and points to try.
            return FEWER * 2 if self.thorough else few * (2 if op.elementwise else 1)
        many = THOROUGH if self.thorough else op.examples
        if dtype not in INEXACT:
            # Integer kernels have fewer ways to go wrong.
            return FEWER if self.thorough else min(many, FEWEST)
        return min(many, CHECK[check].max_examples or many)

    def count_on(self, slow: bool, op: OpSpec, check: CheckName, dtype: str) -> int:
        """Return a backend's number of cases. A slow one gets the first few of the same cases."""
        if slow and self.examples is None:
            return SLOW_USUAL if dtype == op.usual_dtype else SLOW_OTHER
        return self.count(op, check, dtype)

    def cells(self, op: OpSpec) -> Cells:
        dtypes = [dtype for dtype in op.dtypes if dtype in self.dtypes]
        return [
            (check, dtype)
            for check in self.checks
            for dtype in dtypes
            if check in checks_of(op, dtype)
            and (
                self.thorough or dtype in (op.usual_dtype, *CHECK[check].usual_dtypes, *self.named)
            )
        ]

    @property
    def unasked(self) -> frozenset[str]:
        """The checks and dtypes that another package's backend is spared."""
        return frozenset({*CHECKS, *COMPLEX, *FLOAT8S} - {*USUAL_CHECKS, *self.named})
