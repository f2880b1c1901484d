"""Escaping any text for Markdown."""

import re
from collections.abc import Iterable, Sequence

ACTIVE = re.compile(r"[\\`*<>\[\]&~$!|]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")


def text(words: str) -> str:
    """Escape the words on one line, and break any @mention that an issue tracker would act on."""
    line = " ".join("".join(c if c.isprintable() else " " for c in words).split())
    return ACTIVE.sub(r"\\\g<0>", line).replace("@", "@\N{ZERO WIDTH SPACE}")


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {text(line)}" for line in lines)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(text, headings), ["---"] * len(headings), *(map(text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
