"""Writing files atomically, in valid UTF-8."""

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec

from ..errors import UsageError

UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}") from None


def encoded(text: str) -> bytes:
    """Encode as UTF-8. A byte of a file name or a message that was not UTF-8 becomes "?"."""
    return text.encode(errors="replace")


def as_json(value: object, indent: int = 1) -> str:
    try:
        text = msgspec.json.encode(value)
    except UnicodeEncodeError:
        text = encoded(json.dumps(msgspec.to_builtins(value), ensure_ascii=False))
    return msgspec.json.format(text, indent=indent).decode() + "\n"


def write_whole(path: Path, text: str | bytes) -> None:
    """Write atomically, so that a reader sees either the old file or the new one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(encoded(text) if isinstance(text, str) else text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def append_whole(path: Path, text: str) -> None:
    """Add to a user's file atomically, in its own encoding and with its own line ends."""
    with writing(path := path.resolve()):
        path.parent.mkdir(parents=True, exist_ok=True)
        # This fails on a read-only file, which a rename would replace all the same.
        path.open("a").close()
        before, mode = path.read_bytes(), path.stat().st_mode
        encoding = UTF_16.get(before[:2], "utf-8")
        text = text.replace("\n", "\r\n") if "\r\n".encode(encoding) in before else text
        write_whole(path, before + text.encode(encoding, "replace"))
        path.chmod(mode)


def set_aside(paths: list[Path], stem: str) -> None:
    """Rename the files to `stem`, with a number added if that name is taken."""
    stems = (f"{stem}{f'-{n}' * (n > 1)}" for n in count(1))
    free = next(s for s in stems if not any(os.path.lexists(p.with_stem(s)) for p in paths))
    for path in filter(os.path.lexists, paths):
        path.rename(path.with_stem(free))
