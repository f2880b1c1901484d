"""Copying a Triton kernel to another process.

Such a kernel holds locks and compiled code, and Triton compiles it from its source text. So the
copy is the plain function, its source and the arguments of `triton.jit`.
"""

import inspect
from collections.abc import Callable
from typing import Any

KERNEL_CLASSES = {
    "triton.runtime.jit.JITFunction",
    "triton.runtime.interpreter.InterpretedFunction",
}
JIT_ARGUMENTS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")


def is_triton_kernel(value: object) -> bool:
    return f"{type(value).__module__}.{type(value).__name__}" in KERNEL_CLASSES


def reduced(kernel: Any) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """Return the kernel in the form of `__reduce__`."""

    # A nested function is pickled by value, so a finding's script can load it without opdiff.
    def rebuild(function: Any, lines: list[str], first: int, options: dict[str, Any]) -> Any:
        import hashlib
        import importlib
        import linecache

        # The file may be a notebook's cell, or may have been edited since the check.
        digest = hashlib.sha256(repr((first, lines)).encode()).hexdigest()[:12]
        name = f"<{function.__name__} {digest}>"
        linecache.cache[name] = (0, None, ["\n"] * (first - 1) + lines, name)
        function.__code__ = function.__code__.replace(co_filename=name)
        return importlib.import_module("triton").jit(function, **options)

    held = getattr(kernel, "kwargs", vars(kernel))
    options = {name: held[name] for name in JIT_ARGUMENTS if held.get(name)}
    return rebuild, (kernel.fn, *inspect.getsourcelines(kernel.fn), options)
