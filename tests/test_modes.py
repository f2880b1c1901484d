"""Graph modes: that a graph really runs, and what follows when it is slow."""

import dataclasses
import json
import subprocess
import sys
import textwrap

import pytest
from command import opdiff, results_in, run_script
from msgspec.structs import replace

from opdiff._job import built_in_ledger, make_job
from opdiff.adapters.messages import Forecast
from opdiff.cases import catalogue
from opdiff.engine.backends.backend import GRAPHS_PER_WORKER
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.causes.findings import basic_finding
from opdiff.engine.domain import Domain
from opdiff.engine.files.stored import dump_case
from opdiff.engine.oracle import Oracle
from opdiff.engine.problems import Problem
from opdiff.engine.run_generated import OpRunner, run_generated
from opdiff.engine.selection import Selection
from opdiff.reports.html import html
from opdiff.reports.script import script as script_of
from opdiff.reports.terminal import totals


def printed_by(source):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_paddles_modes_trace_the_call_and_a_fallback_is_not_run():
    source = """
        import paddle
        from opdiff.adapters.native import NotRun
        from opdiff.adapters.paddle.graphs import run_jit, run_static

        def square(x):
            return x * x * (-1 if isinstance(x, paddle.Tensor) else 1)

        x = paddle.to_tensor([3.0], stop_gradient=False)
        for run in (run_jit, run_static):
            out, backward = run(square, [x], [0], "")
            print(out.item(), backward([paddle.to_tensor([10.0])])[0].item())
        paddle.jit.enable_to_static(False)
        try:
            run_jit(square, [x], [0], "")
        except NotRun:
            print("not-run")
    """
    assert printed_by(source) == ["9.0", "60.0", "9.0", "60.0", "not-run"]


def test_the_garbage_of_earlier_graphs_crashes_no_later_one():
    """If traced functions are let go, about one such worker in three segfaults."""
    source = """
        import gc, os, random, warnings
        import paddle
        from opdiff.adapters.paddle.graphs import run_jit

        warnings.simplefilter("ignore")
        for seed in range(10):
            if (child := os.fork()) == 0:
                rng = random.Random(seed)
                gc.set_threshold(rng.randrange(50, 700), rng.randrange(2, 10), rng.randrange(2, 10))
                for _ in range(32):
                    x = paddle.ones([2, 4, 6, rng.randrange(1, 9)])
                    x.stop_gradient = False
                    layer = paddle.nn.UpsamplingNearest2D
                    out, back = run_jit(lambda x: layer([8, 12])(x), [x], [0], "")
                    back([paddle.ones(out.shape)])
                    del out, back
                os._exit(0)
            print(os.waitpid(child, 0)[1], flush=True)
    """
    assert printed_by(source) == ["0"] * 10


def test_torch_compiles_both_passes_and_a_fallback_is_not_run():
    source = """
        import torch
        from opdiff.adapters.native import NotRun, Unsupported
        from opdiff.adapters.torch import graphs

        def square(x):
            return x * x * (1 if torch.compiler.is_compiling() else -1)

        run, _ = graphs.compile("cpu")
        x = torch.tensor([3.0], requires_grad=True)
        out, backward = run(square, [x], [0], "a")
        print(out.item(), out.grad_fn.name(), backward([torch.tensor([10.0])])[0].item())
        try:
            run(lambda x: torch._dynamo.graph_break(), [x], [0], "b")
        except Unsupported:
            print("unsupported")
        torch.compiler.set_stance("force_eager")
        try:
            run(square, [x], [0], "c")
        except NotRun:
            print("not-run")
    """
    expected = ["9.0", "CompiledFunctionBackward", "60.0", "unsupported", "not-run"]
    assert printed_by(source) == expected


