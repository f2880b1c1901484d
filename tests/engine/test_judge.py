"""The comparison of one output with its allowed answers, on expectations that are written out."""

from dataclasses import replace

import numpy as np
import pytest

from opdiff.engine.case import numpy_dtype
from opdiff.engine.judge import judge_output, judge_residual, judge_total, right_elements
from opdiff.engine.problems import Deviation
from opdiff.reference.bounds.expected import (
    MINUS_INFINITY,
    NAN,
    PLUS_INFINITY,
    Alternatives,
    Expected,
    Residual,
    Total,
)

INF, BIG = np.inf, 2**53
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def expected(value, error=0.0, special=0, scale=1.0, **more):
    value = np.array(value)
    error, special = np.full(value.shape, error, float), np.full(value.shape, special, np.uint8)
    return Expected(value, error, special, scale, **more)


def judged(got, right, dtype=None):
    got = np.array(got, numpy_dtype(dtype) if dtype else right.value.dtype)
    return judge_output("out", got, got.dtype.name, right)


OR_5 = (Alternatives(np.array([0]), np.array([5.0]), np.array([0.5])),)


@pytest.mark.parametrize(
    ("right", "passing", "failing"),
    [
        (expected([1.0], 0.25), [0.75, 1.25], [0.7, 1.3, np.nan, INF]),
        (expected([1.0], INF), [9, np.nan, -INF], []),
        (expected([np.nan]), [np.nan], [0, INF]),
        (expected([INF], 1), [INF], [-INF, np.nan, 1e308]),
        (expected([1.0], special=NAN), [1, np.nan], [INF, -INF, 2]),
        (expected([1.0], special=PLUS_INFINITY), [INF], [-INF, np.nan, 2]),
        (expected([1.0], special=MINUS_INFINITY), [-INF], [INF, np.nan, 2]),
        (expected([1.0], others=OR_5), [1, 5.5], [3, 6]),
        (expected([-0.0]), [0.0, -0.0], [1e-300]),
        (expected([-0.0], keeps_sign=True), [-0.0], [0.0]),
        (expected([0.0], keeps_sign=True), [0.0, -0.0], [1]),
        (expected([-0.0], 0.1, keeps_sign=True), [0.0], [1]),
        (expected([BIG + 1]), [BIG + 1], [BIG, BIG + 2]),
        (expected([3], INF), [7], []),
        (expected([True]), [True], [False]),
        (expected([1 + 1j], 0.5), [1.3 + 1.3j], [1.4 + 1.4j, 1 - 1j, 1, complex(1, np.nan)]),
        (expected([1j], special=PLUS_INFINITY), [complex(0, INF), INF], [complex(0, -INF)]),
        (expected([0j], keeps_sign=True), [0], [1j]),
    ],
)
def test_an_element_passes_only_with_an_allowed_answer(right, passing, failing):
    for got in (*passing, *failing):
        passes = any(got is each for each in passing)
        assert [p.kind for p in judged([got], right)[0]] == ([] if passes else ["value"])
        assert right_elements(np.array([got], right.value.dtype), right).tolist() == [passes]


def test_right_elements_do_not_hide_a_wrong_one():
    right = expected([1.0, np.nan, 3, 4], 0.1, special=[0, 0, NAN, 0])
    assert judged([1, np.nan, np.nan, 4], right)[0] == []
    ((problem,), _) = judged([1, np.nan, np.nan, 5], right)
    assert problem.message == "out[3] = 5.0, expected 4 ± 0.1"


def test_the_worst_element_is_named_with_its_answers():
    right = expected([1.0, 2, 3], 0.1, special=[NAN, 0, 0], others=OR_5)
    ((problem,), accuracy) = judged([2.1, 2.5, 3], right, "float32")
    assert (
        problem.message
        == "out[0] = 2.1, expected 1 ± 0.1 or 5 ± 0.5 or nan (2 of 3 elements are wrong)"
    )
    assert problem.finite and accuracy.worst.share == pytest.approx(11)
    assert judged([1, 2, 9], right)[0][0].message == "out[2] = 9.0, expected 3 ± 0.1"


def test_a_long_list_of_answers_is_cut():
    others = (Alternatives(np.zeros(4, int), np.arange(2.0, 6), np.zeros(4)),)
    assert judged([9], expected([1.0], others=others))[0][0].message.endswith("4.0 or …")


def test_the_share_of_the_bound_is_that_of_judged_elements_near_their_value():
    right = expected([1.0, 1, 1, 1], [0.5, 0, 100, 0.1], special=[0, 0, 0, NAN])
    assert judged([1.1, 1, 90, np.nan], right)[1].worst.share == pytest.approx(0.2)
    assert judged([np.nan], expected([1.0], special=NAN))[1].worst is None
    assert judged([1], expected([1.0]))[1].worst.share == 0
    assert judged([0.0], expected([-0.0], keeps_sign=True))[1].worst.share is None
    assert judged([BIG], expected([BIG + 1], 2))[1].worst.share is None


