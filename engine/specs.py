"""Reading a backend's name: `NAME[:DEVICE]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec

from ..adapters.registry import ADAPTERS
from .errors import UsageError, unknown

SPELLING = re.compile(
    r"(?P<name>[^+:@]*)(?P<mode>\+[^:@]*)?(?::(?P<device>[^@]*))?(?P<python>@.*)?"
)
OTHER_NAMES = {"pytorch": "torch", "paddlepaddle": "paddle"}


@dataclass(frozen=True)
class Spec:
    framework: str
    device: str = "cpu"

    @property
    def name(self) -> str:
        return self.framework if self.device == "cpu" else f"{self.framework}:{self.device}"


def parse_spec(text: str) -> Spec:
    parts = SPELLING.fullmatch(text.strip().lower())
    if parts is None:
        raise unknown("backend", text, ADAPTERS)
    name = OTHER_NAMES.get(parts["name"], parts["name"])
    if name not in ADAPTERS:
        raise unknown("backend", parts["name"], ADAPTERS)
    if parts["mode"] or parts["python"]:
        what = "graph modes" if parts["mode"] else "other Python environments"
        raise UsageError(f"backend {text!r}: this version of opdiff cannot run {what}")
    if parts["device"] == "":
        raise UsageError(f"backend {text!r} names no device after its colon")
    require(name)
    return Spec(name, parts["device"] or "cpu")


def parse_specs(texts: Iterable[str]) -> list[Spec]:
    return list(dict.fromkeys(parse_spec(part) for text in texts for part in text.split(",")))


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
