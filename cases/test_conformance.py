"""The conformance tests. Each is made from the specs, for every operator to which it applies.

So a skipped test always means that a backend does not support the calls.
"""

import numpy as np
import pytest

from opdiff.cases.catalogue import FAMILY_OF, load
from opdiff.engine.case import Case
from opdiff.engine.checks import checks_of
from opdiff.reference.arguments import in_double

SPECS = [load(name) for name in FAMILY_OF]


def for_each(specs):
    """The family is part of each test's id, so that `-k pooling` selects it."""
    return pytest.mark.parametrize("op", specs, ids=lambda op: f"{op.family}-{op.name}")


for_each_known_value = pytest.mark.parametrize(
    ("case", "right"),
    [
        pytest.param(
            Case(op.name, op.dtype_of(known.args), "forward", known.args),
            known.right,
            id=f"{op.family}-{op.name}-{known.name}",
        )
        for op in SPECS
        for known in op.known_values
    ],
)


def assert_right(got, right):
    """Inputs such as 0.3 are rounded to float32 first, so six digits are all that is known."""
    # A backend may return just the first of a tuple.
    for each, known in zip(
        *(x if isinstance(x, tuple) else (x,) for x in (got, right)), strict=False
    ):
        if known is None:
            continue
        seen = in_double(each)
        wanted = np.array(known, seen.dtype)
        seen = seen.ravel() if wanted.ndim == 1 else seen
        np.testing.assert_allclose(seen, wanted, rtol=1e-6, atol=1e-6, strict=True)


@for_each_known_value
def test_known_values(conformance, case, right):
    assert_right(conformance.result(case), right)


@for_each(SPECS)
def test_parameters(conformance, op):
    conformance.verify(op.name, "forward", [op.usual_dtype])


@for_each([op for op in SPECS if len(op.dtypes) > 1])
def test_dtypes(conformance, op):
    conformance.verify(op.name, "forward", [each for each in op.dtypes if each != op.usual_dtype])


@for_each([op for op in SPECS if op.differentiable])
def test_gradient(conformance, op):
    conformance.verify(op.name, "gradient")


@for_each([op for op in SPECS if op.takes_tensors])
def test_layout(conformance, op):
    conformance.verify(op.name, "layout")


@for_each(SPECS)
def test_special_values(conformance, op):
    conformance.verify(op.name, "special")


@for_each([op for op in SPECS if op.error_inputs])
def test_invalid_input(conformance, op):
    conformance.verify(op.name, "invalid")


def having(check):
    return for_each([op for op in SPECS if check in checks_of(op, op.usual_dtype)])


@having("promotion")
def test_promotion(conformance, op):
    conformance.verify(op.name, "promotion")


@having("inplace")
def test_inplace(conformance, op):
    conformance.verify(op.name, "inplace")


@having("tangent")
def test_tangent(conformance, op):
    conformance.verify(op.name, "tangent")


@having("second_order")
def test_second_order(conformance, op):
    conformance.verify(op.name, "second_order")
