"""The reductions."""

from . import masked, norm, numeric, quantile

SPECS = [*numeric.SPECS, *norm.SPECS, *quantile.SPECS, *masked.SPECS]
