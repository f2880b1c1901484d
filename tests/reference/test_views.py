"""The view and subscript operators, against loops over single elements."""

from itertools import product

import numpy as np
import pytest
from drawing import allows, drawn, expect

from opdiff import reference
from opdiff.adapters.native import named_results
from opdiff.engine.judge import judge_total

X = np.arange(24.0).reshape(2, 3, 4)
s = np.s_


def cases(name, count=40):
    return [case.args for case in drawn(name, "forward", "float64", count, small=True)]


def built(shape, element):
    return np.array([element(at) for at in np.ndindex(*shape)]).reshape(shape)


def same(got, right):
    np.testing.assert_array_equal(got, right, strict=True)


@pytest.mark.parametrize("name", ["reshape", "flatten", "unflatten", "squeeze", "unsqueeze"])
def test_a_change_of_shape_keeps_the_row_major_order(name):
    for args in cases(name, 10):
        x = np.asfortranarray(args["input"]).reshape(args["input"].shape)
        out = getattr(reference, name)(**args | {"input": x})
        assert [out[at] for at in np.ndindex(out.shape)] == [x[at] for at in np.ndindex(x.shape)]


@pytest.mark.parametrize(
    ("name", "shape", "args", "right"),
    [
        ("reshape", (2, 3, 4), [(4, -1)], (4, 6)),
        ("reshape", (0, 3), [(-1, 5)], (0, 5)),
        ("reshape", (1, 1), [()], ()),
        ("flatten", (2, 3, 4, 5), [1, -2], (2, 12, 5)),
        ("flatten", (), [], (1,)),
        ("unflatten", (0, 6), [-1, (-1, 2)], (0, 3, 2)),
        ("squeeze", (1, 2, 1, 1), [], (2,)),
        ("squeeze", (1, 2, 1, 1), [(1, -1)], (1, 2, 1)),
        ("squeeze", (1, 2), [()], (1, 2)),
        ("unsqueeze", (2, 3), [-2], (2, 1, 3)),
        ("transpose", (), [0, -1], ()),
        ("movedim", (2, 3, 4, 5), [(0, -1), (2, 0)], (5, 3, 2, 4)),
        ("expand", (1, 3), [(2, 0, -1)], (2, 0, 3)),
        ("narrow", (5,), [0, 5, 0], (0,)),
    ],
)
def test_shapes(name, shape, args, right):
    assert getattr(reference, name)(np.zeros(shape), *args).shape == right


def test_reordering_axes_agrees_with_loops():
    same(reference.transpose(X, -1, 0), built((4, 3, 2), lambda at: X[at[::-1]]))
    cycled = built((3, 4, 2), lambda at: X[at[2], at[0], at[1]])
    same(reference.permute(X, (1, -1, 0)), cycled)
    same(reference.movedim(X, 0, -1), cycled)


@pytest.mark.parametrize("name", ["expand", "repeat"])
def test_copies_wrap_around_the_input(name):
    for args in cases(name, 15):
        x, out = args["input"], getattr(reference, name)(**args)
        for at in np.ndindex(out.shape):
            assert out[at] == x[tuple(np.mod(at[out.ndim - x.ndim :], x.shape).astype(int))]


def test_broadcast_tensors_adds_each_to_the_zeros_of_all():
    for args in cases("broadcast_tensors", 15):
        zeros = sum(np.zeros(x.shape) for x in args["tensors"])
        for x, out in zip(args["tensors"], reference.broadcast_tensors(**args), strict=True):
            same(out, np.asarray(x + zeros))


@pytest.mark.parametrize(
    ("name", "n", "argument", "lengths"),
    [
        ("split", 7, 3, [3, 3, 1]),
        ("split", 2, 9, [2]),
        ("split", 0, 2, [0]),
        ("split", 5, (2, 0, 3), [2, 0, 3]),
        ("chunk", 11, 6, [2, 2, 2, 2, 2, 1]),
        ("chunk", 13, 6, [3, 3, 3, 3, 1]),
        ("chunk", 0, 3, [0, 0, 0]),
        ("tensor_split", 13, 6, [3, 2, 2, 2, 2, 2]),
        ("tensor_split", 2, 3, [1, 1, 0]),
        ("tensor_split", 5, (-9, 1, -1, 9), [0, 1, 3, 1, 0]),
    ],
)
def test_the_parts_have_these_lengths_and_join_into_the_input(name, n, argument, lengths):
    x = np.arange(2.0 * n).reshape(2, n)
    parts = getattr(reference, name)(x, argument, -1)
    assert [part.shape[1] for part in parts] == lengths
    same(np.hstack(parts), x)


def test_narrow_and_unbind_take_slices():
    same(reference.narrow(X, -1, -3, 2), X.take([1, 2], 2))
    same(np.stack(reference.unbind(X, 1), 1), X)
    assert reference.unbind(X[:0]) == ()


