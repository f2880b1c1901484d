"""The domain of a user's reference. Its cases are dear, so a finding's search takes few."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...adapters.tracing import Untraceable
from ..case import Case
from ..described.domain import WORK_PER_CALL, DescribedDomain
from ..described.given_call import GIVEN
from ..generate import Recipe
from .given import GivenProgram
from .shapes import ProgramShapes
from .spec import ProgramSpec

LEAST_COST, STEPS_PER_CALL = 8, 20
"""Even a small call takes many runs of its program, and each run takes longer with more steps."""


@dataclass(frozen=True)
class ProgramDomain(DescribedDomain):
    op: ProgramSpec = field()
    description: GivenProgram | ProgramShapes = field(kw_only=True)

    def is_defined(self, case: Case) -> bool:
        return True

    def cost(self, case: Case) -> int:
        call = self.op.original.call(case.args)
        return (
            LEAST_COST
            + sum(call.sizes) // WORK_PER_CALL
            + len(call.program.steps) // STEPS_PER_CALL
        )

    @property
    def allows_experiments(self) -> bool:
        return False

    def smaller(self, case: Case) -> Iterator[Case]:
        """Leave out the crops that cannot be traced, or that take the function out of its range."""
        trace = self.op.original.call
        finite = trace(case.args).is_as_finite_as(None)
        for cropped in super().smaller(case):
            try:
                valid = self.op.refusal(cropped.args) is None
                valid = valid and (not finite or trace(cropped.args).is_as_finite_as(None))
            except Untraceable:
                continue
            if valid:
                yield cropped

    def is_claimed(self, case: Case) -> bool:
        given = self.description
        return not isinstance(given, GivenProgram) or given.crops.is_aligned(case)

    def origin(self, recipe: Recipe, smallest: Case) -> str:
        def shapes(case: Case) -> str:
            names = case.tensors_of(self.op.data)
            return ", ".join(f"{name} {list(case.tensors[name].shape)}" for name in names)

        first, kind = self.redraw(recipe), recipe.row.get("kind")
        data = f"on {kind.words}" if kind else GIVEN if recipe.row.get("goal") else "on random data"
        if f"{recipe.dtype} {recipe.row}" in self.description.redrawn:
            data = "on new values that keep the reference finite"
        data += ", with special values among them" * (recipe.check == "special")
        seen = f"First seen in {first.dtype} at {shapes(first)}, {data}."
        if shapes(first) == shapes(smallest):
            return f"{seen}\nNo smaller shapes were found to show it."
        return f"{seen}\nThe smallest shapes that show it are {shapes(smallest)}."
