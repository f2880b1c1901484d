"""Calls whose right value is known without the reference: published, or from the definition."""

from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np

from ...engine.case import Case
from ...reference.arguments import Array
from .. import catalogue


@dataclass(frozen=True)
class Example:
    op: str
    name: str
    args: dict[str, Any]
    right: Any
    """The elements of the result in row-major order, or its exact shape as a nested list.

    For an operator that returns a tuple, a tuple of those.
    """

    def __str__(self) -> str:
        return f"{self.op}-{self.name}"

    @property
    def case(self) -> Case:
        return Case(self.op, catalogue.load(self.op).dtype_of(self.args), "forward", self.args)


def examples_of(family: str) -> list[Example]:
    # An import would put the family's module in the place of a function here with the same name.
    spec = find_spec(f".{family}", __package__)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    found: list[Example] = module.EXAMPLES
    return found


def assert_right(example: Example, got: Array | tuple[Array, ...]) -> None:
    """Inputs such as 0.3 are rounded to float32 first, so six digits are all that is known."""
    rights = example.right if isinstance(example.right, tuple) else (example.right,)
    # A backend may return just the first of a tuple.
    for each, known in zip(got if isinstance(got, tuple) else (got,), rights, strict=False):
        right, seen = np.array(known, np.float64), each.astype(np.float64)
        seen = seen.ravel() if right.ndim == 1 else seen
        np.testing.assert_allclose(seen, right, rtol=1e-6, atol=1e-6, strict=True)


def floats(values: Any) -> Array:
    return np.array(values, np.float32)


def image(rows: Any) -> Array:
    return floats(rows)[None, None]


def ones(*shape: int) -> Array:
    return np.ones(shape, np.float32)
