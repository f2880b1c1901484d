"""`opdiff.check` is `ok` only if what was asked for was shown, and forgets nothing that it saw."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from command import run_script
from threadpoolctl import threadpool_info, threadpool_limits

import opdiff
from opdiff import reference
from opdiff._kernel import prepared
from opdiff.cases import catalogue
from opdiff.engine.backends.backend import LONGEST
from opdiff.engine.case import Case
from opdiff.engine.run_generated import run_generated

ONLY_EMPTY = {"checks": ["special"], "examples": 3, "where": lambda args: not args["input"].size}
SINGLE = {"dtypes": ["float32"], "isolate": False}


def relu(input):
    return np.maximum(input, input.dtype.type(0))


def declining(declined):
    def kernel(input):
        if declined(input):
            raise NotImplementedError("not this one")
        return relu(input)

    return kernel


def test_a_where_that_leaves_few_cases_is_a_shortfall():
    def whole_tiles(args):
        return all(n % 16 == 0 for x in args.values() for n in x.shape)

    def matmul(input, other):
        return reference.matmul(input, other).astype(input.dtype)

    result = opdiff.check(
        "matmul", matmul, where=whole_tiles, checks=["forward"], examples=30, **SINGLE
    )
    assert not result.ok and not result.findings
    assert result.cases + sum(result.not_run.values()) == 30
    assert "`where`" in result.shortfalls[0] and result.shortfalls[0] in str(result)


@pytest.mark.parametrize(
    ("declined", "options", "says"),
    [
        (lambda x: x.size > 0, {"checks": None}, "Only "),
        (lambda x: max(x.shape, default=0) > 64, {}, "no case with an axis longer than 64"),
        (lambda x: x.size > 32768, {"examples": 100}, "over 32,768 elements"),
        (lambda x: x.dtype != "float32", {"dtypes": None}, "`dtypes`"),
        (lambda x: x.dtype == "int8", {"dtypes": ["float32", "int8"]}, "No int8 case"),
        (lambda x: x.base is not None, {"checks": ["forward", "layout"]}, "No layout case"),
        (lambda x: False, ONLY_EMPTY, "Only empty results"),
        (lambda x: False, {"checks": ["forward", "gradient"]}, "No gradient case"),
        (lambda x: False, {"checks": ["forward", "invalid"]}, "relu has no invalid check"),
    ],
)
def test_a_kernel_that_declines_what_was_asked_for_is_not_ok(declined, options, says):
    options = SINGLE | {"checks": ["forward"], "examples": 48} | options
    with pytest.raises(AssertionError, match=says):
        opdiff.assert_conforms("relu", declining(declined), **options)


def test_what_a_kernel_does_not_claim_leaves_it_ok():
    options = SINGLE | {"examples": 24}
    assert opdiff.check("relu", relu, **options).ok
    assert opdiff.check("relu", lambda input: input.detach().relu(), tensors="torch", **options).ok
    assert opdiff.check("relu", declining(lambda x: x.base is not None), **options).ok
    small = declining(lambda x: x.size > 99)
    assert opdiff.check("relu", small, where=lambda a: a["input"].size <= 99, **options).ok


def test_a_misspelt_backward_is_a_finding(tmp_path):
    class Relu(torch.autograd.Function):
        @staticmethod
        def forward(ctx, input):
            return input.relu()

        @staticmethod
        def backwards(ctx, upstream):
            return upstream

    options = SINGLE | {"tensors": "torch", "examples": 2}
    (finding,) = opdiff.check("relu", lambda input: Relu.apply(input), **options).findings
    assert (finding.check, finding.kind) == ("gradient", "error")
    assert opdiff.check("relu", lambda input: Relu.apply(input), checks=["forward"], **options).ok


@pytest.mark.parametrize("nothing", [None, {}, (None,)])
def test_a_vjp_that_returns_nothing_is_a_finding(nothing, tmp_path):
    result = opdiff.check("relu", relu, vjp=lambda up, input: nothing, examples=2, **SINGLE)
    assert "grad_input is None" in str(result.findings[0])
    assert run_script(result.findings[0].repro, tmp_path).returncode == 1


def test_a_kernel_that_always_raises_does_not_pass_the_invalid_check():
    result = opdiff.check("gather", lambda *args: 1 / 0, checks=["invalid"], examples=4, **SINGLE)
    assert [(f.check, f.kind) for f in result.findings] == [("forward", "error")]


def test_a_masked_result_is_a_finding_and_any_other_array_is_read(tmp_path):
    class Foreign:
        def __init__(self, array):
            self.array = np.asarray(array)

        def __array__(self, dtype=None, copy=None):
            return self.array

    options = SINGLE | {"checks": ["forward"], "examples": 6}
    assert opdiff.check("relu", lambda input: Foreign(relu(input)), **options).ok
    result = opdiff.check("relu", lambda input: np.ma.array(relu(input), mask=True), **options)
    assert "Masked" in str(result.findings[0])
    assert run_script(result.findings[0].repro, tmp_path).returncode == 1


def test_a_result_is_not_read_if_its_shape_is_wrong_already():
    def vast(input):
        return np.broadcast_to(np.float32(0), (2**20, 2**20))

    result = opdiff.check("relu", vast, checks=["forward"], examples=2, dtypes=["float32"])
    assert {finding.kind for finding in result.findings} == {"shape"}


def findings_of(kernel, patience=1, **options):
    with prepared("relu", kernel, dtypes=["float32"], examples=8, **options) as setup:
        domain, backend, selection = setup
        backend.patience = patience
        return run_generated(domain, [backend], selection, [], catalogue.load).findings


@pytest.mark.parametrize("fatal", [2, 6])
def test_a_kernel_that_blocks_on_a_later_call_is_a_finding(fatal):
    calls = []

    def kernel(input):
        calls.append(None)
        time.sleep(3600 * (len(calls) == fatal))
        return relu(input)

    found = findings_of(kernel, checks=["forward"], where=lambda a: a["input"].size < 30)
    assert [(f.kind, f.problem.kind) for f in found] == [("unstable", "hang")]


@pytest.mark.parametrize("mishap", [lambda: os.kill(os.getpid(), signal.SIGSEGV), lambda: 1 / 0])
def test_a_failure_in_the_very_first_backward_pass_is_not_forgotten(mishap, tmp_path):
    def once(gradient):
        if not (tmp_path / "seen").exists():
            (tmp_path / "seen").touch()
            mishap()

    def kernel(input):
        if (out := input.relu()).requires_grad:
            out.register_hook(once)
        return out

    found = findings_of(kernel, 40, tensors="torch", checks=["gradient"])
    assert [f.kind for f in found] == ["unstable"]


def test_the_time_limit_has_a_cap():
    huge = Case("relu", "float32", "forward", {"input": np.broadcast_to(np.float32(0), 2**30)})
    with prepared("relu", relu, **SINGLE) as (_, backend, _):
        assert backend.time_limit(huge) == LONGEST * backend.patience == 200


def test_where_sees_the_strides_that_the_kernel_gets():
    def strides(x):
        return [s for s, n in zip(x.strides, x.shape, strict=True) if n > 1]

    asked, got = [], []
    opdiff.check(
        "relu",
        lambda input: (got.append(strides(input)), relu(input))[1],
        where=lambda args: asked.append(strides(args["input"])) is None,
        checks=["layout"],
        examples=14,
        **SINGLE,
    )
    assert any(each != sorted(each, reverse=True) for each in got)
    assert all(each in asked for each in got)


def test_checks_that_overlap_in_threads_leave_blas_as_it_was():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def meeting(arrived, awaited):
        def where(_):
            arrived.set()
            return awaited.wait(60)

        return opdiff.check("relu", relu, dtypes=["float32"], examples=5, where=where)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor() as pool:
        before = threads()
        first = pool.submit(meeting, first_in, second_in)
        first.add_done_callback(lambda _: first_out.set())
        first_in.wait(60)
        assert meeting(second_in, first_out).ok
        assert first.result().ok
        assert threads() == before
