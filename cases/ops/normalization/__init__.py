"""The softmaxes and the norms."""

from . import rescaling, softmax, standardising

SPECS = [*softmax.SPECS, *standardising.SPECS, *rescaling.SPECS]
