"""The construction family, against NumPy, SciPy and mpmath."""

import mpmath
import numpy as np
import pytest
import scipy.linalg
from drawing import allows

from opdiff import reference as ref
from opdiff.reference.bounds import construction as bounds
from opdiff.reference.bounds.precision import Precision

X = np.random.default_rng(0).normal(size=(3, 4))


@pytest.mark.parametrize("offset", range(-4, 6))
def test_diag_diagflat_and_the_places_of_a_triangle(offset):
    for x in (X, X[0]):
        np.testing.assert_array_equal(ref.diag(x, offset), np.diag(x, offset))
        np.testing.assert_array_equal(ref.diagflat(x, offset), np.diagflat(x, offset))
    cells = list(np.ndindex(3, 4))
    lower, upper = (f(3, 4, offset).T.tolist() for f in (ref.tril_indices, ref.triu_indices))
    assert lower == [[i, j] for i, j in cells if j <= i + offset]
    assert upper == [[i, j] for i, j in cells if j >= i + offset]


def test_block_diag_is_scipys():
    blocks = [X, X[0], X[0, 0], X[:2, :0], X.T]
    np.testing.assert_array_equal(ref.block_diag(blocks), scipy.linalg.block_diag(*blocks))


def test_meshgrid_gives_each_point_its_coordinates():
    lines = [X[0], X[:, 0], X[1, 1]]
    ij, xy = (np.stack(ref.meshgrid(lines, indexing=kind), -1) for kind in (None, "xy"))
    for i, j in np.ndindex(4, 3):
        assert ij[i, j, 0].tolist() == xy[j, i, 0].tolist() == [X[0, i], X[j, 0], X[1, 1]]


def test_logspace_is_within_its_own_bound_of_the_exact_powers():
    args = {"start": -300.1, "end": 250, "steps": 23, "base": 10.0, "dtype": "float64"}
    with mpmath.workdps(40):
        exact = [float(10**x) for x in mpmath.linspace(mpmath.mpf(-300.1), 250, 23)]
    expected = bounds.logspace(Precision.of("float64"), **args)
    assert allows(expected, exact)
    assert not allows(expected, np.array(exact) * (1 + 1e-10))
