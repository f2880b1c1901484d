"""`opdiff compare`, and backends in another environment."""

import site
import subprocess
import sys
from pathlib import Path

import pytest
from command import opdiff
from markdown_it import MarkdownIt
from msgspec.structs import replace
from sample import MARKUP, PATH, RESULTS

from opdiff.engine.backends.specs import parse_specs
from opdiff.engine.comparison import compare
from opdiff.engine.errors import UsageError
from opdiff.engine.files.resultfiles import read_results
from opdiff.reports.comparison import comparison_markdown, verdict, warning
from opdiff.reports.files import as_json

NEW, KNOWN = RESULTS.findings[:2]
UPGRADED = replace(RESULTS, backends=[replace(b, version="9") for b in RESULTS.backends])


def without(finding, results=RESULTS):
    return replace(
        results,
        findings=[f for f in results.findings if f.id != finding.id],
        defects=[d for d in results.defects if d.id != finding.defect],
    )


def with_first_cell(**changes):
    return replace(RESULTS, cells=[replace(RESULTS.cells[0], **changes), *RESULTS.cells[1:]])


def test_a_run_is_like_itself():
    found = compare(RESULTS, RESULTS)
    assert (verdict(found), warning(found), found.fixed) == ("No regression", "", [])


def test_a_finding_is_followed_by_its_cause_and_not_by_its_name():
    renamed = replace(NEW, id="other", stored={}, dtype="float64")
    found = compare(RESULTS, replace(RESULTS, findings=[renamed, *RESULTS.findings[1:]]))
    assert (found.appeared, found.fixed) == ([], [])


def test_a_wider_fault_is_new_although_it_takes_in_an_old_one():
    wider = replace(NEW, stored={}, conditions=({},), features={"padding": "none"})
    assert compare(RESULTS, replace(RESULTS, findings=[wider])).appeared == [wider]


def test_a_known_defect_is_a_regression_only_if_it_came_with_an_upgrade():
    assert compare(without(KNOWN), RESULTS).appeared == []
    assert compare(without(KNOWN), UPGRADED).appeared == [KNOWN]
    untested = replace(without(KNOWN), cells=[c for c in RESULTS.cells if c.check == "forward"])
    assert compare(untested, UPGRADED).appeared == []


def test_only_what_was_tested_again_is_fixed():
    assert compare(RESULTS, without(NEW)).fixed == [NEW]
    elsewhere = replace(without(NEW), cells=[c for c in RESULTS.cells if c.op != NEW.op])
    for new in (elsewhere, replace(without(NEW), seed=1)):
        assert (compare(RESULTS, new).fixed, compare(RESULTS, new).unseen) == ([], [NEW])
    assert "not comparable case by case: the seeds differ" in warning(compare(RESULTS, new))


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"cases": 0, "status": "unsupported", "unsupported": {"no kernel": 24}}, "(no kernel)"),
        ({"cases": 3}, "3 cases judged, down from 24"),
        ({"status": "fail", "failed": 2}, "2 of 24 cases fail"),
    ],
)
def test_a_cell_that_got_worse_is_a_regression(changes, says):
    found = compare(RESULTS, with_first_cell(**changes))
    (change,) = found.lost + found.spread
    assert says in change.what
    assert found.regressed


def test_an_option_that_is_now_declined_is_lost_coverage():
    first, *rest = RESULTS.coverage
    values = first.values | {"mode": first.values["mode"] | {"bicubic": 0}}
    declined = replace(first, values=values, unsupported=("spatial=2, mode=bicubic",))
    (change,) = compare(RESULTS, replace(RESULTS, coverage=[declined, *rest])).lost
    assert (change.where, change.what) == ("mode=bicubic", "now unsupported")


@pytest.mark.parametrize(
    ("bits", "seed", "worse"), [(0.3, 0, 0), (1.5, 0, 1), (1.5, 1, 0), (9, 1, 1)]
)
def test_accuracy_must_be_clearly_worse_and_more_so_on_other_cases(bits, seed, worse):
    old = RESULTS.cells[0].profile
    steps = [
        replace(
            s,
            bits=s.bits + bits * s.cases,
            squares=s.squares + 2 * bits * s.bits + s.cases * bits**2,
        )
        for s in old.steps
    ]
    new = replace(with_first_cell(profile=replace(old, steps=steps)), seed=seed)
    assert len(compare(RESULTS, new).worse) == worse


def test_a_finding_whose_calls_now_fail_in_another_way_is_not_fixed():
    raising = replace(NEW, id="other", kind="error")
    found = compare(RESULTS, replace(RESULTS, findings=[raising, *RESULTS.findings[1:]]))
    assert (found.appeared, found.fixed, found.replaced) == ([raising], [], [NEW])


