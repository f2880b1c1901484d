"""The spectral references against mpmath and identities, and what their bounds allow and refuse."""

from math import inf

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.cases import catalogue
from opdiff.engine.judge import judge_residual, judged_elements

both_kinds = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def noise(dtype, *shape, seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).normal(size=(2, *shape))
    return real + 1j * imaginary if "complex" in dtype else real


def precise(a):
    return mpmath.matrix(a.tolist())


def plain(x):
    return np.array(x.tolist(), complex)


@np.errstate(all="ignore")
def failures(name, outputs, dtype="float32", **args):
    """Return the outputs whose elements are refused, or else the residuals that are."""
    expected = expect(name, dtype, **args)
    seen = dict(zip(("out", "out_1", "out_2", "out_3"), map(np.asarray, outputs), strict=False))
    every = expected if isinstance(expected, tuple) else [expected]
    given = {n: each.given(seen) for n, each in zip(seen, every, strict=False)}
    residuals = (residual for each in given.values() for residual in each.residuals)
    return [n for n in seen if not allows(given[n], seen[n])] or [
        residual.name for residual in residuals if judge_residual("out", residual, args | seen)[0]
    ]


@both_kinds
def test_values_agree_with_mpmath(dtype):
    a = noise(dtype, 4, 4)
    h = np.triu(a, 1) + np.triu(a, 1).conj().T + np.diag(a.diagonal().real)
    with mpmath.workdps(30):
        singular = plain(mpmath.svd(precise(a[:3]), compute_uv=False))[:, 0]
        real = plain(mpmath.eigh(precise(h), eigvals_only=True))[:, 0]
        general = np.array(mpmath.eig(precise(a), right=False), complex)
    np.testing.assert_allclose(reference.linalg_svdvals(a[:3]), singular, 1e-12)
    np.testing.assert_allclose(reference.linalg_eigvalsh(a, "U"), real, 1e-12)
    assert abs(reference.linalg_eigvals(a)[:, None] - general).min(0).max() < 1e-12
    for matrix, (w, v) in ((h, reference.linalg_eigh(a, "U")), (a, reference.linalg_eig(a))):
        np.testing.assert_allclose(matrix @ v, v * w, atol=1e-12)
        np.testing.assert_allclose(np.linalg.norm(v, axis=0), 1)


@both_kinds
def test_qr_agrees_with_mpmath_and_with_the_product_of_its_reflections(dtype):
    a = noise(dtype, 5, 3)
    q, r = reference.linalg_qr(a)
    with mpmath.workdps(30):
        np.testing.assert_allclose(abs(r), abs(plain(mpmath.qr(precise(a))[1]))[:3], atol=1e-12)
    packed, tau = np.linalg.qr(a, "raw")
    np.testing.assert_allclose(reference.linalg_householder_product(packed.T, tau), q, atol=1e-12)
    assert [x.shape for x in reference.linalg_qr(a, "complete")] == [(5, 5), (5, 3)]


@both_kinds
def test_the_pseudoinverse_meets_the_conditions_of_penrose(dtype):
    a, b = noise(dtype, 5, 2) @ noise(dtype, 2, 4), noise(dtype, 5, 3)
    x = reference.linalg_pinv(a, rtol=1e-9)
    for left, right in ((a @ x @ a, a), (x @ a @ x, x), *((y, y.conj().T) for y in (a @ x, x @ a))):
        np.testing.assert_allclose(left, right, atol=1e-11)
    solution, residuals, rank, _ = reference.linalg_lstsq(a, b, 1e-9, driver="gelsd")
    np.testing.assert_allclose(solution, x @ b)
    assert (residuals.shape, rank, reference.linalg_matrix_rank(a, rtol=1e-9)) == ((0,), 2, 2)


@both_kinds
def test_a_fit_solves_the_normal_equations(dtype):
    a, b = noise(dtype, 5, 3), noise(dtype, 5)
    with mpmath.workdps(30):
        right = mpmath.inverse(precise(a).H * precise(a)) * (precise(a).H * precise(b))
        squares = float(mpmath.norm(precise(a) * right - precise(b)) ** 2)
    solution, residuals, *_ = reference.linalg_lstsq(a, b, driver="gels")
    np.testing.assert_allclose([*solution, *residuals], [*plain(right)[:, 0], squares], 1e-11)


@both_kinds
@pytest.mark.parametrize("order", ["fro", 1, inf])
def test_norms_agree_with_mpmath(dtype, order):
    a, kind = noise(dtype, 3, 2, 3), {"fro": "f"}.get(order, order)
    matrix = precise(a[:, 1].T)
    size, other = (float(mpmath.mnorm(x, kind)) for x in (matrix, mpmath.inverse(matrix)))
    assert reference.linalg_matrix_norm(a, order, (2, 0), True)[0, 1, 0] == pytest.approx(size)
    assert reference.linalg_cond(a[:, 1].T, order) == pytest.approx(size * other)