def naive_getitem(x, indices):
    """Turn each item into what it says of one axis, and look up one element at a time."""
    taken = [np.ndim(i) if np.asarray(i).dtype == bool else i is not None for i in indices]
    rest = [s[:]] * (x.ndim - sum(taken) + any(i is ... for i in indices))
    at = next((k for k, i in enumerate(indices) if i is ...), len(indices))
    lengths, axes = list(x.shape), []
    for item in [*indices[:at], *rest, *indices[at + 1 :]]:
        if item is None:
            axes.append(("kept", [None]))
        elif isinstance(item, slice):
            axes.append(("kept", range(lengths.pop(0))[item]))
        elif np.asarray(item).dtype != bool:
            axes.append(("picked" if np.ndim(item) else "fixed", np.asarray(item) % lengths.pop(0)))
        else:
            true = [place for place in np.ndindex(item.shape) if item[place]]
            columns = [[place[k] for place in true] for k in range(item.ndim)]
            axes += [("picked", np.array(each)) for each in columns or [[None] * len(true)]]
            del lengths[: item.ndim]
    picked = np.broadcast_shapes(*(each.shape for kind, each in axes if kind == "picked"))
    kept = [len(each) for kind, each in axes if kind == "kept"]
    kinds = "".join(kind[0] for kind, _ in axes if kind != "fixed")
    start = 0 if "k" in kinds.strip("k") else max(kinds.find("p"), 0)

    def element(at):
        pick, others = at[start : start + len(picked)], [*at[:start], *at[start + len(picked) :]]
        place = [
            each[others.pop(0)] if kind == "kept" else np.broadcast_to(each, picked)[pick]
            for kind, each in axes
        ]
        return x[tuple(i for i in place if i is not None)]

    return built((*kept[:start], *picked, *kept[start:]), element).astype(x.dtype)


def test_getitem_agrees_with_loops():
    for args in cases("getitem", 120):
        same(reference.getitem(**args), naive_getitem(args["input"], args["indices"]))


@pytest.mark.parametrize("name", ["setitem", "index_put"])
def test_writing_agrees_with_loops(name):
    for args in cases(name, 60):
        x, value = args["input"], np.asarray(args.get("value", args.get("values")))
        before, right = x.copy(), x.flatten()
        places = naive_getitem(np.arange(x.size).reshape(x.shape), args["indices"])
        for at, sent in np.broadcast(places, value):
            right[at] = sent + right[at] if args.get("accumulate") else sent
        same(getattr(reference, name)(**args), right.reshape(x.shape))
        same(x, before)


@pytest.mark.parametrize(
    ("indices", "shape"),
    [
        (s[0, :, np.arange(2)], (3, 2)),
        (s[np.array(0), :, np.arange(2)], (3, 2)),
        (s[:, np.arange(3), ..., np.arange(3)], (2, 3)),
        (s[:, np.arange(3), None, np.arange(3)], (3, 2, 1)),
        (s[:, True, 0], (2, 1, 4)),
        (s[:, [0, 2]], (2, 2, 4)),
        (s[:, []], (2, 0, 4)),
        ([1, 0, 1], (3, 3, 4)),
        (np.uint8([0, 1]), (1, 3, 4)),
        (s[1:], (1, 3, 4)),
        (None, (1, 2, 3, 4)),
    ],
    ids=repr,
)
def test_a_subscript_has_the_shape_that_torch_gives(indices, shape):
    assert reference.getitem(X, indices).shape == shape


@pytest.mark.parametrize(
    ("indices", "says"),
    [
        (s[::-1], "step must be at least 1"),
        (s[0.5:], "start must be an integer"),
        (2, r"holds 2, outside \[-2, 2\)"),
        (s[:, np.array([-4])], "holds -4"),
        (s[0, 0, 0, 0], "for 4 axes, but input has 3"),
        (np.ones(3, bool), r"mask of shape \(3,\)"),
        ("a", "must hold integers or booleans"),
    ],
    ids=repr,
)
def test_a_wrong_subscript_is_refused_with_its_cause(indices, says):
    with pytest.raises((ValueError, TypeError, IndexError), match=says):
        reference.getitem(X, indices)


def test_each_output_sends_back_its_own_upstream_gradient():
    args = {"input": np.zeros(3), "indices_or_sections": (2, 1)}
    assert list(named_results(expect("tensor_split", **args))) == ["out", "out_1", "out_2"]
    gradient = expect("tensor_split", upstream=([1, 2], [], [10, 20]), **args)["input"]
    same(gradient.value, np.array([1.0, 12, 20]))


def gradients_that_pass(value, out, upstream, candidates):
    x = np.zeros(np.shape(upstream))
    args = {"input": x, "indices": (..., np.array([0, 0])), "value": np.array(value)}
    assert allows(expect("setitem", **args), out)
    right = expect("setitem", upstream=upstream, **args)["value"].given({"out": np.array(out)})
    return [
        each
        for each in product(*candidates)
        if allows(right, each) and not judge_total({"value": np.array(each)}, right.total)
    ]


def test_the_gradient_of_a_repeated_index_follows_the_value_that_was_kept():
    either = [(0, 5)] * 2
    assert gradients_that_pass([1.0, 2], [1.0], [5], either) == [(5, 0)]
    assert gradients_that_pass([1.0, 2], [2.0], [5], either) == [(0, 5)]
    assert gradients_that_pass([1.0, 1], [1.0], [5], either) == [(0, 5), (5, 0)]
    assert gradients_that_pass([1.0], [1.0], [5], [(0, 5, 10)]) == [(5,)]
    assert gradients_that_pass([1.0, 2], [[2.0], [1]], [[3], [4]], [(0, 3, 4, 7)] * 2) == [(4, 3)]


def test_a_repeated_index_keeps_one_of_its_own_values():
    args = {
        "input": np.zeros(2),
        "indices": (np.array([0, 1, 0]),),
        "values": np.array([1.0, 2, 4]),
    }
    assert [n for n in range(6) if allows(expect("index_put", **args), [n, 2])] == [1, 4]
    summed = expect("index_put", accumulate=True, **args)
    assert [n for n in range(6) if allows(summed, [n, 2])] == [5]
