"""The judge's end of a worker: starting it, calling it, and surviving its death."""

import atexit
import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from . import wire
from .messages import Forecast, NoResult, Reply, Request, Returned, Setup, WorkerInfo

START_SECONDS = 300
"""A first import of a framework on a cold, busy machine can take minutes."""

QUIET_THREADS = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
"""Idle threads that spin would take the cores from the other workers."""

ELSEWHERE = """\
import importlib.util, runpy, sys
if sys.version_info < (3, 10):
    sys.exit("opdiff's worker needs Python 3.10 or later")
sys.path[:] = filter(None, sys.path)
spec = importlib.util.spec_from_file_location("opdiff_adapters", sys.argv.pop(1))
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
runpy.run_module(spec.name + ".worker", run_name="__main__")
"""
"""Starts a worker in an environment without opdiff, and shows it this folder alone."""


class WorkerError(Exception):
    """A worker could not be started."""


class ForkServer:
    """A process that has imported some modules, and forks one child at a time."""

    def __init__(self, preload: tuple[str, ...], python: str | None) -> None:
        if not hasattr(os, "fork"):
            raise WorkerError("workers need a POSIX system; on Windows, use WSL")
        self.preload, self.python = preload, python
        self.control, theirs = socket.socketpair()
        self.control.settimeout(START_SECONDS)
        # Native libraries print at will, so both streams go to a file of the last call's output.
        self.log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        environment = QUIET_THREADS | dict(os.environ)
        if python is None:
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
            command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        else:
            command = [python, "-c", ELSEWHERE, str(Path(__file__).with_name("__init__.py"))]
        with theirs:
            self.process = subprocess.Popen(
                [*command, str(theirs.fileno()), *preload],
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )

    def fork(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self.control, [b"f"], [theirs.fileno()])
        return ours

    def reap(self) -> int:
        """End the child if it is still there, and return its exit status."""
        self.control.sendall(b"k")
        return int.from_bytes(wire.read_into(self.control, bytearray(4)), "little", signed=True)

    def last_words(self) -> str:
        self.log.seek(max(self.log.seek(0, os.SEEK_END) - 2000, 0))
        lines = self.log.read().replace(b"\0", b"").decode(errors="replace").strip().splitlines()
        return lines[-1].strip()[:200] if lines else ""

    def close(self) -> None:
        self.control.close()
        self.log.close()
        try:
            self.process.wait(1)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


_idle: list[ForkServer] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def close_idle_servers() -> None:
    while _idle:
        _idle.pop().close()


class Worker:
    """Runs requests in a child process, and starts another when that one is lost."""

    def __init__(self, setup: Setup, preload: tuple[str, ...], python: str | None = None) -> None:
        self.setup, self.preload, self.python = setup, preload, python
        self.channel: socket.socket | None = None
        self.server: ForkServer | None = None
        self.versions: dict[str, str] | None = None
        """Only the first child is asked for these, since that loads a device's libraries."""

    def warm_up(self) -> ForkServer:
        """Begin the slow imports, without waiting for them."""
        if self.server is not None and self.server.process.poll() is not None:
            self.drop_server()
        idle = [x for x in _idle if x.python == self.python and {*self.preload} <= {*x.preload}]
        idle.sort(key=lambda server: -len(server.preload))
        while self.server is None and idle:
            self.server = idle.pop()
            _idle.remove(self.server)
            if self.server.process.poll() is not None:
                self.drop_server()
        try:
            self.server = self.server or ForkServer(self.preload, self.python)
        except OSError as error:
            raise WorkerError(f"cannot start {error.filename}: {error.strerror}") from None
        return self.server

    def drop_server(self) -> None:
        if self.server is not None:
            self.server.close()
        self.server = None

    def start(self) -> WorkerInfo:
        """Begin with a fresh child, and return what its runtime says of itself."""
        self.stop()
        server = self.warm_up()
        try:
            self.channel = server.fork()
            self.channel.settimeout(START_SECONDS)
            wire.send(self.channel, replace(self.setup, wants_libraries=not self.versions))
            answer: WorkerInfo | NoResult = wire.receive(self.channel)
        except (EOFError, OSError):
            raise WorkerError(f"the worker died as it started: {self.died()}") from None
        if isinstance(answer, NoResult):
            self.stop()
            raise WorkerError(answer.text)
        self.versions = self.versions or answer.versions
        return replace(answer, versions=self.versions)

    def call(
        self, request: Request | Forecast, seconds: float, meanwhile: Callable[[], object]
    ) -> list[Reply]:
        """Return the replies to `request`. If the child is lost, the last is a crash or a hang.

        `meanwhile` runs here while the child works.
        """
        if self.channel is None:
            self.start()
        assert self.channel is not None and self.server is not None
        if self.server.log.seek(0, os.SEEK_END):
            self.server.log.truncate(0)
        self.channel.settimeout(seconds)
        replies: list[Reply] = []
        try:
            wire.send(self.channel, request)
            meanwhile()
            while not replies or (isinstance(replies[-1], Returned) and replies[-1].more):
                replies.append(wire.receive(self.channel))
        except TimeoutError:
            self.stop()
            replies.append(NoResult("hang"))
        except (EOFError, ConnectionError):
            replies.append(NoResult("crash", self.died()))
        except BaseException:
            # The replies that were not read must not be taken for those of the next request.
            self.stop()
            raise
        return replies

    def died(self) -> str:
        words = self.server.last_words() if self.server else ""
        status = self.stop()
        cause = f"exit status {status}"
        with contextlib.suppress(ValueError):
            cause = signal.Signals(-status).name
        return f"{cause} ({words})" if words else cause

    def stop(self) -> int:
        """End the child. The next call starts a fresh one."""
        channel, self.channel = self.channel, None
        if channel is None or self.server is None:
            return 0
        with channel:
            try:
                return self.server.reap()
            except (EOFError, OSError):
                process = self.server.process
                self.drop_server()
                return process.returncode

    def close(self) -> None:
        """End the child, and keep the server for the next worker that wants its imports."""
        self.stop()
        if self.server is not None:
            _idle.append(self.server)
        self.server = None
