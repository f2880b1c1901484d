"""Adding the complex types to comparisons."""

from functools import partial

import numpy as np

from ...engine.draw import Draw
from ...engine.spec import Args, OpSpec
from ...reference.arguments import Array, from_parts
from ...reference.bounds import complex_binary as bounds
from .complex_specs import facts_of_either_part, real_draw, with_complex


def operands_alike(spec: OpSpec, d: Draw) -> Args:
    """Lift both operands in one way, so that they differ in one part, or in both, as they did."""
    args, shared = spec.sample_inputs(real_draw(d)), d.data().imag
    beside_number = not isinstance(args["other"], np.ndarray)
    way = d.choice(["imaginary", "real", "both"])

    def lifted(x: Array) -> Array:
        if beside_number:
            return from_parts(x, np.where(d.rng.random(x.shape) < 0.3, shared, np.zeros_like(x)))
        return from_parts(shared if way == "imaginary" else x, shared if way == "real" else x)

    return {name: lifted(x) if isinstance(x, np.ndarray) else x for name, x in args.items()}


def comparing(spec: OpSpec) -> OpSpec:
    bound = bounds.isclose if spec.name == "isclose" else partial(bounds.compared, spec.reference)
    return with_complex(
        spec,
        bound,
        sample_inputs=partial(operands_alike, spec),
        features=partial(facts_of_either_part, spec),
    )
