"""Kernels of known verdict, to measure false alarms and missed faults.

Each kernel of `CORRECT` is right in its own way. Each of `FAULTY` is one of them with one fault.
"""

from importlib import import_module
from pkgutil import iter_modules

from . import correct, families, faulty_conv, faulty_indexing, faulty_resize, faulty_sampling
from .kernel import Kernel, Witness

_FAMILIES = [
    import_module(f"{families.__name__}.{m.name}") for m in iter_modules(families.__path__)
]
_CORE = (faulty_sampling, faulty_resize, faulty_conv, faulty_indexing)

CORRECT: list[Kernel] = [kernel for module in (correct, *_FAMILIES) for kernel in module.CORRECT]
FAULTY: list[Kernel] = [kernel for module in (*_CORE, *_FAMILIES) for kernel in module.FAULTY]

__all__ = ["CORRECT", "FAULTY", "Kernel", "Witness"]
