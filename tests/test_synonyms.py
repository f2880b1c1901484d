"""Each way to write an operator is read as a call that gives the framework's own result."""

import re
from importlib import import_module

import numpy as np
import paddle
import pytest
import torch
from call_files import Valued, evaluated

from opdiff._record import parameters_of
from opdiff.adapters.recorder import Recorder, Recording

BOTH = """
    x + y; 1 + x; x - 1; 1 - x; 2 * x; x / 2; 2 / x; x // 0.3; 2 // x; x % 0.3; 2 % x; x ** 2
    2 ** x; -x; +x; abs(x); ~m; m & n; m | n; m ^ n; x @ y.T; x < y; x >= 1; 1 > x; x == y; x != 1
    x.T; cube.mT; x.t(); x.view(-1); x.view(3, 2); x.view([3, 2]); x.view_as(y.T); x.reshape(3, -1)
    x.ravel(); cube.permute(2, 0, 1); cube.transpose(0, 2); cube.swapaxes(0, 1); v.expand(2, 3)
    v.expand_as(x); v.broadcast_to([2, 3]); x.repeat(2, 1); x.tile([2, 1]); x.unsqueeze(0)
    x.split_with_sizes([1, 2], 1); x.chunk(2); x.unbind(); x.flatten(); x.narrow(1, 1, 2); x[0]
    x[:, 1:]; x[None, ..., ::2]; x[0, 1]; x[[0, 1]]; x[:, [2, 0]]; x[m]; x[:, i]; x[[True, False]]
    x.__setitem__(0, v); x.__setitem__((slice(None), i), 2.0); x.__setitem__(m, 0); t.hstack([x, y])
    t.hstack([v, v]); t.vstack([v, x]); t.dstack([x, y]); t.concat([x, y], 1); x.double(); x.long()
    x.bool(); i.float(); i.type_as(x); x.to(t.float64); x.to(i); x.to("cpu"); x.to("cpu", t.int32)
    x.to(device="cpu", dtype=t.float64); x.clone(); x.T.contiguous(); t.zeros(2, 3)
    t.ones([2], dtype=t.int32); t.zeros_like(x); t.ones_like(x, dtype=t.int64); x.new_zeros(2)
    i.new_ones([2, 1]); x.new_full([2], 3); t.full([2], 3); t.full([2], True); t.full_like(x, 2)
    t.arange(3); t.arange(1, 2, 0.25); t.linspace(0, 1, 3); t.eye(2); t.as_tensor(2)
    t.as_tensor([]); t.eye(2, 3); x.fill_(2); x.zero_(); x.copy_(y); x.add_(y); x.exp_()
    x.clip(0.8, 1.2); x.clamp_(min=1); x.mm(y.T); x.mv(v); v.dot(v); x.inner(y); t.true_divide(x, y)
    x.greater(y); x.norm(); t.linalg.norm(x, 1, 1); t.linalg.norm(x); t.einsum("ac,bc->ab", x, y)
    x.sigmoid(); x.softmax(-1); x.std(1, False); x.var(unbiased=False); x.max(); x.isposinf()
    F.dropout(x, 0.5, training=False); t.linalg.norm(x, 2); i << 2; t.meshgrid(v, v, indexing="xy")
"""
OWN = {
    "torch": """
        x.__iadd__(y); x.__imul__(2); x.__itruediv__(y); x.__ipow__(2); m.__ior__(n)
        t.rsub(x, y, alpha=2); x.reshape_as(y.T); x.select(-1, 1); x.flip(0, 1); x.tile(2, 1)
        x.fliplr(); x.diag(); v.diag(1); x.split(2, 1); x.split(split_size=1)
        t.split(x, [1, 2], dim=1); t.broadcast_tensors(x, v); x.moveaxis(0, 1)
        x.unflatten(1, (1, 3)); x.index_put_((i,), v); x[True]; x.type(t.float64); x.to(float)
        x.to(t.float64, True); t.zeros(size=(2,), device="cpu", requires_grad=True)
        t.scalar_tensor(2); x.clamp_min(1); x.clamp_max_(1); t.max(x, y); x.min(other=y)
        x.max(1, True); x.where(m, y); t.where(m, 1.0, x); t.where(m); m.argwhere(); x.var(False)
        x.std(1, True, True); x.index_add_(1, i, y[:, :2], alpha=2); x.masked_fill_(m, 2)
        x.addcmul_(y, y, value=2); x.exp2(); x.norm(1); t.norm(x, dim=1, keepdim=True)
        t.linalg.vector_norm(x, 3); t.linalg.cross(x, y); t.special.expit(x)
        t.special.softmax(x, 1); t.special.gammaln(x); t.arctan(x); F.relu(x, True)
        t.layer_norm(x, (3,)); t.embedding(x, i); t.einsum("ab,ab", [x, y]); F.elu_(x)
        x.fill_(v[0]); aten.add.Tensor(x, y, alpha=2); aten.sum.dim_IntList(x, [1]); aten.silu(x)
        aten.view(x, [6]); aten.slice.Tensor(x, 1, 0, 2); aten.index.Tensor(x, [None, i])
        aten.mul_.Scalar(x, 2); t._foreach_add([x, v], 2); t._foreach_mul([x, v], [2, 3])
        t._foreach_lerp([x], [y], 0.25); t._foreach_addcdiv([x, v], [y, v], [y, v], [2, 3])
        t._foreach_norm([x, v]); t._foreach_maximum([x, v], 1); t._foreach_sqrt_([x])
        t._foreach_zero_([x])
    """,
    "paddle": """
        x.reshape([0, 3, 1]); x.transpose([1, 0]); x.astype("int32"); t.cast(x, np.float64)
        x.scale(2); t.scale(x, bias=1); t.slice(x, [1], [1], [3]); t.gather(x, i, axis=1)
        x.unstack(); x.max(1); x.split(3, 1); x.mod(y); t.cat([x, y]); F.relu_(x); F.linear(x, y.T)
        x.less_than(y); t.assign(x)
        F.scaled_dot_product_attention(cube[None], cube[None], cube[None], is_causal=True)
        x.take_along_axis(i[None], 1); x.put_along_axis(i[None], 2.0, 1, "add")
    """,
}


