"""arange and linspace."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....adapters.native import NUMBERS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import arguments
from ....reference import creation as reference
from ....reference.arguments import Call
from ....reference.bounds import creation as bounds
from ...common.made import ignored_dtype, long_length, with_dtype

OPTIONS = {
    "numbers": ("whole", "binary", "decimal"),
    "descending": (False, True),
    "from_zero": (True, False),
}
PHRASES = {
    "numbers=whole": "whole numbers",
    "numbers=binary": "fractions that float32 holds",
    "numbers=decimal": "fractions that float32 does not hold, such as 0.1",
    "descending": "a range that descends",
    "from_zero": "a start of 0",
    "stride=one": "a step of 1",
    "stride=other": "a step other than 1",
    "ends_on_step": "an end that is a whole number of steps away",
    "long_numbers": "a start or an end that float32 does not hold",
}
UNITS = {"whole": (1,), "binary": (0.5, 0.125, 2**-10), "decimal": (0.1, 0.01, 1 / 3, 1e-3)}


def start_and_step(d: Draw, count: int, multiple: int) -> tuple[Any, Any, int]:
    """Return a start, a step, and how many such steps the dtype's range has room for."""
    unit, sign = d.choice(UNITS[d["numbers"]]), -1 if d["descending"] else 1
    if "float" in d.dtype:
        most = 2**15 if d.dtype == "float16" else 2**40
    else:
        most = min(int(np.iinfo(d.dtype).max), 2**62)
    start = 0 if d["from_zero"] else d.integer(1, 20) * unit
    if unit == 1 and start and d.one_in(3):
        start += d.choice([n for n in (0, 2**11, 2**24, 2**31, 2**53) if 2 * n <= most])
    step = multiple * unit
    count = min(count, int((most - start) // step))
    if d.dtype == "uint8" and sign < 0:
        # It must stay at or above zero.
        return (start + count * step, -step, count) if start else (0, -step, min(count, 1))
    return start * d.choice([1, -1][: 1 + (d.dtype != "uint8")]), sign * step, count


def arange_inputs(d: Draw) -> Args:
    plain = d["stride"] == "one"
    multiple = 1 if plain else d.choice([3, 7, 2] if d["numbers"] == "whole" else [1, 3, 7])
    start, step, count = start_and_step(d, long_length(d), multiple)
    step = 1 if plain else step
    # The end may fall short of a whole number of steps.
    short = d.choice([0, step / 2 if "float" in d.dtype and d["numbers"] != "whole" else 0])
    if not short and type(step) is int:
        short = d.integer(0, abs(step) - 1) * np.sign(step).item()
    end = start + count * step - short * (count > 0)
    if d["numbers"] == "decimal" and d.one_in(2):
        # As a user would write it.
        start, end = round(start, 6), round(end, 6)
    if d["numbers"] == "whole" and "float" in d.dtype and d.one_in(2):
        end = float(end)
    args = {"start": start, "end": end, "step": step}
    return with_dtype(d, args, reference.made_dtype(None, start, end, step))


def linspace_inputs(d: Draw) -> Args:
    steps = long_length(d)
    length = d.choice([max(steps - 1, 1), d.integer(1, 50), d.integer(1, 50)])
    start, step, count = start_and_step(d, length, d.choice([1, 3]))
    end = start + step * (count if start or d.dtype != "uint8" or step > 0 else 0)
    if d["numbers"] != "whole" and end % 1 == 0:
        end += step / 4
    return with_dtype(d, {"start": start, "end": end, "steps": steps}, "float32")


def features(args: Call) -> dict[str, Any]:
    given = np.array([args["start"], args["end"], args.get("step", 0)], np.float64)
    held, fractions = given.astype(np.float32) == given, given % 1 != 0
    kind = "decimal" if (fractions & ~held).any() else "binary" if fractions.any() else "whole"
    return {
        "numbers": kind,
        "descending": args.get("step", args["end"] - args["start"]) < 0,
        "from_zero": args["start"] == 0,
        "long_numbers": not held[:2].all(),
    }


def arange_features(args: Call) -> dict[str, Any]:
    count = (args["end"] - args["start"]) / args["step"]
    stride = "one" if args["step"] == 1 else "other"
    return features(args) | {"stride": stride, "ends_on_step": abs(count - round(count)) < 1e-3}


def arange_trace(args: Call, index: Index) -> Trace:
    terms = f"{args['start']!r} + {index[0]}·{args['step']!r}"
    value = number(args["start"] + index[0] * args["step"], 17)
    return Trace((f"{place('out', index)} = {terms} = {value}",))


def linspace_trace(args: Call, index: Index) -> Trace:
    start, end, gaps = args["start"], args["end"], max(args["steps"] - 1, 1)
    step = f"the step is ({end!r} − {start!r})/{gaps} = {number((end - start) / gaps)}"
    value = number(reference.linspace(**args)[index])
    return Trace((step, f"{place('out', index)} is {index[0]} steps from the start: {value}"))


def arange_mistakes(args: Call) -> Iterator[Mistake]:
    start, end, step = args["start"], args["end"], args["step"]
    whole = start + (end - start) // step * step
    yield Mistake("the end is included", {"end": whole + step})
    yield Mistake("the length is rounded down, and not up", {"end": whole})
    if start:
        yield Mistake("the start is not added", {"start": 0, "end": end - start})
    yield from ignored_dtype(args)


def linspace_mistakes(args: Call) -> Iterator[Mistake]:
    start, end, steps = args["start"], args["end"], args["steps"]
    if steps:
        yield Mistake("the end is left out", {"end": end - (end - start) / steps})
    yield Mistake("`start` and `end` are swapped", {"start": end, "end": start})
    yield from ignored_dtype(args)


def arange_length(args: Call) -> int:
    start, end, step = (arguments.number(name, args[name]) for name in ("start", "end", "step"))
    return reference.range_length(start, end, step)


def arange_dtype(args: Call, dtype: str) -> str:
    return reference.made_dtype(args["dtype"], args["start"], args["end"], args["step"], 0)


def has_fractions(row: Call) -> bool:
    return bool(row["numbers"] != "whole")


SPECS = [
    OpSpec(
        reference.arange,
        bound=bounds.arange,
        dtypes=NUMBERS,
        params={},
        options=Options(
            OPTIONS | {"stride": ("one", "other")},
            lambda row: row["stride"] == "other" or not (row["descending"] or has_fractions(row)),
            floating=has_fractions,
        ),
        sample_inputs=arange_inputs,
        error_inputs={
            "a step of 0": lambda a: {"step": 0},
            "a step away from the end": lambda a: (
                {"step": -a["step"]} if arange_length(a) else None
            ),
            "an end that is nan": lambda a: {"end": np.nan, "dtype": arange_dtype(a, "")},
        },
        features=arange_features,
        explainer=Explainer(arange_trace, arange_mistakes, phrases=PHRASES),
        result_dtype=arange_dtype,
        memory=elements(lambda args: arange_length(args) // 2),
        known_values=[
            KnownValue("integers", {"start": 2, "end": 5}, [2, 3, 4]),
            KnownValue("descending", {"start": 1, "end": 0, "step": -0.375}, [1, 0.625, 0.25]),
        ],
    ),
    OpSpec(
        reference.linspace,
        bound=bounds.linspace,
        dtypes=NUMBERS,
        params={},
        options=Options(OPTIONS, floating=has_fractions),
        sample_inputs=linspace_inputs,
        error_inputs={"a negative number of steps": lambda args: {"steps": -2}},
        features=features,
        explainer=Explainer(linspace_trace, linspace_mistakes, phrases=PHRASES),
        result_dtype=lambda args, dtype: reference.made_dtype(args["dtype"], 0.0),
        memory=elements(lambda args: args["steps"] // 2),
        known_values=[
            KnownValue("quarters", {"start": 3, "end": 10, "steps": 5}, [3, 4.75, 6.5, 8.25, 10]),
            KnownValue("one_step", {"start": 3, "end": 10, "steps": 1}, [3]),
            KnownValue(
                "integers", {"start": 0, "end": -5, "steps": 3, "dtype": "int64"}, [0, -2, -5]
            ),
        ],
    ),
]
