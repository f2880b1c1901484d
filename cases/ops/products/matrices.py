"""matmul, bmm, addmm, baddbmm, linear and bilinear."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw, Sizes
from ....engine.explainer import Index
from ....engine.memory_estimates import PER_ELEMENT, broadcast_size, elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import products as reference
from ....reference.bounds import products as bounds
from ...common import axes
from ...common.batches import batch_features, batch_pair, clashing, draw_batch, longer, product_size
from ...common.complex_specs import with_complex
from ...common.literals import floats
from .sums import ONE_ROW_OR_COLUMN, A, B, Term, explainer, spec

OPERANDS = ("matrix", "vector", "batch")

FACTORS: dict[str, list[float]] = {
    "one": [1],
    "zero": [0],
    "whole": [2, -1, 3, -5],
    "fraction": [0.5, 0.1, -1.7, 1e-3],
}

ADDENDS = ("matrix", "vector", "row", "column", "single", "0-d")
BATCH_ADDENDS = {"batch": 3, "stretched": 3, "matrix": 2, "vector": 1, "0-d": 0}
"""The forms of baddbmm's `input`, with their ranks."""


def matrix_sizes(d: Draw, batch_rank: int, **small: int) -> tuple[axes.Shape, int, int, int]:
    """Draw the batch, rows, inner length and columns. `small` gives 1 for an absent axis."""

    def cost(n: Sizes) -> float:
        rows, inner, columns = n["rows"], n["inner"], n["columns"]
        return max(rows * inner, inner * columns, rows * columns, rows * inner * columns / 32)

    batch, n = draw_batch(d, batch_rank, {"rows": 5, "inner": 6, "columns": 5} | small, cost)
    return batch, n["rows"], n["inner"], n["columns"]


def matmul_inputs(d: Draw) -> Args:
    forms = d["first"], d["second"]
    absent = {n: 1 for n, form in zip(("rows", "columns"), forms, strict=True) if form == "vector"}
    rank = d.integer(1 + (d["broadcast"] == "both"), 3) if "batch" in forms else 0
    batch, rows, inner, columns = matrix_sizes(d, rank, **absent)
    first, second = batch_pair(d, batch)
    left = {"vector": (inner,), "matrix": (rows, inner), "batch": (*first, rows, inner)}
    right = {"vector": (inner,), "matrix": (inner, columns), "batch": (*second, inner, columns)}
    return {"input": d.data(*left[forms[0]]), "other": d.data(*right[forms[1]])}


def operand_form(x: Any) -> str:
    return ("vector", "matrix", "batch")[min(x.ndim, 3) - 1]


def long_integers(a: Any, b: Any) -> bool:
    """Say whether a sum of integer products can need more digits than float32 has."""
    sizes = (abs(x.astype(np.float64)) for x in (a, b))
    return a.dtype.kind in "iu" and bool((np.matmul(*sizes) > 2**24).any())


def matmul_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    a, b = args["input"], args["other"]
    found = {"first": operand_form(a), "second": operand_form(b), "no_terms": a.shape[-1] == 0}
    found |= {"long_integers": long_integers(a, b)}
    both = min(a.ndim, b.ndim) > 2
    return found | (batch_features(a.shape[:-2], b.shape[:-2]) if both else {"broadcast": "none"})


def matrix_terms(first: str, second: str, args: Mapping[str, Any], index: Index) -> Iterator[Term]:
    a, b, batch = args[first], args[second], list(index)
    column = [batch.pop()] if b.ndim > 1 else []
    row = [batch.pop()] if a.ndim > 1 else []
    for k in range(a.shape[-1]):
        yield args.get("alpha", 1), {first: (*batch, *row, k), second: (*batch, k, *column)}


def matmul_elements(args: Mapping[str, Any]) -> int:
    """Count the output, and a gradient of each operand for every matrix of the batch."""
    a, b = tuple[int, ...](args["input"].shape), tuple[int, ...](args["other"].shape)
    return product_size(a, b) + broadcast_size(a[:-2], b[:-2]) * (prod(a[-2:]) + prod(b[-2:])) // 4


def bmm_inputs(d: Draw) -> Args:
    (batch,), rows, inner, columns = matrix_sizes(d, 1)
    rows, columns = (max(n, 2) if n else 0 for n in (rows, columns))
    rows, columns = 1 if d["one_row"] else rows, 1 if d["one_column"] else columns
    return {"input": d.data(batch, rows, inner), "mat2": d.data(batch, inner, columns)}


