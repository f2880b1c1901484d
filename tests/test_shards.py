"""`--shard`, `opdiff report`, and reading results."""

import json
from pathlib import Path

import pytest
from command import opdiff, results_in
from msgspec.structs import replace
from sample import PATH, RESULTS

from opdiff.engine.errors import UsageError
from opdiff.engine.files.resultfiles import read_results
from opdiff.engine.results import Shard
from opdiff.engine.shards import merge, parse_shard, share_of
from opdiff.reports.files import as_json

TEXT = PATH.read_text(encoding="utf-8")


def test_merged_shards_are_the_whole_run(tmp_path):
    run = ("run", "conv2d", "gather", "one_hot", "--backend", "paddle", "--dtype", "float32,int64")
    run += ("--check", "forward", "--examples", "40", "--no-known", "-n", "1")
    assert opdiff(*run, cwd=tmp_path).returncode == 1
    whole = results_in(tmp_path)
    files = {path.name for path in (tmp_path / "opdiff-report/repro").iterdir()}
    for shard in (2, 1):
        done = opdiff(*run, "--shard", f"{shard}/2", "--out", f"parts/{shard}", cwd=tmp_path)
        assert f"only shard {shard}/2" in done.stdout

    assert opdiff("report", "parts", "--out", "merged/opdiff-report", cwd=tmp_path).returncode == 1
    merged, ignored = results_in(tmp_path / "merged"), {"created": 0, "seconds": 0, "times": 0}
    assert len(whole["findings"]) == 2
    assert len(merged["times"]) == len(merged["cells"])
    assert merged | ignored == whole | ignored
    assert {path.name for path in (tmp_path / "merged/opdiff-report/repro").iterdir()} == files


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_every_operator_is_in_one_shard(count):
    sizes = {"a": 5, "b": 9, "c": 5, "d": 1, "e": 2}
    parts = [share_of(parse_shard(f" {i} / {count}"), sizes) for i in range(1, count + 1)]
    assert sorted(name for part in parts for name in part) == list(sizes)
    assert max(sum(part.values()) for part in parts) == {1: 22, 2: 11, 3: 9, 7: 9}[count]


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "1/99999"])
def test_a_shard_that_makes_no_sense_is_refused(text):
    with pytest.raises(UsageError, match="I/N"):
        parse_shard(text)


def part(op, index, count=3, **changes):
    own = {
        key: [record for record in getattr(RESULTS, key) if record.op == op]
        for key in ("cells", "findings", "defects", "coverage")
    }
    shard = Shard((index,), count) if count else None
    return Path(f"part-{index}"), replace(RESULTS, **own | changes, shard=shard)


def test_a_missing_shard_is_named_and_can_be_added_later(tmp_path):
    for path, results in (part("grid_sample", 1), part("none", 3), part("conv2d", 2)):
        (tmp_path / path).write_text(as_json(results))
    done = opdiff("report", "part-1", "part-3", cwd=tmp_path)
    assert (done.returncode, "shard 2/3 is missing" in done.stderr) == (2, True)
    for name in ("report.html", "junit.xml"):
        assert "incomplete: shard 2/3 is missing" in (tmp_path / "opdiff-report" / name).read_text()
    assert opdiff("report", "opdiff-report", "part-2", cwd=tmp_path).returncode == 1
    assert read_results(tmp_path / "opdiff-report") == RESULTS


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (part("conv2d", 1), "shard 1/3 is repeated: in part-1 and part-1"),
        (part("conv2d", 2, 4), "number of shards"),
        (part("conv2d", 2, seed=5), r"seed differs \(0 and 5\)"),
        (part("conv2d", 2, asked=replace(RESULTS.asked, ledger="x")), "ledger"),
        (part("conv2d", 2, backends=RESULTS.backends[:1]), "other backends"),
        (
            part("conv2d", 2, backends=[replace(b, version="9") for b in RESULTS.backends]),
            "compare",
        ),
        (part("grid_sample", 2), "both hold grid_sample on torch"),
    ],
)
def test_parts_of_different_runs_are_not_merged(other, cause):
    with pytest.raises(UsageError, match=cause):
        merge([part("grid_sample", 1), other])


def test_runs_that_share_nothing_merge_and_an_interrupted_one_marks_the_whole():
    whole = merge([part("conv2d", 1, None), part("grid_sample", 2, None, complete=False)])
    assert whole == replace(RESULTS, complete=False)


def edited(key, **changes):
    document = json.loads(TEXT)
    document[key][0] |= changes
    return json.dumps(document)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (TEXT[: len(TEXT) // 2], "cut off"),
        ("<html>", "not opdiff's results"),
        ('{"tests": []}', "not opdiff's results"),
        ((PATH.parent / "case-1.json").read_text(), "not opdiff's results"),
        (json.dumps(json.loads(TEXT) | {"schema": 2, "cells": 0}), "version 2 is newer"),
        ('{"a":' * 100_000, "nested too deeply"),
        (edited("cells", status="fine"), r"damaged: .*cells\[0\].status"),
        (edited("cells", backend="jax"), "damaged: .*'jax'"),
        (edited("findings", repro="repro/../../x.py"), "no name of a file in repro"),
        (edited("findings", stored={}), "damaged: the case of"),
    ],
    ids=lambda value: value[:16],
)
def test_a_damaged_results_file_is_named_with_the_cause(content, cause, tmp_path):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(UsageError, match=rf"results\.json: .*{cause}"):
        read_results(tmp_path)


def test_results_as_an_editor_saves_them_still_open(tmp_path):
    (tmp_path / "results.json").write_bytes(f"\n{TEXT}\r\n".encode("utf-8-sig"))
    assert read_results(tmp_path) == RESULTS
