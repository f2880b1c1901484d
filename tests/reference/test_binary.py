"""The elementwise operators of several operands, against mpmath and exact fractions."""

import math
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest
from drawing import allows, expect
from ml_dtypes import bfloat16

from opdiff import reference
from opdiff.engine.case import numpy_dtype
from opdiff.engine.judge import judge_total

NAN, INF = np.nan, np.inf

SMOOTH = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pow": mpmath.power,
    "atan2": mpmath.atan2,
    "hypot": lambda a, b: mpmath.sqrt(a * a + b * b),
    "logaddexp": lambda a, b: mpmath.log(mpmath.exp(a) + mpmath.exp(b)),
}


def f32(*values):
    return np.array(values, np.float32)


def operands(name, a, b):
    return {"input": a, "exponent" if name == "pow" else "other": b}


@pytest.mark.parametrize("name", SMOOTH)
def test_value_and_gradients_lie_within_their_own_tight_bounds_of_mpmath(name):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 12)) * 3
    a, up = abs(a) if name == "pow" else a, rng.standard_normal(12)
    args = operands(name, a, b)
    expected = [
        expect(name, "float64", **args),
        *expect(name, "float64", None, up, **args).values(),
    ]
    with mpmath.workdps(40):
        for each, order, factor in zip(
            expected, [(0, 0), (1, 0), (0, 1)], [1, up, up], strict=True
        ):
            points = (map(mpmath.mpf, point) for point in zip(a, b, strict=True))
            right = factor * np.array(
                [float(mpmath.diff(SMOOTH[name], [*x], order)) for x in points]
            )
            assert allows(each, right)
            assert not allows(each, right.astype(np.float32))
            assert (each.error < 1e-12 * abs(right)).all()
    assert allows(expected[0], getattr(reference, name)(a, b))


@pytest.mark.parametrize(
    "values", [[1.0, -0.1, 0.3, 7.5, -1e15], [2**60 + 3, -(2**53) - 1, 7, -2, 1]], ids=str
)
def test_whole_quotients_and_remainders_are_those_of_exact_fractions(values):
    for a, b in product(values, repeat=2):
        q = Fraction(a) / Fraction(b)
        if isinstance(a, int) or abs(q) < 2**50:
            assert reference.floor_divide([a], [b]).item() == math.floor(q)
            assert reference.div([a], b, rounding_mode="floor").item() == math.floor(q)
            assert reference.div([a], b, rounding_mode="trunc").item() == math.trunc(q)
        assert reference.remainder(a, [b]).item() == type(a)(
            Fraction(a) - math.floor(q) * Fraction(b)
        )


def test_integers_keep_their_type_and_wrap():
    x = np.int8([100, -128])
    np.testing.assert_array_equal(reference.add(x, x, alpha=2), np.int8([44, -128]), strict=True)
    np.testing.assert_array_equal(reference.pow(x, 2), np.int8([16, 0]), strict=True)
    assert reference.sub(np.uint8([1]), 2).tolist() == [255]
    assert reference.add([True, False], [True, False]).tolist() == [True, False]
    assert reference.fmax([2**53 + 1], [2**53]).tolist() == [2**53 + 1]
    assert reference.div(x, 8).tolist() == reference.mul(x, 0.125).tolist() == [12.5, -16]


def test_a_scalar_exponent_has_the_special_cases_of_a_tensor():
    assert reference.pow([-INF, -0.0], 0.5).tolist() == [INF, 0]
    assert reference.pow([-0.0, NAN], -0.5)[0] == INF
    assert reference.pow([NAN, 0], 0).tolist() == reference.pow(1, [NAN, INF]).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: reference.mul(np.ones((2, 3)), np.ones(2)), "other"),
        (lambda: reference.lerp([1.0, 2], 0, [1, 2, 3]), "weight"),
        (lambda: reference.add([1], [1], alpha=0.5), "alpha"),
        (lambda: reference.add(np.int8([1]), 300), "other"),
        (lambda: reference.sub([True], [True]), "input"),
        (lambda: reference.div([1.0], 2, rounding_mode="round"), "rounding_mode"),
        (lambda: reference.remainder([1], [0]), "other"),
        (lambda: reference.pow([2], -1), "exponent"),
        (lambda: reference.clamp([1.0]), "min"),
    ],
)
def test_a_refusal_names_the_argument(call, name):
    with pytest.raises((ValueError, TypeError), match=name):
        call()


def test_a_quotient_that_rounds_to_an_integer_has_two_floors_and_an_exact_one_has_one():
    close, exact = (
        expect("floor_divide", input=f32(a), other=f32(b)) for a, b in [(1, 0.1), (49, 49)]
    )
    assert [allows(close, x) for x in (8, 9, 9.5, 10)] == [0, 1, 0, 1]
    assert [allows(exact, x) for x in (0, 1)] == [0, 1]


