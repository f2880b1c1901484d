"""Learning by experiment what triggers a failure.

First the options of a small failing case are fixed, and everything else is drawn again. That shows
which facts about the data matter. Then one option at a time is changed, in cases with those facts.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from random import Random
from typing import Any

from ..case import Case
from ..checks import checks_of, variations
from ..domain import Domain
from ..features import features, row_of, satisfies, word
from ..generate import Recipe
from ..options import Row, cycled
from ..spec import Features, OpSpec
from .separate import Conditions, separating
from .shrink import fitted

ENOUGH = 12
"""The failures, and the passes, that are needed to tell which facts matter."""
FEW = 2
ROUNDS, BATCH = 8, 24
FEWEST_TRIES, MOST_TRIES = 12, 24
"""The passes needed to clear an option's value, with which the fault may just be rarer."""
SMALL = 400


@dataclass
class Experiment:
    domain: Domain
    dtypes: Sequence[str]
    fails: Callable[[Case], bool | None]
    """Returns None if the case is unsupported, or fails for some other reason."""
    witnesses: list[Recipe] = field(default_factory=list)
    """The other failures that the trigger was learnt from."""

    def trigger(
        self, case: Case, origin: Recipe, failures: Sequence[Features]
    ) -> Conditions | None:
        """Return the conditions for the failure, or None if it is too rare to learn from.

        `case` was shrunk from `origin`. `failures` describes all the cases with the same symptom.
        """
        op = self.domain.op
        seed = features(op, case)
        row = row_of(op, seed)
        if not op.options.allows(row, case.dtype, self.domain.scope):
            row = {name: origin.row[name] for name in row}
        failed, passed = self.explore(case, row, origin)
        held = {*row, "dtype"}
        if len(failed) < FEW:
            return None
        failing, passing = [without(f, held) for _, f in failed], [without(f, held) for f in passed]
        facts = separating(without(seed, held), failing, passing)
        # The shrinker could not remove these, so they matter.
        facts = {n: ("true",) for n in ("special", "strided") if seed.get(n) == "true"} | facts
        self.witnesses = [recipe for recipe, found in failed if satisfies(found, facts)]
        examples = self.witnesses or [origin]
        rate = len(examples) / (len(examples) + sum(satisfies(found, facts) for found in passed))

        choices = {**op.options.values, "dtype": self.dtypes}
        verdicts: dict[str, dict[str, bool | None]] = {n: {seed[n]: True} for n in held}
        for name, value, dtype, other in self.one_option_changes(row, case.dtype, verdicts):
            verdicts[name][word(value)] = self.fails_too(examples, other, dtype, facts, rate)
        options = {
            name: tuple(v for v in map(word, values) if verdicts[name].get(v))
            for name, values in choices.items()
            if False in verdicts[name].values()
        }
        # A value that could not be tried belongs to the trigger if it was seen to fail.
        for name in options:
            rest = facts | {n: values for n, values in options.items() if n != name}
            seen = {failure[name] for failure in failures if satisfies(failure, rest)}
            options[name] += tuple(sorted(v for v in seen if verdicts[name].get(v) is None))
        return self.essential(options) | facts

    def essential(self, conditions: Conditions) -> Conditions:
        """Leave out the conditions that follow from the others."""
        rows = [{n: word(value) for n, value in row.items()} for row in self.domain.op.options.rows]
        kept = dict(conditions)
        for name in [name for name in conditions if name != "dtype"]:
            rest = {n: values for n, values in kept.items() if n not in (name, "dtype")}
            if all(row[name] in kept[name] for row in rows if satisfies(row, rest)):
                del kept[name]
        return kept

    def explore(
        self, case: Case, row: Row, origin: Recipe
    ) -> tuple[list[tuple[Recipe, Features]], list[Features]]:
        """Run new cases with the same options. Return the failures and the passes."""
        op, rng = self.domain.op, Random(origin.seed)
        varied = variations(op, case.check, case.dtype, self.domain.scope.extensions)
        # The first value of each variation is the simplest.
        varied["values"] = [varied["values"][0], origin.row["values"]]
        long = max((n for x in case.tensors.values() for n in x.shape), default=0) > 8
        small = case.elements < SMALL and not long
        varied["sizes"] = ["small"] if small else ["small", "long", origin.row["sizes"]]
        if "backward" in varied:
            varied["backward"] = [case.upstream is not None]
        cycles = {name: cycled(values, rng) for name, values in varied.items()}
        failed, passed, cures = [], [], self.cures(case, self.domain.redraw(origin))
        for _ in range(ROUNDS):
            rows = [{**row, **{n: next(c) for n, c in cycles.items()}} for _ in range(BATCH)]
            batch = [Recipe(case.check, case.dtype, each, str(rng.random())) for each in rows]
            for recipe, drawn in self.domain.drawn(batch):
                verdict = self.fails(drawn)
                if verdict and any(self.fails_without(drawn, name) for name in cures):
                    continue
                if verdict:
                    failed.append((recipe, features(op, drawn)))
                elif verdict is not None:
                    passed.append(features(op, drawn))
            if len(failed) >= ENOUGH and (len(passed) >= ENOUGH or len(failed) >= 3 * ENOUGH):
                break
        return failed, passed

    def cures(self, small: Case, first: Case) -> list[str]:
        """Name the optional arguments without which the case passes.

        A new case that fails without one of them has another cause.
        """
        optional = (name for name in small.args if name in self.domain.op.defaults)
        return [
            n for n in optional if all(self.fails_without(c, n) is False for c in (small, first))
        ]

    def fails_without(self, case: Case, name: str) -> bool | None:
        """Run the case without a bool or string argument. Return None for any other argument."""
        if not isinstance(case.args.get(name), bool | str):
            return None
        plainer = fitted(self.domain.op, replace(case, args=without(case.args, {name})))
        return self.fails(plainer) if plainer and self.domain.holds(plainer) else None

    def one_option_changes(
        self, row: Row, dtype: str, verdicts: Mapping[str, Mapping[str, bool | None]]
    ) -> Iterator[tuple[str, Any, str, Row]]:
        """Yield each other value of each option, with the dtype and the nearest valid row.

        Some values need other options to change too. They come last, so that such a change can
        avoid the values that are known to cure the failure.
        """
        options, scope = self.domain.op.options, self.domain.scope
        rows = options.cover(dtype, scope, self.domain.op.portable).rows
        changes = [[(n, value) for n, value in other.items() if value != row[n]] for other in rows]
        done = set()
        for change in sorted(changes, key=len):
            for name, value in (item for item in change if item not in done):
                if all(verdicts[n].get(word(v)) is not False for n, v in change):
                    done.add((name, value))
                    yield name, value, dtype, {**row, **dict(change)}
        for other_dtype in self.dtypes:
            if other_dtype != dtype and options.allows(row, other_dtype, scope):
                yield "dtype", other_dtype, other_dtype, row

    def fails_too(
        self, examples: Sequence[Recipe], row: Row, dtype: str, facts: Conditions, rate: float
    ) -> bool | None:
        """Return whether cases like `examples` fail about as often with `row`, if that is known."""
        op, check = self.domain.op, examples[0].check
        if check not in checks_of(op, dtype):
            return None
        varied, batch = variations(op, check, dtype, self.domain.scope.extensions), []
        for number in range(BATCH * 3):
            example = examples[number % len(examples)]
            kept = {n: x if (x := example.row.get(n)) in v else v[0] for n, v in varied.items()}
            # An example's own seed tends to give a case with the same facts.
            seed = example.seed if number < len(examples) else f"{example.seed}/{number}"
            batch.append(replace(example, dtype=dtype, row={**row, **kept}, seed=seed))
        verdicts: Counter[bool | None] = Counter()
        tries = min(max(ceil(5 / rate), FEWEST_TRIES), MOST_TRIES)
        for _, case in self.domain.drawn(batch):
            if satisfies(features(op, case), facts):
                verdicts[self.fails(case)] += 1
            failed, judged = verdicts[True], verdicts[True] + verdicts[False]
            # A stray failure may have another cause.
            if failed >= 3 and failed >= judged * rate / 2:
                return True
            enough = judged >= (MOST_TRIES if failed else tries)
            if enough or verdicts[None] >= FEWEST_TRIES + judged:
                break
        expected = (verdicts[True] + verdicts[False]) * rate
        if verdicts[True] > expected / 4:
            return True
        return False if expected >= 3 else None


def without(case: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in case.items() if name not in names}


def unusual_features(op: OpSpec, case: Case) -> Conditions:
    """Return every unusual feature of a case, for use where no trigger could be learnt."""
    return unusual(op, features(op, case))


def unusual(op: OpSpec, case: Features) -> Conditions:
    plain = {name: word(values[0]) for name, values in op.options.values.items()}
    return {
        name: (value,)
        for name, value in case.items()
        if (value != plain[name] if name in plain else value == "true" or name == "broken")
    }
