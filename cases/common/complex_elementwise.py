"""Adding the complex types to elementwise operators, and the facts that describe such a call."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from ...adapters.native import COMPLEX_PARTS
from ...engine.spec import OpSpec
from ...reference.arguments import Array, Call, in_double, is_complex
from ...reference.bounds.complex_rules import parts_of
from ...reference.bounds.precision import FORMATS, Format
from .complex_points import anywhere, draw_points
from .complex_specs import Rule, with_complex
from .elementwise import described

FORWARD = "the running error of the same formula in the plane."
GRADIENT = "the running error of upstream times the conjugate of the slope."


class Bounds(Protocol):
    @property
    def forward(self) -> Rule: ...

    @property
    def gradient(self) -> Rule: ...


def half_exp_limit(format: Format) -> float:
    """Return the x from which e²ˣ nearly overflows."""
    return float(np.log(format.largest) / 2 - 1)


FACTS: dict[str, tuple[str, Callable[[Array, Format], Any]]] = {
    "large": (
        "a number whose squared modulus overflows",
        lambda z, f: np.isfinite(z) & (abs(z) > np.sqrt(f.largest) / 2),
    ),
    "small": (
        "a number whose squared modulus underflows",
        lambda z, f: (z != 0) & (abs(z) < 2 * np.sqrt(f.normal)),
    ),
    "origin": ("a complex zero", lambda z, f: z == 0),
    "real_axis": ("an imaginary part of zero", lambda z, f: z.imag == 0),
    "imaginary_axis": ("a real part of zero", lambda z, f: z.real == 0),
    "left_half": ("a real part with a minus sign", lambda z, f: np.signbit(z.real)),
    "wide": (
        "a real part x for which e²ˣ leaves the range",
        lambda z, f: abs(z.real) > half_exp_limit(f),
    ),
    "tall": (
        "an imaginary part y for which e²ʸ leaves the range",
        lambda z, f: abs(z.imag) > half_exp_limit(f),
    ),
}
"""Each holds if it is true of some element. Its feature is named as in `large_in_other`."""


def features(spec: OpSpec, args: Call) -> dict[str, Any]:
    """Return the options of a call, and the facts about its tensors."""
    real = spec.features(parts_of(args, spec.data, "real"))
    kept = (*spec.options.values, "rank", "exponent", *(f"scalar_{name}" for name in spec.data))
    found = {name: value for name, value in real.items() if name in kept}
    for name in (name for name in spec.data if is_complex(args[name])):
        z, format = in_double(args[name]), FORMATS[COMPLEX_PARTS[args[name].dtype.name]]
        found |= {
            f"{key}_in_{name}": bool(np.any(test(z, format))) for key, (_, test) in FACTS.items()
        }
    return found


def in_the_plane(spec: OpSpec, bound: Rule, gradient: Rule, **changes: Any) -> OpSpec:
    phrases = {
        f"{key}_in_{name}": f"{text} in {name}"
        for key, (text, _) in FACTS.items()
        for name in spec.data
    }
    changes = {"lift": anywhere, "features": partial(features, spec), "phrases": phrases, **changes}
    return with_complex(spec, bound, gradient, **changes)


def by_formula(bounds: Bounds, **changes: Any) -> Callable[[OpSpec], OpSpec]:
    """Return the way to give an operator of several operands these bounds."""
    rules = described(FORWARD, bounds.forward), described(GRADIENT, bounds.gradient)
    return lambda spec: in_the_plane(spec, *rules, **changes)


def of_one_number(bounds: Bounds) -> Callable[[OpSpec], OpSpec]:
    return by_formula(bounds, sample_inputs=lambda d: {"input": draw_points(d)})
