"""A block of a call has the answers that the whole call has there."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from opdiff.cases import catalogue
from opdiff.engine import generate
from opdiff.engine.large.blocks import Block
from opdiff.engine.large.sample import indices
from opdiff.engine.large.split import LargeCall
from opdiff.engine.options import Scope
from opdiff.engine.oracle import Oracle
from opdiff.engine.outputs import is_forward
from opdiff.reference.bounds.precision import Precision

OPS = [op for op in map(catalogue.load, catalogue.FAMILY_OF) if op.split and not op.elementwise]
OPS += map(catalogue.load, ["gelu", "add", "maximum", "clamp"])
CASES = 6
P = Precision.of("float32")


def forced_to_split(op):
    """Yield oracles of small cases, which are taken for large ones."""
    recipes = generate.recipes(op, "gradient" if op.gradient else "forward", "float32", 0, Scope())
    for recipe in recipes:
        case = generate.redraw(op, replace(recipe, row={**recipe.small().row, "values": "normal"}))
        if case is None or (case.elements if case.tensors else op.out(case.args).size) < 8:
            continue
        args = op.complete(case.args)
        if (split := op.split(args)) and (call := LargeCall(split, args, op.estimate)).lengths:
            oracle = Oracle(op, case)
            oracle.large = call
            yield oracle


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
@pytest.mark.rotating
@np.errstate(all="ignore")
def test_blocks_and_their_sums_have_the_whole_calls_answers(op):
    rng, compared = np.random.default_rng(0), 0
    for oracle in islice(forced_to_split(op), CASES):
        call, case = oracle.large, oracle.case
        whole = oracle.forward(P) | (oracle.backward(P) if case.wrt else {})
        for name in whole.keys() & oracle.shapes.keys():
            counts = {n: -(-call.lengths[n] // 2) for n in call.labels(name)} | call.unused(name)
            cut = {n: np.sort(rng.permutation(call.lengths[n])[:k]) for n, k in counts.items()}
            summed = [n for n in call.split.summed if n in call.lengths and n not in counts]
            halves = {n: -(-call.lengths[n] // 2) for n in summed}
            for pieces in ({}, halves):
                block = Block.of(oracle, cut, [name], counts | pieces)
                own = (block.forward if is_forward(name) else block.backward)(P)[name]
                value, error = (
                    call.cut(name, x, cut) for x in (whole[name].value, whole[name].error)
                )
                assert call.whole_shape(name, own.value.shape, cut) == whole[name].value.shape
                np.testing.assert_allclose(
                    own.value * 1.0, value * 1.0, 1e-9, 1e-12 * whole[name].scale
                )
                # A sum of pieces may be looser, and a mean of fewer terms a little tighter.
                assert np.all((own.error >= 0.75 * error) | ~np.isfinite(value)), (name, pieces)
                compared += 1
    assert compared


@pytest.mark.parametrize("length", [100, 2049, 50257])
def test_a_sample_has_both_ends_and_the_start_of_each_tail(length):
    chosen, other = (indices(length, 40, np.random.default_rng(seed)) for seed in (0, 1))
    tails = {length // tile * tile for tile in (8, 16, 32, 64) if length % tile}
    assert {0, length - 1, *tails} <= set(chosen) & set(other)
    assert len(set(chosen)) == 40 and set(chosen) != set(other)
