"""gather, the scatters and one_hot: naive loops, identities, dtypes and invalid input."""

from functools import partial

import naive_indexing as naive
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

from opdiff.reference import gather, one_hot, scatter, scatter_add, scatter_reduce

SCATTERS = {
    "scatter": scatter,
    "scatter_add": scatter_add,
    "scatter_reduce": partial(scatter_reduce, reduce="amax"),
}
scatters = pytest.mark.parametrize("op", SCATTERS.values(), ids=SCATTERS)
reductions = pytest.mark.parametrize("reduce", list(naive.REDUCTIONS))
with_and_without_self = pytest.mark.parametrize("include_self", [True, False])
narrow_dtypes = pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_same(actual, expected):
    assert isinstance(actual, np.ndarray)
    assert_array_equal(actual, expected, strict=True)


def calls(rng, dtype=np.float64):
    """(input, dim, index, src) for every dim of ranks 1 to 4.

    Indices repeat, and `index` is often smaller than `input` and `src`. Values are small whole
    numbers, so that sums and products are exact in any order.
    """
    for rank in [1, 2, 3, 4] * 2:
        for dim in range(-rank, rank):
            shape = rng.integers(1, 5, rank)
            used = rng.integers(1, shape + 1)
            used[dim] = rng.integers(1, 7)
            x = rng.integers(-9, 10, shape).astype(dtype)
            src = rng.integers(-9, 10, used + rng.integers(0, 3, rank)).astype(dtype)
            yield x, dim, rng.integers(0, shape[dim], used), src


def test_gather_matches_the_loop(rng):
    for x, dim, index, _ in calls(rng):
        assert_same(gather(x, dim, index), naive.gather(x, dim, index))


def test_scatter_matches_the_loop_and_keeps_the_last_of_a_repeated_index(rng):
    for call in calls(rng):
        assert_same(scatter(*call), naive.scatter(*call))


@pytest.mark.parametrize("value", [7, 2.5, True, np.float32(2.5), bfloat16(2.5)], ids=repr)
def test_scatter_of_a_scalar_matches_the_loop(rng, value):
    for x, dim, index, _ in calls(rng):
        expected = naive.scatter(x, dim, index, np.full(index.shape, float(value)))
        assert_same(scatter(x, dim, index, value), expected)


def test_scatter_add_matches_the_loop(rng):
    for call in calls(rng):
        assert_same(scatter_add(*call), naive.scatter_reduce(*call, "sum"))


@reductions
@with_and_without_self
@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int64])
def test_scatter_reduce_matches_the_loop(rng, reduce, include_self, dtype):
    for call in calls(rng, dtype):
        out = scatter_reduce(*call, reduce, include_self=include_self)
        assert_same(out, naive.scatter_reduce(*call, reduce, include_self))


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_gather_inverts_scatter_where_no_index_repeats(rng, dim):
    x, src = rng.normal(size=(4, 5, 6)), rng.normal(size=(3, 3, 3))
    index = rng.random(x.shape).argsort(dim)[:3, :3, :3]
    assert_same(gather(scatter(x, dim, index, src), dim, index), src)
    assert_same(scatter(x, dim, index, gather(x, dim, index)), x)


def test_scatter_add_is_the_adjoint_of_gather(rng):
    for x, dim, index, _ in calls(rng):
        other = rng.normal(size=index.shape)
        spread = scatter_add(np.zeros_like(x), dim, index, other)
        assert_allclose(np.vdot(x, spread), np.vdot(gather(x, dim, index), other), atol=1e-11)


def test_gather_and_scatter_ignore_the_memory_layout(rng):
    for x, dim, index, src in calls(rng):
        call = np.asfortranarray(x), dim, np.asfortranarray(index), np.asfortranarray(src)
        assert_same(gather(*call[:3]), gather(x, dim, index))
        for op in SCATTERS.values():
            assert_same(op(*call), op(x, dim, index, src))


