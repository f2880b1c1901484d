"""`args`, `inputs` and `dims`: judging the calls that a user gives or describes."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import opdiff
from opdiff import Input
from opdiff.engine.errors import UsageError

RNG = np.random.default_rng(0)
MATMUL = {"input": "M K", "other": "K N"}
FORWARD = {"checks": ["forward"], "dtypes": ["float32"]}


def normal(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def watched(op, fn, **options):
    """Return the result, and the arguments of each call."""
    calls = []

    def kernel(*args, **kwargs):
        calls.append((*args, *kwargs.values()))
        return fn(*args, **kwargs)

    return opdiff.check(op, kernel, isolate=False, **options), calls


def whole_tiles(a, b):
    k = a.shape[1] // 32 * 32
    return a[:, :k] @ b[:k]


def test_the_very_call_comes_first_and_then_dense_data():
    a, b = np.ones((40, 50), np.float32), normal(3, 50).T
    result, calls = watched("matmul", np.matmul, args=(a, b), examples=4)
    assert result.ok
    assert result.cases == len(calls) == 5
    assert (calls[0][0] == a).all()
    assert (calls[0][1] == b).all()
    assert {(x.shape, y.shape, y.strides) for x, y in calls} == {(a.shape, b.shape, b.strides)}
    moments = [(x.mean(), x.std()) for x, _ in calls[1:]]
    assert np.allclose(moments, [(0, 0.25), (0, 1), (1, 0.29), (0, 4)], atol=0.3)


def test_a_fault_that_only_the_given_values_show_is_found_and_they_are_left_alone():
    def relu(x):
        x[x == 1234] = 0
        return np.maximum(x, 0)

    x = normal(9)
    x[4] = 1234
    result = opdiff.check("relu", relu, args=(x,), isolate=False)
    assert {f.kind for f in result.findings} == {"value", "mutated"}
    assert {f.args["input"].shape for f in result.findings} == {(9,)}
    assert x[4] == 1234


def test_plain_arguments_are_passed_in_order_even_at_their_defaults():
    x, weight = torch.randn(3, 8).bfloat16(), torch.nn.Parameter(torch.randn(8))
    args = x, x.shape[1:], weight, None, 1e-5

    def layer_norm(x, *rest):
        return F.layer_norm(x.float(), *rest).to(x.dtype)

    result, calls = watched("layer_norm", layer_norm, args=args, examples=1)
    assert result.ok
    assert torch.equal(calls[0][0], x)
    assert {(c[0].dtype, c[1], c[2].dtype, *c[3:]) for c in calls} == {
        (torch.bfloat16, (8,), torch.float32, None, 1e-5)
    }
    assert {(c[0].requires_grad, c[2].requires_grad) for c in calls} == {(0, 0), (0, 1)}
    assert weight.grad is None
    args = torch.randn(2, 5).half(), -1, torch.float32
    assert opdiff.check("softmax", torch.softmax, args=args, examples=1, isolate=False).ok


def test_paddle_tensors_and_lists_of_them():
    paddle = pytest.importorskip("paddle")
    args = [paddle.randn([2, 3]).astype("bfloat16"), paddle.randn([4, 3]).astype("bfloat16")], 0
    result, calls = watched("cat", paddle.concat, args=args, examples=1, checks=["forward"])
    assert result.ok
    assert (calls[0][0][1].numpy() == args[0][1].numpy()).all()


def test_new_data_keep_indices_masks_and_domains():
    target = np.array([2, -100, 0])
    args = torch.randn(3, 4), torch.from_numpy(target)
    _, calls = watched("cross_entropy", F.cross_entropy, args=args, examples=2)
    assert all(t.tolist() == target.tolist() for _, t in calls)

    q, mask = torch.randn(1, 2, 6, 4), torch.full((6, 6), -torch.inf).triu(1)
    attention = "scaled_dot_product_attention"
    result, calls = watched(attention, getattr(F, attention), args=(q, q, q, mask), examples=2)
    assert result.ok
    assert all(torch.equal(call[3].isinf(), mask.isinf()) for call in calls)

    result, calls = watched("log", np.log, args=(np.ones(20),), examples=3)
    assert result.ok
    assert all((x > 0).all() and x.std() > 0 for (x,) in calls[1:])


def test_a_kernel_without_autograd_falls_short_only_if_a_tensor_needs_a_gradient():
    def check(x, **options):
        return opdiff.check("neg", lambda a: -a.detach(), args=(x,), isolate=False, **options)

    assert check(torch.randn(4)).ok
    assert "No gradient case" in check(torch.randn(4, requires_grad=True)).shortfalls[0]
    assert check(torch.randn(4, requires_grad=True), checks=["forward"]).ok


def test_vjp_gets_the_arguments_in_order():
    def check(vjp):
        args = normal(2, 3), normal(3, 4)
        return opdiff.check("matmul", np.matmul, args=args, vjp=vjp, examples=1, isolate=False)

    assert check(lambda g, a, b: (g @ b.T, a.T @ g)).ok
    assert [f.check for f in check(lambda g, a, b: (g @ b.T, 2 * a.T @ g)).findings] == ["gradient"]


def test_other_dtypes_convert_the_call():
    options = {"args": (normal(5),), "dtypes": ["float64", "float32"], "examples": 0}
    _, calls = watched("neg", np.negative, **options)
    assert [x.dtype.name for (x,) in calls] == ["float32", "float64"]


def test_a_declined_call_is_not_hidden_by_those_that_pass():
    def neg(x):
        if x.size > 99 or x[0] == 7:
            raise NotImplementedError
        return -x

    result, _ = watched("neg", neg, args=(np.full(3, 7.0),))
    assert "with the values in `args`" in result.shortfalls[0]
    result, _ = watched("neg", neg, inputs={"input": "N"}, dims={"N": range(1, 101)}, **FORWARD)
    assert "with N = 100" in result.shortfalls[0]


def test_the_script_calls_the_kernel_in_the_same_way(tmp_path):
    def total(x, axis, keep):
        return x[:, :-1].sum(axis, keepdims=keep)

    options = {"args": (normal(3, 200), 1, False), "examples": 1, "isolate": False}
    (finding,) = opdiff.check("sum", total, **options).findings
    assert finding.args["input"].shape == (3, 200)
    assert "kernel(input, 1, False)" in finding.repro
    (script := tmp_path / "repro.py").write_text(finding.repro)
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (1, "")


def test_every_check_stays_inside_the_description_and_reaches_its_ends():
    dims = {"M": [2, 5], "K": range(16, 513, 16)}
    options = {"tensors": "torch", "dtypes": ["float64"], "examples": 8}
    result, calls = watched("matmul", torch.matmul, inputs=MATMUL, dims=dims, **options)
    assert result.ok
    assert all(a.shape[0] in dims["M"] and a.shape[1] in dims["K"] for a, _ in calls)
    assert {(2, 16), (5, 512)} <= {a.shape for a, _ in calls}
    assert max(b.shape[1] for _, b in calls) > 1024
    assert any(not a.is_contiguous() for a, _ in calls)
    assert any(not a.isfinite().all() or not b.isfinite().all() for a, b in calls)
    assert any(a.requires_grad for a, _ in calls)


def test_one_example_still_reaches_both_ends():
    dims = {"M": range(3, 40), "K": [8, 64], "N": [1, 9]}
    _, calls = watched("matmul", np.matmul, inputs=MATMUL, dims=dims, examples=1, **FORWARD)
    assert [(*a.shape, b.shape[1]) for a, b in calls] == [(3, 8, 1), (39, 64, 9)]


def test_a_finding_shrinks_to_the_least_allowed_lengths():
    dims = {"M": [3, 8], "K": range(32, 200, 16), "N": [2, 4]}
    result, calls = watched("matmul", whole_tiles, inputs=MATMUL, dims=dims, examples=9, **FORWARD)
    (finding,) = result.findings
    assert [x.shape for x in finding.args.values()] == [(3, 48), (48, 2)]
    assert all(a.shape[1] in dims["K"] for a, _ in calls)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int32"])
def test_limits_hold_in_every_check(dtype):
    inputs = {"input": Input("N", low=0.3, high=2.3), "other": Input("N", high=-1)}
    options = {"dims": {"N": [500]}, "dtypes": [dtype], "examples": 6}
    result, calls = watched("minimum", np.minimum, inputs=inputs, **options)
    assert result.ok
    a, b = (np.concatenate(each).astype(np.float64) for each in zip(*calls, strict=True))
    assert 0.3 <= a.min() <= 1 < 2 <= a.max() < 2.3
    assert b.max() < -1


def test_indices_reach_both_ends_of_their_dimension():
    inputs = {"input": Input("B 40", high="V"), "weight": "V 3"}
    options = {"dims": {"B": [2], "V": [5, 1000]}, "examples": 2}
    result, calls = watched("embedding", lambda i, w: w[i], inputs=inputs, **options, **FORWARD)
    assert result.ok
    assert [(i.dtype.name, i.min(), i.max()) for i, _ in calls] == [
        ("int64", 0, 4),
        ("int64", 0, 999),
    ]


def test_plain_values_are_each_taken_and_may_name_a_dimension():
    inputs = {"input": "2 N", "normalized_shape": "N", "weight": [None, "N"], "eps": [0.5, 1e-5]}
    options = {"dims": {"N": [3, 8]}, "tensors": "torch", "examples": 4}
    result, calls = watched("rms_norm", F.rms_norm, inputs=inputs, **options, **FORWARD)
    assert result.ok
    assert all(shape == x.shape[1:] for x, shape, _, _ in calls)
    assert {(None is weight) for _, _, weight, _ in calls} == {True, False}
    assert {eps for *_, eps in calls} == {0.5, 1e-5}


def test_a_free_dimension_starts_at_its_least_valid_length():
    inputs = {"input": "1 2 W", "weight": "3 2 5"}
    result, calls = watched(
        "conv1d", F.conv1d, inputs=inputs, tensors="torch", examples=6, **FORWARD
    )
    assert result.ok
    assert min(x.shape[2] for x, _ in calls) == 5


def test_optional_parameters_go_in_order_to_a_function_with_other_names():
    inputs = {"input": "2 3", "dim": [0, 1]}
    assert opdiff.check("sum", lambda x, d: x.sum(d), inputs=inputs, isolate=False, **FORWARD).ok
    with pytest.raises(UsageError, match="cannot be called as"):
        opdiff.check("sum", lambda x, scale=1: x.sum(), inputs=inputs)


A = np.zeros((2, 2), np.float32)
HUGE = np.broadcast_to(np.float32(0), (10**6, 10**6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"args": A}, "must be a tuple"),
        ({"args": (A,)}, "lacks other"),
        ({"args": (A, A, A)}, "takes only input, other"),
        ({"args": (A, normal(3, 3))}, "inner axes"),
        ({"args": (A, A.astype("float64"))}, "other is float64"),
        ({"args": (A, {})}, "other in `args`: a dict"),
        ({"args": (A, A), "dtypes": ["int32"]}, "cannot be converted"),
        ({"args": (A, A), "where": lambda call: False}, "does not take the call"),
        ({"args": (A, A), "inputs": MATMUL}, "cannot go with"),
        ({"args": (HUGE, HUGE)}, "too large"),
        ({"dims": {"K": [1]}}, "needs `inputs`"),
        ({"inputs": {"input": "M K"}}, "lacks other"),
        ({"inputs": MATMUL | {"bias": "N"}}, "unknown parameter"),
        ({"inputs": MATMUL | {"other": "K*2 N"}}, "neither a length"),
        ({"inputs": MATMUL | {"other": "P N"}}, "invalid call of matmul with"),
        ({"inputs": MATMUL | {"other": []}}, "no value to choose"),
        ({"inputs": MATMUL | {"other": Input("K N", high="V")}}, "unknown dimension in `high`"),
        ({"inputs": MATMUL | {"other": Input("K N", low=2, high=1)}}, "at least low=2"),
        ({"inputs": MATMUL, "dims": {"Q": [1]}}, "unknown dimension in `dims`"),
        ({"inputs": MATMUL, "dims": {"K": []}}, "at least one length"),
        ({"inputs": MATMUL, "dims": {"K": [1.5]}}, "whole numbers"),
        ({"inputs": MATMUL, "dims": {"K": range(1, 10**12)}}, "too large"),
    ],
)
def test_a_wrong_description_is_refused_with_its_cause(options, message):
    with pytest.raises(UsageError, match=message):
        opdiff.check("matmul", lambda a, b: a @ b, isolate=False, **options)


def test_a_list_of_shapes_is_one_argument_where_a_list_of_tensors_belongs():
    options = {"inputs": {"tensors": ["2 N", "3 N"]}, "examples": 2, **FORWARD}
    result, calls = watched("cat", lambda *args, **kwargs: np.concatenate(args[0]), **options)
    assert result.ok
    assert {tuple(len(x) for x in call[0]) for call in calls} == {(2, 3)}


def test_a_small_cut_of_a_huge_tensor_stays_a_view_and_stays_small():
    x = np.zeros((4, 2**24), np.int8)[:, :5]
    result, calls = watched("neg", np.negative, args=(x,))
    assert result.ok
    assert [5 < got.strides[0] < 100 for (got,) in calls] == [True]


def test_the_diagnosis_keeps_to_the_given_indices_and_limits():
    target = np.array([2, -100, 0])
    options = {"args": (normal(3, 9), target), "examples": 1}
    result, calls = watched("cross_entropy", lambda x, t: x.sum(), **options)
    assert result.findings
    assert all((t == target).all() for _, t in calls)
    options = {"inputs": {"input": Input("9", low=2, high=3)}, "examples": 1, **FORWARD}
    result, calls = watched("neg", abs, **options)
    assert result.findings
    assert all(2 <= x.min() <= x.max() < 3 for (x,) in calls)
