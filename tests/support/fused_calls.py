"""One call of a torch kernel, judged against a traced reference without a worker."""

import inspect

import numpy as np
import torch

from opdiff import reference as references
from opdiff.adapters.native import Arithmetic, named_results
from opdiff.adapters.tracing import trace
from opdiff.cases import catalogue
from opdiff.engine.case import Case, numpy_dtype
from opdiff.engine.judge import judge_output
from opdiff.engine.oracle import precisions
from opdiff.engine.programs.evaluation import Evaluation


def array(x):
    name = str(x.dtype).removeprefix("torch.")
    return (x.double() if x.is_floating_point() else x).detach().numpy().astype(numpy_dtype(name))


def signature(op):
    return inspect.signature(getattr(references, op)).parameters


def verdicts(reference, kernel, *tensors, gradients=True, accumulate=None, **declared):
    """Return the problems and the accuracy of each output and gradient, by name."""
    given = {f"x{i}": x for i, x in enumerate(tensors)}
    arrays = {name: array(x) for name, x in given.items()}
    program = trace("torch", reference, {n: x.clone() for n, x in given.items()}, {}, signature)
    evaluation, dtype = Evaluation(program, arrays, catalogue.load), arrays["x0"].dtype.name
    arithmetic = Arithmetic.declared(dtype, accumulate, **declared)
    p, _ = precisions(Case("program", dtype, "forward", arrays), arithmetic)
    wrt = {n: x.clone().requires_grad_() for n, x in given.items() if x.is_floating_point()}
    got = named_results(kernel(*(given | wrt).values()))
    expected = evaluation.expected(p)
    if gradients:
        floating, rng = {n: y for n, y in got.items() if y.requires_grad}, torch.Generator()
        ups = {n: torch.randn(y.shape, generator=rng).to(y.dtype) for n, y in floating.items()}
        lists = (list(each.values()) for each in (floating, wrt, ups))
        got |= dict(zip(wrt, torch.autograd.grad(*lists, materialize_grads=True), strict=True))
        expected = expected | evaluation.gradients(p, {n: array(x) for n, x in ups.items()}, wrt)
    seen = {name: array(y) for name, y in got.items()}
    with np.errstate(all="ignore"):
        return {
            n: judge_output(n, y, y.dtype.name, expected[n].given(seen)) for n, y in seen.items()
        }


def problems(*args, **kwargs):
    return [each.message for found, _ in verdicts(*args, **kwargs).values() for each in found]
