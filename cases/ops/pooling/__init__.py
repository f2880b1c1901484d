"""Pooling and unpooling. One function builds the specs of a kind for every number of axes."""

from . import pools, unpooling

SPECS = [*pools.SPECS, *unpooling.SPECS]
