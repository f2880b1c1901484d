"""conv2d, unfold and fold: naive loops, identities, dtypes and invalid input."""

from itertools import product
from math import ceil

import naive_conv as naive
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

from opdiff.reference import conv2d, fold, unfold

CONV_ORDER = "top", "bottom", "left", "right"
UNFOLD_ORDER = "top", "left", "bottom", "right"
SIDES = 5, 7

geometries = pytest.mark.parametrize(
    ("kernel", "stride", "dilation", "padding"),
    [
        pytest.param((1, 1), (1, 1), (1, 1), (0, 0, 0, 0), id="pointwise"),
        pytest.param((2, 3), (1, 1), (1, 1), (0, 0, 0, 0), id="plain"),
        pytest.param((5, 7), (1, 1), (1, 1), (0, 0, 0, 0), id="one-window"),
        pytest.param((2, 3), (2, 3), (1, 1), (0, 0, 0, 0), id="leftover-pixels"),
        pytest.param((1, 2), (3, 4), (1, 1), (0, 0, 0, 0), id="gaps"),
        pytest.param((3, 2), (1, 1), (2, 3), (0, 0, 0, 0), id="dilated"),
        pytest.param((3, 3), (1, 1), (1, 1), (0, 1, 2, 3), id="four-sided"),
        pytest.param((2, 1), (1, 2), (1, 1), (3, 3, 3, 3), id="windows-of-padding"),
        pytest.param((7, 8), (1, 1), (1, 1), (2, 1, 1, 1), id="kernel-above-image"),
        pytest.param((2, 3), (3, 2), (3, 2), (3, 0, 1, 2), id="everything"),
    ],
)
dtypes = pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def image(rng):
    return rng.normal(size=(2, 4, *SIDES))


@pytest.fixture
def weight(rng):
    return rng.normal(size=(3, 4, 2, 3))


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-12, strict=True)


def named(order, padding):
    return dict(zip(order, padding, strict=True))


