"""The activations: against mpmath and loops, at their limits, and what is allowed."""

import mpmath as mp
import numpy as np
import pytest
from drawing import allows, expect
from precise import assert_matches, spread, verdicts

from opdiff import reference
from opdiff.cases.catalogue import FAMILIES

NAN, INF = np.nan, np.inf
SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def softplus(x):
    return mp.log(1 + mp.exp(x))


def gelu_tanh(x):
    return x / 2 * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3)))


DEFINITIONS = [
    ("relu", {}, lambda x: max(x, 0)),
    ("relu6", {}, lambda x: min(max(x, 0), 6)),
    ("leaky_relu", {"negative_slope": 3.3}, lambda x: max(x, 0) + 3.3 * min(x, 0)),
    ("elu", {"alpha": -1.5}, lambda x: x if x > 0 else -1.5 * (mp.exp(x) - 1)),
    ("selu", {}, lambda x: SELU_SCALE * (max(x, 0) + min(SELU_ALPHA * (mp.exp(x) - 1), 0))),
    ("celu", {"alpha": 0.3}, lambda x: max(x, 0) + min(0.3 * (mp.exp(x / 0.3) - 1), 0)),
    ("celu", {"alpha": -1.5}, lambda x: max(x, 0) + min(-1.5 * (mp.exp(x / -1.5) - 1), 0)),
    ("gelu", {}, lambda x: x * mp.ncdf(x)),
    ("gelu", {"approximate": "tanh"}, gelu_tanh),
    ("silu", {}, lambda x: x * sigmoid(x)),
    ("mish", {}, lambda x: x * mp.tanh(softplus(x))),
    ("softplus", {}, lambda x: x if x > 20 else softplus(x)),
    ("softplus", {"beta": -2, "threshold": 1}, lambda x: x if x < -0.5 else softplus(-2 * x) / -2),
    ("softsign", {}, lambda x: x / (1 + abs(x))),
    ("sigmoid", {}, sigmoid),
    ("logsigmoid", {}, lambda x: mp.log(sigmoid(x))),
    ("hardsigmoid", {}, lambda x: 0 if x <= -3 else 1 if x >= 3 else x / 6 + 0.5),
    ("hardswish", {}, lambda x: 0 if x <= -3 else x if x >= 3 else x * (x + 3) / 6),
    ("hardtanh", {"min_val": -0.3, "max_val": 5}, lambda x: min(max(x, -0.3), 5)),
    ("hardshrink", {}, lambda x: x if abs(x) > 0.5 else 0),
    ("softshrink", {"lambd": 0.3}, lambda x: mp.sign(x) * max(abs(x) - 0.3, 0)),
    ("tanhshrink", {}, lambda x: x - mp.tanh(x)),
]
ELEMENTWISE = [name for name in FAMILIES["activation"] if name not in ("prelu", "glu")]


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_value_and_slope_against_mpmath(name):
    forms = [form for form in DEFINITIONS if form[0] == name]
    assert forms
    for _, parameters, definition in forms:
        assert_matches(name, definition, spread(), **parameters)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_nan_stays_and_an_infinity_gives_the_limit(name):
    function = getattr(reference, name)
    far = function([-1e300, 1e300])
    limits = np.where(abs(far) > 1e200, np.copysign(INF, far), far)
    np.testing.assert_array_equal(function([-INF, INF, NAN]), [*limits, NAN])


@pytest.mark.parametrize(("data_format", "axis"), [(None, 1), ("NHWC", 2)])
def test_prelu_against_a_loop(data_format, axis):
    rng = np.random.default_rng(0)
    x, up = rng.standard_normal((2, 2, 3, 3))
    weight, right, by_weight = rng.standard_normal(3), x.copy(), np.zeros(3)
    for index in zip(*np.nonzero(x < 0), strict=True):
        right[index] *= weight[index[axis]]
        by_weight[index[axis]] += up[index] * x[index]
    args = {"input": x, "weight": weight, "data_format": data_format}
    np.testing.assert_array_equal(reference.prelu(**args), right)
    gradient = expect("prelu", "float64", upstream=up, **args)["weight"]
    assert allows(gradient, by_weight)
    assert not allows(gradient, by_weight.astype(np.float32))


