"""What the bounds allow, and just as much what they do not."""

import ml_dtypes
import numpy as np
import pytest
from drawing import OPS, allows, drawn, expect, expected_of, image

from opdiff import reference
from opdiff.adapters.native import named_results
from opdiff.cases import catalogue
from opdiff.engine.case import numpy_dtype
from opdiff.engine.judge import judge_output
from opdiff.reference.bounds.precision import FORMATS
from opdiff.reference.bounds.weights import STEEPEST

NAN, INF = np.nan, np.inf


def point(x, y=0, dtype="float32"):
    return np.array([[[[x, y]]]], dtype)


@pytest.mark.parametrize("name", OPS)
@pytest.mark.rotating
def test_the_reference_rounded_to_the_dtype_is_always_allowed(name):
    op = catalogue.load(name)
    for dtype in op.dtypes:
        for case in drawn(name, "forward", dtype, 2) + drawn(name, "special", dtype, 4):
            expected = expected_of(case)
            with np.errstate(all="ignore"):
                results = named_results(op.reference(**case.args))
                # An output may follow from the rounded values that an update in place has left.
                seen = results | {
                    name: each.value.astype(numpy_dtype(dtype))
                    for name, each in expected.items()
                    if name.startswith("after_")
                }
                for output, value in results.items():
                    right = op.dtype_for(case, output, value)
                    got = value.astype(numpy_dtype(right))
                    assert judge_output(output, got, right, expected[output].given(seen))[0] == []


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_the_formats_are_those_of_the_hardware(dtype):
    format, limits = FORMATS[dtype], ml_dtypes.finfo(numpy_dtype(dtype))
    assert (2 * format.unit, format.largest) == (float(limits.eps), float(limits.max))
    assert format.subnormal == float(limits.smallest_subnormal)


def test_no_filter_is_steeper_than_stated():
    offsets = np.linspace(-4, 4, 80_001)
    for filter, stated in STEEPEST.items():
        steepest = abs(np.diff(filter.weight(offsets)) / np.diff(offsets)).max()
        assert 0.9 * stated < steepest <= stated + 1e-9


def test_a_bound_follows_the_size_of_what_was_summed():
    cancelling = expect("conv2d", input=image([[1e4, -1e4]]), weight=image([[1, 1]]))
    assert allows(cancelling, 1e-3)
    assert not allows(cancelling, 1e-2)
    tiny = expect("conv2d", input=image([[1e-9, 1e-9]]), weight=image([[1, 1]]))
    assert not allows(tiny, 2.00001e-9)


def test_zeros_do_not_loosen_the_bound_of_a_long_sum():
    x = np.zeros((1, 4096, 1, 1), np.float32)
    x[0, 7] = 1
    expected = expect("conv2d", input=x, weight=np.ones_like(x))
    assert allows(expected, 1 + 2**-23)
    assert not allows(expected, 1 + 2**-20)


def test_a_declared_accumulator_sets_the_bound():
    args = {"input": np.ones((1, 64, 1, 1), "float16"), "weight": np.ones((1, 64, 1, 1), "float16")}
    assert allows(expect("conv2d", "float16", "own", **args), 65)
    assert not allows(expect("conv2d", "float16", **args), 65)
    assert not allows(expect("conv2d", "float16", "float32", **args), 65)


def test_moved_data_are_exact():
    args = {"dim": 0, "index": np.array([0])}
    assert not allows(expect("gather", input=np.ones(1, "float32"), **args), 1 + 2**-23)
    assert not allows(expect("gather", input=np.array([-0.0], "float32"), **args), 0.0)
    assert not allows(expect("gather", "int64", input=np.array([2**53 + 1]), **args), 2**53)


def test_any_duplicate_may_win_a_scatter_but_no_blend_of_them():
    args = {"input": np.zeros(1), "dim": 0, "index": np.zeros(3, int), "src": np.array([1.0, 2, 4])}
    assert [allows(expect("scatter", **args), x) for x in (0, 1, 2, 3, 4)] == [0, 1, 1, 0, 1]


def test_an_exact_tie_goes_to_the_even_pixel():
    args = {"input": image([[10, 20, 30]]), "mode": "nearest", "align_corners": True}
    expected = expect("grid_sample", grid=point(-0.5), **args)
    assert [allows(expected, x) for x in (10, 20)] == [1, 0]


def test_a_coordinate_within_rounding_of_a_tie_may_go_either_way():
    args = {"input": image([[10, 20, 30]]), "mode": "nearest"}
    expected = expect("grid_sample", grid=point(-1 / 3), **args)
    assert [allows(expected, x) for x in (10, 15, 20, 30)] == [1, 0, 1, 0]
    assert not allows(expect("grid_sample", grid=point(-0.333), **args), 10)


def test_resizing_14_to_46_may_take_pixel_6_or_7_for_output_23():
    x = np.arange(14, dtype="float32")[None, None]
    expected, out = expect("interpolate", input=x, size=46), reference.interpolate(x, 46)
    assert out[0, 0, 23] == 7
    for pixel, allowed in ((5, False), (6, True), (8, False)):
        out[0, 0, 23] = pixel
        assert allows(expected, out) == allowed


