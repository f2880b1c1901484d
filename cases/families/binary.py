"""Cases for the elementwise operators with several operands."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...adapters.native import FLOATS, INTEGERS, NUMBERS
from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.arguments import Array, data
from ...reference.bounds.binary import RULES
from ...reference.bounds.precision import FORMATS
from ..common import operands as draw
from ..common.axes import BROADCASTS, Shape, describe_broadcast
from ..define import Args, Definition, ErrorInput, Meaning, operators
from ..explainers.binary import explainer

Call = Mapping[str, Any]
Values = dict[str, Sequence[Any]]
Facts = Callable[[Call], Mapping[str, Any]]

EVERY = (*FLOATS, "bool", *INTEGERS)
SCALAR: Values = {"scalar": ("none", "other")}
SCALARS = {"scalar": ("none", "other", "input")}
ALPHA = SCALAR | {"alpha": (1, "whole", "zero", "fractional")}


def fits(row: Row) -> bool:
    if row["broadcast"] == "none":
        return (row["axes"], row.get("weights")) != ("none", "broadcast")
    if row.get("scalar", "none") != "none" or row.get("scalar_limits"):
        return False
    return row["axes"] in (("several",) if row["broadcast"] == "both" else ("one", "several"))


def options(more: Mapping[str, Sequence[Any]]) -> Options:
    return Options(
        {"axes": ("one", "several", "none"), "broadcast": BROADCASTS, **more},
        valid=fits,
        floating=lambda row: row.get("alpha") == "fractional",
        no_bool=lambda row: row.get("alpha", 1) != 1 or row.get("rounding_mode") is not None,
        usual={"axes": "several"},
    )


def dtype_of(args: Call) -> np.dtype[Any]:
    tensor: Array = next(x for x in args.values() if isinstance(x, np.ndarray))
    return tensor.dtype


def first_two(args: Call) -> tuple[Array, Array]:
    a, b = (data(name, x) for name, x in list(args.items())[:2])
    return a, b


def exceeds(args: Call, digits: int) -> bool:
    given = (np.asarray(x) for x in args.values() if isinstance(x, int | np.ndarray))
    return any(x.dtype.kind == "i" and ((x > 2**digits) | (x < -(2**digits))).any() for x in given)


def describe(names: Sequence[str], facts: Facts, args: Call) -> dict[str, Any]:
    given = {name: args[name] for name in names if args[name] is not None}
    tensors = [x.shape for x in list(given.values())[:2] if isinstance(x, np.ndarray)]
    found = describe_broadcast(tensors[0], tensors[-1])
    found["axes"] = {0: "none", 1: "one"}.get(found["rank"], "several")
    found |= {f"scalar_{name}": not isinstance(x, np.ndarray) for name, x in given.items()}
    found["scalar"] = next((name for name in given if found[f"scalar_{name}"]), "none")
    numbers = (x for x in args.values() if isinstance(x, float) and not np.isnan(x))
    with np.errstate(all="ignore"):
        found["inexact_scalar"] = any(float(np.float32(x)) != x for x in numbers)
        found |= {"past_float32": exceeds(args, 24), "past_float64": exceeds(args, 53)}
        return found | dict(facts(args))


def alpha_facts(args: Call) -> dict[str, Any]:
    alpha = args["alpha"]
    return {"alpha": {1: 1, 0: "zero"}.get(alpha, "fractional" if alpha % 1 else "whole")}


def division_facts(args: Call) -> dict[str, Any]:
    (a, b), dtype = first_two(args), dtype_of(args)
    if dtype.name in FORMATS:
        overflows = (abs(a / b) > FORMATS[dtype.name].largest / 2) & np.isfinite(a) & (b != 0)
    else:
        overflows = (b == -1) & (a == (np.iinfo(dtype).min if dtype.kind == "i" else np.nan))
    found = {"zero_divisor": (b == 0).any(), "quotient_overflows": overflows.any()}
    return found | {name: args[name] for name in ("rounding_mode",) if name in args}


def power_facts(args: Call) -> dict[str, Any]:
    (base, exponent), dtype = first_two(args), dtype_of(args)
    found: dict[str, Any] = {}
    if not isinstance(args["exponent"], np.ndarray):
        # Kernels have paths of their own for these.
        found["exponent"] = f"{exponent:g}" if exponent in (0.5, -0.5, -1, -2, 2, 3) else "other"
        found["odd_exponent"] = exponent % 2 == 1
        found["least_exponent"] = dtype.name in FORMATS and exponent == -FORMATS[dtype.name].largest
    if dtype.kind in "iu":
        most = min(np.iinfo(dtype).max, 2**53 - 1)
        found["huge_exponent"] = (exponent.astype(np.int64) > 2**24).any()
        found["large_power"] = (abs(np.float_power(base, exponent)) > most).any()
    return found


def plane_facts(args: Call) -> dict[str, Any]:
    (a, b), format = first_two(args), FORMATS.get(dtype_of(args).name, FORMATS["float32"])
    radius = np.hypot(a, b, dtype=float)
    low, high = np.sqrt(format.normal), np.sqrt(format.largest) * (1 - 4 * format.unit)
    outside = (radius > 0) & ((radius < low) | (radius > high)) & np.isfinite(a) & np.isfinite(b)
    return {"origin": (radius == 0).any(), "squares_out_of_range": outside.any()}


def logaddexp_facts(args: Call) -> dict[str, Any]:
    (a, b), format = first_two(args), FORMATS[dtype_of(args).name]
    gap = abs(a - b)
    vanishes = gap > -np.log(format.normal)
    return {
        "equal_infinities": ((a == b) & np.isinf(a)).any(),
        "infinite_gap": (gap > format.largest).any(),
        "term_vanishes": vanishes.any(),
        "sum_vanishes": (vanishes & (abs(np.maximum(a, b)) < format.normal / format.unit)).any(),
    }


def lerp_facts(args: Call) -> dict[str, Any]:
    if not isinstance(args["weight"], np.ndarray):
        return {"weights": "scalar"}
    ends = np.broadcast_shapes(args["input"].shape, args["end"].shape)
    stretched = describe_broadcast(ends, args["weight"].shape)["broadcast"]
    return {"weights": {"none": "full", "second": "broadcast"}.get(stretched, "larger")}


def reaches_open_side(args: Call) -> bool:
    """Whether an operand is at the end that has no limit: infinite, or in float32 at the type's."""
    dtype, upper = dtype_of(args), args["max"] is None
    given = (data("operand", x) for x in args.values() if x is not None)
    if dtype.name in FORMATS:
        return any((x == (np.inf if upper else -np.inf)).any() for x in given)
    most = np.iinfo(dtype).max
    return upper and any((x >= most - (most >> 24) - 1).any() for x in given)


