"""to."""

from collections.abc import Iterator
from typing import Any

import ml_dtypes
import numpy as np

from ....adapters.native import EVERY_TYPE, FLOAT8S
from ....engine import values
from ....engine.case import numpy_dtype
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, place
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import creation as reference
from ....reference.arguments import Array, Call, data, is_floating
from ....reference.bounds import creation as bounds
from ....reference.bounds.precision import FORMATS, Format
from ...common.axes import RANKS, shape_of
from ...common.literals import floats

TYPES = (*EVERY_TYPE, *FLOAT8S)
PHRASES = {
    "target": "a cast to {}",
    "tie": "a number halfway between two of the new type",
    "past_range": "a number past the range of the new type",
    "underflow": "a number below the normal range of the new type",
}


def near_ties(d: Draw, x: Array, format: Format) -> Array:
    """Return the numbers halfway between two of `format`, and the nearest ones on both sides."""
    gap = format.spacing(x)
    tie = (np.floor(x / gap) + 0.5) * gap
    own = FORMATS[d.dtype].spacing(tie) if d.dtype in FORMATS else 1
    return np.asarray(tie + own * d.rng.integers(-1, 2, x.shape))


def for_floating(d: Draw, x: Array, format: Format) -> Array:
    """Move the data to where a cast is hard: ties, the top of the range, and subnormal numbers."""
    signs, edge = values.signs(d.rng, x.shape), d.choice(["tie", "tie", "top", "bottom"])
    if edge == "top":
        x = signs * (format.largest * d.rng.choice([0.75, 1, 1, 1, 1.5, 300], x.shape))
    elif edge == "bottom":
        x = signs * format.normal * 2 ** d.rng.uniform(-format.digits - 1, 1, x.shape)
    elif d.dtype not in FORMATS:
        x = signs * 2 ** d.rng.uniform(format.digits - 1, format.digits + 12, x.shape)
    return np.where(d.rng.random(x.shape) < 0.7, near_ties(d, x, format), x)


def for_integers(d: Draw, x: Array, target: str) -> Array:
    """Return numbers of every size in the type's range. Many are halves, or just below a whole."""
    limits = np.iinfo(target)
    whole = np.floor(2 ** d.rng.uniform(-1, limits.bits - (limits.min < 0), x.shape))
    fraction = d.rng.choice([0, 0.25, 0.5, 0.75, 1 - 2.0**-20], x.shape)
    return np.asarray((whole + fraction) * (values.signs(d.rng, x.shape) if limits.min else 1))


def sample_inputs(d: Draw) -> Args:
    x, target = d.data(*shape_of(d, d.choice(RANKS))), d["target"]
    if d.dtype == "bool" or target in ("bool", d.dtype):
        return {"input": x, "dtype": target}
    wide, limits = x.astype(np.float64), (ml_dtypes.finfo if is_floating(x) else np.iinfo)(x.dtype)
    format = FORMATS.get(target)
    hard = for_floating(d, wide, format) if format else for_integers(d, wide, target)
    chosen = (hard >= float(limits.min)) & (hard < float(limits.max))
    # Ordinary data may all lie where a cast to integers is not defined.
    chosen &= d.rng.random(x.shape) < d.choice([0.5, 1, 0.5 * (target not in FORMATS)])
    mixed = np.where(chosen, values.rounded(np.where(chosen, hard, 0), d.dtype), x)
    return {"input": np.asarray(mixed, x.dtype), "dtype": target}


def features(args: Call) -> dict[str, Any]:
    x, target = data("input", args["input"]) * 1.0, reference.dtype_name(args["dtype"])
    if (format := FORMATS.get(target)) is None:
        limits = np.iinfo("int64" if target == "bool" else target)
        past = target != "bool" and ((np.trunc(x) < limits.min) | (x >= limits.max + 1.0)).any()
        return {"target": target, "past_range": past}
    return {
        "target": target,
        "tie": (abs(x) / format.spacing(x) % 1 == 0.5).any(),
        "past_range": (abs(x) > format.largest).any(),
        "underflow": ((x != 0) & (abs(x) < format.normal)).any(),
    }


def trace(args: Call, index: Index) -> Trace:
    x, target = data("input", args["input"])[index], reference.dtype_name(args["dtype"])
    given = f"{place('input', index)} = {number(x, 17)}"
    result = f"{place('out', index)} = {number(reference.to(x, target), 17)}"
    if (format := FORMATS.get(target)) is None:
        how = "only zero is False" if target == "bool" else "a fraction and high bits are dropped"
        return Trace((f"{given}, and in {target} {how}", result))
    if not abs(float(x)) <= format.largest:
        return Trace((f"{given}, and {target} ends at {number(format.largest)}", result))
    if x * 1.0 % (gap := format.spacing(x * 1.0)) == 0 and abs(float(x)) < 2**53:
        return Trace((f"{given}, which {target} holds exactly", result))
    below, above = (number(step(x / gap) * gap, 17) for step in (np.floor, np.ceil))
    between = f"{given} lies from {below} to {above} in {target}"
    return Trace((between, f"the nearer one is taken, or the even one at a tie: {result}"))


def mistakes(args: Call) -> Iterator[Mistake]:
    x, target = data("input", args["input"]) * 1.0, reference.dtype_name(args["dtype"])
    if (format := FORMATS.get(target)) is None:
        yield Mistake("rounding to the nearest integer, and not towards zero", {"input": x.round()})
        yield Mistake("rounding down, and not towards zero", {"input": np.floor(x)})
        return
    gap = format.spacing(x)
    yield Mistake("the low bits are cut off, and not rounded", {"input": np.trunc(x / gap) * gap})
    away = np.trunc(x / gap + np.copysign(0.5, x)) * gap
    yield Mistake("a tie is rounded away from zero, and not to even", {"input": away})
    yield Mistake("subnormal results become zero", {"input": x * (abs(x) >= format.normal)})
    if format.digits < FORMATS["float16"].digits:
        yield Mistake("a cast to float16 first", {"input": reference.to(x, "float16")})


def known(name: str, x: Any, dtype: str, right: list[Any]) -> KnownValue:
    return KnownValue(name, {"input": x, "dtype": dtype}, right)


SPECS = [
    OpSpec(
        reference.to,
        bound=bounds.to,
        gradient=bounds.to_gradient,
        dtypes=TYPES,
        params={"input": Data()},
        options=Options({"target": TYPES}),
        sample_inputs=sample_inputs,
        error_inputs={"a dtype that does not exist": lambda args: {"dtype": "float24"}},
        features=features,
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        result_dtype=lambda args, dtype: reference.dtype_name(args["dtype"]),
        elementwise=True,
        known_values=[
            known("ties_to_even", floats([257, 259, 258.5]), "bfloat16", [256, 260, 258]),
            known("towards_zero", floats([2.9, -2.9, 0.5]), "int32", [2, -2, 0]),
            known("high_bits", np.array([300, -129], np.int32), "int8", [44, 127]),
            known("e4m3", floats([17, 19, 0.3, 450]), "float8_e4m3fn", [16, 20, 0.3125, 448]),
            known("e5m2", floats([9, 11, 0.3, 6e4]), "float8_e5m2", [8, 12, 0.3125, 57344]),
            known(
                "from_e4m3",
                np.array([0x01, 0x38, 0xFE], np.uint8).view(numpy_dtype("float8_e4m3fn")),
                "float32",
                [2**-9, 1, -448],
            ),
        ],
    )
]
