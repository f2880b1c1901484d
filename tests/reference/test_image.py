"""pad against NumPy's, and the shuffles against their index formulas."""

import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

X = np.random.default_rng(0).standard_normal((2, 12, 4, 6))
NUMPY_MODES = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


@pytest.mark.parametrize("mode", NUMPY_MODES)
def test_pad_against_numpy(mode):
    right = np.pad(X, [(0, 0), (0, 0), (3, 0), (1, 5)], NUMPY_MODES[mode])
    np.testing.assert_array_equal(reference.pad(X, (1, 5, 3, 0), mode), right, strict=True)
    last = reference.pad(np.moveaxis(X, 1, -1), (1, 5, 3, 0), mode, data_format="NHWC")
    np.testing.assert_array_equal(last, np.moveaxis(right, 1, -1))


def test_a_negative_amount_crops():
    padded = [reference.pad([[1, 2, 3, 4]], (-2, 2), mode)[0].tolist() for mode in NUMPY_MODES]
    assert padded == [[3, 4, 0, 0], [3, 4, 3, 2], [3, 4, 4, 4], [3, 4, 3, 4]]


def test_an_integer_value_keeps_every_digit():
    assert reference.pad(np.zeros(0, int), (1, 0), value=2**53 + 1).tolist() == [2**53 + 1]


def test_pixel_shuffle_by_its_formula_and_unshuffle_inverts_it():
    out = reference.pixel_shuffle(X, 2)
    n, c, h, w = np.indices((2, 3, 8, 12))
    np.testing.assert_array_equal(out, X[n, 4 * c + 2 * (h % 2) + w % 2, h // 2, w // 2])
    np.testing.assert_array_equal(reference.pixel_unshuffle(out, 2), X, strict=True)


def test_channel_shuffle_by_its_formula():
    c = np.arange(12)
    np.testing.assert_array_equal(reference.channel_shuffle(X, 3), X[:, c % 3 * 4 + c // 3])


@pytest.mark.parametrize("name", ["pixel_shuffle", "pixel_unshuffle", "channel_shuffle"])
def test_channels_last_is_the_same_shuffle_and_none_returns_its_input(name):
    shuffle = getattr(reference, name)
    last = shuffle(np.moveaxis(X, 1, -1), 2, data_format="NHWC")
    np.testing.assert_array_equal(last, np.moveaxis(shuffle(X, 2), 1, -1))
    assert not np.shares_memory(shuffle(X, 1), X)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: reference.pad(X, (1, 1, 1)), "pad"),
        (lambda: reference.pad(X, (6, 0, 0, 0), "reflect"), "pad"),
        (lambda: reference.pad(X, (1, 1), "circular"), "pad"),
        (lambda: reference.pad(X, (1, 1), data_format="NHWC"), "data_format"),
        (lambda: reference.pad(np.int8([1]), (1, 0), value=128), "value"),
        (lambda: reference.pixel_shuffle(X, 3), "upscale_factor"),
        (lambda: reference.pixel_unshuffle(X, 3), "downscale_factor"),
        (lambda: reference.channel_shuffle(X, 5), "groups"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, name):
    with pytest.raises(ValueError, match=name):
        call()


def test_the_gradient_of_pad_adds_up_the_copies():
    args = {"input": np.zeros((1, 3), "float32"), "pad": (2, 1), "mode": "reflect"}
    gradient = expect("pad", upstream=[[1, 2, 4, 8, 16, 32]], **args)["input"]
    assert [allows(gradient, g) for g in ([4, 42, 17], [4, 8, 16])] == [1, 0]