def test_glu_of_two_equal_halves_is_silu():
    x = np.random.default_rng(0).standard_normal((3, 2, 4))
    np.testing.assert_array_equal(reference.glu(np.concatenate([x, x], 1), -2), reference.silu(x))


def test_integers_are_clamped_in_their_own_type():
    out = reference.hardtanh(np.uint8([0, 200]), -1.0, 5.0)
    np.testing.assert_array_equal(out, np.uint8([0, 5]), strict=True)
    assert reference.relu(np.array([2**53 + 1, -1])).tolist() == [2**53 + 1, 0]


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: reference.celu([1.0], 0), "alpha"),
        (lambda: reference.gelu([1.0], "sigmoid"), "approximate"),
        (lambda: reference.hardtanh([1.0], 2, 1), "min_val"),
        (lambda: reference.softshrink([1.0], -0.5), "lambd"),
        (lambda: reference.softplus([1.0], 0), "beta"),
        (lambda: reference.relu([True]), "input"),
        (lambda: reference.prelu([1.0, 2], [1.0, 2]), "weight"),
        (lambda: reference.glu([1.0, 2, 3]), "even"),
        (lambda: reference.glu([1.0, 2], 1), "dim"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, name):
    with pytest.raises((ValueError, TypeError, IndexError), match=name):
        call()


def test_at_a_kink_only_the_range_between_the_slopes_is_allowed():
    assert verdicts("relu", 0, [-0.1, 0, 1, 2, 2.1], upstream=2) == [0, 1, 1, 1, 0]
    assert verdicts("relu", 1e-45, [0, 2], upstream=2) == [0, 1]
    assert verdicts("relu", 0, [0, 5e-324], "float64", upstream=5e-324) == [1, 1]
    assert verdicts("hardswish", -3, [-0.6, -0.5, 0, 0.1], upstream=1) == [0, 1, 1, 0]
    assert verdicts("softshrink", 0, [0, 1], upstream=1, lambd=0.0) == [0, 1]


def test_a_jump_has_one_side_unless_its_place_is_rounded():
    assert verdicts("hardshrink", 0.5, [0, 0.5]) == [1, 0]
    assert verdicts("hardshrink", 0.3, [0, 0.15, np.float32(0.3)], lambd=0.3) == [1, 0, 1]
    assert verdicts("softplus", 1, [np.log1p(np.e), 1], threshold=1.0) == [1, 0]


def test_nan_is_allowed_only_where_the_definition_meets_zero_times_infinity():
    for name in ("gelu", "silu", "mish", "hardswish"):
        assert verdicts(name, -INF, [0, NAN, -INF]) == [1, 1, 0]
        assert verdicts(name, INF, [INF, NAN]) == [1, 0]
    assert verdicts("sigmoid", 100, [1, NAN]) == [1, 0]
    assert verdicts("relu", NAN, [NAN, 0]) == [1, 0]


def test_cancellation_is_refused_where_a_library_function_avoids_it():
    assert verdicts("elu", -1e-10, [-1e-10, 0]) == [1, 0]
    assert verdicts("softplus", -20, [np.log1p(np.exp(-20)), 0]) == [1, 0]
    assert verdicts("tanhshrink", 1e-4, [1e-12 / 3, 0, 1e-9]) == [1, 1, 0]


def test_a_huge_input_does_not_loosen_a_saturated_gate():
    assert verdicts("gelu", -1e10, [0, 1e-4]) == [1, 0]
    assert verdicts("silu", 1e10, [1, 1.001], upstream=1) == [1, 0]


@pytest.mark.parametrize(
    ("name", "factor"), [("elu", 1), ("celu", 1), ("selu", SELU_SCALE * SELU_ALPHA)]
)
def test_an_exponential_tail_keeps_its_slope(name, factor):
    assert verdicts(name, -40, [float(factor * mp.exp(-40)), 0], "float64", upstream=1) == [1, 0]


@pytest.mark.parametrize("name", ["gelu", "silu", "mish", "hardswish", "softplus"])
def test_the_largest_number_passes_an_open_gate(name):
    largest = float(np.finfo(np.float32).max)
    assert verdicts(name, largest, [largest, INF, NAN]) == [1, 0, 0]
    assert verdicts(name, 1.7e308, [1.7e308, INF], "float64") == [1, 0]
