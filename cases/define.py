"""The old way to define an operator. It goes once every family has its specs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from .. import reference
from ..engine.draw import Draw
from ..engine.explainer import Explainer
from ..engine.options import Options
from ..engine.params import Data, Index, Shape
from ..engine.spec import Args, ErrorInput, Expectation, OpSpec, Result
from ..reference.bounds.expected import Expected
from .catalogue import FAMILY_OF
from .common.invalid import emptied, resized, with_last
from .sketches import FILLINGS

__all__ = ["Args", "Definition", "ErrorInput", "Meaning", "emptied", "resized", "with_last"]


@dataclass(frozen=True)
class Meaning:
    """The reference's side of an operator."""

    family: str
    reference: Callable[..., Result]
    expect: Callable[..., Expectation]
    expect_gradient: Callable[..., dict[str, Expected]] | None
    formula: tuple[str, ...]

    @staticmethod
    def of(name: str, bounds: ModuleType) -> "Meaning":
        expectations = getattr(bounds, name), getattr(bounds, f"{name}_gradient", None)
        function = getattr(reference, name)
        return Meaning(FAMILY_OF[name], function, *expectations, bounds.FORMULAS[name])


@dataclass(frozen=True)
class Definition:
    name: str
    bounds: ModuleType | Meaning
    """The family's module of bounds, which has the operator by its name."""
    dtypes: tuple[str, ...]
    data: tuple[str, ...]
    """The arguments that have the dtype under test: tensors, lists of them, or scalars."""
    options: Options
    arguments: Callable[[Draw], Args]
    describe: Callable[[Mapping[str, Any]], Mapping[str, Any]]
    breaks: Mapping[str, ErrorInput]
    explainer: Explainer
    examples: int = 24
    constant: tuple[str, ...] = ()
    """Those of `data` that have no gradient."""
    result_dtype: Callable[[Mapping[str, Any], str], str] | None = None
    other_dtypes: tuple[str, ...] = ()
    updates: tuple[str, ...] = ()
    shapes: tuple[str, ...] = ()
    elementwise: bool = False


def operators(*definitions: Definition) -> dict[str, OpSpec]:
    return {d.name: spec_of(d) for d in definitions}


def spec_of(d: Definition) -> OpSpec:
    meaning = d.bounds if isinstance(d.bounds, Meaning) else Meaning.of(d.name, d.bounds)
    old = FILLINGS[d.name]
    params: dict[str, Any] = {
        n: Data(old.tensors.get(n), n not in d.constant, n in d.updates) for n in d.data
    }
    params |= {n: Index(f, n in old.numbers) for n, f in old.tensors.items() if n not in params}
    params |= {n: Shape(f) for n, f in old.shapes.items()}
    return OpSpec(
        meaning.reference,
        bound=meaning.expect,
        gradient=meaning.expect_gradient,
        dtypes=d.dtypes,
        params=params,
        options=d.options,
        sample_inputs=d.arguments,
        error_inputs=d.breaks,
        features=d.describe,
        explainer=d.explainer,
        examples=d.examples,
        memory=old.work,
        result_dtype=d.result_dtype,
        other_dtypes=d.other_dtypes,
        elementwise=d.elementwise,
    )
