"""The family `programs`: its text, its memory, its tolerance, and its findings."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from command import opdiff, results_in
from miscompilations import with_fault
from miscompiled import FAULTS

from opdiff._job import make_job
from opdiff.adapters.messages import Returned
from opdiff.adapters.native import Arithmetic, Unsupported, named_results
from opdiff.adapters.wire import Tensor
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.case import Case, numpy_dtype
from opdiff.engine.causes.shrink import Shrinker
from opdiff.engine.domain import Domain
from opdiff.engine.files.stored import dump_case, load_case
from opdiff.engine.judge import right_elements
from opdiff.engine.oracle import Oracle, precisions
from opdiff.engine.run_case import KNOWN_CALL, has_deadly_call, known_call, run_case
from opdiff.engine.validation import validate
from opdiff.engine.verdict import judge

OP = catalogue.load("program")
GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


def program(text, *x):
    args = {"calls": text.split("; "), "x": list(x)}
    return Case("program", OP.dtype_of(args), "forward", args)


def verdict_on(case, *results):
    outputs = {name: Tensor.of(x) for name, x in named_results(results).items()}
    reply = Returned(outputs, [], len(results))
    with np.errstate(all="ignore"):
        return judge(Oracle(OP, case), [reply], False, *precisions(case, Arithmetic()))


def drawn(check, dtype, count):
    return [case for _, case in Domain(OP).cases(check, dtype, 0, count)]


@pytest.fixture(scope="module")
def torch_backend():
    with make_job(["programs"], ["torch"]).opened() as (backend,):
        yield backend


def test_the_family_runs_only_when_it_is_named():
    assert "program" not in catalogue.select([]) + catalogue.select(["*"])
    assert catalogue.select([" Programs ", "relu"]) == ["relu", "program"]


@pytest.mark.parametrize(
    ("text", "right"),
    [
        # A write through a view reaches the base, and a write to the base reaches the view.
        (
            "v0 = neg(x_0); v1 = transpose(v0, 0, 1); v2 = narrow(v1, 0, 1, 1); mul_(v2, 10); "
            "return v0",
            [[0, -10, -2], [-3, -40, -5]],
        ),
        ("v0 = neg(x_0); v1 = diagonal(v0); add_(v0, 1); return v1", [1, -3]),
        ("v0 = abs(x_0); v1 = sum(v0, 0); mul_(v0, 0); return v1", [3, 5, 7]),
        (
            "v0 = abs(x_0); v1 = reshape(v0, (-1,)); setitem_(v1, slice(2, 4), 9); return v0",
            [[0, 1, 9], [9, 4, 5]],
        ),
    ],
)
def test_a_write_shows_in_just_the_tensors_that_share_its_memory(text, right, torch_backend):
    case = program(text, GRID)
    assert OP.reference(**case.args)[0].tolist() == right
    verdict = run_case(Oracle(OP, case), torch_backend)
    assert verdict.judged and verdict.clean


def test_a_write_to_an_input_is_an_output_and_rules_out_a_gradient():
    case = program("v0 = getitem(x_0, 0); add_(v0, 1); v1 = neg(x_0); return v1", GRID)
    after = Oracle(OP, case).forward(precisions(case, Arithmetic())[0])["after_x_0"]
    assert after.value.tolist() == [[1, 2, 3], [3, 4, 5]]
    assert not OP.differentiable_outputs(case.args)
    with pytest.raises(Unsupported, match="shared memory"):
        Framework("paddle", "cpu", "jit").native(OP, case)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v0 = __import__('os').getcwd(); return v0", "it must be like"),
        ("v0 = neg(open('x')); return v0", "cannot read"),
        ("v0 = negate(x_0); return v0", "negate"),
        ("v0 = neg(x_0, dim=1); return v0", "no parameter dim"),
        ("torch = neg(x_0); return torch", "is named v0"),
        ("v0 = neg(v1); return v0", "no variable v1"),
        ("v0 = neg(x_0)", "last line"),
        ("v0 = program(x_0); return v0", "built-in"),
        ("v0 = full((100000, 100000), 1.0); return v0", "too large"),
        ("v0 = expand(x_0, (2, 2, 3)); neg_(v0); return v0", "cannot write"),
        ("v0 = abs(x_0); v1 = getitem(v0, 0); add_(v0, v1); return v0", "cannot write"),
        ("v0 = neg(x_0); " * 70 + "return v0", "at most 64 lines"),
        (f"v0 = neg({'[' * 400}{']' * 400}); return v0", "cannot read"),
    ],
)
def test_a_bad_program_is_refused_with_its_cause(text, cause):
    assert cause in OP.refusal(program(text, GRID).args)


def test_spacing_and_letter_case_do_not_matter():
    case = program("  V0 = NEG( X_0 ) \r; ; RETURN  V0 ,", GRID)
    assert (OP.reference(**case.args)[0] == -GRID).all()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_an_intermediate_may_be_wider_for_some_of_its_users(dtype):
    x = np.random.default_rng(0).uniform(1, 2, 64).astype(numpy_dtype(dtype))
    case = program("v0 = mul(x_0, x_0); v1 = sub(v0, v0); return v0, v1", x)
    wide = x.astype(np.float32) ** 2
    stored = wide.astype(x.dtype)
    difference = (wide - stored.astype(np.float32)).astype(x.dtype)
    assert difference.any() and verdict_on(case, stored, difference).clean
    assert verdict_on(case, stored * x.dtype.type(1.125), difference).problems


def test_a_nan_of_an_input_must_be_handed_on_and_one_that_a_step_makes_need_not():
    x, zeros = np.array([np.nan, 2], np.float32), np.zeros(2, np.float32)
    case = program("v0 = mul(x_0, 0); v1 = relu(v0); return v1", x)
    assert verdict_on(case, x * 0).clean
    assert verdict_on(case, zeros).problems
    made = program("v0 = sqrt(x_0); v1 = relu(v0); return v1", np.array([-1, 0], np.float32))
    assert verdict_on(made, zeros).accuracy.not_judged == 1


def test_a_call_may_vanish_or_drop_a_nan_in_a_program_if_it_may_alone():
    vanishing = "v0 = gelu(x_0); v1 = neg(v0); v2 = logical_not(v1); return v2"
    assert verdict_on(program(vanishing, np.float32([-8])), np.array([True])).clean
    assert verdict_on(program(vanishing, np.float32([-1])), np.array([True])).problems
    zero, text = np.float32([[0]]), "v0 = addmm(x_0, x_1, x_0, alpha=0); return v0"
    assert verdict_on(program(text, zero, zero + np.nan), zero).clean


def test_the_terms_of_a_gradient_may_be_added_in_any_order():
    """They are 1, 10¹² and −10¹², so float32 may lose the first."""
    text = "v0 = neg(x_0); v1 = sub(v0, v0); v2 = normalize(v1); return v0, v2"
    x = np.float32([[0, -0.01]])
    case = replace(program(text, x), upstream=(x * 0 + 1,) * 2, wrt=("x_0",))
    with np.errstate(all="ignore"):
        right = Oracle(OP, case).backward(precisions(case, Arithmetic())[1])["x_0"]
        assert right_elements(x * 0, right.given({"x_0": x * 0})).all()


def test_an_intermediate_may_not_be_narrower_than_its_cast():
    x = np.random.default_rng(0).uniform(1, 2, 64).astype(np.float16)
    case = program('v0 = to(x_0, "float32"); v1 = mul(v0, v0); return v1', x)
    assert verdict_on(case, x.astype(np.float32) ** 2).clean
    assert verdict_on(case, (x * x).astype(np.float32)).problems


def test_an_integer_may_not_be_wider():
    case = program('v0 = add(x_0, x_0); v1 = to(v0, "int32"); return v1', np.int8([100]))
    assert verdict_on(case, np.int32([-56])).clean
    assert verdict_on(case, np.int32([200])).problems


@pytest.mark.parametrize(
    ("text", "x", "got"),
    [
        ("v0 = relu(x_0); v1 = reciprocal(v0); return v1", [-0.0], np.float32([-np.inf])),
        ('v0 = log(x_0); v1 = to(v0, "int32"); return v1', [-1], np.int32([7])),
        (
            "v0 = sum(x_0); v1 = signbit(v0); return v1",
            [-3e38, -3e38, 3e38, 3e38, 3e38],
            np.array(True),
        ),
        ("v0, v1 = sort(x_0); return v1", [1, 1], np.int64([1, 0])),
        ("v0 = add(x_0, 1e9); v1 = sub(v0, 1e9); v2 = any(v1); return v2", [1], np.array(False)),
    ],
)
def test_a_result_with_several_right_answers_is_not_judged(text, x, got):
    verdict = verdict_on(program(text, np.float32(x)), got)
    assert verdict.clean and not verdict.judged


def test_a_function_may_round_a_large_integer_to_float32():
    x = np.int32([2**30 + 1])
    assert verdict_on(program("v0 = sin(x_0); return v0", x), np.sin(x.astype(np.float32))).clean


def test_a_product_may_scale_its_terms_before_they_cancel():
    a, b = np.ones((1, 3), np.float32), np.float32([[3], [4], [-7]])
    case = program("v0 = addmm(x_0, x_1, x_2, alpha=1.7); return v0", 0 * a[:, :1], a, b)
    assert verdict_on(case, np.float32([[-9.5e-7]])).clean


def test_drawn_programs_are_valid_varied_and_can_be_stored():
    cases = drawn("forward", "float16", 40) + drawn("gradient", "float32", 20)
    seen = {name for case in cases for name, x in Oracle(OP, case).features.items() if x == "true"}
    assert {"writes", "writes_shared", "promotes", "integers", "calls_to", "calls_sum"} <= seen
    assert min(len(case.args["calls"]) for case in cases) > 2
    assert max(len(case.args["calls"]) for case in cases) > 12
    for case in cases:
        validate(OP, again := load_case(json.loads(json.dumps(dump_case(case))), catalogue.load))
        assert dump_case(again) == dump_case(case)


@pytest.mark.parametrize("check", ["forward", "gradient", "special"])
def test_eager_torch_passes_most_programs_and_fails_none(check, torch_backend):
    cases = drawn(check, "float32", 15) + drawn(check, "bfloat16", 15)
    verdicts = [run_case(Oracle(OP, case), torch_backend) for case in cases]
    assert not [verdict.problems for verdict in verdicts if verdict.problems]
    assert sum(verdict.judged for verdict in verdicts) > len(cases) / 2


def test_a_program_whose_call_has_a_known_defect_is_skipped():
    x = np.array([262, 262], numpy_dtype("bfloat16"))
    case = program("v0 = abs(x_0); v1 = floor_divide(v0, x_1); return v1", x, np.full_like(x, 3))
    with make_job(["programs"], ["torch"]).opened() as (backend,):
        assert run_case(Oracle(OP, case), backend).skipped == KNOWN_CALL
        backend.ledger = ()
        assert run_case(Oracle(OP, case), backend).problems


@pytest.mark.parametrize(("subscript", "fresh"), [("(None, fixed_0)", True), ("fixed_0", False)])
def test_a_worker_is_replaced_after_a_program_whose_call_may_spoil_the_heap(subscript, fresh):
    case = program(f"v0 = getitem(x_0, {subscript}); v1 = neg(v0); return v1", GRID)
    case = replace(case, args={**case.args, "fixed": [np.zeros(1, np.int64)]})
    with make_job(["programs"], ["paddle"]).opened() as (backend,):
        assert has_deadly_call(Oracle(OP, case), backend) == fresh
        run_case(Oracle(OP, case), backend)
        assert (backend.age == 0) == fresh


def test_a_wrong_program_is_reported_on_a_device_that_flushes(torch_backend, monkeypatch):
    (fault,) = (fault for fault in FAULTS if fault.name.startswith("a flip"))
    monkeypatch.setattr(Framework, "arithmetic", lambda *_: Arithmetic(flush_subnormals=True))
    oracle = Oracle(OP, program("v0 = flip(x_0, (1,)); v1 = neg(v0); return v1", GRID))
    verdict = with_fault(fault, oracle, torch_backend)
    assert verdict.problems and known_call(oracle, verdict, torch_backend) is None


def test_a_failing_program_shrinks_to_the_calls_that_show_the_fault(torch_backend):
    (fault,) = (fault for fault in FAULTS if fault.name.startswith("a flip"))
    text = (
        "v0 = exp(x_0); v1 = mul(v0, x_1); v2 = sum(v1, 0); v3 = flip(v1, (1,)); v4 = sin(v3); "
        "v5 = add(v4, v2); v6 = relu(v0); return v5, v6"
    )
    case = program(text, *np.random.default_rng(0).standard_normal((2, 7, 33), np.float32))

    def fails(case):
        verdict = with_fault(fault, Oracle(OP, case), torch_backend)
        return bool(verdict and verdict.problems)

    small = Shrinker(Domain(OP), replace(case, dynamic=True), fails, 100, OP.dtypes).run(None)
    assert small.args["calls"] == ["v0 = flip(x_0, dims=(1,))", "v1 = neg(v0)", "return v1"]
    assert (small.elements, small.dynamic) == (2, False)


def test_an_output_that_paddle_overwrites_is_not_called_lost_precision(tmp_path):
    (entry,) = (e for e in make_job().ledger if e.id == "paddle-graph-output-overwritten")
    (tmp_path / "case.json").write_text(json.dumps(dump_case(entry.case)))
    done = opdiff("replay", "case.json", "--backend", "paddle+jit", "--no-known", cwd=tmp_path)
    assert "paddle gives 1.0, and agrees" in done.stdout and "precision" not in done.stdout


def test_two_modes_that_share_a_fault_cast_no_doubt_on_the_reference(tmp_path):
    ones = np.ones((2, 2))
    case = program("v0 = neg(x_0); v1 = addmm(v0, x_1, v0); return v1", ones, ones)
    (tmp_path / "case.json").write_text(json.dumps(dump_case(case)))
    modes = "--backend", "paddle+jit,paddle+static"
    done = opdiff("replay", "case.json", *modes, "--no-known", cwd=tmp_path)
    assert "gives -5.0 as well" in done.stdout and "suspect" not in done.stdout


PLANTED = """
import sys
from importlib.abc import MetaPathFinder