@geometries
@pytest.mark.parametrize(("groups", "filters"), [(1, 3), (2, 6), (4, 4), (4, 8)])
def test_conv2d_matches_the_loop(rng, image, kernel, stride, dilation, padding, groups, filters):
    weight, bias = rng.normal(size=(filters, 4 // groups, *kernel)), rng.normal(size=filters)
    pads = named(CONV_ORDER, padding)
    expected = naive.conv2d(image, weight, bias, groups, stride=stride, dilation=dilation, **pads)
    assert_close(conv2d(image, weight, bias, stride, padding, dilation, groups), expected)


@geometries
def test_conv2d_is_unfold_then_matmul(rng, image, kernel, stride, dilation, padding):
    weight = rng.normal(size=(3, 4, *kernel))
    top, bottom, left, right = padding
    columns = unfold(image, kernel, dilation, (top, left, bottom, right), stride)
    out = conv2d(image, weight, None, stride, padding, dilation)
    assert_close(out.reshape(2, 3, -1), weight.reshape(3, -1) @ columns)


@geometries
def test_conv2d_channels_last_and_unbatched_agree(rng, image, kernel, stride, dilation, padding):
    rest = rng.normal(size=(6, 2, *kernel)), rng.normal(size=6), stride, padding, dilation, 2
    first, moved = conv2d(image, *rest), np.moveaxis(image, 1, -1)
    assert_close(conv2d(image[1], *rest), first[1])
    assert_close(conv2d(moved, *rest, data_format="NHWC"), np.moveaxis(first, 1, -1))
    assert_close(conv2d(moved[1], *rest, data_format="NHWC"), np.moveaxis(first[1], 0, -1))


@pytest.mark.parametrize(
    ("padding", "meaning"),
    [
        (0, (0, 0, 0, 0)),
        ("valid", (0, 0, 0, 0)),
        ("VALID", (0, 0, 0, 0)),
        ("same", (0, 1, 1, 1)),
        ("SAME", (0, 1, 1, 1)),
        (2, (2, 2, 2, 2)),
        ([2], (2, 2, 2, 2)),
        ((1, 2), (1, 1, 2, 2)),
        (np.array([1, 2]), (1, 1, 2, 2)),
        ([0, 1, 2, 3], (0, 1, 2, 3)),
        ([[0, 0], [0, 0], [0, 1], [2, 3]], (0, 1, 2, 3)),
    ],
    ids=str,
)
def test_conv2d_spellings_of_padding(image, weight, padding, meaning):
    expected = naive.conv2d(image, weight, **named(CONV_ORDER, meaning))
    assert_close(conv2d(image, weight, padding=padding), expected)


def test_conv2d_padding_pairs_follow_the_data_format(image, weight):
    pairs = [(0, 0), (0, 1), (2, 3), (0, 0)]
    out = conv2d(np.moveaxis(image, 1, -1), weight, padding=pairs, data_format="NHWC")
    assert_close(np.moveaxis(out, -1, 1), naive.conv2d(image, weight, bottom=1, left=2, right=3))


@pytest.mark.parametrize("name", ["stride", "dilation"])
def test_conv2d_spellings_of_stride_and_dilation(image, weight, name):
    expected = naive.conv2d(image, weight, **{name: (2, 2)})
    for two in (2, np.int32(2), (2,), [2, 2], np.array([2, 2])):
        assert_close(conv2d(image, weight, **{name: two}), expected)


def test_conv2d_same_is_the_least_padding_with_the_odd_pixel_last(rng):
    def least(side, taps, stride, dilation):
        for total in range(20):
            pads = total // 2, ceil(total / 2)
            if len(naive.window_starts(side, taps, stride, dilation, *pads)) * stride >= side:
                return pads
        raise AssertionError("no padding is enough")

    for side, taps, stride, dilation in product([1, 5, 6], [1, 2, 3, 4], [1, 2, 3], [1, 3]):
        image, weight = rng.normal(size=(1, 1, side, 4)), rng.normal(size=(1, 1, taps, 2))
        pads = named(CONV_ORDER, least(side, taps, stride, dilation) + least(4, 2, 1, 2))
        steps = {"stride": (stride, 1), "dilation": (dilation, 2)}
        out = conv2d(image, weight, padding="same", **steps)
        assert out.shape == (1, 1, ceil(side / stride), 4)
        assert_close(out, naive.conv2d(image, weight, **steps, **pads))


def test_conv2d_with_a_centred_impulse_returns_the_image(image):
    impulse = np.zeros((4, 1, 3, 5))
    impulse[:, :, 1, 2] = 1
    assert_close(conv2d(image, impulse, padding="same", groups=4), image)


def test_conv2d_spreads_a_nan_only_over_its_windows_and_group(image):
    image[0, 1, 2, 3] = np.nan
    weight = np.ones((2, 2, 2, 2))
    out = conv2d(image, weight, groups=2)
    assert np.isnan(out).sum() == 4
    assert_close(out, naive.conv2d(image, weight, groups=2))


@dtypes
def test_conv2d_computes_every_dtype_in_float64(rng, image, weight, dtype):
    narrow = [x.astype(dtype) for x in (image, weight, rng.normal(size=3))]
    assert_close(conv2d(*narrow), naive.conv2d(*(x.astype(float) for x in narrow)))


def test_conv2d_of_an_empty_batch(image, weight):
    assert_close(conv2d(image[:0], weight, np.ones(3)), np.zeros((0, 3, 4, 5)))


def test_conv2d_leaves_its_inputs_alone():
    inputs = np.ones((1, 1, 1, 1)), np.ones((1, 1, 1, 1)), np.ones(1)
    for x in inputs:
        x.flags.writeable = False
    out = conv2d(*inputs)
    assert not any(np.shares_memory(out, x) for x in inputs)


@pytest.mark.parametrize(
    ("error", "name", "change"),
    [
        (ValueError, "input", {"input": 1.0}),
        (ValueError, "input", {"input": np.ones((5, 7))}),
        (ValueError, "input", {"input": np.ones((1, 3, 5, 7))}),
        (ValueError, "input", {"input": np.ones((1, 4, 0, 7)), "padding": 2}),
        (TypeError, "input", {"input": np.ones((1, 4, 5, 7), complex)}),
        (ValueError, "weight", {"weight": np.ones((3, 4, 2))}),
        (ValueError, "weight", {"weight": np.ones((0, 4, 2, 3))}),
        (ValueError, "weight", {"weight": np.ones((3, 4, 6, 3))}),
        (ValueError, "bias", {"bias": np.ones(1)}),
        (ValueError, "bias", {"bias": np.ones((3, 1))}),
        (ValueError, "bias", {"bias": 1.0}),
        (ValueError, "stride", {"stride": 0}),
        (ValueError, "stride", {"stride": (1, 1, 1)}),
        (TypeError, "stride", {"stride": 1.0}),
        (ValueError, "dilation", {"dilation": (1, 0)}),
        (ValueError, "dilation", {"dilation": (1, 4)}),
        (ValueError, "padding", {"padding": -1}),
        (ValueError, "padding", {"padding": "full"}),
        (ValueError, "padding", {"padding": (1, 1, 1)}),
        (ValueError, "padding", {"padding": (1, 1, 1, -1)}),
        (ValueError, "padding", {"padding": [[1, 0], [0, 0], [0, 0], [0, 0]]}),
        (ValueError, "padding", {"padding": [[0, 0], [0, 1], [0, 0], [0, 0]]}),
        (TypeError, "padding", {"padding": None}),
        (ValueError, "groups", {"groups": 0}),
        (ValueError, "groups", {"groups": 3}),
        (ValueError, "groups", {"groups": 2, "weight": np.ones((3, 2, 2, 3))}),
        (TypeError, "groups", {"groups": 1.0}),
        (ValueError, "data_format", {"data_format": "NCW"}),
    ],
)
def test_conv2d_names_an_invalid_argument(image, weight, error, name, change):
    with pytest.raises(error, match=rf"\b{name}\b"):
        conv2d(**{"input": image, "weight": weight} | change)


@geometries
def test_unfold_matches_the_loop(image, kernel, stride, dilation, padding):
    pads = named(UNFOLD_ORDER, padding)
    expected = naive.unfold(image, kernel, stride=stride, dilation=dilation, **pads)
    assert_array_equal(unfold(image, kernel, dilation, padding, stride), expected, strict=True)
    assert_close(unfold(image[1], kernel, dilation, padding, stride), expected[1])


@geometries
def test_fold_matches_the_loop(rng, image, kernel, stride, dilation, padding):
    geometry = {"stride": stride, "dilation": dilation} | named(UNFOLD_ORDER, padding)
    columns = rng.normal(size=naive.unfold(image, kernel, **geometry).shape)
    expected = naive.fold(columns, SIDES, kernel, **geometry)
    assert_close(fold(columns, SIDES, kernel, dilation, padding, stride), expected)
    assert_close(fold(columns[1], SIDES, kernel, dilation, padding, stride), expected[1])


@geometries
def test_fold_is_the_adjoint_of_unfold(rng, image, kernel, stride, dilation, padding):
    columns = unfold(image, kernel, dilation, padding, stride)
    other = rng.normal(size=columns.shape)
    folded = fold(other, SIDES, kernel, dilation, padding, stride)
    assert np.vdot(image, folded) == pytest.approx(np.vdot(columns, other), abs=1e-11)


def test_fold_inverts_unfold_where_windows_tile_the_image(rng):
    image = rng.normal(size=(2, 3, 6, 6))
    assert_close(fold(unfold(image, (2, 3), stride=(2, 3)), 6, (2, 3), stride=(2, 3)), image)


def test_fold_drops_what_falls_on_the_padding():
    columns = np.full((1, 1, 9), np.nan)
    columns[0, 0, 4] = 7
    assert_close(fold(columns, 1, 1, padding=1), [[[[7.0]]]])


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ({}, {}),
        ({"stride": 2}, {"stride": (2, 2)}),
        ({"stride": np.array([2, 1])}, {"stride": (2, 1)}),
        ({"dilation": 2}, {"dilation": (2, 2)}),
        ({"dilation": [1, 2]}, {"dilation": (1, 2)}),
        ({"padding": 1}, {"top": 1, "bottom": 1, "left": 1, "right": 1}),
        ({"padding": (1, 2)}, {"top": 1, "bottom": 1, "left": 2, "right": 2}),
        ({"padding": [0, 1, 2, 3]}, {"left": 1, "bottom": 2, "right": 3}),
    ],
)
def test_unfold_and_fold_spellings(image, options, meaning):
    columns = naive.unfold(image, (2, 2), **meaning)
    assert_close(unfold(image, 2, **options), columns)
    assert_close(fold(columns, SIDES, 2, **options), naive.fold(columns, SIDES, (2, 2), **meaning))


