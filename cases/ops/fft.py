"""fft_rfft."""

from collections.abc import Iterator, Mapping
from itertools import count
from math import isqrt, sqrt
from typing import Any

import numpy as np

from ...adapters.native import INTEGERS, WIDE_FLOATS
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, other_values, place, table
from ...engine.memory_estimates import elements
from ...engine.options import Options
from ...engine.params import Data
from ...engine.results import Trace
from ...engine.spec import Args, KnownValue, OpSpec
from ...reference import fft as reference
from ...reference.bounds import fft as bounds
from ..common import axes
from ..common.axes import AXIS_OPTIONS, axis_and_dim, describe_axis, dim_errors, has_axis, shape_of
from ..common.invalid import emptied
from ..common.literals import floats

OPTIONS = Options(
    AXIS_OPTIONS
    | {
        "rank": (1, 2, 3, 4),
        "n": (None, "same", "shorter", "longer"),
        "norm": (None, *reference.NORM_POWERS),
        "points": ("power_of_two", "even", "odd", "prime"),
    },
    has_axis,
    usual={"axis": "last", "negative_dim": True},
)


def kind_of(n: int) -> str:
    """Classify a number of points. Libraries choose their algorithm by its factors."""
    if n % 2 == 0 or n == 1:
        return "power_of_two" if n.bit_count() == 1 else "even"
    return "prime" if all(n % factor for factor in range(3, isqrt(n) + 1)) else "odd"


def sample_inputs(d: Draw) -> Args:
    axis, dim = axis_and_dim(d, d["rank"])
    emptiable = [each for each in range(d["rank"]) if each != axis or d["n"] == "longer"]
    shape = list(shape_of(d, d["rank"], emptiable, cost=2))
    if 0 not in shape and d.one_in(2):
        # The length of the transformed axis matters most.
        longest = int(np.argmax(shape))
        shape[axis], shape[longest] = shape[longest], shape[axis]
    least = max(shape[axis], 2 if d["n"] == "longer" else 1) + d.choice([0, 0, d.integer(1, 24)])
    n = next(n for n in count(least) if kind_of(n) == d["points"])
    change = d.choice([1, d.integer(1, n - 1)])
    if shape[axis]:
        shape[axis] = n + {"shorter": change, "longer": -change}.get(d["n"], 0)
    return {"input": d.data(*shape), "n": d["n"] and n, "dim": dim, "norm": d["norm"]}


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    length, n = args["input"].shape[args["dim"]], args["n"]
    return describe_axis(args["input"].ndim, args["dim"]) | {
        "n": n and ("same" if n == length else "shorter" if n < length else "longer"),
        "norm": args["norm"],
        "points": kind_of(n or length),
        "no_signals": not np.delete(args["input"].shape, args["dim"]).all(),
    }


def output_size(args: Mapping[str, Any]) -> int:
    shape = list(args["input"].shape)
    shape[args["dim"]] = args["n"] or shape[args["dim"]]
    return int(np.prod(shape, dtype=float))


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = reference.read_rfft(**args)
    before, k, after = index[: call.axis], index[call.axis], index[call.axis + 1 :]
    signal, n = call.signals[*before, *after], call.n
    scaled = f"{number(call.scale)} times " * (call.scale != 1)
    step = (
        f"with n = {n}, frequency {k} is {scaled}the sum over j of "
        f"{place('input', [*before, 'j', *after])}·exp(−2πi·j·{k}/{n})"
    )
    rows = (
        (place("input", [*before, j, *after]), call.scale * np.exp(-2j * np.pi * j * k / n), x)
        for j, x in enumerate(signal)
        if x
    )
    return Trace((step,), table(("point", "weight", "value"), rows))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values({"norm": args["norm"] or "backward"}, "norm", reference.NORM_POWERS)
    x, dim = args["input"], args["dim"]
    if (n := args["n"] or x.shape[dim]) <= x.shape[dim]:
        mirror = {"input": lambda x: x.take(-np.arange(n) % n, dim)}
        yield Mistake("the exponent has the wrong sign, which conjugates the result", moves=mirror)
    if n < x.shape[dim]:
        tail = {"input": lambda x: x.take(np.arange(-n, 0), dim)}
        yield Mistake("the last n points are kept, and not the first", moves=tail)
    for other in (other for other in range(x.ndim) if other != dim % x.ndim):
        yield Mistake(f"dim={other} in place of {dim}", {"dim": other})


PHRASES = axes.PHRASES | {
    "n": "an n that is {} than the axis",
    "n=none": "n left out",
    "n=same": "an n of the axis's length",
    "points": "a number of points that is {}",
    "points=power_of_two": "a number of points that is a power of two",
    "no_signals": "an empty batch",
}
RAMP = floats([1, 2, 3, 4])

SPECS = [
    OpSpec(
        reference.fft_rfft,
        bound=bounds.fft_rfft,
        gradient=bounds.fft_rfft_gradient,
        # The half types would need a complex type of their own, which NumPy lacks.
        dtypes=(*WIDE_FLOATS, *INTEGERS, "bool"),
        params={"input": Data()},
        options=OPTIONS,
        sample_inputs=sample_inputs,
        error_inputs={
            **dim_errors(),
            "n of 0": lambda a: {"n": 0},
            "n of -2": lambda a: {"n": -2},
            "unknown norm": lambda a: {"norm": "unitary"},
            "0-d input": lambda a: {"input": np.resize(a["input"], ()), "dim": -1},
            "empty axis without n": lambda a: {"input": emptied(a["input"], a["dim"]), "n": None},
        },
        features=features,
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        memory=elements(output_size),
        known_values=[
            KnownValue("ramp", {"input": RAMP}, [10, -2 + 2j, -2]),
            KnownValue("ortho", {"input": RAMP, "norm": "ortho"}, [5, -1 + 1j, -1]),
            KnownValue("cut", {"input": RAMP, "n": 3}, [6, -1.5 + sqrt(0.75) * 1j]),
            KnownValue("padded", {"input": RAMP[:2], "n": 4}, [3, 1 - 2j, -1]),
            KnownValue(
                "columns",
                {"input": RAMP.reshape(2, 2), "dim": 0, "norm": "forward"},
                [[2, 3], [-1, -1]],
            ),
        ],
    )
]
