"""One module for each family, with its `CORRECT` kernels and their `FAULTY` twins."""
