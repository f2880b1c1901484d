"""Complex outputs and several upstream gradients, from a user's kernel to the finding's script."""

import sys
from functools import cache

import numpy as np
import pytest
import torch
from command import opdiff as command
from command import results_in, run_script
from kernels.families import fft, recurrent
from packages import lay_out, numpy_backend
from subjects import BY_NAME

import opdiff
from opdiff.cases.added import load_added
from opdiff.engine.errors import UsageError

QUICK = {"dtypes": ["float32"], "examples": 24, "isolate": False}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def failure(op, fn, check, **options):
    (finding,) = opdiff.check(op, fn, checks=[check], **QUICK, **options).findings
    return finding


@cache
def finding_of(name, check):
    kernel = BY_NAME[name]
    return failure(kernel.op, kernel.fn, check, vjp=kernel.vjp)


@pytest.mark.parametrize(
    ("op", "fn", "options"),
    [
        ("fft_rfft", fft.scipy_rfft, {}),
        ("fft_rfft", fft.RIGHT.rfft, {"vjp": fft.RIGHT.vjp}),
        ("fft_rfft", torch.fft.rfft, {"tensors": "torch", "where": lambda a: a["input"].size}),
        ("lstm_cell", recurrent.RIGHT.cell, {"vjp": recurrent.RIGHT.vjp}),
        ("lstm_cell", torch.lstm_cell, {"tensors": "torch"}),
    ],
)
def test_a_right_kernel_passes(op, fn, options):
    result = opdiff.assert_conforms(op, fn, **QUICK, **options)
    assert ("no gradient" in result.not_run) == (not options)


@pytest.mark.parametrize(
    ("name", "check", "words"),
    [
        ("fft_rfft/wrong-sign", "forward", "the exponent has the wrong sign"),
        ("fft_rfft/gradient-not-conjugated", "gradient", "the upstream gradient is conjugated"),
        ("fft_rfft/gradient-by-irfft", "gradient", "contradicts rfft's own forward pass"),
        ("lstm_cell/gates-in-onnx-order", "forward", "read in the order i, o, f, g"),
        ("lstm_cell/gradient-of-h-alone", "gradient", "upstream gradient of out_1 is ignored"),
    ],
)
def test_a_fault_is_explained(name, check, words):
    assert words in (message := finding_of(name, check).message)
    assert "This is lost precision" not in message


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("fft_rfft/wrong-sign", "forward"),
        ("fft_rfft/gradient-not-conjugated", "gradient"),
        ("lstm_cell/gradient-of-h-alone", "gradient"),
    ],
)
def test_a_script_fails_until_the_kernel_is_mended(name, check, tmp_path):
    finding, base = finding_of(name, check), BY_NAME[BY_NAME[name].base]
    script = run_script(finding.repro, tmp_path)
    assert script.returncode == 1 and "expected" in script.stdout
    right = f"from kernels import CORRECT\nright = CORRECT[{list(BY_NAME).index(base.name)}]\n"
    mend = f"\n{right}kernel, vjp = right.fn, right.vjp\nout = kernel("
    assert run_script(finding.repro.replace("\nout = kernel(", mend), tmp_path).returncode == 0


def test_a_complex_upstream_gradient_shrinks_to_plain_numbers():
    finding = finding_of("fft_rfft/gradient-not-conjugated", "gradient")
    assert set(finding.upstream.ravel().tolist()) <= {0, 1, 1j, 1 + 1j}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (np.real, "out is float32, expected complex64"),
        (np.complex128, "out is complex128, expected complex64"),
        (lambda y: np.stack([y.real, y.imag], -1), ", 2), expected ("),
    ],
)
def test_a_result_that_is_not_of_the_complex_type_fails(change, words):
    result = opdiff.check(
        "fft_rfft", lambda x: change(fft.RIGHT.rfft(x)), checks=["forward"], **QUICK
    )
    assert words in str(result) and not result.ok


def test_a_wrong_second_output_fails():
    def keeps_the_old_state(input, hx, w_ih, w_hh):
        return recurrent.RIGHT.cell(input, hx, w_ih, w_hh)[0], hx[1]

    assert "out_1[0,0] = " in failure("lstm_cell", keeps_the_old_state, "forward").message


