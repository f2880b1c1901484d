"""The small loss of a confident and right prediction must keep its digits."""

import mpmath
import numpy as np
import pytest

from opdiff.cases import catalogue
from opdiff.engine.judge import right_elements
from opdiff.reference.bounds.precision import Precision

FLOAT32 = Precision.of("float32")
TAIL = float(mpmath.log1p(mpmath.exp(-20)))


def only_near(expected, right):
    answers = (right, 0, 1.0001 * right)
    allowed = [
        right_elements(np.float32(x).reshape(expected.value.shape), expected) for x in answers
    ]
    return [bool(each.all()) for each in allowed] == [True, False, False]


@pytest.mark.parametrize(
    ("op", "x", "y", "right"),
    [
        ("binary_cross_entropy_with_logits", -20, 0, TAIL),
        ("binary_cross_entropy_with_logits", 20, 1, TAIL),
        ("soft_margin_loss", 20, 1, TAIL),
        ("binary_cross_entropy", 2**-30, 0, float(-mpmath.log1p(-(2**-30)))),
    ],
)
def test_a_small_loss_is_not_rounded_away(op, x, y, right):
    args = {"input": np.float32([x]), "target": np.float32([y])}
    with np.errstate(all="ignore"):
        assert only_near(catalogue.load(op).expected(FLOAT32, args)["out"], right)


def test_the_gradient_at_a_confident_logit_does_not_cancel():
    op = catalogue.load("binary_cross_entropy_with_logits")
    args = op.complete({"input": np.float32([20]), "target": np.float32([1])})
    with np.errstate(all="ignore"):
        expected = op.gradient(FLOAT32, np.ones(()), **args)["input"]
    assert only_near(expected, float(-1 / (1 + mpmath.exp(20))))
