"""Reading text files, with tolerance for the encodings and spellings that editors produce."""

import codecs
import json
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ...adapters.spelling import Spelling
from ..errors import UsageError

LARGEST_TOML = 8 * 2**20


def read_text(path: Path, most_bytes: int, what: str) -> str:
    """Return a file's text. Raise `UsageError` with the cause, but without the file's name."""
    try:
        with path.open("rb") as file:
            raw = file.read(most_bytes + 1)
        if len(raw) > most_bytes:
            raise UsageError(f"{what} may be {most_bytes // 2**20} MiB at most")
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise UsageError(error.strerror or str(error)) from None
    except UnicodeDecodeError as error:
        raise UsageError(f"not UTF-8 text, at byte {error.start}") from None
    return re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise UsageError(f"not valid TOML: {error}") from None
    except RecursionError:
        raise UsageError("nested too deeply") from None


def parse_json(text: str) -> Any:
    """Parse JSON, with every key in lower case."""
    try:
        return json.loads(text, object_pairs_hook=table_of)
    except RecursionError:
        raise UsageError("nested too deeply") from None
    except UsageError:
        raise
    except ValueError as error:
        raise UsageError(f"not valid JSON: {error}") from None


def lower_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    return table_of(table.items())


def spelt_keys(table: Mapping[str, Any], spell: Spelling) -> dict[str, Any]:
    """Return a dict with its keys respelt. Raise `UsageError` if two differ only in case."""
    return dict(zip(map(spell, table), lower_keys(table).values(), strict=True))


def table_of(pairs: Collection[tuple[str, Any]]) -> dict[str, Any]:
    """Return a dict with its keys in lower case. Raise `UsageError` if a key is repeated."""
    lower = {key.strip().lower(): value for key, value in pairs}
    if len(lower) < len(pairs):
        ((twice, _),) = Counter(key.strip().lower() for key, _ in pairs).most_common(1)
        raise UsageError(f"the key {twice!r} is there twice")
    return lower


def lowered(value: Any) -> Any:
    """Strip and lower a string, or each string of a list. Return anything else as it is."""
    if isinstance(value, list):
        return [item.strip().lower() if isinstance(item, str) else item for item in value]
    return value.strip().lower() if isinstance(value, str) else value