@reductions
def test_scatter_reduce_lets_a_nan_reach_only_its_own_position(reduce):
    call = [np.nan, 1, 1, np.nan], 0, [0, 1, 1, 2], [1, np.nan, 1, 1], reduce
    assert np.isnan(scatter_reduce(*call)).tolist() == [True, True, False, True]
    assert np.isnan(scatter_reduce(*call, include_self=False)).tolist() == [
        False,
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(("reduce", "value"), [("amax", -np.inf), ("amin", np.inf)])
def test_scatter_reduce_without_self_starts_from_no_finite_value(reduce, value):
    assert_same(scatter_reduce([0.0], 0, [0], [value], reduce, include_self=False), [value])


@pytest.mark.parametrize(("reduce", "expected"), [("sum", 103 - 256 + 100), ("prod", 48)])
def test_scatter_reduce_wraps_an_integer_dtype(reduce, expected):
    out = scatter_reduce(np.int8([100]), 0, [0, 0], np.int8([100, 3]), reduce)
    assert_same(out, np.int8([expected]))


@pytest.mark.parametrize(
    ("reduce", "logic"),
    [
        ("sum", np.logical_or),
        ("amax", np.logical_or),
        ("prod", np.logical_and),
        ("amin", np.logical_and),
    ],
)
def test_scatter_reduce_of_the_bool_dtype_is_logic(reduce, logic):
    x, src = [False, False, True, True], [False, True, False, True]
    assert_same(scatter_reduce(x, 0, np.arange(4), src, reduce), logic(x, src))


@narrow_dtypes
def test_gather_gives_float64_for_every_floating_dtype(rng, dtype):
    x = rng.normal(size=3).astype(dtype)
    assert_same(gather(x, 0, [2, 1, 0]), x[::-1].astype(float))


@scatters
@narrow_dtypes
def test_scatters_compute_every_floating_dtype_in_float64(rng, op, dtype):
    x, src = rng.normal(size=(2, 40)).astype(dtype)
    index = rng.integers(0, 3, 40)
    out = op(x, 0, index, src)
    assert out.dtype == np.float64
    assert_same(out, op(x.astype(float), 0, index, src.astype(float)))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
def test_gather_and_scatter_keep_an_integer_dtype_and_every_digit(dtype):
    top = np.iinfo(dtype).max
    x = np.array([top, top - 1], dtype)
    assert_same(gather(x, 0, [1, 0]), x[::-1])
    assert_same(scatter(x, 0, [1, 0], x), x[::-1])
    assert_same(scatter(x, 0, [0], top - 2), np.array([top - 2, top - 1], dtype))
    assert_same(scatter_add(x, 0, [1], np.ones(1, dtype)), np.array([top, top], dtype))


@reductions
@with_and_without_self
def test_scatter_reduce_keeps_every_digit_of_the_int64_dtype(reduce, include_self):
    call = np.array([3, 2**53 + 1]), 0, np.array([0, 0]), np.array([2**55 + 1, 5]), reduce
    out = scatter_reduce(*call, include_self=include_self)
    assert_same(out, naive.scatter_reduce(*call, include_self))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64])
def test_gather_and_scatter_take_an_index_of_any_integer_dtype(dtype):
    # Flat positions here are beyond what the narrow types hold.
    x, index = np.arange(360.0).reshape(120, 3), np.array([[119, 0, 100]], dtype)
    assert_same(gather(x, 0, index), naive.gather(x, 0, index))
    assert_same(scatter(x, 0, index, -x), naive.scatter(x, 0, index, -x))


@pytest.mark.parametrize("dim", [0, -1])
def test_gather_and_scatter_take_a_0d_tensor_as_one_element(dim):
    x, index, src = np.array(2.0), np.array(0), np.array(5.0)
    assert_same(gather(x, dim, index), x)
    assert_same(gather(x, dim, [0, 0]), [2.0, 2.0])
    assert_same(gather([3.0, 4.0], dim, np.array(1)), np.array(4.0))
    assert_same(scatter(x, dim, index, src), src)
    assert_same(scatter(x, dim, index, 5), src)
    assert_same(scatter_add(x, dim, index, src), np.array(7.0))
    assert_same(scatter_reduce(x, dim, [0, 0], [3.0, 7.0], "mean"), np.array(4.0))


@pytest.mark.parametrize("shape", [(2, 3), (0, 3), (2, 0)], ids=str)
@pytest.mark.parametrize("index_shape", [(0, 3), (2, 0), (0,)], ids=str)
def test_gather_and_scatter_with_an_empty_index_move_nothing(rng, shape, index_shape):
    x, index = rng.normal(size=shape), np.zeros(index_shape, int)
    assert_same(gather(x, 0, index), np.zeros(index_shape))
    assert_same(scatter(x, 0, index, 1.0), x)
    for op in SCATTERS.values():
        assert_same(op(x, 0, index, np.ones((2, 3))), x)
    for reduce in naive.REDUCTIONS:
        assert_same(scatter_reduce(x, 0, index, x, reduce, include_self=False), x)


@pytest.mark.parametrize("count", [0, 3])
def test_gather_and_scatter_leave_their_inputs_alone(count):
    inputs = x, index, src = np.arange(3), np.arange(count), np.arange(3)
    for array in inputs:
        array.flags.writeable = False
    for out in [gather(x, 0, index), *(op(x, 0, index, src) for op in SCATTERS.values())]:
        assert out.flags.writeable
        assert not any(np.shares_memory(out, array) for array in inputs)


