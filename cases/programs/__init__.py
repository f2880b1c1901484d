"""How the common operators are evaluated inside a program, where they are run many times over.

A definition gets the tape, the operator's spec and the call, with a `Tensor` for each tensor. It
returns the results, or None to leave the call to the operator's bounds, which serve any operator.
The tests compare each definition's values and gradients with the operator's own.
"""

from collections.abc import Callable
from typing import Any

from . import composites, elementwise, moves, products, recurrent

DEFINITIONS: dict[str, Callable[..., Any]] = {
    **composites.DEFINITIONS,
    **elementwise.DEFINITIONS,
    **moves.DEFINITIONS,
    **products.DEFINITIONS,
    **recurrent.DEFINITIONS,
}
