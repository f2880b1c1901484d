"""A replay of calls answers "will these calls work there?"."""

import json
from importlib.resources import files
from xml.etree import ElementTree

import pytest
from command import opdiff
from msgspec.structs import replace
from sample import RESULTS

from opdiff._status import status
from opdiff.engine.errors import UsageError
from opdiff.engine.results import NOT_CHOSEN, BackendStatus, LeftOut, ReplayedCall
from opdiff.reports.junit import junit
from opdiff.reports.terminal import verdict

PASS, LACKING = BackendStatus("pass"), BackendStatus("unsupported", "no bicubic mode")


def replayed(*said, left_out=(), **missing):
    """Each call is a verdict on Paddle, and how often the call was made."""
    calls = [
        ReplayedCall("calls", (line,), "relu", "relu()", count, {"paddle": each})
        for line, (each, count) in enumerate(said, 1)
    ]
    cells = [cell for cell in RESULTS.cells if cell.status == "pass"]
    parts = {"calls": calls, "left_out": list(left_out), "missing": missing, "findings": []}
    return replace(
        RESULTS, command="replay", backends=[RESULTS.backend("paddle")], cells=cells, **parts
    )


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (replayed((PASS, 1), (BackendStatus("known", "crash"), 1)), 1),
        (replayed((PASS, 1), (BackendStatus("known", "lost precision", excused=True), 1)), 0),
        (
            replayed(
                (PASS, 9), (BackendStatus("unsupported", "no float16 kernel", refused=True), 1)
            ),
            1,
        ),
        (replayed((PASS, 1), (LACKING, 1)), 0),
        (replayed((PASS, 1), (LACKING, 2)), 2),
        (replayed((PASS, 1), view=2), 2),
        (replayed((PASS, 2), left_out=[LeftOut("calls", "too large", (7,), repeats=2)]), 2),
        (replayed((PASS, 1), left_out=[LeftOut("calls", NOT_CHOSEN, (7, 8, 9))]), 0),
    ],
)
def test_the_status_the_heading_and_junit_agree(results, expected):
    try:
        code = status(results, strict=False)
    except UsageError:
        code = 2
    root = ElementTree.fromstring(junit(results))
    assert code == expected == int(root.get("failures")) + 2 * int(root.get("errors"))
    assert (verdict(results) == "Nothing new") == (expected == 0)


def test_lines_that_were_left_out_show_in_the_terminal_and_in_junit(tmp_path):
    lines = ['paddle.abs(Tensor([2],"float32"), )', *(f"paddle.absent{n}()" for n in range(3))]
    (tmp_path / "calls.txt").write_text("\n".join(lines))
    done = opdiff("replay", "calls.txt", "--backend", "paddle", cwd=tmp_path)
    assert done.returncode == 2 and "only 1 of 4 calls got a verdict on paddle" in done.stderr
    assert "3 lines not run" in done.stdout
    skipped = ElementTree.parse(tmp_path / "opdiff-report/junit.xml").findall(".//skipped")
    assert sum("is not in the catalogue" in each.get("message") for each in skipped) == 3


def test_only_the_users_own_ledger_excuses_a_known_crash(tmp_path):
    tensor = {"dtype": "float32", "shape": [1, 2, 2, 2]}
    call = {"op": "grid_sample", "args": {"input": tensor, "grid": tensor | {"gradient": True}}}
    rows = {"schema": 1, "format": "opdiff recording"}, call
    (tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = "replay", "calls.jsonl", "--backend", "paddle"
    done = opdiff(*command, cwd=tmp_path)
    assert done.returncode == 1
    assert "will not work, known: crash" in done.stdout and "1 call will not work" in done.stdout
    own = files("opdiff.cases.known") / "sampling.toml"
    assert opdiff(*command, "--known", str(own), cwd=tmp_path).returncode == 0
