"""Slices, None and ellipses pass through every file, a worker, a script and a replay."""

import json
import tomllib

import numpy as np
import pytest
from call_files import read, reasons
from command import run_script

import opdiff
from opdiff.cases import catalogue
from opdiff.engine.case import Case
from opdiff.engine.causes.shrink import smaller_values
from opdiff.engine.errors import UsageError
from opdiff.engine.explain.diagnosis import traced
from opdiff.engine.files.stored import dump_case, load_case, load_value
from opdiff.engine.problems import Element

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
INDICES = (None, slice(-2, None), ..., slice(None, 2**40, 3))
HEADING = {"schema": 1, "format": "opdiff recording"}
ALL, REST = {"index": ":"}, {"index": "..."}


def test_a_stored_case_keeps_its_subscript():
    stored = dump_case(Case("getitem", "float32", "forward", {"input": X, "indices": INDICES}))
    assert load_case(json.loads(json.dumps(stored))).args["indices"] == INDICES


@pytest.mark.parametrize("text", ["1", "a:b", "1:2:3:4", "1.5:", "", None, 3, "9" * 5000 + ":"])
def test_a_damaged_slice_is_refused(text):
    with pytest.raises(UsageError, match="an index is a slice such as"):
        load_value({"index": text})


def test_a_slice_shrinks_towards_the_whole_axis():
    assert {repr(x) for x in smaller_values(slice(1, None, 2))} >= {
        "slice(None, None, 2)",
        "slice(1, None, None)",
    }


def test_a_finding_on_a_subscript_has_a_script_and_a_ledger_entry(tmp_path):
    def ignores_the_step(input, indices):
        return input[tuple(slice(2) if x == slice(None, None, 3) else x for x in indices)]

    indices = (None, ..., slice(np.int64(1), None), slice(None, None, 3))
    options = {"args": (X, indices), "checks": ["forward"], "examples": 1}
    assert opdiff.check("getitem", lambda input, indices: input[indices], **options).ok
    assert not opdiff.check("getitem", ignores_the_step, **options, out=tmp_path).ok
    (script,), (entry,) = (list(tmp_path.glob(f"repro/*.{kind}")) for kind in ("py", "toml"))
    assert "(None, ..., slice(1, None), slice(None, None, 3))" in script.read_text()
    assert "expected" in run_script(script.read_text(), tmp_path).stdout
    stored = tomllib.loads(entry.read_text())["defect"][0]["case"]["args"]["indices"]
    assert load_value(stored) == indices


def test_a_call_without_any_part_must_return_an_empty_tuple():
    options = {"args": (X[:0],), "checks": ["forward"], "examples": 1, "isolate": False}
    assert not opdiff.check("unbind", lambda input: tuple(input), **options).findings
    (finding,) = opdiff.check("unbind", lambda input: (input,), **options).findings
    assert "the result is a tuple of 1" in finding.message


def test_a_later_part_is_traced_to_its_own_source():
    case = Case("chunk", "float32", "forward", {"input": X, "chunks": 2})
    found = traced(catalogue.load("chunk"), case, Element("out_1", (0, 1, 2)))
    assert found.trace.steps == ("out_1[0,1,2] copies input[1,1,2] = 18",)


def tensor(*shape, dtype="float32"):
    return {"dtype": dtype, "shape": shape}


def index(*shape):
    return tensor(*shape, dtype="int64")


def mask(*shape):
    return tensor(*shape, dtype="bool")


def replayed(tmp_path, op, **args):
    lines = (json.dumps(row) for row in (HEADING, {"op": op, "args": args}))
    calls, parsed = read(tmp_path / "calls.jsonl", "\n".join(lines))
    return calls, reasons(parsed)


def cases_of(tmp_path, op, **args):
    """Return three cases of a recorded call. Making one raises if it is invalid."""
    (call,), _ = replayed(tmp_path, op, **args)
    return [call.case(catalogue.load(op), "forward", fill, 0).args for fill in range(3)]


def test_each_replayed_index_covers_its_own_axis(tmp_path):
    indices = [index(40), ALL, index(40)]
    for args in cases_of(tmp_path, "getitem", input=tensor(3, 2, 500), indices=indices):
        assert (args["indices"][0].max(), args["indices"][2].max() > 250) == (2, True)


@pytest.mark.parametrize(
    ("op", "args", "count"),
    [
        ("setitem", {"indices": [mask(5, 6)], "value": tensor(7, 4)}, 7),
        ("setitem", {"indices": [mask(5, 6), REST], "value": tensor(1, 0, 4)}, 0),
        ("index_put", {"indices": [mask(5), index(2)], "values": tensor(4)}, 2),
        ("getitem", {"indices": [mask(5), [0, 1, 2, 5]]}, 4),
    ],
)
def test_a_replayed_mask_selects_as_much_as_the_call_needs(op, args, count, tmp_path):
    for case in cases_of(tmp_path, op, input=tensor(5, 6, 4), **args):
        assert case["indices"][0].sum() == count


def test_a_replayed_write_does_not_repeat_an_index(tmp_path):
    call = {"input": tensor(2, 9), "indices": [ALL, index(9)], "value": 0.5}
    for args in cases_of(tmp_path, "setitem", **call):
        assert sorted(args["indices"][1]) == list(range(9))


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("reshape", {"input": tensor(4, 128, 50257), "shape": [-1, 50257]}),
        ("transpose", {"input": tensor(50257, 768), "dim0": 0, "dim1": 1}),
        ("getitem", {"input": tensor(4, 128, 50257), "indices": [REST, {"index": ":-1"}, ALL]}),
        ("split", {"input": tensor(8, 1024, 2304), "split_size_or_sections": 768, "dim": 2}),
    ],
)
def test_a_models_large_view_is_replayed(op, args, tmp_path):
    calls, left_out = replayed(tmp_path, op, **args)
    assert (len(calls), left_out) == (1, {})


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("expand", {"size": [10**9, 10**9, 3]}),
        ("repeat", {"repeats": [10**9, 10**9]}),
        ("tensor_split", {"indices_or_sections": 10**12}),
        ("getitem", {"indices": [index(10**6, 1), index(10**6)]}),
    ],
)
def test_a_small_call_with_a_huge_result_is_left_out(op, args, tmp_path):
    calls, left_out = replayed(tmp_path, op, input=tensor(1, 3), **args)
    assert not calls and "too large" in left_out[2]
