"""A kernel with a usual mistake gets that mistake named, and any other kernel does not."""

import numpy as np
import pytest

import opdiff
from opdiff import reference
from opdiff.cases import catalogue
from opdiff.engine.case import Case
from opdiff.engine.explain.mistakes import Observation, fitting
from opdiff.reference.bounds.precision import Precision

QUICK = {"dtypes": ["float32"], "checks": ["forward"], "examples": 40, "isolate": False}


def f32(x):
    return np.asarray(x, np.float32)


def y_x_grid(input, grid, align_corners=False):
    return f32(reference.grid_sample(input, grid[..., ::-1], align_corners=align_corners))


def always_aligned(input, grid, padding_mode="zeros"):
    return f32(reference.grid_sample(input, grid, "bilinear", padding_mode, True))


def y_x_grid_and_aligned(input, grid):
    return y_x_grid(input, grid, True)


def half_up(input, grid, mode="nearest"):
    c = np.floor(((grid.astype(float) + 1) * input.shape[:1:-1] - 1) / 2 + 0.5)
    return f32(reference.grid_sample(input, (2 * c + 1) / input.shape[:1:-1] - 1, mode))


def reshaped_kernel(input, weight):
    return f32(reference.conv2d(input, weight.reshape(-1, len(weight)).T.reshape(weight.shape)))


def flipped_kernel(input, weight):
    return f32(reference.conv2d(input, weight[..., ::-1, ::-1]))


def size_wins(input, size=None, scale_factor=None):
    scale_factor = scale_factor if size is None else None
    return f32(reference.upsampling_nearest2d(input, size, scale_factor))


def paddle_rule(input, size=None, mode="nearest"):
    return f32(reference.interpolate(input, size, mode=mode, align_mode=1))


def centred_nearest(input, size=None):
    return f32(reference.interpolate(input, size, mode="nearest-exact"))


def fancy_add(input, dim, index, src):
    return input + f32(reference.scatter(np.zeros_like(input), dim, index, src))


def planar(args):
    return args["input"].ndim == 4


@pytest.mark.parametrize(
    ("op", "kernel", "options", "says"),
    [
        ("grid_sample", y_x_grid, {"where": planar}, "x and y are swapped in the grid"),
        ("grid_sample", always_aligned, {}, "align_corners=True in place of False"),
        (
            "grid_sample",
            y_x_grid_and_aligned,
            {"where": planar},
            "align_corners=True in place of False; and x and y are swapped in the grid",
        ),
        (
            "grid_sample",
            half_up,
            {"where": lambda args: args["mode"] == "nearest"},
            "a half rounds up",
        ),
        ("conv2d", reshaped_kernel, {}, "the kernel is wrongly reshaped"),
        ("conv2d", flipped_kernel, {}, "the kernel is flipped"),
        ("upsampling_nearest2d", size_wins, {"checks": ["invalid"]}, "size wins"),
        ("interpolate", paddle_rule, {}, "align_mode=1 in place of 0"),
        ("interpolate", centred_nearest, {}, "another rounding rule: the pixel under"),
        ("scatter_add", fancy_add, {}, "of the values for one place only the last counts"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_mistake_is_named_first(op, kernel, options, says):
    findings = opdiff.check(op, kernel, **QUICK | options).findings
    assert f"fits this mix-up: {says}" in findings[0].message


def test_a_wrong_formula_that_is_no_usual_mistake_gets_no_name():
    def kernel(input, weight):
        return f32(reference.conv2d(input, weight) * 1.5)

    (finding,) = opdiff.check("conv2d", kernel, **QUICK).findings
    assert "wrong formula" in finding.message
    assert "mix-up" not in finding.message
    assert "its im2col row is [1]" in finding.message


def test_lost_precision_is_told_from_a_wrong_formula():
    def kernel(input, grid):
        return reference.grid_sample(f32(input), f32(grid))

    (finding,) = opdiff.check("grid_sample", kernel, **QUICK | {"dtypes": ["float64"]}).findings
    assert "lost precision: the result would be right for arithmetic in float32" in finding.message
    assert "mix-up" not in finding.message


@pytest.mark.parametrize(
    ("factor", "says"), [(1, "contradicts kernel's own"), (2, "is consistent with kernel's own")]
)
def test_a_gradient_is_held_against_the_kernels_own_forward_pass(factor, says):
    def kernel(input, dim, index):
        return f32(reference.gather(input, dim, index) * factor)

    def vjp(upstream, input, dim, index):
        return f32(reference.scatter_add(np.zeros_like(input), dim, index, upstream) * 2)

    # On an input of zeros, the forward pass is right whatever the factor.
    options = {"checks": ["gradient"], "where": lambda args: not args["input"].any()}
    findings = opdiff.check("gather", kernel, vjp=vjp, **QUICK | options).findings
    assert f"The gradient {says}" in findings[0].message


def test_the_trigger_names_what_matters_and_nothing_else():
    def kernel(input, grid, mode="bilinear", padding_mode="zeros", align_corners=False):
        out = reference.grid_sample(input, grid, mode, padding_mode, align_corners)
        return (out * (2 if padding_mode == "border" and align_corners else 1)).astype(input.dtype)

    options = {"dtypes": ["float32", "float64"]}
    (finding,) = opdiff.check("grid_sample", kernel, **QUICK | options).findings
    assert "Only with padding_mode=border and align_corners=True; seen in" in finding.message
    assert finding.args["input"].size <= 4


def test_an_option_that_cannot_change_alone_is_not_blamed():
    def kernel(input, size=None, mode="nearest"):
        return f32(reference.interpolate(input, size, mode=mode) * (2 if "linear" in mode else 1))

    (finding,) = opdiff.check("interpolate", kernel, **QUICK).findings
    assert "Only with mode=linear / bilinear / trilinear;" in finding.message


@np.errstate(all="ignore")
def test_a_mistake_that_only_allows_a_nan_does_not_explain_it():
    op, one = catalogue.load("scaled_dot_product_attention"), np.ones((1, 1), np.float32)
    case = Case(
        op.name, "float32", "forward", dict.fromkeys(op.required, one) | {"is_causal": True}
    )
    # With the mask turned round the query sees no key, which may give NaN, and gives 0 by rights.
    nan, zero = (
        Observation(op, case, "out", one * x, Precision.of("float32")) for x in (np.nan, 0)
    )
    assert fitting(nan, [], []) == ()
    assert "True in attn_mask hides a key" in fitting(zero, [], [])[0]
