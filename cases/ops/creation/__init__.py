"""Casts, constants, ranges and dropout."""

from . import casts, constants, dropout, ranges

SPECS = [*casts.SPECS, *constants.SPECS, *ranges.SPECS, *dropout.SPECS]
