"""The manual's commands and snippets, run page by page in one folder, as a reader would."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
from command import opdiff as command
from markdown_it import MarkdownIt
from packages import lay_out

import opdiff
from opdiff._cli import app

ROOT = Path(__file__).parents[1]
WRITTEN = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if page.stem not in ("catalogue", "defects", "porting")
]
SMALL = """
[tool.opdiff]
ops = ["one_hot"]
backend = "paddle"
dtype = ["float32", "int64"]
examples = 1
workers = 1
"""
"""Settings that make each command a short one. What a command line says overrides them."""

STAND_INS = {
    # A hunt ignores the settings' examples.
    "opdiff hunt": "opdiff hunt --examples 2 --seed 0 --check forward",
    "socket=host-a:8888": "popen",
    "socket=host-b:8888": "popen",
    "tox run -e paddle262 --": "opdiff run --out opdiff-report/paddle262",
}
READERS_OWN = """
import functools, opdiff, torch
opdiff.assert_conforms = functools.partial(opdiff.assert_conforms, examples=2)
model, batch = torch.nn.Conv2d(2, 3, 3), torch.ones(1, 2, 5, 5)

def my_kernel(x, residual, weight):
    total = x.float() + residual.float()
    out = total * torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6) * weight
    return out.to(x.dtype), total.to(x.dtype)
"""
"""What a snippet leaves to its reader."""


def blocks(page, *languages):
    # That section's blocks are files of a clone, which test_worked_operator.py builds.
    text = page.read_text(encoding="utf-8").partition("## An operator in the catalogue")[0]
    tokens = MarkdownIt().parse(text)
    return [(t.info, t.content) for t in tokens if t.type == "fence" and t.info in languages]


def snippets(name, language):
    return [text for _, text in blocks(ROOT / "docs" / name, language)]


def python(*arguments, cwd):
    path = os.pathsep.join(filter(None, [str(cwd / "site"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{arguments}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_line(line, folder):
    finds = " --no-known" in line
    for written, stand_in in STAND_INS.items():
        line = line.replace(written, stand_in)
    if "<id>" in line:
        line = line.replace("<id>", min(folder.glob("opdiff-report/repro/*.json")).stem)
    program, *arguments = shlex.split(line, comments=True)
    if program == "make":
        # It would start these tests again, or download the frameworks.
        plan = subprocess.run(["make", "-n", *arguments], cwd=ROOT, capture_output=True, text=True)
        assert plan.returncode == 0 and "tox run" in plan.stdout, line
    elif program == "pytest":
        chosen = [] if "-k" in arguments else ["-k", "one_hot and parameters"]
        python("-m", "pytest", *arguments, *chosen, cwd=folder)
    elif program != "pip":
        # Installing is the subject of test_packaging.py.
        assert program == "opdiff", line
        done = command(*arguments, cwd=folder)
        assert done.returncode in ((0, 1) if finds else (0,)), done.stdout + done.stderr


@pytest.mark.parametrize(
    "page", [page for page in WRITTEN if blocks(page, "sh", "python")], ids=lambda page: page.stem
)
@pytest.mark.rotating
def test_a_page_can_be_followed(page, tmp_path):
    (tmp_path / "pyproject.toml").write_text(SMALL)
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            own = READERS_OWN if "my_kernel," in text or "model(" in text else ""
            python("-c", own + text, cwd=tmp_path)
        for line in text.splitlines() if language == "sh" else ():
            run_line(line, tmp_path)


def test_the_entry_points_add_a_backend_and_an_operator(tmp_path):
    tables = [tomllib.loads(text)["project"] for text in snippets("extending.md", "toml")]
    points = {group: names for each in tables for group, names in each["entry-points"].items()}
    package = lay_out(tmp_path / "site", "my_package", points)
    (package / "definitions.py").write_text(snippets("extending.md", "python")[0])
    (package / "opdiff_backend.py").write_text("def mine_flip(input): return input[::-1]")
    arguments = "mine_flip --backend torch,mine --examples 2 --dtype float32 --check forward"
    python("-m", "opdiff", "run", *arguments.split(), cwd=tmp_path)
    cells = json.loads((tmp_path / "opdiff-report/results.json").read_text())["cells"]
    assert [(c["backend"], c["status"]) for c in cells] == [("torch", "pass"), ("mine", "pass")]


def test_the_settings_and_the_ledger_are_read(tmp_path):
    (tmp_path / "pyproject.toml").write_text(*snippets("ci.md", "toml"))
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/known.toml").write_text(*snippets("ledger.md", "toml"))
    arguments = "interpolate --backend paddle --examples 1 --dtype float32 --check forward"
    assert command("run", *arguments.split(), cwd=tmp_path).returncode == 0
    defects = json.loads((tmp_path / "opdiff-report/results.json").read_text())["defects"]
    (entry,) = tomllib.loads(*snippets("ledger.md", "toml"))["defect"]
    found = [(each["state"], each["reason"]) for each in defects if each["id"] == entry["id"]]
    assert found == [("present", entry["reason"])]


def test_the_stored_case_and_the_recording_are_replayed(tmp_path):
    for name, text in zip(("a.json", "b.jsonl"), snippets("formats.md", "json"), strict=True):
        (tmp_path / name).write_text(text)
    assert (
        command("replay", "a.json", "b.jsonl", "--backend", "torch", cwd=tmp_path).returncode == 0
    )
    cells = json.loads((tmp_path / "opdiff-report/results.json").read_text())["cells"]
    assert {(c["op"], c["status"]) for c in cells} == {("conv2d", "pass"), ("unfold", "pass")}


def test_the_public_names_and_options_are_those_of_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in WRITTEN)
    assert [name for name in opdiff.__all__ if not re.search(rf"[`.]{name}\b", manual)] == []
    for name, subcommand in typer.main.get_command(app).commands.items():
        assert f"opdiff {name}" in manual
        flags = [p.opts for p in subcommand.params if p.param_type_name == "option"]
        assert [each for each in flags if not any(flag in manual for flag in each)] == []
