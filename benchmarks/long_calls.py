"""Calls of the operators with long sums: at a model's sizes, and with data that are not random."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from kernels.kernel import Array
from numpy.random import Generator

from opdiff.adapters.native import FLOATS
from opdiff.engine.case import Case, numpy_dtype
from opdiff.engine.spec import OpSpec

Shape = tuple[int, ...]
Fill = Callable[[Generator, Shape], Array]
ATTENTION = "scaled_dot_product_attention"

MODEL_SIZES = {
    # The rows, the terms of each sum, and the columns. No sum is a whole number of tiles.
    "matmul": (128, 4104, 128),
    "conv2d": (28, 2160, 64),
    "softmax": (64, 8200, 1),
    "layer_norm": (128, 4104, 1),
    ATTENTION: (256, 2056, 64),
    "sum": (128, 8200, 1),
    "cross_entropy": (64, 32_010, 1),
}


def ramp(shape: Shape) -> Array:
    return np.linspace(-1, 1, prod(shape)).reshape(shape)


RANDOM: dict[str, Fill] = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "small": lambda rng, shape: rng.standard_normal(shape) * rng.choice([0.25, 0.02, 0.001]),
    "large": lambda rng, shape: rng.standard_normal(shape) * rng.choice([2, 3, 5]),
    "uniform": lambda rng, shape: rng.random(shape),
    "rectified": lambda rng, shape: np.maximum(rng.standard_normal(shape), 0),
    "skewed": lambda rng, shape: rng.lognormal(-1, 0.9, shape),
    "offset": lambda rng, shape: rng.standard_normal(shape) / 4 + rng.choice([1, -3]),
}
ORDERLY: dict[str, Fill] = {
    "constant": lambda rng, shape: np.full(shape, rng.choice([0.1, 1, 1 / 3, -0.7])),
    "nearly constant": lambda rng, shape: 0.1 + rng.standard_normal(shape) * 1e-6,
    "constant rows": lambda rng, shape: rng.standard_normal((*shape[:-1], 1)) + np.zeros(shape),
    "equal rows": lambda rng, shape: rng.standard_normal(shape[-1]) + np.zeros(shape),
    "few levels": lambda rng, shape: rng.choice(rng.random(rng.choice([2, 16, 50])), shape),
    "pixels": lambda rng, shape: rng.integers(0, 256, shape) / 255,
    "periodic": lambda rng, shape: np.resize(rng.standard_normal(rng.integers(9, 99)), shape),
    "ramp": lambda rng, shape: ramp(shape),
    "wave": lambda rng, shape: np.sin(ramp(shape) * rng.uniform(3, 300)),
    "sorted": lambda rng, shape: np.sort(rng.standard_normal(shape)),
    "two halves": lambda rng, shape: rng.random(shape) * np.sign(ramp(shape[-1:])),
    "one outlier": lambda rng, shape: rng.random(shape) + 14 * (ramp(shape[-1:]) == -1),
}


def arguments(
    op: str, sizes: Shape, dtype: str, rng: Generator, fill: Callable[[], Fill]
) -> tuple[Any, ...]:
    """Return a call's positional arguments. `fill` is asked once for each tensor."""
    rows, terms, columns = sizes

    def tensor(*shape: int) -> Array:
        return fill()(rng, shape).astype(numpy_dtype(dtype))

    match op:
        case "matmul":
            return tensor(rows, terms), tensor(terms, columns)
        case "conv2d":
            image, taps = (-(-terms // 9), rows + 2, rows + 2), (-(-terms // 9), 3, 3)
            return tensor(1, *image), tensor(columns, *taps), tensor(columns)
        case "layer_norm":
            return tensor(rows, terms), (terms,), tensor(terms), tensor(terms)
        case "cross_entropy":
            return tensor(rows, terms), rng.integers(0, terms, rows)
        case "softmax" | "sum":
            return tensor(rows, terms), -1
    return tensor(1, 2, rows, columns), tensor(1, 2, terms, columns), tensor(1, 2, terms, columns)


def callers_case(op: OpSpec, rng: Generator) -> Case:
    """Draw a call with sums of up to 65,536 terms. Its tensors are of one kind, or of any kinds."""
    fills, dtype = [*RANDOM.values(), *ORDERLY.values()], FLOATS[rng.integers(len(FLOATS))]
    if rng.random() < 0.5:
        fills = [fills[rng.integers(len(fills))]]

    def length(most: float) -> int:
        return int(max(most, 1) ** rng.random())

    terms = 8 * length(2**13 if MODEL_SIZES[op.name][2] == 1 and op.name != "layer_norm" else 2**9)
    rows = length(5 if op.name == "conv2d" else min(2**16 / terms, 200))
    sizes = rows, terms - int(rng.integers(8)), length(min(2**16 / terms, 64))
    args = arguments(op.name, sizes, dtype, rng, lambda: fills[rng.integers(len(fills))])
    case = Case(op.name, dtype, "forward", dict(zip(op.parameters, args, strict=False)))
    if rng.random() < 0.7:
        return case
    case = replace(case, check="gradient", wrt=tuple(case.data_of(op.differentiable)))
    return op.with_upstream(case, lambda shape, _: rng.standard_normal(shape).astype(args[0].dtype))
