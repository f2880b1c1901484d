"""The spec of a function of one number whose parameters have no defaults."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...engine.explainer import Mistake, other_values
from ...engine.options import Options
from ...engine.spec import KnownValue, OpSpec
from ...reference.arguments import Array
from ...reference.bounds.curves import UnaryBound
from .unary import unary_spec


def parametrised_spec(
    reference: Callable[..., Array],
    bound: UnaryBound,
    *known_values: KnownValue,
    options: Options,
    phrases: Mapping[str, str],
    **fields: Any,
) -> OpSpec:
    """Return the spec, in which each option is a parameter. `fields` go to `unary_spec`."""

    # In polygamma the tensor is not the first parameter.
    def input_first(input: Array, **parameters: Any) -> Array:
        return reference(input=input, **parameters)

    def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
        for name, values in options.values.items():
            yield from other_values(args, name, values)

    input_first.__name__ = reference.__name__
    spec = unary_spec(input_first, bound, {}, options=options, **fields)
    phrases = {**spec.explainer.phrases, **phrases}
    explainer = replace(spec.explainer, mistakes=mistakes, phrases=phrases)
    return replace(spec, reference=reference, known_values=known_values, explainer=explainer)
