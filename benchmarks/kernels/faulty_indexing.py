"""gather, the scatters and one_hot, each with one fault."""

from typing import Any

import numpy as np

from . import faults as f
from . import slips
from .arithmetic import Arithmetic, divided, is_floating, masked
from .faults import Args, fault, noise
from .kernel import Array

GATHER, SCATTER = "gather/own-reversed", "scatter/last-wins"
ADD, REDUCE = "scatter_add/own-pairwise", "scatter_reduce/float64"

INDEX = np.array([[0, 2, 1], [2, 2, 0]])


def gathering(**args: Any) -> Any:
    return lambda: {"input": noise(3, 3), "dim": 0, "index": INDEX.copy(), **args}


def scattering(**args: Any) -> Any:
    return lambda: gathering(**{"src": noise(2, 3), **args})()


def onto(input: Any, src: Any, dtype: Any = None, **args: Any) -> Any:
    """Every value of `src` goes to the first element of `input`."""
    index = np.zeros(len(src), np.int64)
    return scattering(input=np.array(input, dtype), index=index, src=np.array(src, dtype), **args)


def labels(tensor: Any, num_classes: int = -1) -> Any:
    return lambda: {"tensor": np.asarray(tensor), "num_classes": num_classes}


def strides_of_index(right: Any, shape: tuple[int, ...], dim: int, index: Array) -> Array:
    if index.size == 0 or index.ndim < 2:
        return right(shape, dim, index)
    assumed = list(index.shape)
    assumed[dim] = shape[dim]
    return right(tuple(assumed), dim, index)


def wrapped_index(a: Args) -> dict[str, Array]:
    return {"index": np.where(a.index < 0, a.index + a.input.shape[a.dim], a.index)}


def one_past_the_end(a: Args) -> dict[str, Array]:
    return {"index": a.index - (a.index == a.input.shape[a.dim])}


def every_duplicate(right: Any, target: Array) -> Array:
    return np.arange(len(target))


def lanes_collide(right: Any, combine: np.ufunc, out: Array, target: Array, values: Array) -> None:
    """Whole vectors of 16 are gathered, combined and stored, so their duplicates are lost."""
    keys = np.arange(len(target)) // 16 * out.size + target
    whole = len(target) // 16 * 16
    kept = np.append(np.unique(keys[:whole], return_index=True)[1], np.arange(whole, len(target)))
    right(combine, out, target[kept], values[kept])


def starts_from_zero(right: Any, combine: np.ufunc, dtype: Any) -> Array:
    return np.zeros((), dtype) if combine is np.maximum else right(combine, dtype)


def starts_from_largest_finite(right: Any, combine: np.ufunc, dtype: Any) -> Array:
    start = right(combine, dtype)
    return np.nextafter(start, np.zeros_like(start)) if np.isinf(start) else start


def truncating_mean(right: Any, total: Array, count: Array) -> Array:
    return right(total, count) + (0 if is_floating(total) else (total < 0) & (total % count != 0))


def product_over_value(right: Any, group: Array, values: Array) -> Array:
    return right(group, values) * values / values


def mean_with_epsilon(right: Any, total: Array, count: Array) -> Array:
    return divided(total, count + 1e-12) if is_floating(total) else right(total, count)


def ignoring_nan(right: Any, reduce: str) -> np.ufunc:
    return {"amax": np.fmax, "amin": np.fmin}.get(reduce, right(reduce))


def scalar_via_float32(a: Args) -> dict[str, float]:
    return {"src": float(np.float32(a.src))} if isinstance(a.src, float) else {}


def at_least_two(right: Any, tensor: Array, num_classes: int) -> int:
    return max(right(tensor, num_classes), 2 if num_classes == -1 else 1)


def label_equal_to_classes(right: Any, tensor: Array, num_classes: int) -> int:
    return right(tensor - ((tensor == num_classes) & (tensor > 0)), num_classes)


