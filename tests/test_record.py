"""`opdiff.record`, and replaying what it wrote."""

import json
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import paddle
import pytest
import torch
from call_files import read, reasons
from command import opdiff as command
from command import results_in
from paddle.nn.functional import grid_sample as imported_by_name
from torch.nn import functional

import opdiff
from opdiff.cases import catalogue
from opdiff.engine.errors import UsageError
from opdiff.engine.files.stored import dump_case, load_case
from opdiff.engine.layouts import as_tensor, laid_out

ROOT = Path(__file__).parents[1]
MODELS = runpy.run_path(str(ROOT / "examples/record_models.py"))
SAMPLE = (ROOT / "tests/data/recording-1.jsonl").read_text()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "calls.jsonl"


def texts(file):
    calls, parsed = read(file)
    assert not parsed.left_out and not parsed.errors
    return [call.text for call in calls]


def test_both_resnets_make_the_same_calls(tmp_path, capsys):
    ours, theirs = MODELS["resnet50"]().eval(), paddle.vision.models.resnet50()
    theirs.eval()
    with opdiff.record(tmp_path / "a.jsonl"), torch.no_grad():
        ours(torch.zeros(1, 3, 64, 64))
    with opdiff.record(tmp_path / "b.jsonl"), paddle.no_grad():
        theirs(paddle.zeros([1, 3, 64, 64]))
    (a, lacks), (b, lacks_too) = read(tmp_path / "a.jsonl"), read(tmp_path / "b.jsonl")
    counts = Counter(call.op for call in a for _ in range(call.line.count))
    assert counts == {"conv2d": 53, "batch_norm": 53, "relu": 49, "add": 16} | dict.fromkeys(
        ("max_pool2d", "adaptive_avg_pool2d", "linear", "flatten", "full"), 1
    )
    assert {(o.text, o.line.count, o.checks) for o in a if o.op != "adaptive_avg_pool2d"} == {
        (o.text, o.line.count, ("forward",)) for o in b if o.op != "adaptive_avg_pool2d"
    }
    assert not lacks.missing and not lacks_too.missing
    assert f"176 catalogue calls, {len(a)} of them distinct" in capsys.readouterr().err


def test_a_spatial_transformer_meets_a_crash_when_it_is_ported(file, tmp_path):
    model = MODELS["SpatialTransformer"]()
    with opdiff.record(file):
        model(torch.randn(2, 1, 28, 28)).sum().backward()
    done = command("replay", file.name, "--backend", "paddle", "--no-known", cwd=tmp_path)
    assert done.returncode == 1
    results = results_in(tmp_path)
    statuses = [(call["op"], call["backends"]["paddle"]["status"]) for call in results["calls"]]
    assert [op for op, status in statuses if status != "pass"] == ["grid_sample"]
    assert {op for op, _ in statuses} >= {"conv2d", "relu", "linear", "affine_grid", "sum"}
    assert results["missing"] == {"torch.randn": 1}
    (finding,) = results["findings"]
    assert finding["kind"] == "crash"
    assert load_case(finding["stored"]).elements < 16
    script = tmp_path / "opdiff-report" / finding["repro"]
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 1


