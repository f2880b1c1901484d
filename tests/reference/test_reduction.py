"""The reductions against the standard library and mpmath, and what their bounds allow."""

import math
import statistics

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.engine.judge import judge_total

NAN, INF = np.nan, np.inf
X = np.random.default_rng(0).integers(-3, 4, (2, 3, 4)) * 0.7
NAIVE = {
    "sum": math.fsum,
    "nansum": math.fsum,
    "mean": statistics.fmean,
    "nanmean": statistics.fmean,
    "amax": max,
    "amin": min,
    "var": statistics.variance,
    "std": statistics.stdev,
    "logsumexp": lambda terms: float(mpmath.log(mpmath.fsum(map(mpmath.exp, terms)))),
    "all": all,
    "any": any,
    "count_nonzero": lambda terms: sum(term != 0 for term in terms),
}
ALONG_ONE = {
    "prod": math.prod,
    "argmax": lambda terms: terms.index(max(terms)),
    "argmin": lambda terms: terms.index(min(terms)),
    "median": statistics.median_low,
}


def f32(*values):
    return np.array(values, np.float32)


def looped(function, dim):
    axes = range(X.ndim) if dim is None else [d % X.ndim for d in np.atleast_1d(dim)]
    groups = {}
    for index in np.ndindex(X.shape):
        kept = tuple(i for axis, i in enumerate(index) if axis not in axes)
        groups.setdefault(kept, []).append(float(X[index]))
    shape = [n for axis, n in enumerate(X.shape) if axis not in axes]
    return np.reshape([function(terms) for terms in groups.values()], shape)


@pytest.mark.parametrize(
    ("name", "dim"),
    [(name, dim) for name in NAIVE | ALONG_ONE for dim in (None, 0, -2, 2)]
    + [(name, dim) for name in NAIVE for dim in ((2, 0), [-1, 1])],
)
def test_against_a_loop(name, dim):
    out = getattr(reference, name)(X, dim)
    out = out[0] if isinstance(out, tuple) else out
    np.testing.assert_allclose(out, looped((NAIVE | ALONG_ONE)[name], dim), 0, 1e-12, strict=True)


@pytest.mark.parametrize("how", ["linear", "lower", "higher", "nearest", "midpoint"])
@pytest.mark.parametrize("q", [0.5, [0.3], [0, 0.25, 0.75, 1]])
@pytest.mark.parametrize("dim", [None, 1, -1])
def test_quantile_against_numpy(how, q, dim):
    out = reference.quantile(X, q, dim, True, interpolation=how)
    right = np.quantile(X, q, dim, method=how, keepdims=True)
    np.testing.assert_allclose(out, right, 0, 1e-12, strict=True)


@pytest.mark.parametrize(
    ("name", "terms", "right"),
    [
        *((name, [], NAN) for name in ("mean", "nanmean", "var")),
        *((name, [1, NAN, 2], NAN) for name in ("amax", "amin", "logsumexp", "std")),
        ("sum", [], 0),
        ("prod", [], 1),
        ("all", [], True),
        ("logsumexp", [], -INF),
        ("logsumexp", [-INF, -INF], -INF),
        ("logsumexp", [INF, 1e308], INF),
        ("nansum", [INF, NAN], INF),
        ("nanmean", [NAN], NAN),
        ("argmin", [1, NAN, 0], 1),
        ("var", [0.1] * 3, 0),
        ("var", [2.0**52 + 1, 2.0**52 + 2], 0.5),
        ("std", [-(2.0**1000), 0, 2.0**1000], 2.0**1000),
        ("median", [1, 2, NAN], (NAN, 2)),
        ("sum", np.int8([100, 100]), 200),
        ("sum", [2**53, 1], 2**53 + 1),
    ],
)
def test_at_the_edges(name, terms, right):
    np.testing.assert_equal(getattr(reference, name)(terms, 0), right)


def test_dtype_converts_the_terms_first():
    assert reference.sum([1 + 2.0**-30, -1], dtype="float32") == 0
    assert reference.sum(np.int64([2**31, 5]), dtype="int32") == 5 - 2**31


