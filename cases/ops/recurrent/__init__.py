"""Recurrent networks, and attention with several heads."""

from . import attention, cells, networks

SPECS = [*cells.SPECS, *networks.SPECS, *attention.SPECS]
