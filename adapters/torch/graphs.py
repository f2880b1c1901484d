"""torch.compile, with proof that the compiled code ran. Only a worker imports this."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NoReturn

import torch
import torch._dynamo
import torch._inductor.config
from torch._inductor.compile_fx import compile_fx
from torch._inductor.cpp_builder import get_cpp_compiler

from ..messages import DYNAMIC
from ..native import NotRun, flat_results
from ..runtime import Backward, SharedCall, Vjp
from .compiler_errors import CompilerError, read_errors
from .runtime import RUNTIME

FELL_BACK = "torch.compile ran the call eagerly"
KEPT = 32
"""After so many calls that were compiled alone, torch is made to forget everything."""


class Compiled:
    """Keeps its compilations, since one call is made with many values."""

    def __init__(self) -> None:
        self.alone: dict[str, Callable[..., Any]] = {}
        self.shared: dict[str, Callable[..., Any]] = {}
        self.ran = False
        self.read: set[int] = set()
        """The ids of the tensors that the last compiled graph took."""

    def inductor(self, graph: Any, example_inputs: Any) -> Callable[..., Any]:
        compiled = compile_fx(graph, example_inputs)

        def counted(*args: Any) -> Any:
            self.ran, self.read = True, set(map(id, args))
            return compiled(*args)

        return counted

    def compiled(self, function: Callable[..., Any], key: str) -> Callable[..., Any]:
        def call(*tensors: Any) -> Any:
            return function(*tensors)

        # torch counts the compilations of a code object, and gives up on it after a few.
        own = FunctionType(call.__code__.replace(), globals(), closure=call.__closure__)
        dynamic = key.startswith(DYNAMIC)
        found: Callable[..., Any]
        found = torch.compile(own, backend=self.inductor, fullgraph=True, dynamic=dynamic)
        return found

    def forget(self) -> None:
        torch._dynamo.reset()
        self.alone, self.shared = {}, {}

    def share(self, calls: Sequence[SharedCall]) -> None:
        """Compile independent calls as one graph, which later calls of their keys then run."""
        self.forget()
        self.share_some(calls)

    def share_some(self, calls: Sequence[SharedCall]) -> None:
        """If the graph fails, try each half. A call that is left over is compiled when it comes."""
        if len(calls) < 2:
            return
        functions = [call.function for call in calls]
        graph = self.compiled(
            lambda *each: [f(*tensors) for f, tensors in zip(functions, each, strict=True)],
            calls[0].key,
        )

        def one_of_them(at: int, *tensors: Any) -> Any:
            out = graph(*(tensors if i == at else inputs(x) for i, x in enumerate(calls)))[at]
            # A call whose tensors the graph does not take has no step in it.
            self.ran &= not (tensors and self.read.isdisjoint(map(id, tensors)))
            return out

        try:
            # The backward pass is compiled only when it is first run.
            results = flat_results(graph(*map(inputs, calls)))
            if attached := [y for y in results if getattr(y, "requires_grad", False)]:
                torch.autograd.backward(attached, list(map(torch.zeros_like, attached)))
        except Exception:
            self.share_some(calls[: len(calls) // 2])
            self.share_some(calls[len(calls) // 2 :])
        else:
            self.shared |= {call.key: partial(one_of_them, at) for at, call in enumerate(calls)}

    def __call__(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
    ) -> tuple[Any, Backward]:
        if key in self.shared:
            # An error is judged only if the call raises it alone.
            with suppress(Exception):
                return self.proved(self.shared[key], tensors, wrt)
        try:
            return self.proved(self.by_itself(function, key), tensors, wrt)
        except CompilerError as error:
            if not wrt:
                raise
            # The backward pass is traced with the call. It is to blame if the call alone compiles.
            forward = self.by_itself(function, key + " forward")
            out, _ = self.proved(forward, [x.detach() for x in tensors], [])
            return out, partial(raising, error)

    def by_itself(self, function: Callable[..., Any], key: str) -> Callable[..., Any]:
        if key not in self.alone:
            if len(self.alone) >= KEPT:
                self.forget()
            self.alone[key] = self.compiled(function, key)
        return self.alone[key]

    def proved(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int]
    ) -> tuple[Any, Backward]:
        self.ran = False
        with read_errors():
            out, backward = RUNTIME.vjp(function, tensors, wrt, "")
        if not self.ran:
            raise NotRun(FELL_BACK)
        return out, read_errors()(backward)


def raising(error: Exception, upstreams: Sequence[Any]) -> NoReturn:
    raise error


def inputs(call: SharedCall) -> tuple[Any, ...]:
    """Return new tensors for a call, since it may write to them."""
    tensors = call.tensors()
    for place in call.wrt:
        tensors[place].requires_grad_()
    return tuple(tensors)


def compile(device: str) -> tuple[Vjp, dict[str, str]]:
    if os.environ.get("TORCHDYNAMO_DISABLE") == "1" or torch._dynamo.config.disable:
        raise RuntimeError("torch.compile is switched off in this environment")
    if device == "cpu":
        get_cpp_compiler()
    # A pool of compiling processes in each worker would only compete with the other workers.
    torch._inductor.config.compile_threads = 1
    torch._dynamo.config.suppress_errors = False
    # A call's numbers are constants in its script, so they must not become variables here.
    torch._dynamo.config.specialize_int = torch._dynamo.config.specialize_float = True
    return Compiled(), {"compiler": "inductor", "fullgraph": "True"}
