"""The checks: how each turns an operator's sample inputs into cases of its own kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..adapters.writes import IN_PLACE, OUT
from ..reference.arguments import Array, in_double
from ..reference.bounds.precision import FORMATS
from . import values
from .case import UPSTREAM, Case
from .draw import SIZE_ROUND, Draw, Pick
from .forms import derivatives, promotion, writes
from .layouts import LAYOUTS
from .options import Row
from .outputs import is_forward
from .spec import REFUSALS, Features, OpSpec
from .vocabulary import DTYPES, CheckName

Variations = dict[str, Sequence[Any]]
"""What a check varies beside the operator's options. A value listed twice comes twice as often."""


@dataclass(frozen=True)
class Check:
    variations: Callable[[OpSpec, str], Variations]
    finish: Callable[[OpSpec, Draw, Case], Case | None]
    """Turns a valid forward call into a case of this check, or returns None if it cannot."""
    includes: Callable[[Features, str], bool]
    """Says whether a problem with an output of a case could be one that this check is about."""
    applies: Callable[[OpSpec, str], bool] = lambda op, dtype: True
    profiled: Callable[[str], bool] = lambda output: False
    """Says whether the errors of an output go into the accuracy charts."""
    max_examples: int | None = None
    """A limit on the default number of cases."""
    hunt_order: int = 3
    """A hunt starts with the lowest, since a fault is easiest to understand in a plain case."""
    forms: tuple[str, ...] = ()
    """The forms of a call that it is about. With none, it is about plain calls."""
    usual_dtypes: tuple[str, ...] = DTYPES
    """The types that a default run tries, beside the operator's usual one."""

    @property
    def affected_forms(self) -> tuple[str, ...]:
        """The forms in which a defect of this check shows. Two are built on the tangent."""
        return self.forms + ("forward_twice", "backward_over_forward") * ("tangent" in self.forms)


def checks_of(op: OpSpec, dtype: str) -> tuple[CheckName, ...]:
    # A program mixes types and writes in place by itself.
    offered = (name for name, check in CHECK.items() if not (op.composed and check.forms))
    return tuple(name for name in offered if CHECK[name].applies(op, dtype))


def variations(op: OpSpec, check: CheckName, dtype: str, extensions: bool = True) -> Variations:
    """Return what a check varies. Only a scope with `extensions` has calls with mixed types."""
    varied = CHECK[check].variations(op, dtype)
    return {name: varied[name] for name in varied if extensions or name != "mixed"}


def draw_case(
    op: OpSpec, pick: Pick, check: CheckName, dtype: str, row: Row, pinned: frozenset[str]
) -> Case | None:
    """Draw a case that sets no `pinned` parameter. This is the body of every strategy."""
    d = Draw(pick, dtype, row)
    if not pinned.isdisjoint(args := op.trimmed(op.sample_inputs(d))):
        return None
    threads = 1 if row["sizes"] == "small" else d.choice([1, 2, 3, 4])
    case = Case(op.name, dtype, check, args, threads=max(threads, 2 * (row["sizes"] == "large")))
    case = with_float32_parameters(op, d, case) if row.get("mixed") else case
    return CHECK[check].finish(op, d, with_upstream(op, d, case) if row.get("backward") else case)


def sizes_and_values(op: OpSpec, dtype: str) -> Variations:
    varied: Variations = {"sizes": SIZE_ROUND, "values": values.kinds(dtype)}
    return varied | ({"mixed": [False, True]} if op.may_be_float32(dtype) else {})


def both_passes(op: OpSpec, dtype: str) -> Variations:
    backward = [False, True, True, True] if op.has_gradient(dtype) else [False]
    return sizes_and_values(op, dtype) | {"backward": backward}


def with_float32_parameters(op: OpSpec, d: Draw, case: Case) -> Case:
    """Convert the tensors that may be float32, and fill the digits that the half type lacks."""

    def refined(x: Array) -> Array:
        change = FORMATS[case.dtype].unit * d.rng.uniform(-1, 1, x.shape)
        return values.rounded(in_double(x) * (1 + change), "float32")

    names = case.tensors_of(op.may_be_float32(case.dtype))
    return case.with_tensors({name: refined(case.tensors[name]) for name in names})


def with_upstream(op: OpSpec, d: Draw, case: Case) -> Case:
    inputs = case.data_of(op.differentiable)
    if not inputs:
        return case
    case = op.with_upstream(
        case, lambda shape, dtype: values.ordinary(d.rng, shape, dtype, d["values"])
    )
    if case.upstream is None:
        return case
    return replace(case, wrt=tuple(inputs if d.integer(0, 2) < 2 else d.some(inputs)))


def with_gradient(op: OpSpec, d: Draw, case: Case) -> Case | None:
    case = with_upstream(op, d, case)
    return case if case.wrt else None


def with_layouts(op: OpSpec, d: Draw, case: Case) -> Case | None:
    fixed = (*op.shapes, *op.held, *op.dense, *(op.params if op.composed else ()))
    if not (names := [name for name in case.tensors if case.argument_of(name) not in fixed]):
        return None
    chosen = names if d.one_in(3) else d.some(names)
    # Usually all in the same way, as when a whole model is channels-last.
    layouts = {name: d.choice(list(LAYOUTS)) if d.one_in(4) else d["layout"] for name in chosen}
    # Nothing can be written to a view whose elements share their places.
    layouts |= {name: "stepped" for name in op.updated(case) if layouts.get(name) == "expanded"}
    repeated = {}
    for name in (name for name, layout in layouts.items() if layout == "expanded"):
        x = case.tensors[name]
        axes = [axis for axis, n in enumerate(x.shape) if n > 1]
        flat = (axes if d.one_in(4) else d.some(axes)) if axes else []
        first = x[tuple(slice(1 if axis in flat else None) for axis in range(x.ndim))]
        repeated[name] = np.broadcast_to(first, x.shape).copy()
    case = replace(case.with_tensors(repeated), layouts=layouts, dirty=True)
    return if_valid(op, case) if repeated else case


