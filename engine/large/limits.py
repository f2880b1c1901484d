"""What judging a call will take, and whether that is too much. Only shapes are read."""

from collections.abc import Iterable
from math import prod

import numpy as np

from ...adapters.native import items_of, named_results
from ...reference.arguments import Array
from ..spec import REFUSALS, Args, OpSpec
from .split import LARGEST_BLOCK, LargeCall

MEMORY = 2048
"""The default limit for one call, in MiB."""
OVERHEAD = 2**22
MOST_FOR_OUTPUT, MOST_FOR_CALL = 2**38, 2**41
"""The most work for the sample of one output, and for a whole call, in the unit of `BUDGET`."""


def judging_memory(op: OpSpec, args: Args) -> int:
    """Return the most bytes that the judging process needs. An invalid call may raise."""
    args = op.complete(args)
    if (call := op.large(args)) is None:
        return OVERHEAD + op.estimate(args)
    block = max(call.cost(call.block_counts(name)) for name in results_of(op, call))
    if block > 2 * LARGEST_BLOCK:
        return OVERHEAD + block
    with np.errstate(all="ignore"):
        outputs = named_results(op.reference(**call.cut_args(cut := call.probe(()))))
    itemsize = max((x.itemsize for x in tensors_of(call, op.data).values()), default=8)
    size = sum(prod(call.whole_shape(name, x.shape, cut)) for name, x in outputs.items())
    # The inputs have gradients, and the outputs have upstream gradients.
    return OVERHEAD + block + 2 * (sum(x.nbytes for x in call.tensors.values()) + itemsize * size)


def kernel_memory(op: OpSpec, args: Args) -> int:
    """Return the bytes that a kernel may need for a large call, if it writes out every step."""
    call = op.large(args)
    return 0 if call is None else call.cost({}) // 8


def too_slow(op: OpSpec, args: Args) -> bool:
    if (call := op.large(args)) is None:
        return False
    work = max(call.cost(call.sample_counts(name)) for name in results_of(op, call))
    return work > MOST_FOR_OUTPUT or call.cost({}) > MOST_FOR_CALL


def past_the_limits(op: OpSpec, args: Args) -> bool:
    try:
        return judging_memory(op, args) > MEMORY * 2**20 or too_slow(op, args)
    except REFUSALS:
        return False


def results_of(op: OpSpec, call: LargeCall) -> list[str]:
    return ["out", *tensors_of(call, op.differentiable)]


def tensors_of(call: LargeCall, parameters: Iterable[str]) -> dict[str, Array]:
    given = items_of({name: call.args[name] for name in parameters})
    return {name: x for name, x in given if name in call.tensors}
