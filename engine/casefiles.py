"""Reading stored cases from a user's files."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..adapters.memory import memory_limited
from .case import Case
from .errors import UsageError, naming
from .operator import Operator
from .reading import read_text, table_of
from .stored import load_case

LARGEST_FILE = 64 * 2**20
MOST_MEMORY = 256 * 2**20
"""For the reference. A framework's worker has twice as much, so it is not blamed for lacking it."""


def read_cases(
    paths: Iterable[Path], load: Callable[[str], Operator]
) -> tuple[list[Case], list[UsageError]]:
    """A folder stands for the cases in it. After a damaged file the rest are still read."""
    cases, errors = [], []
    for path in dict.fromkeys(paths):
        folder = path / "repro" if (path / "repro").is_dir() else path
        files = sorted(folder.glob("*.json")) if path.is_dir() else [path]
        if not files:
            errors.append(UsageError(f"{path}: the folder holds no stored case"))
        for file in files:
            try:
                cases.append(read_case(file, load))
            except UsageError as error:
                errors.append(error)
    return cases, errors


def read_case(path: Path, load: Callable[[str], Operator]) -> Case:
    """Raises `UsageError` with the file and the cause."""
    with naming(path):
        if path.suffix in (".py", ".md", ".toml") and path.with_suffix(".json").is_file():
            raise UsageError(f"this is no stored case; did you mean {path.with_suffix('.json')}?")
        return checked(parsed(read_text(path, LARGEST_FILE, "a stored case")), load)


def parsed(text: str) -> Any:
    if not text.strip():
        raise UsageError("the file is empty")
    try:
        document = json.loads(text, object_pairs_hook=table_of)
    except RecursionError:
        raise UsageError("nested too deeply") from None
    except UsageError:
        raise
    except ValueError as error:
        raise UsageError(f"not valid JSON: {error}") from None
    if isinstance(document, dict) and {"cells", "findings"} <= document.keys():
        raise UsageError("these are a run's results; its stored cases are in the folder repro")
    return document


def checked(document: Any, load: Callable[[str], Operator]) -> Case:
    """A few bytes can ask for any size, so the reference tries the case with little memory."""
    with threadpool_limits(1):
        # BLAS ends the process if it cannot get its buffer.
        np.ones((256, 256)) @ np.ones((256, 256))
        try:
            with memory_limited(MOST_MEMORY):
                case = load_case(document)
                op = load(case.op)
                op.validate(case)
        except MemoryError:
            limit = f"{MOST_MEMORY // 2**20} MiB"
            raise UsageError(f"the case is too large: it needs more than {limit}") from None
    return replace(case, args=op.trimmed(case.args))
