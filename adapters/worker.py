"""The worker: a fork server, and the children in which kernels really run.

The server imports the framework once and never runs a case, because a child hangs if its parent
has used a thread pool. So a fresh worker costs a fork, and not an import.
"""

import contextlib
import gc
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
from itertools import count

import numpy as np

from . import devices, processor, wire
from .execute import Executor
from .hosted import read_module
from .memory import has_less_than, limit_memory, use_huge_pages
from .messages import NoResult, Returned, Setup, WorkerInfo
from .registry import ADAPTERS, switches_for
from .runtime import load_runtime
from .state import assign, fingerprint_at

STATUS = struct.Struct("<i")
FRAMEWORK_MEMORY, THREAD_MEMORY = 2**29, 2**24
MANY_FORKS = 32
"""A server that has been asked for so many children takes the time to make forking quicker."""


def serve_forks(control: socket.socket, preload: list[str]) -> None:
    """Fork a child for each socket that arrives, and end it when told to, or when orphaned."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for module in preload:
        # The child will import it again, and can then report what went wrong.
        with contextlib.suppress(Exception):
            import_module(module, __package__)
    # A collection in a child would touch, and so copy, every object of the framework.
    gc.freeze()
    forks = count(1)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        if next(forks) == MANY_FORKS:
            use_huge_pages()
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
        executor, about = prepare(setup := wire.receive(channel))
        wire.send(channel, about)
    except Exception as error:
        wire.send(channel, NoResult("error", f"{type(error).__name__}: {error}"))
        return
    spare = allowance(setup) // 2
    with contextlib.suppress(EOFError):
        while True:
            try:
                for reply in executor.run(wire.receive(channel)):
                    if not (isinstance(reply, Returned) and reply.more):
                        # What a framework keeps from call to call must not starve a later call.
                        reply.needs_restart |= has_less_than(spare)
                    wire.send(channel, reply)
            except MemoryError:
                too_large = "MemoryError: the result is too large to send back"
                wire.send(channel, NoResult("error", too_large))


def prepare(setup: Setup) -> tuple[Executor, WorkerInfo]:
    warnings.simplefilter("ignore")
    if setup.functions:
        # The caller's own functions must find what the caller can find.
        os.chdir(setup.directory)
        os.environ.clear()
        os.environ.update(setup.environment)
    # The server may be older than an entry of the caller's path.
    sys.path[:] = setup.path or sys.path
    hosted = read_module(setup.module) if setup.module else None
    name = hosted.tensors if hosted else setup.runtime
    if hosted and name not in (offered := [*ADAPTERS, "numpy"]):
        raise ValueError(f"TENSORS is {name!r}, and must be one of {', '.join(offered)}")
    switches = switches_for(name, setup.device)
    os.environ.update(switches.environment)
    runtime = load_runtime(name)
    info, graph_mode = runtime.describe(), None
    info.device, info.hosted = devices.select(runtime, setup.device, setup.turn), hosted
    info.switches = devices.set_attributes(switches)
    if setup.mode:
        start = getattr(import_module(f".{name}.graphs", __package__), setup.mode)
        graph_mode, mode_switches = start(info.device)
        info.switches |= mode_switches
    if setup.state:
        assign(setup.state)
    kernel, vjp = pickle.loads(setup.functions) if setup.functions else (None, None)
    # A device's driver maps far more than it uses.
    if info.device == "cpu":
        limit_memory(allowance(setup))
    info.versions = {"python": platform.python_version(), "numpy": np.__version__}
    if setup.wants_libraries:
        info.versions |= runtime.libraries()
    if setup.wants_libraries and info.device == "cpu":
        usable = processor.instructions(info.versions.get("aten"))
        info.versions |= {"processor": processor.processor(), "instructions": usable}
    info.switches |= processor.limits() if info.device == "cpu" else {}
    info.fingerprints = {slot: fingerprint_at(slot) for slot in setup.slots}
    no_kernel = ADAPTERS[name].modes[setup.mode].no_kernel if setup.mode else ""
    return Executor(runtime, info.device, kernel, vjp, graph_mode, name, no_kernel), info


def allowance(setup: Setup) -> int:
    """A kernel that misreads a size must fail on its own, and not take the machine with it."""
    needed = FRAMEWORK_MEMORY
    if setup.mode or setup.functions or setup.module:
        # Nothing is known of what a compiler, or someone's own function, needs.
        quarter = os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() // 4
        needed = max(3 * 2**30, quarter)
    return int(needed + setup.memory + THREAD_MEMORY * (os.cpu_count() or 1))


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        serve_forks(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
    # A framework's own teardown is slow, and has nothing to save.
    os._exit(0)
