"""An output folder, in which opdiff replaces only what it wrote and the user has not changed."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..errors import UsageError
from .writing import as_json, encoded, set_aside, write_whole, writing

MANIFEST, LOCK = ".opdiff-files.json", ".opdiff-lock"
OWN_STYLE = re.compile(
    rb'\{\s*"schema": ?\d+,\s*"created":|## opdiff: '
    rb'|<\?xml[^>]*>\s*<testsuites name="opdiff"|<!doctype html>.*?<title>opdiff: ',
    re.DOTALL | re.IGNORECASE,
)
"""How opdiff's files begin. Such a file may have been copied here without its manifest."""


class FileRecord(msgspec.Struct):
    digests: list[str]
    """Digests of its last two versions: a kill may come between the manifest and the file."""
    lasting: bool = False
    """Whether it belongs to results that cannot be made again, such as those of a hunt."""


class Manifest(msgspec.Struct):
    files: dict[str, FileRecord] = {}
    outdated: bool = False
    """Whether a later command started in this folder, and has not written its results."""
    parts: list[str] = []
    """The subfolders whose results were merged into this folder's."""


def manifest_of(out: Path) -> Manifest:
    """Read the manifest. If it is missing or damaged, every file counts as the user's."""
    try:
        return msgspec.json.decode((out / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError, RecursionError):
        return Manifest()


@dataclass
class Folder:
    out: Path
    manifest: Manifest

    def is_free(self, name: str, text: str | None = None) -> bool:
        """Return whether the file is absent, is as opdiff wrote it, or holds `text` already."""
        path, written = self.out / name, self.manifest.files.get(name, FileRecord([]))
        if not os.path.lexists(path):
            return True
        if path.is_symlink() or not path.is_file():
            return False
        content = path.read_bytes()
        return digest(content) in written.digests or (text is not None and content == encoded(text))

    def is_stray(self, name: str) -> bool:
        """Return whether the file looks like opdiff's, but is not in the manifest."""
        if name in self.manifest.files or not (self.out / name).is_file():
            return False
        with (self.out / name).open("rb") as file:
            return OWN_STYLE.match(file.read(1024)) is not None

    def reserve(self, names: Iterable[str]) -> None:
        """Raise `UsageError` before any work is done if a file of the user's is in the way."""
        with writing(self.out):
            for name in names:
                if not (self.is_free(name) or self.is_stray(name)):
                    what = "was changed" if name in self.manifest.files else "is not opdiff's"
                    raise UsageError(
                        f"{self.out / name} {what}, and is not overwritten; "
                        "move it, or choose another --out"
                    )

    def write(self, texts: Mapping[str, str], lasting: bool = False) -> None:
        """Write the files. A file of the user's with the same name is renamed first."""
        with writing(self.out):
            for name, text in texts.items():
                if not self.is_free(name, text):
                    set_aside([self.out / name], f"{Path(name).stem}-earlier")
                before = self.manifest.files.get(name, FileRecord([]))
                digests = [*before.digests[-1:], digest(encoded(text))]
                self.manifest.files[name] = FileRecord(digests, lasting or before.lasting)
            self.save()
            for name, text in texts.items():
                write_whole(self.out / name, text)

    def remove(self, names: Iterable[str]) -> None:
        with writing(self.out):
            for name in list(names):
                if self.is_free(name):
                    (self.out / name).unlink(missing_ok=True)
                del self.manifest.files[name]
            self.save()

    def hand_over(self, paths: Iterable[Path]) -> None:
        """Treat these files as the user's from here on, since they were passed to a command."""
        given = {path.resolve() for path in paths}
        for name in [name for name in self.manifest.files if (self.out / name).resolve() in given]:
            del self.manifest.files[name]

    def mark_outdated(self) -> None:
        """Note that the results here are no longer those of the latest command."""
        self.manifest.outdated = True
        self.save()

    def save(self) -> None:
        with writing(self.out):
            write_whole(self.out / MANIFEST, as_json(self.manifest, indent=0))


@contextmanager
def opened_folder(out: Path) -> Iterator[Folder]:
    """Lock the folder. Raise `UsageError` if it is read-only, or another command has the lock."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        lock = (out / LOCK).open("a")
    with lock:
        with writing(out):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(
                    f"another opdiff command is writing to {out}; wait, or choose another --out"
                ) from None
        yield Folder(out, manifest_of(out))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
