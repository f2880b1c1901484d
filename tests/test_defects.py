"""The ledger's defects: their right values, their scripts, and that the generators find them."""

import numpy as np
import pytest
from command import opdiff, results_in, run_script
from defects import CAPRICIOUS, NO_SINGLE_VALUE, TO_FIND
from drawing import expect, expected_of

from opdiff._job import built_in_ledger, checked_ledger, make_job
from opdiff._plugin import conformance_of
from opdiff.adapters.messages import NoResult
from opdiff.adapters.registry import ADAPTERS
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import open_backends
from opdiff.engine.backends.specs import parse_spec
from opdiff.engine.case import Case
from opdiff.engine.causes.findings import basic_finding
from opdiff.engine.domain import Domain
from opdiff.engine.features import satisfies
from opdiff.engine.files.stored import load_case
from opdiff.engine.ledger import framework_of
from opdiff.engine.op_runner import OpRunner
from opdiff.engine.oracle import Oracle
from opdiff.engine.run import run_operator
from opdiff.engine.run_case import run_case
from opdiff.reports.script import script

LEDGER = {entry.id: entry for entry in built_in_ledger()}
UNSTATED = NO_SINGLE_VALUE.split()


def test_every_valid_case_of_the_ledger_has_its_right_values():
    """`checked_ledger` holds these against the reference. Only a crash may lack them."""
    valid = [e for e in LEDGER.values() if e.check != "invalid" and e.id not in UNSTATED]
    assert [e.id for e in valid if not e.right_values and "crash" not in e.kinds] == []


@pytest.mark.parametrize("path", catalogue.LEDGERS, ids=lambda path: path.stem)
def test_each_entry_is_proper_and_has_an_id_of_its_own(path):
    for entry in checked_ledger(path):
        assert LEDGER[entry.id].reason == entry.reason


@pytest.mark.parametrize(
    "name", [name for name in LEDGER if LEDGER[name].right_values and name not in UNSTATED]
)
def test_the_bound_around_the_right_value_is_narrow(name):
    expected = expected_of(LEDGER[name].case)
    for output in LEDGER[name].right_values:
        size = abs(np.nan_to_num(expected[output].value * 1.0, posinf=0, neginf=0)).max(initial=0)
        assert expected[output].error.max(initial=0) < max(0.5, size / 8)


def test_an_empty_batch_is_resized_like_any_other():
    case = LEDGER["paddle-empty-batch-scale"].case
    assert expect(case.op, **case.args).value.shape == (0, 1, 3, 3)
    case = LEDGER["paddle-graph-empty-batch-tensor-size"].case
    assert expect(case.op, **case.args).value.shape == (0, 1, 2, 2)


@pytest.fixture(scope="module")
def script_for(request):
    """Replays share the conformance tests' cache, so a process runs each stored case once."""
    job = conformance_of(request.config).job
    entries, backends = LEDGER | {entry.id: entry for entry in job.ledger}, {}

    def script_for(name):
        entry = entries[name]
        if entry.backend not in backends:
            (backends[entry.backend],) = open_backends([parse_spec(entry.backend)])
        op, backend = catalogue.load(entry.case.op), backends[entry.backend]
        replay = OpRunner(Domain(op), backend, [], catalogue.load, job.replays).replay(entry)
        assert replay.state == "present", "the stored case no longer shows the defect"
        return script(basic_finding(op, backend.name, backend.target, entry.case, replay.problem))

    yield script_for
    for backend in backends.values():
        backend.worker.close()


STEADY = [
    name
    for name, entry in LEDGER.items()
    if entry.versions.contains(ADAPTERS[framework_of(entry.backend)].described)
    if "cpu" in entry.devices
    if name not in CAPRICIOUS and not entry.instructions and not entry.intermittent
]


@pytest.mark.parametrize("name", STEADY)
@pytest.mark.rotating
def test_the_stored_case_shows_the_defect_and_its_script_needs_no_opdiff(name, script_for):
    assert "opdiff" not in script_for(name)


