"""The cases that a run judges beside the requested ones."""
