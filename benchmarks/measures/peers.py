"""The tests that one would write without opdiff. Each holds float32 against torch's float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

Call = tuple[tuple[Any, ...], dict[str, Any]]
FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "grid_sample": torch.nn.functional.grid_sample,
    "conv2d": torch.nn.functional.conv2d,
    "gather": torch.gather,
}


def arrays(*shape: int, most: float = 2) -> st.SearchStrategy[np.ndarray]:
    return hnp.arrays(np.float32, shape, elements=st.floats(-most, most, width=32))


@st.composite
def grid_sample(draw: st.DrawFn) -> Call:
    batch, channels, *sides, rows, columns = (draw(st.integers(1, n)) for n in (3, 4, 9, 9, 5, 5))
    return (draw(arrays(batch, channels, *sides)), draw(arrays(batch, rows, columns, 2))), {
        # In the nearest mode, float32 and float64 break a tie differently.
        "mode": draw(st.sampled_from(["bilinear", "bicubic"])),
        "padding_mode": draw(st.sampled_from(["zeros", "border", "reflection"])),
        "align_corners": draw(st.booleans()),
    }


@st.composite
def conv2d(draw: st.DrawFn) -> Call:
    batch, groups, inputs, outputs, *kernel = (draw(st.integers(1, n)) for n in (3, 3, 4, 4, 3, 3))
    stride, dilation, padding = (draw(st.integers(*ends)) for ends in ((1, 3), (1, 2), (0, 2)))
    sides = [dilation * (taps - 1) + draw(st.integers(1, 6)) for taps in kernel]
    image = draw(arrays(batch, groups * inputs, *sides))
    weight = draw(arrays(groups * outputs, inputs, *kernel))
    bias = draw(st.none() | arrays(groups * outputs))
    return (image, weight, bias, stride, padding, dilation, groups), {}


@st.composite
def gather(draw: st.DrawFn) -> Call:
    shape = draw(hnp.array_shapes(max_dims=4, max_side=5))
    dim = draw(st.integers(0, len(shape) - 1))
    picked = (*shape[:dim], draw(st.integers(1, 7)), *shape[dim + 1 :])
    index = draw(hnp.arrays(np.int64, picked, elements=st.integers(0, shape[dim] - 1)))
    return (draw(arrays(*shape)), dim, index), {}


STRATEGIES = {"grid_sample": grid_sample, "conv2d": conv2d, "gather": gather}


def compare(op: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    """Returns the elements of the call."""
    wide = [x.double() if torch.is_tensor(x) and x.is_floating_point() else x for x in args]
    got, right = FUNCTIONS[op](*args, **kwargs), FUNCTIONS[op](*wide, **kwargs)
    # The default tolerance fails on correct kernels.
    torch.testing.assert_close(got, right.float(), rtol=1e-3, atol=1e-3)
    return sum(x.numel() for x in args if torch.is_tensor(x))


def plain_hypothesis(op: str, cases: int) -> list[int]:
    """Returns the elements of each case."""
    sizes = []

    @seed(0)
    @settings(max_examples=cases, database=None, deadline=None, suppress_health_check=HealthCheck)
    @given(STRATEGIES[op]())
    def test(call: Call) -> None:
        args = tuple(torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in call[0])
        sizes.append(compare(op, args, call[1]))

    test()
    return sizes


def fixed_samples(op: str, cases: int) -> list[int]:
    """torch's OpInfo samples, made anew until there are `cases`. Returns the elements of each."""
    from torch.testing._internal.common_methods_invocations import op_db

    info = next(each for each in op_db if each.name in (op, f"nn.functional.{op}"))
    sizes: list[int] = []
    while len(sizes) < cases:
        for sample in info.sample_inputs("cpu", torch.float32):
            sizes.append(compare(op, (sample.input, *sample.args), sample.kwargs))
    return sizes
