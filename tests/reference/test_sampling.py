"""grid_sample and affine_grid: naive loops, identities, dtypes and invalid input."""

from itertools import product

import naive_sampling as naive
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

from opdiff.reference import affine_grid, grid_sample

modes = pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
paddings = pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
alignments = pytest.mark.parametrize("align_corners", [False, True])
dtypes = pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-12, strict=True)


def as_grid(points):
    return np.array(points, float).reshape(1, 1, -1, 2)


@modes
@paddings
@alignments
def test_grid_sample_2d_matches_the_loop(rng, mode, padding_mode, align_corners):
    options = mode, padding_mode, align_corners
    for sides in [(4, 7), (5, 2), (1, 3), (3, 1), (1, 1)]:
        image = rng.normal(size=(2, 3, *sides))
        # Inside the image, just beyond its edge, and several reflections away.
        grid = rng.uniform(-1, 1, (2, 3, 5, 2)) * np.reshape([1, 1.6, 9], (3, 1, 1))
        assert_close(grid_sample(image, grid, *options), naive.grid_sample(image, grid, *options))


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@paddings
@alignments
def test_grid_sample_3d_matches_the_loop(rng, mode, padding_mode, align_corners):
    options = mode, padding_mode, align_corners
    for sides in [(3, 4, 5), (1, 3, 2)]:
        image = rng.normal(size=(2, 2, *sides))
        grid = rng.uniform(-1, 1, (2, 2, 3, 4, 3)) * np.reshape([1, 1.5, 5], (3, 1, 1))
        assert_close(grid_sample(image, grid, *options), naive.grid_sample(image, grid, *options))


@modes
@paddings
@alignments
def test_grid_sample_matches_the_loop_on_centres_and_edges(rng, mode, padding_mode, align_corners):
    options = mode, padding_mode, align_corners
    image = rng.normal(size=(1, 2, 4, 5))
    # Quarters are exact in binary, so a tie between two pixels is a tie in both versions.
    grid = as_grid([(x / 4, y / 4) for x in range(-13, 14) for y in (-8, -4, -2, 0, 1, 2, 4, 6)])
    assert_close(grid_sample(image, grid, *options), naive.grid_sample(image, grid, *options))


def test_grid_sample_defaults_to_bilinear_zeros_unaligned(rng):
    image, grid = rng.normal(size=(1, 1, 3, 4)), rng.uniform(-1.5, 1.5, (1, 4, 4, 2))
    expected = naive.grid_sample(image, grid, "bilinear", "zeros", False)
    assert_close(grid_sample(image, grid), expected)
    assert_close(grid_sample(image.tolist(), grid.tolist(), align_corners=None), expected)


def test_grid_sample_nearest_rounds_a_half_to_the_even_pixel():
    grid = as_grid([(-0.75, 0), (-0.25, 0), (0.25, 0), (0.75, 0)])
    out = grid_sample(np.arange(5.0).reshape(1, 1, 1, 5), grid, "nearest", align_corners=True)
    assert out.ravel().tolist() == [0, 2, 2, 4]


@modes
@paddings
@alignments
def test_grid_sample_at_the_identity_grid_returns_the_image(rng, mode, padding_mode, align_corners):
    for sides in [(4, 7), (1, 3)] + ([] if mode == "bicubic" else [(2, 3, 5)]):
        image = rng.normal(size=(1, 2, *sides))
        grid = affine_grid([np.eye(len(sides), len(sides) + 1)], image.shape, align_corners)
        assert_close(grid_sample(image, grid, mode, padding_mode, align_corners), image)


@alignments
def test_grid_sample_at_a_quarter_turn_rotates_the_image(rng, align_corners):
    image = rng.normal(size=(1, 2, 3, 5))
    grid = affine_grid([[[0, -1, 0], [1, 0, 0]]], (1, 2, 5, 3), align_corners)
    out = grid_sample(image, grid, align_corners=align_corners)
    assert_close(out, np.rot90(image, axes=(2, 3)))


