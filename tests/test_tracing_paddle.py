"""A traced Paddle function computes what the function does, or is refused."""

import functools

import numpy as np
import pytest
from traced import assert_traces, table, traced

from opdiff.adapters.tracing import Untraceable, held_tensors

paddle = pytest.importorskip("paddle")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
F, nn = paddle.nn.functional, paddle.nn
check, program_of = functools.partial(assert_traces, "paddle"), functools.partial(traced, "paddle")


def randn(*shape, dtype="float64", seed=0):
    return paddle.to_tensor(np.random.default_rng(seed).normal(size=shape)).astype(dtype)


def pair(**options):
    return randn(4, 6, **options), randn(4, 6, seed=1, **options)


def stopped(x, y):
    z = x * y
    z.stop_gradient = True
    with paddle.no_grad():
        w = x + y
    return z * x + w * y + x.detach() * x.data * paddle.to_tensor(y)


def written(x, y):
    z = paddle.empty_like(x)
    z[:, :3] = x[:, 3:] * y[:, :3]
    z[:, 3:] = 1.5
    z[y > 1] = 0
    return z.scale_(2.0, 1.0), paddle.assign(x * y, paddle.zeros_like(x))


def heads(x):
    return x.reshape([1, 4, 2, 3])


@table(
    rms_norm=lambda x, y: x * paddle.rsqrt(x.pow(2).mean(-1, keepdim=True) + 2**-20) * y,
    operators=lambda x, y: (1 - x, 2 / y, -x, abs(x), x @ y.T, ~(x > 0) & (y <= x), x == y),
    rope=lambda x, y: paddle.concat([-x[..., 3:], x[..., :3]], axis=-1) * y.sin(),
    views=lambda x, y: (x.reshape([0, 2, 3]).transpose([2, 0, 1]), *y.split([2, -1], 1), x.mT),
    indexing=lambda x, y: (x[y > 0], x[[0, 2]], x[:, None, ::2], x[::-1, 4:0:-2], x[y.argmax(0)]),
    choices=lambda x, y: (*x.topk(2), x.max(1), x.sort(), paddle.where(y > 0, x, y), x.argmax()),
    creation=lambda x, y: (paddle.ones([2]), paddle.full_like(x, 3), paddle.arange(2, 9)),
    python_data=lambda x, y: x * paddle.to_tensor([0.1] * 6, "float64") + x.numel().astype(x.dtype),
    sizes=lambda x, y: x.reshape([paddle.shape(x)[1], -1]),
    linear=lambda x, y: F.linear(x[:, :4], y[:, :4], y[0, :4]),
    matmul=lambda x, y: (paddle.matmul(x, y, transpose_y=True), x.matmul(y, True)),
    scale=lambda x, y: (paddle.scale(x, 2.0, 1.0), paddle.scale(x, 2.0, 1.0, False), x.scale(3.0)),
    swiglu=lambda x, y: (F.swiglu(x, y), F.swiglu(x), F.swish(x), F.thresholded_relu(x, 0.5)),
    attention=lambda x, y: F.scaled_dot_product_attention(
        heads(x), heads(y), heads(y), None, 0, True
    ),
    dropout=lambda x, y: (
        F.dropout(x, 0.25, training=False, mode="downscale_in_infer") + F.dropout(y, 0)
    ),
    loss=lambda x, y: F.cross_entropy(x, y.argmax(1)) + F.smooth_l1_loss(x, y, delta=0.5),
    row_losses=lambda x, y: F.cross_entropy(x, y.argmax(1, keepdim=True), reduction="none"),
    fused_loss=lambda x, y: F.softmax_with_cross_entropy(x, y.argmax(1, keepdim=True)),
    others=lambda x, y: (
        paddle.add_n([x, y]),
        x.dist(y),
        x.trace(),
        x.stanh(0.5, 2.0),
        x[0].diag(),
    ),
    grids=lambda x, y: (paddle.meshgrid(x[0], y[:, 0]), paddle.tensordot(x, y, [[0], [0]])),
    rows=lambda x, y: (x.gather_nd(y.argsort()[:, :2] % 4), x.index_sample(y.argsort())),
    scatter=lambda x, y: [x.scatter(paddle.to_tensor([2, 0]), y[:2], o) for o in (True, False)],
    recompute=lambda x, y: paddle.distributed.fleet.utils.recompute(lambda a, b: a * b, x, y),
    copies=lambda x, y: (paddle.as_tensor(x) * y, x.to("float64"), x.cpu(), x * np.arange(6.0)),
    embedding=lambda x, y: F.embedding(paddle.arange(4), x, padding_idx=-1),
    integers=lambda x, y: (F.one_hot(y.argmax(1), 6), F.max_pool1d(x[None], 2, return_mask=True)),
    out=lambda x, y: paddle.add(x, y, out=paddle.empty_like(x)),
    stopped=stopped,
    written=written,
)
def test_a_program_gives_the_results_and_gradients_of_its_function(function):
    check(function, *pair())


