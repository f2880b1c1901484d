"""`mutates`, `known` and `out` of `opdiff.check`."""

import json
import os
import runpy

import numpy as np
import pytest
import torch

import opdiff
from opdiff.engine.files.folder import opened_folder

HERE = {"isolate": False, "examples": 2}
X = torch.randn(5, 7, generator=torch.Generator().manual_seed(0))


def exit_status(finding, folder):
    (folder / "repro.py").write_text(finding.repro)
    try:
        runpy.run_path(str(folder / "repro.py"))
    except SystemExit as end:
        return end.code
    return 0


def add_to_second(a, b):
    return b.add_(a)


class Exp(torch.autograd.Function):
    """Writes its result over its input, and its gradient over both that and the upstream one."""

    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        ctx.save_for_backward(x.exp_())
        return x

    @staticmethod
    def backward(ctx, upstream):
        (y,) = ctx.saved_tensors
        return upstream.copy_(y.data.mul_(upstream)) * float(os.environ.get("EXP_SCALE", "1"))


def exp_in_place(x):
    return Exp.apply(x)


@pytest.mark.parametrize("name", ["other", "b", 1])
@pytest.mark.parametrize("tensors", ["torch", "paddle"])
def test_a_named_argument_may_be_overwritten_although_it_needs_a_gradient(tensors, name):
    args = X.T.clone().requires_grad_(), X.T.clone().requires_grad_()
    before = args[1].clone()
    result = opdiff.check("add", add_to_second, args=args, tensors=tensors, mutates=[name], **HERE)
    assert result.ok and result.gradient_resolution, result
    assert torch.equal(args[1], before)


@pytest.mark.parametrize("tensors", ["torch", "paddle"])
def test_any_other_change_is_a_finding_that_names_mutates(tensors):
    options = {"args": (X, X), "tensors": tensors, "mutates": "input"}
    found = {f.kind: f for f in opdiff.check("add", add_to_second, **options, **HERE).findings}
    assert 'mutates=["other"]' in found["mutated"].message
    assert "`mutates`" in found["error"].message


def test_the_result_is_read_before_the_backward_pass_overwrites_it():
    opdiff.assert_conforms("exp", exp_in_place, args=(X,), mutates=["x", "upstream"], **HERE)
    (finding,) = opdiff.check("exp", exp_in_place, args=(X,), mutates=["x"], **HERE).findings
    assert 'mutates=["upstream"]' in finding.message


def test_the_script_hands_the_argument_over_in_the_same_way(tmp_path, monkeypatch):
    monkeypatch.setenv("EXP_SCALE", "1.01")
    result = opdiff.check("exp", exp_in_place, args=(X,), mutates=["x", "upstream"], **HERE)
    (finding,) = result.findings
    assert finding.check == "gradient" and exit_status(finding, tmp_path) == 1
    monkeypatch.delenv("EXP_SCALE")
    assert exit_status(finding, tmp_path) == 0


def test_a_vjp_gets_the_arguments_as_they_were():
    options = {"args": (X.numpy(),), "vjp": lambda g, x: g * np.exp(x), "mutates": [0]}
    opdiff.assert_conforms("exp", lambda x: np.exp(x, out=x), **options, **HERE)


def test_a_write_beside_a_view_is_still_a_finding():
    def kernel(x):
        out = x.neg_()
        x.as_strided([1], [1], x.storage_offset() + 1).zero_()
        return out

    options = {"args": (X[:, ::2],), "checks": ["forward"], "mutates": ["x"]}
    (finding,) = opdiff.check("neg", kernel, **options, **HERE).findings
    assert finding.kind == "mutated" and "memory around" in finding.message


def test_every_layout_of_an_argument_can_be_overwritten():
    options = {"tensors": "torch", "dtypes": ["float32"], "checks": ["layout"], "examples": 24}
    opdiff.assert_conforms("neg", lambda x: x.neg_(), mutates=["x"], isolate=False, **options)


@pytest.mark.parametrize(
    ("mutates", "error"), [(["othr"], "did you mean 'other'"), ([2], "unknown"), ([X], "Tensor")]
)
def test_an_unknown_argument_is_refused(mutates, error):
    with pytest.raises(ValueError, match=error):
        opdiff.check("add", add_to_second, args=(X, X), mutates=mutates, **HERE)


def rough(x):
    return torch.tanh(x) * 1.001


def drafts(out):
    return sorted((out / "repro").glob("*.toml"))


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    out = tmp_path_factory.mktemp("accepted")
    assert not opdiff.check("tanh", rough, args=(X,), out=out, **HERE).ok
    return out