@modes
@pytest.mark.parametrize("padding_mode", ["border", "reflection"])
@alignments
def test_grid_sample_preserves_a_constant(rng, mode, padding_mode, align_corners):
    grid = rng.uniform(-4, 4, (1, 5, 6, 2))
    out = grid_sample(np.full((1, 1, 3, 4), 2.5), grid, mode, padding_mode, align_corners)
    assert_close(out, np.full((1, 1, 5, 6), 2.5))


@modes
@alignments
def test_grid_sample_reflection_mirrors_at_one_and_has_period_four(rng, mode, align_corners):
    image, grid = rng.normal(size=(1, 1, 4, 5)), rng.integers(-512, 512, (1, 4, 4, 2)) / 512
    expected = grid_sample(image, grid, mode, "reflection", align_corners)
    for moved in (2 - grid, -2 - grid, grid + 4, grid - 2**32):
        assert_close(grid_sample(image, moved, mode, "reflection", align_corners), expected)


@modes
@alignments
@pytest.mark.parametrize("far", [1e3, 1e30, 1e308, np.inf])
def test_grid_sample_far_outside_gives_the_padding(rng, mode, align_corners, far):
    image, grid = rng.normal(size=(1, 1, 3, 4)), as_grid(list(product([-far, far], repeat=2)))
    assert_close(grid_sample(image, grid, mode, "zeros", align_corners), np.zeros((1, 1, 1, 4)))
    corners = image[0, 0, [0, -1, 0, -1], [0, 0, -1, -1]]
    assert_close(grid_sample(image, grid, mode, "border", align_corners).ravel(), corners)


@modes
@paddings
def test_grid_sample_gives_nan_only_where_a_point_names_no_place(mode, padding_mode):
    grid = as_grid([(np.nan, 0), (0, np.nan), (0, 0), (np.inf, 0)])
    out = grid_sample(np.ones((1, 1, 3, 3)), grid, mode, padding_mode)
    assert np.isnan(out).ravel().tolist() == [True, True, False, padding_mode == "reflection"]


@modes
def test_grid_sample_zeros_padding_reads_no_pixel(mode):
    out = grid_sample(np.full((1, 1, 3, 3), np.nan), as_grid([(5, 0), (0, -5), (0, 0)]), mode)
    assert_array_equal(out.ravel(), [0, 0, np.nan])


@modes
@dtypes
def test_grid_sample_computes_every_dtype_in_float64(rng, mode, dtype):
    image = rng.normal(size=(1, 2, 3, 7)).astype(dtype)
    grid = rng.uniform(-1, 1, (1, 3, 3, 2)).astype(dtype)
    expected = naive.grid_sample(image.astype(float), grid.astype(float), mode)
    assert_close(grid_sample(image, grid, mode), expected)


@modes
@pytest.mark.parametrize(("batch", "channels", "rows"), [(0, 2, 3), (2, 0, 3), (2, 2, 0)])
def test_grid_sample_of_empty_tensors(mode, batch, channels, rows):
    out = grid_sample(np.ones((batch, channels, 4, 4)), np.ones((batch, rows, 5, 2)), mode)
    assert_close(out, np.zeros((batch, channels, rows, 5)))


@modes
@paddings
def test_grid_sample_leaves_its_inputs_alone(rng, mode, padding_mode):
    image, grid = rng.normal(size=(1, 1, 2, 2)), as_grid([(0, 0), (3, -7), (np.nan, np.inf)])
    image.flags.writeable = grid.flags.writeable = False
    out = grid_sample(image, grid, mode, padding_mode)
    assert not np.shares_memory(out, image)
    assert not np.shares_memory(out, grid)


VOLUME = {"input": np.ones((1, 1, 2, 2, 2)), "grid": np.ones((1, 1, 1, 1, 3))}


