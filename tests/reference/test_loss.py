"""The losses against mpmath, enumeration and each other, and what their bounds allow."""

from itertools import groupby, product

import mpmath as mp
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference as ref

NAN, INF = np.nan, np.inf
EACH = {"reduction": "none"}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def f32(values):
    return np.array(values, np.float32)


def close(got, right):
    np.testing.assert_allclose(got, np.array(right, float), rtol=1e-12, atol=1e-300)


def logistic(x):
    return 1 / (1 + mp.exp(-x))


LOGITS, CHANCES = [-800, -30, -0.5, 0, 2, 40], [1e-30, 0.01, 0.3, 0.5, 0.9, 1 - 2**-40]


@pytest.mark.parametrize(
    ("name", "inputs", "options", "formula"),
    [
        ("mse_loss", LOGITS, {}, lambda x, y: (x - y) ** 2),
        ("l1_loss", LOGITS, {}, lambda x, y: abs(x - y)),
        (
            "smooth_l1_loss",
            LOGITS,
            {"beta": 2},
            lambda x, y: mp.quad(lambda t: min(t / 2, 1), [0, min(abs(x - y), 2), abs(x - y)]),
        ),
        (
            "binary_cross_entropy",
            CHANCES[::-1],
            {},
            lambda x, y: -mp.log(x**y * (1 - x) ** (1 - y)),
        ),
        (
            "binary_cross_entropy_with_logits",
            LOGITS,
            {"pos_weight": 3},
            lambda x, y: -3 * y * mp.log(logistic(x)) - (1 - y) * mp.log(1 - logistic(x)),
        ),
        ("kl_div", LOGITS, {}, lambda x, y: y * mp.log(y / mp.exp(x))),
        ("kl_div", LOGITS, {"log_target": True}, lambda x, y: mp.exp(y) * (y - x)),
        ("soft_margin_loss", LOGITS, {}, lambda x, y: -mp.log(logistic(x * y))),
    ],
)
def test_elementwise_losses_and_their_reductions(name, inputs, options, formula):
    with mp.workdps(60):
        right = [formula(mp.mpf(x), mp.mpf(y)) for x, y in zip(inputs, CHANCES, strict=True)]
    for reduction, value in {"none": right, "sum": sum(right), "mean": sum(right) / 6}.items():
        close(getattr(ref, name)(inputs, CHANCES, reduction=reduction, **options), value)


def test_a_weighted_mean_divides_by_the_weights():
    close(ref.mse_loss([1, 3], [0, 0], weight=[3, 1]), (3 + 9) / 4)
    close(ref.l1_loss([1, 3], [0, 0], weight=[3, 1]), (3 + 3) / 4)
    close(ref.binary_cross_entropy([0, 0], [1, 1], weight=[3, 1]), 400 / 2)


def test_cross_entropy_is_a_loop_over_samples_and_classes():
    x, w, labels = 9 * noise(2, 3, 2), [0.5, 2, 3], np.array([[0, 1], [2, 2]])
    right = np.zeros((2, 2))
    for n, at, c in product(range(2), range(2), range(3)):
        chance = mp.exp(x[n, c, at]) / sum(map(mp.exp, x[n, :, at]))
        share = 0.7 * (labels[n, at] == c) + 0.1
        right[n, at] -= w[c] * share * mp.log(chance) * (labels[n, at] != 1)
    options = {"weight": w, "ignore_index": 1, "label_smoothing": 0.3}
    close(ref.cross_entropy(x, labels, **options, **EACH), right)
    close(ref.cross_entropy(x, labels, **options), right.sum() / (0.5 + 3 + 3))


def test_the_classification_losses_agree_with_each_other():
    x, labels, w = noise(5, 2), np.array([0, 1, 1, 0, 1]), [2, 3]
    right, odds = ref.cross_entropy(x, labels, **EACH), x[:, 1] - x[:, 0]
    log_probs = x - np.log(np.exp(x).sum(1, keepdims=True))
    close(ref.nll_loss(log_probs, labels, **EACH), right)
    close(ref.cross_entropy(x, np.eye(2)[labels], **EACH), right)
    close(ref.cross_entropy(x, np.eye(2)[labels], w), (right * np.take(w, labels)).mean())
    close(ref.kl_div(log_probs, np.eye(2)[labels], "batchmean"), right.mean())
    close(ref.binary_cross_entropy_with_logits(odds, labels, **EACH), right)
    close(ref.soft_margin_loss(odds, 2 * labels - 1, **EACH), right)


@pytest.mark.parametrize("p", [0.5, 1, 2, 3, INF])
def test_a_triplet_is_a_ranking_of_two_norms(p):
    a, near, far = noise(3, 20, 4)
    one, other, across = (
        np.linalg.norm(gap + 0.25, p, -1) for gap in (a - near, a - far, near - far)
    )
    for swap, away in ((False, other), (True, np.minimum(other, across))):
        right = ref.margin_ranking_loss(away, one, np.ones(20), 0.5, **EACH)
        close(ref.triplet_margin_loss(a, near, far, 0.5, p, 0.25, swap, **EACH), right)


@pytest.mark.parametrize("length", [1e-200, 1, 1e200])
def test_the_cosine_does_not_depend_on_length(length):
    angles = np.array([0.5, 0.5, 2])
    turned = length * np.stack([np.cos(angles), np.sin(angles)], 1)
    got = ref.cosine_embedding_loss([[length, 0]] * 3, turned, [1, -1, -1], 0.25, **EACH)
    close(got, [1 - np.cos(0.5), np.cos(0.5) - 0.25, 0])


