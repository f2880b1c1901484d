"""The checks that make a call in another form: their right answers, their files and scripts."""

import json
from dataclasses import replace
from math import pi

import numpy as np
import pytest
from command import opdiff, results_in, run_script
from drawing import allows, drawn, expected_of
from kernels import CORRECT
from kernels.families import forms as kernels
from subjects import first_failure

import opdiff as api
from opdiff.adapters.promotion import common_type
from opdiff.cases import catalogue
from opdiff.engine.case import Case
from opdiff.engine.errors import UsageError
from opdiff.engine.files.stored import dump_case, load_case
from opdiff.engine.judge import right_elements
from opdiff.engine.validation import validate

NEW_CHECKS = ("promotion", "inplace", "tangent", "second_order")


def derivative(op, form, x, t=1.0, u=1.0, dtype="float64", **args):
    x = np.array(x, dtype)
    name = next(iter(catalogue.load(op).parameters))
    out = catalogue.load(op).out({name: x, **args})
    extras = {
        f"tangent_{name}": np.broadcast_to(np.array(t, dtype), x.shape),
        "cotangent": np.broadcast_to(np.array(u, dtype), out.shape),
    }
    check = "tangent" if form == "tangent" else "second_order"
    return expected_of(Case(op, dtype, check, {name: x, **args}, form=form, extras=extras))


@pytest.mark.parametrize(
    ("form", "right"),
    [
        ("tangent", [2 * np.cos(1)]),
        ("forward_twice", [-4 * np.sin(1)]),
        ("backward_twice", [-6 * np.sin(1), 2 * np.cos(1)]),
        ("backward_over_forward", [-6 * np.sin(1), 3 * np.cos(1)]),
        ("forward_over_backward", [-6 * np.sin(1) - 1.5 * np.cos(1)]),
    ],
)
@pytest.mark.parametrize(("dtype", "wrong"), [("float64", 1.001), ("float32", 1.2)])
def test_each_derivative_of_the_sine(form, right, dtype, wrong):
    expected = derivative("sin", form, [1], t=2, u=3, dtype=dtype)
    for each, value in zip(expected.values(), right, strict=True):
        assert allows(each, [value]) and not allows(each, [wrong * value])


def test_a_removable_singularity_has_its_second_derivative():
    out = derivative("sinc", "backward_twice", [0])["out"]
    assert [allows(out, [x]) for x in (-(pi**2) / 3, 0, np.nan)] == [True, False, False]


def test_the_second_derivative_of_a_determinant():
    # det((2 + s)·I) = (2 + s)² for a 2×2 matrix.
    out = derivative("linalg_det", "forward_twice", 2 * np.eye(2), t=np.eye(2))["out"]
    assert allows(out, 2) and not allows(out, 4)


@pytest.mark.parametrize(
    ("op", "x"),
    [("relu", 0), ("abs", 1e-9), ("floor", 2), ("reciprocal", 1e-9), ("sqrt", 0), ("log", -1)],
)
def test_a_kink_a_jump_or_a_pole_leaves_only_its_own_element_unjudged(op, x):
    out = derivative(op, "tangent", [x, 0.6])["out"]
    assert np.isinf(out.error[0]) and out.error[1] < 1e-7


