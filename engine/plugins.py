"""What other packages add through entry points. Looking them up imports none of them."""

import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from ..adapters.registry import ADAPTERS

BACKENDS, OPERATORS = "opdiff.backends", "opdiff.operators"
LEDGER = "known.toml"
OTHER_NAMES = {"pytorch": "torch", "paddlepaddle": "paddle"}


@dataclass(frozen=True)
class Plugin:
    target: str
    """`module`, or `module:object`."""
    package: str
    version: str

    @property
    def ledger(self) -> Path | None:
        found = find_spec(re.split("[.:]", self.target)[0])
        folders = found.submodule_search_locations if found else None
        return next(filter(Path.is_file, (Path(f, LEDGER) for f in folders or ())), None)


def plain(name: str) -> str:
    return re.sub(r"[^a-z0-9_.-]+", "_", name.strip().lower())


@cache
def offered(group: str, search_path: tuple[str, ...]) -> list[tuple[str, Plugin]]:
    """List a group's entry points. `search_path` is only the key of the cache."""
    found = [
        (plain(point.name), Plugin(point.value, plain(point.dist.name), point.dist.version))
        for point in entry_points(group=group)
        if point.dist is not None
    ]
    return sorted(found, key=lambda item: (item[0], item[1].package))


def plugins(group: str, taken: Collection[str]) -> dict[str, Plugin]:
    """Return the plugins by name. One whose name is taken or ambiguous is `package.name`."""
    found = offered(group, tuple(sys.path))
    names = [name for name, _ in found]
    return {
        f"{plugin.package}.{name}" if name in taken or names.count(name) > 1 else name: plugin
        for name, plugin in found
    }


def backends() -> dict[str, Plugin]:
    return plugins(BACKENDS, [*ADAPTERS, *OTHER_NAMES])


def ledgers(chosen: Iterable[Plugin | None]) -> list[Path]:
    return list(dict.fromkeys(filter(None, (plugin.ledger for plugin in chosen if plugin))))
