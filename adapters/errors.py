"""Reading the error that a call raised."""

import re
import traceback
from pathlib import Path

from .native import Unsupported

OTHER_SIGNATURE = re.compile(r"\(\) (got an unexpected keyword|missing \d+ required)")
NO_BACKWARD = re.compile(r"You must implement (either )?the backward")
"""What torch and Paddle say of a custom function whose `backward` is absent or misspelt."""


def declines(error: BaseException, users_own: bool, older: bool) -> bool:
    """Return whether an error only says that the backend does not offer the call."""
    if users_own and isinstance(error, NotImplementedError):
        return not NO_BACKWARD.search(text_of(error))
    if older and isinstance(error, TypeError):
        return OTHER_SIGNATURE.search(text_of(error)) is not None
    return isinstance(error, Unsupported)


def text_of(error: BaseException) -> str:
    """Return an error's message, with any byte that is not UTF-8 written as an escape."""
    return str(error).encode(errors="backslashreplace").decode()


def without_listing(text: str) -> str:
    """Leave out the stack that Paddle puts before an error of a graph, which is the worker's."""
    return re.sub(r"(?s)^\s*In user code:.*?\n\s*(?=\w+Error: )", "", text)


def located(text: str, error: BaseException) -> str:
    """Add to an error's text the innermost line of the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if "-packages" not in f.filename and not is_ours(f.filename)]
    if not own:
        return text
    name, _, rest = text.partition(":")
    return f"{name} in {Path(own[-1].filename).name}, line {own[-1].lineno}:{rest}"


def is_ours(file: str) -> bool:
    """Return whether a file is Python's, or opdiff's, which an editable install leaves in place."""
    adapters, python = (Path(each).resolve().parent for each in (__file__, traceback.__file__))
    folders = {adapters, adapters.with_name("engine"), python}
    return not folders.isdisjoint(Path(file).resolve().parents)
