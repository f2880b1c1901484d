"""A call gives the same in blocks of any size, and a large one needs little memory."""

import numpy as np
import pytest
from drawing import drawn, expected_of
from measures.references import normal
from measures.scaling import CALLS, allocated, bound

from opdiff import reference
from opdiff.adapters.native import named_results
from opdiff.cases import catalogue
from opdiff.reference import blocks

IN_BLOCKS = [
    *catalogue.FAMILIES["conv"],
    *catalogue.FAMILIES["pooling"],
    *("grid_sample", "interpolate", "scaled_dot_product_attention", "cdist", "bilinear"),
]


def answers(case):
    with np.errstate(all="ignore"):
        outputs = named_results(catalogue.load(case.op).reference(**case.args))
    parts = (part for each in expected_of(case).values() for part in (each.value, each.error))
    return [*outputs.values(), *parts]


@pytest.mark.parametrize("name", IN_BLOCKS)
def test_the_size_of_a_block_changes_nothing(name, monkeypatch):
    cases = [case for case in drawn(name, "gradient", "float32", 24) if case.elements < 800]
    assert cases
    whole = [answers(case) for case in cases]
    monkeypatch.setattr(blocks, "BLOCK", 7)
    for case, rights in zip(cases, whole, strict=True):
        for got, right in zip(answers(case), rights, strict=True):
            size = abs(right[np.isfinite(right)]).max(initial=0)
            np.testing.assert_allclose(got, right, rtol=1e-9, atol=1e-9 * size, strict=True)


def test_a_band_of_windows_may_lie_wholly_in_the_padding(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 1)
    out = reference.conv1d([[[1, 2]]], [[[10]]], padding=3)
    assert out.tolist() == [[[0, 0, 0, 10, 20, 0, 0, 0]]]
    out = reference.conv_transpose1d([[[1, 2, 3, 4, 5]]], [[[10]]], padding=2)
    assert out.tolist() == [[[30]]]


@pytest.mark.parametrize("name", CALLS)
def test_a_large_call_stays_within_four_times_its_data(name):
    call = CALLS[name](400)
    peak, data = allocated(bound(call), call[1])
    assert peak < 4 * data


def test_a_causal_mask_is_never_written_out():
    tensors = [normal(3000, 64)] * 3
    attention = reference.scaled_dot_product_attention
    peak, data = allocated(lambda: attention(*tensors, is_causal=True), tensors)
    assert peak < 4 * data
