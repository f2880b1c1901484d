"""Reductions in NumPy, in the data's own precision. Each is a function of rows of terms."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Gradients, Kernel

Rowwise = Callable[..., Any]
WIDE = ("float64", "float32")
FLOATS = (*WIDE, "float16")
NUMBERS = (*FLOATS, "int64", "int32", "uint8")


def as_rows(x: Array, dim: Any, keepdim: bool = False) -> tuple[Array, list[int]]:
    """The rows, and the shape of the result."""
    dims = range(x.ndim) if dim is None else np.atleast_1d(dim)
    axes = sorted(int(d) % x.ndim for d in dims) if x.ndim else []
    shape = [1 if a in axes else n for a, n in enumerate(x.shape) if keepdim or a not in axes]
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    return moved.reshape(prod(shape), prod(x.shape[a] for a in axes)), shape


def forward(op: str, rowwise: Rowwise, checks: bool = True) -> Callable[..., Any]:
    def fn(input: Array, dim: Any = None, **options: Any) -> Any:
        if checks:
            getattr(reference, op)(input, dim, **options)
        dtype, keepdim = options.pop("dtype", None), options.pop("keepdim", False)
        with np.errstate(all="ignore"):
            rows, shape = as_rows(input.astype(dtype or input.dtype), dim, keepdim)
            out = rowwise(rows, **options)
        if not isinstance(out, tuple):
            return out.astype(dtype or out.dtype).reshape(shape)
        return out[0].reshape(shape) if dim is None else tuple(x.reshape(shape) for x in out)

    return fn


def backward(rowwise: Rowwise) -> Callable[..., Gradients]:
    def vjp(upstream: Array, input: Array, dim: Any = None, **options: Any) -> Gradients:
        dtype, _ = options.pop("dtype", None), options.pop("keepdim", False)
        rows, _ = as_rows(input.astype(dtype or input.dtype), dim)
        places, _ = as_rows(np.arange(input.size).reshape(input.shape), dim)
        gradient = np.zeros(input.size, input.dtype)
        with np.errstate(all="ignore"):
            gradient[places] = rowwise(rows, upstream.reshape(-1, 1), **options)
        return {"input": gradient.reshape(input.shape)}

    return vjp


def divided(x: Array, count: Any) -> Array:
    """A count need not fit the data's type."""
    return np.asarray(x / np.asarray(count, np.float64)).astype(x.dtype)


def total(x: Array) -> Array:
    return x.sum(1, x.dtype if x.dtype.kind not in "biu" else np.int64)


def average(x: Array) -> Array:
    return divided(total(x), x.shape[1])


def zeroed(x: Array) -> Array:
    return np.where(np.isnan(x), np.zeros((), x.dtype), x)


def product(x: Array) -> Array:
    return x.prod(1, x.dtype if x.dtype.kind not in "biu" else np.int64)


def product_of_others(x: Array, up: Array) -> Array:
    def before(x: Array) -> Array:
        return np.concatenate([np.ones((len(x), 1), x.dtype), x], 1).cumprod(1)[:, :-1]

    return before(x) * before(x[:, ::-1])[:, ::-1] * up


def to_first(x: Array, up: Array) -> Array:
    return np.where(np.arange(x.shape[1]) == x.argmax(1, keepdims=True), up, 0)


def deviations(x: Array) -> Array:
    return np.asarray(x - average(x)[:, None])


def two_passes(x: Array, correction: float) -> Array:
    return divided(total(deviations(x) ** 2), max(x.shape[1] - correction, 0))


def variance_gradient(x: Array, up: Array, correction: float) -> Array:
    return divided(2 * up * deviations(x), max(x.shape[1] - correction, 0))


def raw_moments(x: Array, correction: float) -> Array:
    """E[x²] − E[x]²."""
    return divided(total(x * x) - total(x) * average(x), max(x.shape[1] - correction, 0))


def welford(x: Array, correction: float) -> Array:
    mean = squares = np.zeros(len(x), x.dtype)
    for count, term in enumerate(x.T, 1):
        step = term - mean
        mean = mean + divided(step, count)
        squares = squares + step * (term - mean)
    return divided(squares, max(x.shape[1] - correction, 0))


