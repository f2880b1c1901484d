"""Products of matrices and vectors, distances, and attention."""

from . import attention, contractions, distances, einsum, matrices, pairs, vectors

MODULES = (matrices, einsum, contractions, vectors, distances, pairs, attention)
SPECS = [spec for module in MODULES for spec in module.SPECS]
