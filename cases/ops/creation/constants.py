"""full, full_like and eye."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from ....adapters.native import EVERY_TYPE, INEXACT
from ....engine import values
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import creation as reference
from ....reference.arguments import Call
from ....reference.bounds import creation as bounds
from ...common.axes import RANKS, shape_of
from ...common.literals import floats
from ...common.made import ignored_dtype, with_dtype

FILLS = ("int", "float", "bool")
PHRASES = {
    "fill": "a fill value of type {}",
    "rank": "{} axes",
    "target": "a result of {}",
    "target=same": "no dtype",
    "long_fill": "a fill value with more digits than float32 holds",
    "columns": "{} columns",
    "columns=default": "no m",
    "columns=equal": "as many columns as rows",
}


def fill_value(d: Draw, dtype: str) -> Any:
    """Draw a Python number of the row's kind, which `dtype` can hold."""
    special = d.row.get("special", "empty")
    if d["fill"] == "bool":
        return not d.one_in(3)
    if dtype == "bool":
        return d.choice([1, 0, 2, 256]) if d["fill"] == "int" else d.choice([1.0, 0.0, 0.25, -3.0])
    if "float" not in dtype:
        extreme = d["fill"] == "int" and (special != "empty" or d.one_in(3))
        pool = values.special_values(dtype, "extreme") if extreme else np.arange(100)
        whole = d.choice(pool.tolist()) * (1 if extreme or dtype == "uint8" else d.choice([1, -1]))
        return whole if d["fill"] == "int" else whole + d.choice([0.0, 0.75])
    if d["fill"] == "int":
        return d.choice([2, 0, 1, -1, 257, -4099, *[2**24 + 1, 2**53 + 1] * (dtype != "float16")])
    if special != "empty" or d.one_in(4):
        kind = special if special in values.LONE_SPECIALS else "extreme"
        return d.choice(values.special_values(dtype, kind).astype(np.float64).tolist())
    return d.choice([0.5, 0.0, *[float(d.rng.standard_normal() * 8 ** d.integer(0, 3))] * 4])


def full_inputs(d: Draw) -> Args:
    size, value = d.sequence(shape_of(d, d["rank"])), fill_value(d, d.dtype)
    return with_dtype(d, {"size": size, "fill_value": value}, reference.made_dtype(None, value))


def full_like_inputs(d: Draw) -> Args:
    dtype = None if d["target"] == "same" else d["target"]
    value = fill_value(d, dtype or d.dtype)
    return {"input": d.data(*shape_of(d, d.choice(RANKS))), "fill_value": value, "dtype": dtype}


def fill_features(args: Call) -> dict[str, Any]:
    value = args["fill_value"]
    long = np.isfinite(float(value)) and float(np.float32(value)) != value
    return {"fill": type(value).__name__, "long_fill": long}


def filled_dtype(args: Call, dtype: str | None = None) -> str:
    """Return the result's type. `dtype` is that of the input, if the caller has it already."""
    if "input" in args and args["dtype"] is None:
        return dtype or str(args["input"].dtype.name)
    return reference.made_dtype(args["dtype"], args["fill_value"])


def too_large(args: Call) -> Args | None:
    dtype = filled_dtype(args)
    if dtype in (*INEXACT, "bool"):
        return None
    return {"fill_value": 1e20 if dtype == "int64" else 2 * np.iinfo(dtype).max + 9, "dtype": dtype}


def full_trace(args: Call, index: Index) -> Trace:
    dtype = filled_dtype(args)
    value = number(reference.element(args["fill_value"], dtype), 17)
    return Trace((f"{place('out', index)} is {args['fill_value']!r} in {dtype}, which is {value}",))


def full_mistakes(args: Call) -> Iterator[Mistake]:
    if np.isfinite(value := float(np.float32(args["fill_value"]))):
        yield Mistake("the fill value is held in float32", {"fill_value": value})
        yield Mistake(
            "the fill value is held in float64", {"fill_value": float(args["fill_value"])}
        )
        if value % 1:
            yield Mistake("the fill value is held in an integer", {"fill_value": int(value)})
    yield from ignored_dtype(args)


