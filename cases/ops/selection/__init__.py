"""The operators that select by an index or a mask, and those that search and count."""

from . import lookups, masking, searching, slices

SPECS = [*slices.SPECS, *lookups.TAKES, lookups.EMBEDDING, *masking.SPECS, *searching.SPECS]