@pytest.mark.parametrize("target", [(), (2,), (0, 2), (2, 2), (0, 0, 2), (2, 2, 2)])
@pytest.mark.parametrize("frames", [0, 1, 4])
def test_ctc_adds_up_every_alignment(target, frames):
    x, total = noise(5, 3), 0.0
    for path in product(range(3), repeat=frames):
        if tuple(c for c, _ in groupby(path) if c != 1) == target:
            total += np.exp(sum(x[t, c] for t, c in enumerate(path)))
    right = -np.log(total) if total else INF
    close(ref.ctc_loss(x, target, frames, len(target), 1, "sum"), right)
    padded = [[*target, *[-1] * (3 - len(target))], [2, 0, 2]]
    both = np.stack([x, x], 1), padded, (frames, 5), (len(target), 3)
    close(ref.ctc_loss(*both, 1, "none", zero_infinity=True)[0], right if total else 0)


def test_the_mean_of_ctc_is_per_label():
    call = noise(4, 2, 3), [1, 2], [4, 3], [2, 0]
    close(ref.ctc_loss(*call), (ref.ctc_loss(*call, **EACH) / [2, 1]).mean())


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: ref.mse_loss([1], [1], "batchmean"), "reduction"),
        (lambda: ref.l1_loss([1, 2], [1, 2, 3]), "target"),
        (lambda: ref.l1_loss([1, 2], [1, 2], weight=[1]), "weight"),
        (lambda: ref.smooth_l1_loss([1], [1], beta=-1), "beta"),
        (lambda: ref.binary_cross_entropy([NAN], [1]), "input"),
        (lambda: ref.binary_cross_entropy_with_logits([1], [1], pos_weight=[1, 1]), "pos_weight"),
        (lambda: ref.nll_loss([[0, 0]], [2]), "target"),
        (lambda: ref.nll_loss([[0, 0]], [0.5]), "target"),
        (lambda: ref.cross_entropy([[0, 0]], [[0.5, 0.5]], ignore_index=0), "ignore_index"),
        (lambda: ref.cosine_embedding_loss([1], [1], 0), "target"),
        (lambda: ref.triplet_margin_loss([1], [1], [1], margin=0), "margin"),
        (lambda: ref.ctc_loss([[0, 0]], [0], 1, 1), "targets"),
        (lambda: ref.ctc_loss([[0, 0]], [1], 2, 1), "input_lengths"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, name):
    with pytest.raises((ValueError, TypeError, IndexError), match=name):
        call()


def verdicts(expected, *answers):
    return [int(allows(expected, answer)) for answer in answers]


def test_float32_arithmetic_does_not_pass_for_float64():
    expected = expect("mse_loss", "float64", input=np.array([0.1]), target=np.zeros(1))
    assert verdicts(expected, 0.01, np.float32(0.01)) == [1, 0]


def test_a_large_offset_does_not_loosen_cross_entropy():
    expected = expect("cross_entropy", input=f32([1e6, 1e6]), target=np.array(0))
    assert verdicts(expected, np.log(2), 0.6875) == [1, 0]


def test_a_masked_class_spoils_a_share_of_zero_but_not_an_index():
    x = f32([[0, -INF]])
    assert verdicts(expect("cross_entropy", input=x, target=np.array([0])), 0, NAN) == [1, 0]
    assert verdicts(expect("cross_entropy", input=x, target=f32([[1, 0]])), 0, NAN, 1) == [1, 1, 0]


def test_the_mean_of_nothing_is_not_zero():
    expected = expect("nll_loss", input=f32([[1]]), target=np.array([-100]))
    assert verdicts(expected, NAN, 0) == [1, 0]


def test_a_hinge_has_a_range_of_slopes_at_its_kink_only():
    def at(x):
        args = {"input1": f32([x]), "input2": f32([0]), "target": f32([-1])}
        return expect("margin_ranking_loss", upstream=1, **args)["input1"]

    assert verdicts(at(0), -0.1, 0, 0.5, 1, 1.1) == [0, 1, 1, 1, 0]
    assert verdicts(at(1e-20), 0, 1) == [0, 1]


def test_ctc_has_two_gradients_for_normalised_frames_and_no_blend_of_them():
    def allowed(log_probs, answer):
        args = {"targets": np.array([1]), "input_lengths": (1,), "target_lengths": (1,)}
        expected = expect("ctc_loss", upstream=1, log_probs=log_probs, **args)["log_probs"]
        return allows(expected.given({"log_probs": f32([answer])}), answer)

    halves = np.log(f32([[0.5, 0.5]]))
    assert [allowed(halves, g) for g in ([0, -1], [0.5, -0.5], [0, -0.5])] == [1, 1, 0]
    assert [allowed(f32([[0, 0]]), g) for g in ([0, -1], [1, 0])] == [1, 0]


@pytest.mark.parametrize("p", [3, 600, 2000, 1e6])
def test_a_norm_of_high_order_does_not_underflow(p):
    origin, corner, right = [[0.0, 0]], [[1.0, 1]], 2 ** (1 / p)
    assert ref.cdist(origin, corner, p).item() == pytest.approx(right, rel=1e-14)
    loss = ref.triplet_margin_loss(origin, corner, origin, margin=1, p=p, eps=0)
    assert loss.item() == pytest.approx(right + 1, rel=1e-14)


def test_each_pair_of_a_triplet_is_broadcast_by_itself():
    args = {"anchor": np.zeros(1), "positive": np.full(2, -1.0), "negative": np.full(1, -0.5)}
    found = expect("triplet_margin_loss", "float64", upstream=np.ones(()), **args, eps=0.0)
    # The loss is √2·|a + 1| − |a + 0.5| + 1.
    assert found["anchor"].value == pytest.approx([np.sqrt(2) - 1])
