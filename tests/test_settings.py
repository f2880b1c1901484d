"""`[tool.opdiff]` in pyproject.toml."""

import pytest
from command import opdiff, results_in

from opdiff._settings import Settings, project_settings
from opdiff.engine.errors import UsageError

TEXT = """\
[project]
name = "theirs"

[tool.opdiff]
backend = ["torch@envs/old"]
known = "ledgers/mine.toml"
no-known = false
seed = 7
out = "build/opdiff"
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / "pyproject.toml").write_bytes(data)
        return project_settings(tmp_path / "some/folder")

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("opdiff]", "OpDiff]").replace("seed = 7", 'Seed="7"'),
        TEXT.replace("no-known", "no_known").replace("backend", "backends"),
    ],
)
def test_settings_are_found_above_and_their_paths_start_at_the_file(read, content, tmp_path):
    assert read(content) == Settings(
        backend=(f"torch@{tmp_path}/envs/old",),
        known=(f"{tmp_path}/ledgers/mine.toml",),
        seed=7,
        out=f"{tmp_path}/build/opdiff",
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seed", "sead", "unknown key 'sead'; did you mean 'seed'"),
        ("7", '"seven"', "int.*`seed`"),
        ("seed = 7", "examples = 0", "examples"),
        ("seed = 7", "backends = []", "'backend' is there twice"),
        ("false", "true", "contradict"),
        ("= 7", "7", "not valid TOML.*line 8"),
    ],
)
def test_a_mistake_is_named(read, old, new, cause):
    with pytest.raises(UsageError, match=rf"pyproject\.toml: .*{cause}"):
        read(TEXT.replace(old, new))


def test_a_file_without_our_section_is_no_business_of_ours(read):
    assert read("[broken") == read("[tool.other]\nsead = 1") == Settings()


def test_the_command_line_wins():
    own = Settings(known=("a",), seed=7, strict=True, dtype=("float32",))
    given = own.overridden(no_known=True, seed=0, strict=False, dtype=[], out=None)
    assert given == Settings(no_known=True, dtype=("float32",))
    assert given.overridden(known=["b"], no_known=False) == Settings(
        known=("b",), dtype=("float32",)
    )


def test_a_run_follows_the_settings(tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.opdiff]\nops = "one_hot"\nbackend = "paddle"\ncheck = "forward"\nexamples = 5\n'
        "seed = 7\nno-known = true\nworkers = 1"
    )
    assert opdiff("run", "--examples", "2", cwd=tmp_path).returncode == 1
    results = results_in(tmp_path)
    assert (results["seed"], [(c["op"], c["cases"]) for c in results["cells"]]) == (
        7,
        [("one_hot", 2)],
    )
