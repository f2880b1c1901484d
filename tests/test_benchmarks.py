"""A quick, seeded slice of each benchmark."""

import pytest
from drawing import OPS
from false_alarms import on_kernels
from kernels import FAULTY
from measures.figures import Figure
from measures.references import resnet_50
from planted import BESIDE, KINDS, Fault, faults, is_caught
from subjects import first_failure

# Those without a witness are all caught in the kernels' own tests.
SLICE = list({(k.op, k.kind): k for k in FAULTY if k.witness}.values())[::3]


@pytest.mark.parametrize("kernel", SLICE, ids=lambda kernel: kernel.name)
@pytest.mark.rotating
def test_a_faulty_kernel_is_caught(kernel):
    assert first_failure(kernel) is not None


@pytest.mark.parametrize("name", OPS)
@pytest.mark.rotating
def test_correct_kernels_raise_no_alarm(name):
    outcome = on_kernels(name, seed=0, examples=2)
    assert outcome.findings == []
    assert sum(cell.cases for cell in outcome.cells) >= 8


def test_a_figure_is_held_against_its_target():
    assert "MISSED" in str(Figure("cases", 2.9, "×", least=3))
    assert "MISSED" in str(Figure("memory", float("nan"), "×", most=4))
    assert str(Figure("memory", 4, "×", most=4)).endswith("met")
    assert str(Figure("ratio", 0.2, "×")).endswith("0.2×")


def test_the_layers_are_those_of_resnet_50():
    layers = list(resnet_50())
    assert len(layers) == 53
    # torchvision's 25,557,032 parameters, less the classifier's and the batch norms'.
    weights = sum(channels * filters * taps**2 for channels, _, filters, taps, _ in layers)
    assert weights == 25_557_032 - 2_049_000 - 53_120


@pytest.mark.parametrize("kind", [BESIDE, *KINDS])
def test_a_seeded_planted_regression_is_caught(kind):
    # The benchmark misses about one in ten of the faults beside an entry, so one may get away.
    planted = faults(kind, 3 if kind == BESIDE else 1, seed=0)
    assert sum(is_caught(fault, whole=False) for fault in planted) > len(planted) / 2


@pytest.mark.parametrize(
    ("op", "backend", "when", "output"),
    [
        ("scaled_dot_product_attention", "paddle", {"mask": ["causal"]}, "value"),
        ("lerp", "paddle", {"gradient_of_weight": ["true"]}, "input"),
        ("interpolate", "torch", {"antialias": ["true"], "align_corners": ["true"]}, "out"),
    ],
)
def test_a_doubled_result_does_not_hide_behind_an_entry(op, backend, when, output):
    assert is_caught(Fault(BESIDE, op, backend, [when], output, 2), whole=False)


@pytest.mark.parametrize(
    ("op", "backend", "when"),
    [
        ("logaddexp", "paddle", {"equal_infinities": ["true"]}),
        ("logcumsumexp", "paddle", {"infinity_twice": ["true"]}),
        (
            "softmax",
            "paddle",
            {name: ["true"] for name in ("undefined_slice", "slices_of_8", "adjacent_slices")}
            | {"computed_in": ["float32"]},
        ),
        (
            "nansum",
            "torch",
            {"works_in": ["bfloat16"], "threads": ["true"], "tensor_over_32768": ["true"]},
        ),
    ],
)
def test_a_fault_in_calls_too_rare_to_be_drawn_shows_beside_an_entrys_own_case(op, backend, when):
    assert is_caught(Fault(BESIDE, op, backend, [when], "out", -1), whole=False)
