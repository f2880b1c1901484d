"""Adding the complex types to a spec that was written for real ones.

Calls of real types keep their own sampler, bounds and features. A complex call is drawn as a real
one, whose tensors are then lifted into the plane.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...adapters.native import COMPLEX, COMPLEX_PARTS
from ...engine.draw import Draw
from ...engine.options import Row
from ...engine.spec import Args, OpSpec, summary
from ...engine.values import rounded
from ...reference.arguments import Array, Call, from_parts, is_complex, is_floating
from ...reference.bounds.complex_rules import SIDES, by_parts, parts_of, scaled_as_complex
from .elementwise import described

Rule = Callable[..., Any]
Lift = Callable[[Draw, Array], Array]
"""Makes a complex tensor from a real one."""

WITH_PARTS = {part: whole for whole, part in COMPLEX_PARTS.items()}


def independent(d: Draw, x: Array) -> Array:
    """Add an imaginary part of the same kind as ordinary data."""
    return from_parts(x, d.data(*x.shape).imag)


def in_either_part(d: Draw, x: Array) -> Array:
    """Put each number into the real part, the imaginary part or both. A zero stays zero."""
    where, zero = d.rng.integers(0, 3, x.shape), np.zeros_like(x)
    where = np.full(x.shape, 1) if d.one_in(3) else where
    return from_parts(np.where(where == 1, zero, x), np.where(where == 0, zero, x))


def turned(d: Draw, x: Array) -> Array:
    """Keep each modulus, and draw an angle. Quarter turns keep equal moduli exactly equal."""
    if d.one_in(4):
        return rounded(x * d.rng.choice([1, 1j, -1, -1j], x.shape), d.dtype)
    return rounded(x * np.exp(2j * np.pi * d.rng.random(x.shape)), d.dtype)


def with_angles(d: Draw, x: Array) -> Array:
    """Add the imaginary part of an exponent. Within a quarter turn, exponentials do not cancel."""
    return from_parts(
        x, rounded(d.rng.uniform(-1, 1, x.shape) * d.choice([1, 4, 40]), x.dtype.name)
    )


def real_draw(d: Draw) -> Draw:
    return Draw(d.pick, COMPLEX_PARTS[d.dtype], d.row)


def lifted_inputs(spec: OpSpec, lift: Lift, d: Draw) -> Args:
    def lifted(x: Any) -> Any:
        if isinstance(x, list | tuple):
            return type(x)(map(lifted, x))
        return lift(d, x) if isinstance(x, np.ndarray) and is_floating(x) else x

    args = spec.sample_inputs(real_draw(d))
    args |= {name: lifted(args[name]) for name in spec.data if name in args}
    if not spec.takes_tensors:
        return args | {"dtype": d.dtype}
    floating = "float" in (args.get("dtype") or "")
    return args | ({"dtype": WITH_PARTS.get(args["dtype"], d.dtype)} if floating else {})


def is_complex_call(spec: OpSpec, args: Call) -> bool:
    return args.get("dtype") in COMPLEX or is_complex(*(args.get(name) for name in spec.data))


def facts_of_either_part(spec: OpSpec, args: Call) -> dict[str, Any]:
    real, imag = (spec.features(parts_of(args, spec.data, side)) for side in SIDES)
    return {**real, **{n: True for n, x in imag.items() if isinstance(x, bool | np.bool_) and x}}


def with_complex(
    spec: OpSpec,
    bound: Rule | None = None,
    gradient: Rule | None = None,
    *,
    lift: Lift = independent,
    sample_inputs: Callable[[Draw], Args] | None = None,
    features: Callable[[Call], Mapping[str, Any]] | None = None,
    phrases: Mapping[str, str] | None = None,
    no_complex: Callable[[Row], bool] = lambda row: False,
) -> OpSpec:
    """Return the spec with the complex types.

    Without a `bound` or a `gradient`, the spec's own must take complex data. Without `features`, a
    call has those of its real parts.
    """
    draw = sample_inputs or partial(lifted_inputs, spec, lift)

    def dispatched(real: Rule, other: Rule | None) -> Rule:
        if other is None:
            return real

        def rule(*given: Any, **args: Any) -> Any:
            return (other if is_complex_call(spec, args) else real)(*given, **args)

        return described(f"{summary(real).rstrip('.')}. For complex data: {summary(other)}", rule)

    def describe(args: Call) -> Mapping[str, Any]:
        if not is_complex_call(spec, args):
            return spec.features(args)
        return features(args) if features else spec.features(parts_of(args, spec.data, "real"))

    return replace(
        spec,
        dtypes=(*spec.dtypes, *COMPLEX),
        bound=dispatched(spec.bound, bound),
        gradient=spec.gradient and dispatched(spec.gradient, gradient),
        sample_inputs=lambda d: draw(d) if d.dtype in COMPLEX else spec.sample_inputs(d),
        features=describe,
        options=replace(spec.options, no_complex=no_complex, _covers={}),
        explainer=replace(spec.explainer, phrases={**spec.explainer.phrases, **(phrases or {})}),
    )


def part_by_part(rule: Rule, data: Iterable[str], scales: Callable[[Call], bool]) -> Rule:
    def both(*given: Any, **args: Any) -> Any:
        found = by_parts(rule, tuple(data), *given, **args)
        if not scales(args):
            return found
        if isinstance(found, dict):
            return {name: scaled_as_complex(x) for name, x in found.items()}
        return scaled_as_complex(found)

    return described("the same for each part.", both)


def linear(
    spec: OpSpec, scales: Callable[[Call], bool] = lambda args: False, **changes: Any
) -> OpSpec:
    """Add the complex types to an operator that treats each part by itself, as a sum does.

    `scales` says whether a call multiplies by a real factor, which may spread an infinity.
    """
    bound = part_by_part(spec.bound, spec.data, scales)
    gradient = spec.gradient and part_by_part(spec.gradient, spec.data, scales)
    return with_complex(spec, **{"bound": bound, "gradient": gradient, **changes})


def extended(
    specs: Iterable[OpSpec], ways: Mapping[str, Callable[[OpSpec], OpSpec]]
) -> list[OpSpec]:
    """Apply each way to the operators that its key names. The others stay real."""
    by_name = {name: way for names, way in ways.items() for name in names.split()}
    whole = [by_name.pop(spec.name)(spec) if spec.name in by_name else spec for spec in specs]
    if by_name:
        raise ValueError(f"there is no spec for {', '.join(by_name)}")
    return whole
