"""The selection family, against loops and mpmath, and what its bounds allow."""

from collections import Counter

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference as ref

NAN, INF = np.nan, np.inf
RNG = np.random.default_rng(0)
X, MASK = RNG.standard_normal((2, 3, 4)), RNG.random((3, 4)) < 0.5
INDEX = np.array([2, 0, 2, 2])


def assert_built(got, shape, element):
    right = np.array([element(*at) for at in np.ndindex(shape)], float).reshape(shape)
    np.testing.assert_allclose(got, right, 1e-14, strict=True)


def test_slices_are_read_added_to_and_filled():
    assert_built(ref.index_select(X, -2, INDEX), (2, 4, 4), lambda i, j, k: X[i, INDEX[j], k])
    source = RNG.standard_normal((2, 4, 4))
    assert_built(
        ref.index_add(X, 1, INDEX, source, alpha=0.3),
        X.shape,
        lambda i, j, k: sum((0.3 * source[i, n, k] for n in range(4) if INDEX[n] == j), X[i, j, k]),
    )
    filled = ref.index_fill(X, 2, [-1, 1], 7)
    assert_built(filled, X.shape, lambda i, j, k: 7 if k % 2 else X[i, j, k])


def test_integers_keep_their_type_and_every_digit():
    assert ref.index_add(np.int8([127]), 0, [0], np.int8([1]), alpha=2).tolist() == [-127]
    assert ref.masked_fill([0], [True], 2**53 + 1).tolist() == [2**53 + 1]
    assert ref.where([True], 3, np.int8([1])).dtype == np.int8
    assert ref.searchsorted([2**53, 2**53 + 1], 2**53 + 1) == 1


def test_take_reads_the_flattened_input_and_take_along_dim_broadcasts():
    assert_built(ref.take(X.T, [[1], [-1]]), (2, 1), lambda n, _: (X[1, 0, 0], X[1, 2, 3])[n])
    index = RNG.integers(-3, 3, (5, 6, 1))
    along = ref.take_along_dim(X[:1], index, 1)
    assert_built(along, (5, 6, 4), lambda i, j, k: X[0, index[i, j, 0], k])
    assert ref.take_along_dim(X, [[5], [0]]).tolist() == [X[0, 1, 1], X[0, 0, 0]]


def test_masks_broadcast_and_run_in_row_major_order():
    chosen = [at for at in np.ndindex(X.shape) if MASK[at[1:]]]
    assert ref.masked_select(X, MASK).tolist() == [X[at] for at in chosen]
    scattered = ref.masked_scatter(X, MASK, np.arange(30.0))
    assert_built(scattered, X.shape, lambda *at: chosen.index(at) if at in chosen else X[at])
    assert_built(ref.masked_fill(X, MASK, 7), X.shape, lambda *at: 7 if at in chosen else X[at])
    blend = ref.where(MASK, X[:, :1], X)
    assert_built(blend, X.shape, lambda i, j, k: X[i, 0 if MASK[j, k] else j, k])
    assert ref.nonzero(X * MASK).tolist() == [list(at) for at in chosen]
    assert list(zip(*ref.nonzero(X * MASK, as_tuple=True), strict=True)) == chosen


def test_nonzero_of_a_0_d_tensor():
    assert [ref.nonzero(x).shape for x in (NAN, -0.0)] == [(1, 0), (0, 0)]
    assert [axis.tolist() for axis in ref.nonzero(2.0, as_tuple=True)] == [[0]]


@pytest.mark.parametrize("order", [0.5, 1, 2, 3, INF])
@pytest.mark.parametrize("size", [1, 1e200])
def test_embedding_scales_the_rows_that_are_too_long(order, size):
    weight = X[0] * [[size], [1], [0.01]]

    def element(n, k):
        row = [abs(mpmath.mpf(x)) for x in weight[INDEX[n]]]
        norm = max(row) if order == INF else sum(x**order for x in row) ** (1 / mpmath.mpf(order))
        return weight[INDEX[n], k] * (0.4 / (norm + 1e-7) if norm > 0.4 else 1)

    got = ref.embedding(INDEX, weight, max_norm=0.4, norm_type=order)
    np.testing.assert_allclose(got, [[float(element(n, k)) for k in range(4)] for n in range(4)])
    assert weight[0, 0] == X[0, 0, 0] * size


def test_the_gradient_of_embedding_leaves_out_the_padding_and_divides_by_frequency():
    args = {"input": INDEX, "weight": np.full((3, 1), 9.0), "upstream": [[1], [2], [3], [8]]}

    def gradient(**options):
        return expect("embedding", **args, **options)["weight"].value.ravel().tolist()

    assert gradient() == gradient(max_norm=1.0) == [2, 0, 12]
    assert gradient(padding_idx=-1) == [2, 0, 0]
    assert gradient(scale_grad_by_freq=True) == [2, 0, 4]


