"""A user's file may spell a name in any letter case, and opdiff writes the operator's own."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from call_files import read, tensor
from command import opdiff as command
from command import results_in, run_script
from kernels.families.linalg import SOLVE

import opdiff
from opdiff._job import checked_ledger
from opdiff.adapters.spelling import spelling
from opdiff.cases import catalogue
from opdiff.engine.case import Case
from opdiff.engine.errors import UsageError
from opdiff.engine.features import features
from opdiff.engine.files.casefiles import read_case
from opdiff.engine.files.resultfiles import read_results
from opdiff.engine.files.stored import dump_case
from opdiff.reports.entry import ledger_entry

OP = catalogue.load("linalg_solve")
ARGS = {"A": np.float32([[2, 1], [4, 3]]), "B": np.float32([[4], [10]])}
CASE = Case(OP.name, "float32", "layout", ARGS, ARGS["B"], ("A", "B"), {"A": "transposed"})
CALL = "linalg_solve(A=float32[2, 2], B=float32[2])"
LEDGER = """
schema = 1
[[defect]]
id = "mine"
op = "linalg_solve"
backend = "torch"
check = "gradient"
kind = "value"
class = "bug"
when = { gradient_of_A = true, nan_in_B = false, "1e-3 < |A| < inf" = true }
output = ["A", "out"]
reason = "Wrong."
right.A = -6
[defect.case]
dtype = "float32"
args.A = { dtype = "float32", shape = [1, 1], values = [2] }
args.B = { dtype = "float32", shape = [1, 1], values = [4] }
upstream = { dtype = "float32", shape = [1, 1], values = [6] }
wrt = ["A"]
"""


def upper(text):
    """JSON and TOML have their booleans in lower case only."""
    return re.sub("TRUE|FALSE", lambda word: word[0].lower(), text.upper())


in_any_case = pytest.mark.parametrize("recased", [str, str.lower, upper])


def entry_in(folder, text):
    (folder / "mine.toml").write_text(text)
    (entry,) = checked_ledger(folder / "mine.toml")
    return entry


def test_only_whole_known_names_change_their_spelling():
    given = [" lu ", "a_0", "LU_PIVOTS", "HAS_A_ZERO", "1E-5 < |e| < INF"]
    wanted = ["LU", "A_0", "LU_pivots", "has_a_zero", "1e-5 < |E| < inf"]
    assert list(map(spelling(["A", "E", "LU", "LU_pivots"]), given)) == wanted


@in_any_case
def test_a_stored_case_round_trips(tmp_path, recased):
    (path := tmp_path / "case.json").write_text(recased(json.dumps(dump_case(CASE))))
    assert dump_case(read_case(path, catalogue.load)) == dump_case(CASE)


@in_any_case
def test_a_recording_round_trips(tmp_path, recased):
    operands = torch.eye(2), torch.ones(2)
    with opdiff.record(path := tmp_path / "calls.jsonl"):
        torch.linalg.solve(*operands)
    assert list(json.loads(path.read_text().splitlines()[1])["args"]) == ["A", "B"]
    (call,), _ = read(path, recased(path.read_text()))
    assert call.text == CALL


@in_any_case
@pytest.mark.parametrize("names", ["xy", "AB"])
def test_a_call_line_has_the_operators_names(tmp_path, recased, names):
    line = f"paddle.linalg.solve({names[1]}={tensor(2)}, {names[0]}={tensor(2, 2)})"
    (call,), _ = read(tmp_path / "calls.txt", recased(line))
    assert call.text == CALL


@in_any_case
def test_a_ledger_has_the_operators_names(tmp_path, recased):
    entry = entry_in(tmp_path, recased(LEDGER))
    assert list(entry.when[0]) == ["gradient_of_A", "nan_in_B", "1e-3 < |A| < inf"]
    assert (entry.outputs, entry.right) == (("A", "out"), "grad_A = -6.")
    assert (list(entry.case.args), entry.case.wrt) == (["A", "B"], ("A",))
    tiny = CASE.with_tensors({"A": ARGS["A"] / 1e4})
    cases = CASE, tiny, replace(CASE, wrt=("B",))
    assert [entry.covers(features(OP, case), case) for case in cases] == [True, False, False]


def test_an_entry_also_matches_an_operator_that_has_the_name_in_another_case(tmp_path):
    entry, case = entry_in(tmp_path, LEDGER), replace(CASE, args={"a": ARGS["A"]})
    assert entry.covers({"gradient_of_a": "true"}, case)
    assert not entry.covers({"gradient_of_a": "true", "nan_in_b": "true"}, case)
    assert (entry.affects("a"), entry.affects("b")) == (True, False)


def test_one_name_in_two_spellings_is_refused(tmp_path):
    with pytest.raises(UsageError, match="the key 'a' is there twice"):
        entry_in(tmp_path, LEDGER.replace("args.B", "args.a"))


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    """The folder of a replay, from a file in lower case, of a case that Paddle gets wrong."""
    folder = tmp_path_factory.mktemp("replayed")
    case = replace(CASE, check="gradient", wrt=("B",), layouts={})
    (folder / "case.json").write_text(json.dumps(dump_case(case)).lower())
    command("replay", "case.json", "--backend", "paddle", "--no-known", cwd=folder)
    return folder


def test_results_have_the_operators_names_and_open_again(replayed):
    (finding,) = results_in(replayed)["findings"]
    assert (list(finding["stored"]["args"]), finding["stored"]["wrt"]) == (["A", "B"], ["B"])
    assert finding["features"]["gradient_of_B"] == "true"
    report = command("report", "opdiff-report", "--out", "again", cwd=replayed)
    assert "[grad_B] = " in (replayed / "again" / finding["repro"]).read_text(), report.stderr
    assert command("compare", "opdiff-report", "again", cwd=replayed).returncode == 0


@in_any_case
def test_a_draft_entry_round_trips(replayed, tmp_path, recased):
    results = read_results(replayed / "opdiff-report")
    (finding,) = results.findings
    entry = entry_in(tmp_path, recased(ledger_entry(finding, results.backend("paddle"))))
    assert dump_case(entry.case) == finding.stored
    assert entry.when == (finding.conditions[0] | {"dtype": ("float32",)},)
    assert any(name.endswith(("_A", "_B")) for name in entry.when[0])
    assert entry.matches(finding.problem, finding.features, entry.case)


def test_check_has_the_operators_names(tmp_path):
    def solve(A, B):
        return np.linalg.solve(A, B)

    def vjp(upstream, A, B):
        return {"A": np.zeros_like(A), "B": np.linalg.solve(A.T, upstream)}

    def is_plain(args):
        return args["A"].ndim == 2 and args["B"].ndim <= 2

    options = {"checks": ["gradient"], "dtypes": ["float64"], "examples": 6, "where": is_plain}
    assert opdiff.check(OP.name, SOLVE.fn, vjp=SOLVE.vjp, isolate=False, **options).ok
    (finding,) = opdiff.check(OP.name, solve, vjp=vjp, **options).findings
    assert list(finding.args) == ["A", "B"]
    assert "grad_A[" in finding.message
    ran = run_script(finding.repro, tmp_path)
    assert (ran.returncode, ran.stderr, ran.stdout[:7]) == (1, "", "grad_A[")
