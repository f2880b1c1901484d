"""The domain of a description. Drawing, shrinking and experiments all stay inside it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from .. import generate
from ..case import Case
from ..domain import DRAWS_PER_CASE, Domain
from ..draw import Draw
from ..features import features, row_of
from ..forms import FORMS
from ..generate import Recipe
from ..options import Options, Scope
from ..spec import REFUSALS, Args
from ..vocabulary import CheckName
from .description import Description, InvalidCall, as_metas, work_of

WORK_PER_CALL = 20_000
"""In a budget of calls, a larger case counts once for every so many of its elements."""


@dataclass(frozen=True)
class DescribedDomain(Domain):
    description: Description = field(kw_only=True)
    described = True

    @classmethod
    def of(
        cls,
        description: Description,
        passed: tuple[str, ...],
        where: Callable[[dict[str, Any]], object] | None,
    ) -> "DescribedDomain":
        """`passed` names the parameters that the kernel gets."""
        # The description sets the plain values, so the operator's own options are not varied.
        op = replace(description.op, options=Options({}), dtypes=description.dtypes)
        scope = Scope(frozenset(op.defaults.keys() - set(passed)), extensions=False)
        return cls(op, scope, where, description=description)

    def fits(self, case: Case) -> bool:
        return super().fits(case) and (case.broken is not None or self.description.holds(case))

    def holds(self, case: Case) -> bool:
        return super().holds(case) and (case.broken is not None or self.is_defined(case))

    def is_defined(self, case: Case) -> bool:
        """Return False for options that are defined for floating types only."""
        op = self.description.op
        return case.dtype in FLOATS or op.options.defined(
            row_of(op, features(op, case)), case.dtype
        )

    def cases(
        self, check: CheckName, dtype: str, seed: int, count: int
    ) -> Iterator[tuple[Recipe, Case]]:
        return islice(self.drawn(self.recipes(check, dtype, seed, DRAWS_PER_CASE * count)), count)

    def recipes(self, check: CheckName, dtype: str, seed: int, most: int) -> Iterator[Recipe]:
        number = 0
        for recipe in islice(generate.recipes(self.op, check, dtype, seed, self.scope), most):
            if (row := self.description.row(recipe, number)) is not None:
                number += 1
                yield replace(recipe, row=row)

    def small_cases(
        self, check: CheckName, dtype: str, count: int
    ) -> Iterator[tuple[Recipe, Case]]:
        work = self.description.typical_work
        return super().small_cases(check, dtype, max(count // calls_for(work), 1) if work else 1)

    def draw(self, recipe: Recipe) -> Case | None:
        sampled: Args = {}

        def sample(d: Draw) -> Args:
            sampled.update(self.description.sample(d))
            return sampled

        try:
            case = generate.redraw(replace(self.op, sample_inputs=sample), recipe)
        except InvalidCall:
            if self.description.must_be_valid(recipe):
                raise
            return None
        except REFUSALS:
            # A way to break the operator's own samples may not apply to these shapes.
            if recipe.check != "invalid":
                raise
            return None
        if case is None or case.broken is not None:
            return case if case and self.op.refusal(case.args) is not None else None
        with np.errstate(all="ignore"):
            case = self.description.finished(case, sampled)
            if case.form:
                return FORMS[case.form].fitted(self.op, case)
        return case if case.check != "special" or any(case.specials()) else None

    def smaller(self, case: Case) -> Iterator[Case]:
        return self.description.smaller(case)

    def cost(self, case: Case) -> int:
        return calls_for(work_of(self.op, as_metas(case.args))) if case.broken is None else 1

    @property
    def allows_experiments(self) -> bool:
        work = self.description.typical_work
        return work is not None and work < 4 * WORK_PER_CALL


def calls_for(work: int) -> int:
    return 1 + work // WORK_PER_CALL
