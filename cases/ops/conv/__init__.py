"""The convolutions, unfold and fold."""

from . import columns, convolutions

SPECS = [*convolutions.SPECS[:1], *columns.SPECS, *convolutions.SPECS[1:]]
