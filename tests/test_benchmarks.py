"""A quick, seeded slice of each benchmark."""

import pytest
from detection import caught_by_opdiff
from drawing import OPS
from false_alarms import on_kernels
from kernels import FAULTY

SLICE = list({(kernel.op, kernel.kind): kernel for kernel in FAULTY}.values())[::3]


@pytest.mark.parametrize("kernel", SLICE, ids=lambda kernel: kernel.name)
def test_a_faulty_kernel_is_caught(kernel):
    assert caught_by_opdiff(kernel.name, seed=0)


@pytest.mark.parametrize("name", OPS)
def test_correct_kernels_raise_no_alarm(name):
    outcome = on_kernels(name, seed=0, examples=10)
    assert outcome.findings == []
    assert sum(cell.cases for cell in outcome.cells) >= 80
