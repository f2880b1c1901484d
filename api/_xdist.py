"""The settings of a pytest run, and sending them to xdist's workers with the user's ledgers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import pytest

from ._settings import Settings, project_settings
from .engine.errors import UsageError, naming
from .engine.files.reading import LARGEST_TOML, read_text
from .engine.files.writing import as_json


class XdistSettings(msgspec.Struct):
    settings: Settings
    ledgers: list[str]
    """The text of each file in `settings.known`."""
    error: str | None = None
    """Why the settings could not be read. It is raised only if a conformance test is collected."""


def settings_for(config: pytest.Config) -> Settings:
    """Return the settings without a choice of operators, dtypes or checks: pytest makes that."""
    names = ("backend", "examples", "seed", "known", "no_known", "strict", "out")
    own = project_settings(config.invocation_params.dir)
    own = msgspec.structs.replace(own, ops=(), dtype=(), check=())
    return own.overridden(**{name: getattr(config.option, f"opdiff_{name}") for name in names})


def packed(config: pytest.Config) -> str:
    try:
        settings = settings_for(config)
        parcel = XdistSettings(settings, list(map(ledger_text, settings.known)))
    except UsageError as error:
        parcel = XdistSettings(Settings(), [], str(error))
    return as_json(parcel, indent=0)


def ledger_text(path: str) -> str:
    with naming(path):
        return read_text(Path(path), LARGEST_TOML, "a ledger")


@contextmanager
def unpacked(config: pytest.Config) -> Iterator[Settings]:
    """Yield the settings. An xdist worker gets temporary copies of the ledgers."""
    if not hasattr(config, "workerinput"):
        yield settings_for(config)
        return
    parcel = msgspec.json.decode(config.workerinput["opdiff"], type=XdistSettings)
    if parcel.error:
        raise UsageError(parcel.error)
    with TemporaryDirectory() as folder:
        copies = [Path(folder, f"{n}-{Path(p).name}") for n, p in enumerate(parcel.settings.known)]
        for copy, text in zip(copies, parcel.ledgers, strict=True):
            copy.write_text(text, encoding="utf-8")
        yield msgspec.structs.replace(parcel.settings, known=tuple(map(str, copies)))