@pytest.mark.parametrize(
    ("name", "says", "fix"),
    [
        ("paddle-same-padding-drops-dilation", "expected", ('"SAME"', "[0, 2]")),
        ("paddle-conv-kernel-does-not-fit", "ended with -8", ('"NHWC"', '"refused"')),
        ("paddle-negative-index", "accepted", ("[-1]", "[-9]")),
        ("paddle-scatter-larger-src", "got shape", ("(3,) else", "(2,) else")),
        ("paddle-prod-zero-gradient", "= nan", ("[0.0, 3.0]", "[1.0, 3.0]")),
        ("torch-expanded-narrow-index", "expected", ("0, index,", "0, index.contiguous(),")),
        ("torch-grid-sample-half-long-side", "= 7.0", (".to(torch.bfloat16)", "")),
        ("torch-grid-sample-nan-backward", "ended with -11", ("np.nan", "0")),
        ("torch-scatter-repeats-gradient", "= 10.0", ("got = ", "grad_src[0] = 0\ngot = ")),
        ("torch-scatter-larger-src", "RuntimeError", ("2.0, 3.0", "2.0")),
    ],
)
@pytest.mark.rotating
def test_a_script_exits_1_while_the_fault_is_there_and_0_without_it(
    name, says, fix, script_for, tmp_path
):
    faulty = run_script(text := script_for(name), tmp_path)
    assert faulty.returncode == 1
    assert says in faulty.stdout + faulty.stderr
    assert run_script(text.replace(*fix), tmp_path).returncode == 0


def test_cases_that_are_known_to_hang_are_skipped_and_never_passed():
    job = make_job(["pixel_shuffle"], ["paddle"], ["float32"], ["invalid"], examples=12)
    _, outcome = run_operator(job, "pixel_shuffle")
    (cell,) = outcome.cells
    assert (cell.cases, cell.skipped) == (7, {"the ledger says that it hangs": 2})
    states = {defect.id: defect.state for defect in outcome.defects}
    assert states["paddle-pixel-shuffle-negative-factor-hangs"] == "present"


def test_only_a_call_whose_hang_the_ledger_would_explain_gets_less_time(monkeypatch):
    job, limits = make_job(["getitem"], ["paddle"]), []
    op, own = job.load("getitem"), (e for e in job.ledger if e.case.op == "getitem")
    entry = next(e for e in own if {"crash", "hang"} <= {*e.kinds} and e.check == "forward")
    plain = Case("getitem", "float32", "forward", {"input": np.ones(3, "float32"), "indices": 0})

    def hanging(request, seconds, meanwhile):
        limits.append(round(seconds))
        return [NoResult("hang")]

    with job.opened() as (backend,):
        assert run_case(Oracle(op, plain), backend, [entry]).clean
        monkeypatch.setattr(backend.worker, "call", hanging)
        backend.slowest = 0.1
        known, new = (run_case(Oracle(op, case), backend, [entry]) for case in (entry.case, plain))
    assert known.known and not known.problems and new.problems
    assert limits == [2, 40]


@pytest.mark.parametrize("part", TO_FIND)
@pytest.mark.rotating
def test_a_default_run_gives_a_defect_without_an_entry_a_finding(part, tmp_path, monkeypatch):
    others = [entry for name, entry in LEDGER.items() if name not in dict(TO_FIND[part])]
    monkeypatch.setattr("opdiff._job.built_in_ledger", lambda: others)
    assert opdiff("run", *part.split(), cwd=tmp_path).returncode == 1
    new = (finding for finding in results_in(tmp_path)["findings"] if not finding["known"])
    found = [(finding, finding["features"]) for finding in new]

    def shows(entry, narrower, finding, case):
        same = finding["backend"] == entry.backend and finding["op"] in entry.ops
        backward = finding["problem"]["output"] != "out"
        stage_fits = backward == bool(entry.case.wrt)
        kind_fits = finding["kind"] in entry.kinds
        return (
            same
            and stage_fits
            and kind_fits
            and entry.covers(case, load_case(finding["stored"]))
            and satisfies(case, narrower)
        )

    missed = [
        name
        for name, more in TO_FIND[part]
        if not any(shows(LEDGER[name], more, *f) for f in found)
    ]
    assert missed == []


def test_no_built_in_entry_excuses_more_than_it_names():
    valid = [entry for entry in LEDGER.values() if entry.check != "invalid"]
    assert [entry.id for entry in valid if not entry.outputs] == []
    assert [entry.id for entry in valid if "value" in entry.kinds and not entry.effect] == []
