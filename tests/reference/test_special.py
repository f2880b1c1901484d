"""The special functions against mpmath, over their whole domains."""

from itertools import product
from math import inf, nan

import mpmath as mp
import numpy as np
import pytest
from drawing import allows, expect
from numpy.testing import assert_allclose, assert_array_equal
from precise import assert_matches, spread, verdicts

from opdiff import reference
from opdiff.reference.gamma import gamma_density

UNIT = 2.0**-53
SIZES = [1e-300, 1e-20, 1e-5, 0.3, 0.7, 1.9, 7.9, 8.1, 26.3, 713.9, 1e5, 1e20, 1e150]
LINE = [sign * x for x in SIZES for sign in (1, -1)]


def scaled_bessel(order):
    return lambda x: mp.besseli(order, x) * mp.exp(-abs(x))


def log_ndtr(x):
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def ndtri(x):
    if x > 0.5:
        return -ndtri(1 - x)
    return mp.findroot(lambda y: log_ndtr(y) - mp.log(x), -mp.sqrt(-2 * mp.log(2 * x)))


def bivariate(x):
    return mp.log(mp.sqrt(mp.pi) * mp.gamma(x) * mp.gamma(x - 0.5))


def hurwitz(s, q):
    """mpmath's own is slow for a negative q, and has only an absolute precision for a large one."""
    if q < 0:
        whole = mp.floor(q)
        return hurwitz(s, q - whole) + (-1) ** s * (hurwitz(s, whole + 1 - q) - hurwitz(s, 1 - q))
    w = q + 60
    rest = sum(
        mp.bernoulli(k) / mp.factorial(k) * mp.rf(s, k - 1) * w ** (1 - k) for k in range(2, 40, 2)
    )
    return mp.fsum((q + k) ** -s for k in range(60)) + w**-s * (w / (s - 1) + 0.5 + rest)


def polygamma(n):
    return lambda x: (-1) ** (n + 1) * mp.factorial(n) * hurwitz(n + 1, x)


def exactly(function, *columns):
    with mp.workdps(40):
        return np.array([float(function(*map(mp.mpf, row))) for row in zip(*columns, strict=True)])


@pytest.mark.parametrize(
    ("name", "definition", "x", "roundoffs"),
    [
        ("exp2", lambda x: 2**x, [*LINE[:-6], 1023.9, -1021.5], 2),
        ("erfc", mp.erfc, [*LINE[:-4], 0.49, 0.51, 3.3, 12.7, 21.1], 8),
        ("special_i0e", scaled_bessel(0), LINE, 8),
        ("special_i1", lambda x: mp.besseli(1, x), LINE[:-6], 16),
        ("special_i1e", scaled_bessel(1), LINE, 16),
        ("special_ndtri", ndtri, [5e-324, *SIZES[:5], 0.1353, 0.5 - 1e-9, 0.87, 1 - UNIT], 8),
        ("special_log_ndtr", log_ndtr, [*LINE[1::2], *SIZES[:6], -0.99, -1.01, -1.8e154], 8),
    ],
)
def test_a_function_keeps_its_digits_in_its_tails(name, definition, x, roundoffs):
    assert_allclose(getattr(reference, name)(x), exactly(definition, x), roundoffs * UNIT)


@pytest.mark.parametrize(
    ("name", "definition", "x", "parameters"),
    [
        ("exp2", lambda x: 2**x, spread(), {}),
        ("erfc", mp.erfc, spread(-4, 20), {}),
        ("special_i0e", scaled_bessel(0), spread(), {}),
        ("special_i1", lambda x: mp.besseli(1, x), spread(more=[1e-30, 90]), {}),
        ("special_i1e", scaled_bessel(1), spread(more=[1e-30]), {}),
        ("special_ndtri", ndtri, spread(0, 1), {}),
        ("special_log_ndtr", log_ndtr, spread(more=[-1e4, -1e15]), {}),
        ("mvlgamma", bivariate, spread(0.5), {"p": 2}),
    ],
)  # fmt: skip
def test_the_bounds_hold_the_true_value_and_slope(name, definition, x, parameters):
    assert_matches(name, definition, x, **parameters)


@pytest.mark.parametrize("n", [1, 2, 3, 40, 170])
def test_polygamma_on_both_sides_of_zero(n):
    x = np.array([*SIZES[1:], 1e300, -1e-20, -0.3, -1 + 1e-9, -2 - 1e-9, -7.4, -1e12 - 0.25])
    right = exactly(polygamma(n), x)
    assert_allclose(reference.polygamma(n, x), right, (n + 8) * UNIT, 1e-320)
    assert allows(expect("polygamma", "float64", n=n, input=x), right)
    slopes = expect("polygamma", "float64", upstream=np.ones(x.shape), n=n, input=x)["input"]
    assert allows(slopes, exactly(polygamma(n + 1), x))


def test_the_sum_that_stands_for_mpmaths_zeta_agrees_with_it():
    with mp.workdps(40):
        assert mp.almosteq(hurwitz(mp.mpf(2.5), mp.mpf(0.3)), mp.zeta(2.5, 0.3), 1e-30)
        assert mp.almosteq(polygamma(2)(mp.mpf(-7.4)), mp.psi(2, -7.4), 1e-30)


def test_polygamma_at_its_poles_and_limits():
    x = [0.0, -0.0, -3, inf, nan]
    assert_array_equal(reference.polygamma(1, x), [inf, inf, inf, 0, nan])
    assert_array_equal(reference.polygamma(2, x), [-inf, inf, nan, 0, nan])