def test_torchs_ways_to_write_a_call(file):
    x, at = torch.randn(2, 3), torch.zeros(2, 1, dtype=torch.int64)
    image, side = torch.randn(1, 2, 4, 4), torch.tensor(3)
    with opdiff.record(file):
        x.gather(1, at)
        torch.gather(x, dim=1, index=at, sparse_grad=False)
        x.scatter_(1, at, value=2.5)
        x.scatter(1, at, 2.0, reduce="multiply")
        x.scatter_reduce(1, at, x, "amax", include_self=False)
        torch.conv2d(image, image, stride=(2,))
        torch.nn.Upsample(size=(side, np.int64(5)))(image)
        image.unfold(2, 2, 1)
        x.var(1, unbiased=False) + torch.cat([x, x], axis=1).sum(dtype=torch.float32)
        functional.relu(x.flip(0), inplace=True)
        with torch.autocast("cpu", torch.bfloat16):
            functional.conv2d(image, image)
    assert texts(file) == [
        "gather(input=float32[2, 3], dim=1, index=int64[2, 1])",
        "scatter(input=float32[2, 3], dim=1, index=int64[2, 1], src=2.5)",
        "scatter_reduce(input=float32[2, 3], dim=1, index=int64[2, 1], "
        'src=float32[2, 1] repeated along [0], reduce="prod")',
        "scatter_reduce(input=float32[2, 3], dim=1, index=int64[2, 1], "
        'src=float32[2, 3], reduce="amax", include_self=False)',
        "conv2d(input=float32[1, 2, 4, 4], weight=float32[1, 2, 4, 4], stride=2)",
        "interpolate(input=float32[1, 2, 4, 4], size=(3, 5))",
        "var(input=float32[2, 3], dim=1, correction=0)",
        "cat(tensors=[float32[2, 3], float32[2, 3]], dim=1)",
        'sum(input=float32[2, 6], dtype="float32")',
        "add(input=float32[2], other=float32[])",
        "flip(input=float32[2, 3], dims=(0,))",
        "relu(input=float32[2, 3])",
        "conv2d(input=bfloat16[1, 2, 4, 4], weight=bfloat16[1, 2, 4, 4])",
    ]
    assert read(file)[1].missing == {"torch.Tensor.unfold": 1}


def test_paddles_defaults_are_kept_and_its_functions_are_put_back(file):
    x, before = paddle.ones([1, 1, 2, 2]), (imported_by_name, vars(paddle.Tensor)["__add__"])
    at, layer, volume = paddle.zeros([1, 1, 1, 1], "int64"), paddle.nn.Conv3D(1, 1, 1), x[None]
    with opdiff.record(file):
        imported_by_name(x, x)
        x.take_along_axis(at, -1)
        layer(volume)
    assert texts(file) == [
        "grid_sample(input=float32[1, 1, 2, 2], grid=float32[1, 1, 2, 2], align_corners=True)",
        "gather(input=float32[1, 1, 2, 2], dim=-1, index=int64[1, 1, 2, 1] repeated along [2])",
        "conv3d(input=float32[1, 1, 1, 2, 2], weight=float32[1, 1, 1, 1, 1], bias=float32[1], "
        "stride=(1, 1, 1), padding=(0, 0, 0), dilation=(1, 1, 1))",
    ]
    assert (imported_by_name, vars(paddle.Tensor)["__add__"]) == before


def test_both_of_paddles_linear_functions_are_read_with_torchs_weight(file):
    x, by_input, by_output = paddle.ones([2, 3]), paddle.ones([3, 4]), paddle.ones([4, 3])
    with opdiff.record(file):
        paddle.nn.functional.linear(x, by_input)
        paddle.compat.nn.functional.linear(x, by_output)
    (call,), _ = read(file)
    assert (call.text, call.line.count) == ("linear(input=float32[2, 3], weight=float32[4, 3])", 2)


def test_torchs_keywords_in_capitals_are_read(file):
    matrix, vector = torch.eye(2), torch.ones(2)
    with opdiff.record(file):
        torch.linalg.solve(B=vector, A=matrix)
    assert texts(file) == ["linalg_solve(A=float32[2, 2], B=float32[2])"]


@pytest.mark.parametrize("way", ["foreach", "fused"])
def test_an_optimisers_step_is_recorded(file, way):
    weights = [torch.nn.Parameter(torch.ones(n)) for n in (2, 3)]
    for each in weights:
        each.grad = torch.ones_like(each)
    optimiser = torch.optim.AdamW(weights, **{way: True})
    with opdiff.record(file):
        optimiser.step()
    calls, parsed = read(file)
    updated = [call.args["input"].shape for call in calls if call.op == "addcdiv"]
    whole = [call.args["params"][0].shape for call in calls if call.op == "adamw"]
    assert {"foreach": updated, "fused": whole}[way] == [(2,), (3,)]
    assert not parsed.missing and not parsed.left_out


