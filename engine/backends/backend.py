"""A backend under test, and the requests that are sent to it."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from msgspec import structs

from ...adapters.derivatives import NO_FORWARD_MODE, driver
from ...adapters.messages import Forecast, Reply, Request, Returned, WorkerInfo, is_kind
from ...adapters.native import COMPLEX, Arithmetic, Driver, NativeCall, Unsupported
from ...adapters.process import WorkerError
from ...adapters.registry import DIALECTS
from ...adapters.wire import AS_BITS, TOO_LARGE, Named, Ref, Tensor, Unread
from ...adapters.writes import NO_WRITES, Ways, writing
from ...reference.arguments import Array
from ..case import Case, numpy_dtype
from ..errors import UsageError
from ..layouts import sent_tensors
from ..ledger import Entry, framework_of
from ..oracle import Oracle
from ..results import BackendInfo, CallSource
from ..spec import OpSpec
from ..vocabulary import DTYPES, CheckName

ON_REQUEST = "it runs only on request"
PATIENCE = 40.0
"""The seconds that a small call may take. This leaves a kernel time to compile itself."""
COMPILING_PATIENCE = 480.0
GRAPHS_PER_WORKER = 32
"""A framework keeps every graph that it has run, so a worker is replaced after this many."""
SECONDS_PER_ELEMENT = 4e-3
"""The extra time for a large call. It is enough for a kernel that loops in Python."""
LONGEST = 5
"""No call may take more than this many times as long as a small one."""
AFTER_A_HANG, KNOWN_HANG = 1 / 20, 1 / 80
"""The share of its time that a call gets if a hang is likely, and if it is known to hang."""
SPARE_ELEMENTS = 2**20
"""A result with this many elements more than twice the right number is too large to read."""

Task = Callable[[], object]
"""Work that the judge can do while it waits for a worker. It must be safe to leave out."""


def no_task() -> None:
    """Leave the judge idle."""


class WorkerLike(Protocol):
    """What executes requests: a worker process, or this process."""

    def start(self) -> WorkerInfo: ...

    def call(self, request: Request | Forecast, seconds: float, meanwhile: Task) -> list[Reply]: ...

    def stop(self) -> int: ...

    def close(self) -> None: ...


class Target(Protocol):
    """The code under test: a framework, another package's backend, or a user's function."""

    @property
    def framework(self) -> str: ...

    def native(self, op: OpSpec, case: Case) -> NativeCall:
        """Translate the case. Raise `Unsupported` if the target declares that it lacks the call."""

    def lacks(self, op: OpSpec, dtype: str) -> str | None:
        """Return why it takes no call of this dtype, or None if it may take some."""

    def differentiates(self, op: OpSpec) -> bool: ...

    def ways(self, op: OpSpec) -> Ways:
        """Return how its function for this operator writes to a tensor of the caller's."""

    def arithmetic(self, op: OpSpec, dtype: str) -> Arithmetic: ...

    def how_to_declare(self, names: Sequence[str], dtype: str) -> str | None:
        """Tell the user how to declare "tf32", "fast_math" or "flush_subnormals", if they can."""

    def printed(self, op: OpSpec, call: NativeCall) -> CallSource:
        """Return the call as source text. Its tensors have been replaced by `Ref`s."""


