"""Testing a user's own function."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ...adapters import jax
from ...adapters.execute import Executor
from ...adapters.hosted import Parameters
from ...adapters.messages import Forecast, Reply, Request, Returned, Setup, WorkerInfo
from ...adapters.native import Arithmetic, NativeCall, named_results
from ...adapters.process import QUIET_THREADS, Worker, WorkerError
from ...adapters.registry import ADAPTERS, forks_safely
from ...adapters.runtime import load_runtime
from ...adapters.state import fingerprint
from ...adapters.wire import Tensor
from ...adapters.writes import Ways, declared_ways
from ..case import Case
from ..errors import UsageError
from ..results import BackendInfo, CallSource
from ..spec import OpSpec
from .backend import Backend, Task, WorkerLike
from .frameworks import begin_imports
from .functions import Function, assignment, definition, packed_function, try_packing
from .signatures import Passing, called_with
from .source import arguments_source
from .state import METHODS, Dependencies

UNFILLED = frozenset(map(fingerprint, (None, {}, [])))
"""The values of a cache before its first use. A worker fills such a cache by itself."""
X64_TYPES = frozenset(["float64", "int64", "complex128"])


@dataclass(frozen=True)
class Kernel:
    fn: Function
    vjp: Function | None
    framework: str
    parameters: Parameters | None
    accumulate: str | None
    device: str = "cpu"
    state: dict[str, object] = field(default_factory=dict)
    """The module variables that the caller has changed since import, by `module:name`."""
    passing: Passing | None = None
    """How `fn` gets its arguments, if the user has described the calls."""
    flush_subnormals: bool = field(default=False, kw_only=True)
    fast_math: bool = field(default=False, kw_only=True)
    mutates: tuple[str, ...] = field(default=(), kw_only=True)
    """The parameters whose tensors `fn` may overwrite, and perhaps "upstream"."""

    @property
    def name(self) -> str:
        name = str(getattr(self.fn, "__name__", type(self.fn).__name__)).strip("<>")
        owner = getattr(self.fn, "__self__", None)
        return f"{owner.__name__}.{name}" if isinstance(owner, type) else name

    def native(self, op: OpSpec, case: Case) -> NativeCall:
        if self.passing is not None:
            call = self.passing.call("kernel", op, case, self.framework)
        else:
            call = called_with("kernel", op, case, self.parameters)
        x64 = self.framework == "jax" and needs_x64(op, case)
        # What a user's reference writes to may need a gradient as well.
        written = [*case.tensors_of(self.mutates), *(op.updated(case) if op.traced else ())]
        held = {name: role.path for name, role in op.held.items()}
        mutates = tuple(name for name in dict.fromkeys(written) if name not in held)
        return replace(call, mutates=mutates, x64=x64, form=op.form(case), held=held)

    def lacks(self, op: OpSpec, dtype: str) -> str | None:
        return None

    def differentiates(self, op: OpSpec) -> bool:
        return self.vjp is not None or self.framework != "numpy"

    def ways(self, op: OpSpec) -> Ways:
        return declared_ways(self.parameters)

    def arithmetic(self, op: OpSpec, dtype: str) -> Arithmetic:
        return Arithmetic.declared(dtype, self.accumulate, self.flush_subnormals, self.fast_math)

    def how_to_declare(self, names: Sequence[str], dtype: str) -> str | None:
        options = ['accumulate="tf32"' if name == "tf32" else f"{name}=True" for name in names]
        return f"pass {', '.join(options)}"

    def printed(self, op: OpSpec, call: NativeCall) -> CallSource:
        arguments = arguments_source(call.args, call.kwargs)
        backward = f"vjp(upstream, {arguments})" if self.vjp else ""
        source = f"kernel({arguments})"
        lines = [self.preamble]
        if self.framework == "jax" and (jax.has_x64() or call.x64):
            # The caller's own setting holds while the kernel's module makes its constants, too.
            lines.insert(0 if jax.has_x64() else 1, jax.ENABLE_X64)
        about = self.framework, self.device, source, "\n".join(lines), backward
        return CallSource(*about, mutates=call.mutates, form=call.form, held=dict(call.held))

    @cached_property
    def preamble(self) -> str:
        functions = {"kernel": self.fn} | ({"vjp": self.vjp} if self.vjp else {})
        lines = [
            line for name, function in functions.items() for line in definition(name, function)
        ]
        changed = [line for item in self.state.items() for line in assignment(*item)]
        return "\n".join(dict.fromkeys([*changed, *lines]))


def needs_x64(op: OpSpec, case: Case) -> bool:
    """Return whether a call has a 64-bit input or result.

    Any other runs in the caller's own mode, since 64-bit mode also widens JAX's default types.
    """
    if X64_TYPES & {case.working_dtype, *(x.dtype.name for x in case.tensors.values())}:
        return True
    results = {} if case.broken else named_results(op.results(case.args))
    return any(op.dtype_for(case, name, x) in X64_TYPES for name, x in results.items())


class InProcess:
    """Runs requests in this process, where a debugger can see them and a crash is fatal."""

    def __init__(self, kernel: Kernel) -> None:
        self.executor = Executor(
            load_runtime(kernel.framework), "cpu", kernel.fn, kernel.vjp, None, kernel.framework
        )

    def start(self) -> WorkerInfo:
        return self.executor.runtime.describe()

    def call(self, request: Request | Forecast, seconds: float, meanwhile: Task) -> list[Reply]:
        assert isinstance(request, Request), "a kernel has no graph mode"
        # Leave the caller's thread count and allocator alone.
        replies = self.executor.run(replace(request, threads=None, dirty=False))
        return list(map(with_own_memory, replies))

    def stop(self) -> int:
        return 0

    def close(self) -> None:
        """Do nothing, since no process was started."""


def with_own_memory(reply: Reply) -> Reply:
    """Copy a reply's tensors, which the backward pass or a later call may overwrite."""
    if isinstance(reply, Returned):
        reply.outputs = {
            name: Tensor(x.dtype, x.data.copy(), x.shape) if isinstance(x, Tensor) else x
            for name, x in reply.outputs.items()
        }
    return reply


