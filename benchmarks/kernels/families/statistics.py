"""The statistics in NumPy, and a twin of each with one fault."""

import inspect
from collections import Counter
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Kernel

Formula = Callable[..., Any]


def widened(x: Any) -> Any:
    """Return a floating or complex tensor in double precision, and anything else as it is."""
    if isinstance(x, list | tuple):
        return type(x)(map(widened, x))
    if not isinstance(x, np.ndarray) or x.dtype.kind in "biu":
        return x
    return x.astype(complex if x.dtype.kind == "c" else float)


def call_of(op: str, formula: Formula) -> Formula:
    """With the operator's signature, refusals and types. `formula` computes in double precision."""
    definition = getattr(reference, op)

    @wraps(definition)
    def fn(*given: Any, **named: Any) -> Any:
        with np.errstate(all="ignore"):
            right = definition(*given, **named)
            bound = inspect.signature(definition).bind(*given, **named)
            bound.apply_defaults()
            first = bound.args[0][0] if "tensors" in bound.arguments else bound.args[0]
            out = formula(**{name: widened(x) for name, x in bound.arguments.items()})

            def typed(x: Any, like: Array) -> Array:
                if like.dtype.kind != "f":
                    return np.asarray(x).astype(
                        first.dtype if like.dtype.kind == "c" else like.dtype
                    )
                floating = first.dtype.kind not in "biu" or op == "histc"
                return np.asarray(x).astype(first.real.dtype if floating else np.float32)

            return tuple(map(typed, out, right)) if isinstance(right, tuple) else typed(out, right)

    return fn


def twins(op: str, formula: Formula, *faults: tuple[str, str, Formula]) -> list[Kernel]:
    """Return the correct kernel, and then a twin for each name, kind and formula of a fault."""
    base = Kernel(f"{op}/numpy", op, call_of(op, formula))
    return [base, *(base.with_fault(name, kind, fn=call_of(op, fn)) for name, kind, fn in faults)]


def by_line(pick: Callable[[Array], int], input: Array, dim: int | None, keepdim: bool) -> Any:
    """Return the term of each line whose index `pick` finds, and with a `dim` that index."""
    lines = input.ravel() if dim is None or not input.ndim else np.moveaxis(input, dim, -1)
    found = [pick(line) for line in lines.reshape(-1, lines.shape[-1])]
    at = np.array(found, np.int64).reshape(lines.shape[:-1])
    values = np.take_along_axis(lines, at[..., None], -1)[..., 0]
    if dim is None:
        return values.reshape((1,) * input.ndim * keepdim)
    return tuple(np.expand_dims(x, dim) if keepdim and input.ndim else x for x in (values, at))


def most_frequent(line: Array) -> int:
    counts = Counter(line.tolist())
    return int(np.argmax([counts.get(x, 1) for x in line.tolist()]))


def longest_run(line: Array) -> int:
    runs = np.cumsum(np.append(True, line[1:] != line[:-1]))
    return int(np.argmax(runs == np.bincount(runs).argmax()))


