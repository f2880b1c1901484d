"""The conformance tests that every family has. A family's test file takes them by inheritance."""

from typing import Any, ClassVar

import pytest

from .catalogue import FAMILIES, load
from .examples import Example, assert_right, examples_of


class FamilySuite:
    family: ClassVar[str]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """A test is made only where it applies, so that a skip always means "unsupported"."""
        ops = FAMILIES[self.family]
        applicable = {
            "example": examples_of(self.family),
            "op": ops,
            "typed_op": [op for op in ops if len(load(op).dtypes) > 1],
            "differentiable_op": [op for op in ops if load(op).differentiable],
            "breakable_op": [op for op in ops if load(op).breakable],
        }
        for name in applicable.keys() & set(metafunc.fixturenames):
            metafunc.parametrize(name, applicable[name], ids=str)

    def test_known_values(self, conformance: Any, example: Example) -> None:
        assert_right(example, conformance.result(example.case))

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
