from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from drawing import allows, drawn, expect

from opdiff import reference
from opdiff.cases import catalogue
from opdiff.reference.bounds.precision import Precision
from opdiff.reference.contraction import explicit_labels


def naive(equation, operands):
    labels, out = explicit_labels(equation, [x.ndim for x in operands])
    lengths = {}
    for term, x in zip(labels, operands, strict=True):
        lengths |= {k: n for k, n in zip(term, x.shape, strict=True) if lengths.get(k, 1) == 1}
    total = np.zeros([lengths[label] for label in out], operands[0].dtype)
    for index in np.ndindex(*lengths.values()):
        at = dict(zip(lengths, index, strict=True))
        total[tuple(at[label] for label in out)] += np.prod(
            [
                x[tuple(at[label] % n for label, n in zip(term, x.shape, strict=True))]
                for term, x in zip(labels, operands, strict=True)
            ]
        )
    return total


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_generated_calls_agree_with_naive_loops():
    for case in drawn("einsum", "forward", "int64", 60, small=True):
        np.testing.assert_array_equal(
            reference.einsum(**case.args), naive(**case.args), strict=True
        )


@pytest.mark.parametrize(
    ("equation", "ranks", "right"),
    [
        ("...ij,jk", (3, 2), (("aij", "jk"), "aik")),
        ("a...,...->...a", (3, 1), (("abc", "c"), "bca")),
        ("bA, ii", (2, 2), (("bA", "ii"), "Ab")),
        ("i...->i", (3,), (("iab",), "i")),
        (",->...", (0, 0), (("", ""), "")),
    ],
)
def test_explicit_labels(equation, ranks, right):
    assert explicit_labels(equation, ranks) == right


@pytest.mark.parametrize(
    "equation", ["ij,j", "i", "ijk", "i.j", "......", "ij->k", "ij->i->j", "ii"]
)
def test_an_equation_that_does_not_fit_is_refused(equation):
    with pytest.raises(ValueError, match=r"equation|label|diagonal"):
        reference.einsum(equation, [np.ones((2, 3))])


def test_the_gradient_is_zero_off_a_diagonal():
    (gradient,) = expect("einsum", upstream=3.0, equation="ii", operands=[np.ones((2, 2))]).values()
    assert allows(gradient, [3, 0, 0, 3]) and not allows(gradient, [3, 1e-30, 0, 3])


def test_a_chain_may_round_either_partial_product_but_not_lose_a_term():
    rng, half = np.random.default_rng(0), ml_dtypes.bfloat16
    operands = [rng.standard_normal((96, 96)).astype(half) for _ in range(3)]
    p = replace(Precision.of("bfloat16"), random=True)
    with np.errstate(all="ignore"):
        expected = catalogue.load("einsum").bound(p, equation="ij,jk,kl", operands=operands)

    def times(x, y):
        return (x.astype(np.float32) @ y.astype(np.float32)).astype(half)

    a, b, c = operands
    assert allows(expected, times(times(a, b), c)) and allows(expected, times(a, times(b, c)))
    assert not allows(expected, times(times(a, b)[:, 1:], c[1:]))


def test_a_small_factor_may_come_after_the_others_have_overflowed():
    """The outer product of the first two is large, and torch makes it if it has no opt_einsum."""
    a, b = np.full((130, 1), 1e38, "float32"), np.full(130, 4, "float32")
    a[1:] = 0
    small = np.full(130, 2**-10, "float32")
    out = expect("einsum", equation="ij,k,i->jk", operands=[a, b, small])
    assert allows(out, np.full(130, np.inf)) and not allows(out, np.zeros(130))
