"""Backends that are named on the command line: `torch`, `paddle:gpu:1`."""

import multiprocessing
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from packaging.version import InvalidVersion, Version

from ...adapters.adapter import Adapter, Mode
from ...adapters.binding import Binding
from ...adapters.messages import Setup
from ...adapters.native import HALF_FLOATS, NO_OPERATOR, Arithmetic, NativeCall, Unsupported
from ...adapters.process import Worker, WorkerError
from ...adapters.registry import ADAPTERS, forks_safely
from ...adapters.writes import NO_WRITES, Ways
from .. import plugins
from ..case import Case
from ..errors import UsageError
from ..graphs.native import native_program
from ..graphs.spec import GraphSpec
from ..results import BackendInfo, CallSource
from ..spec import OpSpec
from .backend import COMPILING_PATIENCE, GRAPHS_PER_WORKER, PATIENCE, Backend, Target
from .hosted import Hosted
from .source import arguments_source, imported
from .specs import BackendSpec, install_command


@dataclass(frozen=True)
class Framework:
    framework: str
    device: str
    mode: str = ""

    @property
    def adapter(self) -> Adapter:
        return ADAPTERS[self.framework]

    def binding(self, op: OpSpec) -> Binding | None:
        if op.calls and self.framework in op.calls:
            return Binding(op.calls[self.framework], op.dtypes, positional=len(op.required))
        return self.adapter.bindings.get(op.name)

    def lacks(self, op: OpSpec, dtype: str) -> str | None:
        if (binding := self.binding(op)) is None:
            return None if op.composed else NO_OPERATOR
        return f"no {dtype} kernel" if self.device == "cpu" and not binding.has(dtype) else None

    def native(self, op: OpSpec, case: Case) -> NativeCall:
        for what in lacking(self.adapter.modes[self.mode], op, case) if self.mode else ():
            raise Unsupported(f"no {what} in {self.mode} mode")
        if isinstance(op, GraphSpec):
            return native_program(self, op, case)
        if (binding := self.binding(op)) is None:
            raise Unsupported(NO_OPERATOR)
        if self.mode and binding.eager_only:
            raise Unsupported(f"no layer or optimiser in {self.mode} mode")
        call = binding.translate(op.trimmed(case.args), case.dtype, self.device == "cpu")
        if case.written and call.path != binding.path:
            raise Unsupported(NO_WRITES)
        return call

    def differentiates(self, op: OpSpec) -> bool:
        return True

    def ways(self, op: OpSpec) -> Ways:
        return {} if self.mode else self.adapter.writes.get(op.name, {})

    def arithmetic(self, op: OpSpec, dtype: str) -> Arithmetic:
        binding = self.adapter.bindings.get(op.name)
        if self.device.startswith("mps"):
            # Apple's GPUs have no subnormal numbers in float32 (pytorch#125051).
            return Arithmetic(flush_subnormals=True)
        # A device's kernel may round where the CPU's does not, such as before it adds a bias.
        declared = dtype in HALF_FLOATS and self.device == "cpu"
        return binding.half if binding and declared else Arithmetic()

    def how_to_declare(self, names: Sequence[str], dtype: str) -> str | None:
        return None

    def printed(self, op: OpSpec, call: NativeCall) -> CallSource:
        if call.layer:
            text = f"{arguments_source((), call.kwargs)})({arguments_source(call.args, {})}"
        else:
            text = arguments_source(call.args, call.kwargs)
        preamble, path = (call.wrapper, call.wrapper_name) if call.wrapper else imported(call.path)
        return CallSource(self.framework, self.device, f"{path}({text})", preamble, mode=self.mode)


def lacking(mode: Mode, op: OpSpec, case: Case) -> Iterator[str]:
    """Yield what a case needs and a graph mode does not offer."""
    if case.moved:
        yield "further derivatives"
    if case.layouts and not mode.strided:
        yield "strided views"
    yield from (dtype for dtype in mode.lacks if dtype in (case.dtype, case.working_dtype))
    if mode.repeats_forward and case.wrt and op.random(op.complete(case.args)):
        yield "gradient of a random call"


def worker_for(
    spec: BackendSpec, memory: int, tensors: str = "numpy", tangents: bool = False
) -> Worker:
    """Make a worker. For another package's backend, `tensors` is the kind that it takes."""
    setup = Setup(spec.device, mode=spec.mode, memory=memory, turn=process_number())
    if spec.python is None:
        setup.path = [str(folder) for folder in sys.path if folder]
    if spec.framework in ADAPTERS:
        setup.runtime = tensors = spec.framework
    else:
        # Each child imports the module itself, since the module may not survive a fork.
        setup.module = plugins.backends()[spec.framework].target
    # Importing a compiler may initialise the GPU driver, which a fork could then not use.
    module = f".{tensors}.{'graphs' if spec.mode and spec.device == 'cpu' else 'warm'}"
    if spec.name == "torch+compile":
        module = ".torch.warm_compiler"
    more = [".torch.forward_mode"] if tangents and spec.name == "torch" else []
    early = forks_safely(tensors, spec.device)
    return Worker(setup, (module, *more) if early else ("ml_dtypes",), spec.python)