class Plant(MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if name == "torch._inductor.compile_fx":
            import torch, torch._inductor.config as config
            def merge(graph):
                for node in graph.find_nodes(op="call_function", target=torch.ops.aten.abs.default):
                    if node.args[0].target == torch.ops.aten.sub.Tensor:
                        node.replace_all_uses_with(node.args[0])
            config.post_grad_custom_post_pass = merge

sys.meta_path.insert(0, Plant())
"""


@pytest.mark.rotating
def test_a_pass_that_is_planted_in_inductor_is_found_and_its_script_shows_it(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(PLANTED)
    case = program("v0 = sub(x_0, 3); v1 = abs(v0); return v1", GRID)
    (tmp_path / "case.json").write_text(json.dumps(dump_case(replace(case, dynamic=True))))
    sound = dict(os.environ)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = opdiff("replay", "case.json", "--backend", "torch+compile", cwd=tmp_path)
    assert done.returncode == 1 and "torch gives 3.0, and agrees with the reference" in done.stdout
    script = tmp_path / "opdiff-report" / results_in(tmp_path)["findings"][0]["repro"]
    assert "dynamic=True" in script.read_text() and "import opdiff" not in script.read_text()
    runs = (subprocess.run([sys.executable, script], env=each) for each in (None, sound))
    assert [run.returncode for run in runs] == [1, 0]
