"""The command: its output, its exit status, and the processes that it starts."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command import COMMAND, opdiff, results_in
from processes import alive, descendants, eventually, needs_proc, started

import opdiff as package

LEDGER = Path(__file__).parent / "data/ledger-1.toml"
FEW = ("--dtype", "float32", "--check", "forward", "--examples", "12")


def test_the_summary_and_the_report_give_the_resolution(tmp_path):
    done = opdiff("run", "neg", "matmul", "--backend", "torch", *FEW, cwd=tmp_path)
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("Resolution"))
    assert "float32 6.0e-08 (up to " in line and line.endswith(", in matmul).")
    assert line in (tmp_path / "opdiff-report/report.html").read_text(encoding="utf-8")


def test_list_names_every_operator_without_heavy_imports(tmp_path):
    listed = json.loads(opdiff("list", "--json", cwd=tmp_path).stdout)
    assert [entry["name"] for entry in listed] == package.operators()
    some = json.loads(opdiff("list", "Sampling", "fol*", "--json", cwd=tmp_path).stdout)
    assert {entry["name"] for entry in some} == {"grid_sample", "affine_grid", "fold"}
    trace = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "opdiff", "list"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert "paddle.take_along_axis" in trace.stdout
    imported = {line.rpartition("|")[2].strip() for line in trace.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "paddle", "hypothesis", "scipy", "ml_dtypes"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["conv2"], "unknown operator 'conv2'; did you mean 'conv2d'?"),
        (["pool*"], "no operator matches"),
        (["--dtype", "flaot16"], "did you mean 'float16'?"),
        (["--check", "gradients"], "did you mean 'gradient'?"),
        (["--backend", "padle"], "did you mean 'paddle'?"),
        (["--backend", "torch+compiled"], "did you mean 'compile'"),
        (["--backend", "torch:cuda:99", "one_hot"], "there is no device 'cuda:99'"),
        (["--examples", "0"], "at least 1"),
        (["-n", "0"], "-n takes a number"),
        (["--known", "missing.toml"], "missing.toml: No such file"),
        (["--known", "x.toml", "--no-known"], "contradict"),
        (["--out", f"{os.devnull}/report"], "cannot write"),
        (["conv2d", "--dtype", "int8"], "nothing to test"),
        (
            ["conv2d", "--backend", "paddle", "--dtype", "bf16", "--examples", "1"],
            "nothing was tested",
        ),
    ],
)
def test_wrong_usage_is_one_line_and_status_2(arguments, message, tmp_path):
    done = opdiff("run", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert message in line


def without(frameworks, *arguments, cwd):
    hide = f"import sys; sys.modules.update(dict.fromkeys({frameworks}))"
    command = [sys.executable, "-c", f"{hide}; from opdiff._cli import main; main()"]
    return subprocess.run([*command, *arguments], cwd=cwd, capture_output=True, text=True)


def test_a_missing_framework_gets_its_install_command(tmp_path):
    asked = without(["paddle"], "run", "--backend", "paddle", cwd=tmp_path)
    assert (asked.returncode, asked.stderr.count("pip install paddlepaddle")) == (2, 1)
    neither = without(["paddle", "torch"], "run", cwd=tmp_path)
    assert (neither.returncode, neither.stderr.count("pip install")) == (2, 2)
    assert without(["paddle"], "run", "gather", *FEW, cwd=tmp_path).returncode == 0
    assert [backend["name"] for backend in results_in(tmp_path)["backends"]] == ["torch"]


def test_the_ledger_decides_the_status_and_the_report_shows_the_defect_either_way(tmp_path):
    arguments = ("run", "one_hot", "conv2d", "--check", "forward", "--backend", "paddle")
    new = opdiff(*arguments, "--no-known", cwd=tmp_path)
    assert new.returncode == 1
    assert "out is float32, expected int64" in new.stdout
    out, results = tmp_path / "opdiff-report", results_in(tmp_path)
    assert [(f["op"], f["kind"], f["known"]) for f in results["findings"]] == [
        ("conv2d", "value", False),
        ("one_hot", "dtype", False),
    ]
    statuses = [cell["status"] for cell in results["cells"]]
    assert statuses == ["fail"] * 2 + ["unsupported"] * 4 + ["fail"]
    suites = ElementTree.parse(out / "junit.xml").getroot()
    assert [suites[0].get(key) for key in ("tests", "failures", "skipped")] == ["7", "3", "4"]
    (out / "repro/notes.txt").write_text("mine")

    assert opdiff(*arguments, cwd=tmp_path).returncode == 0
    results = results_in(tmp_path)
    assert [finding["known"] for finding in results["findings"]] == [True, True]
    assert "paddle-one-hot-float32" in (out / "report.html").read_text()
    files = {f[key] for f in results["findings"] for key in ("repro", "case", "bug_report")}
    assert {f"repro/{path.name}" for path in (out / "repro").iterdir()} == files | {
        "repro/notes.txt"
    }


def test_a_fixed_defect_fails_only_a_strict_run(tmp_path):
    (tmp_path / "old.toml").write_text(
        LEDGER.read_text().replace('"paddle"', '"torch"').replace("3.3", "2")
    )
    arguments = ("run", "interpolate", "--backend", "torch", "--known", "old.toml")
    arguments += ("--dtype", "uint8", "--check", "invalid", "--examples", "3")
    relaxed, strict = opdiff(*arguments, cwd=tmp_path), opdiff(*arguments, "--strict", cwd=tmp_path)
    assert (relaxed.returncode, strict.returncode) == (0, 1)
    assert "fixed: one-pixel" in relaxed.stdout


def test_a_seed_gives_the_same_cells_whatever_the_workers_and_the_selection(tmp_path):
    def cells(*arguments):
        assert opdiff("run", *FEW, *arguments, cwd=tmp_path).returncode == 0
        wanted = ("fold", "torch", "float32")
        return [
            c
            for c in results_in(tmp_path)["cells"]
            if (c["op"], c["backend"], c["dtype"]) == wanted
        ]

    alone = cells("FOLD", "--backend", "torch", "-n", "1", "--seed", "7")
    assert alone[0]["worst"]["share"] > 0
    assert cells("*fold", "--dtype", "float64", "-n", "2", "--seed", "7") == alone
    assert cells("fold", "--backend", "torch", "--seed", "8") != alone


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", "gather", "--backend", "torch", *FEW]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=theirs, env=environment
    ):
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal:
            try:
                while chunk := terminal.read(4096):
                    shown += chunk
            except OSError:
                pass
    assert b"judging" in shown


@needs_proc
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_never_exits_0(how, tmp_path):
    with started("run", "fold", "--backend", "torch", "--examples", "100000", cwd=tmp_path) as run:
        began = eventually((tmp_path / "opdiff-report/report.html").exists)
        family = descendants(run.pid)
        run.send_signal(how)
    # The pool's tracker, a judging process, a fork server and perhaps its child.
    assert began and len(family) >= 3
    assert eventually(lambda: not any(map(alive, family)))
    assert run.returncode == (2 if how == signal.SIGINT else -9)
    assert results_in(tmp_path)["complete"] is False
    assert "Not run: fold" in (tmp_path / "opdiff-report/report.html").read_text()
    assert opdiff("report", "opdiff-report", cwd=tmp_path).returncode == 2
