"""The benchmark kernels, as `opdiff.check` takes them."""

from typing import Any

from kernels import CORRECT, FAULTY, Kernel

BY_NAME = {kernel.name: kernel for kernel in CORRECT + FAULTY}


def options(kernel: Kernel) -> dict[str, Any]:
    """Only what describes the kernel. Every setting of the check itself keeps its default."""
    names = ("tensors", "vjp", "accumulate", "dtypes", "where")
    return {name: getattr(kernel, name) for name in names}
