"""Every operator's calls can be recorded in either framework, read back, and given values."""

import tracemalloc
from dataclasses import replace
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
from call_files import read, reasons, tensor
from drawing import OPS, expected_of

from opdiff._record import parameters_of
from opdiff.adapters.call_meta import CallMeta, TensorMeta
from opdiff.adapters.execute import filled
from opdiff.adapters.native import FLOATS, Unsupported
from opdiff.adapters.recorder import Recording
from opdiff.adapters.registry import ADAPTERS
from opdiff.adapters.runtime import load_runtime
from opdiff.cases import catalogue
from opdiff.engine import generate
from opdiff.engine.backends.backend import with_refs
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.calls.inputs import InputFactory
from opdiff.engine.calls.parsed import Line
from opdiff.engine.calls.replay_call import replay_call
from opdiff.engine.checks import variations
from opdiff.engine.domain import Domain
from opdiff.engine.validation import validate

F = "paddle.nn.functional"
IMAGE, ROWS, SIDE = tensor(1, 2, 5, 6), tensor(3, 4), tensor(2)


def meta_of(case):
    def meta(name, x):
        if isinstance(x, list | tuple):
            return type(x)(meta(name, item) for item in x)
        is_data = isinstance(x, np.ndarray) and name not in catalogue.load(case.op).shapes
        return TensorMeta(x.dtype.name, x.shape, gradient=x.dtype.kind == "f") if is_data else x

    return CallMeta(case.op, {name: meta(name, x) for name, x in case.args.items()})


def plain_case(name, sizes):
    op = catalogue.load(name)
    plain = {key: values[0] for key, values in variations(op, "forward", op.usual_dtype).items()}
    recipes = generate.recipes(op, "forward", op.usual_dtype, 0, op.portable)
    batch = (replace(r, row={**r.row, **plain, "sizes": sizes}) for r in recipes)
    return (case for _, case in Domain(op).drawn(batch))


@pytest.mark.parametrize("name", OPS)
@pytest.mark.rotating
def test_shapes_alone_give_a_valid_case_within_the_estimate_of_memory(name):
    op = catalogue.load(name)
    for case in [*islice(plain_case(name, "small"), 6), *islice(plain_case(name, "medium"), 1)]:
        call = replay_call(Line("calls", [1], meta_of(case)), catalogue.load, 2**31)
        check = (
            "gradient"
            if op.has_gradient(call.dtype)
            and call.args.get("dtype") in (None, *FLOATS)
            and case.data_of(op.differentiable)
            else "forward"
        )
        tracemalloc.start()
        try:
            filled_case = call.case(op, check, 0, 0)
            expected_of(filled_case)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        validate(op, filled_case)
        assert peak < call.memory


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        (f"{F}.softmax({IMAGE}, )", "softmax(input=float32[1, 2, 5, 6], dim=-1)"),
        (f"{F}.gelu({ROWS}, approximate=True, )", 'gelu(input=float32[3, 4], approximate="tanh")'),
        (f"{F}.gelu({ROWS}, )", "gelu(input=float32[3, 4])"),
        (
            f"{F}.avg_pool2d({IMAGE}, 2, padding=1, )",
            "avg_pool2d(input=float32[1, 2, 5, 6], kernel_size=2, padding=1, "
            "count_include_pad=False)",
        ),
        (
            f"{F}.batch_norm({IMAGE}, {SIDE}, {SIDE}, training=True, momentum=0.75, )",
            "batch_norm(input=float32[1, 2, 5, 6], running_mean=float32[2], "
            "running_var=float32[2], training=True, momentum=0.25)",
        ),
        (
            f"{F}.linear({ROWS}, {tensor(4, 5)}, )",
            "linear(input=float32[3, 4], weight=float32[5, 4])",
        ),
        (
            f"paddle.Tensor.__getitem__({IMAGE}, tuple(Ellipsis,slice(-1,None,None),None,), )",
            "getitem(input=float32[1, 2, 5, 6], indices=(..., slice(-1, None), None))",
        ),
        (f"paddle.kthvalue({ROWS}, 2, -1, )", "kthvalue(input=float32[3, 4], k=2)"),
        (f"paddle.Tensor.__rsub__({ROWS}, 1, )", "sub(input=1, other=float32[3, 4])"),
        (f"paddle.cast({ROWS}, type(numpy.float16), )", 'to(input=float32[3, 4], dtype="float16")'),
        (f"paddle.std({ROWS}, 1, False, )", "std(input=float32[3, 4], dim=1, correction=0)"),
        (f"paddle.Tensor.__mul__({ROWS}, 2.5, )", "mul(input=float32[3, 4], other=2.5)"),
        (
            f"paddle.concat(list[{ROWS},{ROWS},], axis=1, )",
            "cat(tensors=[float32[3, 4], float32[3, 4]], dim=1)",
        ),
        (
            f"paddle.cross({tensor(2, 3)}, {tensor(2, 3)}, )",
            "cross(input=float32[2, 3], other=float32[2, 3])",
        ),
        (f"paddle.topk({ROWS}, 2, axis=-1, )", "topk(input=float32[3, 4], k=2)"),
        (
            f"{F}.rms_norm({ROWS}, list[4,], )",
            "rms_norm(input=float32[3, 4], normalized_shape=[4], eps=1e-05)",
        ),
        (f"{F}.hardsigmoid({ROWS}, )", "hardsigmoid(input=float32[3, 4])"),
        (
            f"{F}.smooth_l1_loss({ROWS}, {ROWS}, )",
            "smooth_l1_loss(input=float32[3, 4], target=float32[3, 4])",
        ),
        (
            f"paddle.sum({ROWS}, dtype=Dtype(float64), )",
            'sum(input=float32[3, 4], dtype="float64")',
        ),
    ],
)
def test_a_line_keeps_paddles_meaning(tmp_path, line, meaning):
    (call,), _ = read(tmp_path / "calls.txt", line)
    assert call.text == meaning


