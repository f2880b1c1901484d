"""Calls whose right value is known without the reference: published, or from the definition."""

from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from typing import Any

from ..common.literals import floats, image, ones


@dataclass(frozen=True)
class Example:
    op: str
    name: str
    args: dict[str, Any]
    right: Any
    """The elements of the result in row-major order, or its exact shape as a nested list.

    For an operator that returns a tuple, a tuple of those.
    """


def examples_of(family: str) -> list[Example]:
    # An import would put the family's module in the place of a function here with the same name.
    spec = find_spec(f".{family}", __package__)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    found: list[Example] = module.EXAMPLES
    return found


__all__ = ["Example", "floats", "image", "ones"]
