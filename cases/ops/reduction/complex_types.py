"""How the reductions take complex data."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....engine.spec import OpSpec
from ....reference.bounds import complex_norms
from ....reference.bounds import complex_reductions as bounds
from ....reference.bounds.complex_rules import parts_of
from ...common.complex_specs import (
    Lift,
    Rule,
    in_either_part,
    independent,
    linear,
    part_by_part,
    turned,
    with_angles,
    with_complex,
)
from ...common.elementwise import described


def mean(spec: OpSpec) -> OpSpec:
    """The array API asks for the mean of each part, but says nothing about its gradient."""
    assert spec.gradient is not None
    return linear(spec, gradient=part_by_part(spec.gradient, spec.data, lambda args: True))


def skipping_nan(spec: OpSpec) -> OpSpec:
    """A term is skipped whole if either of its parts is NaN."""

    def on_whole_nan(rule: Rule) -> Rule:
        each = part_by_part(rule, spec.data, lambda args: spec.name == "nanmean")

        def whole(*given: Any, input: Any, **args: Any) -> Any:
            nan = np.array(complex(np.nan, np.nan), input.dtype)
            return each(*given, input=np.where(np.isnan(input), nan, input), **args)

        return described("the same for each part.", whole)

    assert spec.gradient is not None
    return with_complex(
        spec, on_whole_nan(spec.bound), on_whole_nan(spec.gradient), lift=in_either_part
    )


def norm(spec: OpSpec) -> OpSpec:
    """A norm depends on the moduli alone, and so do its features."""

    def features(args: Mapping[str, Any]) -> Mapping[str, Any]:
        moduli = {"input": np.asarray(abs(args["input"]))}
        return spec.features({**parts_of(args, spec.data, "real"), **moduli})

    return with_complex(
        spec,
        complex_norms.linalg_vector_norm,
        complex_norms.linalg_vector_norm_gradient,
        lift=turned,
        features=features,
    )


def bounded_by(bound: Rule, gradient: Rule, lift: Lift = independent) -> Callable[[OpSpec], OpSpec]:
    return partial(with_complex, bound=bound, gradient=gradient, lift=lift)


EXTENSIONS: dict[str, Callable[[OpSpec], OpSpec]] = {
    "sum": linear,
    "mean": mean,
    "nansum nanmean": skipping_nan,
    "all any count_nonzero": partial(with_complex, lift=in_either_part),
    "prod": bounded_by(bounds.prod, bounds.prod_gradient, turned),
    "var": bounded_by(bounds.var, bounds.var_gradient),
    "std": bounded_by(bounds.std, bounds.std_gradient),
    "linalg_vector_norm": norm,
    "logsumexp": bounded_by(bounds.logsumexp, bounds.logsumexp_gradient, with_angles),
}
