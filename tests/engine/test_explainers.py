"""Traces, and the words for features."""

import re

import numpy as np
import pytest
from drawing import OPS, drawn

from opdiff.cases import catalogue
from opdiff.engine.case import Case
from opdiff.engine.causes.prose import in_prose
from opdiff.engine.checks import checks_of
from opdiff.engine.explain.diagnosis import traced
from opdiff.engine.explain.maps import maps
from opdiff.engine.features import features
from opdiff.engine.problems import Element
from opdiff.reference.bounds.expected import Expected
from opdiff.reports.pictures import Canvas


def trace_of(op, index, /, **args):
    return traced(catalogue.load(op), Case(op, "float64", "forward", args), Element("out", index))


def test_grid_sample_shows_the_coordinate_the_neighbours_and_their_weights():
    image, grid = np.array([[[[1.0, 2], [3, 4]]]]), np.array([[[[0.3, 0.7]]]])
    found = trace_of("grid_sample", (0, 0, 0, 0), input=image, grid=grid, align_corners=True)
    assert "x = 0.3 maps to (0.3 + 1)/2 · 1 = 0.65" in found.trace.steps[1]
    assert found.trace.table[1:] == (
        ("input[0,0,0,0]", "0.0525", "1"),
        ("input[0,0,0,1]", "0.0975", "2"),
        ("input[0,0,1,0]", "0.2975", "3"),
        ("input[0,0,1,1]", "0.5525", "4"),
    )
    assert found.arrows.arrows == ((0.5, 0.5, 0.65, 0.85),)


def test_under_reflection_the_arrow_ends_at_the_pixels_that_are_read():
    image, grid = np.arange(40.0 * 50).reshape(1, 1, 40, 50), np.array([[[[1.5, 0.5]]]])
    args = {"input": image, "grid": grid, "padding_mode": "reflection"}
    picture = trace_of("grid_sample", (0, 0, 0, 0), **args).arrows
    # x = 62 is mirrored at the image's edge, 49.5.
    assert (picture.unpadded, picture.arrows[-1][2:]) == ((62, 29.5), (37, 29.5))
    assert picture.neighbours == ((29, 37), (30, 37))
    canvas = Canvas(picture)
    notes = " ".join(canvas.notes())
    assert "rows 24 to 35 and columns 31 to 42 of 40 × 50 pixels" in notes
    assert "x = 62, y = 29.5 (off the picture)" in notes
    assert [arrow.end for arrow in canvas.arrows()] == [canvas.at(62, 29.5), canvas.at(37, 29.5)]


def test_a_volume_shows_both_slices_that_a_point_reads():
    volume, grid = np.arange(27.0).reshape(1, 1, 3, 3, 3), np.array([[[[[0, 0, 0.25]]]]])
    found = trace_of("grid_sample", (0,) * 5, input=volume, grid=grid, align_corners=True)
    assert found.trace.table[1:] == (
        ("input[0,0,1,1,1]", "0.75", "13"),
        ("input[0,0,2,1,1]", "0.25", "22"),
    )
    pictures = found.arrows, found.arrows.deeper
    assert [each.pixels[1][1] for each in pictures] == ["13", "22"]
    assert [each.caption[-4:] for each in pictures] == ["0.75", "0.25"]


@pytest.mark.parametrize(("output", "x"), [("input", 0.3), ("grid", 0.3), ("grid", 9.0)])
def test_a_gradient_shows_the_point_and_its_neighbours_too(output, x):
    image, grid = np.array([[[[1.0, 2], [3, 4]]]]), np.array([[[[x, 0.7]]]])
    args = {"input": image, "grid": grid, "padding_mode": "border", "align_corners": True}
    case = Case("grid_sample", "float64", "gradient", args, np.ones((1,) * 4), ("input", "grid"))
    found = traced(catalogue.load("grid_sample"), case, Element(output, (0,) * 4))
    assert f"x = {x:g} maps to" in found.trace.then.steps[1]
    assert found.trace.then.table[0] == ("neighbour", "weight", "value")
    assert (1, 1) in found.arrows.neighbours


