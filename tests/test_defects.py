"""The ledger's defects: their right values, their scripts, and that the generators find them."""

import subprocess
import sys

import numpy as np
import pytest
from command import opdiff, results_in
from drawing import allows, expect

from opdiff.cases import catalogue
from opdiff.engine.features import satisfies
from opdiff.engine.findings import noted
from opdiff.engine.frameworks import open_backends
from opdiff.engine.ledger import read_ledger
from opdiff.engine.specs import parse_spec
from opdiff.engine.trial import trial
from opdiff.engine.verdict import Oracle
from opdiff.reports.script import script

LEDGER = {entry.id: entry for entry in read_ledger(catalogue.LEDGER)}
UNCHANGED_SIZE = {"out": [1, 1.75, 31 / 12]}

# Worked out from the definitions, without the reference and without a framework.
RIGHT = {
    "torch-compile-affine-grid-lone-pixel": {"theta": [0, 0, 1, 0, 0, 2]},
    "torch-compile-fold-threads": {"out": np.ones(7 * 16 * 8 * 8)},
    "torch-compile-scatter-larger-src": {"src": [1, 1, 0]},
    "paddle-graph-affine-grid-rank": {"theta": [0, 0, 1, 0, 0, 2]},
    "paddle-graph-area-float16": {"out": [2]},
    "paddle-graph-area-tensor-size": {"out": [2]},
    "paddle-graph-recompute-tensor-scale": {"out": [5, 5]},
    "paddle-graph-scalar-through-double": {"out": [2**53 + 1]},
    "paddle-graph-scalar-negative-zero": {"out": [-0.0]},
    "torch-grid-sample-infinite-point": {"out": [0]},
    "torch-grid-sample-half-far-point": {"out": [0]},
    "torch-grid-sample-half-long-side": {"out": [1]},
    "torch-grid-sample-half-16-bit-offsets": {"out": [1]},
    "torch-affine-grid-half-lone-pixel": {"out": [0, 0]},
    "torch-conv-only-padding": {"out": [1, 1, 1, 1, 2, 2, 2, 2]},
    "torch-nearest-scale-shortcut": {"out": [0, 0, 0, 1, 1, 2] * 2},
    "torch-nearest-scale-gradient": {"input": [2, 1, 0]},
    "torch-unchanged-size-copies": UNCHANGED_SIZE,
    "torch-antialias-aligned-origin": {"out": [1, 1.5, 2]},
    "torch-antialias-one-column": {"out": [1, 1.25, 1.75, 2]},
    "torch-resize-float64-index": {
        "out": np.maximum(1 - abs((np.arange(10442) + 0.5) * 4351 / 10442 - 1085.5), 0)
    },
    "torch-scatter-larger-src": {"src": [1, 1, 0]},
    "torch-scatter-reduce-larger-src": {"src": [1, 0]},
    "torch-expanded-narrow-index": {"out": ([1] * 16 + [0]) * 2},
    "torch-expanded-int32-index": {"out": [1, 2, 5, 6]},
    "torch-scatter-repeats-gradient": {"src": [0, 5]},
    "torch-extreme-ties-with-excluded-input": {"src": [1]},
    "torch-byte-mean-count-wraps": {"out": [0]},
    "paddle-grid-sample-grid-gradient-alone": {"grid": [1, 2]},
    "paddle-grid-sample-border-gradient": {"grid": [0, 0]},
    "paddle-grid-sample-nearest-tie": {"out": [0, 2, 2, 4]},
    "paddle-grid-sample-infinite-point": {"out": [0]},
    "paddle-affine-grid-lone-pixel": {"out": [0, 0]},
    "paddle-same-padding-drops-dilation": {"out": [4, 6, 9, 6, 8]},
    "paddle-fold-uneven-padding": {"out": [1, 2]},
    "paddle-resize-float64-weights": {"out": [1 / 6, 1.5, 17 / 6]},
    "paddle-area-float64-gradient": {"input": [1 / 3] * 3},
    "paddle-resize-to-one-pixel": {"out": [10]},
    "paddle-unchanged-size-copies": UNCHANGED_SIZE,
    "paddle-antialias-aligned-origin": {"out": [1, 1.5, 2]},
    "paddle-recompute-channels-last": {"out": [0] * 24},
    "paddle-empty-batch-scale": {"out": []},
    "paddle-area-channels-last": {"out": [2.5]},
    "paddle-area-tensor-size": {"out": [1.5]},
    "paddle-scatter-scalar-float32": {"out": [0.1]},
    "paddle-scatter-larger-src": {"src": [1, 1, 0]},
    "paddle-prod-zero-gradient": {"input": [5, 0], "src": [0, 3]},
    "paddle-extreme-drops-nan": {"out": [np.nan]},
    "paddle-extreme-ties-with-excluded-input": {"src": [1]},
    "paddle-one-hot-float32": {"out": [0, 1]},
    "paddle-byte-mean-count-wraps": {"out": [0]},
    "paddle-graph-empty-batch-tensor-size": {"out": []},
}


def test_every_valid_case_of_the_ledger_has_its_right_value_here():
    valid = {name for name, entry in LEDGER.items() if entry.check != "invalid"}
    assert valid - set(RIGHT) == {"torch-grid-sample-nan-backward"}


