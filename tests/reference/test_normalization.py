"""The softmaxes and norms against mpmath and plain loops, and what their bounds allow."""

import statistics
from itertools import product

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.reference.bounds import stable
from opdiff.reference.bounds.balls import Ball
from opdiff.reference.bounds.precision import Precision

NAN, INF = np.nan, np.inf
RNG = np.random.default_rng(0)
X, (W, B) = RNG.standard_normal((2, 6, 3, 2)), RNG.standard_normal((2, 6))


def floats(*values):
    return np.array(values, np.float32)


def close(got, right):
    np.testing.assert_allclose(got, right, 1e-12, 1e-13)


def standardised(key):
    """X, each element among those whose index has the same `key`."""
    out = np.empty(X.shape)
    for at in np.ndindex(X.shape):
        peers = [X[other] for other in np.ndindex(X.shape) if key(*other) == key(*at)]
        out[at] = (X[at] - statistics.fmean(peers)) / (statistics.pvariance(peers) + 1e-5) ** 0.5
    return out


def per_channel(y):
    return y * W[:, None, None] + B[:, None, None]


@pytest.mark.parametrize("scale", [1, 300])
def test_the_softmaxes_against_mpmath(scale):
    terms = [mpmath.exp(value) for value in W * scale]
    close(reference.softmax(W * scale, 0), [float(t / sum(terms)) for t in terms])
    close(reference.log_softmax(W * scale, 0), [float(mpmath.log(t / sum(terms))) for t in terms])


def test_a_masked_logit_gets_nothing_and_an_undefined_slice_nan():
    got = reference.softmax([[0, -INF], [-INF, -INF], [INF, 0], [NAN, 0]], 1)
    np.testing.assert_array_equal(got, [[1, 0]] + [[NAN, NAN]] * 3)