def clamp_facts(args: Call) -> dict[str, Any]:
    limits = {name: args[name] for name in ("min", "max") if args[name] is not None}
    both = len(limits) == 2
    shapes = {np.broadcast(args["input"], limit).shape for limit in limits.values()}
    return {
        "limits": "both" if both else next(iter(limits)),
        "scalar_limits": not any(isinstance(x, np.ndarray) for x in limits.values()),
        "open_side_reached": not both and reaches_open_side(args),
        "limits_broadcast_apart": len(shapes) > 1,
        "equal_limits": both and np.equal(*first_two(limits)).any(),
    }


def reshaped(names: Sequence[str], first: Shape, second: Shape, args: Args) -> Args:
    """`input` in one shape, and the other operands in another."""
    given = {
        name: np.asarray(args[name], dtype_of(args)) for name in names if args[name] is not None
    }
    return {name: np.resize(x, first if name == "input" else second) for name, x in given.items()}


def zero_divisor(args: Args) -> Args | None:
    if dtype_of(args).kind not in "iu" or args.get("rounding_mode", "floor") is None:
        return None
    if not isinstance(args["other"], np.ndarray):
        return {"other": 0}
    other = args["other"].copy()
    other.flat[-1] = 0
    return {"other": other}


MISMATCHES = {
    "last axes that differ by one": ((2, 3), (2, 4)),
    "shapes that agree only at the front": ((2, 3), (2,)),
    "an empty axis against a longer one": ((2,), (0,)),
    "equal sizes in other shapes": ((2, 3), (3, 2)),
}
BY_ZERO: dict[str, ErrorInput] = {"integer division by zero": zero_divisor}
UNKNOWN_MODE: dict[str, ErrorInput] = {
    "unknown rounding_mode": lambda a: {"rounding_mode": "round"}
}


def row(
    name: str,
    dtypes: tuple[str, ...],
    fill: draw.Filler = draw.tying,
    more: Mapping[str, Sequence[Any]] | None = None,
    facts: Facts = lambda args: {},
    breaks: Mapping[str, ErrorInput] | None = None,
    arguments: Callable[[Draw], Args] | None = None,
    examples: int = 8,
) -> Definition:
    rule = RULES[name]
    gradient = rule.expect_gradient if rule.backward else None
    mismatches = {why: partial(reshaped, rule.operands, *pair) for why, pair in MISMATCHES.items()}
    return Definition(
        name,
        Meaning("binary", rule.reference, rule.expect, gradient, rule.formula),
        dtypes,
        data=rule.operands,
        options=options(more or {}),
        arguments=arguments or partial(draw.pair, fill, rule.operands[1]),
        describe=partial(describe, rule.operands, facts),
        breaks={**mismatches, **(breaks or {})},
        explainer=explainer(rule),
        examples=examples,
        elementwise=True,
    )


MODES = SCALAR | {"rounding_mode": (None, "trunc", "floor")}
POWERS = {"scalar": ("none", "exponent", "input")}
WEIGHTS = {"weights": ("scalar", "full", "broadcast", "larger")}
LIMITS = {"limits": ("both", "min", "max"), "scalar_limits": (True, False)}

OPERATORS = operators(
    row("add", EVERY, draw.tying, ALPHA, alpha_facts, examples=12),
    row("sub", NUMBERS, draw.tying, ALPHA, alpha_facts, examples=12),
    row("mul", EVERY, draw.independent, SCALAR),
    row("div", EVERY, draw.dividing, MODES, division_facts, BY_ZERO | UNKNOWN_MODE, examples=12),
    row("pow", NUMBERS, draw.powers, POWERS, power_facts, examples=12),
    row("remainder", NUMBERS, draw.dividing, SCALARS, division_facts, BY_ZERO),
    row("floor_divide", NUMBERS, draw.dividing, SCALARS, division_facts, BY_ZERO),
    *(row(name, EVERY) for name in ("maximum", "minimum", "fmax", "fmin")),
    row("atan2", EVERY, draw.independent, facts=plane_facts),
    row("hypot", FLOATS, draw.independent, facts=plane_facts),
    row("logaddexp", FLOATS, draw.apart, facts=logaddexp_facts),
    row("copysign", EVERY, draw.independent, SCALAR),
    row("heaviside", EVERY, draw.with_zeros),
    row("lerp", FLOATS, more=WEIGHTS, facts=lerp_facts, arguments=draw.lerp_arguments, examples=12),
    row(
        "clamp",
        NUMBERS,
        more=LIMITS,
        facts=clamp_facts,
        arguments=draw.clamp_arguments,
        examples=12,
    ),
)
