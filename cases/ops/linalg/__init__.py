"""Linear algebra."""

from . import spectra, systems

SPECS = [*systems.SPECS, *spectra.SPECS]
