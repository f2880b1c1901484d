"""A quick, seeded slice of each benchmark."""

import pytest
from drawing import OPS
from false_alarms import on_kernels
from kernels import FAULTY
from subjects import options

import opdiff
from opdiff.cases import catalogue

CHECK_FOR = {"gradient": "gradient", "layout": "layout", "special": "special", "invalid": "invalid"}
SLICE = list({(kernel.op, kernel.kind): kernel for kernel in FAULTY}.values())[::3]


@pytest.mark.parametrize("kernel", SLICE, ids=lambda kernel: kernel.name)
def test_a_faulty_kernel_is_caught(kernel):
    """These are some of the cases of a default check, since a seed names the cases of each cell."""
    dtypes = kernel.dtypes or catalogue.load(kernel.op).dtypes
    checks = (
        [CHECK_FOR[kernel.kind]] if kernel.kind in CHECK_FOR else ["forward", "gradient", "special"]
    )
    results = (
        opdiff.check(kernel.op, kernel.fn, **options(kernel) | {"dtypes": [dtype]}, checks=[check])
        for check in checks
        for dtype in dtypes
    )
    assert any(result.findings for result in results)


@pytest.mark.parametrize("name", OPS)
def test_correct_kernels_raise_no_alarm(name):
    outcome = on_kernels(name, seed=0, examples=10)
    assert outcome.findings == []
    assert sum(cell.cases for cell in outcome.cells) >= 80
