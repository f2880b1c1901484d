"""Stored cases on which torch is right, although it takes other steps than the reference.

The gradient of linalg_cholesky solves twice in place of inverting, and that of
hinge_embedding_loss sums the terms of each label apart. round to three decimals has a slope of
0, although finite differences over several of its steps give 1.
"""

from pathlib import Path

from command import opdiff, results_in


def test_none_fails_without_a_ledger(tmp_path):
    folder = Path(__file__).with_name("data") / "sound"
    done = opdiff("replay", folder, "--backend", "torch", "--no-known", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    cells = results_in(tmp_path)["cells"]
    assert [cell["status"] for cell in cells].count("pass") == 2 and len(cells) == 3
