"""Products of matrices and vectors, distances, and attention."""

from . import attention, distances, matrices, vectors

SPECS = [*matrices.SPECS, *vectors.SPECS, *distances.SPECS, *attention.SPECS]
