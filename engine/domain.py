"""The part of an operator's domain that is to be tested, and drawing cases from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, ClassVar

from . import generate
from .case import Case
from .generate import Recipe
from .layouts import with_views
from .options import Scope
from .spec import OpSpec
from .vocabulary import CheckName

DRAWS_PER_CASE = 12
"""How many drawn cases may be rejected for each that is wanted."""
LARGE_CALL = 75
"""A large call takes seconds, so a budget for shrinking lasts for only a few."""
SCREENING_ROUNDS, SCREENING_BATCH, ENOUGH = 16, 128, 8


@dataclass(frozen=True)
class Domain:
    op: OpSpec
    scope: Scope = field(default_factory=Scope)
    where: Callable[[dict[str, Any]], object] | None = None
    favoured: Scope | None = None
    """The options with which `where` was seen to hold. Half of the draws use only these."""
    given: dict[str, Callable[[], Case]] = field(default_factory=dict)
    """The cases that were not drawn from a strategy, by the seeds of their stand-in recipes."""
    described: ClassVar[bool] = False
    """Whether a user's description gives the cases, in place of the operator's own strategy."""

    def fits(self, case: Case) -> bool:
        """Return whether the case has the right form. It need not be valid."""
        return self.scope.pinned.isdisjoint(case.args)

    def holds(self, case: Case) -> bool:
        if not self.fits(case):
            return False
        if self.where is None:
            return True
        try:
            return bool(self.where(self.op.complete(with_views(case).args)))
        except Exception:
            # A user's predicate need not cope with invalid calls.
            if case.broken is None:
                raise
            return False

    def cases(
        self, check: CheckName, dtype: str, seed: int, count: int
    ) -> Iterator[tuple[Recipe, Case]]:
        """Yield `count` cases, or fewer if few draws fall in the domain."""
        recipes = generate.recipes(self.op, check, dtype, str(seed), self.scope)
        if self.favoured and self.op.options.cover(dtype, self.favoured, self.op.portable).rows:
            likely = generate.recipes(self.op, check, dtype, f"{seed}+", self.favoured)
            recipes = chain.from_iterable(zip(likely, recipes, strict=False))
        recipes = islice(recipes, max(DRAWS_PER_CASE * count, SCREENING_BATCH))
        drawn = ((recipe, self.draw(recipe)) for recipe in recipes)
        return islice(((r, case) for r, case in drawn if case and self.holds(case)), count)

    def small_cases(
        self, check: CheckName, dtype: str, count: int
    ) -> Iterator[tuple[Recipe, Case]]:
        """Yield a few quick cases, with which to find out what a backend can do."""
        offered = generate.recipes(self.op, check, dtype, "probe", self.favoured or self.scope)
        return islice(self.drawn(map(Recipe.small, islice(offered, DRAWS_PER_CASE * count))), count)

    def draw(self, recipe: Recipe) -> Case | None:
        return generate.redraw(self.op, recipe, self.scope.pinned)

    def smaller(self, case: Case) -> Iterator[Case]:
        """Yield the ways to crop a case that a description allows."""
        yield from ()

    def is_claimed(self, case: Case) -> bool:
        """Return whether the kernel is surely meant to take a cropped case."""
        return True

    def origin(self, recipe: Recipe, smallest: Case) -> str:
        """Say where a fault was first seen, if its smallest case does not tell."""
        return ""

    def cost(self, case: Case) -> int:
        """Return how many calls of a budget for shrinking a case takes up."""
        return LARGE_CALL if case.broken is None and self.op.large(case.args) else 1

    @property
    def allows_experiments(self) -> bool:
        """Whether hundreds of varied cases can be run to learn what triggers a failure."""
        return not self.op.composed

    def remember(self, recipe: Recipe, case: Case) -> None:
        """Make `redraw` return a case that the recipe alone would not give."""
        self.given[recipe.seed] = lambda: replace(case)

    def redraw(self, recipe: Recipe) -> Case:
        """Return the case of a recipe that has given one before."""
        if recipe.seed in self.given:
            return self.given[recipe.seed]()
        case = self.draw(recipe)
        assert case is not None
        return case

    def drawn(self, recipes: Iterable[Recipe]) -> Iterator[tuple[Recipe, Case]]:
        """Draw the recipes' cases one at a time, and yield those that are in the domain."""
        for recipe in recipes:
            allowed = self.op.options.allows(recipe.row, recipe.dtype, self.scope)
            if allowed and recipe.seed not in self.given:
                case = self.draw(recipe)
                if case is not None and self.holds(case):
                    yield recipe, case

    def accepted(self, dtypes: Sequence[str], scope: Scope, seed: str, draws: int) -> list[Recipe]:
        held = []
        for dtype in dtypes:
            recipes = generate.recipes(self.op, "forward", dtype, seed, scope)
            small = map(Recipe.small, islice(recipes, draws // len(dtypes) + 1))
            held += [recipe for recipe, _ in self.drawn(small)]
        return held

    def screened(self, dtypes: Sequence[str]) -> "Domain":
        """If `where` rarely holds, find the values of the options with which it does."""
        held: list[Recipe] = []
        for number in range(SCREENING_ROUNDS if self.where else 0):
            held += self.accepted(dtypes, self.scope, f"screening {number}", SCREENING_BATCH)
            if len(held) >= ENOUGH:
                break
        if not held or len(held) > SCREENING_BATCH // 3:
            return self
        values = [(name, v) for name, choices in self.op.options.values.items() for v in choices]
        banned = set(values) - {item for recipe in held for item in recipe.row.items()}
        # A value may be missing by chance, so each gets a few draws of its own.
        for name, value in (item for item in values if item in banned):
            others = {item for item in values if item[0] == name} | banned
            only = replace(self.scope, banned=frozenset(others - {(name, value)}))
            if self.accepted(dtypes, only, f"screening {name}", 2 * ENOUGH):
                banned.discard((name, value))
        return replace(self, favoured=replace(self.scope, banned=frozenset(banned)))