def test_a_write_reaches_every_tensor_that_shares_the_memory():
    def function(x, y):
        z = x * y
        row, backwards = z[1], z[::-1]
        z[:, 2:].add_(y[:, 2:])
        z.reshape([-1]).scale_(2.0)
        x[0].copy_(z[3])
        y.set_value(np.ones((4, 6)))
        return z, row, backwards

    program = check(function, *pair(), gradient=False)
    assert list(program.outputs) == ["out", "out_1", "out_2", "after_x0", "after_x1"]


def test_each_cast_is_a_step():
    x, y = pair(dtype="float32")
    program = check(lambda x, y: (x + y).astype(x.dtype).clone(), x.half(), y, tolerance=1e-2)
    steps = [(step.op, step.results[0].dtype) for step in program.steps]
    assert steps == [("to", "float32"), ("add", "float32"), ("to", "float16")]


def test_a_function_that_was_kept_before_the_trace_is_followed():
    activations, product = {"gelu": F.gelu}, paddle.multiply
    check(lambda x, y, last=paddle.tanh: last(product(activations["gelu"](x), y)), *pair())
    check(F.silu, randn(3))
    assert activations == {"gelu": F.gelu} and product is paddle.multiply


def test_a_transformer_layer_is_traced():
    layer = nn.TransformerEncoderLayer(6, 2, 8, activation="gelu").to(dtype="float64")
    layer.eval()
    program = check(layer, randn(2, 3, 6), tolerance=1e-7)
    assert list(program.inputs) == ["x0", *dict(layer.named_parameters())]


def test_tracing_leaves_the_users_state_alone():
    norm, before = nn.BatchNorm1D(6).to(dtype="float64"), dict(vars(paddle.Tensor))

    def function(x):
        norm.weight.set_value(norm.weight * 2)
        norm.bias.stop_gradient = True
        return norm(x) + norm._variance

    assert list(held_tensors("paddle", function)) == ["norm.weight", "norm.bias"]
    assert "after_norm.weight" in program_of(function, randn(4, 6)).outputs
    assert norm.weight.tolist() == norm._variance.tolist() == [1] * 6
    assert not norm.bias.stop_gradient and dict(vars(paddle.Tensor)) == before
    check(function, randn(4, 6), tolerance=1e-6)


class Doubled(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


doubled = Doubled.apply


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (
            lambda x: F.temporal_shift(x[None, None], 1),
            "temporal_shift .test_tracing_paddle.py, line .*no such",
        ),
        (lambda x: x + paddle.randn(x.shape), "randn .*random"),
        (lambda x: F.dropout(x), "dropout is on"),
        (lambda x: paddle.to_tensor(x.numpy()), "Tensor.numpy"),
        (lambda x: Doubled.apply(x), "PyLayer Doubled"),
        (lambda x: doubled(x), "PyLayer Doubled"),
        (lambda x: x.stop_gradient or x.register_hook(paddle.neg), "register_hook"),
        (lambda x: paddle._C_ops.relu(x), "Call that function by its name"),
        (lambda x: x._copy_to(x.place, True) + 1, "cannot be followed"),
    ],
)
def test_what_cannot_be_traced_is_refused(function, words):
    with pytest.raises(Untraceable, match=words):
        program_of(function, randn(4, 6))


def test_an_error_of_the_function_passes_through():
    with pytest.raises(ValueError, match="InvalidArgument"):
        program_of(lambda x: x @ x, randn(4, 6))