def test_the_calls_inside_a_composite_function_and_a_custom_backward_are_recorded(file):
    class Own(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x.sin())
        backward = staticmethod(lambda context, upstream: upstream.erf())

    attention, x = torch.nn.MultiheadAttention(4, 2), torch.ones(3, 1, 4, requires_grad=True)
    with opdiff.record(file):
        attention(Own.apply(x), x, x)[0].sum().backward()
    calls, parsed = read(file)
    assert {call.op for call in calls} >= {"sin", "linear", "bmm", "softmax", "erf"}
    assert not parsed.missing and not parsed.left_out


def test_a_function_that_a_paddle_layer_stored_is_recorded(file):
    layer, x = paddle.nn.Layer(), paddle.ones([2])
    layer.act = paddle.tanh
    with opdiff.record(file):
        layer.act(x)
    assert texts(file) == ["tanh(input=float32[2])"]
    assert layer.act is paddle.tanh


def test_a_call_that_no_line_holds_is_listed(file):
    tensors = [torch.ones(2)] * 500
    with opdiff.record(file):
        torch.stack(tensors)
    _, parsed = read(file)
    assert parsed.missing == {"stack (with more arguments than a line holds)": 1}
    assert not parsed.errors


def test_attention_with_dropout_is_judged_without_it_and_says_so(file, tmp_path):
    x = torch.ones(1, 2, 3, 4)
    with opdiff.record(file):
        functional.scaled_dot_product_attention(x, x, x, dropout_p=0.1)
    done = command("replay", file.name, "--backend", "paddle", cwd=tmp_path)
    (call,) = results_in(tmp_path)["calls"]
    assert done.returncode == 0 and "dropout_p=0.1" in call["call"]
    assert "1 of 1 call got a verdict" in done.stdout
    assert "1 call: run with dropout_p at 0" in done.stdout


def test_no_value_is_recorded_and_no_result_is_changed(file):
    written = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        model, x = MODELS["SpatialTransformer"](), torch.randn(1, 1, 28, 28)
        with opdiff.record(file):
            out = model(x)
        assert torch.equal(out, model(x))
        written.append(file.read_text())
    assert written[0] == written[1]


def test_what_was_recorded_before_an_error_is_kept(file):
    labels = torch.arange(2)
    with pytest.raises(RuntimeError), opdiff.record(file):  # noqa: PT012
        functional.one_hot(labels, 3)
        functional.one_hot(labels, 1)
    assert texts(file) == ["one_hot(tensor=int64[2], num_classes=3)"]


def test_a_file_that_cannot_be_written_is_refused_before_the_model_runs(tmp_path):
    with pytest.raises(UsageError, match="cannot write"), opdiff.record(tmp_path):
        pytest.fail("the block ran")


@pytest.mark.parametrize(
    ("view", "layout"),
    [
        (lambda x: x.contiguous(memory_format=torch.channels_last), "channels_last"),
        (lambda x: x.mT, "transposed"),
        (lambda x: x[..., ::2], "stepped"),
        (lambda x: x[:1].expand(2, -1, -1, -1), "expanded"),
        (lambda x: x.permute(2, 0, 1, 3)[..., 1:4], "strides 6 72 24 1"),
    ],
)
def test_a_view_is_replayed_with_its_strides(file, view, layout):
    x = view(torch.randn(2, 3, 4, 6))
    with opdiff.record(file):
        functional.unfold(x, 2)
    (call,), _ = read(file)
    assert call.checks == ("forward", "layout")
    case = load_case(dump_case(call.case(catalogue.load("unfold"), "layout", 0, 0)))
    assert case.layouts == {"input": layout}
    assert as_tensor(case.args["input"], layout).strides == x.stride()
    assert (laid_out(case.args["input"], layout)[1] == case.args["input"]).all()


@pytest.mark.parametrize("layout", ["strides 1 1", "strides 1", f"strides {2**40} 1"])
def test_strides_that_overlap_or_reach_too_far_are_refused(layout):
    x = {"dtype": "int64", "shape": [2, 2], "values": [0] * 4}
    case = {"op": "one_hot", "dtype": "int64", "check": "layout", "args": {"tensor": x}}
    with pytest.raises(UsageError, match="does not suit"):
        load_case(case | {"layouts": {"tensor": layout}})


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        "\n \n" + SAMPLE.replace("\n", "  \n\n").replace(": ", " :  ").rstrip(),
        SAMPLE.upper().replace("TRUE", "true"),
        SAMPLE + SAMPLE,
    ],
)
def test_a_recording_of_version_1_opens_however_it_was_saved(file, content):
    _, parsed = read(file, content)
    assert [name.lower() for name in parsed.missing] == ["torch.nn.functional.relu"]
    assert texts(file) == [
        "conv2d(input=float32[1, 3, 8, 8] strides [192, 1, 24, 3], weight=float32[4, 3, 3, 3], "
        'stride=(2, 1), padding="valid")',
        "scatter(input=float32[2, 5], dim=1, index=int64[2, 1] repeated along [0], "
        'src=float("-inf"))',
    ]