def middle(line: Array, upper: bool = False) -> int:
    return int(line.argsort()[max((line == line).sum() - 1 + upper, 0) // 2])


def nanquantile(input: Array, skips: bool = True, **args: Any) -> Any:
    if not skips:
        return reference.quantile(input, **args)
    dim, keepdim = args.pop("dim"), args.pop("keepdim")
    lines = input.ravel() if dim is None or not input.ndim else np.moveaxis(input, dim, -1)
    out = np.full(np.shape(args["q"]) + lines.shape[:-1], np.nan)
    for at in np.ndindex(lines.shape[:-1]):
        if (terms := lines[at][lines[at] == lines[at]]).size:
            out[..., *at] = reference.quantile(terms, **args)
    return out.reshape(np.shape(args["q"]) + reference.sum(input, dim, keepdim).shape)


def histc(input: Array, bins: int, min: float, max: float, closed: bool = True) -> Any:
    x = input.astype(float).ravel()
    low, high = (x.min(), x.max()) if min == max and x.size else (min, max)
    low, high = low - (low == high), high + (low == high)
    x = x[(x >= low) & ((x <= high) if closed else (x < high))]
    share = np.linspace(0, 1, bins + 1)[1:-1]
    return np.bincount(
        np.searchsorted(low * (1 - share) + high * share, x, "right"), minlength=bins
    )


def norm(x: Array, p: float, axis: Any = None, keepdims: bool = False) -> Any:
    x = np.asarray(abs(x), np.longdouble)
    if np.isinf(p):
        return (
            x.max(axis, keepdims=keepdims, initial=0) if p > 0 else x.min(axis, keepdims=keepdims)
        )
    if p == 0:
        return (x != 0).sum(axis, keepdims=keepdims)
    return (x**p).sum(axis, keepdims=keepdims) ** (1 / np.longdouble(p))


def renorm(input: Array, p: float, dim: int, maxnorm: float, always: bool = False) -> Any:
    others = tuple(axis for axis in range(input.ndim) if axis != dim % input.ndim)
    lengths = norm(input, p, others, keepdims=True)
    return np.where((lengths > maxnorm) | always, input * (maxnorm / lengths), input)


def areas(y: Array, x: Array | None, dx: float | None, dim: int, rule: str = "trapezoid") -> Array:
    lines = np.moveaxis(y * 1.0, dim, -1)
    widths: Any = 1 if dx is None else dx
    if x is not None:
        points = np.array(x * 1.0, ndmin=y.ndim)
        widths = np.diff(points if x.ndim == 1 else np.moveaxis(points, dim, -1))
    if rule == "even" and x is not None:
        widths = np.broadcast_to(widths[..., :1], widths.shape)
    right = lines[..., :-1] if rule == "left" else lines[..., 1:]
    return np.asarray((lines[..., :-1] + right) / 2 * widths)


def cov(
    input: Array,
    correction: int = 1,
    fweights: Any = None,
    aweights: Any = None,
    centred: bool = True,
) -> Any:
    x = np.atleast_2d(input * 1.0)
    a = np.ones(x.shape[1]) if aweights is None else aweights
    w = a * (1 if fweights is None else fweights)
    mean = (x * w).sum(1, keepdims=True) / w.sum()
    sums = ((x - mean) * w) @ (x - mean).conj().T
    if not centred:
        sums = (x * w) @ x.conj().T - w.sum() * mean * mean.conj().T
    out = sums / np.maximum(w.sum() - correction * ((w @ a) / w.sum() if len(w) else 1), 0)
    return out.reshape(()) if len(x) == 1 else out


def corrcoef(input: Array, guard: float = 0) -> Any:
    c = np.atleast_2d(cov(input))
    spread = np.sqrt(c.diagonal().real) + guard
    r = c / spread / spread[:, None]
    return r.reshape(()) if len(c) == 1 else r


def running(**args: Any) -> Any:
    return np.moveaxis(areas(**args).cumsum(-1), -1, args["dim"])


def diagonal_sum(input: Array, square: bool = False) -> Any:
    step = (len(input) if square else input.shape[1]) + 1
    return input.ravel()[::step][: min(input.shape)].sum(dtype=np.result_type(input, np.int64))


EVERY = [
    twins(
        "mode",
        partial(by_line, most_frequent),
        ("unsorted-runs", "mode", partial(by_line, longest_run)),
    ),
    twins(
        "nanmedian",
        partial(by_line, middle),
        ("upper-middle", "mode", partial(by_line, partial(middle, upper=True))),
    ),
    twins(
        "nanquantile", nanquantile, ("nan-spreads", "special", partial(nanquantile, skips=False))
    ),
    twins("histc", histc, ("max-left-out", "mode", partial(histc, closed=False))),
    twins(
        "dist",
        lambda input, other, p: norm(input - other, p),
        (
            "difference-of-norms",
            "mode",
            lambda input, other, p: abs(norm(input, p) - norm(other, p)),
        ),
    ),
    twins("renorm", renorm, ("short-slices-grow", "mode", partial(renorm, always=True))),
    twins("trace", diagonal_sum, ("taken-for-square", "size", partial(diagonal_sum, square=True))),
    twins(
        "trapezoid",
        lambda **args: areas(**args).sum(-1),
        ("first-width-for-all", "mode", lambda **args: areas(**args, rule="even").sum(-1)),
    ),
    twins(
        "cumulative_trapezoid", running, ("left-rectangles", "mode", partial(running, rule="left"))
    ),
    twins("cov", cov, ("one-pass", "precision", partial(cov, centred=False))),
    twins("corrcoef", corrcoef, ("guarded-divisor", "precision", partial(corrcoef, guard=1e-8))),
]
CORRECT = [correct for correct, *_ in EVERY]
FAULTY = [kernel for _, *faulty in EVERY for kernel in faulty]
