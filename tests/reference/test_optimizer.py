"""The optimisers' steps against closed forms, and what their bounds allow."""

import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference

GRADIENTS = np.random.default_rng(0).standard_normal((6, 5))
START = np.linspace(-1, 1, 5)


def after(name, **args):
    """Return what a step leaves in each of its lists of one tensor."""
    updates = expect(name, "float64", **args)[0].updates
    return {key.removesuffix("_0"): [each.value] for key, each in updates.items()}


@pytest.mark.parametrize(("dampening", "nesterov"), [(0, False), (0.3, False), (0, True)])
def test_momentum_is_a_weighted_sum_of_all_gradients_so_far(dampening, nesterov):
    options = {"lr": 0.1, "momentum": 0.8, "dampening": dampening, "nesterov": nesterov}
    param, buffer = reference.sgd([START], [GRADIENTS[0]], **options)
    state = {"params": [param], "momentum_buffer_list": [buffer]}
    for g in GRADIENTS[1:]:
        state = after("sgd", d_p_list=[g], **state, **options)
    ages = np.subtract.outer(np.arange(6), np.arange(6))
    buffers = np.tril(0.8**ages) * [1, *[1 - dampening] * 5] @ GRADIENTS
    moves = GRADIENTS + 0.8 * buffers if nesterov else buffers
    np.testing.assert_allclose(state["params"][0], START - 0.1 * moves.sum(0), 0, 1e-14)


@pytest.mark.parametrize(("name", "decay"), [("adam", 0), ("adamw", 0.5)])
def test_the_corrected_means_are_weighted_averages(name, decay):
    state, right = {"params": [START], "exp_avgs": [0 * START], "exp_avg_sqs": [0 * START]}, START
    options = {"max_exp_avg_sqs": None, "lr": 0.1, "eps": 0.01, "weight_decay": decay}
    for t, g in enumerate(GRADIENTS):
        (new,) = getattr(reference, name)(grads=[g], state_steps=[t], **state, **options)
        state = after(name, grads=[g], state_steps=[t], **state, **options)
        seen, ages = GRADIENTS[: t + 1], np.arange(t, -1, -1)
        mean, square = np.average(seen, 0, 0.9**ages), np.average(seen**2, 0, 0.999**ages)
        right = right * (1 - 0.1 * decay) - 0.1 * mean / (np.sqrt(square) + 0.01)
        np.testing.assert_allclose([new, state["params"][0]], [right, right], 0, 1e-12)


def call(steps=1, **options):
    tensors = {"params": START, "grads": GRADIENTS[0], "exp_avgs": GRADIENTS[1]}
    tensors |= {"exp_avg_sqs": GRADIENTS[2] ** 2, "max_exp_avg_sqs": GRADIENTS[3] ** 2}
    return {name: [x.copy()] for name, x in tensors.items()} | {"state_steps": [steps], **options}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_missing_bias_correction_is_caught(dtype):
    (expected,) = expect("adam", dtype, **call(lr=0.1))
    assert allows(expected, reference.adam(**call(lr=0.1))[0].astype(dtype))
    assert not allows(expected, reference.adam(**call(10**9, lr=0.1))[0])


def test_state_that_a_step_does_not_use_must_stay():
    args = call()
    unused = expect("adam", **args)[0].updates["max_exp_avg_sqs_0"]
    assert [allows(unused, args["max_exp_avg_sqs"][0] * x) for x in (1, 1 + 1e-7)] == [1, 0]


def test_the_parts_of_a_complex_number_take_their_own_steps():
    args = call(amsgrad=True, weight_decay=0.1)
    both = {name: [x + 1j * x[::-1]] for name, (x,) in call().items() if np.ndim(x)}
    (real,), (got,) = reference.adam(**args), reference.adam(**args | both)
    np.testing.assert_array_equal(got, real + 1j * real[::-1])


def test_a_reference_leaves_its_arguments_alone():
    reference.adamw(**(args := call(amsgrad=True)))
    np.testing.assert_equal(args, call(amsgrad=True))
