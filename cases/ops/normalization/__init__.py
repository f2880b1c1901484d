"""The softmaxes and the norms."""

from functools import partial

from ....reference.bounds.complex_norms import normalize, normalize_gradient
from ...common.complex_specs import extended, turned, with_complex
from . import rescaling, softmax, standardising

REAL = [*softmax.SPECS, *standardising.SPECS, *rescaling.SPECS]
SPECS = extended(
    REAL,
    {"normalize": partial(with_complex, bound=normalize, gradient=normalize_gradient, lift=turned)},
)