def bmm_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    (_, rows, inner), columns = args["input"].shape, args["mat2"].shape[2]
    return {"one_row": rows == 1, "one_column": columns == 1, "no_terms": inner == 0}


def draw_factor(d: Draw, form: str) -> float:
    return d.choice([x for x in FACTORS[form] if d.dtype != "uint8" or x >= 0])


def factor_form(x: float) -> str:
    return "one" if x == 1 else "zero" if x == 0 else "whole" if x == int(x) else "fraction"


def factor_features(args: Mapping[str, Any]) -> dict[str, Any]:
    factors = {name: args[name] for name in ("beta", "alpha")}
    long = any(float(np.float32(x)) != x for x in factors.values())
    return {name: factor_form(x) for name, x in factors.items()} | {"long_factor": long}


def addmm_inputs(d: Draw) -> Args:
    _, rows, inner, columns = matrix_sizes(d, 0)
    form = d["added"]
    # An axis of length 1 is not broadcast, and would make the addend another form.
    rows += rows == 1 and form in ("row", "column", "single")
    columns += columns == 1 and form in ("row", "column", "single")
    shapes = (rows, columns), (columns,), (1, columns), (rows, 1), (1, 1), ()
    shape = (1,) if form == "vector" and d.one_in(4) else shapes[ADDENDS.index(form)]
    return {
        "input": d.data(*shape),
        "mat1": d.data(rows, inner),
        "mat2": d.data(inner, columns),
        **{name: draw_factor(d, d[name]) for name in ("beta", "alpha")},
    }


def addmm_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    shape, (rows, inner), columns = args["input"].shape, args["mat1"].shape, args["mat2"].shape[1]
    forms = {(1, 1): "single", (1, columns): "row", (rows, 1): "column", (rows, columns): "matrix"}
    return factor_features(args) | {
        "added": forms[shape] if len(shape) == 2 else ("0-d", "vector")[len(shape)],
        "no_terms": inner == 0,
    }


def addmm_terms(first: str, second: str, args: Mapping[str, Any], index: Index) -> Iterator[Term]:
    if args["beta"]:
        yield args["beta"], {"input": index}
    yield from matrix_terms(first, second, args, index)


def baddbmm_inputs(d: Draw) -> Args:
    (batch,), rows, inner, columns = matrix_sizes(d, 1)
    form = d["added"]
    # An axis of length 1 is not broadcast, and would make the addend another form.
    whole = [n + (n == 1 and form == "stretched") for n in (batch, rows, columns)]
    shape = whole[3 - BATCH_ADDENDS[form] :]
    for axis in d.some(range(3)) if form == "stretched" else ():
        shape[axis] = 1
    return {
        "input": d.data(*shape),
        "batch1": d.data(*whole[:2], inner),
        "batch2": d.data(whole[0], inner, whole[2]),
        **{name: draw_factor(d, d[name]) for name in ("beta", "alpha")},
    }


def baddbmm_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    x, (batch, rows, inner) = args["input"], args["batch1"].shape
    form = next(name for name, rank in BATCH_ADDENDS.items() if rank == x.ndim)
    stretched = x.ndim == 3 and x.shape != (batch, rows, args["batch2"].shape[2])
    return factor_features(args) | {
        "added": "stretched" if stretched else form,
        "no_terms": inner == 0,
        "products_over_4096": rows * args["batch2"].size > 4096,
    }


def linear_inputs(d: Draw) -> Args:
    vector = d["weights"] == "vector"
    small = {"rows": 5 if d["rank"] > 1 else 1, "columns": 1 if vector else 5}
    batch, rows, inner, columns = matrix_sizes(d, max(d["rank"] - 2, 0), **small)
    outputs = () if vector else (columns,)
    return {
        "input": d.data(*(*batch, rows, inner)[-d["rank"] :]),
        "weight": d.data(*outputs, inner),
        "bias": None if d["bias"] == "no" else d.data(*outputs * (d["bias"] == "1-d")),
    }


def bias_form(bias: Any) -> str:
    return "no" if bias is None else f"{bias.ndim}-d"


def linear_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    return {
        "rank": args["input"].ndim,
        "weights": operand_form(args["weight"]),
        "bias": bias_form(args["bias"]),
        "no_terms": args["input"].shape[-1] == 0,
        "long_integers": long_integers(args["input"], args["weight"].T),
    }


def linear_terms(args: Mapping[str, Any], index: Index) -> Iterator[Term]:
    if args["bias"] is not None:
        yield 1, {"bias": index}
    rows = args["input"].ndim - 1
    for k in range(args["input"].shape[-1]):
        yield 1, {"input": (*index[:rows], k), "weight": (*index[rows:], k)}