def test_an_empty_dim_means_every_axis_but_for_all_and_any():
    assert reference.sum(X, ()).shape == ()
    assert reference.any(X, ()).shape == X.shape


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: reference.sum(X, 3), "dim"),
        (lambda: reference.var(X, (0, -3)), "dim"),
        (lambda: reference.argmax(X, (0, 1)), "dim"),
        (lambda: reference.amax(X[:0], 0), "dim"),
        (lambda: reference.mean(X, dtype="int64"), "dtype"),
        (lambda: reference.std(X, correction="1"), "correction"),
        (lambda: reference.quantile(X, [0.5, NAN]), "q"),
        (lambda: reference.quantile(X, 0.5, interpolation="cubic"), "interpolation"),
    ],
)
def test_a_refusal_names_the_argument(call, name):
    with pytest.raises(
        (ValueError, TypeError, IndexError), match=f"{name} must|{name} names|{name}$"
    ):
        call()


@pytest.mark.parametrize(("dtype", "mean"), [("float32", 1e3), ("float64", 1e6)])
def test_a_variance_from_raw_moments_is_refused(dtype, mean):
    x = (mean + np.random.default_rng(1).standard_normal(8)).astype(dtype)
    expected = expect("var", dtype, input=x, correction=0)
    assert allows(expected, ((x - x.mean()) ** 2).mean())
    assert not allows(expected, (x * x).mean() - x.mean() ** 2)


@pytest.mark.parametrize("name", ["sum", "mean", "nanmean", "prod", "var", "std", "logsumexp"])
def test_float64_rounded_to_float32_is_refused(name):
    x = np.random.default_rng(2).standard_normal(50)
    expected, right = expect(name, "float64", input=x, dim=0), getattr(reference, name)(x, 0)
    assert allows(expected, right)
    assert not allows(expected, right.astype(np.float32))


def test_argmax_takes_the_first_tie_but_any_nan():
    for terms, verdicts in ((f32(2, 1, 2), [1, 0, 0]), (f32(NAN, 1, NAN), [1, 0, 1])):
        assert [allows(expect("argmax", input=terms), i) for i in range(3)] == verdicts


def test_the_index_of_a_median_may_be_that_of_any_equal_term():
    _, index = expect("median", input=f32(2, 1, 2, 3), dim=0)
    assert [allows(index, i) for i in range(4)] == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("name", "more"), [("amax", {}), ("median", {}), ("quantile", {"q": 0.75})]
)
def test_ties_share_exactly_one_gradient(name, more):
    expected = expect(name, upstream=6, input=f32(2, 1, 2), **more)["input"]

    def passes(*answer):
        return allows(expected, answer) and not judge_total({"input": f32(*answer)}, expected.total)

    assert passes(6, 0, 0) and passes(3, 0, 3)
    assert not (passes(6, 0, 6) or passes(2, 2, 2) or passes(7, 0, -1))


def test_a_position_is_in_doubt_only_where_it_is_rounded():
    x = np.arange(11, dtype=np.float32)
    for q, verdicts in ((0.5, [0, 1, 0]), (0.7, [1, 1, 0])):
        expected = expect("quantile", input=x, q=q, interpolation="lower")
        assert [allows(expected, round(10 * q) + step) for step in (-1, 0, 1)] == verdicts


def test_the_gradient_for_q_on_a_term_lies_between_the_two_slopes():
    expected = expect("quantile", upstream=1, input=f32(0, 1, 4), q=np.array(0.5, np.float32))["q"]
    assert [allows(expected, slope) for slope in (0, 2, 4, 6, 7)] == [0, 1, 1, 1, 0]


def test_equal_terms_are_a_kink_of_std():
    expected = expect("std", upstream=1, input=f32(3, 3))["input"]
    assert [allows(expected, [g, -g]) for g in (0, 0.7, 0.72, NAN)] == [1, 1, 0, 0]


def test_a_masked_term_of_logsumexp_has_no_gradient():
    expected = expect("logsumexp", upstream=2, input=f32(5, -INF), dim=0)["input"]
    assert [allows(expected, [2, g]) for g in (0, 1e-38, NAN)] == [1, 0, 0]
