"""Defining the operators of the shape and selection families that only move data."""

from collections.abc import Callable, Mapping
from typing import Any

from ...adapters.native import EVERY_TYPE
from ...engine.draw import Draw
from ...engine.options import Options
from ...reference.bounds import selection, shape
from ...reference.bounds.moves import COPIES, REPEATS
from ..catalogue import FAMILY_OF
from ..define import Args, Definition, ErrorInput, Meaning
from ..explainers.selection import EXPLAINERS as SELECTION_EXPLAINERS
from ..explainers.shape import EXPLAINERS as SHAPE_EXPLAINERS

MOVEMENTS = shape.MOVEMENTS | selection.MOVEMENTS
EXPLAINERS = SHAPE_EXPLAINERS | SELECTION_EXPLAINERS
REPEATING = {"tile", "repeat_interleave", *selection.MOVEMENTS}
"""Those that may copy an element several times."""


def moving(
    name: str,
    options: Options,
    arguments: Callable[[Draw], Args],
    describe: Callable[[Mapping[str, Any]], Mapping[str, Any]],
    breaks: Mapping[str, ErrorInput],
    examples: int = 12,
) -> Definition:
    move, formula = MOVEMENTS[name], REPEATS if name in REPEATING else COPIES
    meaning = Meaning(FAMILY_OF[name], move.reference, move.expect, move.expect_gradient, formula)
    strategy = options, arguments, describe, breaks
    return Definition(name, meaning, EVERY_TYPE, move.data, *strategy, EXPLAINERS[name], examples)
