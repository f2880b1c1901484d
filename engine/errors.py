"""The error for whatever a user must put right, and the wording that helps them do it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UsageError(ValueError):
    """Wrong usage, or something that keeps opdiff from running. The message is one line."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts the file, or the part of it, before the cause of a `UsageError`."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{source}: {error}") from None


def unknown(
    what: str, word: object, known: Collection[str], listed: str = "see `opdiff list`"
) -> UsageError:
    """`listed` says where to find the known words, if they are too many to name."""
    close = get_close_matches(str(word).lower(), known, n=1)
    if close:
        return UsageError(f"unknown {what} {word!r}; did you mean {close[0]!r}?")
    hint = f"choose from: {', '.join(known)}" if len(known) <= 32 else listed
    return UsageError(f"unknown {what} {word!r}; {hint}")
