"""Systems whose matrix is triangular, or is given by its triangular factors."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine import params
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....engine.values import rounded
from ....reference import triangular as reference
from ....reference.arguments import Array, in_double
from ....reference.bounds import triangular as bounds
from ....reference.elimination import eliminate
from ....reference.linalg import hermitian_transpose, triangle
from ....reference.triangular import Factored
from ...common.axes import BROADCASTS, Shape, can_broadcast, describe_broadcast, operand_shapes
from ...common.batches import clashing, draw_batch, longer, source_index
from ...common.invalid import with_last
from ...common.literals import floats
from .shared import DTYPES, EXAMPLES, LIMITS, PHRASES, RANKS, as_vector, dominant, matrices
from .squares import (
    KINDS,
    Reference,
    invertible,
    matrix_at,
    singular,
    square_errors,
    square_features,
    square_shape,
    system_memory,
)

Read = Callable[..., Factored]
FLAG = (False, True)


def system_shapes(d: Draw, left: bool = True) -> tuple[Shape, Shape]:
    """Draw the shapes of the matrix and of the right-hand side."""
    small, limit = {"n": 6, "columns": 5}, d.choice(LIMITS)
    batch, size = draw_batch(
        d, d["rank"], small, lambda s: 3 * s["n"] * (s["n"] + s["columns"]), n=limit
    )
    (first, second), n, columns = operand_shapes(d, batch), size["n"], size["columns"]
    return (*first, n, n), (*second, n, columns) if left else (*second, columns, n)


def upper_factor(d: Draw, shape: Shape) -> Array:
    """Draw upper triangles with no zero on the diagonal, well or ill conditioned."""
    a = in_double(matrices(d, shape, KINDS))
    # R has the singular values of the matrix. A plain triangle keeps its zeros and whole numbers.
    t = np.triu(a) if d.one_in(3) and shape[-1] <= 8 else np.linalg.qr(a).R
    t = in_double(rounded(t, d.dtype))
    return np.where(np.eye(shape[-1]) * (t == 0), abs(a).max(initial=0) or 1, t)


def with_other_triangle(d: Draw, t: Array, upper: bool) -> Array:
    """Put an upper triangle in its place. The other holds zeros, or data that must not be read."""
    rest = np.tril(d.data(*t.shape), -1) * d.one_in(2)
    return rounded(t + rest if upper else hermitian_transpose(t + rest), d.dtype)


def cholesky_factor(d: Draw, shape: Shape) -> Array:
    t = upper_factor(d, shape)
    return with_other_triangle(d, np.where(np.eye(shape[-1]), abs(t), t), d["upper"])


def with_right_side(d: Draw, read: Read, args: Args, name: str, shape: Shape) -> Args:
    args = args | {name: d.data(*shape)}
    call = read(**args)
    a = reduce(np.matmul, call.factors)
    b = a @ call.b if call.left else call.b @ a
    # Only a solution of ordinary size shows an unstable method in the residual.
    fits = b.shape == shape and d.one_in(2)
    return args | {name: rounded(b / (abs(a).max(initial=0) or 1), d.dtype)} if fits else args


def triangular_inputs(d: Draw) -> Args:
    a, b = system_shapes(d, d["left"])
    t = upper_factor(d, a)
    if d["unitriangular"]:
        t = np.where(np.eye(a[-1]), d.data(*a), t / t.diagonal(0, -2, -1)[..., None])
    flags = {name: d[name] for name in ("upper", "left", "unitriangular")}
    args = {"input": with_other_triangle(d, t, d["upper"]), **flags}
    return with_right_side(d, reference.triangular_system, args, "B", b)


def cholesky_solve_inputs(d: Draw) -> Args:
    a, b = system_shapes(d)
    args = {"input2": cholesky_factor(d, a), "upper": d["upper"]}
    return with_right_side(d, reference.cholesky_system, args, "input", b)


def lu_solve_inputs(d: Draw) -> Args:
    a, b = system_shapes(d, d["left"])
    lu, swaps = eliminate(in_double(invertible(d, a)))
    args = {"LU": rounded(lu, d.dtype), "pivots": (swaps + 1).astype(np.int32)}
    flags = {"left": d["left"], "adjoint": d["adjoint"]}
    return with_right_side(d, reference.lu_system, args | flags, "B", b)


def fill_triangle(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    """Draw a Cholesky factor that is well conditioned, also with ones on its diagonal."""
    t = dominant(rng, rng.normal(size=shape))
    t = np.where(np.eye(shape[-2], shape[-1]), abs(t), t) / (abs(t).max(initial=0) or 1)
    return triangle(t, args["upper"]) if "upper" in args else t


def fill_pivots(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    n = shape[-1] if shape else 1
    return np.asarray(rng.integers(np.arange(n), n, shape) + 1)


def factor_features(args: Mapping[str, Any], name: str) -> dict[str, Any]:
    flags = {key: value for key, value in args.items() if isinstance(value, bool)}
    if "upper" not in args:
        return flags
    rest = np.tril(args[name], -1) if args["upper"] else np.triu(args[name], 1)
    return flags | {"other_triangle": rest.any()}


def system_trace(call: Factored, index: Index) -> Trace:
    *batch, row, column = index if call.left else index[:-2] + index[:-3:-1]
    call = call if call.left else call.transposed
    *factors, b = (x[source_index(x[..., 0, 0], (*batch,))] for x in (*call.factors, call.b))
    inverse = Factored(tuple(factors), np.eye(len(b))).solution()[row]
    steps = (
        f"the right-hand side of {place('out', index)} is {numbers(b[:, column])}",
        f"the inverse of the system's matrix weights it by {numbers(inverse)}",
        f"the products add up to {number(inverse @ b[:, column])}",
    )
    return Trace(steps)


def flag_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    for name in (name for name, value in args.items() if isinstance(value, bool)):
        yield from other_values(args, name, FLAG)


def system_spec(
    function: Reference,
    read: Read,
    a: str,
    b: str,
    options: Mapping[str, tuple[bool, bool]],
    errors: Mapping[str, ErrorInput] | None = None,
    **fields: Any,
) -> OpSpec:
    """Describe an operator whose matrix is the argument `a`, and whose right-hand side is `b`."""

    def features(args: Mapping[str, Any]) -> dict[str, Any]:
        batches = args[a].shape[:-2], args[b].shape[:-2]
        whole = np.broadcast_shapes(*batches)
        return {
            **factor_features(args, a),
            **describe_broadcast(*batches),
            "only_gains_axes": any(x != whole and prod(x) == prod(whole) for x in batches),
            "last_batch_axis_of_1": batches[0][-1:] == (1,) and prod(batches[0]) > 1,
        }

    return OpSpec(
        function,
        bound=getattr(bounds, function.__name__),
        gradient=getattr(bounds, f"{function.__name__}_gradient"),
        dtypes=DTYPES,
        options=Options({**options, "rank": RANKS, "broadcast": BROADCASTS}, can_broadcast),
        error_inputs={
            **square_errors(a),
            "a vector as the right-hand side": as_vector(b),
            "a right-hand side that is too long": lambda args: longer(
                b, -2 if args.get("left", True) else -1
            )(args),
            "batches that do not broadcast": clashing(a, b),
            **(errors or {}),
        },
        features=features,
        explainer=Explainer(
            lambda args, index: system_trace(read(**args), index), flag_mistakes, phrases=PHRASES
        ),
        memory=system_memory(a, b),
        examples=EXAMPLES,
        **fields,
    )


def inverse_trace(args: Mapping[str, Any], index: Index) -> Trace:
    lower = reference.lower_factor("input", matrix_at(args, "input", index[:-2]), args["upper"])
    first, second = reference.substitution(lower, np.eye(len(lower))).T[list(index[-2:])]
    steps = (
        f"columns {index[-2]} and {index[-1]} of L⁻¹ are {numbers(first)} and {numbers(second)}",
        f"{place('out', index)} is their inner product, {number(np.vdot(first, second))}",
    )
    return Trace(steps)


# L·Lᵀ is [[4, 2], [2, 10]]. With its two rows swapped, L·U of PACKED is [[2, 1], [4, 3]].
LOWER, PACKED = floats([[2, 0], [1, 3]]), floats([[4, 3], [0.5, -0.5]])
SWAPPED = {"LU": PACKED, "pivots": np.array([2, 2], np.int32)}
SPECS = [
    system_spec(
        reference.linalg_solve_triangular,
        reference.triangular_system,
        "input",
        "B",
        {"upper": FLAG, "left": (True, False), "unitriangular": FLAG},
        params={"input": Data(fill_triangle), "B": Data()},
        sample_inputs=triangular_inputs,
        known_values=[
            KnownValue("lower", {"input": LOWER, "B": floats([[2], [7]]), "upper": False}, [1, 2]),
            KnownValue(
                "unit_diagonal",
                {"input": PACKED, "B": floats([[7], [2]]), "upper": True, "unitriangular": True},
                [1, 2],
            ),
            KnownValue(
                "right",
                {"input": LOWER, "B": floats([[4, 6]]), "upper": False, "left": False},
                [1, 2],
            ),
        ],
    ),
    system_spec(
        reference.cholesky_solve,
        reference.cholesky_system,
        "input2",
        "input",
        {"upper": FLAG},
        params={"input": Data(), "input2": Data(fill_triangle)},
        sample_inputs=cholesky_solve_inputs,
        known_values=[
            KnownValue("lower", {"input": floats([[8], [22]]), "input2": LOWER}, [1, 2]),
            KnownValue(
                "upper",
                {"input": floats([[8], [22]]), "input2": LOWER.T.copy(), "upper": True},
                [1, 2],
            ),
        ],
    ),
    system_spec(
        reference.linalg_lu_solve,
        reference.lu_system,
        "LU",
        "B",
        {"left": (True, False), "adjoint": FLAG},
        {
            "too many pivots": longer("pivots", -1),
            "a pivot of 0": lambda args: {"pivots": with_last(args["pivots"], 0)},
            "a pivot past the last row": lambda args: {
                "pivots": with_last(args["pivots"], args["LU"].shape[-1] + 1)
            },
        },
        params={"LU": Data(fill_triangle), "pivots": params.Index(fill_pivots), "B": Data()},
        sample_inputs=lu_solve_inputs,
        known_values=[
            KnownValue("left", SWAPPED | {"B": floats([[4], [10]])}, [1, 2]),
            KnownValue("adjoint", SWAPPED | {"B": floats([[10], [7]]), "adjoint": True}, [1, 2]),
            KnownValue("right", SWAPPED | {"B": floats([[10, 7]]), "left": False}, [1, 2]),
        ],
    ),
    OpSpec(
        reference.cholesky_inverse,
        bound=bounds.cholesky_inverse,
        gradient=bounds.cholesky_inverse_gradient,
        dtypes=DTYPES,
        params={"input": Data(fill_triangle)},
        options=Options({"upper": FLAG, "rank": RANKS}),
        sample_inputs=lambda d: {"input": cholesky_factor(d, square_shape(d)), "upper": d["upper"]},
        error_inputs=square_errors("input") | {"a singular matrix": singular("input")},
        features=lambda args: factor_features(args, "input") | square_features(args["input"]),
        explainer=Explainer(inverse_trace, flag_mistakes, phrases=PHRASES),
        examples=EXAMPLES,
        known_values=[KnownValue("lower", {"input": LOWER}, np.array([[10, -2], [-2, 4]]) / 36)],
    ),
]
