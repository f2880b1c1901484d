"""The products that are one einsum, and two distances, against NumPy's and SciPy's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import distance

from opdiff import reference


def numbers(*shape):
    rng = np.random.default_rng([len(shape), *shape])
    return np.asarray(rng.normal(size=shape) + 1j * rng.normal(size=shape))


@pytest.mark.parametrize("dims", [0, 2, ([-1, 1], [1, 0]), ([0], [-1])])
def test_tensordot_agrees_with_numpy(dims):
    a, b = numbers(2, 3, 4), numbers(3, 4, 2)
    assert_allclose(reference.tensordot(a, b, dims), np.tensordot(a, b, dims), strict=True)


def test_tensordot_broadcasts_a_summed_axis_of_length_1():
    a, b = numbers(2, 1), numbers(3, 4)
    assert_allclose(reference.tensordot(a, b, 1), a.repeat(3, 1) @ b)


@pytest.mark.parametrize("shapes", [((3,), (3,)), ((2, 3), (4, 5, 3)), ((), (2, 3))])
def test_inner_agrees_with_numpy(shapes):
    a, b = (numbers(*shape) for shape in shapes)
    assert_allclose(reference.inner(a, b), np.inner(a, b), strict=True)


def test_mv_agrees_with_naive_loops():
    matrix, vec = numbers(3, 4), numbers(4)
    naive = [sum(a * x for a, x in zip(row, vec, strict=True)) for row in matrix]
    assert_allclose(reference.mv(matrix, vec), naive)


@pytest.mark.parametrize("first", [(3,), (2, 3)])
@pytest.mark.parametrize("last", [(5,), (5, 1)])
def test_linalg_multi_dot_agrees_with_numpy(first, last):
    chain = [numbers(*shape) for shape in (first, (3, 4), (4, 5), last)]
    assert_allclose(reference.linalg_multi_dot(chain), np.linalg.multi_dot(chain), strict=True)


def test_linalg_vecdot_conjugates_x_and_reads_dim_after_broadcasting():
    x, y = numbers(3), numbers(2, 3)
    assert_allclose(reference.linalg_vecdot(x, y), [np.vdot(x, row) for row in y])
    assert_allclose(reference.linalg_vecdot(x, y, dim=0), x.conj() * y.sum(0))


@pytest.mark.parametrize("p", [2, 1, 0.5, 3, np.inf])
def test_pdist_and_pairwise_distance_agree_with_scipy(p):
    x = numbers(5, 3).real
    right = distance.pdist(x, "minkowski", p=p)
    assert_allclose(reference.pdist(x, p), right)
    assert_allclose(reference.pairwise_distance(x[0] - 0.5, x[1:], p, eps=0.5), right[:4])
