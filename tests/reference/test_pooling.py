"""Pooling against naive loops, and what its bounds allow and refuse."""

from itertools import product
from math import ceil, floor, inf, prod

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.engine.judge import judge_total

NAN = np.nan
RANKS = pytest.mark.parametrize("rank", [1, 2, 3])


def row(*values, dtype="float32"):
    return np.array([[values]], dtype)


def windows(side, kernel, stride, padding, dilation, ceil_mode):
    """By the documented output shape. Each window lists its taps within the padded side."""
    count = (ceil if ceil_mode else floor)(
        (side + 2 * padding - dilation * (kernel - 1) - 1) / stride + 1
    )
    starts = [i * stride - padding for i in range(count) if i * stride - padding < side]
    return [
        [i for i in range(start, start + kernel * dilation, dilation) if i < side + padding]
        for start in starts
    ]


def pooled(x, axes, reduce):
    """`reduce` gets a cell's values by their flat pixels, and its size with the padding."""
    sides, out = x.shape[2:], np.zeros((*x.shape[:2], *map(len, axes)))
    for n, c, *at in np.ndindex(out.shape):
        taps = list(product(*(axis[i] for axis, i in zip(axes, at, strict=True))))
        inside = [t for t in taps if all(0 <= i < s for i, s in zip(t, sides, strict=True))]
        values = {np.ravel_multi_index(t, sides): x[n, c, *t] for t in inside}
        out[n, c, *at] = reduce(values, len(taps))
    return out