def test_calls_share_one_compilation_and_one_that_fails_is_compiled_alone():
    source = """
        import torch
        from opdiff.adapters.runtime import SharedCall
        from opdiff.adapters.torch import graphs

        run, _ = graphs.compile("cpu")
        compilations, inductor = [], run.inductor
        run.inductor = lambda *given: compilations.append(1) or inductor(*given)
        functions = {"a": torch.square, "b": torch.neg, "bad": lambda x: x.view(7), "c": torch.abs}
        ones = lambda: [torch.ones(1)]
        run.share([SharedCall(f, ones, [0], key) for key, f in functions.items()])
        for key in "abab":
            out, backward = run(None, [torch.tensor([3.0])], [0], key)
            print(out.item(), backward([torch.tensor([10.0])])[0].item())
        print(len(compilations))
        print(run(torch.abs, [torch.tensor([-3.0])], [], "c")[0].item(), len(compilations))
    """
    assert printed_by(source) == ["9.0", "60.0", "-3.0", "-10.0"] * 2 + ["1", "3.0", "2"]


def test_a_call_with_no_step_in_a_shared_graph_is_compiled_alone():
    source = """
        import torch
        from opdiff.adapters.runtime import SharedCall
        from opdiff.adapters.torch import graphs

        run, _ = graphs.compile("cpu")
        functions = {"neg": torch.neg, "idle": lambda x: x}
        run.share([SharedCall(f, lambda: [torch.ones(1)], [], key) for key, f in functions.items()])
        for key, function in functions.items():
            run(function, [torch.ones(1)], [], key)
        print(len(run.shared), *run.alone)
    """
    assert printed_by(source) == ["2", "idle"]


def test_a_compiled_call_is_run_again_on_special_values_and_some_shapes_are_dynamic(monkeypatch):
    job, sent = make_job(["to"], ["torch"], ["float32"], ["forward", "special"], examples=80), []
    with job.opened() as (backend,):
        backend.info, call = replace(backend.info, slow=True), backend.call
        monkeypatch.setattr(backend, "call", lambda x, *rest: call(sent.append(x) or x, *rest))
        outcome = run_generated(Domain(job.load("to")), [backend], job.selection, [], job.load)
    graphs = [each.requests for each in sent if isinstance(each, Forecast)]
    keys = [each.key for each in sent if not isinstance(each, Forecast)]
    assert len(graphs) == 4 and {each[0].dynamic for each in graphs} == {False, True}
    assert set(keys) == {request.key for requests in graphs for request in requests}
    assert sum(cell.cases for cell in outcome.cells) > 4 * 160 and not outcome.findings