def test_a_length_just_under_an_integer_is_allowed_only_for_an_inexact_scale():
    x = np.ones((1, 1, 10), "float32")
    inexact, exact = (expect("interpolate", input=x, scale_factor=s) for s in (0.7, 0.5))
    assert [inexact.reshaped((1, 1, n)) is not None for n in (5, 6, 7, 8)] == [0, 1, 1, 0]
    assert exact.reshaped((1, 1, 4)) is None


def test_nan_must_appear_where_it_has_weight_and_nowhere_else():
    def at(x):
        row = image([[1, NAN, 3, 4, 5]])
        return expect("grid_sample", input=row, grid=point(x), align_corners=True)

    assert [allows(at(-0.75), x) for x in (NAN, 1, 0)] == [1, 0, 0]
    # Right on the next pixel, a kernel may or may not multiply the NaN by its weight of zero.
    assert [allows(at(0), x) for x in (NAN, 3, 3.1)] == [1, 1, 0]
    assert [allows(at(0.75), x) for x in (NAN, 4.5)] == [0, 1]


def test_an_infinite_sum_keeps_its_sign():
    expected = expect("conv2d", input=image([[INF, 1]]), weight=image([[-2, 1]]))
    assert [allows(expected, x) for x in (-INF, INF, 3e38)] == [1, 0, 0]


def test_an_intermediate_may_overflow_for_that_element_only():
    x = image([[3e38, 3e38, -3e38], [1, 2, 3]])
    expected = expect("conv2d", input=x, weight=image([[1, 1, 1]]))
    assert allows(expected, [3e38, 6])
    assert allows(expected, [INF, 6])
    assert not allows(expected, [3e38, INF])
    assert not allows(expected, [0, 6])


def test_a_rounded_coordinate_may_land_in_a_steeper_cell():
    """The exact point lies in a flat cell, so a bound from the slope there would allow nothing."""
    bfloat16 = ml_dtypes.bfloat16
    row = np.zeros((1, 1, 1, 43), bfloat16)
    row[..., 32:] = 1
    g = bfloat16(0.46484375)
    exact = ((float(g) + 1) * 43 - 1) / 2
    rounded = float(((g + bfloat16(1)) * bfloat16(43) - bfloat16(1)) / bfloat16(2))
    assert exact < 31 < rounded
    expected = expect("grid_sample", "bfloat16", input=row, grid=point(g, dtype=bfloat16))
    assert expected.value == 0
    assert allows(expected, rounded - 31)
    assert not allows(expected, 1)


def test_a_vague_point_still_stays_among_its_neighbours():
    rows = np.array([[[[1] * 300, [7] * 300]]], ml_dtypes.bfloat16)
    grid = point(1, -1, ml_dtypes.bfloat16)
    args = {"input": rows, "grid": grid, "padding_mode": "border", "align_corners": True}
    expected = expect("grid_sample", "bfloat16", **args)
    assert [allows(expected, x) for x in (1, 7, 0)] == [1, 0, 0]


def test_an_element_with_too_wide_a_bound_is_not_judged():
    x = np.ones((1, 512, 1, 1), ml_dtypes.bfloat16)
    expected = expect("conv2d", "bfloat16", "own", input=x, weight=x)
    _, accuracy = judge_output("out", expected.value.astype(x.dtype), "bfloat16", expected)
    assert (accuracy.judged, accuracy.not_judged) == (0, 1)


def test_a_coordinate_that_overflows_float64_is_not_taken_for_exact():
    x = image([[1], [3], [5], [7]], "float64")
    args = {"input": x, "padding_mode": "reflection", "align_corners": True}
    assert allows(expect("grid_sample", "float64", grid=point(0, -6e307, "float64"), **args), 1)


def test_resizing_a_long_side_in_bfloat16_is_judged_only_where_coordinates_are_sharp():
    x = np.ones((1, 1, 60_000), ml_dtypes.bfloat16)
    args = {"input": x, "scale_factor": 1.5, "mode": "linear"}
    gradient = expect("interpolate", "bfloat16", upstream=np.ones((1, 1, 90_000)), **args)["input"]
    for expected in (expect("interpolate", "bfloat16", **args), gradient):
        assert np.isfinite(expected.error[..., :60]).all()
        assert np.isinf(expected.error[..., 200:]).all()
    assert np.isfinite(expect("interpolate", "bfloat16", "float32", **args).error).all()


def test_a_product_that_underflows_on_its_way_to_infinity_may_be_infinite():
    args = {"input": np.array([5e-324]), "dim": 0, "index": np.array([0, 0]), "reduce": "prod"}
    expected = expect("scatter_reduce", "float64", src=np.array([-2e-308, -INF]), **args)
    assert [allows(expected, x) for x in (INF, NAN, 0)] == [1, 1, 0]


def test_a_reflected_coordinate_that_overflows_names_no_place():
    args = {"input": image([[5, 6, 7]]), "mode": "nearest", "padding_mode": "reflection"}
    expected = expect("grid_sample", grid=point(3e38), **args)
    assert [allows(expected, x) for x in (NAN, 0, 7, 8)] == [1, 1, 1, 0]
