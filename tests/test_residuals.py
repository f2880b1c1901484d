"""A verdict by residual, from the kernel's call to the finding's script."""

import subprocess
import sys

import numpy as np
from kernels.families.linalg import SVD

import opdiff
from opdiff._kernel import prepared
from opdiff.engine.case import Case
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case
from opdiff.engine.verdict import TOO_WIDE

EYE, NEARLY_SINGULAR = np.eye(2, dtype="float32"), np.float32([[1, 1], [1, 1 + 2**-23]])


def verdict_of(op, fn, upstream=None, vjp=None, **args):
    check, wrt = ("forward", ()) if upstream is None else ("gradient", ("A",))
    with prepared(op, fn, vjp=vjp, isolate=False) as (domain, backend, _):
        return run_case(Oracle(domain.op, Case(op, "float32", check, args, upstream, wrt)), backend)


def refusing(a, b):
    raise ValueError("singular")


def test_an_allowed_error_is_skipped_and_any_other_is_a_finding():
    allowed = verdict_of("linalg_solve", refusing, A=NEARLY_SINGULAR, B=EYE)
    assert "singular within rounding" in allowed.skipped
    (problem,) = verdict_of("linalg_solve", refusing, A=EYE, B=EYE).problems
    assert problem.kind == "error"


def test_an_undefined_gradient_is_not_a_pass():
    upstream = EYE.copy(), EYE[0], EYE.copy()
    verdict = verdict_of("linalg_svd", SVD.fn, upstream, SVD.vjp, A=EYE)
    assert verdict.skipped == TOO_WIDE


def test_each_output_reports_its_own_residual():
    verdict = verdict_of("linalg_svd", lambda a: (EYE / 2, np.ones(2, "float32"), 0 * EYE), A=EYE)
    assert [problem.output for problem in verdict.problems] == ["out", "out_2"]
    assert verdict.problems[0].message.startswith("(outᵀ·out − I)[0,0] = -0.75, expected 0 ± ")


def test_a_failed_residual_has_a_script_that_shows_it(tmp_path):
    def unpaired(a, full_matrices=True):
        u, s, vh = np.linalg.svd(a, full_matrices)
        return -u, s, vh

    result = opdiff.check(
        "linalg_svd", unpaired, checks=["forward"], dtypes=["float32"], examples=4
    )
    (finding,) = result.findings
    assert "(out·diag(out_1)·out_2 − A)[0,0] = " in finding.message
    (script := tmp_path / "repro.py").write_text(finding.repro)
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (1, "")
    assert ran.stdout.startswith("the residual = ")


def test_a_mistake_in_a_gradient_is_named_whatever_signs_the_kernel_chose():
    def negated(upstream, a, full_matrices=True):
        return -SVD.vjp(upstream, a, full_matrices)["A"]

    options = {"checks": ["gradient"], "dtypes": ["float32"], "examples": 6, "isolate": False}
    (finding,) = opdiff.check("linalg_svd", SVD.fn, vjp=negated, **options).findings
    assert "the gradient has the wrong sign" in finding.message
