"""What the tests know of the ledger's entries, in one module for each family."""

from importlib import import_module
from pkgutil import iter_modules

FAMILIES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]

RIGHT = {name: right for family in FAMILIES for name, right in family.RIGHT.items()}
"""For each entry's own case, outputs that were worked out without the reference or a framework."""

TO_FIND = {part: ids for family in FAMILIES for part, ids in getattr(family, "TO_FIND", {}).items()}
"""Parts of the default run, and the entries that each must find without the ledger."""

CAPRICIOUS = tuple(name for family in FAMILIES for name in getattr(family, "CAPRICIOUS", ()))
"""Entries that depend on the processor's vector instructions, or on what lies in memory."""
