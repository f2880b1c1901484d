"""The functions of one input: against mpmath, at their special points, and what is allowed."""

import mpmath as mp
import numpy as np
import pytest
from drawing import allows, expect
from precise import assert_matches, spread, verdicts

from opdiff import reference
from opdiff.cases.catalogue import FAMILIES, load

NAN, INF = np.nan, np.inf
ANYWHERE, POSITIVE, UNIT = spread(), spread(0), spread(-1, 1)
NEAR_POLES = spread(more=[-1 + 2**-20, -3 - 2**-18, -1000.5, 1.4616, 1 + 2**-20])
DEFINITIONS = {
    "abs": (abs, ANYWHERE),
    "neg": (lambda x: -x, ANYWHERE),
    "sign": (mp.sign, ANYWHERE),
    "floor": (mp.floor, ANYWHERE),
    "ceil": (mp.ceil, ANYWHERE),
    "round": (mp.nint, ANYWHERE),
    "trunc": (lambda x: mp.mpf(int(x)), ANYWHERE),
    "frac": (lambda x: x - int(x), ANYWHERE),
    "nan_to_num": (lambda x: x, ANYWHERE),
    "reciprocal": (lambda x: 1 / x, ANYWHERE),
    "square": (lambda x: x**2, ANYWHERE),
    "rsqrt": (lambda x: x**-0.5, POSITIVE),
    "log2": (lambda x: mp.log(x, 2), POSITIVE),
    "log1p": (mp.log1p, spread(-1)),
    "acosh": (mp.acosh, spread(1, more=[1.001, 1e30])),
    "lgamma": (lambda x: mp.log(abs(mp.gamma(x))), NEAR_POLES[NEAR_POLES != 1 + 2**-20]),
    "digamma": (mp.digamma, NEAR_POLES),
    "logit": (lambda x: mp.log(x / (1 - x)), spread(0, 1)),
    "sinc": (mp.sincpi, spread(more=[0.249, 0.251, 1e5 + 0.5])),
    "i0": (lambda x: mp.besseli(0, x), spread(more=[7.99, 8.01])),
    **{name: (getattr(mp, name), POSITIVE) for name in ("sqrt", "log", "log10")},
    **{name: (getattr(mp, name), UNIT) for name in ("asin", "acos", "atanh", "erfinv")},
    **{name: (getattr(mp, name), spread(more=[1e22])) for name in ("atan", "asinh")},
    **{name: (getattr(mp, name), spread(more=[1e9])) for name in ("sin", "cos", "tan")},
    **{name: (getattr(mp, name), ANYWHERE) for name in ("exp", "expm1", "sinh", "cosh", "tanh")},
    "erf": (mp.erf, spread(-7, 7)),
}


@pytest.mark.parametrize("name", FAMILIES["unary"])
def test_value_and_slope_against_mpmath(name):
    assert_matches(name, *DEFINITIONS[name])


@pytest.mark.parametrize("name", FAMILIES["unary"])
def test_a_result_is_a_new_float64_array_of_the_same_shape(name):
    for x in (np.full((2, 0, 3), 0.5), np.array(0.5), np.full(2, 0.5, np.float16)):
        out = getattr(reference, name)(x)
        assert (type(out), out.dtype, out.shape) == (np.ndarray, np.float64, x.shape)
        assert not np.shares_memory(out, x)


@pytest.mark.parametrize(
    ("name", "x", "right"),
    [
        ("lgamma", [0, -3, -INF, 5e-324], [INF, INF, INF, 1074 * np.log(2)]),
        ("digamma", [0.0, -0.0, -2, INF, -INF], [-INF, INF, NAN, INF, NAN]),
        ("sinc", [3, 1e300, INF, NAN], [0, 0, 0, NAN]),
        ("i0", [-INF, 712], [INF, float(mp.besseli(0, 712))]),
        ("erfinv", [1, 1.5], [INF, NAN]),
        ("logit", [-0.1, 1, 1.1], [NAN, INF, NAN]),
        ("frac", [INF, 2.0**60], [NAN, 0]),
    ],
)
def test_poles_and_limits(name, x, right):
    np.testing.assert_allclose(getattr(reference, name)(x), right, 1e-14)


def test_integers_keep_their_type_and_every_digit():
    x = np.array([2**53 + 1, -(2**63)])
    for name in ("floor", "ceil", "round", "trunc", "nan_to_num"):
        np.testing.assert_array_equal(getattr(reference, name)(x), x, strict=True)
    assert reference.abs(x).tolist() == x.tolist()
    assert reference.neg(np.uint8([1])).tolist() == [255]


def test_an_infinity_becomes_the_largest_number_of_its_own_type():
    assert reference.nan_to_num(np.float16([INF, -INF])).tolist() == [65504, -65504]
    assert verdicts("nan_to_num", INF, [INF, 65504], "float16", posinf=1e6) == [1, 0]