@pytest.mark.parametrize("name", RIGHT)
def test_the_right_value(name):
    case = LEDGER[name].case
    expected = {"out": expect(case.op, case.dtype, **case.args)}
    if case.wrt:
        expected |= expect(case.op, case.dtype, upstream=case.upstream, **case.args)
    for output, right in RIGHT[name].items():
        assert allows(expected[output], right)
        assert expected[output].error.max(initial=0) < 0.5


def test_an_empty_batch_is_resized_like_any_other():
    case = LEDGER["paddle-empty-batch-scale"].case
    assert expect(case.op, **case.args).value.shape == (0, 1, 3, 3)
    case = LEDGER["paddle-graph-empty-batch-tensor-size"].case
    assert expect(case.op, **case.args).value.shape == (0, 1, 2, 2)


def script_for(entry):
    op = catalogue.load(entry.case.op)
    (backend,) = open_backends([parse_spec(entry.backend)])
    try:
        verdict = trial(Oracle(op, entry.case), backend, [entry])
    finally:
        backend.runner.close()
    assert verdict.known, "the stored case no longer shows the defect"
    return script(noted(op, backend.name, backend.target, entry.case, verdict.known[0][0]))


# These depend on the processor's vector instructions, or on what lies around in memory.
CAPRICIOUS = (
    "torch-conv-only-padding",
    "torch-grid-sample-half-16-bit-offsets",
    "torch-compile-fold-threads",
)
FIXED = ("paddle-grid-sample-nearest-tie",)


@pytest.mark.parametrize("name", [name for name in LEDGER if name not in CAPRICIOUS + FIXED])
def test_the_stored_case_shows_the_defect_and_its_script_needs_no_opdiff(name):
    assert "opdiff" not in script_for(LEDGER[name])


@pytest.mark.parametrize(
    ("name", "says", "fix"),
    [
        ("paddle-same-padding-drops-dilation", "expected", ('"SAME"', "[0, 2]")),
        ("paddle-conv-kernel-does-not-fit", "ended with -8", ('"NHWC"', '"refused"')),
        ("paddle-negative-index", "accepted", ("[-1]", "[-9]")),
        ("paddle-scatter-larger-src", "got shape", ("(3,) else", "(2,) else")),
        ("paddle-prod-zero-gradient", "= nan", ("[0.0, 3.0]", "[1.0, 3.0]")),
        ("torch-expanded-narrow-index", "expected", ("0, index,", "0, index.contiguous(),")),
        ("torch-grid-sample-half-long-side", "= 7.0", (".bfloat16()", "")),
        ("torch-grid-sample-nan-backward", "ended with -11", ("np.nan", "0")),
        ("torch-scatter-repeats-gradient", "= 10.0", ("got = ", "grad_src[0] = 0\ngot = ")),
        ("torch-scatter-larger-src", "RuntimeError", ("2.0, 3.0", "2.0")),
    ],
)
def test_a_script_exits_1_while_the_fault_is_there_and_0_without_it(name, says, fix, tmp_path):
    def run(text):
        (tmp_path / "repro.py").write_text(text)
        return subprocess.run(
            [sys.executable, "repro.py"], cwd=tmp_path, capture_output=True, text=True
        )

    text = script_for(LEDGER[name])
    faulty = run(text)
    assert faulty.returncode == 1
    assert says in faulty.stdout + faulty.stderr
    assert run(text.replace(*fix)).returncode == 0


# A seed names the cases of each cell, so each of these runs is a part of the default one.
TO_FIND = {
    "interpolate --backend paddle --dtype float32,float64 --check forward": [
        ("paddle-resize-to-one-pixel", {}),
        ("paddle-resize-float64-weights", {}),
        ("paddle-unchanged-size-copies", {}),
    ],
    "conv2d scatter_reduce --backend paddle --dtype float32,float64 --check gradient,invalid": [
        ("paddle-same-padding-drops-dilation", {}),
        ("paddle-conv-kernel-does-not-fit", {"broken": ["kernel taller than the input"]}),
        ("paddle-prod-zero-gradient", {}),
    ],
    "grid_sample --backend torch --dtype float32,bfloat16 --check forward,special": [
        ("torch-grid-sample-nan-backward", {}),
        ("torch-grid-sample-infinite-point", {"mode": ["bilinear"]}),
        ("torch-grid-sample-half-long-side", {}),
    ],
    "resize scatter --backend torch --dtype float32,float16 --check forward,gradient": [
        ("torch-nearest-scale-shortcut", {"scale_doubles_size": ["true"]}),
        ("torch-nearest-scale-gradient", {}),
        ("torch-unchanged-size-copies", {}),
        ("torch-scatter-larger-src", {}),
        ("torch-scatter-repeats-gradient", {}),
    ],
}


@pytest.mark.parametrize("part", TO_FIND)
def test_a_default_run_without_the_ledger_gives_each_defect_a_finding_of_its_own(part, tmp_path):
    assert opdiff("run", *part.split(), "--no-known", "-n", "1", cwd=tmp_path).returncode == 1
    found = [(finding, finding["features"]) for finding in results_in(tmp_path)["findings"]]

    def shows(entry, narrower, finding, case):
        same = finding["backend"] == entry.backend and finding["op"] in entry.ops
        backward = finding["problem"]["output"] != "out"
        stage_fits = backward == bool(entry.case.wrt)
        kind_fits = finding["kind"] in entry.kinds
        return (
            same and stage_fits and kind_fits and entry.covers(case) and satisfies(case, narrower)
        )

    missed = [
        name
        for name, more in TO_FIND[part]
        if not any(shows(LEDGER[name], more, *f) for f in found)
    ]
    assert missed == []