@dtypes
def test_unfold_and_fold_give_float64_for_every_floating_dtype(image, dtype):
    narrow = image.astype(dtype)
    columns = naive.unfold(narrow.astype(float), (3, 3))
    assert_close(unfold(narrow, 3), columns)
    assert_close(fold(columns.astype(dtype), SIDES, 3), naive.fold(columns, SIDES, (3, 3)))


@pytest.mark.parametrize("value", [True, np.int8(-128), 2**53 + 1, np.uint64(2**64 - 1)])
def test_unfold_keeps_an_integer_dtype_and_every_digit(value):
    image = np.full((1, 1, 1, 1), value)
    expected = np.array([[[0, value, 0]]], image.dtype)
    assert_array_equal(unfold(image, 1, padding=(0, 1)), expected, strict=True)


def test_unfold_and_fold_of_an_empty_batch(image):
    assert_close(unfold(image[:0], 2), np.zeros((0, 16, 24)))
    assert_close(fold(np.ones((0, 16, 24)), SIDES, 2), np.zeros((0, 4, *SIDES)))


def test_unfold_and_fold_leave_their_inputs_alone(image):
    # With a 1×1 kernel each is a mere reshape, which a view would serve.
    image.flags.writeable = False
    for out in (unfold(image, 1), fold(image.reshape(2, 4, -1), SIDES, 1)):
        assert out.flags.writeable
        assert not np.shares_memory(out, image)


