"""Where a hunt spends its time."""

from collections import Counter

from drawing import drawn

from opdiff._job import make_job
from opdiff.engine.causes.groups import Cause, FailureSignature
from opdiff.engine.causes.symptoms import symptom
from opdiff.engine.features import features, satisfies
from opdiff.engine.hunt.plan import Plan, option_pairs
from opdiff.engine.hunt.state import HuntState
from opdiff.engine.problems import Problem
from opdiff.engine.results import BackendInfo


def batches(plan, count, judged=lambda batch: batch.count):
    for _ in range(count):
        cell, batch = plan.next()
        plan.note(cell, batch, judged(batch), Counter())
        yield batch


def test_everything_is_visited_before_anything_is_visited_again():
    plan = Plan(make_job(["conv2d", "unfold", "fold"], ["torch"], no_known=True))
    seen = {(v.op, v.check, v.dtype) for v in batches(plan, len(plan.cells))}
    assert len(seen) == len(plan.cells) > 3 * 5 * 4


def test_little_time_goes_on_what_the_backends_decline():
    plan = Plan(make_job(["fold"], ["torch"], ["float32", "float16"], ["forward"], no_known=True))
    made = batches(plan, 200, lambda batch: batch.count * (batch.dtype == "float32"))
    dtypes = Counter(batch.dtype for batch in made)
    assert 1 < dtypes["float16"] < dtypes["float32"] / 10


def test_no_two_visits_have_the_same_cases_and_the_least_trodden_come_first():
    job = make_job(["grid_sample"], ["torch"], ["float32"], ["forward"], no_known=True)
    op, (first, second) = job.load("grid_sample"), batches(Plan(job), 2)
    assert not {r.seed for r in first.recipes(op)} & {r.seed for r in second.recipes(op)}

    def nearest(batch):
        return [recipe for recipe in batch.recipes(op) if recipe.row["mode"] == "nearest"]

    before = nearest(second)
    for recipe in before:
        second.pairs.update(
            {pair: 100 for pair in option_pairs(op, recipe) if pair[3] == "nearest"}
        )
    assert len(nearest(second)) < 0.7 * len(before)


def test_a_crash_in_the_backward_pass_sets_no_forward_case_aside():
    job = make_job(["grid_sample"], ["torch"], no_known=True)
    op, state = (
        job.load("grid_sample"),
        HuntState(job, {job.specs[0]: BackendInfo("torch", "2", "cpu")}),
    )
    case = next(c for c in drawn(op.name, "gradient", "float32", 30) if c.wrt == ("grid",))
    problem, own = Problem("crash", "backward", ""), features(op, case)
    signature = FailureSignature(symptom(problem, own), {"gradient_of_input": ("false",)})
    state.groups[op.name, "torch"].enter(Cause(case, problem, own, signature))
    (spared,) = state.crash_conditions(op.name)["torch"]
    assert satisfies(own, spared)
    assert not satisfies(features(op, case.forward_only()), spared)
