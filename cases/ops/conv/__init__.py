"""The convolutions, unfold and fold."""

from ...common.complex_specs import linear, with_complex
from . import columns, convolutions

SPECS = [*map(with_complex, convolutions.SPECS), *map(linear, columns.SPECS)]
