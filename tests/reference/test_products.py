"""Products, distances and attention: other routes to the same values, refusals, and bounds."""

import mpmath
import numpy as np
import pytest
from drawing import allows, expect
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

from opdiff import reference as ref

ATTENTION = "scaled_dot_product_attention"
NAN, INF = np.nan, np.inf


def noise(*shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape)


def f32(values):
    return np.array(values, np.float32)


def assert_close(actual, expected):
    assert_allclose(actual, np.asarray(expected), rtol=1e-12, atol=1e-13, strict=True)


@pytest.mark.parametrize(
    ("name", "formula", "shapes"),
    [
        ("matmul", "k,k->", [(4,), (4,)]),
        ("matmul", "k,bkj->bj", [(4,), (2, 4, 3)]),
        ("matmul", "bik,k->bi", [(2, 3, 4), (4,)]),
        ("matmul", "...ik,...kj->...ij", [(2, 1, 3, 4), (5, 4, 2)]),
        ("matmul", "ik,kj->ij", [(2, 0), (0, 3)]),
        ("bmm", "bik,bkj->bij", [(2, 3, 4), (2, 4, 5)]),
        ("linear", "abk,ok->abo", [(2, 3, 4), (5, 4)]),
        ("linear", "ak,k->a", [(2, 4), (4,)]),
        ("bilinear", "abi,abj,oij->abo", [(2, 3, 4), (2, 3, 5), (6, 4, 5)]),
        ("outer", "i,j->ij", [(3,), (4,)]),
    ],
)
def test_a_product_is_its_index_formula(name, formula, shapes):
    operands = [noise(*shape) for shape in shapes]
    assert_close(getattr(ref, name)(*operands), np.einsum(formula, *operands))


@pytest.mark.parametrize("shapes", [[(2, 3), (4, 2)], [(3,), (2, 2, 2)], [(2, 1, 3), ()]], ids=str)
def test_kron_agrees_with_numpy(shapes):
    a, b = (noise(*shape) for shape in shapes)
    assert_close(ref.kron(a, b), np.kron(a, b))


def test_cross_takes_the_first_axis_of_length_3_by_default():
    a, b = noise(2, 3, 3), noise(1, 3, 3)
    assert_close(ref.cross(a, b), np.cross(a, b, axis=1))
    assert_close(ref.cross(a, b, -1), np.cross(a, b))


def test_addmm_does_not_read_its_input_when_beta_is_zero():
    assert_close(ref.addmm([NAN], [[2.0]], [[3.0]], beta=0), [[6.0]])
    expected = expect("addmm", input=f32([NAN]), mat1=f32([[2]]), mat2=f32([[3]]), beta=0)
    assert [allows(expected, x) for x in (6, NAN)] == [1, 0]


def test_integers_keep_every_digit_and_wrap():
    assert_array_equal(ref.matmul([2**53 + 1], [1]), np.int64(2**53 + 1), strict=True)
    x = np.int8([[100]])
    assert_array_equal(ref.addmm(x, x, x, alpha=3), np.int8([[-108]]), strict=True)


@pytest.mark.parametrize("p", [0.5, 1, 2, 3.5, INF])
def test_cdist_agrees_with_scipy(p):
    a, b = noise(2, 3, 4), noise(5, 4)
    assert_close(ref.cdist(a, b, p), [distance.cdist(x, b, "minkowski", p=p) for x in a])


def test_cdist_of_order_0_counts_the_coordinates_that_differ():
    assert_close(ref.cdist([[1, 2, 3]], [[1, 0, 0], [1, 2, 3]], 0), [[2.0, 0]])


def test_norms_survive_squares_that_float64_cannot_hold():
    assert_close(ref.cdist([[0, 0]], [[3e200, 4e200]]), [[5e200]])
    assert_close(ref.cosine_similarity([[3e-200, 4e-200]], [[1e200, 0]], eps=0), [0.6])


def test_cosine_similarity_broadcasts_first_and_clamps_each_norm():
    a, b = noise(3, 4), noise(4)
    assert_close(ref.cosine_similarity(a, b), [1 - distance.cosine(x, b) for x in a])
    assert_close(ref.cosine_similarity([[1.0, 0, 0, 0]], [[2.0]]), [0.5])
    assert_close(ref.cosine_similarity([[0.25]], [[8.0]], eps=0.5), [0.5])


def naive_attention(query, key, value, mask, scale):
    rows = []
    for q, added in zip(query, mask, strict=True):
        terms = [mpmath.exp(mpmath.fdot(q, k) * scale + m) for k, m in zip(key, added, strict=True)]
        rows.append([float(mpmath.fdot(terms, column) / sum(terms)) for column in value.T])
    return rows