# fmt: off
FAULTY = [
    fault("mode", "index-assumed-as-wide-as-input", GATHER, f.step("targets", strides_of_index),
          gathering(input=noise(3, 5))),
    fault("layout", "expanded-index-read-as-dense", GATHER,
          f.misreads("index", slips.zero_stride_as_dense),
          gathering(index=np.broadcast_to(INDEX[:, :1], (2, 3)))),
    fault("size", "uint16-offsets", GATHER,
          f.step("targets", lambda right, *args: slips.narrow(right(*args), np.uint16)),
          gathering(input=noise(300, 300), index=INDEX + 290)),
    fault("gradient", "repeated-index-counted-once", GATHER, f.step("add_rows", slips.last_write),
          gathering()),
    fault("precision", "backward-adds-in-half", "gather/float32",
          f.setting(arithmetic=Arithmetic("own", "split")),
          gathering(input=noise(1, dtype=np.float16), index=np.zeros(500, np.int64),
                    upstream=np.full(500, 0.1, np.float16))),
    fault("special", "half-subnormals-flushed", GATHER, f.result(lambda out, a: slips.flushed(out)),
          gathering(input=np.full((3, 3), 1e-6, np.float16))),
    fault("invalid", "negative-index-wraps", GATHER, f.lenient(wrapped_index),
          gathering(index=INDEX - 1)),
    fault("contract", "zero-d-result-is-1-d", GATHER, f.result(lambda out, a: np.atleast_1d(out)),
          gathering(input=noise(3), index=np.array(1))),

    fault("mode", "src-assumed-shaped-like-index", SCATTER,
          f.step("origins", lambda right, shape, index: np.arange(index.size)),
          scattering(src=noise(3, 5))),
    fault("layout", "src-assumed-contiguous", "scatter/first-wins",
          f.misreads("src", slips.as_contiguous), scattering(src=noise(3, 2).T)),
    fault("gradient", "overwritten-input-keeps-gradient", SCATTER,
          f.gradient("input", lambda right, up, a: {"input": up.copy()}), scattering()),
    fault("gradient", "losing-duplicates-get-gradient", SCATTER,
          f.in_backward(f.step("winners", every_duplicate)), scattering()),
    fault("precision", "scalar-via-float32", SCATTER, f.arguments(scalar_via_float32),
          scattering(src=0.1)),
    fault("special", "large-integers-via-float64", SCATTER, f.misreads("src", slips.via_float64),
          onto([0], [2**53 + 1])),
    fault("special", "empty-index-gives-zeros", "scatter/first-wins",
          f.result(lambda out, a: masked(np.array(a.index.size > 0), out)), onto([1.0], [])),
    fault("invalid", "index-one-past-the-end", SCATTER, f.lenient(one_past_the_end),
          scattering(index=INDEX + 1)),
    fault("contract", "writes-into-input", SCATTER, f.overwrites("input", lambda out, a: out),
          scattering()),

    fault("mode", "negative-dim-means-last", ADD,
          f.step("targets", lambda right, shape, dim, index:
                 right(shape, max(dim, -1), index) % max(np.prod(shape, dtype=int), 1)),
          scattering(dim=-2)),
    fault("size", "duplicates-collide-within-a-vector", "scatter_add/own-reversed",
          f.step("merge", lanes_collide), onto([0.0], noise(20))),
    fault("layout", "index-offset-ignored", ADD, f.misreads("index", slips.without_offset),
          scattering(index=INDEX[1:])),
    fault("layout", "expanded-upstream-read-as-dense", ADD, f.upstream(slips.zero_stride_as_dense),
          scattering(upstream=np.broadcast_to(noise(3, 3)[:1], (3, 3)))),
    fault("gradient", "input-gradient-cleared-as-in-scatter", ADD,
          f.step("gradients", lambda right, *args: right(*args[:-1], False)), scattering()),
    fault("precision", "half-atomics", "scatter_add/float32",
          f.setting(arithmetic=Arithmetic("own", "split")), onto([0], [0.1] * 500, np.float16)),
    fault("precision", "long-float64-src-via-float32", ADD,
          f.only(lambda a: a.index.size > 1024, f.misreads("src", slips.via_float32)),
          onto([0.0], noise(2000))),
    fault("invalid", "short-src-broadcast", ADD,
          f.lenient(lambda a: {"src": np.broadcast_to(a.src, a.index.shape)}),
          scattering(src=noise(1, 3))),

    fault("mode", "mean-always-counts-self", REDUCE,
          f.step("count", lambda right, target, size, include_self: right(target, size, True)),
          scattering(reduce="mean", include_self=False)),
    fault("mode", "amax-starts-from-zero", "scatter_reduce/own-last-tie",
          f.step("start", starts_from_zero),
          onto([1.0], [-2], float, reduce="amax", include_self=False)),
    fault("mode", "integer-mean-truncates", REDUCE, f.step("mean", truncating_mean),
          onto([-1], [-2], reduce="mean")),
    fault("size", "counts-saturate-at-a-byte", REDUCE,
          f.step("count", lambda right, *args: np.minimum(right(*args), 255)),
          onto([0.0], np.ones(300), reduce="mean")),
    fault("gradient", "prod-divides-by-zero", REDUCE, f.step("others", product_over_value),
          onto([0.0], [5.0], reduce="prod")),
    fault("gradient", "every-tie-gets-it-all", REDUCE,
          f.step("shares", lambda right, pull, group, tied: masked(tied, pull)),
          onto([1.0], [2.0, 2.0], reduce="amax")),
    fault("gradient", "backward-always-includes-self", "scatter_reduce/own-first-tie",
          f.backward_arguments(lambda a: {"include_self": True}),
          scattering(reduce="sum", include_self=False)),
    fault("precision", "epsilon-in-mean", REDUCE, f.step("mean", mean_with_epsilon),
          scattering(reduce="mean")),
    fault("special", "extremes-skip-nan", REDUCE, f.step("combiner", ignoring_nan),
          onto([1.0], [np.nan], reduce="amin")),
    fault("special", "extremes-start-finite", REDUCE, f.step("start", starts_from_largest_finite),
          onto([1.0], [-np.inf], reduce="amax", include_self=False)),
    fault("invalid", "unknown-reduce-sums", REDUCE,
          f.lenient(lambda a: {"reduce": "sum"}), scattering(reduce="median")),

    fault("mode", "infers-at-least-two-classes", "one_hot/assign", f.step("classes", at_least_two),
          labels([0, 0])),
    fault("size", "labels-narrowed-to-a-byte", "one_hot/compare",
          f.step("encode", lambda right, flat, classes: right(flat.astype(np.uint8), classes)),
          labels([300])),
    fault("layout", "labels-read-in-memory-order", "one_hot/assign",
          f.misreads("tensor", slips.dense_as_contiguous), labels(INDEX.T)),
    fault("special", "empty-tensor-loses-its-shape", "one_hot/compare",
          f.result(lambda out, a: out if out.size else out.reshape(0, out.shape[-1])),
          labels(np.zeros((2, 0), np.int64), 3)),
    fault("invalid", "label-equal-to-num-classes", "one_hot/compare",
          f.step("classes", label_equal_to_classes), labels([0, 3], 3)),
    fault("contract", "float32-result", "one_hot/assign",
          f.result(lambda out, a: out.astype(np.float32)), labels([0, 1])),
]
# fmt: on