def isolated(kernel: Kernel) -> Worker:
    try:
        functions = packed_function((kernel.fn, kernel.vjp))
    except Exception as error:
        raise cannot_send(error) from error
    setup = Setup(
        kernel.device,
        kernel.framework,
        path=[str(folder) for folder in sys.path],
        functions=functions,
        directory=str(Path.cwd()),
        environment=QUIET_THREADS | dict(os.environ),
    )
    if kernel.framework == "jax":
        setup.environment[jax.X64_VARIABLE] = str(int(jax.has_x64()))
    return Worker(setup, preloaded(kernel.framework, kernel.device))


def preloaded(framework: str, device: str) -> tuple[str, ...]:
    # A framework that the caller has imported is likely to be imported by `fn` too, in every child.
    used = [name for name in ADAPTERS if name == framework or name in sys.modules]
    modules = {name: ".warm" if name == framework else ".runtime" for name in used}
    modules |= {"jax": ".runtime"} if framework == "jax" else {}
    early = (f".{name}{module}" for name, module in modules.items() if forks_safely(name, device))
    return "ml_dtypes", "opdiff.reference", *early


def prepare_worker(framework: str, device: str) -> None:
    """Start the fork server that `open_kernel` will want, since its imports take seconds."""
    begin_imports([Worker(Setup(device), preloaded(framework, device))])


def start_with_state(kernel: Kernel, worker: Worker) -> WorkerInfo:
    """Start the worker, and give it the caller's value of each variable that `fn` uses."""
    used = Dependencies.of([kernel.fn, kernel.vjp] if kernel.vjp else [kernel.fn])
    worker.setup.slots, state = list(used.slots), kernel.state
    about, held = worker.start(), {slot: fingerprint(x) for slot, x in used.slots.items()}
    state |= {slot: x for slot, x in used.slots.items() if about.fingerprints[slot] != held[slot]}
    packed = try_packing(state) if state else b""
    for slot in [] if packed else [slot for slot in state if not try_packing(state[slot])]:
        is_cache = slot.rpartition(":")[2].split(".")[-1] in used.caches
        if not (is_cache and about.fingerprints[slot] in UNFILLED):
            raise differs(slot, "cannot be sent there")
        del state[slot]
    if state:
        worker.setup.state, worker.setup.slots = packed or packed_function(state), list(state)
        about = worker.start()
        # Functions are pickled by name, so the worker gets what their file defines at present.
        for slot, value in state.items():
            if isinstance(value, METHODS) and about.fingerprints[slot] != held[slot]:
                raise differs(slot, "is not what its file defines")
    worker.setup.slots = []
    return about


def differs(slot: str, why: str) -> UsageError:
    return UsageError(
        f"a worker would not run the function that you hold: {slot.replace(':', '.')} has changed "
        f"since its module was imported, and {why}; pass isolate=False to run fn here"
    )


def cannot_send(error: Exception) -> UsageError:
    return UsageError(
        f"fn cannot be sent to a worker ({error}); let it open its libraries and files when it is "
        "called, or pass isolate=False to run it here"
    )


def open_kernel(kernel: Kernel, isolate: bool) -> Backend:
    worker: WorkerLike = isolated(kernel) if isolate else InProcess(kernel)
    try:
        about = start_with_state(kernel, worker) if isinstance(worker, Worker) else worker.start()
    except UsageError:
        worker.close()
        raise
    except WorkerError as error:
        worker.close()
        if "there is no device" in str(error):
            raise UsageError(str(error).partition(": ")[2]) from None
        raise cannot_send(error) from None
    info = BackendInfo(kernel.name, about.version, kernel.device)
    has_autograd = kernel.vjp is None and kernel.framework != "numpy"
    return Backend(info, kernel, worker, has_gradients=None if has_autograd else True)
