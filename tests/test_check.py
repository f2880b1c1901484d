"""`opdiff.check`, as the contract describes it."""

import os
import platform
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from command import run_script

import opdiff
from opdiff import reference
from opdiff._kernel import prepared
from opdiff.cases import catalogue
from opdiff.engine.run_generated import run_generated

QUICK = {"dtypes": ["float32"], "checks": ["forward"], "examples": 40}


def gather(input, dim, index):
    return reference.gather(input, dim, index).astype(input.dtype)


def test_the_y_x_grid_is_caught(tmp_path):
    def swapped(input, grid, mode="bilinear", padding_mode="zeros", align_corners=False):
        out = reference.grid_sample(input, grid[..., ::-1], mode, padding_mode, align_corners)
        return out.astype(input.dtype)

    result = opdiff.check("grid_sample", swapped, **QUICK)
    assert not result.ok
    finding = result.findings[0]
    assert (finding.op, finding.check, finding.kind) == ("grid_sample", "forward", "value")
    assert finding.args["input"].size <= 8
    assert not np.allclose(swapped(**finding.args), reference.grid_sample(**finding.args))
    script = run_script(finding.repro, tmp_path)
    assert (script.returncode, script.stderr) == (1, "")
    assert "expected" in script.stdout


def im2col_conv(as_matrix):
    def conv(input, weight, padding=0):
        if input.ndim == 3 or isinstance(padding, str):
            raise NotImplementedError("batched input and numeric padding only")
        rows = reference.unfold(input, weight.shape[2:], padding=padding).swapaxes(1, 2)
        height = input.shape[2] + 2 * np.broadcast_to(padding, 2)[0] - weight.shape[2] + 1
        out = (rows @ as_matrix(weight.astype(float))).swapaxes(1, 2)
        return out.reshape(len(input), len(weight), height, -1).astype(input.dtype)

    return conv


def test_the_reshaped_kernel_is_caught():
    right = opdiff.check("conv2d", im2col_conv(lambda w: w.reshape(len(w), -1).T), **QUICK)
    assert right.ok
    assert right.cases + right.not_run["batched input and numeric padding only"] == 40
    wrong = opdiff.check("conv2d", im2col_conv(lambda w: w.reshape(-1, len(w))), **QUICK)
    (finding,) = wrong.findings
    assert len(finding.args["weight"]) == 2
    assert "with several output channels" in finding.message


def test_a_right_kernel_passes_every_check_but_the_gradient_it_lacks():
    result = opdiff.assert_conforms("gather", gather, examples=6)
    # Four checks in ten types, and the gradient in four of them.
    assert result.cases + result.not_run["no gradient"] == (4 * 10 + 4) * 6
    assert 4 * 6 <= result.not_run["no gradient"] < 2 * 4 * 6


def test_assert_conforms_raises_with_the_finding():
    with pytest.raises(AssertionError, match=r"wrong value(.|\n)*out = 1.0, expected 0.0"):
        opdiff.assert_conforms("gather", lambda *args: gather(*args) + 1, **QUICK)


def test_nothing_judged_is_not_ok():
    def declines(*args):
        raise NotImplementedError

    for result in (
        opdiff.check("gather", declines, examples=3),
        opdiff.check("gather", gather, where=lambda args: False, **QUICK),
    ):
        assert (result.ok, result.cases, result.findings) == (False, 0, [])
        assert "no case was judged" in str(result)


def parameters_seen(make, op="conv2d", **options):
    seen = []

    def note(**kwargs):
        seen.append(kwargs)
        raise NotImplementedError

    opdiff.check(op, make(note), isolate=False, **QUICK | options)
    return seen


def test_fn_gets_only_the_parameters_that_it_declares():
    declared = parameters_seen(lambda note: lambda x, w, stride=1: note(stride=stride))
    assert len(declared) == 40
    assert len({str(call["stride"]) for call in declared}) > 3

    everything = parameters_seen(lambda note: lambda x, w, **kwargs: note(**kwargs))
    assert {tuple(call) for call in everything} == {
        ("bias", "stride", "padding", "dilation", "groups")
    }
    assert all(np.size(call["padding"]) <= 2 for call in everything)

    extended = parameters_seen(lambda note: lambda x, w, data_format: note(format=data_format))
    assert {call["format"] for call in extended} == {"NCHW", "NHWC"}


