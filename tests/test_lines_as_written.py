"""Paddle gets a call line's own call, and that gives what the line was read as."""

import re

import numpy as np
import paddle
import pytest
from call_files import read, reasons
from command import opdiff, results_in

from opdiff.adapters.execute import defined
from opdiff.adapters.native import named_results
from opdiff.cases import catalogue
from opdiff.engine.forms.promotion import Promotion


def expanded(text):
    """Spell out the short forms: `f[2,3]` is a float32 tensor, and `F.` is nn.functional."""
    types = {"f": "float32", "d": "float64", "i": "int64", "j": "int32", "b": "bool"}
    text = re.sub(r"\b([fdijb])(\[[\d,]*\])", lambda m: f'Tensor({m[2]},"{types[m[1]]}")', text)
    return "paddle." + re.sub(r"^T\.", "Tensor.", re.sub(r"^F\.", "nn.functional.", text.strip()))


LINES = """
    T.__getitem__(f[4,5], tuple(slice(None,None,-1),slice(3,0,-2),), )
    T.__getitem__(i[2,3,4], tuple(Ellipsis,None,slice(-2,-9,-1),), )
    T.__getitem__(f[3,0], slice(2,None,-1), )
    T.__getitem__(f[4,5], slice(1,3,-1), )
    T.__getitem__(f[4,5], tuple(list[-1,0,-1,],list[1,1,2,],), )
    T.__getitem__(f[2,3,4], tuple(-1,1,slice(None,None,-3),), )
    T.__setitem__(f[4,5], tuple(1,slice(None,None,-2),), f[3], )
    T.__setitem__(f[4,5], list[3,1,], 2.5, )
    T.unsqueeze(f[2,3], axis=list[1,-1,0,], )
    T.unsqueeze_(f[2,3], list[0,], )
    T.astype(b[3], "int", )
    T.__rsub__(f[3], 2, )
    T.__lshift__(i[3], 2, )
    T.__mul__(f[3], d[3], )
    T.__mul__(i[3], 0.5, )
    t(f[2,3], )
    F.silu(f[3], True, )
    T.add_(f[2,3], f[3], )
    T.expand_as(f[3], f[2,3], )
    T.reshape(f[2,6], j[2], )
    T.unfold(f[2,7], -1, 3, 2, )
    T.matrix_power(d[3,3], 2, )
    reshape(f[2,6], shape=list[0,j[1],], )
    matmul(f[2,4,3], f[5,4], transpose_x=True, transpose_y=True, )
    cumsum(f[2,3], )
    cumsum(f[2,3], axis=j[1], )
    sum(f[2,3,4], axis=list[i[],2,], )
    topk(f[2,5], k=j[1], )
    full(shape=list[j[1],2,], fill_value=f[1], )
    zeros(j[2], dtype="int32", )
    arange(i[], i[], i[], )
    linspace(f[1], f[1], j[1], )
    tile(f[2,3], j[2], )
    prod(f[2,3,4], list[0,-1,], )
    prod(f[2,3,2,3], tuple(3,1,), keepdim=True, )
    quantile(d[2,3,4], 0.3, list[2,0,], True, )
    median(f[3,4], axis=-1, )
    nanmedian(f[2,3,4], list[1,2,], )
    count_nonzero(i[3,4], 1, True, )
    max(f[3,4], axis=0, )
    norm(d[3,4], "nuc", list[0,1,], )
    linalg.norm(d[2,3,4], 1, list[2,0,], )
    scale(f[3], 2.0, 0.5, )
    scale(i[3], 3.0, )
    assign(8, )
    assign(0.5, )
    add_n(list[f[3],f[3],], )
    where(b[2,3], )
    flip(f[2,3], -1, )
    slice(f[4,5], list[1,], j[1], list[j[1],], )
    strided_slice(f[4,5], list[0,1,], list[3,0,], list[0,9,], list[-2,2,], )
    crop(f[4,5], list[2,-1,], list[1,2,], )
    gather(f[4,5], i[3], axis=i[1], )
    gather_nd(f[4,5,2], i[3,2,2], )
    gather_nd(f[4,5], i[2], )
    index_sample(f[3,5], j[3,2], )
    take_along_axis(f[3,4], i[1,2], 1, )
    scatter(f[5,2], i[3], f[3,2], )
    scatter(f[2,2], i[4,1], f[4,2], overwrite=False, )
    scatter_nd_add(f[3,2,2], i[9,2], f[9,2], )
    slice_scatter(f[4,6], f[2,1], list[0,1,], list[1,0,], list[3,6,], list[1,2,], )
    slice_scatter(f[4,6], f[4,3], list[1,], list[1,], list[6,], list[2,], )
    as_strided(f[12], list[2,3,], list[3,1,], 8, )
    meshgrid(f[2], f[3], )
    meshgrid(list[f[2],f[3],], indexing="xy", )
    block_diag(list[f[2,3],f[2],], )
    triu_indices(3, offset=1, )
    unique(i[9], return_counts=True, )
    compat.unique(i[9], return_inverse=True, )
    compat.sort(f[5], descending=True, )
    compat.split(f[7], 3, )
    hsplit(f[6], 4, )
    vsplit(f[6,2], list[1,4,], )
    dsplit(f[1,2,4], 2, )
    atleast_3d(f[4], )
    column_stack(list[f[3],f[3,2],], )
    msort(f[4,2], )
    argwhere(b[3,4], )
    gammaln(d[4], )
    linalg.diagonal(f[2,3,3], )
    F.swish(f[5], )
    F.linear(f[2,3], f[3,4], f[4], )
    F.pad(f[2,3], list[1,0,0,2,], value=7, )
    F.pad(f[1,2,3,4], j[4], mode="reflect", value=1.0, )
    F.zeropad2d(f[1,3,4,2], list[1,0,2,1,], "NHWC", )
    F.maxout(f[1,6,2,2], 3, )
    F.maxout(f[1,2,2,6], 2, -1, )
    F.rrelu(f[2,5], 0.1, 0.3, False, )
    F.dropout(f[2,5], 0.25, axis=1, training=False, mode="downscale_in_infer", )
    F.dropout2d(f[1,2,3,3], training=False, )
    F.square_error_cost(f[2,3], f[2,3], )
    F.softmax_with_cross_entropy(f[3,4], i[3,1], )
    F.cross_entropy(f[2,3,4], i[2,3,1], reduction="none", )
    F.scaled_dot_product_attention(f[1,3,2,4], f[1,5,2,4], f[1,5,2,4], )
    F.conv2d(f[1,2,5,6], f[3,2,2,3], stride=2, padding="SAME", )
    F.max_pool2d(f[1,2,5,6], 3, 2, "SAME", )
""".strip().splitlines()


