"""Drafting a ledger entry for a finding."""

from functools import reduce
from itertools import product
from typing import Any

import tomlkit
from packaging.version import InvalidVersion, Version

from ..engine.files import ledgers
from ..engine.ledger import ANYTHING
from ..engine.outputs import is_forward
from ..engine.problems import Deviation
from ..engine.results import BackendInfo, FindingRecord
from ..engine.vocabulary import KINDS
from .diagnosis import cause

ADVICE = """\
# Pass this file to --known, or paste it into your ledger. First work out the right value
# yourself, and check that `class` is true and that `when` is no wider than the cause. `output`,
# `gives` and `max_error` are from the failures that were seen, and other cases may go past them.
"""
MARGIN = 1.25
"""A cap on the error is this many times the largest that was seen."""
LEAST_CAP = 1e-20
"""A cap that lets no element past its own bound. An entry without any cap would excuse all."""
SLIGHT = 0.1
LIMITS = (1, 100, 1e300)
"""The first of the relative and the absolute error to stay below one of these becomes the cap."""


def ledger_entry(finding: FindingRecord, backend: BackendInfo) -> str:
    return ADVICE + tomlkit.dumps({"schema": ledgers.SCHEMA, "defect": entries(finding, backend)})


def entries(
    finding: FindingRecord, backend: BackendInfo, accepted: bool = False
) -> list[dict[str, Any]]:
    """Return the entries that together cover the finding's failures: one for each of its parts."""
    return [
        entry(part, backend, accepted) | {"id": finding.id + f"-{number}" * (number > 1)}
        for number, part in enumerate(finding.parts or [finding], 1)
    ]


def entry(finding: FindingRecord, backend: BackendInfo, accepted: bool) -> dict[str, Any]:
    kind, invalid = finding.problem.kind, finding.check == "invalid"
    # The bound of a narrower format is far wider than the errors that are to be accepted.
    precision = None if accepted and is_slight(finding) else sufficient_format(finding)
    classes = (each | {"dtype": finding.dtypes} for each in (*finding.classes, *finding.strays))
    when = [{name: typed(values) for name, values in each.items()} for each in classes]
    reason = [f"{KINDS[kind].capitalize()}: {finding.message}.", cause(finding)]
    table = {
        "id": finding.id,
        "op": list(finding.ops) if finding.also else finding.op,
        "backend": backend.name.partition(":")[0],
        "versions": from_version(backend.version),
        "devices": None if backend.device == "cpu" else backend.device.partition(":")[0],
        "check": finding.check
        if invalid or finding.problem.form
        else "gradient"
        if finding.backward
        else "forward",
        # A result of the wrong shape or type may have wrong values or gradients as well.
        "kind": [kind, "value"] if kind in ("shape", "dtype") and finding.deviations else kind,
        "class": "precision" if precision else "bug",
        "precision": precision,
        "severity": finding.severity("precision" if precision else None),
        **({"output": list(finding.deviations)} if precision else effect(finding)),
        "intermittent": finding.intermittent or not finding.confirmed or None,
        "accepted": accepted or None,
        "when": inline(when[0]) if len(when) == 1 else inline(when).multiline(True),
        "reason": " ".join(filter(None, reason)),
        "right": right(finding),
        "case": case_table(finding.stored),
    }
    return {key: value for key, value in table.items() if value is not None}


def is_slight(finding: FindingRecord) -> bool:
    errors = (each.relative for each in finding.deviations.values())
    return all(error is not None and error <= SLIGHT for error in errors)


def sufficient_format(finding: FindingRecord) -> str | None:
    """Return a narrower format in which every one of the finding's failures would be right."""
    # The gradients of a wrong result were not tried in that format, and nor were other dtypes.
    tried = finding.backward or all(map(is_forward, finding.deviations))
    alike = tried and len(finding.dtypes) == 1 and not finding.call.is_kernel
    return finding.problem.right_in if alike and finding.deviations else None


def effect(finding: FindingRecord) -> dict[str, Any]:
    """Return the keys that keep the entry to the outputs and the errors that were seen."""
    kind = finding.problem.kind
    deviations = finding.deviations if kind in ("value", "shape", "dtype") else {}
    outputs = [*deviations, *finding.outputs, finding.problem.output]
    found: dict[str, Any] = {"output": list(dict.fromkeys(outputs))}
    if not deviations:
        return found
    seen = reduce(Deviation.joined, deviations.values())
    found["gives"] = [0 if value == "0" else value for value in seen.gives] or None
    # No cap would hold on another run for what a kernel reads from the wrong memory.
    stray = finding.intermittent or not finding.confirmed or finding.stored.get("dirty")
    errors = {"relative": seen.relative, "absolute": seen.absolute}
    for limit, (name, error) in product(LIMITS[:1] if stray else LIMITS, errors.items()):
        if error is not None and error <= limit:
            cap = float(f"{MARGIN * error:.2g}") or (0 if seen.gives else LEAST_CAP)
            return found | {"max_error": inline({name: cap}) if cap else None}
    return found | {"gives": ANYTHING}


def from_version(version: str) -> str | None:
    try:
        return f">={Version(version).public}"
    except InvalidVersion:
        return None


def typed(values: tuple[str, ...]) -> Any:
    known: dict[str, Any] = {"true": True, "false": False}
    plain = [known.get(value, int(value) if value.isdecimal() else value) for value in values]
    return plain[0] if len(plain) == 1 else plain


def right(finding: FindingRecord) -> str:
    problem = finding.problem
    if finding.check == "invalid":
        return "An error."
    if problem.answers:
        return " or ".join(answer.in_words() for answer in problem.answers[:4]) + "."
    if problem.kind in ("shape", "dtype"):
        return f"{problem.dtype or problem.shape}."
    return "Unchanged inputs." if problem.kind == "mutated" else "A result."


def case_table(stored: dict[str, Any]) -> dict[str, Any]:
    table = {
        key: inline(value) for key, value in stored.items() if key not in ("schema", "op", "args")
    }
    return table | {"args": {name: inline(value) for name, value in stored["args"].items()}}


def inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: inline(item) for key, item in value.items()})
        return table
    if isinstance(value, list):
        items = tomlkit.array()
        items.extend(map(inline, value))
        return items
    # TOML has no null.
    return inline({"index": "None"}) if value is None else value