def test_a_narrow_where_still_gets_all_its_examples():
    def where(args):
        assert list(args) == list(catalogue.load("conv2d").parameters)
        return (args["stride"], args["dilation"], args["groups"], args["padding"]) == (1, 1, 1, 0)

    seen = parameters_seen(lambda note: lambda x, w, **kwargs: note(**kwargs), where=where)
    assert [call["groups"] for call in seen] == [1] * 40


def test_a_builtin_without_a_signature_works_with_autograd():
    torch = pytest.importorskip("torch")
    options = {
        "tensors": "torch",
        "dtypes": [torch.float32],
        "checks": ["gradient"],
        "examples": 20,
    }
    assert opdiff.check("gather", torch.gather, **options).cases == 20

    def half_detached(input, weight, **kwargs):
        return torch.nn.functional.conv2d(input, weight.detach(), **kwargs)

    (finding,) = opdiff.check("conv2d", half_detached, **options).findings
    assert (finding.check, finding.kind) == ("gradient", "value")
    assert "grad_weight" in finding.message

    detached = opdiff.check("gather", lambda *a: torch.gather(*a).detach(), **options)
    assert (detached.cases, detached.not_run) == (0, {"no gradient": 20})


def test_paddle_tensors_work():
    paddle = pytest.importorskip("paddle")

    def unfold(input, kernel_size, stride=1):
        return paddle.nn.functional.unfold(input, kernel_size, stride)

    options = {"checks": ["gradient", "layout"], "where": lambda args: args["input"].ndim == 4}
    assert opdiff.check("unfold", unfold, tensors="paddle", **QUICK | options).ok


@pytest.mark.parametrize("wrap", [lambda g: g, lambda g: (g,), lambda g: {"input": g}])
def test_a_vjp_is_judged_in_each_of_its_forms(wrap, tmp_path):
    def vjp(scatter):
        return lambda up, x, dim, index: wrap(
            scatter(np.zeros_like(x), dim, index, up).astype(x.dtype)
        )

    options = QUICK | {"checks": ["gradient"]}
    assert opdiff.check("gather", gather, vjp=vjp(reference.scatter_add), **options).ok
    (finding,) = opdiff.check(
        "gather",
        lambda *a: reference.gather(*a).astype(a[0].dtype),
        vjp=vjp(reference.scatter),
        **options,
    ).findings
    assert "with repeated indices" in finding.message
    assert finding.upstream.shape == finding.args["index"].shape
    script = run_script(finding.repro, tmp_path)
    assert (script.returncode, script.stderr) == (1, "")


def test_accumulate_sets_the_bounds():
    def narrow(input, weight):
        return reference.conv2d(input, weight).astype(np.float32).astype(input.dtype)

    options = QUICK | {"dtypes": ["float64"]}
    (finding,) = opdiff.check("conv2d", narrow, **options).findings
    assert "lost precision" in finding.message
    assert opdiff.check("conv2d", narrow, accumulate="float32", **options).ok


def faulty(fault):
    def kernel(input, dim, index):
        out = reference.gather(input, dim, index).astype(input.dtype)
        return fault(out, input) if input.ndim == 2 else out

    return kernel


MENDED = "import opdiff\nkernel = lambda *args: opdiff.reference.gather(*args).astype('float32')"
FAULTS = {
    "value": lambda out, x: -out,
    "shape": lambda out, x: out[None],
    "dtype": lambda out, x: out.astype(np.float64),
    "error": lambda out, x: 1 / 0,
    "mutated": lambda out, x: (x.fill(77), out)[1],
    "crash": lambda out, x: os.kill(os.getpid(), signal.SIGSEGV),
}


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.rotating
def test_each_kind_of_fault_is_one_small_finding_and_the_run_goes_on(kind, tmp_path):
    result = opdiff.check("gather", faulty(FAULTS[kind]), **QUICK)
    assert result.cases == 40
    (finding,) = result.findings
    assert (finding.kind, finding.args["input"].shape) == (kind, (1, 1))
    assert "Only with rank 2" in finding.message
    assert run_script(finding.repro, tmp_path).returncode == 1
    fixed = finding.repro.replace(
        "\ninput = ",
        f"\n{MENDED}\ninput = ",
    )
    assert run_script(fixed, tmp_path).returncode == 0


