import subprocess
import sys

import numpy as np
import pytest

from opdiff import reference
from opdiff.cases.test_conformance import assert_right, for_each_known_value


@for_each_known_value
def test_known_value(case, right):
    assert_right(getattr(reference, case.op)(**case.args), right)


def test_a_kernel_reshaped_without_transposing_is_right_for_one_filter_only():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2, 3, 13, 16))
    rows = reference.unfold(x, 3, padding=1).swapaxes(1, 2)
    for filters, right in ((1, True), (5, False)):
        kernel = rng.standard_normal((filters, 3, 3, 3))
        out = reference.conv2d(x, kernel, padding=1).reshape(2, filters, -1).swapaxes(1, 2)
        assert np.allclose(rows @ kernel.reshape(filters, 27).T, out)
        assert np.allclose(rows @ kernel.reshape(27, filters), out) == right


def test_size_does_not_win_over_scale_factor():
    with pytest.raises(ValueError, match="size and scale_factor"):
        reference.upsampling_nearest2d(np.ones((1, 1, 2, 2)), size=4, scale_factor=2)


def test_the_mean_of_unsigned_integers_keeps_every_digit():
    big = np.array([2**53 + 1, 1], np.uint64)
    assert reference.scatter_reduce(big, 0, [1], big[1:], "mean").tolist() == [2**53 + 1, 1]


def test_nearest_sampling_keeps_a_negative_zero():
    assert np.signbit(reference.grid_sample([[[[-0.0]]]], [[[[0, 0]]]], "nearest"))


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: reference.scatter(np.int8([0]), 0, [0], np.int64(300)), "src"),
        (lambda: reference.gather([[1.0, 2]], 0, [[0, 0], [0]]), "index"),
        (lambda: reference.interpolate([[[1.0, 2]]], scale_factor=1e308), "scale_factor"),
        (lambda: reference.interpolate([[[1.0, 2]]], scale_factor=True), "scale_factor"),
        (lambda: reference.affine_grid(np.ones((1, 2, 3)), np.array(1)), "size"),
    ],
)
def test_an_odd_argument_is_refused_by_name(call, name):
    with pytest.raises((ValueError, TypeError), match=name):
        call()


def test_importing_the_reference_loads_nothing_heavy():
    heavy = "{'torch', 'paddle', 'pytest', 'hypothesis'}"
    code = f"import sys; from opdiff import reference; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "[]\n"
