"""Products of matrices and vectors, distances, and attention."""

from . import attention, distances, einsum, matrices, vectors

SPECS = [*matrices.SPECS, *einsum.SPECS, *vectors.SPECS, *distances.SPECS, *attention.SPECS]
