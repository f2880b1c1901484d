"""The recurrent operators and attention against scalar loops, and what their bounds allow."""

from itertools import product

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.reference.recurrent import parameter_shapes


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


@mpmath.workdps(40)
def naive_gru(input, hx, w_ih, w_hh, b_ih, b_hh):
    out = np.zeros(hx.shape)
    for row, unit in product(*map(range, out.shape)):
        rows = range(unit, len(w_ih), out.shape[1])
        x = [mpmath.fdot(input[row], w_ih[at]) + b_ih[at] for at in rows]
        h = [mpmath.fdot(hx[row], w_hh[at]) + b_hh[at] for at in rows]
        r, z = (mpmath.sigmoid(x[i] + h[i]) for i in (0, 1))
        out[row, unit] = (1 - z) * mpmath.tanh(x[2] + r * h[2]) + z * hx[row, unit]
    return out


def test_the_other_cells_agree_with_scalar_loops():
    x, (h, _), *parameters = call().values()
    three, (w_ih, w_hh, b_ih, b_hh) = ([w[:rows] for w in parameters] for rows in (6, 2))
    np.testing.assert_allclose(reference.gru_cell(x, h, *three), naive_gru(x, h, *three), 0, 1e-14)
    sums = np.einsum("bi,hi->bh", x, w_ih) + np.einsum("bi,hi->bh", h, w_hh) + b_ih + b_hh
    got = reference.rnn_tanh_cell(x, h, w_ih, w_hh, b_ih, b_hh)
    np.testing.assert_allclose(got, 2 / (1 + np.exp(-2 * sums)) - 1, 0, 1e-14)


def network(gates, size=2, layers=1, ways=1):
    """Return the input, the states and the parameters of cells whose hidden size is 2."""
    normal = np.random.default_rng(1).standard_normal
    shapes = parameter_shapes(gates, 3, size, 2, True, layers, ways)
    states = [normal((layers * ways, 2, n)) for n in (size, 2)]
    params = [normal(shape) / 2 for cell in shapes for shape in cell]
    return normal((4, 2, 3)), states if gates == 4 else states[0], params


def test_a_gru_takes_its_cell_through_time():
    x, hx, params = network(3)
    out, last = reference.gru(x, hx, params)
    for t, before in enumerate([hx[0], *out[:-1]]):
        np.testing.assert_allclose(out[t], naive_gru(x[t], before, *params), 0, 1e-14)
    np.testing.assert_array_equal(last, out[-1:])


def test_a_projection_is_a_cell_whose_hidden_weight_includes_it():
    x, (_, c), (w_ih, w_hh, *biases, w_hr) = network(4, size=1)
    h = np.ones((1, 2, 2))
    out, _, last = reference.lstm(x, [h @ w_hr.T, c], [w_ih, w_hh, *biases, w_hr])
    state = h[0], c[0]
    for now, got in zip(x, out, strict=True):
        state = naive(now, state, w_ih, w_hh @ w_hr, b_ih=biases[0], b_hh=biases[1])
        np.testing.assert_allclose(got, state[0] @ w_hr.T, 0, 1e-14)
    np.testing.assert_allclose(last[0], state[1], 0, 1e-14)


def test_layers_and_directions_are_single_networks_put_together():
    x, hx, params = network(3, layers=2, ways=2)
    options = {"num_layers": 2, "bidirectional": True, "batch_first": True}
    out, last = reference.gru(x.swapaxes(0, 1), hx, params, **options)
    for cell in (0, 2):
        ahead, end = reference.gru(x, hx[cell : cell + 1], params[4 * cell :][:4])
        back, start = reference.gru(x[::-1], hx[cell + 1 : cell + 2], params[4 * cell :][4:8])
        np.testing.assert_array_equal(last[cell : cell + 2], [end[0], start[0]])
        x = np.concatenate([ahead, back[::-1]], 2)
    np.testing.assert_array_equal(out.swapaxes(0, 1), x)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("name", "gates"), [("gru", 3), ("lstm", 4)])
def test_swapped_gates_are_caught_in_both_passes(name, gates, dtype):
    x, hx, params = network(gates, layers=2)
    order = [2, 3, 0, 1, *range(4, 2 * gates)]
    args = {"input": x, "hx": hx, "num_layers": 2}
    upstream = tuple(map(np.ones_like, getattr(reference, name)(**args, params=params)))
    right, wrong = (
        (
            expect(name, dtype, **args, params=w)[0],
            expect(name, dtype, None, upstream, **args, params=w)["input"],
        )
        for w in (params, [w[order] for w in params])
    )
    for expected, other in zip(right, wrong, strict=True):
        assert allows(expected, expected.value.astype(dtype))
        assert not allows(expected, other.value)


def test_attention_agrees_with_loops_over_heads_and_keys():
    normal, hidden = (
        np.random.default_rng(2).standard_normal,
        np.array([[0, 1, 0], [0, 0, 1]], bool),
    )
    x = normal((2, 2, 4)), normal((3, 2, 4)), normal((3, 2, 4))
    w, b, more, w_out, mask = (normal(s) for s in [(3, 4, 4), (3, 4), (2, 4), (4, 4), (4, 2, 3)])
    parameters = w.reshape(12, 4), b.ravel(), *more[:, None, None], True, 0.0, w_out, b[0]
    out, weights = reference.multi_head_attention_forward(
        *x, 4, 2, *parameters, key_padding_mask=hidden, attn_mask=mask
    )
    for query, sample in product(range(2), repeat=2):
        q, k, v = ([w[i] @ row + b[i] for row in x[i][:, sample]] for i in range(3))
        k, v, heads, shares = [*k, more[0], np.zeros(4)], [*v, more[1], np.zeros(4)], [], []
        for head, own in enumerate((slice(2), slice(2, 4))):
            added = [*np.where(hidden[sample], -np.inf, mask[2 * sample + head, query]), 0, 0]
            terms = np.exp([q[query][own] @ key[own] / 2**0.5 for key in k] + np.array(added))
            shares.append(terms / terms.sum())
            heads.extend(shares[-1] @ np.array(v)[:, own])
        np.testing.assert_allclose(out[query, sample], w_out @ heads + b[0], 0, 1e-13)
        np.testing.assert_allclose(weights[sample, query], np.mean(shares, 0), 0, 1e-14)
