"""How casts and constants take complex types. Fill values and the ends of a range stay real."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, part_type
from ....engine.draw import Draw
from ....engine.explainer import Index, number, place
from ....engine.results import Trace
from ....engine.spec import Args, OpSpec
from ....reference import creation as reference
from ....reference.arguments import Call, from_parts
from ....reference.bounds.creation import on_real_axis
from ...common.complex_specs import (
    WITH_PARTS,
    in_either_part,
    is_complex_call,
    real_draw,
    with_complex,
)

TARGETS = ("float64", "float32", "float16", "int32", "bool")
"""A complex tensor is cast to these, and to the complex types of the first two."""


def cast_inputs(spec: OpSpec, d: Draw) -> Args:
    x, target = spec.sample_inputs(real_draw(d)).values()
    if target in WITH_PARTS and not d.one_in(4):
        target = WITH_PARTS[target]
    z = in_either_part(d, x) if target == "bool" else from_parts(x, np.flip(x))
    return {"input": z, "dtype": target}


def cast_trace(args: Call, index: Index) -> Trace:
    z, target = args["input"][index], reference.dtype_name(args["dtype"])
    how = "each part is rounded" if target in COMPLEX else "the imaginary part is dropped"
    how = "only zero is False" if target == "bool" else how
    result = f"{place('out', index)} = {number(reference.to(z, target), 17)}"
    return Trace((f"{place('input', index)} = {number(z, 17)}, and in {target} {how}", result))


def cast(spec: OpSpec) -> OpSpec:
    def features(args: Call) -> dict[str, Any]:
        target = reference.dtype_name(args["dtype"])
        real = {"input": args["input"].real, "dtype": part_type(target)}
        return {**spec.features(real), "complex_target": target in COMPLEX}

    whole = with_complex(
        spec,
        sample_inputs=partial(cast_inputs, spec),
        features=features,
        phrases={"complex_target": "a cast to a complex type"},
        no_complex=lambda row: row["target"] not in TARGETS,
    )
    real, real_trace = spec.explainer, spec.explainer.trace
    assert real_trace is not None
    explainer = replace(
        whole.explainer,
        trace=lambda args, at: (cast_trace if is_complex_call(spec, args) else real_trace)(
            args, at
        ),
        mistakes=lambda args: () if is_complex_call(spec, args) else real.mistakes(args),
    )
    return replace(whole, explainer=explainer)


def constant(spec: OpSpec) -> OpSpec:
    return with_complex(
        spec,
        partial(on_real_axis, spec.bound),
        no_complex=lambda row: row.get("target", "same") not in ("same", "int32", *WITH_PARTS),
    )


WAYS: dict[str, Callable[[OpSpec], OpSpec]] = {"to": cast, "full full_like eye linspace": constant}
