"""The operators' names and families. Listing them imports nothing heavy."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine import plugins
from ..engine.errors import UsageError, unknown

if TYPE_CHECKING:
    from ..engine.operator import Operator

FAMILIES = {
    "sampling": ("grid_sample", "affine_grid"),
    "conv": ("conv2d", "unfold", "fold"),
    "resize": ("interpolate", "upsampling_nearest2d"),
    "indexing": ("gather", "scatter", "scatter_add", "scatter_reduce", "one_hot"),
}
FAMILY_OF = {name: family for family, names in FAMILIES.items() for name in names}
LEDGER = Path(__file__).with_name("known.toml")


def added() -> dict[str, plugins.Plugin]:
    """The operators of other packages."""
    return plugins.plugins(plugins.OPERATORS, [*FAMILY_OF, *FAMILIES])


def families() -> dict[str, str]:
    """Each operator's. Those of another package have its name as their family."""
    return FAMILY_OF | {name: plugin.package for name, plugin in added().items()}


def load(name: str) -> Operator:
    if not isinstance(name, str) or (name not in FAMILY_OF and name not in added()):
        raise unknown("operator", name, families())
    if name not in FAMILY_OF:
        from .added import load_added

        return load_added(name, added()[name])
    family = import_module(f".{FAMILY_OF[name]}", __package__)
    operator: Operator = family.OPERATORS[name]
    return operator


def select(patterns: Iterable[str]) -> list[str]:
    """The operators that the names, families and globs stand for; all of them for none."""
    chosen: set[str] = set()
    every = families()
    for given in patterns:
        pattern = given.strip().lower()
        found = [n for n, family in every.items() if family == pattern or fnmatchcase(n, pattern)]
        if not found and any(sign in pattern for sign in "*?["):
            raise UsageError(f"no operator matches {given!r}; see `opdiff list`")
        if not found:
            raise unknown("operator", given, [*every, *dict.fromkeys(every.values())])
        chosen.update(found)
    return [name for name in every if name in chosen or not chosen]
