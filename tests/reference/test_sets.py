"""unique and unique_consecutive, against Python's own sets and groups."""

from itertools import groupby

import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference as ref

NAN = np.nan
X = np.random.default_rng(0).integers(0, 2, (9, 2, 2))


def test_unique_is_the_sorted_set_of_the_elements():
    x = X * 3 - X[::-1]
    out, inverse, counts = ref.unique(x, return_inverse=True, return_counts=True)
    assert out.tolist() == sorted(set(x.flat))
    assert counts.tolist() == [x.ravel().tolist().count(value) for value in out]
    np.testing.assert_array_equal(out[inverse], x, strict=True)


@pytest.mark.parametrize("dim", [0, 1, -1])
def test_slices_are_compared_as_lists_are(dim):
    x, rows = np.moveaxis(X, 0, dim), [tuple(each.flat) for each in X]
    out, inverse = ref.unique(x, return_inverse=True, dim=dim)
    assert [tuple(each.flat) for each in np.moveaxis(out, dim, 0)] == sorted(set(rows))
    np.testing.assert_array_equal(out.take(inverse, dim), x)
    runs, counts = ref.unique_consecutive(x.repeat(2, dim), return_counts=True, dim=dim)
    assert counts.tolist() == [2 * len(list(run)) for _, run in groupby(rows)]
    np.testing.assert_array_equal(runs.repeat(counts // 2, dim), x)


def test_no_nan_equals_another_but_the_zeros_are_equal():
    out, counts = ref.unique([NAN, 2, 0.0, 2, -0.0, NAN], return_counts=True)
    np.testing.assert_array_equal(out, [0, 2, NAN, NAN])
    assert counts.tolist() == [2, 2, 1, 1]
    assert ref.unique_consecutive([NAN, NAN, 0.0, -0.0], return_counts=True)[1].tolist() == [
        1,
        1,
        2,
    ]


def passes(outputs, **args):
    seen = dict(zip(("out", "out_1", "out_2"), map(np.array, outputs), strict=True))
    expected = expect("unique", **args, return_inverse=True, return_counts=True)
    return all(allows(e.given(seen), x) for e, x in zip(expected, seen.values(), strict=True))


def test_each_nan_must_get_a_place_of_its_own():
    x, out = np.array([2, NAN, 2, NAN]), [2, NAN, NAN]
    assert passes((out, [0, 1, 0, 2], [2, 1, 1]), input=x)
    assert passes((out, [0, 2, 0, 1], [2, 1, 1]), input=x)
    assert not passes((out, [0, 1, 0, 1], [2, 1, 1]), input=x)
    assert not passes((out, [0, 1, 0, 2], [2, 0, 0]), input=x)


def test_unsorted_outputs_must_agree_on_one_order():
    x = np.array([3.0, 1, 3, 2])
    assert passes(([3.0, 1, 2], [0, 1, 0, 2], [2, 1, 1]), input=x, sorted=False)
    assert not passes(([3.0, 1, 2], [0, 1, 0, 2], [2, 1, 1]), input=x)
    assert not passes(([3.0, 1, 2], [2, 0, 2, 1], [2, 1, 1]), input=x, sorted=False)
    assert not passes(([3.0, 1, 2], [0, 1, 0, 2], [1, 1, 2]), input=x, sorted=False)
    assert not passes(([3.0, 1, 1], [0, 1, 0, 2], [2, 1, 1]), input=x, sorted=False)


@pytest.mark.parametrize("name", ["unique", "unique_consecutive"])
def test_a_zero_may_be_positive_only_if_one_of_its_group_is(name):
    assert allows(expect(name, input=np.array([-0.0, 0.0])), [0.0])
    assert not allows(expect(name, input=np.array([-0.0, -0.0])), [0.0])
