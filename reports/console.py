"""Printing to the terminal. This imports nothing slow, since `opdiff list` uses it too."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import IO


def print_lines(lines: Iterable[str]) -> None:
    try:
        for line in lines:
            print(printable(line, sys.stdout), flush=True)
    except BrokenPipeError:
        discard_output(sys.stdout)


def discard_output(file: IO[str]) -> None:
    """Go on without output. A reader that has left, such as `head`, must not change the run."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())


def printable(line: str, file: IO[str]) -> str:
    """Replace control characters, and characters that the file's encoding lacks."""
    plain = "".join(c if c.isprintable() or c == "\n" else " " for c in line)
    encoding = getattr(file, "encoding", None) or "utf-8"
    return plain.encode(encoding, "replace").decode(encoding)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
