"""The entries for CUDA explain what an H100 returned for their cases, and no other wrong value."""

import numpy as np
import pytest

from opdiff._job import built_in_ledger
from opdiff.adapters.messages import Returned
from opdiff.adapters.native import Arithmetic
from opdiff.adapters.wire import Tensor
from opdiff.cases import catalogue
from opdiff.engine.case import numpy_dtype
from opdiff.engine.oracle import Oracle, precisions
from opdiff.engine.run_case import with_ledger

LEDGER = {entry.id: entry for entry in built_in_ledger()}
SEEN = {
    "atomic-add-flushes": ("input", [0], [1e-30]),
    "atomic-half-sums": ("out", [256], [128]),
    "avg-pool-channels-last-gradient": ("input", [1] * 8, [1, 1, 1, 2] * 2),
    "cell-lone-hidden-bias": ("out", [0], [0.1]),
    "complex-cosh-of-zero": ("out", [1], [1 + 1e-3j]),
    "complex-log-cancels": ("out", [0], [1e-4]),
    "complex-modulus-subnormal": ("out", [3.4584435e-23 + 1.4325342e-23j], [1e-20]),
    "complex-rsqrt-gradient": ("input", [2.11602e-36 - 2.1160202e-36j], [2.12e-36 - 2.12e-36j]),
    "nearest-unchanged-side": ("out", [0, 1, 2], [0, 2, 2]),
    "renorm-signed-powers": ("out", [-2], [-1.5]),
    "rnn-approximate-tanh": ("out", [0.761601], [0.8]),
    "sixth-in-float32": ("out", [0.6666666865348816], [0.666667]),
}
"""By entry: an output, the card's values for it, and values that the defect does not explain."""


def verdict_on(entry, output, values):
    """Judge the right result of the entry's case, with other values in one output."""
    case, oracle = entry.case, Oracle(catalogue.load(entry.case.op), entry.case)
    p, dtype = precisions(case, Arithmetic())[0], numpy_dtype(case.dtype)

    def reply(right, **more):
        arrays = {name: each.value for name, each in right.items()}
        arrays |= {output: np.reshape(values, arrays[output].shape)} if output in arrays else {}
        tensors = {name: Tensor.of(np.asarray(x).astype(dtype)) for name, x in arrays.items()}
        return Returned(tensors, [], **more)

    forward = oracle.forward(p)
    length = sum(name.startswith("out") for name in forward)
    replies = [reply(forward, length=length if length > 1 else None, more=bool(case.wrt))]
    replies += [reply(oracle.backward(p), attached=True)] if case.wrt else []
    with np.errstate(all="ignore"):
        return with_ledger([entry], Arithmetic(), False, False, oracle, replies)


@pytest.mark.parametrize("name", SEEN)
def test_an_entry_explains_the_cards_values_and_no_others(name):
    entry, (output, seen, other) = LEDGER[f"torch-cuda-{name}"], SEEN[name]
    verdict = verdict_on(entry, output, seen)
    assert verdict.known and not verdict.problems
    assert verdict_on(entry, output, other).problems
