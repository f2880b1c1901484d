"""Inside a program an operator has the values and gradients that it has by itself."""

import numpy as np
import pytest
from drawing import OPS, drawn, expected_of

from opdiff.adapters.native import named_results
from opdiff.adapters.program import Program, Step, Value
from opdiff.cases import catalogue
from opdiff.cases.programs import DEFINITIONS
from opdiff.engine.judge import judge_values
from opdiff.engine.programs.evaluation import Evaluation
from opdiff.reference.arguments import is_floating
from opdiff.reference.bounds.precision import Precision


def program_of(case):
    op = catalogue.load(case.op)
    tensors = {n: x for n, x in case.tensors.items() if n not in case.upstreams}
    inputs = {n: Value(i, x.dtype.name, x.shape) for i, (n, x) in enumerate(tensors.items())}
    outputs = {
        name: Value(1000 + i, op.dtype_for(case, name, x), x.shape)
        for i, (name, x) in enumerate(named_results(op.results(case.args)).items())
    }
    step = Step(case.op, case.with_tensors(inputs).args, tuple(outputs.values()))
    return Program(inputs, {}, (step,), outputs), tensors


def test_every_definition_belongs_to_an_operator():
    assert set(DEFINITIONS) <= set(OPS)


@pytest.mark.parametrize("name", sorted(set(DEFINITIONS) & set(OPS)))
@np.errstate(all="ignore")
def test_a_definition_agrees_with_its_operator(name):
    op, compared = catalogue.load(name), 0
    for case in drawn(
        name, "gradient" if op.differentiable else "forward", "float64", 12, small=True
    ):
        # Random values lie on no kink and no tie, and a tracer makes a step of each cast.
        rng = np.random.default_rng(compared)
        data = [n for n in case.data_of(op.data) if op.data[case.argument_of(n)].fill is None]
        low = 0.5 if name in ("log", "log1p", "log2", "sqrt", "rsqrt", "pow") else -2
        case = case.with_tensors({n: rng.uniform(low, 2, case.tensors[n].shape) for n in data})
        if case.working_dtype != "float64" or op.refusal(case.args):
            continue
        expected, evaluation = expected_of(case), Evaluation(*program_of(case), catalogue.load)
        got = dict(evaluation.results)
        if case.wrt:
            floating = [name for name, x in got.items() if is_floating(x)]
            upstreams = dict(zip(floating, case.upstreams.values(), strict=True))
            found = evaluation.gradients(Precision.of("float64"), upstreams, case.wrt)
            got |= {name: each.value for name, each in found.items()}
        for output, x in got.items():
            right = expected[output].given(got)
            assert x.shape == right.value.shape
            close = np.allclose(x, right.value, 1e-9, 1e-12 * right.scale, equal_nan=True)
            assert close or not judge_values(output, x, right)[0], (output, case.args)
        compared += 1
    assert compared >= 2
