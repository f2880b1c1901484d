"""Running the command, and reading what it wrote."""

import io
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import Future
from contextlib import chdir, nullcontext, redirect_stderr, redirect_stdout
from itertools import pairwise
from unittest.mock import patch

import pytest

from opdiff._cli import main

COMMAND = [sys.executable, "-m", "opdiff"]
SEARCH_PATH = os.environ.get("PYTHONPATH")


def opdiff(*arguments, cwd):
    """Run the command in this process, where the frameworks' fork servers are already warm.

    That saves seconds of imports. A hunt, a run on two workers, and a command that must find a
    package which the test has installed, get a process of their own.
    """
    arguments = list(map(str, arguments))
    has_pool = "hunt" in arguments[:1] or ("-n", "2") in pairwise(arguments)
    if has_pool or os.environ.get("PYTHONPATH") != SEARCH_PATH:
        return opdiff_process(*arguments, cwd=cwd)
    with (
        chdir(cwd),
        patch("sys.argv", ["opdiff", *arguments]),
        patch("opdiff.engine.run.judging_pool", lambda job, workers: nullcontext(InlinePool(job))),
        patch.object(signal, "signal"),
        redirect_stdout(stdout := stream()),
        redirect_stderr(stderr := stream()),
        pytest.raises(SystemExit) as end,
    ):
        main()
    printed = (each.buffer.getvalue().decode() for each in (stdout, stderr))
    return subprocess.CompletedProcess(arguments, end.value.code or 0, *printed)


def opdiff_process(*arguments, cwd):
    return subprocess.run([*COMMAND, *arguments], cwd=cwd, capture_output=True, text=True)


def stream():
    return io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)


class InlinePool:
    """Stands in for the pool of judging processes."""

    def __init__(self, job):
        self.job, self.ticks = job, 0

    def submit(self, task, *args):
        (future := Future()).set_result(task(self.job, *args))
        return future


def results_in(folder):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads((folder / "opdiff-report/results.json").read_text(), parse_constant=refuse)


def run_script(text, folder):
    """A script that calls a child tries five times, and one try is enough for these tests."""
    (folder / "repro.py").write_text(text.replace("attempt in range(5)", "attempt in range(1)"))
    return subprocess.run([sys.executable, "repro.py"], cwd=folder, capture_output=True, text=True)
