"""index_copy and index_reduce are scatters of whole slices, and have the scatters' bounds."""

from dataclasses import replace
from typing import Any

from ..arguments import Array, is_complex
from ..placement import as_scatter
from . import indexing
from .complex_rules import by_parts
from .expected import Expected, Gradients
from .precision import Precision

DATA = ("input", "source")


def index_copy(p: Precision, **args: Any) -> Expected:
    """Exact. An element at a repeated index may keep any of its values."""
    if is_complex(args["input"]):
        whole: Expected = by_parts(index_copy, DATA, p, **args)
        return whole
    return indexing.scatter(p, **as_scatter(**args))


def index_copy_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """Exact. Where an index repeats, any one of an element's values may get the gradient."""
    if is_complex(upstream):
        whole: Gradients = by_parts(index_copy_gradient, DATA, p, upstream, **args)
        return whole
    return of_source(indexing.scatter_gradient(p, upstream, **as_scatter(**args)))


def index_reduce(p: Precision, reduce: str, include_self: bool, **args: Any) -> Expected:
    """For K terms x, 2u·|ref| plus: 2K·v·Σ|x|/K for mean, and (K − 1)·v·|ref| for prod. amax and
    amin are exact.
    """
    return indexing.scatter_reduce(p, reduce, include_self, **as_scatter(**args))


def index_reduce_gradient(
    p: Precision, upstream: Array, reduce: str, include_self: bool, **args: Any
) -> Gradients:
    """For mean and prod, 2u·|ref| plus v·|ref| for each rounding. For amax and amin it is exact,
    but ties may share it in any way.
    """
    call = as_scatter(**args)
    return of_source(indexing.scatter_reduce_gradient(p, upstream, reduce, include_self, **call))


def of_source(gradients: Gradients) -> Gradients:
    """Rename a scatter's `src` to `source`, also in the total that ties must add up to."""
    source = gradients["src"]
    if source.total is not None:
        groups = {{"src": "source"}.get(n, n): x for n, x in source.total.groups.items()}
        source = replace(source, total=replace(source.total, groups=groups))
    return {"input": gradients["input"], "source": source}
