"""The placement family, against loops and NumPy's own views."""

import math
import statistics

import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference as ref
from opdiff.engine.judge import judge_total

RNG = np.random.default_rng(0)
X, SOURCE, INDEX = RNG.normal(size=(2, 4, 3)), RNG.normal(size=(2, 5, 3)), [3, 0, 3, 3, 1]


def test_index_copy_writes_one_slice_after_another():
    right = X.copy()
    for k, at in enumerate(INDEX):
        right[:, at] = SOURCE[:, k]
    np.testing.assert_array_equal(ref.index_copy(X, -2, INDEX, SOURCE), right)


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize(
    ("reduce", "f"), [("prod", math.prod), ("mean", statistics.fmean), ("amax", max), ("amin", min)]
)
def test_index_reduce_reduces_what_meets(reduce, f, include_self):
    out = ref.index_reduce(X, 1, INDEX, SOURCE, reduce, include_self=include_self)
    for i, j, k in np.ndindex(X.shape):
        sent = [SOURCE[i, n, k] for n, at in enumerate(INDEX) if at == j]
        assert out[i, j, k] == pytest.approx(f(sent + [X[i, j, k]] * (include_self or not sent)))


@pytest.mark.parametrize(
    ("name", "options", "view"),
    [
        ("slice_scatter", (1, -3, 9, 2), lambda x: x[:, 1::2]),
        ("select_scatter", (-1, -2), lambda x: x[..., 1]),
        ("diagonal_scatter", (1, 2, 1), lambda x: x.diagonal(1, 2, 1)),
    ],
)
def test_a_scatter_changes_its_view_and_nothing_else(name, options, view):
    src = RNG.normal(size=view(X).shape)
    out = getattr(ref, name)(X, src, *options)
    np.testing.assert_array_equal(view(out), src)
    assert (out != X).sum() == src.size


def test_as_strided_is_numpys_view():
    view = np.lib.stride_tricks.as_strided(X.ravel()[2:], (3, 2, 4), (8, 0, 40))
    np.testing.assert_array_equal(ref.as_strided(X, (3, 2, 4), (1, 0, 5), 2), view)
    with pytest.raises(IndexError, match="reaches element 24"):
        ref.as_strided(X, (3, 2, 4), (1, 0, 5), 7)


@pytest.mark.parametrize(("mode", "f"), [("sum", np.sum), ("mean", np.mean), ("max", np.max)])
def test_embedding_bag_reduces_each_bag_without_the_padding(mode, f):
    table, options = X[0], {"mode": mode, "padding_idx": -4}
    right = [table[3], np.zeros(3), f(table[[3, 3, 1]], 0)]
    np.testing.assert_allclose(ref.embedding_bag(INDEX, table, [0, 2, 2], **options), right)
    closed = ref.embedding_bag(INDEX, table, [0, 2, 2, 5], include_last_offset=True, **options)
    np.testing.assert_allclose(closed, right)
    np.testing.assert_allclose(ref.embedding_bag([[3, 3, 1]], table, **options), right[2:])


def test_rows_that_tie_in_an_embedding_bag_share_exactly_one_gradient():
    args = {"input": np.array([[0, 1, 1, 2]]), "weight": np.array([[5.0], [5], [1]]), "mode": "max"}
    expected = expect("embedding_bag", upstream=[[6]], **args)["weight"]

    def passes(*gradient):
        got = np.array(gradient, float)[:, None]
        return allows(expected, got) and judge_total({"weight": got}, expected.total) is None

    assert all(passes(*shares) for shares in [(6, 0, 0), (0, 6, 0), (2, 4, 0)])
    assert not any(passes(*shares) for shares in [(6, 6, 0), (0, 0, 0), (3, 0, 3), (7, -1, 0)])
