"""The ONNX Runtime example: a backend from another package, installed and run as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import opdiff, results_in
from drawing import allows, expect

from opdiff.engine.files.ledgers import read_ledger

PACKAGE = Path(__file__).parents[1] / "examples/opdiff-onnxruntime"
RUN = ("run", "--backend", "onnxruntime", "-n", "1")
OPERATORS = {
    *("grid_sample", "affine_grid", "conv2d", "unfold", "fold"),
    *("interpolate", "upsampling_nearest2d"),
    *("gather", "scatter", "scatter_add", "scatter_reduce", "one_hot"),
}

# Worked out from the definitions, without the reference and without a framework.
RIGHT = {
    # Every tap is padding.
    "onnxruntime-grid-sample-huge-point": [0],
    # The point is clamped to the right border.
    "onnxruntime-grid-sample-far-point-weights": [2],
    # The identity leaves the centre where it is.
    "onnxruntime-affine-grid-lone-pixel": [0, 0],
    # Every second value of [0, 0, 1, 4, 2, 0, 0], three at a time.
    "onnxruntime-conv-same-with-dilation": [0 + 1 + 2, 0 + 4 + 0, 1 + 2 + 0],
    # A ramp from 1, at −1/12 (clamped to 0), 3/4 and 19/12.
    "onnxruntime-resize-unchanged-size-copies": [1, 1 + 3 / 4, 1 + 19 / 12],
    # A lone pixel is repeated, in each channel by itself.
    "onnxruntime-resize-blends-channels": [1, 1, np.nan, np.nan],
    "onnxruntime-resize-refuses-channels-last": [1, 1],
    "onnxruntime-extreme-drops-nan": [np.nan],
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Installed from a copy, so that the build leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("onnxruntime")
    source, site = shutil.copytree(PACKAGE, folder / "source"), folder / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--no-build-isolation", "--target", site, source], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        patch.syspath_prepend(site)
        yield site


@pytest.fixture(scope="module")
def ledger(site):
    return {entry.id: entry for entry in read_ledger(site / "opdiff_onnxruntime/known.toml")}


@pytest.fixture(scope="module")
def results(site):
    # Without the invalid calls, among which one hangs until its time is up.
    part = "--check forward --dtype float32,bfloat16,int64 --examples 16"
    run = opdiff(*RUN, *sorted(OPERATORS), *part.split(), cwd=site.parent)
    assert run.returncode == 0, run.stdout + run.stderr
    return results_in(site.parent)


def cells(results, dtype):
    return [c for c in results["cells"] if (c["dtype"], c["check"]) == (dtype, "forward")]


def test_every_operator_is_judged_and_nothing_is_new(results):
    judged = {cell["op"] for cell in results["cells"] if cell["cases"]}
    assert judged == OPERATORS
    assert all(finding["known"] for finding in results["findings"])


def test_a_type_is_unsupported_where_it_has_no_kernel_and_judged_elsewhere(results):
    statuses = {cell["op"]: cell["status"] for cell in cells(results, "bfloat16")}
    assert (statuses["conv2d"], statuses["gather"]) == ("unsupported", "pass")


def test_each_entry_of_the_packages_ledger_is_replayed_and_shows_its_defect(results, ledger):
    states = {defect["id"]: defect["state"] for defect in results["defects"]}
    assert states == dict.fromkeys(ledger, "present")


def test_without_the_ledger_a_defect_fails_the_run_and_so_does_its_script(site, tmp_path):
    part = "affine_grid --check forward --dtype float32 --examples 40 --no-known"
    assert opdiff(*RUN, *part.split(), cwd=tmp_path).returncode == 1
    (finding,) = results_in(tmp_path)["findings"]
    script = tmp_path / "opdiff-report" / finding["repro"]
    run = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert run.returncode == 1
    assert "expected" in run.stdout, run.stderr


def test_every_bug_in_a_valid_call_has_its_right_value_here(ledger):
    bugs = {name for name, e in ledger.items() if e.category == "bug" and e.check != "invalid"}
    assert bugs == set(RIGHT)


@pytest.mark.parametrize("name", RIGHT)
def test_the_right_value(name, ledger):
    case = ledger[name].case
    assert allows(expect(case.op, case.dtype, **case.args), RIGHT[name])
