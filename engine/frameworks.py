"""Backends that are named on the command line: `torch`, `paddle:gpu:1`."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from ..adapters.native import HALF_FLOATS, Adapter, Arithmetic, NativeCall, Unsupported
from ..adapters.process import Worker, WorkerError
from ..adapters.registry import ADAPTERS
from .backend import Backend, arguments_source
from .case import Case
from .errors import UsageError
from .operator import Operator
from .results import BackendInfo, Call
from .specs import Spec, install_command


@dataclass(frozen=True)
class Framework:
    adapter: Adapter
    device: str

    @property
    def framework(self) -> str:
        return self.adapter.name

    def native(self, op: Operator, case: Case) -> NativeCall:
        if op.name not in self.adapter.bindings:
            raise Unsupported("no such operator")
        binding = self.adapter.bindings[op.name]
        return binding.translate(op.trimmed(case.args), case.dtype, self.device == "cpu")

    def arithmetic(self, op: Operator, dtype: str) -> Arithmetic:
        binding = self.adapter.bindings.get(op.name)
        declared = binding is not None and dtype in HALF_FLOATS and self.device == "cpu"
        return binding.half if binding and declared else Arithmetic()

    def printed(self, op: Operator, call: NativeCall) -> Call:
        if call.layer:
            text = f"{arguments_source((), call.kwargs)})({arguments_source(call.args, {})}"
        else:
            text = arguments_source(call.args, call.kwargs)
        return Call(self.framework, self.device, f"{call.path}({text})")


def target_of(spec: Spec) -> Framework:
    return Framework(ADAPTERS[spec.framework], spec.device)


def worker_for(spec: Spec) -> Worker:
    # A GPU context does not survive a fork, and on macOS little else does.
    forks_safely = spec.device == "cpu" and sys.platform == "linux"
    preload = (f".{spec.framework}.runtime",) if forks_safely else ()
    return Worker({"runtime": spec.framework, "device": spec.device}, preload, spec.python)


def open_backends(specs: Iterable[Spec]) -> list[Backend]:
    """Start a worker for each. Raises `UsageError` if a framework or device is not usable."""
    workers = {spec: worker_for(spec) for spec in specs}
    for worker in workers.values():
        # Its start will say what is wrong.
        with suppress(WorkerError):
            worker.warm_up()
    backends = []
    for spec, worker in workers.items():
        try:
            about = worker.start()
        except WorkerError as error:
            for started in workers.values():
                started.close()
            raise UsageError(cannot_run(spec, error)) from None
        info = BackendInfo(
            spec.name, about["version"], spec.device, about["switches"], about["versions"]
        )
        older = is_older(info.version, ADAPTERS[spec.framework].described)
        backends.append(Backend(info, target_of(spec), worker, older=older))
    return backends


def on_every_device(specs: Sequence[Spec]) -> list[Spec]:
    found = []
    for spec, backend in zip(specs, open_backends(specs), strict=True):
        found += [Spec(spec.framework, device) for device in backend.runner.start()["devices"]]
        backend.runner.close()
    return found


def cannot_run(spec: Spec, error: WorkerError) -> str:
    cause = str(error).strip().partition("\n")[0]
    if spec.python is None:
        return f"backend {spec.name} cannot run: {cause}"
    missing = any(f"No module named '{name}'" in cause for name in (spec.framework, "numpy"))
    advice = f"; run: {spec.python} -m {install_command(spec.framework)} numpy" * missing
    return f"backend {spec.name}@{spec.python} cannot run: {cause}{advice}"


def is_older(version: str, than: str) -> bool:
    """A build from source may call itself 0.0.0."""
    try:
        return Version("0.1") < Version(version) < Version(than)
    except InvalidVersion:
        return False
