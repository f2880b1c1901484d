"""A C++ kernel with its own backward pass, judged by opdiff."""

import numpy as np
import pytest
from im2col import build, compiler, conv2d, vjp

import opdiff


@pytest.fixture(scope="module", autouse=True)
def built():
    """Compile first, so that a compiler's error or its time is not taken for the kernel's."""
    if not compiler():
        pytest.skip("no C++ compiler was found: install one, or name it in $CXX")
    build()


@pytest.mark.parametrize("check", ["forward", "gradient", "layout", "special", "invalid"])
def test_conv2d_conforms(check):
    opdiff.assert_conforms(
        "conv2d", conv2d, vjp=vjp, dtypes=["float32", "float64"], checks=[check], examples=80
    )


def test_a_wrongly_reshaped_kernel_is_caught_and_named():
    def mistaken(input, weight):
        # The matrix has the right shape, and with one filter the right values too.
        matrix = weight.reshape(-1, len(weight))
        return conv2d(input, matrix.T.reshape(weight.shape))

    result = opdiff.check("conv2d", mistaken, dtypes=["float32"], checks=["forward"])

    print(result)  # Shown by `pytest -rP`.
    (finding,) = result.findings
    assert finding.kind == "value"
    assert "the kernel is wrongly reshaped" in finding.message
    assert len(finding.args["weight"]) == 2  # Shrunk to the fewest filters that show it.


def test_mismatched_arrays_never_reach_the_library():
    """opdiff's invalid calls neither mix types nor break the backward pass."""
    image, weight = np.ones((1, 3, 3)), np.ones((1, 1, 2, 2))
    with pytest.raises(TypeError, match="must be float64"):
        conv2d(image, weight.astype(np.float32))
    with pytest.raises(ValueError, match=r"upstream .* \(1, 2, 2\)"):
        vjp(np.ones((1, 1, 1)), image, weight)
