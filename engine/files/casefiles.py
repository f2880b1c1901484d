"""Reading a user's files: stored cases, recordings and Paddle call lines."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...adapters.memory import memory_limited
from ...adapters.paddle.call_lines import has_call_lines, line_parser
from ..calls.parsed import ParsedCalls, read_call_lines
from ..calls.recordings import is_recording, read_recording
from ..case import Case
from ..errors import UsageError, naming
from ..large.limits import past_the_limits
from ..spec import OpSpec
from ..validation import validate
from .reading import parse_json, read_text
from .stored import load_case

LARGEST_FILE = 64 * 2**20
MOST_MEMORY = 256 * 2**20
"""The reference's limit. A worker has twice as much, so that it is not blamed for running out."""


def read_files(
    paths: Iterable[Path], load: Callable[[str], OpSpec]
) -> tuple[list[Case], ParsedCalls]:
    """Read the files, and the cases in any folder. A damaged file does not stop the rest."""
    cases, calls_read = [], ParsedCalls()
    for path in dict.fromkeys(paths):
        folder = path / "repro" if (path / "repro").is_dir() else path
        files = sorted(folder.glob("*.json")) if path.is_dir() else [path]
        if not files:
            calls_read.errors.append(UsageError(f"{path}: the folder holds no stored case"))
        for file in files:
            try:
                with naming(file):
                    text = text_of(file)
                    if holds_recording(file, text):
                        read_recording(str(file), text, calls_read)
                    elif holds_call_lines(text):
                        parse = line_parser(lambda op: load(op).parameters)
                        read_call_lines(str(file), text, parse, calls_read)
                    else:
                        cases.append(checked(parsed(text), load))
            except UsageError as error:
                calls_read.errors.append(error)
    return cases, calls_read


def holds_recording(path: Path, text: str) -> bool:
    return is_recording(text) or (path.suffix.lower() == ".jsonl" and bool(text.strip()))


def holds_call_lines(text: str) -> bool:
    return not text.lstrip().startswith("{") and has_call_lines(text)


def text_of(path: Path) -> str:
    if path.suffix in (".py", ".md", ".toml") and path.with_suffix(".json").is_file():
        raise UsageError(f"this is no stored case; did you mean {path.with_suffix('.json')}?")
    return read_text(path, LARGEST_FILE, "a file to replay")


def read_case(path: Path, load: Callable[[str], OpSpec]) -> Case:
    """Read one stored case. Raise `UsageError` with the file and the cause."""
    with naming(path):
        if holds_recording(path, text := text_of(path)) or holds_call_lines(text):
            raise UsageError("these are calls without data; `opdiff replay` makes cases of them")
        return checked(parsed(text), load)


def parsed(text: str) -> Any:
    if not text.strip():
        raise UsageError("the file is empty")
    if not text.lstrip().startswith(("{", "[")):
        raise UsageError("this is no stored case, no recording, and no list of Paddle calls")
    document = parse_json(text)
    if isinstance(document, dict) and {"cells", "findings"} <= document.keys():
        raise UsageError("these are a run's results; its stored cases are in the folder repro")
    return document


def checked(document: Any, load: Callable[[str], OpSpec]) -> Case:
    """Load and validate a case under a memory limit, since a small file can ask for any size."""
    with threadpool_limits(1):
        # BLAS ends the process if it cannot get its buffer.
        np.ones((256, 256)) @ np.ones((256, 256))
        try:
            with memory_limited(MOST_MEMORY):
                case = load_case(document, load)
                op = load(case.op)
                # Only a tiny part of a large call is computed here, so its shapes have to tell.
                if op.large(case.args) and past_the_limits(op, dict(case.args)):
                    raise UsageError("the case is too large to judge")
                validate(op, case)
        except MemoryError:
            limit = f"{MOST_MEMORY // 2**20} MiB"
            raise UsageError(f"the case is too large: it needs more than {limit}") from None
    return replace(case, args=op.trimmed(case.args))
