"""The reductions."""

from . import masked, numeric, quantile

SPECS = [*numeric.SPECS, *quantile.SPECS, *masked.SPECS]
