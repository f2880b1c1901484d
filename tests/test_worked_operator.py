"""The operator that docs/extending.md works through, built from the page in a copy of the clone."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from opdiff.cases import catalogue

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
SECTION = MarkdownIt().parse(PAGE.partition("## An operator in the catalogue")[2])
FILES = [token.content for token in SECTION if token.info == "python"]
UPDATE, RUN, _ = (
    shlex.split(line) for t in SECTION if t.info == "sh" for line in t.content.splitlines()
)
JUDGE_THE_KERNELS = """
import json, runpy, opdiff
from kernels.families.matvec import CORRECT, FAULTY

runpy.run_path("tests/reference/test_matvec.py")["test_matrix_vector_agrees_with_naive_loops"]()
options = {"dtypes": ["float32"], "checks": ["forward"], "isolate": False}
results = {k.name: opdiff.check(k.op, k.fn, **options) for k in CORRECT + FAULTY}
print(json.dumps({name: sorted({f.kind for f in r.findings}) for name, r in results.items()}))
"""


def python(clone, *arguments):
    path = os.pathsep.join(str(clone / folder) for folder in ("site", "benchmarks"))
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=clone,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{arguments}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Copy the clone, put each block where its first line says, and run the update step."""
    assert "matrix_vector" not in catalogue.FAMILY_OF, (
        "the page needs an operator that the catalogue lacks"
    )
    folder = tmp_path_factory.mktemp("clone")
    layers = ["adapters", "cases", "engine", "reference", "reports"]
    shutil.copytree(ROOT / "api", folder / "site/opdiff", ignore=lambda *_: layers)
    for name in (*layers, "scripts", "benchmarks/kernels"):
        shutil.copytree(ROOT / name, folder / name)
    for name in layers:
        (folder / "site/opdiff" / name).symlink_to(folder / name)
    for text in FILES:
        path = folder / text.partition("\n")[0].removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    # Writing the manual's pages takes seconds, and test_docs.py covers it.
    (folder / "docs").mkdir()
    (folder / "docs/generate.py").touch()
    python(folder, *UPDATE[1:])
    return folder


def test_the_update_step_writes_what_is_derived(clone):
    def read(path):
        return json.loads((clone / path).read_bytes())

    assert read("cases/index.json")["matvec"] == ["matrix_vector"]
    assert list(read("adapters/paddle/signatures.json")["paddle.mv"])[:2] == ["x", "vec"]
    for framework in ("torch", "paddle"):
        assert "float32" in read(f"adapters/{framework}/bindings/cpu_dtypes.json")["matrix_vector"]


def test_torch_passes(clone):
    # The ledger has torch's fault with an overlapping `out` for mv, and not for this other name.
    options = "--backend torch --dtype float32 --examples 4 -n 1 --check forward,gradient,invalid"
    python(clone, "-m", *RUN, *shlex.split(f"{options},layout,special,promotion,tangent"))
    results = json.loads((clone / "opdiff-report/results.json").read_bytes())
    statuses = {cell["check"]: cell["status"] for cell in results["cells"]}
    assert results["findings"] == []
    assert statuses.keys() >= {"forward", "gradient", "invalid"}
    assert set(statuses.values()) == {"pass"}


def test_the_correct_kernel_passes_and_the_faulty_one_fails(clone):
    found = json.loads(python(clone, "-c", JUDGE_THE_KERNELS))
    assert found == {"matrix_vector/numpy": [], "matrix_vector/tail-dropped": ["value"]}
