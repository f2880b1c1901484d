"""The scans against plain loops and mpmath, and what their bounds allow."""

import operator
from dataclasses import replace
from itertools import accumulate
from math import comb

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.cases import catalogue
from opdiff.reference.bounds.precision import Precision

NAN, INF = np.nan, np.inf
X = np.random.default_rng(0).standard_normal((3, 4, 5))
STEPS = {
    "cumsum": operator.add,
    "cumprod": operator.mul,
    "cummax": max,
    "cummin": min,
    "logcumsumexp": lambda a, b: float(mpmath.log(mpmath.exp(a) + mpmath.exp(b))),
}


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("scale", [1, 1000])
def test_a_scan_is_its_loop(name, dim, scale):
    x = X * scale
    got = getattr(reference, name)(x, dim)
    if isinstance(got, tuple):
        np.testing.assert_array_equal(np.take_along_axis(x, got[1], dim), got[0])
        got = got[0]
    looped = np.apply_along_axis(lambda line: list(accumulate(line, STEPS[name])), dim, x)
    np.testing.assert_allclose(got, looped, 1e-13, 1e-14, strict=True)


@pytest.mark.parametrize("n", [0, 1, 2, 3])
def test_the_nth_difference_has_binomial_weights(n):
    terms = [(-1) ** (n - k) * comb(n, k) * X[..., k : k + 5 - n] for k in range(n + 1)]
    np.testing.assert_allclose(reference.diff(X, n), sum(terms), 0, 1e-14)


def test_diff_undoes_cumsum():
    sums = reference.cumsum(X, 1)
    np.testing.assert_allclose(reference.diff(sums, dim=1, prepend=0 * X[:, :1]), X, 0, 1e-14)


def test_integers_are_exact_and_widen_unless_told_not_to():
    assert reference.cumsum([2**53, 1], 0).tolist() == [2**53, 2**53 + 1]
    assert reference.cumsum([True, True], 0).tolist() == [1, 2]
    assert reference.cumprod(np.int8([16, 16]), 0).tolist() == [16, 256]
    assert reference.cumprod(np.int8([16, 16]), 0, dtype="int8").tolist() == [16, 0]
    assert reference.diff(np.uint8([1, 0])).tolist() == [255]


def test_special_values():
    got = reference.logcumsumexp([-INF, -INF, 1, INF, INF, NAN, 0], 0)
    np.testing.assert_array_equal(got, [-INF, -INF, 1, INF, INF, NAN, NAN])
    np.testing.assert_array_equal(reference.cummax([1, NAN, 3], 0), [[1, NAN, NAN], [0, 1, 1]])


@pytest.mark.parametrize(
    ("name", "args", "says"),
    [
        ("cumsum", (X, 3), "dim"),
        ("cummin", (1.0, -2), "dim"),
        ("diff", (1.0,), "input"),
        ("diff", (X, -1), "n must"),
        ("diff", (X, 1, 0, X[:, :1]), "prepend"),
    ],
)
def test_a_refusal_names_the_argument(name, args, says):
    with pytest.raises((ValueError, IndexError), match=says):
        getattr(reference, name)(*args)


def test_any_index_of_the_record_so_far_is_allowed_and_the_gradient_follows_it():
    args = {"input": floats(5, 5, 1, 5), "dim": 0}
    indices = expect("cummax", **args)[1]
    answers = [0, 0, 0, 0], [0, 1, 0, 3], [0, 1, 2, 3], [0, 1, 3, 3]
    assert [allows(indices.given({"out_1": np.array(a)}), a) for a in answers] == [1, 1, 0, 0]
    gradient = expect("cummax", upstream=[1, 2, 4, 8], **args)["input"]
    first = gradient.given({"out_1": np.zeros(4, int)})
    assert [allows(first, g) for g in ([15, 0, 0, 0], [1, 6, 0, 8])] == [1, 0]


def test_a_product_may_vanish_only_where_a_run_of_its_factors_underflows():
    dipping = expect("cumprod", input=floats(2**-80, 2**-80, 2**100), dim=0)
    assert allows(dipping, [2**-80, 0, 0])
    assert not allows(dipping, [0, 0, 0])
    assert not allows(expect("cumprod", input=floats(2**-60, 2**-60), dim=0), [2**-60, 0])


def test_the_first_zero_of_a_product_gets_a_gradient():
    gradient = expect("cumprod", upstream=[1] * 4, input=floats(2, 0, 3, 0), dim=0)["input"]
    assert [allows(gradient, [1, g, 0, 0]) for g in (8, 0, NAN)] == [1, 0, 0]


def test_early_terms_must_survive_a_later_maximum():
    expected = expect("logcumsumexp", input=floats(0, 200), dim=0)
    assert [allows(expected, [y, 200]) for y in (0, 1e-5, -INF)] == [1, 0, 0]


@pytest.mark.parametrize("name", ["cumprod", "prod"])
def test_a_repeated_factor_is_rounded_alike_in_every_branch_of_a_tree(name):
    factors = np.random.default_rng(0).uniform(0.8, 1.2, (200, 1)).astype("float32")
    tree = factors
    for _ in range(7):
        tree = tree * tree
    p = replace(Precision.of("float32"), random=True)
    out = catalogue.load(name).expected(p, {"input": np.repeat(factors, 128, 1), "dim": 1})["out"]
    last = out.map(lambda part: part.reshape(200, -1)[:, -1:])
    assert allows(last, tree) and not allows(last, tree * np.float32(1.0001))
