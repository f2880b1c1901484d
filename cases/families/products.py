"""Cases for matrix products, and the family that they share with distances and attention."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.draw import Draw, Sizes
from ...engine.options import Options
from ..common import axes
from ..common.batches import batch_pair, batched, clashing, describe_batches, longer
from ..define import Args, ErrorInput, operators
from .attention import ATTENTION
from .distances import CDIST, COSINE_SIMILARITY
from .vectors import THIN, VECTOR_PRODUCTS, product

OPERANDS = ("matrix", "vector", "batch")
FACTORS = ("one", "zero", "whole", "fraction")
ADDENDS = ("matrix", "vector", "row", "column", "single", "0-d")


def matrix_sizes(d: Draw, batch_rank: int, **small: int) -> tuple[axes.Shape, int, int, int]:
    """The batch, and the rows, inner length and columns. `small` gives 1 for one that is absent."""

    def cost(n: Sizes) -> float:
        rows, inner, columns = n["rows"], n["inner"], n["columns"]
        return max(rows * inner, inner * columns, rows * columns, rows * inner * columns / 32)

    batch, n = batched(d, batch_rank, {"rows": 5, "inner": 6, "columns": 5} | small, cost)
    return batch, n["rows"], n["inner"], n["columns"]


def matmul_arguments(d: Draw) -> Args:
    forms = d["first"], d["second"]
    absent = {n: 1 for n, form in zip(("rows", "columns"), forms, strict=True) if form == "vector"}
    rank = d.integer(1 + (d["broadcast"] == "both"), 3) if "batch" in forms else 0
    batch, rows, inner, columns = matrix_sizes(d, rank, **absent)
    first, second = batch_pair(d, batch)
    left = {"vector": (inner,), "matrix": (rows, inner), "batch": (*first, rows, inner)}
    right = {"vector": (inner,), "matrix": (inner, columns), "batch": (*second, inner, columns)}
    return {"input": d.data(*left[forms[0]]), "other": d.data(*right[forms[1]])}


def operand(x: Any) -> str:
    return ("vector", "matrix", "batch")[min(x.ndim, 3) - 1]


def long_integers(a: Any, b: Any) -> bool:
    """Whether a sum of integer products can need more digits than float32 has."""
    sizes = (abs(x.astype(np.float64)) for x in (a, b))
    return a.dtype.kind in "iu" and bool((np.matmul(*sizes) > 2**24).any())


def describe_matmul(args: Mapping[str, Any]) -> Mapping[str, Any]:
    a, b = args["input"], args["other"]
    found = {"first": operand(a), "second": operand(b), "no_terms": a.shape[-1] == 0}
    found |= {"long_integers": long_integers(a, b)}
    both = min(a.ndim, b.ndim) > 2
    return found | (describe_batches(a.shape[:-2], b.shape[:-2]) if both else {"broadcast": "none"})


def bmm_arguments(d: Draw) -> Args:
    (batch,), rows, inner, columns = matrix_sizes(d, 1)
    rows, columns = (max(n, 2) if n else 0 for n in (rows, columns))
    rows, columns = 1 if d["one_row"] else rows, 1 if d["one_column"] else columns
    return {"input": d.data(batch, rows, inner), "mat2": d.data(batch, inner, columns)}


def describe_bmm(args: Mapping[str, Any]) -> Mapping[str, Any]:
    (_, rows, inner), columns = args["input"].shape, args["mat2"].shape[2]
    return {"one_row": rows == 1, "one_column": columns == 1, "no_terms": inner == 0}


def draw_factor(d: Draw, form: str) -> float:
    whole: list[float] = [2, 3] if d.dtype == "uint8" else [2, -1, 3, -5]
    choices: dict[str, list[float]] = {
        "one": [1],
        "zero": [0],
        "whole": whole,
        "fraction": [0.5, 0.1, -1.7, 1e-3],
    }
    return d.choice(choices[form])


def factor_form(x: float) -> str:
    return "one" if x == 1 else "zero" if x == 0 else "whole" if x == int(x) else "fraction"


def addmm_arguments(d: Draw) -> Args:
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


def describe_addmm(args: Mapping[str, Any]) -> Mapping[str, Any]:
    shape, (rows, inner), columns = args["input"].shape, args["mat1"].shape, args["mat2"].shape[1]
    forms = {(1, 1): "single", (1, columns): "row", (rows, 1): "column", (rows, columns): "matrix"}
    factors = {name: args[name] for name in ("beta", "alpha")}
    return {name: factor_form(x) for name, x in factors.items()} | {
        "added": forms[shape] if len(shape) == 2 else ("0-d", "vector")[len(shape)],
        "no_terms": inner == 0,
        "long_factor": any(float(np.float32(x)) != x for x in factors.values()),
    }


def linear_arguments(d: Draw) -> Args:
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


def describe_linear(args: Mapping[str, Any]) -> Mapping[str, Any]:
    return {
        "rank": args["input"].ndim,
        "weights": operand(args["weight"]),
        "bias": bias_form(args["bias"]),
        "no_terms": args["input"].shape[-1] == 0,
        "long_integers": long_integers(args["input"], args["weight"].T),
    }


def bilinear_arguments(d: Draw) -> Args:
    def cost(n: Sizes) -> float:
        first, second, outputs = n["first"], n["second"], n["outputs"]
        pairs = first * second + outputs * (first + second)
        return n["rows"] * pairs + first * second * outputs

    small = {"rows": 4 if d["rank"] > 1 else 1, "first": 4, "second": 4, "outputs": 4}
    batch, n = batched(d, max(d["rank"] - 2, 0), small, cost)
    lead = (*batch, n["rows"]) if d["rank"] > 1 else ()
    return {
        "input1": d.data(*lead, n["first"]),
        "input2": d.data(*lead, n["second"]),
        "weight": d.data(n["outputs"], n["first"], n["second"]),
        "bias": None if d["bias"] == "no" else d.data(*[1] * (d["bias"] == "2-d"), n["outputs"]),
    }


def describe_bilinear(args: Mapping[str, Any]) -> Mapping[str, Any]:
    no_terms = 0 in args["weight"].shape[1:]
    return {"rank": args["input1"].ndim, "bias": bias_form(args["bias"]), "no_terms": no_terms}


def deeper(name: str) -> ErrorInput:
    return lambda a: {name: a[name][None]}


def bias_one_more(a: Args) -> Args | None:
    return None if a["bias"] is None or a["bias"].ndim == 0 else longer("bias", -1)(a)


OPERATORS = operators(
    product(
        "matmul",
        ("input", "other"),
        Options(
            {"first": OPERANDS, "second": OPERANDS, "broadcast": axes.BROADCASTS},
            valid=lambda row: (
                row["broadcast"] == "none" or row["first"] == row["second"] == "batch"
            ),
        ),
        matmul_arguments,
        describe_matmul,
        {
            "inner length one more": longer("input", -1),
            "0-d operand": lambda a: {"other": a["other"].reshape(-1)[:1].reshape(())},
            "batches that do not broadcast": clashing("input", "other"),
        },
        examples=16,
    ),
    product(
        "bmm",
        ("input", "mat2"),
        THIN,
        bmm_arguments,
        describe_bmm,
        {
            "inner length one more": longer("input", -1),
            "batch one more": longer("mat2", 0),
            "input rank one less": lambda a: {"input": a["input"][0]},
            "mat2 rank one more": deeper("mat2"),
        },
    ),
    product(
        "addmm",
        ("input", "mat1", "mat2"),
        Options(
            {"added": ADDENDS, "beta": FACTORS, "alpha": FACTORS},
            floating=lambda row: "fraction" in (row["beta"], row["alpha"]),
        ),
        addmm_arguments,
        describe_addmm,
        {
            "inner length one more": longer("mat1", -1),
            "input one column more": lambda a: (
                longer("input", -1)(a) if a["input"].shape[-1:] == a["mat2"].shape[1:] else None
            ),
            "input of three axes": lambda a: deeper("input")(a) if a["input"].ndim == 2 else None,
            "mat1 rank one less": lambda a: {"mat1": a["mat1"][0]},
            "mat2 rank one more": deeper("mat2"),
        },
        examples=16,
    ),
    product(
        "linear",
        ("input", "weight", "bias"),
        Options(
            {"rank": (2, 1, 3, 4), "weights": OPERANDS[:2], "bias": ("no", "1-d", "0-d")},
            valid=lambda row: (row["weights"], row["bias"]) != ("vector", "1-d"),
            usual={"bias": "1-d"},
        ),
        linear_arguments,
        describe_linear,
        {
            "inner length one more": longer("input", -1),
            "bias one value more": bias_one_more,
            "weight of three axes": lambda a: (
                deeper("weight")(a) if a["weight"].ndim == 2 else None
            ),
            "0-d input": lambda a: {"input": a["input"].reshape(-1)[:1].reshape(())},
        },
    ),
    product(
        "bilinear",
        ("input1", "input2", "weight", "bias"),
        Options(
            {"rank": (2, 1, 3), "bias": ("no", "1-d", "2-d")},
            valid=lambda row: row["bias"] != "2-d" or row["rank"] == 2,
            extension=lambda row: row["bias"] == "2-d",
            usual={"bias": "1-d"},
        ),
        bilinear_arguments,
        describe_bilinear,
        {
            "input1 one feature more": longer("input1", -1),
            "input2 one feature more": longer("input2", -1),
            "batch one more": lambda a: longer("input2", 0)(a) if a["input2"].ndim > 1 else None,
            "weight rank one less": lambda a: {"weight": a["weight"][0]},
            "bias one value more": bias_one_more,
        },
    ),
    *VECTOR_PRODUCTS,
    CDIST,
    COSINE_SIMILARITY,
    ATTENTION,
)
