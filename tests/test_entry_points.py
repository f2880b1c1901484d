"""Backends and operators from other packages."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest
from command import opdiff, results_in
from packages import lay_out

from opdiff import check
from opdiff._job import make_job
from opdiff.cases.added import load_added
from opdiff.engine.errors import UsageError
from opdiff.engine.run import run_operator

EXAMPLE = Path(__file__).parents[1] / "examples/opdiff-leaky-glu"

BACKEND = """
    import numpy as np
    from opdiff import reference

    VERSION = "1.2"
    ACCUMULATE = {"float64": "float32"}

    def unfold(input, kernel_size, padding=0):
        if input.ndim == 3:
            raise NotImplementedError("no unbatched input")
        narrowed = input.astype("float32")
        return reference.unfold(narrowed, kernel_size, padding=padding).astype(input.dtype)

    def unfold_vjp(upstream, input, kernel_size, padding=0):
        sides = input.shape[-2:]
        return reference.fold(upstream, sides, kernel_size, padding=padding).astype(input.dtype)

    def one_hot(tensor, num_classes=-1):
        return reference.one_hot(tensor, num_classes).astype("int32")
"""
LEDGER = """
    schema = 1
    [[defect]]
    id = "mine-int32"
    op = "one_hot"
    backend = "mine"
    check = "forward"
    kind = "dtype"
    class = "convention"
    when = { dtype = "int64" }
    reason = "The result is int32."
    right = "int64."
    case = { dtype = "int64", args.tensor = { dtype = "int64", shape = [], values = [0] } }
