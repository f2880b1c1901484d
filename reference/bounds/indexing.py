"""Bounds and gradients of the indexing operators."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import indexing
from ..arguments import Array, is_floating
from ..indexing import Writes, occurs_again, positions, read_scatter
from .expected import NAN, Alternatives, Expected, Gradients, Total
from .groups import GRADIENTS, REDUCTIONS, Groups
from .moves import with_scalar
from .precision import Precision
from .rules import expect_exact, finite_part


def gather(p: Precision, **args: Any) -> Expected:
    """Exact."""
    return expect_exact(indexing.gather(**args), p, keeps_sign=True)


def gather_gradient(
    p: Precision, upstream: Array, input: Array, dim: int, index: Array
) -> Gradients:
    """2u·|ref| + (K − 1)·v·Σ|upstream|, for an element that is read K times."""
    total = Groups(positions(input, dim, index).ravel(), upstream.ravel(), input.size).summed(p)
    return {"input": total.rounded(p).map(lambda flat: flat.reshape(input.shape))}


def scatter(p: Precision, **args: Any) -> Expected:
    """Exact. A repeated index may keep any of its values."""
    call = read_scatter(**args, scalar=True)
    expected = expect_exact(call.stored(), p, keeps_sign=True)
    if not isinstance(args["src"], np.ndarray) and is_floating(call.input):
        return with_scalar(expected, float(call.src), call.target, p)
    return with_rivals(expected, call, p)


def with_rivals(expected: Expected, writes: Writes, p: Precision) -> Expected:
    """Allow any of the values that are written to one place."""
    repeats = occurs_again(writes.target)
    at, rivals = writes.target[repeats], expect_exact(writes.values[repeats], p)
    np.bitwise_or.at(expected.special.reshape(-1), at, rivals.special)
    return replace(expected, others=(Alternatives(at, rivals.value, rivals.error),))


def input_gradient(writes: Writes, upstream: Array, p: Precision) -> Expected:
    """Pass `upstream` on to the elements of the input that are not overwritten."""
    up, hit = upstream.ravel(), np.bincount(writes.target, minlength=upstream.size) > 0
    # A kernel may multiply by a mask, so an element that is overwritten may get 0·inf = NaN.
    kept = expect_exact(np.where(hit, 0, up), p).allowing(NAN * (hit & ~np.isfinite(up)))
    return kept.map(lambda flat: flat.reshape(upstream.shape))


def scatter_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact. Where an index repeats, any one of its values may get the gradient."""
    call = read_scatter(**args, scalar=True)
    up, gradients = upstream.ravel(), {"input": input_gradient(call, upstream, p)}
    if not isinstance(args["src"], np.ndarray):
        return gradients

    wins, sent, repeats = call.is_last(), up[call.target], occurs_again(call.target)
    expected = expect_exact(call.as_src(np.where(wins, sent, 0)), p)
    other = expect_exact(call.as_src(np.where(wins, 0, sent)), p)
    expected = expected.or_else(other, call.as_src(repeats))
    groups = call.as_src(np.where(repeats & np.isfinite(sent), call.target + 1, 0)) - 1
    total = Total({"src": groups}, finite_part(up), expect_exact(up, p).error)
    expected = expected.allowing(NAN * call.as_src(repeats & ~np.isfinite(sent)))
    return gradients | {"src": replace(expected, total=total)}


def scatter_add(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + (K − 1)·v·Σ|x|, for a sum of K terms x."""
    return scatter_reduce(p, **args, reduce="sum")


def scatter_add_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact."""
    return scatter_reduce_gradient(p, upstream, **args, reduce="sum")


def scatter_reduce(p: Precision, reduce: str, include_self: bool = True, **args: Any) -> Expected:
    """For K terms x, 2u·|ref| plus: (K − 1)·v·Σ|x| for sum, 2K·v·Σ|x|/K for mean, and
    (K − 1)·v·|ref| for prod. amax and amin are exact.
    """
    call = read_scatter(**args)
    value = call.reduced(reduce, include_self)
    groups = Groups(*call.members(include_self), value.size)
    expected = REDUCTIONS[reduce](groups, value.ravel(), p)
    return expected.map(lambda flat: flat.reshape(value.shape))


def scatter_reduce_gradient(
    p: Precision, upstream: Array, reduce: str, include_self: bool = True, **args: Any
) -> Gradients:
    """Exact for sum. For mean and prod, 2u·|ref| plus v·|ref| for each rounding. For amax and amin
    it is exact, but ties may share it in any way.
    """
    call = read_scatter(**args)
    value = call.reduced(reduce, include_self).ravel()
    groups = Groups(*call.members(include_self), value.size)
    members = GRADIENTS[reduce](groups, value, upstream.ravel(), p)

    kept = call.kept(include_self)
    sources = {"input": np.full(call.input.shape, -1), "src": np.full(call.src.shape, -1)}
    sources["input"].reshape(-1)[kept] = np.arange(kept.size)
    sources["src"].reshape(-1)[call.origin] = kept.size + np.arange(call.origin.size)
    gradients = {name: members.take(source) for name, source in sources.items()}
    # An excluded input has no gradient, but a kernel that multiplies by a mask may give it NaN.
    nonfinite = groups.total(~np.isfinite(members.value) | (members.special > 0)) > 0
    dropped = (sources["input"] < 0) & nonfinite.reshape(call.input.shape)
    gradients["input"] = gradients["input"].allowing(NAN * dropped)
    if members.total is not None:
        shared = np.append(members.total.groups[""], -1)
        total = replace(members.total, groups={name: shared[at] for name, at in sources.items()})
        gradients["src"] = replace(gradients["src"], total=total)
    return gradients


def one_hot(p: Precision, **args: Any) -> Expected:
    """Exact."""
    return expect_exact(indexing.one_hot(**args), p)