@pytest.mark.parametrize("accumulate", [None, "float32"])
@pytest.mark.parametrize(
    ("name", "a", "b", "right"),
    [
        ("floor_divide", 262, 3, 87),
        ("floor_divide", 600, 3, 200),
        ("remainder", -55, 255, 200),
        ("add", 120, 130, 250),
        ("sub", 255, 1, 254),
        ("mul", 15, 15, 225),
        ("pow", 3, 5, 243),
    ],
)
def test_a_whole_result_has_no_neighbour(name, a, b, right, accumulate):
    args = operands(name, np.array([a], bfloat16), np.array([b], bfloat16))
    expected = expect(name, "bfloat16", accumulate, **args)
    assert [allows(expected, right + step) for step in (-1, 0, 1)] == [0, 1, 0]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_both_sound_floor_divisions_pass_on_quotients_of_every_length(dtype):
    rng, kind = np.random.default_rng(0), numpy_dtype(dtype)
    a = rng.choice([-1, 1], 4000) * 2 ** rng.uniform(0, 15 if dtype == "float16" else 30, 4000)
    a, b = a.astype(kind), rng.uniform(1, 8, 4000).astype(kind)
    expected = expect("floor_divide", dtype, input=a, other=b)
    assert allows(expected, np.floor(a / b))
    assert allows(expected, (a.astype(np.float32) // b.astype(np.float32)).astype(kind))


@pytest.mark.parametrize(("name", "right"), [("div", -512), ("atan2", -256)])
def test_a_gradient_stays_finite_where_the_reciprocal_of_a_square_does_not(name, right):
    x = np.float16([2**-9])
    gradient = expect(name, "float16", upstream=[1], input=x, other=x)["other"]
    assert [allows(gradient, answer) for answer in (right, -INF, NAN)] == [1, 0, 0]


def test_a_python_number_may_be_rounded_to_the_type_but_no_further():
    expected = expect("remainder", input=f32(1), other=0.1)
    assert [allows(expected, x) for x in (1 % 0.1, f32(1) % f32(0.1), 0, 0.0999)] == [1, 1, 0, 0]
    assert not allows(expect("mul", "float64", input=np.ones(1), other=0.1), f32(0.1))


def test_a_negative_zero_is_kept_unless_a_positive_one_ties_with_it():
    for name, other in (("mul", 2), ("add", -0.0), ("copysign", -1), ("maximum", -1), ("atan2", 1)):
        expected = expect(name, input=f32(-0.0), other=f32(other))
        assert [allows(expected, x) for x in (-0.0, 0.0)] == [1, 0]
    tie = expect("minimum", input=f32(-0.0), other=f32(0))
    assert allows(tie, -0.0) and allows(tie, 0.0)


def test_formulas_that_leave_the_range_or_cancel_are_refused():
    assert not allows(expect("hypot", input=f32(3e20), other=f32(4e20)), INF)
    assert not allows(expect("hypot", input=f32(3e-30), other=f32(4e-30)), 0)
    assert not allows(expect("logaddexp", input=f32(100), other=f32(100)), INF)
    assert not allows(expect("logaddexp", input=f32(0), other=f32(-30)), 0)
    assert not allows(expect("div", upstream=[1], input=f32(1e20), other=f32(1e20))["other"], 0)


def test_a_tie_shares_exactly_one_gradient():
    gradients = expect("maximum", upstream=[4], input=f32(1), other=f32(1))

    def passes(*shares):
        got = dict(zip(gradients, map(f32, shares), strict=True))
        each = all(allows(gradients[name], x) for name, x in got.items())
        return each and judge_total(got, gradients["input"].total) is None

    splits = [(4, 0), (2, 2), (0, 4), (4, 4), (0, 0), (5, -1)]
    assert [passes(*split) for split in splits] == [1, 1, 1, 0, 0, 0]


def test_clamp_has_a_kink_at_a_limit_as_the_type_holds_it():
    gradient = expect("clamp", upstream=[1, 1, 1], input=f32(0.09, 0.1, 0.11), min=0.1)["input"]
    answers = [0, 0, 1], [0, 1, 1], [1, 1, 1], [0, 0, 0]
    assert [allows(gradient, x) for x in answers] == [1, 1, 0, 0]


def test_a_constant_power_has_a_gradient_of_zero_and_not_nan():
    gradients = expect("pow", upstream=[1, 1], input=f32(0, 0), exponent=f32(0, 2))
    assert [allows(gradients["input"], x) for x in ([0, 0], [NAN, 0])] == [1, 0]
    assert [allows(gradients["exponent"], x) for x in ([0, 0], [0, NAN])] == [1, 0]


def test_addcmul_and_addcdiv_agree_with_their_parts():
    x, a, b = np.random.default_rng(0).standard_normal((3, 2, 5))
    for name, term in (("addcmul", reference.mul), ("addcdiv", reference.div)):
        got = getattr(reference, name)(x[0], a, b[:, :1], value=-0.3)
        np.testing.assert_allclose(got, reference.add(x[0], term(a, b[:, :1]), alpha=-0.3))
