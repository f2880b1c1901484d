"""The benchmark's kernels are what they claim: the correct ones right, the faulty ones not."""

import inspect
from collections import Counter

import cloudpickle
import ml_dtypes
import numpy as np
import pytest
from drawing import OPS
from kernels import CORRECT, FAULTY
from kernels.faults import BASES, noise
from subjects import BY_NAME, first_failure, passes

from opdiff import reference

KINDS = {"mode", "layout", "size", "gradient", "precision", "special", "invalid", "contract"}
KINDS |= {"promotion", "inplace", "tangent", "second_order"}
IMAGE, INDEX = noise(2, 4, 5, 6), np.array([[0, 2, 1], [1, 2, 0]])
SCATTER = {"input": noise(3, 4), "dim": -2, "index": INDEX, "src": noise(3, 5)}
CALLS = {
    "grid_sample": [
        {"input": IMAGE, "grid": 2 * noise(2, 3, 4, 2), "mode": mode, "padding_mode": padding}
        for mode in ("bilinear", "nearest", "bicubic")
        for padding in ("zeros", "border", "reflection")
    ],
    "affine_grid": [
        {"theta": noise(2, 2, 3), "size": (2, 1, 4, 5)},
        {"theta": noise(1, 3, 4), "size": (1, 1, 3, 1, 4), "align_corners": True},
    ],
    "interpolate": [
        {"input": IMAGE, "scale_factor": 1.7, "mode": "nearest-exact"},
        {"input": IMAGE, "size": (3, 4), "mode": "area"},
        {"input": IMAGE, "size": (8, 4), "mode": "bilinear", "align_corners": True},
        {"input": IMAGE, "scale_factor": 1.3, "mode": "bicubic"},
        {"input": IMAGE, "size": (2, 7), "mode": "lanczos", "antialias": True},
    ],
    "upsampling_nearest2d": [{"input": IMAGE, "scale_factor": 1.7}, {"input": IMAGE, "size": 7}],
    "conv2d": [
        {"input": IMAGE, "weight": noise(6, 2, 2, 3), "bias": noise(6), "groups": 2, "stride": 2},
        {"input": IMAGE[0], "weight": noise(3, 4, 2, 2), "padding": "same", "dilation": (1, 2)},
    ],
    "unfold": [{"input": IMAGE, "kernel_size": (2, 3), "padding": 1, "stride": (1, 2)}],
    "fold": [{"input": noise(2, 8, 20), "output_size": (4, 5), "kernel_size": 2, "dilation": 2,
              "padding": 1}],
    "gather": [{"input": noise(3, 4), "dim": 1, "index": INDEX}],
    "scatter": [SCATTER | {"index": INDEX[:, :1]}, SCATTER | {"src": 0.5}],
    "scatter_add": [SCATTER],
    "scatter_reduce": [
        SCATTER | {"reduce": reduce, "include_self": include_self}
        for reduce in ("sum", "prod", "mean", "amax", "amin")
        for include_self in (True, False)
    ],
    "one_hot": [{"tensor": INDEX}, {"tensor": INDEX, "num_classes": 5}],
}  # fmt: skip


def each(kernels):
    return pytest.mark.parametrize("kernel", kernels, ids=lambda kernel: kernel.name)


def forward(kernel, args):
    if kernel.tensors == "numpy":
        return kernel.fn(**args)
    torch = pytest.importorskip("torch")
    args = {k: torch.tensor(v) if isinstance(v, np.ndarray) else v for k, v in args.items()}
    return kernel.fn(**args).numpy()


def outcome(kernel, witness):
    """All that a caller can see: the result, the gradients and the inputs afterwards."""
    try:
        seen = {"out": kernel.fn(**witness.args)}
    except (ValueError, TypeError, IndexError):
        return {}
    if witness.upstream is not None:
        seen |= {f"d_{k}": v for k, v in kernel.vjp(witness.upstream, **witness.args).items()}
    return seen | {k: v.copy() for k, v in witness.args.items() if isinstance(v, np.ndarray)}


def same(a, b):
    """Equal but for a few roundings, with NaNs and the signs of zeros in the same places."""
    if (a.dtype, a.shape) != (b.dtype, b.shape) or a.dtype.kind in "biu":
        return a.dtype == b.dtype and np.array_equal(a, b)
    rtol = 4 * float(ml_dtypes.finfo(a.dtype).eps)
    a, b = a.astype(np.float64), b.astype(np.float64)
    signs = np.array_equal(np.signbit(a[a == b]), np.signbit(b[a == b]))
    return signs and np.allclose(a, b, rtol=rtol, atol=0, equal_nan=True)


def test_every_operator_and_kind_is_covered():
    for kernels in (CORRECT, FAULTY):
        counts = Counter(kernel.op for kernel in kernels)
        assert counts.keys() == set(OPS)
        assert min(counts[op] for op in CALLS) >= 2
    assert {kernel.kind for kernel in FAULTY} == KINDS
    assert len({kernel.name for kernel in CORRECT + FAULTY}) == len(CORRECT + FAULTY)


@each([kernel for kernel in CORRECT if kernel.op in CALLS])
def test_correct_kernel_agrees_with_the_reference(kernel):
    tolerance = 5e-3 if kernel.accumulate == "tf32" else 1e-12
    for args in CALLS[kernel.op]:
        expected = getattr(reference, kernel.op)(**args)
        np.testing.assert_allclose(forward(kernel, args), expected, 0, tolerance, strict=True)


@each([kernel for kernel in CORRECT if kernel.vjp and kernel.op in CALLS])
def test_correct_gradient_agrees_with_finite_differences(kernel):
    define, step = getattr(reference, kernel.op), 1e-7
    tolerance = 2e-2 if kernel.accumulate == "tf32" else 1e-6
    for args in CALLS[kernel.op]:
        upstream = noise(*define(**args).shape)
        for name, gradient in kernel.vjp(upstream, **args).items():
            direction = np.cos(np.arange(gradient.size)).reshape(args[name].shape)
            ahead, behind = (
                define(**args | {name: args[name] + h * direction}) for h in (step, -step)
            )
            slope = np.sum((ahead - behind) * upstream) / (2 * step)
            assert np.sum(gradient * direction) == pytest.approx(slope, abs=tolerance)


@each([kernel for kernel in FAULTY if kernel.witness])
def test_witness_separates_a_fault_from_its_base(kernel):
    right = outcome(BASES[kernel.base], kernel.witness())
    wrong = outcome(cloudpickle.loads(cloudpickle.dumps(kernel)), kernel.witness())
    assert bool(right) == (kernel.kind != "invalid")
    assert wrong or kernel.kind == "special"
    assert right.keys() != wrong.keys() or not all(same(right[k], wrong[k]) for k in right)
    if kernel.kind == "gradient":
        assert same(right["out"], wrong["out"])


@each([kernel for kernel in FAULTY if not kernel.witness])
@pytest.mark.rotating
def test_a_fault_is_caught_on_a_case_that_its_base_passes(kernel):
    case = first_failure(kernel, isolate=False)
    assert case is not None
    assert passes(BY_NAME[kernel.base], case)


@each(FAULTY)
def test_fault_keeps_the_interface_of_its_base(kernel):
    base = BY_NAME[kernel.base]
    assert list(inspect.signature(kernel.fn).parameters) == list(
        inspect.signature(base.fn).parameters
    )
    assert (kernel.vjp is None) == (base.vjp is None)
    assert callable(cloudpickle.loads(cloudpickle.dumps((kernel.fn, kernel.vjp)))[0])
