"""The tour of grid_sample shows the right values, worked out here without the reference."""

import cmath
import importlib.util
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import map_coordinates

images = pytest.importorskip("matplotlib.image")

SCRIPT = Path(__file__).parents[1] / "examples" / "grid_sample_tour.py"
spec = importlib.util.spec_from_file_location("grid_sample_tour", SCRIPT)
tour = importlib.util.module_from_spec(spec)
spec.loader.exec_module(tour)

# A float32 coordinate is off by up to 3·(|g| + 1)·size/2 roundoffs, which the image's slopes scale.
RAMP_ERROR = 1e-5
WARP_ERROR = 1e-4


@pytest.fixture(params=["reference", "torch", "paddle"])
def sampled(request):
    if request.param != "reference":
        pytest.importorskip(request.param)
    return lambda scene: scene.outputs()[request.param]


def turned():
    """The pixel centres as x + iy, turned by 20° about the middle of the image."""
    rows, columns = np.indices((4, 4))
    middle = 1.5 + 1.5j
    return middle + (columns + 1j * rows - middle) * cmath.rect(1, np.radians(20))


def test_the_turned_grid_reads_the_ramp_at_the_turned_centres(sampled):
    # Bilinear sampling is exact on the plane 4y + x, and border padding clamps x and y.
    expected = 4 * turned().imag.clip(0, 3) + turned().real.clip(0, 3)
    assert_allclose(sampled(*tour.arrows()), [expected], rtol=0, atol=RAMP_ERROR)


def test_aligned_corners_give_the_image_back(sampled):
    aligned, _ = tour.corners()
    assert_allclose(sampled(aligned), np.arange(16).reshape(1, 4, 4), rtol=0, atol=RAMP_ERROR)


def test_unaligned_corners_blend_the_edges_with_zeros(sampled):
    _, unaligned = tour.corners()
    # The points are at -1/2, 5/6, 13/6 and 7/2. The outer two have half their weight outside.
    weights = np.array([[3, 0, 0, 0], [1, 5, 0, 0], [0, 0, 5, 1], [0, 0, 0, 3]]) / 6
    expected = weights @ np.arange(16).reshape(4, 4) @ weights.T
    assert_allclose(sampled(unaligned), [expected], rtol=0, atol=RAMP_ERROR)


def test_the_warp_agrees_with_scipy(sampled):
    (scene,) = tour.warp()
    y, x = (np.indices((241, 241)) - 120) * 5 / 241
    points = np.array([y + 0.12 * np.sin(np.pi * x), x + 0.12 * np.sin(np.pi * y)]) * 48 + 47.5
    expected = [map_coordinates(plane, points, order=1, mode="reflect") for plane in scene.image]
    assert_allclose(sampled(scene), expected, rtol=0, atol=WARP_ERROR)


def test_the_arrows_lead_from_the_centres_to_the_sampled_points():
    (arrows,) = tour.picture(tour.arrows()).axes[0].collections
    assert_allclose([arrows.Y, arrows.X], np.indices((4, 4)).reshape(2, 16), atol=1e-12)
    assert_allclose(arrows.X + arrows.U + 1j * (arrows.Y + arrows.V), turned().ravel(), atol=1e-12)


def test_the_dashed_square_follows_align_corners():
    axes = tour.picture(tour.corners()).axes
    assert [patch.get_bbox().extents.tolist() for ax in axes for patch in ax.patches] == [
        [0, 0, 3, 3],
        [-0.5, -0.5, 3.5, 3.5],
    ]


def test_a_wrong_backend_shows_its_difference_and_a_missing_one_is_not_run(
    tmp_path, monkeypatch, capsys
):
    def one_pixel_off(*arrays, **options):
        out = tour.reference.grid_sample(*arrays, **options)
        out[0, 0, 1, 2] -= 0.25
        return out

    monkeypatch.setitem(sys.modules, "paddle", None)
    monkeypatch.setattr(tour, "BACKENDS", {"numpy": one_pixel_off, "paddle": tour.on_paddle})
    tour.main([str(tmp_path / "new")])

    lines = ["numpy: largest difference 2.5e-01", "paddle: not run (not installed)"]
    assert re.findall(r"^  (.*)", capsys.readouterr().out, re.MULTILINE) == lines * 4
    pictures = sorted((tmp_path / "new").iterdir())
    assert [path.name for path in pictures] == ["align_corners.png", "arrows.png", "sine_warp.png"]
    assert all(images.imread(path)[..., :3].std() > 0.05 for path in pictures)


def test_a_file_in_place_of_the_folder_is_wrong_usage(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="2"):
        tour.main([str(tmp_path / "file")])
    assert "cannot write to" in capsys.readouterr().err
