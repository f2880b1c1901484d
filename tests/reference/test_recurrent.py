"""The LSTM cell against scalar loops in mpmath, and what its bounds allow."""

from itertools import product

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference


def call(batch=2, width=3, hidden=2, biases=("b_ih", "b_hh")):
    normal = np.random.default_rng(0).standard_normal
    return {
        "input": normal((batch, width)),
        "hx": (normal((batch, hidden)), normal((batch, hidden))),
        "w_ih": normal((4 * hidden, width)),
        "w_hh": normal((4 * hidden, hidden)),
        **{name: normal(4 * hidden) for name in biases},
    }


@mpmath.workdps(40)
def naive(input, hx, w_ih, w_hh, **biases):
    h, c = np.zeros((2, *hx[0].shape))
    for row, unit in product(*map(range, h.shape)):
        i, f, g, o = (
            mpmath.fdot(input[row], w_ih[at])
            + mpmath.fdot(hx[0][row], w_hh[at])
            + mpmath.fsum(bias[at] for bias in biases.values())
            for at in range(unit, len(w_ih), h.shape[1])
        )
        state = mpmath.sigmoid(f) * hx[1][row, unit] + mpmath.sigmoid(i) * mpmath.tanh(g)
        h[row, unit], c[row, unit] = mpmath.sigmoid(o) * mpmath.tanh(state), state
    return h, c


@pytest.mark.parametrize("sizes", [(2, 3, 2), (1, 40, 5), (0, 3, 2), (2, 0, 2), (2, 3, 0)])
@pytest.mark.parametrize("biases", [(), ("b_ih",), ("b_hh",), ("b_ih", "b_hh")])
def test_the_reference_and_its_bound_agree_with_scalar_loops(sizes, biases):
    args = call(*sizes, biases)
    bounds = expect("lstm_cell", "float64", **args)
    for got, expected, right in zip(
        reference.lstm_cell(**args), bounds, naive(**args), strict=True
    ):
        np.testing.assert_allclose(got, right, 0, 1e-14, strict=True)
        assert allows(expected, right)
        assert expected.error.max(initial=0) < 1e-12


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hx": np.zeros((2, 2, 2))}, "hx must be a pair"),
        ({"hx": [np.zeros((2, 2))]}, "hx must be a pair"),
        ({"hx": [np.zeros((2, 2)), np.zeros((1, 2))]}, r"hx\[1\] must have shape \(2, 2\)"),
        ({"input": np.zeros(3)}, "input must be 2-D"),
        ({"w_ih": np.zeros((8, 4))}, "w_ih must have shape"),
        ({"w_hh": np.zeros((6, 2))}, "w_hh must have shape"),
        ({"b_hh": np.zeros(1)}, "b_hh must have shape"),
    ],
)
def test_an_invalid_call_is_refused_with_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        reference.lstm_cell(**call() | changes)


def one_unit(sums, c):
    """Return a call of one unit whose four gates have these sums."""
    zero, weights = np.zeros((1, 1)), np.zeros((4, 1))
    hx = zero, np.full((1, 1), float(c))
    return {"input": zero, "hx": hx, "w_ih": weights, "w_hh": weights, "b_ih": np.float64(sums)}


def test_saturated_gates_give_their_limits_and_never_nan():
    h, c = expect("lstm_cell", **one_unit([1e4, -1e4, 1e4, 1e4], 5))
    assert [allows(c, x) for x in (1, 1.001, np.nan)] == [1, 0, 0]
    assert [allows(h, x) for x in (np.tanh(1), np.nan)] == [1, 0]


def test_nan_in_the_output_gate_reaches_the_hidden_state_alone():
    h, c = expect("lstm_cell", **one_unit([0, 0, 0, np.nan], 4))
    assert [allows(h, x) for x in (np.nan, 0)] == [1, 0]
    assert [allows(c, x) for x in (2, np.nan)] == [1, 0]


@pytest.mark.parametrize(("of_h", "of_c"), [(1, 0), (0, 1), (3, -2)])
def test_both_outputs_send_a_gradient_to_the_cell_state(of_h, of_c):
    # Every gate but g is 1/2, so the new state is 2/2 = 1.
    gradients = expect("lstm_cell", upstream=([[of_h]], [[of_c]]), **one_unit([0] * 4, 2))
    right = (of_c + of_h / 2 / np.cosh(1) ** 2) / 2
    assert [allows(gradients["hx_1"], right * factor) for factor in (1, 1.0001)] == [1, 0]