def test_a_staircase_finer_than_a_step_gets_no_wrong_slope_beside_an_element_that_is_nan():
    args = {"input": np.float32([[[-26e6]]]), "other": np.float32([[[0], [7]]])}
    tangent = np.float32([[[1], [0.804]]])
    extras = {"tangent_other": tangent, "cotangent": np.ones((1, 2, 1), "float32")}
    out = expected_of(Case("fmod", "float32", "tangent", args, form="tangent", extras=extras))[
        "out"
    ]
    assert allows(out, [np.nan, 0.804 * (26e6 // 7)])


def test_a_cosine_of_zeros_gets_no_second_derivative():
    """It is 0 there, and 1 at any step along the line."""
    args = {"x1": np.zeros((1, 1)), "x2": np.zeros((1, 1))}
    extras = {f"tangent_{name}": np.ones((1, 1)) for name in args} | {"cotangent": np.ones(1)}
    case = Case(
        "cosine_similarity", "float64", "second_order", args, form="backward_twice", extras=extras
    )
    assert allows(expected_of(case)["out"], [[1e16]])


def test_two_kinks_that_cancel_in_a_sum_get_no_second_derivative():
    """One term is curved only to the left, and the other only to the right."""
    args = {"input": np.array([-1, 1, 0.5]), "target": np.zeros(1)}
    extras = {"tangent_target": np.ones(1), "cotangent": np.array(1.0)}
    case = Case("huber_loss", "float64", "second_order", args, form="backward_twice", extras=extras)
    assert allows(expected_of(case)["out"], [1 / 3])
    inside = expected_of(case.with_tensors({"input": np.array([-0.5, 0.5, 0.5])}))["out"]
    assert allows(inside, [1]) and not allows(inside, [1 / 3])


def test_a_tie_of_three_is_not_judged_although_the_line_through_it_is_smooth():
    assert np.isinf(derivative("median", "tangent", [0, 0, 0], t=[1, 3, 2])["out"].error)
    assert allows(derivative("median", "tangent", [1, 0, 2], t=[1, 3, 2])["out"], 1)


@pytest.mark.parametrize("has_axes", [True, False])
def test_the_common_type_is_torchs(has_axes):
    torch = pytest.importorskip("torch")
    names = [
        "bool",
        "uint8",
        "int8",
        "int32",
        "int64",
        "float32",
        "float64",
        "complex64",
        "complex128",
    ]
    pairs = [(a, b) for a in names for b in names]
    pairs += [(a, b) for a in ("float16", "bfloat16") for b in (*names[:-2], "float16")]
    for a, b in pairs:
        x, y = (torch.ones(n, dtype=getattr(torch, t)) for n, t in (([1], a), ([1] * has_axes, b)))
        assert f"torch.{common_type([(a, True), (b, has_axes)])}" == str(torch.result_type(x, y))
        for number in (True, 2, 2.5):
            assert f"torch.{common_type([(a, True)], [number])}" == str(
                torch.result_type(x, number)
            )


@pytest.mark.parametrize(
    ("op", "allowed", "refused"),
    [
        ("floor_divide", [0], [-1]),
        ("lt", [1], [0]),
        ("add", [-51, 127], [5]),
        ("remainder", [5], [-51]),
    ],
)
def test_a_python_number_keeps_its_value_outside_the_type(op, allowed, refused):
    args = {"input": np.array([5], "int8"), "other": 200}
    out = expected_of(Case(op, "int8", "promotion", args, form="promotion"))["out"]
    assert all(allows(out, [x]) for x in allowed) and not any(allows(out, [x]) for x in refused)


@pytest.mark.parametrize(
    ("op", "dtype", "args", "right", "wrong"),
    [
        # −58,512 wraps to 7,024 in int16, and to 112 in int8. Either is the result's type.
        ("kron", "int16", {"input": np.array(-7314, "int16"), "other": np.int8([8])}, 7024, 7025),
        ("bucketize", "float16", {"input": 1e-9, "boundaries": np.float16([0])}, 0, 2),
    ],
)
def test_an_operand_may_be_converted_or_not(op, dtype, args, right, wrong):
    out = expected_of(Case(op, dtype, "promotion", args, form="promotion"))["out"]
    verdicts = [right_elements(np.full(out.value.shape, x), out).all() for x in (right, wrong)]
    assert verdicts == [True, False]


@pytest.mark.parametrize("check", NEW_CHECKS)
def test_a_case_with_a_form_is_stored_whole(check):
    cases = drawn("mul", check, "float32", 20, small=True)
    assert len(cases) == 20
    for case in cases:
        again = load_case(json.loads(json.dumps(dump_case(case))), catalogue.load)
        validate(catalogue.load("mul"), again)
        assert dump_case(again) == dump_case(case) and again.form


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"form": None}, "`form` must be 'tangent'"),
        ({"check": "forward"}, "`form` must be left out"),
        ({"extras": {}}, "no call of the form tangent"),
        ({"check": "inplace", "form": "out"}, "`extras` must be destination"),
        ({"check": "promotion", "form": "promotion"}, "no call of the form promotion"),
        ({"check": "forward", "form": None}, "go with a `form`"),
    ],
)
def test_a_damaged_form_is_refused(change, says):
    case = next(c for c in drawn("mul", "tangent", "float32", 9) if len(c.tensors) > 3)
    with pytest.raises(UsageError, match=says):
        validate(catalogue.load("mul"), replace(case, **change))


@pytest.mark.parametrize("kernel", [k for k in CORRECT if k.checks], ids=lambda k: k.name)
def test_a_sound_kernel_passes(kernel):
    assert first_failure(kernel, isolate=False, examples=30) is None


