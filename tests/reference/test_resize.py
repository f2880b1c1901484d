"""interpolate and upsampling_nearest2d: naive loops, identities, dtypes and invalid input."""

from itertools import product

import naive_resize as naive
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

from opdiff.reference import interpolate, upsampling_nearest2d

LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
ALIGNMENTS = [{}, {"align_corners": True}]
# Every valid way to resize, as the number of spatial axes and the options.
METHODS = [
    *((rank, {"mode": mode}) for mode in ("nearest", "nearest-exact", "area") for rank in LINEAR),
    *(
        (rank, {"mode": mode} | alignment | rule)
        for (rank, mode), alignment, rule in product(
            LINEAR.items(), ALIGNMENTS, [{}, {"align_mode": 1}]
        )
    ),
    *((2, {"mode": "bicubic"} | alignment) for alignment in ALIGNMENTS),
    *(
        (2, {"mode": mode, "antialias": True} | alignment)
        for mode, alignment in product(["bilinear", "bicubic"], ALIGNMENTS)
    ),
    (2, {"mode": "lanczos", "antialias": True}),
]
methods = pytest.mark.parametrize(
    ("rank", "options"),
    METHODS,
    ids=["-".join([options["mode"], f"{rank}d", *list(options)[1:]]) for rank, options in METHODS],
)
nearest_modes = pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def image(rng, rank):
    return rng.normal(size=(2, 3, *(4, 5, 7)[-rank:]))


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-12, strict=True)


@methods
def test_interpolate_to_a_size_matches_the_loop(rng, rank, options):
    changes = [(1, 1), (1, 4), (5, 1), (2, 7), (3, 6), (4, 4), (5, 6), (6, 5), (8, 4), (13, 3)]
    for first in range(len(changes)):
        sides, size = zip(*(changes[first - 3 * axis] for axis in range(rank)), strict=True)
        image = rng.normal(size=(2, 2, *sides))
        expected = naive.interpolate(image, size, **options)
        assert_close(interpolate(image, size, **options), expected)


@methods
def test_interpolate_by_a_scale_matches_the_loop(image, rank, options):
    # Exact in binary, or else far from putting any output on the edge between two pixels.
    scales = [0.25, 1.5, 0.75, 2, 0.618, 1.125, 0.5, 1.732]
    for first in range(len(scales)):
        scale = [scales[first - axis] for axis in range(rank)]
        expected = naive.interpolate(image, None, scale, **options)
        assert_close(interpolate(image, None, scale, **options), expected)


@nearest_modes
def test_interpolate_nearest_indices_are_exact(mode):
    # Multiplying by a rounded step picks the wrong pixel for some of these, such as 2 to 98.
    for side, out in product([1, 2, 3, 6, 14, 26, 30], [*range(1, 50), 82, 94, 98]):
        picked = interpolate([[np.arange(side)]], out, mode=mode).ravel().tolist()
        assert picked == [naive.sources(i, side, out, None, mode)[0][0] for i in range(out)]


@methods
def test_interpolate_with_a_recomputed_scale_goes_by_the_size(image, rank, options):
    out = interpolate(image, scale_factor=1.7, recompute_scale_factor=True, **options)
    assert_close(out, interpolate(image, (6, 8, 11)[-rank:], **options))


def test_interpolate_applies_a_scale_that_leaves_the_size_unchanged():
    ramp = [[[0.0, 1.0, 2.0]]]
    assert interpolate(ramp, scale_factor=1.25).tolist() == [[[0, 0, 1]]]
    assert_close(interpolate(ramp, scale_factor=1.25, mode="linear"), [[[0, 0.7, 1.5]]])


@methods
def test_interpolate_to_the_same_size_is_a_copy(image, options):
    image.flat[[3, 9]] = np.nan, np.inf
    image.flags.writeable = False
    for target in ({"size": image.shape[2:]}, {"scale_factor": 1}):
        out = interpolate(image, **target, **options)
        assert_close(out, image)
        assert not np.shares_memory(out, image)


@methods
def test_interpolate_preserves_a_constant(image, options):
    for target in ({"size": 1}, {"size": 3}, {"size": 11}, {"scale_factor": 0.7}):
        out = interpolate(np.full_like(image, 2.5), **target, **options)
        assert_close(out, np.full(out.shape, 2.5))


@methods
def test_interpolate_channels_last_is_the_transposed_result(image, rank, options):
    sides = "DHW"[-rank:]
    for target in ({"size": (6, 2, 9)[-rank:]}, {"scale_factor": (0.5, 1.7, 0.8)[-rank:]}):
        first = interpolate(image, **target, **options, data_format=f"NC{sides}")
        last = interpolate(np.moveaxis(image, 1, -1), **target, **options, data_format=f"N{sides}C")
        assert_close(first, interpolate(image, **target, **options))
        assert_close(last, np.moveaxis(first, 1, -1))