def test_the_gradients_of_a_pair_may_come_as_a_pair(tmp_path):
    def vjp(upstream, input, hx, w_ih, w_hh):
        found = recurrent.RIGHT.vjp(upstream, input, hx, w_ih, w_hh)
        return found["input"], (found["hx_0"], found["hx_1"]), found["w_ih"], found["w_hh"]

    def cell(input, hx, w_ih, w_hh):
        return recurrent.RIGHT.cell(input, hx, w_ih, w_hh)

    def swapped(*args):
        of_input, of_hx, *rest = vjp(*args)
        return of_input, of_hx[::-1], *rest

    opdiff.assert_conforms("lstm_cell", cell, vjp=vjp, checks=["gradient"], **QUICK)
    script = run_script(failure("lstm_cell", cell, "gradient", vjp=swapped).repro, tmp_path)
    assert script.returncode == 1 and script.stdout.startswith("grad_hx_")


def test_a_complex_finding_is_reported_and_its_draft_excuses_it(tmp_path, monkeypatch):
    source = """
        def fft_rfft(input):
            return np.fft.rfft(input) * (1 + 2**-8 * 1j)
    """
    numpy_backend(tmp_path, monkeypatch, source)
    run = "run", "fft_rfft", "--backend=mine", "--dtype=float32", "--check=forward", "-n1"
    assert command(*run, "--examples=100", cwd=tmp_path).returncode == 1
    (finding,) = results_in(tmp_path)["findings"]
    script = tmp_path / "opdiff-report" / finding["repro"]
    assert "j" in finding["message"]
    assert finding["id"] in (tmp_path / "opdiff-report/report.html").read_text()
    draft = script.with_suffix(".toml").rename(tmp_path / "known.toml")
    done = command(*run, "--examples=100", "--known", draft, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def operator(tmp_path, monkeypatch):
    """Install the operator "mine" with these arguments of `opdiff.Operator`."""

    def install(arguments):
        folder = lay_out(tmp_path, "mine", {"opdiff.operators": {"mine_op": "mine:OP"}})
        draw = 'arguments=lambda draw: {"input": draw.tensor(draw.shape(1))}'
        source = f"import numpy as np\nimport opdiff\nOP = opdiff.Operator({arguments}, {draw})"
        (folder / "__init__.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    sys.modules.pop("mine", None)
    load_added.cache_clear()


PHASE = """
    lambda input: np.exp(1j * input),
    error=lambda input: 8 + 0 * input,
    vjp=lambda upstream, input: {"input": (upstream * np.exp(-1j * input)).imag},
    vjp_error=lambda upstream, input: {"input": 12 * abs(upstream)}
"""


def phase(x):
    return np.exp(1j * x)


def test_an_added_operator_with_a_complex_reference_is_judged(operator):
    operator(PHASE)
    opdiff.assert_conforms("mine_op", phase, vjp=lambda up, x: (up * phase(-x)).imag, **QUICK)
    for wrong in (lambda x: phase(-x), lambda x: phase(x) + 1e-4j, lambda x: phase(x) * np.nan):
        assert failure("mine_op", wrong, "forward").kind == "value"
    finding = failure("mine_op", phase, "gradient", vjp=lambda up, x: (up * phase(x)).imag)
    assert "grad_input" in finding.message


def test_an_exact_complex_operator_allows_no_error_in_either_part(operator):
    operator("lambda input: input * 1j, error=None")
    opdiff.assert_conforms("mine_op", lambda x: x * 1j, checks=["forward"], **QUICK)
    assert failure("mine_op", lambda x: x * 1j + 1e-30, "forward").kind == "value"
    assert failure("mine_op", lambda x: x * 1.0000002j, "forward").kind == "value"


@pytest.mark.parametrize(
    "value", ["None", "input.astype(str)", "input.astype(object)", "input.view('m8[s]')"]
)
@pytest.mark.parametrize("check", ["forward", "special"])
def test_a_reference_that_gives_no_numbers_is_an_error(operator, value, check):
    operator(f"lambda input: {value}, error=None")
    with pytest.raises(UsageError, match=r"`reference` gave .*, and not numbers"):
        opdiff.check("mine_op", np.copy, checks=[check], **QUICK)


def test_a_gradient_that_is_no_number_is_an_error(operator):
    operator("lambda input: input, error=None, vjp=lambda upstream, input: {'input': None}")
    with pytest.raises(UsageError, match="`vjp` gave object, and not numbers"):
        opdiff.check("mine_op", np.copy, vjp=lambda up, x: up, checks=["gradient"], **QUICK)
