"""Drawing the operands of an elementwise operator, with values that suit it."""

from collections.abc import Callable

import numpy as np

from ...engine.draw import Draw
from ...engine.spec import Args
from ...engine.values import rounded
from ...reference.arguments import Array, data
from .axes import Shape, operand_shapes, shape_of, stretched

Operand = Array | int | float
Filler = Callable[[Draw, Shape, Shape], tuple[Array, Array]]

NUMBERS = (2, 0.1, -1, 0.5, 1, 3, -0.3, 0, 1e-3, 255.0)
EXPONENTS = (2, 0.5, 3, -1, -0.5, -2, 1, 0, 1 / 3, 2.5, 1.1, 7, -3.0)
BASES = (2, 10, 0.5, 0.9, np.e, 1, 0, 10_000.0)
WEIGHTS = (0.5, 0.1, 0.0, 1.0, 0.999, 1.5, -0.25, 1e-4, 1)


def is_real(d: Draw) -> bool:
    return "float" in d.dtype


def cast(d: Draw, x: Array) -> Array:
    return rounded(x, d.dtype)


def shapes(d: Draw) -> tuple[Shape, Shape]:
    rank = {"none": 0, "one": 1, "several": d.integer(2, 5)}[d["axes"]]
    return operand_shapes(d, shape_of(d, rank, cost=3))


def number(d: Draw, like: Array, usual: tuple[float, ...] = NUMBERS) -> int | float:
    """One of the data, or a number such as programs have, with digits that the type may lack."""
    own: int | float = data("operand", like if like.size else d.data()).flat[0].item()
    if not is_real(d):
        return own
    return d.choice([d.choice(usual), d.choice(usual), own, own * d.rng.uniform(0.5, 1)])


def independent(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    return d.data(*first), d.data(*second)


def tying(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    a, b = independent(d, first, second)
    if first == second and d.one_in(2):
        b = np.where(d.rng.random(first) < 0.3, a, b)
    return a, b


def with_zeros(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    a, b = independent(d, first, second)
    return np.where(d.rng.random(first) < 0.3, np.zeros_like(a), a), b


def apart(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Also with gaps around those at which an exponential vanishes or overflows."""
    a, b = tying(d, first, second)
    if d.one_in(3):
        a = cast(d, d.rng.standard_normal(first) * d.choice([10, 60, 500]))
    return a, b


def dividing(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Few divisors are zero, and some dividends are multiples, or a rounding away from one."""
    a, b = independent(d, first, second)
    if not is_real(d) and d.dtype != "bool" and d.one_in(2):
        b = np.asarray(d.rng.integers(0 if d.dtype == "uint8" else -4, 5, second), d.dtype)
    has_infinity = is_real(d) or d.row.get("rounding_mode", "floor") is None
    if not (has_infinity and d.one_in(4)):
        b = np.where(b == 0, np.asarray(3).astype(b.dtype), b)
    if is_real(d) and first == np.broadcast_shapes(first, second) and d.one_in(3):
        a = cast(d, d.rng.integers(-20, 21, first) * data("other", b))
    return a, b


def powers(d: Draw, first: Shape, second: Shape) -> tuple[Array, Array]:
    """Most are real and within range: a negative base mostly gets a whole exponent."""
    base = d.data(*first)
    if not is_real(d):
        return base, np.asarray(d.rng.integers(0, d.choice([3, 6, 24, 70]), second), d.dtype)
    kind = d.choice(["whole", "real", "real", "near one", "any"])
    if kind == "whole":
        return base, cast(d, d.rng.integers(-3, 5, second))
    if kind == "near one":
        return cast(d, d.rng.uniform(0.9, 1.1, first)), cast(d, d.rng.uniform(-90, 90, second))
    if kind == "real":
        return np.asarray(abs(base)), cast(d, d.rng.uniform(-3, 3, second))
    return base, d.data(*second)


def pair(fill: Filler, second: str, d: Draw) -> Args:
    a, b = fill(d, *shapes(d))
    args: Args = {"input": a, second: b}
    for name, usual in (("input", BASES), (second, EXPONENTS)):
        if d.row.get("scalar") == name:
            # An empty tensor gives no value that suits its place, so draw one.
            like = args[name] if args[name].size else fill(d, (), ())[name == second]
            args[name] = number(d, like, usual if second == "exponent" else NUMBERS)
    if "alpha" in d.row:
        whole = d.choice([2, 3] if d.dtype == "uint8" else [2, -1, -3, 100])
        fraction = d.choice([0.1, -0.5, -1e-3, 2.5])
        args["alpha"] = {1: 1, "whole": whole, "zero": 0, "fractional": fraction}[d["alpha"]]
    return args | {name: d[name] for name in ("rounding_mode",) if name in d.row}


def lerp_arguments(d: Draw) -> Args:
    start, end = tying(d, *shapes(d))
    shape = np.broadcast_shapes(start.shape, end.shape)
    if d["weights"] == "scalar":
        return {"input": start, "end": end, "weight": d.choice([*WEIGHTS, d.rng.random()])}
    if d["weights"] != "full":
        shape = stretched(d, shape) if d["weights"] == "broadcast" else (2, *shape)
    weight = d.rng.uniform(*d.choice([(0, 1), (0, 1), (-2, 3)]), shape)
    weight = np.where(d.rng.random(shape) < 0.2, d.rng.choice([0, 0.5, 1], shape), weight)
    return {"input": start, "end": end, "weight": cast(d, weight)}


def clamp_arguments(d: Draw) -> Args:
    x, limit = tying(d, *shapes(d))
    limits: list[Operand] = [limit, tying(d, limit.shape, limit.shape)[0]]
    if d["scalar_limits"]:
        limits = [number(d, x), number(d, limit)]
    low, high = limits
    if d["limits"] != "both":
        return {"input": x, d["limits"]: low}
    if d.one_in(4):
        # They may cross, and need not have one shape.
        shape = d.choice([stretched(d, limit.shape), (2, *np.broadcast(x, limit).shape), x.shape])
        high = high if d["scalar_limits"] else d.data(*shape)
    elif d["scalar_limits"]:
        low, high = (low, high) if low <= high else (high, low)
    else:
        low, high = np.asarray(np.minimum(low, high)), np.asarray(np.maximum(low, high))
    return {"input": x, "min": low, "max": high}