def test_a_hang_is_a_finding_and_cases_unlike_it_still_run():
    kernel = faulty(lambda out, x: time.sleep(3600))
    with prepared("gather", kernel, where=lambda a: a["input"].size < 99, **QUICK) as setup:
        domain, backend, selection = setup
        backend.patience = 1
        outcome = run_generated(domain, [backend], selection, [], catalogue.load)
    assert [finding.kind for finding in outcome.findings] == ["hang"]
    assert outcome.cells[0].cases > 20


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_a_kernel_cannot_take_all_the_memory():
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    greedy = faulty(lambda out, x: (np.empty(memory // 2 + 2**32, np.uint8), out)[1])
    (finding,) = opdiff.check("gather", greedy, **QUICK).findings
    assert "MemoryError" in finding.message


def test_what_a_worker_keeps_between_calls_starves_no_later_call():
    size, kept = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 32, []

    def caching(input):
        kept.append(np.empty(size, np.uint8))
        return -input

    assert opdiff.check("neg", caching, dtypes=["float32"], checks=["forward"], examples=60).ok


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc can dirty new memory")
def test_a_kernel_that_counts_on_zeros_in_new_memory_is_caught(tmp_path):
    def hopeful(input):
        # The system gives a block of this size as zeros.
        return np.maximum(input, 0) + np.empty(2**23 + 2**16, input.dtype)[5]

    (finding,) = opdiff.check("relu", hopeful, dtypes=["float32"], examples=3).findings
    assert finding.kind == "value"
    (tmp_path / "repro.py").write_text(finding.repro)
    done = subprocess.run([sys.executable, "repro.py"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_fault_that_needs_earlier_calls_is_unstable():
    calls = []

    def tiring(*args):
        calls.append(None)
        return reference.gather(*args).astype(args[0].dtype) + np.float32(len(calls) > 30)

    assert [f.kind for f in opdiff.check("gather", tiring, **QUICK).findings] == ["unstable"]


def test_two_faults_are_two_findings():
    def kernel(input, dim, index, src, reduce):
        out = reference.scatter_reduce(input, dim, index, src, reduce).astype(input.dtype)
        return out + (reduce == "sum") - (reduce == "amax" and dim < 0)

    findings = opdiff.check("scatter_reduce", kernel, **QUICK | {"examples": 100}).findings
    assert sorted(finding.args["reduce"] for finding in findings) == ["amax", "sum"]


def test_a_finding_has_the_first_check_that_its_case_fails():
    options = QUICK | {"checks": ["layout", "special"]}
    (plain,) = opdiff.check("gather", faulty(FAULTS["shape"]), **options).findings
    assert plain.check == "forward"

    def ignores_strides(input, dim, index):
        return gather(input.ravel("K").reshape(input.shape), dim, index)

    (finding, *_) = opdiff.check("gather", ignores_strides, **options).findings
    assert finding.check == "layout"
    assert not np.array_equal(ignores_strides(**finding.args), gather(**finding.args))


def test_accepting_an_invalid_call_is_a_finding():
    def wraps(input, dim, index):
        return gather(input, dim, np.where(index == -1, 0, index).astype(index.dtype))

    (finding,) = opdiff.check("gather", wraps, **QUICK | {"checks": ["invalid"]}).findings
    assert (finding.check, finding.kind, finding.args["index"].min()) == ("invalid", "accepted", -1)


@pytest.mark.parametrize("name", ["prod", "median", "lp_pool1d", "sort", "cat", "cumsum"])
def test_a_plain_wrapper_of_torch_gets_only_calls_that_torch_takes(name):
    def wrapper(*args, **kwargs):
        import torch

        return getattr(torch.nn.functional if "pool" in name else torch, name)(*args, **kwargs)

    options = {"tensors": "torch", "dtypes": ["float32"], "checks": ["forward"], "examples": 30}
    # With a half type as `dtype`, torch's prod rounds every partial product.
    options["accumulate"] = "own"
    result = opdiff.check(name, wrapper, where=lambda a: not a.get("ceil_mode"), **options)
    assert result.ok


def test_a_result_that_cannot_be_read_is_no_refusal():
    def hollow(input, dim, index):
        import torch

        return torch.empty(1, device="meta")

    options = QUICK | {"checks": ["invalid"], "tensors": "torch", "examples": 1}
    assert {f.kind for f in opdiff.check("gather", hollow, **options).findings} == {"accepted"}


def test_a_function_that_cannot_be_sent_names_the_way_out():
    lock = threading.Lock()

    def locked(*args):
        with lock:
            return gather(*args)

    with pytest.raises(ValueError, match="isolate=False"):
        opdiff.check("gather", locked, **QUICK)
    assert opdiff.check("gather", locked, isolate=False, **QUICK).ok


def test_it_works_from_python_c_and_leaves_no_file_behind(tmp_path):
    code = (
        "import opdiff; from opdiff import reference\n"
        "print(opdiff.check('one_hot', lambda t: 1 - reference.one_hot(t), examples=5).ok)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("op", "fn", "options", "message"),
    [
        ("gathr", gather, {}, "did you mean 'gather'"),
        ("gather", gather, {"dtypes": ["flaot32"]}, "did you mean 'float32'"),
        ("gather", gather, {"checks": ["forwards"]}, "did you mean 'forward'"),
        ("gather", gather, {"tensors": "mlx"}, "choose from: torch, paddle, numpy, jax"),
        ("gather", gather, {"examples": 0}, "at least 1"),
        ("conv2d", gather, {}, "missing a required argument: 'index'"),
        ("conv2d", lambda x, w: x, {"dtypes": ["int8"]}, "not int8"),
        ("interpolate", lambda x: x, {}, "too few"),
    ],
)
def test_wrong_usage_is_explained(op, fn, options, message):
    with pytest.raises(ValueError, match=message):
        opdiff.check(op, fn, **options)


def test_a_script_finds_the_module_of_a_bound_method_and_an_error_has_its_line(
    tmp_path, monkeypatch
):
    source = "import torch\nclass Broken(torch.autograd.Function):\n"
    source += "    forward = staticmethod(lambda ctx, tensor, num_classes: 1 / 0)\n"
    (tmp_path / "broken_function.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    fn = __import__("broken_function").Broken.apply
    options = {"tensors": "torch", "checks": ["forward"], "examples": 2}
    (finding,) = opdiff.check("one_hot", fn, **options).findings
    assert "Broken.apply" in finding.message
    assert "ZeroDivisionError in broken_function.py, line 3" in finding.message
    ran = subprocess.run([sys.executable, "-c", finding.repro], capture_output=True, text=True)
    assert "ZeroDivisionError" in ran.stderr


def test_a_right_result_that_is_far_larger_than_its_inputs_is_read_and_judged():
    def outer(input, vec2):
        return input[:, None] * vec2

    x = np.arange(1, 1101, dtype=np.int32)
    assert opdiff.check("outer", outer, args=(x, x), examples=0).cases == 1
    (wrong,) = opdiff.check("outer", lambda a, b: outer(a, b) + 1, args=(x, x), examples=0).findings
    assert wrong.kind == "value"


def test_replies_that_an_error_left_unread_are_not_taken_for_the_next():
    with prepared("neg", lambda input: -input) as (domain, backend, _):
        cases = (case for _, case in domain.small_cases("forward", "float32", 2))
        first, second = (backend.request(domain.op, case) for case in cases)
        with pytest.raises(ZeroDivisionError):
            backend.call(first, 60, lambda: 1 / 0)
        (reply,) = backend.call(second, 60)
    np.testing.assert_array_equal(reply.outputs["out"].data, -second.tensors["input"].data)


def test_the_cases_of_a_users_operator_are_held_one_at_a_time():
    events = []

    def arguments(draw):
        events.append("drawn")
        return {"x": draw.tensor([5])}

    def kernel(x):
        events.append("called")
        return x[::-1]

    flip = opdiff.Operator(lambda x: x[::-1], arguments=arguments, error=None)
    options = {"dtypes": ["float32"], "checks": ["forward"], "examples": 8, "isolate": False}
    assert opdiff.check(flip, kernel, **options).ok
    assert " ".join(events).count("drawn called") >= 8
