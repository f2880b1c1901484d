"""Sorting, against Python's own, and the bounds against every answer that a kernel could give."""

from itertools import permutations, product

import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

NAN = np.nan
TIED = np.array([2, NAN, 0, 2, NAN], np.float32)


def key(value):
    return (1, 0) if value != value else (0, value)


@pytest.mark.parametrize(("dim", "descending"), list(product([0, 1, -1], [False, True])))
@pytest.mark.parametrize(
    "pool", [[NAN, -np.inf, -0.0, 0, 1], [-(2**63), 2**53, 2**53 + 1]], ids=str
)
def test_every_lane_is_in_the_order_of_pythons_stable_sort(pool, dim, descending):
    x = np.random.default_rng(0).choice(pool, (3, 20, 4))

    def naive(lane):
        return sorted(range(len(lane)), key=lambda i: key(lane[i]), reverse=descending)

    order = np.apply_along_axis(naive, dim, x)
    values, indices = reference.sort(x, dim, descending)
    np.testing.assert_array_equal(indices, order, strict=True)
    assert values.tobytes() == np.take_along_axis(x, order, dim).tobytes()
    np.testing.assert_array_equal(reference.argsort(x, dim, descending), order)
    np.testing.assert_array_equal(reference.topk(x, 2, dim, descending)[1], order.take([0, 1], dim))
    if not descending:
        np.testing.assert_array_equal(reference.kthvalue(x, 3, dim)[1], order.take(2, dim))


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: reference.sort([1], 1), "dim"),
        (lambda: reference.argsort([1], descending="yes"), "descending"),
        (lambda: reference.topk([1, 2], 3), "k"),
        (lambda: reference.kthvalue([1, 2], 0), "k"),
    ],
)
def test_a_refusal_names_the_argument(call, name):
    with pytest.raises((ValueError, TypeError, IndexError), match=f"^{name} "):
        call()


def passes(expected, seen):
    return all(allows(each.given(seen), seen[name]) for name, each in expected.items())


def allowed(name, candidates, **args):
    expected = dict(zip(("out", "out_1"), expect(name, input=TIED, **args), strict=True))
    answers = {at: {"out": TIED[np.array(at) % 5], "out_1": np.array(at)} for at in candidates}
    return {at for at, seen in answers.items() if passes(expected, seen)}


def test_an_unstable_sort_may_exchange_equal_keys_and_nothing_else():
    right = {(2, *twos, *nans) for twos in permutations([0, 3]) for nans in permutations([1, 4])}
    candidates = [*permutations(range(5)), (2, 0, 0, 1, 4), (2, 3, 3, 4, 4), (2, 0, 3, 1, -1)]
    assert allowed("sort", candidates) == right
    assert allowed("sort", candidates, stable=True) == {(2, 0, 3, 1, 4)}


def test_topk_may_take_either_of_a_tie_and_unless_sorted_in_any_order():
    pairs = list(product(range(-1, 6), repeat=2))
    assert allowed("topk", pairs, k=2, largest=False) == {(2, 0), (2, 3)}
    assert allowed("topk", pairs, k=2, largest=False, sorted=False) == {
        (2, 0),
        (2, 3),
        (0, 2),
        (3, 2),
    }
    assert allowed("kthvalue", [(i,) for i in range(6)], k=3, keepdim=True) == {(0,), (3,)}


def test_unsorted_values_and_indices_must_be_in_one_order():
    args = {"input": TIED, "k": 2, "largest": False, "sorted": False}
    seen = {"out": np.array([0.0, 2]), "out_1": np.array([0, 2])}
    assert not passes({"out_1": expect("topk", **args)[1]}, seen)


def test_the_gradient_follows_the_returned_indices_or_without_them_any_right_ones():
    expected = expect("topk", upstream=[5, 7], input=TIED, k=2, largest=False)
    answers = (
        [7, 0, 5, 0, 0],
        [0, 0, 5, 7, 0],
        [3.5, 0, 5, 3.5, 0],
        [7, 0, 5, 7, 0],
        [5, 0, 7, 0, 0],
    )
    for forward, verdicts in (
        ({}, [1, 1, 0, 0, 0]),
        ({"out_1": np.array([2, 3])}, [0, 1, 0, 0, 0]),
    ):
        assert [passes(expected, forward | {"input": np.array(x)}) for x in answers] == verdicts


@pytest.mark.parametrize(
    ("line", "value", "right"),
    [([-0.0, 0.0], 0.0, True), ([-0.0, 0.0], -0.0, True), ([-0.0, -0.0], 0.0, False)],
)
def test_kthvalue_may_give_either_zero_only_if_its_line_has_both(line, value, right):
    x = np.array([line, [-0.0, 0.0]], np.float32)
    seen = {"out": np.float32([value, 0]), "out_1": np.array([0, 1])}
    assert passes({"out": expect("kthvalue", input=x, k=2)[0]}, seen) == right
