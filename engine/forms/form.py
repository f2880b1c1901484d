"""What each form of a call provides."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import Precision
from ..case import Case
from ..spec import OpSpec


@dataclass(frozen=True)
class Answers:
    outputs: dict[str, Expected]
    dtypes: Mapping[str, tuple[str, ...]]
    """The types that each output may have. The first is the usual one."""
    length: int | None
    """The length of the tuple that the call returns, if it does."""


class Form(Protocol):
    def plain(self, op: OpSpec, case: Case) -> Case:
        """Return the nearest call without a form."""

    def answers(self, op: OpSpec, case: Case, p: Precision) -> Answers: ...

    def features(self, op: OpSpec, case: Case) -> Mapping[str, object]:
        """Return what the case has beyond the features of its plain call."""

    def fitted(self, op: OpSpec, case: Case) -> Case | None:
        """Make a changed case whole again, or return None if it is no case of this form."""

    def simpler(self, op: OpSpec, case: Case) -> Iterator[Case]:
        """Yield cases with less of what the form adds. They are fitted afterwards."""

    def may_refuse(self, case: Case) -> bool:
        """Return whether raising an error is a right answer."""
