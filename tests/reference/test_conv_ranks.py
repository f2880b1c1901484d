"""Convolution in one and three dimensions, and the transposed forms, against loops."""

import numpy as np
import pytest
from drawing import allows, expect
from numpy.testing import assert_allclose

from opdiff import reference

SIDES, KERNEL = (4, 3, 5), (2, 2, 3)
STRIDE, DILATION, PADDING = (1, 3, 2), (2, 1, 2), (1, 0, 2)

ranks = pytest.mark.parametrize("rank", [1, 2, 3])


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def geometry(rank):
    return {"stride": STRIDE[-rank:], "dilation": DILATION[-rank:], "padding": PADDING[-rank:]}


def links(windows, sides, rank):
    """Each window, tap and pixel that belong together."""
    stride, dilation, padding = map(np.array, geometry(rank).values())
    for window in np.ndindex(windows):
        for tap in np.ndindex(KERNEL[-rank:]):
            pixel = window * stride + tap * dilation - padding
            if (pixel >= 0).all() and (pixel < sides).all():
                yield window, tap, tuple(pixel)


@ranks
def test_conv_matches_the_loop(rank):
    x, w, bias = noise(2, 4, *SIDES[-rank:]), noise(6, 2, *KERNEL[-rank:]), noise(6)
    right = np.zeros((2, 6, *(4, 1, 3)[-rank:]))
    for window, tap, pixel in links(right.shape[2:], x.shape[2:], rank):
        for o, c in np.ndindex(6, 2):
            right[:, o, *window] += w[o, c, *tap] * x[:, o // 3 * 2 + c, *pixel]
    out = getattr(reference, f"conv{rank}d")(x, w, bias, groups=2, **geometry(rank))
    assert_allclose(out, right + bias.reshape(-1, *[1] * rank), atol=1e-12, strict=True)


@ranks
@pytest.mark.parametrize("extra", [(0, 0, 0), (1, 2, 1)], ids=str)
def test_conv_transpose_matches_the_loop(rank, extra):
    x, w, bias = noise(2, 4, *SIDES[-rank:]), noise(4, 3, *KERNEL[-rank:]), noise(6)
    right = np.zeros((2, 6, *np.add((4, 8, 9), extra)[-rank:]))
    for window, tap, pixel in links(x.shape[2:], right.shape[2:], rank):
        for c, o in np.ndindex(4, 3):
            right[:, c // 2 * 3 + o, *pixel] += w[c, o, *tap] * x[:, c, *window]
    options = geometry(rank) | {"groups": 2, "output_padding": extra[-rank:]}
    out = getattr(reference, f"conv_transpose{rank}d")(x, w, bias, **options)
    assert_allclose(out, right + bias.reshape(-1, *[1] * rank), atol=1e-12, strict=True)


def test_conv_transpose_is_the_adjoint_of_conv_with_padding_on_one_side():
    x, w, options = noise(1, 2, 8), noise(3, 2, 3), {"stride": 2, "padding": [2, 0]}
    out = reference.conv1d(x, w, **options)
    other = noise(*out.shape)
    back = reference.conv_transpose1d(other, w, output_padding=1, **options)
    assert np.vdot(out, other) == pytest.approx(np.vdot(x, back))


def test_output_padding_may_pass_the_stride_up_to_the_dilation():
    out = reference.conv_transpose1d([[[1, 2]]], [[[1, 10]]], output_padding=2, dilation=3)
    assert out.tolist() == [[[1, 2, 0, 10, 20, 0, 0]]]


@pytest.mark.parametrize("name", ["conv1d", "conv_transpose1d"])
def test_channels_last_and_unbatched_agree(name):
    x, w, function = noise(2, 3, 5), noise(3, 3, 2), getattr(reference, name)
    assert_allclose(function(x[1], w), function(x, w)[1])
    assert_allclose(function(x.swapaxes(1, 2), w, data_format="NLC"), function(x, w).swapaxes(1, 2))


@pytest.mark.parametrize(
    "change",
    [{"output_padding": 1}, {"output_padding": -1}, {"padding": 2}, {"padding": "same"},
     {"bias": np.ones(2)}, {"groups": 3}, {"data_format": "NCHW"}, {"input": np.ones((1, 3, 3))}],
    ids=lambda change: next(iter(change)),
)  # fmt: skip
def test_conv_transpose_names_an_invalid_argument(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        reference.conv_transpose1d(**{"input": noise(1, 2, 3), "weight": noise(2, 3, 2)} | change)


def test_the_gaps_of_a_transposed_convolution_are_exactly_zero_even_beside_a_nan():
    x, w = np.float32([[[1, np.nan]]]), np.float32([[[1]]])
    expected = expect("conv_transpose1d", input=x, weight=w, stride=2)
    assert [allows(expected, [1, gap, np.nan]) for gap in (0, 1e-30, np.nan)] == [1, 0, 0]
