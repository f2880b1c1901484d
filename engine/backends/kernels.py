"""A user's own function as the thing under test."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...adapters.execute import Executor, Message
from ...adapters.hosted import Parameters
from ...adapters.native import Arithmetic, NativeCall, Unsupported
from ...adapters.process import Worker, WorkerError, forks_safely
from ...adapters.registry import ADAPTERS
from ...adapters.runtime import load_runtime
from ..case import Case
from ..domain import Domain
from ..errors import UsageError
from ..operator import Operator
from ..results import BackendInfo, Call
from .backend import Backend, Runner
from .functions import Function, definition, packed_function
from .signatures import called_with
from .source import arguments_source

PROBES = 12


@dataclass(frozen=True)
class Kernel:
    fn: Function
    vjp: Function | None
    framework: str
    parameters: Parameters | None
    accumulate: str | None
    device: str = "cpu"

    @property
    def name(self) -> str:
        name = str(getattr(self.fn, "__name__", type(self.fn).__name__)).strip("<>")
        owner = getattr(self.fn, "__self__", None)
        return f"{owner.__name__}.{name}" if isinstance(owner, type) else name

    def native(self, op: Operator, case: Case) -> NativeCall:
        return called_with("kernel", op, case, self.parameters)

    def lacks(self, op: Operator, dtype: str) -> str | None:
        return None

    def differentiates(self, op: Operator) -> bool:
        return self.vjp is not None or self.framework != "numpy"

    def arithmetic(self, op: Operator, dtype: str) -> Arithmetic:
        return Arithmetic(self.accumulate)

    def printed(self, op: Operator, call: NativeCall) -> Call:
        arguments = arguments_source(call.args, call.kwargs)
        backward = f"vjp(upstream, {arguments})" if self.vjp else ""
        return Call(
            self.framework,
            self.device,
            f"kernel({arguments})",
            self.preamble,
            backward,
        )

    @cached_property
    def preamble(self) -> str:
        functions = {"kernel": self.fn} | ({"vjp": self.vjp} if self.vjp else {})
        lines = [
            line for name, function in functions.items() for line in definition(name, function)
        ]
        return "\n".join(dict.fromkeys(lines))


class InProcess:
    """Runs requests right here, where a debugger can see them and a crash is fatal."""

    def __init__(self, kernel: Kernel) -> None:
        self.executor = Executor(load_runtime(kernel.framework), "cpu", kernel.fn, kernel.vjp)

    def start(self) -> dict[str, Any]:
        return self.executor.runtime.describe()

    def call(self, request: Message, seconds: float) -> list[Message]:
        # The thread count and the allocator are the caller's own.
        return list(self.executor.run(request | {"threads": None, "dirty": False}))

    def stop(self) -> int:
        return 0

    def close(self) -> None:
        """Nothing was started."""


def isolated(kernel: Kernel) -> Worker:
    try:
        functions = packed_function((kernel.fn, kernel.vjp))
    except Exception as error:
        raise cannot_send(error) from error
    setup = {
        "runtime": kernel.framework,
        "device": kernel.device,
        "functions": functions,
        "path": [str(folder) for folder in sys.path],
        "directory": str(Path.cwd()),
        "environment": dict(os.environ),
    }
    # A framework that the caller has imported is likely to be imported by `fn` too, in every child.
    used = [name for name in ADAPTERS if name == kernel.framework or name in sys.modules]
    preload = [f".{name}.runtime" for name in used if forks_safely(kernel.device)]
    return Worker(setup, ("ml_dtypes", "opdiff.reference", *preload))


def cannot_send(error: Exception) -> UsageError:
    return UsageError(
        f"fn cannot be sent to a worker ({error}); let it open its libraries and files when it is "
        "called, or pass isolate=False to run it here"
    )


def open_kernel(kernel: Kernel, isolate: bool) -> Backend:
    runner: Runner = isolated(kernel) if isolate else InProcess(kernel)
    try:
        about = runner.start()
    except WorkerError as error:
        runner.close()
        if "there is no device" in str(error):
            raise UsageError(str(error).partition(": ")[2]) from None
        raise cannot_send(error) from None
    return Backend(BackendInfo(kernel.name, about["version"], kernel.device), kernel, runner)


def has_gradients(domain: Domain, backend: Backend, dtypes: Sequence[str], wanted: bool) -> bool:
    """Whether there is a backward pass to judge. A failing one counts only if it was asked for."""
    kernel, op = backend.target, domain.op
    assert isinstance(kernel, Kernel)
    if kernel.vjp is not None or kernel.framework == "numpy":
        return kernel.differentiates(op)
    detached = False
    for dtype in (dtype for dtype in dtypes if "gradient" in op.checks(dtype)):
        for _, case in domain.cases("gradient", dtype, 0, PROBES):
            try:
                last = backend.run(op, case)[-1]
            except Unsupported:
                continue
            if last.get("detached") is False:
                return True
            detached |= last.get("detached", False)
    return wanted and not detached