@pytest.mark.parametrize(
    ("content", "cause", "kept"),
    [
        (SAMPLE[:-20], "line 4: not valid JSON", 2),
        (SAMPLE.replace('"strides"', '"stride_s"'), "line 2: .* did you mean 'strides'", 1),
        (SAMPLE.replace("[2, 1]", "[" * 9 + "]" * 9, 1), "line 2: stride is nested", 1),
        (SAMPLE + "[1]", "line 5: a line must be an object", 2),
        (SAMPLE.replace('"schema": 1', '"schema": 2'), "format version 2", 0),
        (SAMPLE.partition("\n")[2], "a recording starts with the line", 0),
    ],
)
def test_damage_is_named_and_the_other_lines_are_kept(file, content, cause, kept):
    calls, parsed = read(file, content)
    with pytest.raises(UsageError, match=f"calls.jsonl: .*{cause}"):
        raise parsed.errors[0]
    assert len(calls) == kept


def test_an_operator_that_this_version_lacks_is_left_out(file):
    calls, parsed = read(file, SAMPLE + json.dumps({"op": "warp9", "args": {}}))
    assert len(calls) == 2 and not parsed.errors
    assert "unknown operator 'warp9'" in reasons(parsed)[5]


def test_shards_of_a_replay_merge_into_the_whole_and_damage_exits_2(file, tmp_path):
    file.write_text(SAMPLE + "{")
    for part in "12":
        arguments = (
            "--backend",
            "paddle",
            "--no-known",
            "--check",
            "forward",
            "--shard",
            f"{part}/2",
            "--out",
            part,
        )
        assert command("replay", file.name, *arguments, cwd=tmp_path).returncode == 2
    merged = command("report", "1", "2", cwd=tmp_path)
    assert merged.returncode == 2 and "only 3 of 7 calls got a verdict" in merged.stderr
    results = results_in(tmp_path)
    assert [(call["lines"], call["count"]) for call in results["calls"]] == [([2], 2), ([3], 1)]
    assert [part["lines"] for part in results["left_out"]] == [[5]]
    assert results["missing"] == {"torch.nn.functional.relu": 3}


def test_mixed_dtypes_are_recorded_as_they_were_passed(file):
    with opdiff.record(file):
        torch.cat([torch.ones(2).half(), torch.ones(2)])
        paddle.add(paddle.ones([2], "float64"), paddle.ones([2], "float32"))
    lines = map(json.loads, file.read_text().splitlines())
    args = {line["op"]: line["args"] for line in lines if "op" in line}
    assert [x["dtype"] for x in args["cat"]["tensors"]] == ["float16", "float32"]
    assert [x["dtype"] for x in args["add"].values()] == ["float64", "float32"]


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norms = torch.nn.ModuleList([torch.nn.LayerNorm(4)])

    def forward(self, x):
        return self.norms[0](x) + torch.randn(4)


def test_a_call_is_noted_with_its_layer_and_its_source_line(tmp_path):
    block, x = Block(), torch.ones(2, 4)
    with opdiff.record(tmp_path / "calls.jsonl"):
        block(x)
    rows = map(json.loads, (tmp_path / "calls.jsonl").read_text().splitlines()[1:])
    line = f"test_record.py, line {Block.forward.__code__.co_firstlineno + 1}"
    assert {row.get("op") or row["missing"]: row["sources"] for row in rows} == {
        "layer_norm": [f"norms.0 (LayerNorm), {line}"],
        "add": [f"Block, {line}"],
        "torch.randn": [f"Block, {line}"],
    }