"""
FLIP = """
    import opdiff

    FLIP = opdiff.Operator(
        lambda input: input[::-1],
        arguments=lambda draw: {"input": draw.tensor(draw.shape(1))},
        error=None,
        dtypes=["float32", "int32"],
        calls={"torch": "torch:flipud"},
    )
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip would, where only this test and its commands see it."""
    site = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=":")

    def install(package, entry_points, **files):
        lay_out(site, package, entry_points)
        for name, text in files.items():
            file = {"source": "__init__.py", "ledger": "known.toml"}[name]
            (site / package / file).write_text(textwrap.dedent(text))
        monkeypatch.syspath_prepend(site)
        return site / package

    yield install
    sys.modules.pop("mine", None)
    load_added.cache_clear()


def cells_of(op, backend, dtypes, checks, examples=None):
    job = make_job([op], [backend], dtypes, checks, examples, no_known=True)
    return [cell.status for cell in run_operator(job, op)[1].cells]


def statuses(folder):
    return {(c["op"], c["dtype"], c["check"]): c["status"] for c in results_in(folder)["cells"]}


def test_a_backend_is_judged_on_what_it_declares(install, tmp_path):
    install("mine", {"opdiff.backends": {"Mine": "mine"}}, source=BACKEND, ledger=LEDGER)
    arguments = "--backend", "mine", "--dtype", "float64,int64", "--check", "forward,gradient"
    done = opdiff(
        "run", "unfold", "fold", "one_hot", *arguments, "--examples", "100", "-n1", cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert statuses(tmp_path) == {
        ("unfold", "float64", "forward"): "pass",
        ("unfold", "float64", "gradient"): "pass",
        ("fold", "float64", "forward"): "unsupported",
        ("fold", "float64", "gradient"): "unsupported",
        ("one_hot", "int64", "forward"): "known",
    }
    results = results_in(tmp_path)
    assert results["backends"][0]["version"] == "1.2"
    assert {"no stride", "no dilation", "no unbatched input", "no four-sided padding"} == set(
        results["cells"][0]["unsupported"]
    )
    script = tmp_path / "opdiff-report" / results["findings"][0]["repro"]
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "got ndarray of int32 expected int64\n")


def test_a_backend_declares_its_arithmetic_or_is_told_how_to(install):
    source = """
        import numpy as np
        ACCUMULATE = {"float16": "own"}
        FLUSH_SUBNORMALS = True
        def exp(input):
            out = np.exp2(input * np.float32(np.log2(np.e)))
            return np.where(out < np.finfo(out.dtype).tiny, 0, out)
    """
    install("mine", {"opdiff.backends": {"mine": "mine"}}, source=source)
    job = make_job(["exp"], ["mine"], ["float32"], ["forward"], 24, no_known=True)
    findings = run_operator(job, "exp")[1].findings
    assert {each.explanation.how_to_declare for each in findings} == {
        "set FAST_MATH = True in mine"
    }


def test_refusals_are_no_pass_for_a_dtype_that_has_no_kernel(install):
    source = """
        from opdiff import reference
        def unfold(input, kernel_size):
            out = reference.unfold(input, kernel_size)
            if input.dtype != "float64":
                raise NotImplementedError
            return out
    """
    install("mine", {"opdiff.backends": {"mine": "mine"}}, source=source)
    found = cells_of("unfold", "mine", ["float64", "float32"], ["invalid"], 200)
    assert found == ["pass", "unsupported"]


def test_a_backend_with_torchs_tensors_has_its_autograd(install):
    source = """
        import torch
        TENSORS = "torch"
        def unfold(input, kernel_size, **options):
            return torch.nn.functional.unfold(input, kernel_size, **options)
        def fold(input, *args, **options):
            return torch.nn.functional.fold(input, *args, **options).detach()
    """
    install("other", {"opdiff.backends": {"torch": "other"}}, source=source)
    found = [cells_of(op, "other.torch", ["float32"], ["gradient"]) for op in ("unfold", "fold")]
    assert found == [["pass"], ["unsupported"]]


@pytest.mark.parametrize(
    ("source", "backend", "cause"),
    [
        ("import nothing_at_all", "mine", "cannot run: ModuleNotFoundError"),
        ("TENSORS = 'jax'", "mine", "TENSORS is 'jax'"),
        ("ACCUMULATE = {'float16': 'flaot32'}", "mine", "did you mean 'float32'"),
        ("FAST_MATH = 'no'", "mine", "FAST_MATH must be True or False"),
        ("def one_hot(): pass", "mine", "mine:one_hot cannot be called as one_hot(tensor)"),
        ("", "mine+jit", "backend mine has no modes"),
        ("", "mien", "did you mean 'mine'"),
    ],
)
def test_a_broken_backend_is_named(install, source, backend, cause):
    install("mine", {"opdiff.backends": {"mine": "mine"}}, source=source)
    with pytest.raises(UsageError, match=re.escape(cause)):
        cells_of("one_hot", backend, ["int64"], ["forward"])


def test_the_example_operator_passes_and_a_wrong_kernel_of_it_is_caught(install, tmp_path):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    folder = install("opdiff_leaky_glu", project["entry-points"])
    shutil.copytree(EXAMPLE / folder.name, folder, dirs_exist_ok=True)
    assert cells_of("leaky_glu", "torch", [], [], 24) == ["pass"] * 24
    kernel = folder / "kernel.py"
    kernel.write_text(kernel.read_text().replace("(gate, slope)", "(gate, min(slope, 0.3))"))
    arguments = "--backend", "torch", "--check", "forward", "--dtype", "float32"
    done = opdiff("run", folder.name, *arguments, cwd=tmp_path)
    (finding,) = results_in(tmp_path)["findings"]
    assert (done.returncode, finding["only"]) == (1, "with slope=0.5")
    script = tmp_path / "opdiff-report" / finding["repro"]
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert ran.returncode == 1 and "expected" in ran.stdout


def test_the_least_operator_is_listed_run_and_checked(install, tmp_path):
    install("mine", {"opdiff.operators": {"flip0": "mine:FLIP", "fold": "mine:FLIP"}}, source=FLIP)
    listed = json.loads(opdiff("list", "--json", cwd=tmp_path).stdout)
    assert [(op["name"], op["family"]) for op in listed[-2:]] == [
        ("flip0", "mine"),
        ("mine.fold", "mine"),
    ]
    assert cells_of("flip0", "torch", [], [], 12) == ["pass"] * 6
    assert check("flip0", lambda x: x[::-1], examples=20).ok
    assert not check("flip0", lambda x: x[:], examples=20, checks=["forward"]).ok


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("FLIP = 3", "mine:FLIP is no opdiff.Operator"),
        ("raise OSError('no driver')", "cannot load mine:FLIP: OSError('no driver')"),
        (FLIP.replace("error=None", "error=None, data=['inpt']"), "did you mean 'input'"),
        (FLIP.replace("torch:flipud", "torch.flipud"), "module:function"),
        (FLIP.replace("shape(1)", "shap(1)"), "`arguments` failed with AttributeError"),
        (
            FLIP.replace("shape(1)", "shape(0)"),
            "`arguments` drew a call that the reference refuses",
        ),
        (
            FLIP.replace("error=None", "error=None, invalid={'same': lambda args: {}}"),
            "has 'same', which the reference accepts",
        ),
    ],
)
def test_a_broken_operator_is_named(install, source, cause):
    install("mine", {"opdiff.operators": {"flip0": "mine:FLIP"}}, source=source)
    with pytest.raises(UsageError, match=f"^operator flip0 of mine.*{re.escape(cause)}"):
        check("flip0", lambda x: x[::-1], examples=2, isolate=False)


def test_shrinking_stays_in_the_domain_of_an_added_operator(install):
    source = """
        import opdiff

        ROWS = opdiff.Operator(
            lambda input: input[..., ::-1],
            arguments=lambda draw: {"input": draw.tensor(draw.shape(2))},
            error=None,
        )
    """
    install("mine", {"opdiff.operators": {"mine_rows": "mine:ROWS"}}, source=source)

    def kernel(input):
        _, width = input.shape
        if width > 64:
            raise RuntimeError("a row must fit one block")
        return input[:, ::-1]

    options = {"dtypes": ["float32"], "checks": ["forward"], "isolate": False}
    (finding,) = check("mine_rows", kernel, **options).findings
    assert finding.args["input"].shape[1:] == (65,) and "one block" in finding.message
