"""A quick, seeded slice of each benchmark."""

import pytest
from drawing import OPS
from false_alarms import on_kernels
from kernels import FAULTY
from subjects import first_failure

# Those without a witness are all caught in the kernels' own tests.
SLICE = list({(k.op, k.kind): k for k in FAULTY if k.witness}.values())[::3]


@pytest.mark.parametrize("kernel", SLICE, ids=lambda kernel: kernel.name)
def test_a_faulty_kernel_is_caught(kernel):
    assert first_failure(kernel) is not None


@pytest.mark.parametrize("name", OPS)
def test_correct_kernels_raise_no_alarm(name):
    outcome = on_kernels(name, seed=0, examples=2)
    assert outcome.findings == []
    assert sum(cell.cases for cell in outcome.cells) >= 8
