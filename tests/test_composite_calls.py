"""torch's recurrent layers, attention and optimisers can be recorded, replayed and traced."""

import copy

import pytest
import torch
from call_files import read
from torch import nn
from traced import assert_traces, table, traced

import opdiff
from opdiff.adapters.tracing import Untraceable
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import open_backends
from opdiff.engine.backends.specs import BackendSpec
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case


def sequences(dtype=torch.float32):
    return torch.randn(3, 2, 4, generator=torch.Generator().manual_seed(0), dtype=dtype)


def use_everything():
    x = sequences()
    nn.GRU(4, 3, 2, dropout=0.5, batch_first=True)(x)
    nn.LSTM(4, 3, bias=False, bidirectional=True, proj_size=2)(x[:, 0])
    for cell in (nn.RNNCell, nn.GRUCell, nn.LSTMCell):
        cell(4, 3)(x[0])
    attention = nn.MultiheadAttention(4, 2, dropout=0.1)
    mask = nn.Transformer.generate_square_subsequent_mask(3)
    attention(x, x, x, attn_mask=mask, is_causal=True, need_weights=False)[0].sum().backward()
    weights = [attention.in_proj_bias]
    sgd = torch.optim.SGD(weights, momentum=0.9, fused=True)
    for optimiser in (sgd, sgd, torch.optim.Adam(weights, amsgrad=True, fused=True)):
        optimiser.step()


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_each_is_recorded_and_passes_its_replay(tmp_path):
    with opdiff.record(file := tmp_path / "calls.jsonl"):
        use_everything()
    families = {*catalogue.FAMILIES["recurrent"], *catalogue.FAMILIES["optimizer"]}
    calls = [call for call in read(file)[0] if call.op in families]
    assert sorted(call.op for call in calls) == sorted([*families - {"adamw"}, "sgd"])
    (backend,) = open_backends([BackendSpec("torch")])
    try:
        for call in calls:
            op = catalogue.load(call.op)
            verdict = run_case(Oracle(op, call.case(op, "forward", 0, 0)), backend)
            assert verdict.clean and verdict.accuracy.resolution < 1e-4, call.text
    finally:
        backend.worker.close()


def test_a_packed_sequence_is_listed_as_missing(tmp_path):
    layer, packed = nn.GRU(4, 3), nn.utils.rnn.pack_padded_sequence(sequences(), [3, 2])
    with opdiff.record(file := tmp_path / "calls.jsonl"):
        layer(packed)
    assert "torch.gru (with a packed sequence)" in read(file)[1].missing


@table(
    gru=lambda: nn.GRU(4, 3, 2, batch_first=True, dropout=0.5).eval(),
    lstm=lambda: nn.LSTM(4, 3, 2, bidirectional=True),
    projection=lambda: nn.LSTM(4, 3, bias=False, proj_size=2),
    tanh_cell=lambda: nn.Sequential(nn.Flatten(0, 1), nn.RNNCell(4, 3)),
    gru_cell=lambda: nn.Sequential(nn.Flatten(0, 1), nn.GRUCell(4, 3)),
    lstm_cell=lambda: nn.Sequential(nn.Flatten(0, 1), nn.LSTMCell(4, 3)),
)
def test_a_recurrent_layer_is_traced(function):
    assert_traces("torch", function().double(), sequences(torch.float64))


def test_dropout_between_layers_is_refused():
    with pytest.raises(Untraceable, match="dropout"):
        traced("torch", nn.GRU(4, 3, 2, dropout=0.5), sequences())


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_a_recurrent_layer_serves_as_a_reference(kind):
    layer = kind(4, 3)
    twin = copy.deepcopy(layer)

    def forgetful(x):
        steps = [twin(each[None]) for each in x]
        return torch.cat([out for out, _ in steps]), steps[-1][1]

    options = {"args": (sequences(),), "isolate": False, "examples": 2}
    assert opdiff.check(layer, twin, **options).ok
    assert not opdiff.check(layer, forgetful, checks=["forward"], **options).ok
