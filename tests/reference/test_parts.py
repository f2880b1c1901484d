"""The operators on the parts of complex numbers against cmath and mpmath, and their bounds."""

import cmath
from itertools import product

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

NAN, INF, PI = np.nan, np.inf, np.pi
CORNERS = [complex(*pair) for pair in product([0.0, -0.0, 2, -3, INF, -INF, NAN], repeat=2)]


def of(op, *numbers, **fields):
    return expect(op, "complex64", input=np.complex64(numbers), **fields)


def test_real_imag_conj_and_the_views_keep_every_part_bit_for_bit():
    z, pairs = np.array(CORNERS), np.array([[x.real, x.imag] for x in CORNERS])
    assert reference.view_as_real(z).tobytes() == pairs.tobytes()
    assert np.stack([reference.real(z), reference.imag(z)], -1).tobytes() == pairs.tobytes()
    assert reference.view_as_complex(pairs).tobytes() == z.tobytes()
    assert reference.complex(*pairs.T).tobytes() == z.tobytes()
    assert repr(reference.conj(z).tolist()) == repr([x.conjugate() for x in CORNERS])


def test_angle_is_the_phase_at_zeros_and_infinities_too():
    np.testing.assert_allclose(reference.angle(CORNERS), list(map(cmath.phase, CORNERS)), 1e-15)


def test_polar_agrees_with_cmath():
    pairs = np.random.default_rng(0).uniform(0, 50, (20, 2))
    np.testing.assert_allclose(reference.polar(*pairs.T), [cmath.rect(*x) for x in pairs], 1e-14)


@pytest.mark.parametrize("z", [3 - 4j, 5e-324 + 1e-323j, 1.7e308 - 1.7e308j, 1e-200 + 1e100j])
def test_sgn_agrees_with_mpmath_at_any_size(z):
    assert reference.sgn(z) == pytest.approx(complex(mpmath.sign(mpmath.mpc(z))), 1e-15)


def test_the_sign_of_a_zero_picks_the_side_of_the_cut():
    expected = of("angle", complex(-1, 0.0), complex(-1, -0.0))
    assert allows(expected, [PI, -PI])
    assert not allows(expected, [PI, PI])


def test_the_angle_of_a_real_negative_zero_may_be_zero_or_pi():
    expected = expect("angle", input=np.float32([-0.0, 0.0]))
    assert [allows(expected, y) for y in ([0, 0], [PI, 0], [0, PI])] == [True, True, False]


def test_complex_and_conj_are_exact_in_each_part():
    expected = expect("complex", real=np.float32(1), imag=np.float32([INF, NAN]))
    assert allows(expected, [complex(1, INF), complex(1, NAN)])
    assert not allows(expected, [complex(NAN, INF), complex(1, NAN)])
    assert not allows(expected, [complex(1, INF), complex(NAN, NAN)])
    assert [allows(of("conj", 1), complex(1, zero)) for zero in (-0.0, 0.0)] == [True, False]


def test_sgn_of_an_infinity_is_its_direction_or_nan_and_a_large_input_may_not_overflow():
    answers = (-1, complex(NAN, 0), 0, 1)
    assert [allows(of("sgn", complex(-INF, 5)), y) for y in answers] == [True, True, False, False]
    answers = (0.6 + 0.8j, 0, NAN)
    assert [allows(of("sgn", 2.4e38 + 3.2e38j), y) for y in answers] == [True, False, False]


def test_polar_has_a_gradient_at_an_abs_of_zero():
    gradient = expect("polar", upstream=[2 + 3j], abs=np.float32([0]), angle=np.float32([0]))["abs"]
    assert allows(gradient, 2) and not allows(gradient, 0)
