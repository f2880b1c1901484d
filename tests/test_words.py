"""A finding blames only what is wrong, says only what was shown, and has a script that ends."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import paddle
import pytest
from drawing import allows, expect

import opdiff
from opdiff import reference
from opdiff._job import built_in_ledger, make_job
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import open_backends
from opdiff.engine.backends.specs import parse_spec
from opdiff.engine.case import Case
from opdiff.engine.causes import findings
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case
from opdiff.engine.vocabulary import DTYPES
from opdiff.reports.script import script

QUICK = {"dtypes": ["float32"], "checks": ["forward"], "examples": 30, "isolate": False}


def judged(backend, op, **args):
    job = make_job([op], [backend])
    with job.opened() as (opened,):
        ledger = [entry for entry in job.ledger if entry.concerns(op, opened.info)]
        return run_case(
            Oracle(catalogue.load(op), Case(op, "float32", "forward", args)), opened, ledger
        )


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if "float8" not in dtype])
def test_a_wrong_result_is_a_finding_in_every_dtype(dtype):
    def reads_the_first(input, dim, index):
        return reference.gather(input, dim, index * 0).astype(input.dtype)

    options = QUICK | {"dtypes": [dtype], "examples": 12}
    for op, fn in ("flip", lambda input, dims: input.copy()), ("gather", reads_the_first):
        found = opdiff.check(op, fn, **options).findings
        assert found and {finding.kind for finding in found} == {"value"}


def test_a_finding_that_cannot_be_explained_is_kept(monkeypatch):
    monkeypatch.setattr("opdiff.engine.explain.diagnosis.Diagnosis.of", lambda *_: 1 / 0)
    assert opdiff.check("neg", lambda input: input, **QUICK).findings


def test_bincount_of_integer_weights_gives_float64():
    def kernel(input, weights=None, minlength=0):
        return np.bincount(input, weights, minlength)

    assert opdiff.check("bincount", kernel, **QUICK | {"dtypes": ["int32"]}).ok


def test_softplus_may_be_exact_above_the_default_threshold():
    expected = expect("softplus", "float64", input=np.array([30.0]))
    assert [allows(expected, x) for x in (30.0, 30.000000000000092, 30.000001)] == [1, 1, 0]


def test_a_wrong_forward_value_is_headed_forward():
    options = QUICK | {"checks": ["gradient"], "vjp": lambda upstream, input: -upstream}
    (finding,) = opdiff.check("neg", lambda input: -2 * input, **options).findings
    assert finding.check == "forward" and "· forward: wrong value" in finding.message


def test_a_finding_names_only_the_dtypes_in_which_it_was_seen():
    (finding,) = opdiff.check("neg", lambda x: -2 * x, **QUICK | {"dtypes": ["float64"]}).findings
    assert "seen in float64" in finding.message and "dtype" not in finding.message


def test_a_stride_bug_is_not_called_a_wrong_formula():
    def kernel(input):
        return -input.ravel("K").reshape(input.shape)

    found = opdiff.check("neg", kernel, **QUICK | {"checks": ["layout"]}).findings
    assert found and not any("wrong formula" in finding.message for finding in found)


def test_a_wrong_shape_is_not_put_down_to_an_option_that_keeps_the_shape():
    def kernel(input, size=None, scale_factor=None, mode="nearest", align_mode=0):
        out = reference.interpolate(input, size, scale_factor, mode, align_mode=align_mode)
        return np.concatenate([out, out], -1).astype(input.dtype)

    found = opdiff.check("interpolate", kernel, **QUICK).findings
    assert {finding.kind for finding in found} == {"shape"}
    assert not any("mix-up" in f.message or "Only with align_mode" in f.message for f in found)


def test_a_sum_in_the_half_type_is_not_called_a_wrong_formula():
    def vjp(upstream, input, dims):
        copies = reference.tile(np.arange(input.size).reshape(input.shape), dims)
        total = np.zeros(input.size, input.dtype)
        np.add.at(total, copies.ravel(), upstream.ravel())
        return total.reshape(input.shape)

    def kernel(input, dims):
        return reference.tile(input, dims).astype(input.dtype)

    options = QUICK | {"dtypes": ["bfloat16"], "checks": ["gradient"], "examples": 20}
    found = opdiff.check("tile", kernel, vjp=vjp, **options).findings
    assert found and all('accumulate="own"' in finding.message for finding in found)


def test_a_misspelt_backward_on_paddle_is_a_finding():
    class Neg(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, input):
            return -input

        @staticmethod
        def backwards(ctx, upstream):
            return -upstream

    options = QUICK | {"checks": None, "examples": 5, "tensors": "paddle"}
    found = opdiff.check("neg", lambda input: Neg.apply(input), **options).findings
    assert ("gradient", "error") in [(finding.check, finding.kind) for finding in found]


def test_paddle_takes_a_large_eps_in_batch_norm():
    x, ones = np.arange(6, dtype="float32").reshape(3, 2), np.ones(2, "float32")
    verdict = judged(
        "paddle", "batch_norm", input=x, running_mean=ones, running_var=2 * ones, eps=1.0
    )
    assert verdict.judged and verdict.clean


def test_a_function_that_an_older_framework_lacks_is_unsupported():
    (backend,) = open_backends([parse_spec("torch")])
    call = backend.worker.call
    backend.worker.call = lambda request, *rest: call(
        replace(request, call=replace(request.call, path="torch.gone")), *rest
    )
    oracle = Oracle(
        catalogue.load("neg"), Case("neg", "float32", "forward", {"input": np.ones(1, "float32")})
    )
    try:
        assert run_case(oracle, backend).problems[0].kind == "error"
        assert (
            run_case(oracle, replace(backend, older=True)).unsupported
            == "this version has no torch.gone"
        )
    finally:
        backend.worker.close()


def test_the_script_of_a_crash_needs_no_file():
    (entry,) = [e for e in built_in_ledger() if e.id == "torch-grid-sample-nan-backward"]
    op = catalogue.load(entry.case.op)
    with make_job([op.name], ["torch"]).opened() as (backend,):
        (problem,) = run_case(Oracle(op, entry.case), backend).problems
    text = script(findings.basic_finding(op, backend.name, backend.target, entry.case, problem))
    ran = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "the call ended with -11\n")