def test_other_instructions_may_be_less_accurate_without_a_regression():
    def on(instructions, results):
        backends = [replace(b, versions={"instructions": instructions}) for b in results.backends]
        return replace(results, backends=backends)

    worse = with_first_cell(worst_passing=replace(RESULTS.cells[0].worst_passing, share=99))
    assert compare(on("avx2", RESULTS), on("avx2", worse)).regressed
    found = compare(on("avx512", RESULTS), on("avx2", worse))
    assert (found.regressed, len(found.worse_elsewhere)) == (False, 1)
    assert "avx512 → avx2" in comparison_markdown(found, "ab")


def test_a_backends_words_stay_text_in_the_summary():
    odd = replace(RESULTS, findings=[replace(NEW, message=f"{MARKUP} | a\n# b [c](d)")])
    page = (
        MarkdownIt().enable("table").render(comparison_markdown(compare(without(NEW), odd), "ab"))
    )
    assert not any(tag in page for tag in ("<img", "<script", "<a ", "<h1"))
    assert "| a # b [c](d)</td>" in page


@pytest.mark.parametrize(
    "new",
    [replace(RESULTS, cells=[], findings=[]), replace(RESULTS, complete=False)],
    ids=["nothing shared", "interrupted"],
)
def test_runs_that_are_not_comparable_exit_2(new, tmp_path):
    (tmp_path / "new.json").write_text(as_json(new))
    done = opdiff("compare", PATH, "new.json", cwd=tmp_path)
    assert (done.returncode, "not comparable" in done.stderr) == (2, True)


WORSE_TORCH = """
import torch
torch.__version__ = "2.14.0"
F, conv2d, unfold = torch.nn.functional, torch.nn.functional.conv2d, torch.nn.functional.unfold
# One element's error is inside both the worst case and the expected error of its sum.
def sloppy(x, w, *args, **kwargs):
    out = conv2d(x, w, *args, **kwargs)
    terms = conv2d((x != 0).float(), (w != 0).float(), *args, **kwargs | {"bias": None})
    size = conv2d(x.abs(), w.abs(), *args, **kwargs | {"bias": None})
    squares = conv2d(x.double() ** 2, w.double() ** 2, *args, **kwargs | {"bias": None})
    error = torch.minimum(size * terms / 2, 3 * (terms * squares).sqrt().float()) * 2**-24
    return out + error * (torch.arange(out.numel()) == error.argmax()).reshape(out.shape)
F.conv2d = sloppy
F.unfold = lambda x, **kwargs: unfold(x, **kwargs) * (2 if x.ndim == 3 else 1)
"""


def environment(folder, keep):
    """A virtual environment with links to some of this one's packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    for path in Path(site.getsitepackages()[0]).iterdir():
        if keep(path.name):
            (packages / path.name).symlink_to(path)
    return packages


def test_an_upgrade_in_another_environment_is_compared(tmp_path):
    own = ("opdiff", "__editable__", "hypothesis", "msgspec", "ml_dtypes", "scipy", "pytest")
    packages = environment(tmp_path / "New, env", lambda name: not name.startswith(own))
    (packages / "worse.py").write_text(WORSE_TORCH)
    (packages / "worse.pth").write_text("import worse")
    run = ("run", "conv2d", "unfold", "--dtype", "float32", "--check", "forward", "-n", "1")
    assert opdiff(*run, "--backend", "torch", "--out", "a", cwd=tmp_path).returncode == 0
    assert opdiff(*run, "--backend", "torch@New, env", "--out", "b", cwd=tmp_path).returncode == 1

    assert opdiff("compare", "a", "b/results.json", cwd=tmp_path).returncode == 1
    summary = (tmp_path / "opdiff-report/compare.md").read_text()
    assert "Regression: 1 new finding, 1 less accurate cell" in summary
    assert "→ 2.14.0" in summary
    page = (tmp_path / "opdiff-report/compare.html").read_text()
    assert "Old: a, a run of" in page
    assert "New: b/results.json, a run of" in page
    assert "| conv2d | torch | float32 forward | the typical error grew" in summary
    back = compare(*(read_results(tmp_path / name) for name in "ba"))
    assert (back.regressed, [finding.op for finding in back.fixed]) == (False, ["unfold"])


def test_an_environment_without_the_framework_gets_its_install_command(tmp_path):
    environment(tmp_path / "bare", lambda name: name.startswith("numpy"))
    done = opdiff(
        "run", "gather", "--backend", "paddle@bare/bin/python", "--no-known", cwd=tmp_path
    )
    assert done.returncode == 2
    assert "bare/bin/python -m pip install paddlepaddle" in done.stderr
    assert not (tmp_path / "opdiff-report/results.json").exists()


@pytest.mark.parametrize(
    ("backends", "cause"),
    [
        ("torch@no/such/python", "no Python at 'no/such/python'"),
        ("torch@", "no Python"),
        (f"torch@{sys.executable},torch", "two environments"),
    ],
)
def test_a_wrong_environment_is_explained(backends, cause):
    with pytest.raises(UsageError, match=cause):
        parse_specs([backends])
