"""The labels of the fused-kernel benchmark. `benchmarks/fused.py --labels` checks them all."""

from dataclasses import replace

import pytest
from fused import BY_NAME, KERNELS, Trial, table
from fused_kernels.labels import evidence


def test_each_kernel_has_its_own_name_and_each_fault_a_sound_neighbour():
    assert len(BY_NAME) == len(KERNELS)
    assert {k.problem for k in KERNELS if not k.sound} <= {k.problem for k in KERNELS if k.sound}


@pytest.mark.parametrize("kernel", KERNELS[::16], ids=lambda kernel: kernel.name)
def test_a_label_is_shown_in_float64(kernel):
    assert evidence(kernel, KERNELS)


@pytest.mark.parametrize(
    "name", ["geglu/float32/erf for tanh", "geglu/bfloat16/float32 inside"], ids=["faulty", "sound"]
)
def test_a_false_label_is_not(name):
    kernel = BY_NAME[name]
    assert evidence(replace(kernel, sound=not kernel.sound), KERNELS) is None


def test_the_table_counts_each_kernel_under_its_own_dtype():
    right = {"opdiff": True, "assert_close": False, "1e-2": True}
    lines = list(table([Trial("geglu/bfloat16/float32 inside", right, 1, "")]))
    assert "| False alarms, bfloat16 | 1 | 0 | 1 | 0 |" in lines
    assert "| False alarms, float32 | 0 | 0 | 0 | 0 |" in lines
