"""Stored cases on which torch is right, although it takes other steps than the reference.

The gradient of linalg_cholesky solves twice in place of inverting, and that of
hinge_embedding_loss sums the terms of each label apart.
"""

from pathlib import Path

from command import opdiff, results_in


def test_they_pass_without_a_ledger(tmp_path):
    folder = Path(__file__).with_name("data") / "sound"
    done = opdiff("replay", folder, "--backend", "torch", "--no-known", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert sum(cell["cases"] for cell in results_in(tmp_path)["cells"]) == 2
