"""Reading a backend's name: `NAME[:DEVICE][@PYTHON]`."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ..adapters.registry import ADAPTERS
from .errors import UsageError, unknown

SPELLING = re.compile(r"(?P<name>[^+:]*)(?P<mode>\+[^:]*)?(?::(?P<device>.*))?")
OTHER_NAMES = {"pytorch": "torch", "paddlepaddle": "paddle"}


@dataclass(frozen=True)
class Spec:
    framework: str
    device: str = "cpu"
    python: str | None = None
    """The interpreter of another environment."""

    @property
    def name(self) -> str:
        return self.framework if self.device == "cpu" else f"{self.framework}:{self.device}"


def parse_spec(text: str) -> Spec:
    head, at, python = text.partition("@")
    parts = SPELLING.fullmatch(head.strip().lower())
    if parts is None:
        raise unknown("backend", text, ADAPTERS)
    name = OTHER_NAMES.get(parts["name"], parts["name"])
    if name not in ADAPTERS:
        raise unknown("backend", parts["name"], ADAPTERS)
    if parts["mode"]:
        raise UsageError(f"backend {text!r}: this version of opdiff cannot run graph modes")
    if parts["device"] == "":
        raise UsageError(f"backend {text!r} names no device after its colon")
    if at:
        return Spec(name, parts["device"] or "cpu", interpreter(python.strip(), text))
    require(name)
    return Spec(name, parts["device"] or "cpu")


def interpreter(given: str, backend: str) -> str:
    """A program, a name on PATH, or an environment's folder."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's own raises for an unknown user.
    found = given and (
        shutil.which(path / "bin/python") or shutil.which(given) or shutil.which(path)
    )
    if not found:
        raise UsageError(f"backend {backend!r}: there is no Python at {given!r}")
    # A virtual environment's Python is a link, and following it would leave the environment.
    return str(Path(found).absolute())


def parse_specs(texts: Iterable[str]) -> list[Spec]:
    names = "|".join([*ADAPTERS, *OTHER_NAMES])
    specs: dict[str, Spec] = {}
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
    return f"pip install {ADAPTERS[framework].requirement}"


def installed() -> list[Spec]:
    found = [Spec(name) for name in ADAPTERS if is_installed(name)]
    if not found:
        commands = " or ".join(f"`{install_command(name)}`" for name in ADAPTERS)
        raise UsageError(f"no framework is installed; run {commands}")
    return found
