"""A traced torch function computes what the function does, or is refused."""

import collections
import functools
import random
import threading

import numpy as np
import pytest
from traced import assert_traces, evaluate, signatures, table, traced

from opdiff.adapters.program import DETACH
from opdiff.adapters.tracing import Untraceable, held_tensors, trace
from opdiff.adapters.tracing.promotion import DATA, takes_tensor
from opdiff.cases import catalogue
from opdiff.engine.params import Data, Index

torch = pytest.importorskip("torch")
F, nn = torch.nn.functional, torch.nn
check, program_of = functools.partial(assert_traces, "torch"), functools.partial(traced, "torch")


def randn(*shape, dtype=torch.float64, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def pair(**options):
    return randn(4, 6, **options), randn(4, 6, seed=1, **options)


def ops_of(program):
    return [step.op for step in program.steps]


@table(
    rms_norm=lambda x, y: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * y,
    operators=lambda x, y: (1 - x, 2 / y, 2**x, -x.data // 0.3, x % 0.7, abs(x), x @ y.T, +x),
    logic=lambda x, y: (~(x > 0) & (y <= x) | (x == y), (x > 0) + 1, (x > 0) * y, (x > 0).sum()),
    rope=lambda x, y: torch.cat((-x[..., 3:], x[..., :3]), dim=-1) * y.sin(),
    views=lambda x, y: (x.view(2, -1).t(), x.permute(1, 0).flatten(), y[None].expand(2, -1, -1)),
    like=lambda x, y: (x.view_as(y), x[0].expand_as(y), x.mT, x.select(1, 2), *y.unbind(0)),
    indexing=lambda x, y: (x[y > 0], x[[0, 2]], x[:, None, ::2], x[y.argmax(0), torch.arange(6)]),
    other_indices=lambda x, y: (x[np.array([1, 1])], x[True], x[range(2)], x[np.int64(1)]),
    choices=lambda x, y: (*x.topk(2), *x.max(1), x.max(), torch.max(x, y), x.where(y > 0, 0.0)),
    creation=lambda x, y: (x.new_ones(2), torch.full_like(x, 3), torch.eye(3), torch.arange(2, 9)),
    python_data=lambda x, y: (x * torch.tensor([0.1] * 6), x + torch.from_numpy(np.arange(6.0))),
    einsum=lambda x, y: torch.einsum("ij,kj->ik", x, y).softmax(-1),
    loss=lambda x, y: F.cross_entropy(x, y.argmax(1)) + F.cross_entropy(x, y.softmax(1)),
    margins=lambda x, y: F.margin_ranking_loss(x, y, x.sign()) + F.triplet_margin_loss(x, y, x * y),
    attention=lambda x, y: F.scaled_dot_product_attention(x[None], y[None], y[None], x[:, :4] < 1),
    windows=lambda x, y: (x.unfold(1, 3, 2), x.as_strided((2, 2), (7, 2), 1), *y.hsplit(2)),
    detach=lambda x, y: x + (x.round() - x).detach() + x.data * y,
    no_grad=lambda x, y: x * torch.no_grad()(torch.mul)(x, y),
    inner_module=lambda x, y: nn.LayerNorm(6, dtype=x.dtype)(x) * nn.Parameter(y),
    checkpoint=lambda x, y: torch.utils.checkpoint.checkpoint(torch.mul, x, y, use_reentrant=True),
    foreach=lambda x, y: torch._foreach_add([x, y], [y, y], alpha=2),
)
def test_a_program_gives_the_results_and_gradients_of_its_function(function):
    check(function, *pair())


@table(
    exp2=lambda x, y: (x.exp2(), x.erfc(), torch.special.ndtr(x), x.deg2rad(), x.rad2deg()),
    signs=lambda x, y: (x.sgn(), x.signbit(), (x / 0).isposinf(), x.ldexp(y.data.round())),
    xlogy=lambda x, y: (torch.xlogy(x.relu(), y.abs()), torch.xlogy(2, y.abs()), x.xlogy(3)),
    fmod=lambda x, y: (x.fmod(y), x.fmod(-0.3), (x * 9).long().fmod(4)),
    shifts=lambda x, y: ((x * 99).int() >> 2, (x * 99).long() << y.abs().long()),
    var_mean=lambda x, y: (torch.var_mean(x, -1, False, True), torch.std_mean(y), x.aminmax(dim=0)),
    addr=lambda x, y: (x.addr(y[:, 0], y[0], beta=2, alpha=3), x[:, 0].addmv(x, y[0]), x.mv(y[0])),
    tensordot=lambda x, y: (torch.tensordot(x, y), torch.tensordot(x, y, ([0], [0])), x.inner(y)),
    products=lambda x, y: (torch.linalg.vecdot(x, y), torch.linalg.multi_dot([x, y.T, x])),
    index_copy=lambda x, y: x.index_copy(-1, torch.tensor([4, 1]), y[:, :2]),
    scatters=lambda x, y: (x.slice_scatter(y[:2], 0, 1, 3), x.select_scatter(y[0], 0, 2)),
    meshgrid=lambda x, y: (torch.meshgrid(x[0], y[:, 0], indexing="xy"), x.diag(1), x[0].diag()),
    stacks=lambda x, y: (torch.hstack([x, y]), torch.vstack([x[0], y]), x.fliplr(), x.trace()),
    functional=lambda x, y: (F.softmin(x, 1), F.threshold(x, 0.1, 7.0), F.pairwise_distance(x, y)),
    huber=lambda x, y: (F.huber_loss(x, y, delta=0.5), x.dist(y, 3), x.norm(dim=1), x.norm()),
    counts=lambda x, y: (x.histc(5, -1, 1).detach(), x.logaddexp2(y), torch.atleast_3d(x)),
    special=lambda x, y: (x.abs().polygamma(1), torch.special.polygamma(2, y.abs()), *x.frexp()),
    more_forms=lambda x, y: (
        torch.threshold(x, 0.1, 7),
        torch.pairwise_distance(x, y),
        x.diagflat(),
    ),
    weight_norm=lambda x, y: torch._weight_norm(x, y[:, :1]),
)
def test_a_rarer_function_is_traced_as_an_operator_or_through_its_definition(function):
    check(function, *pair())


def test_rotary_embeddings_are_traced_through_their_complex_numbers():
    table = torch.polar(torch.ones(9, 3, dtype=torch.float64), randn(9, 3))

    def rope(x, y):
        z = torch.view_as_complex(x.reshape(4, 3, 2))
        turn = torch.polar(y[:, 3:].abs(), y[:, :3]).conj()
        return torch.view_as_real(z * table[:4].view(1, 4, 3)).flatten(2), (2j * z * turn).imag

    check(rope, *pair())


def test_definitions_for_narrow_types_give_their_values():
    def function(x, y):
        a, b = x.to(torch.float8_e4m3fn), y.to(torch.float8_e4m3fn).T
        scaled = torch._scaled_mm(a, b, x[0, 0], y[0, 0], out_dtype=torch.float32)
        grouped = torch._grouped_mm(x, y.view(2, 16, 8), torch.tensor([5, 16], dtype=torch.int32))
        return scaled, grouped, x.frexp(), x.round().frexp()

    x, y = (randn(16, 16, dtype=torch.float32, seed=seed) for seed in (0, 1))
    check(function, x, y, tolerance=1e-5)


def assigned(x, y):
    out = torch.empty_like(x)
    out[..., :3] = x[..., 3:] * y[..., :3]
    out[..., 3:] = 1.5
    out[y > 1] = 0
    out[1] += y[2]
    return out


def through_a_flat_view(x, y):
    z = x * y
    row = z[1]
    z.view(-1).add_(1)
    return z, row


def through_overlapping_views(x, y):
    z = x.clone()
    left = z.narrow(1, 0, 3)
    wide, crossing = z[0].expand(3, 6), z.T[2:5, 1:]
    left.mul_(y[:, :3])
    crossing[1].copy_(y[0, :3])
    z.diagonal().zero_()
    return z, left, wide, crossing


def a_copy_is_no_view(x, y):
    z = x + y
    copy, view = z.T.reshape(-1), z.reshape(-1)
    copy.add_(1)
    view.sub_(2)
    z.contiguous().mul_(3)
    z.clone().neg_()
    return z, copy


def to_arguments(x, y):
    y += x
    F.relu(x[:2], inplace=True)
    return y * 2


def unseen_by_autograd(x, y):
    z = x * y
    z.detach()[0].add_(x[1])
    with torch.no_grad():
        z[:, 1] += y[:, 2]
    w = x + y
    w.data = w.data.round()
    return z * 2, w * y


def reshaped_in_place(x, y):
    z = x * y
    row = z[0]
    z.t_().unsqueeze_(0).add_(1)
    return z, row, x.clone().fmod_(1).fill_diagonal_(2), y.clone().fill_(x[0, 0]), x.clone().gt_(0)


@table(
    **{
        f.__name__: f
        for f in (
            assigned,
            through_a_flat_view,
            through_overlapping_views,
            a_copy_is_no_view,
            to_arguments,
            unseen_by_autograd,
            reshaped_in_place,
        )
    }
)
def test_a_write_reaches_every_tensor_that_shares_the_memory(function):
    check(function, *pair())


def test_out_is_written_to():
    def function(x, y):
        x.chunk(2)[1].mul_(2)
        torch.add(x[0], 1, out=y[1])
        total = torch.sum(x.float(), 0, out=torch.empty(0, dtype=torch.float64))
        return total, torch.max(x, 0, out=(y[2], torch.empty(6, dtype=torch.int64)))

    program = check(function, *pair(), gradient=False)
    assert list(program.outputs) == ["out", "out_1", "out_2", "after_x0", "after_x1"]


def test_an_optimiser_step_gives_only_its_writes():
    @torch.no_grad()
    def step(p, g):
        p.add_(g, alpha=-0.1).mul_(0.9)

    program = check(step, *pair())
    assert (list(program.outputs), program.length) == (["after_x0"], 0)
    assert ops_of(program) == [DETACH, DETACH, "add", "mul"]


def test_an_element_that_is_never_written_is_nan():
    def function(x):
        out = torch.empty(3)
        out[:2] = x
        return out

    program = program_of(function, torch.ones(2))
    got = evaluate(program, {"x0": np.ones(2)})[program.outputs["out"]]
    np.testing.assert_equal(got, [1, 1, np.nan])


def autocast(x, y):
    with torch.autocast("cpu", torch.bfloat16):
        return F.linear(y, y)


@pytest.mark.parametrize(
    ("function", "steps"),
    [
        (lambda x, y: x + y, "to:float32 add:float32"),
        (lambda x, y: x + y[0, 0], "getitem:float32 to:float16 add:float16"),
        (lambda x, y: x.add_(y), "to:float32 add:float32 to:float16"),
        (lambda x, y: x < y, "to:float32 lt:bool"),
        (lambda x, y: x.int() < 0.5, "to:int32 to:float32 lt:bool"),
        (lambda x, y: x == 0.1, "full:float16 eq:bool"),
        (lambda x, y: x == 0.75, "eq:bool"),
        (lambda x, y: x.int().add_(y.long()), "to:int32 to:int64 to:int64 add:int64 to:int32"),
        (lambda x, y: x.int() / 2, "to:int32 to:float32 div:float32"),
        (lambda x, y: x.int().sum(), "to:int32 sum:int64"),
        (lambda x, y: torch.cat([x, y]), "to:float32 cat:float32"),
        (lambda x, y: torch.where(y > 0, x, y), "gt:bool to:float32 where:float32"),
        (lambda x, y: x.__setitem__(..., y), "to:float16 setitem:float16"),
        (lambda x, y: x.softmax(1, dtype=torch.float32), "to:float32 softmax:float32"),
        (lambda x, y: y.sum(dtype=torch.float16), "to:float16 sum:float16"),
        (lambda x, y: F.layer_norm(x, (4, 6), y), "to:float32 layer_norm:float32 to:float16"),
        (lambda x, y: F.dropout(x.to("cpu").half().clone().contiguous(), 0.5, False), ""),
        (lambda x, y: (x.exp(), y.type_as(x))[1], "to:float16"),
        (autocast, "to:bfloat16 linear:bfloat16"),
    ],
)
def test_each_cast_is_a_step(function, steps):
    x, y = pair(dtype=torch.float32)
    program = check(function, x.half(), y, tolerance=2e-2)
    assert [f"{step.op}:{step.results[0].dtype}" for step in program.steps] == steps.split()


def test_the_tracer_knows_the_role_of_every_tensor_parameter():
    for op in catalogue.FAMILY_OF:
        for name, role in catalogue.load(op).params.items():
            assert name in DATA or not isinstance(role, Data), (op, name)
            assert takes_tensor(op, name) == isinstance(role, Data | Index), (op, name)
        for name in signatures(op).keys() - catalogue.load(op).params.keys():
            assert not takes_tensor(op, name), (op, name)


@table(
    item=lambda x, n: x * n.item(),
    branch=lambda x, n: x if n else -x,
    slice=lambda x, n: x[:n],
    index=lambda x, n: x[n],
    size=lambda x, n: x.view(n, -1),
    zeros=lambda x, n: torch.zeros(n, 3),
    arange=lambda x, n: torch.arange(n),
    option=lambda x, n: x.topk(n),
    equal=lambda x, n: x * torch.equal(n, n + 1),
)
def test_values_that_python_takes_are_noted(function):
    (read,) = check(function, randn(4, 6), torch.tensor(2)).reads
    assert read.source == f"test_tracing.py, line {function.__code__.co_firstlineno}"


def test_shapes_and_strides_are_free_to_read():
    assert not check(lambda x: x * x.shape[0] * x.stride(0) * len(str(x)[:6]), randn(2, 3)).reads


def test_results_are_flattened_in_order():
    named = collections.namedtuple("Named", "a b")
    program = check(lambda x, y: {"a": named(x + 1, None), "b": [y, (x * y,)]}, *pair())
    assert (list(program.outputs), program.length) == (["out", "out_1", "out_2"], 3)
    assert program_of(lambda x: x, randn(2)).length is None


def test_a_list_of_tensors_gives_numbered_inputs():
    program = trace("torch", torch.cat, {"xs": list(pair()), "dim": 1}, {}, signatures)
    assert list(program.inputs) == ["xs_0", "xs_1"]


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x)
    backward = staticmethod(lambda ctx, gradient: -gradient)


def caught(x):
    try:
        return x.numpy().sum() * x
    except Exception:
        return x


def in_a_thread(x):
    made = []
    thread = threading.Thread(target=lambda: made.append(x * 2))
    thread.start()
    thread.join()
    return made[0] + 1


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (
            lambda x: torch.special.bessel_j0(x),
            "bessel_j0 .test_tracing.py, line .*no such operator",
        ),
        (lambda x: x + torch.randn_like(x), "randn_like .*random"),
        (lambda x: x * random.random(), "random"),
        (lambda x: F.dropout(x), "dropout is on"),
        (lambda x: F.scaled_dot_product_attention(x, x, x, dropout_p=0.1), "dropout is on"),
        (lambda x: x.data_ptr(), "data_ptr"),
        (lambda x: x.view(torch.int64), "view"),
        (lambda x: torch.fft.rfft(x).abs(), "complex128"),
        (lambda x: torch.vmap(torch.sin)(x), "vmap"),
        (lambda x: x.as_subclass(torch.Tensor), "cannot be followed"),
        (lambda x: Reversed.apply(x), "autograd.Function Reversed"),
        (lambda x: x.requires_grad and x.register_hook(torch.neg), "register_hook"),
        (lambda x: x[:1].as_strided((3,), (6,)), "as_strided"),
        (lambda x: x.unsqueeze_(0), "shape of an input"),
        (lambda x: F.avg_pool1d(x.long(), 2), "only floating"),
        (lambda x: torch.complex(x, x).mul_(2).real, "complex128"),
        (lambda x: x.sum().item(), "holds a float"),
        (caught, "Tensor.numpy"),
        (in_a_thread, "add .*another thread"),
    ],
)
def test_what_cannot_be_traced_is_refused(function, words):
    with pytest.raises(Untraceable, match=words):
        program_of(function, randn(4, 6))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript_is_refused():
    scripted = torch.jit.CompilationUnit("def double(x):\n    return x.mul_(2)\n").double
    with pytest.raises(Untraceable, match="TorchScript"):
        program_of(lambda x: (scripted(x), x)[1], randn(3))


