"""The reductions."""

from ...common.complex_specs import extended
from ...common.quantiles import QUANTILE
from . import masked, norm, numeric
from .complex_types import EXTENSIONS

REAL = [*numeric.SPECS, *norm.SPECS, QUANTILE, *masked.SPECS]
SPECS = extended(REAL, EXTENSIONS)
