"""The tolerances that the report suggests."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from opdiff._job import make_job
from opdiff.adapters.native import FLOATS
from opdiff.cases import catalogue
from opdiff.cases.layers import LAYERS
from opdiff.engine.results import Tolerance
from opdiff.engine.run import run_operator
from opdiff.engine.tolerances import share_used, suggested


def line(op, dtype, scope):
    return next(t for t, _ in suggested(catalogue.load(op), dtype) if scope in t.scope)


@pytest.mark.parametrize("op", LAYERS)
def test_every_floating_type_has_a_line_with_a_valid_call(op):
    for dtype in FLOATS:
        found = list(suggested(catalogue.load(op), dtype))
        assert found
        assert catalogue.load(op).refusal(found[0][1].case.args) is None


def test_the_line_for_a_long_convolution_holds_and_is_not_far_too_wide():
    tolerance, generator = line("conv2d", "float32", "9,216"), torch.Generator().manual_seed(0)
    x, weight = (
        torch.randn(shape, generator=generator) for shape in [(1, 64, 10, 10), (6, 64, 7, 7)]
    )
    # Adding the terms one after another is the least accurate order that kernels use.
    terms = (F.unfold(x, 7)[0].T * weight.reshape(6, 1, -1)).numpy()
    got, want = terms.cumsum(-1)[..., -1], F.conv2d(x.double(), weight.double()).float()
    assert 1 / 30 < share_used(tolerance, got, want.reshape(got.shape).numpy()) < 1


def test_a_nan_where_a_number_is_right_is_past_any_tolerance():
    tolerance, want = Tolerance("", 0.5, 1), np.array([2.0, np.nan, np.inf])
    assert share_used(tolerance, np.array([3.0, np.nan, np.inf]), want) == 0.5
    assert share_used(tolerance, np.array([np.nan, np.nan, np.inf]), want) == np.inf


def test_a_line_says_if_the_backend_does_not_meet_it():
    def tolerances(op):
        job = make_job([op], ["torch"], ["bfloat16"], ["forward"], examples=2)
        return run_operator(job, op)[1].cells[0].tolerances

    # torch's tanhshrink rounds tanh(x) to the half type before it subtracts that from x.
    assert [each.holds for op in ("sigmoid", "tanhshrink") for each in tolerances(op)] == [
        True,
        False,
    ]
