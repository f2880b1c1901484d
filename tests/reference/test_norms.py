import mpmath as mp
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

INF = np.inf


@pytest.mark.parametrize("order", [2, 1, 3, 0.5, -1, -2.5, 700])
@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_a_norm_agrees_with_mpmath_at_any_scale(order, scale):
    x = np.random.default_rng(0).standard_normal((2, 3, 4)) * scale
    right = [
        sum(abs(mp.mpf(t)) ** order for t in x[:, j].flat) ** (1 / mp.mpf(order)) for j in range(3)
    ]
    got = reference.linalg_vector_norm(x, order, (0, -1))
    np.testing.assert_allclose(got, np.array(right, float), 1e-12)


def test_counts_and_extremes():
    x = np.array([[0, -3, 2], [INF, 4, -1], [np.nan, 0, 1]])
    norms = [reference.linalg_vector_norm(x, order, 1) for order in (0, INF, -INF, -1)]
    np.testing.assert_allclose(
        norms, [[2, 3, 2], [3, INF, np.nan], [0, 1, np.nan], [0, 0.8, np.nan]]
    )


def test_ties_for_an_infinity_norm_share_one_gradient():
    x = np.array([2.0, -2, 1])
    gradient = expect("linalg_vector_norm", upstream=6.0, input=x, ord=INF)["input"]
    answers = np.array([[3, -3, 0], [0, -6, 0], [6, -6, 0], [3, 3, 0], [0, 0, 0]], float)
    assert [allows(gradient.given({"input": g}), g) for g in answers] == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(("name", "choose"), [("max", max), ("min", min)])
def test_an_extreme_has_its_first_index(name, choose):
    x = np.random.default_rng(0).integers(0, 3, (5, 6))
    values, indices = getattr(reference, name)(x, -1)
    assert values.tolist() == [choose(row) for row in x.tolist()]
    assert indices.tolist() == [row.index(choose(row)) for row in x.tolist()]
    assert getattr(reference, name)(x) == choose(x.flat)


def test_with_a_dim_ties_do_not_share_the_gradient():
    x = np.array([2.0, 2, 1])
    indexed, whole = (expect("max", upstream=6.0, input=x, dim=dim)["input"] for dim in (0, None))
    assert allows(indexed, [6, 0, 0]) and not allows(indexed, [3, 3, 0])
    assert allows(whole, [3, 3, 0])
