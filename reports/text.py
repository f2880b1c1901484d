"""A finding in a few lines: which call, which element, how far off, and how to run it again."""

from typing import Any

import numpy as np

from ..adapters.native import HALF_FLOATS
from ..engine.backends.source import source
from ..engine.case import UPSTREAM, Case
from ..engine.files.stored import load_case, plain_numbers
from ..engine.results import FindingRecord
from ..engine.vocabulary import KINDS
from .diagnosis import remarks, trace_lines

SHOWN = 24
"""A tensor with more elements than this is shown by its shape."""


def headline(finding: FindingRecord, version: str = "") -> str:
    backend = f"{finding.backend} {version}".strip()
    return f"{finding.op} · {backend} · {finding.dtype} · {finding.check}: {KINDS[finding.kind]}"


def nested(x: Any) -> str:
    """Write an array's elements as nested lists."""
    return str(np.array(plain_numbers(x), object).reshape(x.shape).tolist())


def brief(value: Any, most: int = SHOWN) -> str:
    if isinstance(value, np.ndarray):
        return nested(value) if 0 < value.size <= most else f"<{value.dtype} {list(value.shape)}>"
    if isinstance(value, list | tuple) and any(isinstance(item, np.ndarray) for item in value):
        return f"[{', '.join(brief(item, most) for item in value)}]"
    return source(value)


def call_lines(case: Case, most: int = SHOWN) -> list[str]:
    """Write the call with the reference's signature, and with small tensors in full."""
    arguments = ", ".join(f"{name}={brief(value, most)}" for name, value in case.args.items())
    lines = [f"{case.op}({arguments})"]
    if case.upstream is not None:
        lines.append(
            f"gradient of {', '.join(case.wrt)}, with {UPSTREAM}={brief(case.upstream, most)}"
        )
    layouts = [
        f"{name} {'has' if ' ' in kind else 'is'} {kind.replace('_', '-')}"
        for name, kind in case.layouts.items()
    ]
    lines += [", ".join(layouts)] * bool(layouts)
    wide = [name for name, x in case.args.items() if getattr(x, "dtype", None) == np.float32]
    lines += [f"with {' and '.join(wide)} in float32"] * bool(wide and case.dtype in HALF_FLOATS)
    lines += [f"with {case.threads} threads"] * (case.threads > 1)
    return lines + ["with junk in newly allocated memory"] * case.dirty


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def when(stamp: str) -> str:
    return stamp.replace("T", " ").replace("+00:00", " UTC")


def described(finding: FindingRecord, version: str = "", traced: bool = False) -> str:
    # The values in a call of a user's reference are not simplified, so only a few tell anything.
    most = SHOWN // 6 if finding.origin else SHOWN
    lines = [*call_lines(load_case(finding.stored), most), finding.message, *remarks(finding)]
    if traced and (steps := trace_lines(finding.explanation.trace)):
        lines += ["In the reference:", *(f"  {step}" for step in steps)]
    return "\n  ".join([headline(finding, version), *lines])
