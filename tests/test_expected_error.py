"""The expected-error test: what it catches, what it leaves alone, and what a pass is worth."""

import subprocess
import sys
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from drawing import OPS
from kernels.tiled import SOUND, Tiled
from long_calls import ATTENTION, ORDERLY, RANDOM, arguments
from sharpness import TARGETS
from subjects import first_failing

import opdiff
from opdiff._kernel import prepared
from opdiff.adapters.native import Arithmetic
from opdiff.cases import catalogue
from opdiff.engine.assemble import merged_cells
from opdiff.engine.case import Case
from opdiff.engine.causes.findings import basic_finding
from opdiff.engine.domain import Domain
from opdiff.engine.extra.long_sums import lengthened, trials
from opdiff.engine.judge import judge_values
from opdiff.engine.oracle import Oracle, precisions
from opdiff.engine.randomness import looks_random, shuffled
from opdiff.engine.results import Cell
from opdiff.engine.run_case import run_case
from opdiff.reference.bounds.noise import FALSE_ALARMS, sigmas
from opdiff.reports.resolution import shown
from opdiff.reports.script import script

SIZES = {
    "matmul": (16, 4104, 16),
    "conv2d": (6, 1152, 8),
    "softmax": (16, 2056, 1),
    "layer_norm": (16, 1032, 1),
    ATTENTION: (32, 520, 32),
    "sum": (16, 4104, 1),
    "cross_entropy": (16, 2056, 1),
}
QUICK = {"isolate": False, "checks": ["forward"]}


def call(op, dtype, kind="normal", sizes=None):
    rng, fill = np.random.default_rng(0), (RANDOM | ORDERLY)[kind]
    return arguments(op, sizes or SIZES[op], dtype, rng, lambda: fill)


def fails(op, kernel, args, examples=4):
    found = first_failing(op, getattr(kernel, op), args=args, examples=examples, **QUICK)
    return found is not None


def judged(op, args, got, random=True):
    spec = catalogue.load(op)
    case = Case(op, args[0].dtype.name, "forward", dict(zip(spec.parameters, args, strict=False)))
    p = replace(precisions(case, Arithmetic())[0], random=random)
    with np.errstate(all="ignore"):
        return judge_values("out", got, Oracle(spec, case).forward(p)["out"])[0]


@pytest.mark.parametrize("dtype", TARGETS)
@pytest.mark.parametrize("op", SIZES)
def test_a_small_uniform_error_is_caught(op, dtype):
    for sign in (1, -1):
        assert fails(op, Tiled(factor=1 + sign * TARGETS[dtype]), call(op, dtype))


@pytest.mark.parametrize(
    ("op", "dtype", "kernel"),
    [
        ("matmul", "float32", Tiled(tf32=True)),
        ("matmul", "float16", Tiled(narrow_sums=True)),
        ("sum", "bfloat16", Tiled("sequential", narrow_sums=True)),
        (ATTENTION, "float32", Tiled(tf32=True)),
    ],
)
def test_lost_precision_that_the_worst_case_allows_is_caught(op, dtype, kernel):
    args = call(op, dtype)
    assert judged(op, args, getattr(kernel, op)(*args), random=False) is None
    assert fails(op, kernel, args)