def sources(framework):
    return [each.strip() for each in re.split("[;\n]", BOTH + OWN[framework]) if each.strip()]


def variables(t):
    rng = np.random.default_rng(0)
    shapes = {"x": (2, 3), "y": (2, 3), "v": (3,), "cube": (2, 3, 4)}
    arrays = {name: rng.uniform(0.5, 1.5, s).astype("float32") for name, s in shapes.items()}
    arrays |= {"m": arrays["x"] > 1, "n": arrays["y"] > 1, "i": np.array([1, 0])}
    modules = {"t": t, "F": t.nn.functional, "aten": torch.ops.aten, "np": np}
    return {name: t.as_tensor(x) for name, x in arrays.items()} | modules


def listed(result):
    return list(result) if isinstance(result, tuple | list) else [result]


@pytest.mark.parametrize("t", [torch, paddle], ids=["torch", "paddle"])
def test_a_synonym_is_read_as_a_call_with_the_same_result(t):
    hook, made = import_module(f"opdiff.adapters.{t.__name__}.hook"), []

    class Spy(Recorder):
        def read_all(self, reader, args, kwargs):
            made.append((reader, super().read_all(reader, args, kwargs), args))
            return made[-1][1]

    def valued(x):
        meta = hook.meta_of(x)
        return meta and Valued(meta.dtype, meta.shape, values=np.array(x.tolist(), meta.dtype))

    recorder = Spy(**vars(hook.recorder_for(Recording(), parameters_of)) | {"meta_of": valued})
    cases, seen = {source: variables(t) for source in sources(t.__name__)}, {}
    with hook.intercept(recorder):
        for source, names in cases.items():
            made.clear()
            seen[source] = eval(source, names), made[-1:]
    assert not recorder.recording.missing
    for source, (out, last) in seen.items():
        ((reader, calls, args),) = last
        got = listed(args[0] if reader.in_place else out)
        wanted = [each for call in calls for each in listed(evaluated(call))]
        for a, b in zip(got, wanted, strict=True):
            assert tuple(a.shape) == b.shape, source
            np.testing.assert_allclose(np.array(a.tolist(), float), b, 2e-5, 1e-6, err_msg=source)
        if dtype := calls[0].args.get("dtype"):
            assert str(got[0].dtype).endswith(f".{dtype}"), source


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("x.view(t.int32)", "with a dtype"),
        ("F.mse_loss(x, y, size_average=False)", "with size_average"),
        ("aten.elu(x, 1, 2)", "it takes 2 arguments at most"),
        ("t.tensor([1, 2])", "of a list or an array"),
    ],
)
@pytest.mark.filterwarnings("ignore:size_average")
def test_a_call_that_means_something_else_is_listed_and_not_read(source, reason):
    hook, names = import_module("opdiff.adapters.torch.hook"), variables(torch)
    with hook.intercept(hook.recorder_for(recording := Recording(), parameters_of)):
        eval(source, names)
    (name,) = recording.missing
    assert reason in name and not recording.calls
