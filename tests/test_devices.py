"""The GPU path, on a simulated device. No test here needs a real one."""

import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from command import opdiff as command
from command import run_script

import opdiff
from opdiff._commands import worker_count
from opdiff._job import make_job
from opdiff._qualify import sampled_operators, triton_status
from opdiff.adapters import devices, process
from opdiff.adapters.execute import Executor
from opdiff.adapters.messages import Returned, WorkerInfo
from opdiff.adapters.native import Unsupported
from opdiff.adapters.registry import ADAPTERS, forks_safely
from opdiff.adapters.runtime import NumpyRuntime
from opdiff.adapters.wire import Tensor
from opdiff.cases import catalogue
from opdiff.engine.backends import frameworks
from opdiff.engine.backends.backend import Backend
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.backends.kernels import Kernel
from opdiff.engine.backends.specs import BackendSpec
from opdiff.engine.case import Case
from opdiff.engine.causes.findings import basic_finding
from opdiff.engine.domain import Domain
from opdiff.engine.errors import UsageError
from opdiff.engine.oracle import Oracle, precisions
from opdiff.engine.problems import Problem
from opdiff.engine.results import BackendInfo
from opdiff.engine.run_case import run_case
from opdiff.engine.run_generated import ASSERTED, run_generated
from opdiff.engine.selection import Selection
from opdiff.engine.verdict import judge
from opdiff.reports.script import script

ONE_HOT = catalogue.load("one_hot")
VALID = Case("one_hot", "int64", "forward", {"tensor": np.array([1]), "num_classes": 2})
INVALID = Case("one_hot", "int64", "invalid", VALID.args | {"num_classes": 1}, broken="label")
ASSERTION = "CUDA error: device-side assert triggered"
STRAY = "CUDA error: an illegal memory access was encountered"
RAISED = Problem("error", "out", "raised")


class Card(NumpyRuntime):
    """A kernel's error surfaces only when the device is waited for, and may stay for ever."""

    def __init__(self):
        self.pending, self.sticks, self.events = None, True, []

    def load(self, data, dtype):
        self.events.append("load")
        return super().load(data, dtype)

    def dirty_device(self):
        self.events.append("junk")

    def describe(self):
        return WorkerInfo("1", ["cpu", "CustomCard:0", "CustomCard:1"])

    def synchronize(self):
        error, self.pending = self.pending, self.pending if self.sticks else None
        if error:
            raise RuntimeError(error)


class Simulated:
    """Each call takes the next of `errors`."""

    def __init__(self, errors, sticks=True, raises=()):
        self.raises = list(raises)
        self.errors, self.sticks, self.card, self.starts = iter(errors), sticks, None, 0
        info, kernel = BackendInfo("k", "1", "gpu"), Kernel(print, None, "numpy", None, None)
        self.backend = Backend(info, kernel, self)

    def kernel(self, tensor, num_classes):
        self.card.pending = self.card.pending or next(self.errors, None)
        if self.raises:
            raise self.raises.pop()
        return np.array([[0, 1]])

    def call(self, request, seconds, meanwhile):
        if self.card is None:
            self.card, self.starts = Card(), self.starts + 1
            self.card.sticks = self.sticks
        return list(Executor(self.card, "gpu", self.kernel).run(request))

    def stop(self):
        self.card = None

    def verdict(self, case):
        return run_case(Oracle(ONE_HOT, case), self.backend)


def test_a_device_side_assertion_is_a_refusal_and_is_not_blamed_on_the_next_call():
    device = Simulated([ASSERTION])
    assert device.verdict(INVALID).refused
    assert device.verdict(VALID).clean
    assert device.starts == 2


@pytest.mark.parametrize("raised", [NotImplementedError("no kernel"), ValueError("bad shape")])
def test_a_kernel_that_fails_before_its_call_raises_is_not_blamed_on_the_next_call(raised):
    device = Simulated([ASSERTION], raises=[raised])
    assert not device.verdict(INVALID).problems
    assert device.verdict(VALID).clean
    (problem,) = Simulated([STRAY], raises=[raised]).verdict(INVALID).problems
    assert problem.kind == "crash"


@pytest.mark.parametrize("examples", [None, 30])
def test_a_default_run_sets_off_each_kind_of_assertion_twice_and_skips_the_rest(examples):
    class Asserting(Simulated):
        def kernel(self, tensor, num_classes=-1):
            try:
                return opdiff.reference.one_hot(tensor, num_classes)
            except (ValueError, IndexError, TypeError):
                self.card.pending = ASSERTION

    device, selection = Asserting([]), Selection(("int64",), ("invalid",), examples)
    (cell,) = run_generated(Domain(ONE_HOT), [device.backend], selection, [], catalogue.load).cells
    assert cell.status == "pass"
    if examples:
        assert (cell.cases, cell.skipped) == (examples, {})
    else:
        assert cell.cases <= 2 * len(ONE_HOT.error_inputs) and cell.skipped[ASSERTED] > 0


def test_an_ordinary_error_costs_no_restart():
    device = Simulated(["bad shape"], sticks=False)
    assert [problem.kind for problem in device.verdict(VALID).problems] == ["error"]
    assert device.verdict(VALID).clean
    assert device.starts == 1


