"""Which backends, cases and outputs a ledger entry applies to."""

from dataclasses import replace

import pytest
from packaging.specifiers import SpecifierSet

from opdiff.engine.case import Case
from opdiff.engine.ledger import Entry, in_order
from opdiff.engine.problems import Problem
from opdiff.engine.results import BackendInfo

CASE = Case("cat", "float32", "forward", {})
WHEN = ({"mode": ("a",), "nan": ("false",)}, {"mode": ("b",)})
ENTRY = Entry(
    *("id", ("cat",), "torch", SpecifierSet(">=2"), ("cpu",), "forward", ("value",), "bug"),
    *(WHEN, None, "", "", None, CASE),
)


@pytest.mark.parametrize(
    ("op", "backend", "concerns", "lends"),
    [
        ("cat", BackendInfo("torch", "2.1+cpu", "cpu"), True, False),
        ("stack", BackendInfo("torch", "2.1", "cpu"), False, False),
        ("cat", BackendInfo("torch", "1.9", "cpu"), False, False),
        ("cat", BackendInfo("paddle", "2.1", "cpu"), False, False),
        ("cat", BackendInfo("torch:cuda:1", "2.1", "cuda:1"), False, True),
        ("cat", BackendInfo("torch+compile", "2.1", "cpu"), False, True),
        ("cat", BackendInfo("paddle+jit", "2.1", "cpu"), False, False),
    ],
)
def test_an_entry_is_for_one_backend_and_lends_to_its_other_modes(op, backend, concerns, lends):
    assert (ENTRY.concerns(op, backend), ENTRY.lends_to(op, backend)) == (concerns, lends)


@pytest.mark.parametrize(
    ("form", "matches"),
    [
        ("tangent", True),
        ("forward_twice", True),
        ("backward_over_forward", True),
        ("backward_twice", False),
        ("forward_over_backward", False),
    ],
)
def test_an_entry_about_a_tangent_covers_the_derivatives_of_that_tangent(form, matches):
    entry, problem = replace(ENTRY, check="tangent"), Problem("value", "out", "wrong", form=form)
    assert entry.matches(problem, {"mode": "a"}, replace(CASE, form=form)) == matches


def test_eager_mode_on_the_cpu_never_borrows():
    assert not replace(ENTRY, devices=("cuda",)).lends_to("cat", BackendInfo("torch", "2", "cpu"))


@pytest.mark.parametrize(
    ("changes", "output", "features", "matches"),
    [
        ({}, "out", {"mode": "a"}, True),
        ({}, "out", {"mode": "b", "nan": "true"}, True),
        ({}, "out", {"mode": "a", "nan": "true"}, False),
        ({}, "out", {"mode": "a", "broken": "dim"}, False),
        ({"kinds": ("crash",)}, "out", {"mode": "a"}, False),
        ({"check": "gradient"}, "out", {"mode": "a"}, False),
        ({"check": "gradient"}, "input", {"mode": "a"}, True),
        ({"check": "layout"}, "out", {"mode": "a", "strided": "false"}, False),
        ({"check": "special"}, "out", {"mode": "a"}, False),
        ({"check": "invalid"}, "out", {"mode": "a"}, False),
        ({"outputs": ("out",)}, "out_1", {"mode": "a"}, False),
        ({"outputs": ("tensors",)}, "tensors_1", {"mode": "a"}, True),
        ({"outputs": ("tensors_1",)}, "tensors_1", {"mode": "a"}, True),
        ({"outputs": ("tensors_1",)}, "tensors_0", {"mode": "a"}, False),
    ],
)
def test_an_entry_matches_only_what_it_names(changes, output, features, matches):
    assert (
        replace(ENTRY, **changes).matches(Problem("value", output, ""), features, CASE) == matches
    )


def test_only_a_sure_hang_is_skipped():
    hangs = [
        replace(ENTRY, kinds=kinds).hangs_on({"mode": mode}, CASE)
        for kinds, mode in [(("hang",), "a"), (("hang",), "c"), (("hang", "crash"), "a"), ((), "a")]
    ]
    assert hangs == [True, False, False, False]


def test_lost_precision_is_tried_first_and_then_the_users_own_entries():
    own, precision = replace(ENTRY, own=True), replace(ENTRY, category="precision")
    assert in_order([ENTRY, own, precision]) == [precision, own, ENTRY]
