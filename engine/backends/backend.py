"""A thing under test, and the requests that it is sent."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ...adapters.execute import Message
from ...adapters.native import Arithmetic, NativeCall
from ...adapters.process import WorkerError
from ...adapters.wire import Named, Ref, Tensor
from ...reference.arguments import Array
from ..case import Case, numpy_dtype
from ..errors import UsageError
from ..layouts import as_tensor
from ..operator import Operator
from ..results import BackendInfo, Call
from ..vocabulary import DTYPES

PATIENCE = 10.0
"""Seconds that a small call may take."""
COMPILING_PATIENCE = 120.0
GRAPHS_PER_WORKER = 32
"""A framework keeps each graph that it has run, and Paddle keeps threads for each as well."""
SECONDS_PER_ELEMENT = 1e-3
"""More for a large call: enough for a kernel that loops in Python."""
SECOND_CHANCE = 4
"""A call that runs out of time is tried once more with this many times as long."""


class Runner(Protocol):
    """Where requests are executed: a worker, or this process."""

    def start(self) -> dict[str, Any]: ...

    def call(self, request: Message, seconds: float) -> list[Message]: ...

    def stop(self) -> int: ...

    def close(self) -> None: ...


class Target(Protocol):
    """What requests are for: a framework, or a user's function."""

    @property
    def framework(self) -> str: ...

    def native(self, op: Operator, case: Case) -> NativeCall:
        """Raises `Unsupported` for a call that is declared so."""

    def lacks(self, op: Operator, dtype: str) -> str | None:
        """Why it takes no call of this type, if that is declared."""

    def differentiates(self, op: Operator) -> bool: ...

    def arithmetic(self, op: Operator, dtype: str) -> Arithmetic: ...

    def printed(self, op: Operator, call: NativeCall) -> Call:
        """The call as source text. Its tensors have been replaced by `Ref`s."""


@dataclass
class Backend:
    info: BackendInfo
    target: Target
    runner: Runner
    has_gradients: bool = True
    older: bool = False
    """Whether it is older than its adapter's tables, and so may lack what they offer."""
    declared: bool = True
    """False if only a valid call can tell that it has no kernel for a dtype."""
    patience: float = PATIENCE
    hangs: bool = False
    """Whether a hang has been confirmed, after which it is not worth waiting long for another."""
    lifetime: int | None = None
    """The calls after which a worker is replaced."""
    age: int = 0

    @property
    def name(self) -> str:
        return self.info.name

    def run(self, op: Operator, case: Case, known_to_hang: bool = False) -> list[Message]:
        """The worker's replies. Raises `Unsupported`."""
        call, arrays = with_refs(self.target, op, case), case.tensors
        request = {
            "path": call.path,
            "layer": call.layer,
            "vjp": call.vjp,
            "args": call.args,
            "kwargs": dict(call.kwargs),
            "tensors": {name: as_tensor(x, case.layouts.get(name)) for name, x in arrays.items()},
            "wrt": list(case.wrt),
            "differentiable": gradient_order(op, case),
            "updates": case.tensors_of(op.updates),
            "threads": case.threads,
            "dirty": case.dirty,
            "older": self.older,
        }
        seconds = self.patience + SECONDS_PER_ELEMENT * case.elements
        if known_to_hang:
            seconds = self.patience / 20
        replies = self.call(request, seconds / 10 if self.hangs and not known_to_hang else seconds)
        if "hang" in replies[-1] and not self.hangs and not known_to_hang:
            # It may only be slow, or be compiling itself on its first call.
            replies = self.call(request, SECOND_CHANCE * seconds)
            self.hangs = "hang" in replies[-1]
            self.patience *= 1 if self.hangs else SECOND_CHANCE
        if "skipped" in replies[-1] and replies[-1].get("spoilt"):
            # A fresh worker has given back the memory that the last one kept for later.
            replies = self.call(request, seconds)
        replies[0]["first_only"] = call.first_only
        return replies

    def call(self, request: Message, seconds: float) -> list[Message]:
        if self.age == self.lifetime:
            self.refresh()
        self.age += 1
        try:
            replies = self.runner.call(request, seconds)
        except WorkerError as error:
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(f"backend {self.name} cannot start another worker: {cause}") from None
        if replies[-1].get("spoilt"):
            self.refresh()
        return replies

    def refresh(self) -> None:
        """Make the next call in a fresh worker."""
        self.age = 0
        self.runner.stop()


def with_refs(target: Target, op: Operator, case: Case) -> NativeCall:
    """The native call, with a `Ref` in place of each array, and a type in place of its name."""
    call, names = target.native(op, case), {id(x): name for name, x in case.tensors.items()}

    def swap(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(swap, value))
        return Ref(names[id(value)]) if isinstance(value, np.ndarray) else value

    kwargs = {name: swap(value) for name, value in call.kwargs.items()}
    if isinstance(dtype := kwargs.get("dtype"), str) and dtype in DTYPES:
        numpy_lacks = (target.framework, dtype) == ("numpy", "bfloat16")
        kwargs["dtype"] = Named(f"{'ml_dtypes' if numpy_lacks else target.framework}.{dtype}")
    return replace(call, args=swap(call.args), kwargs=kwargs)


def gradient_order(op: Operator, case: Case) -> list[str]:
    """That in which a `vjp` may list its gradients."""
    return [n for name in op.differentiable for n in case.tensors_of([name]) or [name]]


def as_array(tensor: Tensor) -> Array:
    return tensor.data.view(numpy_dtype("bfloat16")) if tensor.dtype == "bfloat16" else tensor.data
