"""The conformance tests that every family has. A family's test file takes them by inheritance."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import pytest

from ..engine.case import Case
from ..engine.spec import Result
from ..reference.arguments import in_double
from .catalogue import FAMILIES, load


def known_values(ops: Iterable[str]) -> list[Any]:
    """Return the parameters for a test of each known value: its case, and its right result."""
    return [
        pytest.param(
            Case(op.name, op.dtype_of(known.args), "forward", known.args),
            known.right,
            id=f"{op.name}-{known.name}",
        )
        for op in map(load, ops)
        for known in op.known_values
    ]


def assert_right(got: Result, right: Any) -> None:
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


class FamilySuite:
    family: ClassVar[str]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """A test is made only where it applies, so that a skip always means "unsupported"."""
        ops = FAMILIES[self.family]
        applicable = {
            "op": ops,
            "typed_op": [op for op in ops if len(load(op).dtypes) > 1],
            "differentiable_op": [op for op in ops if load(op).differentiable],
            "breakable_op": [op for op in ops if load(op).error_inputs],
        }
        if "right" in metafunc.fixturenames:
            metafunc.parametrize(("case", "right"), known_values(ops))
        for name in applicable.keys() & set(metafunc.fixturenames):
            metafunc.parametrize(name, applicable[name], ids=str)

    def test_known_values(self, conformance: Any, case: Case, right: Any) -> None:
        assert_right(conformance.result(case), right)

    def test_parameters(self, conformance: Any, op: str) -> None:
        conformance.verify(op, "forward", [load(op).usual_dtype])

    def test_dtypes(self, conformance: Any, typed_op: str) -> None:
        op = load(typed_op)
        others = [dtype for dtype in op.dtypes if dtype != op.usual_dtype]
        conformance.verify(typed_op, "forward", others)

    def test_gradient(self, conformance: Any, differentiable_op: str) -> None:
        conformance.verify(differentiable_op, "gradient")

    def test_layout(self, conformance: Any, op: str) -> None:
        conformance.verify(op, "layout")

    def test_special_values(self, conformance: Any, op: str) -> None:
        conformance.verify(op, "special")

    def test_invalid_input(self, conformance: Any, breakable_op: str) -> None:
        conformance.verify(breakable_op, "invalid")
