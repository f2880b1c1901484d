"""The references on square matrices against mpmath and identities, and what their bounds refuse."""

from itertools import permutations, product

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.engine.judge import judge_residual, judged_elements

RNG = np.random.default_rng(0)
FLAGS = (False, True)


def noise(*shape):
    return RNG.normal(size=shape) + 1j * RNG.normal(size=shape)


def exactly(function, a):
    with mpmath.workdps(40):
        return np.array(function(mpmath.matrix(a.tolist())).tolist(), complex)


def leibniz(a):
    """Return the determinant as the signed sum over all permutations."""
    rows = range(len(a))
    return sum(
        (-1) ** sum(p[i] > p[j] for j in rows for i in range(j)) * np.prod(a[rows, p])
        for p in permutations(rows)
    )


@np.errstate(all="ignore")
def failures(expected, **arrays):
    residuals = expected.given(arrays).residuals
    return [each.name for each in residuals if judge_residual("out", each, arrays)[0]]


@pytest.mark.parametrize(("upper", "left", "unit"), list(product(FLAGS, repeat=3)))
def test_a_triangular_solve_reads_only_its_triangle(upper, left, unit):
    a, b = noise(2, 1, 4, 4), noise(3, 4, 4)
    t = np.triu(a, unit) if upper else np.tril(a, -unit)
    a = np.where(t == 0, np.nan, a)
    x = reference.linalg_solve_triangular(a, b, upper=upper, left=left, unitriangular=unit)
    t = t + unit * np.eye(4)
    np.testing.assert_allclose(t @ x if left else x @ t, np.stack([b, b]), 1e-9)


@pytest.mark.parametrize("upper", FLAGS)
def test_cholesky_and_what_uses_its_factor_agree_with_mpmath(upper):
    m, b = noise(5, 5), noise(5, 2)
    a = m @ m.conj().T
    a = (a + a.conj().T) / 2
    factor, inverse = reference.linalg_cholesky(a, upper=upper), exactly(mpmath.inverse, a)
    lower = factor.conj().T if upper else factor
    np.testing.assert_allclose(lower, exactly(mpmath.cholesky, a), 1e-9)
    np.testing.assert_allclose(reference.cholesky_inverse(factor, upper), inverse, 1e-9)
    np.testing.assert_allclose(reference.cholesky_solve(b, factor, upper), inverse @ b, 1e-9)


@pytest.mark.parametrize("shape", [(4, 4), (6, 3), (2, 5)])
@pytest.mark.parametrize("pivot", FLAGS)
def test_lu_gives_back_the_matrix_with_its_rows_swapped(shape, pivot):
    a, k = RNG.normal(size=shape), min(shape)
    lu, pivots = reference.linalg_lu_factor(a, pivot=pivot)
    for row, other in enumerate(pivots - 1):
        a[[row, other]] = a[[other, row]]
    lower = np.tril(lu, -1)[:, :k] + np.eye(len(a), k)
    np.testing.assert_allclose(lower @ np.triu(lu)[:k], a, 1e-9)
    assert abs(lower).max() == 1 if pivot else pivots.tolist() == list(range(1, k + 1))


@pytest.mark.parametrize(("left", "adjoint"), list(product(FLAGS, repeat=2)))
def test_lu_solve_inverts_the_matrix_that_was_factored(left, adjoint):
    a, b = noise(5, 5), noise(5, 5)
    x = reference.linalg_lu_solve(*reference.linalg_lu_factor(a), b, left=left, adjoint=adjoint)
    inverse = exactly(mpmath.inverse, a.conj().T if adjoint else a)
    np.testing.assert_allclose(x, inverse @ b if left else b @ inverse, 1e-9)


def test_the_determinant_is_leibnizs_sum():
    a = noise(3, 5, 5)
    right = [leibniz(each) for each in a]
    sign, logarithm = reference.linalg_slogdet(a)
    np.testing.assert_allclose(reference.linalg_det(a), right, 1e-11)
    np.testing.assert_allclose(sign * np.exp(logarithm), right, 1e-11)
    assert reference.linalg_det(np.zeros((0, 0))) == 1
    assert reference.linalg_slogdet(np.zeros((2, 2))) == (0, -np.inf)


