"""The error for anything that a user must fix, and helpers for its message."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UsageError(ValueError):
    """Wrong usage, or something that keeps opdiff from running. The message is one line."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put `source`, such as a file's name, in front of the message of any `UsageError`."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None


def unknown(
    what: str, word: object, known: Collection[str], listed: str = "see `opdiff list`"
) -> UsageError:
    """Return the error for an unknown word. `listed` is the hint if `known` is too long to show."""
    close = get_close_matches(str(word).lower(), known, n=1)
    if close:
        return UsageError(f"unknown {what} {word!r}; did you mean {close[0]!r}?")
    hint = f"choose from: {', '.join(known)}" if len(known) <= 32 else listed
    return UsageError(f"unknown {what} {word!r}; {hint}")