@pytest.mark.parametrize("case", [VALID, INVALID])
def test_a_stray_access_is_a_crash_even_on_invalid_input(case):
    verdict = Simulated([STRAY]).verdict(case)
    assert [problem.kind for problem in verdict.problems] == ["crash"]


@pytest.mark.parametrize(
    "error",
    [
        "CUDA out of memory. Tried to allocate 2.00 MiB",
        "ResourceExhaustedError: Out of memory error on GPU 0.",
        "MPS backend out of memory",
        "CUBLAS_STATUS_ALLOC_FAILED",
    ],
)
def test_running_out_of_memory_is_tried_again_and_is_then_neither_pass_nor_finding(error):
    once = Simulated([error]).verdict(VALID)
    assert once.judged and once.clean
    for case in (VALID, INVALID):
        twice = Simulated([error, error]).verdict(case)
        assert twice.skipped == devices.NO_ROOM and not twice.problems and not twice.refused


@pytest.mark.parametrize(
    ("wanted", "cards"), [("customcard", [0, 1, 0]), ("customcard:1", [1, 1, 1])]
)
def test_cards_take_turns_unless_one_is_named(wanted, cards):
    chosen, card = [], Card()
    card.select = chosen.append
    names = {devices.select(card, wanted, turn).lower() for turn in range(3)}
    assert (chosen, names) == ([f"CustomCard:{n}" for n in cards], {wanted})


@pytest.mark.parametrize(("cards", "name", "workers"), [(1, "cuda:0", 4), (3, "cuda", 12)])
def test_by_default_the_cards_of_a_kind_are_one_backend(monkeypatch, cards, name, workers):
    present = {"cpu": ["cpu"], "cuda": [f"cuda:{n}" for n in range(cards)]}
    monkeypatch.setattr(frameworks, "cards_by_kind", lambda spec: present)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(32), raising=False)
    job = replace(make_job(["relu"], ["torch"]), every_device=True)
    assert [spec.name for spec in job.placed()] == ["torch", f"torch:{name}"]
    assert worker_count("auto", job) == workers


@pytest.mark.parametrize(("device", "allowed"), [("mps:0", True), ("cuda", False)])
def test_only_apples_gpu_may_flush_every_subnormal_number(device, allowed):
    op = catalogue.load("mul")
    case = Case("mul", "float32", "special", {"input": np.float32([1e-40]), "other": 2.0})
    flushed = [Returned({"out": Tensor.of(np.float32([0]))}, [])]
    declared = Framework("torch", device).arithmetic(op, "float32")
    verdict = judge(Oracle(op, case), flushed, False, *precisions(case, declared))
    assert (not verdict.problems) == allowed


def test_paddles_rms_norm_gives_only_its_first_result():
    args = {"input": np.ones((1, 2), np.float32), "normalized_shape": [2]}
    call = ADAPTERS["paddle"].bindings["rms_norm"].translate(args, "float32", cpu=False)
    functional = SimpleNamespace(rms_norm=lambda x, shape, eps: ("out", "invvar"))
    exec(
        call.wrapper,
        names := {"paddle": SimpleNamespace(nn=SimpleNamespace(functional=functional))},
    )
    assert names[call.wrapper_name](*call.args, **call.kwargs) == "out"


def test_qualify_takes_every_family_and_needs_a_device(tmp_path, monkeypatch):
    monkeypatch.setattr(frameworks, "cards_by_kind", lambda spec: {"cpu": ["cpu"]})
    assert {catalogue.FAMILY_OF[name] for name in sampled_operators()} == set(catalogue.FAMILIES)
    done = command("qualify", cwd=tmp_path)
    assert done.returncode == 2 and "no framework has a device" in done.stderr


@pytest.mark.rotating
def test_qualify_checks_its_triton_kernel(tmp_path, capfd):
    pytest.importorskip("triton")
    assert triton_status(BackendSpec("torch"), tmp_path) == 0
    assert "(interpreted)" in capfd.readouterr().out
    assert (tmp_path / "triton-cpu" / "report.html").exists()


def test_a_custom_device_is_found_in_any_letter_case():
    assert devices.select(Card(), "customcard") == "CustomCard"
    assert devices.select(Card(), "customcard:1") == "CustomCard:1"
    with pytest.raises(LookupError, match="only cpu, CustomCard:0"):
        devices.select(Card(), "customcard:2")


@pytest.mark.parametrize("backend", ["torch:cuda:99", "paddle+jit:gpu:99"])
def test_an_absent_device_exits_2(backend, tmp_path):
    done = command("run", "one_hot", "--backend", backend, "--no-known", cwd=tmp_path)
    assert done.returncode == 2
    assert f"there is no device '{backend.partition(':')[2]}' here" in done.stderr


def test_check_names_an_absent_device():
    with pytest.raises(UsageError, match=r"^there is no device 'cuda' here"):
        opdiff.check("one_hot", lambda tensor: tensor, device="cuda")


