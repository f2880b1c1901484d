"""A project's own defaults: `[tool.opdiff]` in its pyproject.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from .engine.errors import UsageError, naming, unknown
from .engine.files.reading import LARGEST_TOML, lower_keys, parse_toml, read_text

LISTS = ("ops", "backend", "dtype", "check", "known")
OTHER_NAMES = {
    "op": "ops",
    "operators": "ops",
    "backends": "backend",
    "dtypes": "dtype",
    "checks": "check",
}


class Settings(msgspec.Struct, frozen=True, rename="kebab"):
    ops: tuple[str, ...] = ()
    backend: tuple[str, ...] = ()
    dtype: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    examples: Annotated[int, msgspec.Meta(ge=1)] | None = None
    seed: int = 0
    seconds: float = 60
    memory: int | None = None
    workers: int | str = "auto"
    known: tuple[str, ...] = ()
    no_known: bool = False
    strict: bool = False
    out: str = "opdiff-report"

    def overridden(self, **options: Any) -> "Settings":
        """Return the settings with the options from a command line applied."""
        given = {name: value for name, value in options.items() if value not in (None, [], ())}
        if given.pop("no_known", False):
            given = {"known": (), **given, "no_known": True}
        elif "known" in given:
            given["no_known"] = False
        given |= {name: tuple(map(str, given[name])) for name in LISTS if name in given}
        return msgspec.structs.replace(self, **given)


def project_settings(folder: Path) -> Settings:
    """Read the settings from the nearest pyproject.toml, in `folder` or above it."""
    files = (each / "pyproject.toml" for each in (folder, *folder.parents))
    if (path := next(filter(Path.is_file, files), None)) is None:
        return Settings()
    with naming(path):
        text = read_text(path, LARGEST_TOML, "pyproject.toml")
        # A file that does not mention opdiff is not parsed, so its errors do not stop a run.
        table = (
            section(section(parse_toml(text), "tool"), "opdiff") if "opdiff" in text.lower() else {}
        )
        return anchored(settings_of(table), path.parent)


def section(table: Mapping[str, Any], name: str) -> dict[str, Any]:
    found: object = next((value for key, value in table.items() if key.strip().lower() == name), {})
    if not isinstance(found, dict):
        raise UsageError(f"`{name}` must be a table, as in [tool.opdiff]")
    return found


def settings_of(table: Mapping[str, Any]) -> Settings:
    keys, values = Settings.__struct_encode_fields__, {}
    for written, value in lower_keys(table).items():
        key = OTHER_NAMES.get(written, written.replace("_", "-"))
        if key not in keys:
            raise UsageError(f"[tool.opdiff]: {unknown('key', written, keys)}")
        if key in values:
            raise UsageError(f"[tool.opdiff]: the key {key!r} is there twice")
        values[key] = [value] if key in LISTS and isinstance(value, str) else value
    try:
        settings = msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"[tool.opdiff]: {error}".replace("`$.", "`")) from None
    if settings.known and settings.no_known:
        raise UsageError("[tool.opdiff]: `known` and `no-known` contradict each other")
    return settings


def anchored(settings: Settings, folder: Path) -> Settings:
    """Resolve the paths in the settings against the folder of their pyproject.toml."""

    def backend(text: str) -> str:
        name, _, python = text.partition("@")
        return f"{name}@{folder / Path(python.strip()).expanduser()}" if "/" in python else text

    out = settings.out if settings.out == Settings().out else str(folder / settings.out)
    known = tuple(str(folder / path) for path in settings.known)
    backends = tuple(map(backend, settings.backend))
    return msgspec.structs.replace(settings, backend=backends, known=known, out=out)