@pytest.mark.parametrize("size", [(3, 4), (12, 17)], ids=str)
def test_interpolate_bilinear_aligned_keeps_a_plane_flat(size):
    def plane(rows, columns):
        return np.add.outer(np.linspace(0, 3, rows), np.linspace(-1, 1, columns))[None, None]

    assert_close(interpolate(plane(5, 7), size, mode="bilinear", align_corners=True), plane(*size))


def test_interpolate_area_by_a_whole_factor_is_the_block_mean(rng):
    image = rng.normal(size=(1, 2, 6, 8))
    expected = image.reshape(1, 2, 2, 3, 4, 2).mean(axis=(3, 5))
    assert_close(interpolate(image, (2, 4), mode="area"), expected)


@pytest.mark.parametrize("align_corners", [False, True])
def test_interpolate_bilinear_antialias_changes_nothing_when_enlarging(rng, align_corners):
    image, options = rng.normal(size=(1, 1, 3, 4)), {"align_corners": align_corners}
    expected = interpolate(image, (7, 9), mode="bilinear", **options)
    assert_close(interpolate(image, (7, 9), mode="bilinear", antialias=True, **options), expected)


def test_interpolate_aligned_antialias_is_centred_on_the_aligned_coordinates():
    ramp = np.arange(13.0).reshape(1, 1, 1, 13)
    out = interpolate(ramp, (1, 5), mode="bilinear", align_corners=True, antialias=True)
    # At the ends only half of the tent is left: (3·0 + 2·1 + 1·2) / 6.
    assert_close(out.ravel(), [2 / 3, 3, 6, 9, 12 - 2 / 3])


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "nearest"},
        {"mode": "nearest-exact"},
        {"mode": "area"},
        {"mode": "bicubic"},
        {"mode": "bilinear", "antialias": True},
    ],
    ids=lambda options: options["mode"],
)
def test_interpolate_align_mode_is_only_for_the_plain_linear_modes(rng, options):
    image = rng.normal(size=(1, 1, 5, 4))
    expected = naive.interpolate(image, (3, 7), **options)
    assert_close(interpolate(image, (3, 7), align_mode=1, **options), expected)


@methods
def test_interpolate_computes_every_dtype_in_float64(image, options):
    for dtype in (np.float16, bfloat16, np.float32):
        narrow = image.astype(dtype)
        expected = interpolate(narrow.astype(float), 6, **options)
        assert expected.dtype == np.float64
        assert_close(interpolate(narrow, 6, **options), expected)


@nearest_modes
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.uint64])
def test_interpolate_nearest_keeps_an_integer_dtype_and_every_digit(mode, dtype):
    image = np.iinfo(dtype).max - np.arange(4, dtype=dtype).reshape(1, 1, 4)
    assert_array_equal(interpolate(image, 8, mode=mode), image.repeat(2, axis=2), strict=True)


@pytest.mark.parametrize("mode", ["linear", "area"])
def test_interpolate_blends_an_integer_dtype_in_float64(mode):
    assert_close(interpolate(np.array([[[254, 255]]], np.uint8), 1, mode=mode), [[[254.5]]])


@methods
def test_interpolate_of_an_empty_batch(image, rank, options):
    assert_close(interpolate(image[:0], 6, **options), np.zeros((0, 3, *[6] * rank)))


@pytest.mark.parametrize("resize", [interpolate, upsampling_nearest2d])
class TestBothResizers:
    @pytest.mark.parametrize(
        ("target", "repeats"),
        [
            ({"size": 12}, (4, 3)),
            ({"size": np.int32(12)}, (4, 3)),
            ({"size": np.array(12)}, (4, 3)),
            ({"size": [6, 12]}, (2, 3)),
            ({"size": (6, 12)}, (2, 3)),
            ({"size": np.array([6, 12], np.int32)}, (2, 3)),
            ({"size": [np.array([6]), np.array([12])]}, (2, 3)),
            ({"size": [6, np.array(12)]}, (2, 3)),
            ({"scale_factor": 2}, (2, 2)),
            ({"scale_factor": 2.0}, (2, 2)),
            ({"scale_factor": np.float32(2)}, (2, 2)),
            ({"scale_factor": [2, 3.0]}, (2, 3)),
            ({"scale_factor": (2, 3)}, (2, 3)),
            ({"scale_factor": np.array([2.0, 3.0])}, (2, 3)),
            ({"scale_factor": [np.array([2.0]), 3]}, (2, 3)),
        ],
    )
    def test_every_spelling_of_a_whole_factor_repeats_pixels(self, rng, resize, target, repeats):
        image = rng.normal(size=(1, 2, 3, 4))
        assert_close(resize(image, **target), np.kron(image, np.ones(repeats)))

    @pytest.mark.parametrize(
        ("error", "name", "arguments"),
        [
            (ValueError, "size and scale_factor", {}),
            (ValueError, "size and scale_factor", {"size": 2, "scale_factor": 2}),
            (ValueError, "size", {"size": 0}),
            (ValueError, "size", {"size": (2, -1)}),
            (ValueError, "size", {"size": (2, 2, 2)}),
            (TypeError, "size", {"size": 2.0}),
            (TypeError, "size", {"size": True}),
            (TypeError, "size", {"size": [np.array([2, 2]), 2]}),
            (ValueError, "scale_factor", {"scale_factor": 0}),
            (ValueError, "scale_factor", {"scale_factor": (2, -2)}),
            (ValueError, "scale_factor", {"scale_factor": 0.3}),
            (ValueError, "scale_factor", {"scale_factor": np.nan}),
            (ValueError, "scale_factor", {"scale_factor": np.inf}),
            (ValueError, "scale_factor", {"scale_factor": (2, 2, 2)}),
            (TypeError, "scale_factor", {"scale_factor": "2"}),
            (ValueError, "data_format", {"size": 2, "data_format": "CHWN"}),
            (ValueError, "data_format", {"size": 2, "data_format": "NCDHW"}),
            (ValueError, "input", {"size": 2, "input": 1.0}),
            (ValueError, "input", {"size": 2, "input": np.ones((3, 4))}),
            (ValueError, "input", {"size": 2, "input": np.ones((1,) * 6)}),
            (ValueError, "input", {"size": 2, "input": np.ones((1, 0, 3, 4))}),
            (ValueError, "input", {"size": 2, "input": np.ones((1, 1, 3, 0))}),
            (TypeError, "input", {"size": 2, "input": np.ones((1, 1, 3, 4), complex)}),
        ],
    )
    def test_names_an_invalid_argument(self, resize, error, name, arguments):
        with pytest.raises(error, match=rf"\b{name}\b"):
            resize(**{"input": np.ones((1, 1, 3, 4))} | arguments)


