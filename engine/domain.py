"""The part of an operator's domain that is to be tested, and drawing cases from it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from . import generate
from .case import Case
from .generate import Recipe
from .operator import Operator
from .options import Scope
from .vocabulary import Check

DRAWS_PER_CASE = 12
"""How many cases `where` may turn down for each that is wanted."""
SCREENING_ROUNDS, SCREENING_BATCH = 12, 256
CONVINCING = 10
"""A value is ruled out when it would have been accepted this often, had it made no difference."""


@dataclass(frozen=True)
class Domain:
    op: Operator
    scope: Scope = field(default_factory=Scope)
    where: Callable[[dict[str, Any]], object] | None = None

    def holds(self, case: Case) -> bool:
        if self.where is None:
            return True
        try:
            return bool(self.where(self.op.complete(case.args)))
        except Exception:
            # Nobody writes a predicate with invalid calls in mind.
            if case.broken is None:
                raise
            return False

    def cases(
        self, check: Check, dtype: str, seed: int, count: int
    ) -> Iterator[tuple[Recipe, Case]]:
        """`count` cases, or fewer if the domain is hard to hit."""
        recipes = islice(
            generate.recipes(self.op, check, dtype, seed, self.scope), DRAWS_PER_CASE * count
        )
        while count and (batch := list(islice(recipes, min(count, generate.BATCH)))):
            for recipe, case in generate.cases(self.op, batch, self.scope):
                if self.holds(case):
                    count -= 1
                    yield recipe, case

    def redraw(self, recipe: Recipe) -> Case:
        return generate.cases(self.op, [recipe], self.scope)[0][1]

    def screened(self, dtypes: Sequence[str]) -> "Domain":
        """Without the option values that `where` never accepts, so that no draws go to them."""
        domain = self
        expected: defaultdict[tuple[str, Any], float] = defaultdict(float)
        accepted = set()
        for number in range(SCREENING_ROUNDS if self.where else 0):
            drawn = []
            for dtype in dtypes:
                recipes = generate.recipes(self.op, "forward", dtype, -1 - number, domain.scope)
                batch = list(islice(recipes, SCREENING_BATCH // len(dtypes)))
                drawn += generate.cases(self.op, batch, domain.scope) if batch else []
            held = [recipe for recipe, case in drawn if self.holds(case)]
            accepted |= {item for recipe in held for item in recipe.row.items()}
            tried = Counter(item for recipe, _ in drawn for item in recipe.row.items())
            doubtful = [v for v in tried if v not in accepted and v[0] in self.op.options.values]
            if not doubtful:
                break
            for value in doubtful:
                expected[value] += tried[value] * len(held) / len(drawn)
            banned = domain.scope.banned | {v for v in doubtful if expected[v] >= CONVINCING}
            domain = replace(domain, scope=replace(domain.scope, banned=banned))
        return domain