@pytest.mark.parametrize("line", [line.strip() for line in LINES])
@pytest.mark.filterwarnings("ignore")
def test_a_lines_own_call_gives_the_result_of_the_call_that_it_is_read_as(tmp_path, line):
    calls, parsed = read(tmp_path / "calls.txt", expanded(line))
    assert not reasons(parsed)
    op, written = catalogue.load(calls[0].op), calls[0].line.call.written
    case = calls[0].case(op, calls[0].checks[0], 0, 0)
    assert expanded(line).partition("(")[0] + "(" in written.source
    function = defined(written.source, "paddle")["as_written"]
    got = named_results(function(*(paddle.to_tensor(case.tensors[n]) for n in written.tensors)))
    plain = Promotion().plain(op, case) if case.form else case
    right = named_results(op.results(plain.args))
    assert list(got) == (["out"] if written.first_only else list(right))
    for name, x in got.items():
        assert tuple(x.shape) == right[name].shape
        assert x.numpy().dtype.name == op.dtype_for(plain, name, right[name])
        np.testing.assert_allclose(x.numpy() * 1.0, right[name], 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("broadcast_shape(list[2,], list[1,], )", "it computes no tensor from its data"),
        ("empty_like(f[2], )", "the values of its result are not defined"),
        ("randn(list[2,], )", "its result is random"),
        ("sparse.abs(f[2], )", "no sparse tensors"),
        ("add_n(list[f[2],f[2],f[2],], )", "several additions"),
        ("T.__add__(f[2], complex(0,1), )", "no complex Python numbers"),
        ("T.__getitem__(f[4], slice(i[],None), )", "its value is not known"),
        ("F.dropout2d(f[1,2,3,3], )", "other random numbers than dropout"),
        ("scale(i[2], 0.5, )", "of integers by a fraction"),
        ("tile(f[2,2], f[2,2], )", "its value is not known"),
    ],
)
def test_a_line_that_is_left_out_has_its_reason(tmp_path, line, reason):
    calls, parsed = read(tmp_path / "calls.txt", expanded(line))
    assert not calls and reason in reasons(parsed)[1]


def test_a_word_of_a_line_is_never_source(tmp_path):
    word = "'); import os; ('"
    (call,), _ = read(tmp_path / "calls.txt", expanded(f'abs(f[2], "{word}", )'))
    assert repr(word) in call.line.call.written.source


def test_a_replay_judges_the_function_that_the_line_names(tmp_path):
    """The first two are read as one call, but the gradient of gammaln loses three digits."""
    lines = [
        "lgamma(d[4], )",
        "gammaln(d[4], )",
        "T.__mul__(f[4], d[4], )",
        "multiply(f[4], j[4], )",
        "put_along_axis(f[3,4], i[3,1], 2.0, 1, 'add', )",
        'add(Tensor([2],"float16"), Tensor([2],"float16"), )',
    ]
    (tmp_path / "calls.txt").write_text("\n".join(map(expanded, lines)))
    opdiff("replay", "calls.txt", "--backend", "paddle", cwd=tmp_path)
    found = {c["lines"][0]: c["backends"]["paddle"] for c in results_in(tmp_path)["calls"]}
    assert [found[n]["status"] for n in (1, 2, 3)] == ["pass", "fail", "pass"]
    assert found[4]["refused"] and found[4]["note"] == "it refuses this mix of types"
    assert "not the line as it is written" in found[5]["note"]
    assert found[6]["refused"] and found[6]["note"] == "no float16 kernel"