def test_the_command_runs_each_mode_forward_and_backward(tmp_path):
    backends = "paddle+static,paddle+jit,torch+compile"
    arguments = "--dtype", "float32", "--check", "gradient", "--examples", "1"
    done = opdiff("run", "affine_grid", "--backend", backends, *arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    results = results_in(tmp_path)
    assert [backend["name"] for backend in results["backends"]] == backends.split(",")
    assert [cell["cases"] - cell["extra"] for cell in results["cells"]] == [1] * 3
    assert results["backends"][2]["switches"]["compiler"] == "inductor"


@pytest.mark.parametrize("mode", ["static", "jit"])
def test_a_script_runs_in_its_mode(mode, tmp_path):
    case = tmp_path / "case.json"
    entry = next(e for e in make_job().ledger if e.id == "paddle-prod-zero-gradient")
    case.write_text(json.dumps(dump_case(entry.case)))
    done = opdiff("replay", case.name, "--backend", f"paddle+{mode}", "--no-known", cwd=tmp_path)
    (finding,) = results_in(tmp_path)["findings"]
    script = tmp_path / "opdiff-report" / finding["repro"]
    assert done.returncode == 1
    assert {"static": "paddle.static.gradients", "jit": "to_static"}[mode] in script.read_text()
    assert f'backend = "paddle+{mode}"' in script.with_suffix(".toml").read_text()
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert ran.returncode == 1 and "= nan expected" in ran.stdout


@pytest.mark.rotating
def test_a_backward_pass_that_cannot_be_traced_is_known_as_it_is_in_eager_mode():
    job = make_job(["special_i1"], ["torch+compile"])
    (entry,) = (entry for entry in job.ledger if entry.id == "torch-i1-no-half-backward")
    with job.opened() as backends:
        (runner,) = job.runners(entry.case.op, backends)
        verdict = runner.verdict(Oracle(runner.op, entry.case))
    assert ([known.id for _, known in verdict.known], verdict.problems) == ([entry.id], [])


@pytest.mark.rotating
def test_a_compiled_result_of_the_wrong_type_is_one_finding(tmp_path):
    arguments = "--backend", "torch+compile", "--dtype", "int8,uint8", "--no-known"
    opdiff("run", "matmul", *arguments, "--check", "forward,special,layout", cwd=tmp_path)
    (finding,) = results_in(tmp_path)["findings"]
    assert finding["message"].startswith("out is int64, expected")
    assert finding["others"] == {"torch": "agrees with the reference"}


def test_a_script_that_makes_its_call_in_a_child_still_compiles_it(tmp_path):
    """to_static needs the source. Without it, its own error would pass for a refusal."""
    (entry,) = (e for e in built_in_ledger() if e.id == "paddle-lstm-cell-broadcasts-state")
    op, target = catalogue.load("lstm_cell"), Framework("paddle", "cpu", "jit")
    finding = basic_finding(op, "paddle+jit", target, entry.case, Problem("accepted", "out", ""))
    ran = run_script(script_of(finding), tmp_path)
    assert ran.returncode == 1 and "the invalid call was accepted" in ran.stderr


def test_a_slow_backend_gets_the_first_few_cases_and_the_report_says_so(tmp_path):
    job = make_job(["unfold"], ["torch", "paddle"], ["float32", "float64"], ["forward"])
    with job.opened() as backends:
        backends[0].info = replace(backends[0].info, slow=True)
        outcome = run_generated(
            Domain(job.load("unfold")), backends, job.selection, job.ledger, job.load
        )
    tried = {
        (c.backend, c.dtype): c.cases - c.extra + sum(c.unsupported.values()) for c in outcome.cells
    }
    assert [tried[key] for key in sorted(tried)] == [24, 24, 4, 1]
    results = job.results([([backend.info for backend in backends], outcome)], 0, True)
    note = "torch compiles each call, so it had a smaller budget"
    assert note in html(results) and note in "".join(totals(results, tmp_path))
    assert note not in html(replace(results, examples=5))
    assert Selection(examples=5).count_on(True, job.load("unfold"), "forward", "float32") == 5


def test_an_eager_entry_is_borrowed_only_if_its_case_shows_the_defect_in_the_mode():
    job, op = make_job(["one_hot"], ["paddle+jit"]), catalogue.load("one_hot")
    (entry,) = (entry for entry in job.ledger if entry.id == "paddle-one-hot-float32")
    other_fault = dataclasses.replace(entry, id="other", kinds=("shape",))
    with job.opened() as (backend,):
        runner = OpRunner(Domain(op), backend, [entry, other_fault], job.load)
        assert not runner.ledger
        assert [known.id for _, known in runner.verdict(Oracle(op, entry.case)).known] == [entry.id]
        assert [(d.id, d.state) for d in runner.outcome([]).defects] == [(entry.id, "present")]
        assert backend.lifetime == GRAPHS_PER_WORKER
    eager = replace(backend.info, name="paddle")
    in_a_mode = dataclasses.replace(entry, backend="paddle+jit")
    assert not in_a_mode.concerns("one_hot", eager) and not in_a_mode.lends_to("one_hot", eager)


def test_a_known_hang_is_borrowed_and_not_waited_out():
    job = make_job(["pixel_shuffle"], ["paddle+static"], ["float32"], ["invalid"], examples=12)
    with job.opened() as backends:
        domain = Domain(job.load("pixel_shuffle"))
        (cell,) = run_generated(domain, backends, job.selection, job.ledger, job.load).cells
    assert (cell.failed, cell.skipped) == (0, {"the ledger says that it hangs": 2})


@pytest.mark.parametrize("mode", ["static", "jit"])
def test_a_python_number_is_an_operand_in_paddles_graphs(tmp_path, mode):
    x = 'Tensor([2],"float32")'
    lines = f"paddle.Tensor.__rsub__({x}, 1, )\npaddle.Tensor.__mul__({x}, 0.5, )"
    (tmp_path / "calls.txt").write_text(lines)
    done = opdiff("replay", "calls.txt", "--backend", f"paddle+{mode}", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "2 of 2 calls got a verdict" in done.stdout
