"""The operators on a number's digits, against Python's integers, fractions and `math`."""

import math
import operator
from fractions import Fraction
from itertools import product

import ml_dtypes
import mpmath as mp
import numpy as np
import pytest
from drawing import allows, expect
from numpy.testing import assert_allclose, assert_array_equal
from precise import assert_matches, spread, verdicts

from opdiff import reference

FLOATS = [0.1, -7.5, 3.0, 1e-310, -5e-324, 1.7e308, 2.0**-1022, 1 - 2.0**-53]


def wrapped(number, dtype):
    limits = np.iinfo(dtype)
    return (number - limits.min) % 2**limits.bits + limits.min


def edges(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return [n for n in (low, low + 1, -12, -1, 0, 1, 18, high // 3, high - 1, high) if n >= low]


def columns(rows, dtype=None):
    return [np.array(column, dtype) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("dtype", ["int64", "int8", "uint8"])
@pytest.mark.parametrize("name", ["gcd", "lcm"])
def test_gcd_and_lcm_are_judged_wherever_the_result_fits(name, dtype):
    rows = list(product(edges(dtype), repeat=2))
    right, (a, b) = [getattr(math, name)(*row) for row in rows], columns(rows, dtype)
    expected = expect(name, dtype, input=a, other=b)
    assert expected.value.tolist() == [wrapped(n, dtype) for n in right]
    assert (expected.error == 0).tolist() == [n <= np.iinfo(dtype).max for n in right]


@pytest.mark.parametrize("dtype", ["int64", "int8", "uint8"])
@pytest.mark.parametrize(
    ("name", "shift"),
    [("bitwise_left_shift", operator.lshift), ("bitwise_right_shift", operator.rshift)],
)
def test_a_shift_is_pythons_without_the_high_bits(name, shift, dtype):
    width = np.iinfo(dtype).bits
    rows = list(product(edges(dtype), [0, 1, width - 1, width, width + 1, 127]))
    got = getattr(reference, name)(*columns(rows, dtype))
    assert got.tolist() == [wrapped(shift(*row), dtype) for row in rows]


def test_fmod_is_exact():
    rows = list(product(FLOATS, repeat=2))
    right = [Fraction(a) - int(Fraction(a) / Fraction(b)) * Fraction(b) for a, b in rows]
    assert reference.fmod(*columns(rows)).tolist() == right
    assert reference.fmod(np.int64([-(2**63), -7]), np.int64([-1, 2])).tolist() == [0, -1]
    assert np.signbit(reference.fmod(-4.0, 2.0))


def test_ldexp_is_finite_where_the_power_alone_is_not():
    rows = list(product(FLOATS, [0, 3, -0.5, 1030, -1100, 2000.25, 2.0**40, -(2.0**62)]))
    with mp.workdps(40):
        right = [float(x * mp.mpf(2) ** e) for x, e in rows]
    assert_allclose(reference.ldexp(*columns(rows)), right, 2.0**-51, 5e-324)
    large = expect("ldexp", input=np.float32([2**-100, 0]), other=np.int32([200, 200]))
    answers = [2.0**100, 0], [np.inf, 0], [2.0**100, np.nan], [2.0**100 + 2.0**77, 0]
    assert [allows(large, answer) for answer in answers] == [1, 0, 0, 0]


def test_frexp_is_that_of_math():
    mantissas, exponents = reference.frexp([*FLOATS, 0.0])
    assert [*zip(mantissas, exponents, strict=True)] == [math.frexp(x) for x in (*FLOATS, 0)]
    assert reference.frexp(np.float16([2**-24])) == ([0.5], [-23])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_nextafter_steps_through_every_number_of_the_type(dtype):
    with np.errstate(all="ignore"):
        every = np.arange(2**16, dtype=np.uint16).view(dtype).astype(np.float64)
    ordered = np.unique(every[~np.isnan(every)])
    x, end = ordered.astype(dtype), np.array(np.inf, dtype)
    assert_array_equal(reference.nextafter(x[:-1], end), ordered[1:])
    assert_array_equal(reference.nextafter(x[1:], -end), ordered[:-1])
    assert np.signbit(reference.nextafter(np.array(0.0, dtype), np.array(-0.0, dtype)))


def test_angles():
    assert_matches("deg2rad", mp.radians, spread())
    assert_matches("rad2deg", mp.degrees, spread())
    assert verdicts("deg2rad", 3e38, [3e38 / 180 * math.pi, np.inf]) == [1, 0]


def test_signbit_is_the_sign_that_copysign_takes():
    x = [*FLOATS, 0.0, -0.0, np.inf, -np.inf]
    assert reference.signbit(x).tolist() == [math.copysign(1, each) < 0 for each in x]


def test_threshold_takes_a_side_only_where_rounding_cannot():
    assert verdicts("threshold", 2, [7, 2], threshold=2, value=7) == [1, 0]
    assert verdicts("threshold", 0.1, [7, np.float32(0.1)], threshold=0.1, value=7) == [1, 1]
    assert verdicts("threshold", np.nan, [7, np.nan, 0], threshold=2, value=7) == [1, 1, 0]
    assert reference.threshold([-2, -1], -1.5, 7).tolist() == [7, -1]


def test_complex_powers_of_two():
    z, e = np.array([3 - 4j, 1e-300j, -2.5]), np.array([0.5 + 2j, 1500 - 0.25j, -7j])
    with mp.workdps(40):
        powers = [mp.mpf(2) ** mp.mpc(each) for each in e]
        right = [complex(x * power) for x, power in zip(z, powers, strict=True)]
    assert_allclose(reference.exp2(e[::2]), [*map(complex, powers[::2])], 1e-15)
    assert_allclose(reference.ldexp(z, e), right, 1e-12)
    expected = expect("ldexp", "complex128", input=z, other=e)
    assert allows(expected, right)
    assert not allows(expected, [right[0], np.inf, right[2]])