def test_a_scaled_row_has_a_tight_bound_and_only_rows_that_are_read_change():
    weight = np.array([[3.0, 4], [6, 8], [0.3, 0.4]])
    expected = expect("embedding", "float64", input=np.array([0, 2]), weight=weight, max_norm=1.0)
    rows = ([0.6, 0.8], np.array([3, 4]) / 5.0000001, np.float32([0.6, 0.8]), [3, 4], [0, 0])
    assert [allows(expected, [row, weight[2]]) for row in rows] == [1, 1, 0, 0, 0]
    assert not allows(expected, [rows[0], np.nextafter(weight[2], 1)])
    after = expected.updates["weight"]
    assert [allows(after, [rows[0], row, weight[2]]) for row in ([6, 8], [0.6, 0.8])] == [1, 0]


@pytest.mark.parametrize("right", [False, True])
def test_a_search_counts_the_elements_before_each_value(right):
    rows, values = RNG.integers(0, 5, (3, 7)), RNG.integers(-1, 6, (3, 9))
    counts = [
        [sum(x <= value if right else x < value for x in row) for value in sought]
        for row, sought in zip(rows, values, strict=True)
    ]
    assert ref.searchsorted(np.sort(rows), values, right=right).tolist() == counts
    side = "right" if right else "left"
    assert ref.searchsorted(rows, values, side=side, sorter=rows.argsort()).tolist() == counts
    buckets = ref.bucketize([-INF, 1, 1.5, INF, NAN], [1.0, 2], right=right, out_int32=True)
    assert (buckets.tolist(), buckets.dtype) == ([0, right, 1, 2, 2], np.int32)


def test_a_nan_may_be_put_at_either_end_and_an_infinity_at_its_own():
    expected = expect("bucketize", input=np.array([NAN, -INF]), boundaries=np.array([1.0, 2]))
    assert [allows(expected, x) for x in ([2, 0], [0, 0], [1, 0], [2, 2])] == [1, 1, 0, 0]


def test_bincount_counts_or_adds_up():
    labels, weights = RNG.integers(0, 6, 40), RNG.standard_normal(40)
    assert ref.bincount(labels, minlength=8).tolist() == [Counter(labels)[n] for n in range(8)]
    assert_built(ref.bincount(labels, weights), (6,), lambda n: sum(weights[labels == n]))


@pytest.mark.parametrize("alpha", [1, 0.5])
def test_index_add_is_exact_where_nothing_is_added(alpha):
    args = {"dim": 0, "index": np.array([0]), "source": np.float32([2 / alpha]), "alpha": alpha}
    expected = expect("index_add", input=np.ones(2, "float32"), **args)
    answers = ([3 + 2**-22, 1], [3.00001, 1], [3, 1 + 2**-23])
    assert [allows(expected, x) for x in answers] == [1, 0, 0]


def test_a_scalar_is_rounded_to_the_type_and_no_further():
    for dtype, rights in (("float64", [1, 0]), ("float32", [0, 1])):
        args = {"input": np.ones(1, dtype), "mask": np.array([True]), "value": 0.1}
        expected = expect("masked_fill", dtype, **args)
        assert [allows(expected, x) for x in (0.1, np.float32(0.1))] == rights


def test_a_place_that_is_filled_twice_counts_once_in_the_gradient():
    args = {"input": np.ones(3), "dim": 0, "index": np.array([0, 0, -3, 2]), "value": np.ones(())}
    gradients = expect("index_fill", upstream=[1, 10, 100], **args)
    assert [each.value.tolist() for each in gradients.values()] == [[0, 10, 0], 101]


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: ref.index_select(X, 0, [-1]), "index"),
        (lambda: ref.index_add(X, 0, [0], X), "source"),
        (lambda: ref.index_fill(np.int8([0]), 0, [0], 300), "value"),
        (lambda: ref.take(X, [24]), "index"),
        (lambda: ref.take_along_dim(X, np.zeros((3, 1, 1), int), 1), "indices"),
        (lambda: ref.masked_fill(X, MASK * 1, 0), "mask"),
        (lambda: ref.masked_select(X, MASK.T), "mask"),
        (lambda: ref.masked_scatter(X, MASK, [1.0]), "source"),
        (lambda: ref.where(MASK, X, X.T), "other"),
        (lambda: ref.embedding([0], X[0], padding_idx=-4), "padding_idx"),
        (lambda: ref.searchsorted([2, 1], 0), "sorted_sequence"),
        (lambda: ref.searchsorted([1, 2], 0, sorter=[0, 0]), "sorter"),
        (lambda: ref.searchsorted([1, 2], 0, right=True, side="left"), "side"),
        (lambda: ref.bucketize(0, [1, 1]), "boundaries"),
        (lambda: ref.bincount([-1]), "input"),
        (lambda: ref.bincount([1], [1.0, 2]), "weights"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, name):
    with pytest.raises((ValueError, TypeError, IndexError), match=name):
        call()