def test_zeta_from_its_pole_to_where_it_vanishes():
    exponents = [1 + 2 * UNIT, 1.001, 2.5, 11.3, 39, 90.5]
    pairs = [*product(exponents, [1e-3, 0.7, 1, 3.3, 12.1, 8e7, 1e300])]
    s, q = np.array([*pairs, *product([2, 3, 12], [-1e-5, -0.3, -4.9, -1e9 - 0.25])]).T
    got, right = reference.special_zeta(s, q), exactly(hurwitz, s, q)
    assert_allclose(got, right, 12 * UNIT, 1e-320)
    assert allows(expect("special_zeta", "float64", input=s, other=q), right)
    slopes = expect("special_zeta", "float64", upstream=np.ones(s.shape), input=s, other=q)
    assert allows(slopes["other"], exactly(lambda s, q: -s * hurwitz(s + 1, q), s, q))


def test_zeta_at_its_poles_and_limits():
    s = [1, 0.5, 2, 2, 2.5, inf, inf, inf, 2, 1, 2001, 2001]
    q = [3, 3, 0, -2, -0.5, 0.5, 1, 2, inf, nan, -0.5, -0.4]
    right = [inf, nan, inf, inf, nan, inf, 1, 0, 0, nan, 0, -inf]
    assert_array_equal(reference.special_zeta(s, q), right)


def density(a, x):
    with mp.workdps(80):
        return mp.exp((a - 1) * mp.log(x) - x - mp.loggamma(a))


def tails(a, x):
    """Return P and Q. mpmath's series do not converge for a large `a`, which takes the integral."""
    if a < 1000:
        return mp.gammainc(a, 0, x, regularized=True), mp.gammainc(a, x, regularized=True)
    step = (1 if x >= a else -1) * min(mp.sqrt(a), a / max(abs(x - a), 1))
    shape = mp.quad(
        lambda t: mp.exp((a - 1) * mp.log1p(t * step / x) - t * step),
        [0, 4, 16, 60] if 60 * abs(step) < x else [0, 4, 16],
        method="gauss-legendre",
        maxdegree=4,
    )
    tail = abs(step) * density(a, x) * shape
    return (1 - tail, tail) if x >= a else (tail, 1 - tail)


def test_igamma_and_igammac_in_every_region():
    pairs = [*product([1e-23, 1e-21, 1e-3, 0.5, 3, 19.5, 150], [1e-200, 1e-3, 0.9, 1.2, 18, 170])]
    pairs += [(a, a + z * a**0.5) for a in (19e3, 21e3, 1e18) for z in (-30, -5, 0, 5, 30)]
    a, x = np.array(pairs).T
    with mp.workdps(30):
        right = np.array([tails(*map(mp.mpf, pair)) for pair in pairs], float).T
    slope = exactly(density, a, x)
    with np.errstate(all="ignore"):
        assert_allclose(gamma_density(a, x), slope, 1e-12, 1e-308)
    for name, values, sign in (("igamma", right[0], 1), ("igammac", right[1], -1)):
        assert_allclose(getattr(reference, name)(a, x), values, 2e-12, 1e-308)
        assert allows(expect(name, "float64", input=a, other=x), values)
        slopes = expect(name, "float64", upstream=np.ones(a.shape), input=a, other=x)
        assert allows(slopes["other"], sign * slope)


@pytest.mark.parametrize("a", [0.41, 0.498, 0.502, 0.59])
def test_igammac_keeps_its_digits_around_one_half(a):
    x = [0.3, 0.6, 1.0, 1.1]
    right = exactly(lambda x: mp.gammainc(a, x, regularized=True), x)
    assert_allclose(reference.igammac(a, x), right, 0, 8 * UNIT)


def test_igamma_at_its_limits():
    assert reference.igamma(1e-310, 0.5) == 1
    a, x = (
        [0, 0, 2, inf, 2, inf, -1, 2, nan, 1e308, 1e308],
        [0, 1, 0, 1, inf, inf, 1, -1, 0, 1, 1e308],
    )
    right = np.array([nan, 1, 0, 0, 1, nan, nan, nan, nan, 0, 0.5])
    assert_allclose(reference.igamma(a, x), right, 1e-13)
    assert_allclose(reference.igammac(a, x), 1 - right, 1e-13)


def test_xlogy_and_its_zeros():
    x, y = [2.5, -1e-200, 1e300], [1e-310, 1 + 2 * UNIT, 0.3]
    assert_allclose(reference.xlogy(x, y), exactly(lambda x, y: x * mp.log(y), x, y), 4 * UNIT)
    assert_array_equal(reference.xlogy(0, [0, -1, inf, nan]), [0, 0, 0, nan])


def test_no_bound_excuses_an_overflow_or_a_loss_that_a_sound_algorithm_avoids():
    assert verdicts("special_i1", 90, [5.110607e37, inf]) == [1, 0]
    assert verdicts("polygamma", 100, [float(mp.psi(40, 100)), 0, nan], n=40) == [1, 0, 0]
    assert verdicts("erfc", 6, [2.1519736e-17, 0]) == [1, 0]
    assert verdicts("special_log_ndtr", 7, [-1.2798125e-12, 0]) == [1, 0]
    assert verdicts("special_log_ndtr", -1e4, [1e4, 9990, inf], upstream=1) == [1, 0, 0]
    small_tail = expect("igammac", input=np.float32([1]), other=np.float32([30]))
    assert [allows(small_tail, q) for q in (np.exp(-30), 1.001 * np.exp(-30), 0)] == [1, 0, 0]
