"""The elementwise operators with several operands."""

from functools import partial

from ....reference.bounds import complex_binary as bounds
from ...common.complex_elementwise import by_formula, in_the_plane
from ...common.complex_specs import extended, linear, with_angles
from . import arithmetic, functions

REAL = [*arithmetic.SPECS, *functions.SPECS]
SPECS = extended(
    REAL,
    {
        "add sub": partial(linear, scales=lambda args: args["alpha"] != 1),
        "mul": by_formula(bounds.mul),
        "div": by_formula(bounds.div, no_complex=lambda row: row["rounding_mode"] is not None),
        "pow": by_formula(bounds.pow),
        "lerp": by_formula(bounds.lerp),
        "addcmul": by_formula(bounds.addcmul),
        "addcdiv": by_formula(bounds.addcdiv),
        "logaddexp": partial(
            in_the_plane,
            bound=bounds.logaddexp,
            gradient=bounds.logaddexp_gradient,
            lift=with_angles,
        ),
    },
)