def test_a_problem_says_how_its_elements_deviate():
    right = expected([2.0, 4, 4, 4, 1])
    assert judged([3, 0, INF, 4, 1], right)[0][0].deviation == Deviation(("0", "inf"), 1, 0.5)
    assert judged([complex(1, -INF)], expected([1j]))[0][0].deviation.gives == ("-inf",)


def test_shape_and_type_come_before_values():
    right = expected([1.0, 2])
    assert [p.kind for p in judged([1], right)[0]] == ["shape"]
    assert [p.kind for p in judge_output("out", np.float32([1, 2]), "float64", right)[0]] == [
        "dtype"
    ]
    found = judge_output("out", np.int64([1, 3]), "float64", right)[0]
    assert [p.kind for p in found] == ["dtype", "value"]
    assert judged([1.5], expected([1]), "float64")[0]


@pytest.mark.parametrize(
    ("got", "right"),
    [(np.array([1 + 0j]), [1.0]), (np.ones(1), [1 + 0j]), (np.array(["1"]), [1.0])],
)
def test_a_result_that_cannot_be_compared_is_never_a_pass(got, right):
    problems, accuracy = judge_output("out", got, got.dtype.name, expected(right))
    assert [p.kind for p in problems] == ["dtype"] and not accuracy.judged


def test_a_right_value_that_is_no_number_is_an_error():
    with pytest.raises(TypeError, match="cannot be judged"):
        judge_output("out", np.ones(1), "float64", expected(["1"]))


@pytest.mark.parametrize(
    ("right", "dtype", "count"),
    [
        (expected([1.0, 2], 0.5), None, 2),
        (expected([1.0, 2], 3), None, 0),
        (expected([4.0, 0, 0], [0.1, 0.9, 1.1]), None, 2),
        (expected([4.0, 1.5], [2, 2]), None, 1),
        (expected([4.0, np.nan, np.nan], [0.1, 5, INF]), None, 2),
        (expected([INF, 0], [0, 0.2]), None, 2),
        (expected([1.0, 0, np.nan], [3, 0.1, 0]), None, 1),
        (expected([0.0, 0], [0.2, 0.3]), None, 1),
        (expected([0.0], 7, scale=0), None, 1),
        (expected([1e-39], 1.1e-38, scale=1e-39), "bfloat16", 1),
        (expected([1e-39], 1.1e-38, scale=1e-39), "float32", 0),
        (expected([0, 1], [0, INF]), None, 1),
    ],
)
def test_an_element_counts_as_judged_only_if_its_bound_can_show_a_fault(right, dtype, count):
    accuracy = judged(right.value, right, dtype)[1]
    assert (accuracy.judged, accuracy.not_judged) == (count, right.value.size - count)


def test_elements_that_belong_together_must_add_up():
    total = Total({"a": np.array([0, -1]), "b": np.array([0])}, np.array([6.0, 1]), np.full(2, 0.1))

    def problem(a, b):
        return judge_total({"a": np.array(a), "b": np.array(b)}, total)

    assert problem([2.0, 9], [4.0]) is None
    assert problem([6.0, 0], [6.0]).message == "grad_a[0] + grad_b[0] = 12.0, expected 6 ± 0.1"
    assert problem([6.0, 0], [6.0, 1]) is None
    assert judge_total({"a": np.zeros(2)}, total) is None
    many = replace(total, groups={"a": np.zeros(5, int)})
    assert "grad_a[3] + … = 0.0" in judge_total({"a": np.zeros(5)}, many).message


def square_less_input(out, input):
    return out * out - input


def test_a_residual_takes_any_answer_that_satisfies_it():
    residual = Residual("out² − input", square_less_input, np.array(0.01), 4.0)

    def verdict(out):
        return judge_residual("out", residual, {"out": np.float32(out), "input": np.full(2, 4.0)})

    assert verdict([2, -2])[0] is None and verdict([2, -2])[1].judged == 2
    vague = replace(residual, error=np.array([0.01, 3]))
    accuracy = judge_residual("out", vague, {"out": np.full(2, 2.0), "input": np.full(2, 4.0)})[1]
    assert (accuracy.judged, accuracy.not_judged) == (1, 1)
    assert verdict([2, np.nan])[0] is not None
    problem = verdict([2, 3])[0]
    assert problem.message == "(out² − input)[1] = 5.0, expected 0 ± 0.01"
    assert problem.residual.source.startswith("def square_less_input(out, input):")
