"""Turning a family's few functions into an operator, with every check for free.

A family says how to draw valid arguments, how to describe them, and how to break them. Gradients,
layouts, special values and threads are added here, in the same way for every operator.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np

from .. import reference
from ..engine.case import UPSTREAM, Case
from ..engine.explainer import Explainer
from ..engine.layouts import LAYOUTS
from ..engine.operator import REFUSALS, Expectation, Operator, Pick, Result
from ..engine.options import Options, Row
from ..engine.vocabulary import Check
from ..reference.arguments import Array, is_floating
from ..reference.bounds.expected import Expected
from .catalogue import FAMILY_OF
from .drawing import values
from .drawing.draws import SIZE_ROUND, Draw
from .known import models_of
from .sketches import FILLINGS

Args = dict[str, Any]
Break = Callable[[Args], Args | None]
"""From a valid call's complete arguments, the changes that make it invalid; None if it cannot."""

EXTENSIONS = ("align_mode", "data_format")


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
    breaks: Mapping[str, Break]
    explainer: Explainer
    examples: int = 24
    constant: tuple[str, ...] = ()
    """Those of `data` that have no gradient."""
    result_dtype: Callable[[Mapping[str, Any], str], str] | None = None
    other_dtypes: tuple[str, ...] = ()
    updates: tuple[str, ...] = ()
    shapes: tuple[str, ...] = ()
    elementwise: bool = False


def operators(*definitions: Definition) -> dict[str, Operator]:
    return {definition.name: Builder(definition).op for definition in definitions}


class Builder:
    def __init__(self, definition: Definition) -> None:
        self.definition = d = definition
        meaning = d.bounds if isinstance(d.bounds, Meaning) else Meaning.of(d.name, d.bounds)
        parameters = inspect.signature(meaning.reference).parameters
        self.op = Operator(
            name=d.name,
            family=meaning.family,
            dtypes=d.dtypes,
            reference=meaning.reference,
            expect=meaning.expect,
            expect_gradient=meaning.expect_gradient,
            data=d.data,
            differentiable=tuple(
                name for name in d.data if meaning.expect_gradient and name not in d.constant
            ),
            extensions=tuple(n for n in EXTENSIONS if n in parameters),
            options=d.options,
            variations=self.variations,
            draw=self.draw,
            describe=d.describe,
            examples=d.examples,
            explainer=d.explainer,
            formula=meaning.formula,
            result_dtype=d.result_dtype,
            other_dtypes=d.other_dtypes,
            updates=d.updates,
            shapes=d.shapes,
            sketching=FILLINGS.get(d.name),
            breakable=bool(d.breaks),
            elementwise=d.elementwise,
            models=cache(partial(models_of, d.name)),
        )

    def variations(self, check: Check, dtype: str) -> Mapping[str, Sequence[Any]]:
        if check == "invalid":
            kind = values.kinds(dtype)[:1]
            return {"sizes": ["small"], "values": kind, "broken": list(self.definition.breaks)}
        varied: dict[str, Sequence[Any]] = {"sizes": SIZE_ROUND, "values": values.kinds(dtype)}
        if check in ("layout", "special"):
            varied["backward"] = (
                [False, True, True, True] if "gradient" in self.op.checks(dtype) else [False]
            )
        if check == "layout":
            varied["layout"] = list(LAYOUTS)
        if check == "special":
            varied["special"] = values.special_kinds(dtype) if self.definition.data else ["empty"]
        return varied

    def draw(self, pick: Pick, check: Check, dtype: str, row: Row) -> Case | None:
        d, op = Draw(pick, dtype, row), self.op
        args = op.trimmed(self.definition.arguments(d))
        if check == "invalid":
            changes = self.definition.breaks[row["broken"]](op.complete(args))
            if changes is None:
                return None
            return Case(op.name, dtype, check, op.trimmed(args | changes), broken=row["broken"])
        threads = 1 if row["sizes"] == "small" else d.choice([1, 2, 3, 4])
        case = Case(
            op.name, dtype, check, args, threads=max(threads, 2 * (row["sizes"] == "large"))
        )
        if check == "gradient" or row.get("backward"):
            case = self.with_upstream(d, case)
            if check == "gradient" and case.upstream is None:
                return None
        if check == "layout":
            names = [name for name in case.tensors if case.argument_of(name) not in op.shapes]
            case = with_layouts(d, case, names, op.updates)
            return self.if_valid(case) if "expanded" in case.layouts.values() else case
        if check != "special":
            return case
        if row["special"] != "empty":
            scalars = [name for name in op.data if isinstance(args.get(name), int | float)]
            names = [
                each
                for name in (*op.data, UPSTREAM)
                for each in ([name] if name in scalars else case.data_of([name]))
            ]
            case = with_specials(d, case, names) if names else case
        # Not every call can be empty, and a case without a special value must not count as one.
        return self.if_valid(case) if any(case.specials()) else None

    def with_upstream(self, d: Draw, case: Case) -> Case:
        inputs, out = case.data_of(self.op.differentiable), self.op.out(case.args)
        if not inputs or not is_floating(out):
            return case
        wrt = inputs if d.integer(0, 2) < 2 else d.some(inputs)
        dtype = self.op.dtype_for(case, "out", out)
        upstream = values.ordinary(d.rng, out.shape, dtype, d["values"])
        return replace(case, upstream=upstream, wrt=tuple(wrt))

    def if_valid(self, case: Case) -> Case | None:
        """Other values may lie outside the operator's domain, or give another shape."""
        try:
            shape = self.op.out(case.args).shape
        except REFUSALS:
            return None
        return case if case.upstream is None or case.upstream.shape == shape else None


def with_layouts(d: Draw, case: Case, names: list[str], updated: Sequence[str]) -> Case:
    chosen = names if d.one_in(3) else d.some(names)
    # Usually all in the same way, as when a whole model is channels-last.
    layouts = {name: d.choice(list(LAYOUTS)) if d.one_in(4) else d["layout"] for name in chosen}
    # Nothing can be written to a view whose elements share their places.
    layouts |= {name: "stepped" for name in updated if layouts.get(name) == "expanded"}
    repeated = {}
    for name in (name for name, layout in layouts.items() if layout == "expanded"):
        x = case.tensors[name]
        axes = [axis for axis, n in enumerate(x.shape) if n > 1]
        flat = (axes if d.one_in(4) else d.some(axes)) if axes else []
        first = x[tuple(slice(1 if axis in flat else None) for axis in range(x.ndim))]
        repeated[name] = np.broadcast_to(first, x.shape).copy()
    return replace(case.with_tensors(repeated), layouts=layouts, dirty=True)


def with_specials(d: Draw, case: Case, names: list[str]) -> Case:
    kind, args, tensors = d["special"], dict(case.args), {}
    for name in names if d.one_in(2 if kind == "subnormal" else 3) else d.some(names):
        if name in case.tensors:
            tensors[name] = values.sprinkled(d.rng, case.tensors[name], kind)
        else:
            args[name] = d.choice(list(values.special_values(case.dtype, kind).tolist()))
    return replace(case, args=args).with_tensors(tensors)


def resized(x: Any, axis: int, change: int) -> Any:
    """For breaking a call: `x` with one axis longer or shorter."""
    return x.take(np.arange(x.shape[axis] + change) % x.shape[axis], axis)


def emptied(x: Any, axis: int) -> Any:
    return resized(x, axis, -x.shape[axis])


def with_last(x: Array, value: int) -> Array:
    changed = x.flatten()
    changed[-1] = value
    return changed.reshape(x.shape)
