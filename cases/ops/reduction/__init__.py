"""The reductions."""

from ...common.complex_specs import extended
from . import masked, norm, numeric, quantile
from .complex_types import WAYS

REAL = [*numeric.SPECS, *norm.SPECS, *quantile.SPECS, *masked.SPECS]
SPECS = extended(REAL, WAYS)