@pytest.mark.parametrize("rank", [4, 3, 2])
def test_the_gradient_of_the_determinant_is_the_cofactors_at_any_rank(rank):
    a = np.round(2 * noise(4, rank)) @ np.round(2 * noise(rank, 4))
    minors = [[np.delete(np.delete(a, i, 0), j, 1) for j in range(4)] for i in range(4)]
    right = [[(-1) ** (i + j) * leibniz(minors[i][j]) for j in range(4)] for i in range(4)]
    expected = expect("linalg_det", "complex64", upstream=1j, A=a)["A"]
    assert judged_elements(expected, "complex64").all()
    assert allows(expected, 1j * np.conj(right))
    assert allows(expected, np.zeros((4, 4))) == (rank == 2)


@pytest.mark.parametrize("scale", [1e-9, 0.3, 3, 20])
def test_the_exponential_lies_within_its_own_bound_of_mpmaths(scale):
    a = scale * noise(4, 4)
    expected = expect("linalg_matrix_exp", "complex128", input=a)
    assert allows(expected, exactly(mpmath.expm, a))
    assert not allows(expected, expected.value * (1 + 1e-7))
    np.testing.assert_array_equal(reference.linalg_matrix_exp(a), expected.value)


@pytest.mark.parametrize("n", [-5, -1, 0, 1, 2, 11])
def test_a_power_lies_within_its_own_bound_of_mpmaths(n):
    a = noise(4, 4)
    right = exactly(lambda x: x**n, a)
    np.testing.assert_allclose(reference.linalg_matrix_power(a, n), right, 1e-9)
    assert allows(expect("linalg_matrix_power", "complex128", input=a, n=n), right)


def test_either_of_two_tied_pivots_is_right_but_a_small_one_is_not():
    a = np.float32([[1, 2], [-1, 3]])
    of_lu, _ = expect("linalg_lu_factor", A=a)
    for lu, pivots in (([[1, 2], [-1, 5]], [1, 2]), ([[-1, 3], [-1, 5]], [2, 2])):
        seen = {"out": np.float32(lu), "out_1": np.int32(pivots)}
        assert allows(of_lu.given(seen), lu)
        assert not allows(of_lu.given(seen), np.multiply(lu, 1.001))
        assert failures(of_lu, A=a, **seen) == []
    a = np.float32([[1, 2], [4, 3]])
    seen = {"out": np.float32([[1, 2], [4, -5]]), "out_1": np.int32([1, 2])}
    of_lu, _ = expect("linalg_lu_factor", A=a)
    assert failures(of_lu, A=a, **seen) == ["the excess of |L| over its limit"]


def test_a_nearly_singular_matrix_still_needs_a_cholesky_factor_of_the_right_form():
    a, lower = np.float32([[1, 1], [1, 1 + 2**-22]]), np.array([[1, 0], [1, 2**-11]])
    expected = expect("linalg_cholesky", input=a)
    assert expected.may_raise
    assert not allows(expected, lower + 1e-9 * np.eye(2, k=1))
    assert failures(expected, input=a, out=lower * [1, 1.2]) == []
    assert failures(expected, input=a, out=lower * [1, 9]) == ["L·Lᴴ − input"]
    assert failures(expected, input=a, out=-lower) == ["diag(out) − |diag(out)|"]


def test_only_the_hermitian_part_of_choleskys_gradient_is_judged():
    # L[1,0] is A[1,0]/√A[0,0].
    upstream = [[0, 0], [1, 0]]
    expected = expect("linalg_cholesky", upstream=upstream, input=np.eye(2))["input"]
    answers = np.array([[[0, 0.5], [0.5, 0]], [[0, 0], [1, 0]], [[0, 1], [1, 0]]])
    assert [allows(expected.given({"input": x}), x) for x in answers] == [True, True, False]


def test_nan_must_reach_what_depends_on_it_and_no_other_matrix():
    a = np.float32([[[1, np.nan], [1, 1]], [[1, np.nan], [0, 1]], np.eye(2)])
    expected = expect("linalg_det", A=a)
    answers = [np.nan, np.nan, 1], [np.nan, 1, 1], [1, 1, 1], [np.nan] * 3
    assert [allows(expected, x) for x in answers] == [True, True, False, False]
