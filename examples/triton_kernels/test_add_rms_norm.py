"""The Triton example, under Triton's interpreter. Its kernel lives in the script that is run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")
EXAMPLE = Path(__file__).with_name("add_rms_norm.py")


def run(script):
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    return subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)


def test_the_kernel_conforms():
    done = run(EXAMPLE)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_mean_over_the_padding_is_found_and_its_script_outlives_the_kernels_file(tmp_path):
    faulty = EXAMPLE.read_text().replace("/ width", "/ BLOCK")
    (script := tmp_path / "kernel.py").write_text(
        faulty.replace("print(result)", "print(result.findings[0].repro)")
    )
    (repro := tmp_path / "repro.py").write_text(run(script).stdout)
    script.unlink()
    done = run(repro)
    assert done.returncode == 1 and "expected" in done.stdout, done.stderr
