"""Cases that are made from another case, to show what its own data would hide."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..reference.arguments import Array, is_floating
from .case import Case, numpy_dtype
from .spec import OpSpec

KEPT_TERMS = 8


def beside(op: OpSpec, stored: Case) -> Iterator[Case]:
    """Yield valid calls like a stored one, which may be of a related operator, with every gradient.

    They have its own data; those, followed by ordinary data; and only a few terms.
    """
    case, rng = replace(stored.forward_only(), op=op.name), np.random.default_rng(0)
    if not case.args.keys() <= op.parameters.keys() or not is_valid(op, case):
        return

    def ordinary(shape: tuple[int, ...], dtype: str) -> Array:
        return np.asarray(rng.uniform(0.25, 1, shape)).astype(numpy_dtype(dtype))

    case = with_every_tensor(op, case)
    data = {name: x for name, x in case.tensors.items() if is_floating(x) and x.ndim}
    longer = {
        name: np.concatenate([x, ordinary(x.shape, x.dtype.name)]) for name, x in data.items()
    }
    others = [case.with_tensors(longer), thinned(case, next(iter(data)))] if data else []
    for each in (case, *(other for other in others if is_valid(op, other))):
        wrt = tuple(n for n in each.tensors_of(op.differentiable) if is_floating(each.tensors[n]))
        if wrt and op.has_gradient(each.dtype):
            each = op.with_upstream(replace(each, wrt=wrt), ordinary)
        yield each.reclassified()


def with_every_tensor(op: OpSpec, case: Case) -> Case:
    """Add the optional vectors, such as a bias, whose length is that of some axis of the call."""
    lengths = sorted({n for x in case.tensors.values() for n in x.shape})
    for name in op.differentiable:
        if op.complete(case.args)[name] is None and "float" in case.dtype:
            vectors = (np.ones(n, numpy_dtype(case.dtype)) for n in lengths)
            fuller = (replace(case, args=op.trimmed({**case.args, name: x})) for x in vectors)
            case = next((each for each in fuller if is_valid(op, each)), case)
    return case


def is_valid(op: OpSpec, case: Case) -> bool:
    return case.broken is None and case.dtype in op.dtypes and op.refusal(case.args) is None


def thinned(case: Case, name: str) -> Case:
    """Return the case with a few elements of one tensor made positive, and the others zero."""
    x = case.tensors[name]
    places = np.linspace(0, x.size - 1, min(KEPT_TERMS, x.size)).astype(int)
    kept = np.zeros(x.size, x.dtype)
    kept[places] = abs(x.ravel()[places])
    return case.with_tensors({name: kept.reshape(x.shape)})