@pytest.mark.parametrize(
    ("error", "name", "change"),
    [
        (ValueError, "input", {"input": 1.0}),
        (ValueError, "input", {"input": np.ones((1, 3, 3))}),
        (ValueError, "input", {"input": np.ones((1, 1, 0, 3))}),
        (ValueError, "input", {"input": [[[[1, 2], [3]]]]}),
        (TypeError, "input", {"input": np.ones((1, 1, 3, 3), complex)}),
        (ValueError, "grid", {"grid": np.ones((2, 2, 2, 2))}),
        (ValueError, "grid", {"grid": np.ones((1, 2, 2, 3))}),
        (ValueError, "grid", {"grid": np.ones((1, 2, 2, 2, 2))}),
        (ValueError, "grid", VOLUME | {"grid": np.ones((1, 1, 1, 1, 2))}),
        (TypeError, "grid", {"grid": None}),
        (ValueError, "mode", {"mode": "linear"}),
        (ValueError, "mode", VOLUME | {"mode": "bicubic"}),
        (ValueError, "padding_mode", {"padding_mode": "reflect"}),
        (TypeError, "align_corners", {"align_corners": "False"}),
    ],
)
def test_grid_sample_names_an_invalid_argument(error, name, change):
    with pytest.raises(error, match=rf"\b{name}\b"):
        grid_sample(**{"input": np.ones((1, 1, 3, 3)), "grid": np.ones((1, 2, 2, 2))} | change)


@alignments
@pytest.mark.parametrize("sides", [(3, 5), (2, 2), (1, 4), (4, 1), (2, 3, 4), (1, 2, 1)], ids=str)
def test_affine_grid_matches_the_loop(rng, sides, align_corners):
    theta, size = rng.normal(size=(2, len(sides), len(sides) + 1)), (2, 3, *sides)
    expected = naive.affine_grid(theta, size, align_corners)
    assert_close(affine_grid(theta, size, align_corners), expected)


def test_affine_grid_is_unaligned_however_size_is_spelled(rng):
    theta = rng.normal(size=(1, 2, 3))
    expected = naive.affine_grid(theta, (1, 1, 3, 4), False)
    for size in ([1, 1, 3, 4], (1, 9, 3, 4), np.array([1, 1, 3, 4]), [1, 1, np.array([3]), 4]):
        assert_close(affine_grid(theta, size), expected)
        assert_close(affine_grid(theta, size, None), expected)


@alignments
def test_affine_grid_puts_a_lone_pixel_at_zero(rng, align_corners):
    theta = rng.normal(size=(1, 2, 3))
    assert_close(affine_grid(theta, (1, 1, 1, 1), align_corners)[0, 0, 0], theta[0, :, 2])


@dtypes
def test_affine_grid_computes_every_dtype_in_float64(rng, dtype):
    theta = rng.normal(size=(1, 2, 3)).astype(dtype)
    expected = naive.affine_grid(theta.astype(float), (1, 1, 3, 7))
    assert_close(affine_grid(theta, (1, 1, 3, 7)), expected)


def test_affine_grid_leaves_theta_alone(rng):
    theta = rng.normal(size=(1, 2, 3))
    theta.flags.writeable = False
    assert not np.shares_memory(affine_grid(theta, (1, 1, 1, 1)), theta)


@pytest.mark.parametrize(
    ("error", "name", "change"),
    [
        (ValueError, "theta", {"theta": np.ones((2, 3))}),
        (ValueError, "theta", {"theta": np.ones((1, 3, 3))}),
        (TypeError, "theta", {"theta": np.ones((1, 2, 3), complex)}),
        (ValueError, "size", {"theta": np.ones((1, 3, 4))}),
        (ValueError, "size", {"size": (3, 4)}),
        (ValueError, "size", {"size": (2, 1, 3, 4)}),
        (ValueError, "size", {"size": (1, 1, 0, 4)}),
        (TypeError, "size", {"size": (1, 1, 3.0, 4)}),
        (TypeError, "size", {"size": 1}),
        (TypeError, "align_corners", {"align_corners": 1}),
    ],
)
def test_affine_grid_names_an_invalid_argument(error, name, change):
    with pytest.raises(error, match=rf"\b{name}\b"):
        affine_grid(**{"theta": np.ones((1, 2, 3)), "size": (1, 1, 3, 4)} | change)
