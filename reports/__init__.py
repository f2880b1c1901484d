"""How results are shown. Reporters read results, and nothing else."""
