"""The analytic vector-Jacobian products, against finite differences of the reference."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from drawing import OPS, allows, drawn, expect, image

from opdiff.cases import catalogue
from opdiff.engine.judge import judge_total
from opdiff.reference.arguments import view_as_real
from opdiff.reference.bounds.precision import Precision

STEP = 1e-6
RANGES = [(-1.4, 1.4), (0.05, 0.95), (1.1, 7)]


def as_vector(arrays):
    """Join arrays into one real vector, in which a complex number takes two places."""
    return np.concatenate([view_as_real(np.asarray(x)).ravel() for x in arrays])


def outputs(op, case):
    return as_vector(op.differentiable_outputs(case.args).values())


def like(x, draw):
    """Draw an array of the shape and the kind of `x`."""
    return np.asarray(draw(x.shape) + (1j * draw(x.shape) if x.dtype.kind == "c" else 0))


def fitting(op, case, name, x):
    is_hermitian = op.data[case.argument_of(name)].is_hermitian(case.args)
    return (x + x.conj().mT) / 2 if is_hermitian else x


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (op.name, dtype)
        for op in map(catalogue.load, OPS)
        for dtype in ("float64", "complex128")
        if op.differentiable and dtype in op.dtypes
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.rotating
def test_each_gradient_is_the_derivative_of_the_reference(name, dtype):
    op, rng = catalogue.load(name), np.random.default_rng(0)
    cases = drawn(name, "gradient", dtype, 40 if dtype == "float64" else 20, small=True)

    def noise(shape, dtype):
        real = rng.standard_normal(shape)
        return real + 1j * rng.standard_normal(shape) if "complex" in dtype else real

    compared = 0
    for case in cases:
        # Some options define the gradient to be something other than the derivative.
        if op.features(op.complete(case.args)).get("altered_gradient"):
            continue
        # Conversion to a narrower type would round a small step away.
        case = replace(
            case, args=case.args | {"dtype": dtype} if "dtype" in case.args else case.args
        )
        # Fresh random values lie on no kink and no tie. Each domain holds one of the ranges.
        inputs, (low, high) = case.data_of(op.differentiable), RANGES[rng.integers(3)]
        fresh = {n: like(case.tensors[n], partial(rng.uniform, low, high)) for n in inputs}
        fresh = case.with_tensors({n: fitting(op, case, n, x) for n, x in fresh.items()})
        # Some operators, such as those for positive definite matrices, refuse most such values.
        case = case if op.refusal(fresh.args) and case.is_random else fresh
        if op.refusal(case.args) or not np.isfinite(out := outputs(op, case)).all():
            continue
        case = op.with_upstream(case, noise)
        upstream = as_vector(case.upstreams.values())
        gradients = op.gradient(Precision.of("float64"), case.upstream, **op.complete(case.args))
        assert list(gradients) == inputs
        for wrt in inputs:
            direction = fitting(op, case, wrt, like(case.tensors[wrt], rng.standard_normal))
            step = STEP / max((1, *case.tensors[inputs[0]].shape))
            moved = (case.tensors[wrt] + side * step * direction for side in (1, -1))
            if any(op.refusal(case.with_tensors({wrt: x}).args) for x in moved):
                break
            ahead, behind = (
                outputs(op, case.with_tensors({wrt: case.tensors[wrt] + side * step * direction}))
                for side in (1, -1)
            )
            slope = ((ahead - behind) * upstream).sum() / (2 * step)
            # Where the step crosses a jump, its two halves disagree, and it measures nothing.
            if abs(((ahead - 2 * out + behind) * upstream).sum() / step) > 0.1 * max(abs(slope), 1):
                break
            # A rounded quotient may cross so many jumps that the halves agree.
            if case.args.get("rounding_mode") and slope:
                break
            # So may a remainder, if its divisor is far below the step.
            if name in ("fmod", "remainder") and np.abs(case.args["other"]).min(initial=1) < step:
                break
            assert gradients[wrt].value.shape == direction.shape
            # A large result, as from a large scalar argument, rounds part of the step away.
            blur = 1e-4 + 4 * np.linalg.norm(np.spacing(out) * upstream) / step
            blur += np.linalg.norm(gradients[wrt].value * np.spacing(abs(case.tensors[wrt]))) / step
            assert np.vdot(gradients[wrt].value, direction).real == pytest.approx(slope, 1e-4, blur)
        else:
            compared += 1
    assert compared >= (4 if dtype == "float64" else 2)


def grid_gradient(x, **options):
    grid = image([[x, 0]]).reshape(1, 1, 1, 2)
    args = {"input": image([[0, 1, 5]]), "grid": grid, "align_corners": True}
    return expect("grid_sample", upstream=[[[[1]]]], **args, **options)["grid"]


def test_at_a_kink_the_range_between_the_one_sided_slopes_is_allowed():
    at_centre = grid_gradient(0)
    assert [allows(at_centre, [g, 0]) for g in (0.9, 1, 2.5, 4, 4.1)] == [0, 1, 1, 1, 0]
    at_clamp = grid_gradient(1, padding_mode="border")
    assert [allows(at_clamp, [g, 0]) for g in (-0.1, 0, 4, 4.1)] == [0, 1, 1, 0]
    at_mirror = grid_gradient(1, padding_mode="reflection")
    assert [allows(at_mirror, [g, 0]) for g in (-4.1, -4, 0, 4)] == [0, 1, 1, 1]


def test_off_a_kink_there_is_one_slope():
    assert [allows(grid_gradient(2**-10), [g, 0]) for g in (1, 3.99, 4)] == [0, 0, 1]


def passes(gradients, **answers):
    arrays = {name: np.array(answer, np.float64) for name, answer in answers.items()}
    each = all(allows(gradients[name], array) for name, array in arrays.items())
    return each and judge_total(arrays, gradients["src"].total) is None


def test_one_duplicate_of_a_scatter_gets_the_gradient():
    args = {"input": np.zeros(1), "dim": 0, "index": np.array([0, 0]), "src": np.array([1.0, 2])}
    gradients = expect("scatter", upstream=[5], **args)
    verdicts = [passes(gradients, src=src) for src in ([0, 5], [5, 0], [5, 5], [0, 0], [2.5, 2.5])]
    assert verdicts == [True, True, False, False, False]


def test_ties_for_an_extreme_share_exactly_one_gradient():
    args = {"input": np.ones(1), "dim": 0, "index": np.zeros(3, int), "src": np.array([1.0, 1, 0])}
    gradients = expect("scatter_reduce", upstream=[6], **args, reduce="amax")
    assert passes(gradients, input=[2], src=[2, 2, 0])
    assert passes(gradients, input=[0], src=[6, 0, 0])
    assert not passes(gradients, input=[6], src=[6, 6, 0])
    assert not passes(gradients, input=[2], src=[2, 0, 2])
    assert not passes(gradients, input=[-1], src=[7, 0, 0])
