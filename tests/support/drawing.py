"""Generated cases, and the judge's verdict on a given output."""

from itertools import islice

import numpy as np

from opdiff.adapters.native import Arithmetic
from opdiff.cases import catalogue
from opdiff.engine.case import map_upstream
from opdiff.engine.domain import Domain
from opdiff.engine.generate import Recipe, recipes
from opdiff.engine.judge import judge_output
from opdiff.engine.oracle import Oracle, precisions
from opdiff.reference.arguments import in_double
from opdiff.reference.bounds.precision import Precision

OPS = list(catalogue.FAMILY_OF)


def drawn(name, check, dtype, count, seed=0, small=False):
    """Return the cases of a run, or small ones."""
    domain = Domain(catalogue.load(name))
    offered = islice(recipes(domain.op, check, dtype, seed, domain.scope), max(12 * count, 128))
    offered = map(Recipe.small, offered) if small else offered
    return [case for _, case in islice(domain.drawn(offered), count)]


def expect(name, dtype="float32", accumulate=None, upstream=None, **args):
    """Return what is allowed for the output or, given an upstream gradient, for each gradient.

    An operator with several floating outputs takes a tuple of upstream gradients.
    """
    if isinstance(accumulate, bool):
        # index_put has a parameter of this name.
        args, accumulate = args | {"accumulate": accumulate}, None
    op, p = catalogue.load(name), Precision.of(dtype, accumulate)
    with np.errstate(all="ignore"):
        if upstream is None:
            return op.bound(p, **op.complete(args))
        upstream = map_upstream(lambda each: in_double(np.asarray(each)), upstream)
        return op.gradient(p, upstream, **op.complete(args))


def expected_of(case):
    """What is allowed for each output of a case, by name."""
    oracle = Oracle(catalogue.load(case.op), case)
    forward, backward = precisions(case, Arithmetic())
    with np.errstate(all="ignore"):
        return oracle.forward(forward) | (oracle.backward(backward) if case.wrt else {})


def allows(expected, answer):
    got = np.asarray(answer, expected.value.dtype).reshape(expected.value.shape)
    with np.errstate(all="ignore"):
        return not judge_output("out", got, got.dtype.name, expected)[0]


def image(rows, dtype="float32"):
    return np.array(rows, dtype)[None, None]
