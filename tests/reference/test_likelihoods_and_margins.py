"""The Huber, likelihood and margin losses, against SciPy's densities and naive loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from opdiff import reference

X, Y = np.random.default_rng(0).normal(size=(2, 3, 5))


def test_huber_loss_agrees_with_scipy():
    right = special.huber(0.7, X - Y) * abs(Y)
    assert_allclose(reference.huber_loss(X, Y, delta=0.7, weight=abs(Y)), right.mean())


@pytest.mark.parametrize("var", [abs(Y), abs(Y[:, :1]), abs(Y[:1]), 0.3])
def test_gaussian_nll_loss_is_minus_the_log_of_the_density(var):
    losses = reference.gaussian_nll_loss(X, Y, var, full=True, reduction="none")
    assert_allclose(losses, -stats.norm.logpdf(Y, X, np.sqrt(var)))


def test_gaussian_nll_loss_shares_a_shorter_var_along_the_last_axis():
    var = abs(Y[:, 0])
    assert reference.gaussian_nll_loss(X, Y, var) == reference.gaussian_nll_loss(X, Y, var[:, None])


def test_poisson_nll_loss_is_within_stirlings_error_of_minus_the_log_of_the_probability():
    counts = np.array([0.0, 1, 2, 7, 100])
    for logs, x in ((True, X), (False, np.exp(X))):
        losses = reference.poisson_nll_loss(x, counts, logs, True, 0.0, "none")
        missing = -stats.poisson.logpmf(counts, np.exp(X)) - losses
        assert_allclose(
            missing, np.broadcast_to([0, 0, 1 / 24, 1 / 84, 1 / 1200], X.shape), 0.01, 1e-12
        )


def test_hinge_embedding_loss_agrees_with_a_naive_loop():
    naive = [x if y > 0 else max(0.3 - x, 0) for x, y in zip(X.flat, Y.flat, strict=True)]
    assert_allclose(reference.hinge_embedding_loss(X, np.sign(Y), 0.3, "sum"), sum(naive))


@pytest.mark.parametrize("p", [1, 2])
def test_multi_margin_loss_agrees_with_naive_loops(p):
    labels, weight = [4, 0, 2], abs(Y[0])
    naive = [
        weight[y] * sum(max(0.3 - x[y] + x[i], 0) ** p for i in range(5) if i != y) / 5
        for x, y in zip(X, labels, strict=True)
    ]
    assert_allclose(reference.multi_margin_loss(X, labels, p, 0.3, weight, "none"), naive)


def test_multilabel_margin_loss_agrees_with_naive_loops():
    target = [[3, 3, 0, -1, 1], [-1, 2, 2, 2, 2], [1, -1, -1, -1, -1]]
    naive = [
        sum(max(1 - x[y] + x[i], 0) for y in labels for i in range(5) if i not in labels) / 5
        for x, labels in zip(X, [[3, 3, 0], [], [1]], strict=True)
    ]
    assert_allclose(reference.multilabel_margin_loss(X, target, "none"), naive)


def test_multilabel_soft_margin_loss_is_a_mean_of_bernoulli_likelihoods():
    labels, weight = 1.0 * (Y > 0), abs(Y[0])
    right = -(weight * stats.bernoulli.logpmf(labels, special.expit(X))).mean(1)
    assert_allclose(reference.multilabel_soft_margin_loss(X, labels, weight, "none"), right)
