"""Complex references against mpmath and C's tables, and what their bounds allow."""

from math import inf, nan, pi

import mpmath
import numpy as np
import pytest
from drawing import allows, drawn, expect, expected_of

from opdiff import reference
from opdiff.adapters.native import named_results
from opdiff.cases import catalogue
from opdiff.engine.judge import judged_elements, right_elements
from opdiff.reference.arguments import from_parts, is_floating

SAME_NAME = "sqrt exp expm1 log log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh"
PRECISE = {name: getattr(mpmath, name) for name in (*SAME_NAME.split(), "atanh", "sign")} | {
    "abs": abs,
    "reciprocal": lambda z: 1 / z,
    "square": lambda z: z * z,
    "rsqrt": lambda z: 1 / mpmath.sqrt(z),
    "log2": lambda z: mpmath.log(z, 2),
    "sinc": mpmath.sincpi,
    "sigmoid": lambda z: 1 / (1 + mpmath.exp(-z)),
    "silu": lambda z: z / (1 + mpmath.exp(-z)),
    "softsign": lambda z: z / (1 + abs(z)),
}
POINTS = [0.3 - 0.7j, -2.5 + 1e-9j, -2.5 - 1e-9j, 1e-9 + 3j, -1e-9 + 3j, 1e-12 - 3e-13j, -30 + 4j]
POINTS += [1e-17 + 2j * pi, 0.6 + 0.8j, 1 + 1e-10j]
WITHOUT_MEANING = """
    lt le gt ge maximum minimum clamp floor remainder hypot atan2 relu sort argmax amax median
    cummax searchsorted isin softmax cdist max_pool2d scaled_dot_product_attention
"""
ELSEWHERE = "add sub mul div pow lerp addcmul addcdiv logaddexp sum mean prod var std logsumexp"
ELSEWHERE += " cumprod logcumsumexp linalg_vector_norm addmm bilinear einsum conv1d scatter_reduce"


def numbers(*values, dtype="complex64"):
    return np.array(values, dtype)


@pytest.mark.parametrize("name", PRECISE)
def test_a_function_agrees_with_mpmath(name):
    with mpmath.workprec(200):
        right = [complex(PRECISE[name](mpmath.mpc(z))) for z in POINTS]
    np.testing.assert_allclose(getattr(reference, name)(POINTS), right, rtol=1e-15)


@pytest.mark.parametrize(
    ("name", "x", "above"),
    [
        ("sqrt", -4, 2j),
        ("log", -1, pi * 1j),
        ("log1p", -2, pi * 1j),
        ("asin", 1.25, pi / 2 + np.log(2) * 1j),
        ("acos", 1.25, -np.log(2) * 1j),
        ("acosh", 0, pi / 2 * 1j),
        ("atanh", 3, np.log(2) / 2 + pi / 2 * 1j),
    ],
)
def test_the_sign_of_zero_chooses_the_side_of_a_cut(name, x, above):
    expected = expect(name, "complex64", input=numbers(complex(x, 0.0), complex(x, -0.0)))
    assert allows(expected, [above, np.conj(above)])
    assert not allows(expected, [above, above])


@pytest.mark.parametrize(
    ("name", "z", "right", "wrong"),
    [
        ("sqrt", complex(nan, inf), [complex(inf, inf)], complex(nan, nan)),
        ("sqrt", complex(-inf, nan), [complex(nan, inf), complex(nan, -inf)], complex(nan, nan)),
        ("sqrt", complex(4, -0.0), [complex(2, -0.0)], 2),
        ("exp", complex(inf, 0), [complex(inf, 0)], complex(inf, nan)),
        ("exp", complex(-inf, inf), [0j, complex(-0.0, -0.0)], complex(nan, nan)),
        ("log", complex(-0.0, 0), [complex(-inf, pi)], complex(-inf, 0)),
        ("tanh", complex(inf, 1), [1], complex(nan, nan)),
        ("tanh", 100 + 1j, [1], complex(nan, nan)),
        ("abs", complex(nan, -inf), [inf], nan),
        ("abs", 3e30 + 4e30j, [5e30], inf),
        ("reciprocal", 3e-30 + 4e-30j, [1.2e29 - 1.6e29j], complex(inf, -inf)),
        ("reciprocal", complex(inf, inf), [0, complex(nan, nan)], 1),
    ],
)
def test_special_values_and_the_ends_of_the_range(name, z, right, wrong):
    expected = expect(name, "complex64", input=numbers(z))
    assert all(allows(expected, [answer]) for answer in right)
    assert not allows(expected, [wrong])


