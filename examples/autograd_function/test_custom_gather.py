"""A custom autograd function, judged by opdiff. Its gradients come from autograd."""

import numpy as np
import pytest

import opdiff

torch = pytest.importorskip("torch")

from custom_gather import Gather, gather  # noqa: E402


def test_gather_conforms():
    result = opdiff.assert_conforms("gather", gather, tensors="torch", examples=25)
    # A result that is detached from autograd is no finding: its gradient is just not judged.
    assert "no gradient" not in result.not_run


class Overwriting(Gather):
    @staticmethod
    def backward(ctx, upstream):
        (sources,) = ctx.saved_tensors
        gradient = upstream.new_zeros(ctx.shape.numel())
        gradient[sources] += upstream.flatten()  # Of a repeated index, only one value is added.
        return gradient.reshape(ctx.shape), None, None


def test_a_backward_pass_that_loses_repeated_indices_is_caught():
    result = opdiff.check(
        "gather", Overwriting.apply, tensors="torch", dtypes=["float32"], examples=25
    )

    print(result)  # Shown by `pytest -rP`.
    (finding,) = result.findings
    assert (finding.check, finding.kind) == ("gradient", "value")
    assert "repeated indices" in finding.message
    index = finding.args["index"]
    assert len(np.unique(index)) < index.size
