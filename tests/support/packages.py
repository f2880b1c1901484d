"""Another package, laid out as pip would."""

from dataclasses import replace
from textwrap import dedent

from opdiff.cases import catalogue


def lay_out(site, package, entry_points):
    """Returns its folder, which is still empty."""
    info = site / f"{package}-0.1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 0.1\n")
    groups = (
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
        for group, points in entry_points.items()
    )
    (info / "entry_points.txt").write_text("".join(groups))
    (site / package).mkdir()
    return site / package


def numpy_backend(folder, monkeypatch, source):
    """Installs the backend "mine" for the commands that a test runs. It needs no framework."""
    package = lay_out(folder / "site", "mine", {"opdiff.backends": {"mine": "mine"}})
    (package / "__init__.py").write_text(f"import os\nimport numpy as np\n{dedent(source)}")
    monkeypatch.setenv("PYTHONPATH", str(folder / "site"), prepend=":")


def with_a_faulty_neg(name):
    """Load an operator. A judging process can import this, and cannot import a test."""
    op = catalogue.load(name)
    return replace(op, sample_inputs=lambda d: 1 / 0) if name == "neg" else op
