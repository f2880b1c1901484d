"""The exit status, from results that are written out."""

import pytest
from msgspec.structs import replace
from sample import RESULTS

from opdiff._status import status
from opdiff.engine.errors import UsageError
from opdiff.engine.results import (
    NOT_CHOSEN,
    BackendInfo,
    BackendStatus,
    Cell,
    Defect,
    LeftOut,
    OperatorInfo,
    ReplayedCall,
    Requested,
    Shard,
)
from opdiff.engine.vocabulary import CHECKS

PASS = Cell("relu", "a", "float32", "forward", 5, "pass", elements=9)
PART = Shard((1,), 2)
FIXED = Defect("id", "relu", "a", "bug", "", "", "fixed")
RIGHT, WRONG, ABSENT = map(BackendStatus, ("pass", "fail", "unsupported"))


def declined(*reasons, count=5, **changes):
    cell = replace(PASS, cases=0, elements=0, status="unsupported", **changes)
    return replace(cell, unsupported=dict.fromkeys(reasons, count))


def run(*cells, checks=CHECKS, ops=("relu",), **changes):
    backends = [BackendInfo(name, "1", "cpu") for name in sorted({c.backend for c in cells})]
    asked = Requested(tuple(OperatorInfo(op, "", ()) for op in ops), ("float32",), checks)
    plain = {"cells": list(cells), "backends": backends, "asked": asked, "complete": True}
    return replace(RESULTS, **plain | {"findings": [], "defects": [], "command": "run"} | changes)


def replay(*statuses, **changes):
    """Each call has a status on the backend "a" and passes on "b"."""
    calls = [
        ReplayedCall("file", (line,), "relu", "relu()", 1, {"b": RIGHT} | ({"a": s} if s else {}))
        for line, s in enumerate(statuses, 1)
    ]
    return run(PASS, replace(PASS, backend="b"), command="replay", calls=calls, **changes)


def outcome(results, strict=False):
    try:
        return status(results, strict)
    except UsageError as error:
        return str(error)


EMPTY = replace(PASS, elements=0)
HALF = {"dtype": "float16"}
GRADIENT = declined("no gradient", check="gradient")
NEW = [replace(RESULTS.findings[0], known=False)]


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (run(PASS), 0),
        (run(PASS, findings=NEW), 1),
        (run(PASS, findings=[replace(NEW[0], known=True)]), 0),
        (run(PASS, replace(PASS, failed=1)), 1),
        (run(PASS, defects=[FIXED]), 0),
        (
            run(declined("no float32 kernel")),
            "support none of the chosen cases (no float32 kernel)",
        ),
        (run(declined("no float32 kernel"), shard=PART), 0),
        (run(declined("no float32 kernel"), complete=False), 0),
        (run(PASS, declined("no such operator", backend="b")), 0),
        (run(PASS, declined("no such operator", "no", backend="b")), "nothing was tested on b"),
        (run(PASS, GRADIENT), 0),
        (run(PASS, GRADIENT, checks=CHECKS[:2]), "no gradient case was judged on a"),
        (run(PASS, GRADIENT, checks=CHECKS[:2], shard=PART), 0),
        (run(PASS, GRADIENT, checks=CHECKS[:2], command="hunt"), 0),
        (run(EMPTY, declined("no", count=10, **HALF)), "judged on empty results only (no)"),
        (run(replace(EMPTY, check="promotion"), declined("no", count=10, **HALF)), 0),
        (run(EMPTY, declined("no", count=9, **HALF)), 0),
        (run(PASS, declined("no", count=10, **HALF)), 0),
        (run(replace(EMPTY, status="known"), declined("no", count=10, **HALF)), 0),
        (run(PASS, ops=["relu", "gelu"]), "the results lack gelu"),
        (run(PASS, ops=["relu", "gelu"], shard=PART), 0),
        (run(PASS, ops=["relu", "gelu"], command="hunt"), 0),
        (replay(RIGHT, WRONG), 1),
        (replay(RIGHT, ABSENT), 0),
        (replay(RIGHT, ABSENT, None), "only 1 of 3 calls got a verdict on a"),
        (replay(RIGHT, ABSENT, ABSENT, shard=PART), 0),
        (replay(RIGHT, left_out=[LeftOut("file", "too large", (7, 8))]), "only 1 of 3 calls"),
        (replay(RIGHT, left_out=[LeftOut("file", NOT_CHOSEN, (7, 8))]), 0),
    ],
)
def test_the_status(results, expected):
    found = outcome(results)
    assert found == expected if isinstance(expected, int) else expected in str(found)


def test_a_strict_run_fails_only_for_a_fixed_entry():
    assert outcome(run(PASS, defects=[FIXED]), strict=True) == 1
    assert outcome(run(PASS, defects=[replace(FIXED, state="present")]), strict=True) == 0
