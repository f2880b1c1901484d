"""Stored cases on which torch is right, although it takes other steps than the reference.

- The gradient of linalg_cholesky solves twice in place of inverting.
- That of hinge_embedding_loss sums the terms of each label apart.
- round to three decimals has a slope of 0, where finite differences over several steps give 1.
- take_along_dim keeps the gradient of a broadcast input in float16 before it sums that.
- addcdiv works out the slope 1/b first, which overflows for a subnormal b.
"""

from pathlib import Path

from command import opdiff, results_in


def test_none_fails_without_a_ledger(tmp_path):
    folder = Path(__file__).with_name("data") / "sound"
    done = opdiff("replay", folder, "--backend", "torch", "--no-known", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    cells = results_in(tmp_path)["cells"]
    assert [cell["status"] for cell in cells].count("pass") == 4 and len(cells) == 5
