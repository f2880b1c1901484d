from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from opdiff import reference
from opdiff._job import checked_ledger
from opdiff._kernel import prepared
from opdiff.cases import catalogue
from opdiff.engine.errors import UsageError
from opdiff.engine.files.stored import dump_case
from opdiff.engine.problems import Problem
from opdiff.engine.results import BackendInfo
from opdiff.engine.run_generated import run_generated

TEXT = (Path(__file__).parents[1] / "data/ledger-1.toml").read_text()
PADDLE = BackendInfo("paddle", "3.3.1", "cpu")


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "mine.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return checked_ledger(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace(" = ", " =\N{NO-BREAK SPACE}").replace("1\n", '"1"\n', 1),
        TEXT.replace("\n", "  \n\n"),
        TEXT.replace('backend = "paddle"', 'Backend="Paddle "').replace('"bug"', '"BUG"'),
        TEXT.replace("{ mode = [", '{ MODE = ["Bilinear", ').replace('"bilinear", "b', '"b'),
    ],
)
def test_a_ledger_as_people_save_it_reads_like_a_clean_one(read, content):
    (clean,), (entry,) = read(TEXT), read(content)
    assert vars(entry) | {"case": dump_case(entry.case)} == vars(clean) | {
        "case": dump_case(clean.case)
    }
    assert entry.reason == "A side that shrinks to one pixel is sampled at its start."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("schema = 1", "schema = 2", "format version 2"),
        ("schema = 1", "", "schema = 1"),
        ("[[defect]]", "[defect]", r"\[\[defect\]\]"),
        ("right =", "right", "not valid TOML.*line 15"),
        ("reason =", "raeson =", "entry 1 .one-pixel.*did you mean 'reason'"),
        ('"interpolate"', '"interpolat"', "did you mean 'interpolate'"),
        ('"paddle"', '"padle"', "did you mean 'paddle'"),
        (">=3.3", "3.3 or later", "specifier"),
        ('"bug"', '"precision"', "needs `precision`, `max_error` or `model`"),
        ('"bug"', '"precision"\ngives = 0\nmax_error.absolute = 1', "takes no `gives`"),
        ('"bug"', '"bug"\nprecision = "float32"', "goes only with"),
        ("reduced_to_1", "reduced_to1", "did you mean 'reduced_to_1'"),
        ("reduced_to_1 = true", "reduced_to_1 = false", "it has reduced_to_1 = true"),
        ('{ mode = ["bilinear", "bicubic"], reduced_to_1 = true }', "{}", "whole operator"),
        ("args.size = [1, 1]", "args.size = [1, 0]", "size must be at least 1"),
        ("args.size", "args.sise", "did you mean 'size'"),
        ("args.size = [1, 1]", "args.size = " + "[" * 5000 + "]" * 5000, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_ledger_is_refused_with_the_file_and_the_cause(read, old, new, cause):
    assert old in TEXT
    with pytest.raises(UsageError, match=f"mine.toml: .*{cause}"):
        read(TEXT.replace(old, new))


def test_repeated_ids_and_huge_files_are_refused(read):
    with pytest.raises(UsageError, match="same id"):
        read(TEXT + TEXT.replace("schema = 1", ""))
    with pytest.raises(UsageError, match="8 MiB"):
        read(TEXT + "#" * 2**23)


def test_an_entry_concerns_only_its_own_backend_version_and_device(read):
    (entry,) = read(TEXT)
    assert entry.concerns("interpolate", PADDLE)
    assert not entry.concerns("conv2d", PADDLE)
    assert not entry.concerns("interpolate", BackendInfo("torch", "3.3.1", "cpu"))
    assert not entry.concerns("interpolate", BackendInfo("paddle", "2.6.2", "cpu"))
    assert not entry.concerns("interpolate", BackendInfo("paddle:gpu:0", "3.3.1", "gpu:0"))


def test_an_entry_matches_only_its_own_kind_and_cases(read):
    (entry,) = read(TEXT)
    case = {"mode": "bicubic", "reduced_to_1": "true"}
    assert entry.matches(Problem("value", "out", ""), case, entry.case)
    assert not entry.matches(Problem("crash", "out", ""), case, entry.case)
    assert not entry.matches(Problem("value", "out", ""), {"mode": "bicubic"}, entry.case)
    assert not replace(entry, check="gradient").matches(
        Problem("value", "out", ""), case, entry.case
    )


def posing_as_paddle(spoil, ledger, dtype="float32"):
    def kernel(input, size=None, mode="nearest"):
        out = reference.interpolate(input, size, mode=mode)
        one_pixel = any(m == 1 < n for n, m in zip(input.shape[2:], out.shape[2:], strict=True))
        return spoil(out, mode, one_pixel and mode in ("bilinear", "bicubic")).astype(input.dtype)

    options = {"dtypes": [dtype], "checks": ["forward"], "examples": 150, "isolate": False}
    with prepared("interpolate", kernel, **options) as (domain, backend, selection):
        backend.info = PADDLE
        return run_generated(domain, [backend], selection, ledger, catalogue.load)


def test_a_known_defect_does_not_hide_a_second_fault(read):
    known = posing_as_paddle(lambda out, mode, hit: out + hit, read(TEXT))
    assert [(f.known, f.defect) for f in known.findings] == [(True, "one-pixel")]
    assert [cell.status for cell in known.cells] == ["known"]
    two = posing_as_paddle(lambda out, mode, hit: out + (hit or mode == "area"), read(TEXT))
    assert [(f.known, f.stored["args"]["mode"]) for f in two.findings] == [
        (False, "area"),
        (True, "bilinear"),
    ]


def test_an_entry_whose_case_passes_is_fixed_and_explains_nothing(read):
    outcome = posing_as_paddle(lambda out, mode, hit: out + (hit and mode == "bicubic"), read(TEXT))
    assert [defect.state for defect in outcome.defects] == ["fixed"]
    assert {finding.known for finding in outcome.findings} == {False}


def test_an_intermittent_entry_applies_even_if_its_case_passes(read):
    ledger = read(TEXT.replace('class = "bug"', 'class = "bug"\nintermittent = true'))
    outcome = posing_as_paddle(lambda out, mode, hit: out + (hit and mode == "bicubic"), ledger)
    assert [defect.state for defect in outcome.defects] == ["not run"]
    assert {finding.known for finding in outcome.findings} == {True}


def test_a_precision_entry_still_judges_its_cases(read):
    text = TEXT.replace('"bug"', '"precision"\nprecision = "float32"').replace("10, 20", "0.1, 20")
    ledger = read(text.replace('dtype = "float32"', 'dtype = "float64"'))

    def narrow(out, mode, hit):
        return out.astype(np.float32) if hit else out

    assert [f.known for f in posing_as_paddle(narrow, ledger, "float64").findings] == [True]
    wrong = posing_as_paddle(
        lambda o, m, hit: narrow(o, m, hit) + (hit and m == "bicubic"), ledger, "float64"
    )
    assert {f.known for f in wrong.findings} == {False, True}
