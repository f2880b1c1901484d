"""Matching the names in a user's file, which may be in any letter case, to their own spelling."""

import re
from collections.abc import Callable, Iterable

Spelling = Callable[[str], str]
NAME = re.compile(r"(?<![\w.])([a-z_]\w*?)(_\d+)?\b")
"""A name, and the number that an item of a list has after it. The "e" of 1e-5 is no name."""


def spelling(known: Iterable[str]) -> Spelling:
    """Return a function that spells each name in a text as `known` does, and else in lower case.

    With the known name "A", "a" becomes "A", "a_0" becomes "A_0", and "|a| < INF" becomes
    "|A| < inf". If two known names differ only in case, the later one is taken.
    """
    if "".join(known := list(known)).islower():
        return lambda text: text.strip().lower()
    own = {name.lower(): name for name in known}

    def matched(name: re.Match[str]) -> str:
        return own.get(name[0]) or own.get(name[1], name[1]) + (name[2] or "")

    return lambda text: NAME.sub(matched, text.strip().lower())