def test_rounding_to_decimals_does_not_overflow():
    assert reference.round([1e308], decimals=3).tolist() == [1e308]


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: reference.neg([True]), "input"),
        (lambda: reference.floor([1j]), "input"),
        (lambda: reference.round([1.0], decimals=1.5), "decimals"),
        (lambda: reference.logit([0.5], "0.1"), "eps"),
        (lambda: reference.nan_to_num([0.5], posinf=[1]), "posinf"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, name):
    with pytest.raises(TypeError, match=name):
        call()


def test_an_exact_tie_goes_to_the_even_side_and_a_rounded_one_to_either():
    assert verdicts("round", 2.5, [2, 3]) == [1, 0]
    assert verdicts("round", 0.25, [0.2, 0.3], decimals=1) == [1, 0]
    assert verdicts("round", 250, [200, 300], decimals=-2) == [1, 0]
    assert verdicts("round", 0.35, [0.3, 0.35, 0.4], decimals=1) == [1, 0, 1]


def test_a_negative_zero_stays_negative():
    assert verdicts("ceil", -0.5, [-0.0, 0.0]) == [1, 0]


def test_a_long_integer_may_be_converted_first():
    x = 2**24 + 1
    assert verdicts("sin", x, np.sin([x, x - 1, x - 0.5]), "int64") == [1, 1, 0]


def test_an_overflow_is_allowed_only_where_the_algorithm_has_one():
    assert verdicts("exp", 89, [INF, 3.4e38, NAN]) == [1, 0, 0]
    assert verdicts("cosh", 89, [INF, np.cosh(89)]) == [0, 1]
    assert verdicts("asinh", 1e20, [1e-20, 0, NAN], upstream=1) == [1, 0, 0]


@pytest.mark.parametrize(("dtype", "x"), [("float16", 13), ("float32", 90), ("float64", 713)])
def test_i0_and_its_slope_stay_finite_where_exp_does_not(dtype, x):
    value, slope = (float(mp.besseli(order, -x)) for order in (0, 1))
    assert verdicts("i0", -x, [value, INF, NAN], dtype) == [1, 0, 0]
    assert verdicts("i0", -x, [slope, -INF, NAN], dtype, upstream=1) == [1, 0, 0]
    assert verdicts("i0", 30 * x, [INF, NAN, 1], dtype) == [1, 0, 0]


@pytest.mark.parametrize(
    "name", [name for name in FAMILIES["unary"] + FAMILIES["activation"] if load(name).elementwise]
)
def test_no_step_may_overflow_before_the_result(name):
    x = np.arange(0x0400, 0x7C00, 7, np.uint16).view(np.float16)
    for parameters in load(name).options.rows:
        expected = expect(name, "float16", input=np.concatenate([x, -x]), **parameters)
        within = abs(expected.value) + expected.error < 60_000
        assert within.any()
        assert not expected.special[within].any()


def test_a_huge_input_has_no_digits_to_round_and_no_slope_to_lose():
    assert verdicts("round", 100, [100, INF], "float16", decimals=3) == [1, 0]
    assert verdicts("round", 1e308, [1e308, INF, 0], "float64", decimals=1) == [1, 0, 0]
    assert verdicts("erf", 1e200, [0, NAN, 1], "float64", upstream=1) == [1, 0, 0]
    assert verdicts("log10", 3e38, [0, NAN], upstream=1) == [1, 0]


def test_a_whole_result_is_exact_even_if_it_is_narrowed_from_float32():
    expected = expect("floor", "float16", "float32", input=np.float16([2000]))
    assert [allows(expected, x) for x in (1999, 2000, 2001)] == [0, 1, 0]


def test_a_slope_that_is_an_exponential_may_not_come_from_the_saved_output():
    assert verdicts("expm1", -20, [float(mp.exp(-20)), 0], upstream=1) == [1, 0]


def test_the_slope_of_tanh_may_come_from_the_saved_output():
    assert verdicts("tanh", 10, [np.cosh(10) ** -2, 0, 1e-5], upstream=1) == [1, 1, 0]


def test_a_zero_slope_may_shut_out_an_infinite_upstream_gradient():
    assert verdicts("floor", 0.5, [0, NAN, INF], upstream=INF) == [1, 1, 0]
    assert verdicts("exp", 0.5, [0, INF, -INF], upstream=INF) == [0, 1, 0]


def test_a_clamped_logit_is_flat_outside():
    assert verdicts("logit", 0.1, [0, 1 / 0.09], upstream=1, eps=0.25) == [1, 0]
    assert verdicts("logit", 2, [np.log(3), NAN], eps=0.25) == [1, 0]