WIDE, SQUARE, TALL = (3, 4), (3, 3), (4, 3)
COMPLEX_CALLS = [
    *(("svd", shape, {"full_matrices": False}) for shape in (WIDE, TALL)),
    *((name, SQUARE, {}) for name in ("svdvals", "eigh", "eigvalsh", "eig", "eigvals")),
    *((name, shape, {}) for name in ("qr", "pinv") for shape in (WIDE, TALL)),
    ("pinv", TALL, {"rtol": 0.5}),
    ("pinv", SQUARE, {"rtol": 0.5, "hermitian": True}),
    ("lstsq", TALL, {"B": noise("complex128", 4, 2), "driver": "gelsd"}),
    ("householder_product", TALL, {"tau": noise("complex128", 2) / 4}),
    *(("matrix_norm", TALL, {"ord": order}) for order in ("fro", "nuc", -2, 1)),
    *(("cond", SQUARE, {"p": order}) for order in ("fro", "nuc", 2, -2, inf)),
]


@pytest.mark.parametrize(("name", "shape", "options"), COMPLEX_CALLS)
def test_a_complex_gradient_is_the_derivative(name, shape, options):
    op = catalogue.load(f"linalg_{name}")
    args = op.complete({"A": noise("complex128", *shape), **options})
    outputs = op.differentiable_outputs(args).values()
    upstream = tuple(noise(x.dtype.name, *x.shape, seed=n + 1) for n, x in enumerate(outputs))
    upstream = op.fit_upstream(args, upstream) if op.fit_upstream else upstream

    def loss(**changes):
        results = op.differentiable_outputs(args | changes).values()
        return sum(np.vdot(g, x).real for g, x in zip(upstream, results, strict=True))

    given = upstream if len(upstream) > 1 else upstream[0]
    for wrt, gradient in expect(op.name, "float64", upstream=given, **op.trimmed(args)).items():
        step = 1e-6 * noise("complex128", *args[wrt].shape, seed=9)
        step = (
            step + step.conj().T
            if "eigh" in name or "sh" in name or args.get("hermitian")
            else step
        )
        slope = (loss(**{wrt: args[wrt] + step}) - loss(**{wrt: args[wrt] - step})) / 2
        assert np.vdot(gradient.value, step).real == pytest.approx(slope, 1e-5)
        assert gradient.error.max() < 1e-6 * abs(gradient.value).max()


def test_eigenvalues_may_come_in_any_order_but_each_only_once():
    a = np.float32([[0, -1, 0], [1, 0, 0], [0, 0, 2]])
    assert failures("linalg_eigvals", [[2, -1j, 1j]], A=a) == []
    assert failures("linalg_eigvals", [[2, 1j, 1j]], A=a) == ["out"]


def test_a_defective_eigenvalue_may_split_only_as_rounding_would_split_it():
    a, root = np.float32([[1, 1], [0, 1]]), 3e-4
    assert failures("linalg_eigvals", [[1 + root + 0j, 1 - root]], A=a) == []
    assert failures("linalg_eigvals", [[1 + root + 0j, 1 + root]], A=a) == ["Σ out − trace A"]
    assert "singular value" in failures("linalg_eigvals", [[1.1 + 0j, 0.9]], A=a)[0]


def test_qr_may_have_any_signs_but_must_be_triangular():
    a, flip = np.float32([[3, 1], [4, 2]]), np.diag([1.0, -1])
    q, r = reference.linalg_qr(a)
    assert failures("linalg_qr", [q @ flip, flip @ r], A=a) == []
    assert failures("linalg_qr", [q @ flip, r], A=a) == ["out"]
    assert failures("linalg_qr", [q, r + 1e-9 * np.tri(2, k=-1)], A=a) == ["below out_1's diagonal"]


def test_only_a_value_within_rounding_of_the_threshold_may_fall_on_either_side():
    ones, diagonal = np.ones((3, 3), "float32"), np.diag(np.float32([1, 3e-6, 0]))
    for args, ranks in (
        ({"A": ones}, [1, 2, 3]),
        ({"A": ones, "rtol": 1e-3}, [1]),
        ({"A": diagonal}, [2]),
    ):
        expected = expect("linalg_matrix_rank", **args)
        assert [rank for rank in range(4) if allows(expected, rank)] == ranks


def test_the_condition_number_of_a_singular_matrix_need_only_be_large():
    a = np.ones((2, 2), "float32")
    assert [failures("linalg_cond", [x], A=a) for x in (inf, 1e7, 100.0)] == [[], [], ["out"]]


def test_the_nuclear_norm_has_a_gradient_at_repeated_values_and_the_spectral_norm_has_none():
    for order, is_judged in (("nuc", True), (2, False)):
        args = {"A": np.eye(3, dtype="float32"), "ord": order, "upstream": np.ones(())}
        assert (
            judged_elements(expect("linalg_matrix_norm", **args)["A"], "float32").any() == is_judged
        )


def test_columns_that_tie_may_share_the_gradient_of_a_norm():
    expected = expect("linalg_matrix_norm", upstream=np.ones(()), A=np.float32([[1, -1]]), ord=1)[
        "A"
    ]
    answers = np.array([[[1, 0]], [[0.25, -0.75]], [[1, -1]], [[0, 0]]])
    assert [allows(expected.given({"A": x}), x) for x in answers] == [True, True, False, False]


def test_a_backward_pass_may_raise_only_if_the_loss_depends_on_a_phase():
    a = np.diag([1 + 0j, 2])
    for g, may_raise in ((1j * np.eye(2), True), (1j * np.eye(2)[::-1], False)):
        expected = expect("linalg_eigh", upstream=(np.ones(2), g), A=a)["A"]
        assert bool(expected.given({"out_1": np.eye(2)}).may_raise) == may_raise