@dataclass
class Backend:
    info: BackendInfo
    target: Target
    worker: WorkerLike
    has_gradients: bool | None = True
    """None until it is known whether a user's kernel is attached to autograd."""
    older: bool = False
    """Whether it is older than its adapter's tables, and so may lack what they offer."""
    patience: float = PATIENCE
    hangs: bool = False
    """Whether a call has timed out unexpectedly. Later calls then get less time."""
    slowest: float = 0
    """The seconds of the slowest call that returned."""
    lifetime: int | None = None
    """The number of calls after which a worker is replaced."""
    age: int = 0
    unasked: frozenset[str] = frozenset()
    """The checks and dtypes that it gets only on request, and that were not requested."""
    eager: "Callable[[], Backend] | None" = None
    """For a graph mode, starts the same framework without it."""
    ledger: Sequence[Entry] = ()
    """The entries of every operator, since a program may call any."""

    @property
    def name(self) -> str:
        return self.info.name

    @cached_property
    def known_crashes(self) -> dict[str, list[Entry]]:
        """By operator, the entries for crashes of this backend, or of its eager mode."""
        modes = self.info, structs.replace(self.info, name=framework_of(self.name))
        found = defaultdict(list)
        for entry in (entry for entry in self.ledger if "crash" in entry.kinds):
            for op in (op for op in entry.ops if any(entry.concerns(op, x) for x in modes)):
                found[op].append(entry)
        return found

    def differentiates(self, op: OpSpec) -> bool:
        return self.has_gradients is not False and self.target.differentiates(op)

    def is_spared(self, op: OpSpec, dtype: str, check: CheckName) -> bool:
        own = set(COMPLEX) & set(op.kernel_dtypes)
        return bool(self.unasked.difference(own) & {dtype, check})

    def lacks(self, op: OpSpec, dtype: str, check: CheckName) -> str | None:
        """Return why it takes no case of this cell, or None if it may take some."""
        if reason := self.target.lacks(op, dtype):
            return reason
        if self.is_spared(op, dtype, check):
            return ON_REQUEST
        if check == "inplace" and not self.target.ways(op):
            return NO_WRITES
        no_tangents = "tangents" not in DIALECTS[self.target.framework].derivatives
        return NO_FORWARD_MODE if check == "tangent" and no_tangents else None

    def run(
        self, oracle: Oracle, ledger: Sequence[Entry] = (), meanwhile: Task = no_task
    ) -> tuple[NativeCall, list[Reply]]:
        """Make the call, and return it with the worker's replies. Raises `Unsupported`.

        A call whose hang the `ledger` would explain gets less time.
        """
        op, case = oracle.op, oracle.case
        right_size = partial(oracle.largest_output, self.target.arithmetic(op, case.working_dtype))
        # The size of a small call's output takes its bounds, so it is asked only when it matters.
        allowed = right_size() if oracle.large else 0
        request = self.request(op, case, allowed)
        hangs = [entry for entry in ledger if "hang" in entry.kinds]
        known_to_hang = any(entry.hangs_on(oracle.features, case) for entry in hangs)
        may_hang = any(entry.excuses_hang(oracle.features, case) for entry in hangs)
        seconds = KNOWN_HANG * self.patience if known_to_hang else self.time_limit(case, may_hang)
        replies = self.call(request, seconds, meanwhile)
        if any(map(is_too_large, replies)) and right_size() > max(allowed, case.elements):
            request = self.request(op, case, right_size())
            replies = self.call(request, seconds)
        self.hangs |= is_kind(replies[-1], "hang") and not (known_to_hang or may_hang)
        if is_kind(replies[-1], "skipped") and replies[-1].needs_restart:
            # Try again in a fresh worker, which does not hold the last one's cached memory.
            replies = self.call(request, seconds)
        return request.call, replies

    def request(self, op: OpSpec, case: Case, right_size: int = 0) -> Request:
        call = with_refs(self.target, op, case)
        tensors = sent_tensors(case, call.mutates)
        upstreams = {name: tensors.pop(name) for name in case.upstreams}
        return Request(
            call,
            tensors,
            upstreams,
            list(case.wrt),
            gradient_order(op, case),
            op.updated(case),
            case.threads,
            case.dirty,
            self.older,
            most_elements=2 * max(right_size, case.elements) + SPARE_ELEMENTS,
            shared={case.overlap[0]: case.written[0]} if case.overlap else {},
            dynamic=case.dynamic,
        )

    def share(self, requests: list[Request]) -> None:
        """Have a slow backend compile calls together. If that fails, each is compiled alone."""
        if len(requests) > 1:
            self.call(Forecast(requests), LONGEST * self.patience)

    def time_limit(self, case: Case, may_hang: bool = False) -> float:
        usual = min(self.patience + SECONDS_PER_ELEMENT * case.elements, LONGEST * self.patience)
        if self.hangs or (may_hang and self.slowest):
            return min(usual, max(AFTER_A_HANG * usual, 4 * self.slowest))
        return usual

    def call(
        self, request: Request | Forecast, seconds: float, meanwhile: Task = no_task
    ) -> list[Reply]:
        if self.age == self.lifetime:
            self.refresh()
        self.age += 1
        started = time.monotonic()
        try:
            replies = self.worker.call(request, seconds, meanwhile)
        except WorkerError as error:
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(f"backend {self.name} cannot start another worker: {cause}") from None
        if not is_kind(replies[-1], "hang"):
            self.slowest = max(self.slowest, time.monotonic() - started)
        if replies[-1].needs_restart:
            self.refresh()
        return replies

    def refresh(self) -> None:
        """Make the next call in a fresh worker, which one that has made no call still is."""
        if self.age:
            self.worker.stop()
        self.age = 0

    def restart_if_on_cpu(self) -> None:
        """Restart a CPU worker, so that an earlier out-of-bounds write cannot affect the next call.

        A GPU worker is slow to start and needs no restart: its allocator keeps its records on the
        host, and each call's tensors are copied to the device again.
        """
        if self.info.device == "cpu":
            self.refresh()


def is_too_large(reply: Reply) -> bool:
    outputs = reply.outputs.values() if isinstance(reply, Returned) else ()
    return any(isinstance(each, Unread) and each.what == TOO_LARGE for each in outputs)


def with_refs(target: Target, op: OpSpec, case: Case) -> NativeCall:
    """Return the native call, with a `Ref` for each array and a real dtype for a dtype's name."""
    call, names = target.native(op, case), {id(x): name for name, x in case.tensors.items()}
    if case.form and case.written:
        written = {name: case.tensors[name] for name in case.written}
        call = writing(call, target.ways(op), case.form, written)
    elif case.form and case.moved:
        if call.vjp or getattr(target, "vjp", None):
            raise Unsupported("no further derivatives of a separate vjp")
        source = driver(DIALECTS[target.framework].derivatives, case.form)
        call = replace(call, driver=Driver(source, case.form, case.moved, case.cotangents))

    def swap(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(swap, value))
        if isinstance(value, str) and "dtype" in op.parameters:
            return native_dtype(target.framework, value)
        return Ref(names[id(value)]) if isinstance(value, np.ndarray) else value

    kwargs = {name: swap(value) for name, value in call.kwargs.items()}
    return replace(call, args=swap(call.args), kwargs=kwargs)


def native_dtype(framework: str, value: Any) -> Any:
    """Return the framework's own object for a dtype's name, and any other value as it is."""
    if not (isinstance(value, str) and value in DTYPES):
        return value
    numpy_lacks = framework == "numpy" and value in AS_BITS
    module = "ml_dtypes" if numpy_lacks else "jax.numpy" if framework == "jax" else framework
    return Named(f"{module}.{value}")


def gradient_order(op: OpSpec, case: Case) -> list[str]:
    """Return the order in which a user's `vjp` lists its gradients if it returns a tuple."""
    return [n for name in op.differentiable for n in case.tensors_of([name]) or [name]]


def as_array(tensor: Tensor) -> Array:
    return tensor.data.view(numpy_dtype(tensor.dtype)) if tensor.dtype in AS_BITS else tensor.data