def bilinear_inputs(d: Draw) -> Args:
    def cost(n: Sizes) -> float:
        first, second, outputs = n["first"], n["second"], n["outputs"]
        pairs = first * second + outputs * (first + second)
        return n["rows"] * pairs + first * second * outputs

    small = {"rows": 4 if d["rank"] > 1 else 1, "first": 4, "second": 4, "outputs": 4}
    batch, n = draw_batch(d, max(d["rank"] - 2, 0), small, cost)
    lead = (*batch, n["rows"]) if d["rank"] > 1 else ()
    return {
        "input1": d.data(*lead, n["first"]),
        "input2": d.data(*lead, n["second"]),
        "weight": d.data(n["outputs"], n["first"], n["second"]),
        "bias": None if d["bias"] == "no" else d.data(*[1] * (d["bias"] == "2-d"), n["outputs"]),
    }


def bilinear_features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    no_terms = 0 in args["weight"].shape[1:]
    return {"rank": args["input1"].ndim, "bias": bias_form(args["bias"]), "no_terms": no_terms}


def bilinear_terms(args: Mapping[str, Any], index: Index) -> Iterator[Term]:
    *batch, o = index
    if args["bias"] is not None:
        yield 1, {"bias": (0, o)}
    for i, j in np.ndindex(args["weight"].shape[1:]):
        yield 1, {"input1": (*batch, i), "weight": (o, i, j), "input2": (*batch, j)}


def deeper(name: str) -> ErrorInput:
    """Add a leading axis to a tensor. Skip a vector, which would become a valid matrix."""
    return lambda a: {name: a[name][None]} if a[name].ndim > 1 else None


def bias_one_more(a: Args) -> Args | None:
    return None if a["bias"] is None or a["bias"].ndim == 0 else longer("bias", -1)(a)


