"""The Fourier transforms, the shifts of a spectrum, and the short-time transform."""

from . import shifts, short_time, transforms

SPECS = [*transforms.SPECS, *shifts.SPECS, *short_time.SPECS]
