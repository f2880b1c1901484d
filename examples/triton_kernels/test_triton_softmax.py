"""The Triton example, under Triton's interpreter. Its kernels live in the script that is run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")
SOURCE = Path(__file__).with_name("triton_softmax.py").read_text()


def run(script):
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    return subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)


def test_the_kernel_conforms(tmp_path):
    (script := tmp_path / "kernel.py").write_text(SOURCE)
    done = run(script)
    assert done.returncode == 0, done.stdout + done.stderr


def test_padding_with_zeros_is_found_and_its_script_outlives_the_kernels_file(tmp_path):
    faulty = SOURCE.replace('-float("inf")', "0.0").partition("if __name__")[0]
    faulty += 'print(check(examples=8, checks=["forward"], dtypes=["float32"]).findings[0].repro)'
    (script := tmp_path / "kernel.py").write_text(faulty)
    (repro := tmp_path / "repro.py").write_text(run(script).stdout)
    script.unlink()
    done = run(repro)
    assert done.returncode == 1 and "expected" in done.stdout, done.stderr
