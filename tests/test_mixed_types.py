"""layer_norm with half data and float32 weights: its cases, its bounds, and who gets them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from command import opdiff as command
from command import results_in
from drawing import drawn

import opdiff
from opdiff import reference
from opdiff.adapters.native import HALF_FLOATS, NativeCall, Unsupported
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.backends.hosted import Hosted
from opdiff.engine.backends.kernels import Kernel, open_kernel
from opdiff.engine.causes.shrink import Shrinker
from opdiff.engine.domain import Domain
from opdiff.engine.errors import UsageError
from opdiff.engine.files.stored import dump_case, load_case
from opdiff.engine.generate import recipe_like
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case
from opdiff.engine.validation import validate
from opdiff.reports.text import call_lines

OP = catalogue.load("layer_norm")


def mixed_cases(check, dtype="bfloat16", count=40):
    cases = drawn("layer_norm", check, dtype, count)
    return [case for case in cases if OP.float32_tensors(case) == ["weight", "bias"]]


class TakesEverything(Kernel):
    """A NumPy function that gets every case, as a framework does."""

    def native(self, op, case):
        return NativeCall("kernel", tuple(op.complete(case.args).values()), {})


def standardised(input, shape, eps):
    return reference.layer_norm(input, shape, eps=eps).astype(np.float32)


def forward(input, shape, weight, bias, eps):
    return (standardised(input, shape, eps) * weight + bias).astype(input.dtype)


def forward_with_rounded_weights(input, shape, weight, bias, eps):
    return forward(input, shape, weight.astype(input.dtype), bias.astype(input.dtype), eps)


def backward(upstream, input, shape, weight, bias, eps):
    up, rows = upstream.astype(np.float32), tuple(range(input.ndim - len(shape)))
    return {"weight": (up * standardised(input, shape, eps)).sum(rows), "bias": up.sum(rows)}


def backward_through_half(upstream, *args):
    gradients = backward(upstream, *args).items()
    return {name: x.astype(upstream.dtype).astype(np.float32) for name, x in gradients}


def backward_in_half(upstream, *args):
    return {name: x.astype(upstream.dtype) for name, x in backward(upstream, *args).items()}


def problems(case, fn, vjp, accumulate):
    backend = open_kernel(TakesEverything(fn, vjp, "numpy", None, accumulate), isolate=False)
    return {(each.kind, each.output) for each in run_case(Oracle(OP, case), backend).problems}


@pytest.mark.parametrize("dtype", HALF_FLOATS)
def test_the_weights_have_digits_that_the_data_lack(dtype):
    weights = np.concatenate([c.args["weight"].ravel() for c in mixed_cases("forward", dtype)])
    weights = weights[weights != 0]
    assert weights.dtype == np.float32 and weights.size > 20
    assert np.mean(weights.astype(dtype).astype(np.float32) != weights) > 0.99


@pytest.mark.parametrize("dtype", HALF_FLOATS)
@pytest.mark.parametrize(
    ("fn", "vjp", "accumulate", "found"),
    [
        (forward, backward, "float32", set()),
        (forward_with_rounded_weights, backward, "float32", {("value", "out")}),
        (forward, backward_through_half, "float32", {("value", "weight"), ("value", "bias")}),
        (forward, backward_in_half, None, {("dtype", "weight"), ("dtype", "bias")}),
        # Unless a kernel declares float32, any of its steps may round to the data's type.
        (forward_with_rounded_weights, backward_through_half, None, set()),
    ],
)
def test_a_kernel_must_keep_the_digits_that_it_declares(dtype, fn, vjp, accumulate, found):
    cases = [replace(case, wrt=("weight", "bias")) for case in mixed_cases("gradient", dtype)]
    assert cases and set().union(*(problems(case, fn, vjp, accumulate) for case in cases)) == found


def test_a_stored_case_keeps_its_types_and_no_other_mix_is_valid():
    case = load_case(dump_case(mixed_cases("gradient")[0]))
    validate(OP, case)
    assert [x.dtype.name for x in case.tensors.values()] == [
        "bfloat16",
        *["float32"] * 2,
        "bfloat16",
    ]
    assert "with weight and bias in float32" in call_lines(case)
    with pytest.raises(UsageError, match="must be arrays of bfloat16"):
        validate(OP, case.with_tensors({"weight": case.args["weight"].astype(np.float64)}))


@pytest.mark.parametrize("needs_the_mix", [False, True])
def test_shrinking_keeps_the_float32_weights_only_if_the_failure_needs_them(needs_the_mix):
    def fails(case):
        validate(OP, case)
        return "weight" in (OP.float32_tensors(case) if needs_the_mix else case.args)

    case = max(mixed_cases("forward"), key=lambda each: each.elements)
    small = Shrinker(Domain(OP), case, fails, 100, OP.dtypes).run(recipe_like(OP, case, "0"))
    assert small.elements <= 16 < case.elements
    assert bool(OP.float32_tensors(small)) == needs_the_mix


def test_a_users_function_never_gets_two_types():
    seen = set()

    def layer_norm(input, normalized_shape, weight=None, bias=None):
        seen.update(x.dtype.name for x in (input, weight, bias) if x is not None)
        return reference.layer_norm(input, normalized_shape, weight, bias).astype(input.dtype)

    opdiff.check("layer_norm", layer_norm, dtypes=["float16"], checks=["forward"], isolate=False)
    assert seen == {"float16"}


def test_only_a_framework_with_such_a_kernel_is_called_with_two_types():
    case = mixed_cases("forward")[0]
    assert Framework("torch", "cpu").native(OP, case).kwargs["weight"].dtype == np.float32
    package = Hosted("package", "numpy", "cpu", {"layer_norm": None}, {})
    for target in (package, Framework("torch", "cuda"), Framework("paddle", "cpu")):
        with pytest.raises(Unsupported, match=r"float32 weight|no bfloat16 kernel"):
            target.native(OP, case)
    with pytest.raises(Unsupported, match="weight and bias of different types"):
        Framework("torch", "cpu").native(OP, case.in_dtype("bfloat16", ["bias"]))


def test_a_recorded_call_with_two_types_replays(tmp_path):
    # With more rows, torch's sums in the half type would show as a known defect.
    x = torch.randn(2, 8, dtype=torch.bfloat16, requires_grad=True)
    layer, upstream = torch.nn.LayerNorm(8), torch.ones_like(x)
    with opdiff.record(tmp_path / "calls.jsonl"):
        layer(x).backward(upstream)
    recorded = (tmp_path / "calls.jsonl").read_text()
    assert "bfloat16" in recorded and "float32" in recorded
    done = command("replay", "calls.jsonl", "--backend", "torch", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    [call] = [call for call in results_in(tmp_path)["calls"] if call["op"] == "layer_norm"]
    assert call["backends"]["torch"]["status"] == "pass"
