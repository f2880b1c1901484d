"""The references against mpmath, and what their bounds allow and refuse."""

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.engine.judge import judge_residual, judged_elements
from opdiff.reference.bounds.solve import growth

RNG = np.random.default_rng(0)


def exact_solution(a, b):
    with mpmath.workdps(40):
        x = mpmath.inverse(mpmath.matrix(a.tolist())) * mpmath.matrix(b.tolist())
        return np.array(x.tolist(), float)


@np.errstate(all="ignore")
def failed_residuals(expectations, **arrays):
    return [
        residual.name
        for expected in expectations
        for residual in expected.given(arrays).residuals
        if judge_residual("out", residual, arrays)[0]
    ]


def svd_failures(a, u, s, vh):
    return failed_residuals(expect("linalg_svd", A=a), A=a, out=u, out_1=s, out_2=vh)


def test_solve_broadcasts_both_batches_on_either_side():
    a, b = RNG.normal(size=(2, 1, 4, 4)), RNG.normal(size=(3, 4, 5))
    left, right = reference.linalg_solve(a, b), reference.linalg_solve(a, b.mT, left=False)
    for i, j in np.ndindex(2, 3):
        np.testing.assert_allclose(left[i, j], exact_solution(a[i, 0], b[j]), 1e-9)
        np.testing.assert_allclose(right[i, j].T, exact_solution(a[i, 0].T, b[j]), 1e-9)


def test_a_shape_that_could_be_a_matrix_is_a_batch_of_vectors():
    a, b = RNG.normal(size=(3, 3, 3)), RNG.normal(size=(3, 3))
    rows = [exact_solution(a[i], b[i])[:, 0] for i in range(3)]
    np.testing.assert_allclose(reference.linalg_solve(a, b), rows, 1e-9)
    with pytest.raises(ValueError, match="must be a matrix"):
        reference.linalg_solve(a, b, left=False)


@pytest.mark.parametrize("shape", [(4, 4), (6, 3), (2, 5)])
@pytest.mark.parametrize("full", [True, False])
def test_svd_has_the_values_of_mpmath_and_gives_the_matrix_back(shape, full):
    a, k = RNG.normal(size=shape), min(shape)
    u, s, vh = reference.linalg_svd(a, full)
    with mpmath.workdps(40):
        right = mpmath.svd_r(mpmath.matrix(a.tolist()), compute_uv=False)
    np.testing.assert_allclose(s, [float(x) for x in right], 1e-12)
    assert (u.shape[1], vh.shape[0]) == (shape if full else (k, k))
    np.testing.assert_allclose(u[:, :k] * s @ vh[:k], a, atol=1e-12)


def test_nan_spoils_only_its_own_matrix():
    a = np.array([np.eye(2), [[np.nan, 0], [0, 1]]])
    np.testing.assert_array_equal(reference.linalg_solve(a, [1, 2]), [[1, 2], [np.nan] * 2])
    np.testing.assert_array_equal(reference.linalg_svd(a)[1], [[1, 1], [np.nan] * 2])


def test_the_bound_follows_the_growth_of_wilkinsons_matrix():
    a = np.eye(8) - np.tri(8, k=-1)
    a[:, -1] = 1
    assert growth(a).item() == 2**8 - 1


def test_an_ill_conditioned_solution_may_be_far_off_but_must_fit_the_equation():
    a, b = np.float32([[1, 1], [1, 1 + 2**-14]]), np.float32([2, 2 + 2**-14])
    expected = expect("linalg_solve", A=a, B=b)
    for x, failures in (([1.001, 0.999], []), ([1.001, 1.001], ["A·out − B"])):
        assert allows(expected, x)
        assert failed_residuals([expected], A=a, B=b, out=np.array(x)) == failures


def test_only_a_nearly_singular_matrix_may_be_refused_and_zeros_still_fail():
    b, nearly = np.float32([1, 2]), np.float32([[1, 1], [1, 1 + 2**-23]])
    assert expect("linalg_solve", A=np.eye(2, dtype="float32"), B=b).may_raise is None
    assert (expected := expect("linalg_solve", A=nearly, B=b)).may_raise
    assert not judged_elements(expected, "float32").any()
    assert failed_residuals([expected], A=nearly, B=b, out=np.zeros(2))


def test_nan_in_b_must_reach_what_depends_on_it():
    expected = expect("linalg_solve", A=np.eye(2), B=np.array([np.nan, 1]))
    answers = [np.nan, 1], [np.nan, np.nan], [0, 1]
    assert [allows(expected, x) for x in answers] == [True, True, False]


def test_any_basis_of_a_repeated_or_null_space_passes():
    a, turn = np.diag([2.0, 2, 0, 0]), np.array([[0.6, -0.8], [0.8, 0.6]])
    u, vh = np.kron(np.eye(2), turn), np.eye(4)
    vh[:2, :2] = turn.T
    assert svd_failures(a, u, a.diagonal(), vh) == []
    assert svd_failures(a, -u, a.diagonal(), vh) == ["out·diag(out_1)·out_2 − A"]
    assert svd_failures(a, u * [1, 1, 1, 0], a.diagonal(), vh) == ["outᵀ·out − I"]
    assert svd_failures(a, u, np.array([2, 2, 0, -1e-9]), vh) == ["out_1 − sorted |out_1|"]


def test_the_gradient_follows_the_signs_that_the_kernel_chose():
    a, upstream = np.diag([3.0, 1]), (np.array([[0.0, 8], [0, 0]]), np.zeros(2), np.zeros((2, 2)))
    expected = expect("linalg_svd", upstream=upstream, A=a)["A"]
    # u₂ turns towards u₁ by (s₂·da₁₂ + s₁·da₂₁)/(s₂² − s₁²).
    right = np.array([[0, -1], [-3, 0]])
    for sign in (1, -1):
        chosen = expected.given({"out": np.diag([1.0, sign])})
        assert [allows(chosen, sign * x) for x in (right, -right)] == [True, False]


@pytest.mark.parametrize("values", [(2, 2), (2, 2 + 1e-6), (1, 0)])
def test_an_undefined_or_ill_conditioned_gradient_is_not_judged(values):
    a = np.array([np.diag(values), np.diag([2, 1])], "float32")
    upstream = RNG.normal(size=(2, 2, 2)), np.ones((2, 2)), RNG.normal(size=(2, 2, 2))
    judged = judged_elements(expect("linalg_svd", upstream=upstream, A=a)["A"], "float32")
    assert (judged[0].any(), judged[1].all()) == (False, True)
