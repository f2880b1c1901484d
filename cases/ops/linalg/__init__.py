"""Linear algebra."""

from . import (
    eigen,
    elimination,
    least_squares,
    matrix_norms,
    powers,
    reflections,
    spectra,
    systems,
    triangular,
)

SPECS = [*systems.SPECS, *triangular.SPECS, *elimination.SPECS, *powers.SPECS, *spectra.SPECS]
SPECS += [*eigen.SPECS, *reflections.SPECS, *least_squares.SPECS, *matrix_norms.SPECS]