def shifted_exponentials(x: Array) -> Array:
    top = np.nan_to_num(x.max(1, initial=-np.inf), posinf=0, neginf=0)
    return np.asarray(top + np.log(total(np.exp(x - top[:, None]))))


def softmax(x: Array, up: Array) -> Array:
    terms = np.exp(x - x.max(1, keepdims=True, initial=-np.inf))
    return np.asarray(terms / total(terms)[:, None] * up)


def middle(x: Array, lower: bool = True) -> tuple[Array, Array]:
    order = np.argpartition(x, [rank := (x.shape[1] - lower) // 2, -1], 1)
    place = np.where(np.isnan(x).any(1), order[:, -1], order[:, rank])
    return x[np.arange(len(x)), place], place


def quantiles(nearest: Callable[[Array], Array]) -> Callable[..., Array]:
    def fn(
        input: Array, q: Any, dim: Any = None, keepdim: bool = False, interpolation: str = "linear"
    ) -> Array:
        reference.quantile(input, q, dim, keepdim, interpolation=interpolation)
        rows, shape = as_rows(input, dim, keepdim)
        at = np.asarray(q, input.dtype).ravel() * (rows.shape[1] - 1)
        ranks = {"lower": [np.floor], "higher": [np.ceil], "nearest": [nearest]}
        ends = [f(at).astype(int) for f in ranks.get(interpolation, [np.floor, np.ceil])]
        out, *above = (np.sort(rows, 1)[:, end] for end in ends)
        with np.errstate(all="ignore"):
            if above:
                out = out + (above[0] - out) * (at % 1 if interpolation == "linear" else 0.5)
        out = np.where(np.isnan(rows).any(1, keepdims=True), np.nan, out)
        return out.T.reshape([*np.shape(q), *shape])

    return fn


def with_index(x: Array, place: Array) -> tuple[Array, Array]:
    return x[np.arange(len(x)), place], place


def norms(squares_in: str = "float32") -> Callable[..., Array]:
    def fn(
        input: Array, ord: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
    ) -> Array:
        reference.linalg_vector_norm(input, ord, dim, keepdim, dtype)
        rows, shape = as_rows(abs(input.astype(dtype or input.dtype)), dim, keepdim)
        x = rows.astype(np.promote_types(rows.dtype, squares_in))
        with np.errstate(all="ignore"):
            if np.isinf(ord):
                out = x.max(1) if ord > 0 else x.min(1)
            else:
                out = total(x**ord) ** (1 / ord) if ord else total(x != 0)
            return np.asarray(out.astype(rows.dtype).reshape(shape))

    return fn


def truth(x: Array, answer: Any) -> Array:
    return np.asarray(answer, np.uint8 if x.dtype == np.uint8 else bool)


ROWWISE: dict[str, tuple[Rowwise, Rowwise | None, tuple[str, ...]]] = {
    "sum": (total, lambda x, up: up, NUMBERS),
    "nansum": (lambda x: total(zeroed(x)), lambda x, up: up * ~np.isnan(x), NUMBERS),
    "mean": (average, lambda x, up: divided(up, x.shape[1]), FLOATS),
    "nanmean": (lambda x: divided(total(zeroed(x)), total(~np.isnan(x))), None, FLOATS),
    "prod": (product, product_of_others, NUMBERS),
    "amax": (lambda x: x.max(1), to_first, NUMBERS),
    "amin": (lambda x: x.min(1), lambda x, up: to_first(-x, up), NUMBERS),
    "max": (lambda x: with_index(x, x.argmax(1)), to_first, NUMBERS),
    "min": (lambda x: with_index(x, x.argmin(1)), lambda x, up: to_first(-x, up), NUMBERS),
    "argmax": (lambda x: x.argmax(1), None, NUMBERS),
    "argmin": (lambda x: x.argmin(1), None, NUMBERS),
    "var": (two_passes, variance_gradient, FLOATS),
    "std": (lambda x, correction: np.sqrt(two_passes(x, correction)), None, FLOATS),
    "logsumexp": (shifted_exponentials, softmax, FLOATS),
    "median": (middle, None, NUMBERS),
    "all": (lambda x: truth(x, total(x == 0) == 0), None, NUMBERS),
    "any": (lambda x: truth(x, total(x != 0) > 0), None, NUMBERS),
    "count_nonzero": (lambda x: total(x != 0), None, NUMBERS),
}
KERNELS = {
    op: Kernel(
        f"{op}/rows",
        op,
        forward(op, fn),
        vjp=vjp and backward(vjp),
        dtypes=dtypes,
        accumulate="own",
    )
    for op, (fn, vjp, dtypes) in ROWWISE.items()
}
QUANTILE = Kernel("quantile/sorted", "quantile", quantiles(np.rint))
WELFORD = Kernel(
    "var/welford",
    "var",
    forward("var", welford),
    accumulate="own",
    dtypes=FLOATS,
    where=lambda a: a["input"].size < 3000,
)
NORM = Kernel("linalg_vector_norm/rows", "linalg_vector_norm", norms(), dtypes=FLOATS)
CORRECT = [*KERNELS.values(), NORM, QUANTILE, WELFORD]


def faulty(op: str, fault: str, kind: str, rowwise: Rowwise) -> Kernel:
    if kind == "gradient":
        return KERNELS[op].with_fault(fault, kind, vjp=backward(rowwise))
    return KERNELS[op].with_fault(fault, kind, fn=forward(op, rowwise))


def whole_vectors(x: Array) -> Array:
    return x[:, : x.shape[1] // 16 * 16] if x.shape[1] > 16 else x


def in_float32(x: Array) -> Array:
    return total(x.astype(np.float32)).astype(x.dtype) if x.dtype == np.float64 else total(x)


FAULTY = [
    faulty("sum", "float32_total", "precision", in_float32),
    faulty("nansum", "clamps_infinity", "special", lambda x: total(np.nan_to_num(x))),
    faulty("mean", "zero_for_nothing", "special", lambda x: divided(total(x), max(x.shape[1], 1))),
    faulty("nanmean", "counts_nan", "mode", lambda x: average(zeroed(x))),
    faulty("prod", "divides_by_factor", "gradient", lambda x, up: up * product(x)[:, None] / x),
    faulty("amax", "ties_get_it_all", "gradient", lambda x, up: up * (x == x.max(1)[:, None])),
    faulty("amin", "skips_nan", "special", lambda x: np.fmin.reduce(x, 1)),
    faulty(
        "max", "gradient_to_last_tie", "gradient", lambda x, up: to_first(x[:, ::-1], up)[:, ::-1]
    ),
    faulty("min", "drops_tail", "size", lambda x: with_index(x, whole_vectors(x).argmin(1))),
    NORM.with_fault("powers_in_float16", "precision", fn=norms("float16")),
    faulty("argmax", "last_tie", "mode", lambda x: x.shape[1] - 1 - x[:, ::-1].argmax(1)),
    KERNELS["argmin"].with_fault(
        "dim_wraps", "invalid", fn=forward("argmin", lambda x: x.argmin(1), checks=False)
    ),
    faulty("var", "raw_moments", "precision", raw_moments),
    faulty("var", "biased_gradient", "gradient", lambda x, up, **_: variance_gradient(x, up, 0)),
    faulty("std", "raw_moments", "precision", lambda x, **c: np.sqrt(abs(raw_moments(x, **c)))),
    faulty("logsumexp", "no_shift", "special", lambda x: np.log(total(np.exp(x)))),
    faulty("median", "upper_middle", "mode", lambda x: middle(x, lower=False)),
    QUANTILE.with_fault("half_rounds_up", "mode", fn=quantiles(lambda at: np.floor(at + 0.5))),
    faulty("all", "drops_tail", "size", lambda x: truth(x, whole_vectors(x).all(1))),
    faulty("any", "only_positive", "mode", lambda x: truth(x, (x > 0).any(1))),
    faulty("count_nonzero", "byte_counter", "size", lambda x: total(x != 0) % 256),
]
