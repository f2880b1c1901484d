"""The tolerance of a traced reference: what it must allow, and what it must not."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from fused_calls import problems, verdicts

TYPES = [torch.float32, torch.bfloat16, torch.float16]


def normal(*shapes, dtype=torch.float32, seed=0):
    rng = torch.Generator().manual_seed(seed)
    return [torch.randn(shape, generator=rng).to(dtype) for shape in shapes]


def upcast(function):
    return lambda *xs: function(*(x.float() for x in xs)).to(xs[0].dtype)


def rms_norm(x, weight, eps=1e-6):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps) * weight


def softmax(x):
    terms = (x - x.max(-1, keepdim=True).values).exp()
    return terms / terms.sum(-1, keepdim=True)


def attention(q, k, v):
    hidden = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).triu(1)
    return (q @ k.mT / math.sqrt(q.shape[-1])).masked_fill(hidden, -math.inf).softmax(-1) @ v


def flash(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def route(x):
    weights, experts = x.softmax(-1).topk(2)
    return weights / weights.sum(-1, keepdim=True), experts


def above_fourth(x):
    p = x.softmax(-1)
    p = p * (p >= p.topk(4).values[:, -1:])
    return p / p.sum(-1, keepdim=True)


def quantise(x, rounding=torch.round):
    return rounding(x / (x.abs().amax(-1, keepdim=True) / 127)).to(torch.int8)


HEADS = [(1, 2, 48, 16)] * 3
SOUND = {
    "more precision": (rms_norm, upcast(rms_norm), [(8, 256), (256,)]),
    "a fused norm": (rms_norm, lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), [(2, 256), (256,)]),
    "a maximum with a gradient": (lambda x: x.softmax(-1), softmax, [(4, 500)]),
    "a maximum without one": (softmax, lambda x: x.softmax(-1), [(4, 500)]),
    "flash attention": (attention, flash, HEADS),
    "flash attention against float32": (upcast(attention), flash, HEADS),
    "a rare jump": (lambda x, w: torch.round(x * w * 8) / 8,) * 2 + ([(16, 512)] * 2,),
    "top-k": (route, route, [(128, 16)]),
    "a threshold with ties": (above_fourth, above_fourth, [(128, 32)]),
    "kinks": (lambda x, a: F.relu(x @ a) @ a.T,) * 2 + ([(16, 64), (64, 96)],),
    "an operator with no quick form": (lambda x: F.group_norm(x, 2),) * 2 + ([(2, 4, 32)],),
}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_kernel_passes_on_ordinary_and_on_large_data(name, dtype):
    reference, kernel, shapes = SOUND[name]
    first, *rest = normal(*shapes, dtype=dtype)
    for scale in (1, 32):
        found = verdicts(reference, kernel, first * scale, *rest)
        assert not [problem.message for each, _ in found.values() for problem in each]
        assert found["out"][1].judged > found["out"][1].not_judged


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", ["more precision", "flash attention", "top-k"])
def test_an_error_as_large_as_the_resolution_is_caught(name, dtype):
    reference, _, shapes = SOUND[name]
    tensors = normal(*shapes, dtype=dtype)

    def off_by(error):
        def kernel(*xs):
            out = reference(*(x.double() for x in xs))
            out = out[0] if isinstance(out, tuple) else out
            return (out * (1 + error)).to(dtype)

        return verdicts(reference, kernel, *tensors, gradients=False)["out"]

    found, accuracy = off_by(0)
    assert not found and accuracy.resolution < 32 * torch.finfo(dtype).eps
    assert off_by(accuracy.resolution)[0] and off_by(-accuracy.resolution)[0]


def test_a_cast_to_a_narrower_type_may_be_made_or_left_out():
    def reference(x, w):
        return x.bfloat16().float() * w

    tensors = normal((8, 64), (64,))
    assert not problems(reference, reference, *tensors)
    assert not problems(reference, torch.mul, *tensors)
    assert problems(torch.mul, reference, *tensors)


def test_a_cast_to_a_wider_type_binds_where_it_matters():
    def rotated(x, dtype=torch.float32):
        angles = torch.arange(64.0)[:, None].to(dtype) * torch.linspace(0.1, 1, 16).to(dtype)
        return (x * angles.cos()).to(x.dtype)

    def loss(x):
        return x.float().logsumexp(-1)

    (x,) = normal((64, 16), dtype=torch.bfloat16)
    assert problems(rotated, lambda x: rotated(x, torch.bfloat16), x)
    assert problems(loss, lambda x: x.logsumexp(-1).float(), x, gradients=False)
    assert not problems(upcast(rms_norm), rms_norm, x, x[0])


def test_float32_is_sound_against_a_reference_in_float64():
    def reference(a, b):
        return (a.double() @ b.double()).float()

    a, b = normal((16, 2048), (2048, 16))
    assert not problems(reference, torch.matmul, a, b)
    assert problems(reference, lambda a, b: a.half().float() @ b, a, b)


def test_a_sum_in_the_half_type_fails_unless_it_is_declared():
    def by_tiles(a, b):
        return sum(a[:, i : i + 16] @ b[i : i + 16] for i in range(0, len(b), 16))

    tensors = normal((32, 1024), (1024, 32), dtype=torch.bfloat16)
    assert problems(torch.matmul, by_tiles, *tensors, gradients=False)
    assert not problems(torch.matmul, by_tiles, *tensors, gradients=False, accumulate="own")


def test_a_choice_that_is_not_in_doubt_is_judged():
    (x,) = normal((16, 256))
    assert not problems(quantise, quantise, x, gradients=False)
    assert problems(quantise, lambda x: quantise(x, torch.trunc), x, gradients=False)
    assert problems(route, lambda x: (route(x)[0], route(x)[1].flip(-1)), x, gradients=False)


def test_float8_must_be_rounded_and_not_truncated():
    def to_float8(x):
        return (x * 3).to(torch.float8_e4m3fn)

    def truncated(x):
        return ((x * 3).view(torch.int32) >> 20 << 20).view(torch.float32).to(torch.float8_e4m3fn)

    (x,) = normal((16, 256))
    assert not problems(to_float8, to_float8, x, gradients=False)
    assert problems(to_float8, truncated, x, gradients=False)


def test_a_mask_does_not_excuse_a_nan_in_a_gradient():
    def with_nan(q, k, v):
        q.register_hook(lambda gradient: gradient.index_fill(2, torch.tensor([5]), math.nan))
        return attention(q, k, v)

    assert "nan" in problems(attention, with_nan, *normal(*HEADS))[0]


def test_a_doubt_that_changes_a_shape_leaves_the_case_unjudged():
    def reference(x):
        return x[x * 1.1 > 1].sum()

    x = torch.linspace(0.5, 1.5, 256).bfloat16()
    x = x[np.abs(x.double().numpy() * 1.1 - 1) > 0.004]
    found, accuracy = verdicts(reference, reference, x, gradients=False)["out"]
    assert not found and not accuracy.judged


def test_a_repeated_index_may_keep_any_of_its_values():
    def written(order):
        def write(values):
            cache = torch.zeros(8, 64)
            cache[torch.tensor([2, 2, 2, 2, 2, 5])] = values[order]
            return cache

        return write

    (values,) = normal((6, 64))
    for first in range(5):
        kernel = written([first] * 5 + [5])
        assert not problems(written(list(range(6))), kernel, values, gradients=False)
    assert problems(written(list(range(6))), written([0] * 6), values, gradients=False)


def test_a_tie_is_not_in_doubt_after_scaling_by_a_power_of_two():
    def away_from_zero(x):
        return (x.float() * 16 + x.sign() / 2).to(torch.int8)

    def to_even(x):
        return torch.round(x / (1 / 16)).to(torch.int8)

    (x,) = normal((16, 256), dtype=torch.bfloat16)
    assert not problems(to_even, to_even, x, gradients=False)
    assert problems(to_even, away_from_zero, x, gradients=False)