def printed_by(source, switches):
    environment = os.environ | switches.environment
    done = subprocess.run([sys.executable, "-c", source], env=environment, capture_output=True)
    return done.stdout.decode()


def test_the_installed_frameworks_know_the_switches():
    """A misspelt one would be ignored without a word."""
    cuda = ADAPTERS["torch"].switches("cuda:1")
    source = f"import torch; print({', '.join(f'type({path})' for path in cuda.attributes)})"
    assert printed_by(source, cuda).count("bool") == len(cuda.attributes) == 5
    gpu, flag = ADAPTERS["paddle"].switches("gpu"), "FLAGS_enable_api_kernel_fallback"
    assert "False" in printed_by(f"import paddle; print(paddle.get_flags('{flag}'))", gpu)
    assert flag in ADAPTERS["paddle"].switches("npu:0").environment
    assert not ADAPTERS["paddle"].switches("cpu").environment


def test_a_script_sets_what_its_worker_set():
    case = replace(VALID, dirty=True)
    text = script(
        basic_finding(ONE_HOT, "torch:cuda:1", Framework("torch", "cuda:1"), case, RAISED)
    )
    assert "torch.backends.cudnn.allow_tf32 = False" in text
    assert "torch.set_default_device('cuda:1')" in text
    assert text.index("torch.cuda.empty_cache()") < text.index("tensor = ")
    assert text.index("out = ") < text.index("torch.cuda.synchronize()")
    compile(text, "script", "exec")
    text = script(basic_finding(ONE_HOT, "paddle:gpu", Framework("paddle", "gpu"), case, RAISED))
    assert text.index('os.environ["NVIDIA_TF32_OVERRIDE"] = "0"') < text.index("import paddle")


@pytest.mark.parametrize(("error", "status"), [(ASSERTION, 0), (STRAY, 1), (None, 1)])
def test_a_script_waits_for_the_device_to_refuse_an_invalid_call(
    error, status, tmp_path, monkeypatch
):
    """A stand-in for torch raises only when the script waits for the device."""
    (tmp_path / "torch.py").write_text(
        "import sys\nfrom unittest.mock import MagicMock\ntorch = MagicMock()\n"
        f"torch.cuda.synchronize.side_effect = {error and RuntimeError(error)!r}\n"
        "sys.modules['torch'] = torch\n"
    )
    crash = Problem("crash", "out", "crashed")
    text = script(basic_finding(ONE_HOT, "torch:cuda", Framework("torch", "cuda"), INVALID, crash))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert run_script(text, tmp_path).returncode == status


def test_torchs_newer_switch_for_tf32_does_not_keep_a_worker_from_starting():
    source = (
        "import torch; torch.backends.fp32_precision = 'tf32'\n"
        "from opdiff.adapters import devices, torch as adapter\n"
        "print(devices.set_attributes(adapter.CUDA)['cudnn.allow_tf32'])"
    )
    assert printed_by(source, ADAPTERS["torch"].switches("cuda")).strip() == "False"


def test_only_torch_on_cuda_is_imported_before_the_fork():
    """Importing Paddle's GPU build asks the driver for its cards, after which no fork can."""
    assert forks_safely("torch", "cuda:1") and forks_safely("paddle", "cpu")
    assert not forks_safely("paddle", "gpu") and not forks_safely("torch", "mps")


def test_a_dirty_case_fills_the_devices_memory_before_its_tensors_are_made():
    device = Simulated([])
    device.verdict(VALID)
    assert device.card.events == ["load"]
    device.verdict(replace(VALID, dirty=True))
    assert device.card.events == ["load", "junk", "load"]


@pytest.mark.parametrize("other", [0, np.array([2, 0])])
@pytest.mark.parametrize(
    ("name", "options"),
    [("remainder", {}), ("floor_divide", {}), ("div", {"rounding_mode": "trunc"})],
)
def test_only_the_cpu_is_asked_to_refuse_an_integer_division_by_zero(name, options, other):
    op, args = catalogue.load(name), {"input": np.array([7, 8]), "other": other, **options}
    case = Case(name, "int64", "invalid", args, broken="integer division by zero")
    assert op.refusal(args)
    assert Framework("torch", "cpu").native(op, case).path == f"torch.{name}"
    with pytest.raises(Unsupported, match="integer division by zero"):
        Framework("torch", "cuda").native(op, case)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("div", {"input": np.array([7]), "other": np.array([0])}),
        ("div", {"input": np.array([7]), "other": 0, "rounding_mode": "round"}),
        ("remainder", {"input": np.array([7.0]), "other": 0}),
        ("floor_divide", {"input": np.array([0]), "other": np.array([3])}),
    ],
)
def test_a_device_gets_every_other_division(name, args):
    case = Case(name, args["input"].dtype.name, "forward", args)
    assert Framework("torch", "cuda").native(catalogue.load(name), case).path == f"torch.{name}"


def test_looking_for_devices_starts_no_fork_server_of_its_own():
    process.close_idle_servers()
    frameworks.cards_by_kind.cache_clear()
    with replace(make_job(["relu"], ["torch"]), every_device=True).opened() as backends:
        assert backends[0].name == "torch" and not process._idle