def test_a_picture_has_the_digits_that_tell_a_wrong_element_from_the_right_one():
    right = np.array([1.0, 2.0, 1 / 3])
    expected = Expected(right, np.full(3, 1e-9), np.zeros(3, "u1"), 1)
    found = maps(Element("out", (1,)), right + np.array([0, 1e-6, 0]), expected)
    assert (found.expected, found.observed) == (
        (("1", "2", "0.333"),),
        (("1", "2.000001", "0.333"),),
    )


def test_a_convolution_shows_its_window_and_im2col_row():
    image, weight = np.arange(1.0, 10).reshape(1, 1, 3, 3), np.ones((1, 1, 2, 2))
    steps = trace_of("conv2d", (0, 0, 0, 1), input=image, weight=weight, padding=1).trace.steps
    assert "rows [-1, 0] and columns [0, 1]" in steps[0]
    assert steps[1] == "its im2col row is [0, 0, 1, 2]"


def test_gather_and_scatter_show_the_source():
    src, index = np.array([[0.0, 2, 4, 6], [1, 3, 5, 7]]), np.array([[0, 1, 4, 3], [2, 3, 0, 1]])
    args = {"input": np.arange(20.0).reshape(5, 4), "dim": 0, "index": index}
    assert "copies input[4,2] = 18" in trace_of("gather", (0, 2), **args).trace.steps[0]
    table = trace_of("scatter", (0, 2), src=src, **args).trace.table
    assert table[1:] == (("src[1,2]", "index[1,2] = 0", "5"),)


@pytest.mark.parametrize("name", OPS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.rotating
def test_any_element_can_be_traced_and_its_terms_add_up(name):
    op, rng = catalogue.load(name), np.random.default_rng(0)
    for check in ("layout" if op.takes_tensors else "forward", "special"):
        for case in drawn(name, check, op.dtypes[0], 3, small=True):
            out = op.out(case.args)
            floating = op.differentiable_outputs(case.args).items()
            results = {"out": out} | {n: x for n, x in floating if x.shape == out.shape}
            for output, x in (results | {n: case.tensors[n] for n in case.wrt[:4]}).items():
                if not x.size:
                    continue
                index = tuple(map(int, rng.integers(0, x.shape))) if x.ndim else ()
                trace = traced(op, case, Element(output, index)).trace
                assert trace.steps
                weighted = (
                    trace.table and trace.table[0][1] == "weight" and trace.table[-1][0] != "…"
                )
                if weighted and output == "out" and check == "layout" and "bias" not in case.args:
                    terms = np.array([row[1:] for row in trace.table[1:]], complex).prod(1)
                    assert abs(terms.sum() - out[index]) <= 1e-5 * abs(terms).sum()


@pytest.mark.parametrize("name", OPS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.rotating
def test_a_feature_is_put_in_words_unless_it_is_a_parameter(name):
    op = catalogue.load(name)
    # The layer has the features of the function behind it.
    parameters = catalogue.load(re.sub("upsampling.*", "interpolate", name)).parameters
    checks = checks_of(op, op.dtypes[0])
    cases = (
        c for check in checks for c in drawn(name, check, op.dtypes[0], 6, small=check != "forward")
    )
    for feature, value in {item for case in cases for item in features(op, case).items()}:
        words = in_prose(op, {feature: (value,)})
        assert re.fullmatch(r"with(out)? [^{}]+", words)
        assert feature in parameters or f"{feature}=" not in words


def test_conditions_read_as_one_phrase():
    conditions = {
        "mode": ("bilinear", "bicubic"),
        "special": ("true",),
        "nan_in_grid": ("true",),
        "gradient_of_input": ("false",),
    }
    assert in_prose(catalogue.load("grid_sample"), conditions) == (
        "with mode=bilinear or bicubic and a NaN in grid, and without a gradient for input"
    )
