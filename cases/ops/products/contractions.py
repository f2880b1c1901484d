"""tensordot, inner, mv, linalg_multi_dot and linalg_vecdot, each of which is one einsum."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, FLOATS, NUMBERS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index
from ....engine.memory_estimates import BROADCAST, elements
from ....engine.options import SWITCH, Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import contraction
from ....reference import tensor_products as reference
from ....reference.arguments import Array, Call
from ....reference.bounds import tensor_products as bounds
from ...common import axes
from ...common.batches import clashing, longer
from ...common.invalid import resized
from ...common.literals import floats
from . import einsum, sums
from .sums import A, B

Read = Callable[..., reference.Einsum]
PHRASES = sums.PHRASES | {
    "summed": "{} summed axes",
    "dims": "a {} as dims",
    "dims=lists": "two lists as dims",
    "first_rank": "{} axes in the first operand",
    "second_rank": "{} axes in the second operand",
    "one_element": "an operand of one element that is not 0-d",
    "tensors": "{} as the number of tensors",
    "row_first": "a vector as the first tensor",
    "column_last": "a vector as the last tensor",
    "two_vectors": "two 1-D operands",
}


def as_einsum(read: Read, args: Call) -> Call:
    equation, operands = read(**args)
    return {"equation": equation, "operands": operands}


def trace(read: Read, args: Call, index: Index) -> Trace:
    names = [f"tensors_{i}" for i in range(len(args.get("tensors", ())))] or list(args)[:2]
    return einsum.trace(as_einsum(read, args), index, names)


def spec(
    function: Callable[..., Array],
    read: Read,
    tensors: str,
    features: Callable[[Call], Args] = lambda args: {},
    **fields: Any,
) -> OpSpec:
    def every_feature(args: Call) -> Args:
        equation, operands = read(**args)
        whole = operands[0].dtype.kind in "iu"
        sizes = contraction.einsum(equation, [abs(1.0 * x) for x in operands]) if whole else 0
        return features(args) | {"long_integers": np.any(sizes >= 2**24)}

    usual: Args = {
        "dtypes": NUMBERS + COMPLEX,
        "gradient": partial(bounds.product_gradient, read),
        "memory": elements(lambda args: einsum.intermediates(as_einsum(read, args))),
    }
    return sums.spec(
        function,
        bound=partial(bounds.product, read),
        params=dict.fromkeys(tensors.split(), Data()),
        features=every_feature,
        explainer=Explainer(partial(trace, read), sums.product_mistakes, phrases=PHRASES),
        **usual | fields,
    )


def three_groups(d: Draw, first: int, summed: int, second: int) -> list[list[int]]:
    """Draw the lengths of the axes that each operand keeps, and of those that are summed."""
    shape = iter(axes.shape_of(d, first + summed + second, cost=0.5))
    return [[next(shape) for _ in range(count)] for count in (first, summed, second)]


def tensordot_inputs(d: Draw) -> Args:
    left, shared, right = three_groups(d, d.integer(0, 2), d["summed"], d.integer(0, 2))
    shapes, count = [left + shared, shared + right], len(shared)
    places = [list(range(len(left), len(left) + count)), list(range(count))]
    if d["stretched_sum"] and shared[-1]:
        side = d.integer(0, 1)
        shapes[side][places[side][-1]] = 1
        shapes[1 - side][places[1 - side][-1]] = max(shared[-1], 2)
    if d["dims"] == "number":
        return {"a": d.data(*shapes[0]), "b": d.data(*shapes[1]), "dims": count}
    args, dims = {}, []
    for name, shape, own in zip("ab", shapes, places, strict=True):
        order = d.rng.permutation(len(shape)).tolist()
        args[name] = d.data(*(shape[axis] for axis in order))
        dims.append([order.index(axis) - len(shape) * d["negative_dim"] for axis in own])
    return args | {"dims": d.sequence(dims)}


def tensordot_features(args: Call) -> Args:
    a, b, listed = args["a"], args["b"], isinstance(args["dims"], list | tuple)
    first, second = reference.tensordot_axes(a, b, args["dims"])
    return {
        "summed": len(first),
        "dims": "lists" if listed else "number",
        "negative_dim": listed and bool((np.asarray(args["dims"]) < 0).any()),
        "stretched_sum": any(a.shape[i] != b.shape[j] for i, j in zip(first, second, strict=True)),
    }


def tensordot_error(
    change: Callable[[Args, list[int], list[int]], Args],
) -> Callable[[Args], Args | None]:
    """Return an error input that changes the lists of axes, if the call sums over any."""

    def broken(args: Args) -> Args | None:
        first, second = map(list, reference.tensordot_axes(args["a"], args["b"], args["dims"]))
        return change(args, first, second) if first else None

    return broken


def unequal_axes(args: Args, first: list[int], second: list[int]) -> Args:
    pairs = ("a", first[0], 2), ("b", second[0], 3)
    return {name: resized(args[name], axis, n - args[name].shape[axis]) for name, axis, n in pairs}


def inner_inputs(d: Draw) -> Args:
    first, second = d["first_rank"], d["second_rank"]
    left, shared, right = three_groups(d, max(first - 1, 0), 1, max(second - 1, 0))
    return {"input": d.data(*(left + shared)[:first]), "other": d.data(*(right + shared)[:second])}


def inner_features(args: Call) -> Args:
    a, b = args["input"], args["other"]
    lone = a.ndim and b.ndim and 1 in (a.size, b.size)
    return {"first_rank": a.ndim, "second_rank": b.ndim, "one_element": bool(lone)}


def mv_inputs(d: Draw) -> Args:
    rows, columns = d.shape(2)
    return {"input": d.data(rows, columns), "vec": d.data(columns)}


def multi_dot_inputs(d: Draw) -> Args:
    names = [f"side_{i}" for i in range(d["tensors"] + 1)]

    def cost(n: dict[str, int]) -> int:
        return prod(sorted(n.values())[-2:]) * (len(names) - 1) ** 2

    sizes = d.sizes(dict.fromkeys(names, 5), cost, emptiable=names, blocks=[names])
    shapes: list[axes.Shape] = list(pairwise(sizes.values()))
    shapes[0], shapes[-1] = shapes[0][d["row_first"] :], shapes[-1][: 2 - d["column_last"]]
    return {"tensors": d.sequence([d.data(*shape) for shape in shapes])}


def multi_dot_features(args: Call) -> Args:
    chain = args["tensors"]
    return {
        "tensors": len(chain),
        "row_first": chain[0].ndim == 1,
        "column_last": chain[-1].ndim == 1,
    }


def vecdot_inputs(d: Draw) -> Args:
    x, y = (d.data(*shape) for shape in axes.operand_shapes(d, axes.shape_of(d, d["rank"])))
    return {"x": x, "y": y, "dim": axes.axis_and_dim(d, d["rank"])[1]}


def vecdot_features(args: Call) -> Args:
    found = axes.describe_broadcast(args["x"].shape, args["y"].shape)
    vectors = args["x"].ndim == args["y"].ndim == 1
    return found | axes.describe_axis(found["rank"], args["dim"]) | {"two_vectors": vectors}


SPECS = [
    spec(
        reference.tensordot,
        reference.read_tensordot,
        "a b",
        options=Options(
            {
                "summed": (2, 1, 3, 0),
                "dims": ("number", "lists"),
                "negative_dim": SWITCH,
                "stretched_sum": SWITCH,
            },
            lambda row: (
                not (row["negative_dim"] and row["dims"] == "number")
                and (row["summed"] > 0 or not (row["negative_dim"] or row["stretched_sum"]))
            ),
        ),
        sample_inputs=tensordot_inputs,
        features=tensordot_features,
        error_inputs={
            "dims of -1": lambda a: {"dims": -1},
            "more dims than axes": lambda a: {"dims": min(a["a"].ndim, a["b"].ndim) + 1},
            "summed axes of unequal lengths": tensordot_error(unequal_axes),
            "an axis twice": tensordot_error(lambda a, i, j: {"dims": [i + i[:1], j + j[:1]]}),
            "an axis past the end": tensordot_error(
                lambda a, i, j: {"dims": [[a["a"].ndim, *i[1:]], j]}
            ),
        },
        known_values=[
            KnownValue("all_axes", {"a": A, "b": B}, [70]),
            KnownValue("first_axes", {"a": A, "b": B, "dims": ([0], [0])}, [[26, 30], [38, 44]]),
        ],
    ),
    spec(
        reference.inner,
        reference.read_inner,
        "input other",
        options=Options({"first_rank": (1, 2, 3, 0), "second_rank": (1, 2, 3, 0)}),
        sample_inputs=inner_inputs,
        features=inner_features,
        error_inputs={
            "other one longer": lambda a: (
                longer("other", -1)(a) if a["input"].ndim and a["other"].ndim else None
            )
        },
        known_values=[KnownValue("rows", {"input": A, "other": B}, [[17, 23], [39, 53]])],
    ),
    spec(
        reference.mv,
        reference.read_mv,
        "input vec",
        sample_inputs=mv_inputs,
        error_inputs={
            "a vector that is too long": longer("vec", 0),
            "a batch of matrices": lambda a: {"input": a["input"][None]},
            "a column as vec": lambda a: {"vec": a["vec"][:, None]},
        },
        known_values=[KnownValue("rows", {"input": A, "vec": B[0]}, [17, 39])],
    ),
    spec(
        reference.linalg_multi_dot,
        reference.read_multi_dot,
        "tensors",
        options=Options({"tensors": (3, 2, 4), "row_first": SWITCH, "column_last": SWITCH}),
        sample_inputs=multi_dot_inputs,
        features=multi_dot_features,
        error_inputs={
            "one tensor": lambda a: {"tensors": a["tensors"][:1]},
            "last tensor one longer": lambda a: {
                "tensors": [*a["tensors"][:-1], resized(a["tensors"][-1], 0, 1)]
            },
            "a batch of matrices": lambda a: {
                "tensors": [np.atleast_2d(a["tensors"][0])[None], *a["tensors"][1:]]
            },
        },
        known_values=[KnownValue("form", {"tensors": [floats([1, -1]), A, B]}, [-24, -28])],
    ),
    spec(
        reference.linalg_vecdot,
        reference.read_vecdot,
        "x y",
        gradient=bounds.linalg_vecdot_gradient,
        dtypes=FLOATS + COMPLEX,
        options=Options(
            axes.AXIS_OPTIONS | {"rank": (2, 1, 3, 4, 0), "broadcast": axes.BROADCASTS},
            lambda row: axes.has_axis(row) and axes.can_broadcast(row),
            usual={"axis": "last", "negative_dim": True},
        ),
        sample_inputs=vecdot_inputs,
        features=vecdot_features,
        error_inputs={
            **axes.dim_errors(rank=lambda a: max(a["x"].ndim, a["y"].ndim)),
            "shapes that do not broadcast": clashing("x", "y", -1),
        },
        memory=BROADCAST,
        known_values=[KnownValue("columns", {"x": A, "y": B, "dim": 0}, [26, 44])],
    ),
]