def eye_inputs(d: Draw) -> Args:
    sides = d.sizes(
        {"n": 6, "m": 6}, lambda n: max(n.values()) ** 2 / 8 + n["n"] * n["m"], {}, "nm"
    )
    few, many = sorted(sides.values())
    if d["columns"] in ("default", "equal"):
        n = min(many, 400) if few else 0
        shape = {"n": n, "m": None if d["columns"] == "default" else n}
    else:
        many += few == many
        shape = {"n": few, "m": many} if d["columns"] == "more" else {"n": many, "m": few}
    return with_dtype(d, shape, "float32")


def eye_features(args: Call) -> dict[str, Any]:
    n, m = args["n"], args["m"]
    columns = "default" if m is None else "more" if m > n else "fewer" if m < n else "equal"
    return {"columns": columns}


def eye_trace(args: Call, index: Index) -> Trace:
    side, value = ("on", 1) if index[0] == index[1] else ("off", 0)
    return Trace((f"{place('out', index)} is {side} the diagonal, so it is {value}",))


def eye_mistakes(args: Call) -> Iterator[Mistake]:
    if args["m"] not in (None, args["n"]):
        yield Mistake("`m` is ignored", {"m": None})
        yield Mistake("`n` and `m` are swapped", {"n": args["m"], "m": args["n"]})


TOO_LARGE = {"a fill value that the dtype cannot hold": too_large}

SPECS = [
    OpSpec(
        reference.full,
        bound=bounds.full,
        dtypes=EVERY_TYPE,
        params={},
        options=Options({"fill": FILLS, "rank": RANKS}, usual={"fill": "float"}),
        sample_inputs=full_inputs,
        error_inputs={"a negative size": lambda args: {"size": (*args["size"], -2)}, **TOO_LARGE},
        features=lambda args: fill_features(args) | {"rank": len(args["size"])},
        explainer=Explainer(full_trace, full_mistakes, phrases=PHRASES),
        result_dtype=filled_dtype,
        memory=elements(lambda args: prod(args["size"]) // 4),
        examples=18,
        known_values=[
            KnownValue("matrix", {"size": (2, 2), "fill_value": 1.5}, [[1.5, 1.5], [1.5, 1.5]]),
            KnownValue("rounded", {"size": [1], "fill_value": 2051, "dtype": "float16"}, [2052]),
        ],
    ),
    OpSpec(
        reference.full_like,
        bound=bounds.full_like,
        dtypes=EVERY_TYPE,
        params={"input": Data(gradient=False)},
        options=Options({"target": ("same", *EVERY_TYPE), "fill": FILLS}, usual={"fill": "float"}),
        sample_inputs=full_like_inputs,
        error_inputs=TOO_LARGE,
        features=lambda args: fill_features(args) | {"target": args["dtype"] or "same"},
        explainer=Explainer(full_trace, full_mistakes, phrases=PHRASES),
        result_dtype=filled_dtype,
        elementwise=True,
        examples=14,
        known_values=[
            KnownValue("same_type", {"input": floats([[7, 8]]), "fill_value": 2}, [[2, 2]]),
            KnownValue("integers", {"input": np.array([7, 8]), "fill_value": 2.9}, [2, 2]),
        ],
    ),
    OpSpec(
        reference.eye,
        bound=bounds.eye,
        dtypes=EVERY_TYPE,
        params={},
        options=Options({"columns": ("default", "more", "fewer", "equal")}),
        sample_inputs=eye_inputs,
        error_inputs={"a negative n": lambda a: {"n": -2}, "a negative m": lambda a: {"m": -2}},
        features=eye_features,
        explainer=Explainer(eye_trace, eye_mistakes, phrases=PHRASES),
        result_dtype=lambda args, dtype: reference.made_dtype(args["dtype"], 0.0),
        memory=elements(lambda args: args["n"] * (args["m"] or args["n"]) // 4),
        examples=12,
        known_values=[KnownValue("wide", {"n": 2, "m": 3}, [[1, 0, 0], [0, 1, 0]])],
    ),
]
