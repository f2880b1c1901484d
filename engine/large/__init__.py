"""Judging a large call as many small ones."""
