"""torch.compile, with proof that the compiled code ran. Only a worker imports this."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._dynamo
import torch._inductor.config
from torch._inductor.compile_fx import compile_fx
from torch._inductor.cpp_builder import get_cpp_compiler

from ..native import NotRun, Unsupported
from ..runtime import Backward, Vjp
from .runtime import RUNTIME

FELL_BACK = "torch.compile ran the call eagerly"


class Compiled:
    """Keeps the last compilation, since a diagnosis makes one call with many values."""

    def __init__(self) -> None:
        self.key: str | None = None
        self.function: Callable[..., Any]
        self.ran = False

    def inductor(self, graph: Any, example_inputs: Any) -> Callable[..., Any]:
        compiled = compile_fx(graph, example_inputs)

        def counted(*args: Any) -> Any:
            self.ran = True
            return compiled(*args)

        return counted

    def __call__(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
    ) -> tuple[Any, Backward]:
        if key != self.key:
            # Every call has the same code object, which would soon reach the recompile limit.
            torch._dynamo.reset()
            self.function = torch.compile(
                function, backend=self.inductor, fullgraph=True, dynamic=False
            )
            self.key = key
        self.ran = False
        try:
            result = RUNTIME.vjp(self.function, tensors, wrt, key)
        except torch._dynamo.exc.Unsupported as error:
            raise untraceable(error) from None
        if not self.ran:
            raise NotRun(FELL_BACK)
        return result


def untraceable(error: Exception) -> Exception:
    """Dynamo has one error for a call that raised as it was traced, and for one it cannot trace."""
    heading = str(error).strip().partition("\n")[0]
    if heading.startswith("Observed exception"):
        return RuntimeError(str(error).rpartition("Developer debug context:")[2].strip())
    return Unsupported(f"no whole graph: {heading}")


def compile(device: str) -> tuple[Vjp, dict[str, str]]:
    if os.environ.get("TORCHDYNAMO_DISABLE") == "1" or torch._dynamo.config.disable:
        raise RuntimeError("torch.compile is switched off in this environment")
    if device == "cpu":
        get_cpp_compiler()
    # A pool of compiling processes in each worker would only compete with the other workers.
    torch._inductor.config.compile_threads = 1
    torch._dynamo.config.suppress_errors = False
    return Compiled(), {"compiler": "inductor", "fullgraph": "True", "dynamic": "False"}
