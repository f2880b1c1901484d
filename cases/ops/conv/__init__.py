"""The convolutions, unfold and fold."""

from . import columns, convolutions

SPECS = [*convolutions.SPECS, *columns.SPECS]