@table(
    operator=lambda x: x @ x,
    definition=lambda x: torch.tensordot(x, x.T),
    spelling=lambda x: x.sum(1, 2, 3, 4),
    index=lambda x: x[1.5],
)
def test_an_error_of_the_function_passes_through(function):
    with pytest.raises((RuntimeError, TypeError, IndexError)) as own:
        function(randn(4, 6))
    with pytest.raises(own.type) as passed:
        program_of(function, randn(4, 6))
    assert str(passed.value) == str(own.value)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = nn.Linear(6, 6), nn.BatchNorm1d(6)
        self.register_buffer("total", torch.zeros(6))

    def forward(self, x):
        torch.manual_seed(1)
        self.linear.weight.data.mul_(2)
        self.linear.bias.requires_grad_(False)
        self.total = self.total + x.sum(0)
        self.cache = self.norm(self.linear(x))
        return self.cache + self.norm.running_var + self.total


def test_tracing_leaves_the_users_state_alone():
    module, x = Stateful().double(), randn(4, 6)
    before = {name: each.clone() for name, each in module.state_dict().items()}
    pending, state = module.linear.weight.square().sum(), torch.get_rng_state()
    program = program_of(module, x)
    assert "after_linear.weight" in program.outputs
    assert all(torch.equal(each, before[name]) for name, each in module.state_dict().items())
    assert all(each.requires_grad and each.grad is None for each in module.parameters())
    assert torch.equal(torch.get_rng_state(), state) and not hasattr(module, "cache")
    pending.backward()
    module.zero_grad()
    check(module, x)