def test_a_kernel_gets_these_checks_and_complex_data_only_on_request():
    seen = set()

    def relu(input, out=None):
        seen.add(out is None)
        return np.asarray(np.maximum(input, 0, out=out))

    def neg(input):
        seen.add(input.dtype.kind)
        return np.asarray(-input)

    assert api.check("relu", relu, isolate=False, examples=2, dtypes=["float32"]).cases
    assert api.check("neg", neg, isolate=False, examples=2, checks=["forward"]).cases
    assert seen == {True, "f", "V", "i", "u"}


@pytest.mark.parametrize("check", ["inplace", "tangent", "second_order"])
def test_a_form_that_a_kernel_lacks_is_a_shortfall(check):
    result = api.check(
        "relu",
        lambda input: np.asarray(np.maximum(input, 0)),
        checks=[check],
        isolate=False,
        examples=4,
    )
    assert not result.ok and result.shortfalls and not result.findings


def test_a_wrong_plain_call_is_reported_as_that_and_not_as_a_form():
    pytest.importorskip("torch")
    options = {"tensors": "torch", "dtypes": ["float64"], "isolate": False, "examples": 6}
    result = api.check("silu", lambda input: input.sigmoid(), checks=["tangent"], **options)
    assert {finding.check for finding in result.findings} <= {"forward", "gradient"}
    assert result.findings


@pytest.mark.parametrize(
    ("op", "fn", "check", "tensors"),
    [
        ("silu", kernels.silu_without_a_term, "tangent", "torch"),
        ("silu", kernels.silu_with_a_detached_output, "second_order", "torch"),
        ("mul", kernels.mul_in_the_first_type, "promotion", "torch"),
        ("cumsum", kernels.cumsum_that_clears_out_first, "inplace", "numpy"),
        ("relu", kernels.relu_on_a_copy_of_a_view, "inplace", "numpy"),
        ("relu", kernels.relu_on_the_whole_storage, "inplace", "numpy"),
    ],
)
@pytest.mark.rotating
def test_a_findings_script_fails_with_the_fault_and_passes_without(
    op, fn, check, tensors, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", kernels.__file__.rpartition("/kernels/")[0])
    options = {"tensors": tensors, "dtypes": ["float64" if op != "mul" else "float32"]}
    finding = api.check(op, fn, checks=[check], examples=20, isolate=False, **options).findings[0]
    assert finding.check == check
    faulty = run_script(finding.repro, tmp_path)
    assert faulty.returncode == 1 and "Traceback" not in faulty.stderr
    sound = finding.repro.replace(f"import {fn.__name__}", f"import {op}")
    assert run_script(sound, tmp_path).returncode == 0


@pytest.mark.parametrize("framework", ["torch", "paddle", "jax"])
def test_a_reference_function_gives_second_derivatives(framework):
    torch, own = pytest.importorskip("torch"), pytest.importorskip(framework)
    library = own.numpy if framework == "jax" else own
    stop = own.lax.stop_gradient if framework == "jax" else lambda x: x.detach()

    def verdict(fn):
        return api.check(
            lambda x, y: torch.tanh(x) * y,
            fn,
            args=tuple(np.linspace(-1, 1, 12, dtype="float32").reshape(2, 6)),
            tensors=framework,
            reference_tensors="torch",
            checks=["second_order"],
            isolate=framework == "jax",
        )

    def linearised(x, y):
        at = library.tanh(stop(x))
        return (at + (1 - at * at) * (x - stop(x))) * y

    assert verdict(lambda x, y: library.tanh(x) * y).ok
    assert {finding.check for finding in verdict(linearised).findings} == {"second_order"}


@pytest.mark.parametrize(
    ("run", "entry"),
    [
        ("sinc --backend torch --check second_order", "torch-sinc-second-derivative"),
        ("floor_divide --backend torch --check promotion --dtype int8", "torch-number-wraps"),
        ("to --backend paddle --check inplace --dtype int32", "paddle-inplace-retypes-memory"),
        ("linalg_det --backend torch --check second_order", "torch-det-forward-twice"),
    ],
)
@pytest.mark.rotating
def test_a_default_run_meets_each_publicly_reported_kind(run, entry, tmp_path):
    opdiff("run", *run.split(), cwd=tmp_path)
    assert entry in {name for cell in results_in(tmp_path)["cells"] for name in cell["defects"]}
