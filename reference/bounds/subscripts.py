"""Bounds and gradients of writing through a subscript."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array, flag, in_double, is_floating
from ..indexing import Writes, occurs_again
from ..order import same
from ..sets import distinct_values
from ..subscripts import read_index_put, read_setitem
from .expected import NAN, Expected, Gradients, Total, unjudged
from .groups import Groups, sums
from .indexing import input_gradient, with_rivals
from .moves import sent_back, with_scalar
from .precision import Precision
from .rules import expect_exact, finite_part


def setitem(p: Precision, **args: Any) -> Expected:
    """Exact. A repeated index may keep any of its values."""
    writes = read_setitem(**args)
    if isinstance(args["value"], int | float) and is_floating(writes.input):
        expected = expect_exact(writes.stored(), p, keeps_sign=True)
        return with_scalar(expected, args["value"], writes.target, p)
    return stored(writes, p)


def setitem_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact, but 2u·|ref| + (K − 1)·v·Σ|upstream| for a value that is stored K times. Where an
    index repeats, only the value that was kept gets the gradient.
    """
    gradients = stored_gradients(read_setitem(**args), "value", upstream, p)
    return {name: x for name, x in gradients.items() if not isinstance(args[name], int | float)}


def index_put(p: Precision, accumulate: bool, **args: Any) -> Expected:
    """Exact, and a repeated index may keep any of its values. With accumulate,
    2u·|ref| + (K − 1)·v·Σ|x| for a sum of K terms x.
    """
    writes = read_index_put(**args)
    if not flag("accumulate", accumulate):
        return stored(writes, p)
    value = writes.added()
    expected = sums(Groups(*writes.members(include_self=True), value.size), value.ravel(), p)
    return expected.map(lambda flat: flat.reshape(value.shape))


def index_put_gradient(p: Precision, upstream: Array, accumulate: bool, **args: Any) -> Gradients:
    """Exact, but 2u·|ref| + (K − 1)·v·Σ|upstream| for a value that is used K times. Without
    accumulate, only the value that a repeated index kept gets the gradient.
    """
    writes = read_index_put(**args)
    if not accumulate:
        return stored_gradients(writes, "values", upstream, p)
    return {"input": expect_exact(upstream, p), "values": of_every_write(writes, upstream, p)}


def of_every_write(writes: Writes, upstream: Array, p: Precision) -> Expected:
    return sent_back(upstream.ravel()[writes.target], writes.origin, writes.src.shape, p)


def stored(writes: Writes, p: Precision) -> Expected:
    expected = expect_exact(writes.stored(), p, keeps_sign=True)
    return with_rivals(expected, writes, p) if occurs_again(writes.target).any() else expected


def stored_gradients(writes: Writes, name: str, upstream: Array, p: Precision) -> Gradients:
    kept = input_gradient(writes, upstream, p)
    if not occurs_again(writes.target).any():
        return {"input": kept, name: of_every_write(writes, upstream, p)}

    def chosen(seen: Mapping[str, Array]) -> Expected:
        out = in_double(seen.get("out", writes.input)).ravel()[writes.target]
        shown = same(out, writes.values) & ("out" in seen)
        # If the output holds none of an index's values, it says nothing about the choice.
        unknown = np.bincount(writes.target, shown)[writes.target] == 0
        return of_one_write(writes, name, shown | unknown, upstream, p)

    of_any = of_one_write(writes, name, np.ones(writes.target.size, bool), upstream, p)
    return {"input": kept, name: replace(of_any, chosen=chosen)}


def of_one_write(
    writes: Writes, name: str, may_win: Array, upstream: Array, p: Precision
) -> Expected:
    """Bound the gradient of the source, if one of the writes in `may_win` is kept at each place."""
    up, shape, size = upstream.ravel(), writes.src.shape, writes.src.size

    def in_source(origins: Array) -> Array:
        return np.asarray(np.bincount(origins, minlength=size) > 0).reshape(shape)

    last = np.full(up.size, -1)
    last[writes.target[may_win]] = writes.origin[may_win]
    expected = sent_back(up, last, shape, p)
    lost = occurs_again(writes.target) & ~np.isfinite(up[writes.target])
    expected = expected.allowing(NAN * in_source(writes.origin[lost]))

    target, origin = np.divmod(
        distinct_values((writes.target * size + writes.origin)[may_win]), size
    )
    rivals, shared = occurs_again(target), occurs_again(origin)
    # A value that is broadcast to several places may win any subset of them.
    unsure = np.isin(target, target[rivals & shared])
    rivals &= ~unsure
    other, group = np.zeros(size), np.full(size, -1)
    other[origin[rivals]] = np.where(last[target] == origin, 0, up[target])[rivals]
    group[origin[rivals]] = np.where(np.isfinite(up[target]), target, -1)[rivals]
    expected = expected.or_else(expect_exact(other.reshape(shape), p), in_source(origin[rivals]))
    total = Total({name: group.reshape(shape)}, finite_part(up), expect_exact(up, p).error)
    return replace(unjudged(expected, in_source(origin[unsure])), total=total)