def test_out_gets_the_files_of_a_run(accepted):
    results = json.loads((accepted / "results.json").read_text())
    (finding,) = results["findings"]
    assert finding["id"] in (accepted / "report.html").read_text()
    assert (accepted / finding["repro"]).exists() and (accepted / "junit.xml").exists()


def test_a_draft_excuses_its_finding_and_the_result_says_so(accepted):
    (draft,) = drafts(accepted)
    result = opdiff.assert_conforms("tanh", rough, args=(X,), known=draft, **HERE)
    assert [each.entry for each in result.known] == [draft.stem] and not result.fixed
    assert f"known: {draft.stem}" in str(result)


def test_an_entry_excuses_only_what_it_covers(accepted):
    def worse(x):
        return torch.where((x > 0.2) & (x < 0.5), -1, rough(x))

    result = opdiff.check("tanh", worse, args=(X,), known=drafts(accepted), **HERE)
    assert result.known and result.findings


def test_an_entry_whose_case_passes_is_shown_as_fixed(accepted):
    (draft,) = drafts(accepted)
    result = opdiff.assert_conforms("tanh", torch.tanh, args=(X,), known=str(draft), **HERE)
    assert result.fixed == [draft.stem] and not result.known and "fixed:" in str(result)


def test_the_entries_of_other_operators_are_left_out(accepted):
    result = opdiff.assert_conforms("exp", torch.exp, args=(X,), known=drafts(accepted), **HERE)
    assert not result.fixed and not result.known


def test_accepting_one_changed_input_does_not_accept_another(tmp_path):
    def both(a, b):
        out = add_to_second(a, b)
        a.zero_()
        return out

    options = {"args": (X, X), "checks": ["forward"], **HERE}
    opdiff.check("add", add_to_second, out=tmp_path, **options)
    (finding,) = opdiff.check("add", both, known=drafts(tmp_path), **options).findings
    assert "`input` was changed" in finding.message


def in_bfloat16(x, dim):
    return x.bfloat16().sum(dim).float()


def biased(x, dim):
    return x.sum(dim) * (1 + 1e-6)


def without_tail(x, dim):
    return x[:, :-8].sum(dim)


@pytest.mark.parametrize("fn", [in_bfloat16, biased, without_tail])
def test_a_draft_covers_every_failure_that_was_seen_and_no_gross_error(fn, tmp_path):
    options = {"args": (torch.cat([X] * 60).T.repeat(40, 1)[:, :64].clone(), -1), **HERE}
    assert opdiff.check("sum", fn, out=tmp_path, **options).findings
    opdiff.assert_conforms("sum", fn, known=drafts(tmp_path), **options)

    def worse(x, dim):
        return fn(x, dim) + 1e4 * (fn(x, dim) > 50)

    assert opdiff.check("sum", worse, known=drafts(tmp_path), **options | {"examples": 3}).findings


def Gate(x, y):
    return x.tanh() * y


def test_a_draft_works_with_a_reference_function_and_hides_no_other_gradient(tmp_path):
    def kernel(a, b):
        return b.mul_(rough(a))

    def worse(a, b):
        return kernel(2 * a - a.detach(), b)

    options = {"args": (X, X + 1), "mutates": ["y"], **HERE}
    assert opdiff.check(Gate, kernel, out=tmp_path, **options).findings
    assert opdiff.assert_conforms(Gate, kernel, known=drafts(tmp_path), **options).known
    (finding,) = opdiff.check(Gate, worse, known=drafts(tmp_path), **options).findings
    assert "grad_x" in finding.message


def test_a_missing_ledger_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"none\.toml"):
        opdiff.check("tanh", rough, args=(X,), known=tmp_path / "none.toml", **HERE)


def test_out_keeps_the_guards_of_a_run(tmp_path):
    with opened_folder(tmp_path), pytest.raises(ValueError, match="another opdiff command"):
        opdiff.check("tanh", rough, args=(X,), out=tmp_path, **HERE)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="choose another `out`"):
        opdiff.check("tanh", rough, args=(X,), out=tmp_path, **HERE)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_the_report_shows_a_shortfall(tmp_path):
    args = (X.clone().requires_grad_(),)
    result = opdiff.check("tanh", lambda x: x.detach().tanh(), args=args, out=tmp_path, **HERE)
    assert result.shortfalls and "Too little was tested" in (tmp_path / "report.html").read_text()
