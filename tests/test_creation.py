"""Calls without tensors, random calls and float8, from the check to the finding's script."""

import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from command import opdiff as command
from kernels.families import creation as kernels

import opdiff
from opdiff.adapters.native import FLOAT8S, Unsupported
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.case import Case, numpy_dtype
from opdiff.engine.files.stored import dump_value, load_value

X = np.random.default_rng(0).standard_normal((8, 512), np.float32)
E4M3 = ml_dtypes.float8_e4m3fn


def exit_code(finding, fixed=None):
    """Run a finding's script, if `fixed` is given with that source as its kernel."""
    text = finding.repro
    if fixed:
        text = text.replace("\n\ndef to_numpy", f"\n{fixed}\ndef to_numpy")
    done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True)
    assert not done.stderr
    return done.returncode


def sound(x, p):
    return x * (np.random.default_rng().random(x.shape) >= p) / np.float32(1 - p)


def last_not_scaled(x, p):
    out = sound(x, p)
    out.flat[-1:] *= 1 - p
    return out


def drops_too_many(x, p):
    return x * (np.random.default_rng().random(x.shape) >= 2 * p) / np.float32(1 - p)


def same_mask_in_each_row(x, p):
    # Every mask has the right share, so only the pairs can tell.
    keep = np.random.default_rng().permutation(x.shape[-1]) >= p * x.shape[-1]
    return x * keep / np.float32(1 - p)


FIXED = "kernel = lambda x, p: x * (np.random.rand(*x.shape) >= p) / np.float32(1 - p)"


@pytest.mark.parametrize(
    ("fn", "words"),
    [(last_not_scaled, "or 0.0"), (drops_too_many, "share of dropped"),
     (same_mask_in_each_row, "dropped together")],
)  # fmt: skip
def test_a_random_fault_is_a_stable_finding_that_its_script_shows(fn, words):
    options = {"checks": ["forward"], "examples": 20, "isolate": False}
    (finding,) = opdiff.check("dropout", fn, args=(X, 0.25), **options).findings
    assert finding.kind == "value" and words in finding.message
    assert [exit_code(finding, fixed) for fixed in (None, FIXED)] == [1, 0]


def test_a_gradient_needs_the_mask_of_its_own_forward_pass():
    options = {"args": (X, 0.25), "examples": 1, "isolate": False}
    assert opdiff.check("dropout", **kernels.Dropout(kernels.uniform).passes, **options).ok
    faulty = kernels.Dropout(kernels.uniform, redraws=True)
    (finding,) = opdiff.check("dropout", **faulty.passes, **options).findings
    assert (finding.kind, finding.check) == ("value", "gradient")
    assert exit_code(finding) == 1


def test_a_call_without_tensors_shrinks_and_has_a_script(tmp_path):
    options = {"dtypes": ["int16"], "examples": 12, "isolate": False, "out": tmp_path}
    (finding,) = opdiff.check("eye", kernels.eye_that_wraps, **options).findings
    stored = json.loads(next(tmp_path.glob("repro/*.json")).read_text())
    assert stored["dtype"] == stored["args"]["dtype"] == "int16" and stored["args"]["n"] <= 4
    assert exit_code(finding) == 1


def test_one_wrong_element_of_a_large_constant_is_found():
    def with_hole(size, value):
        out = np.full(size, value, np.float32)
        out[3, 700, 77] = 0
        return out

    result = opdiff.check("full", with_hole, args=((5, 1024, 1024), 1.5), isolate=False)
    assert "out[3,700,77] = 0.0" in result.findings[0].message


def test_a_recording_of_calls_without_tensors_is_replayed(tmp_path):
    pytest.importorskip("torch")
    calls = [
        {"op": "arange", "args": {"start": 0, "end": 2048}},
        {"op": "full", "args": {"size": [2, 3], "fill_value": 0.1, "dtype": "bfloat16"}},
        {"op": "eye", "args": {"n": 10**6}},
    ]
    lines = [{"schema": 1, "format": "opdiff recording"}, *calls]
    (tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, lines)))
    done = command("replay", "calls.jsonl", "--backend", "torch", cwd=tmp_path)
    cells = json.loads((tmp_path / "opdiff-report/results.json").read_text())["cells"]
    judged = {(cell["op"], cell["dtype"], cell["status"]) for cell in cells}
    assert judged == {("arange", "int64", "pass"), ("full", "bfloat16", "pass")}
    assert done.returncode == 0 and "too large" in done.stdout


def test_a_second_forward_pass_cannot_give_the_gradient_of_a_random_call():
    static, op = Framework("paddle", "cpu", "static"), catalogue.load("dropout")
    case = Case("dropout", "float32", "gradient", {"input": X}, X.copy(), ("input",))
    with pytest.raises(Unsupported, match="random call"):
        static.native(op, case)
    assert static.native(op, case.forward_only()).path.endswith("dropout")


@pytest.mark.parametrize("dtype", FLOAT8S)
@pytest.mark.parametrize("count", [128, 256])
def test_every_float8_number_is_stored(dtype, count):
    x = np.arange(count, dtype=np.uint8).view(numpy_dtype(dtype))
    back = load_value(json.loads(json.dumps(dump_value(x))))
    assert back.dtype == x.dtype
    np.testing.assert_array_equal(back.astype(np.float32), x.astype(np.float32))


def test_a_kernel_gets_float8_only_on_request():
    def seen(**options):
        names = set()

        def cast(input, dtype):
            names.update((input.dtype.name, np.dtype(dtype).name))
            return kernels.to(input, dtype)

        assert opdiff.check(
            "to", cast, checks=["forward"], examples=12, isolate=False, **options
        ).ok
        return names & set(FLOAT8S)

    assert seen() == set()
    assert seen(dtypes=["float32", "float8_e5m2"]) == {"float8_e5m2"}


@pytest.mark.parametrize("dtype", FLOAT8S)
def test_a_float8_view_reaches_the_kernel_and_the_script(dtype):
    def ignores_strides(x, dtype):
        return x.ravel("K").reshape(x.shape).astype(dtype)

    args = X[:4, :12].astype(numpy_dtype(dtype))[:, ::3].T, np.float32
    assert opdiff.check("to", kernels.to, args=args, examples=0, isolate=False).ok
    (finding,) = opdiff.check("to", ignores_strides, args=args, examples=0, isolate=False).findings
    assert finding.kind == "value" and exit_code(finding) == 1


def test_the_script_of_a_float8_finding_keeps_a_nan():
    def loses_nan(x, dtype):
        return np.nan_to_num(x.astype(dtype))

    args = np.array([1.5, np.nan], E4M3), np.float32
    (finding,) = opdiff.check("to", loses_nan, args=args, isolate=False).findings
    fixed = "kernel = lambda x, dtype: x.astype(dtype)"
    assert [exit_code(finding, each) for each in (None, fixed)] == [1, 0]
