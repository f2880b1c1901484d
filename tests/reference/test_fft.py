"""The Fourier transforms against their definition and SciPy, and what their bounds allow."""

import mpmath
import numpy as np
import pytest
import scipy.fft
from drawing import allows, drawn, expect

from opdiff import reference
from opdiff.cases import catalogue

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


@pytest.mark.parametrize("name", [name for name in catalogue.FAMILIES["fft"] if "fft_" in name])
def test_each_transform_and_shift_agrees_with_scipy(name):
    op = catalogue.load(name)
    for case in drawn(name, "forward", op.dtypes[0], 30, small=True):
        args = op.complete(case.args)
        if -1 in (args.get("s") or ()):
            continue
        right = getattr(scipy.fft, name.removeprefix("fft_"))(*args.values())
        limit = 1e-13 * abs(args["input"]).sum()
        np.testing.assert_allclose(op.out(args), right, 0, limit, strict=True)


def test_minus_one_in_s_stands_for_the_default_length():
    z = np.random.default_rng(0).standard_normal((3, 4, 2)) @ [1, 1j]
    np.testing.assert_array_equal(reference.fft_fft2(z, (-1, 5)), reference.fft_fft2(z, (3, 5)))
    np.testing.assert_array_equal(reference.fft_irfft2(z, (2, -1)), reference.fft_irfft2(z, (2, 6)))


def test_a_transform_over_two_axes_is_within_its_bound_of_the_double_sum():
    z = np.random.default_rng(0).standard_normal((3, 5, 2)) @ [1, 1j]
    with mpmath.workdps(40):
        right = [
            complex(
                mpmath.fsum(
                    complex(z[i, j]) * mpmath.expjpi(mpmath.mpf(-2 * (5 * i * k + 3 * j * m)) / 15)
                    for i, j in np.ndindex(3, 5)
                )
            )
            for k, m in np.ndindex(3, 5)
        ]
    expected = expect("fft_fft2", "complex128", input=z)
    assert (abs(expected.value.ravel() - right) <= expected.error.ravel() / 8).all()


def test_an_imaginary_part_that_is_ignored_may_pass_on_a_nan_and_nothing_else():
    def of(*half, n=None):
        return expect("fft_irfft", "complex64", input=np.complex64(half), n=n)

    assert allows(of(4 + 8j, 0, 8j), [1, 1, 1, 1])
    assert not allows(of(4 + 8j, 0, 8j), [3, 3, 3, 3])
    assert allows(of(complex(4, NAN), 0, 0), [1, 1, 1, 1])
    assert allows(of(complex(4, NAN), 0, 0), [NAN] * 4)
    assert not allows(of(complex(NAN, 4), 0, 0), [0] * 4)
    # For an odd length the last entry has a conjugate, so its imaginary part counts.
    assert allows(of(3, complex(0, NAN), n=3), [1, NAN, NAN])
    assert not allows(of(3, complex(0, NAN), n=3), [1, 1, 1])


def test_the_gradient_of_a_half_counts_the_inner_entries_twice():
    expected = expect("fft_hfft", "complex64", upstream=[0, 1, 0, 0], input=np.zeros(4, "F"), n=4)
    assert allows(expected["input"], [1, 2j, -1, 0])
    assert not allows(expected["input"], [1, 1j, -1, 0])