def test_each_norm_standardises_its_own_slices():
    close(reference.layer_norm(X, (3, 2)), standardised(lambda n, c, h, w: (n, c)))
    by_pairs = standardised(lambda n, c, h, w: (n, c // 2))
    close(reference.group_norm(X, 3, W, B), per_channel(by_pairs))
    close(reference.instance_norm(X, weight=W, bias=B), reference.group_norm(X, 6, W, B))
    by_channel = standardised(lambda n, c, h, w: c)
    close(reference.batch_norm(X, None, None, W, B, True), per_channel(by_channel))
    running = X.mean((0, 2, 3)), X.var((0, 2, 3))
    close(reference.batch_norm(X, *running), by_channel)
    close(reference.instance_norm(X, *running, use_input_stats=False), by_channel)


@pytest.mark.parametrize(
    ("name", "args"),
    [("group_norm", (2, W, B)), ("batch_norm", (B, abs(W))), ("local_response_norm", (4, 0.5))],
)
def test_channels_last_is_the_same_call(name, args):
    function = getattr(reference, name)
    last = function(np.moveaxis(X, 1, -1), *args, data_format="NHWC")
    close(np.moveaxis(last, -1, 1), function(X, *args))


@pytest.mark.parametrize("size", [1, 2, 3, 9])
def test_local_response_norm_against_a_loop(size):
    got = reference.local_response_norm(X, size, 0.5, 0.75, 2)
    for c in range(6):
        near = [j for j in range(6) if -size / 2 <= j - c < size / 2]
        close(got[:, c], X[:, c] / (2 + 0.5 / size * sum(X[:, j] ** 2 for j in near)) ** 0.75)


@pytest.mark.parametrize("p", [2, 1, 3, 0.5, -1, 0, INF, -INF])
def test_normalize_divides_by_the_norm(p):
    close(reference.normalize(W, p, 0), W / np.linalg.norm(W, p))


def test_rms_norm_is_a_rescaled_unit_vector_and_its_eps_follows_the_type():
    close(reference.rms_norm(W, [6], eps=0), 6**0.5 * reference.normalize(W, dim=0))
    close(reference.rms_norm(floats(2**-12), [1]), [3**-0.5])
    close(reference.rms_norm([2.0**-26], [1]), [2**-0.5])


def test_the_largest_float64_values_do_not_overflow():
    close(reference.layer_norm([-1.7e308, 1.7e308], [2]), [-1, 1])
    close(reference.normalize([[1.2e308, 1.6e308]]), [[0.6, 0.8]])


@pytest.mark.parametrize(
    ("name", "args", "says"),
    [
        ("softmax", (X, 4), "dim"),
        ("softmax", (X, 0, "int64"), "dtype"),
        ("layer_norm", (X, [3]), "normalized_shape"),
        ("rms_norm", (X, [2], W), "weight"),
        ("group_norm", (X, 4), "num_groups"),
        ("batch_norm", (X, None, None), "running_mean"),
        ("batch_norm", (X, W, None, None, None, True), "running_var"),
        ("instance_norm", (X[..., :1, :1],), "input"),
        ("local_response_norm", (X, 0), "size"),
        ("normalize", (X, 2, (1, -3)), "dim"),
    ],
)
def test_a_refusal_names_the_argument(name, args, says):
    with pytest.raises((ValueError, TypeError, IndexError), match=says):
        getattr(reference, name)(*args)


@pytest.mark.parametrize(
    ("name", "switch", "variance"),
    [("batch_norm", "training", 20 / 3), ("instance_norm", "use_input_stats", 2)],
)
def test_the_running_statistics_move_towards_the_unbiased_ones(name, switch, variance):
    args = {"running_mean": floats(8), "running_var": floats(4), "momentum": 0.25, switch: True}
    updates = expect(name, input=floats([[1, 3]], [[5, 7]]), **args).updates
    assert allows(updates["running_mean"], 7)
    assert [allows(updates["running_var"], 3 + v / 4) for v in (variance, 5, 1)] == [1, 0, 0]
    assert not expect(name, input=floats([[1, 3]]), **args | {switch: False}).updates


@pytest.mark.parametrize(("length", "offset"), list(product((2, 7, 60), (0, 300, 1e4))))
def test_the_variance_allows_two_passes_and_welford_but_not_the_mean_of_squares(length, offset):
    x = (offset + np.random.default_rng(length).standard_normal((length, 200))).astype(np.float32)
    with np.errstate(all="ignore"):
        expected = stable.variance(Ball.of(x, Precision.of("float32")), 0).rounded()
    mean, squares = np.zeros((2, 200), np.float32)
    for k, row in enumerate(x, 1):
        step = row - mean
        mean += step / k
        squares += step * (row - mean)
    assert allows(expected, squares / length)
    assert allows(expected, x.var(0))
    assert not offset or not allows(expected, (x * x).mean(0) - x.mean(0) ** 2)


def test_logsumexp_has_its_limits():
    x = floats([-INF, -INF], [INF, 1000], [NAN, INF], [1000, -INF])
    with np.errstate(all="ignore"):
        full, empty = (
            stable.logsumexp(Ball.of(a, Precision.of("float32")), 1) for a in (x, x[:, :0])
        )
    np.testing.assert_array_equal(full.value, [-INF, INF, NAN, 1000])
    np.testing.assert_array_equal(empty.value, [-INF] * 4)


def test_an_offset_must_not_cost_log_softmax_its_digits():
    x = floats(4096, 4096)
    expected = expect("log_softmax", input=x, dim=0)
    assert allows(expected, x - x - np.log(floats(2)))
    assert not allows(expected, x - (x + np.log(floats(2))))


def test_a_variance_that_overflows_may_give_nan_but_not_zero():
    expected = expect("layer_norm", input=floats(-1e20, 1e20), normalized_shape=[2])
    assert [allows(expected, [-y, y]) for y in (1, NAN, 0)] == [1, 1, 0]


def test_ties_for_the_infinity_norm_share_exactly_one_gradient():
    gradient = expect("normalize", upstream=[0, 0, 4], input=floats(2, 2, 1), p=INF, dim=0)["input"]
    answers = [-1, 0, 2], [-0.25, -0.75, 2], [-1, -1, 2], [0, 0, 2], [-2, 1, 2]
    verdicts = [allows(gradient.given({"input": np.array(a)}), a) for a in answers]
    assert verdicts == [1, 1, 0, 0, 0]


def test_a_zero_vector_has_a_finite_gradient():
    gradient = expect("normalize", upstream=[1, 2], input=floats(0, 0), dim=0, eps=0.5)["input"]
    assert [allows(gradient, g) for g in ([2, 4], [NAN, NAN])] == [1, 0]
