"""A finding in a few lines: which call, which element, how far off, and how to run it again."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..adapters.native import HALF_FLOATS
from ..adapters.writes import IN_PLACE
from ..engine.backends.source import source
from ..engine.case import TANGENT, UPSTREAM, Case
from ..engine.files.stored import load_case, plain_numbers
from ..engine.results import FindingRecord
from ..engine.vocabulary import KINDS
from .diagnosis import remarks, trace_lines

SHOWN = 24
"""A tensor with more elements than this is shown by its shape."""
DERIVATIVES = {
    "tangent": "forward mode: the results are the tangents of the outputs",
    "forward_twice": "forward mode twice: the results are the second derivatives of the outputs",
    "backward_twice": "backward twice: the results are the gradients of {inputs}, {cotangents}",
    "backward_over_forward": (
        "backward over forward mode: the results are the gradients of {inputs}, {tangents}"
    ),
    "forward_over_backward": (
        "forward mode over backward: the results are the tangents of the gradients of {inputs}"
    ),
}
OVERLAPS = {
    "same": "starts in memory at",
    "shifted": "starts in memory one element after",
    "transposed": "is a transposed view of the memory of",
}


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


def typed(x: Any, most: int) -> str:
    return f"{nested(x)}, {x.dtype}" if 0 < x.size <= most else brief(x, most)


def call_lines(case: Case, most: int = SHOWN) -> list[str]:
    """Write the call with the reference's signature, and with small tensors in full."""
    arguments = ", ".join(f"{name}={brief(value, most)}" for name, value in case.args.items())
    lines = [f"{case.op}({arguments})"]
    if isinstance(calls := case.args.get("calls"), list) and case.op == "program":
        inputs = (name for name in case.tensors if name not in case.upstreams)
        lines = [*(f"{name} = {typed(case.tensors[name], most)}" for name in inputs), *calls]
    if case.upstream is not None:
        lines.append(
            f"gradient of {', '.join(case.wrt)}, with {UPSTREAM}={brief(case.upstream, most)}"
        )
    lines += form_lines(case, most)
    layouts = [
        f"{name} {'has' if ' ' in kind else 'is'} {kind.replace('_', '-')}"
        for name, kind in case.layouts.items()
    ]
    lines += [", ".join(layouts)] * bool(layouts)
    wide = [name for name, x in case.args.items() if getattr(x, "dtype", None) == np.float32]
    lines += [f"with {' and '.join(wide)} in float32"] * bool(
        wide and case.dtype in HALF_FLOATS and not case.form
    )
    lines += [f"with {case.threads} threads"] * (case.threads > 1)
    lines += ["with dynamic shapes"] * case.dynamic
    return lines + ["with junk in newly allocated memory"] * case.dirty


def form_lines(case: Case, most: int) -> Iterator[str]:
    if case.moved:
        inputs = ", ".join(case.moved)
        tangents = ", ".join(TANGENT + name for name in case.moved)
        what = DERIVATIVES[str(case.form)].format(
            inputs=inputs, tangents=tangents, cotangents=", ".join(case.cotangents)
        )
        used = (
            n
            for n in case.extras
            if "{inputs}" in DERIVATIVES[str(case.form)] or n not in case.cotangents
        )
        yield f"{what}, with {', '.join(f'{n}={brief(case.extras[n], most)}' for n in used)}"
    elif case.written:
        empty = not all(case.tensors[name].size for name in case.written)
        way = "in place on" if case.form == IN_PLACE else "with out=" + "an empty " * empty
        yield f"{way}{' ' * way.endswith('on')}{', '.join(case.written)}"
        if case.overlap:
            yield f"{case.written[0]} {OVERLAPS[case.overlap[1]]} {case.overlap[0]}"
    elif case.form:
        yield ", ".join(f"{name} is {x.dtype.name}" for name, x in case.tensors.items())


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
