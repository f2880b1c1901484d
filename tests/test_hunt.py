"""`opdiff hunt`, and what it hands over."""

import json
import re
import signal
import subprocess
import sys

import pytest
from command import opdiff, results_in
from processes import alive, descendants, eventually, needs_proc, started

PADDLE = ("--backend", "paddle", "--dtype", "float32", "-n", "1", "--seed", "1")
# `--examples` ends it, so that time plays no part.
HUNT = ("hunt", "grid_sample", "--check=gradient", *PADDLE, "--examples=60", "--seconds=600")


def test_a_crash_hides_no_second_fault_and_each_comes_with_all_that_is_needed(tmp_path):
    assert opdiff(*HUNT, "--no-known", cwd=tmp_path).returncode == 1
    results, out = results_in(tmp_path), tmp_path / "opdiff-report"
    assert (results["command"], results["complete"]) == ("hunt", True)
    crash, wrong = sorted(results["findings"], key=lambda finding: finding["kind"])
    assert (crash["kind"], wrong["kind"]) == ("crash", "value")
    assert crash["trigger"]["gradient_of_input"] == ["false"]
    assert set(wrong["trigger"]["padding_mode"]) == {"border", "reflection"}
    assert "contradicts paddle's own forward" in (out / wrong["bug_report"]).read_text()
    for finding in (crash, wrong):
        script, report = (out / finding["repro"]).read_text(), out / finding["bug_report"]
        assert len(script.splitlines()) < 36
        assert script in report.read_text()
        assert re.search(r"paddle 3\.\d.*\n(- .*\n)*- platform ", report.read_text())
        assert subprocess.run([sys.executable, out / finding["repro"]]).returncode == 1

    # With its own ledger entries, the same case is known.
    known = [word for f in (crash, wrong) for word in ("--known", out / f["ledger_entry"])]
    hide = "import opdiff.cases.catalogue as c; c.LEDGERS.clear()"
    (tmp_path / "empty.toml").write_text("schema = 1")
    command = [sys.executable, "-c", f"{hide}; from opdiff._cli import main; main()"]
    again = subprocess.run([*command, "replay", out, *PADDLE, *known], cwd=tmp_path)
    assert again.returncode == 0
    assert {f["defect"] for f in results_in(tmp_path)["findings"]} == {crash["id"], wrong["id"]}

    # The replay wrote to the same folder, and the hunt is still all there.
    assert json.loads((out / "hunt-1.json").read_text()) == results
    assert (out / "hunt-1.html").exists()
    assert all((out / f[key]).exists() for f in (crash, wrong) for key in ("case", "bug_report"))


def test_each_hunt_prints_a_fresh_seed_and_ends_on_its_own(tmp_path):
    seeds = set()
    for _ in range(2):
        done = opdiff("hunt", "one_hot", "--backend", "torch", "--seconds", "0.01", cwd=tmp_path)
        assert (done.returncode, "time was up" in done.stderr) == (2, True)
        assert f"with seed {results_in(tmp_path)['seed']}." in done.stdout
        seeds.add(results_in(tmp_path)["seed"])
    assert len(seeds) == 2


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf"])
def test_a_budget_that_makes_no_sense_is_refused(seconds, tmp_path):
    done = opdiff("hunt", f"--seconds={seconds}", "--no-known", cwd=tmp_path)
    assert (done.returncode, "above 0" in done.stderr) == (2, True)


@needs_proc
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_hunt_loses_nothing_and_leaves_no_process(how, tmp_path):
    def confirmed():
        written = (tmp_path / "opdiff-report/results.json").exists()
        return [f for f in results_in(tmp_path)["findings"] if f["confirmed"]] if written else []

    arguments = ("one_hot", "--backend", "paddle", "--no-known", "-n", "1", "--seconds", "600")
    with started("hunt", *arguments, cwd=tmp_path) as hunt:
        found = eventually(confirmed)
        family = descendants(hunt.pid)
        hunt.send_signal(how)
    assert found
    assert family
    assert eventually(lambda: not any(map(alive, family)))
    assert hunt.returncode == (-9 if how == signal.SIGKILL else 1)
    assert results_in(tmp_path)["complete"] is False
    finding = confirmed()[0]
    assert "expected int64" in (tmp_path / "opdiff-report" / finding["bug_report"]).read_text()
