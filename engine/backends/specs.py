"""Parsing a backend's name: `NAME[+MODE][:DEVICE][@PYTHON]`."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ...adapters.registry import ADAPTERS
from .. import plugins
from ..errors import UsageError, unknown
from ..plugins import OTHER_NAMES

SPELLING = re.compile(r"(?P<name>[^+:]*)(?:\+(?P<mode>[^:]*))?(?::(?P<device>.*))?", re.DOTALL)


@dataclass(frozen=True)
class BackendSpec:
    framework: str
    """A framework's name, or the name of another package's backend."""
    device: str = "cpu"
    python: str | None = None
    """The interpreter of another environment."""
    mode: str = ""

    @property
    def name(self) -> str:
        head = f"{self.framework}+{self.mode}" if self.mode else self.framework
        return head if self.device == "cpu" else f"{head}:{self.device}"

    @property
    def slow(self) -> bool:
        return bool(self.mode) and ADAPTERS[self.framework].modes[self.mode].slow


def backend_names() -> list[str]:
    """Return the name of every backend and mode, without devices."""
    modes = (f"{name}+{mode}" for name, adapter in ADAPTERS.items() for mode in adapter.modes)
    return [*ADAPTERS, *modes, *plugins.backends()]


def parse_spec(text: str) -> BackendSpec:
    head, at, python = text.partition("@")
    parts = SPELLING.fullmatch(head.strip().lower())
    assert parts is not None
    name, mode = OTHER_NAMES.get(parts["name"], parts["name"]), parts["mode"]
    if name not in ADAPTERS and name not in plugins.backends():
        raise unknown("backend", parts["name"], backend_names())
    modes = ADAPTERS[name].modes if name in ADAPTERS else {}
    if mode is not None and mode not in modes:
        if not modes:
            raise UsageError(f"backend {name} has no modes")
        raise unknown(f"mode of {name}", mode, modes)
    if parts["device"] == "":
        raise UsageError(f"backend {text!r} names no device after its colon")
    if not at and name in ADAPTERS:
        require(name)
    found = interpreter(python.strip(), text) if at else None
    return BackendSpec(name, parts["device"] or "cpu", found, mode or "")


def interpreter(given: str, backend: str) -> str:
    """Find the Python that `given` names: a program, a name on PATH, or an environment's folder."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's own raises for an unknown user.
    found = given and (
        shutil.which(path / "bin/python") or shutil.which(given) or shutil.which(path)
    )
    if not found:
        raise UsageError(f"backend {backend!r}: there is no Python at {given!r}")
    # A virtual environment's Python is a link, and following it would leave the environment.
    return str(Path(found).absolute())


def parse_specs(texts: Iterable[str]) -> list[BackendSpec]:
    names = "|".join(map(re.escape, [*ADAPTERS, *OTHER_NAMES, *plugins.backends()]))
    specs: dict[str, BackendSpec] = {}
    for text in texts:
        # A path may have a comma of its own.
        comma = rf"(?i),(?=\s*(?:{names})\s*(?:[+:@,]|$))" if "@" in text else ","
        for spec in map(parse_spec, re.split(comma, text)):
            if specs.setdefault(spec.name, spec) != spec:
                raise UsageError(
                    f"{spec.name} is named in two environments; run each with an --out of its own, "
                    "and then `opdiff compare`"
                )
    return list(specs.values())


def is_installed(framework: str) -> bool:
    found = find_spec(framework)
    # A plain folder of that name is found too, but has no origin.
    return found is not None and found.origin is not None


def require(framework: str) -> None:
    if not is_installed(framework):
        raise UsageError(f"{framework} is not installed; run: {install_command(framework)}")


def install_command(framework: str) -> str:
    return f"pip install {ADAPTERS[framework].requirement if framework in ADAPTERS else framework}"


def installed() -> list[BackendSpec]:
    added = plugins.backends()
    frameworks = filter(is_installed, ADAPTERS) if added else installed_frameworks()
    return [*map(BackendSpec, frameworks), *map(BackendSpec, added)]


def installed_frameworks() -> list[str]:
    if not (found := list(filter(is_installed, ADAPTERS))):
        commands = " or ".join(f"`{install_command(name)}`" for name in ADAPTERS)
        raise UsageError(f"no framework is installed; run {commands}")
    return found