VALID = {"input": np.ones((2, 3)), "dim": 0, "index": [[0, 1]]}
INVALID_PLACES = [
    (TypeError, "input", {"input": np.ones((2, 3), str)}),
    (ValueError, "input", {"input": [[1, 2], [3]]}),
    (IndexError, "dim", {"dim": 2}),
    (IndexError, "dim", {"dim": -3}),
    (IndexError, "dim", {"dim": 2, "index": []}),
    (IndexError, "dim", {"dim": 1, "input": 1.0, "index": 0}),
    (TypeError, "dim", {"dim": 0.0}),
    (IndexError, "index", {"index": [[0, 2]]}),
    (IndexError, "index", {"index": [[0, -1]]}),
    (IndexError, "index", {"input": np.ones((0, 3))}),
    (ValueError, "index", {"index": [0, 1]}),
    (ValueError, "index", {"index": [[0, 0, 0, 0]]}),
    (ValueError, "index", {"input": np.ones((2, 1))}),
    (TypeError, "index", {"index": [[0.0, 1.0]]}),
    (TypeError, "index", {"index": [[False, True]]}),
]


@pytest.mark.parametrize(("error", "name", "change"), INVALID_PLACES)
def test_gather_names_an_invalid_argument(error, name, change):
    with pytest.raises(error, match=rf"\b{name}\b"):
        gather(**VALID | change)


@scatters
@pytest.mark.parametrize(
    ("error", "name", "change"),
    [
        *INVALID_PLACES,
        (ValueError, "src", {"src": np.ones((1, 1))}),
        (ValueError, "src", {"src": np.ones(2)}),
        (ValueError, "src", {"src": np.array(1.0)}),
        (TypeError, "src", {"src": None}),
        (TypeError, "src", {"input": np.ones((2, 3), int)}),
    ],
)
def test_scatters_name_an_invalid_argument(op, error, name, change):
    with pytest.raises(error, match=rf"\b{name}\b"):
        op(**VALID | {"src": np.ones((2, 4))} | change)


@pytest.mark.parametrize("value", [128, -129, np.nan, np.inf])
def test_scatter_of_a_scalar_that_does_not_fit_is_invalid(value):
    with pytest.raises(ValueError, match=r"\bsrc\b"):
        scatter(np.int8([0]), 0, [0], value)


@pytest.mark.parametrize("name", ["scatter_add", "scatter_reduce"])
def test_a_scalar_src_is_invalid_when_reducing(name):
    with pytest.raises(TypeError, match=r"\bsrc\b"):
        SCATTERS[name]([0.0], 0, [0], 1.0)


@pytest.mark.parametrize(
    ("error", "name", "change"),
    [
        (ValueError, "reduce", {"reduce": "max"}),
        (ValueError, "reduce", {"reduce": None}),
        (TypeError, "reduce", {"input": [True], "src": [True]}),
        (TypeError, "include_self", {"include_self": "False"}),
    ],
)
def test_scatter_reduce_names_an_invalid_option(error, name, change):
    valid = {"input": [1.0], "dim": 0, "index": [0], "src": [1.0], "reduce": "mean"}
    with pytest.raises(error, match=rf"\b{name}\b"):
        scatter_reduce(**valid | change)


@pytest.mark.parametrize("shape", [(), (1,), (7,), (2, 3, 4), (0,), (2, 0)], ids=str)
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
def test_one_hot_matches_the_loop(rng, shape, dtype):
    labels = np.asarray(rng.integers(0, 5, shape), dtype)
    labels.flags.writeable = False
    expected = np.zeros((*shape, 300), np.int64)
    for place in np.ndindex(shape):
        expected[*place, labels[place]] = 1
    assert_same(one_hot(labels, 300), expected)


@pytest.mark.parametrize(("labels", "classes"), [([0], 1), ([1, 4, 1], 5), (np.uint8([255]), 256)])
def test_one_hot_infers_one_class_more_than_the_largest_label(labels, classes):
    expected = np.eye(classes, dtype=np.int64)[labels]
    assert_same(one_hot(labels), expected)
    assert_same(one_hot(labels, -1), expected)


def test_one_hot_is_a_scatter_of_ones(rng):
    labels = rng.integers(0, 5, (3, 4))
    assert_same(
        one_hot(labels, 5), scatter(np.zeros((3, 4, 5), np.int64), -1, labels[..., None], 1)
    )


@pytest.mark.parametrize(
    ("error", "name", "tensor", "num_classes"),
    [
        (IndexError, "tensor", [0, 3], 3),
        (IndexError, "tensor", [-1, 0], 3),
        (IndexError, "tensor", [-2], -1),
        (TypeError, "tensor", [0.0], 3),
        (TypeError, "tensor", [True], 3),
        (ValueError, "num_classes", [0], 0),
        (ValueError, "num_classes", [0], -2),
        (ValueError, "num_classes", np.zeros(0, int), -1),
        (TypeError, "num_classes", [0], 3.0),
    ],
)
def test_one_hot_names_an_invalid_argument(error, name, tensor, num_classes):
    with pytest.raises(error, match=rf"\b{name}\b"):
        one_hot(tensor, num_classes)
