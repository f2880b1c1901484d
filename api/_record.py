"""`opdiff.record`, which records the calls that a model makes."""

import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from . import reference
from .adapters.recorder import Recording
from .adapters.registry import ADAPTERS
from .engine.backends.specs import installed_frameworks
from .engine.calls.recordings import is_recording, is_unchanged, recording_text
from .engine.errors import UsageError
from .engine.files.writing import set_aside, write_whole, writing
from .reports.text import counted

MOST_NAMED = 12


@contextmanager
def record(path: str | os.PathLike[str]) -> Iterator[None]:
    """Record each distinct catalogue call that torch or Paddle makes in the block, in this thread.

    The file gets shapes, dtypes, layouts and options, and no tensor's values. It also names the
    calls that the catalogue lacks. It is written even if the block raises. `opdiff replay` judges
    it on any backend.
    """
    file, recording = Path(path).absolute(), Recording()
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: it is a folder, or its folder is read-only")
    if not is_recording(earlier := text_in(file)) and earlier:
        raise UsageError(f"{path} is no recording, and is not overwritten; choose another file")
    names = [name for name in ADAPTERS if name in sys.modules] or installed_frameworks()
    hooks = [import_module(f".adapters.{name}.hook", __package__) for name in names]
    try:
        with ExitStack() as stack:
            for hook in hooks:
                stack.enter_context(hook.intercept(hook.recorder_for(recording, parameters_of)))
            yield
    finally:
        versions = {name: str(sys.modules[name].__version__) for name in names}
        with writing(file):
            if (earlier := text_in(file)) and not is_unchanged(earlier):
                set_aside([file], f"{file.stem}-earlier")
            write_whole(file, recording_text(recording, versions))
        imported_late = [name for name in ADAPTERS if name in sys.modules and name not in names]
        print(*summary(recording, os.fspath(path), imported_late), sep="\n", file=sys.stderr)


def text_in(file: Path) -> str:
    with writing(file):
        return file.read_bytes().decode("utf-8-sig", "replace") if file.is_file() else ""


def parameters_of(op: str) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(getattr(reference, op)).parameters


def summary(recording: Recording, path: str, imported_late: list[str]) -> Iterator[str]:
    made = counted(recording.counts.total(), "catalogue call")
    yield f"opdiff: {made}, {len(recording.calls):,} of them distinct, are noted in {path}"
    if recording.missing:
        names = [f"{name} ({n:,})" for name, n in recording.missing.most_common(MOST_NAMED)]
        rest = len(recording.missing) - len(names)
        yield f"opdiff: not in the catalogue: {', '.join(names)}{f' and {rest} more' * bool(rest)}"
    for name in imported_late:
        yield f"opdiff: {name} was not recorded; import it before the block"