def test_a_sum_keeps_an_infinity_in_its_own_part():
    z = numbers(complex(inf, 1))
    expected = expect("add", "complex64", input=z, other=z)
    assert [allows(expected, [complex(inf, y)]) for y in (2, 2.1, nan)] == [True, False, False]


def test_a_product_with_an_infinity_may_be_anything_but_finite():
    expected = expect("mul", "complex64", input=numbers(complex(inf, 1)), other=numbers(2))
    assert [allows(expected, [z]) for z in (complex(inf, 2), complex(inf, nan), 2j)] == [1, 1, 0]


def test_a_copy_keeps_each_part():
    expected = expect("flip", "complex64", input=numbers(complex(nan, 1), complex(2, -0.0)), dims=0)
    assert allows(expected, [complex(2, -0.0), complex(nan, 1)])
    assert not allows(expected, [complex(2, 0.0), complex(nan, 1)])
    assert not allows(expected, [complex(2, -0.0), complex(nan, nan)])


def test_a_repeated_index_keeps_both_parts_of_one_value():
    args = {
        "input": numbers(0),
        "dim": 0,
        "index": np.array([0, 0]),
        "src": numbers(1 + 2j, 3 + 4j),
    }
    expected = expect("scatter", "complex64", **args)
    assert [allows(expected, [z]) for z in (1 + 2j, 3 + 4j, 1 + 4j)] == [True, True, False]


def test_a_logarithm_of_a_sum_may_be_on_any_branch():
    expected = expect("logsumexp", "complex64", input=numbers(1 + 7j), dim=0)
    answers = np.array([1 + 7j, 1 + (7 - 2 * pi) * 1j, 1 + (7 - pi) * 1j])
    assert [allows(expected.given({"out": z}), z) for z in answers] == [True, True, False]


def test_reductions_agree_with_their_definitions():
    z = np.array([0.5 + 1j, -2 + 0.25j, 1 - 3j])
    squares = abs(z - z.sum() / 3) ** 2
    assert reference.var(z) == pytest.approx(squares.sum() / 2)
    assert reference.std(z, correction=0) == pytest.approx(np.sqrt(squares.sum() / 3))
    assert reference.linalg_vector_norm(z, 3) == pytest.approx((abs(z) ** 3).sum() ** (1 / 3))
    assert np.exp(reference.logcumsumexp(z, 0)) == pytest.approx(np.exp(z).cumsum())
    assert np.exp(reference.logaddexp(z, z[::-1])) == pytest.approx(np.exp(z) + np.exp(z[::-1]))
    assert reference.dot(z, z) == pytest.approx(sum(x * x for x in z))
    assert reference.nansum([1 + 1j, complex(2, nan)]) == 1 + 1j


@pytest.mark.parametrize("name", [*PRECISE, *ELSEWHERE.split()])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_bound_allows_the_reference_and_judges_most_elements(name):
    op, judged = catalogue.load(name), []
    for check in ("forward", "special"):
        for case in drawn(name, check, "complex128", 6, small=True):
            results = named_results(op.results(case.args))
            expected = expected_of(case.forward_only())["out"].given(results)
            assert right_elements(results["out"], expected).all()
            judged += [judged_elements(expected, "complex128").ravel()] * (check == "forward")
    assert np.concatenate(judged).mean() > 0.7


def test_points_on_both_sides_of_each_cut_are_drawn():
    z = np.concatenate([c.args["input"].ravel() for c in drawn("asin", "forward", "complex64", 6)])
    for along, across in ((z.real, z.imag), (z.imag, z.real)):
        for far in (along > 1, along < -1):
            for near in (across == 0, (across != 0) & (abs(across) < 1e-6)):
                assert set(np.signbit(across[far & near])) == {False, True}


@pytest.mark.parametrize("name", WITHOUT_MEANING.split())
def test_an_operator_without_a_complex_meaning_refuses(name):
    op, (case,) = catalogue.load(name), drawn(name, "forward", "float32", 1, small=True)
    data = {n: from_parts(x, x) for n, x in case.tensors.items() if is_floating(x)}
    assert "complex64" not in op.dtypes
    assert "complex" in op.refusal(case.with_tensors(data).args)