REAL = [
    spec(
        reference.matmul,
        bound=bounds.matmul,
        gradient=bounds.matmul_gradient,
        params={"input": Data(), "other": Data()},
        options=Options(
            {"first": OPERANDS, "second": OPERANDS, "broadcast": axes.BROADCASTS},
            lambda row: row["broadcast"] == "none" or row["first"] == row["second"] == "batch",
        ),
        sample_inputs=matmul_inputs,
        features=matmul_features,
        error_inputs={
            "inner length one more": longer("input", -1),
            "0-d operand": lambda a: {"other": np.resize(a["other"], ())},
            "batches that do not broadcast": clashing("input", "other"),
        },
        explainer=explainer(partial(matrix_terms, "input", "other")),
        examples=16,
        memory=elements(matmul_elements),
        known_values=[
            KnownValue("matrices", {"input": A, "other": B}, [[19, 22], [43, 50]]),
            KnownValue("vector_on_the_left", {"input": A[0], "other": B}, [19, 22]),
        ],
    ),
    spec(
        reference.bmm,
        bound=bounds.bmm,
        gradient=bounds.bmm_gradient,
        params={"input": Data(), "mat2": Data()},
        options=ONE_ROW_OR_COLUMN,
        sample_inputs=bmm_inputs,
        features=bmm_features,
        error_inputs={
            "inner length one more": longer("input", -1),
            "batch one more": longer("mat2", 0),
            "input rank one less": lambda a: {"input": a["input"][0]},
            "mat2 rank one more": deeper("mat2"),
        },
        explainer=explainer(partial(matrix_terms, "input", "mat2")),
        memory=elements(lambda a: product_size(a["input"].shape, a["mat2"].shape)),
        known_values=[
            KnownValue(
                "each_pair_on_its_own",
                {"input": A[:, None], "mat2": B[:, :, None]},
                [[[17]], [[53]]],
            )
        ],
    ),
    spec(
        reference.addmm,
        bound=bounds.addmm,
        gradient=bounds.addmm_gradient,
        params={"input": Data(), "mat1": Data(), "mat2": Data()},
        options=Options(
            {"added": ADDENDS, "beta": tuple(FACTORS), "alpha": tuple(FACTORS)},
            floating=lambda row: "fraction" in (row["beta"], row["alpha"]),
        ),
        sample_inputs=addmm_inputs,
        features=addmm_features,
        error_inputs={
            "inner length one more": longer("mat1", -1),
            "input one column more": lambda a: (
                longer("input", -1)(a) if a["input"].shape[-1:] == a["mat2"].shape[1:] else None
            ),
            "input of three axes": deeper("input"),
            "mat1 rank one less": lambda a: {"mat1": a["mat1"][0]},
            "mat2 rank one more": deeper("mat2"),
        },
        explainer=explainer(partial(addmm_terms, "mat1", "mat2")),
        examples=16,
        memory=elements(lambda a: product_size(a["mat1"].shape, a["mat2"].shape)),
        known_values=[
            KnownValue(
                "both_factors",
                {"input": A[0], "mat1": A, "mat2": B, "beta": 10, "alpha": 2},
                [[48, 64], [96, 120]],
            )
        ],
    ),
    spec(
        reference.baddbmm,
        bound=bounds.baddbmm,
        gradient=bounds.baddbmm_gradient,
        params={"input": Data(), "batch1": Data(), "batch2": Data()},
        options=Options(
            {"added": tuple(BATCH_ADDENDS), "beta": tuple(FACTORS), "alpha": tuple(FACTORS)},
            floating=lambda row: "fraction" in (row["beta"], row["alpha"]),
        ),
        sample_inputs=baddbmm_inputs,
        features=baddbmm_features,
        error_inputs={
            "inner length one more": longer("batch1", -1),
            "batch one more": longer("batch2", 0),
            "input one column more": lambda a: (
                longer("input", -1)(a) if a["input"].shape[-1:] == a["batch2"].shape[2:] else None
            ),
            "input of four axes": lambda a: deeper("input")(a) if a["input"].ndim == 3 else None,
            "batch1 rank one less": lambda a: {"batch1": a["batch1"][0]},
        },
        explainer=explainer(partial(addmm_terms, "batch1", "batch2")),
        examples=16,
        memory=elements(lambda a: product_size(a["batch1"].shape, a["batch2"].shape)),
        known_values=[
            KnownValue(
                "both_factors",
                {"input": A[0], "batch1": A[None], "batch2": B[None], "beta": 10, "alpha": 2},
                [[[48, 64], [96, 120]]],
            )
        ],
    ),
    spec(
        reference.linear,
        bound=bounds.linear,
        gradient=bounds.linear_gradient,
        params={"input": Data(), "weight": Data(), "bias": Data()},
        options=Options(
            {"rank": (2, 1, 3, 4), "weights": OPERANDS[:2], "bias": ("no", "1-d", "0-d")},
            valid=lambda row: (row["weights"], row["bias"]) != ("vector", "1-d"),
            usual={"bias": "1-d"},
        ),
        sample_inputs=linear_inputs,
        features=linear_features,
        error_inputs={
            "inner length one more": longer("input", -1),
            "bias one value more": bias_one_more,
            "weight of three axes": deeper("weight"),
            "0-d input": lambda a: {"input": np.resize(a["input"], ())},
        },
        explainer=explainer(linear_terms),
        memory=lambda a: PER_ELEMENT * product_size(a["input"].shape, a["weight"].shape[::-1]),
        known_values=[
            KnownValue(
                "weight_is_transposed",
                {"input": A, "weight": B, "bias": floats([100, 200])},
                [[117, 223], [139, 253]],
            )
        ],
    ),
    spec(
        reference.bilinear,
        bound=bounds.bilinear,
        gradient=bounds.bilinear_gradient,
        params={"input1": Data(), "input2": Data(), "weight": Data(), "bias": Data()},
        options=Options(
            {"rank": (2, 1, 3), "bias": ("no", "1-d", "2-d")},
            valid=lambda row: row["bias"] != "2-d" or row["rank"] == 2,
            extension=lambda row: row["bias"] == "2-d",
            usual={"bias": "1-d"},
        ),
        sample_inputs=bilinear_inputs,
        features=bilinear_features,
        error_inputs={
            "input1 one feature more": longer("input1", -1),
            "input2 one feature more": longer("input2", -1),
            "batch one more": lambda a: longer("input2", 0)(a) if a["input2"].ndim > 1 else None,
            "weight rank one less": lambda a: {"weight": a["weight"][0]},
            "bias one value more": bias_one_more,
        },
        explainer=explainer(bilinear_terms),
        memory=elements(
            lambda a: prod(a["input1"].shape[:-1]) * (a["weight"].size // 4 + len(a["weight"]))
        ),
        known_values=[
            KnownValue(
                "one_form",
                {"input1": floats([[1, 10]]), "input2": floats([[1, 100]]), "weight": A[None]},
                [[4231]],
            )
        ],
    ),
]
SPECS = list(map(with_complex, REAL))