def calls(rank, dilated=False, padded=True):
    rng = np.random.default_rng(rank)
    for _ in range(16):
        kernel, stride = rng.integers(1, 4, (2, rank))
        padding = rng.integers(0, kernel // 2 + 1) * padded
        dilation = rng.integers(1, 2 + dilated, rank)
        sides = np.maximum(dilation * (kernel - 1) + 1 - 2 * padding, 1) + rng.integers(0, 4, rank)
        ceil_mode = bool(rng.integers(2))
        steps = zip(sides, kernel, stride, padding, dilation, strict=True)
        args = {"kernel_size": kernel, "stride": stride, "ceil_mode": ceil_mode}
        args |= ({"padding": padding} if padded else {}) | (
            {"dilation": dilation} if dilated else {}
        )
        yield rng.standard_normal((1, 2, *sides)), args, [windows(*s, ceil_mode) for s in steps]


def largest(values, size):
    return max(values.values(), default=-inf)


def place_of_largest(values, size):
    return max(values, key=values.get, default=-1)


def mean(values, size):
    return sum(values.values()) / len(values)


@RANKS
def test_max_pool_against_a_loop(rank):
    for x, args, axes in calls(rank, dilated=True):
        out, index = getattr(reference, f"max_pool{rank}d")(x, **args, return_indices=True)
        np.testing.assert_array_equal(out, pooled(x, axes, largest), strict=True)
        np.testing.assert_array_equal(index, pooled(x, axes, place_of_largest))


@RANKS
def test_avg_pool_against_a_loop(rank):
    pool = getattr(reference, f"avg_pool{rank}d")
    for x, args, axes in calls(rank):
        padded = pooled(x, axes, lambda values, size: sum(values.values()) / size)
        np.testing.assert_allclose(pool(x, **args), padded, strict=True)
        np.testing.assert_allclose(pool(x, **args, count_include_pad=False), pooled(x, axes, mean))
        if rank > 1:
            thirds = pooled(x, axes, lambda values, size: sum(values.values()) / 3)
            np.testing.assert_allclose(pool(x, **args, divisor_override=3), thirds)


@pytest.mark.parametrize(("rank", "p"), [(1, 1.7), (1, -2), (2, 3), (1, inf), (2, -inf)])
def test_lp_pool_against_mpmath(rank, p):
    def norm(values, size):
        if abs(p) == inf:
            return (max if p > 0 else min)(map(abs, values.values()))
        return mpmath.fsum(mpmath.mpf(v) ** p for v in values.values()) ** (1 / mpmath.mpf(p))

    for x, args, axes in calls(rank, padded=False):
        x = x if abs(p) == inf else abs(x)
        out = getattr(reference, f"lp_pool{rank}d")(x, p, **args)
        np.testing.assert_allclose(out, pooled(x, axes, norm), 1e-13, strict=True)


@RANKS
def test_adaptive_pools_against_a_loop(rank):
    rng = np.random.default_rng(rank)
    for sides, counts in rng.integers(1, 10 - 2 * rank, (8, 2, rank)):
        x = rng.standard_normal((2, 1, *sides))
        axes = [
            [range(floor(i * side / n), ceil((i + 1) * side / n)) for i in range(n)]
            for side, n in zip(sides, counts, strict=True)
        ]
        out, index = getattr(reference, f"adaptive_max_pool{rank}d")(x, counts, True)
        np.testing.assert_array_equal(out, pooled(x, axes, largest), strict=True)
        np.testing.assert_array_equal(index, pooled(x, axes, place_of_largest))
        average = getattr(reference, f"adaptive_avg_pool{rank}d")(x, counts)
        np.testing.assert_allclose(average, pooled(x, axes, mean), strict=True)


@RANKS
def test_unpooling_puts_each_maximum_back(rank):
    sides = (5, 4, 7)[:rank]
    x = np.random.default_rng(0).uniform(1, 2, (2, 3, *sides))
    out, index = getattr(reference, f"max_pool{rank}d")(x, 2, return_indices=True)
    back = getattr(reference, f"max_unpool{rank}d")(out, index, 2, output_size=x.shape)
    np.testing.assert_array_equal(back, np.where(np.isin(x, out), x, 0), strict=True)
    assert np.count_nonzero(back) == 6 * prod(side // 2 for side in sides)


def test_channels_last_and_single_images_are_the_same_pooling():
    x = np.random.default_rng(0).standard_normal((2, 3, 5, 4))
    out = reference.avg_pool2d(x, (3, 2), 1, 1)
    last = reference.avg_pool2d(np.moveaxis(x, 1, -1), (3, 2), 1, 1, data_format="NHWC")
    np.testing.assert_allclose(np.moveaxis(last, -1, 1), out)
    np.testing.assert_allclose(reference.avg_pool2d(x[1], (3, 2), 1, 1), out[1])


def test_a_maximum_of_integers_keeps_its_type_and_every_digit():
    out = reference.max_pool1d(row(-(2**60) - 1, dtype="int64"), 2, padding=1)
    np.testing.assert_array_equal(out, row(-(2**60) - 1, dtype="int64"), strict=True)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda x: reference.max_pool1d(x, 5), "kernel_size"),
        (lambda x: reference.max_pool1d(x, 3, padding=2), "padding"),
        (lambda x: reference.max_pool1d(x > 0, 1), "input"),
        (lambda x: reference.max_pool3d(x, 1), "input"),
        (lambda x: reference.avg_pool2d(x, 1, divisor_override=0), "divisor_override"),
        (lambda x: reference.adaptive_avg_pool1d(x, None), "output_size"),
        (lambda x: reference.lp_pool1d(x, NAN, 1), "norm_type"),
        (lambda x: reference.max_unpool1d(x, [[[0, 1, 2, 8]]], 2), "indices"),
        (lambda x: reference.max_unpool1d(x, [[[0, 1, 2, 3]]], 2, output_size=[6]), "output_size"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, name):
    with pytest.raises((ValueError, TypeError, IndexError), match=name):
        call(row(1, 2, 3, 4))


def passes(gradient, answer):
    whole = gradient.total is None or not judge_total({"input": row(*answer)}, gradient.total)
    return allows(gradient, answer) and whole


def test_any_of_equal_maxima_may_be_named_and_nan_must_be():
    for x, allowed in ((row(2, 1, 2), [0, 1, 0, 1]), (row(inf, NAN, 2), [0, 0, 1, 0])):
        _, index = expect("max_pool1d", input=x, kernel_size=3, return_indices=True)
        assert [allows(index, i) for i in (-1, 0, 1, 2)] == allowed


def test_overlapping_ties_share_exactly_their_gradients():
    args = {"input": row(1, 1, 1, 0), "kernel_size": 2, "stride": 1}
    gradient = expect("max_pool1d", upstream=row(2, 4, 8), **args)["input"]
    assert all(passes(gradient, g) for g in ([2, 4, 8, 0], [0, 6, 8, 0], [1, 3, 10, 0]))
    assert not any(passes(gradient, g) for g in ([2, 6, 12, 0], [6, 0, 8, 0], [2, 4, 0, 8]))


def test_the_gradient_follows_the_returned_index():
    args = {"input": row(1, 1), "kernel_size": 2, "return_indices": True}
    gradient = expect("max_pool1d", upstream=row(6), **args)["input"]
    second = gradient.given({"out_1": row(1, dtype="int64")})
    assert [passes(second, g) for g in ([0, 6], [6, 0], [3, 3])] == [1, 0, 0]


def test_an_average_is_judged_by_the_size_of_what_was_summed():
    cancelling = expect("avg_pool1d", input=row(1e4, -1e4), kernel_size=2)
    assert [allows(cancelling, x) for x in (1e-3, 1e-2)] == [1, 0]
    third = expect("avg_pool1d", "float64", input=row(1, 0, 0, dtype="float64"), kernel_size=3)
    assert [allows(third, x) for x in (1 / 3, np.float32(1 / 3))] == [1, 0]


def test_a_norm_is_tight_and_has_a_kink_at_zero():
    args = {"norm_type": 2, "kernel_size": 2}
    assert not allows(expect("lp_pool1d", input=row(3, 4), **args), 5.00001)
    slope = expect("lp_pool1d", upstream=row(1, 1), input=row(3, 4, 0, 0), **args)["input"]
    assert [allows(slope, [0.6, 0.8, g, 0]) for g in (0, -1, 1.1, NAN)] == [1, 1, 0, 0]
    assert not allows(slope, [0.60001, 0.8, 0, 0])


def test_an_average_may_add_its_gradients_up_before_it_divides_them():
    def allowed(size):
        args = {"input": np.zeros((1, 1, 2), "float32"), "output_size": (2, 1)}
        return expect("adaptive_avg_pool2d", upstream=[[[size], [size]]], **args)["input"]

    assert allows(allowed(2.0**127), [2.0**127] * 2)
    assert allows(allowed(2.0**127), [np.inf] * 2)
    assert not allows(allowed(2.0**127), [2.0**126] * 2)
    assert not allows(allowed(2.0**126), [np.inf] * 2)
