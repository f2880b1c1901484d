"""The operators that put elements in the places that an index, a slice or strides name."""

from . import bags, indexed, views

SPECS = [*indexed.SPECS, *views.SPECS, *bags.SPECS]