def with_specials(op: OpSpec, d: Draw, case: Case) -> Case | None:
    kind, args, tensors = d["special"], dict(case.args), {}
    names = [
        each
        for name in (() if kind == "empty" else (*op.data, UPSTREAM))
        for each in ([name] if isinstance(args.get(name), int | float) else case.data_of([name]))
    ]
    if names and not d.one_in(2 if kind == "subnormal" else 3):
        names = d.some(names)
    for name in names:
        if name in case.tensors and case.tensors[name].dtype == bool:
            continue
        if name in case.tensors:
            tensors[name] = values.sprinkled(d.rng, case.tensors[name], kind)
        else:
            args[name] = d.choice(list(values.special_values(case.dtype, kind).tolist()))
    case = replace(case, args=args).with_tensors(tensors)
    # Not every call can be empty, and a case without a special value must not count as one.
    special = any(case.specials()) or not (op.takes_tensors or op.out(case.args).size)
    return if_valid(op, case) if special else None


def with_error(op: OpSpec, d: Draw, case: Case) -> Case | None:
    if (changes := op.error_inputs[d["broken"]](op.complete(case.args))) is None:
        return None
    return replace(case, args=op.trimmed({**case.args, **changes}), broken=d["broken"])


def if_valid(op: OpSpec, case: Case) -> Case | None:
    """Changed values may lie outside the operator's domain, or give an output another shape."""
    try:
        outputs = op.differentiable_outputs(case.args)
    except REFUSALS:
        return None
    pairs = zip(case.upstreams.values(), outputs.values(), strict=False)
    return case if all(upstream.shape == out.shape for upstream, out in pairs) else None


def few_sizes(op: OpSpec, dtype: str) -> Variations:
    """A form has no paths of its own for sizes, so its cases are small, or fill some vectors."""
    return {"sizes": ["small"] * 3 + ["long"], "values": values.kinds(dtype)}


def derivative_check(*forms: str, examples: int) -> Check:
    return Check(
        lambda op, dtype: {
            "sizes": ["small"] * 7 + ["long"],
            # Whole numbers reach the points at which a formula divides zero by zero.
            "values": ["normal", "whole", "positive", "whole", "sparse"],
            "backward": [True],
            "form": forms,
        },
        derivatives.with_derivative,
        lambda features, output: True,
        lambda op, dtype: op.has_gradient(dtype) and dtype in derivatives.DTYPES,
        max_examples=examples,
        forms=forms,
        usual_dtypes=("float64", "complex128"),
    )


CHECK: Mapping[CheckName, Check] = {
    # A defect of the forward pass shows in the later checks too.
    "forward": Check(
        sizes_and_values,
        lambda op, d, case: case,
        lambda features, output: "broken" not in features,
        profiled=is_forward,
        hunt_order=0,
    ),
    "gradient": Check(
        sizes_and_values,
        with_gradient,
        lambda features, output: not is_forward(output),
        OpSpec.has_gradient,
        profiled=lambda output: not is_forward(output),
        hunt_order=1,
    ),
    "layout": Check(
        lambda op, dtype: both_passes(op, dtype) | {"layout": list(LAYOUTS)},
        with_layouts,
        lambda features, output: features.get("strided") == "true",
        lambda op, dtype: op.takes_tensors and (op.has_gradient(dtype) or not op.dense),
    ),
    "special": Check(
        lambda op, dtype: (
            both_passes(op, dtype)
            | {
                "special": values.special_kinds(dtype)
                if op.data or not op.takes_tensors
                else ["empty"]
            }
        ),
        with_specials,
        lambda features, output: "special" in features,
    ),
    "invalid": Check(
        lambda op, dtype: {
            "sizes": ["small"],
            "values": values.kinds(dtype)[:1],
            "broken": list(op.error_inputs),
        },
        with_error,
        lambda features, output: "broken" in features,
        lambda op, dtype: bool(op.error_inputs),
        max_examples=50,
        hunt_order=2,
    ),
    "promotion": Check(
        lambda op, dtype: (
            few_sizes(op, dtype)
            | {"other_dtype": promotion.others(op, dtype), "number": ["inside", "outside"]}
        ),
        promotion.with_mixed_types,
        lambda features, output: True,
        promotion.mixes,
        max_examples=8,
        forms=(promotion.PROMOTION,),
    ),
    "inplace": Check(
        lambda op, dtype: few_sizes(op, dtype) | {"form": op.writes, "place": writes.PLACES},
        writes.with_write,
        lambda features, output: True,
        lambda op, dtype: bool(op.writes),
        max_examples=12,
        forms=(IN_PLACE, OUT),
        usual_dtypes=("bfloat16", "int32", "complex64"),
    ),
    "tangent": derivative_check("tangent", examples=6),
    # Paddle has only the first form, so that comes twice as often.
    "second_order": derivative_check(*derivatives.SECOND_ORDER, "backward_twice", examples=10),
}
