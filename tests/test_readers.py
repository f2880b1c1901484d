"""Every operator's calls can be recorded in either framework, read back, and given values."""

import inspect
import tracemalloc
from dataclasses import replace
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
from drawing import OPS, expected_of
from sheets import read, reasons, tensor

from opdiff._record import parameters_of
from opdiff.adapters.call_meta import CallMeta, TensorMeta
from opdiff.adapters.execute import filled, resolve
from opdiff.adapters.listening import Notes
from opdiff.adapters.native import FLOATS, Unsupported
from opdiff.adapters.paddle.signatures import SIGNATURES, parameters_in
from opdiff.adapters.runtime import load_runtime
from opdiff.cases import catalogue
from opdiff.engine import generate
from opdiff.engine.backends.backend import with_refs
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.calls.inputs import InputFactory
from opdiff.engine.calls.order import ordered
from opdiff.engine.calls.sheet import Line
from opdiff.engine.checks import variations
from opdiff.engine.domain import Domain
from opdiff.engine.validation import validate

F = "paddle.nn.functional"
IMAGE, ROWS, SIDE = tensor(1, 2, 5, 6), tensor(3, 4), tensor(2)


@pytest.mark.parametrize("path", SIGNATURES)
def test_a_signature_is_that_of_the_installed_paddle(path):
    own = [(n, p.default) for n, p in inspect.signature(resolve(path)).parameters.items()]
    table = list(parameters_in(SIGNATURES[path]).items())
    assert own[: len(table)] == table
    assert {name for name, _ in own[len(table) :]} <= {"name", "out"}


def sketch_of(case):
    def blank(name, x):
        if isinstance(x, list | tuple):
            return type(x)(blank(name, item) for item in x)
        is_data = isinstance(x, np.ndarray) and name not in catalogue.load(case.op).shapes
        return TensorMeta(x.dtype.name, x.shape, gradient=x.dtype.kind == "f") if is_data else x

    return CallMeta(case.op, {name: blank(name, x) for name, x in case.args.items()})


def plain_case(name, sizes):
    op = catalogue.load(name)
    plain = {key: values[0] for key, values in variations(op, "forward", op.usual_dtype).items()}
    recipes = generate.recipes(op, "forward", op.usual_dtype, 0, op.portable)
    batch = (replace(r, row={**r.row, **plain, "sizes": sizes}) for r in recipes)
    return (case for _, case in Domain(op).drawn(batch))


@pytest.mark.parametrize("name", OPS)
def test_shapes_alone_give_a_valid_case_within_the_estimate_of_memory(name):
    op = catalogue.load(name)
    for case in [*islice(plain_case(name, "small"), 6), *islice(plain_case(name, "medium"), 1)]:
        order = ordered(Line("calls", [1], sketch_of(case)), catalogue.load, 2**31)
        check = (
            "gradient"
            if op.has_gradient(order.dtype)
            and order.args.get("dtype") in (None, *FLOATS)
            and case.data_of(op.differentiable)
            else "forward"
        )
        tracemalloc.start()
        try:
            filled_case = order.case(op, check, 0, 0)
            expected_of(filled_case)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        validate(op, filled_case)
        assert peak < order.memory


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
        (
            f"paddle.sum({ROWS}, dtype=Dtype(float64), )",
            'sum(input=float32[3, 4], dtype="float64")',
        ),
    ],
)
def test_a_line_keeps_paddles_meaning(tmp_path, line, meaning):
    (order,), _ = read(tmp_path / "calls.txt", line)
    assert order.text == meaning


@pytest.mark.parametrize(
    ("line", "option"),
    [
        (f"paddle.matmul({ROWS}, {ROWS}, transpose_y=True, )", "transpose_y"),
        (f"paddle.median({ROWS}, )", "mode"),
        (f"{F}.smooth_l1_loss({ROWS}, {ROWS}, delta=2.0, )", "is_huber"),
        (f"{F}.pad({ROWS}, list[1,0,0,2,], )", "pad_from_left_axis"),
    ],
)
def test_an_option_that_only_paddle_has_is_never_dropped(tmp_path, line, option):
    orders, sheet = read(tmp_path / "calls.txt", line)
    assert not orders
    assert f"its {option} has no counterpart" in reasons(sheet)[1]


def meaning(op, args):
    """A call's outputs, on the same values whatever its spelling."""
    order = ordered(Line("calls", [1], CallMeta(op.name, args)), catalogue.load, 2**31)
    return op.out(InputFactory(np.random.default_rng(0), 0).filled(op, order.args))


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_each_operator_is_recorded_as_the_call_that_was_made(framework, tmp_path):
    """The call is not run: only what the hook makes of its arguments matters here."""
    runtime, target, notes = load_runtime(framework), Framework(framework, "cpu"), Notes()
    listener = import_module(f"opdiff.adapters.{framework}.hook").listener(notes, parameters_of)
    unheard = set()
    # A layer is heard as the function behind it, and Paddle's take_along_axis as a gather.
    for name in (name for name in OPS if not name.startswith(("upsampling", "take_along"))):
        op, heard = catalogue.load(name), False
        for case in islice(plain_case(name, "small"), 8):
            try:
                call = with_refs(target, op, case)
            except Unsupported:
                continue
            if call.path in listener.readers:
                tensors = {n: runtime.load(x, x.dtype.name) for n, x in case.tensors.items()}
                arguments = filled((call.args, dict(call.kwargs)), tensors)
                sketch = listener.sketch(listener.readers[call.path], *arguments)
                found = meaning(catalogue.load(sketch.op), sketch.args)
                np.testing.assert_array_equal(found, meaning(op, sketch_of(case).args), name)
                heard = True
        unheard |= set() if heard else {name}
    unread = {
        "torch": set(),
        "paddle": {"linear", "rms_norm", "scaled_dot_product_attention", "lstm_cell"},
    }
    assert unheard == unread[framework], "is its signature in adapters/paddle/signatures.py?"
