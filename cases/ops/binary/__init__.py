"""The elementwise operators with several operands."""

from . import arithmetic, functions

SPECS = [*arithmetic.SPECS, *functions.SPECS]
