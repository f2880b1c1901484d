"""A ledger entry excuses its own defect, and nothing else in the same case."""

import dataclasses
from dataclasses import replace

import numpy as np
import pytest

from opdiff import reference
from opdiff._job import checked_ledger
from opdiff._kernel import prepared
from opdiff.cases import catalogue
from opdiff.engine.case import Case
from opdiff.engine.errors import UsageError
from opdiff.engine.oracle import Oracle
from opdiff.engine.results import BackendInfo
from opdiff.engine.run_case import run_case
from opdiff.engine.run_generated import run_generated

ENTRY = """
schema = 1
[[defect]]
id = "mine"
op = "{op}"
backend = "paddle"
check = "forward"
kind = "value"
class = "bug"
when = {when}
{effect}
reason = "It is wrong."
{right}
case = {{ dtype = "float32", args.input = {{ dtype = "float32", shape = [2], values = [0, 1] }} }}
"""
X = np.array([0, 1, 2, np.nan], "float32")


@pytest.fixture
def ledger(tmp_path):
    def ledger(effect, when="{ rank = 1 }", op="exp", right='right = "Something else."'):
        (tmp_path / "mine.toml").write_text(
            ENTRY.format(op=op, when=when, effect=effect, right=right)
        )
        return checked_ledger(tmp_path / "mine.toml")

    return ledger


def verdict(entries, out, gradient=None):
    def vjp(upstream, input):
        return np.array(gradient, "float32")

    case = Case("exp", "float32", "forward", {"input": X})
    case = replace(case, upstream=np.ones(4, "float32"), wrt=("input",)) if gradient else case
    with prepared("exp", lambda input: np.array(out, "float32"), vjp=vjp, isolate=False) as setup:
        return run_case(Oracle(setup[0].op, case), setup[1], entries)


E, E2, NAN = np.e, np.e**2, np.nan


@pytest.mark.parametrize(
    ("effect", "excused", "left"),
    [
        ("gives = 0", [0, E, E2, NAN], [0, 2 * E, E2, NAN]),
        ('gives = ["NaN", " inf"]', [NAN, np.inf, E2, NAN], [NAN, -np.inf, E2, NAN]),
        ('gives = "anything"\ninstead_of = "nan"', [1, E, E2, 7], [1, 7, E2, 7]),
        ("max_error = { relative = 0.01 }", [1.009, E, E2, NAN], [1.009, 1.02 * E, E2, NAN]),
        ("max_error = { absolute = 0.1 }", [1.09, E, E2, NAN], [1.09, E + 0.2, E2, NAN]),
    ],
)
def test_what_an_entry_leaves_is_judged_in_the_same_case(ledger, effect, excused, left):
    entries = ledger(effect)
    known, both = verdict(entries, excused), verdict(entries, left)
    assert known.known and not known.problems
    assert both.known and [problem.elements[0].index for problem in both.problems] == [(1,)]


def test_an_entry_of_an_elementwise_operator_excuses_only_elements_that_meet_it(ledger):
    entries = ledger("gives = 0", "{ zero = true }")
    assert not verdict(entries, [0, E, E2, NAN]).problems
    assert verdict(entries, [0, 0, E2, NAN]).problems[0].elements[0].index == (1,)


def test_an_entry_excuses_only_the_outputs_that_it_names(ledger):
    wrong = [9, 9, 9, NAN]
    for outputs, left in {'"out"': ["input"], '"input"': ["out"], '["out", "input"]': []}.items():
        found = verdict(ledger(f"output = {outputs}"), wrong, wrong)
        assert [problem.output for problem in found.problems] == left


def test_an_entry_as_released_still_excuses_any_value_in_any_output(ledger):
    assert not verdict(ledger(""), [9, 9, 9, 9], [9, 9, 9, 9]).problems


