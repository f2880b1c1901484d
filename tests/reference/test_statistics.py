"""The statistics against NumPy's and SciPy's own, and what their bounds allow."""

from dataclasses import replace

import numpy as np
import pytest
from drawing import allows, expect
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from opdiff import reference
from opdiff.cases import catalogue
from opdiff.engine.judge import judge_total
from opdiff.reference.bounds.precision import Precision


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def with_gaps():
    x = normal(4, 7)
    return np.where(normal(4, 7, seed=1) > 0.5, np.nan, x)


def answers(op, dtype="float32", **args):
    return catalogue.load(op).expected(Precision.of(dtype), args)


@pytest.mark.parametrize("dim", [0, 1])
def test_mode_agrees_with_scipy(dim):
    x = np.rint(normal(6, 9))
    values, at = reference.mode(x, dim, keepdim=True)
    assert_array_equal(values, stats.mode(x, dim, keepdims=True).mode)
    assert_array_equal(np.take_along_axis(x, at, dim), values)


def test_a_mode_may_be_any_most_frequent_value_but_must_have_its_index():
    expected = answers("mode", input=np.float32([2, 1, 2, 1, 3]))

    def right(value, index):
        seen = {"out": np.array(value, np.float32), "out_1": np.array(index)}
        return all(allows(expected[name].given(seen), x) for name, x in seen.items())

    assert [right(1, 3), right(2, 0), right(2, 1), right(3, 4)] == [True, True, False, False]


def test_nanmedian_is_the_lower_of_the_middle_terms():
    values, at = reference.nanmedian(x := with_gaps(), 1)
    assert_array_equal(values, np.nanquantile(x, 0.5, 1, method="lower"))
    assert_array_equal(x[np.arange(4), at], values)


@pytest.mark.parametrize("how", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_nanquantile_agrees_with_numpy(how):
    x, q = with_gaps(), np.array([0, 0.3, 0.8])
    right = np.nanquantile(x, q, 1, method=how, keepdims=True)
    assert_allclose(reference.nanquantile(x, q, 1, True, interpolation=how), right, strict=True)


@pytest.mark.parametrize("ends", [(0, 0), (-0.7, 1.1)])
def test_histc_agrees_with_numpy(ends):
    x = normal(200)
    assert_array_equal(
        reference.histc(x, 7, *ends), np.histogram(x, 7, ends if any(ends) else None)[0]
    )


def test_histc_lets_an_element_on_an_inexact_edge_fall_either_way_but_only_once():
    expected = answers("histc", input=np.float32([0.05, 0.1]), bins=3, min=0, max=0.3)["out"]

    def right(counts):
        out = np.float32(counts)
        return allows(expected, out) and judge_total({"out": out}, expected.total) is None

    assert [right(x) for x in ([2, 0, 0], [1, 1, 0], [2, 1, 0], [1, 0, 1])] == [1, 1, 0, 0]


def test_histc_counts_an_element_on_an_exact_edge_in_the_upper_bin():
    expected = expect("histc", input=np.float32([1]), bins=4, min=0, max=4)
    assert [allows(expected, x) for x in ([0, 1, 0, 0], [1, 0, 0, 0])] == [True, False]


@pytest.mark.parametrize("p", [2, 1, 0, 0.5, 3, np.inf, -np.inf, -2.5])
def test_dist_is_the_norm_of_the_flat_difference(p):
    a, b = normal(3, 4) + 1j * normal(3, 4, seed=1), normal(4, seed=2)
    assert_allclose(reference.dist(a, b, p), np.linalg.norm((a - b).ravel(), p))


def test_renorm_shortens_only_the_slices_that_are_too_long():
    x = normal(3, 6, 4)
    before = np.linalg.vector_norm(x, axis=(0, 2), ord=3, keepdims=True)
    limit = np.median(before)
    assert_allclose(reference.renorm(x, 3, 1, limit), x * np.minimum(limit / before, 1))


def test_trace_is_the_sum_of_the_eigenvalues_and_does_not_wrap_in_a_narrow_type():
    x = normal(5, 5)
    assert_allclose(reference.trace(x), np.linalg.eigvals(x).sum().real)
    assert reference.trace(np.full((2, 3), 100, np.int8)) == 200


@pytest.mark.parametrize("spacing", [{}, {"dx": 0.3}, {"x": normal(5)}, {"x": normal(2, 5, 3)}])
def test_trapezoid_and_cumulative_trapezoid_agree_with_scipy(spacing):
    y = normal(2, 5, 3, seed=1)
    for name in ("trapezoid", "cumulative_trapezoid"):
        right = getattr(integrate, name)(y, **spacing, axis=1)
        assert_allclose(getattr(reference, name)(y, **spacing, dim=1), right, strict=True)


@pytest.mark.parametrize("correction", [0, 1, 2])
@pytest.mark.parametrize("fweights", [None, np.array([1, 0, 3, 2, 1, 4])])
@pytest.mark.parametrize("aweights", [None, abs(normal(6))])
def test_cov_agrees_with_numpy(correction, fweights, aweights):
    x, weights = (
        normal(3, 6) + 1j * normal(3, 6, seed=1),
        {"fweights": fweights, "aweights": aweights},
    )
    assert_allclose(
        reference.cov(x, correction=correction, **weights), np.cov(x, ddof=correction, **weights)
    )


def test_corrcoef_agrees_with_numpy_at_any_scale():
    x = normal(3, 6) + 1j * normal(3, 6, seed=1)
    assert_allclose(reference.corrcoef(x * [[1e200], [1], [1e-200]]), np.corrcoef(x), atol=1e-14)


def test_the_bound_of_cov_refuses_the_one_pass_formula():
    x = np.float32(1000 + normal(50))
    expected = answers("cov", input=x, correction=0)["out"]
    assert allows(expected, ((x - x.mean()) ** 2).mean())
    assert not allows(expected, (x * x).mean() - x.mean() ** 2)


def test_the_expected_error_of_an_empty_batch_of_integrals():
    p = replace(Precision.of("float32"), random=True)
    args = {"y": np.ones((0, 5), "float32"), "x": np.arange(5, dtype="float32")}
    assert catalogue.load("trapezoid").expected(p, args)["out"].value.shape == (0,)


def test_a_huge_constant_may_be_counted_in_any_one_bin():
    out = expect("histc", input=np.float32([3e38]), bins=4)
    assert all(allows(out, counts) for counts in np.eye(4))
    assert not allows(out, [0, 0, 2, 0]) and judge_total({"out": np.zeros(4)}, out.total)
