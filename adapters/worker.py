"""The worker: a fork server, and the children in which kernels really run.

The server imports the framework once and never runs an operator, because a child hangs if its
parent has used a thread pool. So a fresh worker costs a fork, and not an import.
"""

import contextlib
import os
import pickle
import platform
import resource
import signal
import socket
import struct
import sys
import traceback
import warnings
from importlib import import_module
from typing import Any

import numpy as np

from . import wire
from .execute import Executor
from .memory import limit_memory
from .runtime import load_runtime

STATUS = struct.Struct("<i")
FRAMEWORK_MEMORY, THREAD_MEMORY = 2**29, 2**24


def serve_forks(control: socket.socket, preload: list[str]) -> None:
    """Fork a child for each socket that arrives, and end it when told to, or when orphaned."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for module in preload:
        # The child will import it again, and can then report what went wrong.
        with contextlib.suppress(Exception):
            import_module(module, __package__)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        child = os.fork()
        if child == 0:
            try:
                os.setpgid(0, 0)
                control.close()
                serve_calls(socket.socket(fileno=descriptors[0]))
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(descriptors[0])
        try:
            control.recv(1)
        finally:
            # A hung Paddle ignores SIGTERM. The group holds whatever the kernel has started.
            for kill in (os.killpg, os.kill):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    kill(child, signal.SIGKILL)
        control.sendall(STATUS.pack(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))


def serve_calls(channel: socket.socket) -> None:
    try:
        executor = prepare(wire.receive(channel))
        versions = {"python": platform.python_version(), "numpy": np.__version__}
        wire.send(channel, executor.runtime.describe() | {"versions": versions})
    except Exception as error:
        wire.send(channel, {"error": f"{type(error).__name__}: {error}"})
        return
    with contextlib.suppress(EOFError):
        while True:
            try:
                for reply in executor.run(wire.receive(channel)):
                    wire.send(channel, reply)
            except MemoryError:
                wire.send(channel, {"error": "MemoryError: the result is too large to send back"})


def prepare(setup: dict[str, Any]) -> Executor:
    warnings.simplefilter("ignore")
    runtime, device = load_runtime(setup["runtime"]), setup["device"]
    present = runtime.describe()["devices"]
    if device not in present and f"{device}:0" not in present:
        raise LookupError(f"there is no device {device!r} here, only {', '.join(present)}")
    runtime.select(device)
    # A kernel that misreads a size must fail on its own, and not take the machine with it.
    for_threads = THREAD_MEMORY * (os.cpu_count() or 1)
    if "functions" not in setup:
        if device == "cpu":
            limit_memory(FRAMEWORK_MEMORY + for_threads)
        return Executor(runtime, device)
    # The caller's own functions, which must find what the caller can find.
    os.chdir(setup["directory"])
    os.environ.update(setup["environment"])
    sys.path[:] = setup["path"]
    executor = Executor(runtime, device, *pickle.loads(setup["functions"]))
    # Nothing is known of what such a function needs.
    quarter = os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() // 4
    limit_memory(max(3 * 2**30, quarter) + for_threads)
    return executor


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve_forks(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
    # A framework's own teardown is slow, and has nothing to save.
    os._exit(0)
