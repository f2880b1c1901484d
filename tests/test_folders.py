"""opdiff deletes or overwrites only what it wrote, and never shows stale results as current."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from command import COMMAND, opdiff, results_in
from msgspec.structs import replace
from packages import numpy_backend
from sample import PATH, RESULTS

from opdiff.engine.errors import UsageError
from opdiff.engine.files.folder import opened_folder
from opdiff.engine.files.resultfiles import read_results, results_files
from opdiff.engine.results import Shard
from opdiff.reports.files import result_files

BACKEND = """
    def relu(input):
        fault = os.environ.get("FAULT")
        if fault == "bytes":
            raise OSError(os.fsdecode(b"no file \\xff.so"))
        if fault == "declines" and input.size:
            raise NotImplementedError
        return np.maximum(input, 0) * input.dtype.type(os.environ.get("FACTOR", 1))

    def neg(input):
        return -input
"""
FEW = ("--backend", "mine", "--dtype", "float32", "--check", "forward", "--examples", "6", "-n1")
(FINDING,) = RESULTS.new_findings
NOTHING = replace(RESULTS, findings=[])


def write(out, results, inputs=()):
    with result_files(out, inputs) as files:
        files.write(results)
    return files


def test_a_run_removes_its_own_stale_files_and_no_others(tmp_path):
    write(tmp_path, RESULTS)
    draft, script, mine = (
        tmp_path / n for n in (FINDING.ledger_entry, FINDING.repro, "repro/a.py")
    )
    draft.write_text("edited")
    mine.write_text("mine")
    assert write(tmp_path, RESULTS).kept == {FINDING.ledger_entry}
    write(tmp_path, NOTHING)
    assert (draft.read_text(), mine.read_text(), script.exists()) == ("edited", "mine", False)


def test_a_draft_that_was_given_as_a_ledger_is_the_users_from_then_on(tmp_path):
    write(tmp_path, RESULTS)
    write(tmp_path, NOTHING, [tmp_path / FINDING.ledger_entry])
    write(tmp_path, NOTHING)
    assert [path.name for path in (tmp_path / "repro").iterdir()] == [f"{FINDING.id}.toml"]


def test_a_hunt_keeps_its_files_through_a_run_with_the_same_finding(tmp_path):
    for results in (replace(RESULTS, command="hunt", seed=7), RESULTS, NOTHING):
        write(tmp_path, results)
    assert all((tmp_path / name).exists() for name in [*FINDING.files, "hunt-7.html"])
    assert read_results(tmp_path / "hunt-7.json").command == "hunt"


@pytest.mark.parametrize("name", ["results.json", "report.html", "junit.xml"])
def test_a_file_of_the_users_is_never_overwritten(tmp_path, name):
    for edited in (False, True):
        (path := tmp_path / name).write_text(text := f"{path.read_text() if edited else ''}mine")
        with pytest.raises(UsageError, match=f"{name} .*is not overwritten"):
            write(tmp_path, RESULTS)
        assert path.read_text() == text
        path.unlink()
        write(tmp_path, RESULTS)


def test_results_that_came_without_a_manifest_are_set_aside(tmp_path):
    shutil.copy(PATH, tmp_path / "results.json")
    write(tmp_path, NOTHING)
    assert (tmp_path / "results-earlier.json").read_bytes() == PATH.read_bytes()
    assert read_results(tmp_path).findings == []


def test_a_second_command_in_one_folder_is_refused_at_once(tmp_path, monkeypatch):
    numpy_backend(tmp_path, monkeypatch, BACKEND)
    with opened_folder(tmp_path / "opdiff-report"):
        done = opdiff("run", "relu", *FEW, cwd=tmp_path)
    assert done.returncode == 2 and "another opdiff command is writing" in done.stderr
    assert not (tmp_path / "opdiff-report/results.json").exists()


def test_report_merges_the_shards_again_and_takes_no_failed_one(tmp_path, monkeypatch):
    def shard(index, *more):
        place = "--shard", f"{index}/2", "--out", f"opdiff-report/{index}"
        return opdiff("run", "relu", "neg", *FEW, *place, *more, cwd=tmp_path).returncode

    def report():
        return opdiff("report", "opdiff-report", cwd=tmp_path)

    numpy_backend(tmp_path, monkeypatch, BACKEND)
    assert (shard(1), shard(2), report().returncode) == (0, 0, 0)
    monkeypatch.setenv("FACTOR", "2")
    assert (shard(1), report().returncode) == (1, 1)
    assert shard(2, "--backend", "absent") == 2
    assert (done := report()).returncode == 2 and "stale" in done.stderr


def test_a_folder_stands_for_its_newer_shards_and_otherwise_for_itself(tmp_path):
    write(tmp_path, RESULTS)
    write(tmp_path / "other", replace(RESULTS, created="2999"))
    write(tmp_path / "1", replace(RESULTS, created="1999", shard=Shard((1,), 2)))
    assert results_files([tmp_path]) == [tmp_path / "results.json"]
    write(tmp_path / "2", replace(RESULTS, created="2999", shard=Shard((2,), 2)))
    assert [path.parent.name for path in results_files([tmp_path])] == ["1", "2"]


def test_bytes_that_are_not_utf_8_lose_no_finding(tmp_path, monkeypatch):
    numpy_backend(tmp_path, monkeypatch, BACKEND)
    monkeypatch.setenv("FAULT", "bytes")
    calls = tmp_path / b"calls-\xff.txt".decode(errors="surrogateescape")
    calls.write_text('paddle.nn.functional.relu(Tensor([2],"float32"), )')
    done = opdiff("replay", calls.name, *FEW, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "")
    assert "no file \\udcff.so" in results_in(tmp_path)["findings"][0]["message"]
    assert ElementTree.parse(tmp_path / "opdiff-report/junit.xml").findall(".//failure")


def test_a_draft_entry_excuses_the_fault_that_was_seen_and_no_larger_one(tmp_path, monkeypatch):
    numpy_backend(tmp_path, monkeypatch, BACKEND)
    monkeypatch.setenv("FACTOR", "1.01")
    assert opdiff("run", "relu", *FEW, cwd=tmp_path).returncode == 1
    (draft,) = (tmp_path / "opdiff-report/repro").glob("*.toml")
    assert opdiff("run", "relu", *FEW, "--known", draft, cwd=tmp_path).returncode == 0
    monkeypatch.setenv("FACTOR", "2")
    assert opdiff("run", "relu", *FEW, "--known", draft, cwd=tmp_path).returncode == 1


def test_a_run_that_showed_too_little_exits_2(tmp_path, monkeypatch):
    numpy_backend(tmp_path, monkeypatch, BACKEND)
    done = opdiff("run", "neg", *FEW, "--check", "gradient", cwd=tmp_path)
    assert done.returncode == 2 and "no gradient case was judged on mine" in done.stderr
    assert ElementTree.parse(tmp_path / "opdiff-report/junit.xml").findall(".//error")
    monkeypatch.setenv("FAULT", "declines")
    done = opdiff("run", "relu", *FEW[:4], "--examples", "20", cwd=tmp_path)
    assert done.returncode == 2 and "judged on empty results only" in done.stderr


def test_results_that_lack_an_operator_are_no_pass(tmp_path):
    results = json.loads(PATH.read_text())
    results |= {"findings": [], "cells": [c for c in results["cells"] if c["op"] != "conv2d"]}
    (tmp_path / "cut.json").write_text(json.dumps(results))
    done = opdiff("report", "cut.json", cwd=tmp_path)
    assert done.returncode == 2 and "the results lack conv2d" in done.stderr


def test_a_reader_that_goes_away_does_not_change_the_status(tmp_path, monkeypatch):
    numpy_backend(tmp_path, monkeypatch, BACKEND)
    for arguments in (["run", "relu", *FEW], ["list"]):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, **pipes) as process:
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 0)