INVALID_WINDOWS = [
    (ValueError, "kernel_size", {"kernel_size": 0}),
    (ValueError, "kernel_size", {"kernel_size": (4, 1)}),
    (ValueError, "kernel_size", {"kernel_size": (2, 2, 2)}),
    (TypeError, "kernel_size", {"kernel_size": 2.0}),
    (ValueError, "dilation", {"dilation": 0}),
    (ValueError, "dilation", {"dilation": 3}),
    (ValueError, "padding", {"padding": -1}),
    (ValueError, "padding", {"padding": (1, 1, 1)}),
    (TypeError, "padding", {"padding": "same"}),
    (ValueError, "stride", {"stride": (1, 0)}),
    (ValueError, "input", {"input": 1.0}),
    (TypeError, "input", {"input": np.ones((1, 4, 4), str)}),
]


@pytest.mark.parametrize(
    ("error", "name", "change"),
    [
        *INVALID_WINDOWS,
        (ValueError, "input", {"input": np.ones((3, 3))}),
        (ValueError, "input", {"input": np.ones((1, 0, 3, 3))}),
        (ValueError, "input", {"input": np.ones((1, 1, 0, 3)), "padding": 1}),
    ],
)
def test_unfold_names_an_invalid_argument(error, name, change):
    with pytest.raises(error, match=rf"\b{name}\b"):
        unfold(**{"input": np.ones((1, 1, 3, 3)), "kernel_size": 2} | change)


@pytest.mark.parametrize(
    ("error", "name", "change"),
    [
        *INVALID_WINDOWS,
        (ValueError, "input", {"input": np.ones((1, 1, 4, 4))}),
        (ValueError, "input", {"input": np.ones((1, 0, 4))}),
        (ValueError, "input", {"input": np.ones((1, 6, 4))}),
        (ValueError, "input", {"input": np.ones((1, 4, 5))}),
        (ValueError, "output_size", {"output_size": 0}),
        (ValueError, "output_size", {"output_size": (3, 4)}),
        (TypeError, "output_size", {"output_size": 3.0}),
    ],
)
def test_fold_names_an_invalid_argument(error, name, change):
    with pytest.raises(error, match=rf"\b{name}\b"):
        fold(**{"input": np.ones((1, 4, 4)), "output_size": 3, "kernel_size": 2} | change)