def test_a_transformer_layer_is_traced_inside_its_python_functions():
    layer = nn.TransformerEncoderLayer(6, 2, 8, batch_first=True).double().eval()
    program = check(layer, randn(2, 3, 6))
    assert list(program.inputs) == ["x0", *dict(layer.named_parameters())]


def test_a_held_tensor_that_cannot_be_followed_matters_only_if_it_is_used():
    hooked, x = torch.ones(3, requires_grad=True), {"x": torch.ones(3)}
    hooked.register_hook(torch.neg)
    held = {"hooked": hooked, "complex": torch.ones(3) * 1j, "sparse": torch.eye(3).to_sparse()}
    assert ops_of(trace("torch", torch.exp, x, held, signatures)) == ["exp"]
    for name, tensor in held.items():
        with pytest.raises(Untraceable, match=name.removesuffix("ed")):
            trace("torch", tensor.add, x, held, signatures)


SCALE = torch.ones(6, requires_grad=True)


def test_held_tensors_have_the_names_that_the_user_gave_them():
    layer, fixed, shifts = nn.Linear(6, 6), torch.ones(6), [torch.ones(6, requires_grad=True)]

    def inner(x):
        return x * SCALE

    @torch.no_grad()
    def function(gain, x):
        return inner(layer(x)) * fixed * gain + shifts[0]

    bound = functools.partial(function, torch.ones((), requires_grad=True))
    names = {"gain", "layer.weight", "layer.bias", "shifts.0", "SCALE"}
    assert set(held_tensors("torch", bound)) == names
    assert list(held_tensors("torch", layer.forward)) == ["weight", "bias"]
    assert len(program_of(bound, torch.ones(6)).constants) == 1