def begin_imports(workers: Collection[Worker]) -> None:
    """Start the fork servers side by side, for these workers or later ones like them."""
    for worker in workers:
        # The error is raised again, and reported, when a worker starts.
        with suppress(WorkerError):
            worker.warm_up()
    for worker in workers:
        worker.close()


def process_number() -> int:
    """Return the number of this process in its pool, be that ours or pytest-xdist's."""
    name = os.environ.get("PYTEST_XDIST_WORKER") or multiprocessing.current_process().name
    return int("".join(filter(str.isdecimal, name)) or 0)


def backend_of(spec: BackendSpec, worker: Worker) -> Backend:
    about = worker.start()
    target: Target
    version, hosted = about.version, about.hosted
    if hosted is None:
        target = Framework(spec.framework, about.device, spec.mode)
    else:
        plugin, tensors = plugins.backends()[spec.framework], hosted.tensors
        version = hosted.version or plugin.version
        declared = hosted.accumulate, hosted.flush_subnormals, hosted.fast_math
        target = Hosted(plugin.target, tensors, about.device, hosted.functions, *declared)
        if tensors in ADAPTERS:
            worker.close()
            worker = worker_for(spec, worker.setup.memory, tensors)
    info = BackendInfo(spec.name, version, spec.device, about.switches, about.versions, spec.slow)
    older = hosted is None and is_older(version, ADAPTERS[spec.framework].described)
    patience = COMPILING_PATIENCE if spec.slow else PATIENCE
    backend = Backend(info, target, worker, older=older, patience=patience)
    if spec.mode:
        # A compiler forgets its graphs between two groups of cases.
        backend.lifetime = None if spec.slow else GRAPHS_PER_WORKER
        backend.eager = lambda: open_backends([replace(spec, mode="")], worker.setup.memory)[0]
    return backend


def open_backends(
    specs: Iterable[BackendSpec], memory: int = 0, tangents: bool = False
) -> list[Backend]:
    """Start a worker for each, with `memory` bytes more than a generated case needs.

    `tangents` says that forward mode will be used, so that a worker is prepared for it.
    Raises `UsageError` if a framework, mode or device is not usable.
    """
    workers = {spec: worker_for(spec, memory, tangents=tangents) for spec in specs}
    begin_imports(workers.values())
    backends = []
    for spec, worker in workers.items():
        try:
            backends.append(backend_of(spec, worker))
        except (WorkerError, UsageError) as error:
            for started in workers.values():
                started.close()
            raise UsageError(cannot_run(spec, error)) from None
    return backends


def on_every_device(specs: Sequence[BackendSpec]) -> list[BackendSpec]:
    """Return a spec for each kind of device. Another package's backend stays on the CPU."""
    found, frameworks = [], [spec for spec in specs if spec.framework in ADAPTERS]
    for spec in frameworks:
        kinds = cards_by_kind(spec).items()
        # Without a number, the cards of a kind share the work.
        found += [replace(spec, device=kind if cards[1:] else cards[0]) for kind, cards in kinds]
    return found + [spec for spec in specs if spec not in frameworks]


@cache
def cards_by_kind(spec: BackendSpec) -> dict[str, list[str]]:
    (backend,) = open_backends([replace(spec, device="cpu", mode="")])
    found: dict[str, list[str]] = {}
    for device in map(str.lower, backend.worker.start().devices):
        found.setdefault(device.partition(":")[0], []).append(device)
    backend.worker.close()
    return found


def fewest_cards(specs: Iterable[BackendSpec]) -> int | None:
    """Return among how many cards the most crowded backend can be spread, or None for the CPU."""
    cards = (cards_by_kind(s).get(s.device, [s.device]) for s in specs if s.device != "cpu")
    return min(map(len, cards), default=None)


def cannot_run(spec: BackendSpec, error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0]
    if spec.python is None:
        return f"backend {spec.name} cannot run: {cause}"
    missing = any(f"No module named '{name}'" in cause for name in (spec.framework, "numpy"))
    advice = ""
    if missing and spec.framework in ADAPTERS:
        advice = f"; run: {spec.python} -m {install_command(spec.framework)} numpy"
    return f"backend {spec.name}@{spec.python} cannot run: {cause}{advice}"


def is_older(version: str, than: str) -> bool:
    """Compare versions. A build from source may call itself 0.0.0, and does not count as old."""
    try:
        return Version("0.1") < Version(version) < Version(than)
    except InvalidVersion:
        return False
