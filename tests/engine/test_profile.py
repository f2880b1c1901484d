import numpy as np
import pytest

from opdiff.engine.case import Case
from opdiff.engine.profile import ULP_EDGES, profile
from opdiff.reference.bounds.expected import Expected
from opdiff.reference.bounds.precision import FORMATS
from opdiff.reports.accuracy import bars

EPS = 2.0**-23


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_an_ulp_is_the_spacing_of_the_type(dtype):
    x = np.array([0, 1e-7, 0.75, 1, 1.5, 2, 1000], dtype)
    assert FORMATS[dtype].spacing(x.astype(float)).tolist() == np.spacing(x).tolist()


def profiled(errors, bound=16 * EPS, data=1.0):
    got = (1 + EPS * np.array(errors)).astype(np.float32)
    case = Case("op", "float32", "forward", {"input": np.full(got.shape, data, np.float32)})
    right = Expected(np.ones(got.shape), np.full(got.shape, bound), np.zeros(got.shape, "u1"), 1)
    return profile(case, {"out": got}, {"out": right})


def test_errors_fall_into_their_bins_and_another_allowed_answer_into_none():
    found = profiled([0, 0, 1, 3, 16, 2**23])
    assert found.ulp == (2, 0, 1, 0, 1, 0, 1, 0, 0, 0, 0, 0)
    assert found.share == (2, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1)
    (step,) = found.steps
    assert (step.side, step.typical) == (16, pytest.approx(16))


@pytest.mark.parametrize(
    ("first", "second", "last", "gist"),
    [
        (9, 0, 0, "exact"),
        (999, 0, 1, "99% exact"),
        (50, 50, 1, "99% ≤ 1/2"),
        (97, 0, 3, "3% > 1024"),
    ],
)
def test_a_histograms_gist_is_true(first, second, last, gist):
    assert bars([first, second, *[0] * 9, last], ULP_EDGES).caption == gist
