"""A function or a module as the first argument of `opdiff.check`."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import opdiff
from opdiff import Input
from opdiff.engine.errors import UsageError


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def check(reference, fn, *args, **options):
    given = {"args": args} if args else {}
    return opdiff.check(reference, fn, **{"isolate": False, "examples": 4, **given, **options})


def exit_status(script, kernel=None):
    """Run a finding's script here, on the kernel that it holds or on another."""
    lines = [line for line in script.splitlines() if not (kernel and line.startswith("kernel = "))]
    with pytest.raises(SystemExit) as end:
        exec("\n".join(lines), {"kernel": kernel})
    return end.value.code


def add_rms_norm(x, residual, weight):
    total = x + residual
    return F.rms_norm(total, weight.shape, weight, 1e-6), total


def fused(eps=1e-6, columns=lambda n: n):
    def kernel(a, b, w):
        total = a.float() + b.float()
        squares = total[..., : columns(total.shape[-1])].square().sum(-1, keepdim=True)
        out = total * torch.rsqrt(squares / total.shape[-1] + eps) * w.float()
        return out.to(a.dtype), total.to(a.dtype)

    return kernel


def norm_args(rows=4, width=96, dtype=torch.float32):
    return (
        randn(rows, width, dtype=dtype),
        randn(width, rows, dtype=dtype).T,
        torch.ones(width).to(dtype),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_sound_kernel_passes_and_a_wrong_eps_does_not(dtype):
    result = check(add_rms_norm, fused(), *norm_args(dtype=dtype))
    assert result.ok, result
    assert (result.op, result.cases, result.not_run) == ("add_rms_norm", 10, {})
    name = str(dtype).removeprefix("torch.")
    assert (
        max(result.resolution[name], result.gradient_resolution[name]) < 16 * torch.finfo(dtype).eps
    )

    (finding,) = check(add_rms_norm, fused(eps=1e-5), *norm_args(dtype=dtype)).findings
    assert (finding.check, finding.kind) == ("forward", "value")
    assert "x [4, 96], residual [4, 96], weight [96]" in finding.message
    assert ("tiny values" in finding.message) == (dtype == torch.bfloat16)
    assert "lost precision" not in finding.message
    assert finding.args["x"].size < 4 * 96
    assert (exit_status(finding.repro), exit_status(finding.repro, fused())) == (1, 0)


def test_a_finding_keeps_to_lengths_that_the_kernel_supports():
    def whole_tiles(eps):
        return fused(eps, lambda n: n // 32 * 32)

    (finding,) = check(add_rms_norm, whole_tiles(1e-3), *norm_args(), checks=["forward"]).findings
    assert finding.args["x"].shape == (1, 32)
    assert "The smallest shapes that show it are x [1, 32]" in finding.message
    assert exit_status(finding.repro, whole_tiles(1e-6)) == 0


def softmax(x):
    return torch.softmax(x.float(), -1).to(x.dtype)


def layer_norm(x):
    return F.layer_norm(x, x.shape[-1:])


def one_pass(x):
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * torch.rsqrt((x * x).mean(-1, keepdim=True) - mean * mean + 1e-5)


def half_sum(x):
    total = torch.zeros_like(x[:, 0])
    for part in x.split(4, 1):
        total = total + part.sum(1)
    return total


@pytest.mark.parametrize(
    ("reference", "kernel", "dtype"),
    [
        (softmax, lambda x: x.exp() / x.exp().sum(-1, keepdim=True), torch.float32),
        (layer_norm, one_pass, torch.float32),
        (lambda x: x.sum(1), half_sum, torch.bfloat16),
        (lambda x: x.amax(1), lambda x: x[:, :-1].amax(1), torch.bfloat16),
        (lambda x: x.amax(1), lambda x: x.amax(1).clamp(min=0), torch.float32),
        (lambda x: 30 * torch.tanh(x / 30), lambda x: x.clone(), torch.bfloat16),
        (softmax, torch.zeros_like, torch.bfloat16),
    ],
)
def test_four_further_cases_show_the_usual_faults(reference, kernel, dtype):
    x = randn(2, 2048, dtype=dtype) / 8
    assert check(reference, kernel, x, checks=["forward"]).findings


def test_ones_as_the_data_do_not_keep_the_further_cases_positive():
    assert check(torch.relu, torch.clone, torch.ones(4, 8), checks=["forward"]).findings


def rope(q, cos, sin):
    a, b = q.chunk(2, -1)
    return q * cos + torch.cat([-b, a], -1) * sin


def half_rope(sign):
    def kernel(q, cos, sin):
        (a, b), cos, sin = (
            q.chunk(2, -1),
            cos.detach().chunk(2, -1)[0],
            sin.detach().chunk(2, -1)[0],
        )
        return torch.cat([a * cos - b * sin, b * cos + sign * a * sin], -1)

    return kernel


def test_equal_halves_stay_equal_and_a_gradient_that_was_not_asked_for_may_be_missing():
    angles = torch.arange(6.0)[:, None] / 10 ** torch.linspace(0, 3, 32)
    q, cos, sin = randn(2, 6, 64), angles.cos().repeat(1, 2), angles.sin().repeat(1, 2)
    result = check(rope, half_rope(1), q, cos, sin)
    assert result.ok, result
    assert list(result.not_run) == [f"`fn` gives no gradient of {name}" for name in ("cos", "sin")]

    (finding,) = check(rope, half_rope(-1), q, cos, sin).findings
    assert finding.args["q"].shape[-1] < 64
    assert exit_status(finding.repro, half_rope(1)) == 0

    (finding,) = check(rope, half_rope(1), q.requires_grad_(), cos.requires_grad_(), sin).findings
    assert "grad_cos" in finding.message and "gives no gradient for it" in finding.message


def test_new_data_keep_masks_ranges_and_the_domain():
    calls = []

    def reference(x, hidden, switches, gate, p, variance, weight):
        y = torch.softmax(x + hidden, -1) * switches * gate * weight
        return y + p * torch.rsqrt(variance) + torch.sqrt(4 - x.detach().mean(-1, keepdim=True))

    def kernel(*args):
        calls.append(args)
        return reference(*args)

    x, hidden = randn(8, 8), torch.full((8, 8), -1e9).triu(1)
    args = x, hidden, (x > 0).float(), x.sigmoid(), x.softmax(-1), x.exp(), torch.ones(8)
    assert check(reference, kernel, *args, checks=["forward"]).ok
    assert len(calls) == 5
    for new, *kept, gate, p, variance, _ in calls[1:]:
        assert not torch.equal(new, x) and new.mean(-1).max() < 4
        assert all(map(torch.equal, kept, args[1:3]))
        assert 0 <= gate.min() < gate.max() <= 1 and not torch.equal(gate, args[3])
        assert torch.allclose(p.sum(-1), torch.ones(8)) and variance.min() > 0
    assert calls[1][-1].std() > 0


def test_outputs_may_be_nested_and_of_any_type_in_any_order():
    def reference(out, upstream, *rest):
        best = out.max(-1)
        return {
            "at": best.indices,
            "parts": [(best.values * upstream).half(), None, (rest[0] * 2,)],
        }

    def kernel(factor):
        def run(x, y, z):
            twice = z.detach() * (2 - factor) + z * factor
            return {"parts": ((x.amax(-1) * y).half(), twice), "at": x.argmax(-1)}

        return run

    args = randn(4, 20), randn(4), randn(6, dtype=torch.bfloat16)
    assert check(reference, kernel(2), *args).ok
    (finding,) = check(reference, kernel(1), *args).findings
    assert "grad_rest0[" in finding.message
    assert list(finding.args) == ["out", "upstream", "rest0"]
    assert (exit_status(finding.repro), exit_status(finding.repro, kernel(2))) == (1, 0)
    (finding,) = check(lambda x: x.half(), lambda x: x.clone(), randn(4)).findings
    assert "out is float32, expected float16" in finding.message


def test_an_output_without_a_gradient_is_a_finding_unless_the_reference_has_none():
    def kernel(x):
        return x * 2, x.sum(-1).detach()

    (finding,) = check(lambda x: (x * 2, x.sum(-1)), kernel, randn(3, 5)).findings
    assert "out_1 is not attached to autograd" in finding.message
    assert exit_status(finding.repro) == 1
    assert check(kernel, kernel, randn(3, 5)).ok


def test_float8_goes_in_and_comes_out():
    def requantise(q, scale, dtype, top=448):
        x = q.float() * scale
        step = x.abs().amax(-1, keepdim=True) / top
        return (x / step).to(dtype), step

    args = (8 * randn(4, 32)).to(torch.float8_e4m3fn), torch.tensor(0.1), torch.float8_e4m3fn
    result = check(requantise, requantise, *args, checks=["forward"])
    assert result.ok, result
    faulty = check(requantise, lambda *x: requantise(*x, 240), *args, checks=["forward"])
    assert exit_status(faulty.findings[0].repro) == 1


def test_what_the_reference_writes_is_an_output():
    def step(p, m, g, beta=0.9):
        m.mul_(beta).add_(g, alpha=1 - beta)
        p.sub_(m / 4)

    args = randn(40), randn(41)[1:], randn(42)[2:]
    before = [x.clone() for x in args]
    assert check(step, step, *args).ok
    (finding,) = check(step, lambda p, m, g: step(p, m.clone(), g), *args).findings
    assert "m[" in finding.message
    assert (exit_status(finding.repro), exit_status(finding.repro, step)) == (1, 0)
    assert all(map(torch.equal, args, before))


def test_a_kernel_that_autograd_cannot_enter_has_no_gradient_unless_one_is_asked_for():
    def kernel(x):
        return torch.from_numpy(2 * x.numpy())

    assert check(lambda x: 2 * x, kernel, randn(5)).ok
    assert not check(lambda x: 2 * x, kernel, randn(5).requires_grad_()).ok


class Scaled(torch.nn.Module):
    """With `forgets`, its backward pass takes the weight to be ones, as it is at first."""

    def __init__(self, forgets=False):
        super().__init__()
        self.weight, self.forgets = torch.nn.Parameter(torch.ones(16)), forgets

    def forward(self, x):
        return x.detach() * self.weight + (x - x.detach()) if self.forgets else x * self.weight


def test_parameters_are_renewed_converted_and_judged_and_stay_as_they_were():
    layers = torch.nn.Linear(8, 16), torch.nn.BatchNorm1d(16), Scaled()
    reference, x = torch.nn.Sequential(*layers), randn(6, 8)
    twin, before = copy.deepcopy(reference), copy.deepcopy(reference.state_dict())
    result = check(reference, twin, x, dtypes=["float32", "float64"], examples=1)
    assert result.ok and not result.not_run, result
    for module in (reference, twin):
        assert all(torch.equal(x, before[name]) for name, x in module.state_dict().items())
        assert all(x.grad is None and x.dtype == torch.float32 for x in module.parameters())

    (finding,) = check(Scaled(), Scaled(forgets=True), randn(3, 16)).findings
    assert "grad_x[" in finding.message
    assert (exit_status(finding.repro), exit_status(finding.repro, Scaled())) == (1, 0)

    layer = Scaled()
    (finding,) = check(layer, lambda x: x * layer.weight.detach(), randn(3, 16)).findings
    assert "grad_weight[" in finding.message


def test_parameters_without_a_counterpart_are_listed_and_cannot_be_converted():
    layer = torch.nn.Linear(8, 4, bias=False)
    table = layer.weight.detach().T.clone()
    result = check(layer, lambda x: x @ table, randn(3, 8), examples=1)
    assert result.ok
    assert list(result.not_run) == ["no gradient of weight: `fn` holds no parameter that matches"]
    with pytest.raises(UsageError, match="Convert both yourself"):
        check(layer, lambda x: x @ table, randn(3, 8), dtypes=["bfloat16"])


def test_inputs_describe_the_calls():
    def reference(x, labels, weight, *, reduction="mean"):
        return F.cross_entropy(x.float() * weight, labels, reduction=reduction)

    calls = []

    def kernel(logits, target, scale, reduction, tile=1):
        calls.append((logits.dtype, scale.dtype, reduction))
        kept = (logits.float() * scale)[:, : logits.shape[1] // tile * tile]
        losses = kept.logsumexp(-1) - (logits.float() * scale).gather(1, target[:, None])[:, 0]
        return losses.sum() if reduction == "sum" else losses

    inputs = {
        "x": "M V",
        "labels": Input("M", high="V"),
        "weight": Input("V", dtype="float32"),
        "reduction": ["sum", "none"],
    }
    options = {
        "inputs": inputs,
        "dims": {"M": [2, 5], "V": range(8, 70, 4)},
        "dtypes": ["bfloat16"],
    }
    result = check(reference, kernel, **options)
    assert result.ok, result
    assert set(calls) == {(torch.bfloat16, torch.float32, how) for how in ("sum", "none")}

    def faulty(*args, reduction):
        return kernel(*args, reduction, tile=8)

    (finding,) = check(reference, faulty, **options, checks=["forward"]).findings
    assert finding.args["x"].shape[0] == 2 and finding.args["x"].shape[1] % 8


def test_no_pass_is_earned_where_zeros_would_pass():
    result = check(lambda x: x * 0, torch.zeros_like, randn(9), checks=["forward"])
    assert "only zeros" in result.shortfalls[0]

    def noise(x):
        return x * 2, (x + 2.0**40) - 2.0**40

    result = check(noise, lambda x: (x * 2, 0 * x), randn(9), checks=["forward"])
    assert not result.ok


def test_a_call_that_cannot_be_traced_is_refused_in_whichever_case_it_arises():
    def reference(x):
        return torch.special.bessel_j0(x) if (x > 50).any() else x + 1

    with pytest.raises(UsageError, match=r"bessel_j0 \(test_reference_functions.py, line \d+\)"):
        check(reference, lambda x: x + 1, randn(64))


WIDE = torch.zeros(1).expand(2**15)


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        (softmax, {}, "needs `args` or `inputs`"),
        (softmax, {"args": (WIDE, WIDE)}, "the reference raised TypeError"),
        (softmax, {"args": ({},)}, "x in `args`: a dict"),
        (softmax, {"inputs": {"y": "N"}}, "lacks x"),
        (softmax, {"inputs": {"x": "N", "y": "N"}}, "unknown parameter"),
        (softmax, {"inputs": {"x": "N"}, "dims": {"N": range(1, 2**40)}}, "too large"),
        (softmax, {"inputs": {"x": "N"}, "reference_tensors": "numpy"}, "reference_tensors"),
        (lambda x: x.expand(2**15, -1)[0], {"args": (WIDE,)}, "too large"),
        (rope, {"args": (randn(2),) * 3}, r"fn cannot be called with \(q, cos, sin\)"),
        (3, {}, "an operator's name"),
    ],
)
def test_wrong_usage_is_refused_with_its_cause(reference, options, message):
    with pytest.raises(UsageError, match=message):
        opdiff.check(reference, lambda x: x, isolate=False, **options)


def test_a_numpy_kernel_with_a_vjp_and_an_operator_object():
    def vjp(factor):
        return lambda upstream, index, x: factor * np.bincount(index, upstream, 9).astype(x.dtype)

    args = np.array([3, 1, 3]), randn(9).numpy()
    assert check(lambda i, x: x[i], lambda i, x: x[i], *args, vjp=vjp(1)).ok
    assert check(lambda i, x: x[i], lambda i, x: x[i], *args, vjp=vjp(2)).findings

    flip = opdiff.Operator(lambda x: x[::-1], arguments=lambda d: {"x": d.tensor([5])}, error=None)
    assert check(flip, lambda x: x[::-1], dtypes=["float32"]).ok
    assert check(flip, lambda x: x, args[1]).findings


def test_an_accepted_finding_is_known_the_next_time(tmp_path):
    options = {"examples": 1, "checks": ["forward"]}
    args = norm_args(2, 32, torch.bfloat16)
    assert check(add_rms_norm, fused(1e-5), *args, out=tmp_path, **options).findings
    (draft,) = tmp_path.glob("repro/*.toml")
    result = check(add_rms_norm, fused(1e-5), *args, known=draft, **options)
    assert result.known and not result.findings, result


def test_a_compiled_function_and_its_parameters_go_to_a_worker():
    layer = torch.nn.Linear(16, 4)
    kernel = torch.compile(lambda x: x @ layer.weight.T + layer.bias.detach(), backend="eager")
    (finding,) = check(layer, kernel, randn(1, 16), examples=0, isolate=True).findings
    assert "grad_bias[" in finding.message


def test_the_reference_gets_a_view_as_it_lies_in_memory():
    q = randn(2, 6, 4, 8).transpose(1, 2)
    assert check(
        lambda q: q.transpose(1, 2).view(12, 32), lambda q: q.transpose(1, 2).reshape(12, 32), q
    ).ok


def test_a_reference_without_autograd_has_no_gradient_check():
    result = check(torch.no_grad()(torch.tanh), torch.tanh, randn(9).requires_grad_(), examples=0)
    assert result.ok and list(result.not_run) == ["the reference has no gradient"]


def test_on_special_values_a_kernel_may_go_wrong_only_where_its_reference_does():
    options = {"inputs": {"x": "4 N"}, "dims": {"N": [20]}, "dtypes": ["float32"], "examples": 12}
    assert check(lambda x: F.silu(x), F.silu, checks=["special"], **options).ok
    leaky = check(
        lambda x: x.relu(), lambda x: x.relu() + 0 * x.sum(), checks=["special"], **options
    )
    assert "with special values" in leaky.findings[0].message


def test_an_argument_that_is_overwritten_behind_autograd_gives_no_gradient():
    def kernel(x, residual, weight):
        with torch.no_grad():
            out, total = add_rms_norm(x, residual, weight)
            residual.copy_(total)
        return out, residual.view(x.shape)

    result = check(add_rms_norm, kernel, *norm_args(), mutates=["residual"])
    assert result.ok and "no gradient" in result.not_run and not result.gradient_resolution


def test_a_wrong_divisor_is_not_called_lost_precision():
    def rms_norm(x, weight, lost=0):
        return x * torch.rsqrt(x.square().sum(-1, keepdim=True) / (x.shape[-1] - lost)) * weight

    x, weight = torch.linspace(-1, 1, 16)[None], torch.ones(16)
    # Most errors are tiny beside the largest result, although each is 3% of its own.
    weight[:15] = 0.01
    result = opdiff.check(
        lambda x, weight: rms_norm(x, weight),
        lambda x, weight: rms_norm(x, weight, lost=1),
        args=(x, weight),
        checks=["forward"],
        examples=0,
    )
    assert not result.ok
    assert "lost precision" not in str(result)


@pytest.mark.parametrize("slope", [2, 3])
@pytest.mark.parametrize("viewed_again", [False, True])
def test_an_autograd_function_that_returns_a_view_of_its_argument_has_its_gradient_judged(
    slope, viewed_again
):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            x.detach().numpy()[...] *= 2
            return x.t().t()

        @staticmethod
        def backward(ctx, upstream):
            return slope * upstream

    result = opdiff.check(
        lambda x: 2 * x,
        lambda x: Double.apply(x)[:] if viewed_again else Double.apply(x),
        args=(torch.linspace(-1, 1, 32).reshape(2, 16).requires_grad_(),),
        mutates=["x"],
        examples=1,
        isolate=False,
    )
    assert result.ok == (slope == 2), result
    assert [finding.check for finding in result.findings] == ["gradient"] * (slope == 3)
