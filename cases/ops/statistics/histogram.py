"""histc."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ....adapters.native import FLOATS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, OpSpec
from ....reference import statistics as reference
from ....reference.bounds import statistics as bounds
from ....reference.bounds.precision import FORMATS
from ...common import axes
from ...common.elementwise import known
from ...common.invalid import with_last

BINS = {"default": [100], "one": [1], "power of two": [4, 2, 8, 64], "other": [3, 7, 10, 257]}


def sample_inputs(d: Draw) -> Args:
    x = d.data(*axes.shape_of(d, d["rank"]))
    args = {"input": x, "bins": d.choice(BINS[d["bins"]])}
    if d["range"] == "data":
        return args
    values = x.astype(np.float64).ravel() if x.size else np.zeros(1)
    low, high = np.quantile(values, d.choice([(0.1, 0.8), (0, 1)])).tolist()
    if d["range"] == "whole":
        width = 2 ** int(np.ceil(np.log2(max(high - low, 2))))
        start = int(low) // (width // 2) * (width // 2)
        return args | {"min": start, "max": start + width}
    margin = 0.1 * (high - low) or 0.3 * max(abs(low), 1)
    return args | {"min": low - margin, "max": high + margin}


@np.errstate(all="ignore")
def features(args: Mapping[str, Any]) -> Args:
    x, bins, low, high = reference.read_histogram(**args)
    whole = isinstance(args["min"], int) and isinstance(args["max"], int)
    name = args["input"].dtype.name
    largest = FORMATS[name].largest * (1 - 2**-6) if name in FORMATS else np.iinfo(name).max
    kind = {100: "default", 1: "one"}.get(bins, "other" if bins & (bins - 1) else "power of two")
    return {
        "rank": args["input"].ndim,
        "bins": kind,
        "range": "data" if args["min"] == args["max"] else "whole" if whole else "fractions",
        "equal_elements": x.size > 0 and (x == x[0]).all(),
        "long_count": name in FORMATS and reference.histc(**args).max() * FORMATS[name].unit > 0.5,
        "position_overflows": (high - low) * bins >= largest,
        "inexact_range": any(float(np.float32(args[end])) != args[end] for end in ("min", "max")),
    }


@np.errstate(all="ignore")
def trace(args: Mapping[str, Any], index: Index) -> Trace:
    x, bins, low, high = reference.read_histogram(**args)
    x, (at,) = x[(x >= low) & (x <= high)], index
    inside = x[reference.bin_positions(x, bins, low, high).astype(int).clip(0, bins - 1) == at]
    start, end = (number(low + (high - low) * k / bins) for k in (at, at + 1))
    return Trace(
        (
            f"{place('out', index)} counts the elements from {start} to {end}",
            f"there are {len(inside)}: {numbers(inside)}",
        )
    )


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    if args["min"] != args["max"]:
        yield Mistake("the range is that of the data", {"min": 0, "max": 0})
        clamped = np.clip(args["input"].astype(np.float64), args["min"], args["max"])
        yield Mistake("elements outside the range are counted at its ends", {"input": clamped})


def without_a_range(value: Any) -> ErrorInput:
    def broken(args: Args) -> Args | None:
        x = args["input"]
        return (
            {"input": with_last(x, value), "min": 0, "max": 0} if x.dtype.name in FLOATS else None
        )

    return broken


PHRASES = axes.PHRASES | {
    "bins": "a {} number of bins",
    "bins=one": "one bin",
    "bins=other": "a number of bins that is no power of two",
    "bins=power of two": "a power of two as bins",
    "range": "{} as min and max",
    "range=data": "the range of the data",
    "range=whole": "whole numbers as min and max",
    "equal_elements": "elements that are all equal",
    "long_count": "a count that nearly fills the type's digits",
    "position_overflows": "a range whose product with bins leaves the type",
    "inexact_range": "a min or a max that float32 does not hold",
}

SPECS = [
    OpSpec(
        reference.histc,
        bound=bounds.histc,
        dtypes=(*FLOATS, "int64", "int32"),
        result_dtype=lambda args, dtype: dtype,
        params={"input": Data()},
        options=Options(
            {"rank": (1, 2, 3, 0), "bins": tuple(BINS), "range": ("data", "whole", "fractions")},
            floating=lambda row: row["range"] == "fractions",
        ),
        sample_inputs=sample_inputs,
        features=features,
        error_inputs={
            "no bins": lambda a: {"bins": 0},
            "min above max": lambda a: {"min": 2, "max": 1},
            "an infinite max": lambda a: {"min": 0, "max": np.inf},
            "a range from data that hold nan": without_a_range(np.nan),
            "a range from data that hold an infinity": without_a_range(np.inf),
        },
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        memory=elements(lambda a: a["bins"]),
        known_values=[
            known("edges", [1, 2, 0, 2], input=[-1, 0, 1, 1, 3, 4, 5], bins=4, min=0, max=4),
            known("equal_elements", [0, 2, 0], input=[5, 5], bins=3),
        ],
    )
]
