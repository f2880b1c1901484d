"""Linear algebra."""

from . import elimination, powers, spectra, systems, triangular

SPECS = [*systems.SPECS, *triangular.SPECS, *elimination.SPECS, *powers.SPECS, *spectra.SPECS]
