"""stft and istft against naive sums and least squares, and what their bounds allow."""

import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

NAN = np.nan
RNG = np.random.default_rng(0)
PAIRS = {"n_fft": 2, "hop_length": 2, "center": False}


def noise(*shape):
    return RNG.standard_normal((*shape, 2)) @ [1, 1j]


@pytest.mark.parametrize(
    ("pad_mode", "mode"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
)
def test_stft_agrees_with_naive_loops(pad_mode, mode):
    x, window = noise(11), noise(4)
    padded = np.pad(x, 3, mode)
    naive = [
        [
            sum(
                w * padded[2 * t + j] * np.exp(-2j * np.pi * j * k / 7)
                for j, w in enumerate(window, 1)
            )
            for t in range(6)
        ]
        for k in range(7)
    ]
    np.testing.assert_allclose(reference.stft(x, 7, 2, 4, window, True, pad_mode), naive, 0, 1e-13)


def test_an_stft_that_is_aligned_to_its_window_starts_each_window_at_a_hop():
    options = {"center": False, "return_complex": True, "align_to_window": True}
    assert reference.stft(np.arange(6.0), 5, 1, 2, **options)[0].tolist() == [1, 3, 5, 7, 9]


@pytest.mark.parametrize("n", [8, 9])
@pytest.mark.parametrize("normalized", [False, True])
def test_istft_undoes_stft(n, normalized):
    x, options = noise(2, 23).real, (n, 2, 7, np.hamming(7))
    spectra = reference.stft(x, *options, normalized=normalized, return_complex=True)
    back = reference.istft(spectra, *options, normalized=normalized, length=23)
    np.testing.assert_allclose(back, x, 0, 1e-13, strict=True)


def test_istft_is_the_least_squares_estimate_for_a_complex_window_too():
    spectra, options = noise(4, 3), (4, 2, None, noise(4), False)
    matrix = reference.stft(np.eye(8), *options).reshape(8, -1).T
    best = np.linalg.lstsq(matrix, spectra.ravel())[0]
    np.testing.assert_allclose(reference.istft(spectra, *options, return_complex=True), best)


def test_a_nan_must_reach_its_own_frame_of_stft_unless_its_weight_is_zero():
    def of(*window):
        x = np.float32([1, NAN, 3, 4])
        return expect("stft", input=x, window=np.float32(window), return_complex=True, **PAIRS)

    assert allows(of(1, 1), [[NAN, 7], [NAN, -1]])
    assert not allows(of(1, 1), [[1, 7], [1, -1]])
    assert not allows(of(1, 1), [[NAN, NAN], [NAN, NAN]])
    assert allows(of(1, 0), [[1, 3], [1, 3]])
    assert allows(of(1, 0), [[NAN, 3], [NAN, 3]])


def test_istft_may_refuse_only_a_faint_window_and_must_refuse_one_with_a_gap():
    def of(*window):
        return expect("istft", "complex64", input=np.ones((2, 1), "F"), window=window, **PAIRS)

    assert of(1, 1e-6).may_raise and not of(1, 1e-5).may_raise
    with pytest.raises(ValueError, match="cannot be restored"):
        of(1, 0)
