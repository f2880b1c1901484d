"""The family `programs`, whose cases are generated graphs of catalogue calls."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ...engine.graphs.spec import GraphSpec
from ...engine.spec import OpSpec
from .drawing import draw_program
from .operators import callable_names, operators


def program_spec(load: Callable[[str], OpSpec], families: Mapping[str, Sequence[str]]) -> OpSpec:
    ops, every = operators(load), [name for names in families.values() for name in names]
    return GraphSpec.of(ops, every, partial(draw_program, ops, callable_names(families)))