@pytest.mark.parametrize("op", SIZES)
def test_a_dropped_tail_is_caught_even_in_bfloat16(op):
    rows, terms, columns = SIZES[op]
    args = call(op, "bfloat16", sizes=(rows, terms // 64 * 64 + 1, columns))
    assert fails(op, Tiled(tail=False), args, examples=2)


@pytest.mark.parametrize("kind", [*RANDOM, *ORDERLY])
@pytest.mark.parametrize("op", SIZES)
@pytest.mark.rotating
def test_sound_kernels_pass_on_a_callers_tensors(op, kind):
    for dtype in ("float32", "bfloat16"):
        args = call(op, dtype, kind, (5, SIZES[op][1] // 8, 4))
        assert [name for name, kernel in SOUND.items() if fails(op, kernel, args, 0)] == []


@pytest.mark.parametrize("kind", ["sorted", "two halves"])
def test_an_alarm_that_comes_from_the_order_of_the_data_is_not_confirmed(kind):
    args, kernel = call("sum", "float32", kind, (4, 30_000, 1)), Tiled("sequential")
    assert judged("sum", args, kernel.sum(*args)) is not None
    assert not fails("sum", kernel, args, examples=0)


@pytest.mark.parametrize("kind", ["constant", "nearly constant", "few levels", "pixels"])
def test_the_rule_for_sums_allows_for_terms_that_round_alike(kind):
    args = call("sum", "float32", kind, (4, 200_000, 1))
    assert judged("sum", args, Tiled("sequential").sum(*args)) is None


def test_the_rule_for_sums_allows_for_terms_that_are_dropped():
    x = np.random.default_rng(0).uniform(0, 5e-8, (4, 50_000)).astype(np.float32)
    x[:, 0] = 1
    assert Tiled("sequential").sum(x, -1).tolist() == [1] * 4
    assert judged("sum", (x, -1), np.ones(4, np.float32)) is None


def test_errors_too_small_to_square_keep_their_worst_case():
    a, b = call("matmul", "float64", sizes=(8, 64, 8))
    args = a, b * 1e-310
    assert judged("matmul", args, Tiled("sequential").matmul(*args)) is None
    assert judged("matmul", args, Tiled(factor=1.001).matmul(*args)) is not None


def test_only_dense_varied_data_look_random():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(1000)
    others = [x[:60], x * (x > 1), x.round(), x + 1000, np.exp(5 * x), np.append(np.nan, x)]
    assert not looks_random([x, x * 1e-300])
    assert looks_random([np.ones(5), x]) and looks_random([x, np.full(5000, -np.inf)])
    assert [looks_random([each]) for each in others] == [False] * len(others)


def test_shuffling_keeps_the_values_and_an_expanded_axis():
    x = np.broadcast_to(np.arange(12.0).reshape(3, 1, 4), (3, 2, 4))
    new = shuffled(x, np.random.default_rng(0))
    assert (new[:, 0] == new[:, 1]).all() and (new != x).any()
    assert sorted(new.ravel()) == sorted(x.ravel())


def test_the_threshold_follows_from_the_false_alarm_rate():
    for count in (1, 10**6):
        assert count * 2 * np.exp(-(sigmas(count) ** 2) / 2) / FALSE_ALARMS == pytest.approx(1)


@pytest.mark.parametrize("name", OPS)
@pytest.mark.rotating
def test_the_expected_error_is_never_above_the_worst_case(name):
    domain = Domain(op := catalogue.load(name))
    for dtype in {"float32", "bfloat16"} & set(op.dtypes):
        check = "gradient" if op.gradient else "forward"
        offered = (replace(each, check=check) for each in trials(domain, dtype, "0", 1))
        for _, case in domain.drawn(islice(offered, 2)):
            oracle, bounds = Oracle(op, case), []
            with np.errstate(all="ignore"):
                for random in (False, True):
                    p, q = (replace(x, random=random) for x in precisions(case, Arithmetic()))
                    bounds.append(oracle.forward(p) | (oracle.backward(q) if case.wrt else {}))
            for output, worst in bounds[0].items():
                assert (bounds[1][output].error <= worst.error * 1.001).all(), output
                np.testing.assert_array_equal(bounds[1][output].value, worst.value)


@pytest.mark.parametrize(("op", "dtype"), [("matmul", "float32"), ("softmax", "bfloat16")])
def test_the_resolution_is_where_errors_begin_to_be_caught(op, dtype):
    args = call(op, dtype)
    result = opdiff.check(op, getattr(Tiled(), op), args=args, examples=2, **QUICK)
    assert result.ok and list(result.resolution) == [dtype]
    least = result.resolution[dtype]
    assert least < TARGETS[dtype]
    assert f"resolution: {dtype} {shown(least)}" in str(result)
    assert fails(op, Tiled(factor=1 + 1.3 * least), args, 2)
    assert not fails(op, Tiled(factor=1 + least / 2), args, 2)


@pytest.mark.parametrize(
    ("resolution", "text"),
    [(1.21e-6, "1.3e-06"), (0.0121, "1.3%"), (99.5, "10,000%"), (1e30, "10,000% or more")],
)
def test_a_resolution_is_rounded_up_and_stays_short(resolution, text):
    assert shown(resolution) == text


def test_the_resolution_is_that_of_the_worst_class_of_sizes():
    def resolution(lengths):
        described = {"inputs": {"input": "4 K", "dim": [1]}, "dims": {"K": lengths}}
        found = opdiff.check("softmax", Tiled().softmax, **described, examples=4, **QUICK)
        return found.resolution["float32"]

    assert resolution([4, 2000]) > 5 * resolution([4])


@pytest.mark.parametrize(("first", "joined"), [(None, 1e-4), (1e-6, 1e-4), (1e-2, 1e-2)])
def test_the_parts_of_a_cell_have_the_coarser_resolution_together(first, joined):
    cells = (
        Cell("sum", "torch", "float32", "forward", 1, "pass", resolution=x) for x in (first, 1e-4)
    )
    assert [cell.resolution for cell in merged_cells(cells)] == [joined]


def test_integers_are_resolved_exactly_and_gradients_apart():
    found = opdiff.check(
        "neg", np.negative, vjp=lambda up, x: -up, dtypes=["int32", "float32"], examples=4
    )
    assert found.resolution["int32"] == 0 < found.resolution["float32"] < 1e-6
    assert list(found.gradient_resolution) == ["float32"]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_autograd_may_differentiate_the_shift_of_a_softmax(dtype):
    def softmax(x, dim):
        terms = (x - x.amax(dim, keepdim=True)).exp()
        return terms / terms.sum(dim, keepdim=True)

    args = call("softmax", dtype, sizes=(32, 1500, 1))
    assert not first_failing(
        "softmax", softmax, args=args, tensors="torch", examples=3, isolate=False
    )


def test_a_kernel_may_sum_what_it_adds_apart_from_what_it_subtracts():
    def vjp(upstream, input, other, dim):
        plus, minus = (np.roll(upstream, s, 0) * np.roll(input, -s, 0).astype("f") for s in (-1, 1))
        return {"other": np.subtract(*(x.sum(1, keepdims=True).astype("e") for x in (plus, minus)))}

    rng = np.random.default_rng(0)
    args = rng.random((3, 1000)).astype("e"), rng.random((3, 1)).astype("e"), 0
    settings = {"args": args, "vjp": vjp, "checks": ["gradient"], "isolate": False}
    cross = opdiff.reference.cross
    assert not first_failing("cross", lambda a, b, d: cross(a, b, d).astype("e"), **settings)


def test_a_small_error_in_a_gradient_is_caught():
    def vjp(upstream, a, b):
        return upstream @ b.T * np.float32(1.00005), a.T @ upstream

    args = call("matmul", "float32", sizes=(16, 16, 4096))
    assert first_failing("matmul", np.matmul, vjp=vjp, args=args, isolate=False).check == "gradient"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda x: x * np.float32(1 + 2.5e-6), "too large by a relative"),
        (lambda x: x + np.resize(np.float32([1e-4, -1e-4]), x.shape), "rms error"),
    ],
    ids=["mean", "rms"],
)
def test_the_script_of_a_pooled_finding_fails_until_the_kernel_is_fixed(fault, words, tmp_path):
    def kernel(a, b):
        return fault((a.astype(float) @ b).astype(a.dtype))

    args = call("matmul", "float32", sizes=(16, 1024, 16))
    with prepared("matmul", kernel, args=args, isolate=False) as (domain, backend, _):
        _, case = next(domain.cases("forward", "float32", 0, 1))
        (problem,) = run_case(Oracle(domain.op, case), backend).problems
        repro = script(basic_finding(domain.op, "kernel", backend.target, case, problem))
    assert problem.statistical and words in problem.message
    for text, status in [(repro, 1), (repro.replace("out = kernel(", "out = np.dot("), 0)]:
        (path := tmp_path / "repro.py").write_text(text, encoding="utf-8")
        done = subprocess.run([sys.executable, path], capture_output=True, text=True)
        assert (done.returncode, "allowed" in done.stdout) == (status, True), done.stderr


@pytest.mark.parametrize(
    ("op", "terms"),
    [
        ("matmul", lambda args: args["input"].shape[-1]),
        ("layer_norm", lambda args: np.prod(args["normalized_shape"])),
        ("conv2d", lambda args: args["weight"][0].size),
    ],
)
def test_a_default_run_has_a_long_dense_sum_in_each_type(op, terms):
    domain = Domain(catalogue.load(op))
    drawn = domain.drawn(lengthened(domain, 0, "forward", ["float32", "bfloat16"]))
    long = [case for _, case in drawn if case.is_random and terms(case.args) > 4000]
    assert {case.dtype for case in long} == {"float32", "bfloat16"}
