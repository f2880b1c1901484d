"""Conformance and differential tests for tensor operators, against a NumPy reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._check import CheckResult, Finding, assert_conforms, check
    from ._record import record
    from .cases.interface import Operator
    from .engine.described.patterns import Input
    from .engine.draw import Draw

__all__ = [
    "CheckResult",
    "Draw",
    "Finding",
    "Input",
    "Operator",
    "assert_conforms",
    "check",
    "operators",
    "record",
]
_HOMES = {
    "Draw": ".engine.draw",
    "Input": ".engine.described.patterns",
    "Operator": ".cases.interface",
    "record": "._record",
}


def operators() -> list[str]:
    """Return the names of the operators in the catalogue, and of those from other packages."""
    from .cases.catalogue import families

    return list(families())


def __getattr__(name: str) -> Any:
    """Import the public names on first use, since Hypothesis and SciPy are slow to import."""
    if name == "reference":
        return import_module(".reference", __name__)
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "._check"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "reference"]
