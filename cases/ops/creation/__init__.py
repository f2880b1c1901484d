"""Casts, constants, ranges and dropout."""

from ...common.complex_specs import extended
from . import casts, constants, dropout, ranges
from .complex_types import WAYS

REAL = [*casts.SPECS, *constants.SPECS, *ranges.SPECS, *dropout.SPECS]
SPECS = extended(REAL, WAYS)
