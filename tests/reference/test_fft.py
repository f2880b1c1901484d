"""The real Fourier transform against its definition in mpmath, and what its bounds allow."""

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

NAN, INF = np.nan, np.inf


def definition(signal, n):
    with mpmath.workdps(40):
        terms = list(enumerate(map(mpmath.mpf, signal[:n].tolist())))
        return [
            complex(mpmath.fsum(x * mpmath.expjpi(mpmath.mpf(-2 * j * k) / n) for j, x in terms))
            for k in range(n // 2 + 1)
        ]


@pytest.mark.parametrize("n", [1, 2, 3, 6, 9, 16, 31, 211])
@pytest.mark.parametrize("extra", [0, -1, 3])
def test_the_reference_is_the_definition_to_well_within_its_own_bound(n, extra):
    x = np.random.default_rng(n).standard_normal(n + extra)
    error = abs(reference.fft_rfft(x, n) - definition(x, n))
    assert (error <= expect("fft_rfft", "float64", input=x, n=n).error / 8).all()


@pytest.mark.parametrize(
    ("norm", "divisor"), [(None, 1), ("backward", 1), ("forward", 9), ("ortho", 3)]
)
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_each_signal_is_transformed_alone_and_scaled_by_n(norm, divisor, dim):
    x = np.random.default_rng(0).integers(-9, 9, (3, 11, 2))
    right = np.apply_along_axis(definition, dim, x, 9) / divisor
    np.testing.assert_allclose(reference.fft_rfft(x, 9, dim, norm), right, 0, 1e-13, strict=True)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"input": 1.0}, "0-d"),
        ({"input": [1j]}, "real numbers"),
        ({"input": []}, "n must be given"),
        ({"n": 0}, "n must be at least 1"),
        ({"n": 2.0}, "n must be an integer"),
        ({"dim": 1}, "dim must be"),
        ({"norm": ""}, "norm must be"),
    ],
)
def test_an_invalid_call_is_refused_with_its_cause(args, cause):
    with pytest.raises((ValueError, TypeError, IndexError), match=cause):
        reference.fft_rfft(**{"input": [1.0, 2.0]} | args)


def test_the_bound_is_a_distance_in_the_plane():
    expected = expect("fft_rfft", input=np.float32([1, 2, 3, 4]))
    assert allows(expected, [10, -2 + 2.00001j, -2 + 1e-5j])
    for wrong in (-2 + 2.0001j, -2.0001 + 2j, -2 - 2j, complex(-2, NAN), complex(INF, 2)):
        assert not allows(expected, [10, wrong, -2])


def test_a_signal_is_not_loosened_by_a_larger_one_beside_it():
    x = np.float32([[1e6, 2e6, 3e6], [0, 0, 0], [1, 1, 1]])
    errors = expect("fft_rfft", input=x).error.max(1)
    assert errors[0] > 1 and errors[1] == 0 and errors[2] < 1e-4


def test_nan_must_reach_every_frequency_of_its_own_signal_unless_it_is_cut_off():
    x = np.float32([[1, NAN], [1, 2]])
    expected = expect("fft_rfft", input=x)
    assert allows(expected, [[NAN, complex(1, NAN)], [3, -1]])
    assert not allows(expected, [[NAN, 1], [3, -1]])
    assert not allows(expected, [[NAN, NAN], [NAN, -1]])
    assert [allows(expect("fft_rfft", input=x, n=1), [y, 1]) for y in (1, NAN)] == [1, 0]


def test_the_gradient_is_the_transpose_and_zero_for_points_that_are_cut_off():
    up = [1, 2 + 3j, 4 + 5j]
    expected = expect("fft_rfft", upstream=up, input=np.zeros(5, "float32"), n=4)["input"]
    assert allows(expected, [7, -6, 3, 0, 0])
    assert not allows(expected, [7, -6, 3, 0, 1e-30])


def test_a_nan_in_the_upstream_gradient_may_be_skipped_only_where_its_factor_is_zero():
    up = [1, complex(2, NAN), 0]
    expected = expect("fft_rfft", upstream=up, input=np.zeros(4, "float32"))["input"]
    assert allows(expected, [3, NAN, -1, NAN])
    assert allows(expected, [NAN] * 4)
    assert not allows(expected, [3, 1, -1, 1])
    assert not allows(expected, [2, NAN, -1, NAN])
