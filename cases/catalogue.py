"""The operators' names and families. Listing them imports nothing heavy."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine import plugins
from ..engine.errors import UsageError, unknown

if TYPE_CHECKING:
    from ..engine.spec import OpSpec

INDEX = Path(__file__).with_name("index.json")
"""The names in each family of `ops/`. `python scripts/update.py` writes it from the specs."""
FAMILIES: dict[str, list[str]] = json.loads(INDEX.read_bytes())
FAMILY_OF = {name: family for family, names in FAMILIES.items() for name in names}
PROGRAM, PROGRAMS = "program", "programs"
"""The operator whose cases are generated programs, and its family. It runs only when named."""
LEDGERS = sorted(Path(__file__).with_name("known").glob("*.toml"))


def added() -> dict[str, plugins.Plugin]:
    """The operators of other packages."""
    return plugins.plugins(plugins.OPERATORS, [*FAMILY_OF, *FAMILIES, PROGRAM, PROGRAMS])


def families() -> dict[str, str]:
    """Each operator's. Those of another package have its name as their family."""
    return FAMILY_OF | {name: plugin.package for name, plugin in added().items()}


def load(name: str) -> OpSpec:
    if name == PROGRAM:
        return program()
    if not isinstance(name, str) or (name not in FAMILY_OF and name not in added()):
        raise unknown("operator", name, families())
    if name not in FAMILY_OF:
        from .added import load_added

        return load_added(name, added()[name])
    if name not in (specs := specs_of(FAMILY_OF[name])):
        raise UsageError(f"the index names {name}, which has no spec; run python scripts/update.py")
    return specs[name]


@cache
def program() -> OpSpec:
    from .graphs import program_spec

    return program_spec(load, FAMILIES)


@cache
def specs_of(family: str) -> dict[str, OpSpec]:
    from ..adapters.registry import ADAPTERS
    from .known import models_of
    from .layers import LAYERS
    from .programs import DEFINITIONS
    from .promotion import promotion_of
    from .splits import split_of

    specs = import_module(f".ops.{family}", __package__).SPECS
    return {
        spec.name: replace(
            spec,
            family=family,
            models=cache(partial(models_of, spec.name)),
            split=split_of(spec),
            layers=LAYERS.get(spec.name, tuple),
            definition=DEFINITIONS.get(spec.name),
            promotion=promotion_of(spec),
            writes=tuple(
                sorted({x for a in ADAPTERS.values() for x in a.writes.get(spec.name, ())})
            ),
        )
        for spec in specs
    }


def select(patterns: Iterable[str]) -> list[str]:
    """The operators that the names, families and globs stand for; all of them for none."""
    chosen: set[str] = set()
    every = families()
    for given in patterns:
        pattern = given.strip().lower()
        found = [n for n, family in every.items() if family == pattern or fnmatchcase(n, pattern)]
        found += [PROGRAM] * (pattern in (PROGRAM, PROGRAMS))
        if not found and any(sign in pattern for sign in "*?["):
            raise UsageError(f"no operator matches {given!r}; see `opdiff list`")
        if not found:
            raise unknown("operator", given, [*every, *dict.fromkeys(every.values()), PROGRAMS])
        chosen.update(found)
    return [name for name in [*every, PROGRAM] if name in (chosen or every)]
