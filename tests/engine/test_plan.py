"""Where a hunt spends its time."""

from collections import Counter

from opdiff._job import make_job
from opdiff.engine.hunt.plan import Plan, spots_of


def visits(plan, count, judged=lambda visit: visit.count):
    for _ in range(count):
        ground, visit = plan.next()
        plan.note(ground, visit, judged(visit), Counter())
        yield visit


def test_everything_is_visited_before_anything_is_visited_again():
    plan = Plan(make_job(["conv"], ["torch"], no_known=True))
    seen = {(v.op, v.check, v.dtype) for v in visits(plan, len(plan.grounds))}
    assert len(seen) == 3 * 5 * 4


def test_little_time_goes_on_what_the_backends_decline():
    plan = Plan(make_job(["fold"], ["torch"], ["float32", "float16"], ["forward"], no_known=True))
    made = visits(plan, 200, lambda visit: visit.count * (visit.dtype == "float32"))
    dtypes = Counter(visit.dtype for visit in made)
    assert 1 < dtypes["float16"] < dtypes["float32"] / 10


def test_no_two_visits_have_the_same_cases_and_the_least_trodden_come_first():
    job = make_job(["grid_sample"], ["torch"], ["float32"], ["forward"], no_known=True)
    op, (first, second) = job.load("grid_sample"), visits(Plan(job), 2)
    assert not {r.seed for r in first.recipes(op)} & {r.seed for r in second.recipes(op)}

    def nearest(visit):
        return [recipe for recipe in visit.recipes(op) if recipe.row["mode"] == "nearest"]

    before = nearest(second)
    for recipe in before:
        second.spots.update({spot: 100 for spot in spots_of(op, recipe) if spot[3] == "nearest"})
    assert len(nearest(second)) < 0.7 * len(before)
