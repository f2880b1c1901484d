"""The shared rules on balls: what a sound kernel does is allowed, and little else."""

from itertools import permutations

import ml_dtypes
import numpy as np
import pytest
from drawing import allows, expect

from opdiff.reference.bounds.ball_rules import (
    either,
    matmul,
    power,
    product,
    stored,
    unknown,
    widened,
)
from opdiff.reference.bounds.balls import ULPS, Ball
from opdiff.reference.bounds.precision import Precision

NAN, INF = np.nan, np.inf
HALF, SINGLE, DOUBLE = (Precision.of(dtype) for dtype in ("float16", "float32", "float64"))


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def ball(*values, p=SINGLE):
    return Ball.of(np.array(values, np.float64), p)


def truncated(x):
    """Convert to bfloat16 by dropping the low bits of a float32."""
    return (np.asarray(x, np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)


def test_widening_never_lets_a_number_pass_for_an_infinity():
    x = ball(INF, 1)
    expected = widened(x, 1e-3 * abs(x.value)).rounded()
    assert allows(expected, [INF, 1.0005])
    assert not allows(expected, [7, 1])
    assert allows(widened(ball(1), NAN).rounded(), [7])


def test_an_unknown_element_keeps_its_value_and_may_spread_nan():
    x = unknown(ball(2, 3), np.array([True, False]))
    assert x.value.tolist() == [2, 3] and x.may_be_nonfinite.tolist() == [True, False]
    assert allows(x.rounded(), [NAN, 3]) and not allows(x.rounded(), [2, 4])


def test_a_backward_pass_may_read_the_truncated_output_that_passed_forward():
    x, up = np.random.default_rng(0).normal(size=(2, 5000, 8)).astype(ml_dtypes.bfloat16)
    up = up.astype(np.float64)
    forward = expect("softmax", "bfloat16", "float32", input=x, dim=1)
    y = truncated(forward.value)
    assert allows(forward, y)
    backward = expect("softmax", "bfloat16", "float32", up, input=x, dim=1)["input"]
    gradient = y * (up - (up * y).sum(1, keepdims=True))
    assert allows(backward, truncated(gradient))
    assert not allows(backward, 1.1 * gradient)


def test_storing_keeps_a_zero_and_may_overflow_a_type_with_more_digits():
    x = stored(ball(0, 1e5, p=Precision.of("float16", "float32")))
    assert x.radius[0] == 0 and x.may_overflow.tolist() == [False, True]
    assert stored(ball(1e5, p=Precision.of("float16", "bfloat16"))).may_overflow.all()


def test_a_second_algorithm_allows_nan_only_where_it_gives_nan():
    a, b, c = ball(2, 2), ball(INF, INF), ball(1, -1)
    expected = either(b * (a + c), b * a + b * c).rounded()
    assert allows(expected, [INF, NAN])
    assert not allows(expected, [NAN, INF])


def test_two_algorithms_need_no_more_than_the_larger_radius():
    a, b, c = (ball(x, p=DOUBLE) for x in (0.1, 0.2, 0.3))
    first, second = (a + b) + c, a + (b + c)
    assert first.value != second.value
    assert either(first, second).radius == np.maximum(first.radius, second.radius)


def test_every_order_of_a_product_is_allowed():
    rng = np.random.default_rng(0)
    factors = (2 ** rng.uniform(-24, 15.9, (3, 20000))).astype(np.float16)
    expected = product(*(Ball.of(x, HALF) for x in factors)).rounded()
    for a, b, c in permutations(factors):
        assert allows(expected, a * b * c)


@pytest.mark.parametrize("factors", [(200, 250, 0.5), (0.5, 65504, 1)])
def test_a_product_whose_parts_all_fit_must_be_finite(factors):
    assert not allows(product(*(ball(x, p=HALF) for x in factors)).rounded(), [INF])


def test_a_product_that_cannot_underflow_has_only_its_roundings():
    a, b, c = (ball(x, p=HALF) for x in (1000, 2**-6, 2**-6))
    assert product(a, b, c).radius == (a * b * c).radius


def test_only_a_rounded_exponent_costs_more_than_the_librarys_error():
    exact = power(ball(1e30), 0.75)
    assert exact.radius / exact.value == pytest.approx(2 * ULPS * SINGLE.unit)
    # The exponent is rounded as p and as 1/p.
    for p in np.linspace(1.01, 2, 100):
        got = 1e30 ** float(1 / np.float32(p))
        assert allows(power(ball(1e30), float(1 / p)).rounded(), [got])
    assert allows(power(ball(1e300, p=DOUBLE), 1 / 3).rounded(), [1e100])


def test_a_negative_power_of_an_overflow_may_be_zero_but_not_anything():
    base = ball(300, p=HALF) * 300
    expected = power(base, -0.5).rounded()
    assert allows(expected, [0]) and allows(expected, [1 / 300])
    assert not allows(expected, [1])


def test_a_power_of_zero_is_exact_and_keeps_an_earlier_nan():
    assert not allows(power(ball(0), -0.5).rounded(), [1e30])
    assert allows(power(widened(ball(0), may_be_nonfinite=True), 1.5).rounded(), [NAN])


def test_a_matrix_product_passes_on_the_errors_of_its_operands():
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 16, 16)).astype(np.float32)
    expected = matmul(widened(Ball.of(a, SINGLE), 1e-3), Ball.of(b, SINGLE)).rounded()
    assert allows(expected, (a + np.float32(0.999e-3)) @ b)
    assert not allows(expected, (a + np.float32(1.1e-3)) @ b)


def test_scatter_and_masked_fill_allow_the_same_for_a_scalar():
    x, value = np.zeros(1, np.float16), 1 + 2**-11 + 2**-30
    filled = expect("masked_fill", "float16", input=x, mask=np.ones(1, bool), value=value)
    scattered = expect("scatter", "float16", input=x, dim=0, index=np.zeros(1, int), src=value)
    for expected in (filled, scattered):
        assert allows(expected, [1]) and allows(expected, [1 + 2**-10])
        assert not allows(expected, [1 + 2**-9])