@pytest.mark.parametrize("form", ["plain", "causal", "boolean", "floating"])
def test_attention_matches_the_loop(form):
    q, k, v = noise(4, 3, 9), noise(2, 5, 9), noise(2, 5, 2)
    seen = np.arange(5) <= np.arange(3)[:, None]
    hiding = np.where(seen, 0, -INF)
    options, mask = {
        "plain": ({}, np.zeros((3, 5))),
        "causal": ({"is_causal": True}, hiding),
        "boolean": ({"attn_mask": seen}, hiding),
        "floating": ({"attn_mask": noise(3, 5)}, noise(3, 5)),
    }[form]
    right = [naive_attention(q[h], k[h // 2], v[h // 2], mask, 1 / 3) for h in range(4)]
    assert_close(ref.scaled_dot_product_attention(q, k, v, **options, enable_gqa=True), right)


def head(scores, values, **options):
    key, value = f32(scores)[:, None], f32(values)[:, None]
    return expect(ATTENTION, query=f32([[1]]), key=key, value=value, **options)


def test_a_query_that_sees_no_key_gives_zeros_or_nan_but_no_mean():
    blind = head([0, 0], [1, 3], attn_mask=np.zeros((1, 2), bool))
    assert [allows(blind, x) for x in (0, NAN, 2)] == [1, 1, 0]


def test_a_hidden_nan_may_spread_and_a_visible_one_must():
    hidden, visible = head([0, NAN], [1, 3], is_causal=True), head([0, NAN], [1, 3])
    assert [allows(hidden, x) for x in (1, NAN, 0)] == [1, 1, 0]
    assert [allows(visible, x) for x in (1, NAN, 0)] == [0, 1, 0]


def test_attention_stays_sharp_where_one_huge_score_wins():
    assert [allows(head([1e18, 2e18], [1, 3]), x) for x in (3, 3.0001, NAN)] == [1, 0, 0]
    assert not allows(head([0, 1], [1, 3]), 1 + 2 / (1 + np.exp(-1)) + 1e-4)


def test_cdist_may_cancel_only_where_a_matrix_product_was_asked_for():
    points = {"x1": f32([[1000]]), "x2": f32([[1000.125]])}
    assert not allows(expect("cdist", **points), 0.1251)
    assert allows(expect("cdist", **points, compute_mode="use_mm_for_euclid_dist"), 0)


@pytest.mark.parametrize("mode", ["use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"])
def test_the_gradient_between_equal_points_is_a_number(mode):
    x = f32([[1, 2]])
    gradient = expect("cdist", upstream=[[1]], x1=x, x2=x, compute_mode=mode)["x1"]
    assert [allows(gradient, g) for g in ([0, 0], [0.6, -0.8], [NAN, NAN])] == [1, 1, 0]


def test_a_clamped_norm_has_no_gradient():
    gradient = expect("cosine_similarity", upstream=[1], x1=f32([[0.25]]), x2=f32([[1]]), eps=0.5)
    assert [allows(gradient["x1"], g) for g in (2, 1)] == [1, 0]


def test_a_partial_product_of_three_factors_may_overflow():
    big, small = f32([[1e30]]), f32([[[1e-30]]])
    expected = expect("bilinear", input1=big, input2=big, weight=small)
    assert [allows(expected, x) for x in (1e30, INF, 0)] == [1, 1, 0]


M = np.ones((2, 3))


@pytest.mark.parametrize(
    ("name", "args", "options", "argument"),
    [
        ("matmul", (M, M), {}, "other"),
        ("matmul", (1.0, M), {}, "input"),
        ("bmm", (M[None], np.ones((2, 3, 1))), {}, "mat2"),
        ("addmm", (M, M, M.T), {}, "input"),
        ("addmm", ([[1]], [[1]], [[1]]), {"alpha": 0.5}, "alpha"),
        ("linear", (M, M, M[0]), {}, "bias"),
        ("bilinear", (M, M[:1], np.ones((1, 3, 3))), {}, "input2"),
        ("outer", (M[0], M), {}, "vec2"),
        ("cross", (M[:, :2], M[:, :2]), {}, "input"),
        ("cross", (M, M, 2), {}, "dim"),
        ("cdist", (M, M, -1), {}, "p"),
        ("cosine_similarity", (M, M), {"eps": -1}, "eps"),
        (ATTENTION, (M, M, M), {"dropout_p": 0.1}, "dropout_p"),
        (ATTENTION, (M, M, M, M), {}, "attn_mask"),
        (ATTENTION, (M, M, M, [[1]]), {}, "attn_mask"),
        (ATTENTION, (M, M, M.T), {}, "value"),
    ],
)
def test_an_invalid_argument_is_named(name, args, options, argument):
    with pytest.raises((ValueError, TypeError, IndexError), match=rf"\b{argument}\b"):
        getattr(ref, name)(*args, **options)


@pytest.mark.parametrize(("hidden", "overflows"), [(1, True), (-1, False)])
def test_the_backward_pass_may_overflow_at_a_hidden_key(hidden, overflows):
    """There upstream·value − Σ upstream·out is 2e38 + 3e38, and its weight of 0 gives NaN."""
    found = head([0, 0], [-1.5, hidden], is_causal=True, upstream=[[2e38]])["query"]
    assert [allows(found, x) for x in (0, NAN, 1e30)] == [1, overflows, 0]


def test_dot_agrees_with_a_naive_loop():
    a, b = np.random.default_rng(0).normal(size=(2, 7))
    assert_allclose(ref.dot(a, b), sum(x * y for x, y in zip(a, b, strict=True)), rtol=1e-12)


def test_a_scale_that_is_applied_first_may_overflow_terms_that_cancel():
    args = {"query": np.zeros((1, 1)), "key": np.array([[1.0], [2]]), "scale": 4.0}
    for value, overflows in [(9e307, True), (9e300, False)]:
        call = {**args, "value": np.array([[value], [0]]), "upstream": np.ones((1, 1))}
        found = expect("scaled_dot_product_attention", "float64", **call)["query"]
        assert found.value == -value
        assert bool(found.special.any()) == overflows


def test_baddbmm_is_addmm_of_each_pair():
    x, a, b = np.random.default_rng(0).standard_normal((3, 2, 4, 4))
    each = [ref.addmm(x[0, 0], *pair, beta=0.5, alpha=3) for pair in zip(a, b, strict=True)]
    np.testing.assert_allclose(ref.baddbmm(x[0, 0], a, b, beta=0.5, alpha=3), each)
