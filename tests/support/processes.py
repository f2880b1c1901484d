"""Watching the processes that a command starts."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import COMMAND

needs_proc = pytest.mark.skipif(
    not Path("/proc/thread-self/children").exists(), reason="needs Linux's /proc"
)


def started(*arguments, cwd):
    return subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=cwd,
        stdout=subprocess.DEVNULL,
        # A shell may have told background jobs, and so these tests, to ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task")
    try:
        children = [int(c) for file in tasks.glob("*/children") for c in file.read_text().split()]
    except OSError:
        return []
    return children + [grandchild for child in children for grandchild in descendants(child)]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.1)
    return False
