import operator
from fractions import Fraction
from itertools import product

import ml_dtypes
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

NAN, INF = np.nan, np.inf
REALS = [-INF, -2.5, -0.0, 0.0, 5e-324, 1.0, np.nextafter(1, 2), INF, NAN]
WHOLE = [-(2**63), -3, -1, 0, 6, 2**53, 2**53 + 1, 2**63 - 1]
PYTHON = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "logical_and": lambda a, b: bool(a and b),
    "logical_or": lambda a, b: bool(a or b),
    "logical_xor": lambda a, b: bool(a) != bool(b),
}
BITWISE = {"bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor}


def table(name, values):
    return getattr(reference, name)(np.array(values)[:, None], np.array(values)).ravel().tolist()


@pytest.mark.parametrize("name", PYTHON | BITWISE)
def test_every_pair_agrees_with_python(name):
    for values in (WHOLE, [False, True], *[REALS] * (name in PYTHON)):
        assert table(name, values) == [
            (PYTHON | BITWISE)[name](*x) for x in product(values, values)
        ]


def test_functions_of_one_input_agree_with_python():
    assert reference.isnan(REALS).tolist() == [x != x for x in REALS]
    assert reference.isinf(REALS).tolist() == [x in (INF, -INF) for x in REALS]
    assert reference.isfinite(REALS).tolist() == [-INF < x < INF for x in REALS]
    assert reference.logical_not(REALS).tolist() == [not x for x in REALS]
    assert reference.bitwise_not(WHOLE).tolist() == [~x for x in WHOLE]
    assert reference.bitwise_not([True, False]).tolist() == [False, True]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_a_number_is_rounded_to_the_tensors_type_and_such_an_element_is_not_judged(dtype):
    x = np.array([0.1, 0.2]).astype(dtype)
    assert reference.eq(x, 0.1).tolist() == reference.isin(x, 0.1).tolist() == [True, False]
    assert expect("eq", x.dtype.name, input=x, other=0.1).error.tolist() == [INF, 0]


def test_a_fraction_beside_integers_is_not_truncated():
    expected = expect("ge", "int32", input=np.int32([1, 2]), other=1.5)
    assert allows(expected, [False, True]) and not allows(expected, [True, True])


def test_isclose_agrees_with_exact_fractions():
    values = [-3, 0, 1, 2, 2**53, 2**53 + 1, -(2**63), 2**63 - 1]
    for rtol, atol in ((0, 0), (0.5, 0), (0, 1), (0.25, 0.5)):
        right = [[abs(a - b) <= atol + Fraction(rtol) * abs(b) for b in values] for a in values]
        assert reference.isclose(np.array(values)[:, None], values, rtol, atol).tolist() == right


def test_isclose_is_judged_unless_a_rounding_decides():
    a, b = np.float32([1.09, 1.1, 1.11, INF, 1]), np.float32([1, 1, 1, INF, INF])
    expected = expect("isclose", input=a, other=b, rtol=0.1000000138)
    assert expected.error.tolist() == [0, INF, 0, 0, 0]
    assert allows(expected, [1, 1, 0, 1, 0]) and not allows(expected, [1, 1, 1, 1, 0])


def test_isin_agrees_with_loops():
    for values in (REALS, WHOLE):
        right = [any(x == test for test in values[::2]) for x in values]
        assert reference.isin(values, values[::2]).tolist() == right
        assert reference.isin(values, values[::2], invert=True).tolist() == [not x for x in right]


def test_a_broken_promise_of_uniqueness_leaves_only_the_repeats_unjudged():
    given = {"elements": np.array([1, 2, 1]), "test_elements": np.array([2])}
    assert expect("isin", "int64", **given, assume_unique=True).error.tolist() == [INF, 0, INF]
    assert not expect("isin", "int64", **given).error.any()


def test_bitwise_operators_refuse_floats():
    with pytest.raises(TypeError, match="other must hold integers or bool"):
        reference.bitwise_and([1], 1.0)
