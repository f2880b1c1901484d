"""Large calls are judged in blocks. The budget is made small here, so that they are quick."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import opdiff
from opdiff.adapters.call_meta import TensorMeta
from opdiff.cases import catalogue
from opdiff.engine import spec
from opdiff.engine.calls.inputs import too_large
from opdiff.engine.case import special_kinds
from opdiff.engine.causes import triage
from opdiff.engine.errors import UsageError
from opdiff.engine.large import screen, split
from opdiff.engine.values import special_values


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(triage, "BUDGET", 0)
    for module in (split, screen, spec):
        for name in {"BUDGET", "BLOCK", "LARGEST_BLOCK"} & vars(module).keys():
            monkeypatch.setattr(module, name, getattr(module, name) // 2**8)


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(shape[-1])).to(dtype)


def checked(name, fn, *args, checks=("forward", "gradient")):
    return opdiff.check(name, fn, args=args, checks=checks, examples=0, isolate=False)


def attention(query, key, value, mask, dropout, causal):
    return F.scaled_dot_product_attention(query, key, value, is_causal=causal)


CLASSES = torch.arange(96).where(torch.arange(96) > 30, -100)
SOUND = {
    "linear": (F.linear, normal(150, 130), normal(170, 130), normal(170)),
    "conv2d": (F.conv2d, normal(20, 6, 18, 18), normal(12, 3, 3, 3), normal(12), 1, 1, 1, 2),
    "layer_norm": (F.layer_norm, normal(9, 20, 100), [100], normal(100), normal(100)),
    "cross_entropy": (F.cross_entropy, normal(96, 300), CLASSES),
    "scaled_dot_product_attention": (attention, *[normal(1, 3, 70, 8)] * 3, None, 0.0, True),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_kernel_passes_and_the_result_says_that_it_was_a_sample(small_budget, name):
    result = checked(name, *SOUND[name])
    assert result.ok, str(result)
    assert 0 < result.sampled < 1 and "Only a sample" in str(result)


@pytest.mark.parametrize("name", ["layer_norm", "cross_entropy"])
def test_a_slight_error_everywhere_is_caught(small_budget, name):
    fn, *args = SOUND[name]
    assert checked(name, lambda *a: fn(*a) * 1.0005, *args, checks=["forward"]).findings


def with_gradient_changed(x, change):
    x = x * 1
    if x.requires_grad:
        x.register_hook(change)
    return x


def raised_at(x, index):
    x = x.clone()
    x[index] += 1
    return x


def test_one_wrong_element_outside_the_sample_is_found_at_its_own_index(small_budget, tmp_path):
    def kernel(x):
        return torch.tanh(x) + (torch.arange(x.numel()).view(x.shape) == 77 * 500 + 123)

    (finding,) = checked("tanh", kernel, normal(200, 500), checks=["forward"]).findings
    assert "out[77,123] = " in finding.message
    (tmp_path / "repro.py").write_text(finding.repro)
    done = subprocess.run(
        [sys.executable, "repro.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr


def test_one_wrong_element_of_a_gradient_is_found_too(small_budget):
    def kernel(a, b):
        return a @ with_gradient_changed(b, lambda g: raised_at(g, (177, 123)))

    result = checked("matmul", kernel, normal(40, 300), normal(300, 410), checks=["gradient"])
    assert "grad_other[177,123] = " in str(result)


def test_a_weights_gradient_that_misses_the_last_row_is_caught(small_budget):
    def kernel(x, shape, weight):
        y = F.layer_norm(x, shape)
        return torch.cat([y[:-1] * weight, y[-1:] * weight.detach()])

    result = checked("layer_norm", kernel, normal(180, 100), [100], normal(100))
    assert "grad_weight[" in str(result)


def test_a_wrong_shape_is_given_for_the_whole_call(small_budget):
    result = checked("tanh", lambda x: torch.tanh(x)[:-1], normal(200, 500))
    assert "out has shape (199, 500), expected (200, 500)" in str(result)


def test_an_index_out_of_range_anywhere_makes_a_large_call_invalid(small_budget):
    index = torch.zeros(50, 60, dtype=torch.int64)
    index[31, 17] = 100
    with pytest.raises(UsageError, match="not valid"):
        checked("embedding", F.embedding, index, normal(100, 64))


def tensor(*shape):
    return TensorMeta("float32", shape)


def heads(*shape):
    return dict.fromkeys(("query", "key", "value"), tensor(*shape))


def test_a_models_calls_are_within_the_limits_and_far_larger_ones_are_refused_at_once():
    def why(name, **args):
        return too_large(catalogue.load(name), args)

    tokens = TensorMeta("int64", (8, 512))
    assert not why("embedding", input=tokens, weight=tensor(30522, 768))
    assert not why("conv2d", input=tensor(32, 3, 224, 224), weight=tensor(64, 3, 7, 7), stride=2)
    assert not why("scaled_dot_product_attention", **heads(1, 12, 2048, 64), is_causal=True)
    assert not why("softmax", input=tensor(1024, 50257), dim=-1)
    tracemalloc.start()
    assert "MiB" in why("matmul", input=tensor(10**5, 1), other=tensor(1, 10**5))
    assert "minutes" in why("scaled_dot_product_attention", **heads(1, 1, 2**15, 8))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**25


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["nan", "infinity", "negative_zero", "subnormal", "extreme"])
def test_a_large_tensor_has_the_special_values_of_its_parts(dtype, kind):
    some = special_values(dtype, kind)
    large = np.concatenate([np.ones(2**17, some.dtype), some])
    assert set(special_kinds(large)) == set(special_kinds(some)) != set()
