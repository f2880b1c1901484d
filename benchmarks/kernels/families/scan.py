"""The scans by doubling, as on a GPU, in the data's own type."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernel import Array, Gradients, Kernel
from ..signed import signed, signed_vjp

Combine = Callable[[Array, Array], Array]


def lines(x: Array, dim: int) -> Array:
    return np.moveaxis(np.atleast_1d(x), dim, 0).copy()


def back(x: Array, dim: int, like: Array) -> Array:
    return np.moveaxis(x, 0, dim).reshape(like.shape)


def doubling(combine: Combine, x: Array, reach: float = np.inf) -> Array:
    x, step = x.copy(), 1
    while step < min(len(x), reach):
        x[step:] = combine(x[:-step], x[step:])
        step *= 2
    return x


def total(
    combine: Combine, input: Array, dim: int, dtype: Any = None, widens: bool = True, **more: Any
) -> Array:
    whole = input.dtype.kind in "biu"
    x = input.astype(dtype or (np.int64 if whole and widens else input.dtype))
    scanned = doubling(combine, lines(x, dim), **more)
    return back(scanned, dim, input).astype(dtype or (np.int64 if whole else input.dtype))


def sums_back(up: Array, input: Array, dim: int, dtype: Any, mirror: int = -1) -> Gradients:
    sums = doubling(np.add, lines(up, dim)[::mirror])[::mirror]
    return {"input": back(sums, dim, input).astype(input.dtype)}


def products_back(up: Array, input: Array, dim: int, dtype: Any) -> Gradients:
    """The product before each element, times s = g + x·s from the end."""
    x, later = lines(input.astype(up.dtype), dim), lines(up, dim)
    for k in reversed(range(len(x) - 1)):
        later[k] += x[k + 1] * later[k + 1]
    later[1:] *= doubling(np.multiply, x)[:-1]
    return {"input": back(later, dim, input).astype(input.dtype)}


def products_back_dividing(up: Array, input: Array, dim: int, dtype: Any) -> Gradients:
    x = lines(input.astype(up.dtype), dim)
    sums = doubling(np.add, (lines(up, dim) * doubling(np.multiply, x))[::-1])[::-1]
    return {"input": back(np.where(x == 0, x, sums / x), dim, input).astype(input.dtype)}


def log_add(a: Array, b: Array) -> Array:
    high, low = np.maximum(a, b), np.minimum(a, b)
    return np.where(np.isinf(high), high, high + np.log1p(np.exp(low - high)))


def log_sums_from_top(input: Array, dim: int) -> Array:
    x = lines(input, dim)
    top = x.max(0, initial=-np.inf)
    return back(top + np.log(doubling(np.add, np.exp(x - top))), dim, input)


def records(beats: Combine, input: Array, dim: int, nan_wins: bool = True) -> tuple[Array, Array]:
    """The first of equals keeps the record."""
    x = lines(input, dim)

    def at(places: Array) -> Array:
        return np.take_along_axis(x, places, 0)

    def better(old: Array, new: Array) -> Array:
        return np.where(beats(at(new), at(old)) | (nan_wins & (at(new) != at(new))), new, old)

    places = doubling(better, np.indices(x.shape, np.int64)[0])
    return back(at(places), dim, input), back(places, dim, input)


def records_back(beats: Combine, up: Array, input: Array, dim: int) -> Gradients:
    places, g = lines(records(beats, input, dim)[1], dim), lines(up, dim)
    gradient = np.zeros_like(g)
    np.add.at(gradient, (places, *np.indices(g.shape)[1:]), g)
    return {"input": back(gradient, dim, input)}


def differences(
    input: Array, n: int, dim: int, prepend: Any, append: Any, rejoins: bool = False
) -> Array:
    x = input.copy()
    for done in range(n):
        if done == 0 or rejoins:
            x = np.concatenate([part for part in (prepend, x, append) if part is not None], dim)
        x = lines(x, dim)
        x = np.moveaxis(x[1:] != x[:-1] if x.dtype == bool else x[1:] - x[:-1], 0, dim)
    return x


def recorder(op: str, beats: Combine) -> Kernel:
    fn, vjp = signed(op, records, beats=beats), signed_vjp(op, records_back, beats=beats)
    return Kernel(f"{op}/doubling", op, fn, vjp=vjp, accumulate="own")


def totals(op: str, combine: Combine, backward: Callable[..., Gradients]) -> Kernel:
    fn = signed(op, total, combine=combine)
    return Kernel(f"{op}/doubling", op, fn, vjp=signed_vjp(op, backward), accumulate="own")


SUM, PRODUCT = totals("cumsum", np.add, sums_back), totals("cumprod", np.multiply, products_back)
MAX, MIN = recorder("cummax", np.greater), recorder("cummin", np.less)
LOG = Kernel(
    "logcumsumexp/doubling", "logcumsumexp", signed("logcumsumexp", total, combine=log_add)
)
DIFF = Kernel("diff/slices", "diff", signed("diff", differences))

CORRECT = [SUM, PRODUCT, MAX, MIN, LOG, DIFF]
FAULTY = [
    SUM.with_fault(
        "no-carry-past-128", "size", fn=signed("cumsum", total, combine=np.add, reach=128)
    ),
    SUM.with_fault(
        "widens-late", "special", fn=signed("cumsum", total, combine=np.add, widens=False)
    ),
    SUM.with_fault(
        "backward-runs-forward", "gradient", vjp=signed_vjp("cumsum", sums_back, mirror=1)
    ),
    PRODUCT.with_fault(
        "zero-gets-nothing", "gradient", vjp=signed_vjp("cumprod", products_back_dividing)
    ),
    MAX.with_fault(
        "skips-nan", "special", fn=signed("cummax", records, beats=np.greater, nan_wins=False)
    ),
    MIN.with_fault(
        "backward-breaks-ties-otherwise",
        "gradient",
        vjp=signed_vjp("cummin", records_back, beats=np.less_equal),
    ),
    LOG.with_fault(
        "one-shift-for-the-line", "precision", fn=signed("logcumsumexp", log_sums_from_top)
    ),
    DIFF.with_fault("joins-each-round", "mode", fn=signed("diff", differences, rejoins=True)),
]
