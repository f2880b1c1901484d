"""`opdiff replay` and `opdiff explain`."""

import json

import pytest
from command import opdiff, results_in

from opdiff.cases import catalogue
from opdiff.engine.errors import UsageError
from opdiff.engine.files.casefiles import read_case, read_files
from opdiff.engine.files.stored import dump_case


def array(shape, values, dtype="float32"):
    return {"dtype": dtype, "shape": shape, "values": values}


ARGS = {
    "input": array([1, 1, 1, 5], [1, 2, 3, 4, 5]),
    "weight": array([1, 1, 1, 3], [1, 1, 1]),
    "padding": "same",
    "dilation": 2,
}
CASE = {"schema": 1, "op": "conv2d", "dtype": "float32", "check": "forward", "args": ARGS}
TEXT = json.dumps(CASE, indent=1)


def with_args(**args):
    return json.dumps(CASE | {"args": ARGS | args})


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "mine.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_case(path, catalogue.load)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        json.dumps(CASE, sort_keys=True),
        "\n\n" + TEXT.replace(": ", ":\N{NO-BREAK SPACE}") + "\n\n",
        TEXT.replace('"op"', '"OP "').replace('"shape"', '"Shape"').replace('"input"', '"Input"'),
        TEXT.replace("float32", "Float32 ").replace("conv2d", "Conv2D").replace("forw", "Forw"),
    ],
)
def test_a_case_as_people_save_it_reads_like_a_clean_one(read, content):
    assert dump_case(read(content)) == dump_case(read(TEXT)) == CASE
    assert list(read(content).args) == list(ARGS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (TEXT[:-40], "not valid JSON.*line"),
        (b"\x80\x04\x95", "not UTF-8"),
        ("[" * 100_000, "nested too deeply"),
        ("[1]", "must be an object"),
        ('{"cells": [], "findings": []}', "a run's results"),
        (TEXT.replace('"schema": 1', '"schema": 2'), "format version 2"),
        (TEXT.replace('"check"', '"chek"'), "did you mean 'check'"),
        (TEXT.replace('"dilation"', '"padding"'), "'padding' is there twice"),
        (TEXT.replace("conv2d", "conv2"), "did you mean 'conv2d'"),
        (TEXT.replace("dilation", "dilations"), "did you mean 'dilation'"),
        (json.dumps(CASE | {"threads": 10**6}), "threads"),
        (with_args(weight=array([3], [1])), "weight: an array of shape .3,. has 1 values"),
        (with_args(weight="w"), "invalid: .*weight"),
        (with_args(stride=array([1], [1.5], "int32")), "stride: .*cannot hold"),
        (with_args(stride=10**30), "past 64 bits"),
        (with_args(groups=0), "invalid: .*groups"),
        (with_args(padding=10**5), "too large"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named_with_the_cause(read, content, cause):
    with pytest.raises(UsageError, match=rf"mine\.json: .*{cause}"):
        read(content)


def test_a_script_or_an_empty_folder_in_place_of_a_case_is_explained(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.json").write_text(TEXT)
    cases, parsed = read_files([tmp_path / "a.py", tmp_path / "empty", tmp_path], catalogue.load)
    errors = parsed.errors
    assert len(cases) == 1
    assert "did you mean" in str(errors[0])
    assert "holds no stored case" in str(errors[1])


def test_replay_judges_a_case_on_any_backend_and_goes_on_after_a_damaged_file(tmp_path):
    (tmp_path / "same.json").write_text(TEXT)
    (tmp_path / "cut.json").write_text(TEXT[:50])
    both = opdiff("replay", "same.json", "--no-known", cwd=tmp_path)
    assert both.returncode == 1
    cells = [(c["backend"], c["cases"], c["status"]) for c in results_in(tmp_path)["cells"]]
    assert cells == [("torch", 1, "pass"), ("paddle", 1, "fail")]

    damaged = opdiff("replay", "cut.json", "same.json", "--backend", "torch", cwd=tmp_path)
    assert damaged.returncode == 2
    assert "cut.json: not valid JSON" in damaged.stderr
    assert [cell["status"] for cell in results_in(tmp_path)["cells"]] == ["pass"]


def test_explain_traces_the_worst_element_and_names_the_mistake(tmp_path):
    (tmp_path / "<same>.json").write_text(TEXT)
    done = opdiff("explain", "<same>.json", "--no-known", cwd=tmp_path)
    assert done.returncode == 1
    for words in ("mix-up: dilation is ignored", "its im2col row is [2, 4, 0]", "torch gives 6.0"):
        assert words in done.stdout
    page = (tmp_path / "opdiff-report/explain-<same>.html").read_text()
    assert page.count('<table class="plane') == 3
    assert "<same>" not in page

    right = opdiff("explain", "<same>.json", "--backend", "torch", cwd=tmp_path)
    assert right.returncode == 0
    assert "agrees with the reference" in right.stdout
    assert "im2col row" in right.stdout
