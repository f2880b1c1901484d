"""A ledger through upgrades and on other processors, and `opdiff accept`."""

import json
import tomllib

import pytest
from command import opdiff, results_in
from packages import lay_out
from sample import PATH

from opdiff._job import built_in_ledger
from opdiff.adapters import processor
from opdiff.engine.results import BackendInfo

SOURCE = """
import json, pathlib
import numpy as np

STAGE = json.loads(pathlib.Path(__file__).with_name("stage.json").read_text())
VERSION = STAGE["version"]

def neg(input):
    fault = STAGE.get(input.dtype.name, 1) if (abs(input) > 0.5).any() else 1
    if fault == "raise":
        raise RuntimeError("too large")
    return np.where(abs(input) > 0.5, -input * fault, -input).astype(input.dtype)
"""
LEDGER = """
schema = 1
[[defect]]
id = "doubled"
op = "neg"
backend = "staged"
check = "forward"
kind = "value"
class = "bug"
when = { "|input| > 0.5" = true }
max_error = { relative = 1.1 }
reason = "Large values are doubled."
right.out = -1
case = { dtype = "float32", args.input = { dtype = "float32", shape = [1], values = [1] } }
"""
RUN = "run neg --backend staged --dtype float32,float64 --check forward --examples 8 -n 1"
BOTH = {"float32": 2, "float64": 2}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a backend whose `neg` multiplies large values by a factor, or raises, by dtype."""
    package = lay_out(tmp_path / "site", "staged", {"opdiff.backends": {"staged": "staged"}})
    (package / "__init__.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path / "site")

    def run(faults, *options, version="1", ledger=LEDGER):
        (package / "stage.json").write_text(json.dumps({"version": version, **faults}))
        if ledger is not None:
            (tmp_path / "known.toml").write_text(ledger)
        known = ["--known", "known.toml"] * (tmp_path / "known.toml").exists()
        return opdiff(*RUN.split(), *known, *options, cwd=tmp_path)

    return run


def test_a_fix_in_one_dtype_leaves_the_entry_in_force_for_the_others(run, tmp_path):
    assert run(BOTH, "--strict", "--out", "old").returncode == 0
    done = run({"float64": 2}, version="2")
    assert done.returncode == 0
    assert "on staged 2 in float32, but other calls still meet it in neg (float64)" in done.stdout
    compared = opdiff("compare", "old", "opdiff-report", cwd=tmp_path)
    assert compared.returncode == 0
    assert "Fixed (1):\n  neg · staged · float32: doubled; it remains in float64" in compared.stdout
    assert run({"float64": 2}, "--strict").returncode == 1


def test_an_entry_whose_case_fails_in_another_way_is_not_fixed(run, tmp_path):
    run(BOTH, "--out", "old")
    done = run({"float32": "raise", "float64": "raise"}, version="2")
    assert (done.returncode, "fixed:" in done.stdout) == (1, False)
    (defect,) = results_in(tmp_path)["defects"]
    assert (defect["state"], "too large" in defect["note"]) == ("not run", True)
    compared = opdiff("compare", "old", "opdiff-report", cwd=tmp_path)
    assert (compared.returncode, "Fixed (" in compared.stdout) == (1, False)


def test_a_trigger_may_end_with_a_version_of_its_own(run):
    triggers = """[
        { "|input| > 0.5" = true, dtype = "float32" },
        { "|input| > 0.5" = true, dtype = "float64", Versions = "<2" },
    ]"""
    ledger = LEDGER.replace('{ "|input| > 0.5" = true }', triggers)
    assert run(BOTH, ledger=ledger).returncode == 0
    assert run(BOTH, version="2", ledger=ledger).returncode == 1


def test_the_case_of_an_earlier_version_shows_the_fix_and_guards_against_a_relapse(run, tmp_path):
    ledger = LEDGER.replace("kind =", 'versions = "<2"\nkind =')
    run(BOTH, "--out", "old", ledger=ledger)
    assert run({}, "--strict", version="2", ledger=ledger).returncode == 0
    assert [each["state"] for each in results_in(tmp_path)["retired"]] == ["fixed"]
    compared = opdiff("compare", "old", "opdiff-report", cwd=tmp_path)
    assert (compared.returncode, "Fixed (1)" in compared.stdout) == (0, True)
    assert run(BOTH, version="2", ledger=ledger).returncode == 1


def test_an_entry_is_not_fixed_by_a_processor_that_lacks_its_instructions(
    run, tmp_path, monkeypatch
):
    ledger = LEDGER.replace("kind =", 'instructions = "AVX-512"\nkind =')
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "SSE41")
    # A process of its own starts workers that see the variable.
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
    assert run({}, "--strict", ledger=ledger).returncode == 0
    (backend,), (defect,) = (results_in(tmp_path)[key] for key in ("backends", "defects"))
    assert (defect["state"], backend["versions"]["instructions"]) == ("not run", "baseline")
    assert backend["switches"] == {"ONEDNN_MAX_CPU_ISA": "SSE41"}


@pytest.mark.parametrize(
    ("version", "instructions", "absent"),
    [("2.13.0+cpu", "avx512", True), ("2.14.1", "avx2", True), ("2.14.1", "avx512", False)],
)
def test_only_a_later_version_on_the_same_instructions_fixes_such_an_entry(
    version, instructions, absent
):
    entry = next(entry for entry in built_in_ledger() if entry.id == "torch-gelu-coarse-erf")
    backend = BackendInfo("torch", version, "cpu", versions={"instructions": instructions})
    assert entry.may_be_absent(backend) == absent


@pytest.mark.parametrize(
    ("limit", "own", "usable"),
    [
        ("ALL", "AVX512", "avx512"),
        ("avx512_core_bf16", None, "avx512"),
        ("AVX2_VNNI", "AVX512", "avx2"),
        ("DEFAULT", "AVX2", "avx2"),
        ("ALL", "DEFAULT", "baseline"),
    ],
)
def test_the_instructions_are_those_that_every_library_may_use(limit, own, usable, monkeypatch):
    monkeypatch.setattr(processor, "about_processor", lambda: {"flags": "avx avx2 avx512bw"})
    monkeypatch.setattr(processor, "limits", lambda: {"ONEDNN_MAX_CPU_ISA": limit})
    assert processor.instructions(own) == usable


def accept(folder, results="opdiff-report"):
    return opdiff("accept", results, "--known", "known.toml", cwd=folder)


@pytest.mark.parametrize("faults", [{"float32": 1.01}, {"float32": 3, "float64": "raise"}])
def test_what_is_accepted_passes_and_nothing_else_does(faults, run, tmp_path):
    assert run(faults, ledger=None).returncode == 1
    assert accept(tmp_path).returncode == 0
    assert run(faults, "--strict", ledger=None).returncode == 0
    for worse in ({"float32": faults["float32"] * 2}, {"float64": 1.01}, {"float32": "raise"}):
        assert run(faults | worse, ledger=None).returncode == 1


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_accepting_keeps_the_file_and_adds_nothing_twice(encoding, end, tmp_path):
    before = f"# Ours.{LEDGER}# The end".replace("[[defect]]", "[[Defect]]").replace("\n", end)
    (file := tmp_path / "known.toml").write_bytes(before.encode(encoding))
    assert "Added 1 entry" in accept(tmp_path, PATH).stdout
    assert "Added 0 entries" in accept(tmp_path, PATH).stdout
    after = file.read_bytes().decode(encoding)
    assert after.startswith(before)
    assert after.count("\n") == after.count(end)
    assert [entry["op"] for entry in tomllib.loads(after)["Defect"]] == ["neg", "conv2d"]


@pytest.mark.parametrize(
    "text", ["[project]\nname = 'x'\n", "schema = 1\ndefect = []\n", "schema = ["]
)
def test_a_file_that_cannot_take_the_entries_stays_as_it_is(text, tmp_path):
    (tmp_path / "known.toml").write_text(text)
    done = accept(tmp_path, PATH)
    assert (done.returncode, "known.toml" in done.stderr) == (2, True)
    assert (tmp_path / "known.toml").read_text() == text
