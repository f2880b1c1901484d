"""The worker runs the function that the caller holds, with the state of its modules."""

import importlib
import sys
import threading

import pytest
from command import run_script

import opdiff

SOURCE = """
import functools
import numpy as np
import held_settings

FAST, OPTIONS, GUARD, COMPILED = False, {"shift": 0}, None, None

class Config:
    shift = 0

def helper():
    return 0

@functools.cache
def cached():
    return 0

def relu(input, *, _unused=0):
    global COMPILED
    COMPILED = COMPILED or (each for each in ())
    shift = FAST + OPTIONS["shift"] + Config.shift + helper() + held_settings.SHIFT + cached()
    return np.maximum(input, 0) + input.dtype.type(shift + (GUARD is not None))
"""
QUICK = {"dtypes": ["float32"], "checks": ["forward"], "examples": 2}


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    (tmp_path / "held_kernels.py").write_text(SOURCE)
    (tmp_path / "held_settings.py").write_text("SHIFT = 0")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("held_kernels")
    del sys.modules["held_kernels"], sys.modules["held_settings"]


@pytest.mark.parametrize(
    "change",
    [
        lambda k: setattr(k, "FAST", True),
        lambda k: k.OPTIONS.update(shift=1),
        lambda k: setattr(k.Config, "shift", 1),
        lambda k: setattr(k, "helper", lambda: 1),
        lambda k: setattr(k.held_settings, "SHIFT", 1),
    ],
)
def test_what_the_caller_has_changed_reaches_the_worker_and_the_script(kernels, change, tmp_path):
    change(kernels)
    finding, *_ = opdiff.check("relu", kernels.relu, **QUICK).findings
    done = run_script(finding.repro, tmp_path)
    assert (done.returncode, done.stderr) == (1, "")


def test_it_reaches_the_worker_through_a_lambda_too(kernels):
    kernels.FAST = True
    assert opdiff.check("relu", lambda input: kernels.relu(input), **QUICK).findings


def test_a_cache_that_the_caller_has_filled_is_no_obstacle(kernels):
    kernels.relu(kernels.np.zeros(1))
    assert opdiff.check("relu", kernels.relu, **QUICK).ok


def test_a_change_that_cannot_be_sent_is_refused(kernels):
    kernels.GUARD = threading.Lock()
    with pytest.raises(ValueError, match=r"held_kernels\.GUARD has changed.*isolate=False"):
        opdiff.check("relu", kernels.relu, **QUICK)


@pytest.mark.parametrize(("old", "new"), [("return 0", "return 1"), ("input, 0)", "input, 1)")])
def test_a_file_that_was_edited_after_the_import_is_refused(kernels, tmp_path, old, new):
    (tmp_path / "held_kernels.py").write_text(SOURCE.replace(old, new))
    with pytest.raises(ValueError, match="is not what its file defines"):
        opdiff.check("relu", kernels.relu, **QUICK)
