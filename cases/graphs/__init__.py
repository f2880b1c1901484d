"""The family `programs`, whose cases are generated graphs of catalogue calls."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ...engine.graphs.spec import GraphSpec
from ...engine.spec import OpSpec
from .drawing import draw_program
from .operators import callable_names, operators


def program_spec(load: Callable[[str], OpSpec], families: Mapping[str, Sequence[str]]) -> OpSpec:
    ops = operators(load)
    return GraphSpec.of(ops, partial(draw_program, ops, callable_names(families)))
