"""Run a traced program through the NumPy references, and compare it with the framework."""

import inspect
from functools import cache

import numpy as np
import pytest

from opdiff import reference
from opdiff.adapters.native import UPDATED, flat_results, items_of, named_results
from opdiff.adapters.program import DETACH, Value
from opdiff.adapters.tracing import framework_of, held_tensors, trace
from opdiff.adapters.tracing.promotion import is_data


def table(**functions):
    return pytest.mark.parametrize("function", functions.values(), ids=functions)


@cache
def signatures(op):
    return inspect.signature(getattr(reference, op)).parameters


def traced(framework, function, *args):
    named = {f"x{i}": x for i, x in enumerate(args)}
    return trace(framework, function, named, held_tensors(framework, function), signatures)


def evaluate(program, inputs, frozen=None):
    """Return every value of a program. A detach gives its value in `frozen`, if there is one."""
    known = {**program.constants, **{program.inputs[name]: x for name, x in inputs.items()}}

    def filled(x):
        if isinstance(x, list | tuple):
            return type(x)(map(filled, x))
        return known[x] if isinstance(x, Value) else x

    for step in program.steps:
        data = {name: x for name, x in step.args.items() if is_data(step.op, name, x)}
        assert len({x.dtype for _, x in items_of(data) if isinstance(x, Value)}) <= 1, step
        args = {name: filled(x) for name, x in step.args.items()}
        with np.errstate(all="ignore"):
            if step.op == DETACH:
                results = frozen[step.results[0]] if frozen else args["input"]
            else:
                results = getattr(reference, step.op)(**args)
        for value, x in zip(step.results, flat_results(results), strict=False):
            x = np.asarray(x)
            known[value] = x = x.astype(float) if "float" in x.dtype.name else x
            assert x.shape == value.shape, step
            assert x.dtype == (float if "float" in value.dtype else value.dtype), step
    return known


def assert_traces(framework, function, *args, tolerance=1e-9, gradient=True):
    """The program gives the framework's results and writes, and its slope in a random direction."""
    native, rng = framework_of(framework), np.random.default_rng(0)
    held = held_tensors(framework, function)
    program = traced(framework, function, *args)
    leaves = [x.detach().clone() if native.is_tensor(x) else x for x in args]
    given = {f"x{i}": x for i, x in enumerate(leaves) if native.is_tensor(x)} | held
    inputs = {name: native.values(x) for name, x in given.items()}
    floating = [name for name, x in program.inputs.items() if "float" in x.dtype and gradient]
    for name in floating:
        given[name].requires_grad = True
    copies = [x.clone() if native.is_tensor(x) else x for x in leaves]
    results = named_results(flat_results(function(*copies)))
    after = {f"{UPDATED}x{i}": x for i, x in enumerate(copies) if native.is_tensor(x)}

    known = evaluate(program, inputs)
    assert [name for name in program.outputs if not name.startswith(UPDATED)] == list(results)
    for name, x in (results | after).items():
        value = program.outputs.get(name) or program.inputs[name.removeprefix(UPDATED)]
        assert (value.dtype, value.shape) == native.layout(x)[1:3], name
        np.testing.assert_allclose(
            known[value], native.values(x), tolerance, tolerance, err_msg=name
        )
    for read in program.reads:
        np.testing.assert_allclose(known[read.value], read.got, tolerance, tolerance)

    if floating and tolerance < 1e-6:
        weights = {
            n: rng.normal(size=tuple(x.shape)) for n, x in results.items() if x.is_floating_point()
        }
        direction = {name: rng.normal(size=inputs[name].shape) for name in floating}

        def loss(step):
            moved = inputs | {name: inputs[name] + step * direction[name] for name in floating}
            values = evaluate(program, moved, frozen=known)
            return sum((values[program.outputs[name]] * w).sum() for name, w in weights.items())

        tensor = __import__(framework).as_tensor
        attached = [name for name in weights if results[name].requires_grad]
        if attached:
            sum((results[name] * tensor(weights[name])).sum() for name in attached).backward()
        grads = {name: given[name].grad for name in floating if given[name].grad is not None}
        slope = sum((native.values(grad) * direction[name]).sum() for name, grad in grads.items())
        np.testing.assert_allclose((loss(1e-6) - loss(-1e-6)) / 2e-6, slope, 1e-5, 1e-6)
    return program