@pytest.mark.parametrize(
    ("line", "option"),
    [
        (f"paddle.median({tensor(3, dtype='int64')}, )", "mode"),
        (f"paddle.diag({SIDE}, padding_value=1, )", "padding_value"),
        (f"{F}.hardsigmoid({ROWS}, 0.2, )", "slope"),
        (f"{F}.cross_entropy({IMAGE}, {IMAGE}, use_softmax=False, )", "use_softmax"),
        (f"{F}.batch_norm({IMAGE}, {SIDE}, {SIDE}, use_global_stats=False, )", "use_global_stats"),
    ],
)
def test_an_option_that_only_paddle_has_is_never_dropped(tmp_path, line, option):
    calls, parsed = read(tmp_path / "calls.txt", line)
    assert not calls
    assert f"its {option} has no counterpart" in reasons(parsed)[1]


def meaning(op, args):
    """Return a call's output, on values that do not depend on how the call is written."""
    call = replay_call(Line("calls", [1], CallMeta(op.name, args)), catalogue.load, 2**31)
    return op.out(InputFactory(np.random.default_rng(0), 0).filled(op, call.args))


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_each_operator_is_recorded_as_the_call_that_was_made(framework, tmp_path):
    """The call is not run: only what the hook makes of its arguments matters here."""
    runtime, target, recording = load_runtime(framework), Framework(framework, "cpu"), Recording()
    recorder = import_module(f"opdiff.adapters.{framework}.hook").recorder_for(
        recording, parameters_of
    )
    unrecorded = set()
    # A layer is recorded as the function behind it, and Paddle's take_along_axis as a gather.
    for name in (name for name in OPS if not name.startswith(("upsampling", "take_along"))):
        op, recorded = catalogue.load(name), False
        for case in islice(plain_case(name, "small"), 8):
            try:
                call = with_refs(target, op, case)
            except Unsupported:
                continue
            # A reflected operator takes its operands in another order than its wrapper does.
            if call.path in recorder.readers and not (call.wrapper and "__r" in call.path):
                tensors = {n: runtime.load(x, x.dtype.name) for n, x in case.tensors.items()}
                arguments = filled((call.args, dict(call.kwargs)), tensors)
                (whole,) = recorder.read_all(recorder.readers[call.path], *arguments)
                read_back = whole.essential
                found = meaning(catalogue.load(read_back.op), read_back.args)
                np.testing.assert_array_equal(found, meaning(op, meta_of(case).args), name)
                recorded = True
        unrecorded |= set() if recorded else {name}
    unread = {"torch": set(), "paddle": {"rms_norm", *set(OPS) - set(ADAPTERS["paddle"].bindings)}}
    # Paddle takes only a complex tensor here, and these cases are real.
    unread["paddle"].add("real")
    # These are bound through a layer or an optimiser.
    unread["torch"] |= set(catalogue.FAMILIES["optimizer"])
    unread["paddle"] |= {*catalogue.FAMILIES["optimizer"], *catalogue.FAMILIES["recurrent"]}
    assert unrecorded == unread[framework], "run: python scripts/snapshot.py"


def test_an_integer_exponent_of_ldexp_is_no_mix_of_types():
    args = {"input": TensorMeta("float32", (3,)), "other": TensorMeta("int32", (3,))}
    call = replay_call(Line("calls", [1], CallMeta("ldexp", args)), catalogue.load, 2**31)
    case = call.case(catalogue.load("ldexp"), "gradient", 0, 0)
    assert (call.mixed, case.wrt, case.args["other"].dtype) == (False, ("input",), np.int32)
