"""What the operators share that take a p-norm: its orders, its features, and distances' specs."""

from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from typing import Any

import numpy as np

from ...adapters.native import part_type
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, numbers, other_values, place
from ...engine.memory_estimates import BROADCAST, MemoryEstimate
from ...engine.results import Trace
from ...engine.spec import Args, OpSpec
from ...reference.arguments import Array
from ...reference.bounds import vector_norms as bounds
from ...reference.bounds.expected import Gradients
from ...reference.bounds.precision import FLOAT32, FORMATS, Format
from ...reference.distances import vector_length
from ...reference.vector_norms import Gaps
from . import axes

POSITIVE_ORDERS = (2, 1, inf, 3, 0.5, 1.7)
ORDERS = (*POSITIVE_ORDERS, 0, -inf, -2.5)
PHRASES = axes.PHRASES | {
    "p": "a p of {}",
    "eps": "an eps of {}",
    "tied_extremes": "terms that tie for the largest or the smallest size",
    "powers_out_of_range": "powers of the terms that leave the type's range",
    "small_divisor": "a norm^(p − 1) beside which 1e-12 does not vanish",
    "inexact_order": "a p or a 1/p that float32 does not hold",
    "zero_term": "a term of 0",
    "zero_norm": "a norm of 0",
    "nan_term": "a term that is NaN",
    "no_terms": "vectors of no terms",
}


def power_features(sizes: Array, norms: Array, order: float, format: Format) -> Args:
    """Say what may go wrong in the powers of these rows of absolute values."""
    if not np.isfinite(order) or order == 0:
        return dict.fromkeys(("powers_out_of_range", "small_divisor", "inexact_order"), False)
    powers = np.where(np.isfinite(sizes) & (sizes != 0), sizes, 1) ** order
    outside = (powers < format.normal).any() or (2 * powers.sum(1) > format.largest).any()
    return {
        "powers_out_of_range": outside,
        "small_divisor": (norms ** (order - 1) * format.unit < 1e-12).any(),
        "inexact_order": any(float(np.float32(x)) != x for x in (order, 1 / order)),
    }


@np.errstate(all="ignore")
def norm_features(rows: Array, order: float, dtype: str) -> Args:
    """Describe the norms of these rows."""
    format, sizes = FORMATS.get(part_type(dtype), FLOAT32), abs(rows)
    norms = vector_length(sizes, order) if sizes.size else np.zeros(len(sizes))
    ties = np.isinf(order) and np.isclose(sizes, norms[:, None], 4 * format.unit, 0).sum(1) > 1
    return {
        "p": next((each for each in ORDERS if each == order), order),
        "tied_extremes": np.any(ties),
        **power_features(sizes, norms, order, format),
        "zero_term": (sizes == 0).any(),
        "zero_norm": (norms == 0).any(),
        "nan_term": np.isnan(sizes).any(),
        "no_terms": not sizes.shape[1],
    }


def operand_pair(d: Draw, reduced: slice) -> tuple[Array, Array]:
    """Draw two operands that sometimes agree in many places. Not every norm has an empty vector."""
    every = range(d["rank"])
    emptiable = (
        every if 0 <= d["p"] < inf else [axis for axis in every if axis not in every[reduced]]
    )
    x, y = (
        d.data(*each) for each in axes.operand_shapes(d, axes.shape_of(d, d["rank"], emptiable, 3))
    )
    if x.shape == y.shape and d.one_in(4):
        y = np.where(d.rng.random(x.shape) < d.choice([0.5, 0.9]), x, y)
    return x, y


def distance_spec(
    function: Callable[..., Array],
    read: Callable[..., Gaps],
    features: Callable[[Mapping[str, Any]], Args] = lambda args: {},
    gradient: Callable[..., Gradients] | None = None,
    memory: MemoryEstimate = BROADCAST,
    **fields: Any,
) -> OpSpec:
    @np.errstate(all="ignore")
    def every_feature(args: Mapping[str, Any]) -> Args:
        call, dtype = read(**args), next(iter(args.values())).dtype.name
        return norm_features(call.rows, call.order, dtype) | features(args)

    @np.errstate(all="ignore")
    def trace(args: Mapping[str, Any], index: Index) -> Trace:
        call = read(**args)
        r = call.reduction
        row = np.ravel_multi_index(index, r.out_shape) if index else 0
        first, second = (numbers(r.rows(x)[row]) for x in (call.a, call.b))
        plus, gap = f" plus {call.eps:g}" if call.eps else "", numbers(call.rows[row])
        return Trace(
            (
                f"{place('out', index)} compares {first} with {second}",
                f"it is the {call.order:g}-norm of their difference{plus}, {gap}",
            )
        )

    return OpSpec(
        function,
        bound=partial(bounds.distance, read),
        gradient=gradient or partial(bounds.distance_gradient, read),
        features=every_feature,
        explainer=Explainer(trace, lambda a: other_values(a, "p", (2, 1, inf)), phrases=PHRASES),
        memory=memory,
        **fields,
    )