@pytest.mark.parametrize(
    ("error", "name", "options"),
    [
        (ValueError, "mode", {"mode": "cubic"}),
        (ValueError, "mode", {"mode": "linear"}),
        (ValueError, "mode", {"mode": "trilinear"}),
        (ValueError, "mode", {"mode": "bilinear", "input": np.ones((1, 1, 3))}),
        (ValueError, "mode", {"mode": "bicubic", "input": np.ones((1, 1, 3, 3, 3))}),
        (ValueError, "align_corners", {"mode": "nearest", "align_corners": False}),
        (ValueError, "align_corners", {"mode": "nearest-exact", "align_corners": True}),
        (ValueError, "align_corners", {"mode": "area", "align_corners": True}),
        (
            ValueError,
            "align_corners",
            {"mode": "lanczos", "antialias": True, "align_corners": True},
        ),
        (TypeError, "align_corners", {"mode": "bilinear", "align_corners": "False"}),
        (ValueError, "antialias", {"mode": "nearest", "antialias": True}),
        (ValueError, "antialias", {"mode": "linear", "antialias": True, "input": [[[1.0]]]}),
        (ValueError, "antialias", {"mode": "lanczos"}),
        (TypeError, "antialias", {"mode": "bilinear", "antialias": 1}),
        (ValueError, "recompute_scale_factor", {"recompute_scale_factor": True}),
        (TypeError, "recompute_scale_factor", {"recompute_scale_factor": 0}),
        (ValueError, "align_mode", {"mode": "bilinear", "align_mode": 2}),
    ],
)
def test_interpolate_names_an_invalid_option(error, name, options):
    with pytest.raises(error, match=rf"\b{name}\b"):
        interpolate(**{"input": np.ones((1, 1, 3, 4)), "size": 2} | options)


@pytest.mark.parametrize(
    "target",
    [
        {"size": (13, 4)},
        {"size": (1, 7)},
        {"scale_factor": (1.732, 0.75)},
        {"scale_factor": (1, 1)},
    ],
)
@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])
def test_upsampling_nearest2d_matches_the_loop_in_each_format_and_dtype(rng, target, dtype):
    image = rng.normal(size=(2, 3, 5, 7)).astype(dtype)
    image.flags.writeable = False
    expected = naive.interpolate(image.astype(float), **target)
    first = upsampling_nearest2d(image, **target)
    last = upsampling_nearest2d(np.moveaxis(image, 1, -1), **target, data_format="NHWC")
    assert_close(first, expected)
    assert_close(last, np.moveaxis(expected, 1, -1))
    assert not np.shares_memory(first, image)


def test_upsampling_nearest2d_keeps_an_integer_dtype_and_every_digit():
    out = upsampling_nearest2d([[[[2**53 + 1]]]], 2)
    assert_array_equal(out, np.full((1, 1, 2, 2), 2**53 + 1), strict=True)


def test_upsampling_nearest2d_of_an_empty_batch():
    assert_close(upsampling_nearest2d(np.ones((0, 3, 2, 2)), 5), np.zeros((0, 3, 5, 5)))


@pytest.mark.parametrize("ndim", [3, 5])
def test_upsampling_nearest2d_of_another_rank_is_invalid(ndim):
    with pytest.raises(ValueError, match="input must be 4-D"):
        upsampling_nearest2d(np.ones((2,) * ndim), 2)
