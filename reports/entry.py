"""Drafting a ledger entry for a finding."""

from functools import reduce
from typing import Any

import tomlkit
from packaging.version import InvalidVersion, Version

from ..engine.files import ledgers
from ..engine.ledger import ANYTHING
from ..engine.problems import Deviation
from ..engine.results import BackendInfo, FindingRecord
from ..engine.vocabulary import KINDS
from .diagnosis import cause

ADVICE = """\
# Pass this file to --known, or paste the entry into your ledger. First work out the right value
# yourself, and check that `class` is true and that `when` is no wider than the cause. `output`,
# `gives` and `max_error` are from the failures that were seen, and other cases may go past them.
"""
MARGIN = 1.25
"""A cap on the error is this many times the largest that was seen."""
LEAST_CAP = 1e-20
"""A cap that lets no element past its own bound. An entry without any cap would excuse all."""


def ledger_entry(finding: FindingRecord, backend: BackendInfo) -> str:
    # A kernel's draft must cover all of its failures, and the format was found for only one.
    precision = None if finding.call.is_kernel else finding.explanation.right_in
    # The narrower format was measured in this dtype only.
    own_type = {"dtype": (finding.dtype,)} if precision else {}
    classes = (each | own_type or {"dtype": finding.dtypes} for each in finding.conditions)
    when = [{name: typed(values) for name, values in each.items()} for each in classes]
    reason = [f"{KINDS[finding.kind].capitalize()}: {finding.message}.", cause(finding)]
    entry = {
        "id": finding.id,
        "op": list(finding.ops) if finding.also else finding.op,
        "backend": backend.name.partition(":")[0],
        "versions": from_version(backend.version),
        "devices": None if backend.device == "cpu" else backend.device.partition(":")[0],
        "check": finding.check,
        "kind": finding.kind,
        "class": "precision" if precision else "bug",
        "precision": precision,
        **effect(finding, precision),
        "when": inline(when[0]) if len(when) == 1 else inline(when).multiline(True),
        "reason": " ".join(filter(None, reason)),
        "right": right(finding),
        "case": case_table(finding.stored),
    }
    entry = {key: value for key, value in entry.items() if value is not None}
    return ADVICE + tomlkit.dumps({"schema": ledgers.SCHEMA, "defect": [entry]})


def effect(finding: FindingRecord, precision: str | None) -> dict[str, Any]:
    """Return the keys that keep the entry to the outputs and the errors that were seen."""
    if finding.kind == "mutated":
        return {"output": [finding.problem.output]}
    if finding.kind != "value" or not finding.deviations:
        return {}
    found: dict[str, Any] = {"output": list(finding.deviations)}
    if precision:
        return found
    seen = reduce(Deviation.joined, finding.deviations.values())
    found["gives"] = [0 if value == "0" else value for value in seen.gives] or None
    caps = [("relative", seen.relative, 1.0), ("absolute", seen.absolute, 1.0)]
    # A framework's gross errors are mostly stray reads, which no cap would hold on another run.
    caps += [("absolute", seen.absolute, 1e300)] * finding.call.is_kernel
    for name, error, most in caps:
        if error is not None and error <= most:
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
