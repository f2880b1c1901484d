"""Kernels of known verdict, to measure false alarms and missed faults.

Each kernel of `CORRECT` is right in its own way. Each of `FAULTY` is one of them with one fault.
"""

from . import faulty_conv, faulty_indexing, faulty_resize, faulty_sampling
from .correct import CORRECT
from .kernel import Kernel, Witness

FAULTY: list[Kernel] = [
    *faulty_sampling.FAULTY,
    *faulty_resize.FAULTY,
    *faulty_conv.FAULTY,
    *faulty_indexing.FAULTY,
]

__all__ = ["CORRECT", "FAULTY", "Kernel", "Witness"]