@pytest.mark.parametrize(
    ("effect", "when", "cause"),
    [
        ("", "{ strded = false }", "unknown feature 'strded'; did you mean 'strided'"),
        ("", "[{ rank = 1 }, { nan_in_weight = false }]", "unknown feature 'nan_in_weight'"),
        ('output = "inptu"', "{ rank = 1 }", "unknown output 'inptu'; did you mean 'input'"),
        ('gives = "much"', "{ rank = 1 }", "unknown value 'much'"),
        ("instead_of = 0", "{ rank = 1 }", "needs `gives`"),
        ("max_error = { relatve = 1 }", "{ rank = 1 }", "did you mean 'relative'"),
        ("max_error = { relative = inf }", "{ rank = 1 }", "max_error"),
        ('model = "paddle_resize"', "{ rank = 1 }", "unknown model for exp"),
    ],
)
def test_an_entry_that_names_what_does_not_exist_is_refused(ledger, effect, when, cause):
    with pytest.raises(UsageError, match=cause):
        ledger(effect, when)


def test_right_values_are_read_and_put_in_words(ledger):
    (entry,) = ledger("", right='right = { out = [1, 2.7182818], note = "That is e." }')
    assert entry.right == "out = [1, 2.718282]. That is e."
    assert ledger("", op="floor", right="right.OUT = [0, 1]") and ledger(
        "", op="frac", right="right.out = 0"
    )


@pytest.mark.parametrize(
    ("right", "cause"),
    [
        ("right.out = [1, 2.7]", r"the reference disagrees.*out\[1\] = 2.7, expected 2.718"),
        ("right.out = [1, 2, 3]", "has 3 values, and needs 2"),
        ("right.input = [1, 2]", "unknown output in `right`"),
        ('right.out = "e"', "right.out: it must be a number"),
        ("right.out = [[1], [2]]", "a flat list"),
    ],
)
def test_wrong_right_values_are_refused(ledger, right, cause):
    with pytest.raises(UsageError, match=cause):
        ledger("", right=right)


@pytest.mark.parametrize(
    ("when", "excused"),
    [
        ('"input < 1.5" = true', [0, 1]),
        ('"0 < input <= 2" = true', [1, 2]),
        ('" |INPUT|>=1 " = true', [1, 2]),
        ('"input < 0.5" = true, "input > 2" = false', [0]),
    ],
)
def test_a_numeric_condition_excuses_the_elements_in_its_range(ledger, when, excused):
    entries = ledger("gives = 9", f"{{ {when} }}")
    for at in range(3):
        out = np.where(np.arange(4) == at, 9, np.exp(X))
        assert bool(verdict(entries, out).problems) == (at not in excused)


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("inptu < 1", "did you mean 'input'"),
        ("input < -1", "it fails input < -1"),
        ("input << 1", "is no numeric condition"),
    ],
)
def test_a_numeric_condition_must_name_an_argument_and_hold_for_its_case(ledger, when, cause):
    with pytest.raises(UsageError, match=cause):
        ledger("", f'{{ "{when}" = true }}')


def test_a_feature_that_the_entrys_own_case_lacks_is_known_all_the_same(ledger):
    assert ledger("", "{ exp_underflows = false, nan_in_upstream = false, side_over_64 = false }")


def outcome_of(kernel, entries, examples):
    options = {"dtypes": ["float32"], "checks": ["forward"], "isolate": False}
    with prepared("relu", kernel, examples=examples, **options) as (domain, backend, selection):
        backend.info = BackendInfo("paddle", "3.3.1", "cpu")
        as_in_a_run = dataclasses.replace(selection, thorough=False)
        return run_generated(domain, [backend], as_in_a_run, entries, catalogue.load)


def test_where_a_defect_fills_a_cell_more_cases_are_judged_outside_it(ledger):
    def kernel(input):
        return (reference.relu(input) + (input.ndim not in (0, 2))).astype(input.dtype)

    entries = ledger('gives = "anything"', "{ rank = [1, 3, 4, 5] }", "relu")
    (cell,) = outcome_of(kernel, entries, 40).cells
    assert cell.known > 20 and cell.cases - cell.known == 20 and cell.cases == 40 + cell.extra


def test_a_second_fault_in_an_entrys_own_case_is_a_finding(ledger):
    def kernel(input):
        return np.array([7, 5], "float32") if input.tolist() == [0, 1] else np.maximum(input, 0)

    outcome = outcome_of(kernel, ledger("gives = 7", op="relu"), 2)
    assert [f.message for f in outcome.findings if not f.known] == ["out[1] = 5.0, expected 1.0"]
