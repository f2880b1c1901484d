"""The shape family, against the element that each definition names."""

import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference as ref

NAN, INF = np.nan, np.inf
X = np.random.default_rng(0).standard_normal((2, 3, 4))


def assert_built(got, shape, element):
    right = np.array([element(*at) for at in np.ndindex(shape)], float).reshape(shape)
    np.testing.assert_array_equal(got, right, strict=True)


def test_cat_and_stack_put_each_part_after_the_one_before():
    joined = ref.cat([X, np.zeros(0), -X[:, :1]], -2)
    assert_built(joined, (2, 4, 4), lambda i, j, k: X[i, j, k] if j < 3 else -X[i, 0, k])
    assert_built(ref.stack((X, -X), -2), (2, 3, 2, 4), lambda i, j, n, k: (-1) ** n * X[i, j, k])
    assert ref.stack([1.0, 2.0]).tolist() == [1, 2]


def test_flip_reverses_the_named_axes():
    assert_built(ref.flip(X, (-1, 0)), X.shape, lambda i, j, k: X[1 - i, j, 3 - k])
    assert ref.flip(2.0, [0]) == 2


@pytest.mark.parametrize("shift", [0, 1, -1, 7, -(2**33) - 1])
def test_roll_moves_each_element_on(shift):
    rolled = ref.roll(X, (shift, 1, 1), (1, 2, -1))
    assert_built(rolled, X.shape, lambda i, j, k: X[i, (j - shift) % 3, (k - 2) % 4])
    assert_built(ref.roll(X, shift).ravel(), (24,), lambda n: X.flat[(n - shift) % 24])


def test_tile_repeats_the_whole_and_repeat_interleave_each_slice():
    assert_built(ref.tile(X, (2, 3)), (2, 6, 12), lambda i, j, k: X[i, j % 3, k % 4])
    assert_built(ref.tile(X[0, 0], (2, 2)), (2, 8), lambda i, k: X[0, 0, k % 4])
    assert_built(ref.repeat_interleave(X, 2), (48,), lambda n: X.flat[n // 2])
    counted = ref.repeat_interleave(X, [1, 0, 2], 1, output_size=3)
    assert_built(counted, X.shape, lambda i, j, k: X[i, (0, 2, 2)[j], k])


@pytest.mark.parametrize("offset", [*range(-4, 6), 2**40, -(2**40)])
def test_triangles_and_diagonals(offset):
    lower = ref.tril(X, offset)
    assert_built(lower, X.shape, lambda n, i, j: X[n, i, j] if j <= i + offset else 0)
    np.testing.assert_array_equal(lower + ref.triu(X, offset + 1), X)
    inside = [k for k in range(4) if 0 <= k + offset < 2]
    cut = ref.diagonal(X, offset, 2, 0)
    assert_built(cut, (3, len(inside)), lambda j, n: X[inside[n] + offset, j, inside[n]])


@pytest.mark.parametrize("args", [(0, -2, -1), (2, 3, 0), (-1, 1, 2)])
def test_diagonal_undoes_diag_embed_which_is_zero_elsewhere(args):
    embedded = ref.diag_embed(X, *args)
    np.testing.assert_array_equal(ref.diagonal(embedded, *args), X)
    assert np.count_nonzero(embedded) == X.size
    assert embedded.size == 6 * (4 + abs(args[0])) ** 2


def test_rot90_turns_from_the_first_axis_towards_the_second():
    assert_built(ref.rot90(X, 1, (1, 2)), (2, 4, 3), lambda n, i, j: X[n, j, 3 - i])
    np.testing.assert_array_equal(ref.rot90(X, -5, (1, 2)), ref.rot90(X, 1, (2, 1)))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ref.cat([x]),
        lambda x: ref.flip(x, []),
        lambda x: ref.roll(x, 0),
        lambda x: ref.tile(x, ()),
        lambda x: ref.diagonal(x),
        lambda x: ref.rot90(x, 4),
    ],
)
def test_a_result_is_no_view_of_the_input(call):
    assert not np.shares_memory(call(X), X)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: ref.cat([]), "tensors"),
        (lambda: ref.cat([X, X[:1]], 1), "tensors"),
        (lambda: ref.stack([X], 4), "dim"),
        (lambda: ref.flip(X, (0, -3)), "dims"),
        (lambda: ref.roll(X, (1, 1)), "shifts"),
        (lambda: ref.tile(X, (-1,)), "dims"),
        (lambda: ref.repeat_interleave(X, [1, 2], 1), "repeats"),
        (lambda: ref.repeat_interleave(X, 2, 0, output_size=3), "output_size"),
        (lambda: ref.tril([1.0]), "input"),
        (lambda: ref.diagonal(X, 0, 1, -2), "dim1"),
        (lambda: ref.diag_embed(X, dim2=4), "dim2"),
        (lambda: ref.rot90(X, 1, (0,)), "dims"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, name):
    with pytest.raises((ValueError, TypeError, IndexError), match=name):
        call()


def test_moved_values_are_exact_and_a_nan_that_is_cut_out_is_gone():
    expected = expect("tril", input=np.float32([[-0.0, NAN]]))
    answers = ([-0.0, 0], [0.0, 0], [-0.0, NAN], [-0.0, 1e-45])
    assert [allows(expected, x) for x in answers] == [1, 0, 0, 0]


def test_the_gradient_of_copies_is_a_sum_and_of_one_copy_exact():
    args = {"input": np.ones(2, "float32"), "repeats": np.array([1, 3])}
    gradient = expect("repeat_interleave", upstream=[1, 1e4, 1, -1e4], **args)["input"]
    assert [allows(gradient, x) for x in ([1, 1.001], [1, 1.01], [1 + 2**-23, 1])] == [1, 0, 0]


def test_each_tensor_of_a_list_gets_its_own_part_of_the_gradient():
    gradients = expect("cat", upstream=[1, 2, 3], tensors=[np.ones(1), np.ones(0), np.ones(2)])
    assert [each.value.tolist() for each in gradients.values()] == [[1], [], [2, 3]]


def test_a_masked_gradient_may_be_nan_only_under_an_upstream_that_is_not_finite():
    gradient = expect("tril", upstream=[[1, INF, 2]], input=np.ones((1, 3)))["input"]
    assert [allows(gradient, x) for x in ([1, 0, 0], [1, NAN, 0], [1, 0, NAN])] == [1, 1, 0]
