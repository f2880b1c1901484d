"""Drawing cases from an operator's strategy with Hypothesis, and shrinking their parameters.

Hypothesis's own provider favours tiny values, and mixes in constants from whatever source files
happen to be loaded. Ours draws uniformly from a seed, so that a seed always names the same cases.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from random import Random
from typing import Any, NoReturn

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, given, reject, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

from .case import Case
from .errors import UsageError
from .operator import Operator
from .options import Row, Scope, cycled
from .vocabulary import Check

BATCH = 32
"""Cases for each start of Hypothesis. They are all in memory at once."""
OPENING = st.integers(0, 1)
"""The first draw of every case, at which the provider turns to the next recipe."""
integers = cache(st.integers)


@dataclass(frozen=True)
class Recipe:
    """All that is needed to draw one case again."""

    check: Check
    dtype: str
    row: Row
    seed: str


Visit = Callable[[tuple[Recipe, Case]], None]


def recipes(
    op: Operator, check: Check, dtype: str, run_seed: int | str, scope: Scope
) -> Iterator[Recipe]:
    """Endless, unless `scope` leaves no valid call."""
    name = f"{run_seed}/{op.name}/{check}/{dtype}"
    rng = Random(name)
    rows = op.options.cover(dtype, scope, op.portable).schedule(rng)
    cycles = {key: cycled(values, rng) for key, values in op.variations(check, dtype).items()}
    for number, row in zip(count(), rows):
        varied = {key: next(cycle) for key, cycle in cycles.items()}
        yield Recipe(check, dtype, {**row, **varied}, f"{name}/{number}")


def cases(op: Operator, batch: Sequence[Recipe], scope: Scope) -> list[tuple[Recipe, Case]]:
    """The case of each recipe that has one. The recipes share a check and a dtype."""
    found: list[tuple[Recipe, Case]] = []
    explore(op, batch, scope, found.append)
    return found


def redraw(op: Operator, recipe: Recipe) -> Case | None:
    """The same case as `cases` gives, without the cost of starting Hypothesis for it."""
    with np.errstate(all="ignore"):
        return op.draw(
            partial(Random(recipe.seed).randint, 0), recipe.check, recipe.dtype, recipe.row
        )


def tiny_cases(op: Operator, recipe: Recipe, scope: Scope) -> Iterator[Case | None]:
    """Endless. Each has some of the recipe's options, and every other choice leans to the least."""
    rng = Random(recipe.seed)
    while True:
        row = {**recipe.row, "sizes": "small"}
        for name, values in op.options.values.items():
            if rng.random() < 0.5 and op.options.allows(
                row | {name: values[0]}, recipe.dtype, scope
            ):
                row[name] = values[0]
        with np.errstate(all="ignore"):
            case = op.draw(
                lambda most: int((most + 1) * rng.random() ** 4), recipe.check, recipe.dtype, row
            )
        yield case


def shrink_parameters(
    op: Operator, recipe: Recipe, scope: Scope, fails: Callable[[Case], bool], budget: int
) -> None:
    """Offer `fails` ever simpler cases, starting from the recipe's, `budget` times at most."""
    calls = count()

    def test(drawn: tuple[Recipe, Case]) -> None:
        if next(calls) >= budget:
            raise _Stop
        if fails(drawn[1]):
            raise _Failed

    # A kernel that is not deterministic makes Hypothesis give up, which leaves the best so far.
    with contextlib.suppress(_Failed, Flaky):
        explore(op, [recipe], scope, test, shrink=True)


class _Failed(Exception):
    pass


class _Stop(BaseException):
    """Hypothesis lets this through at once, where it would replay an `Exception`."""


@contextlib.contextmanager
def passing_through() -> Iterator[None]:
    """Hypothesis would take a `UsageError` for a failure, and replay it with the next recipe."""
    try:
        yield
    except UsageError as error:
        raise _Stop from error


class _Script:
    """Feeds the provider one recipe after another: first its row, then seeded random numbers."""

    def __init__(
        self,
        op: Operator,
        scope: Scope,
        batch: Sequence[Recipe],
        table: Mapping[str, Sequence[Any]],
        visit: Visit,
    ) -> None:
        self.op, self.scope, self.visit = op, scope, visit
        self.remaining, self.table = iter(batch), table
        self.recipe: Recipe | None = None
        self.forced: list[int] = []
        self.rng = Random(0)

    def advance(self) -> None:
        self.recipe = next(self.remaining, None)
        if self.recipe is None:
            raise _Stop
        self.forced = [0, *(values.index(self.recipe.row[n]) for n, values in self.table.items())]
        self.rng.seed(self.recipe.seed)

    def offer(self, case: Case | None) -> None:
        if case is not None and self.recipe is not None:
            with passing_through():
                self.visit((self.recipe, case))


_script: ContextVar[_Script] = ContextVar("script")


class SeededProvider(PrimitiveProvider):
    lifetime = "test_case"

    def __init__(self, conjecturedata: Any, /) -> None:
        super().__init__(conjecturedata)
        self.script = _script.get()
        self.started = False

    def draw_integer(
        self, min_value: int | None = None, max_value: int | None = None, **_: Any
    ) -> int:
        if not self.started:
            self.started = True
            self.script.advance()
        if self.script.forced:
            return self.script.forced.pop(0)
        assert min_value is not None and max_value is not None
        return self.script.rng.randint(min_value, max_value)

    def refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("opdiff's strategies draw bounded integers only")

    draw_boolean = draw_float = draw_string = draw_bytes = refuse


AVAILABLE_PROVIDERS["opdiff"] = f"{__name__}.SeededProvider"


@st.composite
def _strategy(draw: st.DrawFn) -> Case | None:
    script = _script.get()
    draw(OPENING)
    # Hypothesis starts with an example of its own, which belongs to no recipe.
    if (recipe := script.recipe) is None:
        return None
    # The row is drawn, rather than just taken, only where Hypothesis is to shrink it.
    drawn = {n: values[draw(integers(0, len(values) - 1))] for n, values in script.table.items()}
    row = {**recipe.row, **drawn}
    if not script.op.options.allows(row, recipe.dtype, script.scope):
        reject()
    with np.errstate(all="ignore"), passing_through():
        return script.op.draw(lambda most: draw(integers(0, most)), recipe.check, recipe.dtype, row)


@cache
def _test(shrink: bool, recipes: int) -> Callable[[], None]:
    """Made once, since making a test costs Hypothesis more than a few cases."""

    def each(case: Case | None) -> None:
        _script.get().offer(case)

    chosen = settings(
        settings.get_profile("default"),
        backend="opdiff",
        max_examples=recipes + 2,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    return seed(0)(chosen(given(_strategy())(each)))


def explore(
    op: Operator, batch: Sequence[Recipe], scope: Scope, visit: Visit, shrink: bool = False
) -> None:
    varied = op.variations(batch[0].check, batch[0].dtype).items()
    table = {**op.options.values, **{name: list(dict.fromkeys(v)) for name, v in varied}}
    table = {name: values for name, values in table.items() if shrink and len(values) > 1}
    token = _script.set(_Script(op, scope, batch, table, visit))
    try:
        _test(shrink, len(batch))()
    except _Stop as stop:
        if isinstance(stop.__cause__, UsageError):
            raise stop.__cause__ from None
    finally:
        _script.reset(token)
